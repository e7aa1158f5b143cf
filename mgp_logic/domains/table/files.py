"""CSV and TSV files, as spreadsheets save them."""

import csv
import itertools
import re
import statistics
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from mgp_logic.compiled.arrays import Floats
from mgp_logic.domains.table.problems import choose_columns, table
from mgp_logic.errors import InputError
from mgp_logic.files import AnyPath, read_text
from mgp_logic.problems.problem import Problem
from mgp_logic.tables.cells import decimal_mark, is_value, read_cell
from mgp_logic.tables.columns import MAX_MAGNITUDE, named_columns

MAX_MEGABYTES = 150
MAX_CELLS = 12_000_000
MAX_COLUMNS = 10_000
# A comma comes late, since it may be a decimal mark.
_SEPARATORS = "\t;|, "
_FIRST_ROWS = 200
Row = tuple[int, list[str]]  # with the number of its line


def read_table(
    path: AnyPath, target: str | None = None, inputs: Sequence[str] | None = None, **settings: Any
) -> Problem:
    text = read_text(path, MAX_MEGABYTES)
    try:
        sheet = _Sheet(text, target)
        output, used = choose_columns(list(sheet.places), target, inputs)
        columns = sheet.read([*used, output])
    except _LineError as error:
        raise InputError(error.args[0], path, error.args[1]) from None
    except InputError as error:
        raise InputError(str(error), path) from None
    return table(columns, output, name=Path(path).name, **settings)


class _LineError(Exception):
    """A message and a line's number."""


def _lines(text: str) -> Iterator[str]:
    return (match[0] for match in re.finditer(r".*\n|.+", text))


def _rows(text: str, separator: str) -> Iterator[Row]:
    """The rows that are neither empty nor comments, without their empty cells at the end."""
    # Aligned columns have runs of spaces, and skipping them lets a quoted cell follow one.
    reader = csv.reader(_lines(text), delimiter=separator, skipinitialspace=True)
    try:
        for cells in reader:
            while cells and not cells[-1].strip():
                cells.pop()
            if cells and not (len(cells) == 1 and cells[0].startswith("#") and " " in cells[0]):
                yield reader.line_num, cells
    except csv.Error as error:
        raise _LineError(f"it is not a table ({error}); check its quotation marks", reader.line_num) from None


