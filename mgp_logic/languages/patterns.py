"""The texts that a terminal's regular expression stands for."""

import itertools
import math
import re
import string

# Python has no public parser of its patterns, and those of libraries refuse lookarounds that Lark's terminals have.
from re import _parser
from typing import Any

MAX_TEXTS = 10_000
_MAX_REPEATS = 64


class _TooManyError(Exception):
    pass


def texts_of(pattern: str) -> list[str] | None:
    """Every text that the pattern matches, or None if there are very many or they cannot be listed.

    >>> texts_of("x[0-2]|y"), texts_of("x+")
    (['x0', 'x1', 'x2', 'y'], None)
    """
    try:
        texts = _sequence(_parser.parse(pattern), False)
    except _TooManyError:
        return None
    return [text for text in dict.fromkeys(texts) if re.fullmatch(pattern, text)]


def examples_of(pattern: str) -> list[str]:
    r"""Some of the shortest texts that the pattern matches. There may be none.

    >>> examples_of(r"in_[ab]+|out_\w+")
    ['in_a', 'in_b', 'out_x']
    """
    return [text for text in _sequence(_parser.parse(pattern), True) if re.fullmatch(pattern, text)]


def _sequence(parts: Any, shortest: bool) -> list[str]:
    return _joined([_part(str(kind), detail, shortest) for kind, detail in parts], shortest)


def _joined(options: list[list[str]], shortest: bool) -> list[str]:
    if not shortest and math.prod(map(len, options)) > MAX_TEXTS:
        raise _TooManyError
    return ["".join(texts) for texts in itertools.islice(itertools.product(*options), MAX_TEXTS)]


def _part(kind: str, detail: Any, shortest: bool) -> list[str]:
    match kind:
        case "LITERAL":
            return [chr(detail)]
        case "RANGE" if detail[1] - detail[0] < MAX_TEXTS:
            return [chr(code) for code in range(detail[0], detail[1] + 1)]
        case "CATEGORY" if str(detail) == "CATEGORY_DIGIT":
            return list(string.digits)
        case "IN":
            return [text for member in detail for text in _part(str(member[0]), member[1], shortest)]
        case "BRANCH":
            return [text for branch in detail[1] for text in _sequence(branch, shortest)]
        case "SUBPATTERN":
            return _sequence(detail[-1], shortest)
        case "AT" | "ASSERT" | "ASSERT_NOT":
            return [""]
        case "MAX_REPEAT" | "MIN_REPEAT" if detail[0 if shortest else 1] <= _MAX_REPEATS:
            once = _sequence(detail[2], shortest)
            counts = range(detail[0], detail[0 if shortest else 1] + 1)
            return [text for count in counts for text in _joined([once] * count, shortest)]
    if shortest:
        return ["x"]
    raise _TooManyError
