"""What a portfolio is worth, on seeds that training never used."""

import math
import statistics
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from mgp_logic.studies.analysis.estimates import Estimate, mean_of
from mgp_logic.studies.training.standing import TEST_SEEDS
from mgp_logic.studies.training.trials import SOLVED, Bench, Outcome, OutOfTime, Runner, Trial


class Gain(NamedTuple):
    """The set-up before and after training, on one problem and on seeds that training never used.

    Attributes:
        problem: The problem's name.
        held_out: Whether training never ran on it.
        measure: `size`, or the cost of a solution, such as `fitness_calls`. Where most runs end unsolved, it is
            the cost of the error that the starting set-up reaches in half of its runs.
        before: The measure's geometric mean for the starting set-up. A run that was cut off counts as what it
            had spent.
        after: The same for the trained set-up, but there such a run counts as all that it was allowed.
        gain: `before / after`.
        low: The lower end of the gain's 95% interval, or NaN if one run cannot give it.
        high: Its upper end.
        solved_before: How many runs of the starting set-up got that far.
        solved_after: The same for the trained set-up.
        runs: How many runs each set-up had.
        target: The error that runs had to reach, or None for a solution.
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


class Comparison(NamedTuple):
    gain: Gain
    log_ratios: Sequence[float]


class Arms(NamedTuple):
    """Runs of two set-ups on one problem, with the same seeds."""

    problem: int
    cap: float
    before: Sequence[Outcome]
    after: Sequence[Outcome]

    @property
    def is_solvable(self) -> bool:
        arms = self.before, self.after
        return any(statistics.median_low(each.error for each in arm) == SOLVED for arm in arms)


def ratio_of(log_ratios: Sequence[float]) -> Estimate:
    return Estimate(*(math.exp(min(each, 700)) for each in mean_of(np.array(log_ratios))))


def paired_runs(runner: Runner, trials: Sequence[Trial], runs: int) -> list[list[Outcome]]:
    """Each trial's outcomes on the same seeds: `runs` of them, or those that there is time for, but at least one."""
    rounds: list[list[Outcome]] = []
    deadline, runner.deadline = runner.deadline, math.inf
    with suppress(OutOfTime):
        for seed in range(TEST_SEEDS, TEST_SEEDS + runs):
            rounds.append(runner.run([trial._replace(seed=seed) for trial in trials]))
            runner.deadline = deadline
    runner.deadline = deadline
    return [list(outcomes) for outcomes in zip(*rounds, strict=True)]


def compare(bench: Bench, runs: Arms, held_out: bool, is_solvable: bool) -> Comparison:
    problem, cap, before, after = runs
    plan, arms = bench.plan, (before, after)
    target = SOLVED if is_solvable else statistics.median_low(each.error for each in before)
    reached = [sum(each.error <= target for each in arm) for arm in arms]
    by_size = plan.goal == "size" and is_solvable and min(reached) == len(before)
    # A run may be cut off before its cap. Counting it as less before, and as more after, never flatters training.
    floors = (0.0, cap if after is not before else 0.0)
    values = np.log(
        [
            [max(each.size, 1) if by_size else each.cost_to(target) or max(each.cost, floor) for each in arm]
            for arm, floor in zip(arms, floors, strict=True)
        ]
    )
    log_ratios = (values[0] - values[1]).tolist()
    name, measure = bench.problems[problem].name, "size" if by_size else plan.cost
    means = [float(f"{mean:.12g}") for mean in np.exp(values.mean(axis=1))]
    ratio = ratio_of(log_ratios)
    gain = Gain(
        name,
        held_out,
        measure,
        means[0],
        means[1],
        *ratio,
        reached[0],
        reached[1],
        len(before),
        None if is_solvable else target,
    )
    return Comparison(gain, log_ratios)


def pooled(comparisons: Sequence[Comparison]) -> Gain:
    """One gain for the runs on all of these problems."""
    gains = [each.gain for each in comparisons]
    if len(gains) == 1:
        return gains[0]
    runs = [each.runs for each in gains]
    gain, low, high = ratio_of([ratio for each in comparisons for ratio in each.log_ratios])
    before, after = np.exp(
        np.average(np.log([(each.before, each.after) for each in gains]), 0, runs)
    ).tolist()
    solved = sum(each.solved_before for each in gains), sum(each.solved_after for each in gains)
    name, measure = f"{len(gains)} problems", statistics.mode(each.measure for each in gains)
    return Gain(name, gains[0].held_out, measure, before, after, gain, low, high, *solved, sum(runs), None)


def is_better(held_out: Sequence[Comparison], trained_on: Sequence[Comparison]) -> bool:
    """Whether the gain is beyond chance, and is not paid for in runs that fail.

    Reaching a middling error sooner says little about solving. So where that is all that the held-out problems
    show, the portfolio must not lose solutions on the problems that it trained on either.
    """
    gain = pooled(held_out)
    solvable = [each.gain for each in trained_on if each.gain.target is None]
    loses_solutions = any(2 * each.solved_after < each.solved_before for each in solvable)
    is_shown_to_solve = any(each.gain.target is None for each in held_out)
    return (
        gain.low > 1
        and gain.solved_after >= gain.solved_before
        and (is_shown_to_solve or not loses_solutions)
    )
