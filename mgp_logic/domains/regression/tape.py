"""One formula laid out flat, with every node's values and slopes on a block of rows. It fits constants."""

import math

import numpy as np

from mgp_logic.compiled.arrays import Floats, FloatTable, Ints, IntTable
from mgp_logic.compiled.kernel import kernel
from mgp_logic.compiled.struct import Struct
from mgp_logic.domains.regression.functions import FIRST_COLUMN, NUMBER, apply, chain
from mgp_logic.domains.regression.least_squares import dot, scale, solve
from mgp_logic.terms.store import NONE, Store, child_of, make_leaf, make_pair, size_of, symbol_of

MAX_NODES = 255
MAX_FITTED = 40  # constants; any more keep their values
BLOCK = 256
# Unused arguments point at a spare place, where slopes may be written and are never read.
SPARE = MAX_NODES


class Tape(Struct):
    """Places are in prefix order, so the root is at 0 and a subtree is a run of places."""

    store: Store
    code_of: Ints  # per symbol
    columns: FloatTable
    target: Floats
    scaling: bool
    start: int  # the rows in use
    stop: int

    length: int
    nodes: Ints
    codes: Ints
    arguments: IntTable
    numbers: Floats
    values: FloatTable
    slopes: FloatTable  # of the root's value in each place's

    fitted: Ints  # the places of constants
    fitted_count: int
    outputs: Floats
    slope: float  # the linear scaling that `misfit` found
    intercept: float
    ones: Floats
    residuals: Floats
    products: FloatTable
    factored: FloatTable
    steps: Floats
    before: Floats

    def __init__(self, store: Store, code_of: Ints, columns: FloatTable, target: Floats, scaling: bool):
        self.store, self.code_of, self.columns, self.target = store, code_of, columns, target
        self.scaling, self.stop = scaling, len(target)
        self.nodes, self.codes, self.fitted = np.zeros((3, MAX_NODES + 1), np.int32)
        self.arguments = np.zeros((MAX_NODES, 2), np.int32)
        self.numbers, self.steps, self.before = np.zeros((3, MAX_NODES))
        # The padding keeps rows from competing for the same lines of the processor's cache.
        self.values, self.slopes = np.zeros((2, MAX_NODES + 1, BLOCK + 8))
        self.outputs, self.ones, self.residuals = np.zeros(len(target)), np.ones(BLOCK), np.zeros(BLOCK)
        self.products, self.factored = np.zeros((2, MAX_FITTED + 3, MAX_FITTED + 3))


@kernel
def record(tape: Tape, root: int) -> bool:
    """Lay a tree out, unless it is too large."""
    store = tape.store
    if size_of(store, root) > MAX_NODES:
        return False
    tape.length, tape.nodes[0], tape.fitted_count = size_of(store, root), root, 0
    for place in range(tape.length):
        node, following = tape.nodes[place], place + 1
        tape.codes[place] = tape.code_of[symbol_of(store, node)]
        if tape.codes[place] == NUMBER:
            tape.numbers[place], tape.fitted[tape.fitted_count] = store.payloads[node], place
            tape.fitted_count = min(tape.fitted_count + 1, MAX_FITTED)
        for side in range(2):
            child = child_of(store, node, side)
            tape.arguments[place, side] = following if child else SPARE
            tape.nodes[tape.arguments[place, side]] = child
            following += size_of(store, child)
    return True


@kernel
def rebuild(tape: Tape) -> int:
    """The tree with the tape's numbers. Afterwards `nodes` holds its nodes."""
    store, nodes = tape.store, tape.nodes
    nodes[SPARE] = NONE
    for place in range(tape.length - 1, -1, -1):
        node, first, second = nodes[place], nodes[tape.arguments[place, 0]], nodes[tape.arguments[place, 1]]
        if tape.codes[place] == NUMBER and tape.numbers[place] != store.payloads[node]:
            nodes[place] = make_leaf(store, symbol_of(store, node), tape.numbers[place])
        elif tape.codes[place] < NUMBER and (first, second) != (
            child_of(store, node, 0),
            child_of(store, node, 1),
        ):
            nodes[place] = make_pair(store, symbol_of(store, node), first, second)
    return int(nodes[0])


