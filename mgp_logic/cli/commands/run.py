"""`mgp run`."""

from typing import Any

import click

from mgp_logic.cli.output import (
    budget_options,
    deliver_search,
    export_option,
    jobs_option,
    json_option,
    out_option,
    rules_option,
    seed_option,
)
from mgp_logic.cli.table_options import FORMAT_OPTIONS, format_options


@click.command("run")
@click.argument("source", metavar="PROBLEM")
@click.option(
    "--setup",
    metavar="NAME|FILE",
    help="default, evolving, gp, edmonds, edmonds-gp, stacked, reflexive, or a TOML file.",
)
@click.option(
    "--grammar", metavar="NAME|FILE", help="The language of the operators that act on the formulas."
)
@rules_option
@click.option(
    "--functions", metavar="LIST", help="What formulas are made of, such as and,or,not or add,mul,sin."
)
@click.option("--target", metavar="COLUMN", help="The column of a table to predict; by default the last.")
@click.option("--inputs", metavar="LIST", help="The columns to predict it from; by default the rest.")
@click.option(
    "--categorical", metavar="LIST", help="Columns that hold categories, though they look like numbers."
)
@click.option("--weights", metavar="COLUMN", help="The column that says how much each row counts.")
@click.option(
    "--loss",
    metavar="NAME",
    help="auto (the default), squared, relative, poisson, absolute, huber or logistic.",
)
@click.option(
    "--units", metavar="LIST", help="Such as mass=kg,force=N; or none, to ignore those in the columns' names."
)
@click.option(
    "--drop-incomplete", is_flag=True, default=None, help="Leave out the rows that have a missing cell."
)
@format_options
@click.option("--language", metavar="FILE", help="A grammar of your own for a numeric table's formulas.")
@click.option("--selection", metavar="NAME", help="auto, tournament, rank, proportionate or lexicase.")
@click.option("--population", type=int, metavar="N", help="Formulas per output.")
@seed_option
@jobs_option
@budget_options
@export_option
@out_option
@json_option
def command(
    source: str,
    functions: str | None,
    target: str | None,
    inputs: str | None,
    language: str | None,
    export: str | None,
    rules: tuple[str, ...],
    as_json: bool,
    **options: Any,
) -> None:
    """Evolve a formula for a problem.

    PROBLEM is parity:N, multiplexer:N, majority:N, a formula such as "a & ~b", a .pla or .truth file,
    a table such as a .csv file, a SyGuS task (.sl), or a program of your own:
    FILE.py, FILE.py:NAME or FILE.py:NAME:SIZE.
    """
    from mgp_logic.evolution.evolve import evolve
    from mgp_logic.evolution.result import check_export
    from mgp_logic.evolution.setups.files import setup_for
    from mgp_logic.evolution.setups.graph import has_library
    from mgp_logic.problems.loading import load_problem

    problem = load_problem(
        source,
        target=target,
        inputs=inputs,
        language=language,
        **{
            key: options.pop(key)
            for key in ("categorical", "weights", "loss", "units", "drop_incomplete", *FORMAT_OPTIONS)
        },
        functions=None if functions is None else functions.split(","),
    )
    if export:
        setup = setup_for(problem, options["setup"], bool(options["grammar"]))
        check_export(export, [problem], has_library(setup))
    deliver_search(lambda: evolve(problem, rules=rules or None, **options), export, as_json)
