"""`mgp census`."""

from typing import Any

import click

from mgp_logic.cli.output import json_option, print_json, rules_option, seed_option


@click.command("census")
@click.argument("grammar", metavar="NAME|FILE")
@rules_option
@click.option("--problem", metavar="PROBLEM", help="As for mgp run. Default: parity:3 over and, or, not.")
@click.option("--functions", metavar="LIST", help="What formulas are made of, such as and,or,not.")
@click.option("--target", metavar="COLUMN", help="The column of a table to predict.")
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
def command(
    grammar: str,
    problem: str | None,
    functions: str | None,
    target: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Measure what a language's random operators do to random formulas.

    The defaults are those of the first experiment in Edmonds (2001), whose language is edmonds_full.
    """
    from mgp_logic.formats.problem_files import load_problem
    from mgp_logic.studies.census import GATES, census

    gates = functions.split(",") if functions is not None else GATES if problem is None else None
    loaded = load_problem(problem or "parity:3", target=target, functions=gates)
    result = census(grammar, loaded, **{key: value for key, value in options.items() if value is not None})
    if as_json:
        print_json(result.to_data())
    else:
        click.echo(str(result))
