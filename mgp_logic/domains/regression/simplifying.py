"""Formulas with their constants folded, and like terms and factors collected. Sums are never multiplied out."""

import functools
import math
from collections.abc import Collection, Iterable

from mgp_logic.domains.regression.formulas import evaluate, number, power
from mgp_logic.terms.term import Term

# A product is its factors with their powers, and a sum gives each product's coefficient.
Product = tuple[tuple[Term, int], ...]
Sum = dict[Product, float]
MAX_POWER = 16


def simplify(term: Term, functions: Collection[str]) -> Term:
    """An equal formula, wherever `term` is defined. It brings in `sub` and `square` only if they are listed."""
    algebra = _Algebra(functions)
    try:
        return algebra.write(term.fold(algebra.read))
    except (ZeroDivisionError, OverflowError):
        return term


def _added(pairs: Iterable[tuple[Product, float]]) -> Sum:
    total: Sum = {}
    for product, coefficient in pairs:
        total[product] = total.get(product, 0.0) + coefficient
    if not all(map(math.isfinite, total.values())):
        raise OverflowError
    return {product: coefficient for product, coefficient in total.items() if coefficient}


def _times(factor: float, terms: Sum) -> Sum:
    return _added((product, factor * coefficient) for product, coefficient in terms.items())


def _is_number(terms: Sum) -> bool:
    return not any(terms)


class _Algebra:
    def __init__(self, functions: Collection[str]):
        self.functions = functions
        self.ranks: dict[Term, int] = {}
        self.sums: dict[Term, Sum] = {}

    def read(self, term: Term, parts: list[Sum]) -> Sum:
        if not parts:
            return self._factor(term) if term.value is None else _added([((), term.value)])
        if term.name in ("add", "sub"):
            return _added([*parts[0].items(), *_times(1 if term.name == "add" else -1, parts[1]).items()])
        if term.name == "neg":
            return _times(-1, parts[0])
        if term.name in ("mul", "div", "square"):
            return self._product(parts[0], parts[-1], -1 if term.name == "div" else 1)
        whole = Term(term.name, [self.write(part) for part in parts])
        if all(map(_is_number, parts)):
            return _added([((), evaluate(whole, {}, 1).item())])
        return self._factor(whole)

    def _factor(self, term: Term) -> Sum:
        self.ranks.setdefault(term, len(self.ranks))
        return {((term, 1),): 1.0}

    def _product(self, first: Sum, second: Sum, sign: int) -> Sum:
        if _is_number(second):
            return _times(second.get((), 0.0) ** sign, first)
        if not first or (_is_number(first) and sign > 0):
            return _times(first.get((), 0.0), second)
        (left, a), (right, b) = self._as_product(first), self._as_product(second)
        powers = dict(left)
        for factor, exponent in right:
            powers[factor] = powers.get(factor, 0) + sign * exponent
        if any(abs(exponent) > MAX_POWER for exponent in powers.values()):
            raise OverflowError
        product = tuple(sorted((each for each in powers.items() if each[1]), key=lambda f: self.ranks[f[0]]))
        if len(product) == 1 and product[0][1] == 1 and product[0][0] in self.sums:
            return _times(a * b**sign, self.sums[product[0][0]])
        return _added([(product, a * b**sign)])

    def _as_product(self, terms: Sum) -> tuple[Product, float]:
        """A sum becomes one factor, and gives up the coefficient of its leading term."""
        if len(terms) == 1:
            return next(iter(terms.items()))
        leading = next(coefficient for product, coefficient in terms.items() if product)
        rest = {product: coefficient / leading for product, coefficient in terms.items()}
        self.sums[factor := self.write(rest)] = rest
        return next(iter(self._factor(factor))), leading

    def write(self, terms: Sum) -> Term:
        subtracts = "sub" in self.functions
        # The constant goes last, and a positive term first, which spares a factor of -1.
        listed = sorted(terms.items(), key=lambda each: not each[0])
        first = (
            next((each for each in listed if each[1] > 0), None) if listed and listed[0][1] == -1 else None
        )
        total = None
        for product, coefficient in sorted(listed, key=lambda each: each is not first):
            if total is None:
                total = self._write_product(product, coefficient)
            elif coefficient < 0 and subtracts:
                total = Term("sub", [total, self._write_product(product, -coefficient)])
            else:
                total = Term("add", [total, self._write_product(product, coefficient)])
        return total or number(0)

    def _write_product(self, product: Product, coefficient: float) -> Term:
        squares = "square" in self.functions
        above = [power(factor, exponent, squares) for factor, exponent in product if exponent > 0]
        below = [power(factor, -exponent, squares) for factor, exponent in product if exponent < 0]
        if coefficient != 1 or not above:
            above.insert(0, number(coefficient))
        return Term("div", [_multiplied(above), _multiplied(below)]) if below else _multiplied(above)


def _multiplied(factors: list[Term]) -> Term:
    return functools.reduce(lambda left, right: Term("mul", [left, right]), factors)
