"""Other forms of a formula that has an input far from zero, such as a date."""

import math
from collections.abc import Collection, Iterator, Mapping

from mgp_logic.domains.regression.formulas import number, replaced
from mgp_logic.terms.term import Term

_EXPONENTS = {"square": 2.0, "sqrt": 0.5}
_MOST_DIGITS = 250


def recentred(term: Term, distances: Mapping[Term, Term], functions: Collection[str]) -> Iterator[Term]:
    """`distances` has each such input less its origin.

    Two forms are equal to the formula: with the inputs counted from their origins, and from zero. In two more, each
    power of one gives way to the exponential or the line that it nearly is.
    """
    from_origins: dict[Term, Term] = {}
    from_zero = {}
    for leaf, distance in distances.items():
        origin = distance.children[1]
        from_origins |= {distance: distance, leaf: Term("add", [distance, origin])}
        from_zero[distance] = Term("add", [leaf, number(-origin.value)])
    curves = {}
    lines = {}
    for part in term.subterms():
        above, base, exponent = _as_power(part)
        if base is None or base not in distances:
            continue
        distance = distances[base]
        origin = distance.children[1].value
        if origin > 0 and abs(exponent * math.log10(origin)) < _MOST_DIGITS:
            scale = Term("mul", [number(origin**exponent), replaced(above, from_origins)])
            change = Term("mul", [number(exponent / origin), distance])
            lines[part] = Term("mul", [scale, Term("add", [change, number(1)])])
            if "exp" in functions:
                curves[part] = Term("mul", [scale, Term("exp", [change])])
    forms = [from_origins, from_zero, from_origins | curves, from_origins | lines]
    for changed in dict.fromkeys(replaced(term, each) for each in forms):
        if changed != term:
            yield changed


def _as_power(part: Term) -> tuple[Term, Term | None, float]:
    """Its factor, its base and its exponent. It has no base if it is no power."""
    if part.children and part.name == "div":
        return part.children[0], part.children[1], -1.0
    exponent = _EXPONENTS.get(part.name)
    if part.children and part.name == "pow":
        exponent = part.children[1].value
    if not part.children or exponent is None:
        return part, None, 0.0
    return number(1), part.children[0], exponent
