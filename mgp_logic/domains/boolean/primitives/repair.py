"""Goal-directed primitives that make a Boolean formula right on more rows."""

from collections.abc import Mapping

import numpy as np

from mgp_logic.compiled.arrays import Words
from mgp_logic.compiled.bits import count_ones
from mgp_logic.compiled.kernel import callback, inlined, subroutine
from mgp_logic.compiled.random import draw_fraction
from mgp_logic.domains.boolean.gate_recipes import AND, OR, TRUE
from mgp_logic.domains.boolean.goals import (
    NO_ROW,
    BooleanGoal,
    aim,
    best_fit,
    best_part,
    draw_factor,
    draw_wrong_row,
    errors_of,
    has_row,
    negate_goal,
    past_limits,
    probe,
    put,
    read_value,
)
from mgp_logic.domains.boolean.parts import UNAVAILABLE, as_part, cheapest_way, join, node_of
from mgp_logic.domains.boolean.pool import spread, word_of
from mgp_logic.domains.boolean.values import gate, masks_of, value_of
from mgp_logic.operators.cursors import (
    ROOT,
    MachineState,
    draw_node,
    enter,
    focus_of,
    frame_of,
    give,
    level_of,
    sources_of,
    whole_tree,
)
from mgp_logic.operators.outcomes import FAILED
from mgp_logic.operators.vocabulary import Meaning, plugin
from mgp_logic.problems.subterms import list_subterms
from mgp_logic.terms.store import NONE, arity_of, child_of, depth_of, size_of, symbol_of

# Shares of the rows become whole costs on this scale.
_WHOLE = 2**30
# A tree counts as bushy up to this many times the depth of a balanced one.
_BUSHY_DEPTH = 2


@inlined
def _gate_on_bits(goal: BooleanGoal, symbol: int, bits: int) -> int:
    """A gate's value, where bit n of `bits` is operand n."""
    masks = masks_of(goal.pool.values, symbol)
    return int(gate(masks, spread(bits), spread(bits >> 1), spread(bits >> 2)) != 0)


@inlined
def _chance_of(excess_depth: int) -> float:
    """A gate at the cursor pushes the subtree up, so places on overlong branches are less likely."""
    return 1 / (1 << min(max(excess_depth, 0), 60))


@callback
def _seek(machine: MachineState, goal: BooleanGoal, _argument: int) -> int:
    store = machine.store
    values = goal.pool.values
    node, sources = whole_tree(machine, 0)
    give(machine, 1, node, ROOT, sources)
    rejection = aim(machine, goal, 0)
    if rejection:
        return rejection
    row = draw_wrong_row(machine, goal)
    frame = ROOT
    chances = 0.0
    if row == NO_ROW:
        node, frame = draw_node(machine, node, sources)
        give(machine, 1, node, frame, sources)
        return 0
    bushy_depth = int(_BUSHY_DEPTH * np.log2(size_of(store, node)))
    while True:
        chance = _chance_of(level_of(machine, frame) + depth_of(store, node) - bushy_depth)
        chances += chance
        if draw_fraction(machine.stream) * chances < chance:
            give(machine, 1, node, frame, sources)
        symbol = symbol_of(store, node)
        bits = 0
        chosen = -1
        total = 0.0
        for place in range(arity_of(store, node)):
            bits |= has_row(values.table[value_of(values, child_of(store, node, place))], row) << place
            machine.probes += 1
        for place in range(arity_of(store, node)):
            if _gate_on_bits(goal, symbol, bits) != _gate_on_bits(goal, symbol, bits ^ 1 << place):
                child = child_of(store, node, place)
                excess = level_of(machine, frame) + depth_of(store, child) - bushy_depth
                weight = size_of(store, child) * _chance_of(excess)
                total += weight
                if draw_fraction(machine.stream) * total < weight:
                    chosen = place
        if chosen < 0:
            return 0
        frame = enter(machine, node, frame, chosen, sources)
        node = child_of(store, node, chosen)


@callback
def _fit(machine: MachineState, goal: BooleanGoal, _argument: int) -> int:
    rejection = aim(machine, goal, 0)
    if rejection:
        return rejection
    part = best_fit(machine, goal, draw_wrong_row(machine, goal))
    if part >= 0:
        return put(machine, node_of(goal.pool.parts, part))
    return 0


@callback
def _fit_pair(machine: MachineState, goal: BooleanGoal, _argument: int) -> int:
    rejection = aim(machine, goal, 0)
    if rejection:
        return rejection
    first, negated = draw_factor(machine, goal)
    if first < 0:
        return 0
    for word in range(len(goal.off)):
        goal.off[word] &= word_of(goal.pool, first, word)
    second = best_fit(machine, goal, NO_ROW)
    if second >= 0:
        return put(machine, join(goal.pool.parts, AND ^ TRUE * negated, first, second))
    return 0


