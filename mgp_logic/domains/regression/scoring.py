"""Arithmetic formulas scored on the search's rows, with each node's values cached."""

import math

import numpy as np

from mgp_logic.compiled.arrays import Flags, Floats, FloatTable, Ints
from mgp_logic.compiled.bits import float_bits, mix
from mgp_logic.compiled.kernel import inlined, kernel
from mgp_logic.compiled.struct import Struct
from mgp_logic.domains.regression.functions import DIV, FIRST_COLUMN, NUMBER, apply, changes_sign
from mgp_logic.domains.regression.least_squares import scale, squared_error
from mgp_logic.problems.problem import Limits, Members
from mgp_logic.terms.store import Store, child_of, symbol_of
from mgp_logic.terms.values import ValueCache, first_to_compute, next_to_compute, row_of

# A denominator of both signs is zero somewhere between the rows. Such a formula must be this much better.
POLE_FACTOR = 2.0
# Computing a row again is quicker than fetching it from main memory: a cache of 400 MB was ten times slower.
FAST_MEMORY, MIN_CACHED = 2_000_000, 100
_LINE = 8  # numbers in a line of the processor's cache


class NumberValues(Struct):
    store: Store
    cache: ValueCache
    table: FloatTable  # the cache's rows
    poles: Flags  # per row of the cache
    code_of: Ints  # per symbol
    columns: FloatTable  # per input: the training rows, and then the held-out ones
    target: Floats
    training: int
    scaling: bool
    spread: float  # the target's standard deviation
    tolerance: float  # an error below this is rounding

    def allocate(self, limits: Limits) -> None:
        width = -(-len(self.target) // _LINE) * _LINE
        memory = min(limits.memory, max(FAST_MEMORY, MIN_CACHED * 8 * width))
        self.cache = ValueCache(self.store, memory // (8 * width + 9), limits.max_depth)
        block = np.empty(self.cache.capacity * width + _LINE)
        aligned = block[-block.ctypes.data // 8 % _LINE :]
        self.table = aligned[: self.cache.capacity * width].reshape(-1, width)
        self.poles = np.zeros(self.cache.capacity, np.bool_)


@kernel
def _row_for(values: NumberValues, root: int) -> int:
    store, cache, table, count = values.store, values.cache, values.table, len(values.target)
    node = first_to_compute(cache, root)
    while node:
        code, row = values.code_of[symbol_of(store, node)], row_of(cache, node)
        first, second = row_of(cache, child_of(store, node, 0)), row_of(cache, child_of(store, node, 1))
        out, pole = table[row, :count], values.poles[first] | values.poles[second]
        if code >= FIRST_COLUMN:
            column = values.columns[code - FIRST_COLUMN]
            for i in range(count):
                out[i] = column[i]
        elif code == NUMBER:
            number = store.payloads[node]
            for i in range(count):
                out[i] = number
        else:
            apply(code, table[first], table[second], out)
        values.poles[row] = pole or (code == DIV and changes_sign(table[second, :count]))
        node = next_to_compute(cache, node)
    return row_of(cache, root)


@inlined
def _rounded(number: float) -> float:
    """To 25 bits, so that rounding noise does not make one formula better than its equal."""
    spread = number * (2.0**28 + 1)
    return spread - (spread - number)


@kernel
def fitness_of(values: NumberValues, error: float) -> float:
    """Decibels of signal over error: 0 for the mean, and 20 more for each tenfold gain."""
    return 20 * math.log10(values.spread / max(error, values.tolerance))


@kernel
def score(values: NumberValues, members: Members) -> None:
    target, training = values.target, values.training
    for index in range(len(members)):
        member = members[index]
        row = _row_for(values, member["root"])
        outputs = values.table[row, : len(target)]
        slope, intercept, squared = scale(outputs[:training], target, values.scaling)
        held_out = 0.0
        if training < len(target):
            held_out = squared_error(outputs[training:], target[training:], slope, intercept)
        if not squared + held_out < math.inf:
            member["fitness"] = member["error"] = math.nan
            continue
        error = math.sqrt(squared)
        if error <= values.tolerance:
            # Enough constants fit any few rows, so a solution has to fit the held-out rows too.
            error = math.sqrt(held_out) * (math.sqrt(held_out) > values.tolerance)
        error = _rounded(error * (POLE_FACTOR if values.poles[row] else 1.0))
        member["error"], member["fitness"] = error, fitness_of(values, error)
        first_miss = np.rint(1e6 * (slope * outputs[0] + intercept - target[0]) / values.spread) + 0.0
        member["behaviour"] = mix(float_bits(error)) ^ float_bits(first_miss)


@kernel
def errors_on(values: NumberValues, members: Members, rows: Ints, errors: FloatTable) -> None:
    for index in range(len(members)):
        outputs = values.table[_row_for(values, members[index]["root"])]
        slope, intercept, _ = scale(outputs[: values.training], values.target, values.scaling)
        for case in range(len(rows)):
            errors[index, case] = abs(slope * outputs[rows[case]] + intercept - values.target[rows[case]])
