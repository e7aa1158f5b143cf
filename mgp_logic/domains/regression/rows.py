"""Which rows of a table the search trains on, and which it holds out. That depends on the table alone."""

from typing import NamedTuple

import numpy as np

from mgp_logic.compiled.arrays import Floats, FloatTable, Longs
from mgp_logic.compiled.random import Stream

# A table with fewer rows has none to spare.
MIN_ROWS_TO_HOLD_OUT = 8


class Rows(NamedTuple):
    columns: FloatTable
    target: Floats

    def part(self, rows: slice | Longs) -> "Rows":
        return Rows(np.ascontiguousarray(self.columns[:, rows]), self.target[rows])


class Split(NamedTuple):
    """`rows` is the whole table, reordered. The search sees the first `searched`, and fits the first `training`."""

    rows: Rows
    training: int
    searched: int


def split_rows(rows: FloatTable, values: Floats, held_out: float, max_rows: int | None) -> Split:
    count = len(values)
    searched = min(count, max_rows or count)
    generator = Stream(0, "rows").generator()
    order = generator.permutation(count)
    if searched < count:
        # A formula that fails on some row most likely fails at an end of a column, or at its zero.
        columns = (*rows.T, values)
        telling = np.unique([(each.argmin(), each.argmax(), np.abs(each).argmin()) for each in columns])
        order = order[np.argsort(~np.isin(order, telling[: searched // 4]), kind="stable")]
        generator.shuffle(order[:searched])
    spared = round(held_out * searched) if searched >= MIN_ROWS_TO_HOLD_OUT else 0
    return Split(Rows(np.ascontiguousarray(rows[order].T), values[order]), searched - spared, searched)


def points_between(rows: Rows, count: int) -> Rows:
    """Points on the lines between pairs of rows, where a model should still be tame."""
    generator = Stream(0, "between").generator()
    (first, second), part = generator.integers(len(rows.target), size=(2, count)), generator.random(count)
    # Half of the points lie just by a zero of some input, if the line has one: that is where formulas blow up.
    columns = generator.integers(len(rows.columns), size=count)
    start, end = rows.columns[columns, first], rows.columns[columns, second]
    crossing = (start * end < 0) & (np.arange(count) % 2 == 0)
    part[crossing] = (
        start[crossing] / (start - end)[crossing] * (1 + generator.normal(0, 1e-3, crossing.sum()))
    )
    return Rows(*(each[..., first] + part * (each[..., second] - each[..., first]) for each in rows))
