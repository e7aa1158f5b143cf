"""Terms as sympy expressions. Names become symbols as they are: no text is ever evaluated."""

import operator
from collections.abc import Callable
from typing import Any

import sympy

from mgp_logic.errors import InputError
from mgp_logic.terms.names import input_name
from mgp_logic.terms.term import Term

# sympy builds and prints by recursion, and walks shared subtrees again and again.
MAX_DEPTH = 150
MAX_SIZE = 200_000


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


_MEANINGS: dict[tuple[str, int], Callable[..., Any]] = {
    ("true", 0): lambda: sympy.true,
    ("false", 0): lambda: sympy.false,
    ("not", 1): sympy.Not,
    ("and", 2): sympy.And,
    ("or", 2): sympy.Or,
    ("nand", 2): sympy.Nand,
    ("nor", 2): sympy.Nor,
    ("xor", 2): sympy.Xor,
    ("implies", 2): sympy.Implies,
    ("iff", 2): sympy.Equivalent,
    ("if", 3): sympy.ITE,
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


def to_sympy(term: Term) -> Any:
    """A function that sympy does not know becomes an undefined function of the same name."""
    if term.depth > MAX_DEPTH or term.size > MAX_SIZE:
        raise InputError(
            f"sympy cannot handle a formula of depth {term.depth} and {term.size:,} nodes "
            f"(the limits are {MAX_DEPTH} and {MAX_SIZE:,}); use its text, or lower max_depth"
        )
    return term.fold(_convert)


def _convert(term: Term, arguments: list[Any]) -> Any:
    if term.value is not None:
        is_whole = term.value == round(term.value) and abs(term.value) < 1e15
        return sympy.Integer(int(term.value)) if is_whole else sympy.Float(term.value)
    if meaning := _MEANINGS.get((term.name, len(arguments))):
        return meaning(*arguments)
    return sympy.Function(term.name)(*arguments) if arguments else sympy.Symbol(input_name(term.name))
