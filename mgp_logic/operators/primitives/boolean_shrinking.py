"""Goal-directed primitives that change a Boolean formula and keep every row that it has right."""

from collections.abc import Mapping

import numpy as np

from mgp_logic.compiled.arrays import Words
from mgp_logic.compiled.kernel import callback, inlined, kernel
from mgp_logic.compiled.random import draw_below
from mgp_logic.operators.boolean_goals import (
    Goal,
    aim,
    copy_words,
    draw_factor,
    goal_for,
    keep_right_rows,
    narrow,
    probe,
    put,
)
from mgp_logic.operators.cursors import MachineState, focus_of
from mgp_logic.operators.goals import Meaning, goal_meanings
from mgp_logic.operators.vocabulary import Target, plugin
from mgp_logic.problems.boolean_parts import as_part, cheapest_way, join, node_of
from mgp_logic.problems.boolean_pool import PooledDomain, word_of
from mgp_logic.problems.boolean_values import value_of
from mgp_logic.problems.gate_recipes import AND, FIRST, TRUE
from mgp_logic.terms.store import arity_of, child_of, size_of, with_child

MAX_FIRST_FACTORS = 48
MAX_VISITS = 256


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


@kernel
def _without_top(machine: MachineState, goal: Goal, node: int, on: Words, off: Words) -> int:
    """An operand or its negation, if one meets the goal and is smaller; or else the node."""
    store, values, parts = machine.store, goal.pool.values, goal.pool.parts
    best = node
    for place in range(arity_of(store, node)):
        child = child_of(store, node, place)
        value, wrong, right = values.table[value_of(values, child)], np.uint64(0), np.uint64(0)
        for word in range(len(on)):
            wrong |= on[word] & ~value[word] | off[word] & value[word]
            right |= on[word] & value[word] | off[word] & ~value[word]
        machine.probes += 1
        if not wrong or not right:
            part = as_part(parts, 0, child) + (wrong != 0)
            if parts.sizes[part] < size_of(store, best):
                best = node_of(parts, part)
    return best


@callback
def _tidy(machine: MachineState, goal: Goal, _argument: int) -> int:
    rejection = aim(machine, goal, 0)
    if rejection:
        return rejection
    keep_right_rows(goal)
    # Per level: a gate, the place that is being visited, and how many of its places are left.
    store, levels, path = machine.store, goal.levels, machine.scratch
    copy_words(goal.on, levels[0])
    copy_words(goal.off, levels[1])
    node, level, visits = focus_of(machine, 0), 0, 0
    while True:
        while visits < MAX_VISITS:
            visits += 1
            before, node = node, _without_top(machine, goal, node, levels[2 * level], levels[2 * level + 1])
            if node == before:
                break
        arity = arity_of(store, node)
        place, left = draw_below(machine.stream, arity), arity
        while True:
            place = place + 1 if place + 1 < arity else 0
            if left and visits < MAX_VISITS and 2 * level + 2 < len(levels):
                left -= 1
                if arity_of(store, child_of(store, node, place)):
                    break
            elif level:
                level -= 1
                parent, place, left = path[3 * level], path[3 * level + 1], path[3 * level + 2]
                node = (
                    parent
                    if child_of(store, parent, place) == node
                    else with_child(store, parent, place, node)
                )
                arity = arity_of(store, node)
            else:
                return put(machine, node)
        path[3 * level], path[3 * level + 1], path[3 * level + 2] = node, place, left
        level += 1
        copy_words(levels[2 * level - 2], levels[2 * level])
        copy_words(levels[2 * level - 1], levels[2 * level + 1])
        narrow(goal, node, place, levels[2 * level], levels[2 * level + 1])
        node = child_of(store, node, place)


@goal_meanings(PooledDomain)
def _shrinking(target: Target) -> Mapping[str, Meaning]:
    goal = goal_for(target)
    return {"simplify": plugin(_simplify, goal), "guard": plugin(_guard, goal), "tidy": plugin(_tidy, goal)}
