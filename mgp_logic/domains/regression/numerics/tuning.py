"""Fitting a formula's constants: Levenberg-Marquardt steps, and a scan for each condition's threshold."""

import math

import numpy as np

from mgp_logic.compiled.arrays import Floats, FloatTable, Ints
from mgp_logic.compiled.kernel import kernel
from mgp_logic.compiled.struct import Struct
from mgp_logic.domains.regression.functions import ADD, DIV, EXP, IF, MUL, NUMBER, POW, SQRT, SQUARE, SUB
from mgp_logic.domains.regression.numerics.least_squares import dot, solve
from mgp_logic.domains.regression.numerics.losses import INTERCEPT, SLOPE, SQUARED
from mgp_logic.domains.regression.numerics.tape import (
    BLOCK,
    MAX_NODES,
    PADDED,
    Tape,
    backward,
    forward,
    is_origin,
    loss_of,
)

MAX_PARAMETERS = 48  # any more keep their values
# Which constants keep their values.
PIN_NOTHING, PIN_ROUND_EXPONENTS, PIN_ROUND_NUMBERS = range(3)
MAX_FAILURES = 4
# The linearised problem has a column for the intercept and the slope, then one per parameter, then the residuals.
FIRST_PARAMETER = 2


class Tuner(Struct):
    """A parameter is a constant's relative change, or the change in a monomial's power of one base.

    In `c*exp(k*x)`, a step in `k` needs a matching factor on `c` unless `x` is near zero. So `c` is the anchor
    of `k`, and takes that factor with each step. That makes a fit take the same course in any units.
    """

    tape: Tape
    count: int
    places: Ints
    bases: Ints  # -1 for the constant itself
    anchors: Ints  # a parameter, or -1
    pulls: Floats  # how much of its anchor's column each column had
    leads: Ints  # per place, the parameter that is a factor of its product, or -1
    held_by: Ints  # per place, the anchor of the constants at or under it, or -1

    columns: FloatTable
    roots: Floats  # of the rows' weights
    products: FloatTable
    factored: FloatTable
    steps: Floats
    before: Floats

    def __init__(self, tape: Tape):
        self.tape = tape
        width = FIRST_PARAMETER + MAX_PARAMETERS + 1
        self.places, self.bases, self.anchors = np.zeros((3, MAX_PARAMETERS), np.int32)
        self.leads, self.held_by = np.zeros((2, MAX_NODES + 1), np.int32)
        self.pulls, self.steps, self.before = np.zeros((3, width))
        self.columns = np.zeros((width, PADDED))
        self.roots = np.ones(BLOCK)
        self.products, self.factored = np.zeros((2, width, width))


@kernel
def is_exponent(tape: Tape, place: int) -> bool:
    return bool(tape.codes[tape.parents[place]] == POW and tape.arguments[tape.parents[place], 1] == place)


@kernel
def is_pinned(tape: Tape, place: int, pins: int) -> bool:
    number = tape.numbers[place]
    if is_origin(tape, place):
        return True
    if is_exponent(tape, place):
        return bool(pins >= PIN_ROUND_EXPONENTS and 2 * number == np.rint(2 * number))
    return bool(pins == PIN_ROUND_NUMBERS and (abs(number) == 1 or not number))


@kernel
def choose_parameters(tuner: Tuner, first: int, end: int, pins: int) -> None:
    """Fit the constants at the places from `first` up to `end`."""
    tape = tuner.tape
    leads = tuner.leads
    held_by = tuner.held_by
    tuner.count = 0
    for place in range(tape.length):
        leads[place] = -1
        if tape.codes[place] == NUMBER and first <= place < end and not is_pinned(tape, place, pins):
            for base in range(-1, tape.base_count if tape.is_monomial[place] else 0):
                if tuner.count < MAX_PARAMETERS:
                    if base < 0:
                        leads[place] = tuner.count
                    tuner.places[tuner.count] = place
                    tuner.bases[tuner.count] = base
                    tuner.count += 1
    for place in range(tape.length - 1, -1, -1):
        if tape.codes[place] == MUL or tape.codes[place] == DIV:
            second = -1
            if tape.codes[place] == MUL:
                second = leads[tape.arguments[place, 1]]
            leads[place] = max(leads[tape.arguments[place, 0]], second)
    held_by[0] = -1
    for place in range(1, tape.length):
        parent = tape.parents[place]
        code = tape.codes[parent]
        held_by[place] = held_by[parent]
        if (code == EXP or code == POW) and leads[parent] >= 0:  # noqa: SIM109
            held_by[place] = leads[parent]
        elif (code == MUL or code == DIV or code == SQUARE or code == SQRT) and leads[parent] >= 0:  # noqa: SIM109
            leads[place] = leads[parent]
    for index in range(tuner.count):
        tuner.anchors[index] = held_by[tuner.places[index]]


