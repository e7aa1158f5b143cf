"""How often each symbol occurs in a population."""

import numpy as np

from mgp_logic.compiled.arrays import Floats
from mgp_logic.compiled.kernel import kernel
from mgp_logic.problems.problem import Members
from mgp_logic.terms.store import Store, arity_of, child_of, depth_of, symbol_of, width_of


@kernel
def count_symbols(store: Store, members: Members, counts: Floats) -> None:
    """Add to `counts`, which has a place for each of the store's symbols."""
    depth = 0
    for index in range(len(members)):
        depth = max(depth, depth_of(store, members[index]["root"]))
    pending = np.empty((depth + 1) * width_of(store), np.int32)
    for index in range(len(members)):
        pending[0] = members[index]["root"]
        height = 1
        while height:
            height -= 1
            node = pending[height]
            counts[symbol_of(store, node)] += 1
            for place in range(arity_of(store, node)):
                pending[height] = child_of(store, node, place)
                height += 1
