"""Whole runs, by which portfolios are judged."""

import math
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from mgp_logic.clocks import search_clocks
from mgp_logic.errors import FitnessError, InputError
from mgp_logic.evolution.evolve import evolve
from mgp_logic.evolution.loop.run import Run
from mgp_logic.evolution.result import Result
from mgp_logic.evolution.setups.graph import Graph
from mgp_logic.evolution.setups.preparation import prepare
from mgp_logic.studies.training.labels import Labels, Solution
from mgp_logic.studies.training.lessons import Learner, Lessons
from mgp_logic.studies.training.method import Method
from mgp_logic.studies.training.plan import TrainingPlan
from mgp_logic.studies.training.portfolios import Portfolio
from mgp_logic.studies.training.problem_set import ProblemSet
from mgp_logic.studies.training.starting_setup import StartingSetup
from mgp_logic.terms.term import Term

SOLVED = -math.inf  # the error of a run that is solved


class Trial(NamedTuple):
    """A run to make. It ends with its cap, or with any of its other limits."""

    portfolio: Portfolio | None
    problem: int
    seed: int
    cap: float = math.inf  # in the plan's cost
    lessons: Lessons = Lessons()
    shrinking: float = 0.0  # what it may spend on making its solution smaller
    max_size: int | None = None
    traces: bool = False  # whether to find the templates that its solution descends from
    limits: dict[str, Any] | None = None  # other fields of a budget
    jobs: int = 1


class TrialOutcome(NamedTuple):
    progress: Sequence[tuple[float, float]]  # the cost and the error, at the start and at each improvement
    cost: float
    offspring: int = 0
    cpu_seconds: float = 0.0
    size: int = 0
    trees: Sequence[Term] = ()
    ancestors: Sequence[Term] = ()  # templates of the library

    @property
    def error(self) -> float:
        _, error = self.progress[-1]
        return error

    @property
    def is_solved(self) -> bool:
        return self.error == SOLVED

    def cost_to(self, target: float) -> float | None:
        return next((cost for cost, error in self.progress if error <= target), None)


