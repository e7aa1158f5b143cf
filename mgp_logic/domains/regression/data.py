"""A table's numbers, with what it means for a formula to fit them."""

import copy
import functools
import math
from collections.abc import Sequence

import numpy as np

from mgp_logic.compiled.arrays import Floats
from mgp_logic.domains.regression.formulas import evaluate
from mgp_logic.domains.regression.functions import BY_NAME, Function
from mgp_logic.domains.regression.noise import LEAST_TELLING_COUNT, POWERS, Noise, are_counts, guess_noise
from mgp_logic.domains.regression.numerics.losses import INTERCEPT, Fit, fit_line
from mgp_logic.domains.regression.numerics.own_loss import LossFunction, OwnLoss
from mgp_logic.domains.regression.numerics.table import OwnFunctions, Table
from mgp_logic.domains.regression.precision import PRECISION, precision_of
from mgp_logic.domains.regression.rows import Rows, Split, split_rows
from mgp_logic.domains.regression.units import Units
from mgp_logic.languages.language import Language
from mgp_logic.terms.store import Store
from mgp_logic.terms.term import Term

# An error below this share of the target's spread is rounding.
TOLERANCE = 1e-9
# With weights, the cells' rounding may leave a true law an error of up to this share.
WEIGHTED_ROUNDING = 1e-5
# A column lies far from zero if it starts this many times its range away.
FAR_FROM_ZERO = 10


def root_mean_square(values: Floats, weights: Floats | None = None) -> float:
    """Of numbers of any size. Infinite in place of NaN."""
    largest = float(np.abs(values).max())
    if not 0 < largest < math.inf:
        return math.inf if largest else 0.0
    return largest * math.sqrt(np.average((values / largest) ** 2, weights=weights))


def _mean(losses: Floats, rows: Rows) -> float:
    return float(np.fmin(np.average(losses, weights=rows.weights), np.inf))


def _poisson_deviances(means: Floats, counts: Floats) -> Floats:
    """A mean that is not positive counts as a tiny one, with its distance from that on top."""
    positive = np.maximum(means, PRECISION * max(counts.max(), 1e-280))
    logs = np.log(np.where(counts > 0, counts, positive) / positive)
    return np.asarray(2 * np.maximum(counts * logs - counts + positive, 0) + 2 * (positive - means))


def origin_of(column: Floats) -> float:
    """For a column far from zero, such as a date, the roundest number shortly before it. Otherwise NaN."""
    low = float(column.min())
    span = float(column.max()) - low
    if not 0 < FAR_FROM_ZERO * span < abs(low):
        return math.nan
    steps = 10.0 ** np.arange(math.floor(math.log10(abs(low))), math.floor(math.log10(span)) - 1, -1)
    origins = np.floor(low / steps) * steps
    return float(f"{origins[np.argmax(low - origins <= span)]:.15g}")


