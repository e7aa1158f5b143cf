"""Admission that keeps a population's size: children replace all of it, or its worst part."""

from dataclasses import dataclass

import numpy as np

from mgp_logic.compiled.arrays import Ints
from mgp_logic.evolution.settings import Share
from mgp_logic.evolution.strategies.bases import Admission, PopulationView
from mgp_logic.problems.problem import Members


@dataclass(frozen=True)
class Generational(Admission):
    """Children replace every member but the population's `elitism` best. Smaller trees win ties."""

    name = "generational"

    def births(self, population: PopulationView) -> int:
        return population.spec.size - population.spec.elitism

    def admit(self, population: PopulationView, children: Members) -> tuple[Ints | slice, Ints | slice]:
        members = population.members
        places = population.spec.size - len(children)
        if places <= 0:
            return slice(0), slice(None)
        best = np.lexsort((members["size"], -members["fitness"]))[:places]
        return np.sort(best).astype(np.int32), slice(None)


@dataclass(frozen=True)
class ReplaceWorst(Generational):
    """Children replace the worst `share` of the members, and at least one."""

    name = "replace-worst"
    share: Share = 0.25

    def births(self, population: PopulationView) -> int:
        return min(max(round(self.share * population.spec.size), 1), super().births(population))