def _separator(text: str) -> str:
    """The first that splits most of the first lines."""
    start = text[:1_000_000].strip()
    for separator in _SEPARATORS:
        try:
            widths = [len(cells) for _, cells in itertools.islice(_rows(start, separator), _FIRST_ROWS)]
        except _LineError:
            continue
        if widths and statistics.median_high(widths[len(widths) // 4 :]) > 1:
            return separator
    return ","


def _check_cell_count(count: int) -> None:
    if count > MAX_CELLS:
        raise InputError(f"it has more than the limit of {MAX_CELLS:,} cells; use a sample of its rows")


class _Sheet:
    def __init__(self, text: str, target: str | None):
        self.separator = _separator(text)
        # A quick count first. Short rows, which are padded, are counted as they are read.
        _check_cell_count(text.replace("  ", "").count(self.separator) + text.count("\n"))
        rows = _rows(text, self.separator)
        first = list(itertools.islice(rows, _FIRST_ROWS))
        if any(len(cells) > MAX_COLUMNS for _, cells in first):
            raise InputError(f"it has more than the limit of {MAX_COLUMNS:,} columns")
        if not first:
            raise InputError("it is empty; a table has a row of names, and then rows of values")
        place = _header_place([cells for _, cells in first], target)
        self.header_line, header = first[place]
        self.names = [name.strip() for name in header]
        if all(is_value(name) for name in self.names if name) and (target or "").strip() not in filter(
            None, self.names
        ):
            # No row of names: the columns are x0, x1, ... and y.
            numbers = itertools.count()
            self.names = [name and f"x{next(numbers)}" for name in self.names[:-1]] + ["y"]
            place -= 1
        self.text, self.rows = text, itertools.chain(first[place + 1 :], rows)
        self.first_line = first[place + 1][0] if first[place + 1 :] else None
        named = [name for name in self.names if name]
        named_columns(np.empty((0, len(named))), named)
        self.places = {name: place for place, name in enumerate(self.names) if name}

    def read(self, names: Sequence[str]) -> dict[str, Floats]:
        return self._read_plain(names) or self._read_cells(names)

    def _read_plain(self, names: Sequence[str]) -> dict[str, Floats] | None:
        """numpy reads a table of nothing but bare numbers several times faster, in far less memory."""
        if self.first_line is None or "" in self.names[1:]:
            return None
        lines: Iterator[str] = itertools.islice(_lines(self.text), self.first_line - 1, None)
        if self.separator == ";":
            # Here a point may group thousands, so it is left to the reading by cells.
            lines = (line.replace(".", "?").replace(",", ".") for line in lines)
        try:
            numbers = np.loadtxt(lines, delimiter=self.separator, comments=None, ndmin=2)
        except ValueError:
            return None
        if numbers.shape[1] != len(self.names) or not (np.abs(numbers) <= MAX_MAGNITUDE).all():
            return None
        return {name: numbers[:, self.places[name]] for name in names}

    def _read_cells(self, names: Sequence[str]) -> dict[str, Floats]:
        lines, cells, width = [], [], len(self.names)
        # Row labels, which pandas and R write first, need no name.
        labels = next(place for place, name in enumerate(self.names) if name) - 1
        unnamed = [place for place, name in enumerate(self.names) if not name and place != labels]
        for line, row in self.rows:
            if len(row) > width or (
                unnamed and any(row[place].strip() for place in unnamed if place < len(row))
            ):
                raise _LineError(
                    f"this row has a value under no name in line {self.header_line}; name every column, "
                    "and quote any cell that holds the separator",
                    line,
                )
            lines.append(line)
            cells += row + [""] * (width - len(row))
            _check_cell_count(len(cells))
        if not lines:
            raise InputError("it has no rows of values under its names")
        columns = {name: cells[self.places[name] :: width] for name in names}
        mark = self._decimal_mark(columns, lines)
        values = {name: _numbers(column, mark) for name, column in columns.items()}
        usable = np.array([np.abs(column) <= MAX_MAGNITUDE for column in values.values()])
        if not usable.all():
            row_number, place = np.argwhere(~usable.T)[0]
            name = names[place]
            raise _LineError(
                _complaint(name, columns[name][row_number].strip(), lines[row_number], mark),
                lines[row_number],
            )
        return values

    def _decimal_mark(self, columns: dict[str, list[str]], lines: list[int]) -> str:
        mark, doubtful = decimal_mark(itertools.chain(*columns.values()))
        if mark or doubtful is None:
            return mark or "."
        usual = "," if self.separator == ";" else "."
        if usual in doubtful:
            return usual
        name = next(name for name, column in columns.items() if doubtful in column)
        raise _LineError(
            f"column {name!r}: {doubtful!r} is ambiguous, since its mark may part decimals or thousands; "
            "save numbers without thousands separators, or with another number of decimals",
            lines[columns[name].index(doubtful)],
        )


def _header_place(rows: list[list[str]], target: str | None) -> int:
    """Titles and notes above the names are narrower than the table, or are followed by more text."""
    wanted = (target or "").strip().casefold()
    filled = [[cell.strip() for cell in row if cell.strip()] for row in rows]
    width = statistics.median_high(map(len, filled[len(filled) // 4 :]))
    values = next(
        (place for place, row in enumerate(filled) if len(row) >= width and any(map(is_value, row))),
        len(rows),
    )
    above = range(min(values + 1, len(rows)))
    if naming := [p for p in above if len(filled[p]) > 1 and wanted in map(str.casefold, filled[p])]:
        return naming[-1]
    wide = [p for p in above[:values] if len(rows[p]) >= width and not any(map(is_value, filled[p]))]
    return wide[-1] if wide else min(values, len(rows) - 1)


def _numbers(cells: list[str], mark: str) -> Floats:
    # Python's own reading is much the quickest, and is right unless it meets grouped digits.
    text = "\n".join(cells)
    if "_" not in text and (mark == "." or "." not in text):
        try:
            return np.fromiter(
                map(float, cells if mark == "." else (c.replace(",", ".") for c in cells)), np.float64
            )
        except ValueError:
            pass
    known = {cell: read_cell(cell, mark) for cell in set(cells)}
    return np.array([known[cell] for cell in cells])


def _complaint(name: str, cell: str, row: int, mark: str) -> str:
    place = f"row {row}, column {name!r}"
    if not cell:
        return f"{place} is empty; fill it in, or delete the row"
    if abs(read_cell(cell, mark)) > MAX_MAGNITUDE:
        return f"{place}: {cell[:40]} is past the limit of {MAX_MAGNITUDE:g}; use a larger unit"
    if is_value(cell):
        return f"{place}: {cell[:40]!r} does not have the decimal mark {mark!r} of other cells; use one throughout"
    return f"{place}: {cell[:40]!r} is not a number; correct it, or leave the column out with --inputs"
