"""A set of 64-bit keys for kernels, in a plain array of words, with open addressing.

The array's length is a power of two, and 0 marks a free slot. To map keys to values, keep the values in a
second array of the same length, at the slots that `enter` and `look_up` return. Callers add no more keys than
the table was sized for. Keys are hashes, so two of them are taken for one with a chance of 2**-63.
"""

import numpy as np

from mgp_logic.compiled.arrays import Word, Words
from mgp_logic.compiled.bits import mix
from mgp_logic.compiled.kernel import inlined, kernel

ABSENT = -1


@inlined
def _slots_for(count: int) -> int:
    slots = 4
    while slots < 2 * count:
        slots *= 2
    return slots


@kernel
def new_table(count: int) -> Words:
    """An empty table for this many keys."""
    return np.zeros(_slots_for(count), np.uint64)


@inlined
def emptied(table: Words, count: int) -> Words:
    """An empty table for this many keys, in the memory of one that was made for at least as many."""
    used = table[: _slots_for(count)]
    for slot in range(len(used)):
        used[slot] = 0
    return used


@inlined
def _search(table: Words, key: Word) -> tuple[int, Word]:
    """The slot that has the key or would take it, and the key as slots hold it."""
    held = mix(key) | np.uint64(1)
    mask = np.uint64(len(table) - 1)
    slot = held >> np.uint64(32) & mask
    while table[slot] != 0 and table[slot] != held:
        slot = (slot + np.uint64(1)) & mask
    return int(np.int64(slot)), held


@inlined
def enter(table: Words, key: Word) -> tuple[int, bool]:
    """Add a key. Return its slot, and whether it is new."""
    slot, held = _search(table, key)
    is_new = table[np.uint64(slot)] == 0
    table[np.uint64(slot)] = held
    return slot, bool(is_new)


@inlined
def look_up(table: Words, key: Word) -> int:
    """The key's slot, or `ABSENT`."""
    slot = _search(table, key)[0]
    return slot if table[np.uint64(slot)] else ABSENT