@subroutine
def _product(machine: MachineState, goal: BooleanGoal, row: int) -> int:
    """A product of parts that holds on the row, on much of `on` and nowhere on `off`, as a part; or -1."""
    pool = goal.pool
    product = -1
    for _ in range(goal.cover_factors):
        probe(machine, goal)
        costs = _WHOLE // pool.on_count, _WHOLE // max(pool.off_count, 1), _WHOLE // goal.nodes_per_cover
        factor = best_part(machine, goal, costs, row, max(pool.off_count - 1, 0))
        if factor < 0:
            return -1
        if product < 0:
            product = factor
        else:
            node = join(pool.parts, AND ^ TRUE * goal.negated, product, factor)
            if not node:
                return -1
            product = as_part(pool.parts, 1, node) ^ goal.negated
        if not pool.off_hits[factor]:
            return product
        for word in range(len(goal.on)):
            goal.on[word] &= word_of(pool, factor, word)
            goal.off[word] &= word_of(pool, factor, word)
    return -1


@callback
def _add_term(machine: MachineState, goal: BooleanGoal, breaks_nothing: int) -> int:
    """Mend a wrong row by a sum with the subtree. Where the row should be false, all is negated."""
    rejection = aim(machine, goal, 0)
    if rejection:
        return rejection
    row = draw_wrong_row(machine, goal)
    parts = goal.pool.parts
    if row == NO_ROW:
        return 0
    negated = int(has_row(goal.off, row))
    if negated:
        negate_goal(goal)
    for word in range(len(goal.on)):
        goal.on[word] &= ~goal.held[word]
        goal.off[word] &= ~goal.held[word]
    if breaks_nothing:
        term = _product(machine, goal, row)
    else:
        term = best_fit(machine, goal, row)
    if term < 0:
        return 0
    subtree = as_part(parts, 0, focus_of(machine, 0)) ^ negated
    return put(machine, join(parts, OR ^ TRUE * negated, subtree, term))


@callback
def _fit_from(machine: MachineState, goal: BooleanGoal, _argument: int) -> int:
    rejection = past_limits(machine, focus_of(machine, 1), 0) or aim(machine, goal, 0)
    if rejection:
        return rejection
    pool = goal.pool
    goal.donor[0] = focus_of(machine, 1)
    count = list_subterms(pool.walk, machine.stream, goal.donor, goal.donor_subterms)
    least = 2**62
    best = NONE
    for index in range(count):
        node = pool.walk.found[index]
        cost = errors_of(goal, node, goal.on, goal.off) * goal.nodes_per_error + size_of(machine.store, node)
        if cost < least:
            least = cost
            best = node
    machine.probes += count
    give(machine, 2, best, frame_of(machine, 0), sources_of(machine, 1))
    return 0


@subroutine
def _gain(goal: BooleanGoal, other: Words, case: int) -> int:
    """The rows mended less those broken, if a gate is true where the subtree and `other` are the bits of `case`."""
    gain = 0
    for word in range(len(other)):
        rows = (goal.held[word] ^ spread(~case)) & (other[word] ^ spread(~case >> 1))
        gain += count_ones(rows & goal.on[word]) - count_ones(rows & goal.off[word])
    return gain


@callback
def _best_gate(machine: MachineState, goal: BooleanGoal, _argument: int) -> int:
    rejection = past_limits(machine, focus_of(machine, 0), 0) or aim(machine, goal, 1)
    if rejection:
        return rejection
    parts = goal.pool.parts
    other = goal.operands[1]
    read_value(goal.pool.values, focus_of(machine, 0), other)
    gains = _gain(goal, other, 0), _gain(goal, other, 1), _gain(goal, other, 2), _gain(goal, other, 3)
    first = as_part(parts, 0, focus_of(machine, 1))
    second = as_part(parts, 1, focus_of(machine, 0))
    least = 2**62
    best = 0
    for function in range(16):
        cost = size = cheapest_way(parts, function, first, second)[0]
        for case in range(4):
            cost -= (function >> case & 1) * gains[case] * goal.nodes_per_error
        if size < UNAVAILABLE and cost < least:
            least = cost
            best = function
    machine.probes += 16
    node = join(parts, best, first, second)
    give(machine, 2, node, frame_of(machine, 1), sources_of(machine, 0) | sources_of(machine, 1))
    return 0 if node else FAILED


def meanings(goal: BooleanGoal) -> Mapping[str, Meaning]:
    return {
        "seek": plugin(_seek, goal),
        "fit": plugin(_fit, goal),
        "fit_pair": plugin(_fit_pair, goal),
        "fit_from": plugin(_fit_from, goal),
        "best_gate": plugin(_best_gate, goal),
        "patch": plugin(_add_term, goal, 0),
        "cover": plugin(_add_term, goal, 1),
    }
