"""How far a formula's values are from the target, after the best `slope * values + intercept`.

Every loss is fitted by weighted least squares, with weights that follow the residuals. So whatever fits constants
needs to know only `working` and `response`.
"""

import math

import numpy as np

from mgp_logic.compiled.arrays import Floats
from mgp_logic.compiled.kernel import call, kernel, vector_kernel
from mgp_logic.compiled.struct import Struct
from mgp_logic.domains.regression.numerics.elementary import exponential, logarithm
from mgp_logic.domains.regression.numerics.least_squares import dot, extent
from mgp_logic.domains.regression.numerics.own_loss import FAILED, OwnLoss

LOSSES = ("squared", "absolute", "huber", "logistic", "own")
SQUARED, ABSOLUTE, HUBER, LOGISTIC, OWN = range(len(LOSSES))
# What of the line may be fitted, as bits.
SLOPE = 1
INTERCEPT = 2
LINE = 3
# In mean residuals. Huber's is the usual 1.35 standard deviations, and the other only rounds the corner at zero.
HUBER_BEND = 1.7
ABSOLUTE_BEND = 0.02
# When formulas are compared, no residual counts for more mean residuals than this. Wild outliers would drown the rest.
MAX_RESIDUAL = 10.0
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
    own_address: int
    own_sizes: Floats  # each row's loss under the user's function

    def __init__(self, target: Floats, weights: Floats | None, loss: str, unit: float, own: OwnLoss | None):
        self.loss = LOSSES.index(loss)
        self.unit = unit
        self.is_plain = loss == "squared" and weights is None
        self.target = target / unit
        if weights is None:
            self.weights = np.ones(len(target) * (not self.is_plain))
        else:
            self.weights = weights.copy()
        self.working, self.response, self.own_sizes = np.zeros((3, len(self.weights)))
        if loss == "squared":
            self.working = self.weights
        if self.loss < LOGISTIC:
            self.response = self.target
        if own:
            self.own_address = own.address


@vector_kernel
def squared_error(values: Floats, target: Floats, slope: float, intercept: float) -> float:
    total = 0.0
    for i in range(len(values)):
        residual = slope * values[i] + intercept - target[i]
        total += residual * residual
    return total / len(values)


@vector_kernel
def _moments(values: Floats, target: Floats) -> tuple[float, float, float, float, float]:
    """Sums about the first row, which loses no digits to a large mean."""
    x0 = values[0]
    y0 = target[0]
    sum_x = sum_y = sum_xx = sum_xy = sum_yy = 0.0
    for i in range(len(values)):
        x = values[i] - x0
        y = target[i] - y0
        sum_x += x
        sum_y += y
        sum_xx += x * x
        sum_xy += x * y
        sum_yy += y * y
    return sum_x, sum_y, sum_xx, sum_xy, sum_yy


@kernel
def fit_line(fit: Fit, values: Floats, freedom: int) -> float:
    """Set `slope` and `intercept` for the first rows, and return the square of the error that is left, or NaN."""
    target = fit.target
    count = len(values)
    fit.slope = 1 / fit.unit
    fit.intercept = 0.0
    if fit.is_plain and not freedom:
        return squared_error(values, target, fit.slope, 0.0)
    if not fit.is_plain or freedom != LINE:
        return _fit_by_rounds(fit, values, freedom)
    sum_x, sum_y, sum_xx, sum_xy, sum_yy = _moments(values, target)
    if math.isnan(sum_x):
        return math.nan
    if not 1e-250 < sum_xx < math.inf:
        return _fit_by_rounds(fit, values, freedom)
    mean_x = values[0] + sum_x / count
    mean_y = target[0] + sum_y / count
    spread = sum_xx - sum_x * (sum_x / count)
    shared = sum_xy - sum_x * (sum_y / count)
    total = sum_yy - sum_y * (sum_y / count)
    fit.slope = 0.0
    if spread > 1e-22 * count * mean_x * mean_x:
        fit.slope = shared / spread
    fit.intercept = mean_y - fit.slope * mean_x
    left = total - fit.slope * shared
    if left > 1e-6 * total:
        return left / count
    return squared_error(values, target, fit.slope, fit.intercept)


@vector_kernel
def _weighted_line(fit: Fit, values: Floats, shrink: float, freedom: int) -> None:
    weights = fit.working
    response = fit.response
    total = mean_x = mean_y = spread = shared = 0.0
    for i in range(len(values)):
        weight = 1.0 if fit.is_plain else weights[i]
        total += weight
        mean_x += weight * values[i]
        mean_y += weight * response[i]
    if freedom & INTERCEPT:
        mean_x = mean_x / total
        mean_y = mean_y / total
    else:
        mean_x = 0.0
        mean_y = 0.0
    for i in range(len(values)):
        weight = 1.0 if fit.is_plain else weights[i]
        x = _product(values[i] - mean_x, shrink)
        spread += weight * x * x
        shared += weight * x * (response[i] - mean_y)
    if freedom & SLOPE:
        fit.slope = 0.0
        if spread > 1e-22 * total * _product(mean_x, shrink) ** 2 + 1e-280:
            fit.slope = _product(shared / spread, shrink)
    fit.intercept = mean_y - fit.slope * mean_x


