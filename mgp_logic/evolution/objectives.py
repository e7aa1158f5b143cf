"""How members compare where a problem has several objectives."""

import numpy as np

from mgp_logic.compiled.arrays import Floats, FloatTable, Ints
from mgp_logic.compiled.kernel import inlined, kernel


def pareto_standing(objectives: FloatTable) -> Floats:
    """A number per row that orders them as NSGA-II does: by front, and in a front by distance to neighbours.

    Lower objectives are better, and so is a higher standing.
    """
    values = np.clip(objectives, -1e300, 1e300)
    fronts, room = _number_fronts(values, np.lexsort(values.T).astype(np.int32)), np.zeros(len(values))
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
