"""One formula laid out flat, with every node's values and gradients on a block of rows."""

import math

import numpy as np

from mgp_logic.compiled.arrays import Flags, Floats, FloatTable, Ints, IntTable
from mgp_logic.compiled.kernel import kernel
from mgp_logic.compiled.struct import Struct
from mgp_logic.domains.regression.functions import FIRST_COLUMN, NUMBER, SUB
from mgp_logic.domains.regression.numerics.elementary import exponential
from mgp_logic.domains.regression.numerics.least_squares import extent
from mgp_logic.domains.regression.numerics.losses import fit_line
from mgp_logic.domains.regression.numerics.table import Table, apply, chain, fill_leaf, leaf_of, triple_of
from mgp_logic.terms.store import NONE, child_of, size_of, symbol_of, width_of

MAX_NODES = 255
MAX_BASES = 6
BLOCK = 256
# The padding keeps rows from competing for the same lines of the processor's cache.
PADDED = BLOCK + 8
# Unused arguments, and the root's parent, are this place.
SPARE = MAX_NODES


class Tape(Struct):
    """Places are in prefix order, so the root is at 0 and a subtree is a run of places.

    On a table of one block, a constant can stand for a monomial: itself times powers of the `bases`, each of
    which is an input divided by its mean.
    """

    table: Table
    freedom: int  # of the linear scaling
    rows: int  # how many of the table's are in use

    length: int
    nodes: Ints
    codes: Ints
    arguments: IntTable
    parents: Ints
    numbers: Floats
    values: FloatTable
    gradients: FloatTable  # of the scaled root in each place's value
    outputs: Floats  # the root's values on all rows

    # What `survey` found of each place's values on all rows.
    lows: Floats
    highs: Floats
    magnitudes: Floats
    dimensions: Floats  # as `count_clashes` found them

    is_monomial: Flags
    powers: FloatTable  # per place and base
    bases: Ints  # positions of inputs
    base_count: int
    logs: FloatTable  # per input, of its values over their mean
    log_means: Floats  # NaN for an input that is not positive

    def __init__(self, table: Table, freedom: int):
        self.table = table
        self.freedom = freedom
        self.rows = len(table.fit.target)
        self.nodes, self.codes, self.parents = np.zeros((3, MAX_NODES + 1), np.int32)
        self.arguments = np.zeros((MAX_NODES, 3), np.int32)
        self.numbers, self.lows, self.highs, self.magnitudes, self.dimensions = np.zeros((5, MAX_NODES + 1))
        self.values, self.gradients = np.zeros((2, MAX_NODES + 1, PADDED))
        self.outputs = np.zeros(self.rows)
        self.is_monomial = np.zeros(MAX_NODES, np.bool_)
        self.powers = np.zeros((MAX_NODES, MAX_BASES))
        self.bases = np.zeros(MAX_BASES, np.int32)
        self.logs = np.zeros((len(table.columns), BLOCK))
        self.log_means = np.zeros(len(table.columns))


@kernel
def record(tape: Tape, root: int) -> bool:
    """Lay a tree out, unless it is too large or `NONE`."""
    store = tape.table.store
    if not 0 < size_of(store, root) <= MAX_NODES:
        return False
    tape.length = size_of(store, root)
    tape.nodes[0] = root
    tape.parents[0] = SPARE
    for place in range(tape.length):
        node = tape.nodes[place]
        following = place + 1
        tape.codes[place] = tape.table.code_of[symbol_of(store, node)]
        tape.is_monomial[place] = False
        if tape.codes[place] == NUMBER:
            tape.numbers[place] = store.payloads[node]
        else:
            tape.numbers[place] = 0.0
        for side in range(3):
            if side < width_of(store):
                child = child_of(store, node, side)
            else:
                child = NONE
            argument = tape.arguments[place, side] = following if child else SPARE
            tape.nodes[argument] = child
            tape.parents[argument] = place
            following += size_of(store, child)
    tape.codes[SPARE] = -1
    tape.nodes[SPARE] = NONE
    return True


@kernel
def end_of(tape: Tape, place: int) -> int:
    """The place after the subtree at this one."""
    return place + size_of(tape.table.store, tape.nodes[place])


@kernel
def counts_from_origin(tape: Tape, place: int) -> bool:
    """Whether the place holds an input less its origin. That is treated as one input, or digits would cancel."""
    if tape.codes[place] != SUB or tape.codes[place + 1] < FIRST_COLUMN or tape.codes[place + 2] != NUMBER:
        return False
    return bool(tape.numbers[place + 2] == tape.table.origins[tape.codes[place + 1] - FIRST_COLUMN])


