"""Goal-directed primitives that go through a whole Boolean subtree, and carry its goal from node to node."""

from collections.abc import Mapping

import numpy as np

from mgp_logic.compiled.arrays import Words
from mgp_logic.compiled.kernel import callback, kernel
from mgp_logic.compiled.random import draw_below
from mgp_logic.domains.boolean.goals import (
    Goal,
    aim,
    copy_words,
    errors_of,
    goal_for,
    keep_right_rows,
    narrow,
    past_limits,
    put,
)
from mgp_logic.domains.boolean.parts import as_part, node_of
from mgp_logic.domains.boolean.values import value_of
from mgp_logic.operators.cursors import MachineState, focus_of, frame_of, give, sources_of
from mgp_logic.operators.vocabulary import Meaning, Target, plugin
from mgp_logic.terms.store import NONE, arity_of, child_of, digest_of, size_of, symbol_of, with_child

MAX_VISITS = 256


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


@kernel
def _better(machine: MachineState, goal: Goal, node: int, rival: int, on: Words, off: Words) -> int:
    machine.probes += 1
    gain = errors_of(goal, node, on, off) - errors_of(goal, rival, on, off)
    is_smaller = size_of(machine.store, rival) < size_of(machine.store, node)
    return rival if gain > 0 or (gain == 0 and is_smaller) else node


@kernel
def _sweep(machine: MachineState, goal: Goal, node: int, rival: int) -> int:
    """The subtree after a walk through it, in a random order of operands.

    Without a rival, each gate is dropped if it can be, on the way up. With one, the walk follows both trees
    where they differ, and keeps the better on the way down.
    """
    # Per level, `path` has a gate, its rival, the place that is being visited, and how many places are left.
    store, levels, path, level, visits = machine.store, goal.levels, machine.scratch, 0, 0
    copy_words(goal.on, levels[0])
    copy_words(goal.off, levels[1])
    while True:
        before = NONE
        visits += 1
        while not rival and node != before:
            before, node = node, _without_top(machine, goal, node, levels[2 * level], levels[2 * level + 1])
        left = 0 if rival and symbol_of(store, rival) != symbol_of(store, node) else arity_of(store, node)
        place = draw_below(machine.stream, left)
        while True:
            if left and visits < MAX_VISITS and 2 * level + 2 < len(levels):
                place, left = (place + 1) * (place + 1 < arity_of(store, node)), left - 1
                child, other = child_of(store, node, place), child_of(store, rival, place)
                if digest_of(store, child) != digest_of(store, other) and (other or arity_of(store, child)):
                    break
                continue
            if rival:
                # Grafts may have made it too large for the domain to evaluate.
                fits = not past_limits(machine, node, 0)
                node = (
                    _better(machine, goal, node, rival, levels[2 * level], levels[2 * level + 1])
                    if fits
                    else rival
                )
            if not level:
                return node
            level -= 1
            parent, rival, place, left = (
                path[4 * level],
                path[4 * level + 1],
                path[4 * level + 2],
                path[4 * level + 3],
            )
            node = (
                parent if child_of(store, parent, place) == node else with_child(store, parent, place, node)
            )
        path[4 * level], path[4 * level + 1], path[4 * level + 2], path[4 * level + 3] = (
            node,
            rival,
            place,
            left,
        )
        level += 1
        copy_words(levels[2 * level - 2], levels[2 * level])
        copy_words(levels[2 * level - 1], levels[2 * level + 1])
        narrow(goal, node, place, levels[2 * level], levels[2 * level + 1])
        node, rival = child, other


@callback
def _tidy(machine: MachineState, goal: Goal, _argument: int) -> int:
    rejection = aim(machine, goal, 0)
    if rejection:
        return rejection
    keep_right_rows(goal)
    return put(machine, _sweep(machine, goal, focus_of(machine, 0), NONE))


@callback
def _merge(machine: MachineState, goal: Goal, _argument: int) -> int:
    rejection = past_limits(machine, focus_of(machine, 0), 0) or aim(machine, goal, 1)
    if rejection:
        return rejection
    node = _sweep(machine, goal, focus_of(machine, 1), focus_of(machine, 0))
    borrowed = sources_of(machine, 0) if node != focus_of(machine, 1) else 0
    give(machine, 2, node, frame_of(machine, 1), sources_of(machine, 1) | borrowed)
    return 0


def meanings(target: Target) -> Mapping[str, Meaning]:
    goal = goal_for(target)
    return {"tidy": plugin(_tidy, goal), "merge": plugin(_merge, goal)}
