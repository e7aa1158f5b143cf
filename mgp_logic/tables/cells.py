"""What the text of a table's cell says: a number, a truth value, a missing value or a word."""

import math
import re
from collections.abc import Iterable

_TRUTH_PAIRS = (
    *(("false", "true"), ("f", "t"), ("no", "yes"), ("n", "y")),
    *(("falsch", "wahr"), ("faux", "vrai"), ("falso", "verdadero")),
)
_MISSING = re.compile(r"|[-.?]|na|n/a|-?nan|nat|null|<na>|#n/a|#(div/0|value|ref|num|null)!|#name\?")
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
_QUANTITY = re.compile(r"[-+\u2212(<>~=$\u20ac\u00a3\u00a5 .]*(?:[0-9]|inf(?:inity)?$)", re.IGNORECASE)


class StoredNumber(str):
    """A cell that a workbook holds as a number. Its point says nothing about the marks in cells of text."""

    __slots__ = ()


def read_number(cell: str, mark: str) -> float:
    """The cell's number, or NaN.

    >>> read_number("1.234,5", ","), read_number("1,5", ".")
    (1234.5, nan)
    """
    if isinstance(cell, StoredNumber):
        return float(cell)
    cell = cell.strip()
    if _NUMBERS[mark].fullmatch(cell):
        return float(cell.translate(_TO_PYTHON[mark]))
    return math.nan


def is_number(cell: str) -> bool:
    return any(pattern.fullmatch(cell.strip()) for pattern in _NUMBERS.values())


def is_missing(cell: str) -> bool:
    return bool(_MISSING.fullmatch(cell.strip().lower()))


def is_quantity(cell: str) -> bool:
    """Whether it starts like a number, as a date, a price, a percentage or `12 kg` does."""
    return bool(_QUANTITY.match(cell.strip()))


def truth_words(cells: Iterable[str]) -> tuple[str, str] | None:
    """The words for false and true, in lower case, if one such pair covers all the cells."""
    words = {cell.strip().lower() for cell in cells}
    return next((pair for pair in _TRUTH_PAIRS if words and words.issubset(pair)), None)


def decimal_mark(cells: Iterable[str]) -> tuple[str | None, str | None]:
    """The mark that the first telling cell uses; failing that, None and a cell that could be read both ways."""
    doubtful = None
    for cell in cells:
        if ("," in cell or "." in cell) and not isinstance(cell, StoredNumber):
            if _AMBIGUOUS.fullmatch(cell.strip()):
                if doubtful is None or "," in cell:
                    doubtful = cell
            elif marks := [mark for mark in ".," if _NUMBERS[mark].fullmatch(cell.strip())]:
                return marks[0], None
    return None, doubtful
