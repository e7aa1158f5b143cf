"""The ladder of instances, and the loss of a run on one of its rungs."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from mgp_logic.studies.training.plan import Plan
from mgp_logic.studies.training.portfolios import Portfolio
from mgp_logic.studies.training.trials import SOLVED, Outcome, Runner, Trial

CALIBRATION_RUNS = 3
# Under a CPU limit, one run of a race may take this share of it.
RUN_SHARE = 1 / 300
# Loss is a logarithm. A run that misses its target loses as if it had cost from 2 to 4 times its cap.
_MISS = math.log(2)
# Under the goal `size`, any solution beats any run without one.
_UNSOLVED_SIZE = 20.0


@dataclass
class Rung:
    """An instance, with what the best portfolio so far can do on it within the `cap` on a run's cost.

    `target` is the error that it reaches in half of its runs, and `typical` is what that costs it. So even an
    instance that nothing solves yet can rank portfolios. `spread` is how far the error falls on the way.
    """

    problem: int
    cap: float
    target: float = math.inf
    typical: float = math.inf
    spread: float = 1.0
    last_error: float = 0.0  # the least that a run had without being solved

    def loss(self, outcome: Outcome, plan: Plan, cap: float) -> float:
        if plan.goal == "size" and outcome.error == SOLVED:
            return math.log(max(outcome.size, 1))
        if plan.goal == "speed" and (cost := outcome.cost_to(self.target)) is not None:
            return math.log(cost)
        gap = (outcome.error - (self.last_error if self.target == SOLVED else self.target)) / self.spread
        if plan.goal == "size":
            return _UNSOLVED_SIZE + math.asinh(min(gap, 1e300))
        return math.log(max(cap, outcome.cost)) + _MISS * (2 - 1 / (1 + max(gap, 0)))

    def review(self, outcomes: Sequence[Outcome]) -> None:
        """Take the target from these runs of the best portfolio."""
        self.target = statistics.median_high(each.error for each in outcomes)
        self.typical = statistics.median_high(each.cost_to(self.target) or self.cap for each in outcomes)
        errors = [error for each in outcomes for _, error in each.progress if math.isfinite(error)]
        if errors:
            self.last_error = min(errors)
            first = statistics.median_low(each.progress[0][1] for each in outcomes)
            self.spread = first - self.last_error if self.last_error < first < math.inf else 1.0


def cap_for(runner: Runner, problem: int, seed: int, multiple: float = 1.0) -> float:
    """The cost at which the starting set-up has made the plan's offspring, or used its share of the CPU limit."""
    plan = runner.bench.plan
    offspring = plan.offspring or runner.bench.problems[problem].domain.training_offspring * multiple
    seconds = plan.cpu_limit * RUN_SHARE * multiple if plan.cpu_limit and not plan.offspring else None
    # A part of a run shows the rates. It goes on past a solution, which may come at once.
    limits = (
        {"cpu_limit": seconds / multiple / 4}
        if seconds
        else {"offspring": int(offspring / multiple) // 4 + 1}
    )
    (probe,) = runner.run([Trial(None, problem, seed, limits=limits | {"stop": "budget"})])
    return probe.cost * (seconds / probe.cpu_seconds if seconds else offspring / max(probe.offspring, 1))


def calibrate(runner: Runner, rung: Rung, portfolio: Portfolio | None, seeds: Sequence[int]) -> list[Outcome]:
    outcomes = runner.run([Trial(portfolio, rung.problem, seed, rung.cap) for seed in seeds])
    rung.review(outcomes)
    return outcomes