@kernel
def fill_columns(tuner: Tuner, start: int, count: int) -> None:
    """The linearised problem on a block of rows, straight after `loss_of` and that block's `backward`."""
    tape = tuner.tape
    fit = tape.table.fit
    roots = tuner.roots
    if fit.is_plain:
        response = fit.target[start:]
    else:
        response = fit.response[start:]
        for i in range(count):
            roots[i] = math.sqrt(fit.working[start + i])
    ones = tuner.columns[0]
    scaled = tuner.columns[1]
    residuals = tuner.columns[FIRST_PARAMETER + tuner.count]
    has_intercept = 1.0 * (tape.freedom & INTERCEPT > 0)
    has_slope = 1.0 * (tape.freedom & SLOPE > 0)
    root = tape.values[0]
    slope = fit.slope
    intercept = fit.intercept
    centre = has_intercept * fit.target[0]
    for i in range(count):
        value = slope * root[i] + intercept
        ones[i] = has_intercept * roots[i]
        scaled[i] = has_slope * roots[i] * (value - centre)
        residuals[i] = roots[i] * (response[i] - value)
    for index in range(tuner.count):
        place = tuner.places[index]
        column = tuner.columns[FIRST_PARAMETER + index]
        gradients = tape.gradients[place]
        values = tape.values[place]
        for i in range(count):
            column[i] = roots[i] * gradients[i] * (values[i] if values[i] != 0 else 1.0)
        if tuner.bases[index] >= 0:
            logs = tape.logs[tape.bases[tuner.bases[index]]]
            for i in range(count):
                column[i] *= logs[i]


@kernel
def _linearise(tuner: Tuner) -> None:
    """Fill `products`, straight after `loss_of`."""
    tape = tuner.tape
    columns = tuner.columns
    width = FIRST_PARAMETER + tuner.count + 1
    for start in range(0, tape.rows, BLOCK):
        if tape.rows > BLOCK:
            count = forward(tape, start)
        else:
            count = tape.rows
        backward(tape, count, tape.table.fit.slope, False)
        fill_columns(tuner, start, count)
        for index in range(tuner.count - 1, -1, -1):
            if tuner.anchors[index] >= 0:
                column = columns[FIRST_PARAMETER + index]
                anchor = columns[FIRST_PARAMETER + tuner.anchors[index], :count]
                if not start:
                    tuner.pulls[index] = dot(anchor, column) / (dot(anchor, anchor) + 1e-300)
                pull = tuner.pulls[index]
                for i in range(count):
                    column[i] -= pull * anchor[i]
        for row in range(width):
            for other in range(row, width):
                so_far = tuner.products[row, other] if start else 0.0
                tuner.products[row, other] = so_far + dot(columns[row, :count], columns[other])


@kernel
def _take_step(tuner: Tuner) -> None:
    tape = tuner.tape
    for index in range(tuner.count):
        place = tuner.places[index]
        base = tuner.bases[index]
        step = tuner.steps[FIRST_PARAMETER + index] / (1 + tuner.steps[1])
        if base >= 0:
            tuner.before[index] = tape.powers[place, base]
            tape.powers[place, base] += step
        else:
            tuner.before[index] = tape.numbers[place]
            tape.numbers[place] += step * (tape.numbers[place] or 1.0)
    for index in range(tuner.count):
        if tuner.anchors[index] >= 0:
            step = tuner.steps[FIRST_PARAMETER + index] / (1 + tuner.steps[1])
            tape.numbers[tuner.places[tuner.anchors[index]]] *= math.exp(-tuner.pulls[index] * step)


