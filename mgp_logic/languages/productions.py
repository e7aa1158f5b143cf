"""A language without its text: all that drawing and checking trees need."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from mgp_logic.terms.term import Symbol


class Production(NamedTuple):
    """A tree of this sort may be this symbol over trees of those sorts. Weights compare within a sort."""

    sort: str
    symbol: Symbol
    children: tuple[str, ...]
    weight: float

    @property
    def unweighted(self) -> tuple[str, Symbol, tuple[str, ...]]:
        """What tells it from the other productions, whatever its weight."""
        return self.sort, self.symbol, self.children

    def __str__(self) -> str:
        if not self.children:
            return self.symbol.name
        return f"{self.symbol.name}({', '.join(self.children)})"


class TreeGrammar:
    """The productions of a language, sort by sort. The start sort comes first."""

    name: str
    start: str
    sorts: tuple[str, ...]
    productions: tuple[Production, ...]
    symbols: tuple[Symbol, ...]
    # Under a bias: the one value that some productions of a constant draw, and the weights without the bias.
    values: Mapping[int, Any] = {}
    usual_weights: tuple[float, ...] = ()
