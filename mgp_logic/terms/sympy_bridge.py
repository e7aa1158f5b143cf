"""Terms as sympy expressions. Names become symbols as they are: no text is ever evaluated."""

from collections.abc import Callable
from typing import Any

import sympy

from mgp_logic.errors import InputError
from mgp_logic.terms.names import input_name
from mgp_logic.terms.term import Term

# sympy builds and prints by recursion, and walks shared subtrees again and again.
MAX_DEPTH = 150
MAX_SIZE = 200_000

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
        return sympy.Float(term.value)
    if meaning := _MEANINGS.get((term.name, len(arguments))):
        return meaning(*arguments)
    return sympy.Function(term.name)(*arguments) if arguments else sympy.Symbol(input_name(term.name))
