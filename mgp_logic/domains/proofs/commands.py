"""`mgp prove`, `mgp shorten` and `mgp check`."""

from pathlib import Path
from typing import Any

import click

from mgp_logic.cli.output import (
    Decorator,
    budget_options,
    deliver,
    jobs_option,
    json_option,
    option_group,
    out_option,
    print_json,
    print_result,
    reserve_output,
    rules_option,
    seed_option,
)
from mgp_logic.errors import InputError
from mgp_logic.files import write_export


def _only(_context: click.Context, _option: click.Parameter, paths: tuple[Path, ...]) -> Path | None:
    if len(paths) > 1:
        raise click.BadParameter("give it once, and put all the formulas in that file")
    return next(iter(paths), None)


def _hints(_context: click.Context, _option: click.Parameter, hints: tuple[str, ...]) -> Any:
    """One may be a file. Several are formulas."""
    if len(hints) > 1:
        return hints
    return next(iter(hints), None)


_logic_options = option_group(
    click.option(
        "--axioms",
        type=Path,
        metavar="FILE",
        multiple=True,
        callback=_only,
        help="Axioms, rules and definitions, one per line, in place of classical logic.",
    ),
    click.option(
        "--premises",
        type=Path,
        metavar="FILE",
        multiple=True,
        callback=_only,
        help="Formulas taken as true. Their atoms are fixed.",
    ),
)
_search_options = option_group(
    click.option(
        "--hints",
        metavar="FORMULA|FILE",
        multiple=True,
        callback=_hints,
        help="A lemma that you expect a proof to pass through (repeatable), or one file of them.",
    ),
    click.option(
        "--avoid", metavar="AXIOM", multiple=True, help="An axiom that no new proof may rest on. Repeatable."
    ),
    click.option("--setup", metavar="NAME|FILE", help="A shipped set-up, or a TOML file."),
    click.option(
        "--grammar", metavar="NAME|FILE", help="The language of the operators that act on the theorems."
    ),
    rules_option,
    seed_option,
    budget_options,
    jobs_option,
    out_option,
)


def _export_option(words: str) -> Decorator:
    return click.option("--export", metavar="FILE", callback=reserve_output, help=words)


@click.command("prove")
@click.argument("goals", metavar="GOAL|FILE")
@_logic_options
@_search_options
@_export_option("Write a Metamath database (.mm) or the derivations (.txt).")
@json_option
def prove(
    goals: str,
    axioms: Path | None,
    premises: Path | None,
    hints: Any,
    avoid: tuple[str, ...],
    export: str | None,
    rules: tuple[str, ...],
    as_json: bool,
    **options: Any,
) -> None:
    """Search for short proofs, or for countermodels.

    GOAL is a formula such as "~~p -> p" or CNNpp, or a rule to derive, such as "A -> B, ~B |- ~A". FILE has a
    formula per line, or is a TPTP problem. It shortens the proofs until that stalls, for at most 60 seconds unless
    you give a limit. A TPTP problem ends at its first proof.
    """
    from mgp_logic.domains.proofs.proving import problem_to_prove, search_for
    from mgp_logic.evolution.result import check_export

    problem = problem_to_prove(goals, axioms, premises, hints, avoid)
    if export:
        check_export(export, [problem])
    deliver(search_for(problem, rules=rules or None, **options).run, export, as_json)


@click.command("shorten")
@click.argument("proofs", metavar="PROOF|FILE")
@_logic_options
@click.option(
    "--minimise",
    type=click.Choice(["steps", "lines"]),
    default="steps",
    help="Count a lemma at each use (steps, the default), or once (lines).",
)
@click.option(
    "--theorem",
    "theorems",
    metavar="LABEL",
    multiple=True,
    help="In a Metamath database, try only this theorem, or those that match, as in 'pm2.*'. Repeatable.",
)
@_search_options
@_export_option("Write the proofs in the format that was read, or as a Metamath database (.mm).")
@json_option
def shorten(proofs: str, export: str | None, rules: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Search for shorter proofs, starting from those given.

    FILE is a Metamath database (.mm), a file in the format of pmproofs.txt, a pmGenerator summary, or a list of
    proofs in D-notation. It searches for at most 60 seconds or, if you give a limit, for all of it.
    """
    from mgp_logic.domains.proofs import proving
    from mgp_logic.domains.proofs.results import Proofs

    found = proving.shorten(proofs, rules=rules or None, **options)
    try:
        if export:
            found.export(export)
    finally:
        if isinstance(found, Proofs):
            print_result(found.run, as_json)
        elif as_json:
            print_json(found.to_data())
        else:
            click.echo(found)


@click.command("check")
@click.argument("proofs", metavar="PROOF|FILE")
@click.option("--goal", metavar="FORMULA", help="What the proof should prove.")
@_logic_options
@_export_option("Write the proofs as a Metamath database (.mm).")
@json_option
def check(proofs: str, goal: str | None, export: str | None, as_json: bool, **logic: Any) -> None:
    """Say what a proof proves, or where it fails.

    PROOF is in D-notation, such as DD211. FILE is any that mgp shorten reads. Wrong proofs end with status 2.
    """
    from mgp_logic.domains.proofs.checking.outcome import Outcome
    from mgp_logic.domains.proofs.formats.metamath import is_database, to_metamath
    from mgp_logic.domains.proofs.replaying import check_proofs

    if is_database(proofs):
        if any([goal, export, *logic.values()]):
            raise InputError(
                "a database states its own logic and theorems; give no option but --json", proofs
            )
        _check_database(proofs, as_json)
        return
    if export and Path(export).suffix.lower() != ".mm":
        raise InputError("cannot tell the format to write; end the name in .mm", export)
    checked = check_proofs(proofs, goal, **logic)
    if export:
        write_export(export, to_metamath(checked, checked[0].theory))
    if as_json:
        print_json(
            {"goals": [Outcome(each.goal, each).to_data() | {"theorem": each.theorem} for each in checked]}
        )
        return
    for proof in checked:
        click.echo(
            f"{proof.goal.name} proves {proof.theorem}; steps: {proof.steps:,}, lines: {proof.lines:,}"
        )
    click.echo(checked[0] if len(checked) == 1 else f"All {len(checked)} proofs are right.")


def _check_database(path: str, as_json: bool) -> None:
    from mgp_logic.domains.proofs.databases.verifier import check_database

    checked = check_database(path)
    if as_json:
        goals = [{"name": label, "status": "proved", "proved": True} for label in checked.proved]
        goals += [{"name": label, "status": "incomplete", "proved": False} for label in checked.incomplete]
        print_json({"goals": goals})
    elif checked.incomplete:
        click.echo(f"These proofs have a ?, and so were not checked: {' '.join(checked.incomplete)}")
        click.echo(f"The other {len(checked.proved):,} are right.")
    else:
        click.echo(f"All {len(checked.proved):,} proofs are right.")
