"""Constants: leaves that carry a value, which values each kind may take, and how they are written.

The store holds a value as one float, its payload. That is the number itself, or for any other choice its
place in the list.
"""

import contextlib
import enum
import functools
import hashlib
import inspect
import json
import math
import numbers
import random
import re
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Set
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from mgp_logic.errors import InputError
from mgp_logic.languages.patterns import texts_of
from mgp_logic.terms.term import Symbol

SAMPLER_DRAWS = 10_000
MAX_CHOICES = 100_000
MAX_WHOLE = 2**52  # a float holds every whole number up to this, and the difference of any two
MAX_REAL = 1e300
ANY_NUMBER = r"[+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?"


class Payloads(NamedTuple):
    """A kind of constant as kernels see it."""

    least: float  # members lie from `least` to `most`
    most: float
    low: float  # new ones are drawn from `low` to `high`, unless some are listed
    high: float
    step: float  # the distance between whole numbers, or 0
    only_listed: bool
    ordered: bool  # whether neighbouring payloads are similar values
    listed: tuple[float, ...]  # ascending, with repeats for the likelier


def _is_number(value: object) -> bool:
    return isinstance(value, numbers.Real) and not isinstance(value, bool | enum.Enum)


def _is_payload(value: Any) -> bool:
    return type(value) in (int, float) and abs(value) <= (MAX_WHOLE if type(value) is int else MAX_REAL)


def _spellings(value: Any) -> Iterator[str]:
    """The texts that might stand for a value, the most usual first."""
    if isinstance(value, enum.Enum):
        text = value.name
    else:
        text = str(getattr(value, "__name__", value))
    yield text
    if _is_number(value):
        yield np.format_float_positional(float(value), trim="0")
        yield np.format_float_positional(float(value), trim="-")
    elif isinstance(value, bool):
        yield text.lower()
    yield json.dumps(text, ensure_ascii=False)


def _spelling(value: Any, pattern: str) -> str | None:
    return next((text for text in _spellings(value) if re.fullmatch(pattern, text)), None)


def _digest(values: object) -> str:
    return hashlib.sha256(repr(values).encode()).hexdigest()[:16]


