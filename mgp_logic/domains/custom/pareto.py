"""The trees of a whole run that no other beats on every objective."""

import numpy as np

from mgp_logic.compiled.arrays import FloatTable, Ints
from mgp_logic.evolution.strategies.objectives import pareto_standing
from mgp_logic.terms.store import Store

# Past this many trees, those in the most crowded places are dropped.
MOST_TREES = 500


class ParetoFront:
    """Its rows are in ascending order, and lower is better. Of trees with equal objectives it has the smallest."""

    def __init__(self, store: Store, objectives: int):
        self.store = store
        self.roots: Ints = np.empty(0, np.int32)
        self.rows: FloatTable = np.empty((0, objectives))

    def consider(self, roots: Ints, rows: FloatTable) -> None:
        usable = np.isfinite(rows).all(axis=1)
        roots = np.concatenate((self.roots, roots[usable]))
        rows = np.concatenate((self.rows, rows[usable]))
        if len(roots) == len(self.roots):
            return
        order = np.lexsort((self.store.nodes["size"][roots], *rows.T[::-1]))
        order = order[np.append(True, (np.diff(rows[order], axis=0) != 0).any(axis=1))]
        standing = pareto_standing(rows[order])
        roomiest = np.argsort(-standing, kind="stable")[:MOST_TREES]
        kept = order[np.sort(roomiest[standing[roomiest] >= 0])]
        self.roots = roots[kept]
        self.rows = rows[kept]
