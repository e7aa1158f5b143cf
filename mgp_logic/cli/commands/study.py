"""`mgp study`."""

import tomllib
from collections.abc import Callable
from typing import Any

import click

from mgp_logic.cli.output import (
    budget_options,
    jobs_option,
    json_option,
    output_aside,
    print_json,
    rules_option,
)


def _value(text: str) -> Any:
    """A number, a list or a table as TOML writes it, or else the text."""
    try:
        return tomllib.loads(f"value = {text}")["value"]
    except (tomllib.TOMLDecodeError, RecursionError):
        return text.strip()


def _assignments(_: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> dict[str, Any]:
    table = {}
    for text in texts:
        key, equals, given = (part.strip() for part in text.partition("="))
        if not equals or key in table:
            raise click.BadParameter(f"write it as {option.metavar}, once for each name, not {text!r}")
        if option.name == "settings":
            table[key] = _value(given)
        else:
            values = _value(f"[{given}]")
            if isinstance(values, list):
                table[key] = values
            else:
                table[key] = list(map(_value, given.split(",")))
    return table


def _many(
    flag: str, name: str, metavar: str, description: str, **more: Any
) -> Callable[[Callable[..., None]], Callable[..., None]]:
    return click.option(flag, name, metavar=metavar, multiple=True, help=f"{description} Repeatable.", **more)


@click.command("study")
@click.argument("file", metavar="[STUDY.toml]", required=False)
@_many("--problem", "problems", "PROBLEM", "As for mgp run.")
@click.option("--target", metavar="COLUMN", help="The column of a table to predict.")
@click.option("--functions", metavar="LIST", help="What formulas are made of, such as and,or,not.")
@_many("--grammar", "grammars", "NAME|FILE", "An arm with this operator language.")
@_many("--setup", "setups", "NAME|FILE", "An arm with this set-up.")
@rules_option
@click.option("--population", type=int, metavar="N", help="Formulas per output, in every arm.")
@click.option("--selection", metavar="NAME", help="How formulas are selected, in every arm.")
@_many("--set", "settings", "KEY=VALUE", "A setting for every arm.", callback=_assignments)
@_many("--vary", "vary", "KEY=V1,V2", "An arm per value of a setting.", callback=_assignments)
@_many("--sweep", "sweep", "PRIMITIVE=W1,W2", "An arm per weight of a primitive.", callback=_assignments)
@_many("--remove", "remove", "LIST", "An arm without each of these primitives.")
@click.option("--factorial", is_flag=True, default=None, help="Remove every combination of them.")
@_many("--control", "controls", "LIST", "Twins of each arm: shuffled, frozen, redrawn, size-matched.")
@click.option("--matched-size", type=int, metavar="N", help="The operators' size under size-matched.")
@click.option("--seeds", type=int, metavar="N", help="Run seeds 1 to N. Default: 30.")
@budget_options
@click.option("--evaluations", type=int, metavar="N", help="Stop after this many offspring plus probes.")
@click.option("--baseline", metavar="ARM", help="The arm to test the others against. Default: the first.")
@click.option(
    "--measure", metavar="NAME", help="What to test: outcome (the default), solved, cost, error, size."
)
@click.option(
    "--cost",
    metavar="NAME",
    help="offspring, evaluations, fitness_calls or cpu_seconds. Default: the budget's.",
)
@click.option("--out", metavar="DIR", required=True, help="For runs.csv, report.html and the finished runs.")
@jobs_option
@click.option("--scheduler", metavar="ADDRESS", help="Run on the workers of this Dask scheduler.")
@click.option(
    "--trust-stored", is_flag=True, help="Reuse runs of Python code without checking that they repeat."
)
@json_option
def command(
    file: str | None,
    out: str,
    jobs: int | str | None,
    scheduler: str | None,
    trust_stored: bool,
    as_json: bool,
    **options: Any,
) -> None:
    """Compare grammars, set-ups or settings over many seeds.

    Flags replace the file's settings of the same name. Run it again with the same --out to finish a study or to
    extend it: only what is missing runs. Without --jobs it uses every core.
    """
    from mgp_logic.studies.study import Study

    given = {key: value for key, value in options.items() if value not in (None, (), {})}
    settings = {key: given.pop(key) for key in ("population", "selection") if key in given}
    settings |= given.pop("settings", {})
    if "cost" in given:
        given["cost"] = given["cost"].replace("-", "_")
    if file is None:
        study = Study(**given)
    else:
        study = Study.load(file, **given)
    study = study.replace(settings={**study.settings, **settings})
    if jobs is None and scheduler is None:
        jobs = -1
    with output_aside(as_json):
        result = study.run(out, jobs=jobs, scheduler=scheduler, trust_stored=trust_stored)
    if result.interrupted:
        click.echo(
            f"mgp: stopped. {out} keeps {len(result.records):,} runs; run this again to finish.", err=True
        )
        raise click.exceptions.Exit(130)
    if as_json:
        print_json(result.to_data())
    else:
        click.echo(
            f"{result}\n\n{len(result.records) - result.reused:,} runs made, {result.reused:,} stored before."
        )
        click.echo(f"Wrote runs.csv and report.html in {out}")
