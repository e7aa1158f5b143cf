"""Every 95% interval of the package. tests/benchmarks/intervals.py measures how often each holds the truth.

It spares short commands the import of scipy.stats.
"""

import functools
import math
import statistics
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv, chdtri, ndtri, stdtrit

from mgp_logic.compiled.arrays import Floats, FloatTable

TAIL = 0.025
# Fewer values of an unknown shape cannot give 95%: five of them all fall on one side of their median once in 16.
LEAST_VALUES = 6
_RESAMPLES = 1999
# Past this many values, resampling adds nothing to Student's interval.
_MOST_RESAMPLED = 500
# Standard deviations of logarithms: one that makes a long tail, and a ratio of two that makes unlike tails.
_SKEWED_SPREAD = 0.5
_UNLIKE_SPREADS = 1.5


class Estimate(NamedTuple):
    """A value and its 95% interval. What the data cannot give is NaN."""

    value: float
    low: float = math.nan
    high: float = math.nan

    def __str__(self) -> str:
        form = ".2g" if 1e-12 < max(map(abs, self)) < 0.002 else ".3f"
        if math.isnan(self.low):
            if math.isnan(self.value):
                return ""
            return f"{self.value:{form}}"
        return f"{self.value:{form}} [{self.low:{form}}, {self.high:{form}}]"


UNKNOWN = Estimate(math.nan)


def _student(freedom: float) -> float:
    return float(stdtrit(freedom, 1 - TAIL))


def _around(value: float, groups: list[Floats]) -> Estimate:
    """Welch's interval for a sum of the groups' means, which is Student's for one group."""
    if min(map(len, groups)) < 2:
        return Estimate(value)
    variances = [float(group.var(ddof=1)) / len(group) for group in groups]
    total = sum(variances)
    if not total:
        return Estimate(value, value, value)
    freedom = 1 / sum(
        (part / total) ** 2 / (len(group) - 1) for part, group in zip(variances, groups, strict=True)
    )
    margin = _student(freedom) * math.sqrt(total)
    return Estimate(value, value - margin, value + margin)


def _spanning(value: float, *ends: float) -> Estimate:
    """The least interval that holds all these ends. Values that all agree say nothing of how they might vary."""
    if not math.isfinite(value):
        return UNKNOWN
    is_known = all(map(math.isfinite, ends)) and min(ends) < max(ends)
    if is_known:
        return Estimate(value, min(ends), max(ends))
    return Estimate(value)


def mean_of(values: Floats) -> Estimate:
    """With Student's interval, which suits many values or even ones."""
    known = values[np.isfinite(values)]
    if len(known):
        return _around(float(known.mean()), [known])
    return UNKNOWN


def stratified_mean_of(groups: Sequence[Sequence[float]]) -> Estimate:
    """The mean of the groups' means. The interval is for these groups, and comes from the spread within each.

    A lone value shows no spread. Unless it is 0, which is a draw, the interval then comes from how the means differ.
    """
    means = np.array([statistics.mean(group) for group in groups])
    repeated = [group for group in groups if len(group) > 1]
    lone_values = [group[0] for group in groups if len(group) == 1]
    if not repeated or any(lone_values):
        return mean_of(means)
    variance = sum(statistics.variance(group) / len(group) for group in repeated)
    standard_error = math.sqrt(variance) / len(groups)
    freedom = sum(len(group) - 1 for group in groups)
    margin = standard_error * _student(freedom)
    value = float(means.mean())
    return Estimate(value, value - margin, value + margin)


