"""Portfolios as trees of the method's grammar, so that its operators can vary them."""

from collections.abc import Sequence

from mgp_logic.compiled.random import Stream
from mgp_logic.errors import InputError
from mgp_logic.evolution.strategies.selections.auto import Auto
from mgp_logic.studies.training.method import TRIES, Method, Variator
from mgp_logic.studies.training.portfolios import Portfolio
from mgp_logic.studies.training.starting_setup import StartingSetup
from mgp_logic.terms.term import Symbol, Term

SMALLEST_POPULATION = 10
_PARTS = {Symbol("portfolio", 7), Symbol("entry", 3), Symbol("end", 0), Symbol("none", 0)}
_NUMBERS = ("population", "standard", "evenly", "weight", "operator")


class Genotypes:
    def __init__(self, method: Method, start: StartingSetup, stream: Stream):
        spec = method.portfolios
        self.language = spec.grammar
        if not _PARTS.issubset(self.language.symbols) or not set(_NUMBERS).issubset(self.language.constants):
            raise InputError("the grammar of the method's portfolios lacks a part; change only its numbers")
        self.size = start.bases[0].size
        self.has_auto_selection = isinstance(start.bases[0].selection, Auto)
        self.variation = Variator(method.tuning, self.language, spec, stream)
        try:
            self.seeds = [self._read(self.language.parse(str(seed)), []) for seed in spec.seeds]
        except InputError as error:
            raise InputError(
                f"a seed of the method's portfolios does not fit their grammar: {error}"
            ) from None

    def child(self, parent: Portfolio, mate: Portfolio) -> Portfolio:
        """What the grammar cannot write, such as a weight of 3, becomes the nearest that it can."""
        operators = list(dict.fromkeys(each for each, _ in (*parent.operators, *mate.operators)))
        first = self._write(parent, operators)
        unchanged = self._read(first, operators)
        for tree in self.variation.children([first], [self._write(mate, operators)], TRIES):
            child = self._read(tree, operators)
            if child != unchanged:
                return child
        return parent

    def _write(self, portfolio: Portfolio, operators: list[Term]) -> Term:
        entries = Term("end")
        for operator, weight in portfolio.operators:
            number = Term("operator", (), operators.index(operator))
            entries = Term("entry", [self._nearest("weight", weight), number, entries])
        beginning = "leaves" if portfolio.from_leaves else "trees"
        bias = "on" if portfolio.bias else "off"
        library = Term("none")
        if portfolio.library:
            library = self._nearest("weight", portfolio.library)
        parts = [
            self._nearest("population", (portfolio.population or self.size) / self.size),
            self._nearest("standard", portfolio.standard or 0.5),
            self._nearest("evenly", portfolio.evenly),
            Term(beginning),
            Term(bias),
            library,
        ]
        return Term("portfolio", [*parts, entries])

    def _nearest(self, name: str, value: float) -> Term:
        options = self.language.constants[name].examples()
        return Term(name, (), min(options, key=lambda option: abs(option - value)))

    def _read(self, tree: Term, operators: Sequence[Term]) -> Portfolio:
        factor, standard, evenly, beginning, bias, library, entries = tree.children
        weights = {}
        while entries.children and operators:
            weight, number, entries = entries.children
            weights[operators[number.value % len(operators)]] = int(weight.value)
        size = max(round(factor.value * self.size), min(SMALLEST_POPULATION, self.size))
        portfolio = Portfolio(
            population=None if size == self.size else size,
            standard=standard.value,
            from_leaves=beginning.name == "leaves",
            bias=bias.name == "on",
            library=int(library.value or 0),
            evenly=float(evenly.value) if self.has_auto_selection else 0.0,
        )
        return portfolio.with_operators(weights)
