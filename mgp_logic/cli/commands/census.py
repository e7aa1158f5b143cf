"""`mgp census`."""

from typing import Any

import click

from mgp_logic.cli.output import json_option, print_json, rules_option, seed_option
from mgp_logic.cli.problem_options import given_options, problem_options


@click.command("census")
@click.argument("grammar", metavar="NAME|FILE")
@rules_option
@problem_options
@click.option("--output", metavar="NAME", help="Which of the problem's outputs. Default: the first.")
@click.option("--operators", type=int, metavar="N", help="How many operators to draw. Default: 200.")
@click.option("--depth", type=int, metavar="D", help="The depth of the operators. Default: 5.")
@click.option("--method", metavar="full|grow", help="How operators are drawn. Default: full.")
@click.option("--formulas", type=int, metavar="N", help="How many formulas to draw. Default: 10,000.")
@click.option("--formula-depth", type=int, metavar="D", help="The depth of the formulas. Default: 7.")
@click.option("--pairs", type=int, metavar="N", help="Pairs of parents per operator. Default: 50.")
@click.option("--generations", type=int, metavar="N", help="How long variety is followed. Default: 20.")
@seed_option
@json_option
def command(grammar: str, as_json: bool, **options: Any) -> None:
    """Measure what a language's random operators do to random formulas.

    The defaults are those of the first experiment in Edmonds (2001), whose language is edmonds_full. They
    are smaller for a problem with a fitness function in Python.
    """
    from mgp_logic.studies.census.census import census

    result = census(grammar, **given_options(options))
    if as_json:
        print_json(result.to_data())
    else:
        click.echo(str(result))
