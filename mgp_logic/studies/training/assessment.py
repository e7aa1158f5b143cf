"""What a portfolio is worth, on seeds that training never used."""

import math
import statistics
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from mgp_logic.studies.analysis.estimates import Estimate, mean_of
from mgp_logic.studies.training.plan import TrainingPlan
from mgp_logic.studies.training.trials import SOLVED, TrialOutcome


class Gain(NamedTuple):
    """The set-up before and after training, on one problem and on seeds that training never used.

    Attributes:
        problem: The problem's name.
        held_out: Whether training never ran on it.
        measure: `size`, or the cost of a solution, such as `fitness_calls`. Where most runs end unsolved, it is
            the cost of the error that the starting set-up reaches in half of its runs.
        before: The measure's geometric mean for the starting set-up. A run that was cut off counts as what it
            had spent, or as its rival if that is more.
        after: The same for the trained set-up, but there such a run counts as all that it was allowed. So a pair of
            runs that were both cut off is a draw.
        gain: `before / after`.
        low: The lower end of the gain's 95% interval, or NaN if one run cannot give it.
        high: Its upper end.
        solved_before: How many runs of the starting set-up got that far.
        solved_after: The same for the trained set-up.
        runs: How many runs each set-up had.
        target: The error that runs had to reach, NaN if each of several problems had its own, or None for a solution.
    """

    problem: str
    held_out: bool
    measure: str
    before: float
    after: float
    gain: float
    low: float
    high: float
    solved_before: int
    solved_after: int
    runs: int
    target: float | None

    def to_data(self) -> dict[str, Any]:
        return {key: None if value != value else value for key, value in self._asdict().items()}


class PairedRuns(NamedTuple):
    """Runs of two set-ups on one problem, with the same seeds."""

    problem: int
    cap: float
    before: Sequence[TrialOutcome]
    after: Sequence[TrialOutcome]

    @property
    def is_solvable(self) -> bool:
        paired = self.before, self.after
        return any(statistics.median_low(each.error for each in arm) == SOLVED for arm in paired)


class PairedComparison(NamedTuple):
    gain: Gain
    log_ratios: Sequence[float]
    paired: PairedRuns


def _ratio(logarithm: Estimate) -> Estimate:
    return Estimate(*(math.exp(min(each, 700)) for each in logarithm))


def compare_all(
    paired: Sequence[PairedRuns], plan: TrainingPlan, names: Sequence[str], trained_count: int
) -> list[PairedComparison]:
    """Reaching a middling error sooner says little about solving, so it only counts if no problem gets solved."""
    asks_solutions = any(each.is_solvable for each in paired)
    return [
        _compare(each, plan, names[each.problem], each.problem >= trained_count, asks_solutions)
        for each in paired
    ]


def _compare(
    paired: PairedRuns, plan: TrainingPlan, name: str, held_out: bool, asks_solutions: bool
) -> PairedComparison:
    if asks_solutions:
        target = SOLVED
    else:
        target = statistics.median_low(each.error for each in paired.before)
    reached = [
        sum(each.error <= target and each.error < math.inf for each in arm)
        for arm in (paired.before, paired.after)
    ]
    by_size = plan.goal == "size" and asks_solutions and min(reached) == len(paired.before)
    pairs: list[tuple[float, float]] = []
    for before, after in zip(paired.before, paired.after, strict=True):
        if by_size:
            pairs.append((max(before.size, 1), max(after.size, 1)))
        else:
            pairs.append(_costs(before, after, target, paired.cap))
    logarithms = np.log(pairs)
    log_ratios = logarithms[:, 0] - logarithms[:, 1]
    means = [float(f"{mean:.12g}") for mean in np.exp(logarithms.mean(axis=0))]
    gain = Gain(
        name,
        held_out,
        "size" if by_size else plan.cost,
        means[0],
        means[1],
        *_ratio(mean_of(log_ratios)),
        reached[0],
        reached[1],
        len(pairs),
        None if asks_solutions else target,
    )
    return PairedComparison(gain, log_ratios.tolist(), paired)


