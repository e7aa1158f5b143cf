"""`mgp prove`."""

from pathlib import Path
from typing import Any

import click

from mgp_logic.cli.output import (
    budget_options,
    json_option,
    out_option,
    print_result,
    rules_option,
    seed_option,
)


@click.command("prove")
@click.argument("goals", metavar="GOAL|FILE")
@click.option(
    "--axioms", type=Path, metavar="FILE", help="Axiom schemas, one per line, in place of the standard three."
)
@click.option(
    "--premises",
    type=Path,
    metavar="FILE",
    help="Formulas taken as true, one per line. Their atoms are fixed.",
)
@click.option("--setup", metavar="NAME|FILE", help="default, forward, or a TOML file.")
@click.option(
    "--grammar", metavar="NAME|FILE", help="The language of the operators that act on the theorems."
)
@rules_option
@seed_option
@budget_options
@out_option
@click.option("--export", metavar="FILE", help="Write a Metamath database (.mm) or the derivations (.txt).")
@json_option
def prove(
    goals: str,
    axioms: Path | None,
    premises: Path | None,
    export: str | None,
    rules: tuple[str, ...],
    as_json: bool,
    **options: Any,
) -> None:
    """Search for short proofs by Modus Ponens.

    GOAL is a formula such as "~~p -> p". FILE has one per line, or the columns name and formula.
    It shortens the proofs until that stalls, for at most 60 seconds unless you give a limit.
    """
    from mgp_logic.domains.proofs.formats.goals import proof_problem
    from mgp_logic.domains.proofs.proving import search_for
    from mgp_logic.evolution.result import check_export

    problem = proof_problem(goals, axioms=axioms, premises=premises)
    if export:
        check_export(export, [problem])
    proofs = search_for(problem, rules=rules or None, **options)
    if export:
        proofs.export(export)
    print_result(proofs.run, as_json)
