"""Where a table's names and first values stand. Where that can be read in two ways, it is refused."""

import itertools
import re
import statistics
import warnings
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from mgp_logic.errors import InputError, LineError
from mgp_logic.tables.cells import is_missing, is_number, read_number, truth_words
from mgp_logic.tables.sources import Row, TextSource

# What pandas calls its own row labels, once it has read them back as a column.
_UNNAMED = re.compile(r"Unnamed: 0(\.\d+)?")
_YEAR = re.compile(r"(1[89]|2[01])\d\d")


class TableLayout(NamedTuple):
    names: list[str]  # per column; empty for one that has none
    first_line: int  # that may hold values
    header_line: int  # 0 if there is none
    labels: int  # how many columns of row labels come first
    is_unnamed: bool  # the names are ours
    kinds: dict[int, tuple[str, ...]]  # as `_kinds_of_columns` gives them

    def could_be_values(self, row: Row) -> bool:
        """Whether a line that starts like a comment is as wide as the table, and all its cells suit it."""
        # A spreadsheet pads a comment with empty cells.
        if row.width < len(self.names) or len(row.cells) == 1 < len(self.names):
            return False
        if len(self.names) == 1:
            return not self.kinds
        return not _has_words(row._replace(cells=[row.cells[0].lstrip("# "), *row.cells[1:]]), self.kinds)


def find_layout(
    rows: list[Row],
    source: TextSource | None,
    wanted: str | None,
    header: int | None,
    first_row: int | None,
    row_labels: bool,
    every_row: bool,
) -> TableLayout:
    """`rows` are the file's first. `wanted` is a name that the header is known to hold."""
    if not rows:
        raise InputError("it is empty; a table has a row of names, and then rows of values")
    if header is None:
        header, titles_end = _find_header(rows, wanted, first_row, every_row)
        first_row = first_row or (header or titles_end) + 1
    first_row = first_row or header + 1
    body = [row for row in rows if row.line >= first_row]
    if first_row <= header:
        raise InputError(f"the values start after the names, so --first-row must be above {header}")
    if not body or (len(rows) == 1 and not any(map(is_number, rows[0].cells))):
        raise InputError("it has no rows of values under its names")
    width = statistics.median_high(len(row.cells) for row in body)
    quoted = source is not None and all(_quotes_only_a_label(source, row) for row in body[:5])
    names = next((_stripped(row.cells) for row in rows if row.line == header), None)
    is_unnamed = False
    if names is None:
        # The names are in a comment, or there are none.
        options = source.names_in_comment(header or body[0].line - 1) if source else ()
        names = next((_stripped(cells) for cells in options if len(cells) == width), None)
        if names is None or any(map(is_number, names)) or len(set(names)) < width:
            if header:
                raise LineError("it holds no names; count --header in lines from the file's first", header)
            counted = quoted and _first_cells(body) == [str(number + 1) for number in range(len(body))]
            unnamed = 1 if row_labels or counted else 0
            filled = _filled(body)
            names = [""] * unnamed + _numbered(place in filled for place in range(unnamed, width))
            is_unnamed = True
        else:
            first_row = body[0].line
    elif len(names) == width - 1 and names[0]:
        if not (row_labels or _has_r_labels(body, quoted, source)):
            raise LineError(
                f"it has {len(names)} names for rows of {width} cells; name every column, "
                "or pass --row-labels if the first labels the rows",
                header,
            )
        names.insert(0, "")
    elif (_are_positions(names) or names == ["0"]) and (wanted or "").strip() not in filter(None, names):
        names = _numbered(map(bool, names))
        is_unnamed = True
    names = ["" if _UNNAMED.fullmatch(name) else name for name in names]
    if row_labels:
        names[min(_filled(body))] = ""
    leading = next((place for place, name in enumerate(names) if name), 0)
    labels = leading if row_labels or _are_labels(body, leading) else 0
    return TableLayout(names, first_row, header, labels, is_unnamed, _kinds_of_columns(body))


