"""Leaves as rules and biases name them: by their name, or else by their text.

Problems of one collection often number their constants, so that `c3` is 0 in one and 1 in the next. Their texts agree.
"""

import functools
from typing import Any, NamedTuple

from mgp_logic.languages.language import Language
from mgp_logic.terms.term import Symbol


class Leaf(NamedTuple):
    """A constant without a value stands for any of its values."""

    symbol: Symbol
    value: Any = None


@functools.lru_cache(4096)
def find_leaf(language: Language, label: str) -> Leaf | None:
    for symbol in language.symbols:
        if symbol.name == label and not symbol.arity:
            return Leaf(symbol)
    for symbol, text in language.leaf_texts.items():
        if text == label:
            return Leaf(symbol)
    for symbol in language.symbols:
        if symbol.valued:
            value = language.constants[symbol.name].read(label)
        else:
            value = None
        if value is not None:
            return Leaf(symbol, value)
    return None
