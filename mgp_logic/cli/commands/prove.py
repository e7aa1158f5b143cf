"""`mgp prove`."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mgp_logic.cli.output import (
    budget_options,
    json_option,
    out_option,
    print_json,
    rules_option,
    seed_option,
)

if TYPE_CHECKING:
    from mgp_logic.evolution.proving import Proofs

_RULES_SHOWN = 5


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
def command(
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
    from mgp_logic.evolution.proving import search_for
    from mgp_logic.evolution.result import check_export
    from mgp_logic.formats.goals import proof_problem

    problem = proof_problem(goals, axioms=axioms, premises=premises)
    if export:
        check_export(export, [problem])
    proofs = search_for(problem, rules=rules or None, **options)
    print_proofs(proofs, as_json)
    if export:
        proofs.export(export)


def print_proofs(proofs: "Proofs", as_json: bool) -> None:
    if as_json:
        print_json(proofs.to_data())
        return
    run = proofs.run
    click.echo(f"{proofs}\n")
    rules: dict[str, str] = {}
    for record in run.operator_records:
        if record["score"] and "|-" in record.get("rule", ""):
            rules.setdefault(record["rule"], record["operator"])
    if rules and len(proofs) > 1:
        click.echo("The best evolved operators, as inference rules:")
        for rule, operator in list(rules.items())[:_RULES_SHOWN]:
            click.echo(f"  {rule}    {operator}")
    click.echo(
        f"{sum(outcome.proved for outcome in proofs)} of {len(proofs)} proved; {run.generations:,} generations, "
        f"{proofs.detachments:,} detachments, {run.cpu_seconds:.2f} CPU seconds; seed {run.seed}; "
        f"stopped: {run.stop_reason.replace('_', ' ')}"
    )
