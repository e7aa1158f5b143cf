"""`mgp fill`."""

import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from mgp_logic.cli.output import json_option, print_json
from mgp_logic.errors import InputError
from mgp_logic.files import check_output, check_replaceable, write_export

if TYPE_CHECKING:
    from mgp_logic.domains.programs.filling.files import TextTable
    from mgp_logic.domains.programs.filling.fill import Filled

_FORMATS = (".csv", ".tsv", ".py")
_MOST_SHOWN = 20


@click.command("fill")
@click.argument("path", metavar="TABLE")
@click.option(
    "--target", metavar="COLUMN", help="The column to fill; by default the only one with empty cells."
)
@click.option("--inputs", metavar="LIST", help="The columns that the program may use; by default the rest.")
@click.option("--header", type=int, metavar="LINE", help="The line of the table's names.")
@click.option("--separator", metavar="CHARACTER", help="What stands between cells, such as ; or tab.")
@click.option("--sheet", metavar="NAME", help="The sheet of an Excel workbook.")
@click.option(
    "--time-limit",
    type=click.FloatRange(0, min_open=True),
    default=10,
    metavar="SECONDS",
    help="The longest search. [default: 10]",
)
@click.option("--seed", type=int, default=0, help="The same seed gives the same result.")
@click.option(
    "--export",
    "exports",
    metavar="FILE",
    multiple=True,
    help="Write the whole table as .csv or .tsv, or the program as .py. Repeatable.",
)
@json_option
def fill(
    path: str,
    header: int | None,
    separator: str | None,
    sheet: str | None,
    exports: tuple[str, ...],
    as_json: bool,
    **options: Any,
) -> None:
    """Fill in a column of text from a few examples.

    TABLE is a .csv, .tsv or .xlsx file with a row of names, in which some cells of one column are filled in.
    """
    from mgp_logic.domains.programs.filling import files
    from mgp_logic.domains.programs.filling.fill import fill as fill_column
    from mgp_logic.tables.columns import CellError

    table = files.read_table(path, header, separator, sheet)
    for export in exports:
        if Path(export).suffix.lower() not in _FORMATS:
            raise InputError(
                f"cannot tell the format to write; end the name in {' or '.join(_FORMATS)}", export
            )
        check_output(export)
        check_replaceable(export)
    columns = {name: [row[place] for row in table.rows] for place, name in enumerate(table.names) if name}
    try:
        filled = fill_column(columns, **options)
    except CellError as error:
        raise InputError(f"column {error.column!r}{error.complaint}", path, table.lines[error.row]) from None
    except InputError as error:
        raise InputError(str(error), path) from None
    if as_json:
        print_json(_as_data(filled, table))
    elif filled.solved:
        _show(filled, table, not exports)
    else:
        _show_failure(filled, table)
    for export in exports if filled.solved else ():
        write_export(export, _exported(filled, table, Path(export).suffix.lower()))


def _as_data(filled: "Filled", table: "TextTable") -> dict[str, Any]:
    return {
        "solved": filled.solved,
        "target": filled.target,
        "program": filled.program,
        "python": filled.to_python(),
        "column": filled.column,
        "misses": [
            {"row": row, "line": table.lines[row], "value": each} for row, each in filled.misses.items()
        ],
        "lone_examples": filled.lone_examples,
        "doubts": [
            {"row": row, "line": table.lines[row], "others": each} for row, each in filled.doubts.items()
        ],
    }


def _exported(filled: "Filled", table: "TextTable", suffix: str) -> str:
    if suffix == ".py":
        return filled.to_python()
    if table.is_workbook:
        warnings.warn(
            "the export has the workbook's values, and not their formats, such as leading zeros", stacklevel=1
        )
    place = table.names.index(filled.target)
    rows = (
        [*row[:place], cell or "", *row[place + 1 :]]
        for row, cell in zip(table.rows, filled.column, strict=True)
    )
    if suffix == ".tsv":
        return table.as_csv(rows, "\t")
    return table.as_csv(rows, ";" if table.separator == ";" else ",")


def _show_failure(filled: "Filled", table: "TextTable") -> None:
    count = len(filled.examples)
    click.echo(f"No program was found that gives all {count:,} examples, so nothing was filled or exported.")
    if 2 * len(filled.misses) >= count:
        click.echo(
            "The column may need arithmetic or knowledge that the table lacks. If not, give a longer --time-limit."
        )
        return
    click.echo(f"The nearest is {filled.program}. Check these examples for a slip:")
    for row, value in list(filled.misses.items())[:_MOST_SHOWN]:
        click.echo(f"line {table.lines[row]}: you have {filled.column[row]!r}, and it gives {value!r}")


def _show(filled: "Filled", table: "TextTable", shows_all: bool) -> None:
    click.echo(f"{filled.target} = {filled.program}")
    examples = set(filled.examples)
    rows = [row for row, cell in enumerate(filled.column) if row not in examples and cell is not None]
    shown = rows if shows_all else list(filled.doubts)[:_MOST_SHOWN]
    listing = []
    for row in shown:
        line = f"line {table.lines[row]}: {filled.column[row]!r}"
        for other in filled.doubts.get(row, [])[:3]:
            line += f" or {other!r}"
        listing.append(line + "\n")
    # A call for each line would take longer than the search.
    click.echo("".join(listing), nl=False)
    click.echo(f"Filled {len(rows):,} of {len(filled.column):,} rows, from {len(examples):,} examples.")
    if None in filled.column:
        first = table.lines[filled.column.index(None)]
        click.echo(
            f"Left {filled.column.count(None):,} empty for want of a usable input, the first in line {first}."
        )
    if not any(part.name in filled.problem.inputs for part in filled.best.subterms()):
        click.echo(
            "All the examples are the same, so every row gets that text. If that is wrong, add another."
        )
    if filled.lone_examples:
        lines = " and ".join(str(table.lines[row]) for row in filled.lone_examples[:_MOST_SHOWN])
        click.echo(
            f"Parts of the program rest on one example alone, in line {lines}. Check for a slip, or add more."
        )
    if filled.doubts:
        click.echo(
            f"Other likely programs disagree on {len(filled.doubts):,} of the rows. "
            f"To settle that, fill in line {table.lines[next(iter(filled.doubts))]} and run this again."
        )
