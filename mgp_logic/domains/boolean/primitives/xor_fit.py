"""`fit_xor`: an exclusive or of terms of the pool that meets the goal exactly.

No part of such a sum is any nearer to the goal than chance, so a greedy search cannot find it. A hash that is
linear can: the hash of an exclusive or is the exclusive or of the hashes.
"""

from collections.abc import Mapping

import numpy as np

from mgp_logic.compiled.arrays import Ints, Longs, Words
from mgp_logic.compiled.bits import count_ones, lowest_one
from mgp_logic.compiled.hash_table import ABSENT, emptied, enter, look_up, new_table
from mgp_logic.compiled.kernel import callback, inlined, subroutine
from mgp_logic.compiled.random import draw_below
from mgp_logic.compiled.struct import Struct
from mgp_logic.domains.boolean.gate_recipes import TRUE, XOR
from mgp_logic.domains.boolean.goals import BooleanGoal, aim, put
from mgp_logic.domains.boolean.parts import UNAVAILABLE, as_part, cheapest_way, join, node_of
from mgp_logic.operators.cursors import MachineState
from mgp_logic.operators.vocabulary import Meaning, plugin
from mgp_logic.terms.store import NONE, size_of

# With more inputs than this, sums of their 64-bit hashes would match by chance.
MAX_INPUTS = 40


class XorFit(Struct):
    goal: BooleanGoal
    hashes: Longs  # per pair, of its value on the rows that matter; then of the goal, and of all those rows
    added: Longs  # beside each hash, a bit for each input that has been added to it, and bit 0 for `true`
    keys: Words  # a hash table of behaviours on those rows, and of the smallest part that has each
    holders: Ints
    operands: Ints  # the nodes that are still to be joined

    def __init__(self, goal: BooleanGoal):
        self.goal = goal
        self.hashes, self.added = np.zeros((2, goal.pool.capacity + 2), np.int64)
        self.keys = new_table(goal.pool.capacity)
        self.holders = np.zeros(len(self.keys), np.int32)
        self.operands = np.zeros(MAX_INPUTS + 1, np.int32)


@inlined
def _stir(digest: int, word: int) -> int:
    state = np.uint64(digest)
    state ^= state << np.uint64(13)
    state ^= state >> np.uint64(7)
    return int(np.int64(state ^ state << np.uint64(17) ^ np.uint64(word)))


@subroutine
def _hash_pool(fit: XorFit) -> None:
    goal = fit.goal
    hashes = fit.hashes
    count = goal.pool.count
    for pair in range(count + 2):
        hashes[np.uint64(pair)] = 0
        fit.added[np.uint64(pair)] = 0
    for word in range(len(goal.on)):
        matters = goal.on[word] | goal.off[word]
        column = goal.pool.table[word]
        if matters:
            for pair in range(np.uint64(count)):
                hashes[pair] = _stir(hashes[pair], column[pair] & matters)
            hashes[count], hashes[count + 1] = (
                _stir(hashes[count], goal.on[word]),
                _stir(hashes[count + 1], matters),
            )


@subroutine
def _sum_of_two(machine: MachineState, fit: XorFit) -> int:
    """The smallest exclusive or of two parts that meets the goal, or `NONE`."""
    pool = fit.goal.pool
    hashes = fit.hashes
    count = pool.count
    sizes = pool.parts.sizes
    keys = emptied(fit.keys, pool.count)
    wanted = hashes[count]
    everything = hashes[count + 1]
    least = UNAVAILABLE
    best = (0, 0)
    turn = draw_below(machine.stream, count)
    for index in range(count):
        pair = index - turn + count * (index < turn)
        own = hashes[pair]
        partner = hashes[pair] ^ wanted
        # A behaviour and its negation share a key, which is the lesser of their hashes.
        slot = look_up(keys, np.uint64(min(partner, partner ^ everything)))
        if slot != ABSENT:
            other = fit.holders[slot] ^ (partner > partner ^ everything)
            size = cheapest_way(pool.parts, XOR, 2 * pair, other)[0]
            if size < least:
                least = size
                best = (2 * pair, other)
        slot, is_new = enter(keys, np.uint64(min(own, own ^ everything)))
        part = 2 * pair + (own > own ^ everything)
        if is_new or sizes[part] < sizes[fit.holders[slot]]:
            fit.holders[slot] = part
    if least < UNAVAILABLE:
        return join(pool.parts, XOR, best[0], best[1])
    return NONE


@subroutine
def _eliminate(fit: XorFit, pivot: int, bit: int) -> None:
    """A step of Gaussian elimination: clear the pivot's lowest bit from every hash, by adding the pivot."""
    hashes = fit.hashes
    added = fit.added
    digest = hashes[pivot]
    terms = added[pivot] ^ 1 << bit
    lowest = digest & -digest
    for pair in range(np.uint64(fit.goal.pool.count + 2)):
        chosen = -np.int64(hashes[pair] & lowest != 0)
        hashes[pair] ^= digest & chosen
        added[pair] ^= terms & chosen


@subroutine
def _sum_with_inputs(machine: MachineState, fit: XorFit) -> int:
    """An exclusive or of inputs and at most one other part that meets the goal, or `NONE`."""
    pool = fit.goal.pool
    parts = pool.parts
    store = machine.store
    count = pool.count
    _eliminate(fit, count + 1, 0)
    for pair in range(1, min(pool.simple_count, MAX_INPUTS + 1)):
        _eliminate(fit, pair, pair)
    least = UNAVAILABLE
    best = -1
    for pair in range(count):
        if fit.hashes[pair] == fit.hashes[count]:
            inputs = count_ones(np.uint64((fit.added[pair] ^ fit.added[count]) >> 1))
            cost = 2 * inputs + (parts.sizes[2 * pair] if pair else 0)
            if cost < least:
                least = cost
                best = pair
    if best < 0:
        return NONE
    chosen = fit.added[best] ^ fit.added[count]
    operands = fit.operands
    left = int(best > 0)
    operands[0] = node_of(parts, 2 * best) if best else NONE
    inputs = chosen >> 1
    while inputs:
        operands[left] = node_of(parts, 2 * (lowest_one(np.uint64(inputs)) + 1))
        inputs &= inputs - 1
        left += 1
    # Most gate sets repeat both operands of an exclusive or, so the two smallest are joined first.
    node = NONE
    while left > 1:
        for end in range(left - 1, left - 3, -1):
            for place in range(end):
                if size_of(store, operands[place]) < size_of(store, operands[end]):
                    operands[place], operands[end] = operands[end], operands[place]
        left -= 1
        first = as_part(parts, 0, operands[left - 1])
        second = as_part(parts, 1, operands[left])
        is_negated = left == 1 and chosen & 1 == 1
        node = join(parts, XOR ^ TRUE * is_negated, first, second)
        operands[left - 1] = node
        if not node:
            break
    return node


@callback
def _fit_xor(machine: MachineState, fit: XorFit, _argument: int) -> int:
    rejection = aim(machine, fit.goal, 0)
    if rejection:
        return rejection
    _hash_pool(fit)
    machine.probes += 2 * fit.goal.pool.count
    node = _sum_of_two(machine, fit)
    other = _sum_with_inputs(machine, fit)
    if not node or (other and size_of(machine.store, other) < size_of(machine.store, node)):
        node = other
    if node:
        return put(machine, node)
    return 0


def meanings(goal: BooleanGoal) -> Mapping[str, Meaning]:
    return {"fit_xor": plugin(_fit_xor, XorFit(goal))}
