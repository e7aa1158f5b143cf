"""New portfolios: those that try a new operator, and children of the best so far."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from mgp_logic.compiled.random import Stream
from mgp_logic.logic.holes import REWRITE
from mgp_logic.studies.training.genotypes import Genotypes
from mgp_logic.studies.training.lessons import Learner
from mgp_logic.studies.training.method import TRIES, Variator
from mgp_logic.studies.training.portfolios import FIRST_WEIGHT, Portfolio
from mgp_logic.studies.training.starting_setup import StartingSetup
from mgp_logic.terms.term import Term

Choice = TypeVar("Choice")


class Breeder:
    def __init__(self, start: StartingSetup, learner: Learner, stream: Stream):
        self.start = start
        self.learner = learner
        method = learner.method
        self.method = method
        self.generator = stream.generator()
        self.genotypes = Genotypes(method, start, stream)
        self.templates = Variator(method.variation, learner.language, method.templates, stream)
        self.own: Variator | None = None
        if start.evolving and start.has_own_language:
            spec = method.operators.replace(
                max_depth=start.evolving.max_depth, max_size=start.evolving.max_size
            )
            self.own = Variator(method.mutation, start.evolving.grammar, spec, stream)

    def first_leader(self) -> Portfolio:
        return self.genotypes.seeds[0]

    def founder(self) -> Portfolio:
        """The set-up's own operators as fixed ones: its seeds, or else random ones of its language."""
        if not self.own:
            return self.first_leader()
        seeds = self.start.seeds or self.own.random_trees(self.learner.plan.portfolios)
        return Portfolio().with_operators({seed: FIRST_WEIGHT * seeds.count(seed) for seed in seeds})

    def explorers(self, leader: Portfolio, count: int) -> list[Portfolio]:
        """Portfolios in which new operators can show, within a short run, what they are worth."""
        promise = self.learner.promising_operators()
        templates = [each for each in promise if self.learner.labels.is_usable(each)]
        own_count = 0
        if self.own:
            own_count = count // 2 if templates else count
        explorers = [self._with_own_operator(leader) for _ in range(own_count)]
        if not templates:
            return explorers
        chances = np.array([promise[each] for each in templates])
        chances /= chances.sum()
        abstraction = self.method.abstraction.share
        variation = self.method.variation.share
        for _ in range(count - own_count):
            explorer = self._pick([leader, *self.genotypes.seeds])
            template = templates[self.generator.choice(len(templates), p=chances)]
            if self._chance(variation / (abstraction + variation)):
                template = self._varied(template, self._pick(templates))
            explorers.append(explorer.adding(template, explorer.heaviest))
        return explorers

    def _with_own_operator(self, leader: Portfolio) -> Portfolio:
        """The leader with a variation of one of its operators, or of a random one, as its heaviest."""
        assert self.own is not None
        if not leader.own_operators:
            leader = self.founder()
        operators = leader.own_operators
        mate = self._pick([*operators, *self.own.random_trees(1)])
        return leader.adding(self._varied(self._pick(operators), mate), 2 * leader.heaviest)

    def children(self, parents: Sequence[Portfolio], count: int) -> list[Portfolio]:
        """The first parent is the best, and has half of the children."""
        children = []
        for number in range(count):
            if number % 2:
                parent = parents[0]
            else:
                parent = self._pick(parents)
            children.append(self._changed(parent, self._pick(parents)))
        return children

    def simpler(self, portfolio: Portfolio) -> list[Portfolio]:
        """The portfolio less one of its operators."""
        if not portfolio.operators:
            return []
        operator, _ = self._pick(portfolio.operators)
        return [portfolio.without(operator)]

    def _changed(self, portfolio: Portfolio, mate: Portfolio) -> Portfolio:
        """Either its tree changes, or one of its operators does."""
        if not portfolio.operators:
            return self.genotypes.child(portfolio, mate)
        operator, weight = self._pick(portfolio.operators)
        if operator.symbol == REWRITE:
            edges = self.method.variation
        else:
            edges = self.method.mutation
        total_share = edges.share + self.method.tuning.share
        chance = edges.share / total_share if total_share else 0.0
        if not self._chance(chance):
            return self.genotypes.child(portfolio, mate)
        is_template = operator.symbol == REWRITE
        alike = [each for each, _ in mate.operators if (each.symbol == REWRITE) == is_template]
        varied = self._varied(operator, self._pick(alike or [operator]))
        return portfolio.without(operator).adding(varied, weight)

    def _varied(self, operator: Term, mate: Term) -> Term:
        """The operator stays as it is if no variation of it succeeds."""
        children = []
        if operator.symbol != REWRITE:
            if self.own:
                children = self.own.children([operator], [mate], TRIES)
        elif operator in self.learner.language and mate in self.learner.language:
            children = self.templates.children([operator], [mate], TRIES)
            children = list(filter(self.learner.labels.is_usable, children))
        return next(iter(children), operator)

    def _pick(self, options: Sequence[Choice]) -> Choice:
        return options[int(self.generator.integers(len(options)))]

    def _chance(self, chance: float) -> bool:
        return bool(self.generator.random() < chance)
