"""How members compare on more than one measure: on fitness and size, or on several objectives."""

import numpy as np

from mgp_logic.compiled.arrays import Floats, FloatTable, Ints
from mgp_logic.compiled.kernel import inlined, kernel
from mgp_logic.problems.problem import Members

# Each class of sizes is 1.4 times as wide as the last. The first holds all trees of up to this size.
_SMALL = 7
_SIZE_CLASSES = 40


@kernel
def best_for_their_size(members: Members) -> Ints:
    """The position of the fittest member in each class of sizes, if no smaller class has one as fit.

    Of equals it is the smallest, and then the last.
    """
    best = np.full(_SIZE_CLASSES, -1, np.int32)
    for index in range(len(members)):
        fitness = members[index]["fitness"]
        size = members[index]["size"]
        kind = int(2 * np.log2(max(size, _SMALL))) - int(2 * np.log2(_SMALL))
        rival = members[best[kind]]
        if (
            best[kind] < 0
            or fitness > rival["fitness"]
            or (fitness == rival["fitness"] and size <= rival["size"])
        ):
            best[kind] = index
    count = 0
    for place in best:
        if place >= 0 and (not count or members[place]["fitness"] > members[best[count - 1]]["fitness"]):
            best[count] = place
            count += 1
    return best[:count]


def pareto_standing(objectives: FloatTable) -> Floats:
    """A number per row that orders them as NSGA-II does: by front, and in a front by distance to neighbours.

    Lower objectives are better, and so is a higher standing.
    """
    values = np.clip(objectives, -1e300, 1e300)
    fronts = _number_fronts(values, np.lexsort(values.T).astype(np.int32))
    room = np.zeros(len(values))
    for column in values.T:
        order = np.lexsort((column, fronts))
        inner = fronts[order[2:]] == fronts[order[:-2]]
        gaps = np.full(len(order), values.shape[1], np.float64)
        span = np.ptp(column[fronts == 0]) or 1.0
        gaps[1:-1][inner] = np.minimum(column[order[2:]] - column[order[:-2]], span)[inner] / span
        room[order] += gaps
    return np.asarray(room / (room + 1) - fronts)


@inlined
def _dominates(values: FloatTable, one: int, other: int) -> bool:
    better = False
    for column in range(values.shape[1]):
        if values[one, column] > values[other, column]:
            return False
        better |= values[one, column] < values[other, column]
    return better


@kernel
def _number_fronts(values: FloatTable, order: Ints) -> Ints:
    """In lexicographic order, a row comes after all that dominate it."""
    fronts = np.zeros(len(order), np.int32)
    for place in range(len(order)):
        row = order[place]
        for earlier in order[:place]:
            if fronts[earlier] >= fronts[row] and _dominates(values, earlier, row):
                fronts[row] = fronts[earlier] + 1
    return fronts
