"""Some trees copied out of a store as arrays, which is far quicker than making terms that may never be read."""

from collections.abc import Sequence

import numpy as np

from mgp_logic.compiled.arrays import Flags, Ints, Longs
from mgp_logic.compiled.kernel import kernel
from mgp_logic.terms.store import NONE, Store, child_of, width_of
from mgp_logic.terms.term import Term


class Forest:
    """The trees keep the numbers that their roots had in the store."""

    def __init__(self, store: Store, roots: Ints):
        self._symbols = store.symbols
        self._nodes = nodes_under(store, roots)
        self._arrays = {
            name: array.take(self._nodes[1:] - 1, axis=0) if len(array) else array.copy()
            for name, array in store.snapshot().items()
        }

    def terms(self, roots: Sequence[int]) -> dict[int, Term]:
        """Those of these roots that are not `NONE`."""
        store = Store(self._symbols)
        wanted = sorted(set(roots) - {NONE})
        children = np.searchsorted(self._nodes, self._arrays["children"]).astype(np.int32)
        store.restore(self._arrays | {"children": children})
        return dict(zip(wanted, store.terms(np.searchsorted(self._nodes, wanted).tolist()), strict=True))


def nodes_under(store: Store, roots: Ints) -> Longs:
    """In ascending order, with the roots and with `NONE`."""
    is_reached = np.zeros(store.count, np.bool_)
    _reach(store, np.ascontiguousarray(roots), is_reached, np.empty(store.count, np.int32))
    return np.flatnonzero(is_reached)


@kernel
def _reach(store: Store, roots: Ints, is_reached: Flags, pending: Ints) -> None:
    is_reached[NONE] = True
    for root in roots:
        height = 0 if is_reached[root] else 1
        pending[0] = root
        is_reached[root] = True
        while height:
            height -= 1
            node = pending[height]
            for place in range(width_of(store)):
                child = child_of(store, node, place)
                if not is_reached[child]:
                    pending[height] = child
                    is_reached[child] = True
                    height += 1
