"""How a race judges a run, and when one portfolio has beaten another."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mgp_logic.compiled.arrays import Floats
from mgp_logic.studies.defaults import defaults_of
from mgp_logic.studies.training.plan import Goal
from mgp_logic.studies.training.portfolios import Portfolio
from mgp_logic.studies.training.trial_pool import TrialPool
from mgp_logic.studies.training.trials import SOLVED, Trial, TrialOutcome


@dataclass
class Instance:
    """A problem, the cap on the cost of a run on it, and what the search for its first solution has cost."""

    problem: int
    cap: float
    effort: float = 0.0


def losses_of(outcomes: Sequence[TrialOutcome], goal: Goal, cap: float, negligible: float = 0) -> Floats:
    """The logarithm of the cost or the size of each run, for runs on one problem.

    Errors have no common scale, so a run without a solution counts as the worst, times its rank by error.
    """
    errors = np.array([each.error for each in outcomes])
    is_solved = errors == SOLVED
    if goal == "size":
        measures = np.array([max(each.size, 1) for each in outcomes], float)
        worst = measures[is_solved].max(initial=1)
    else:
        measures = np.array([each.cost for each in outcomes]) + negligible
        worst = measures[is_solved].max(initial=cap + negligible)
    ranks = np.searchsorted(np.sort(errors), errors, side="right")
    losses: Floats = np.log(np.where(is_solved, measures, worst * (1 + ranks)))
    return losses


def nodes_of(portfolio: Portfolio | None) -> int:
    if portfolio is None:
        return 0
    return sum(operator.size for operator, _ in portfolio.operators)


def beats(losses: Floats, leader: Floats) -> bool:
    """Whether the losses are less than the leader's on the same runs, by more than a standard error."""
    leads = leader - losses
    standard_error = leads.std(ddof=1) / math.sqrt(len(leads))
    return bool(leads.mean() > standard_error)


def cap_for(pool: TrialPool, problem: int, seed: int) -> float:
    """The cost at which the starting set-up has made the plan's offspring, or used a run's share of the CPU limit."""
    plan = pool.runner.plan
    # A part of a run shows the rate at which cost is spent. It must not stop at a solution.
    if plan.offspring or not plan.cpu_limit:
        offspring = plan.offspring or defaults_of(pool.runner.problems[problem].domain).training_offspring
        limits = {"offspring": offspring // 2 + 1, "stop": "budget"}
        (probe,) = pool.run([Trial(None, problem, seed, limits=limits)])
        return probe.cost * max(offspring / max(probe.offspring, 1), 1)
    # In a large collection, there must be time for one of the longest runs on each problem.
    seconds = plan.cpu_limit * min(plan.run_share, 1 / (plan.longest * len(pool.runner.problems)))
    trial = Trial(None, problem, seed, limits={"cpu_limit": seconds / 4, "stop": "budget"})
    # The first run of a process is slowed by imports.
    count = 2 if problem == 0 else 1
    probes = pool.run([trial] * count)
    if not probes[-1].offspring:
        # A run must have time for a generation, which may cost far more than the first members did.
        probes = pool.run([trial._replace(limits={"generations": 1, "stop": "budget"})])
    return max(each.cost * max(seconds / each.cpu_seconds, 1) for each in probes)
