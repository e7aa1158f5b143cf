"""The estimates and tests of a study. Runs come as rows of runs.csv, and every interval is at 95%."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats
from statsmodels.duration.survfunc import SurvfuncRight
from statsmodels.stats.proportion import proportion_confint

from mgp_logic.compiled.arrays import Floats
from mgp_logic.errors import InputError, unknown
from mgp_logic.studies.analysis.estimates import Estimate, mean_of

MEASURES = ("outcome", "solved", "cost", "error", "size")
KOZA_CONFIDENCE = 0.99
_RESAMPLES = 1999
_MOST_EXACT = 50
UNKNOWN = Estimate(np.nan)


def _columns(**estimates: Estimate) -> dict[str, float]:
    ends = ("", "_low", "_high")
    return {name + end: each for name in estimates for end, each in zip(ends, estimates[name], strict=True)}


def success_rate(solved: int, runs: int) -> Estimate:
    """With Wilson's interval."""
    return Estimate(solved / runs, *proportion_confint(solved, runs, method="wilson")) if runs else UNKNOWN


def times(runs: pd.DataFrame, cost: str) -> Floats:
    """What each run spent until it solved its problem, or else in all."""
    return np.asarray(runs[f"{cost}_to_solution"].astype(float).fillna(runs[cost].astype(float)), float)


def survival(runs: pd.DataFrame, cost: str) -> Any:
    """The Kaplan-Meier estimate, in which an unsolved run is censored at what it spent."""
    with warnings.catch_warnings(action="ignore"):
        return SurvfuncRight(times(runs, cost), runs["solved"].to_numpy(int))


def median_cost(runs: pd.DataFrame, cost: str) -> Estimate:
    """NaN for what lies beyond the budget."""
    if not runs["solved"].any():
        return UNKNOWN
    curve = survival(runs, cost)
    with warnings.catch_warnings(action="ignore"):
        low, high = curve.quantile_ci(0.5)
    # Half the runs are enough, though statsmodels asks for more than half.
    median = curve.quantile(0.5 - 1e-9)
    return Estimate(*(float(each) if np.isfinite(each) else np.nan for each in (median, low, high)))


def koza_effort(runs: pd.DataFrame) -> Estimate:
    """The fewest individuals that give a solution with 99% odds, over every length of run to restart at.

    The interval is Wilson's on the success rate at the best length.
    """
    individuals = np.sort(runs["individuals_to_solution"].dropna().to_numpy(float))
    if not len(individuals):
        return UNKNOWN

    def restarts(rate: Any) -> Any:
        with np.errstate(divide="ignore"):
            return np.maximum(np.ceil(np.log(1 - KOZA_CONFIDENCE) / np.log1p(-rate) - 1e-9), 1)

    solved = np.searchsorted(individuals, individuals, "right")
    best = int(np.argmin(individuals * restarts(solved / len(runs))))
    rate = success_rate(int(solved[best]), len(runs))
    return Estimate(
        *(individuals[best] * restarts(min(each, 1)) for each in (rate.value, rate.high, rate.low))
    )


def summarise(runs: pd.DataFrame, cost: str) -> dict[str, Any]:
    solved, offspring = int(runs["solved"].sum()), runs["offspring"].sum()
    error = mean_of(runs["error"].to_numpy(float))
    if error.low < 0 <= runs["error"].min():
        error = error._replace(low=0.0)
    return {
        "runs": len(runs),
        "solved": solved,
        **_columns(success=success_rate(solved, len(runs)), median_cost=median_cost(runs, cost)),
        "cost_per_solution": times(runs, cost).sum() / solved if solved else np.nan,
        **_columns(effort=koza_effort(runs), error=error),
        "solution_size": runs["size"][runs["solved"]].astype(float).median() if solved else np.nan,
        **{
            name: mean_of(runs[name].to_numpy(float)).value
            for name in ("first_operator_size", "operator_size", "mean_size", "structural_variety")
        },
        **{name: runs[name].sum() / offspring if offspring else np.nan for name in ("unchanged", "rejected")},
    }


