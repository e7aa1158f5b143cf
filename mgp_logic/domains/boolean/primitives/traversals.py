"""Goal-directed primitives that go through a whole Boolean subtree, and carry its goal from node to node."""

from collections.abc import Mapping
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from mgp_logic.compiled.arrays import Layout, WordTable
from mgp_logic.compiled.kernel import callback, inlined, subroutine
from mgp_logic.compiled.random import draw_below
from mgp_logic.compiled.struct import Struct
from mgp_logic.domains.boolean.goals import (
    BooleanGoal,
    aim,
    copy_words,
    errors_of,
    keep_right_rows,
    narrow,
    past_limits,
    put,
)
from mgp_logic.domains.boolean.parts import as_part, node_of
from mgp_logic.domains.boolean.values import value_of
from mgp_logic.operators.cursors import MachineState, focus_of, frame_of, give, sources_of
from mgp_logic.operators.vocabulary import Meaning, plugin
from mgp_logic.terms.store import NONE, Store, arity_of, child_of, digest_of, size_of, symbol_of, with_child

# A node, what stands in its place in the other tree, the operand being visited, and how many are left to visit.
STEP = np.dtype([("node", "i8"), ("rival", "i8"), ("place", "i8"), ("left", "i8")], align=True)


class Path(Struct):
    """The way from the cursor down to the node being visited, with a step and a goal per level."""

    goal: BooleanGoal
    store: Store
    steps: Annotated[NDArray[np.void], Layout(STEP)]
    on: WordTable
    off: WordTable
    visits: int

    def __init__(self, goal: BooleanGoal):
        self.goal = goal
        self.store = goal.pool.values.store
        self.steps = np.zeros(goal.max_depth + 1, STEP)
        self.on, self.off = np.empty((2, len(self.steps), len(goal.on)), np.uint64)


@inlined
def _begin(path: Path) -> None:
    path.visits = 0
    copy_words(path.goal.on, path.on[0])
    copy_words(path.goal.off, path.off[0])


@inlined
def _arrive(machine: MachineState, path: Path, level: int, node: int, rival: int, operands: int) -> None:
    """Stand on a node, to visit this many of its operands, from a random one on."""
    step = path.steps[level]
    step["node"] = node
    step["rival"] = rival
    step["left"] = operands
    step["place"] = draw_below(machine.stream, operands)
    path.visits += 1


@subroutine
def _next_operand(path: Path, level: int) -> int:
    """The next operand that is worth a visit, with its goal set on the level below; or `NONE`."""
    store = path.store
    step = path.steps[level]
    while step["left"] and path.visits < path.goal.visits and level + 1 < len(path.steps):
        if step["place"] + 1 < arity_of(store, step["node"]):
            place = step["place"] + 1
        else:
            place = 0
        step["left"] -= 1
        step["place"] = place
        child = child_of(store, step["node"], place)
        other = child_of(store, step["rival"], place)
        if digest_of(store, child) != digest_of(store, other) and (other or arity_of(store, child)):
            copy_words(path.on[level], path.on[level + 1])
            copy_words(path.off[level], path.off[level + 1])
            narrow(path.goal, step["node"], place, path.on[level + 1], path.off[level + 1])
            return child
    return NONE


@inlined
def _replace_operand(path: Path, level: int, operand: int) -> None:
    step = path.steps[level]
    if child_of(path.store, step["node"], step["place"]) != operand:
        step["node"] = with_child(path.store, step["node"], step["place"], operand)


@subroutine
def _without_top(machine: MachineState, path: Path, level: int, node: int) -> int:
    """An operand or its negation, if one meets the goal and is smaller; or else the node."""
    store = path.store
    values = path.goal.pool.values
    parts = path.goal.pool.parts
    on = path.on[level]
    off = path.off[level]
    best = node
    for place in range(arity_of(store, node)):
        child = child_of(store, node, place)
        value = values.table[value_of(values, child)]
        wrong = np.uint64(0)
        right = np.uint64(0)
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
def _tidy(machine: MachineState, path: Path, _argument: int) -> int:
    """On the way down, drop each gate that its goal does not need."""
    rejection = aim(machine, path.goal, 0)
    if rejection:
        return rejection
    keep_right_rows(path.goal)
    _begin(path)
    level = 0
    node = focus_of(machine, 0)
    while True:
        before = NONE
        while node != before:
            before = node
            node = _without_top(machine, path, level, node)
        _arrive(machine, path, level, node, NONE, arity_of(path.store, node))
        node = _next_operand(path, level)
        while not node:
            if not level:
                return put(machine, path.steps[0]["node"])
            level -= 1
            _replace_operand(path, level, path.steps[level + 1]["node"])
            node = _next_operand(path, level)
        level += 1


@subroutine
def _better(machine: MachineState, path: Path, level: int) -> int:
    """Of a step's node and its rival, the one with fewer errors, and then with fewer nodes."""
    node = path.steps[level]["node"]
    rival = path.steps[level]["rival"]
    # Grafts may have made it too large to evaluate.
    if past_limits(machine, node, 0):
        return int(rival)
    machine.probes += 1
    on = path.on[level]
    off = path.off[level]
    gain = errors_of(path.goal, node, on, off) - errors_of(path.goal, rival, on, off)
    is_smaller = size_of(path.store, rival) < size_of(path.store, node)
    if gain > 0 or (gain == 0 and is_smaller):
        return int(rival)
    return int(node)


@callback
def _merge(machine: MachineState, path: Path, _argument: int) -> int:
    """Follow both trees down as long as their gates agree. On the way up, keep the better at each node."""
    rejection = past_limits(machine, focus_of(machine, 0), 0) or aim(machine, path.goal, 1)
    if rejection:
        return rejection
    _begin(path)
    store = path.store
    level = 0
    node = focus_of(machine, 1)
    rival = focus_of(machine, 0)
    while True:
        is_alike = symbol_of(store, node) == symbol_of(store, rival)
        _arrive(machine, path, level, node, rival, arity_of(store, node) if is_alike else 0)
        node = _next_operand(path, level)
        while not node:
            best = _better(machine, path, level)
            if not level:
                borrowed = 0
                if best != focus_of(machine, 1):
                    borrowed = sources_of(machine, 0)
                give(machine, 2, best, frame_of(machine, 1), sources_of(machine, 1) | borrowed)
                return 0
            level -= 1
            _replace_operand(path, level, best)
            node = _next_operand(path, level)
        rival = child_of(store, path.steps[level]["rival"], path.steps[level]["place"])
        level += 1


def meanings(goal: BooleanGoal) -> Mapping[str, Meaning]:
    path = Path(goal)
    return {"tidy": plugin(_tidy, path), "merge": plugin(_merge, path)}