@kernel
def _undo_step(tuner: Tuner) -> None:
    for index in range(tuner.count):
        if tuner.bases[index] >= 0:
            tuner.tape.powers[tuner.places[index], tuner.bases[index]] = tuner.before[index]
        else:
            tuner.tape.numbers[tuner.places[index]] = tuner.before[index]


@kernel
def fit_parameters(tuner: Tuner, tries: int, least_gain: float) -> float:
    """Take steps on the chosen parameters, with the scaling solved exactly at each, and return the loss.

    It ends after `tries` steps, or once a step gains less than the share `least_gain` of the loss.
    """
    tape = tuner.tape
    fit = tape.table.fit
    last = FIRST_PARAMETER + tuner.count
    error = loss_of(tape)
    damping = 1e-7
    failures = 0
    if not tuner.count or not fit.slope or error == math.inf:
        return error
    slope = fit.slope
    intercept = fit.intercept
    for _ in range(tries):
        if not failures:
            _linearise(tuner)
        for row in range(last + 1):
            for column in range(row, last + 1):
                tuner.factored[row, column] = tuner.products[row, column]
        left = solve(tuner.factored, last, FIRST_PARAMETER, damping, tuner.steps)
        # Outliers would hide what a step promises to gain under a robust loss.
        if not left <= (1 - least_gain / 10 * (fit.loss == SQUARED)) * tuner.products[last, last]:
            break
        _take_step(tuner)
        before = error
        new_error = loss_of(tape)
        if new_error < error and abs(dot(tuner.steps[:last], tuner.steps)) < math.inf:
            error = new_error
            slope = fit.slope
            intercept = fit.intercept
            damping /= 10
            if error > (1 - least_gain) * before or error < 1e-30:
                break
            failures = 0
        else:
            _undo_step(tuner)
            damping = max(20 * damping, 1e-3)
            failures += 1
            if failures == MAX_FAILURES:
                break
    fit.slope = slope
    fit.intercept = intercept
    return error


@kernel
def move_thresholds(tape: Tape) -> bool:
    """Set the constant of each `where(x - constant, ...)` to part the rows best. Returns whether any moved."""
    fit = tape.table.fit
    moved = False
    for place in range(tape.length):
        test = place + 1
        if tape.codes[place] != IF or not (tape.codes[test] == ADD or tape.codes[test] == SUB):
            continue
        side = int(tape.codes[tape.arguments[test, 1]] == NUMBER)
        constant = tape.arguments[test, side]
        error = loss_of(tape)
        if tape.codes[constant] != NUMBER or error == math.inf:
            continue
        tests = np.empty(tape.rows)
        gains = np.empty(tape.rows)
        for start in range(0, tape.rows, BLOCK):
            count = forward(tape, start)
            backward(tape, count, fit.slope, False)
            for i in range(count):
                residual = fit.target[start + i] - fit.slope * tape.values[0, i] - fit.intercept
                residual += tape.gradients[place, i] * tape.values[place, i]
                above = residual - tape.gradients[place, i] * tape.values[tape.arguments[place, 1], i]
                below = residual - tape.gradients[place, i] * tape.values[tape.arguments[place, 2], i]
                tests[start + i] = tape.values[test, i]
                gains[start + i] = above * above - below * below
        order = np.argsort(tests)
        total = 0.0
        best = -math.inf
        cut = 0.0
        for rank in range(tape.rows - 1):
            total += gains[order[rank]]
            if total > best and tests[order[rank]] < tests[order[rank + 1]]:
                best = total
                cut = (tests[order[rank]] + tests[order[rank + 1]]) / 2
        old = tape.numbers[constant]
        tape.numbers[constant] += cut if tape.codes[test] == SUB and side else -cut
        if loss_of(tape) < error:
            moved = True
        else:
            tape.numbers[constant] = old
    return moved


@kernel
def tune(tuner: Tuner, pins: int, tries: int, least_gain: float) -> float:
    """Fit all of the recorded formula's constants, and return its loss."""
    choose_parameters(tuner, 0, tuner.tape.length, pins)
    error = fit_parameters(tuner, tries, least_gain)
    if tuner.tape.table.symbol_of_code[IF] < 0:
        return error
    for _ in range(3):
        moved = move_thresholds(tuner.tape)
        error = fit_parameters(tuner, tries * moved, least_gain)
        if not moved:
            break
    return error
