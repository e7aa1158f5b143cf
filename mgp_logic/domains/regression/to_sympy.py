"""The arithmetic functions in sympy, protected as they are in the search."""

import operator
from collections.abc import Callable
from typing import Any

import sympy


def _absolute(value: Any) -> Any:
    """Left as it is written, since sympy would treat its symbols as complex."""
    return sympy.Abs(value, evaluate=not value.free_symbols)


def _nonzero(value: Any) -> Any:
    """What protects division and logarithms: a zero counts as 1."""
    if not value.free_symbols:
        return value or sympy.Integer(1)
    if value.has(sympy.Piecewise):
        # sympy would multiply nested cases out, and divide by zero in those that cannot happen.
        return value + sympy.Pow(0, _absolute(value), evaluate=False)
    return sympy.Piecewise((value, sympy.Ne(value, 0, evaluate=False)), (1, True))


def meanings() -> dict[tuple[str, int], Callable[..., Any]]:
    return {
        ("add", 2): operator.add,
        ("sub", 2): operator.sub,
        ("mul", 2): operator.mul,
        ("div", 2): lambda above, below: above / _nonzero(below),
        ("min", 2): sympy.Min,
        ("max", 2): sympy.Max,
        ("neg", 1): operator.neg,
        ("square", 1): lambda value: value**2,
        ("sqrt", 1): lambda value: sympy.sqrt(_absolute(value)),
        ("log", 1): lambda value: sympy.log(_absolute(_nonzero(value))),
        ("abs", 1): _absolute,
        **{(name, 1): getattr(sympy, name) for name in ("exp", "sin", "cos", "tanh")},
    }
