"""The summaries and tests of a study. Runs come as rows of runs.csv."""

import math
import warnings
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats

from mgp_logic.compiled.arrays import Floats
from mgp_logic.errors import InputError, unknown
from mgp_logic.studies.analysis.estimates import (
    TAIL,
    UNKNOWN,
    Estimate,
    mean_of,
    paired_difference_of,
    paired_share_difference_of,
    ratio_of,
    share_of,
    skewed_mean_of,
    superiority_of,
)

MEASURES = ("outcome", "solved", "cost", "error", "size")
NOT_SHOWN = "no difference shown"
KOZA_CONFIDENCE = 0.99
# The chance of showing a difference that `seeds_needed` aims at.
POWER = 0.8
MOST_SEEDS_ADVISED = 10_000
_MOST_EXACT = 50
Pair = tuple[pd.DataFrame, pd.DataFrame]


def _columns(**estimates: Estimate) -> dict[str, float]:
    columns = {}
    for name, estimate in estimates.items():
        columns[name] = estimate.value
        columns[f"{name}_low"] = estimate.low
        columns[f"{name}_high"] = estimate.high
    return columns


def _numbers(runs: pd.DataFrame, column: str) -> Floats:
    return np.asarray(runs[column].to_numpy(float, na_value=np.nan))


def times(runs: pd.DataFrame, cost: str) -> Floats:
    """What each run spent until it solved its problem, or else in all."""
    until = _numbers(runs, f"{cost}_to_solution")
    return np.where(np.isnan(until), _numbers(runs, cost), until)


def _followed(runs: pd.DataFrame, cost: str, furthest: float) -> Floats:
    """Like `times`. But a run that could find no new tree would not have been solved by `furthest` either."""
    return np.where(
        np.asarray(runs.get("stop_reason") == "exhausted") & ~runs["solved"], furthest, times(runs, cost)
    )


class SuccessCurve(NamedTuple):
    """The share of runs solved by each cost from 0 on, and its 95% band."""

    costs: Floats
    share: Floats
    low: Floats
    high: Floats


def success_curve(runs: pd.DataFrame, cost: str) -> SuccessCurve:
    """Kaplan and Meier's estimate, in which an unsolved run is followed as far as what it spent.

    The band is the exact one for a share, at Peto's effective number of runs.
    """
    spent = _followed(runs, cost, times(runs, cost).max())
    solved = runs["solved"].to_numpy(bool)
    costs = np.unique(spent[solved])
    unsolved = stats.ecdf(stats.CensoredData.right_censored(spent, ~solved)).sf.evaluate(costs)
    followed = len(spent) - np.searchsorted(np.sort(spent), costs)
    totals = np.r_[len(runs), followed / np.r_[1, unsolved][:-1]]
    shares = [
        share_of(total * (1 - left), total) for total, left in zip(totals, np.r_[1, unsolved], strict=True)
    ]
    return SuccessCurve(np.r_[0, costs], *np.array(shares).T)


def median_cost(runs: pd.DataFrame, cost: str) -> Estimate:
    """Where the success curve and its band reach one half. NaN for what lies beyond the budget."""
    if not runs["solved"].any():
        return UNKNOWN
    curve = success_curve(runs, cost)
    reached = (curve.costs[line > 0.5 - 1e-9] for line in (curve.share, curve.high, curve.low))
    return Estimate(*(float(costs[0]) if len(costs) else math.nan for costs in reached))


def koza_effort(runs: pd.DataFrame) -> Estimate:
    """The fewest individuals that give a solution with 99% odds, over every length of run to restart at.

    Its interval is the same least effort at the two edges of a band around the success rates. The band is wider
    than 95%, since the best of many lengths is chosen.
    """
    individuals = np.sort(runs["individuals_to_solution"].dropna().to_numpy(float))
    if not len(individuals):
        return UNKNOWN
    solved = np.searchsorted(individuals, individuals, "right")
    rate, low, high = np.array([share_of(count, len(runs), TAIL / 4) for count in solved]).T
    with np.errstate(divide="ignore"):
        restarts = np.ceil(np.log(1 - KOZA_CONFIDENCE) / np.log1p(-np.array([rate, high, low])) - 1e-9)
    return Estimate(*(individuals * np.maximum(restarts, 1)).min(axis=1).tolist())


