"""The polynomials in a formula, written as a person would: multiplied out, or as a sum of squares."""

import functools
import itertools
import math
from collections import Counter
from collections.abc import Iterable, Sequence

from mgp_logic.domains.regression.formulas import number
from mgp_logic.terms.term import Term

MAX_TERMS = 40
MAX_POWER = 12
# Coefficients that agree to this share are equal.
_ROUNDING = 1e-9
# A monomial has the position of an atom for each of its factors, in order.
Monomial = tuple[int, ...]
Polynomial = dict[Monomial, float]


def monomial_of(factors: Iterable[Term]) -> Term:
    """Their product, in which a repeated factor is a power."""
    powers = []
    for base, exponent in Counter(factors).items():
        if exponent == 1:
            powers.append(base)
        elif exponent == 2:
            powers.append(Term("square", [base]))
        else:
            powers.append(Term("pow", [base, number(exponent)]))
    return functools.reduce(lambda product, power: Term("mul", [product, power]), powers)


def with_plain_polynomials(term: Term, inputs: Sequence[Term]) -> Term:
    """An equal formula. `inputs` are in the table's order, with each one's distance from its origin."""
    return _Writer(inputs, term).written()


def _sum_of(terms: Iterable[tuple[Monomial, float]]) -> Polynomial:
    """Without the terms that cancel."""
    total: Polynomial = {}
    largest: Polynomial = {}
    for monomial, coefficient in terms:
        total[monomial] = total.get(monomial, 0) + coefficient
        largest[monomial] = max(largest.get(monomial, 0), abs(coefficient))
    return {key: value for key, value in total.items() if abs(value) > _ROUNDING * largest[key]}


def _product_of(first: Polynomial, second: Polynomial) -> Polynomial:
    pairs = itertools.product(first.items(), second.items())
    return _sum_of((tuple(sorted(left + right)), a * b) for (left, a), (right, b) in pairs)


