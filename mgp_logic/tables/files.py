"""A table file as named columns: text as pandas, R, numpy and spreadsheets write it, Excel, or Parquet."""

import functools
import itertools
import os
import sys
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import numpy as np

from mgp_logic.compiled.arrays import Floats
from mgp_logic.errors import InputError, LineError
from mgp_logic.files import AnyPath, note_input
from mgp_logic.tables.cells import decimal_mark, is_missing, is_number, read_number
from mgp_logic.tables.columns import (
    MAX_MAGNITUDE,
    CellError,
    Column,
    check_distinct,
    complaint_about,
)
from mgp_logic.tables.layout import find_layout
from mgp_logic.tables.parquet import Parquet
from mgp_logic.tables.sources import FIRST_ROWS, Row, TextSource, check_size, plain_rows
from mgp_logic.tables.workbooks import workbook_rows

_CELLS_AT_ONCE = 100_000
_EMPTY_ROW = "this row is empty, so it can have no prediction; fill it in, or delete it"
_TOTALS = ("total", "totals", "sum", "grand total", "mean", "average")


@dataclass(frozen=True, kw_only=True)
class FileFormat:
    """What settles how a table file is read, where the file leaves it open.

    Attributes:
        header: The line of the names, counted from 1; 0 if there are none.
        first_row: The line of the first values.
        separator: The character between cells.
        decimal: The decimal mark, `.` or `,`.
        row_labels: Whether the first column only labels the rows.
        sheet: The sheet of a workbook.
    """

    header: int | None = None
    first_row: int | None = None
    separator: str | None = None
    decimal: str | None = None
    row_labels: bool = False
    sheet: str | None = None

    def __post_init__(self) -> None:
        for name, least in ("header", 0), ("first_row", 1):
            line = getattr(self, name)
            if line is not None and (type(line) is not int or not least <= line < FIRST_ROWS):
                raise InputError(f"{name} is a line's number from {least} to {FIRST_ROWS - 1}, not {line!r}")
        if self.decimal not in (None, ".", ","):
            raise InputError(f"the decimal mark is '.' or ',', not {self.decimal!r}")