@kernel
def is_origin(tape: Tape, place: int) -> bool:
    return bool(place == tape.parents[place] + 2 and counts_from_origin(tape, place - 2))


@kernel
def rebuild(tape: Tape) -> int:
    """The tree with the tape's numbers. Afterwards `nodes` holds its nodes."""
    table = tape.table
    nodes = tape.nodes
    arguments = tape.arguments
    for place in range(tape.length - 1, -1, -1):
        if tape.codes[place] == NUMBER and tape.numbers[place] != table.store.payloads[nodes[place]]:
            nodes[place] = leaf_of(table, NUMBER, tape.numbers[place])
        elif tape.codes[place] < NUMBER:
            first = arguments[place, 0]
            second = arguments[place, 1]
            third = arguments[place, 2]
            nodes[place] = triple_of(table, tape.codes[place], nodes[first], nodes[second], nodes[third])
    return int(nodes[0])


@kernel
def with_subtree(tape: Tape, place: int, node: int) -> int:
    """The recorded tree with this node at the place."""
    arguments = tape.arguments
    nodes = tape.nodes
    while place:
        parent = tape.parents[place]
        first = arguments[parent, 0]
        second = arguments[parent, 1]
        third = arguments[parent, 2]
        node = triple_of(
            tape.table,
            tape.codes[parent],
            node if first == place else nodes[first],
            node if second == place else nodes[second],
            node if third == place else nodes[third],
        )
        place = parent
    return node


@kernel
def _fill_monomial(tape: Tape, place: int, out: Floats) -> None:
    for i in range(len(out)):
        out[i] = 0.0
    for base in range(tape.base_count):
        power = tape.powers[place, base]
        logs = tape.logs[tape.bases[base]]
        for i in range(len(out)):
            out[i] += power * logs[i]
    number = tape.numbers[place]
    for i in range(len(out)):
        out[i] = number * exponential(out[i])


@kernel
def forward(tape: Tape, start: int) -> int:
    """Fill `values` for the block of rows from `start`, and return how many rows it has."""
    values = tape.values
    arguments = tape.arguments
    count = min(BLOCK, tape.rows - start)
    for place in range(tape.length - 1, -1, -1):
        code = tape.codes[place]
        out = values[place, :count]
        if code < NUMBER:
            a = values[arguments[place, 0]]
            b = values[arguments[place, 1]]
            c = values[arguments[place, 2]]
            apply(tape.table, code, a, b, c, out)
        elif tape.is_monomial[place]:
            _fill_monomial(tape, place, out)
        else:
            fill_leaf(tape.table, code, tape.numbers[place], start, out)
    return count


@kernel
def backward(tape: Tape, count: int, root_gradient: float, to_inputs: bool) -> None:
    """Fill `gradients` from `values`, given the root's own."""
    values = tape.values
    gradients = tape.gradients
    arguments = tape.arguments
    for i in range(count):
        gradients[0, i] = root_gradient
    for place in range(tape.length):
        a = values[arguments[place, 0]]
        b = values[arguments[place, 1]]
        c = values[arguments[place, 2]]
        for side in range(3):
            child = arguments[place, side]
            if child != SPARE and (to_inputs or tape.codes[child] <= NUMBER):
                out = values[place, :count]
                chain(tape.table, tape.codes[place], side, a, b, c, out, gradients[place], gradients[child])


@kernel
def loss_of(tape: Tape) -> float:
    """The square of the error after linear scaling, or infinity."""
    for start in range(0, tape.rows, BLOCK):
        outputs = tape.outputs[start:]
        root = tape.values[0]
        for i in range(forward(tape, start)):
            outputs[i] = root[i]
    error = fit_line(tape.table.fit, tape.outputs[: tape.rows], tape.freedom)
    if error < math.inf:
        return error
    return math.inf


@kernel
def survey(tape: Tape) -> bool:
    """Fill `lows`, `highs` and `magnitudes`, and return whether every value is finite."""
    for start in range(0, tape.rows, BLOCK):
        count = forward(tape, start)
        for place in range(tape.length):
            low, high, magnitude = extent(tape.values[place, :count])
            if not magnitude < math.inf:
                return False
            tape.lows[place] = min(low, tape.lows[place]) if start else low
            if start:
                tape.highs[place] = max(high, tape.highs[place])
            else:
                tape.highs[place] = high
            tape.magnitudes[place] = magnitude * count / tape.rows + (
                tape.magnitudes[place] if start else 0.0
            )
    return True
