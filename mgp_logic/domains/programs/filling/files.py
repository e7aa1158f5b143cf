"""A table of text in a file. Its cells are taken exactly as they are written."""

import csv
import io
import operator
import re
import warnings
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from mgp_logic.errors import InputError, LineError
from mgp_logic.files import AnyPath, note_input, read_text
from mgp_logic.tables.columns import check_distinct
from mgp_logic.tables.sources import FIRST_ROWS, MAX_MEGABYTES, Row, check_size, separator_named
from mgp_logic.tables.workbooks import workbook_rows

_SEPARATORS = "\t;|,"
# A spreadsheet would run a cell that starts so. Signed numbers and telephone numbers are harmless.
_FORMULA = re.compile(r"[=@]|[-+](?![\d\s().,/%$€£eE+-]*$)")


class TextTable(NamedTuple):
    names: list[str]
    rows: list[list[str]]
    lines: list[int]  # of the rows
    separator: str
    is_workbook: bool = False

    def as_csv(self, rows: Iterable[Sequence[str]], separator: str) -> str:
        text = io.StringIO()
        writer = csv.writer(text, delimiter=separator, lineterminator="\n")
        marked = 0
        for row in [self.names, *rows]:
            cells = [f"'{cell}" if _FORMULA.match(cell) else cell for cell in row]
            marked += sum(map(operator.ne, cells, row))
            writer.writerow(cells)
        if marked:
            warnings.warn(
                f"{marked:,} cells got a ' in front, so that no spreadsheet runs them", stacklevel=1
            )
        return text.getvalue()


def read_table(path: AnyPath, header: int | None, separator: str | None, sheet: str | None) -> TextTable:
    is_workbook = str(path).lower().endswith(".xlsx")
    if is_workbook:
        text = ""
    else:
        text = read_text(path, MAX_MEGABYTES)
    try:
        if is_workbook:
            note_input(path)
            return _table(workbook_rows(path, sheet), header, ",")._replace(is_workbook=True)
        if sheet is not None:
            raise InputError("only a workbook has sheets; leave --sheet out")
        if separator:
            separator = separator_named(separator)
        else:
            separator = _find_separator(text, header)
        rows = _split(text, separator)
        names = _names_row(rows, header)
        # Where a space follows each separator of the names, it is not a part of the cells.
        if all(cell.startswith(" ") for cell in names.cells[1:]):
            rows = _split(text, separator, skipinitialspace=True)
        return _table(rows, header, separator)
    except LineError as error:
        raise InputError(str(error), path, error.at) from None
    except InputError as error:
        raise InputError(str(error), path) from None


def _split(text: str, separator: str, most: int | None = None, skipinitialspace: bool = False) -> list[Row]:
    reader = csv.reader(
        io.StringIO(text), delimiter=separator, skipinitialspace=skipinitialspace, strict=True
    )
    rows: list[Row] = []
    line = 1
    try:
        for cells in reader:
            rows.append(Row(line, cells, len(cells)))
            line = reader.line_num + 1
            if len(rows) == most:
                break
    except csv.Error as error:
        raise LineError(f"it is not a table ({error}); check its quotation marks", line) from None
    return rows


def _filled(row: Row) -> int:
    return sum(bool(cell.strip()) for cell in row.cells)


def _names_row(rows: Sequence[Row], header: int | None) -> Row:
    """A title has one cell. So the names are in the first row that has more."""
    for row in rows[:FIRST_ROWS]:
        if row.line == header or (header is None and _filled(row) > 1):
            return row
    if header == 0:
        raise InputError("a table to fill needs a row of names; add one above the first row")
    if header is not None:
        raise InputError(f"no row starts in line {header}; count --header in lines from the file's first")
    raise InputError("it has no row of names; a table needs a column to fill and at least one other")


def _find_separator(text: str, header: int | None) -> str:
    """The one that gives the earliest row of names with a row of its width under it. A title may hold another."""
    merits = {}
    for separator in _SEPARATORS:
        try:
            rows = _split(text, separator, FIRST_ROWS)
            names = _names_row(rows, header)
        except InputError:
            continue
        below = [row for row in rows if row.line > names.line and _filled(row)]
        has_example = any(_filled(row) > 1 for row in below)
        merits[separator] = has_example, bool(below) and below[0].width == names.width, -names.line
    return max(merits, key=merits.__getitem__, default=",")


def _table(rows: Sequence[Row], header: int | None, separator: str) -> TextTable:
    first = _names_row(rows, header)
    body = [row for row in rows if row.line > first.line and any(map(str.strip, row.cells))]
    names = [cell.strip() for cell in first.cells]
    above = [row for row in rows[:FIRST_ROWS] if row.line == first.line - 1 and _filled(row)]
    if header is None and above and above[0].width > 1 and _filled(first) == 2:
        raise LineError(
            f"this could be a title, or names of which one is missing; add that name, or pass --header {first.line}",
            above[0].line,
        )
    while not names[-1] and len(names) > 1:
        names.pop()
    check_size(len(body), len(names))
    check_distinct(filter(None, names))
    for row in body:
        if len(row.cells) > len(names) and any(map(str.strip, row.cells[len(names) :])):
            raise LineError(
                f"this row has more cells than line {first.line} has names; name every column, "
                "quote any cell that holds the separator, or give the line of the names as --header",
                row.line,
            )
    cells = [(row.cells + [""] * len(names))[: len(names)] for row in body]
    return TextTable(names, cells, [row.line for row in body], separator)
