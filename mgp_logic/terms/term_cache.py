"""Terms for a store's nodes, kept from call to call, so that a child costs only its new path."""

import gc

import numpy as np

from mgp_logic.compiled.arrays import Flags, Ints
from mgp_logic.compiled.kernel import kernel
from mgp_logic.terms.store import NONE, Store, child_of, width_of
from mgp_logic.terms.term import Term


class TermCache:
    def __init__(self, store: Store):
        self.store = store
        self._terms: dict[int, Term] = {}
        self._known: Flags = np.zeros(0, np.bool_)
        self._missing: Ints = np.empty(0, np.int32)
        store.attach(self)

    def grown(self, capacity: int) -> None:
        self._known = np.pad(self._known, (0, capacity - len(self._known)))
        self._missing = np.empty(capacity, np.int32)

    def renumbered(self, survivors: Ints, old_count: int) -> None:
        known = self._known[survivors]
        terms = map(self._terms.__getitem__, survivors[known].tolist())
        self._terms = dict(zip(np.flatnonzero(known).tolist(), terms, strict=True))
        self._known[:old_count] = False
        self._known[: len(known)] = known

    def terms(self, roots: Ints) -> list[Term]:
        count = _list_missing(self.store, roots, self._known, self._missing)
        # Terms hold no cycles, and looking for some among them would double the time.
        collecting = gc.isenabled()
        gc.disable()
        try:
            self.store.make_terms(np.sort(self._missing[:count]), self._terms)
        finally:
            if collecting:
                gc.enable()
        return list(map(self._terms.__getitem__, roots.tolist()))


@kernel
def _list_missing(store: Store, roots: Ints, known: Flags, missing: Ints) -> int:
    """List the nodes under the roots that are not yet known, and mark them as known."""
    count = visited = 0
    for root in roots:
        if not known[root]:
            known[root] = True
            missing[count] = root
            count += 1
    while visited < count:
        for place in range(width_of(store)):
            child = child_of(store, missing[visited], place)
            if child != NONE and not known[child]:
                known[child] = True
                missing[count] = child
                count += 1
        visited += 1
    return count
