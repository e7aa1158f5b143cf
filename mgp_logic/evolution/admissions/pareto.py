"""Admission that keeps good trees of every size."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from mgp_logic.compiled.arrays import Floats, Ints
from mgp_logic.compiled.kernel import kernel
from mgp_logic.evolution.strategies import Admission
from mgp_logic.problems.problem import Members

if TYPE_CHECKING:
    from mgp_logic.evolution.demes import Deme


@dataclass(frozen=True)
class Pareto(Admission):
    """Members and children compete on fitness and size, and the first non-dominated fronts survive.

    Of trees that behave alike, all but the smallest come last.
    """

    name = "pareto"

    def births(self, population: "Deme") -> int:
        return population.spec.size

    def admit(self, population: "Deme", children: Members) -> tuple[Ints | slice, Ints | slice]:
        members = population.members
        sizes, fitness, behaviours = (
            np.concatenate((members[key], children[key])) for key in ("size", "fitness", "behaviour")
        )
        order = np.lexsort((-fitness, sizes))
        distinct = order[np.sort(np.unique(behaviours[order], return_index=True)[1])]
        fronts = np.full(len(sizes), len(sizes), np.int32)
        fronts[distinct] = _number_fronts(fitness[distinct])
        kept = np.sort(np.lexsort((-fitness, fronts))[: population.spec.size]).astype(np.int32)
        return kept[kept < len(members)], kept[kept >= len(members)] - len(members)


@kernel
def _number_fronts(fitness: Floats) -> Ints:
    """Taken from the smallest up, a tree joins the first front whose fittest so far it beats."""
    fronts, fittest, count = np.empty(len(fitness), np.int32), np.empty(len(fitness)), 0
    for index in range(len(fitness)):
        low, high = 0, count
        while low < high:
            middle = (low + high) // 2
            low, high = (low, middle) if fittest[middle] < fitness[index] else (middle + 1, high)
        fronts[index], fittest[low], count = low, fitness[index], max(count, low + 1)
    return fronts
