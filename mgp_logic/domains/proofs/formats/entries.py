"""A file of formulas split into entries: one per line after an optional name, or a table's rows."""

import csv
import re
from collections.abc import Iterator
from typing import Any

from mgp_logic.errors import InputError
from mgp_logic.files import AnyPath

_LINE = re.compile(r'(?:(?P<name>[^:"#%]*):(?!=))?(?P<formula>(?:"(?:[^"\\]|\\.)*+"|[^#%])*+)')
# A name, a formula that is not yet parsed, and its line.
Entry = tuple[str, Any, int | None]


def entries_in(text: str, file: AnyPath | None) -> Iterator[Entry]:
    lines = text.split("\n")
    for number, line in enumerate(lines[:20]):
        for delimiter in "\t,;":
            header = [cell.strip(' "').lower() for cell in line.split(delimiter)]
            if "formula" in header and not line.startswith(("#", "%")):
                yield from _table_entries(lines, number + 1, header, delimiter, file)
                return
    for number, line in enumerate(lines, 1):
        parts = _LINE.match(line)
        assert parts is not None
        if parts["formula"].strip() or parts["name"]:
            yield (parts["name"] or "").strip(), parts["formula"], number


def _table_entries(
    lines: list[str], first: int, header: list[str], delimiter: str, file: AnyPath | None
) -> Iterator[Entry]:
    """Only the names and formulas are read. Lines above the header are a title."""
    for column in ("name", "formula"):
        if header.count(column) > 1:
            raise InputError(f"two columns are called {column}; rename one", file, first)
    for number, line in enumerate(lines[first:], first + 1):
        try:
            cells = [
                cell.strip() for cell in next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
            ]
        except csv.Error as error:
            raise InputError(f"cannot split the row ({error})", file, number) from None
        if not any(cells) or line.startswith("#") or [cell.lower() for cell in cells] == header:
            continue
        if any(cells[len(header) :]):
            raise InputError(
                "the row has more cells than the header; put quotes round the formula", file, number
            )
        row = dict(zip(header, cells, strict=False))
        yield row.get("name", ""), row.get("formula", ""), number
