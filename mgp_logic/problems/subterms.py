"""The distinct subterms of some trees, in an order that does not depend on node numbers."""

import numpy as np

from mgp_logic.compiled.arrays import Ints, Words
from mgp_logic.compiled.kernel import inlined, kernel
from mgp_logic.compiled.random import Stream, draw_below
from mgp_logic.compiled.struct import Struct
from mgp_logic.terms.store import Store, arity_of, child_of, digest_of


class Walk(Struct):
    store: Store
    found: Ints
    pending: Ints
    seen: Words

    def __init__(self, store: Store, capacity: int):
        self.store = store
        self.found = np.zeros(capacity, np.int32)
        self.pending = np.zeros(capacity * store.children.shape[1] + 1, np.int32)
        self.seen = np.zeros(4 << capacity.bit_length(), np.uint64)


@inlined
def _is_new(seen: Words, places: int, digest: int) -> bool:
    key = np.uint64(digest) | np.uint64(1)
    place = np.int64(key >> np.uint64(32)) & (places - 1)
    while seen[place] != 0 and seen[place] != key:
        place = (place + 1) & (places - 1)
    new = seen[place] == 0
    seen[place] = key
    return bool(new)


@kernel
def list_subterms(walk: Walk, stream: Stream, roots: Ints, limit: int) -> int:
    """Put up to `limit` subterms in `walk.found`, and return how many. The limit is within the capacity.

    The walk is depth first and takes children in a random order, so that part of a large tree still gives
    subterms of every size.
    """
    store, count, places = walk.store, 0, 4
    while places < 3 * limit:
        places *= 2
    for place in range(places):
        walk.seen[place] = 0
    for root in roots:
        walk.pending[0], height = root, 1
        while height and count < limit:
            height -= 1
            node = walk.pending[height]
            if _is_new(walk.seen, places, digest_of(store, node)):
                walk.found[count] = node
                count += 1
                arity = arity_of(store, node)
                turn = draw_below(stream, arity)
                for place in range(arity):
                    walk.pending[height] = child_of(store, node, place - turn + arity * (place < turn))
                    height += 1
    return count
