"""When a run drops the nodes that no tree uses, and who keeps nodes alive."""

from typing import Any

import numpy as np

from mgp_logic.evolution.explanation.ancestry import Ancestry
from mgp_logic.evolution.populations.assembly import Assembly
from mgp_logic.terms.store import Store

# Dead nodes are reclaimed once they outnumber the live ones by this many.
RECLAIM_MARGIN = 30_000


class Reclaimer:
    def __init__(self, parts: Assembly, ancestry: Ancestry):
        self._parts = parts
        self._ancestry = ancestry
        self._live = dict.fromkeys(parts.stores, 0)

    def reserve(self) -> None:
        """Make room at once for the nodes of the first generations."""
        for store in self._live:
            store.reserve(2 * RECLAIM_MARGIN)

    def reclaim_where_due(self) -> None:
        crowded = {front.store for front in self._parts.fronts if front.evaluator.crowded}
        for store, live in self._live.items():
            if store.count > 2 * live + RECLAIM_MARGIN or store in crowded:
                self.reclaim(store)

    def reclaim(self, store: Store) -> None:
        """Renumber the nodes that are alive, in the store and in every array that holds them."""
        parts = self._parts
        populations: list[Any] = [*parts.bases, *parts.evolving, *parts.fixed]
        fronts = [front for front in parts.fronts if front.store is store]
        holders = [population for population in populations if population.store is store]
        holders += fronts
        holders += dict.fromkeys(front.evaluator for front in fronts)
        held = [roots for holder in holders for roots in holder.roots()]
        held += self._ancestry.roots(store)
        moved = store.reclaim(np.concatenate([np.empty(0, np.int32), *held]))
        start = 0
        for roots in held:
            roots[:] = moved[start : start + len(roots)]
            start += len(roots)
        self._live[store] = store.count
