"""Options and output that several commands share."""

import contextlib
import json
import os
import sys
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import click

from mgp_logic.errors import FitnessError
from mgp_logic.files import check_output, check_replaceable

if TYPE_CHECKING:
    from mgp_logic.evolution.result import Result

Decorator = Callable[[Callable[..., None]], Callable[..., None]]


def option_group(*options: Decorator) -> Decorator:
    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def reserve_output(_context: click.Context, _option: click.Parameter, path: str | None) -> str | None:
    """The `callback` for an option that names a file to write. It is refused at once if that cannot be done."""
    if path is not None:
        check_output(path)
        check_replaceable(path)
    return path


def _reserve_one(context: click.Context, option: click.Parameter, paths: tuple[str, ...]) -> str | None:
    if len(paths) > 1:
        raise click.BadParameter(
            "give one file; for more, save the run with --out and export it with mgp resume"
        )
    return reserve_output(context, option, paths[0] if paths else None)


json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
seed_option = click.option("--seed", type=int, help="The same seed gives the same result.")
rules_option = click.option(
    "--rules", metavar="FILE", multiple=True, help="A file of macros and rules. Repeatable."
)


def _count_or_address(
    _context: click.Context, _option: click.Parameter, text: str | None
) -> int | str | None:
    if text and text.removeprefix("-").isdecimal():
        return int(text)
    return text


jobs_option = click.option(
    "--jobs",
    metavar="N|ADDRESS",
    callback=_count_or_address,
    help="Work on N processes (-1: one per core), or on the Dask scheduler at this address.",
)
out_option = click.option("--out", metavar="DIR", help="Save the run there as it goes, for mgp resume.")
export_option = click.option(
    "--export",
    metavar="FILE",
    multiple=True,
    callback=_reserve_one,
    help="Write formulas (.blif, .v, .tex, .txt), programs (.py, .smt2), proofs (.mm, .txt) "
    "or learned templates (.rules).",
)
budget_options = option_group(
    click.option("--generations", type=int, metavar="N", help="Stop after this many generations."),
    click.option("--offspring", type=int, metavar="N", help="Stop after this many offspring."),
    click.option("--fitness-calls", type=int, metavar="N", help="Stop after scoring this many trees."),
    click.option("--time-limit", type=float, metavar="SECONDS", help="Stop after searching for this long."),
    click.option("--cpu-limit", type=float, metavar="SECONDS", help="Stop after this much CPU time."),
    click.option(
        "--stop",
        type=click.Choice(["first", "shrink", "stall", "budget"]),
        help="End at the first solution, when it no longer shrinks (shrink tries no larger tree), or with the budget.",
    ),
)


@contextlib.contextmanager
def output_aside(as_json: bool) -> Iterator[None]:
    """With --json, what users' code and its programs print goes to standard error, as it does from a worker."""
    if not as_json:
        yield
        return
    with contextlib.ExitStack() as undo:
        undo.enter_context(contextlib.redirect_stdout(sys.stderr))
        with contextlib.suppress(OSError):
            original = os.dup(1)
            undo.callback(os.close, original)
            undo.callback(os.dup2, original, 1)
            os.dup2(2, 1)
        yield


def print_json(data: Any) -> None:
    """NaN and infinity, which JSON lacks, become null."""
    click.echo(json.dumps(json.loads(json.dumps(data), parse_constant=lambda _: None)))


def deliver(result: "Result", export: str | None, as_json: bool) -> None:
    """Export and print a result. Neither is lost if the other fails."""
    try:
        if export:
            result.export(export)
    finally:
        print_result(result, as_json)


def deliver_search(search: Callable[[], "Result"], export: str | None, as_json: bool) -> None:
    """If the user's own code fails in the search, the best so far is delivered before the error."""
    try:
        with output_aside(as_json):
            result = search()
    except FitnessError as error:
        if error.result is not None and error.result.answers:
            deliver(error.result, export, as_json)
        raise
    deliver(result, export, as_json)


def print_result(result: "Result", as_json: bool) -> None:
    from mgp_logic.evolution.result import definition, view_of

    view = view_of(result)
    if as_json:
        print_json(result.to_data() if view is None else view.to_data())
        return
    if view is not None:
        click.echo(str(view))
        return
    for name, formula in result.formulas.items():
        click.echo(definition(result.problems[name], name, formula))
        for line in result.lines_about(name):
            click.echo(f"  {line}")
    if result.template_summary:
        click.echo(result.template_summary)
    for name, island in result.islands.items():
        click.echo(f"island {name}: size {island.size}, error {island.error:.6g}")
    click.echo(
        f"{result.generations:,} generations, {result.offspring:,} offspring, {result.fitness_calls:,} fitness calls, "
        f"{result.cpu_seconds:.2f} CPU seconds; seed {result.seed}; stopped: {result.stop_reason.replace('_', ' ')}"
    )
