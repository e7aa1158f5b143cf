"""Which row of a domain's table holds each node's value, within a budget.

The domain owns the rows and computes them. This module hands out rows and says what to compute next:

    node = first_to_compute(cache, root)
    while node:
        ...  # fill row_of(cache, node) from row_of(cache, child) of each child
        node = next_to_compute(cache, node)
    row = row_of(cache, root)

Once the table is nearly full, rows are only lent: each returns to the pool once its parent is done.
A lent root's row lasts until the next `first_to_compute`, so copy a value that must outlive that. The
budget changes what is recomputed, never a value.
"""

import numpy as np

from mgp_logic.compiled.arrays import Bytes, Ints
from mgp_logic.compiled.kernel import inlined, kernel
from mgp_logic.compiled.struct import Struct
from mgp_logic.terms.store import NONE, Store, child_of, width_of


class ValueCache(Struct):
    store: Store
    rows: Ints  # per node; 0 if it has no value, and row 0 is for NONE
    borrowers: Ints  # per row: 0 if it is kept, else the node whose computation ends the loan
    held: Bytes  # per row, while renumbering: whether a survivor has it
    free: Ints
    free_count: int
    used: int  # rows from here on have never been touched
    reserve: int
    path: Ints
    height: int
    lent_root: int
    swept: int

    def __init__(self, store: Store, row_count: int, max_depth: int):
        """Keep about `row_count` values, of trees up to `max_depth`. The domain allocates `capacity` rows."""
        self.store = store
        self.reserve = (max_depth + 2) * store.children.shape[1]
        self.capacity: int = row_count + self.reserve + 1
        self.rows = np.zeros(0, np.int32)
        self.free = np.empty(self.capacity, np.int32)
        self.borrowers = np.zeros(self.capacity, np.int32)
        self.held = np.empty(self.capacity, np.uint8)
        self.path = np.empty(max_depth + 2, np.int32)
        self.used = 1
        store.attach(self)

    @property
    def crowded(self) -> bool:
        """Whether reclaiming dead nodes is worth it for the rows that it frees."""
        return 4 * (self.used - self.free_count) > 3 * (self.capacity - self.reserve)

    def grown(self, capacity: int) -> None:
        rows = np.zeros(capacity, np.int32)
        known = min(len(self.rows), self.store.count)
        rows[:known] = self.rows[:known]
        self.rows = rows

    def renumbered(self, survivors: Ints, old_count: int) -> None:
        self.rows[self.lent_root] = 0
        self.lent_root = NONE
        self.swept = len(survivors)
        excess = _renumber(self, survivors, old_count) - (self.capacity - self.reserve) // 2
        if excess > 0:
            # Small trees are the cheapest to compute again.
            holders = np.flatnonzero(self.rows[: len(survivors)])
            self.rows[holders[np.argsort(self.store.nodes["size"][holders])[:excess]]] = 0
            _renumber(self, np.arange(len(survivors), dtype=np.int32), len(survivors))


@kernel
def _renumber(cache: ValueCache, survivors: Ints, old_count: int) -> int:
    """Move the survivors' rows to their new numbers, free all others, and return how many are held."""
    held = cache.held
    for row in range(cache.used):
        held[row] = cache.borrowers[row] = 0
    for node in range(len(survivors)):
        cache.rows[node] = cache.rows[np.uint64(survivors[node])]
        held[np.uint64(cache.rows[node])] = 1
    for node in range(len(survivors), old_count):
        cache.rows[node] = 0
    count = 0
    for row in range(cache.used - 1, -1, -1):
        cache.free[count] = row
        count += held[row] == 0
    cache.free_count = count
    return cache.used - 1 - count


@kernel
def forget_values(cache: ValueCache) -> None:
    """Free every row, for a domain whose values no longer hold."""
    for node in range(cache.store.count):
        cache.rows[node] = 0
    for row in range(cache.used):
        cache.borrowers[row] = 0
    cache.used = 1
    cache.free_count = 0
    cache.lent_root = NONE


@inlined
def row_of(cache: ValueCache, node: int) -> int:
    return int(cache.rows[np.uint64(node)])


@inlined
def _give_back(cache: ValueCache, node: int) -> None:
    row = row_of(cache, node)
    cache.free[cache.free_count] = row
    cache.free_count += 1
    cache.borrowers[row] = cache.rows[node] = 0


@inlined
def _waiting_child(cache: ValueCache, node: int) -> int:
    """A child that has no value, or `NONE`."""
    store = cache.store
    first = child_of(store, node, 0)
    second = child_of(store, node, 1)
    waiting = max(first * (row_of(cache, first) == 0), second * (row_of(cache, second) == 0))
    for place in range(2, width_of(store)):
        child = child_of(store, node, place)
        waiting = max(waiting, child * (row_of(cache, child) == 0))
    return waiting


@inlined
def _give_row(cache: ValueCache, node: int) -> int:
    if cache.free_count:
        cache.free_count -= 1
        row = int(cache.free[np.uint64(cache.free_count)])
    else:
        row = cache.used
        cache.used += 1
    cache.rows[np.uint64(node)] = row
    return row


@inlined
def _spare_rows(cache: ValueCache) -> int:
    return cache.free_count + len(cache.free) - cache.used - cache.reserve


@inlined
def new_nodes(cache: ValueCache) -> tuple[int, int]:
    """The range of nodes made since the last call, if there are rows to spare for them all.

    Where values are very cheap, computing each that `claim` accepts is faster than finding those needed.
    """
    start = max(cache.swept, 1)
    cache.swept = cache.store.count
    return start, cache.swept if cache.swept - start < _spare_rows(cache) else start


@inlined
def claim(cache: ValueCache, node: int) -> bool:
    """Give the node a row, if it has none and its children have values."""
    if _waiting_child(cache, node) or row_of(cache, node):
        return False
    _give_row(cache, node)
    return True


@inlined
def _descend(cache: ValueCache, node: int) -> int:
    """Go from `node` to a node whose children all have values, and give it a row."""
    height = cache.height
    while True:
        waiting = _waiting_child(cache, node)
        if not waiting:
            break
        cache.path[height] = node
        height += 1
        node = waiting
    cache.height = height
    row = _give_row(cache, node)
    if _spare_rows(cache) < 0:
        cache.borrowers[row] = cache.path[height - 1] if height else node
        cache.lent_root = cache.path[0] if height else node
    return node


@inlined
def first_to_compute(cache: ValueCache, root: int) -> int:
    """The first node to compute on the way to the root's value, or `NONE` if the root has one."""
    if cache.lent_root:
        if cache.borrowers[row_of(cache, cache.lent_root)]:
            _give_back(cache, cache.lent_root)
        cache.lent_root = NONE
    cache.height = 0
    if row_of(cache, root):
        return NONE
    return _descend(cache, root)


@inlined
def next_to_compute(cache: ValueCache, done: int) -> int:
    if cache.lent_root:
        for place in range(width_of(cache.store)):
            child = child_of(cache.store, done, place)
            if cache.borrowers[row_of(cache, child)] == done:
                _give_back(cache, child)
    if not cache.height:
        return NONE
    cache.height -= 1
    return _descend(cache, cache.path[cache.height])