class TrialRunner:
    """Makes trials. It can be sent to another process."""

    def __init__(self, graph: Graph, method: Graph, problem_set: ProblemSet, plan: TrainingPlan):
        problems = problem_set.problems
        self.method = Method(method)
        self.problems = problems
        self.names = problem_set.names
        self.plan = plan
        self.labels = Labels([problem.language for problem in problems])
        # This refuses a set-up that cannot act on a problem.
        runs = (Run(prepare(problem, graph), 0) for problem in problems)
        answers_with_trees = [all(base.front.answer_is_member for base in run.bases) for run in runs]
        self.start = StartingSetup(graph, self.method.placing, all(answers_with_trees))
        # Some room in the library is left for what the held-out problems will add.
        self._room = plan.library
        if problem_set.learns_from_all:
            self._room = math.ceil(plan.library * problem_set.trained_count / len(problems))
        # The last learner and set-up are kept, with what they were made from.
        self._learner: Learner | None = None
        self._learned_from: Sequence[Solution] = []
        self._setup = graph
        self._setup_made_from: tuple[Portfolio | None, Lessons] = (None, Lessons())

    def learner(self, solutions: Sequence[Solution]) -> Learner:
        # Where the answer is not a tree of the population, such trees are no solutions to learn from.
        if not self.start.answers_with_trees:
            solutions = []
        if self._learner is None or self._learned_from != solutions:
            self._learner = Learner(self.method, self.labels, self.plan, solutions, self._room)
            self._learned_from = solutions
        return self._learner

    def __call__(self, trial: Trial) -> TrialOutcome:
        begun = search_clocks()[1]
        monitor = _CostMonitor(self.plan, trial)
        try:
            result = evolve(
                self._graph(trial), seed=trial.seed, jobs=trial.jobs, callback=monitor, progress=False
            )
        except FitnessError as error:
            error.args = (f"{self.names[trial.problem]}: {error}",)
            raise
        except InputError:
            # The set-up's seeds or first trees may be past the size that the trial allows.
            if trial.max_size is None or monitor.progress:
                raise
            return TrialOutcome([(0.0, math.inf)], 0.0)
        if result.stop_reason == "interrupted":
            raise KeyboardInterrupt
        # A generation that was cut short never reached the monitor.
        spent = {"fitness_calls": result.fitness_calls, "cpu_seconds": result.cpu_seconds}
        monitor.cost = max(monitor.cost, spent.get(self.plan.cost, 1))
        progress = monitor.progress
        if result.solved:
            progress.append((monitor.solved_at or monitor.cost, SOLVED))
        elif not progress:
            final_error = sum(result.errors.values()) if result.errors else math.inf
            progress.append((monitor.cost, final_error))
        return TrialOutcome(
            progress,
            monitor.cost,
            result.offspring,
            search_clocks()[1] - begun,
            sum(result.sizes.values()),
            list(result.terms.values()),
            self._ancestors(trial, result),
        )

    def _ancestors(self, trial: Trial, result: Result) -> list[Term]:
        if not (trial.traces and result.solved and trial.portfolio and trial.portfolio.library):
            return []
        steps = [step for step in result.explain().steps if step["population"] == self.start.name]
        names = {name for step in steps for name in re.findall(r"\w+", step["operator"])}
        templates = []
        for operator in self.start.named(trial.portfolio, trial.lessons):
            if operator.entry and operator.rule and {operator.name, operator.rule.name} & names:
                templates.append(operator.entry.template)
        return templates

    def _graph(self, trial: Trial) -> Graph:
        # A portfolio's runs follow each other, and its set-up can take longer to make than they do.
        if self._setup_made_from != (trial.portfolio, trial.lessons):
            self._setup = self.start.setup(trial.portfolio, trial.lessons)
            self._setup_made_from = (trial.portfolio, trial.lessons)
        if trial.shrinking:
            stop = "stall"
        elif self.plan.goal == "speed":
            stop = "first"
        else:
            stop = "budget"
        limits: dict[str, Any] = {"stop": stop, "generations": 2**60, "give_up": 2**60}
        limits.update(trial.limits or {})
        settings = {}
        for base in self.start.bases:
            if trial.max_size and trial.max_size < base.max_size:
                settings[f"{base.name}.max_size"] = trial.max_size
        return prepare(self.problems[trial.problem], self._setup, settings, **limits)


class _CostMonitor:
    """Follows a run's cost and error, and ends it with its cap."""

    def __init__(self, plan: TrainingPlan, trial: Trial):
        self.plan = plan
        self.trial = trial
        self.progress: list[tuple[float, float]] = []
        self.cost = 1e-6
        self.solved_at: float | None = None
        self._cap = trial.cap
        self._least_error = math.inf

    def __call__(self, run: Run) -> bool:
        if not self.trial.traces:
            run.ancestry.stop()
        self.cost = self._cost(run)
        spent = self.cost
        if self.plan.cost == "fitness_calls":
            # Repeats cost no fitness call, but they do cost time.
            spent = max(spent, run.offspring / self.plan.repeats)
        error = run.least_error
        if error < self._least_error:
            self._least_error = error
            self.progress.append((self.cost, error))
        if self.trial.shrinking and run.solved and not self.solved_at:
            self.solved_at = self.cost
            self._cap = spent + self.trial.shrinking
        return spent >= self._cap

    def _cost(self, run: Run) -> float:
        match self.plan.cost:
            case "fitness_calls":
                return max(run.fitness_calls, 1)
            case "cpu_seconds":
                return max(run.cpu_seconds, 1e-6)
        # The first population costs as much as any other, which matters once its size is trained.
        first = sum(base.spec.size for base in run.bases)
        if self.plan.cost == "evaluations":
            return first + run.offspring + run.probes
        return first + run.offspring
