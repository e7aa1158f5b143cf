"""`mgp resume`."""

from pathlib import Path
from typing import Any

import click

from mgp_logic.cli.output import budget_options, deliver_search, export_option, jobs_option, json_option


@click.command("resume")
@click.argument("folder", metavar="DIR")
@click.option("--problem", metavar="FILE.py", help="The run's problem again, if it is a program of your own.")
@jobs_option
@budget_options
@export_option
@json_option
def command(folder: str, problem: str | None, export: str | None, as_json: bool, **budget: Any) -> None:
    """Continue what --out saved in DIR.

    Limits are totals, which count what was already spent.
    """
    from mgp_logic.evolution.checkpoints import FILE, load_run
    from mgp_logic.evolution.evolve import resume
    from mgp_logic.evolution.result import check_export
    from mgp_logic.problems.loading import load_problem

    if Path(folder, "training.npz").is_file():
        from mgp_logic.cli.commands.train import print_training
        from mgp_logic.studies.training.training import resume_training

        totals = {key: budget.pop(key) for key in ("generations", "cpu_limit")}
        if export or problem or any(value is not None for value in budget.values()):
            raise click.UsageError(
                "this folder holds a training, which takes only --generations, --cpu-limit and --json"
            )
        print_training(resume_training(folder, **totals), as_json)
        return
    given = load_problem(problem) if problem else None
    if export and Path(folder, FILE).is_file():
        check_export(export, [given] if given else list(load_run(Path(folder, FILE)).parts.evaluators))
    deliver_search(lambda: resume(folder, given, **budget), export, as_json)
