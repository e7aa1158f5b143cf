"""The rows of a text file, as cells of text, and the limits on any table file."""

import csv
import functools
import gzip
import io
import itertools
import statistics
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import IO, Any, NamedTuple

from mgp_logic.errors import InputError, LineError
from mgp_logic.files import AnyPath
from mgp_logic.tables.cells import is_missing, is_number

MAX_MEGABYTES = 400
MAX_CELLS = 12_000_000
MAX_COLUMNS = 10_000
FIRST_ROWS = 200
# A comma comes late, since it may be a decimal mark.
_SEPARATORS = "\t;|,"
_BLOCK = 1_000_000


class Row(NamedTuple):
    """The cells of a line, without the empty ones at its end."""

    line: int
    cells: list[str]
    width: int  # with those empty ones
    is_comment: bool = False  # by its look


def plain_rows(rows: Iterable[Row]) -> list[Row]:
    """The first rows that are neither empty nor comments."""
    return list(itertools.islice((row for row in rows if row.cells and not row.is_comment), FIRST_ROWS))


def check_size(rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(f"it has more than the limit of {MAX_COLUMNS:,} columns")
    if rows * columns > MAX_CELLS:
        raise InputError(f"it has more than the limit of {MAX_CELLS:,} cells; use a sample of its rows")


def check_bytes(count: int) -> None:
    if count > MAX_MEGABYTES * 1_000_000:
        raise InputError(f"it is larger than the limit of {MAX_MEGABYTES} MB")


def trimmed(cells: list[str]) -> list[str]:
    while cells and not cells[-1].strip():
        cells.pop()
    return cells


def separator_named(given: str) -> str:
    separator = {"tab": "\t", "\\t": "\t", "space": " "}.get(given, given)
    if len(separator) != 1 or separator in '"\r\n':
        raise InputError(f"a separator is one character, `tab` or `space`, not {given!r}")
    return separator


class TextSource:
    """A file that is read a block at a time, since its text can be much larger than its numbers."""

    def __init__(self, path: AnyPath, separator: str | None):
        self.path = path
        self.line_count = 0
        size = 0
        with self._opened() as file:
            start = file.read(_BLOCK)
            block = start
            while block:
                if len(block) == _BLOCK and "\n" not in block:
                    raise InputError(f"it has a line longer than the limit of {_BLOCK:,} characters")
                self.line_count += block.count("\n")
                size += len(block)
                check_bytes(size)
                block = file.read(_BLOCK)
        self.first_lines = list(itertools.islice(io.StringIO(start), 10 * FIRST_ROWS))
        if separator:
            self.separator = separator_named(separator)
        else:
            self.separator = self._find_separator()

    @contextmanager
    def _opened(self) -> Iterator[IO[str]]:
        opener: Any = gzip.open if str(self.path).lower().endswith(".gz") else open
        try:
            with opener(self.path, "rt", encoding="utf-8-sig") as file:
                yield file
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise InputError(f"it is not a whole gzip file ({error})") from None
        except OSError as error:
            raise InputError(f"cannot read it ({error.strerror}); check the path") from None
        except UnicodeDecodeError:
            raise InputError("it is not UTF-8 text; save it with the UTF-8 encoding") from None

    def _find_separator(self) -> str:
        """The first that splits most of the first lines, and leaves some numbers."""
        shares = {}
        for separator in _SEPARATORS + " ":
            try:
                rows = [row.cells for row in plain_rows(_split(self.first_lines, separator))]
            except LineError:
                continue
            rows = rows[len(rows) // 4 :]
            if rows and statistics.median_high(map(len, rows)) > 1:
                filled = [cell for cells in rows[-10:] for cell in cells if cell.strip()]
                shares[separator] = statistics.fmean(map(is_number, filled))
        # Spaces also stand within text, so they outrank another separator only by leaving nothing but numbers.
        if shares.get(" ") == 1 and sum(share == 1 for share in shares.values()) == 1:
            return " "
        return max(shares, key=lambda separator: shares[separator] > 0, default=",")

    def rows(self) -> Iterator[Row]:
        with self._opened() as file:
            yield from _split(file, self.separator)

    def text_of(self, line: int) -> str:
        if 0 < line <= len(self.first_lines):
            return self.first_lines[line - 1].strip()
        return ""

    def names_in_comment(self, line: int) -> Iterator[list[str]]:
        """The ways to read a comment as names. numpy writes its header as it is given, whatever the separator."""
        text = self.text_of(line)
        if text.startswith("#"):
            for separator in self.separator + _SEPARATORS + " ":
                yield from (row.cells for row in _split([text.lstrip("# \t").replace('"', "")], separator))


def _split(lines: Iterable[str], separator: str) -> Iterator[Row]:
    # Aligned columns have runs of spaces, and skipping them lets a quoted cell follow one.
    read = functools.partial(csv.reader, delimiter=separator, skipinitialspace=True)
    is_between_rows = True
    is_comment = False

    def prepared() -> Iterator[str]:
        nonlocal is_between_rows, is_comment
        for line in lines:
            if separator == " ":
                line = line.replace("\t", " ")
            if is_between_rows:
                is_between_rows = False
                is_comment = line[:2] in ("# ", "##")
                # A comment's open quotation would swallow the lines after it.
                if is_comment and len(list(read([line, "\n"]))) == 1:
                    line = line.replace('"', "")
            yield line
        if not is_between_rows:
            raise LineError("a quotation mark in this row is never closed; close it, or delete it", last + 1)

    reader = read(prepared())
    last = 0
    try:
        for cells in reader:
            is_between_rows = True
            last = reader.line_num
            width = len(cells)
            if len(trimmed(cells)) == 1 and cells[0].startswith("#") and not is_missing(cells[0]):
                is_comment = True
            yield Row(last, cells, width, is_comment)
    except csv.Error as error:
        raise LineError(f"it is not a table ({error}); check its quotation marks", last + 1) from None


@contextmanager
def reading_with_library(kind: str) -> Iterator[None]:
    """openpyxl and pyarrow raise errors of many kinds for a damaged file."""
    try:
        yield
    except InputError:
        raise
    except ImportError:
        raise InputError(f"{kind} needs an extra library; run `pip install 'mgp-logic[tables]'`") from None
    except Exception as error:
        raise InputError(f"cannot read it as {kind} ({getattr(error, 'strerror', None) or error})") from None
