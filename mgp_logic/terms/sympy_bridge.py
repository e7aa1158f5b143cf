"""Terms as sympy expressions. Names become symbols as they are: no text is ever evaluated."""

import functools
from collections.abc import Callable
from typing import Any

import sympy

from mgp_logic.errors import InputError
from mgp_logic.registry import domains, load
from mgp_logic.terms.names import input_name
from mgp_logic.terms.tree import Tree

# sympy builds and prints by recursion, and walks shared subtrees again and again.
MAX_DEPTH = 150
MAX_SIZE = 200_000
# Among a domain's meanings, what makes the symbol of an input from its name.
ANY_INPUT = ("", -1)
Meanings = dict[tuple[str, int], Callable[..., Any]]


def to_sympy(term: Tree, meanings: Meanings | None = None) -> Any:
    """A function that sympy does not know becomes an undefined function of the same name."""
    if term.depth > MAX_DEPTH or term.size > MAX_SIZE:
        raise InputError(
            f"sympy cannot handle a formula of depth {term.depth} and {term.size:,} nodes "
            f"(the limits are {MAX_DEPTH} and {MAX_SIZE:,}); use its text, or lower max_depth"
        )
    if meanings is None:
        listed = [load(each.sympy)() for each in domains() if each.sympy]
        meanings = {key: meaning for each in listed for key, meaning in each.items()}
        # The domain of the root says what kind of symbol an input is.
        own: Meanings = next((each for each in listed if (term.name, len(term.children)) in each), {})
        meanings[ANY_INPUT] = own.get(ANY_INPUT, sympy.Symbol)
    return term.fold(functools.partial(_convert, meanings))


def _convert(meanings: Meanings, term: Tree, arguments: list[Any]) -> Any:
    if term.value is not None:
        if not isinstance(term.value, int | float):
            return sympy.Symbol(str(term.value))
        is_whole = term.value == round(term.value) and abs(term.value) < 1e15
        if is_whole:
            return sympy.Integer(int(term.value))
        return sympy.Float(term.value)
    meaning = meanings.get((term.name, len(arguments)))
    if meaning:
        return meaning(*arguments)
    if arguments:
        return sympy.Function(term.name)(*arguments)
    return meanings[ANY_INPUT](input_name(term.name))
