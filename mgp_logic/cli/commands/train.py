"""`mgp train`."""

from typing import TYPE_CHECKING, Any

import click

from mgp_logic.cli.output import json_option, print_json, rules_option, seed_option

if TYPE_CHECKING:
    from mgp_logic.studies.training.training import Training


@click.command("train")
@click.argument("sources", metavar="PROBLEM...", nargs=-1, required=True)
@click.option("--out", metavar="FILE", required=True, help="The new set-up, for --setup.")
@click.option("--test", metavar="PROBLEM", multiple=True, help="Held out. Repeatable. [default: every third]")
@click.option("--goal", type=click.Choice(["size", "speed"]), help="Small formulas, or an early solution.")
@click.option("--setup", metavar="NAME|FILE", help="The set-up to start from.")
@click.option("--grammar", metavar="NAME|FILE", help="The language of the operators.")
@rules_option
@click.option("--functions", metavar="LIST", help="What formulas are made of, such as and,or,not.")
@click.option("--target", metavar="COLUMN", help="The column of the tables to predict.")
@seed_option
@click.option("--generations", type=int, metavar="N", help="Generations of portfolios. [default: 15]")
@click.option("--portfolios", type=int, metavar="N", help="Portfolios per generation. [default: 12]")
@click.option(
    "--runs", type=int, metavar="N", help="Runs per portfolio, problem and generation. [default: 2]"
)
@click.option("--test-runs", type=int, metavar="N", help="Runs per problem for the report. [default: 20]")
@click.option("--offspring", type=int, metavar="N", help="The budget of each run. [default: 2000]")
@click.option("--folder", metavar="DIR", help="Checkpoints, for mgp resume. [default: FILE.training]")
@json_option
def command(
    sources: tuple[str, ...],
    test: tuple[str, ...],
    functions: str | None,
    target: str | None,
    folder: str | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Evolve a portfolio of operators, and save it as a set-up.

    It reports the gain over the first set-up, on problems and seeds that it did not train on.
    """
    from mgp_logic.problems.loading import load_problem
    from mgp_logic.studies.training.training import train

    gates = None if functions is None else functions.split(",")
    problems, held_out = (
        [load_problem(each, target=target, functions=gates) for each in given] for given in (sources, test)
    )
    print_training(
        train(problems, test=held_out or None, folder=folder or f"{options['out']}.training", **options),
        as_json,
    )


def print_training(training: "Training", as_json: bool) -> None:
    if as_json:
        print_json(training.to_data())
        return
    total, runs = sum(training.portfolio.values()), training.plan.test_runs
    for operator, weight in training.portfolio.items():
        click.echo(f"{weight / total:4.0%}  {operator}")
    click.echo(f"\nBefore and after training, over {runs} new seeds:")
    for each in training.gains:
        click.echo(
            f"  {each.problem} ({'held out' if each.held_out else 'trained on'}): {each.measure} {each.before:.4g} "
            f"and {each.after:.4g}, gain {each.gain:.2f}; solved {each.solved_before} and {each.solved_after}"
        )
    unseen = "the held-out problems" if any(each.held_out for each in training.gains) else "new seeds only"
    verdict = (
        "" if training.gain > 1 else " Training did not help: keep the first set-up, or train for longer."
    )
    click.echo(f"Gain on {unseen}: {training.gain:.2f}.{verdict}")
