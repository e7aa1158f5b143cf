"""Batches of trials, made in this process or in several, within the CPU limit."""

import functools
import itertools
import math
from collections.abc import Sequence

from mgp_logic.clocks import search_clocks
from mgp_logic.errors import MgpError
from mgp_logic.studies.defaults import defaults_of
from mgp_logic.studies.training.trials import Trial, TrialOutcome, TrialRunner
from mgp_logic.workers.jobs import Jobs
from mgp_logic.workers.pool import LOST, open_pool


class OutOfTime(Exception):
    """The CPU time for this part of the training is used up."""


def _make_numbered(runner: TrialRunner, numbered: tuple[int, Trial]) -> TrialOutcome:
    _, trial = numbered
    return runner(trial)


class TrialPool:
    """Makes batches of trials, and counts what they spend. The outcomes do not depend on the number of jobs."""

    def __init__(self, runner: TrialRunner, jobs: Jobs, cpu_seconds: float = 0.0, cost: float = 0.0):
        self.runner = runner
        self.cost = cost
        self.deadline = math.inf  # in CPU seconds
        self.workers = open_pool(functools.partial(_make_numbered, runner), jobs, "the training")
        self._spent_before = cpu_seconds - search_clocks()[1]
        self._crashing: set[int] = set()  # the problems on which a run has killed its process

    @property
    def cpu_seconds(self) -> float:
        """Of all processes together."""
        return self._spent_before + search_clocks()[1]

    def run(self, trials: Sequence[Trial]) -> list[TrialOutcome]:
        """Raises `OutOfTime` once the deadline has passed."""
        outcomes = self.run_while_in_time(trials)
        if len(outcomes) < len(trials):
            raise OutOfTime
        return outcomes

    def run_while_in_time(self, trials: Sequence[Trial]) -> list[TrialOutcome]:
        """The outcomes of the first trials, as far as there was time for them."""
        outcomes: dict[int, TrialOutcome] = {}
        while len(outcomes) < len(trials) and self.cpu_seconds < self.deadline:
            missing = [place for place in range(len(trials)) if place not in outcomes]
            in_time = itertools.takewhile(lambda _: self.cpu_seconds < self.deadline, missing)
            numbered = ((place, self._limited(trials[place])) for place in in_time)
            for (place, trial), outcome in self.workers.as_finished(numbered):
                if outcome is LOST:
                    self._note_crash(trial)
                else:
                    outcomes[place] = outcome
                    self.cost += outcome.cost
        in_order: list[TrialOutcome] = []
        while len(in_order) in outcomes:
            in_order.append(outcomes[len(in_order)])
        return in_order

    def _limited(self, trial: Trial) -> Trial:
        plan = self.runner.plan
        limit = plan.cpu_limit
        if limit:
            # With a slow fitness, even one run could go far past the limit.
            left = max(limit - self.cpu_seconds, limit * plan.run_share * plan.longest)
            trial = trial._replace(limits={"cpu_limit": left} | (trial.limits or {}))
        if trial.problem in self._crashing:
            trial = trial._replace(jobs=2)
        return trial

    def _note_crash(self, trial: Trial) -> None:
        """A Python fitness then gets workers of its own, which lose only the tree that is to blame."""
        problem = self.runner.problems[trial.problem]
        if trial.jobs > 1 or defaults_of(problem.domain).training_cost != "fitness_calls":
            raise MgpError(
                f"a run on {problem.name} crashed its process, or was killed, perhaps for its memory"
            )
        self._crashing.add(trial.problem)
