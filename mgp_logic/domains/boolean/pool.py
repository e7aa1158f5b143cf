"""The pool from which goal-directed primitives take Boolean terms.

It has one pair of parts for each behaviour on an output's rows: the smallest known term, and its negation.
It is filled when an output first asks for it in a generation, from the inputs, the live subterms of every
output, and random functions of two of those. Nothing is kept from one generation to the next.
"""

from collections.abc import Mapping, Sequence

import numpy as np

from mgp_logic.compiled.arrays import Ints, Longs, Word, Words, WordTable
from mgp_logic.compiled.bits import count_ones, mix
from mgp_logic.compiled.hash_table import emptied, enter, new_table
from mgp_logic.compiled.kernel import inlined, subroutine
from mgp_logic.compiled.random import Stream, draw_below
from mgp_logic.compiled.struct import Struct
from mgp_logic.domains.boolean.gate_recipes import AND, FALSE, FIRST, XOR
from mgp_logic.domains.boolean.parts import AS_LEAF, Parts, forget, offer, offer_function, offer_node
from mgp_logic.domains.boolean.values import BooleanValues, value_of
from mgp_logic.problems.problem import Members
from mgp_logic.problems.subterms import Walk, list_subterms
from mgp_logic.terms.store import NONE
from mgp_logic.terms.term import Symbol

# Long tables get a smaller pool, to keep a scan within about this many words, but not one below `FEWEST_PAIRS`.
SCANNED_WORDS = 2**15
FEWEST_PAIRS = 128


