"""Admission that never loses a good tree, and spends no place on a behaviour that it has already."""

from dataclasses import dataclass

import numpy as np

from mgp_logic.compiled.arrays import Floats, Ints, Longs
from mgp_logic.compiled.hash_table import enter, new_table
from mgp_logic.compiled.kernel import kernel
from mgp_logic.evolution.members import join
from mgp_logic.evolution.strategies.bases import Admission, PopulationView
from mgp_logic.evolution.strategies.objectives import best_for_their_size, pareto_standing
from mgp_logic.problems.problem import Members

_LAST_DISTINCT = float(np.finfo(np.float64).max)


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
        old = len(population.members)
        places = population.spec.size
        pool = join([population.members, children])
        # The newest come first, and stable sorting lets them win ties.
        objectives = population.objectives(pool[::-1])
        if objectives is None:
            ranks = _ranks(pool, -pool["fitness"], places // 2)
        else:
            ranks = _ranks(pool, -pareto_standing(objectives)[::-1], 0)
        return _survivors(ranks[::-1].argsort(kind="stable"), old, places)


@kernel
def _ranks(pool: Members, ranks: Floats, most_for_size: int) -> Floats:
    """Put some of the best for their size first, and last all but the smallest and newest of each behaviour."""
    for index in range(len(ranks)):
        ranks[index] = min(ranks[index], _LAST_DISTINCT)
    best = best_for_their_size(pool)
    for index in best[max(len(best) - most_for_size, 0) :]:
        ranks[index] = -np.inf
    behaviours = new_table(len(pool))
    holders = np.empty(len(behaviours), np.int32)
    for index in range(len(pool)):
        slot, is_new = enter(behaviours, pool[index]["behaviour"])
        if is_new:
            holders[slot] = index
        elif pool[index]["size"] <= pool[holders[slot]]["size"]:
            ranks[holders[slot]] = np.inf
            holders[slot] = index
        else:
            ranks[index] = np.inf
    return ranks


@kernel
def _survivors(order: Longs, old: int, places: int) -> tuple[Ints, Ints]:
    """The first of an order that counts back from the newest, as positions among the members and the children."""
    is_kept = np.zeros(len(order), np.bool_)
    for back in order[:places]:
        is_kept[len(order) - 1 - back] = True
    kept = np.empty(min(places, len(order)), np.int32)
    count = 0
    staying = 0
    for index in range(len(order)):
        if is_kept[index]:
            kept[count] = index if index < old else index - old
            count += 1
            staying += index < old
    return kept[:staying], kept[staying:]
