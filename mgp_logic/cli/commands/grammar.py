"""`mgp grammar`."""

from typing import Any

import click

from mgp_logic.cli.output import json_option, print_json, rules_option, seed_option
from mgp_logic.cli.problem_options import given_options, problem_options


@click.command("grammar")
@click.argument("grammars", metavar="NAME|FILE...", nargs=-1, required=True)
@rules_option
@click.option("--sample", "samples", type=int, metavar="N", help="How many operators to show. Default: 5.")
@click.option(
    "--depth", type=int, metavar="D", help="Draw full trees of this depth. Default: grow to depth 5."
)
@click.option("--method", metavar="full|grow", help="Overrules what --depth implies.")
@problem_options
@seed_option
@json_option
def command(grammars: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Show what a language favours, or compare several side by side."""
    from mgp_logic.languages.language import Language

    # A bad grammar is refused before the compiler is loaded.
    languages = [Language.load(grammar) for grammar in grammars]
    from mgp_logic.studies.census.profile import profile_grammar

    given = given_options(options)
    first, *others = (profile_grammar(language, **given) for language in languages)
    if as_json:
        data = first.to_data()
        if others:
            data["others"] = [other.to_data() for other in others]
        print_json(data)
    else:
        click.echo(str(first.beside(*others)))