def _lognormal_log_mean(values: Floats) -> Estimate | None:
    """The logarithm of the mean, with Zou's interval, if the values might be lognormal.

    A few draws seldom show a long tail, so no resampling of them can allow for it.
    """
    from scipy.stats import shapiro

    has_many_ties = len(np.unique(values)) < len(values) / 2
    if values.min() <= 0 or has_many_ties:
        return None
    logs = np.log(values)
    if shapiro(logs).pvalue < 0.01:
        return None
    freedom = len(values) - 1
    centre = mean_of(logs)
    half = float(logs.var(ddof=1)) / 2
    down, up = (
        math.hypot(centre.high - centre.value, half * freedom / chdtri(freedom, tail) - half)
        for tail in (TAIL, 1 - TAIL)
    )
    return Estimate(centre.value + half, centre.value + half - down, centre.value + half + up)


def skewed_mean_of(values: Floats) -> Estimate:
    """With Student's interval, widened to the studentised bootstrap's and to a lognormal's, which lean."""
    known = values[np.isfinite(values)]
    value, *ends = mean_of(known)
    if len(known) < LEAST_VALUES:
        return Estimate(value)
    if len(known) <= _MOST_RESAMPLED and np.ptp(known):
        samples = np.random.default_rng(0).choice(known, (_RESAMPLES, len(known)))
        samples = samples[np.ptp(samples, axis=1) > 0]
        with np.errstate(all="ignore"):
            errors = (samples.mean(axis=1) - value) / samples.std(axis=1)
            ends += (value - known.std() * np.quantile(errors, [TAIL, 1 - TAIL])).tolist()
            if np.log(known).std() > _SKEWED_SPREAD:
                fitted = _lognormal_log_mean(known)
                if fitted:
                    ends += np.exp([fitted.low, fitted.high]).tolist()
    estimate = _spanning(value, *ends)
    if estimate.low < 0 <= known.min():
        return estimate._replace(low=0.0)
    return estimate


def difference_of(values: Floats, others: Floats) -> Estimate:
    """The difference between the means of two independent groups."""
    groups = [group[np.isfinite(group)] for group in (values, others)]
    return _around(mean_of(values).value - mean_of(others).value, groups)


def share_of(count: float, total: float, tail: float = TAIL) -> Estimate:
    """With the exact interval of Clopper and Pearson."""
    if not total:
        return UNKNOWN
    low = 0.0
    if count:
        low = float(betaincinv(count, total - count + 1, tail))
    high = 1.0
    if count < total:
        high = float(betaincinv(count + 1, total - count, 1 - tail))
    return Estimate(count / total, low, high)


@functools.lru_cache(4)
def _subsets(count: int) -> FloatTable:
    """A row of zeros and ones for each subset that is not empty, or for a sample of them."""
    if 2**count <= 2 * _RESAMPLES:
        return (np.arange(1, 2**count)[:, None] >> np.arange(count) & 1).astype(np.float64)
    rows = np.random.default_rng(0).integers(2, size=(_RESAMPLES, count)).astype(np.float64)
    return np.asarray(rows[rows.any(axis=1)])


def _unrejected_ratios(tops: Floats, bottoms: Floats) -> list[float]:
    """The least and greatest r for which a paired permutation test accepts that tops are like r * bottoms.

    They are quantiles of the ratios over all subsets of the pairs (Hartigan's typical values).
    """
    if len(tops) > _MOST_RESAMPLED:
        return []
    subsets = _subsets(len(tops))
    ratios = np.sort(subsets @ tops / (subsets @ bottoms))
    place = int((len(ratios) + 1) * TAIL)
    return [float(ratios[place - 1]), float(ratios[-place])]


def paired_difference_of(values: Floats, others: Floats) -> Estimate:
    """The mean difference within pairs, with Student's interval widened to the permutation test's."""
    gaps = values - others
    if not len(gaps) or not np.isfinite(gaps).all():
        return UNKNOWN
    value, *ends = mean_of(gaps)
    if len(gaps) < LEAST_VALUES:
        return Estimate(value)
    return _spanning(value, *ends, *_unrejected_ratios(gaps, np.ones(len(gaps))))


