"""The distinct subterms of some trees, in an order that does not depend on node numbers."""

import numpy as np

from mgp_logic.compiled.arrays import Ints, Words
from mgp_logic.compiled.hash_table import emptied, enter, new_table
from mgp_logic.compiled.kernel import kernel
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
        self.seen = new_table(capacity)


@kernel
def list_subterms(walk: Walk, stream: Stream, roots: Ints, limit: int) -> int:
    """Put up to `limit` subterms in `walk.found`, and return how many. The limit is within the capacity.

    The walk is depth first and takes children in a random order, so that part of a large tree still gives
    subterms of every size.
    """
    store = walk.store
    count = 0
    seen = emptied(walk.seen, limit)
    for root in roots:
        walk.pending[0] = root
        height = 1
        while height and count < limit:
            height -= 1
            node = walk.pending[height]
            if enter(seen, digest_of(store, node))[1]:
                walk.found[count] = node
                count += 1
                arity = arity_of(store, node)
                turn = draw_below(stream, arity)
                for place in range(arity):
                    walk.pending[height] = child_of(store, node, place - turn + arity * (place < turn))
                    height += 1
    return count
