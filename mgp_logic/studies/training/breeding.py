"""New portfolios: templates abstracted from solutions, and variations of the best portfolios so far."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from mgp_logic.compiled.arrays import Floats
from mgp_logic.compiled.random import Stream
from mgp_logic.languages.compiled import Grammar
from mgp_logic.languages.language import Language
from mgp_logic.languages.sampling import populate
from mgp_logic.logic.holes import REWRITE, TEMPLATE_SYMBOLS
from mgp_logic.logic.rules import Rules
from mgp_logic.operators.machine import Machine
from mgp_logic.operators.outcomes import CHANGED
from mgp_logic.operators.primitives.abstraction import MAX_TEMPLATE_SIZE
from mgp_logic.operators.templates import for_target, quoted, quoted_symbol
from mgp_logic.operators.text import parse_operator
from mgp_logic.operators.vocabulary import Target, Vocabulary
from mgp_logic.problems.problem import Problem
from mgp_logic.studies.training.portfolios import Portfolio, Start
from mgp_logic.terms.store import Store
from mgp_logic.terms.term import Symbol, Term

Choice = TypeVar("Choice")
MAX_OPERATORS = 8
MAX_WEIGHT = 64
FIRST_WEIGHT = 4
ABSTRACTIONS = 2000  # drawn for each generation
MAX_SOLUTION_SIZE = 2000
# The chances that an explorer has two new templates, that it is the best portfolio with one more, and that a
# template is joined to the subtree at its place.
PAIR_CHANCE, ADDING_CHANCE, JOINING_CHANCE = 0.25, 0.3, 0.35
CHAINING_CHANCE = 0.3
POPULATIONS = (10, 20, 50, 100, 200, 500, 1000, 2000, 5000, 10_000)
# Some children always come from the standard operators, which can reach every tree.
STANDARD_SHARES = (0.1, 0.25, 0.5, 0.75, 0.9)
_PLACES = {"bott1": 5, "rand1": 3, "near_root": 1}
_ANY_TREE = Term("tree1")
# Operators on operators. The first ones graft a part or the whole, wrap in a primitive, unwrap and swap one.
_OPERATOR_VARIATIONS = (
    "subs(top(rand1), rand2)",
    "subs(bott1, rand2)",
    "any_gate(rand1, rand2)",
    "hoist(rand1)",
    "any_gate(hoist(rand1), rand2)",
)
_TEMPLATE_VARIATIONS = (
    "fresh_leaf(inside(up3(bott1)))",
    "fresh_leaf(inside(up3(bott1)))",
    "fresh_tree(inside(up3(bott1)))",
    "hoist(inside(up3(bott1)))",
    "any_gate(inside(up3(bott1)), inside(up3(bott2)))",
    "subs(inside(up3(bott2)), inside(up3(bott1)))",
    "fresh_leaf(up2(bott1))",
)
_ABSTRACTIONS = (
    "subs(abstract(up3(bott1)), up3(bott1))",
    *["subs(abstract(inside(up3(bott1))), up3(bott1))"] * 5,
    "subs(generalise(up3(bott1), up3(bott2)), up3(bott1))",
    "subs(generalise(inside(up3(bott1)), inside(up3(bott2))), up3(bott1))",
)
# Holes that may stand in for each other throughout a template.
_SWAPS = (
    {"leaf": "unused", "unused": "leaf"},
    {"part1": "mate", "mate": "part1"},
    {"tree1": "mate", "mate": "tree1"},
)


class _Variations:
    """Applies operators to the operators of one language, on the machine that runs all others."""

    def __init__(
        self, language: Language, texts: Sequence[str], stream: Stream, max_depth: int, max_size: int
    ):
        self.store, self.generator = Store(language.symbols), stream.generator()
        self.grammar = Grammar(language, self.store, 6)
        terms = [parse_operator(text) for text in texts]
        symbols = {part.symbol for term in terms for part in term.subterms()}
        target = Target(language, self.grammar, max_depth, max_size, fresh_depth=1)
        self.machine = Machine(Store(symbols), symbols, Vocabulary(Rules()), target, stream)
        self.roots = np.array([self.machine.state.operator_store.add(term) for term in terms], np.int32)

    def children(self, firsts: Sequence[Term], seconds: Sequence[Term], count: int) -> list[Term]:
        """The new ones among `count` children, each of a random operator and random parents."""
        parents = [
            np.array([self.store.add(term) for term in terms], np.int32) for terms in (firsts, seconds)
        ]
        operators, first, second = (self.generator.choice(roots, count) for roots in (self.roots, *parents))
        made = self.machine.apply(operators, first, second)
        return self.store.terms(made.children[made.outcomes == CHANGED])


def transferable_symbols(problems: Sequence[Problem]) -> set[Symbol]:
    """Those that every instance has, less any leaf of a numbered series whose length depends on the instance."""
    sets = [set(map(quoted_symbol, problem.language.symbols)) for problem in problems]
    shared = set.intersection(*sets)

    def series(symbol: Symbol) -> str:
        return re.sub(r"\d+", "0", symbol.name)

    varying = {series(symbol) for symbol in set.union(*sets) - shared if not symbol.arity}
    return {symbol for symbol in shared if symbol.arity or series(symbol) not in varying}


class Breeder:
    def __init__(self, start: Start, problems: Sequence[Problem], stream: Stream):
        self.start, self.problems, self.stream, self.generator = start, problems, stream, stream.generator()
        self.allowed = transferable_symbols(problems) | TEMPLATE_SYMBOLS
        self.templates = for_target(Language.load("templates"), *(problem.language for problem in problems))
        self.template_variations = _Variations(
            self.templates, _TEMPLATE_VARIATIONS, stream, 20, MAX_TEMPLATE_SIZE + 9
        )
        self.joiners = sorted(each.name for each in self.allowed - TEMPLATE_SYMBOLS if each.arity == 2)
        spec = start.evolving
        # Where the evolving operators are templates themselves, those of training serve as well.
        self.own = (
            _Variations(spec.grammar, _OPERATOR_VARIATIONS, stream, spec.max_depth, spec.max_size)
            if spec and start.has_own_language
            else None
        )
        sizes = [size for size in POPULATIONS if size <= 2 * start.bases[0].size]
        self.populations = sizes[-6:] or [start.bases[0].size]

    def founder(self) -> Portfolio:
        """The set-up's seeds, or else random operators of its language."""
        seeds = [seed for seed in self.start.seeds if self.own or self._is_usable(seed)]
        if not seeds and self.own:
            seeds = self._random_operators(MAX_OPERATORS)
        return Portfolio().with_operators({seed: FIRST_WEIGHT * seeds.count(seed) for seed in seeds})

    def _random_operators(self, count: int) -> list[Term]:
        spec, own = self.start.evolving, self.own
        assert spec is not None
        assert own is not None
        limits = {"max_depth": spec.max_depth, "max_size": spec.max_size}
        return own.store.terms(
            populate(own.grammar, self.stream, count, method="ramped", depth=(1, 3), size=None, **limits)
        )

    def explorers(self, solutions: Sequence[Term], parent: Portfolio, count: int) -> list[Portfolio]:
        """Portfolios in which new templates can show, within a short run, what they are worth."""
        templates, weights = self._abstractions(solutions)
        # Where the set-up has an operator language of its own, half of the explorers come from that.
        own_count = (count // 2 if templates else count) if self.own else 0
        explorers = [self._with_new_operator(parent) for _ in range(own_count)]
        for _ in range(count - own_count if templates else 0):
            places = self.generator.choice(len(templates), 1 + self._chance(PAIR_CHANCE), p=weights)
            operators = [self._placed(templates[place]) for place in places]
            if not self.start.has_standard or (parent.operators and self._chance(ADDING_CHANCE)):
                heaviest = max((weight for _, weight in parent.operators), default=FIRST_WEIGHT)
                explorers.append(self._adding(parent, operators[0], heaviest))
            else:
                settings = (
                    self._pick(self.populations[:2]),
                    self._pick(STANDARD_SHARES[:3]),
                )
                alone = Portfolio((), *settings, from_leaves=self._chance(0.6))
                explorers.append(alone.with_operators(dict.fromkeys(operators, FIRST_WEIGHT)))
        return explorers

    def _with_new_operator(self, parent: Portfolio) -> Portfolio:
        """The portfolio with a variation of one of its operators, or a random one, as its heaviest."""
        operators = [each for each, _ in parent.operators if each.symbol != REWRITE]
        if operators and self._chance(0.7):
            new = self._varied(self._pick(operators), self._pick(operators))
        else:
            (new,) = self._random_operators(1)
        return self._adding(
            parent, new, 2 * max((weight for _, weight in parent.operators), default=FIRST_WEIGHT)
        )

    def _abstractions(self, solutions: Sequence[Term]) -> tuple[list[Term], Floats]:
        """Templates made of the solutions' parts, and their chances. Common ones are the likeliest."""
        carriers = [_rewrite("bott1", quoted(tree)) for tree in solutions if tree.size <= MAX_SOLUTION_SIZE]
        variations = _Variations(
            self.templates, _ABSTRACTIONS, self.stream, MAX_SOLUTION_SIZE, 2 * MAX_SOLUTION_SIZE
        )
        made = variations.children(carriers, carriers, ABSTRACTIONS) if carriers else []
        counts, terms = Counter(map(str, made)), {str(each): each for each in made}
        usable = {text: each.children[2] for text, each in terms.items() if self._is_usable(each)}
        weights = np.array([counts[text] * _promise(template) for text, template in usable.items()])
        return list(usable.values()), weights / (weights.sum() or 1)

    def _placed(self, template: Term) -> Term:
        """An operator with the template. It may become a new part, which a function joins to what is there."""
        names = {part.name for part in template.subterms()}
        stem = (
            "unused" if "unused1" in names else "leaf" if "leaf1" in names else self._pick(["leaf", "unused"])
        )
        free = [f"{stem}{number}" for number in range(1, 5) if f"{stem}{number}" not in names]
        if free and self.joiners and self._chance(JOINING_CHANCE):
            operands = [_ANY_TREE, _renamed(template, {_ANY_TREE.name: free[0]})]
            joined = Term(self._pick(self.joiners), operands if self._chance(0.7) else operands[::-1])
            template = joined if self._fits_sorts(joined) else template
        return _rewrite(self._weighted(_PLACES), template)

    def _fits_sorts(self, template: Term) -> bool:
        language = self.problems[0].language

        def sorts(part: Term, below: list[set[str]]) -> set[str]:
            if part.symbol in TEMPLATE_SYMBOLS:
                return set(language.sorts) if all(below) else set()
            own = (each for each in language.productions if quoted_symbol(each.symbol) == part.symbol)
            return {each.sort for each in own if all(map(set.__contains__, below, each.children))}

        return bool(template.fold(sorts))

    def _is_usable(self, operator: Term) -> bool:
        if operator.symbol != REWRITE:
            return False
        _, pattern, template = operator.children
        named = {part.symbol for part in template.subterms()}
        is_bound = all(symbol == pattern.symbol for symbol in named if symbol.name.startswith("tree"))
        return (
            is_bound
            and not pattern.children
            and template != pattern
            and {pattern.symbol, *named} <= self.allowed
        )

    def children(self, parents: Sequence[Portfolio], count: int) -> list[Portfolio]:
        """The first parent is the best, and has half of the children."""
        firsts = [parents[0] if self._chance(0.4) else self._pick(parents) for _ in range(count)]
        return [self._child(first, self._pick(parents)) for first in firsts]

    def simpler(self, portfolio: Portfolio) -> list[Portfolio]:
        """The portfolio less one of its operators, if it has several."""
        return [portfolio.without(self._pick(portfolio.operators)[0])] if len(portfolio.operators) > 1 else []

    def _child(self, parent: Portfolio, mate: Portfolio) -> Portfolio:
        """The parent after one to three changes, each to an operator, a weight or a setting."""
        child = self._changed(parent, mate)
        for _ in range(self._weighted({0: 3, 1: 2, 2: 1})):
            child = self._changed(child, mate)
        return child

    def _changed(self, portfolio: Portfolio, mate: Portfolio) -> Portfolio:
        weights = dict(portfolio.operators)
        changes = {"population": 3, "from_leaves": 1, "borrow": bool(mate.operators)}
        if weights:
            changes |= {
                "standard": 3 * self.start.has_standard,
                "replace": 6,
                "add": 2,
                "weigh": 2 * (len(weights) > 1),
            }
            changes["drop"] = min(len(weights) - (not self.start.has_standard), 3)
        change, operator = self._weighted(changes), self._pick(list(weights) or [_ANY_TREE])
        other = self._pick([each for each, _ in mate.operators] or [operator])
        match change:
            case "population":
                return replace(
                    portfolio,
                    population=self._near(self.populations, portfolio.population or self.start.bases[0].size),
                )
            case "standard":
                return replace(portfolio, standard=self._near(STANDARD_SHARES, portfolio.standard or 0.5))
            case "from_leaves":
                return replace(portfolio, from_leaves=not portfolio.from_leaves)
            case "borrow":
                return self._adding(portfolio, other, dict(mate.operators)[other])
            case "weigh":
                weight = weights[operator] * 2 if self._chance(0.5) else weights[operator] // 2
                return self._adding(portfolio, operator, max(weight, 1))
            case "drop":
                return portfolio.without(operator)
        kept = portfolio.without(operator) if change == "replace" else portfolio
        return self._adding(kept, self._varied(operator, other), weights[operator])

    def _adding(self, portfolio: Portfolio, operator: Term, weight: int) -> Portfolio:
        kept = portfolio.operators[: max(MAX_OPERATORS - 1, len(self.start.seeds))]
        return portfolio.with_operators(dict(kept) | {operator: min(weight, MAX_WEIGHT)})

    def _varied(self, operator: Term, other: Term) -> Term:
        is_template = operator.symbol == REWRITE
        mates = [other if (other.symbol == REWRITE) == is_template else operator]
        if (
            not is_template
            and self._chance(CHAINING_CHANCE)
            and (chained := self._chained(operator, mates[0]))
        ):
            return chained
        if not is_template:
            return next(iter(self.own.children([operator], mates, 4) if self.own else ()), operator)
        place, pattern, template = operator.children
        moved = [Term(REWRITE.name, [Term(name), pattern, template]) for name in _PLACES]
        swapped = [Term(REWRITE.name, [place, pattern, _renamed(template, names)]) for names in _SWAPS]
        options = (
            moved + swapped if self._chance(0.4) else self.template_variations.children([operator], mates, 8)
        )
        return self._pick(
            [
                each
                for each in options
                if each != operator and self._is_usable(each) and self._fits_sorts(each.children[2])
            ]
            or [operator]
        )

    def mutant(self, operator: Term, mate: Term) -> Term:
        """An operator of the set-up's own language after a few small changes, or after one large one."""
        new, wrapper = operator, self.start.wrapper
        for _ in range(self._weighted({0: 2, 1: 4, 2: 2})):
            new = self._edited(new, int(self.generator.integers(new.size)))
        new = self._varied(operator, mate) if new == operator else new
        new = Term(wrapper, [new]) if wrapper and new.name != wrapper else new
        return new if self.start.allows(new) else operator

    def _edited(self, operator: Term, place: int) -> Term:
        """The node at this place in prefix order gets a primitive above it, gives way to one, or goes."""
        if place:
            children = []
            for child in operator.children:
                children.append(self._edited(child, place - 1) if 0 < place <= child.size else child)
                place -= child.size
            return Term(operator.name, children)
        match self._weighted({"insert": 4, "replace": 4, "replace all": 1, "delete": 1}):
            case "insert":
                return self._drawn([operator])
            case "replace":
                return self._drawn(operator.children)
            case "replace all":
                return self._drawn([self._drawn([])])
        return self._pick(operator.children or [operator])

    def _drawn(self, arguments: Sequence[Term]) -> Term:
        """A primitive over these arguments, drawn by the grammar's weights."""
        assert self.start.evolving is not None
        productions = self.start.evolving.grammar.productions
        chances = np.array(
            [each.weight * (each.symbol.arity == len(arguments)) for each in productions], float
        )
        if not chances.any():
            return arguments[0]
        return Term(
            productions[self.generator.choice(len(chances), p=chances / chances.sum())].symbol.name, arguments
        )

    def _chained(self, first: Term, second: Term) -> Term | None:
        """The second operator acts on the first one's child, in place of the first parent."""
        chained = second.fold(
            lambda part, below: first if part.name in ("bott1", "rand1") else Term(part.name, below)
        )
        return chained if self.start.allows(chained) else None

    def _near(self, options: Sequence[Any], current: float) -> Any:
        """One of the two options on either side of the current value."""
        below, above = (
            [each for each in options if each < current],
            [each for each in options if each > current],
        )
        return self._pick(below[-2:] + above[:2] or options)

    def _pick(self, options: Sequence[Choice]) -> Choice:
        return options[int(self.generator.integers(len(options)))]

    def _weighted(self, weights: dict[Choice, int]) -> Choice:
        return self._pick([option for option, weight in weights.items() for _ in range(weight)])

    def _chance(self, chance: float) -> bool:
        return bool(self.generator.random() < chance)


def _promise(template: Term) -> float:
    """A template says the most if it is large for its number of holes, since those then recur."""
    holes = {part.name for part in template.subterms() if part.symbol in TEMPLATE_SYMBOLS}
    return math.pow(min(template.size, 10), 1.5) / max(len(holes), 2) ** 2


def _rewrite(place: str, template: Term) -> Term:
    return Term(REWRITE.name, [Term(place), _ANY_TREE, template])


def _renamed(template: Term, names: dict[str, str]) -> Term:
    def rename(part: Term, below: list[Term]) -> Term:
        stem = next(
            (old for old in names if part.symbol in TEMPLATE_SYMBOLS and part.name.startswith(old)), None
        )
        return Term(part.name.replace(stem, names[stem]) if stem else part.name, below)

    return template.fold(rename)
