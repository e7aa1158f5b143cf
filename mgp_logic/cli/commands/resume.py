"""`mgp resume`."""

from pathlib import Path
from typing import Any

import click

from mgp_logic.cli.output import budget_options, deliver_search, export_option, jobs_option, json_option


@click.command("resume")
@click.argument("folder", metavar="DIR")
@click.option(
    "--problem",
    "sources",
    metavar="FILE.py",
    multiple=True,
    help="The problem again, if it is a program of your own. Repeatable for a training.",
)
@click.option("--functions", metavar="LIST", help="The functions that the run took from that program.")
@click.option("--out", metavar="FILE", help="For a training: another file for its set-up.")
@jobs_option
@budget_options
@export_option
@json_option
def command(
    folder: str,
    sources: tuple[str, ...],
    functions: str | None,
    out: str | None,
    export: str | None,
    as_json: bool,
    **budget: Any,
) -> None:
    """Continue what --out saved in DIR.

    Limits are totals, which count what was already spent.
    """
    from mgp_logic.evolution.evolve import resume
    from mgp_logic.evolution.result import check_export
    from mgp_logic.evolution.setups.graph import has_library
    from mgp_logic.evolution.storage.checkpoints import FILE
    from mgp_logic.evolution.storage.loading import load_run
    from mgp_logic.problems.loading import load_problem

    if Path(folder, "training.npz").is_file():
        from mgp_logic.cli.commands.train import deliver_training
        from mgp_logic.studies.training.training import resume_training

        options = {key: budget.pop(key) for key in ("generations", "cpu_limit", "jobs")}
        if export or functions or any(value is not None for value in budget.values()):
            raise click.UsageError(
                "this folder holds a training, which takes only --problem, --generations, --cpu-limit, --jobs, "
                "--out and --json"
            )
        deliver_training(lambda: resume_training(folder, sources, out=out, **options), folder, as_json)
        return
    if out or len(sources) > 1 or (functions and not sources):
        raise click.UsageError(
            "a run is saved in its own folder and takes no --out, one --problem at most, and --functions only with that"
        )
    given = None
    if sources:
        given = load_problem(sources[0], functions=functions.split(",") if functions else None)
    if export and given:
        # Opening the run to see its set-up would call the fitness.
        check_export(export, [given], has_library=True)
    elif export and Path(folder, FILE).is_file():
        run = load_run(Path(folder, FILE))
        check_export(export, [base.problem for base in run.bases], has_library(run.graph))
    deliver_search(lambda: resume(folder, given, **budget), export, as_json)
