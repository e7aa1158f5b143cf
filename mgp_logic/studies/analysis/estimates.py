"""Means, differences and shares with 95% intervals. It spares short commands the import of scipy.stats."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv, stdtrit

from mgp_logic.compiled.arrays import Floats

TAIL = 0.025


class Estimate(NamedTuple):
    """A value and its 95% interval. What the data cannot give is NaN."""

    value: float
    low: float = math.nan
    high: float = math.nan

    def __str__(self) -> str:
        form = ".2g" if 1e-12 < max(map(abs, self)) < 0.002 else ".3f"
        if math.isnan(self.low):
            return "" if math.isnan(self.value) else f"{self.value:{form}}"
        return f"{self.value:{form}} [{self.low:{form}}, {self.high:{form}}]"


def _around(value: float, groups: list[Floats]) -> Estimate:
    """Welch's interval for a sum of the groups' means, which is Student's for one group."""
    if min(map(len, groups)) < 2:
        return Estimate(value)
    variances = [float(group.var(ddof=1)) / len(group) for group in groups]
    if not (total := sum(variances)):
        return Estimate(value, value, value)
    freedom = 1 / sum(
        (part / total) ** 2 / (len(group) - 1) for part, group in zip(variances, groups, strict=True)
    )
    margin = float(stdtrit(freedom, 1 - TAIL)) * math.sqrt(total)
    return Estimate(value, value - margin, value + margin)


def mean_of(values: Floats) -> Estimate:
    known = values[np.isfinite(values)]
    return _around(float(known.mean()), [known]) if len(known) else Estimate(math.nan)


def difference_of(values: Floats, others: Floats) -> Estimate:
    groups = [group[np.isfinite(group)] for group in (values, others)]
    return _around(mean_of(values).value - mean_of(others).value, groups)


def share_of(count: int, total: int) -> Estimate:
    """With the exact interval of Clopper and Pearson."""
    low = float(betaincinv(count, total - count + 1, TAIL)) if count else 0.0
    high = float(betaincinv(count + 1, total - count, 1 - TAIL)) if count < total else 1.0
    return Estimate(count / total, low, high)
