"""Whether a fit's errors grow with the value, and the weights that even them out."""

import itertools
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from mgp_logic.compiled.arrays import Floats, FloatTable
from mgp_logic.domains.regression.rows import Rows

# The power of the value with which the errors grow, under each loss that is a weighted sum of squares.
POWERS = {"squared": 0.0, "poisson": 0.5, "relative": 1.0}
# Errors count as growing if that saves this much deviance, and so much more for each row.
LEAST_EVIDENCE = 12.0
LEAST_EVIDENCE_PER_ROW = 0.1
NOISE_ROWS = 2000
# The floors that are tried, as quantiles of the values' sizes.
_FLOORS = (0.0, 0.02, 0.06, 0.15, 0.3, 0.5)
# Smaller values than this share of the largest would make weights that no sum can hold.
_LEAST_SHARE = 1e-40
LEAST_TELLING_COUNT = 5.0
_LEAST_MEAN_COUNT = 0.1
_MOST_PILOT_TERMS = 70
_ROWS_PER_PILOT_TERM = 5


class Noise(NamedTuple):
    """Errors that grow as a power of the value, once that is above a floor."""

    power: float = 0.0
    floor: float = 0.0

    @property
    def loss(self) -> str:
        return next(name for name, power in POWERS.items() if power == self.power)

    def scales(self, values: Floats) -> Floats:
        """The size of the errors at these values, up to a factor."""
        return np.asarray(np.hypot(values, self.floor) ** self.power)

    def weighted(self, rows: Rows, values: Floats) -> Rows:
        """The rows with the weights that they deserve where their true values are these."""
        scales = self.scales(values)
        weights = (np.median(scales) / scales) ** 2
        if rows.weights is not None:
            weights *= rows.weights
        return rows._replace(weights=weights)


def are_counts(values: Floats) -> bool:
    return bool(values.min() >= 0 and not (values % 1).any())


def likeliest_noise(fitted: Floats, rows: Rows, powers: Sequence[float]) -> tuple[float, Noise]:
    """The noise that explains the misses best, after its deviance. They are not squared, or outliers would decide."""
    misses = np.abs(fitted - rows.target)
    if rows.weights is not None:
        misses *= np.sqrt(rows.weights)
    sizes = np.abs(fitted)
    least = max(_LEAST_SHARE * sizes.max(), 1e-150)
    if are_counts(rows.target):
        least = _LEAST_MEAN_COUNT
        if len(powers) > 1 and not rows.target.all():
            # A relative error does not make zeros.
            powers = [power for power in powers if power < 1]
    floors = np.maximum(np.quantile(sizes, _FLOORS), least).tolist()
    judged = []
    for power, floor in itertools.product(powers, floors):
        noise = Noise(power, floor)
        scales = noise.scales(fitted)
        deviance = 2 * len(misses) * math.log(np.mean(misses / scales) + 1e-300) + 2 * np.log(scales).sum()
        if power:
            deviance += LEAST_EVIDENCE + LEAST_EVIDENCE_PER_ROW * len(misses)
        judged.append((float(deviance), noise))
    return min(judged)


def guess_noise(rows: Rows, powers: Sequence[float]) -> Noise:
    """Before there is a formula, polynomials of the values and of their logarithms stand in for one."""
    sample = rows.part(slice(NOISE_ROWS))
    judged = []
    for fitted, price in _pilots(sample):
        deviance, noise = likeliest_noise(fitted, sample, powers)
        judged.append((deviance + price, noise))
    _, noise = min(judged)
    return noise


def _pilots(rows: Rows) -> Iterator[tuple[Floats, float]]:
    """The fitted values of each, and the deviance of the signs that it takes from the table."""
    yield _polynomial_fit(rows.columns, rows.target), 0.0
    sizes = np.abs(rows.target)
    if not sizes.any():
        return
    logs = rows.columns.copy()
    is_positive = logs.min(axis=1) > 0
    logs[is_positive] = np.log(logs[is_positive])
    log_sizes = np.log(np.maximum(sizes, sizes[sizes > 0].min()))
    # With these weights, a fit of the logarithms is nearly one of the values, in which small ones may be all noise.
    fitted = _polynomial_fit(logs, log_sizes, sizes / sizes.max())
    yield np.exp(np.minimum(fitted, 300)) * np.sign(rows.target.sum()), 0.0
    fitted = _polynomial_fit(logs, log_sizes)
    is_negative = rows.target < 0
    counts = np.bincount(is_negative)
    counts = counts[counts > 0]
    price = -2 * float(counts @ np.log(counts / len(sizes)))
    yield np.exp(np.minimum(fitted, 300)) * np.where(is_negative, -1, 1), price


def _polynomial_fit(columns: FloatTable, target: Floats, stress: Floats | float = 1.0) -> Floats:
    """It is quadratic where the rows allow that. Each row's miss is multiplied by its `stress`."""
    most = min(_MOST_PILOT_TERMS, len(target) // _ROWS_PER_PILOT_TERM)
    centred = columns - columns.mean(axis=1, keepdims=True)
    centred /= np.maximum(np.abs(centred).max(axis=1, keepdims=True), 1e-300)
    related = np.argsort(-np.abs(centred @ (target - target.mean())), kind="stable")
    terms = [np.ones(len(target)), *centred[related[: max(most, 1)]]]
    if math.comb(len(columns) + 2, 2) <= most:
        terms += [first * second for first, second in itertools.combinations_with_replacement(centred, 2)]
    design = np.array(terms)
    stressed = design * stress**2
    return np.asarray(np.linalg.lstsq(stressed @ design.T, stressed @ target)[0] @ design)
