"""The rows that goal-directed primitives probe in one generation, and the terms that they may graft."""

import dataclasses

import numpy as np

from mgp_logic.compiled.arrays import Floats, FloatTable, Ints, Words
from mgp_logic.compiled.bits import float_bits
from mgp_logic.compiled.kernel import kernel
from mgp_logic.compiled.random import Stream, draw_below, draw_fraction
from mgp_logic.compiled.struct import Struct
from mgp_logic.domains.regression.functions import ADD, DIV, FIRST_COLUMN, MUL, NUMBER
from mgp_logic.domains.regression.numerics.algebra import Algebra
from mgp_logic.domains.regression.numerics.elementary import raised
from mgp_logic.domains.regression.numerics.least_squares import dot, extent
from mgp_logic.domains.regression.numerics.products import power_of
from mgp_logic.domains.regression.numerics.table import Table, apply, from_origin, leaf_of, node_of
from mgp_logic.domains.regression.numerics.tape import BLOCK, PADDED, Tape, forward, record
from mgp_logic.domains.regression.numerics.tuning import Tuner
from mgp_logic.domains.regression.search.settings import Tuning
from mgp_logic.domains.regression.search.shapes import Shapes, draw_between, draw_shape, linear_of
from mgp_logic.languages.compiled import START, Grammar
from mgp_logic.languages.sampling import draw_tree
from mgp_logic.terms.store import NONE, arity_of, child_of, make_leaf, size_of, symbol_of

CAPACITY = 256
TRIES = 400
MAX_LEAVES = 128
# Room after the pool's own terms, for those that one primitive draws for itself.
MAX_DRAWN = 8
MAX_BASIS = 14


class RegressionPool(Struct):
    """The inputs come first, and then subterms of live trees and small new terms. No two behave alike.

    It is filled anew before each generation, so reclamation need not know of its nodes.
    """

    tape: Tape
    tuner: Tuner
    algebra: Algebra
    shapes: Shapes
    grammar: Grammar
    # As in `Tuning`.
    max_steps: int
    least_gain: float
    probes: int
    size_discount: float
    max_term_size: int
    group_share: float

    groups: FloatTable  # as in `Units`
    leaves: Ints  # the symbols of the inputs on offer
    nodes: Ints
    values: FloatTable  # each term's, over its magnitude
    magnitudes: Floats
    signatures: Words
    leaf_count: int
    count: int
    noise: Floats  # a fixed row, against which terms get their signatures

    # What a graft is judged by: see grafting.py.
    basis: FloatTable
    basis_count: int
    weight: Floats
    goal: Floats
    first_operand: Floats
    second_operand: Floats

    def __init__(
        self,
        probed: Table,
        freedom: int,
        grammar: Grammar,
        tuning: Tuning,
        source: Table,
        training: int,
        groups: FloatTable,
    ):
        """`probed` has room for a block of the first `training` rows of `source`."""
        self.tape = Tape(probed, freedom)
        self.grammar = grammar
        self.groups = groups
        self._source = source
        self._training = training
        self.tuner, self.algebra, self.shapes = Tuner(self.tape), Algebra(self.tape), Shapes(probed)
        for field in dataclasses.fields(tuning):
            setattr(self, field.name, getattr(tuning, field.name))
        room = CAPACITY + MAX_DRAWN
        self.nodes = np.zeros(room, np.int32)
        self.signatures = np.zeros(room, np.uint64)
        self.values = np.zeros((room, PADDED))
        self.magnitudes = np.zeros(room)
        self.basis = np.zeros((MAX_BASIS + 1, PADDED))
        self.noise = np.sin(np.arange(BLOCK) ** 2.0)
        self.noise[: self.tape.rows] -= self.noise[: self.tape.rows].mean()
        self.weight, self.goal, self.first_operand, self.second_operand = np.zeros((4, PADDED))
        self._inputs = np.flatnonzero(probed.code_of >= FIRST_COLUMN).astype(np.int32)
        self.leaves = self._inputs[:MAX_LEAVES]
        with np.errstate(all="ignore"):
            positive = source.columns.min(axis=1) > 0
            varies = (np.ptp(source.columns, axis=1) > 0) & (probed.symbol_of_code[FIRST_COLUMN:] >= 0)
            self.tape.log_means[:] = np.where(positive & varies, np.log(source.columns.mean(axis=1)), np.nan)
        self._probe(slice(self.tape.rows))

    def _probe(self, rows: slice) -> None:
        tape = self.tape
        source = self._source
        tape.table.columns[:] = source.columns[:, rows]
        tape.table.fit.target[:] = source.fit.target[rows]
        tape.table.fit.weights[:] = source.fit.weights[rows]
        with np.errstate(all="ignore"):
            tape.logs[:, : tape.rows] = np.log(tape.table.columns) - tape.log_means[:, None]

    def begin_generation(self, roots: Ints, stream: Stream) -> None:
        generator = stream.generator()
        rows = self.tape.rows
        if self._training > rows:
            start = int(generator.integers(self._training - rows + 1))
            self._probe(slice(start, start + rows))
        self.leaves = generator.permutation(self._inputs)[:MAX_LEAVES]
        self.tape.table.store.reserve(
            3 * MAX_LEAVES + (self.max_term_size + 8) * TRIES + 200 * len(self.groups)
        )
        refill(self, roots, stream)


@kernel
def hold(pool: RegressionPool, index: int, node: int) -> bool:
    """Take in a term whose plain values are in its row, unless it is constant or not finite."""
    values = pool.values[index, : pool.tape.rows]
    low, high, magnitude = extent(values)
    if node == NONE or not (1e-290 < magnitude < 1e290 and high - low > 1e-13 * magnitude):
        return False
    pool.nodes[index] = node
    pool.magnitudes[index] = magnitude
    shrink = 1 / magnitude
    for i in range(len(values)):
        values[i] *= shrink
    return True