@kernel
def _product(first: float, second: float) -> float:
    """A product that a `vector_kernel` may not regroup, since the regrouped factors could overflow."""
    return first * second


@vector_kernel
def _weighted_error(fit: Fit, values: Floats) -> float:
    total = 0.0
    weight = 0.0
    for i in range(len(values)):
        residual = _product(fit.slope, values[i]) + fit.intercept - fit.target[i]
        total += fit.weights[i] * residual * residual
        weight += fit.weights[i]
    return total / weight


@vector_kernel
def _reweigh(fit: Fit, values: Floats, error: float) -> float:
    """Set `working` and `response` for the line as it is, and return its error. `error` is the one before."""
    target = fit.target
    weights = fit.weights
    working = fit.working
    slope = fit.slope
    intercept = fit.intercept
    total = 0.0
    weight = 0.0
    if fit.loss == LOGISTIC:
        return _reweigh_odds(fit, values)
    if fit.loss == OWN:
        return _reweigh_own(fit, values)
    bend = max((HUBER_BEND if fit.loss == HUBER else ABSOLUTE_BEND) * error, 1e-17)
    for i in range(len(values)):
        residual = abs(_product(slope, values[i]) + intercept - target[i])
        if fit.loss == HUBER and residual < bend < math.inf:
            size = (residual * residual / bend + bend / 2) / 1.5
        else:
            size = min(residual, MAX_RESIDUAL * error)
        if residual <= bend:
            working[i] = weights[i]
        else:
            working[i] = weights[i] * bend / residual
        total += weights[i] * size
        weight += weights[i]
    return total / weight


@kernel
def _reweigh_own(fit: Fit, values: Floats) -> float:
    count = len(values)
    for i in range(count):
        fit.response[i] = fit.slope * values[i] + fit.intercept
    rows = (
        fit.target.ctypes.data,
        fit.response.ctypes.data,
        fit.working.ctypes.data,
        fit.own_sizes.ctypes.data,
    )
    if call(fit.own_address, (count, *rows)) == FAILED:
        return math.nan
    for i in range(count):
        fit.working[i] *= fit.weights[i]
    return math.sqrt(dot(fit.own_sizes[:count], fit.weights) / (count * extent(fit.weights[:count])[2]))


@kernel
def _reweigh_odds(fit: Fit, values: Floats) -> float:
    """The values are log odds, and the error is the root of the mean deviance."""
    target = fit.target
    weights = fit.weights
    working = fit.working
    response = fit.response
    slope = fit.slope
    intercept = fit.intercept
    count = len(values)
    for i in range(count):
        odds = slope * values[i] + intercept
        working[i] = logarithm(1 + exponential(-abs(odds))) + max(odds, 0.0) - target[i] * odds
    error = math.sqrt(2 * max(dot(working[:count], weights), 0.0) / (count * extent(weights[:count])[2]))
    for i in range(count):
        odds = slope * values[i] + intercept
        chance = 1 / (1 + exponential(min(-odds, 700.0)))
        # The floor shortens the steps that rows far on the wrong side would ask for.
        variance = max(chance * (1 - chance), 0.02 * abs(target[i] - chance), 1e-12)
        working[i] = weights[i] * variance
        response[i] = odds + (target[i] - chance) / variance
    return error


@kernel
def _fit_by_rounds(fit: Fit, values: Floats, freedom: int) -> float:
    low, high, _ = extent(values)
    if not high - low < math.inf:
        return math.nan
    shrink = 1 / max(-low, high, 1e-300)
    error = math.inf
    if fit.loss == SQUARED:
        if freedom:
            _weighted_line(fit, values, shrink, freedom)
        if fit.is_plain:
            return squared_error(values, fit.target, fit.slope, fit.intercept)
        return _weighted_error(fit, values)
    if fit.loss == OWN and freedom:
        # A user's loss may be undefined far from the target, so it starts from the least squares.
        for i in range(len(values)):
            fit.working[i] = fit.weights[i]
            fit.response[i] = fit.target[i]
        _weighted_line(fit, values, shrink, freedom)
    else:
        fit.slope *= not freedom & SLOPE
    _reweigh(fit, values, error)
    for _ in range(MAX_ROUNDS):
        if freedom:
            _weighted_line(fit, values, shrink, freedom)
        before = error
        error = _reweigh(fit, values, error)
        if fit.loss == ABSOLUTE or fit.loss == HUBER:
            error = _reweigh(fit, values, error)
        if not abs(error - before) > 2e-4 * error:
            break
    return error * error
