"""Whether what a fit misses has a pattern, which a better formula could explain, or is only noise."""

import math

import numpy as np

from mgp_logic.compiled.arrays import Floats, LongTable
from mgp_logic.domains.regression.rows import Rows

_LEAST_PATTERN_ROWS = 40
_PATTERN_ROWS = 400
# Two rows are often each other's nearest, and so count twice. That asks for more than the usual three.
_PATTERN_DEVIATIONS = 4.0
_PATTERN_BINS = 12
# Noise passes this chi-squared about once in ten thousand times.
_PATTERN_CHI_SQUARED = 38.0


def has_pattern(rows: Rows, fitted: Floats) -> bool:
    """Whether neighbouring rows tend to miss on the same side, or the rows are too few to tell."""
    count = len(fitted)
    if count < _LEAST_PATTERN_ROWS:
        return True
    misses = rows.target - fitted
    sides = np.sign(misses - np.median(misses))
    places = np.array([np.searchsorted(np.sort(column), column) for column in rows.columns], float)
    distances = np.zeros((min(count, _PATTERN_ROWS), count))
    for column in places:
        distances += (column[:_PATTERN_ROWS, None] - column) ** 2
    np.fill_diagonal(distances, math.inf)
    agreements = [sides[:_PATTERN_ROWS] * sides[distances.argmin(axis=1)]]
    # With many inputs no rows are near, so each input is also followed alone.
    orders = rows.columns.argsort(axis=1, kind="stable")
    agreements += [each[1:] * each[:-1] for each in sides[orders]]
    return _has_slow_pattern(misses, rows.weights, orders) or any(
        each.sum() > _PATTERN_DEVIATIONS * math.sqrt(len(each)) for each in agreements
    )


def _has_slow_pattern(misses: Floats, weights: Floats | None, orders: LongTable) -> bool:
    """Whether the mean miss differs between parts of some input's range."""
    if weights is not None:
        misses = misses * np.sqrt(weights)
    misses = np.clip(misses, *np.quantile(misses, [0.02, 0.98]))
    misses = (misses - misses.mean()) / (misses.std() or 1)
    size = len(misses) // _PATTERN_BINS
    sums = misses[orders[:, : size * _PATTERN_BINS]].reshape(len(orders), _PATTERN_BINS, size).sum(axis=2)
    return bool((sums**2).sum(axis=1).max() / size > _PATTERN_CHI_SQUARED)
