"""`mgp train`."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mgp_logic.cli.output import jobs_option, json_option, output_aside, print_json, rules_option, seed_option
from mgp_logic.errors import InputError

if TYPE_CHECKING:
    from mgp_logic.studies.training.results import Training


@click.command("train")
@click.argument("sources", metavar="PROBLEM...", nargs=-1, required=True)
@click.option(
    "--out", metavar="FILE", required=True, help="The new set-up. Its grammars and rules go beside it."
)
@click.option("--test", metavar="PROBLEM", multiple=True, help="Held out. Repeatable. [default: every third]")
@click.option("--goal", type=click.Choice(["size", "speed"]), help="Small formulas, or an early solution.")
@click.option("--cpu-limit", type=float, metavar="SECONDS", help="For all of training, on all processes.")
@jobs_option
@click.option("--cost", metavar="NAME", help="fitness_calls, evaluations, offspring or cpu_seconds.")
@click.option("--solutions", metavar="FILE", help='Solutions that you have, as lines of "NAME" = "FORMULA".')
@click.option("--library", type=int, metavar="N", help="The most rules in the library. [default: 36]")
@click.option("--method", metavar="FILE", help="The set-up of training itself. [default: racing]")
@click.option("--setup", metavar="NAME|FILE", help="The set-up to start from.")
@click.option("--grammar", metavar="NAME|FILE", help="The language of its evolving operators.")
@rules_option
@click.option("--functions", metavar="LIST", help="What formulas are made of, such as and,or,not.")
@click.option("--target", metavar="COLUMN", help="The column of the tables to predict.")
@seed_option
@click.option(
    "--generations", type=int, metavar="N", help="Generations of portfolios. [default: until it stalls]"
)
@click.option("--portfolios", type=int, metavar="N", help="Children per generation. [default: 12]")
@click.option(
    "--runs", type=int, metavar="N", help="Runs per portfolio in a race's later stages. [default: 2]"
)
@click.option("--test-runs", type=int, metavar="N", help="Runs per held-out problem. [default: 20]")
@click.option("--offspring", type=int, metavar="N", help="The length of each run.")
@click.option("--folder", metavar="DIR", help="Checkpoints, for mgp resume. [default: FILE.training]")
@json_option
def command(
    sources: tuple[str, ...], test: tuple[str, ...], folder: str | None, as_json: bool, **options: Any
) -> None:
    """Learn from some problems, and save a set-up for others that are like them.

    Name a collection, or instances of a family from small to large. The last and every third are held out, and
    unless what was learned beats the starting set-up there, that is what is saved.
    """
    from mgp_logic.studies.training.training import train

    folder = folder or f"{options['out']}.training"
    deliver_training(lambda: train(sources, test=test or None, folder=folder, **options), folder, as_json)


def deliver_training(work: Callable[[], "Training"], folder: str, as_json: bool) -> None:
    """The report is printed even if the set-up could not be written."""
    try:
        with output_aside(as_json):
            training = work()
    except KeyboardInterrupt:
        if Path(folder, "training.npz").is_file():
            click.echo(f"mgp: stopped. {folder} keeps the training, for mgp resume.", err=True)
        raise
    if as_json:
        print_json(training.to_data())
    else:
        click.echo(str(training))
    if training.out and not training.files:
        raise InputError(f"it was not written; make room, and run mgp resume {folder}", training.out)
    if training.files and not (as_json or training.keeps_earlier):
        click.echo(f"Wrote {', '.join(path.name for path in training.files)} in {training.files[0].parent}")