def paired_share_difference_of(gained: int, lost: int, pairs: int) -> Estimate:
    """With the interval of Agresti and Min, which holds even if no pair differs."""
    if pairs < LEAST_VALUES:
        return Estimate((gained - lost) / pairs)
    count = pairs + 2
    middle = (gained - lost) / count
    reach = float(ndtri(1 - TAIL)) * math.sqrt(gained + lost + 1 - count * middle**2) / count
    return Estimate((gained - lost) / pairs, max(middle - reach, -1), min(middle + reach, 1))


def ratio_of(tops: FloatTable, bottoms: FloatTable) -> Estimate:
    """The ratio of a row's mean to that of its fellow, as a geometric mean over the rows. Columns are paired.

    The interval is the jackknife's on the logarithm; for one row it is widened to the permutation test's and a
    lognormal's.
    """
    count = tops.shape[1]
    rows = (tops[0], bottoms[0])
    with np.errstate(all="ignore"):
        top = tops.sum(axis=1, keepdims=True)
        bottom = bottoms.sum(axis=1, keepdims=True)
        value = float(np.exp(np.log(top / bottom).mean()))
        if count < LEAST_VALUES:
            return _spanning(value, math.nan)
        without_each = np.log((top - tops) / (bottom - bottoms)).mean(axis=0)
        factor = float(np.exp(_student(count - 1) * without_each.std() * math.sqrt(count - 1)))
        if len(tops) == 1:
            wider = [*_unrejected_ratios(*rows), *_lognormal_ratios(*rows)]
        else:
            wider = []
    return _spanning(value, value / factor, value * factor, *wider)


def _lognormal_ratios(tops: Floats, bottoms: Floats) -> list[float]:
    """The ends for a ratio of lognormal means, where unlike tails would mislead the permutation test."""
    spreads = sorted(np.log(values).std() for values in (tops, bottoms))
    if len(tops) > _MOST_RESAMPLED or not spreads[1] > max(_UNLIKE_SPREADS * spreads[0], _SKEWED_SPREAD):
        return []
    top = _lognormal_log_mean(tops)
    bottom = _lognormal_log_mean(bottoms)
    if top is None or bottom is None:
        return []
    down = math.hypot(top.value - top.low, bottom.high - bottom.value)
    up = math.hypot(top.high - top.value, bottom.value - bottom.low)
    return [float(np.exp(top.value - bottom.value + margin)) for margin in (-down, up)]


def superiority_of(ranks: FloatTable, others: FloatTable) -> Estimate:
    """Vargha and Delaney's A: the chance that a value of a row is below one of its fellow, with ties as half.

    It is the mean over the rows, whose columns are paired. The interval is Newcombe's score interval, narrowed as
    far as the rows vary independently of each other.
    """
    from scipy.optimize import brentq

    def beaten(values: Floats, among: Floats) -> Floats:
        below = sum(np.searchsorted(np.sort(among), values, side) for side in ("left", "right"))
        return np.asarray(1 - below / (2 * len(among)))

    count = ranks.shape[1]
    wins = np.array([beaten(*pair) for pair in zip(ranks, others, strict=True)])
    losses = np.array([beaten(*pair) for pair in zip(others, ranks, strict=True)])
    value = float(wins.mean())
    single = (wins - losses).var(axis=1).mean()
    pooled = (wins - losses).mean(0).var()
    if pooled and count >= LEAST_VALUES:
        independent = min(max(single / pooled, 1), len(ranks))
    else:
        independent = 1

    def excess(truth: float) -> float:
        spread = 1 + (count - 1) * ((1 - truth) / (2 - truth) + truth / (1 + truth))
        variance = truth * (1 - truth) * spread / count**2 / independent
        return float((value - truth) ** 2 - _student(2 * count - 1) ** 2 * variance)

    def end_towards(limit: float) -> float:
        if excess(limit) <= 0:
            return limit
        inner = min(max(value, 1e-12), 1 - 1e-12)
        return float(brentq(excess, limit, inner))

    return Estimate(value, end_towards(0.0), end_towards(1.0))
