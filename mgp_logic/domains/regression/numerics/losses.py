"""How far a formula's values are from the target, after the best `slope * values + intercept`.

Every loss is fitted by weighted least squares, with weights that follow the misses. So whatever fits constants
needs to know only `working` and `response`.
"""

import math

import numpy as np

from mgp_logic.compiled.arrays import Floats
from mgp_logic.compiled.kernel import kernel, vector_kernel
from mgp_logic.compiled.struct import Struct
from mgp_logic.domains.regression.numerics.elementary import exponential, logarithm
from mgp_logic.domains.regression.numerics.least_squares import dot, extent

LOSSES = ("squared", "absolute", "huber", "logistic")
SQUARED, ABSOLUTE, HUBER, LOGISTIC = range(len(LOSSES))
# What of the line may be fitted, as bits.
SLOPE, INTERCEPT, LINE = 1, 2, 3
# In mean misses. Huber's is the usual 1.35 standard deviations, and the other only rounds the corner at zero.
HUBER_BEND, ABSOLUTE_BEND = 1.7, 0.02
# When formulas are compared, no miss counts for more mean misses than this. Wild outliers would drown the rest.
MAX_MISS = 10.0
MAX_ROUNDS = 30


class Fit(Struct):
    target: Floats  # in multiples of `unit`, so that no square overflows or vanishes
    weights: Floats
    loss: int
    is_plain: bool  # squared loss and equal weights, which need neither `working` nor `response`
    unit: float
    slope: float  # to multiples of `unit`
    intercept: float
    working: Floats
    response: Floats

    def __init__(self, target: Floats, weights: Floats | None, loss: str, unit: float):
        self.loss, self.unit, self.is_plain = LOSSES.index(loss), unit, loss == "squared" and weights is None
        self.target = target / unit
        self.weights = np.ones(len(target) * (not self.is_plain)) if weights is None else weights.copy()
        self.working, self.response = np.zeros((2, len(self.weights)))


@vector_kernel
def squared_error(values: Floats, target: Floats, slope: float, intercept: float) -> float:
    total = 0.0
    for i in range(len(values)):
        miss = slope * values[i] + intercept - target[i]
        total += miss * miss
    return total / len(values)


@vector_kernel
def _moments(values: Floats, target: Floats) -> tuple[float, float, float, float, float]:
    """Sums about the first row, which loses no digits to a large mean."""
    x0, y0 = values[0], target[0]
    sum_x = sum_y = sum_xx = sum_xy = sum_yy = 0.0
    for i in range(len(values)):
        x, y = values[i] - x0, target[i] - y0
        sum_x += x
        sum_y += y
        sum_xx += x * x
        sum_xy += x * y
        sum_yy += y * y
    return sum_x, sum_y, sum_xx, sum_xy, sum_yy


@kernel
def fit_line(fit: Fit, values: Floats, freedom: int) -> float:
    """Set `slope` and `intercept` for the first rows, and return the square of the error that is left, or NaN."""
    target, count = fit.target, len(values)
    fit.slope, fit.intercept = 1 / fit.unit, 0.0
    if fit.is_plain and not freedom:
        return squared_error(values, target, fit.slope, 0.0)
    if not fit.is_plain or freedom != LINE:
        return _fit_by_rounds(fit, values, freedom)
    sum_x, sum_y, sum_xx, sum_xy, sum_yy = _moments(values, target)
    if math.isnan(sum_x):
        return math.nan
    if not 1e-250 < sum_xx < math.inf:
        return _fit_by_rounds(fit, values, freedom)
    mean_x, mean_y = values[0] + sum_x / count, target[0] + sum_y / count
    spread, shared = sum_xx - sum_x * (sum_x / count), sum_xy - sum_x * (sum_y / count)
    total = sum_yy - sum_y * (sum_y / count)
    fit.slope = shared / spread if spread > 1e-22 * count * mean_x * mean_x else 0.0
    fit.intercept, left = mean_y - fit.slope * mean_x, total - fit.slope * shared
    return left / count if left > 1e-6 * total else squared_error(values, target, fit.slope, fit.intercept)


