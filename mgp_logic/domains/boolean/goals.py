"""The goal at a cursor in a Boolean formula, and the search of the pool for what meets it.

Pushing the target up the path leaves two sets of rows: `on`, where the subtree must be true for the formula
to be right, and `off`, where it must be false. On any other row it does not matter.
"""

import numpy as np

from mgp_logic.compiled.arrays import Ints, Words, WordTable
from mgp_logic.compiled.bits import count_ones, lowest_one
from mgp_logic.compiled.kernel import inlined, subroutine
from mgp_logic.compiled.random import draw_below, draw_fraction
from mgp_logic.compiled.struct import Struct
from mgp_logic.domains.boolean.parts import UNAVAILABLE
from mgp_logic.domains.boolean.pool import BooleanPool, fill, hits_on, measure, spread
from mgp_logic.domains.boolean.tuning import Tuning
from mgp_logic.domains.boolean.values import BooleanValues, gate, masks_of, value_of
from mgp_logic.operators.cursors import (
    MachineState,
    focus_of,
    frame_of,
    give,
    level_of,
    sources_of,
    trace_path,
)
from mgp_logic.operators.outcomes import FAILED, TOO_DEEP, TOO_LARGE
from mgp_logic.terms.store import arity_of, child_of, depth_of, size_of, symbol_of

NO_ROW = -1
_PART_BITS = 16


class BooleanGoal(Struct):
    pool: BooleanPool
    on: Words
    off: Words
    held: Words  # the value of the subtree at the cursor
    negated: int  # 1 if those three are negated, so that the tree will hold the negations of the parts found
    operands: WordTable  # the value of each operand of a gate
    donor: Ints  # one node, for a walk that takes an array
    max_depth: int
    # As in `Tuning`.
    nodes_per_error: int
    nodes_per_cover: int
    cover_factors: int
    donor_subterms: int
    simplify_factors: int
    visits: int

    def __init__(self, pool: BooleanPool, max_depth: int, tuning: Tuning):
        self.pool = pool
        self.max_depth = max_depth
        self.on, self.off, self.held = np.zeros((3, len(pool.value)), np.uint64)
        self.operands = np.zeros((3, len(pool.value)), np.uint64)
        self.donor = np.zeros(1, np.int32)
        self.nodes_per_error = tuning.nodes_per_error
        self.nodes_per_cover = tuning.nodes_per_cover
        self.cover_factors = tuning.cover_factors
        self.simplify_factors = tuning.simplify_factors
        self.donor_subterms = min(tuning.donor_subterms, pool.capacity)
        self.visits = tuning.visits


@inlined
def copy_words(source: Words, target: Words) -> None:
    for word in range(len(target)):
        target[word] = source[word]


@subroutine
def read_value(values: BooleanValues, node: int, value: Words) -> None:
    copy_words(values.table[value_of(values, node)], value)


@inlined
def past_limits(machine: MachineState, node: int, level: int) -> int:
    """The outcome for a tree that the domain must not be asked about, or 0."""
    if level + depth_of(machine.store, node) > machine.max_depth:
        return TOO_DEEP
    return TOO_LARGE if size_of(machine.store, node) > machine.max_size else 0


@subroutine
def narrow(goal: BooleanGoal, parent: int, place: int, on: Words, off: Words) -> None:
    """Turn the goal of a gate into that of one of its operands."""
    values = goal.pool.values
    store = values.store
    masks = masks_of(values, symbol_of(values.store, parent))
    for other in range(arity_of(store, parent)):
        if other != place:
            read_value(values, child_of(store, parent, other), goal.operands[other])
    is_a = spread(place == 0)
    is_b = spread(place == 1)
    is_c = spread(place == 2)
    first = goal.operands[0]
    second = goal.operands[1]
    third = goal.operands[2]
    for word in range(len(on)):
        a = first[word] & ~is_a
        b = second[word] & ~is_b
        c = third[word] & ~is_c
        if_false = gate(masks, a, b, c)
        matters = if_false ^ gate(masks, a | is_a, b | is_b, c | is_c)
        turned = (on[word] | off[word]) & if_false
        on[word] = (on[word] ^ turned) & matters
        off[word] = (off[word] ^ turned) & matters


@subroutine
def aim(machine: MachineState, goal: BooleanGoal, back: int) -> int:
    """Set the goal at an argument's cursor. Return 0, or the outcome for a tree that is past the limits."""
    values = goal.pool.values
    frame = frame_of(machine, back)
    output = machine.output
    rejection = past_limits(machine, focus_of(machine, back), level_of(machine, frame))
    if rejection:
        return rejection
    if goal.pool.output != output:
        fill(goal.pool, machine.stream, output)
    on = goal.on
    off = goal.off
    targets = values.targets[output]
    cares = values.cares[output]
    for word in range(len(on)):
        on[word] = targets[word] & cares[word]
        off[word] = ~targets[word] & cares[word]
    for level in range(trace_path(machine, frame, machine.scratch)):
        step = machine.frames[machine.scratch[level]]
        rejection = past_limits(machine, step["parent"], 0)
        if rejection:
            return rejection
        narrow(goal, step["parent"], step["place"], on, off)
    read_value(values, focus_of(machine, back), goal.held)
    goal.negated = 0
    return 0


