"""Admission that keeps good trees of every size."""

from dataclasses import dataclass

import numpy as np

from mgp_logic.compiled.arrays import Floats, Ints
from mgp_logic.compiled.kernel import kernel
from mgp_logic.evolution.settings import Amount, Positive
from mgp_logic.evolution.strategies.bases import Admission, PopulationView
from mgp_logic.problems.problem import Members


@dataclass(frozen=True)
class Pareto(Admission):
    """Members and children compete on fitness and size, and the first non-dominated fronts survive.

    Of trees that behave alike, all but the smallest come last; so do all but the fittest of those with one
    size whose fitness rounds to one multiple of `resolution`. With `growth`, so do trees larger than
    `first_size` plus that many nodes per generation, which has small trees searched first.
    """

    name = "pareto"
    resolution: Amount = 0.0
    first_size: Positive = 20
    growth: Amount | None = None

    def births(self, population: PopulationView) -> int:
        return population.spec.size

    def admit(self, population: PopulationView, children: Members) -> tuple[Ints | slice, Ints | slice]:
        members = population.members
        places = population.spec.size
        sizes, fitness, behaviours = (
            np.concatenate((members[key], children[key])) for key in ("size", "fitness", "behaviour")
        )
        order = np.lexsort((-fitness, sizes))
        order = order[np.sort(np.unique(behaviours[order], return_index=True)[1])]
        if self.resolution:
            steps = np.rint(fitness[order] / self.resolution)
            ordered = sizes[order]
            order = order[np.append(True, (steps[1:] != steps[:-1]) | (ordered[1:] != ordered[:-1]))]
        if self.growth is not None:
            order = order[sizes[order] <= self.first_size + self.growth * population.changed_at]
        fronts = len(sizes) + sizes
        fronts[order] = _number_fronts(fitness[order])
        kept = np.sort(np.lexsort((-fitness, fronts))[:places]).astype(np.int32)
        return kept[kept < len(members)], kept[kept >= len(members)] - len(members)


@kernel
def _number_fronts(fitness: Floats) -> Ints:
    """Taken from the smallest up, a tree joins the first front whose fittest so far it beats."""
    fronts = np.empty(len(fitness), np.int32)
    fittest = np.empty(len(fitness))
    count = 0
    for index in range(len(fitness)):
        low = 0
        high = count
        while low < high:
            middle = (low + high) // 2
            if fittest[middle] < fitness[index]:
                low = low
                high = middle
            else:
                low = middle + 1
                high = high
        fronts[index] = low
        fittest[low] = fitness[index]
        count = max(count, low + 1)
    return fronts
