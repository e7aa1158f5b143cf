"""How often each 95% interval of a study holds the truth: python -m tests.benchmarks.intervals [TRIALS]

Each trial draws two arms of independent runs. A dash means that the study gives no interval.
"""

import math
import sys

import numpy as np
import pandas as pd
from scipy import stats

from mgp_logic.studies.analysis import estimates, statistics

SEEDS = (5, 10, 30)


def lognormal_ratio(first, second, rows=1):
    def trial(rng, seeds):
        tops, bottoms = rng.lognormal(0.5, first, (rows, seeds)), rng.lognormal(0, second, (rows, seeds))
        return estimates.ratio_of(tops, bottoms), math.exp(0.5 + (first**2 - second**2) / 2)

    return trial


def cut_ratio(rng, seeds):
    """Exponential costs with means 1 and 2, within a budget of 2."""
    tops, bottoms = np.minimum(rng.exponential([[[1]], [[2]]], (2, 1, seeds)), 2)
    return estimates.ratio_of(tops, bottoms), (1 - math.exp(-2)) / (2 - 2 * math.exp(-1))


def superiority(shift, rows=1):
    def trial(rng, seeds):
        values, others = rng.normal([[[0]], [[shift]]], 1, (2, rows, seeds))
        return estimates.superiority_of(values, others), stats.norm.cdf(shift / math.sqrt(2))

    return trial


def success_difference(rng, seeds):
    gains = (rng.random(seeds) < 0.8).astype(int) - (rng.random(seeds) < 0.5)
    return estimates.paired_share_difference_of((gains > 0).sum(), (gains < 0).sum(), seeds), 0.3


def exponential_runs(rng, seeds):
    """Solved after a mean of 100 generations, within a budget of 150."""
    costs = np.ceil(rng.exponential(100, seeds))
    until = np.where(costs <= 150, costs, np.nan)
    return pd.DataFrame(
        {"solved": costs <= 150, "c": 150, "c_to_solution": until, "individuals_to_solution": until}
    )


def median(rng, seeds):
    value, low, high = statistics.median_cost(exponential_runs(rng, seeds), "c")
    return (value, low, math.inf if math.isnan(high) else high), math.ceil(100 * math.log(2))


def mean(draw, truth):
    return lambda rng, seeds: (estimates.skewed_mean_of(draw(rng, seeds)), truth)


CASES = {
    "`cost_ratio`, lognormal costs of spread 1": lognormal_ratio(1, 1),
    "`cost_ratio`, lognormal costs of spread 2": lognormal_ratio(2, 2),
    "`cost_ratio`, spreads 0.5 and 1": lognormal_ratio(0.5, 1),
    "`cost_ratio`, spreads 0.5 and 1.5": lognormal_ratio(0.5, 1.5),
    "`cost_ratio`, exponential costs cut by a budget": cut_ratio,
    "`cost_ratio` pooled over 4 problems, spread 1": lognormal_ratio(1, 1, rows=4),
    "`a12` of 0.5": superiority(0),
    "`a12` of 0.86": superiority(1.5),
    "`a12` of 0.64, pooled over 4 problems": superiority(0.5, rows=4),
    "`success` of 0.9": lambda rng, seeds: (estimates.share_of(rng.binomial(seeds, 0.9), seeds), 0.9),
    "`success_difference` of 0.3": success_difference,
    "`median_cost`, exponential": median,
    "`effort`, exponential": lambda rng, seeds: (statistics.koza_effort(exponential_runs(rng, seeds)), 461),
    "`error`, counts with a mean of 2": mean(lambda rng, seeds: rng.poisson(2, seeds).astype(float), 2),
    "`error`, lognormal of spread 1": mean(lambda rng, seeds: rng.lognormal(0, 1, seeds), math.exp(0.5)),
    "`error`, lognormal of spread 2": mean(lambda rng, seeds: rng.lognormal(0, 2, seeds), math.exp(2)),
    "`error_difference`, lognormal of spread 1": lambda rng, seeds: (
        estimates.paired_difference_of(rng.lognormal(0.5, 1, seeds), rng.lognormal(0, 1, seeds)),
        math.exp(1) - math.exp(0.5),
    ),
}


def coverage(case, seeds, trials):
    """Among the trials that gave an interval; NaN if none did."""
    rng = np.random.default_rng(seeds)
    drawn = (CASES[case](rng, seeds) for _ in range(trials))
    held = [low <= truth <= high for (_, low, high), truth in drawn if not math.isnan(low)]
    return np.mean(held) if held else math.nan


if __name__ == "__main__":
    trials = int(sys.argv[1]) if sys.argv[1:] else 1000
    for case in CASES:
        shares = (f"{coverage(case, seeds, trials):.0%}".replace("nan%", "\N{EN DASH}") for seeds in SEEDS)
        print(f"| {case} | {' | '.join(shares)} |", flush=True)