@subroutine
def keep_right_rows(goal: BooleanGoal) -> None:
    """Leave out the rows that the subtree has wrong, so that whatever meets the goal is no worse."""
    for word in range(len(goal.on)):
        goal.on[word] &= goal.held[word]
        goal.off[word] &= ~goal.held[word]


@subroutine
def negate_goal(goal: BooleanGoal) -> None:
    goal.negated ^= 1
    for word in range(len(goal.on)):
        goal.on[word], goal.off[word], goal.held[word] = goal.off[word], goal.on[word], ~goal.held[word]


@inlined
def has_row(rows: Words, row: int) -> bool:
    return bool(rows[row >> 6] >> np.uint64(row & 63) & np.uint64(1))


@subroutine
def errors_of(goal: BooleanGoal, node: int, on: Words, off: Words) -> int:
    value = goal.pool.values.table[value_of(goal.pool.values, node)]
    errors = 0
    for word in range(len(on)):
        errors += count_ones(on[word] & ~value[word] | off[word] & value[word])
    return errors


@subroutine
def draw_wrong_row(machine: MachineState, goal: BooleanGoal) -> int:
    """One of the rows that matter and that the subtree has wrong, or `NO_ROW`."""
    on = goal.on
    off = goal.off
    held = goal.held
    count = 0
    for word in range(len(on)):
        count += count_ones(on[word] & ~held[word] | off[word] & held[word])
    skip = draw_below(machine.stream, count)
    for word in range(len(on) if count else 0):
        wrong = on[word] & ~held[word] | off[word] & held[word]
        if skip < count_ones(wrong):
            for _ in range(skip):
                wrong &= wrong - np.uint64(1)
            return 64 * word + lowest_one(wrong)
        skip -= count_ones(wrong)
    return NO_ROW


@subroutine
def probe(machine: MachineState, goal: BooleanGoal) -> None:
    """Measure every part of the pool against the goal."""
    measure(goal.pool, goal.on, goal.off)
    machine.probes += goal.pool.count


@subroutine
def best_part(
    machine: MachineState, goal: BooleanGoal, costs: tuple[int, int, int], row: int, most_off: int
) -> int:
    """The part of least cost, or -1. `costs` are those of an `on` row missed, an `off` row hit and a node.

    It must be right on `row`, unless that is `NO_ROW`, and hit at most `most_off` rows. Ties fall at random.
    """
    pool = goal.pool
    miss_cost, hit_cost, node_cost = costs
    on_hits = pool.on_hits
    off_hits = pool.off_hits
    sizes = pool.parts.sizes
    on_count = pool.on_count
    column = pool.table[max(row, 0) >> 6]
    shift = np.uint64(row & 63)
    checked = int(row != NO_ROW)
    unwanted = int(row != NO_ROW and has_row(goal.on, row))
    # A cost and its part are packed into one number, so that the loop has no branch and vectorises.
    salt = draw_below(machine.stream, 1 << _PART_BITS)
    barred = np.int64(2**62)
    least = barred
    negated = goal.negated
    max_size = machine.max_size
    for sign in range(2):
        for pair in range(pool.count):
            part = np.uint64(2 * pair + sign)
            size = sizes[np.uint64(2 * pair + (sign ^ negated))]
            cost = (on_count - on_hits[part]) * miss_cost + off_hits[part] * hit_cost + size * node_cost
            wrong = (np.int64(column[np.uint64(pair)] >> shift) ^ sign ^ unwanted) & checked
            usable = (wrong == 0) & (size <= max_size) & (off_hits[part] <= most_off)
            least = min(least, cost << _PART_BITS | np.int64(part) ^ salt if usable else barred)
    if least == barred:
        return -1
    return int(least ^ salt) & ((1 << _PART_BITS) - 1)


@inlined
def best_fit(machine: MachineState, goal: BooleanGoal, row: int) -> int:
    """The part with the fewest errors for its size."""
    probe(machine, goal)
    return best_part(machine, goal, (goal.nodes_per_error, goal.nodes_per_error, 1), row, goal.pool.off_count)


@subroutine
def draw_factor(machine: MachineState, goal: BooleanGoal) -> tuple[int, int]:
    """A part that meets some of the goal and can be a factor of the rest, or -1; and whether it was negated.

    With equal chances the goal is negated first, which makes the factor a term of a sum. A part is more
    likely the more rows it settles for its size. The goal that is left is the other factor's.
    """
    pool = goal.pool
    sizes = pool.parts.sizes
    chosen = -1
    negated = draw_below(machine.stream, 2)
    probe(machine, goal)
    for _ in range(2):
        negated ^= 1
        on_hits, on_count = hits_on(pool, 1 - negated)
        off_hits, off_count = hits_on(pool, negated)
        total = 0.0
        for part in range(2 * pool.count):
            size = sizes[part ^ negated]
            if on_hits[part] == on_count and 0 < off_hits[part] < off_count and size < UNAVAILABLE:
                weight = ((off_count - off_hits[part]) / (size + 1)) ** 2
                total += weight
                if draw_fraction(machine.stream) * total < weight:
                    chosen = part
        if chosen >= 0:
            if negated:
                negate_goal(goal)
            return chosen, negated
    return -1, 0


@inlined
def put(machine: MachineState, node: int) -> int:
    """Put a node at the cursor of the only argument, or fail for `NONE`."""
    if not node:
        return FAILED
    give(machine, 1, node, frame_of(machine, 0), sources_of(machine, 0))
    return 0