class TableFile:
    """Its `names` are known at once, and `read` then takes only the columns that are needed."""

    def __init__(self, path: AnyPath, form: FileFormat, wanted: str | None = None, every_row: bool = False):
        """`wanted` is the name of a column, which helps to find the header.

        With `every_row`, results will be matched to rows by their order. So a line that might be a row is never
        passed over, but refused.
        """
        self.path = path
        self._mark = form.decimal
        self._every_row = every_row
        self._lines: Column | None = None
        self._source: TextSource | None = None
        self._parquet: Parquet | None = None
        self.is_unnamed = False
        name = str(path).lower()
        note_input(path)
        with self.locating_faults():
            if form.sheet is not None and not name.endswith(".xlsx"):
                raise InputError("only a workbook has sheets; leave --sheet out")
            if name.endswith(".parquet") or os.path.isdir(path):
                if form != FileFormat():
                    raise InputError(
                        "a Parquet file names its own columns; leave out the settings for reading text"
                    )
                self._parquet = Parquet(path)
                self.names = self._parquet.names
                return
            if name.endswith(".xlsx"):
                self._sheet = workbook_rows(path, form.sheet)
            else:
                self._source = TextSource(path, form.separator)
            first = self._first_rows()
            check_size(0, max((len(row.cells) for row in first), default=0))
            self._layout = find_layout(
                first, self._source, wanted, form.header, form.first_row, form.row_labels, every_row
            )
            self.names = [each for each in self._layout.names if each]
            self.is_unnamed = self._layout.is_unnamed
            check_distinct(self.names)
            check_size(self._source.line_count if self._source else 0, len(self.names))

    @contextmanager
    def locating_faults(self) -> Iterator[None]:
        """Put the file's name, and a cell's line, to what is found wrong with its content."""
        try:
            yield
        except LineError as error:
            raise InputError(str(error), self.path, error.at) from None
        except CellError as error:
            if self._lines is None:
                row = error.row + 1
            else:
                row = int(self._lines[error.row])
            message = f"row {row}, column {error.column!r}{error.complaint}"
            raise InputError(message, self.path, None if self._lines is None else row) from None
        except InputError as error:
            raise InputError(str(error), self.path) from None

    def _rows(self) -> Iterator[Row]:
        if self._source:
            return self._source.rows()
        return iter(self._sheet)

    def _first_rows(self) -> list[Row]:
        """Those that show the layout. Lines that look like comments count only if no others hold values."""
        first = plain_rows(self._rows())
        if len(first) == FIRST_ROWS or any(is_number(cell) for row in first for cell in row.cells):
            return first
        names = max(first, key=lambda row: row.line, default=Row(0, [], 0))
        below = (row for row in self._rows() if row.cells and row.line > names.line)
        marked = list(itertools.islice(below, FIRST_ROWS))
        wide = [row for row in marked if len(row.cells) == len(names.cells) and not self._is_aligned]
        if len(first) > 1:
            # These may be a table of words, with a comment at its end.
            return first + [row for row in wide if any(map(is_number, row.cells))]
        if marked and not wide:
            raise LineError(
                "from here on every line starts with `#`, and is read as a comment; "
                "if these are rows, put each one's first cell in double quotes",
                marked[0].line,
            )
        return first + wide

    @property
    def _is_aligned(self) -> bool:
        return self._source is not None and self._source.separator == " "

    def _rows_of_values(self) -> Iterator[Row]:
        layout = self._layout
        gap = 0
        # A line that starts as an earlier row did is a row, so a bad cell in it is refused.
        tags = set()
        for row in itertools.dropwhile(lambda row: row.line < layout.first_line, self._rows()):
            if row.is_comment:
                if self._is_aligned or not (row.cells[0] in tags or layout.could_be_values(row)):
                    continue
                tags.add(row.cells[0])
            if row.cells:
                if gap:
                    raise LineError(_EMPTY_ROW, gap)
                yield row
            elif self._every_row and not self._is_aligned:
                if row.width >= min(len(layout.names), 2):
                    raise LineError(_EMPTY_ROW, row.line)
                # In a table of one column, an empty line is how some programs write a missing value.
                if len(layout.names) == 1:
                    gap = gap or row.line

    def read(
        self, names: Sequence[str], as_text: Collection[str] = (), chosen: bool = False
    ) -> dict[str, Column]:
        """Each column as floats if it holds numbers, and otherwise as text, with None where that is missing.

        Unless the columns were `chosen` by the user, one without a name is a fault.
        """
        if self._parquet:
            return {name: self._parquet.column(name) for name in names}
        layout = self._layout
        count = 0
        places = {name: layout.names.index(name) for name in names}
        if self._source:
            capacity = self._source.line_count + 1
        else:
            capacity = len(self._sheet)
        self._lines = np.zeros(capacity, np.int32)
        columns: dict[str, Column] = {name: np.empty(capacity, object) for name in as_text if name in places}
        rows = self._rows_of_values()
        while block := list(itertools.islice(rows, 1 + _CELLS_AT_ONCE // len(layout.names))):
            self._lines[count : count + len(block)] = [row.line for row in block]
            cells = self._cells_by_place(block, chosen)
            for name in places.keys() - columns.keys():
                columns[name] = np.empty(
                    capacity, float if any(map(is_number, cells[places[name]])) else object
                )
            numeric = {name: cells[place] for name, place in places.items() if columns[name].dtype != object}
            self._mark = self._mark or self._find_mark(numeric, count)
            for name, place in places.items():
                span = slice(count, count + len(block))
                if name in numeric:
                    columns[name][span] = self._numbers(name, cells[place], count)
                else:
                    columns[name][span] = _words(cells[place], name in as_text)
            count += len(block)
            last = block[-1]
        first_cell = next(cell for cell in last.cells if cell.strip()).strip()
        if first_cell.lower().rstrip(":") in _TOTALS and not any(
            (columns[name][: count - 1] == first_cell).any() for name in names if name not in numeric
        ):
            raise LineError(f"the row {first_cell!r} sums up the others; delete it", last.line)
        return {name: columns[name][:count] for name in names}

    def _cells_by_place(self, block: list[Row], chosen: bool) -> list[tuple[str, ...]]:
        layout = self._layout
        width = len(layout.names)
        unnamed = [place for place in range(layout.labels, width) if not (layout.names[place] or chosen)]
        for row in block:
            if unnamed or len(row.cells) > width:
                self._refuse_strays(row, [*unnamed, *range(width, len(row.cells))])
        cells = list(itertools.zip_longest(*(row.cells for row in block), fillvalue=""))
        return cells + [("",) * len(block)] * (width - len(cells))

    def _refuse_strays(self, row: Row, places: list[int]) -> None:
        for place in places:
            if place < len(row.cells) and row.cells[place].strip():
                line = self._layout.header_line
                if line:
                    where = f"under no name in line {line}"
                else:
                    where = "too many"
                if place:
                    fix = "quote any cell that holds the separator"
                else:
                    fix = "or pass --row-labels"
                raise LineError(
                    f"this row has a value {where} ({row.cells[place][:40]!r}, in column {place + 1}); "
                    f"name every column, {fix}",
                    row.line,
                )

    def _find_mark(self, columns: dict[str, tuple[str, ...]], start: int) -> str | None:
        mark, doubtful = decimal_mark(itertools.chain(*columns.values()))
        usual = "," if self._source and self._source.separator == ";" else "."
        if mark or doubtful is None:
            return mark
        if usual in doubtful:
            return usual
        name = next(name for name, column in columns.items() if doubtful in column)
        raise CellError(
            start + columns[name].index(doubtful),
            name,
            f": {doubtful!r} is ambiguous, since its mark may part decimals or thousands; "
            "give the decimal mark, as --decimal , or --decimal .",
        )

    def _numbers(self, name: str, cells: tuple[str, ...], start: int) -> Floats:
        mark = self._mark or "."
        values = _as_floats(cells, mark)
        usable = np.abs(values) <= MAX_MAGNITUDE
        if not self._every_row:
            # The gaps are counted once all columns are read.
            for row in np.flatnonzero(~usable).tolist():
                usable[row] = is_missing(cells[row])
        if not usable.all():
            row = int(np.argmin(usable))
            cell = cells[row].strip()
            complaint = complaint_about(cell if np.isnan(values[row]) else values[row])
            if np.isnan(values[row]) and is_number(cell):
                complaint = (
                    f": {cell[:40]!r} does not have the decimal mark {mark!r}; use one, and see --decimal"
                )
            elif cell.startswith("#") and not is_missing(cell):
                complaint += ". If this row is meant as a comment, delete it"
            elif start + row == 0 and self._lines is not None and not is_missing(cell):
                complaint += f". If this line holds units, pass --first-row {self._lines[0] + 1}"
            raise CellError(start + row, name, complaint)
        return values


def _words(cells: tuple[str, ...], as_written: bool) -> list[str | None]:
    """In a column that the user calls categorical, `NA` may be a region."""
    known = {cell: sys.intern(cell.strip()) for cell in set(cells) if as_written or not is_missing(cell)}
    return [known.get(cell) or None for cell in cells]


def _as_floats(cells: tuple[str, ...], mark: str) -> Floats:
    # Python's own reading is much the quickest, and is right unless it meets grouped digits.
    text = "".join(cells)
    if "_" not in text and (mark == "." or "." not in text):
        pointed = cells if mark == "." else (cell.replace(",", ".") for cell in cells)
        try:
            return np.fromiter(map(float, pointed), float)
        except ValueError:
            pass
    read = functools.lru_cache(None, typed=True)(read_number)
    return np.array([read(cell, mark) for cell in cells])
