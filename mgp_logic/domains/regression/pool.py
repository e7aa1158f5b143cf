"""The rows that goal-directed primitives probe in one generation, and the subterms that they may graft."""

import math

import numpy as np

from mgp_logic.compiled.arrays import FloatTable, Ints, Words
from mgp_logic.compiled.bits import float_bits
from mgp_logic.compiled.kernel import kernel
from mgp_logic.compiled.random import Stream, draw_below
from mgp_logic.compiled.struct import Struct
from mgp_logic.domains.regression.functions import FIRST_COLUMN
from mgp_logic.domains.regression.least_squares import scale
from mgp_logic.domains.regression.tape import BLOCK, Tape, forward, record
from mgp_logic.languages.compiled import START, Grammar
from mgp_logic.languages.sampling import draw_tree
from mgp_logic.terms.store import NONE, arity_of, child_of, make_leaf, size_of

CAPACITY = 256
TRIES = 400
MAX_LEAVES = 128
MAX_TERM_SIZE = 9


class Pool(Struct):
    """The inputs come first, and then subterms of live trees and small new trees. No two behave alike.

    It is filled anew before each generation, so reclamation need not know of its nodes.
    """

    tape: Tape
    grammar: Grammar
    symbols: Ints  # per code up to NUMBER, or -1 if the language lacks it
    leaves: Ints  # the symbols of the inputs on offer
    nodes: Ints
    values: FloatTable
    signatures: Words
    leaf_count: int
    count: int
    work: FloatTable  # rows for one primitive to use

    def __init__(self, tape: Tape, grammar: Grammar, training: int):
        self.tape, self.grammar, self.training = tape, grammar, training
        self.nodes, self.signatures = np.zeros(CAPACITY, np.int32), np.zeros(CAPACITY, np.uint64)
        self.values, self.work = np.zeros((CAPACITY, BLOCK + 8)), np.zeros((8, BLOCK + 8))
        known = {code: symbol for symbol, code in enumerate(tape.code_of.tolist())}
        self.symbols = np.array([known.get(code, -1) for code in range(FIRST_COLUMN)], np.int32)
        self._inputs = np.flatnonzero(tape.code_of >= FIRST_COLUMN).astype(np.int32)
        self.leaves, tape.stop = self._inputs[:MAX_LEAVES], min(BLOCK, training)

    def begin_generation(self, roots: Ints, stream: Stream) -> None:
        generator, tape = stream.generator(), self.tape
        tape.start = int(generator.integers(max(self.training - BLOCK, 0) + 1))
        tape.stop = min(tape.start + BLOCK, self.training)
        self.leaves = generator.permutation(self._inputs)[:MAX_LEAVES]
        tape.store.reserve(MAX_LEAVES + MAX_TERM_SIZE * TRIES)
        refill(self, roots, stream)


@kernel
def _offer(pool: Pool, node: int) -> None:
    tape = pool.tape
    if node == NONE or not record(tape, node):
        return
    count = forward(tape, tape.start)
    # Terms that differ only in their scaling leave the same error.
    slope, _, error = scale(tape.values[0, :count], tape.target[tape.start :], True)
    signature = float_bits(error) >> np.uint64(20)
    if pool.leaf_count:
        for index in range(pool.count):
            if pool.signatures[index] == signature:
                return
    if error < math.inf and (slope != 0 or not pool.leaf_count):
        pool.nodes[pool.count], pool.signatures[pool.count] = node, signature
        for i in range(count):
            pool.values[pool.count, i] = tape.values[0, i]
        pool.count += 1


@kernel
def refill(pool: Pool, roots: Ints, stream: Stream) -> None:
    store = pool.tape.store
    pool.count = pool.leaf_count = 0
    for symbol in pool.leaves:
        _offer(pool, make_leaf(store, symbol, 0.0))
    pool.leaf_count = pool.count
    for attempt in range(TRIES):
        if pool.count == CAPACITY:
            break
        if attempt % 2 and len(roots):
            node = roots[draw_below(stream, len(roots))]
            limit = 2 + draw_below(stream, MAX_TERM_SIZE - 1)
            while size_of(store, node) > limit:
                node = child_of(store, node, draw_below(stream, arity_of(store, node)))
        else:
            node = draw_tree(pool.grammar, stream, START, 1 + draw_below(stream, 2), False, MAX_TERM_SIZE)
        _offer(pool, node)