class BooleanPool(Struct):
    values: BooleanValues
    parts: Parts
    walk: Walk
    inputs: Ints  # their symbols
    roots: Ints  # output n's members are roots[starts[n]:starts[n + 1]], the best first
    starts: Ints
    leaders: Ints  # the best member of each output
    output: int  # for which it is filled, or -1
    count: int  # of pairs
    simple_count: int  # the first pairs: the constants, and then the inputs that differ
    capacity: int
    table: WordTable  # a column per pair, so that scans vectorise; it holds the even part's value
    keys: Words  # a hash table of behaviours, and of the part that has each
    holders: Ints
    value: Words  # of the term being added
    # What `measure` found: per part, the rows of each kind on which it is true, and how many there are in all.
    on_hits: Longs
    off_hits: Longs
    on_count: int
    off_count: int
    both_hits: Longs  # per pair, while counting: its even part's `on` hits, and 32 bits higher its `off` hits

    def __init__(self, values: BooleanValues, gates: Sequence[Symbol], inputs: Sequence[Symbol], size: int):
        store = values.store
        words = values.columns.shape[1]
        pairs = min(max(SCANNED_WORDS // words, FEWEST_PAIRS), size) + len(inputs)
        self.capacity = pairs
        self.values = values
        self.parts = Parts(store, gates, inputs[0], pairs)
        self.walk = Walk(store, pairs)
        self.inputs = np.array([store.numbers[symbol] for symbol in inputs], np.int32)
        self.roots = np.zeros(0, np.int32)
        self.leaders = np.zeros(0, np.int32)
        self.starts = np.zeros(len(values.targets) + 1, np.int32)
        self.output = -1
        self.table = np.zeros((words, pairs), np.uint64)
        self.value = np.zeros(words, np.uint64)
        self.keys = new_table(pairs)
        self.holders = np.zeros(len(self.keys), np.int32)
        self.on_hits, self.off_hits = np.zeros((2, 2 * pairs), np.int64)
        self.both_hits = np.zeros(pairs, np.int64)

    def renew(self, populations: Mapping[int, Members]) -> None:
        """Empty it, and note the members from which it is next filled."""
        ranked = []
        counts = np.zeros(len(self.starts), np.int32)
        for output, members in sorted(populations.items()):
            ranked.append(members["root"].take(np.lexsort((members["size"], members["error"]))))
            counts[output + 1] = len(members)
        self.roots = np.concatenate(ranked)
        self.starts = counts.cumsum(dtype=np.int32)
        self.output = -1
        self.leaders = np.array([roots[0] for roots in ranked if len(roots)], np.int32)


@inlined
def spread(bit: int) -> Word:
    """A word of ones for an odd number, and of zeros for an even one."""
    return np.uint64(-(bit & 1))


@inlined
def word_of(pool: BooleanPool, part: int, word: int) -> Word:
    return pool.table[np.uint64(word), np.uint64(part >> 1)] ^ spread(part)


@inlined
def hits_on(pool: BooleanPool, wanted: int) -> tuple[Longs, int]:
    """Of the rows that should be true (1) or false (0): on how many each part is true, and how many there are."""
    if wanted:
        return (pool.on_hits, pool.on_count)
    return (pool.off_hits, pool.off_count)


@subroutine
def _part_for(pool: BooleanPool, value: Words) -> int:
    """The part that behaves like this, in a new pair if need be. There is room for one."""
    cares = pool.values.cares[pool.output]
    plain = np.uint64(0)
    negated = np.uint64(0)
    for word in range(len(value)):
        salt = np.uint64(word + 1) * np.uint64(0x9E3779B97F4A7C15)
        plain += mix(value[word] & cares[word] ^ salt)
        negated += mix(~value[word] & cares[word] ^ salt)
    flip = int(negated < plain)
    slot, is_new = enter(pool.keys, min(plain, negated))
    if is_new:
        pool.holders[slot] = 2 * pool.count ^ flip
        for word in range(len(value)):
            pool.table[word, pool.count] = value[word]
        forget(pool.parts, 2 * pool.count)
        pool.count += 1
    return int(pool.holders[slot] ^ flip)


@subroutine
def _add_function(pool: BooleanPool, function: int, first: int, second: int) -> None:
    """Add AND, XOR or FALSE of two parts."""
    both = spread(function == AND)
    either = spread(function == XOR)
    for word in range(len(pool.value)):
        a = word_of(pool, first, word)
        b = word_of(pool, second, word)
        pool.value[word] = a & b & both | (a ^ b) & either
    offer_function(pool.parts, _part_for(pool, pool.value), function, first, second)


@subroutine
def _add_subterms(pool: BooleanPool, stream: Stream, roots: Ints, limit: int) -> None:
    for index in range(list_subterms(pool.walk, stream, roots, limit)):
        node = pool.walk.found[index]
        offer_node(pool.parts, _part_for(pool, pool.values.table[value_of(pool.values, node)]), node)


@inlined
def _draw_small(pool: BooleanPool, stream: Stream) -> int:
    one = draw_below(stream, 2 * pool.count)
    other = draw_below(stream, 2 * pool.count)
    return one if pool.parts.sizes[one] <= pool.parts.sizes[other] else other


@subroutine
def fill(pool: BooleanPool, stream: Stream, output: int) -> None:
    pool.output = output
    pool.count = 0
    emptied(pool.keys, pool.capacity)
    _add_function(pool, FALSE, 0, 0)
    for column in range(len(pool.inputs)):
        part = _part_for(pool, pool.values.columns[column])
        offer(pool.parts, part, 1, NONE, AS_LEAF, pool.inputs[column], 0)
        offer_function(pool.parts, part, FIRST, part, part)
    simple = pool.count
    pool.simple_count = simple
    room = pool.capacity - pool.count
    _add_subterms(pool, stream, pool.roots[pool.starts[output] : pool.starts[output + 1]], room // 2)
    if len(pool.leaders) > 1:
        turn = draw_below(stream, len(pool.leaders))
        room = pool.capacity - pool.count
        _add_subterms(pool, stream, pool.leaders[turn:], room // 4)
        _add_subterms(pool, stream, pool.leaders[:turn], room // 4)
    # The five functions of each two inputs, or a share of them if they would take over half of the room.
    wanted = 5 * (simple - 1) * (simple - 2) // 2
    room = (pool.capacity - pool.count) // 2
    for index in range(min(wanted, room)):
        if wanted <= room:
            number = index
        else:
            number = draw_below(stream, wanted)
        kind = number % 5
        pair = number // 5
        later = int((1 + np.sqrt(1 + 8 * pair)) / 2)
        first = 2 * (pair - later * (later - 1) // 2 + 1)
        second = 2 * (later + 1)
        _add_function(pool, XOR if kind == 4 else AND, first + (kind & 1), second + (kind >> 1 & 1))
    for _ in range(pool.capacity - pool.count):
        first = _draw_small(pool, stream)
        if draw_below(stream, 2):
            second = draw_below(stream, 2 * simple)
        else:
            second = _draw_small(pool, stream)
        _add_function(pool, AND if draw_below(stream, 5) else XOR, first, second)


@subroutine
def measure(pool: BooleanPool, on: Words, off: Words) -> None:
    """Count the rows of `on` and of `off` on which each part is true."""
    count = np.uint64(pool.count)
    sums = pool.both_hits
    on_count = 0
    off_count = 0
    for pair in range(count):
        sums[pair] = 0
    for word in range(len(on)):
        ones = on[word]
        zeros = off[word]
        column = pool.table[word]
        if ones | zeros:
            on_count += count_ones(ones)
            off_count += count_ones(zeros)
            for pair in range(count):
                sums[pair] += count_ones(column[pair] & ones) + (count_ones(column[pair] & zeros) << 32)
    on_hits = pool.on_hits
    off_hits = pool.off_hits
    for pair in range(pool.count):
        even = np.uint64(2 * pair)
        odd = np.uint64(2 * pair + 1)
        on_hit = sums[np.uint64(pair)] & 0xFFFFFFFF
        off_hit = sums[np.uint64(pair)] >> 32
        on_hits[even] = on_hit
        on_hits[odd] = on_count - on_hit
        off_hits[even] = off_hit
        off_hits[odd] = off_count - off_hit
    pool.on_count = on_count
    pool.off_count = off_count
