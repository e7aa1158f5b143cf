"""`mgp resume`."""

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

    result = resume(folder, **budget)
    print_result(result, as_json)
    if export:
        result.export(export)