@kernel
def forward(tape: Tape, start: int) -> int:
    """Fill `values` for the block of rows from `start`, and return how many rows it has."""
    values, count = tape.values, min(BLOCK, tape.stop - start)
    for place in range(tape.length - 1, -1, -1):
        code, out = tape.codes[place], values[place, :count]
        if code >= FIRST_COLUMN:
            column = tape.columns[code - FIRST_COLUMN, start:]
            for i in range(count):
                out[i] = column[i]
        elif code == NUMBER:
            number = tape.numbers[place]
            for i in range(count):
                out[i] = number
        else:
            apply(code, values[tape.arguments[place, 0]], values[tape.arguments[place, 1]], out)
    return count


@kernel
def backward(tape: Tape, count: int) -> None:
    """Fill `slopes` from `values`."""
    values, slopes = tape.values, tape.slopes
    for i in range(count):
        slopes[0, i] = 1
    for place in range(tape.length):
        if tape.codes[place] < NUMBER:
            a, b = tape.arguments[place, 0], tape.arguments[place, 1]
            out = values[place, :count]
            chain(tape.codes[place], values[a], values[b], out, slopes[place], slopes[a], slopes[b])


@kernel
def misfit(tape: Tape) -> float:
    """The mean squared error after linear scaling, or infinity."""
    for start in range(tape.start, tape.stop, BLOCK):
        outputs, root = tape.outputs[start:], tape.values[0]
        for i in range(forward(tape, start)):
            outputs[i] = root[i]
    rows = slice(tape.start, tape.stop)
    tape.slope, tape.intercept, error = scale(tape.outputs[rows], tape.target[rows], tape.scaling)
    return error if error < math.inf else math.inf


@kernel
def _column(tape: Tape, index: int) -> Floats:
    """Of the linearised problem: the scaling's two, a slope per constant, and then the residuals."""
    if index < 2:
        return tape.values[0] if index else tape.ones
    return tape.slopes[tape.fitted[index - 2]] if index - 2 < tape.fitted_count else tape.residuals


@kernel
def _linearise(tape: Tape) -> None:
    """Fill `products`, straight after `misfit`."""
    width, count = tape.fitted_count + 3, tape.stop - tape.start
    for row in range(width):
        for column in range(width):
            tape.products[row, column] = 0
    for start in range(tape.start, tape.stop, BLOCK):
        if tape.stop - tape.start > BLOCK:
            count = forward(tape, start)
        backward(tape, count)
        target, root, residuals = tape.target[start:], tape.values[0], tape.residuals
        intercept, slope = tape.intercept, tape.slope
        for i in range(count):
            residuals[i] = (target[i] - intercept) / slope - root[i]
        for row in range(0 if tape.scaling else 2, width):
            first = _column(tape, row)[:count]
            for column in range(row, width):
                tape.products[row, column] += dot(first, _column(tape, column))


@kernel
def fit_constants(tape: Tape, tries: int, least_gain: float) -> float:
    """Levenberg-Marquardt steps on `numbers`, with the scaling solved exactly at each. Returns the misfit.

    It ends after `tries` steps, or once a step would gain less than the share `least_gain` of the error.
    """
    error, count, damping, moved = misfit(tape), tape.fitted_count, 1e-6, True
    if not count or not tape.slope or error == math.inf:
        return error
    slope, intercept = tape.slope, tape.intercept
    for _ in range(tries):
        if moved:
            _linearise(tape)
        for row in range(count + 3):
            for column in range(row, count + 3):
                tape.factored[row, column] = tape.products[row, column]
        left = solve(tape.factored, count + 2, 2, damping, tape.steps)
        if not left < (1 - least_gain) * tape.products[count + 2, count + 2]:
            break
        for index in range(count):
            tape.before[index] = tape.numbers[tape.fitted[index]]
            tape.numbers[tape.fitted[index]] += tape.steps[index + 2] / (1 + tape.steps[1])
        new_error = misfit(tape)
        moved = new_error < error and abs(dot(tape.steps[: count + 2], tape.steps)) < math.inf
        if moved:
            error, slope, intercept, damping = new_error, tape.slope, tape.intercept, damping / 30
        else:
            damping = max(30 * damping, 3e-3)
            for index in range(count):
                tape.numbers[tape.fitted[index]] = tape.before[index]
    tape.slope, tape.intercept = slope, intercept
    return error
