"""What a portfolio is worth, on seeds that training never used."""

import math
import statistics
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from mgp_logic.studies.analysis.estimates import Estimate, mean_of, share_of, stratified_mean_of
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
        data = self._asdict()
        for key, value in data.items():
            if isinstance(value, float) and math.isnan(value):
                data[key] = None
        return data


class PairedRuns(NamedTuple):
    """Runs of two set-ups on one problem, with the same seeds."""

    problem: int
    cap: float
    before: Sequence[TrialOutcome]
    after: Sequence[TrialOutcome]

    @property
    def is_solvable(self) -> bool:
        return any(
            statistics.median_low(each.error for each in arm) == SOLVED for arm in (self.before, self.after)
        )


class PairedComparison(NamedTuple):
    gain: Gain
    log_ratios: Sequence[float]
    paired: PairedRuns


def _ratio(logarithm: Estimate) -> Estimate:
    """The limit keeps the wide interval of very few runs from overflowing."""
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
    reached_before = _count_reaching(paired.before, target)
    reached_after = _count_reaching(paired.after, target)
    all_are_solved = asks_solutions and min(reached_before, reached_after) == len(paired.before)
    runs = list(zip(paired.before, paired.after, strict=True))
    pairs: list[tuple[float, float]]
    if plan.goal == "size" and all_are_solved:
        measure = "size"
        pairs = [(max(before.size, 1), max(after.size, 1)) for before, after in runs]
    else:
        measure = plan.cost
        pairs = [_costs(before, after, target, paired.cap) for before, after in runs]
    logarithms = np.log(pairs)
    log_ratios = logarithms[:, 0] - logarithms[:, 1]
    # Rounding undoes the error of the logarithms, so that equal sizes have that size as their mean.
    mean_before, mean_after = (float(f"{mean:.12g}") for mean in np.exp(logarithms.mean(axis=0)))
    ratio = _ratio(mean_of(log_ratios))
    gain = Gain(
        problem=name,
        held_out=held_out,
        measure=measure,
        before=mean_before,
        after=mean_after,
        gain=ratio.value,
        low=ratio.low,
        high=ratio.high,
        solved_before=reached_before,
        solved_after=reached_after,
        runs=len(pairs),
        target=None if asks_solutions else target,
    )
    return PairedComparison(gain, log_ratios.tolist(), paired)


def _count_reaching(outcomes: Sequence[TrialOutcome], target: float) -> int:
    return sum(each.error <= target and each.error < math.inf for each in outcomes)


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
        first, _ = before.progress[0]
        return max(old, first), max(new, first)
    return old, new


def pooled(comparisons: Sequence[PairedComparison]) -> Gain:
    """One gain for these problems, each of which weighs the same, however many runs it had."""
    gains = [each.gain for each in comparisons]
    if len(gains) == 1:
        return gains[0]
    gain, low, high = _ratio(stratified_mean_of([each.log_ratios for each in comparisons]))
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


def _solves_more(comparisons: Sequence[PairedComparison]) -> bool:
    """A sign test on the pairs of runs in which only one side found a solution."""
    wins = 0
    losses = 0
    for comparison in comparisons:
        for before, after in zip(comparison.paired.before, comparison.paired.after, strict=True):
            if after.is_solved and not before.is_solved:
                wins += 1
            elif before.is_solved and not after.is_solved:
                losses += 1
    return share_of(wins, wins + losses).low > 0.5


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