def _stripped(cells: Iterable[str]) -> list[str]:
    return [cell.strip() for cell in cells]


def _numbered(used: Iterable[bool]) -> list[str]:
    numbers = itertools.count()
    return [f"x{next(numbers)}" if each else "" for each in list(used)[:-1]] + ["y"]


def _filled(rows: Sequence[Row]) -> set[int]:
    return {place for row in rows for place, cell in enumerate(row.cells) if cell.strip()}


def _first_cells(rows: Sequence[Row]) -> list[str]:
    return [row.cells[0].strip() for row in rows]


def _quotes_only_a_label(source: TextSource, row: Row) -> bool:
    text = source.text_of(row.line)
    return text.startswith('"') and text.count('"') < 2 * len(row.cells)


def _has_r_labels(body: list[Row], quoted: bool, source: TextSource | None) -> bool:
    """R leaves row labels without a name. They are distinct, and are quoted, words, or count the rows."""
    cells = _first_cells(body)
    counts = cells[0] in ("0", "1") and cells == [str(int(cells[0]) + number) for number in range(len(cells))]
    plain = (counts and source is not None and source.separator != ",") or not any(map(is_number, cells))
    return len(set(cells)) == len(cells) and (quoted or plain)


def _are_labels(body: list[Row], count: int) -> bool:
    """Unnamed columns at the left are pandas' or R's row labels, unless they hold measurements."""
    cells = [cell.strip() for row in body for cell in row.cells[:count]]
    return all(cell.lstrip("-").isdigit() or not is_number(cell) for cell in cells)


def _are_positions(cells: Sequence[str]) -> bool:
    filled = [cell.strip() for cell in itertools.dropwhile(lambda cell: not cell.strip(), cells)]
    return len(filled) > 1 and filled == [str(number) for number in range(len(filled))]


