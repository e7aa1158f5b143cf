"""Admission that never loses a good tree, and spends no place on a behaviour that it has already."""

from dataclasses import dataclass

import numpy as np

from mgp_logic.compiled.arrays import Ints
from mgp_logic.evolution.objectives import best_for_their_size, pareto_standing
from mgp_logic.evolution.population_state import join
from mgp_logic.evolution.strategies import Admission, PopulationView
from mgp_logic.problems.problem import Members


@dataclass(frozen=True)
class Fittest(Admission):
    """Members and as many children compete, and the fittest survive, one for each behaviour.

    Of trees that behave alike the smallest survives, so nothing grows without a reason. The others only fill
    places that are left, the newest first, which lets a search drift over a plateau. A tree that is the
    best for its size survives too. With several objectives, the fittest are the first Pareto fronts.
    """

    name = "fittest"

    def births(self, population: PopulationView) -> int:
        return population.spec.size

    def admit(self, population: PopulationView, children: Members) -> tuple[Ints | slice, Ints | slice]:
        old, places = len(population.members), population.spec.size
        pool = join([population.members, children])
        # The newest come first, and stable sorting lets them win ties.
        newest = pool[::-1]
        order = np.lexsort((newest["size"], newest["behaviour"]))
        behaviours, is_repeat = newest["behaviour"][order], np.zeros(len(pool), np.bool_)
        is_repeat[order[1:]] = behaviours[1:] == behaviours[:-1]
        objectives = population.objectives(newest)
        rank = np.where(
            is_repeat, 0, -(newest["fitness"] if objectives is None else pareto_standing(objectives))
        )
        if objectives is None and places > 1:
            rank[len(pool) - 1 - best_for_their_size(pool)[-(places // 2) :]] = -np.inf
        kept = np.sort(len(pool) - 1 - np.lexsort((rank, is_repeat))[:places]).astype(np.int32)
        staying = int(np.searchsorted(kept, old))
        return kept[:staying], kept[staying:] - old
