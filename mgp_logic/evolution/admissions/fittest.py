"""Admission that never loses a good tree, and spends no place on a behaviour that it has already."""

from dataclasses import dataclass

import numpy as np

from mgp_logic.compiled.arrays import Ints
from mgp_logic.evolution.objectives import pareto_standing
from mgp_logic.evolution.population_state import join
from mgp_logic.evolution.strategies import Admission, PopulationView
from mgp_logic.problems.problem import Members


@dataclass(frozen=True)
class Fittest(Admission):
    """Members and as many children compete, and the fittest survive, one for each behaviour.

    Of trees that behave alike the smallest survives, so nothing grows without a reason. The others only fill
    places that are left, the newest first, which lets a search drift over a plateau. With several objectives,
    the fittest are the first Pareto fronts.
    """

    name = "fittest"

    def births(self, population: PopulationView) -> int:
        return population.spec.size

    def admit(self, population: PopulationView, children: Members) -> tuple[Ints | slice, Ints | slice]:
        old, places = len(population.members), population.spec.size
        # The newest come first, and stable sorting lets them win ties.
        pool = join([population.members, children])[::-1]
        order = np.lexsort((pool["size"], pool["behaviour"]))
        behaviours, is_repeat = pool["behaviour"][order], np.zeros(len(pool), np.bool_)
        is_repeat[order[1:]] = behaviours[1:] == behaviours[:-1]
        objectives = population.objectives(pool)
        standing = pool["fitness"] if objectives is None else pareto_standing(objectives)
        best = np.lexsort((np.where(is_repeat, 0, -standing), is_repeat))[:places]
        kept = np.sort(len(pool) - 1 - best).astype(np.int32)
        staying = int(np.searchsorted(kept, old))
        return kept[:staying], kept[staying:] - old
