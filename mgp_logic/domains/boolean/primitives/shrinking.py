"""Goal-directed primitives that change a Boolean formula and keep every row that it has right."""

from collections.abc import Mapping

import numpy as np

from mgp_logic.compiled.arrays import Ints, Words
from mgp_logic.compiled.kernel import callback, inlined
from mgp_logic.compiled.random import draw_below
from mgp_logic.compiled.struct import Struct
from mgp_logic.domains.boolean.gate_recipes import AND, FIRST, TRUE
from mgp_logic.domains.boolean.goals import (
    BooleanGoal,
    aim,
    draw_factor,
    keep_right_rows,
    probe,
    put,
)
from mgp_logic.domains.boolean.parts import as_part, cheapest_way, join
from mgp_logic.domains.boolean.pool import BooleanPool, hits_on, word_of
from mgp_logic.operators.cursors import MachineState, focus_of
from mgp_logic.operators.vocabulary import Meaning, plugin
from mgp_logic.terms.store import size_of


class Simplifier(Struct):
    """The search for the smallest term, or product of two, that meets a goal.

    With `negated` it seeks a product for the negated goal, which is a sum for the goal itself.
    """

    goal: BooleanGoal
    keepers: Ints  # the parts that are true on all the rows where the product must be
    factors: Ints  # those of them that are also false on some of the other rows, and small enough
    # The best so far is a function of two parts. It was drawn from `ties` candidates of its size.
    size: int
    function: int
    first: int
    second: int
    ties: int

    def __init__(self, goal: BooleanGoal):
        self.goal = goal
        self.keepers, self.factors = np.zeros((2, 2 * goal.pool.capacity), np.int32)


@inlined
def _consider(
    machine: MachineState, best: Simplifier, size: int, function: int, first: int, second: int
) -> None:
    if size <= best.size:
        best.ties = best.ties + 1 if size == best.size else 1
        best.size = size
        if not draw_below(machine.stream, best.ties):
            best.function = function
            best.first = first
            best.second = second


@inlined
def _size_up_to_sign(pool: BooleanPool, part: int) -> int:
    return int(min(pool.parts.sizes[part], pool.parts.sizes[part ^ 1]))


@inlined
def _are_apart(goal: BooleanGoal, first: int, second: int, rows: Words) -> bool:
    for word in range(len(rows)):
        if rows[word] & word_of(goal.pool, first, word) & word_of(goal.pool, second, word):
            return False
    return True


@inlined
def _try_single_terms(machine: MachineState, best: Simplifier, negated: int) -> int:
    """Consider each part that meets the goal alone. List those that might with another, and return how many."""
    pool = best.goal.pool
    on_hits, on_count = hits_on(pool, 1 - negated)
    off_hits, off_count = hits_on(pool, negated)
    keepers = 0
    factors = 0
    for part in range(2 * pool.count):
        best.keepers[np.uint64(keepers)] = part
        keepers += on_hits[np.uint64(part)] == on_count
    for part in best.keepers[:keepers]:
        if not off_hits[part]:
            _consider(machine, best, pool.parts.sizes[part ^ negated], FIRST, part ^ negated, part ^ negated)
        elif off_hits[part] < off_count and _size_up_to_sign(pool, part) + 2 <= best.size:
            best.factors[factors] = part
            factors += 1
    return factors


@inlined
def _try_products(machine: MachineState, best: Simplifier, negated: int, count: int) -> None:
    goal = best.goal
    pool = goal.pool
    factors = best.factors[:count]
    off_hits, off_count = hits_on(pool, negated)
    function = AND ^ TRUE * negated
    turn = draw_below(machine.stream, count)
    tried = 0
    for index in range(count):
        first = factors[index - turn + count * (index < turn)]
        # Of two factors, one is false on at least half of the rows where their product must be.
        if 2 * off_hits[first] > off_count or tried == goal.simplify_factors:
            continue
        tried += 1
        room = best.size - 1 - _size_up_to_sign(pool, first)
        for second in factors:
            if _size_up_to_sign(pool, second) > room or off_hits[first] + off_hits[second] > off_count:
                continue
            machine.probes += 1
            if _are_apart(goal, first, second, goal.on if negated else goal.off):
                size = cheapest_way(pool.parts, function, first, second)[0]
                _consider(machine, best, size, function, first, second)


@callback
def _simplify(machine: MachineState, best: Simplifier, _argument: int) -> int:
    rejection = aim(machine, best.goal, 0)
    if rejection:
        return rejection
    keep_right_rows(best.goal)
    probe(machine, best.goal)
    best.size = size_of(machine.store, focus_of(machine, 0))
    best.ties = 0
    for negated in range(2):
        _try_products(machine, best, negated, _try_single_terms(machine, best, negated))
    if not best.ties:
        return 0
    return put(machine, join(best.goal.pool.parts, best.function, best.first, best.second))


@callback
def _guard(machine: MachineState, goal: BooleanGoal, _argument: int) -> int:
    rejection = aim(machine, goal, 0)
    if rejection:
        return rejection
    keep_right_rows(goal)
    factor, negated = draw_factor(machine, goal)
    if factor < 0:
        return 0
    subtree = as_part(goal.pool.parts, 0, focus_of(machine, 0)) ^ negated
    return put(machine, join(goal.pool.parts, AND ^ TRUE * negated, subtree, factor))


def meanings(goal: BooleanGoal) -> Mapping[str, Meaning]:
    return {"simplify": plugin(_simplify, Simplifier(goal)), "guard": plugin(_guard, goal)}
