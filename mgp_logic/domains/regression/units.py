"""The units of a table's columns, and those that a formula's constants then need. pint knows what each name means."""

import functools
import itertools
import math
import re
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from mgp_logic.compiled.arrays import Floats, FloatTable
from mgp_logic.domains.regression.formulas import number
from mgp_logic.errors import InputError
from mgp_logic.tables.columns import find_labelled, split_unit
from mgp_logic.terms.names import input_name
from mgp_logic.terms.term import Term

# A dictionary from columns to units, the same as `mass=kg,force=N`, None to read the headers, or False for none.
GivenUnits = Mapping[str, Any] | str | bool | None
MAX_GROUPS = 24
_MOST_SUBSETS = 4000
_MOST_EXPONENT = 6
_LONGEST_UNIT = 80
_NO_UNIT = ("", "1", "-", "none", "dimensionless", "unitless")
_SIGNS = {"%": "percent", "$": "USD", "\u20ac": "EUR", "\u00a3": "GBP", "\u2212": "-"}
# Only names and brackets have powers, which are small numbers. pint would work out 9**9**9**9 for ever.
_EXPONENT = r"-?\d{1,2}(?:\.\d{1,4})?"
_PRODUCT = re.compile(
    rf"(?:(?:[^\W\d]\w*+|\))(?:\*\*(?:{_EXPONENT}|\({_EXPONENT}(?:/[1-9])?\)))?|[(/ ]|\*(?!\*)|1(?!\d))+"
)
_POWER_WITHOUT_SIGN = re.compile(r"(?<=[^\W\d_])(-?[1-9])(?![\w.])")
_POWERS = {"square": 2.0, "sqrt": 0.5, "neg": 1.0, "abs": 1.0}
_SUMS = ("add", "sub", "min", "max", "where")


@functools.cache
def _registry() -> Any:
    import pint

    return pint.UnitRegistry()


def _factors_of(unit: str) -> dict[str, float] | None:
    """The power of each name in it, or None if it is no product of powers."""
    from pint.util import ParserHelper, string_preprocessor

    if unit.strip().lower() in _NO_UNIT:
        return {}
    if len(unit) > _LONGEST_UNIT:
        return None
    text = string_preprocessor(unit.strip().translate(str.maketrans(_SIGNS)))
    text = _POWER_WITHOUT_SIGN.sub(r"**\1", text)
    if not _PRODUCT.fullmatch(text):
        return None
    try:
        parsed = ParserHelper.from_string(text)
    except Exception:
        # It passes on whatever its tokeniser and its arithmetic raise.
        return None
    powers: Mapping[str, Any] = parsed
    if parsed.scale != 1 or not all(
        isinstance(power, int | float) and abs(power) < 100 for power in powers.values()
    ):
        return None
    return {name: float(power) for name, power in powers.items()}


def _meaning_of(name: str) -> tuple[dict[str, float], float] | None:
    """The dimensions and the size of a unit that pint knows."""
    import pint

    if not name.isidentifier():
        return None
    try:
        dimensions = _registry().get_dimensionality(name)
        size, _ = _registry().get_root_units(name)
    except (pint.PintError, AttributeError, ValueError):
        return None
    return dict(dimensions), float(size or 1)


def _is_known(unit: str) -> bool:
    """A word in capitals, such as USD, is a unit of its own."""
    factors = _factors_of(unit)
    return factors is not None and all(name.isupper() or _meaning_of(name) for name in factors)


def find_units(columns: Sequence[str], given: GivenUnits) -> dict[str, str]:
    """Those that are given, and for the other columns those in their names. Indices, as in `x[i]`, are none."""
    if given is False or (isinstance(given, str) and given.strip().lower() == "none"):
        return {}
    units = {}
    labelled = {column: split_unit(column) for column in columns}
    for column in columns:
        stem, unit = labelled[column]
        # In `T (min)` beside `T (max)`, the brackets hold no units.
        siblings = (label for other, label in labelled.values() if other == stem and label)
        if unit is not None and (column.endswith("]") or all(map(_is_known, siblings))):
            units[column] = unit
    named = _named_units(given)
    for name, unit in named.items():
        if not _is_known(unit):
            raise InputError(
                f"cannot read the unit {unit!r} of {name!r}; write one such as kg, m/s^2 or J/(kg K), "
                "1 for none, or one of your own in capitals, such as USD"
            )
        units[find_labelled(name, columns)] = unit
    if named or any(" [" in name or (_factors_of(unit) and _is_known(unit)) for name, unit in units.items()):
        return units
    return {}