@vector_kernel
def _weighted_line(fit: Fit, values: Floats, shrink: float, freedom: int) -> None:
    weights, response = fit.working, fit.target if fit.loss != LOGISTIC else fit.response
    total = mean_x = mean_y = spread = shared = 0.0
    for i in range(len(values)):
        weight = 1.0 if fit.is_plain else weights[i]
        total += weight
        mean_x += weight * values[i]
        mean_y += weight * response[i]
    mean_x, mean_y = (mean_x / total, mean_y / total) if freedom & INTERCEPT else (0.0, 0.0)
    for i in range(len(values)):
        weight, x = 1.0 if fit.is_plain else weights[i], _product(values[i] - mean_x, shrink)
        spread += weight * x * x
        shared += weight * x * (response[i] - mean_y)
    if freedom & SLOPE:
        fit.slope = _product(shared / spread, shrink) if spread > 1e-22 * total else 0.0
    fit.intercept = mean_y - fit.slope * mean_x


@kernel
def _product(first: float, second: float) -> float:
    """A product that a `vector_kernel` may not regroup, since the regrouped factors could overflow."""
    return first * second


@vector_kernel
def _reweigh(fit: Fit, values: Floats, error: float) -> float:
    """Set `working` and `response` for the line as it is, and return its error. `error` is the one before."""
    target, weights, working, response = fit.target, fit.weights, fit.working, fit.response
    slope, intercept, total, weight = fit.slope, fit.intercept, 0.0, 0.0
    if fit.loss == LOGISTIC:
        return _reweigh_odds(fit, values)
    bend = max((HUBER_BEND if fit.loss == HUBER else ABSOLUTE_BEND) * error, 1e-17)
    for i in range(len(values)):
        miss = abs(_product(slope, values[i]) + intercept - target[i])
        if fit.loss == SQUARED:
            size = miss * miss
        else:
            rounded = fit.loss == HUBER and miss < bend < math.inf
            size = (miss * miss / bend + bend / 2) / 1.5 if rounded else min(miss, MAX_MISS * error)
        working[i] = weights[i] if fit.loss == SQUARED or miss <= bend else weights[i] * bend / miss
        response[i] = target[i]
        total += weights[i] * size
        weight += weights[i]
    return math.sqrt(total / weight) if fit.loss == SQUARED else total / weight


@kernel
def _reweigh_odds(fit: Fit, values: Floats) -> float:
    """The values are log odds, and the error is the root of the mean deviance."""
    target, weights, working, response = fit.target, fit.weights, fit.working, fit.response
    slope, intercept, count = fit.slope, fit.intercept, len(values)
    for i in range(count):
        odds = slope * values[i] + intercept
        working[i] = logarithm(1 + exponential(-abs(odds))) + max(odds, 0.0) - target[i] * odds
    error = math.sqrt(2 * max(dot(working[:count], weights), 0.0) / (count * extent(weights[:count])[2]))
    for i in range(count):
        odds = slope * values[i] + intercept
        chance = 1 / (1 + exponential(min(-odds, 700.0)))
        # The floor shortens the steps that rows far on the wrong side would ask for.
        variance = max(chance * (1 - chance), 0.02 * abs(target[i] - chance), 1e-12)
        working[i], response[i] = weights[i] * variance, odds + (target[i] - chance) / variance
    return error


@kernel
def _fit_by_rounds(fit: Fit, values: Floats, freedom: int) -> float:
    low, high, _ = extent(values)
    if not high - low < math.inf:
        return math.nan
    shrink, error = 1 / max(-low, high, 1e-300), math.inf
    if fit.is_plain:
        _weighted_line(fit, values, shrink, freedom)
        return squared_error(values, fit.target, fit.slope, fit.intercept)
    fit.slope *= not freedom & SLOPE
    _reweigh(fit, values, error)
    for _ in range(MAX_ROUNDS):
        if freedom:
            _weighted_line(fit, values, shrink, freedom)
        before, error = error, _reweigh(fit, values, error)
        if fit.loss == ABSOLUTE or fit.loss == HUBER:
            error = _reweigh(fit, values, error)
        if fit.loss == SQUARED or not abs(error - before) > 2e-4 * error:
            break
    return error * error
