"""The options that say what `mgp grammar` and `mgp census` try operators on."""

from typing import Any

import click

from mgp_logic.cli.output import option_group

problem_options = option_group(
    click.option("--problem", metavar="PROBLEM", help="As for mgp run. Default: parity:3 over and, or, not."),
    click.option("--functions", metavar="LIST", help="What formulas are made of, such as and,or,not."),
    click.option("--target", metavar="COLUMN", help="The column of a table to predict."),
)


def given_options(options: dict[str, Any]) -> dict[str, Any]:
    """The options that were given, with those above made into one `problem`."""
    from mgp_logic.problems.loading import load_problem

    given = {key: value for key, value in options.items() if value is not None}
    if given.keys() & {"problem", "functions", "target"}:
        if "functions" in given:
            functions = given.pop("functions").split(",")
        else:
            functions = None
        target = given.pop("target", None)
        given["problem"] = load_problem(given.get("problem", "parity:3"), target=target, functions=functions)
    return given
