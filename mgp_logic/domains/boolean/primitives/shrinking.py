"""Goal-directed primitives that change a Boolean formula and keep every row that it has right."""

from collections.abc import Mapping

import numpy as np

from mgp_logic.compiled.arrays import Words
from mgp_logic.compiled.kernel import callback, inlined
from mgp_logic.compiled.random import draw_below
from mgp_logic.domains.boolean.gate_recipes import AND, FIRST, TRUE
from mgp_logic.domains.boolean.goals import (
    Goal,
    aim,
    draw_factor,
    goal_for,
    keep_right_rows,
    probe,
    put,
)
from mgp_logic.domains.boolean.parts import as_part, cheapest_way, join
from mgp_logic.domains.boolean.pool import word_of
from mgp_logic.operators.cursors import MachineState, focus_of
from mgp_logic.operators.vocabulary import Meaning, Target, plugin
from mgp_logic.terms.store import size_of

MAX_FIRST_FACTORS = 48


@inlined
def _are_apart(goal: Goal, first: int, second: int, rows: Words) -> bool:
    for word in range(len(rows)):
        if rows[word] & word_of(goal.pool, first, word) & word_of(goal.pool, second, word):
            return False
    return True


@callback
def _simplify(machine: MachineState, goal: Goal, _argument: int) -> int:
    rejection = aim(machine, goal, 0)
    if rejection:
        return rejection
    keep_right_rows(goal)
    probe(machine, goal)
    pool, parts, listed, sizes = goal.pool, goal.pool.parts, goal.listed, goal.pool.parts.sizes
    least, best, ties = size_of(machine.store, focus_of(machine, 0)), (0, 0, 0), 0
    for negated in range(2):
        kept, shed = (pool.off_hits, pool.on_hits) if negated else (pool.on_hits, pool.off_hits)
        to_keep, to_shed = (pool.off_count, pool.on_count) if negated else (pool.on_count, pool.off_count)
        count = 0
        for part in range(2 * pool.count):
            listed[np.uint64(count)] = part
            count += kept[np.uint64(part)] == to_keep
        factors = 0
        for part in listed[:count]:
            if not shed[part] and sizes[part ^ negated] <= least:
                ties = ties + 1 if sizes[part ^ negated] == least else 1
                least = sizes[part ^ negated]
                if not draw_below(machine.stream, ties):
                    best = FIRST, part ^ negated, part ^ negated
            elif 0 < shed[part] < to_shed and min(sizes[part], sizes[part ^ 1]) + 2 <= least:
                listed[factors] = part
                factors += 1
        # Of two factors, one sheds at least half of the rows.
        turn, tried = draw_below(machine.stream, factors), 0
        for index in range(factors):
            first = listed[index - turn + factors * (index < turn)]
            if 2 * shed[first] > to_shed or tried == MAX_FIRST_FACTORS:
                continue
            tried += 1
            room = least - 1 - min(sizes[first], sizes[first ^ 1])
            for second in listed[:factors]:
                if min(sizes[second], sizes[second ^ 1]) > room or shed[first] + shed[second] > to_shed:
                    continue
                machine.probes += 1
                if _are_apart(goal, first, second, goal.on if negated else goal.off):
                    size = cheapest_way(parts, AND ^ TRUE * negated, first, second)[0]
                    if size <= least:
                        least, ties = size, ties + 1 if size == least else 1
                        if not draw_below(machine.stream, ties):
                            best = AND ^ TRUE * negated, int(np.int64(first)), int(np.int64(second))
    return put(machine, join(parts, best[0], best[1], best[2])) if ties else 0


@callback
def _guard(machine: MachineState, goal: Goal, _argument: int) -> int:
    rejection = aim(machine, goal, 0)
    if rejection:
        return rejection
    keep_right_rows(goal)
    factor, negated = draw_factor(machine, goal)
    if factor < 0:
        return 0
    subtree = as_part(goal.pool.parts, 0, focus_of(machine, 0)) ^ negated
    return put(machine, join(goal.pool.parts, AND ^ TRUE * negated, subtree, factor))


def meanings(target: Target) -> Mapping[str, Meaning]:
    goal = goal_for(target)
    return {"simplify": plugin(_simplify, goal), "guard": plugin(_guard, goal)}
