"""Which rows of a table the search trains on, and which it holds out. That depends on the table alone."""

from typing import NamedTuple

import numpy as np

from mgp_logic.compiled.arrays import Floats, FloatTable, Longs
from mgp_logic.compiled.random import Stream

# A table with fewer rows has none to spare.
MIN_ROWS_TO_HOLD_OUT = 8
# For the last fit and the front's errors. More would keep a run from ending soon after Ctrl-C.
MAX_FINAL_ROWS = 100_000


class Rows(NamedTuple):
    columns: FloatTable  # a row per input
    target: Floats
    weights: Floats | None

    def part(self, rows: slice | Longs) -> "Rows":
        if self.weights is None:
            weights = None
        else:
            weights = self.weights[rows]
        return Rows(np.ascontiguousarray(self.columns[:, rows]), self.target[rows], weights)


class Split(NamedTuple):
    """`rows` is a shuffled sample of the table. The search sees the first `searched`, and fits the first `training`."""

    rows: Rows
    training: int
    searched: int


def merge_rows(rows: Rows) -> Rows:
    """Each distinct row once, in order, with the weight of all its copies. A table that gets sampled stays as it is."""
    if len(rows.target) > MAX_FINAL_ROWS:
        return rows
    distinct, groups = np.unique(np.vstack([rows.columns, rows.target]), axis=1, return_inverse=True)
    weights = np.bincount(groups.ravel(), rows.weights).astype(np.float64)
    merged = Rows(
        np.ascontiguousarray(distinct[:-1]), distinct[-1].copy(), None if (weights == 1).all() else weights
    )
    return merged if len(weights) > 1 else rows


def split_rows(rows: Rows, held_out: float, max_rows: int | None) -> Split:
    count = len(rows.target)
    searched = min(count, max_rows or count)
    generator = Stream(0, "rows").generator()
    order = generator.permutation(count)
    if searched < count:
        # A formula that fails on some row most likely fails at an end of a column, or at its zero.
        columns = (*rows.columns, rows.target)
        telling = np.unique([(each.argmin(), each.argmax(), np.abs(each).argmin()) for each in columns])
        order = order[np.argsort(~np.isin(order, telling[: searched // 4]), kind="stable")]
        generator.shuffle(order[:searched])
    spared = 0
    if searched >= MIN_ROWS_TO_HOLD_OUT:
        spared = round(held_out * searched)
    return Split(rows.part(order[: max(searched, MAX_FINAL_ROWS)]), searched - spared, searched)