def _find_header(
    rows: list[Row], wanted: str | None, first_row: int | None, every_row: bool
) -> tuple[int, int]:
    """The line of the names or 0, and that of a title above a table without names or 0."""
    candidates = [row for row in rows if row.line >= (first_row or 0)]
    sample = candidates[-max(1, len(rows) // 2) :] or rows[-1:]
    width = statistics.median_high(len(_filled_cells(row)) for row in sample)
    kinds = _kinds_of_columns(sample)
    above = _rows_above_values(rows, first_row, width, kinds)
    rest = rows[len(above) :]
    naming = _rows_naming(wanted, above, rest[:1], width)
    if len(naming) == 1:
        return naming[0].line, 0
    spanning = [row for row in above if len(_filled_cells(row)) == width]
    if not spanning and len(rest) > 1 and first_row is None:
        is_lone_zero = every_row and rest[0].cells == ["0"]
        if is_lone_zero or _are_positions(rest[0].cells):
            return _pandas_header(rest, every_row), 0
    if not above:
        return 0, 0
    last = above[-1]
    is_below_names = (
        spanning and not any(map(is_number, spanning[0].cells)) and last.line == spanning[0].line + 1
    )
    # A row of values with one bad cell is no rival to the names above it.
    if is_below_names and any(map(is_number, last.cells)):
        last = spanning.pop(0)
    rivals = [row for row in spanning if row.line < last.line]
    if rivals:
        raise LineError(
            f"this line and line {last.line} could both hold the names; pass --header {rivals[-1].line} "
            f"--first-row {last.line + 1} if line {last.line} holds units or notes, or else --header {last.line}",
            rivals[-1].line,
        )
    if len(last.cells) == 1 and width > 2 and 0 in kinds and not spanning:
        return 0, last.line
    _check_numbers_among_names(last)
    return last.line, 0


def _filled_cells(row: Row) -> list[str]:
    return [cell for cell in row.cells if cell.strip()]


def _rows_above_values(
    rows: list[Row], first_row: int | None, width: int, kinds: dict[int, tuple[str, ...]]
) -> list[Row]:
    if first_row is None and not kinds:
        # In a table of words, nothing tells names from values.
        return rows[:1]
    above = []
    for row in rows:
        if first_row:
            starts_values = row.line >= first_row
        else:
            starts_values = _starts_values(rows, row, width, kinds)
        if starts_values:
            break
        above.append(row)
    return above


def _starts_values(rows: list[Row], row: Row, width: int, kinds: dict[int, tuple[str, ...]]) -> bool:
    if _has_words(row, kinds):
        return False
    filled = _filled_cells(row)
    may_be_title = len(filled) < width and not is_number(filled[0]) and not is_missing(filled[0])
    if not may_be_title:
        return True
    return len(filled) > 1 and not _heads(rows, row, kinds)


def _rows_naming(wanted: str | None, above: list[Row], below: list[Row], width: int) -> list[Row]:
    """The rows that hold the wanted name. Those above the values are preferred, and then those of full width."""
    name = (wanted or "").strip().casefold()
    naming = [row for row in above + below if len(row.cells) > 1 and name in _folded(row)]
    naming = [row for row in naming if row in above] or naming
    if len(naming) > 1:
        return [row for row in naming if width - 1 <= len(_folded(row)) <= width]
    return naming


def _check_numbers_among_names(row: Row) -> None:
    """Only years and the positions of columns pass for names."""
    numbers = [cell.strip() for cell in row.cells if is_number(cell)]
    are_positions = _are_positions(numbers) or numbers == ["0"]
    if not are_positions and not all(map(_YEAR.fullmatch, numbers)):
        raise LineError(
            f"it mixes words and numbers; pass --header {row.line} if these are names, "
            "or correct the row if they are values",
            row.line,
        )


def _folded(row: Row) -> set[str]:
    return {cell.strip().casefold() for cell in _filled_cells(row)}


def _kinds_of_columns(sample: list[Row]) -> dict[int, tuple[str, ...]]:
    """For each column that is not words: its truth words, or nothing if it holds numbers."""
    kinds: dict[int, tuple[str, ...]] = {}
    for place, column in enumerate(itertools.zip_longest(*(row.cells for row in sample[-20:]), fillvalue="")):
        cells = [cell for cell in column if not is_missing(cell)]
        if any(map(is_number, cells)):
            kinds[place] = ()
        elif pair := truth_words(cells):
            kinds[place] = pair
    return kinds


def _has_words(row: Row, kinds: dict[int, tuple[str, ...]]) -> bool:
    """Whether a column of numbers or truth values has something else in this row."""
    return any(not _suits(cell, kinds[place]) for place, cell in enumerate(row.cells) if place in kinds)


def _suits(cell: str, kind: tuple[str, ...]) -> bool:
    return is_missing(cell) or is_number(cell) or cell.strip().lower() in kind


def _heads(rows: list[Row], row: Row, kinds: dict[int, tuple[str, ...]]) -> bool:
    """Whether a short row, such as `Rate,100`, stands a little above a row of names."""
    following = [each for each in rows if each.line > row.line][:20]
    return any(_has_words(each, kinds) and not any(map(is_number, each.cells)) for each in following)


def _pandas_header(rows: list[Row], every_row: bool) -> int:
    """pandas numbers unnamed columns from 0. The same line could open a table whose rows are in order."""
    first, *others = rows
    if first.cells[0].strip():
        pandas_floats = all(re.search("[.e]", cell) for row in others for cell in row.cells)
        values = [[read_number(cell.replace(",", "."), ".") for cell in row.cells] for row in rows]
        is_bits = all(value in (0, 1) for row in values for value in row)
        is_in_order = values == sorted(values)
        opens_series = is_in_order and values[1][0] > 0
        if every_row or opens_series or (not pandas_floats and (is_bits or is_in_order)):
            raise LineError(
                "it could be pandas' column numbers or the first row of values; "
                f"pass --header {first.line} for names, or --header 0 for values",
                first.line,
            )
        warnings.warn(
            f"line {first.line} is read as pandas' column numbers; pass --header 0 if it holds values",
            stacklevel=2,
        )
    return first.line