class _Writer:
    """An atom is a part that is no polynomial. The inputs are the first."""

    def __init__(self, inputs: Sequence[Term], root: Term):
        self.atoms = list(inputs)
        self.input_count = len(inputs)
        self.root = root
        self._places = {atom: place for place, atom in enumerate(inputs)}

    def written(self) -> Term:
        term, _ = self.root.fold(self._combine)
        return term.fold(self._with_one_shift)

    def _with_one_shift(self, part: Term, children: list[Term]) -> Term:
        """`t - 1960 + 31` is `t - 1929`."""
        if part.name in ("add", "sub") and children and children[1].value is not None:
            distance, shift = children
            if distance.children and self._is_input(distance):
                leaf, origin = distance.children
                return Term(
                    "sub", [leaf, number(origin.value - shift.value * (1 if part.name == "add" else -1))]
                )
        return Term(part.name, children, part.value)

    def _place_of(self, atom: Term) -> int:
        if atom not in self._places:
            self._places[atom] = len(self.atoms)
            self.atoms.append(atom)
        return self._places[atom]

    def _combine(self, part: Term, children: list[tuple[Term, Polynomial]]) -> tuple[Term, Polynomial]:
        if part.value is not None:
            return part, {(): part.value}
        same = Term(part.name, [term for term, _ in children])
        polynomial = None
        if children and not self._is_input(part):
            polynomial = _expansion(part, [each for _, each in children])
        if not polynomial or len(polynomial) > MAX_TERMS:
            return same, {(self._place_of(same),): 1.0}
        return self._plainest(same, polynomial, part is self.root), polynomial

    def _plainest(self, given: Term, polynomial: Polynomial, is_root: bool) -> Term:
        if len(polynomial) == 1:
            return given
        used = set().union(*polynomial)
        has_only_inputs = max(used) < self.input_count
        expanded = self._sum(polynomial)
        squares = self._sum(self._with_powers(polynomial))
        if given.name not in ("add", "sub") and len(used) > 1:
            # A product of several inputs stays one, unless its factors are an accident of the fit.
            return min(given, squares, key=lambda each: self._count_constants(each, 3))
        if not has_only_inputs or (len(used) > 1 and expanded.size > 1.3 * given.size + 2):
            return min(given, squares, expanded, key=lambda each: each.size + self._count_constants(each, 3))
        # A peak in a denominator or an exponent is best known by its centre.
        forms = [expanded, squares, given] if is_root else [squares, expanded, given]
        return min(forms, key=self._count_constants)

    def _count_constants(self, term: Term, least_digits: int = 0) -> int:
        """Apart from exponents and origins. With `least_digits`, only the longer ones count."""

        def combine(part: Term, counts: list[int]) -> int:
            if part.value is not None:
                return int(not least_digits or part.value != float(f"{part.value:.{least_digits}g}"))
            if self._is_input(part):
                return 0
            return sum(counts[: 1 if part.name == "pow" else None])

        return term.fold(combine)

    def _is_input(self, part: Term) -> bool:
        return self._places.get(part, self.input_count) < self.input_count

    def _with_powers(self, polynomial: Polynomial) -> Polynomial:
        """The same, with new atoms such as `a - b` and `x - 3` where their powers save terms."""
        polynomial = dict(polynomial)
        squares = [each for each in polynomial if each and each[::2] == each[1::2]]
        for first, second in itertools.combinations(sorted(squares), 2):
            mixed = tuple(sorted(first[::2] + second[::2]))
            a, b, twice = (polynomial.get(each, 0) for each in (first, second, mixed))
            if twice and abs(4 * a * b / twice / twice - 1) < _ROUNDING:
                base = self._place_of(self._sum({first[::2]: 1, second[::2]: twice / (2 * a)}))
                for each in first, second, mixed:
                    del polynomial[each]
                polynomial[base, base] = a
        for atom in set().union(*polynomial):
            own = {each: value for each, value in polynomial.items() if atom in each}
            degree = max(map(len, own))
            next_highest = own.get((atom,) * (degree - 1))
            if next_highest and all(set(each) == {atom} for each in own):
                centred = self._centred(own, atom, -next_highest / (degree * own[(atom,) * degree]))
                if len(centred.keys() - {()}) < len(own) - (degree > 2):
                    rest = [item for item in polynomial.items() if item[0] not in own]
                    polynomial = _sum_of([*rest, *centred.items()])
        return polynomial

    def _centred(self, powers: Polynomial, atom: int, centre: float) -> Polynomial:
        distance = self._place_of(self._sum({(atom,): 1, (): -centre}))
        return _sum_of(
            ((distance,) * power, value * math.comb(len(each), power) * centre ** (len(each) - power))
            for each, value in powers.items()
            for power in range(len(each) + 1)
        )

    def _sum(self, polynomial: Polynomial) -> Term:
        """Terms go by their first atoms, from the highest power down, and a positive one leads."""
        order = sorted(polynomial, key=lambda each: (*each, math.inf))
        lead = next((each for each in order if polynomial[each] > 0), order[0])
        order.remove(lead)
        total = self._term(lead, polynomial[lead])
        for each in order:
            sign = "add" if polynomial[each] > 0 else "sub"
            total = Term(sign, [total, self._term(each, abs(polynomial[each]))])
        return total

    def _term(self, monomial: Monomial, coefficient: float) -> Term:
        factors = [self.atoms[place] for place in monomial]
        if abs(abs(coefficient) - 1) < _ROUNDING:
            coefficient = math.copysign(1, coefficient)
        if coefficient != 1 or not factors:
            factors.insert(0, number(coefficient))
        return monomial_of(factors)


def _expansion(part: Term, children: list[Polynomial]) -> Polynomial | None:
    first = children[0]
    last = children[-1]
    if part.name == "add":
        return _sum_of([*first.items(), *last.items()])
    if part.name in ("sub", "neg"):
        kept = first.items() if part.name == "sub" else ()
        return _sum_of([*kept, *((each, -value) for each, value in last.items())])
    if part.name in ("mul", "square"):
        return _product_of(first, last)
    exponent = part.children[-1].value
    if part.name == "pow" and exponent in range(2, MAX_POWER + 1) and len(first) ** exponent < 10_000:
        return functools.reduce(_product_of, [first] * int(exponent))
    return None
