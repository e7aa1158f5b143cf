"""A table's numbers, with what it means for a formula to fit them."""

import functools
import math
from collections.abc import Sequence

import numpy as np

from mgp_logic.compiled.arrays import Floats
from mgp_logic.domains.regression.formulas import evaluate
from mgp_logic.domains.regression.functions import BY_NAME, Function
from mgp_logic.domains.regression.numerics.losses import INTERCEPT, Fit, fit_line
from mgp_logic.domains.regression.rows import Rows, Split, split_rows
from mgp_logic.terms.term import Term

# An error below these shares of the target's spread and of its largest value is rounding.
TOLERANCE = 1e-9
PRECISION = 1e-14


def root_mean_square(values: Floats, weights: Floats | None = None) -> float:
    """Of numbers of any size. Infinite in place of NaN."""
    largest = float(np.abs(values).max())
    if not 0 < largest < math.inf:
        return math.inf if largest else 0.0
    return largest * math.sqrt(np.average((values / largest) ** 2, weights=weights))


class Data:
    def __init__(self, inputs: Sequence[str], rows: Rows, loss: str, held_out: float, max_rows: int | None):
        self.inputs = inputs
        self.rows = rows
        self.loss = loss
        self.held_out = held_out
        self.max_rows = max_rows
        self.functions = BY_NAME
        target = rows.target
        largest = float(np.abs(target).max()) or 1.0
        centred = target - np.average(target, weights=rows.weights)
        if np.ptp(target):
            self.spread = root_mean_square(centred, rows.weights)
        else:
            self.spread = largest
        self.floor = PRECISION * largest
        self.tolerance = TOLERANCE * self.spread + self.floor
        if loss == "logistic":
            self.unit = 1.0
        else:
            self.unit = math.ldexp(1, math.frexp(max(self.spread, 1e-300))[1])

    def define(self, own: Sequence[Function]) -> None:
        self.functions = BY_NAME | {each.name: each for each in own}

    @functools.cached_property
    def split(self) -> Split:
        return split_rows(self.rows, self.held_out, self.max_rows)

    @functools.cached_property
    def baseline(self) -> float:
        """The search's error for the best constant."""
        if self.loss == "squared":
            return self.spread
        rows = self.split.rows
        error = fit_line(self.fit_of(rows), np.zeros(len(rows.target)), INTERCEPT)
        return max(math.sqrt(error) * self.unit, 10 * self.tolerance)

    @functools.cached_property
    def nonnegative_inputs(self) -> set[str]:
        return {
            name for name, column in zip(self.inputs, self.rows.columns, strict=True) if column.min() >= 0
        }

    def fit_of(self, rows: Rows) -> Fit:
        target = rows.target
        if self.loss == "logistic":
            # A prior of half a row in each class keeps the odds finite where a formula parts the classes.
            weights = 1 if self.rows.weights is None else self.rows.weights
            ones = float(np.sum(self.rows.target * weights))
            zeros = self.count - ones
            target = target * (ones + 0.5) / (ones + 1) + (1 - target) * 0.5 / (zeros + 1)
        return Fit(target, rows.weights, self.loss, self.unit)

    @property
    def count(self) -> float:
        """How many rows of evidence there are. For classes, weights count rows."""
        weights = self.rows.weights
        if weights is None or self.loss != "logistic":
            return len(self.rows.target)
        return float(weights.sum())

    def values(self, term: Term, rows: Rows) -> Floats:
        columns = dict(zip(self.inputs, rows.columns, strict=True))
        return evaluate(term, self.functions, columns, len(rows.target))

    def error(self, values: Floats, rows: Rows) -> float:
        """As it is reported: the root mean squared error, the mean absolute error, or the log loss."""
        with np.errstate(all="ignore"):
            if self.loss == "squared":
                return root_mean_square(values - rows.target, rows.weights)
            if self.loss == "logistic":
                losses = np.logaddexp(0, values) - rows.target * values
            else:
                losses = np.abs(values - rows.target)
            return float(np.fmin(np.average(losses, weights=rows.weights), np.inf))

    def error_of(self, term: Term, rows: Rows) -> float:
        return self.error(self.values(term, rows), rows)

    def r_squared(self, term: Term) -> float:
        rows = self.rows
        error = root_mean_square(self.values(term, rows) - rows.target, rows.weights)
        return 1 - min(error / self.spread, 1e100) ** 2