def _costs(before: TrialOutcome, after: TrialOutcome, target: float, cap: float) -> tuple[float, float]:
    """A run may be cut off before its cap. Counting it as less before, and as more after, never flatters training."""
    old = before.cost_to(target)
    new = after.cost_to(target)
    if old is None and new is None:
        return cap, cap
    if new is None:
        new = max(after.cost, cap, old or 0)
    if old is None:
        old = max(before.cost, new)
    if target != SOLVED:
        # An error that the first random trees have shows nothing about a search.
        first = before.progress[0][0]
        return max(old, first), max(new, first)
    return old, new


def pooled(comparisons: Sequence[PairedComparison]) -> Gain:
    """One gain for these problems, each of which weighs the same, however many runs it had."""
    gains = [each.gain for each in comparisons]
    if len(gains) == 1:
        return gains[0]
    gain, low, high = _ratio(_mean_over_problems([each.log_ratios for each in comparisons]))
    return Gain(
        f"{len(gains)} problems",
        gains[0].held_out,
        statistics.mode(each.measure for each in gains),
        statistics.geometric_mean(each.before for each in gains),
        statistics.geometric_mean(each.after for each in gains),
        gain,
        low,
        high,
        sum(each.solved_before for each in gains),
        sum(each.solved_after for each in gains),
        sum(each.runs for each in gains),
        None if gains[0].target is None else math.nan,
    )


def _mean_over_problems(samples: Sequence[Sequence[float]]) -> Estimate:
    """The interval is for these problems, and comes from how their runs vary.

    Lone runs only show how the problems differ, unless they are draws.
    """
    from scipy.stats import t

    means = np.array([statistics.mean(each) for each in samples])
    repeated = [each for each in samples if len(each) > 1]
    if not repeated or any(each[0] for each in samples if len(each) == 1):
        return mean_of(means)
    error = math.sqrt(sum(statistics.variance(each) / len(each) for each in repeated)) / len(samples)
    reach = error * t.ppf(0.975, sum(len(each) - 1 for each in samples))
    return Estimate(means.mean(), means.mean() - reach, means.mean() + reach)


def _solves_more(comparisons: Sequence[PairedComparison]) -> bool:
    """Whether, of the pairs of runs in which only one found a solution, too many for chance are the challenger's."""
    from scipy.stats import binom

    wins = losses = 0
    for _, _, paired in comparisons:
        for before, after in zip(paired.before, paired.after, strict=True):
            wins += after.error == SOLVED != before.error
            losses += before.error == SOLVED != after.error
    return bool(binom.cdf(losses, wins + losses, 0.5) < 0.025)


def objection(held_out: Sequence[PairedComparison], trained_on: Sequence[PairedComparison]) -> str | None:
    """Why the challenger is not kept, or None if its gain is beyond chance and not paid for in runs that fail."""
    gain = pooled(held_out)
    if gain.target is not None and not (gain.solved_before or gain.solved_after):
        return "No run found a tree with a finite error"
    if gain.solved_after < gain.solved_before:
        goal = "solved" if gain.target is None else "reached the usual error in"
        return f"The challenger {goal} fewer runs ({gain.solved_after} against {gain.solved_before})"
    if gain.target is None and gain.gain >= 1 and _solves_more(held_out):
        return None
    if math.isnan(gain.low):
        return "One run cannot show a gain (allow more time, or more test runs)"
    if gain.high < 1:
        return "The challenger is worse"
    if gain.low <= 1:
        return "That may be chance"
    solvable = [each.gain for each in trained_on if each.gain.target is None]
    lost = [each.problem for each in solvable if 2 * each.solved_after < each.solved_before]
    if lost and gain.target is not None:
        return f"The challenger only reaches a middling error sooner, and it loses solutions to {lost[0]}"
    return None