@kernel
def _offer(pool: RegressionPool, node: int) -> None:
    if size_of(pool.tape.table.store, node) > pool.max_term_size or not hold(pool, pool.count, node):
        return
    values = pool.values[pool.count, : pool.tape.rows]
    # Terms that differ only in their scaling get the same signature.
    low, high, _ = extent(values)
    signature = float_bits(abs(dot(values, pool.noise)) / (high - low)) >> np.uint64(24)
    for index in range(pool.count if pool.leaf_count else 0):
        if pool.signatures[index] == signature:
            return
    pool.signatures[pool.count] = signature
    pool.count += 1


@kernel
def _offer_tree(pool: RegressionPool, node: int) -> None:
    if record(pool.tape, node):
        for i in range(forward(pool.tape, 0)):
            pool.values[pool.count, i] = pool.tape.values[0, i]
        _offer(pool, node)


@kernel
def draw_group(pool: RegressionPool, stream: Stream, may_be_output: bool, out: Floats) -> int:
    """A product of inputs without a dimension, or its reciprocal, or one with the output's; or else `NONE`."""
    if not len(pool.groups) or draw_fraction(stream) >= pool.group_share:
        return NONE
    table = pool.tape.table
    exponents = pool.groups[draw_below(stream, len(pool.groups))]
    if exponents[-1] and not may_be_output:
        return NONE
    sign = 1 if exponents[-1] else 1 - 2 * draw_below(stream, 2)
    node = leaf_of(table, NUMBER, 1.0)
    is_first = True
    out[:] = 1.0
    for code in MUL, DIV:
        for column in range(len(exponents) - 1):
            exponent = sign * exponents[column]
            if exponent and (exponent > 0) == (code == MUL):
                power = power_of(table, leaf_of(table, FIRST_COLUMN + column, 0.0), abs(exponent))
                node = power if is_first and code == MUL else node_of(table, code, node, power)
                is_first = False
                for i in range(len(out)):
                    out[i] *= raised(table.columns[column, i], exponent)
    return node


@kernel
def _draw_operand(pool: RegressionPool, stream: Stream, out: Floats) -> int:
    """An input, or as often any term. Its plain values go to `out`."""
    index = draw_below(stream, pool.count if draw_below(stream, 2) else pool.leaf_count)
    for i in range(len(out)):
        out[i] = pool.values[index, i] * pool.magnitudes[index]
    return index


@kernel
def _have_one_dimension(table: Table, first: int, second: int) -> bool:
    """Whether they are inputs that can be added as they are."""
    left = table.code_of[symbol_of(table.store, first)] - FIRST_COLUMN
    right = table.code_of[symbol_of(table.store, second)] - FIRST_COLUMN
    return bool(left >= 0 and right >= 0 and table.dimensions[left] == table.dimensions[right])


@kernel
def _offer_combination(pool: RegressionPool, stream: Stream, is_shape: bool) -> None:
    table = pool.tape.table
    rows = pool.tape.rows
    first = pool.first_operand[:rows]
    second = pool.second_operand[:rows]
    out = pool.values[pool.count, :rows]
    left = _draw_operand(pool, stream, first)
    if is_shape:
        _offer(pool, draw_shape(pool.shapes, stream, pool.nodes[left], first, out))
        return
    right = _draw_operand(pool, stream, second)
    code = (MUL, MUL, DIV, DIV, ADD)[draw_below(stream, 5)]
    other = pool.nodes[right]
    if code == ADD:
        factor = pool.magnitudes[left] / pool.magnitudes[right] * draw_between(stream, 0.5, 2.0)
        if len(table.dimensions) and _have_one_dimension(table, pool.nodes[left], other):
            factor = 1.0
        factor *= 1 - 2 * draw_below(stream, 2)
        other = linear_of(table, other, factor, 0.0)
        for i in range(rows if other != pool.nodes[right] else 0):
            second[i] *= factor
    apply(table, code, first, second, second, out)
    _offer(pool, node_of(table, code, pool.nodes[left], other))


@kernel
def refill(pool: RegressionPool, roots: Ints, stream: Stream) -> None:
    store = pool.tape.table.store
    pool.count = 0
    pool.leaf_count = 0
    for symbol in pool.leaves:
        leaf = make_leaf(store, symbol, 0.0)
        if pool.grammar.closed and pool.count < MAX_LEAVES:
            _offer_tree(pool, from_origin(pool.tape.table, leaf))
        _offer_tree(pool, leaf)
    pool.leaf_count = pool.count
    for _ in range(2 * len(pool.groups) * pool.grammar.closed):
        _offer(pool, draw_group(pool, stream, True, pool.values[pool.count, : pool.tape.rows]))
    for attempt in range(TRIES):
        kind = attempt % 6
        if pool.count == CAPACITY:
            break
        if kind >= 2 and pool.grammar.closed and pool.leaf_count:
            _offer_combination(pool, stream, kind >= 4)
        elif kind % 2 and len(roots):
            node = roots[draw_below(stream, len(roots))]
            limit = 2 + draw_below(stream, pool.max_term_size - 1)
            while size_of(store, node) > limit:
                node = child_of(store, node, draw_below(stream, arity_of(store, node)))
            _offer_tree(pool, node)
        else:
            _offer_tree(
                pool,
                draw_tree(pool.grammar, stream, START, 1 + draw_below(stream, 2), False, pool.max_term_size),
            )
