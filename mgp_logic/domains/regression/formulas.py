"""Arithmetic formulas in Python: their values on any rows, and their forms in a language that lacks a function."""

import functools
import itertools
import math
from collections.abc import Callable, Collection, Iterator, Mapping
from typing import Any

import numpy as np

from mgp_logic.compiled.arrays import Floats
from mgp_logic.domains.regression.functions import Function
from mgp_logic.terms.names import input_name
from mgp_logic.terms.term import Term

MAX_WHOLE_POWER = 64
_BLOCK = 16_384
# These cannot turn an argument that is not finite into a value that is.
_PASS_FAULTS_ON = ("add", "sub", "mul", "neg", "square", "sqrt", "log", "sin", "cos", "abs")


def number(value: float) -> Term:
    return Term("constant", value=float(value) + 0.0)


PI = number(math.pi)


def inputs_of(term: Term) -> list[str]:
    leaves = (part for part in term.subterms() if not part.children and part.value is None)
    return list(dict.fromkeys(input_name(leaf.name) for leaf in leaves))


def constants_in(term: Term) -> list[Term]:
    """From left to right, with any repeats."""

    def combine(part: Term, below: list[list[Term]]) -> list[Term]:
        if part.value is None:
            return list(itertools.chain(*below))
        return [part]

    return term.fold(combine)


def replaced(term: Term, substitutes: Mapping[Term, Term]) -> Term:
    return term.fold(lambda part, children: substitutes.get(part) or Term(part.name, children, part.value))


def terms_of(term: Term) -> Iterator[Term]:
    """The terms of a sum that are no inputs, without their coefficients where those stand alone."""
    pending = [term]
    while pending:
        part = pending.pop()
        if part.name in ("add", "sub") or (part.name == "mul" and part.children and part.children[0].value):
            pending += part.children
        elif part.children:
            yield part


def evaluate(
    term: Term,
    functions: Mapping[str, Function],
    columns: Mapping[str, Floats],
    count: int,
    protected: bool = False,
) -> Floats:
    """The values on `count` rows, given a column per input. Unprotected, NaN where any part is not finite."""

    def combine(rows: slice, part: Term, arguments: list[Any]) -> Any:
        if not arguments:
            if part.value is None:
                return columns[input_name(part.name)][rows]
            return np.full(1, float(part.value))
        if protected and part.name in ("div", "log"):
            arguments[-1] = nonzero(arguments[-1])
        if protected and part.name in ("asin", "acos"):
            arguments[0] = np.clip(arguments[0], -1, 1)
        if protected and part.name == "pow":
            compute = protected_power
        else:
            compute = functions[part.name].compute
        values = compute(*arguments)
        if protected or part.name in _PASS_FAULTS_ON:
            return values
        return values + 0 * sum(arguments)

    values = np.empty(count)
    block = max(64, min(_BLOCK, 20_000_000 // term.size))
    with np.errstate(all="ignore"):
        for start in range(0, count, block):
            rows = slice(start, start + block)
            values[rows] = term.fold(functools.partial(combine, rows))
    return values


def probabilities(log_odds: Floats) -> Floats:
    return np.asarray(np.exp(-np.logaddexp(0, -log_odds)))


def nonzero(values: Any) -> Any:
    """What protects division and logarithms: a zero counts as 1."""
    return np.where(values == 0, 1.0, values)


def protected_power(base: Any, exponent: Any) -> Any:
    """A negative base loses its sign unless the exponent is whole, and a zero that divides counts as 1."""
    base = np.where(exponent == np.floor(exponent), base, np.abs(base))
    return np.power(np.where(exponent < 0, nonzero(base), base), exponent)


def is_nonnegative(term: Term, inputs: Collection[str] = ()) -> bool:
    """Whether its form shows that a formula is never negative, given inputs that never are."""

    def combine(part: Term, children: list[bool]) -> bool:
        if not children:
            if part.value is None:
                return input_name(part.name) in inputs
            return bool(part.value >= 0)
        if part.name == "pow":
            exponent = part.children[1].value
            return children[0] or (exponent is not None and exponent % 2 != 1)
        if part.name == "mul" and part.children[0] == part.children[1]:
            return True
        if part.name in ("add", "mul", "div", "min", "tanh", "atan", "asin", "where"):
            return all(children[part.name == "where" :])
        return part.name in ("square", "sqrt", "exp", "acos", "abs") or (part.name == "max" and any(children))

    return term.fold(combine)


def with_absolute_values(term: Term, nonnegative: Callable[[Term], bool]) -> Term:
    """The formula with `abs` under each root and logarithm whose argument is not `nonnegative`."""

    def combine(part: Term, children: list[Term]) -> Term:
        if part.name in ("sqrt", "log") and children and not nonnegative(part.children[0]):
            children = [Term("abs", children)]
        return Term(part.name, children, part.value)

    return term.fold(combine)


def written_with(term: Term, functions: Collection[str]) -> Term:
    """An equal formula that avoids the minus signs and whole powers that are not listed, where it can."""

    def negated(part: Term) -> Term:
        if part.value is not None:
            return number(-part.value)
        if "neg" in functions:
            return Term("neg", [part])
        return Term("mul", [number(-1), part])

    def raised(base: Term, exponent: int) -> Term:
        if exponent % 2 == 0:
            half = raised(base, exponent // 2)
            if "square" in functions:
                return Term("square", [half])
            return Term("mul", [half, half])
        if exponent == 1:
            return base
        return Term("mul", [raised(base, exponent - 1), base])

    def combine(part: Term, children: list[Term]) -> Term:
        if part.name == "square":
            exponent = 2
        elif part.name == "pow" and children:
            exponent = children[-1].value
        else:
            exponent = 0
        if children and part.name not in functions:
            if part.name == "neg":
                return negated(children[0])
            if part.name == "sub":
                return Term("add", [children[0], negated(children[1])])
            if exponent == 2 and "pow" in functions:
                return Term("pow", [children[0], number(2)])
            if exponent == 0.5:
                return Term("sqrt", children[:1])
            if exponent and abs(exponent) in range(MAX_WHOLE_POWER + 1):
                power = raised(children[0], int(abs(exponent)))
                if exponent > 0:
                    return power
                return Term("div", [number(1), power])
        is_difference = part.name == "add" and children and part.children[0].symbol == ("neg", 1, False)
        if is_difference and "neg" not in functions and "sub" in functions and children[0].children:
            return Term("sub", [children[1], children[0].children[-1]])
        return Term(part.name, children, part.value)

    return term.fold(combine)
