"""How a race judges a run, and when one portfolio has beaten another."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass

from mgp_logic.compiled.arrays import Floats
from mgp_logic.studies.training.plan import Goal
from mgp_logic.studies.training.portfolios import Portfolio
from mgp_logic.studies.training.trials import SOLVED, Outcome, Runner, Trial

# Under a CPU limit, one run of a race may take this share of it.
RUN_SHARE = 1 / 1000
# Past this many fitness calls, further time goes in equal parts to longer runs and to more of them.
LONG_RUN = 2000
# Savings below this part of a first solution's cost hardly count: they come from fitting one instance.
NEGLIGIBLE = 0.05
# A run without a solution loses from nothing to twice this much more than its cap, by its error.
UNSOLVED = 1.5
# Under the goal `size`, it loses as if it had a solution of this size, which any real one beats.
UNSOLVED_SIZE = 1e9
# A difference in loss that matters: about a tenth of the cost, or 1% of the size.
MARGINS = {"speed": 0.1, "size": 0.01}
# In margins, what each node of an operator adds to the loss, so that operators which do nothing are dropped.
NODE_LOSS = 0.12
# In standard errors: the lead that unseats the leader, and the gap at which a finalist is given up.
ACCEPT_Z = 1.0
REJECT_Z = 2.5
# A few runs can agree by chance, so a standard error is at least this many margins over their number.
LUCK = 8


@dataclass
class Yardstick:
    """A problem, with what the leader does on it within the `cap` on a run's cost.

    Attributes:
        effort: What the search for its first solution has cost.
        typical: The median cost of the leader's solutions. It is infinite if most of its runs end without one.
        level: A usual error of the leader's runs.
        spread: A difference in error that matters.
    """

    problem: int
    cap: float
    effort: float = 0.0
    typical: float = math.inf
    level: float = 0.0
    spread: float = 1.0

    @property
    def negligible(self) -> float:
        return NEGLIGIBLE * min(self.effort or self.typical, self.cap)

    def loss(self, outcome: Outcome, goal: Goal, cap: float) -> float:
        """The logarithm of the run's cost or size."""
        if outcome.error == SOLVED:
            return math.log(max(outcome.size, 1) if goal == "size" else outcome.cost + self.negligible)
        gap = min((outcome.error - self.level) / self.spread, 1e12)
        cost = UNSOLVED_SIZE if goal == "size" else max(cap, outcome.cost) + self.negligible
        return math.log(cost) + UNSOLVED * (1 + gap / (1 + abs(gap)))

    def review(self, outcomes: Sequence[Outcome]) -> None:
        """Take the measure of these runs of the leader."""
        self.typical = statistics.median_high(each.cost_to(SOLVED) or math.inf for each in outcomes)
        courses = [[error for _, error in each.progress if math.isfinite(error)] for each in outcomes]
        courses = [course for course in courses if course]
        if courses:
            self.level = statistics.median(course[-1] for course in courses)
            fall = max(course[0] for course in courses) - min(course[-1] for course in courses)
            # Errors that are never negative are compared by their ratio, however large the first ones were.
            scales = [scale for scale in (fall / 2, self.level) if 0 < scale < math.inf]
            self.spread = min(scales, default=1.0)


def complexity(portfolio: Portfolio | None, goal: Goal) -> float:
    """What its operators add to each of its losses."""
    nodes = sum(operator.size for operator, _ in portfolio.operators) if portfolio else 0
    return MARGINS[goal] * NODE_LOSS * nodes


def _lead(losses: Floats, rival: Floats) -> tuple[float, float]:
    """By how much the first losses are less on the same runs, and the standard error of that."""
    differences = rival - losses
    if len(differences) < 2:
        return float(differences.mean()), math.inf
    return float(differences.mean()), float(differences.std(ddof=1)) / math.sqrt(len(differences))


def unseats(losses: Floats, leader: Floats, goal: Goal) -> bool:
    lead, error = _lead(losses, leader)
    return lead > max(MARGINS[goal], ACCEPT_Z * error)


def is_behind(losses: Floats, best: Floats, goal: Goal) -> bool:
    gap, error = _lead(best, losses)
    return gap > REJECT_Z * max(error, MARGINS[goal] * LUCK / len(losses))


def cap_for(runner: Runner, problem: int, seed: int) -> float:
    """The cost at which the starting set-up has made the plan's offspring, or used a run's share of the CPU limit."""
    plan = runner.bench.plan
    # Parts of runs show the rates. They go on past a solution.
    if plan.offspring or not plan.cpu_limit:
        offspring = plan.offspring or runner.bench.problems[problem].domain.training_offspring
        limits = {"offspring": offspring // 2 + 1, "stop": "budget"}
        (probe,) = runner.run([Trial(None, problem, seed, limits=limits)])
        return probe.cost * max(offspring / max(probe.offspring, 1), 1)
    seconds = plan.cpu_limit * RUN_SHARE
    trial = Trial(None, problem, seed, limits={"cpu_limit": seconds / 4, "stop": "budget"})
    # The first run of a process is slowed by imports.
    probes = runner.run([trial] * (1 if problem else 2))
    if not probes[-1].offspring:
        # A run must have time for a generation, which may cost far more than the first members did.
        probes = runner.run([trial._replace(limits={"generations": 1, "stop": "budget"})])
    cap = max(each.cost * max(seconds / each.cpu_seconds, 1) for each in probes)
    if plan.cost == "fitness_calls" and cap > LONG_RUN:
        return math.sqrt(cap * LONG_RUN)
    return cap
