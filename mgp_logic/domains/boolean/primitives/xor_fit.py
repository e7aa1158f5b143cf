"""`fit_xor`: an exclusive or of terms of the pool that meets the goal exactly.

No part of such a sum is any nearer to the goal than chance, so a greedy search cannot find it. A hash that is
linear can: the hash of an exclusive or is the exclusive or of the hashes.
"""

from collections.abc import Mapping

import numpy as np

from mgp_logic.compiled.arrays import Longs
from mgp_logic.compiled.bits import count_ones, lowest_one, mix
from mgp_logic.compiled.kernel import callback, inlined, kernel
from mgp_logic.compiled.random import draw_below
from mgp_logic.compiled.struct import Struct
from mgp_logic.domains.boolean.gate_recipes import TRUE, XOR
from mgp_logic.domains.boolean.goals import Goal, aim, goal_for, put
from mgp_logic.domains.boolean.parts import UNAVAILABLE, as_part, cheapest_way, join, node_of
from mgp_logic.domains.boolean.pool import slot_of
from mgp_logic.operators.cursors import MachineState
from mgp_logic.operators.vocabulary import Meaning, Target, plugin
from mgp_logic.terms.store import NONE, size_of

# With more inputs than this, sums of their 64-bit hashes would match by chance.
MAX_INPUTS = 40


class Sums(Struct):
    goal: Goal
    hashes: Longs  # per pair, of its value on the rows that matter; then of the goal, and of all those rows
    added: Longs  # beside each hash, a bit for each input that has been added to it, and bit 0 for `true`

    def __init__(self, goal: Goal):
        self.goal = goal
        self.hashes, self.added = np.zeros((2, goal.pool.capacity + 2), np.int64)


@inlined
def _stir(digest: int, word: int) -> int:
    state = np.uint64(digest)
    state ^= state << np.uint64(13)
    state ^= state >> np.uint64(7)
    return int(np.int64(state ^ state << np.uint64(17) ^ np.uint64(word)))


@kernel
def _hash_pool(sums: Sums) -> None:
    goal, hashes, count = sums.goal, sums.hashes, sums.goal.pool.count
    for pair in range(count + 2):
        hashes[np.uint64(pair)] = sums.added[np.uint64(pair)] = 0
    for word in range(len(goal.on)):
        matters, column = goal.on[word] | goal.off[word], goal.pool.table[word]
        if matters:
            for pair in range(np.uint64(count)):
                hashes[pair] = _stir(hashes[pair], column[pair] & matters)
            hashes[count], hashes[count + 1] = (
                _stir(hashes[count], goal.on[word]),
                _stir(hashes[count + 1], matters),
            )


@kernel
def _sum_of_two(machine: MachineState, sums: Sums) -> int:
    """The smallest exclusive or of two parts that meets the goal, or `NONE`."""
    pool, hashes = sums.goal.pool, sums.hashes
    count, sizes, wanted, everything = (
        pool.count,
        pool.parts.sizes,
        hashes[pool.count],
        hashes[pool.count + 1],
    )
    # The pool is full, so its hash table is free. It takes the smallest part for each behaviour on these rows.
    for slot in range(len(pool.keys)):
        pool.keys[slot] = 0
    least, best, turn = UNAVAILABLE, (0, 0), draw_below(machine.stream, count)
    for index in range(count):
        pair = index - turn + count * (index < turn)
        own, partner = hashes[pair], hashes[pair] ^ wanted
        slot = slot_of(pool, mix(np.uint64(min(partner, partner ^ everything))) | np.uint64(1))
        if pool.keys[slot]:
            other = pool.holders[slot] ^ (partner > partner ^ everything)
            size = cheapest_way(pool.parts, XOR, 2 * pair, other)[0]
            if size < least:
                least, best = size, (2 * pair, other)
        key = mix(np.uint64(min(own, own ^ everything))) | np.uint64(1)
        slot, part = slot_of(pool, key), 2 * pair + (own > own ^ everything)
        if not pool.keys[slot] or sizes[part] < sizes[pool.holders[slot]]:
            pool.keys[slot], pool.holders[slot] = key, part
    return join(pool.parts, XOR, best[0], best[1]) if least < UNAVAILABLE else NONE


@kernel
def _eliminate(sums: Sums, pivot: int, bit: int) -> None:
    """A step of Gaussian elimination: clear the pivot's lowest bit from every hash, by adding the pivot."""
    hashes, added = sums.hashes, sums.added
    digest, terms = hashes[pivot], added[pivot] ^ 1 << bit
    lowest = digest & -digest
    for pair in range(np.uint64(sums.goal.pool.count + 2)):
        chosen = -np.int64(hashes[pair] & lowest != 0)
        hashes[pair] ^= digest & chosen
        added[pair] ^= terms & chosen


@kernel
def _sum_with_inputs(machine: MachineState, sums: Sums) -> int:
    """An exclusive or of inputs and at most one other part that meets the goal, or `NONE`."""
    pool, parts, store, count = sums.goal.pool, sums.goal.pool.parts, machine.store, sums.goal.pool.count
    _eliminate(sums, count + 1, 0)
    for pair in range(1, min(pool.simple_count, MAX_INPUTS + 1)):
        _eliminate(sums, pair, pair)
    least, best = UNAVAILABLE, -1
    for pair in range(count):
        if sums.hashes[pair] == sums.hashes[count]:
            inputs = count_ones(np.uint64((sums.added[pair] ^ sums.added[count]) >> 1))
            cost = 2 * inputs + (parts.sizes[2 * pair] if pair else 0)
            if cost < least:
                least, best = cost, pair
    if best < 0:
        return NONE
    chosen, operands, left = sums.added[best] ^ sums.added[count], machine.scratch, int(best > 0)
    operands[0] = node_of(parts, 2 * best) if best else NONE
    inputs = chosen >> 1
    while inputs:
        operands[left] = node_of(parts, 2 * (lowest_one(np.uint64(inputs)) + 1))
        inputs, left = inputs & (inputs - 1), left + 1
    # Most gate sets repeat both operands of an exclusive or, so the two smallest are joined first.
    node = NONE
    while left > 1:
        for end in range(left - 1, left - 3, -1):
            for place in range(end):
                if size_of(store, operands[place]) < size_of(store, operands[end]):
                    operands[place], operands[end] = operands[end], operands[place]
        left -= 1
        first, second = as_part(parts, 0, operands[left - 1]), as_part(parts, 1, operands[left])
        node = operands[left - 1] = join(parts, XOR ^ TRUE * (left == 1 and chosen & 1 == 1), first, second)
        if not node:
            break
    return node


@callback
def _fit_xor(machine: MachineState, sums: Sums, _argument: int) -> int:
    rejection = aim(machine, sums.goal, 0)
    if rejection:
        return rejection
    _hash_pool(sums)
    machine.probes += 2 * sums.goal.pool.count
    node, other = _sum_of_two(machine, sums), _sum_with_inputs(machine, sums)
    if not node or (other and size_of(machine.store, other) < size_of(machine.store, node)):
        node = other
    return put(machine, node) if node else 0


def meanings(target: Target) -> Mapping[str, Meaning]:
    return {"fit_xor": plugin(_fit_xor, Sums(goal_for(target)))}