def _named_units(given: GivenUnits) -> dict[str, str]:
    if given is None or given is True:
        return {}
    if isinstance(given, Mapping):
        return {str(name): str(unit or "") for name, unit in given.items()}
    pairs = [each.rpartition("=") for each in str(given).split(",")]
    if not isinstance(given, str) or not all(name.strip() for name, _, _ in pairs):
        raise InputError(f"units pair columns with units, as in mass=kg,force=N; {given!r} does not")
    return {name.strip(): unit.strip() for name, _, unit in pairs}


class Units:
    """A unit is a vector with the power of each name that the table uses. A column without one is a plain number."""

    def __init__(self, inputs: Sequence[str], output: str, texts: Mapping[str, str]):
        factors = {}
        for column, text in texts.items():
            parsed = _factors_of(text)
            factors[column] = {text: 1.0} if parsed is None else parsed
        self._names = list(
            dict.fromkeys(name for column in (output, *inputs) for name in factors.get(column, ()))
        )
        vectors = [
            [factors.get(column, {}).get(name, 0.0) for name in self._names] for column in (*inputs, output)
        ]
        self._columns = np.array(vectors).reshape(len(vectors), -1)
        self._inputs = dict(zip(inputs, self._columns, strict=False))
        self._none = np.zeros(len(self._names))
        meanings = [_meaning_of(name) or ({name: 1.0}, 1.0) for name in self._names]
        kinds = sorted({kind for dimensions, _ in meanings for kind in dimensions})
        powers = [[dimensions.get(kind, 0.0) for kind in kinds] for dimensions, _ in meanings]
        self._dimensions = np.array(powers).reshape(len(meanings), len(kinds))
        self._log_sizes = np.log([size for _, size in meanings])

    @functools.cached_property
    def codes(self) -> Floats:
        """The dimension of each input and of the output as one number. Those of a product add up."""
        kinds = self._dimensions.shape[1]
        return np.asarray(self._columns @ self._dimensions @ np.log(np.arange(kinds) + math.e + 0.1))

    @functools.cached_property
    def groups(self) -> FloatTable:
        """Products of the fewest inputs that have no dimension, or the output's: a row of exponents for each.

        The last column is 1 for those that have the output's dimension.
        """
        dimensions = self._columns @ self._dimensions
        count = len(dimensions)
        found: list[Floats] = []
        for size in range(1, min(dimensions.shape[1] + 2, count + 1)):
            if math.comb(count, size) > _MOST_SUBSETS or len(found) >= MAX_GROUPS:
                break
            subsets = np.array(list(itertools.combinations(range(count), size)))
            chosen = dimensions[subsets]
            values, vectors = np.linalg.eigh(chosen @ chosen.transpose(0, 2, 1))
            is_minimal = ((values < 1e-9).sum(axis=1) == 1) & (np.abs(vectors[:, :, 0]) > 1e-6).all(axis=1)
            for subset, vector in zip(subsets[is_minimal], vectors[is_minimal, :, 0], strict=True):
                row = np.zeros(count)
                row[subset] = vector
                if row[-1]:
                    row[:-1] /= -row[-1]
                    row[-1] = 1
                else:
                    row /= np.abs(vector).min()
                halves = np.rint(2 * row) / 2
                if np.allclose(row, halves) and 0 < np.abs(halves[:-1]).max() <= _MOST_EXPONENT:
                    found.append(halves)
        return np.array(found[:MAX_GROUPS]).reshape(-1, count)

    def sound(self, term: Term) -> tuple[Term, list[str]]:
        """The formula with a factor of 1 wherever a unit needs one, and each constant's unit in their order."""
        units: list[Floats] = []
        sound = self._assigned(term, self._columns[-1], units)
        return sound, [self._text(unit) for unit in units]

    def _assigned(self, term: Term, wanted: Floats, units: list[Floats]) -> Term:
        if term.value is not None:
            units.append(wanted)
            return term
        if not _is_free(term):
            own = self._natural(term)
            if not self._is_plain(wanted - own):
                units.append(wanted - own)
                return _after_one(self._assigned(term, own, units))
        wishes = zip(term.children, self._wishes(term, wanted), strict=True)
        return Term(term.name, [self._assigned(child, wish, units) for child, wish in wishes])

    def _wishes(self, term: Term, wanted: Floats) -> list[Floats]:
        """The units that its arguments need, for it to have this one."""
        children = term.children
        if not children:
            return []
        if _power_of(term):
            return [wanted / _power_of(term), self._none][: len(children)]
        if term.name == "where":
            return [self._natural(children[0]), wanted, wanted]
        if term.name in _SUMS:
            return [wanted, wanted]
        if term.name not in ("mul", "div"):
            return [self._none] * len(children)
        sign = 1 if term.name == "mul" else -1
        first, second = map(self._natural, children)
        if _is_free(children[1]) and (not _is_free(children[0]) or children[0].value == 1):
            return [first, sign * (wanted - first)]
        return [wanted - sign * second, second]

    def _natural(self, term: Term) -> Floats:
        """Its unit if its constants have as few as possible."""
        children = term.children
        if not children:
            return self._inputs.get(input_name(term.name), self._none) if term.value is None else self._none
        if _power_of(term):
            return self._natural(children[0]) * _power_of(term)
        if term.name in ("mul", "div"):
            sign = 1 if term.name == "mul" else -1
            return self._natural(children[0]) + sign * self._natural(children[1])
        if term.name not in _SUMS:
            return self._none
        parts = children[term.name == "where" :]
        # A term without a coefficient sets the unit of its sum, and failing that a 1 does.
        return self._natural(
            min(parts, key=lambda each: (_is_free(each), each.value not in (1, -1), each.value is not None))
        )

    def _is_plain(self, unit: Floats) -> bool:
        return bool(np.abs(unit @ self._dimensions).sum() + abs(unit @ self._log_sizes) < 1e-9)

    def _text(self, unit: Floats) -> str:
        """In the table's own names."""
        if self._is_plain(unit):
            return ""
        above = [_raised(name, power) for name, power in zip(self._names, unit, strict=True) if power > 1e-9]
        below = [
            _raised(name, -power) for name, power in zip(self._names, unit, strict=True) if power < -1e-9
        ]
        text = "*".join(above) or "1"
        if len(below) > 1:
            return f"{text}/({'*'.join(below)})"
        return "/".join([text, *below])


def _raised(name: str, power: float) -> str:
    if not re.fullmatch(r"[\w.]+", name):
        name = f"({name})"
    name = name.replace("percent", "%").replace("degreeC", "\N{DEGREE SIGN}C")
    fraction = Fraction(power).limit_denominator(6)
    if fraction.denominator > 2 and abs(fraction - power) < 1e-9:
        return f"{name}^({fraction})"
    return f"{name}^{power:.10g}".removesuffix("^1")


def _power_of(term: Term) -> float:
    """The constant power to which it raises its first argument, or 0."""
    if term.name == "pow":
        return float(term.children[1].value or 0)
    return _POWERS.get(term.name, 0.0)


def _is_free(term: Term) -> bool:
    """Whether its constants can give it any unit."""
    if not term.children:
        return term.value is not None
    if _power_of(term):
        return _is_free(term.children[0])
    if term.name in ("mul", "div"):
        return any(map(_is_free, term.children))
    return term.name in _SUMS and all(map(_is_free, term.children[term.name == "where" :]))


def _after_one(product: Term) -> Term:
    if product.name in ("mul", "div") and product.children:
        return Term(product.name, [_after_one(product.children[0]), product.children[1]])
    return Term("mul", [number(1), product])
