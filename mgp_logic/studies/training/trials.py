"""Whole runs, by which portfolios are judged, in this process or in several."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

from mgp_logic.compiled.kernel import search_clocks
from mgp_logic.evolution.evolve import evolve
from mgp_logic.evolution.graph import Graph
from mgp_logic.evolution.run import Run
from mgp_logic.problems.problem import Problem
from mgp_logic.studies.training.plan import Plan
from mgp_logic.studies.training.portfolios import Portfolio, Start
from mgp_logic.terms.term import Term

SOLVED = -math.inf  # the error of a run that is solved
# Repeats cost no fitness call, but they do cost time, so a run also ends after this many children for each call
# of its cap.
OFFSPRING_PER_CALL = 3
# Past the CPU limit, a run that is still needed may take this share of it.
LAST_RUN_SHARE = 0.01


class OutOfTime(Exception):
    """The CPU time for this part of the training is used up."""


class Trial(NamedTuple):
    """A run to make. It ends with its cap, or with any of its other limits."""

    portfolio: Portfolio | None
    problem: int
    seed: int
    cap: float = math.inf  # in the plan's cost
    limits: dict[str, Any] | None = None  # other fields of a budget
    bases: dict[str, Any] | None = None  # other settings of the formula populations


class Outcome(NamedTuple):
    progress: Sequence[tuple[float, float]]  # the cost and the error, at the start and at each improvement
    cost: float
    offspring: int
    cpu_seconds: float
    size: int
    trees: Sequence[Term]

    @property
    def error(self) -> float:
        return self.progress[-1][1]

    def cost_to(self, target: float) -> float | None:
        return next((cost for cost, error in self.progress if error <= target), None)


class Bench:
    """Makes trials. It can be sent to another process."""

    def __init__(self, graph: Graph, problems: Sequence[Problem], plan: Plan):
        self.start, self.problems, self.plan = Start(graph), problems, plan

    def __call__(self, trial: Trial) -> Outcome:
        begun, progress, costs = search_clocks()[1], [(0.0, math.inf)], [1e-6]
        counts_calls = self.plan.cost == "fitness_calls"

        def watch(run: Run) -> bool:
            run.ancestry.stop()
            costs[0] = self._cost(run)
            if (error := _least_error(run)) < progress[-1][1]:
                progress.append((costs[0], error))
            return max(costs[0], run.offspring / OFFSPRING_PER_CALL * counts_calls) >= trial.cap

        to_first, bases = self.plan.goal == "speed", trial.bases or {}
        budget: dict[str, Any] = {
            "stop": "first" if to_first else "budget",
            "generations": 2**60,
            "give_up": 2**60,
        }
        result = evolve(
            self.problems[trial.problem],
            self.start.setup(trial.portfolio),
            settings={f"{base.name}.{key}": bases[key] for base in self.start.bases for key in bases},
            seed=trial.seed,
            callback=watch,
            progress=False,
            **budget | (trial.limits or {}),
        )
        if result.stop_reason == "interrupted":
            raise KeyboardInterrupt
        if result.solved:
            progress.append((costs[0], SOLVED))
        elif len(progress) == 1 and result.errors:
            progress.append((costs[0], sum(result.errors.values())))
        size, trees = sum(result.sizes.values()), list(result.terms.values())
        return Outcome(
            progress[1:] or progress, costs[0], result.offspring, search_clocks()[1] - begun, size, trees
        )

    def _cost(self, run: Run) -> float:
        match self.plan.cost:
            case "fitness_calls":
                return max(run.fitness_calls, 1)
            case "cpu_seconds":
                return max(run.cpu_seconds, 1e-6)
        # The first population costs as much as any other, which matters once its size is trained.
        first = sum(base.spec.size for base in run.parts.bases)
        return first + run.offspring + (run.probes if self.plan.cost == "evaluations" else 0)


def _least_error(run: Run) -> float:
    """It is infinite where the domain judges progress in its own way, which only the result shows."""
    fronts = run.parts.fronts
    if any(not front.count or front.evaluator.progress(front.output) for front in fronts):
        return math.inf
    return sum(front.members["error"].item(-1) for front in fronts)


_worker_bench: list[Bench] = []


def _install(bench: Bench) -> None:
    _worker_bench[:] = [bench]


def _in_worker(trial: Trial) -> Outcome:
    return _worker_bench[0](trial)


class Runner:
    """Makes batches of trials, and counts what they spend. The outcomes do not depend on the number of jobs."""

    def __init__(self, bench: Bench, cpu_seconds: float = 0.0, cost: float = 0.0):
        self.bench, self.cost = bench, cost
        self.deadline = math.inf  # in CPU seconds
        self._pool: Any = None
        self._jobs = 1
        self._spent_elsewhere = cpu_seconds - search_clocks()[1]

    @property
    def cpu_seconds(self) -> float:
        """Of all processes together."""
        return self._spent_elsewhere + search_clocks()[1]

    @contextmanager
    def on_processes(self, jobs: int) -> Iterator[None]:
        if jobs == 1:
            yield
            return
        from joblib.externals.loky import ProcessPoolExecutor

        self._pool, self._jobs = ProcessPoolExecutor(jobs, initializer=_install, initargs=(self.bench,)), jobs
        try:
            yield
        finally:
            self._pool.shutdown(kill_workers=True)
            self._pool, self._jobs = None, 1

    def run(self, trials: Sequence[Trial]) -> list[Outcome]:
        """Raises `OutOfTime` once the deadline has passed."""
        outcomes: list[Outcome] = []
        if limit := self.bench.plan.cpu_limit:
            # With a slow fitness, even one run could go far past the limit.
            left = max(limit - self.cpu_seconds, limit * LAST_RUN_SHARE)
            trials = [trial._replace(limits={"cpu_limit": left} | (trial.limits or {})) for trial in trials]
        made = self._pool.map(_in_worker, trials) if self._pool else map(self.bench, trials)
        for _ in trials:
            if self.cpu_seconds >= self.deadline:
                raise OutOfTime
            outcomes.append(next(made))
            self.cost += outcomes[-1].cost
            self._spent_elsewhere += outcomes[-1].cpu_seconds if self._pool else 0.0
        return outcomes