def _bootstrap(statistic: Callable[..., Any], first: Floats, second: Floats) -> Estimate:
    """Seeds are resampled, so pairs stay together. Where every sample agrees, that gives no interval."""
    with warnings.catch_warnings(action="ignore"):
        value = float(statistic(first, second, axis=-1))
        if len(first) < 2 or not np.isfinite(value):
            return Estimate(value if np.isfinite(value) else np.nan, np.nan, np.nan)
        low, high = stats.bootstrap(
            (first, second),
            statistic,
            paired=True,
            vectorized=True,
            method="percentile",
            n_resamples=_RESAMPLES,
            batch=max(1, 500_000 // len(first)),
            rng=np.random.default_rng(0),
        ).confidence_interval
    return Estimate(value, float(low), float(high)) if low < high else Estimate(value)


def _success_difference(first: pd.DataFrame, second: pd.DataFrame) -> Estimate:
    """With the interval of Agresti and Min for paired proportions, which holds when no run is solved."""
    gaps = first["solved"].to_numpy(int) - second["solved"].to_numpy(int)
    count, gained, lost = len(gaps) + 2, (gaps > 0).sum() + 0.5, (gaps < 0).sum() + 0.5
    middle = (gained - lost) / count
    reach = float(stats.norm.ppf(0.975) * np.sqrt(gained + lost - count * middle**2) / count)
    return Estimate(gaps.mean(), max(middle - reach, -1), min(middle + reach, 1))


def _superiority(first: Floats, second: Floats, axis: int) -> Any:
    """Vargha and Delaney's A: the odds that a run of the first ranks before one of the second, ties being half."""
    count = first.shape[-1]
    ranks = stats.rankdata(np.concatenate((first, second), axis), axis=axis)
    return (ranks[..., count:].mean(axis) - (count + 1) / 2) / count


def _mean_difference(first: Floats, second: Floats, axis: int) -> Any:
    return (first - second).mean(axis)


def _mean_ratio(first: Floats, second: Floats, axis: int) -> Any:
    return first.mean(axis) / second.mean(axis)


def _restricted_costs(first: pd.DataFrame, second: pd.DataFrame, cost: str) -> Floats:
    """Costs up to the furthest point that both arms were followed to. An unsolved run counts as reaching it."""
    both = pd.concat((first, second))
    ends = [times(runs, cost)[~runs["solved"]].max() for runs in (first, second) if not runs["solved"].all()]
    return np.minimum(np.where(both["solved"], times(both, cost), np.inf), min(ends, default=np.inf))


def rank_runs(first: pd.DataFrame, second: pd.DataFrame, measure: str, cost: str) -> tuple[Floats, Floats]:
    """The ranks of two arms' runs among all of them, the best first."""
    both = pd.concat((first, second))
    solved = both["solved"].to_numpy(bool)
    errors = np.where(solved, -np.inf, both["error"].astype(float).fillna(np.inf))
    orders: dict[str, list[Any]] = {
        "outcome": [errors, np.where(solved, times(both, cost), 0)],
        "solved": [~solved],
        "cost": [_restricted_costs(first, second, cost)],
        "error": [errors],
        "size": [errors, both["size"].to_numpy(float)],
    }
    if measure not in orders:
        raise InputError(unknown("measure", measure, MEASURES))
    ranks = stats.rankdata(
        np.unique(np.column_stack(orders[measure]), axis=0, return_inverse=True)[1].ravel()
    )
    return ranks[: len(first)], ranks[len(first) :]


def paired_p(differences: Floats) -> float:
    """Wilcoxon's signed-rank test; with differences of one size that is the sign test, or McNemar's."""
    unequal = differences[differences != 0]
    if not len(unequal):
        return 1.0
    if np.ptp(np.abs(unequal)) == 0:
        return float(stats.binomtest(int((unequal > 0).sum()), len(unequal)).pvalue)
    with warnings.catch_warnings(action="ignore"):
        return float(
            stats.wilcoxon(unequal, method="exact" if len(unequal) <= _MOST_EXACT else "approx").pvalue
        )


def compare(arm: pd.DataFrame, other: pd.DataFrame, measure: str, cost: str) -> dict[str, Any]:
    """One test and four effect sizes, over the seeds that both arms have. The verdict stands if p is small."""
    first, second = (
        runs[runs["seed"].isin(rest["seed"])].sort_values("seed")
        for runs, rest in ((arm, other), (other, arm))
    )
    ranks = rank_runs(first, second, measure, cost)
    gaps = ranks[0] - ranks[1]
    row = {"pairs": len(gaps), "wins": int((gaps < 0).sum()), "losses": int((gaps > 0).sum())}
    effects = dict.fromkeys(("a12", "success_difference", "cost_ratio", "error_difference"), UNKNOWN)
    if len(gaps):
        effects["a12"] = _bootstrap(_superiority, *ranks)
        effects["success_difference"] = _success_difference(first, second)
        effects["error_difference"] = _bootstrap(
            _mean_difference, first["error"].to_numpy(float), second["error"].to_numpy(float)
        )
    if first["solved"].any() or second["solved"].any():
        effects["cost_ratio"] = _bootstrap(_mean_ratio, *np.split(_restricted_costs(first, second, cost), 2))
    # The test's own direction: A ignores the pairing, and can lean the other way.
    unequal = gaps[gaps != 0]
    lead = np.sign(unequal) @ stats.rankdata(np.abs(unequal))
    return row | _columns(**effects) | {"p": paired_p(gaps), "verdict": "better" if lead < 0 else "worse"}
