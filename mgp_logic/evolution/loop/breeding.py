"""One population's part in one generation, in five steps: select, vary, evaluate, credit and admit."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from mgp_logic.compiled.arrays import Ints
from mgp_logic.evolution.members import join, put_invalid_last
from mgp_logic.evolution.populations.edges import Edge, Variation
from mgp_logic.evolution.populations.formulas import BaseState
from mgp_logic.evolution.populations.library import Library
from mgp_logic.evolution.populations.operators import PendingCredit
from mgp_logic.evolution.populations.state import PopulationState
from mgp_logic.evolution.strategies.selections.by_fitness import apportion
from mgp_logic.problems.problem import Members


class Matings(NamedTuple):
    """The parents for one edge's children, as positions among the members and among the edge's mates."""

    edge: Edge
    firsts: Ints
    seconds: Ints


class Batch(NamedTuple):
    """Children that are scored together: those of some edges, and a number drawn from the grammar."""

    matings: list[Matings]
    drawn: int = 0


class Breeding:
    """From `credit` on, `children` has the generation's children of every batch."""

    children: Members

    def __init__(
        self, population: PopulationState, incoming: Mapping[PopulationState, Sequence[Edge]], generation: int
    ):
        self.population = population
        self._incoming = incoming
        self._generation = generation
        self._restarts = isinstance(population, BaseState) and population.is_stuck(generation)
        self._broods: list[PendingCredit] = []
        self._drawn: list[Members] = []

    def select(self) -> list[Batch]:
        """Share the births among the edges, and choose two parents for each child.

        A Python fitness gets one batch, which its workers can share. Otherwise each edge is a batch, since what
        a domain learns from scoring one edge's children may serve the next.
        """
        population = self.population
        matings = []
        births: dict[Edge, int] = {}
        drawn = population.spec.size
        if not self._restarts:
            births, drawn = self._share_births()
        # One call for all of its own parents, since selection has a cost for setting up.
        wanted = sum(count * (1 + (edge.mates is population)) for edge, count in births.items())
        if wanted:
            parents = self._choose(population, wanted)
        else:
            parents = np.empty(0, np.int32)
        for edge, count in births.items():
            firsts = parents[:count]
            parents = parents[count:]
            if isinstance(edge.source, Library):
                edge.source.prefer_best(firsts, population.members)
            if edge.mates is population:
                seconds = parents[:count]
                parents = parents[count:]
            elif isinstance(population, Library) and edge.mates is population.formulas:
                seconds = population.trees_to_cut(count)
            else:
                seconds = self._choose(edge.mates, count)
            matings.append(Matings(edge, firsts, seconds))
        if population.counts_calls:
            return [Batch(matings, drawn)]
        batches = [Batch([each]) for each in matings]
        if drawn:
            batches.append(Batch([], drawn))
        return batches

    def vary(self, batch: Batch) -> list[Variation]:
        """Apply each edge's operators to its parents, and draw the children that have no parents."""
        variations = [edge.vary(firsts, seconds) for edge, firsts, seconds in batch.matings]
        for edge, *choices, made, _ in variations:
            if edge.note_births:
                acting = edge.source.members, edge.target.members, edge.mates.members
                edge.note_births(self._generation, made[:], tuple(choices), *acting)
        if batch.drawn:
            self._drawn = [self.population.draw_members(batch.drawn)]
        else:
            self._drawn = []
        return variations

    def evaluate(self, variations: list[Variation]) -> None:
        """Score the new trees. A child that is rejected gives way to its parent."""
        scored = join([each.new_members for each in variations] + self._drawn)
        self.population.score(scored)
        for variation in variations:
            edge = variation.edge
            count = len(variation.new_members)
            self._broods.append(
                PendingCredit(edge.source, edge.record(variation, scored[:count], self._generation))
            )
            scored = scored[count:]
        if self._drawn:
            self._drawn = [put_invalid_last(scored)]

    def credit(self) -> None:
        """Pay the operators for formulas. Those that made operators are paid once these have been tried."""
        self.children = join([brood.children for _, brood in self._broods] + self._drawn)
        if isinstance(self.population, BaseState):
            for operators, brood in self._broods:
                operators.pay(brood)

    def admit(self) -> None:
        """Decide who makes up the next generation."""
        if self._restarts and isinstance(self.population, BaseState):
            self.population.restart(self._generation)
        self.population.admit(self.children, self._broods, self._generation)

    def _share_births(self) -> tuple[dict[Edge, int], int]:
        """How many children each edge makes, and how many are drawn from the grammar."""
        population = self.population
        immigrants = self.population.immigrants
        births = population.spec.admission.births(population)
        edges = [
            edge
            for edge in self._incoming[population]
            if edge.current_share and len(population.members) and len(edge.mates.members)
        ]
        if len(edges) <= 1 and not immigrants:
            return {edge: births for edge in edges if births}, 0
        shares = np.array([edge.current_share for edge in edges] + [0.0])
        shares = shares / (shares.sum() or 1) * (1 - immigrants)
        shares[-1] = immigrants
        *counts, drawn = np.bincount(
            apportion(population.stream, shares, births), minlength=len(shares)
        ).tolist()
        return {edge: count for edge, count in zip(edges, counts, strict=True) if count}, drawn

    def _choose(self, population: PopulationState, count: int) -> Ints:
        chosen = population.select(count)
        for edge in self._incoming[population]:
            if edge.source.credit and edge.source.credit.pays_for_parenthood:
                edge.source.pay_for_parenthood(population.members["maker"].take(chosen))
        return chosen
