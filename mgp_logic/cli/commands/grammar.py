"""`mgp grammar`."""

from typing import Any

import click

from mgp_logic.cli.output import json_option, print_json, rules_option, seed_option


@click.command("grammar")
@click.argument("grammars", metavar="NAME|FILE...", nargs=-1, required=True)
@rules_option
@click.option("--sample", "samples", type=int, metavar="N", help="How many operators to show. Default: 5.")
@click.option(
    "--depth", type=int, metavar="D", help="Draw full trees of this depth. Default: grow to depth 5."
)
@click.option("--method", metavar="full|grow", help="Overrules what --depth implies.")
@click.option("--problem", metavar="PROBLEM", help="What to try the operators on. Default: parity:3.")
@click.option("--functions", metavar="LIST", help="What its formulas are made of, such as and,or,not.")
@click.option("--target", metavar="COLUMN", help="The column of a table to predict.")
@seed_option
@json_option
def command(
    grammars: tuple[str, ...],
    problem: str | None,
    functions: str | None,
    target: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Show what a language favours, or compare several side by side."""
    from mgp_logic.languages.language import Language

    languages = [Language.load(grammar) for grammar in grammars]

    from mgp_logic.formats.problem_files import load_problem
    from mgp_logic.studies.profile import profile_grammar

    if (problem, functions, target) != (None, None, None):
        gates = None if functions is None else functions.split(",")
        options["problem"] = load_problem(problem or "parity:3", target=target, functions=gates)
    given = {key: value for key, value in options.items() if value is not None}
    first, *others = (profile_grammar(language, **given) for language in languages)
    if as_json:
        print_json(first.to_data() | ({"others": [other.to_data() for other in others]} if others else {}))
    else:
        click.echo(str(first.beside(*others)))
