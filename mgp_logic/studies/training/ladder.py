"""The ladder of instances, and the loss of a run on one of its rungs."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from mgp_logic.studies.training.plan import Goal
from mgp_logic.studies.training.trials import SOLVED, Outcome, Runner, Trial

# More problems than this are a collection, and not a ladder.
MAX_LADDER = 6
# Under a CPU limit, one run of a race may take this share of it.
RUN_SHARE = 1 / 1000
# Past this many fitness calls, further time goes in equal parts to longer runs and to more of them.
LONG_RUN = 2000
# Savings below this part of the starting set-up's cost hardly count: they come from fitting one instance.
NEGLIGIBLE = 0.1
# Under the goal `size`, any solution beats any run without one.
_UNSOLVED_SIZE = 20.0


@dataclass
class Rung:
    """An instance, with what the best portfolio so far does on it within the `cap` on a run's cost.

    `typical` is the median cost of its solutions, and infinite if most of its runs end without one. Such runs
    are judged by their error: `level` is a usual one, and `spread` is a difference that matters.
    """

    problem: int
    cap: float
    typical: float = math.inf
    level: float = 0.0
    spread: float = 1.0
    negligible: float = 0.0

    @property
    def is_easy(self) -> bool:
        return self.typical <= self.cap / 4

    def loss(self, outcome: Outcome, goal: Goal, cap: float) -> float:
        """The logarithm of the run's cost or size. An unsolved run loses as if it cost 1 to 20 times its cap."""
        if outcome.error == SOLVED:
            return math.log(max(outcome.size, 1) if goal == "size" else outcome.cost + self.negligible)
        gap = min((outcome.error - self.level) / self.spread, 1e12)
        return (
            (_UNSOLVED_SIZE if goal == "size" else math.log(max(cap, outcome.cost) + self.negligible))
            + 1.5
            + 1.5 * gap / (1 + abs(gap))
        )

    def review(self, outcomes: Sequence[Outcome]) -> None:
        """Take the measure of these runs of the best portfolio."""
        self.typical = statistics.median_high(each.cost_to(SOLVED) or math.inf for each in outcomes)
        self.negligible = self.negligible or NEGLIGIBLE * min(self.typical, self.cap)
        courses = [[error for _, error in each.progress if math.isfinite(error)] for each in outcomes]
        if courses := [course for course in courses if course]:
            self.level = statistics.median(course[-1] for course in courses)
            fall = max(course[0] for course in courses) - min(course[-1] for course in courses)
            # Errors that are never negative are compared by their ratio, however large the first ones were.
            scales = [scale for scale in (fall / 2, self.level) if 0 < scale < math.inf]
            self.spread = min(scales, default=1.0)


def cap_for(runner: Runner, problem: int, seed: int) -> float:
    """The cost at which the starting set-up has made the plan's offspring, or used a run's share of the CPU limit."""
    plan = runner.bench.plan
    offspring = plan.offspring or runner.bench.problems[problem].domain.training_offspring
    seconds = plan.cpu_limit * RUN_SHARE if plan.cpu_limit and not plan.offspring else None
    # Parts of runs show the rates, and the first may be slowed by imports. They go on past a solution.
    limits = {"cpu_limit": seconds / 3} if seconds else {"offspring": offspring // 3 + 1}
    probes = runner.run(
        [Trial(None, problem, seed + number, limits=limits | {"stop": "budget"}) for number in range(2)]
    )
    cap = max(
        each.cost * max(seconds / each.cpu_seconds if seconds else offspring / max(each.offspring, 1), 1)
        for each in probes
    )
    is_long = seconds and plan.cost == "fitness_calls" and cap > LONG_RUN
    return math.sqrt(cap * LONG_RUN) if is_long else cap
