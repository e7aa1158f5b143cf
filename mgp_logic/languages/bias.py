"""A syntax bias: one grammar's weights laid over another language, which keeps all of its trees.

Each sort of the result pairs a sort of the language with a rule of the bias. Kernels draw by the sort that a place
calls for, so they obey the bias without knowing of it.
"""

import functools
from collections import defaultdict
from typing import Any, NamedTuple

from mgp_logic.errors import InputError
from mgp_logic.languages.language import Language
from mgp_logic.languages.leaves import Leaf, find_leaf
from mgp_logic.languages.productions import Production, TreeGrammar
from mgp_logic.terms.term import Symbol

# In a bias, these weigh each input and each other leaf that it does not name.
ANY_INPUT = "any_input"
OTHER_LEAF = "other_leaf"
_NO_RULE = ""


class _Option(NamedTuple):
    """One way to fill a place. It has no weight if the bias says nothing about it there."""

    production: Production
    weight: float | None
    value: Any = None


def is_bias(language: Language) -> bool:
    """Whether it has a leaf that only a bias has."""
    return any(symbol.name in (ANY_INPUT, OTHER_LEAF) for symbol in language.symbols)


class Biased(TreeGrammar):
    """The language's productions for each place, with the bias's weights."""

    def __init__(self, language: Language, bias: Language):
        self.name = language.name
        self.symbols = language.symbols
        self._language = language
        self._listed: dict[str, dict[Leaf, Production]] = defaultdict(dict)
        self._stand_ins: dict[tuple[str, str], float] = {}
        self._rules_below: dict[Symbol, tuple[str, ...]] = {}
        for production in bias.productions:
            self._note(production, bias)
        if not (self._stand_ins or self._matches_any()):
            raise InputError(
                f"the bias {bias.name} names no symbol of {language.name}; check that it is the right file"
            )
        self._split(bias.start)

    def _matches_any(self) -> bool:
        return any(leaf.symbol in self.symbols for listed in self._listed.values() for leaf in listed)

    def _note(self, production: Production, bias: Language) -> None:
        symbol = production.symbol
        if symbol.arity:
            self._listed[production.sort][Leaf(symbol)] = production
            self._rules_below.setdefault(symbol, production.children)
        elif symbol.name in (ANY_INPUT, OTHER_LEAF):
            self._stand_ins[production.sort, symbol.name] = production.weight
        else:
            leaf = find_leaf(self._language, bias.leaf_texts.get(symbol, symbol.name))
            if leaf:
                self._listed[production.sort][leaf] = production

    def _split(self, first_rule: str) -> None:
        places = [(self._language.start, first_rule)]
        productions: list[Production] = []
        usual_weights = []
        self.values = {}
        for sort, rule in places:
            options = self._options(sort, rule)
            for option, weight in zip(options, _shares(options), strict=True):
                own = option.production
                below = list(zip(own.children, self._rules_for(own.symbol, rule), strict=True))
                places += [place for place in dict.fromkeys(below) if place not in places]
                if option.value is not None:
                    self.values[len(productions)] = option.value
                productions.append(
                    Production(repr((sort, rule)), own.symbol, tuple(map(repr, below)), weight)
                )
                usual_weights.append(own.weight if option.value is None else 0.0)
        self.sorts = tuple(map(repr, places))
        self.start = self.sorts[0]
        self.productions = tuple(productions)
        self.usual_weights = tuple(usual_weights)

    def _rules_for(self, symbol: Symbol, rule: str) -> tuple[str, ...]:
        listed = self._listed[rule].get(Leaf(symbol))
        if listed:
            return listed.children
        return self._rules_below.get(symbol, (_NO_RULE,) * symbol.arity)

    def _options(self, sort: str, rule: str) -> list[_Option]:
        own = [each for each in self._language.productions if each.sort == sort]
        totals: dict[Symbol, float] = defaultdict(float)
        for production in own:
            totals[production.symbol] += production.weight
        options = []
        for production in own:
            weight = self._weight(production.symbol, rule)
            if weight is not None and production.weight:
                options.append(_Option(production, weight * production.weight / totals[production.symbol]))
            else:
                options.append(_Option(production, None))
            for leaf, listed in self._listed[rule].items():
                if leaf.symbol == production.symbol and leaf.value is not None and production.weight:
                    options.append(_Option(production, listed.weight, leaf.value))
        return options

    def _weight(self, symbol: Symbol, rule: str) -> float | None:
        listed = self._listed[rule].get(Leaf(symbol))
        if listed:
            return listed.weight
        if symbol.arity:
            return None
        is_input = symbol in self._language.inputs.values()
        return self._stand_ins.get((rule, ANY_INPUT if is_input else OTHER_LEAF))


def _shares(options: list[_Option]) -> list[float]:
    """What the bias does not weigh keeps its usual share, and the rest is shared out by the bias."""
    usual_total = sum(each.production.weight for each in options if each.value is None) or 1
    weighed = [each for each in options if each.weight is not None]
    # One value of a constant can be weighed where the others are not, so its kind is counted for it.
    share = sum(production.weight for production in {each.production for each in weighed}) / usual_total
    biased_total = sum(each.weight or 0 for each in weighed) or 1
    shares = []
    for option in options:
        if option.weight is None:
            shares.append(option.production.weight / usual_total)
        else:
            shares.append(share * option.weight / biased_total)
    return shares


biased = functools.lru_cache(256)(Biased)
