"""What the problems of a collection share, and their solutions in those terms."""

import functools
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from mgp_logic.languages.constants import Numbers
from mgp_logic.languages.language import Language
from mgp_logic.languages.leaves import find_leaf
from mgp_logic.logic.holes import REWRITE, TEMPLATE_SYMBOLS, VARIABLES
from mgp_logic.operators.templates import TARGET_FUNCTION, TARGET_LEAF
from mgp_logic.terms.term import Symbol, Term

# A leaf that the problems do not share gets this name and a number, which counts within its solution.
PRIVATE = "private "
PRIVATE_INPUT = f"{PRIVATE}input "
# For each place of a template, the ending of its operator's name.
PLACES = {"bott1": "at_root", "rand1": "anywhere", "near_root": "near_root"}


class Solution(NamedTuple):
    problem: int
    tree: Term
    output: int = 0


class Labels:
    """A leaf's label is its name. It is its text where the problems give one name to different leaves."""

    def __init__(self, languages: Sequence[Language]):
        self.languages = languages
        self._texts: dict[str, set[str]] = defaultdict(set)
        self._names: dict[str, set[str]] = defaultdict(set)
        for language in languages:
            for symbol, text in language.leaf_texts.items():
                self._texts[symbol.name].add(text)
                self._names[text].add(symbol.name)
        holders = Counter(
            self.of_symbol(symbol, language) for language in languages for symbol in language.leaf_texts
        )
        self._uneven_series = {_series(label) for label, count in holders.items() if count < len(languages)}
        self._shared: dict[str, bool] = {}
        # One problem stands for each set of functions, since a collection has many problems and few such sets.
        ways = {
            frozenset(each[:3] for each in language.productions if each.children): problem
            for problem, language in enumerate(languages)
        }
        self._unlike = sorted(ways.values())

    def of_symbol(self, symbol: Symbol, language: Language) -> str:
        text = language.leaf_texts.get(symbol)
        if text is None or symbol in language.inputs.values():
            return symbol.name
        if len(self._texts[symbol.name]) == len(self._names[text]) == 1:
            return symbol.name
        return text

    def of_leaf(self, leaf: Term, language: Language) -> str:
        """A real number never recurs, so its label is that of its kind."""
        if leaf.value is None:
            return self.of_symbol(leaf.symbol, language)
        values = language.constants[leaf.name]
        if isinstance(values, Numbers) and not values.step:
            return leaf.name
        return values.write(leaf.value) or leaf.name

    def is_in_uneven_series(self, label: str) -> bool:
        """Whether it is a numbered name, such as `x0`, of which some problems have more than others."""
        return _series(label) != label and _series(label) in self._uneven_series

    def is_shared(self, label: str) -> bool:
        if self.is_in_uneven_series(label) or Symbol(label, 0) in TEMPLATE_SYMBOLS:
            return False
        if label not in self._shared:
            self._shared[label] = all(find_leaf(language, label) for language in self.languages)
        return self._shared[label]

    @functools.cached_property
    def shared_inputs(self) -> list[str]:
        return [symbol.name for symbol in self.languages[0].inputs.values() if self.is_shared(symbol.name)]

    def is_constant(self, part: Term) -> bool:
        """Whether this part of a relabelled solution is a leaf, and no input."""
        return not (part.children or part.name.startswith(PRIVATE_INPUT) or part.name in self.shared_inputs)

    def relabelled(self, solution: Solution) -> Term:
        language = self.languages[solution.problem]
        numbers: dict[Term, int] = {}

        def relabel(part: Term, below: list[Term]) -> Term:
            if below:
                return Term(part.name, below)
            label = self.of_leaf(part, language)
            if self.is_shared(label):
                return Term(label)
            stem = PRIVATE_INPUT if part.symbol in language.inputs.values() else PRIVATE
            return Term(f"{stem}{numbers.setdefault(part, len(numbers))}")

        # Rows share equal parts, which are then quick to compare.
        return Term.from_rows(solution.tree.fold(relabel).to_rows())

    def template_language(self, templates: Language, trees: Sequence[Term]) -> Language:
        """The grammar of templates over any problem's functions, and over the leaves that all of them have."""
        weights: dict[Symbol, float] = defaultdict(float)
        for language in self.languages:
            for production in language.productions:
                symbol = Symbol(self.of_symbol(production.symbol, language), production.symbol.arity)
                if symbol not in TEMPLATE_SYMBOLS and (symbol.arity or self.is_shared(symbol.name)):
                    weights[symbol] += production.weight
        for tree in trees:
            for part in tree.subterms():
                weights.setdefault(part.symbol, 0.0)
        functions = {symbol: weight for symbol, weight in weights.items() if symbol.arity}
        leaves = {symbol: weight for symbol, weight in weights.items() if not symbol.arity}
        return templates.with_symbols({TARGET_FUNCTION: functions, TARGET_LEAF: leaves})

    def is_usable(self, operator: Term) -> bool:
        """Whether a rule file can state it, it changes something, and its parts fit together in some problem."""
        if operator.symbol != REWRITE:
            return False
        place, pattern, template = operator.children
        names = {part.name for part in template.subterms()}
        if place.name not in PLACES or pattern.children or template == pattern:
            return False
        if names.intersection(VARIABLES) - {pattern.name} or any(name.startswith(PRIVATE) for name in names):
            return False
        return self.problem_for(template) is not None

    def problem_for(self, template: Term) -> int | None:
        """The last problem that has the template's symbols, and allows them to nest so."""
        for problem in reversed(self._unlike):
            if template.fold(functools.partial(_sorts, self.languages[problem])):
                return problem
        return None

    def can_wrap(self, template: Term, hole: str, problem: int) -> bool:
        """Whether a tree of the template's own sort fits the hole."""
        language = self.languages[problem]
        for sort in template.fold(functools.partial(_sorts, language)):
            if sort in template.fold(functools.partial(_sorts, language, given={hole: sort})):
                return True
        return False


def _sorts(language: Language, part: Term, below: list[set[str]], given: Mapping[str, str] = {}) -> set[str]:
    """The sorts of a part of a template, from those of its children. A hole has any, unless its sort is given."""
    if not below and part.name in given:
        return {given[part.name]}
    if part.symbol in TEMPLATE_SYMBOLS:
        if all(below):
            return set(language.sorts)
        return set()
    symbol = part.symbol
    if not below:
        leaf = find_leaf(language, part.name)
        if leaf is None:
            return set()
        symbol = leaf.symbol
    own = (each for each in language.productions if each.symbol == symbol)
    return {each.sort for each in own if all(map(set.__contains__, below, each.children))}


def _series(label: str) -> str:
    return re.sub(r"^([^\W\d]+)\d+", r"\1#", label)
