"""Admission for operators whose worth takes many generations to show."""

from dataclasses import dataclass

import numpy as np

from mgp_logic.compiled.arrays import Ints
from mgp_logic.evolution.settings import Amount, Positive, Share
from mgp_logic.evolution.strategies.bases import Admission, PopulationView
from mgp_logic.problems.problem import Members


@dataclass(frozen=True)
class Steady(Admission):
    """Every `interval` generations, children replace up to `share` of the members, the worst first.

    A child that behaves like a member, or like an earlier child, is turned away. With `keep_seeds`, the
    population's seeds are never replaced, so they are still there when the search needs them again. In
    finding the worst, each node counts `node_cost` against fitness; unlike a penalty, that takes no trials away.
    """

    name = "steady"
    share: Share = 0.25
    interval: Positive = 10
    keep_seeds: bool = False
    node_cost: Amount = 0.0

    def _kept(self, population: PopulationView) -> int:
        if self.keep_seeds:
            return len(population.spec.seeds)
        return 0

    def births(self, population: PopulationView) -> int:
        spec = population.spec
        if (population.changed_at + 1) % self.interval:
            return 0
        return max(
            min(max(round(self.share * spec.size), 1), spec.size - self._kept(population) - spec.elitism), 0
        )

    def admit(self, population: PopulationView, children: Members) -> tuple[Ints | slice, Ints | slice]:
        members = population.members
        if not len(members) or not len(children):
            return slice(None), slice(None)
        _, firsts = np.unique(
            np.concatenate((members["behaviour"], children["behaviour"])), return_index=True
        )
        entering = np.sort(firsts[firsts >= len(members)]) - len(members)
        # Seeds are the first members, and admission keeps the order.
        kept = self._kept(population)
        standing = members["fitness"][kept:] - self.node_cost * members["size"][kept:]
        worst = kept + np.argsort(standing, kind="stable")[: len(entering)]
        return np.delete(np.arange(len(members), dtype=np.int32), worst), entering[: len(worst)].astype(
            np.int32
        )
