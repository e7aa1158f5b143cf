"""Boolean formulas evaluated on every row of a truth table at once, 64 rows to a word."""

from collections.abc import Iterable

import numpy as np

from mgp_logic.compiled.arrays import Ints, Word, Words, WordTable
from mgp_logic.compiled.bits import count_ones, mix, prefetch
from mgp_logic.compiled.kernel import inlined, kernel
from mgp_logic.compiled.random import Stream
from mgp_logic.compiled.struct import Struct
from mgp_logic.logic.connectives import MEANINGS
from mgp_logic.problems.problem import Evaluator, Limits, Members
from mgp_logic.terms.store import Store, child_of, symbol_of, width_of
from mgp_logic.terms.term import Symbol
from mgp_logic.terms.values import ValueCache, claim, first_to_compute, new_nodes, next_to_compute, row_of

GATES = tuple(Symbol(name, MEANINGS[name].arity) for name in ("and", "or", "not", "nand", "nor", "xor", "if"))
CONSTANTS = Symbol("false", 0), Symbol("true", 0)
# Every gate over a, b, c is the exclusive or of some of the products 1, a, b, ab, c and ac. With a mask per
# product, one formula without branches computes them all. Bit n of a product's number stands for operand n.
_PRODUCTS = range(6)
# For values up to this long, computing every new node is faster than finding those that are needed.
_MOST_SWEPT_WORDS = 32
_NODES_AHEAD = 6
_WORDS_PER_LINE = 8  # of the processor's cache


def _products_in(symbol: Symbol) -> list[int]:
    """Whether a gate has each product: whether it is true on an odd number of the rows within that product."""
    rows = MEANINGS[symbol.name].true_rows if symbol in GATES + CONSTANTS else ()
    numbers = [sum(bit << place for place, bit in enumerate(row)) for row in rows]
    return [
        sum(number & ~product == 0 for number in numbers) % 2 if product < 2**symbol.arity else 0
        for product in _PRODUCTS
    ]


class BooleanValues(Struct):
    store: Store
    cache: ValueCache
    table: WordTable  # the cache's rows
    masks: WordTable  # per symbol
    column_of: Ints  # per symbol: its input, or -1
    columns: WordTable  # per input
    targets: WordTable  # per output
    cares: WordTable  # per output; 0 for don't-cares and for the last word's spare bits


@inlined
def gate(masks: tuple[Word, Word, Word, Word, Word, Word], a: Word, b: Word, c: Word) -> Word:
    one, only_a, only_b, with_b, only_c, with_c = masks
    return one ^ (b & only_b) ^ (c & only_c) ^ (a & (only_a ^ (b & with_b) ^ (c & with_c)))


@inlined
def masks_of(values: BooleanValues, symbol: int) -> tuple[Word, Word, Word, Word, Word, Word]:
    masks = values.masks
    row = np.uint64(symbol)
    return masks[row, 0], masks[row, 1], masks[row, 2], masks[row, 3], masks[row, 4], masks[row, 5]


@inlined
def _compute(values: BooleanValues, node: int) -> None:
    store = values.store
    cache = values.cache
    table = values.table
    symbol = symbol_of(store, node)
    row = np.uint64(row_of(cache, node))
    first = np.uint64(row_of(cache, child_of(store, node, 0)))
    second = np.uint64(row_of(cache, child_of(store, node, 1)))
    third = np.uint64(row_of(cache, child_of(store, node, min(2, width_of(store) - 1))))
    column = values.column_of[symbol]
    masks = masks_of(values, symbol)
    if column >= 0:
        for word in range(table.shape[1]):
            table[row, word] = values.columns[column, word]
    elif table.shape[1] == 1:
        # Setting up the vectorised loop would cost more than this one word.
        table[row, 0] = gate(masks, table[first, 0], table[second, 0], table[third, 0])
    else:
        for word in range(table.shape[1]):
            table[row, word] = gate(masks, table[first, word], table[second, word], table[third, word])


@kernel
def value_of(values: BooleanValues, root: int) -> int:
    """The row of `values.table` that holds a tree's value. The tree is within the domain's limits."""
    node = first_to_compute(values.cache, root)
    while node:
        _compute(values, node)
        node = next_to_compute(values.cache, node)
    return row_of(values.cache, root)


@inlined
def _prefetch_operands(values: BooleanValues, node: int) -> None:
    for place in range(width_of(values.store)):
        operand = values.table[row_of(values.cache, child_of(values.store, node, place))]
        for word in range(0, len(operand), _WORDS_PER_LINE):
            prefetch(operand, word)


@inlined
def _compute_new_nodes(values: BooleanValues) -> None:
    """In this order, the operands of later nodes can be fetched from memory meanwhile."""
    start, end = new_nodes(values.cache)
    for node in range(start, end):
        if values.table.shape[1] > 1 and node + _NODES_AHEAD < end:
            _prefetch_operands(values, node + _NODES_AHEAD)
        if claim(values.cache, node):
            _compute(values, node)


@inlined
def _wrong_rows(values: BooleanValues, row: int, output: int, word: int) -> Word:
    return (values.table[np.uint64(row), word] ^ values.targets[output, word]) & values.cares[output, word]


@kernel
def _score(values: BooleanValues, members: Members, output: int, case_count: int, factors: Words) -> None:
    if values.table.shape[1] <= _MOST_SWEPT_WORDS:
        _compute_new_nodes(values)
    for index in range(len(members)):
        member = members[index]
        row = value_of(values, member["root"])
        errors = 0
        behaviour = np.uint64(0)
        for word in range(len(factors)):
            wrong = _wrong_rows(values, row, output, word)
            errors += count_ones(wrong)
            behaviour += mix(wrong ^ factors[word])
        member["error"] = errors
        member["fitness"] = case_count - errors
        member["behaviour"] = behaviour


@kernel
def _failures(values: BooleanValues, members: Members, output: int, failures: WordTable) -> None:
    for index in range(len(members)):
        row = value_of(values, members[index]["root"])
        for word in range(failures.shape[1]):
            failures[index, word] = _wrong_rows(values, row, output, word)


class BooleanEvaluator(Evaluator):
    def __init__(
        self,
        store: Store,
        limits: Limits,
        inputs: Iterable[Symbol],
        columns: WordTable,
        targets: WordTable,
        cares: WordTable,
    ):
        words = columns.shape[1]
        self.limits = limits
        values = BooleanValues()
        self.values: BooleanValues = values
        values.store = store
        values.columns = columns
        values.targets = targets
        values.cares = cares
        values.cache = ValueCache(store, limits.memory // (8 * words + 8), limits.max_depth)
        values.table = np.empty((values.cache.capacity, words), np.uint64)
        values.table[0] = 0
        column_of = {symbol: column for column, symbol in enumerate(inputs)}
        values.column_of = np.array([column_of.get(symbol, -1) for symbol in store.symbols], np.int32)
        products = [_products_in(symbol) for symbol in store.symbols]
        values.masks = np.negative(np.array(products, np.int64)).view(np.uint64)
        self.case_counts = np.bitwise_count(cares).sum(axis=1).tolist()
        self._factors = np.arange(1, words + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)

    @property
    def crowded(self) -> bool:
        return self.values.cache.crowded

    def score(self, members: Members, output: int) -> None:
        _score(self.values, members, output, self.case_counts[output], self._factors)

    def cases(self, members: Members, output: int, stream: Stream) -> WordTable:
        failures = np.empty((len(members), len(self._factors)), np.uint64)
        _failures(self.values, members, output, failures)
        return failures
