"""The errors that the package raises: for bad input, for a failure in users' code, to reject a tree or to stop."""

import contextlib
import difflib
from collections.abc import Iterable, Iterator
from os import PathLike
from typing import Any


class MgpError(Exception):
    """The base of this package's errors. The command prints one as a single message."""


class InputError(MgpError, ValueError):
    """Input that cannot be used. The message says where it is and how to mend it."""

    def __init__(self, message: str, file: str | PathLike[str] | None = None, line: int | None = None):
        place = ", ".join(str(part) for part in (file, line and f"line {line}") if part)
        super().__init__(f"{place}: {message}" if place else message)


@contextlib.contextmanager
def located(file: str | PathLike[str] | None, line: int | None = None) -> Iterator[None]:
    """Put this place before the message of any `InputError` within."""
    try:
        yield
    except InputError as error:
        raise InputError(str(error), file, line) from None


class LineError(InputError):
    """A fault in one line, for the reader to put the file's name to."""

    def __init__(self, message: str, line: int):
        super().__init__(message)
        self.at = line


class FitnessError(MgpError):
    """A fitness function raised `__cause__` on `tree`. `result` holds the run's best so far."""

    def __init__(self, message: str, tree: Any = None):
        super().__init__(message)
        self.tree = tree
        self.result: Any = None


class Rejected(Exception):
    """Raise it anywhere within a fitness function to reject the tree, as returning NaN does."""


def unknown(kind: str, name: str, known: Iterable[str]) -> str:
    """The message for a misspelt name.

    >>> unknown("gate", "nad", ["nand", "or"])
    "unknown gate 'nad'; did you mean 'nand'?"
    """
    choices = sorted(known)
    close = difflib.get_close_matches(name.lower(), choices, n=1)
    if close:
        return f"unknown {kind} {name!r}; did you mean {close[0]!r}?"
    return f"unknown {kind} {name!r}; choose from {', '.join(choices[:40]) or 'none'}"


class Interrupted(Exception):
    """The run must stop before this generation is complete."""
