"""A run's state, and the step from one generation to the next."""

import math
import secrets
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mgp_logic.clocks import search_clocks
from mgp_logic.compiled.random import Stream
from mgp_logic.errors import InputError, Interrupted, unknown
from mgp_logic.evolution.explanation.ancestry import Ancestry
from mgp_logic.evolution.explanation.operator_records import summarise_operators
from mgp_logic.evolution.history import History
from mgp_logic.evolution.loop.breeding import Breeding
from mgp_logic.evolution.loop.reclamation import Reclaimer
from mgp_logic.evolution.members import join, put_invalid_last
from mgp_logic.evolution.populations.assembly import Assembly
from mgp_logic.evolution.populations.formulas import BaseState
from mgp_logic.evolution.populations.front import Front
from mgp_logic.evolution.populations.operators import FixedState
from mgp_logic.evolution.populations.state import PopulationState
from mgp_logic.evolution.result import Result
from mgp_logic.evolution.setups.graph import Graph, budget_of
from mgp_logic.problems.problem import Answer, Arrays, Calls, Members
from mgp_logic.problems.protocols import MOST_HASTE, HasHelpers, Helpers, Revises, UsesJobs
from mgp_logic.registry import load, only_domain
from mgp_logic.workers.jobs import Jobs, checked_jobs

SLOW_GENERATION = 0.25  # seconds
# A run that finds no new tree for this long would never spend its fitness calls.
MOST_IDLE_GENERATIONS = 200


class _Start(NamedTuple):
    """How things stood when the generation in hand began."""

    offspring: int
    fitness_calls: int
    fronts: list[Arrays]


