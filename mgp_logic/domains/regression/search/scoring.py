"""Arithmetic formulas scored on the search's rows, with each node's values cached."""

import math
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from mgp_logic.compiled.arrays import Flags, Floats, FloatTable, Ints, Layout
from mgp_logic.compiled.bits import float_bits, mix
from mgp_logic.compiled.kernel import inlined, kernel
from mgp_logic.compiled.struct import Struct
from mgp_logic.domains.regression.functions import COS, DIV, EXP, LOG, NUMBER, POW, SIN, TAN
from mgp_logic.domains.regression.numerics.dimensions import count_clashes
from mgp_logic.domains.regression.numerics.least_squares import extent
from mgp_logic.domains.regression.numerics.losses import (
    INTERCEPT,
    LINE,
    LOGISTIC,
    SLOPE,
    fit_line,
    squared_error,
)
from mgp_logic.domains.regression.numerics.table import Table, apply, fill_leaf
from mgp_logic.domains.regression.numerics.tape import Tape, record
from mgp_logic.domains.regression.search.settings import Tuning
from mgp_logic.domains.regression.verdict import MAX_DIGITS, NODES_PER_DIGIT, PLAIN_SIZE
from mgp_logic.problems.problem import Limits, Members
from mgp_logic.terms.store import child_of, digest_of, size_of, symbol_of, width_of
from mgp_logic.terms.values import ValueCache, first_to_compute, next_to_compute, row_of

# A formula that has a pole between the rows, or swings between them, must be this much better.
ERRATIC_PENALTY = 2.0
MAX_EXPONENT = 16.0
# A row that is off by this share of its value stays wrong, however the formula is finished.
FAR_OFF = 1e-3
# Computing a row again is quicker than fetching it from main memory: a cache of 400 MB was ten times slower.
FAST_MEMORY = 2_000_000
MIN_CACHED = 100
_LINE = 8  # numbers in a line of the processor's cache
REMEMBERED_SCORES = 2**14
SCORE = np.dtype([("digest", "u8"), ("fitness", "f8"), ("error", "f8"), ("behaviour", "u8")])
Scores = Annotated[NDArray[np.void], Layout(SCORE)]


