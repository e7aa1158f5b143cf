"""The text of a table's cells as numbers, whether decimals follow a point or a comma."""

import math
import re
from collections.abc import Iterable

_TRUTHS = {
    **dict.fromkeys(("true", "t", "yes", "y", "wahr", "vrai", "verdadero"), 1.0),
    **dict.fromkeys(("false", "f", "no", "n", "falsch", "faux", "falso"), 0.0),
}
_SPACES = " '\u00a0\u2009\u202f\u2019"
_GROUPING = {".": "," + _SPACES, ",": "." + _SPACES}
_NUMBERS = {
    mark: re.compile(
        rf"[-+\u2212]?(?:(?:[0-9]+|[1-9][0-9]{{0,2}}(?:[{grouping}][0-9]{{3}})+)(?:[{mark}][0-9]*)?|[{mark}][0-9]+)"
        r"(?:[eE][-+\u2212]?[0-9]+)?"
    )
    for mark, grouping in _GROUPING.items()
}
_TO_PYTHON = {mark: str.maketrans(mark + "\u2212", ".-", grouping) for mark, grouping in _GROUPING.items()}
# Such as 1,234: a whole number under one convention, and a fraction under the other.
_AMBIGUOUS = re.compile(r"[-+\u2212]?[1-9][0-9]{0,2}[.,][0-9]{3}")


def read_cell(cell: str, mark: str) -> float:
    """The cell's number, or NaN. True and false are 1 and 0.

    >>> read_cell("1.234,5", ","), read_cell(" TRUE", "."), read_cell("1,5", ".")
    (1234.5, 1.0, nan)
    """
    cell = cell.strip()
    if _NUMBERS[mark].fullmatch(cell):
        return float(cell.translate(_TO_PYTHON[mark]))
    return _TRUTHS.get(cell.lower(), math.nan)


def is_value(cell: str) -> bool:
    """Whether a cell is data and not a name. A single letter may well be a name."""
    return not (len(cell.strip()) == 1 and cell.strip().isalpha()) and any(
        not math.isnan(read_cell(cell, mark)) for mark in ".,"
    )


def decimal_mark(cells: Iterable[str]) -> tuple[str | None, str | None]:
    """The mark that the first telling cell uses; failing that, None and a cell that could be read both ways."""
    doubtful = None
    for cell in cells:
        if "," in cell or "." in cell:
            if _AMBIGUOUS.fullmatch(cell.strip()):
                doubtful = cell if doubtful is None or "," in cell else doubtful
            elif marks := [mark for mark in ".," if _NUMBERS[mark].fullmatch(cell.strip())]:
                return marks[0], None
    return None, doubtful