def summarise(runs: pd.DataFrame, cost: str) -> dict[str, Any]:
    """The row of `summary` for one arm's runs on one problem."""
    solved = int(runs["solved"].sum())
    offspring = runs["offspring"].sum()
    cost_per_solution = np.nan
    solution_size = np.nan
    if solved:
        cost_per_solution = times(runs, cost).sum() / solved
        solution_size = runs["size"][runs["solved"]].astype(float).median()
    row = {
        "runs": len(runs),
        "solved": solved,
        **_columns(success=share_of(solved, len(runs)), median_cost=median_cost(runs, cost)),
        "cost_per_solution": cost_per_solution,
        **_columns(effort=koza_effort(runs), error=skewed_mean_of(_numbers(runs, "error"))),
        "solution_size": solution_size,
    }
    for name in (
        "first_operator_size",
        "operator_size",
        "operator_turnover",
        "mean_size",
        "structural_variety",
    ):
        row[name] = mean_of(_numbers(runs, name)).value
    for name in "by_evolving_operators", "unchanged", "rejected":
        row[name] = _numbers(runs, name).sum() / offspring if offspring else np.nan
    return row


def _restricted_costs(first: pd.DataFrame, second: pd.DataFrame, cost: str) -> list[Floats]:
    """Costs up to the furthest point that both arms were followed to. An unsolved run counts as reaching it."""
    furthest = max(times(runs, cost).max(initial=0) for runs in (first, second))
    arms = [(_followed(runs, cost, furthest), runs["solved"].to_numpy(bool)) for runs in (first, second)]
    end = min((spent[~solved].max() for spent, solved in arms if not solved.all()), default=np.inf)
    return [np.minimum(np.where(solved, spent, np.inf), end) for spent, solved in arms]


def rank_runs(first: pd.DataFrame, second: pd.DataFrame, measure: str, cost: str) -> tuple[Floats, Floats]:
    """The ranks of two arms' runs among all of them, the best first."""
    if measure not in MEASURES:
        raise InputError(unknown("measure", measure, MEASURES))

    def of_both(column: str) -> Floats:
        return np.concatenate((_numbers(first, column), _numbers(second, column)))

    solved = of_both("solved") > 0
    errors = of_both("error")
    errors = np.where(solved, -np.inf, np.where(np.isnan(errors), np.inf, errors))
    keys: list[Any]
    if measure == "outcome":
        spent = np.concatenate((times(first, cost), times(second, cost)))
        keys = [errors, np.where(solved, spent, 0)]
    elif measure == "solved":
        keys = [~solved]
    elif measure == "cost":
        keys = [np.concatenate(_restricted_costs(first, second, cost))]
    elif measure == "error":
        keys = [errors]
    else:
        keys = [errors, of_both("size")]
    _, places, counts = np.unique(np.column_stack(keys), axis=0, return_inverse=True, return_counts=True)
    # Runs that tie share the mean of their ranks.
    ranks = (counts.cumsum() - (counts - 1) / 2)[places.ravel()]
    return ranks[: len(first)], ranks[len(first) :]


def paired_p(differences: Floats) -> float:
    """Wilcoxon's signed-rank test; with differences of one size that is the sign test, or McNemar's."""
    unequal = differences[differences != 0]
    if not len(unequal):
        return 1.0
    if np.ptp(np.abs(unequal)) == 0:
        return float(stats.binomtest(int((unequal > 0).sum()), len(unequal)).pvalue)
    method: Literal["exact", "approx"] = "exact" if len(unequal) <= _MOST_EXACT else "approx"
    with warnings.catch_warnings(action="ignore"):
        return float(stats.wilcoxon(unequal, method=method).pvalue)


def _lead(gaps: Floats) -> float:
    """The signed-rank statistic in units of its spread under no difference; below 0 if the first arm leads."""
    unequal = gaps[gaps != 0]
    ranks = stats.rankdata(np.abs(unequal))
    if len(unequal):
        return float(np.sign(unequal) @ ranks / math.sqrt(ranks @ ranks))
    return 0.0


