"""`mgp resume`."""

from pathlib import Path
from typing import Any

import click

from mgp_logic.cli.output import budget_options, export_option, json_option, print_result


@click.command("resume")
@click.argument("folder", metavar="DIR")
@budget_options
@export_option
@json_option
def command(folder: str, export: str | None, as_json: bool, **budget: Any) -> None:
    """Continue what --out saved in DIR.

    Limits are totals, which count what was already spent.
    """
    from mgp_logic.evolution.evolve import resume

    if Path(folder, "training.npz").is_file():
        from mgp_logic.cli.commands.train import print_training
        from mgp_logic.studies.training.training import resume_training

        generations = budget.pop("generations")
        if export or any(value is not None for value in budget.values()):
            raise click.UsageError("this folder holds a training, which takes only --generations and --json")
        print_training(resume_training(folder, generations=generations), as_json)
        return
    result = resume(folder, **budget)
    print_result(result, as_json)
    if export:
        result.export(export)
