"""Arithmetic formulas in sympy: protected as in `predict`, or plain as a person writes them; and in LaTeX."""

import operator
import re
from collections.abc import Callable, Mapping
from typing import Any

import sympy
from sympy.core.parameters import distribute

from mgp_logic.domains.regression import formulas
from mgp_logic.domains.regression.functions import BY_NAME
from mgp_logic.domains.regression.text import format_number
from mgp_logic.terms.sympy_bridge import ANY_INPUT, to_sympy
from mgp_logic.terms.term import Term

_LATEX_ESCAPES = {"\\": r"\textbackslash{}", "^": r"\^{}", "~": r"\~{}"} | {
    each: "\\" + each for each in "#$%&_{}"
}


class nonzero(sympy.Function):  # type: ignore[misc]
    """Its argument, or 1 in place of 0. A `Piecewise` holds the argument twice, and so doubles with each nesting."""

    _imp_ = staticmethod(formulas.nonzero)
    is_real = True
    is_zero = False

    @classmethod
    def eval(cls, value: Any) -> Any:
        if value.is_number:
            if value.is_zero:
                return sympy.Integer(1)
            return value
        return None


class protected_power(sympy.Function):  # type: ignore[misc]
    """A power whose base may be negative or zero, and whose exponent varies."""

    _imp_ = staticmethod(formulas.protected_power)
    is_real = True

    @classmethod
    def eval(cls, base: Any, exponent: Any) -> Any:
        if exponent.is_number:
            return _power(base, exponent)
        return None


class where_positive(sympy.Function):  # type: ignore[misc]
    """A condition whose test has cases of its own, which a `Piecewise` would multiply out."""

    _imp_ = staticmethod(BY_NAME["where"].compute)
    is_real = True

    @classmethod
    def eval(cls, test: Any, first: Any, second: Any) -> Any:
        if test.is_number:
            return first if test > 0 else second
        return None


def _condition(test: Any, first: Any, second: Any) -> Any:
    if test.has(sympy.Piecewise):
        return where_positive(test, first, second)
    return sympy.Piecewise((first, test > 0), (second, True))


def _guarded(value: Any) -> Any:
    if value.is_number or value.has(sympy.Piecewise, nonzero):
        return nonzero(value)
    is_safe = value.is_zero is False
    if is_safe:
        return value
    return sympy.Piecewise((value, sympy.Ne(value, 0, evaluate=False)), (1, True))


def _absolute(value: Any) -> Any:
    """sympy would take long to rewrite what is inside."""
    if value.is_nonnegative:
        return value
    return sympy.Abs(value, evaluate=value.is_number)


def _clipped(value: Any) -> Any:
    return sympy.Max(-1, sympy.Min(1, value, evaluate=False), evaluate=False)


def _power(base: Any, exponent: Any) -> Any:
    if not exponent.is_number:
        if base.is_positive:
            return base**exponent
        return protected_power(base, exponent)
    if exponent < 0:
        base = _guarded(base)
    if float(exponent).is_integer():
        return base ** sympy.Integer(exponent)
    return _absolute(base) ** exponent


_PLAIN: dict[tuple[str, int], Callable[..., Any]] = {
    ANY_INPUT: lambda name: sympy.Symbol(name, real=True),
    **{(name, 2): getattr(operator, name) for name in ("add", "sub", "mul", "pow")},
    **{
        (name, 1): getattr(sympy, name)
        for name in ("sqrt", "exp", "log", "sin", "cos", "tan", "tanh", "atan", "asin", "acos")
    },
    ("div", 2): operator.truediv,
    ("min", 2): sympy.Min,
    ("max", 2): sympy.Max,
    ("neg", 1): operator.neg,
    ("square", 1): lambda value: value**2,
    ("abs", 1): _absolute,
    ("where", 3): _condition,
}


def meanings() -> dict[tuple[str, int], Callable[..., Any]]:
    return _PLAIN | {
        ("div", 2): lambda above, below: above / _guarded(below),
        ("pow", 2): _power,
        ("sqrt", 1): lambda value: sympy.sqrt(_absolute(value)),
        ("log", 1): lambda value: sympy.log(_absolute(_guarded(value))),
        ("asin", 1): lambda value: sympy.asin(_clipped(value)),
        ("acos", 1): lambda value: sympy.acos(_clipped(value)),
    }


def plain_expression(term: Term) -> Any:
    # No column's leaf can have a name with a space.
    named = formulas.replaced(term, {formulas.PI: Term("the pi")})
    # Multiplied out, `0.86*(t - 2460000)` would need many more digits.
    with distribute(False):
        return to_sympy(named, _PLAIN | {("the pi", 0): lambda: sympy.pi})


def latex_of(expression: Any, digits: int, labels: Mapping[str, str]) -> str:
    names = {symbol: latex_name(labels.get(symbol.name, symbol.name)) for symbol in expression.free_symbols}
    short = {each: sympy.Float(each, digits) for each in expression.atoms(sympy.Float)}
    short |= {
        each: sympy.Float(each)
        for each in expression.atoms(sympy.Integer)
        if "e" in format_number(float(each))
    }
    with distribute(False):
        return str(sympy.latex(expression.xreplace(short), symbol_names=names, max=6))


def latex_name(name: str) -> str:
    """Letters and Greek names are symbols, with any digits as a subscript. Other names stay text."""
    letters = re.fullmatch(r"([A-Za-z]+)_?\d*", name)
    if letters and (len(letters[1]) == 1 or letters[1].lower() in sympy.core.alphabets.greeks):
        return str(sympy.latex(sympy.Symbol(name)))
    return rf"\text{{{''.join(_LATEX_ESCAPES.get(each, each) for each in name)}}}"
