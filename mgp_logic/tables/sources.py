"""The rows of a text file or a workbook, as cells of text."""

import csv
import gzip
import io
import itertools
import statistics
import zipfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, NamedTuple

from mgp_logic.errors import InputError, unknown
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


class LineError(InputError):
    """A fault in one line, for the reader to put the file's name to."""

    def __init__(self, message: str, line: int):
        super().__init__(message)
        self.at = line


def check_size(rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(f"it has more than the limit of {MAX_COLUMNS:,} columns")
    if rows * columns > MAX_CELLS:
        raise InputError(f"it has more than the limit of {MAX_CELLS:,} cells; use a sample of its rows")


def _check_bytes(count: int) -> None:
    if count > MAX_MEGABYTES * 1_000_000:
        raise InputError(f"it is larger than the limit of {MAX_MEGABYTES} MB")


def _trimmed(cells: list[str]) -> list[str]:
    while cells and not cells[-1].strip():
        cells.pop()
    return cells


class TextSource:
    """A file that is read a block at a time, since its text can be much larger than its numbers."""

    def __init__(self, path: AnyPath, separator: str | None):
        self.path, self.line_count, size = path, 0, 0
        with self._opened() as file:
            start = block = file.read(_BLOCK)
            while block:
                if len(block) == _BLOCK and "\n" not in block:
                    raise InputError(f"it has a line longer than the limit of {_BLOCK:,} characters")
                self.line_count, size = self.line_count + block.count("\n"), size + len(block)
                _check_bytes(size)
                block = file.read(_BLOCK)
        self.first_lines = list(itertools.islice(io.StringIO(start), 10 * FIRST_ROWS))
        self.separator = {"tab": "\t", "\\t": "\t", "space": " "}.get(separator or "", separator or "")
        self.separator = self.separator or self._find_separator()
        if len(self.separator) != 1 or self.separator in '"\r\n':
            raise InputError(f"a separator is one character, `tab` or `space`, not {separator!r}")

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
                rows = [
                    row.cells for row in itertools.islice(_split(self.first_lines, separator), FIRST_ROWS)
                ]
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
        return self.first_lines[line - 1].strip() if 0 < line <= len(self.first_lines) else ""

    def names_in_comment(self, line: int) -> Iterator[list[str]]:
        """The ways to read a comment as names. numpy writes its header as it is given, whatever the separator."""
        if (text := self.text_of(line)).startswith("#"):
            for separator in self.separator + _SEPARATORS + " ":
                yield from (row.cells for row in _split([text.lstrip("# \t").replace('"', "")], separator))


def _split(lines: Iterable[str], separator: str) -> Iterator[Row]:
    """The rows that are neither empty nor comments."""
    if separator == " ":
        lines = (line.replace("\t", " ") for line in lines)
    uncommented = ("\n" if line[:2] in ("# ", "##") else line for line in lines)
    # Aligned columns have runs of spaces, and skipping them lets a quoted cell follow one.
    reader = csv.reader(uncommented, delimiter=separator, skipinitialspace=True)
    try:
        for cells in map(_trimmed, reader):
            if cells and not (len(cells) == 1 and cells[0].startswith("#") and not is_missing(cells[0])):
                yield Row(reader.line_num, cells)
    except csv.Error as error:
        raise LineError(f"it is not a table ({error}); check its quotation marks", reader.line_num) from None


@contextmanager
def reading_with_pandas(path: AnyPath, kind: str) -> Iterator[None]:
    """The libraries behind pandas raise errors of many kinds for a damaged file."""
    try:
        _check_bytes(Path(path).stat().st_size)
        yield
    except InputError:
        raise
    except ImportError:
        raise InputError(f"{kind} needs an extra library; run `pip install 'mgp-logic[tables]'`") from None
    except Exception as error:
        raise InputError(f"cannot read it as {kind} ({getattr(error, 'strerror', None) or error})") from None


def workbook_rows(path: AnyPath, sheet: str | None) -> list[Row]:
    import pandas as pd

    with reading_with_pandas(path, "an Excel workbook"):
        with zipfile.ZipFile(path) as archive:
            _check_bytes(sum(part.file_size for part in archive.infolist()))
        sheets = pd.read_excel(path, None, header=None, dtype=object, na_filter=False, engine="openpyxl")
    filled = [name for name, frame in sheets.items() if not frame.empty]
    if sheet is not None and sheet not in sheets:
        raise InputError(unknown("sheet", sheet, sheets))
    if sheet is None and len(filled) > 1:
        raise InputError(f"it has several sheets ({', '.join(filled[:20])}); choose one with --sheet")
    frame = sheets[sheet or (filled or list(sheets))[0]]
    check_size(*frame.shape)
    rows = (Row(line, _trimmed(list(map(_text_of, cells)))) for line, cells in enumerate(frame.to_numpy(), 1))
    return [row for row in rows if row.cells]


def _text_of(cell: Any) -> str:
    """A number gets an exponent, so that its point cannot be taken for a mark of thousands."""
    return (
        f"{cell!r}e0"
        if isinstance(cell, float) and repr(cell)[-4:-3] == "." and "e" not in repr(cell)
        else str(cell)
    )
