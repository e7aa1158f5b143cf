"""A suite of own problems. Each family is a function from a size to a `CustomProblem`.

The default set-up was tuned on the families marked `tuned`, and only measured on the others.
"""

from collections.abc import Callable
from typing import NamedTuple

import mgp_logic as mgp

from . import agents, boolean, polynomials, programs, royal, scheduling, strings


class Family(NamedTuple):
    problem: Callable[[int], mgp.CustomProblem]
    sizes: tuple[int, ...]  # from small to large
    tuned: bool


FAMILIES = {
    "ant": Family(agents.ant, (11, 24, 38, 55, 89), tuned=True),
    "royal_tree": Family(royal.royal_tree, (2, 3, 4, 5), tuned=True),
    "parity": Family(boolean.parity, (2, 3, 4, 5, 6), tuned=True),
    "equality": Family(boolean.equality, (1, 2, 3, 4, 5), tuned=True),
    "sum_of_powers": Family(polynomials.sum_of_powers, (3, 4, 6, 9, 14), tuned=True),
    "dot_product": Family(polynomials.dot_product, (1, 2, 3, 4, 6), tuned=True),
    "largest": Family(programs.largest, (2, 3, 4, 5), tuned=True),
    "spelling": Family(strings.spelling, (4, 8, 16, 32), tuned=True),
    "lawnmower": Family(agents.lawnmower, (4, 6, 8, 10, 12), tuned=False),
    "majority": Family(boolean.majority, (3, 5, 7, 9), tuned=False),
    "comparator": Family(boolean.comparator, (1, 2, 3, 4, 5), tuned=False),
    "multiplexer": Family(boolean.multiplexer, (3, 6, 11), tuned=False),
    "squared_distance": Family(polynomials.squared_distance, (1, 2, 3, 4), tuned=False),
    "count_positive": Family(programs.count_positive, (1, 2, 3, 4, 6), tuned=False),
    "initials": Family(strings.initials, (1, 2, 3, 5, 8), tuned=False),
    "dispatching": Family(scheduling.dispatching, (1, 2, 3, 5, 8), tuned=False),
}