@dataclass(frozen=True, repr=False)
class Numbers:
    """Numbers from `least` to `most`, which are whole if there is a step. See `Payloads`."""

    pattern: str
    low: float
    high: float
    step: int = 0
    least: float = -math.inf
    most: float = math.inf
    sampled: tuple[float, ...] = ()

    @property
    def payloads(self) -> Payloads:
        return Payloads(self.least, self.most, self.low, self.high, self.step, False, True, self.sampled)

    def __contains__(self, value: Any) -> bool:
        within = _is_number(value) and self.least <= value <= self.most
        return within and not (self.step and (value - self.low) % self.step)

    def to_payload(self, value: Any) -> float:
        if _is_number(value):
            return float(value)
        return math.nan

    def to_value(self, payload: float) -> float:
        if self.step and payload.is_integer():
            return int(payload)
        return payload

    def write(self, value: Any) -> str | None:
        return _spelling(self.to_value(float(value)), self.pattern)

    def read(self, text: str) -> float | None:
        with contextlib.suppress(ValueError):
            number = float(text.strip('"'))
            if math.isfinite(number) and number in self:
                return self.to_value(number)
        return None

    def examples(self) -> list[float]:
        """Values whose texts are of every form that the kind needs."""
        if self.sampled:
            return list(dict.fromkeys(self.sampled))
        if self.step:
            whole = range(int(self.low), int(self.high) + 1, self.step)
            return [*whole[:100], *whole[:: 1 + len(whole) // 100], whole[-1]]
        return [
            self.low,
            self.high,
            *(self.low + (self.high - self.low) * part for part in (1 / 7, 1e-9 / 7)),
        ]

    def __str__(self) -> str:
        kind = "a whole number" if self.step else "a finite number"
        bounds = ""
        if self.most < MAX_WHOLE:
            bounds = f" from {self.least:g} to {self.most:g}"
        return kind + bounds + (f" in steps of {self.step}" if self.step > 1 else "")

    def __repr__(self) -> str:
        return f"Numbers{self.payloads[:5]}" + (f" {_digest(self.sampled)}" if self.sampled else "")


@dataclass(frozen=True, repr=False)
class Choices:
    """Listed values and their texts. One that is listed twice is drawn twice as often."""

    pattern: str
    values: tuple[Hashable, ...] = ()
    texts: tuple[str, ...] = ()

    @functools.cached_property
    def are_numbers(self) -> bool:
        return all(map(_is_payload, self.values))

    @functools.cached_property
    def _payloads(self) -> dict[Any, float]:
        distinct: dict[Any, None] = dict.fromkeys(self.values)
        return {value: float(value if self.are_numbers else place) for place, value in enumerate(distinct)}

    @functools.cached_property
    def _values(self) -> dict[float, Any]:
        return {payload: value for value, payload in self._payloads.items()}

    @functools.cached_property
    def _texts(self) -> dict[Any, str]:
        return dict(zip(self.values, self.texts, strict=True))

    @functools.cached_property
    def _readings(self) -> dict[str, Any]:
        exact = dict(zip(self.texts, self.values, strict=True))
        return {text.lower(): value for text, value in exact.items() if self._ignores_case} | exact

    @property
    def _ignores_case(self) -> bool:
        return "(?i" in self.pattern

    @property
    def payloads(self) -> Payloads:
        listed = tuple(sorted(map(self.to_payload, self.values)))
        return Payloads(listed[0], listed[-1], listed[0], listed[-1], 0, True, self.are_numbers, listed)

    def __contains__(self, value: Any) -> bool:
        return value in self._payloads

    def to_payload(self, value: Any) -> float:
        return self._payloads.get(value, math.nan)

    def to_value(self, payload: float) -> Any:
        return self._values.get(payload, payload)

    def write(self, value: Any) -> str | None:
        return self._texts.get(value)

    def read(self, text: str) -> Any:
        if text not in self._readings and self.are_numbers:
            with contextlib.suppress(ValueError):
                return self._values.get(float(text))
        return self._readings.get(text, self._readings.get(text.lower()) if self._ignores_case else None)

    def examples(self) -> list[Any]:
        return list(self._payloads)

    def __str__(self) -> str:
        texts = list(self._texts.values())
        if texts:
            more = ", ..." if len(texts) > 12 else ""
            return f"one of {', '.join(texts[:12])}{more}"
        return "given in Python"

    def __repr__(self) -> str:
        return f"Choices {_digest(self.texts)}"


Values = Numbers | Choices
ANY_REAL = Numbers(ANY_NUMBER, -1.0, 1.0)


class Constant(Symbol):
    """A valued symbol that knows its values. It equals the plain symbol of its name, as a term gives it."""

    values: Values

    def to_payload(self, value: Any) -> float:
        return self.values.to_payload(value)

    def to_value(self, payload: float) -> Any:
        return self.values.to_value(payload)

    def _replace(self, **fields: Any) -> Symbol:  # type: ignore[override]
        return Symbol(*self)._replace(**fields)

    def __repr__(self) -> str:
        return f"Constant({self.name!r}, {self.values!r})"


def constant(name: str, values: Values) -> Symbol:
    if values == ANY_REAL:
        return Symbol(name, 0, True)
    symbol = Constant(name, 0, True)
    symbol.values = values
    return symbol


def values_of(symbol: Symbol) -> Values:
    if isinstance(symbol, Constant):
        return symbol.values
    return ANY_REAL


def _matches(pattern: str, *texts: str) -> bool:
    return all(re.fullmatch(pattern, text) for text in texts)


def _writes_fractions(pattern: str) -> bool:
    return _matches(pattern, "0.5", "12.345678901234567")


def values_written(pattern: str, is_number: bool = False) -> Values:
    """The values that a terminal implies. If it implies none, they are choices that have yet to be given."""
    texts = texts_of(pattern)
    if texts is not None:
        return _listed(pattern, texts)
    if _matches(pattern, "a") and not is_number:
        return Choices(pattern)
    if _matches(pattern, "-0.5", "1e-05", "1e+16", "3"):
        return ANY_REAL
    if _writes_fractions(pattern):
        if _matches(pattern, "-0.5"):
            return Numbers(pattern, -1.0, 1.0)
        return Numbers(pattern, 0.0, 1.0, 0, 0.0)
    if not _matches(pattern, *"123456789", "10", "1234567890123"):
        return Choices(pattern)
    if _matches(pattern, "-9", "-10", "0"):
        return Numbers(pattern, -9, 9, 1, -MAX_WHOLE, MAX_WHOLE)
    least = 0 if _matches(pattern, "0") else 1
    return Numbers(pattern, least, 9, 1, least, MAX_WHOLE)


def _listed(pattern: str, texts: list[str]) -> Choices:
    """Numbers if every text is one, and text otherwise. Leading zeros mark text, as in a string of bits."""
    if all(re.fullmatch(ANY_NUMBER, text, re.ASCII) and abs(float(text)) <= MAX_WHOLE for text in texts):
        plain = sorted((text for text in texts if not re.match(r"[+-]?0\d", text)), key=len, reverse=True)
        shortest = {float(text): text for text in plain}
        if all(float(text) in shortest for text in texts):
            kind = int if all(re.fullmatch(r"[+-]?\d+", text) for text in texts) else float
            ordered = sorted(shortest)
            return Choices(pattern, tuple(map(kind, ordered)), tuple(shortest[each] for each in ordered))
    return Choices(pattern, tuple(texts), tuple(texts))


def values_given(name: str, given: Any, pattern: str) -> Values:
    """The values that a user gives for a constant whose terminal has this pattern."""
    try:
        values = _interpreted(given, pattern)
        for value in values.examples():
            if values.write(value) is None:
                raise InputError(_unwritable(value))
    except InputError as error:
        raise InputError(f"the constant {name!r} {error}") from error.__cause__
    return values


def _unwritable(value: Any) -> str:
    fitting = "SIGNED_INT" if isinstance(value, int) else "SIGNED_NUMBER"
    terminal = fitting if _is_number(value) else "ESCAPED_STRING"
    return f"may be {value!r}, which its terminal cannot write; use one that can, such as common.{terminal}"


def _interpreted(given: Any, pattern: str) -> Values:
    if isinstance(given, range):
        whole = given if given.step > 0 else given[::-1]
        if not whole or max(-whole[0], whole[-1]) > MAX_WHOLE:
            raise InputError(f"has the values {given}; give a range that is not empty, within ±2**52")
        return Numbers(pattern, whole[0], whole[-1], whole.step, whole[0], whole[-1])
    if isinstance(given, tuple) and all(map(_is_number, given)):
        if len(given) != 2 or not -MAX_REAL <= given[0] <= given[1] <= MAX_REAL:
            raise InputError(f"has the values {given}; an interval is (low, high), and choices go in a list")
        if all(isinstance(end, numbers.Integral) for end in given) and not _writes_fractions(pattern):
            return _interpreted(range(given[0], given[1] + 1), pattern)
        low, high = map(float, given)
        return Numbers(pattern, low, high, 0, low, high)
    if isinstance(given, Iterable) and hasattr(given, "__len__") and not isinstance(given, str | Mapping):
        return _choices(sorted(given, key=str) if isinstance(given, Set) else list(given), pattern)
    if not callable(given):
        raise InputError(
            f"has the values {given!r}; give a range, a pair (low, high), a list of choices or a function"
        )
    drawn = _draws(given)
    if not all(map(_is_payload, drawn)):
        return _choices(drawn, pattern)
    step = int(all(isinstance(value, int) for value in drawn))
    least = -MAX_WHOLE if step else -math.inf
    return Numbers(pattern, min(drawn), max(drawn), step, least, -least, tuple(sorted(map(float, drawn))))


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    return value


def _choices(listed: list[Any], pattern: str) -> Choices:
    if not 0 < len(listed) <= MAX_CHOICES:
        raise InputError(f"has {len(listed):,} choices; give from 1 to {MAX_CHOICES:,}")
    values = tuple(map(_plain, listed))
    texts: list[str] = []
    by_text: dict[str, Any] = {}
    by_value: dict[Any, str] = {}
    for value in values:
        try:
            usable = value is not None and value in {value} and value == value
        except TypeError:
            usable = False
        if not usable:
            raise InputError(
                f"may be {value!r}; a value must be hashable, as a tuple is, and not None or NaN"
            )
        text = _spelling(value, pattern)
        if text is None:
            raise InputError(_unwritable(value))
        if by_text.setdefault(text, value) != value or by_value.setdefault(value, text) != text:
            raise InputError(f"has a choice that is equal to {value!r}, or is written alike; keep one")
        texts.append(text)
    return Choices(pattern, values, tuple(texts))


def _draws(sampler: Callable[..., Any]) -> list[Any]:
    """Kernels cannot call Python, so they draw from these. They are the same in every process."""
    generator = np.random.default_rng(0)
    try:
        parameters = list(inspect.signature(sampler).parameters.values())
    except ValueError:
        parameters = []
    wants_generator = any(p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD for p in parameters)
    arguments = [generator] if wants_generator else []
    # A sampler without a parameter draws from the global generators, which are put back as they were.
    python_state = random.getstate()
    numpy_state = np.random.get_state()
    random.seed(0)
    np.random.seed(0)
    try:
        return [_plain(sampler(*arguments)) for _ in range(SAMPLER_DRAWS)]
    except Exception as error:
        raise InputError(f"has a sampler that failed: {type(error).__name__}: {error}") from error
    finally:
        random.setstate(python_state)
        np.random.set_state(numpy_state)