class Run:
    """A search in progress. `initialise` makes generation 0, and `step` each one after it.

    `evolve` calls both until `stop_reason` is set.

    Args:
        graph: A set-up whose populations have their problems.
        seed: The same seed gives the same run. By default one is drawn.
        jobs: As for `evolve`. Call `close` to stop the worker processes.

    Attributes:
        generation: The number of the last whole generation, or -1 before `initialise`.
        offspring: The children of the formula populations so far.
        cpu_seconds: What the search has taken so far, with its workers.
        bases: The populations of formulas, as `population` gives them.
        operators: The evolving populations of operators.
        edges: The edges of the graph, each with its `source`, its `target` and the `counts` of its outcomes.

    Raises:
        InputError: If the graph cannot run.
    """

    def __init__(self, graph: Graph, seed: int | None = None, jobs: Jobs = None):
        if seed is not None and (isinstance(seed, bool) or not isinstance(seed, int | np.integer)):
            raise InputError(f"the seed must be a whole number, not {seed!r}")
        if seed is None:
            self.seed = secrets.randbelow(2**31)
        else:
            self.seed = int(seed)
        # Without a cycle through the run, its caches are freed as soon as it is dropped.
        run = weakref.proxy(self)
        self.graph = graph
        self.budget = budget_of(graph)
        self.seconds = self.cpu_seconds = 0.0
        self.interrupted = self._checked_in = False
        # A resumed run has no time limit until it has made the calls that it had made before it was cut short.
        self.calls_to_catch_up = 0
        self._begun = search_clocks()
        self.parts = parts = Assembly(graph, self.seed, lambda: run._check_in())
        # Putting the run together is not search, unless it had to derive inference rules.
        if self._checked_in:
            self.seconds, self.cpu_seconds = self._spent()
        self.bases = parts.bases
        self.operators = parts.evolving
        self.edges = parts.edges
        self.breeding: list[PopulationState] = [*parts.bases, *parts.evolving]
        self.populations: list[PopulationState | FixedState] = [*self.breeding, *parts.fixed]
        self.stream = Stream(self.seed, "domains")
        edge_names = [(edge.source.name, edge.target.name) for edge in parts.edges]
        self.log = History([population.name for population in self.breeding], edge_names)
        self.ancestry = Ancestry(parts)
        self.generation = -1
        self.offspring = 0
        self.probes = 0
        self.idle_generations = 0  # generations in a row that made no fitness call
        self.cpu_to_solution: float | None = None
        self.is_mid_generation = False  # a generation was cut short, so this state cannot be saved
        self._reclaimer = Reclaimer(parts, self.ancestry)
        self._revisers = [each for each in parts.evaluators.values() if isinstance(each, Revises)]
        self._incoming = {
            population: [edge for edge in parts.edges if edge.target is population]
            for population in self.breeding
        }
        self._start = _Start(0, 0, [])
        self._is_timed = bool(self.budget.time_limit or self.budget.cpu_limit)
        self._helpers: list[Helpers] = []
        self._use_jobs(checked_jobs(jobs))

    def _use_jobs(self, jobs: Jobs) -> None:
        if jobs == 1:
            return
        for problem, evaluator in self.parts.evaluators.items():
            if isinstance(problem, HasHelpers):
                self._helpers.append(problem.helpers(self.graph, jobs))
            elif isinstance(evaluator, UsesJobs):
                evaluator.use_jobs(jobs)
            else:
                raise InputError(
                    "one run of this problem cannot use several jobs, as a Python fitness or a proof search can; "
                    "leave jobs out"
                )

    def initialise(self) -> None:
        """Make the first members of every population."""
        with self._timed():
            self._reclaimer.reserve()
            for population in self.populations:
                population.initialise()
            for front in self.parts.fronts:
                front.review(front.members[:0], 0, 0)
            self._record(self.breeding)
        self._end_generation()

    def step(self) -> None:
        """Make the next generation. Admission comes last, so that all act on this generation's members."""
        with self._timed():
            for helpers in self._helpers:
                helpers.exchange(self)
            self.begin_generation()
            bred = []
            for population in self._due_to_breed():
                breeding = Breeding(population, self._incoming, self.generation)
                bred.append(breeding)
                for batch in breeding.select():
                    children = breeding.vary(batch)
                    breeding.evaluate(children)
                breeding.credit()
                self._count(breeding)
            for breeding in bred:
                breeding.admit()
            self._reclaimer.reclaim_where_due()
            self._record([*[breeding.population for breeding in bred], *self.operators])
        self._end_generation()

    def begin_generation(self) -> None:
        """The start of `step`. Only after it may operators be applied, since it renews what they look at."""
        parts = self.parts
        revised: list[object] = [evaluator for evaluator in self._revisers if evaluator.revise()]
        if revised:
            self.score_again([base for base in parts.bases if base.evaluator in revised])
        self._start = _Start(self.offspring, self.fitness_calls, [])
        if self._is_timed:
            self._start.fronts.extend(front.snapshot() for front in parts.fronts)
        for base in parts.bases:
            base.begin_generation(self.generation)
        for operators in parts.evolving:
            operators.begin_generation()
        for problem, evaluator in parts.evaluators.items():
            members: dict[int, list[Members]] = {}
            for base in parts.bases:
                if base.problem is problem:
                    members.setdefault(base.output, []).append(base.members)
            evaluator.begin_generation({output: join(members[output]) for output in members}, self.stream)
        for base in parts.bases:
            if base.is_noisy:
                base.score(base.members)
                put_invalid_last(base.members)

    def score_again(self, bases: list[BaseState]) -> list[BaseState]:
        """Return those whose scores changed. It counts no fitness calls."""
        calls = self.parts.calls
        saved = calls.count, calls.to_solution, calls.limit
        was_solved = self.solved
        calls.limit = Calls.limit
        changed = [base for base in bases if base.score_again()]
        calls.count, calls.to_solution, calls.limit = saved
        if not was_solved and all(front.holds_solution for front in self.parts.fronts):
            calls.to_solution = calls.count
        return changed

    def _due_to_breed(self) -> Iterator[PopulationState]:
        """Unfinished formulas, and then the operators that have been paid since they last changed."""
        is_first = True
        for base in self.bases:
            if not self.is_finished(base.front):
                if not is_first:
                    self._check_in()
                is_first = False
                yield base
        for population in self.operators:
            if population.assess():
                yield population
        for fixed in self.parts.fixed:
            fixed.assess()

    def _count(self, breeding: Breeding) -> None:
        if isinstance(breeding.population, BaseState):
            breeding.population.front.review(breeding.children, self.generation + 1, self.offspring)
            self.offspring += len(breeding.children)

    def _record(self, changed: list[PopulationState]) -> None:
        """Enter the new generation in the history."""
        self.generation += 1
        # A library's scores say nothing about the search, and its rows would be mixed with those of the formulas.
        changed = [population for population in changed if not population.spec.is_library]
        for number, population in enumerate(self.breeding):
            if population in changed:
                self.log.record_population(self.generation, number, population.store, population.recorded)
        for operators in self.operators:
            operators.score_history.note(self.generation, operators.scored, operators.scored_tallies)
        for number, edge in enumerate(self.edges):
            if self.generation and edge.target in changed:
                self.log.record_edge(self.generation, number, edge.counts.tolist(), edge.machine.state.probes)

    def _end_generation(self) -> None:
        """The totals, which can only be entered once the clock has stopped."""
        self.count_probes()
        if self.fitness_calls == self._start.fitness_calls:
            self.idle_generations += 1
        else:
            self.idle_generations = 0
        self.log.record_run(self.offspring, self.probes, self.cpu_seconds, self.fitness_calls)
        if self.cpu_to_solution is None and self.solved:
            self.cpu_to_solution = self.cpu_seconds

    @contextmanager
    def _timed(self) -> Iterator[None]:
        self._begun = search_clocks()
        try:
            yield
        except BaseException:
            self.is_mid_generation = True
            raise
        finally:
            self.seconds, self.cpu_seconds = self._spent()

    def _spent(self) -> tuple[float, float]:
        wall, cpu = search_clocks()
        return self.seconds + wall - self._begun[0], self.cpu_seconds + cpu - self._begun[1]

    def _check_in(self) -> None:
        """Cut a slow generation short if the run must end. A quick one is finished, so that it can be saved."""
        self._checked_in = True
        if search_clocks()[0] - self._begun[0] > SLOW_GENERATION and (
            self.interrupted or self._time_limit_reached(*self._spent())
        ):
            raise Interrupted

    def _time_limit_reached(self, seconds: float, cpu_seconds: float) -> str | None:
        if self.calls_to_catch_up and self.fitness_calls < self.calls_to_catch_up:
            return None
        return self.budget.reached(time_limit=seconds, cpu_limit=cpu_seconds)

    def reclaim(self) -> None:
        """Drop the nodes that no tree uses any more. This never changes what a run does."""
        for store in self.parts.stores:
            self._reclaimer.reclaim(store)

    def is_finished(self, front: Front) -> bool:
        if self.budget.stop == "first" and front.polisher and front.polisher.is_polishing():
            return False
        is_solved = front.solved_at >= 0
        idle = self.generation - front.improved_at
        if not is_solved and self.budget.is_finished(False, MOST_HASTE * idle, 0):
            idle *= front.haste()
        return self.budget.is_finished(is_solved, idle, front.size)

    @property
    def fitness_calls(self) -> int:
        return self.parts.calls.count

    def count_probes(self) -> None:
        self.probes = sum(edge.machine.state.probes for edge in self.edges)

    def cut(self) -> None:
        """End within a generation.

        Where time ran out, the generation is dropped, so that `generations` replays the run. What the calls of a
        Python fitness found is too costly to drop, and so is a proof; `fitness_calls` replays such a run.
        """
        fronts = self.parts.fronts
        start = self._start
        keeps_partial_generation = any(
            base.counts_calls or not base.front.answer_is_member for base in self.bases
        )
        is_out_of_time = self.stop_reason in ("time_limit", "cpu_limit")
        if start.fronts and is_out_of_time and not keeps_partial_generation:
            self.offspring = start.offspring
            self.parts.calls.count = start.fitness_calls
            for front, saved in zip(fronts, start.fronts, strict=True):
                front.restore(saved)
            return
        self.count_probes()
        self.review()

    def review(self) -> None:
        """Take note of scores that came about between two ends of a generation."""
        for front in self.parts.fronts:
            front.review(front.members[:0], self.generation + 1, self.offspring)
        if self.cpu_to_solution is None and self.solved:
            self.cpu_to_solution = self.cpu_seconds

    def close(self) -> None:
        """Stop any worker processes."""
        for helpers in self._helpers:
            helpers.close()
        for evaluator in self.parts.evaluators.values():
            evaluator.close()

    @property
    def solved(self) -> bool:
        return all(front.solved_at >= 0 for front in self.parts.fronts)

    @property
    def least_error(self) -> float:
        """The best trees' error over all outputs. It is infinite where the answer is not one of the members."""
        fronts = self.parts.fronts
        if not all(front.count and front.answer_is_member for front in fronts):
            return math.inf
        return float(sum(front.members["error"].item(-1) for front in fronts))

    @property
    def stop_reason(self) -> str | None:
        """Why the run should end here, if it should."""
        if all(self.is_finished(front) for front in self.parts.fronts):
            if self.solved and self.budget.ends_once_solved:
                return "solved"
            return "stalled"
        if self.budget.fitness_calls and self.idle_generations >= MOST_IDLE_GENERATIONS:
            return "exhausted"
        reason = self.budget.reached(
            generations=self.generation,
            offspring=self.offspring,
            evaluations=self.offspring + self.probes,
            fitness_calls=self.fitness_calls,
        )
        if not reason and self._is_timed:
            reason = self._time_limit_reached(self.seconds, self.cpu_seconds)
        if not reason and self.interrupted:
            reason = "interrupted"
        return reason

    def population(self, name: str) -> PopulationState:
        """An evolving population as it is now: `members` has their scores, and `terms()` their trees."""
        breeding = {population.name: population for population in self.breeding}
        if name not in breeding:
            raise InputError(unknown("population", name, breeding))
        return breeding[name]

    def result(self, stop_reason: str | None = None) -> Result:
        """The best so far, and how it came about."""
        fronts = self.parts.fronts
        records = summarise_operators(self.operators, self.parts.fixed, self.edges)
        answers = _answers_of(fronts)
        stop_reason = stop_reason or self.stop_reason or "running"
        # The best that a search can reach may be no solution, as where a table's rows contradict each other.
        solved = self.solved and all(answers[front.name].solved for front in fronts if front.answer_is_member)
        if stop_reason == "solved" and not solved:
            stop_reason = "stalled"
        # A domain may close a question without solving it, as a countermodel does.
        if stop_reason == "solved" and not all(answer.solved for answer in answers.values()):
            stop_reason = "settled"
        domain = only_domain(self.parts.evaluators)
        kind: type[Result] = Result
        if domain and domain.result:
            kind = load(domain.result)
        return kind(
            answers=answers,
            islands=_answers_of(self.parts.islands),
            problems={front.name: front.problem for front in fronts},
            stop_reason=stop_reason,
            seed=self.seed,
            generations=max(self.generation, 0),
            offspring=self.offspring,
            probes=self.probes,
            offspring_to_solution=max(front.solved_at for front in fronts) if solved else None,
            fitness_calls=self.fitness_calls,
            fitness_calls_to_solution=self.parts.calls.to_solution if solved else None,
            cpu_seconds=self.cpu_seconds,
            cpu_to_solution=self.cpu_to_solution if solved else None,
            operator_records=records,
            log=self.log.copy(),
            provenance=self.ancestry.provenance(),
            base_operators={
                edge.source.name: (edge.share, replace(edge.source.spec.rules, functions=()))
                for edge in self.edges
                if edge.target.evaluator
                and edge.source.spec in self.graph
                and not edge.source.spec.is_library
            },
        )


def _answers_of(fronts: list[Front]) -> dict[str, Answer]:
    """A front that has no scored tree gives none."""
    answers = {front.name: front.answer() for front in fronts}
    return {name: answer for name, answer in answers.items() if answer}