class Data:
    """`loss` is one that the kernels know. Under the squared loss, the errors may grow by any of the `powers`."""

    def __init__(
        self,
        inputs: Sequence[str],
        rows: Rows,
        loss: str | LossFunction,
        held_out: float,
        max_rows: int | None,
    ):
        self.inputs = inputs
        self.rows = rows
        self.named_loss = loss if isinstance(loss, str) else "own"
        self.loss = self.named_loss
        self.powers = [0.0]
        if loss == "auto":
            self.powers = list(POWERS.values())
        elif self.loss in POWERS:
            self.powers = [POWERS[self.loss]]
        if any(self.powers):
            self.loss = "squared"
        self.held_out = held_out
        self.max_rows = max_rows
        self.functions = BY_NAME
        self.has_growing_errors = False
        self.expects_counts = False
        self.units: Units | None = None
        self._row_count = len(rows.target)
        self.count: float = self._row_count
        if rows.weights is not None and loss == "logistic":
            # For classes, weights count rows.
            self.count = float(rows.weights.sum())
        self._measure(float(np.abs(rows.target).max()))
        self.own_loss = None
        if not isinstance(loss, str):
            self.own_loss = OwnLoss(loss, self.split.rows.target, self.unit)

    def _measure(self, largest: float) -> None:
        rows = self.rows
        target = rows.target
        largest = largest or 1.0
        centred = target - np.average(target, weights=rows.weights)
        if np.ptp(target):
            self.spread = root_mean_square(centred, rows.weights)
        else:
            self.spread = largest
        self.floor = PRECISION * largest
        self.tolerance = TOLERANCE * self.spread + self.floor
        if self.loss == "logistic":
            self.unit = 1.0
        else:
            self.unit = math.ldexp(1, math.frexp(max(self.spread, 1e-300))[1])

    def with_noise(self, noise: Noise, values: Floats) -> "Data":
        """The same for fitting, with the weights that the sample's rows deserve if their true values are these."""
        if not noise.power:
            return self
        sample = noise.weighted(self.split.rows, values)
        changed = copy.copy(self)
        changed.origins = self.origins
        changed.rows = sample
        changed.has_growing_errors = True
        changed.expects_counts = noise.loss == "poisson" and bool(sample.target.min() >= 0)
        changed.split = self.split._replace(rows=sample)
        changed.named_loss = self.loss
        changed._measure(root_mean_square(sample.target, sample.weights))
        changed.baseline = changed.spread
        return changed

    @functools.cached_property
    def for_search(self) -> "Data":
        if not any(self.powers):
            return self
        # Where the table may be solved, no weight may blow up the rounding of its smallest values.
        step = precision_of(self.split.rows.target).step
        least_floor = step / WEIGHTED_ROUNDING * (step < 10 * self.tolerance)
        rows = self.split.rows
        noise = guess_noise(rows, self.powers)
        if are_counts(rows.target):
            # A low count says little about its mean.
            least_floor = LEAST_TELLING_COUNT
        return self.with_noise(noise._replace(floor=max(noise.floor, least_floor)), rows.target)

    def evidence_in(self, rows: Rows) -> float:
        """As `count`, for a part of the table."""
        return self.count * len(rows.target) / self._row_count

    @functools.cached_property
    def origins(self) -> Floats:
        return np.array([origin_of(column) for column in self.rows.columns])

    def define(self, own: Sequence[Function]) -> None:
        self.functions = BY_NAME | {each.name: each for each in own}
        vars(self).pop("for_search", None)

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
        return Fit(target, rows.weights, self.loss, self.unit, self.own_loss)

    def table_of(self, rows: Rows, store: Store, language: Language, own: OwnFunctions) -> Table:
        leaves = [language.inputs.get(name) for name in self.inputs]
        table = Table(store, leaves, own, rows.columns, self.fit_of(rows))
        table.origins = self.origins
        table.dimensions = self.units.codes if self.units else np.zeros(0)
        return table

    def values(self, term: Term, rows: Rows) -> Floats:
        columns = dict(zip(self.inputs, rows.columns, strict=True))
        return evaluate(term, self.functions, columns, len(rows.target))

    def error(self, values: Floats, rows: Rows) -> float:
        """As it is reported: the root mean squared error, that of the relative misses, or a mean loss."""
        with np.errstate(all="ignore"):
            if self.named_loss == "relative":
                return root_mean_square(values / rows.target - 1, rows.weights)
            if self.named_loss == "poisson":
                losses = _poisson_deviances(values, rows.target)
            elif self.own_loss:
                losses = self.own_loss.losses(values, rows.target)
            else:
                return self.miss(values, rows)
            return _mean(losses, rows)

    def miss(self, values: Floats, rows: Rows) -> float:
        """What the tolerance is for: the root mean squared error, the mean absolute error, or the log loss."""
        with np.errstate(all="ignore"):
            if self.loss in ("squared", "own"):
                return root_mean_square(values - rows.target, rows.weights)
            if self.loss == "logistic":
                losses = np.logaddexp(0, values) - rows.target * values
            else:
                losses = np.abs(values - rows.target)
            return _mean(losses, rows)

    def error_of(self, term: Term, rows: Rows) -> float:
        return self.error(self.values(term, rows), rows)

    def r_squared(self, term: Term) -> float:
        rows = self.rows
        error = root_mean_square(self.values(term, rows) - rows.target, rows.weights)
        return 1 - min(error / self.spread, 1e100) ** 2
