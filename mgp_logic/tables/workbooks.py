"""The rows of an Excel workbook, as cells of text."""

import zipfile
from collections.abc import Iterator
from contextlib import closing
from typing import Any

from mgp_logic.errors import InputError, LineError, unknown
from mgp_logic.files import AnyPath
from mgp_logic.tables.cells import StoredNumber
from mgp_logic.tables.sources import (
    MAX_CELLS,
    MAX_COLUMNS,
    Row,
    check_bytes,
    reading_with_library,
    trimmed,
)


def workbook_rows(path: AnyPath, sheet: str | None) -> list[Row]:
    with reading_with_library("an Excel workbook"):
        from openpyxl import load_workbook  # type: ignore[import-untyped]

        with zipfile.ZipFile(path) as archive:
            check_bytes(sum(part.file_size for part in archive.infolist()))
        with closing(load_workbook(path, read_only=True, data_only=True, keep_links=False)) as book:
            sheets = {each.title: each for each in book.worksheets}
            if sheet is not None and sheet not in sheets:
                raise InputError(unknown("sheet", sheet, sheets))
            filled = [name for name in sheets if sheet in (None, name) and any(_filled_lines(sheets[name]))]
            if len(filled) > 1:
                raise InputError(f"it has several sheets ({', '.join(filled[:20])}); choose one with --sheet")
            if not filled:
                return []
            return _rows(sheets[filled[0]])


def _filled_lines(sheet: Any) -> Iterator[tuple[int, list[str]]]:
    # Otherwise every row is padded to the size that the sheet claims to have.
    sheet.reset_dimensions()
    for line, values in enumerate(sheet.iter_rows(values_only=True), 1):
        cells = trimmed(list(map(_text_of, values)))
        if cells:
            yield line, cells


def _rows(sheet: Any) -> list[Row]:
    from openpyxl.utils import get_column_letter  # type: ignore[import-untyped]

    rows: list[Row] = []
    width = 0
    for line, cells in _filled_lines(sheet):
        if len(cells) > width:
            width = len(cells)
            widest = f"{get_column_letter(width)}{line}"
        if width > MAX_COLUMNS or line * width > MAX_CELLS:
            farthest = dict.fromkeys([widest, f"{get_column_letter(len(cells))}{line}"])
            raise LineError(
                f"the sheet reaches to {' and '.join(farthest)}, which is past the limit of {MAX_COLUMNS:,} "
                f"columns or {MAX_CELLS:,} cells; delete any stray cell, or use a sample of the rows",
                line,
            )
        if rows and line > rows[-1].line + 1:
            # One stands for all the empty rows of a gap.
            rows.append(Row(line - 1, [], width))
        rows.append(Row(line, cells, width))
    return rows


def _text_of(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, float):
        return StoredNumber(repr(value).removesuffix(".0"))
    return str(value)
