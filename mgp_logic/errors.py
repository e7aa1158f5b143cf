"""The one error that bad input raises."""

import difflib
from collections.abc import Iterable
from os import PathLike


class InputError(ValueError):
    """Input that cannot be used. The message says where it is and how to mend it."""

    def __init__(self, message: str, file: str | PathLike[str] | None = None, line: int | None = None):
        place = ", ".join(str(part) for part in (file, line and f"line {line}") if part)
        super().__init__(f"{place}: {message}" if place else message)


def unknown(kind: str, name: str, known: Iterable[str]) -> str:
    """The message for a misspelt name.

    >>> unknown("gate", "nad", ["nand", "or"])
    "unknown gate 'nad'; did you mean 'nand'?"
    """
    choices = sorted(known)
    if close := difflib.get_close_matches(name.lower(), choices, n=1):
        return f"unknown {kind} {name!r}; did you mean {close[0]!r}?"
    return f"unknown {kind} {name!r}; choose from {', '.join(choices[:40]) or 'none'}"