def compare(pairs: Sequence[Pair], measure: str, cost: str) -> dict[str, Any]:
    """One test of arms against their fellows, with effect sizes, over the seeds that all of them have.

    Several pairs are pooled seed by seed, since runs with one seed are not independent.
    """
    seeds = set.intersection(*(set(runs["seed"]) for pair in pairs for runs in pair))

    def on_shared_seeds(runs: pd.DataFrame) -> pd.DataFrame:
        return runs[runs["seed"].isin(seeds)].sort_values("seed")

    pairs = [(on_shared_seeds(arm), on_shared_seeds(other)) for arm, other in pairs]
    ranks = np.array([rank_runs(*pair, measure, cost) for pair in pairs])
    gaps = (ranks[:, 0] - ranks[:, 1]).sum(axis=0)
    row = {"pairs": len(gaps), "wins": int((gaps < 0).sum()), "losses": int((gaps > 0).sum())}
    effects = {"a12": UNKNOWN, "cost_ratio": UNKNOWN}
    if seeds:
        effects["a12"] = superiority_of(ranks[:, 0], ranks[:, 1])
    # A pair that solved nothing would only pull the ratio towards 1.
    solving = [pair for pair in pairs if any(runs["solved"].any() for runs in pair)]
    if solving:
        costs = np.array([_restricted_costs(*pair, cost) for pair in solving])
        effects["cost_ratio"] = ratio_of(costs[:, 0], costs[:, 1])
    if len(pairs) == 1:
        first, second = pairs[0]
        gains = _numbers(first, "solved") - _numbers(second, "solved")
        counts = int((gains > 0).sum()), int((gains < 0).sum()), len(gains)
        if seeds:
            effects["success_difference"] = paired_share_difference_of(*counts)
        else:
            effects["success_difference"] = UNKNOWN
        effects["error_difference"] = paired_difference_of(
            _numbers(first, "error"), _numbers(second, "error")
        )
    return row | _columns(**effects) | {"lead": _lead(gaps), "p": paired_p(gaps)}


def holm(p_values: Floats) -> Floats:
    """Holm's correction: the least of n values is multiplied by n, the next by n - 1, and their order is kept."""
    order = np.argsort(p_values)
    scaled = p_values[order] * np.arange(len(p_values), 0, -1)
    corrected = np.empty(len(p_values))
    corrected[order] = np.minimum(np.maximum.accumulate(scaled), 1)
    return corrected


def with_verdicts(rows: Sequence[dict[str, Any]], alpha: float) -> pd.DataFrame:
    """A family of tests from `compare`, with Holm's correction, verdicts, and the seeds to settle the rest."""
    if not rows:
        return pd.DataFrame(columns=["problem", "arm", "against", "p", "p_holm", "verdict", "seeds_needed"])
    table = pd.DataFrame(rows)
    leads = table.pop("lead")
    table["p_holm"] = holm(table["p"].to_numpy(float))
    is_open = table["p_holm"] >= alpha
    # The verdict takes the test's own direction: A ignores the pairing, and can lean the other way.
    table["verdict"] = np.where(is_open, NOT_SHOWN, np.where(leads < 0, "better", "worse"))
    level = alpha / max(is_open.sum(), 1)
    needed = [seeds_needed(lead, seeds, level) for lead, seeds in zip(leads, table["pairs"], strict=True)]
    table["seeds_needed"] = np.where(is_open, needed, np.nan)
    return table


def least_seeds(level: float) -> int:
    """The fewest that can show a difference: an arm that wins on every one of n seeds has p = 2 / 2^n."""
    return math.floor(1 - math.log2(level)) + 1


def seeds_needed(lead: float, seeds: int, level: float) -> float:
    """The seeds that would show a difference at this level with `POWER`, if it is as large as it looks.

    NaN if it looks too small for any study.
    """
    wanted = stats.norm.isf(level / 2) + stats.norm.ppf(POWER)
    if lead:
        needed = max(seeds * (wanted / lead) ** 2, seeds + 1, least_seeds(level))
    else:
        needed = math.inf
    if needed > MOST_SEEDS_ADVISED:
        return math.nan
    # It is a rough figure, so it is rounded up to two digits.
    unit = 10 ** max(len(str(math.ceil(needed))) - 2, 0)
    return float(math.ceil(needed / unit) * unit)
