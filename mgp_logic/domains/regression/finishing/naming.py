"""Constants that have a name, such as 2/3 or 1/(4*pi), and formulas that are written with those names."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from mgp_logic.domains.regression.formulas import PI, number
from mgp_logic.terms.term import Term

MAX_PART = 64  # of a fraction
# Each is a power of pi, whether the whole is under a root, and how many times rarer that is than a fraction.
_FORMS = (
    *((0, False, 2), (1, False, 2.5), (-1, False, 2.5), (2, False, 15), (-2, False, 15)),
    *((0, True, 10), (1, True, 10), (-1, True, 10)),
)
# So many fractions lie within a factor of e, for each unit of the product of their parts.
_DENSITY = 0.3
_DENOMINATORS = np.arange(1, MAX_PART + 1)


class Name(NamedTuple):
    above: int
    below: int
    pi_power: int
    is_root: bool

    @property
    def value(self) -> float:
        whole = self.above * math.pi**self.pi_power / self.below
        if self.is_root:
            return math.sqrt(whole)
        return whole

    def parts(self) -> tuple[Term | None, Term | None]:
        """Its numerator and its denominator, where they are not 1."""
        above = _multiple(self.above, self.pi_power)
        below = _multiple(self.below, -self.pi_power)
        if not self.is_root:
            return above, below
        if above is None and below:
            return None, Term("sqrt", [below])
        return Term("sqrt", [_quotient(above, below)]), None


class _Quotient(NamedTuple):
    """A product that starts with a name."""

    above: Term | None
    below: Term | None
    is_negative: bool


def _multiple(whole: int, pi_power: int) -> Term | None:
    factors = [number(whole)] * (whole > 1)
    if pi_power > 0:
        factors.append([PI, Term("square", [PI])][pi_power - 1])
    if len(factors) == 2:
        return Term("mul", factors)
    return next(iter(factors), None)


def _quotient(above: Term | None, below: Term | None) -> Term:
    if below is None:
        return above or number(1)
    return Term("div", [above or number(1), below])


def names_near(size: float, reach: float) -> Iterator[tuple[float, Name]]:
    """Names within reach of a positive number, each with the chance that one so simple would lie as near."""
    if not 1e-4 < size < 1e4:
        return
    for pi_power, is_root, rarity in _FORMS:
        power = 1 + is_root
        fraction = size**power / math.pi**pi_power
        numerators = np.rint(fraction * _DENOMINATORS)
        is_near = np.abs(numerators / _DENOMINATORS / fraction - 1) <= power * reach / size
        for index in np.flatnonzero(is_near & (numerators >= 1) & (numerators <= MAX_PART))[:1].tolist():
            name = Name(int(numerators[index]), index + 1, pi_power, is_root)
            if name.value != float(f"{name.value:.6g}"):
                yield _DENSITY * rarity * name.above * name.below * 2 * reach / size, name


def name_of(value: float) -> Name | None:
    """The name whose value this is, apart from its sign and its last bits."""
    if value == float(f"{value:.12g}"):
        return None
    return min(names_near(abs(value), 1e-15 * abs(value)), default=(0, None))[1]


def with_names(term: Term) -> Term:
    """An equal formula, in which a name's denominator joins that of its product."""

    def combine(part: Term, children: list[Term | _Quotient]) -> Term | _Quotient:
        name = part.value and name_of(part.value)
        if name:
            return _Quotient(*name.parts(), part.value < 0)
        arguments = [_whole(each) for each in children]
        if part.name in ("mul", "div") and children and isinstance(children[0], _Quotient):
            named = children[0]
            if part.name == "mul":
                return named._replace(above=_times(named.above, arguments[1]))
            return named._replace(below=_times(named.below, arguments[1]))
        return Term(part.name, arguments, part.value)

    return _whole(term.fold(combine))


def _whole(part: Term | _Quotient) -> Term:
    if isinstance(part, Term):
        return part
    above = part.above
    if part.is_negative:
        above = _negated(above or number(1))
    return _quotient(above, part.below)


def _negated(product: Term) -> Term:
    if product.name == "mul" and product.children:
        return Term("mul", [_negated(product.children[0]), product.children[1]])
    if product.value is not None and product != PI:
        return number(-product.value)
    return Term("mul", [number(-1), product])


def _times(first: Term | None, second: Term) -> Term:
    """The factors stay in their order, with no brackets between them."""
    if first is None:
        return second
    if second.name == "mul" and second.children:
        return Term("mul", [_times(first, second.children[0]), second.children[1]])
    return Term("mul", [first, second])