class Scorer(Struct):
    table: Table  # the training rows, and then the held-out ones
    cache: ValueCache
    rows: FloatTable  # the cache's
    is_erratic: Flags  # per row of the cache
    waves: Floats  # likewise: how many sines and cosines, with exponentials and logarithms as halves
    remembered: Scores
    wave_discount: float
    unit_discount: float
    tape: Tape
    training: int
    freedom: int
    max_size: int
    baseline: float  # the error of the best constant
    tolerance: float  # an error below this is rounding
    most_rounding: float  # on a small row

    def __init__(self, table: Table, limits: Limits):
        self.table = table
        self.tape = Tape(table, 0)
        self.unit_discount = Tuning.unit_discount
        self.max_size = limits.max_size
        self.remembered = np.zeros(REMEMBERED_SCORES, SCORE)
        width = -(-len(table.fit.target) // _LINE) * _LINE
        memory = min(limits.memory, max(FAST_MEMORY, MIN_CACHED * 8 * width))
        self.cache = ValueCache(table.store, memory // (8 * width + 9), limits.max_depth)
        block = np.empty(self.cache.capacity * width + _LINE)
        aligned = block[-block.ctypes.data // 8 % _LINE :]
        self.rows = aligned[: self.cache.capacity * width].reshape(-1, width)
        self.is_erratic, self.waves = np.zeros(self.cache.capacity, np.bool_), np.zeros(self.cache.capacity)


@kernel
def has_pole_or_oscillates(code: int, a: Floats, b: Floats) -> bool:
    """Whether it has a pole between the rows, an absurd exponent, or an angle that turns by a radian per row."""
    if code == POW and abs(b[0]) > MAX_EXPONENT:
        return True
    if code == DIV or code == LOG or (code == POW and b[0] < 0):  # noqa: SIM109
        values = b if code == DIV else a
        positive = 0
        negative = 0
        for i in range(len(values)):
            positive += values[i] > 0
            negative += values[i] < 0
        return positive > 0 and negative > 0
    if code == SIN or code == COS or code == TAN:  # noqa: SIM109
        low, high, _ = extent(a)
        return high - low > (math.pi if code == TAN else len(a))
    return False


@kernel
def _row_for(scorer: Scorer, root: int) -> int:
    table = scorer.table
    store = scorer.table.store
    cache = scorer.cache
    rows = scorer.rows
    count = len(table.fit.target)
    node = first_to_compute(cache, root)
    while node:
        code = table.code_of[symbol_of(store, node)]
        row = row_of(cache, node)
        a = row_of(cache, child_of(store, node, 0))
        b = row_of(cache, child_of(store, node, 1))
        if width_of(store) > 2:
            c = row_of(cache, child_of(store, node, 2))
        else:
            c = 0
        erratic = scorer.is_erratic[a] | scorer.is_erratic[b] | scorer.is_erratic[c]
        if code >= NUMBER:
            fill_leaf(table, code, store.payloads[node] if code == NUMBER else 0.0, 0, rows[row, :count])
        else:
            apply(table, code, rows[a], rows[b], rows[c], rows[row, :count])
        scorer.is_erratic[row] = erratic or (
            code >= DIV and has_pole_or_oscillates(code, rows[a, :count], rows[b, :count])
        )
        if not EXP <= code <= COS:
            own_waves = 0.0
        elif code < SIN:
            own_waves = 0.5
        else:
            own_waves = 1.0
        scorer.waves[row] = scorer.waves[a] + scorer.waves[b] + scorer.waves[c] + own_waves
        node = next_to_compute(cache, node)
    return row_of(cache, root)


@inlined
def _rounded(number: float) -> float:
    """To 25 bits, so that rounding noise does not make one formula better than its equal."""
    spread = number * (2.0**28 + 1)
    return spread - (spread - number)


@kernel
def fitness_of(scorer: Scorer, error: float) -> float:
    """Decibels of signal over error: 0 for a constant, and 20 more for each tenfold gain."""
    return 20 * math.log10(scorer.baseline / max(error, scorer.tolerance))


@kernel
def _scaled_error(scorer: Scorer, outputs: Floats, size: int) -> float:
    """A slope and an intercept take two nodes each, and are only allowed where the size limit has room."""
    fit = scorer.table.fit
    room = scorer.max_size - size
    freedom = scorer.freedom if room >= 4 else 0
    if scorer.freedom == LINE and 2 <= room < 4:
        if fit_line(fit, outputs, SLOPE) < fit_line(fit, outputs, INTERCEPT):
            freedom = SLOPE
        else:
            freedom = INTERCEPT
    return math.sqrt(fit_line(fit, outputs, freedom)) * fit.unit


@kernel
def _share_far_off(scorer: Scorer, outputs: Floats) -> float:
    """Of the rows. The line goes through the smallest, since the rounding of the large ones blurs its intercept."""
    fit = scorer.table.fit
    smallest = 0
    for i in range(len(outputs)):
        if abs(fit.target[i]) < abs(fit.target[smallest]):
            smallest = i
    wrong = 0
    for i in range(len(outputs)):
        residual = fit.slope * (outputs[i] - outputs[smallest]) - (fit.target[i] - fit.target[smallest])
        wrong += abs(residual) > FAR_OFF * abs(fit.target[i]) + 2 * scorer.most_rounding / fit.unit
    return wrong / len(outputs)


@inlined
def _score_one(scorer: Scorer, members: Members, index: int) -> None:
    fit = scorer.table.fit
    training = scorer.training
    member = members[index]
    row = _row_for(scorer, member["root"])
    size = size_of(scorer.table.store, member["root"])
    outputs = scorer.rows[row, : len(fit.target)]
    error = check = _scaled_error(scorer, outputs[:training], size)
    if training < len(outputs):
        check += squared_error(outputs[training:], fit.target[training:], fit.slope, fit.intercept)
    if not check < math.inf:
        member["fitness"] = member["error"] = math.nan
        return
    if error <= scorer.tolerance:
        # Enough constants fit any few rows, so a solution has to fit the held-out rows too.
        error = _scaled_error(scorer, outputs, size)
        digits = min(max(size - PLAIN_SIZE, 0) / NODES_PER_DIGIT, MAX_DIGITS)
        far_off = _share_far_off(scorer, outputs)
        if far_off:
            # A few large rows can hide the residuals on all the rest.
            error = max(error, scorer.tolerance * (1 + far_off))
        error *= error > scorer.tolerance * 0.1**digits
    error = _rounded(error * (ERRATIC_PENALTY if scorer.is_erratic[row] else 1.0))
    member["error"] = error
    member["fitness"] = fitness_of(scorer, error)
    if member["fitness"] > 0 and error:
        member["fitness"] /= 1 + scorer.wave_discount * scorer.waves[row]
        if len(scorer.table.dimensions) and record(scorer.tape, member["root"]):
            member["fitness"] /= 1 + scorer.unit_discount * count_clashes(scorer.tape)
    first_residual = (fit.slope * outputs[0] + fit.intercept - fit.target[0]) * fit.unit / scorer.baseline
    member["behaviour"] = mix(float_bits(error)) ^ float_bits(np.rint(1e6 * first_residual) + 0.0)


@kernel
def score(scorer: Scorer, members: Members) -> None:
    """Small formulas recur, so the latest scores are remembered by their trees' digests."""
    for index in range(len(members)):
        member = members[index]
        digest = digest_of(scorer.table.store, member["root"])
        known = scorer.remembered[digest % np.uint64(REMEMBERED_SCORES)]
        if known["digest"] != digest:
            _score_one(scorer, members, index)
            known["digest"] = digest
            known["fitness"] = member["fitness"]
            known["error"] = member["error"]
            known["behaviour"] = member["behaviour"]
        member["fitness"] = known["fitness"]
        member["error"] = known["error"]
        member["behaviour"] = known["behaviour"]


@kernel
def errors_on(scorer: Scorer, members: Members, rows: Ints, errors: FloatTable) -> None:
    fit = scorer.table.fit
    for index in range(len(members)):
        outputs = scorer.rows[_row_for(scorer, members[index]["root"])]
        _scaled_error(scorer, outputs[: scorer.training], members[index]["size"])
        for case in range(len(rows)):
            value = fit.slope * outputs[rows[case]] + fit.intercept
            if fit.loss == LOGISTIC:
                value = 1 / (1 + math.exp(-value))
            errors[index, case] = abs(value - fit.target[rows[case]]) * fit.unit
