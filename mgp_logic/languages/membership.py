"""Which sorts of a language a tree belongs to."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

from mgp_logic.languages.constants import Values
from mgp_logic.languages.placeholders import text_for
from mgp_logic.languages.productions import Production
from mgp_logic.languages.syntax import INPUT, Syntax
from mgp_logic.terms.term import Symbol, Term


class SortChecker:
    """It works from the leaves up, on the productions as they were written, so it knows nothing of scopes."""

    def __init__(self, syntax: Syntax, productions: Sequence[Production], constants: Mapping[str, Values]):
        self.sorts = list(dict.fromkeys(each.sort for each in productions))
        self.by_symbol: dict[Symbol, list[Production]] = {}
        for each in productions:
            self.by_symbol.setdefault(each.symbol, []).append(each)
        self._syntax = syntax
        self._constants = constants

    def symbol_of(self, term: Term) -> Symbol:
        """Until inputs are named, any leaf that the language does not know, but could write, is one."""
        symbol = term.symbol
        if symbol.arity or symbol.valued or symbol in self.by_symbol or INPUT not in self.by_symbol:
            return symbol
        terminals = (each.terminal for each in self._syntax.alternatives() if each.symbol == INPUT)
        if any(text_for(term.name, each, set()) for each in terminals):
            return INPUT
        return symbol

    def sorts_within(self, root: Term, holes: Collection[str] = ()) -> dict[int, frozenset[str]]:
        """The sorts of each subterm, by its id. A leaf that is named in `holes` has every sort."""
        sorts: dict[int, frozenset[str]] = {}
        known: dict[tuple[Any, ...], frozenset[str]] = {
            (Symbol(name, 0),): frozenset(self.sorts) for name in holes
        }
        for term in root.subterms():
            if term.name in holes:
                symbol = term.symbol
            else:
                symbol = self.symbol_of(term)
            if symbol.valued and term.value not in self._constants.get(term.name, ()):
                sorts[id(term)] = frozenset()
                continue
            below = [sorts[id(child)] for child in term.children]
            key = (symbol, *below)
            if key not in known:
                known[key] = self._sorts_over(symbol, below)
            sorts[id(term)] = known[key]
        return sorts

    def _sorts_over(self, symbol: Symbol, below: Sequence[frozenset[str]]) -> frozenset[str]:
        """The sorts of this symbol over children that have those sorts."""
        found = set()
        for production in self.by_symbol.get(symbol, ()):
            if all(wanted in sorts for wanted, sorts in zip(production.children, below, strict=True)):
                found.add(production.sort)
        return frozenset(found)
