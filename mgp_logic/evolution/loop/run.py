"""A run's state, and the step from one generation to the next."""

import secrets
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, NamedTuple, Protocol

import numpy as np

from mgp_logic.clocks import search_clocks
from mgp_logic.compiled.random import Stream
from mgp_logic.errors import InputError, Interrupted, unknown
from mgp_logic.evolution.explanation.ancestry import Ancestry
from mgp_logic.evolution.explanation.operator_records import summarise_operators
from mgp_logic.evolution.history import History
from mgp_logic.evolution.loop.breeding import Breeding
from mgp_logic.evolution.members import join, put_invalid_last
from mgp_logic.evolution.populations.assembly import Assembly
from mgp_logic.evolution.populations.formulas import BaseState
from mgp_logic.evolution.populations.front import Front
from mgp_logic.evolution.populations.operators import FixedState
from mgp_logic.evolution.populations.state import PopulationState
from mgp_logic.evolution.result import Result
from mgp_logic.evolution.setups.graph import Graph, budget_of
from mgp_logic.problems.problem import Arrays, Calls, Members
from mgp_logic.registry import load
from mgp_logic.terms.store import Store
from mgp_logic.workers.jobs import Jobs, checked_jobs

# Dead nodes are reclaimed once they outnumber the live ones by this many.
RECLAIM_MARGIN = 30_000
SLOW_GENERATION = 0.25  # seconds
# A run that finds no new tree for this long would never spend its fitness calls.
MOST_IDLE_GENERATIONS = 200


class _Start(NamedTuple):
    """How things stood when the generation in hand began."""

    offspring: int
    fitness_calls: int
    fronts: list[Arrays]


class Helpers(Protocol):
    """Other processes that search beside a run. Its domain makes them, from the graph and the jobs."""

    def exchange(self, run: "Run") -> None:
        """Trade findings with them, at the start of a generation."""

    def close(self) -> None: ...


class Run:
    """A search in progress. `found` makes generation 0, and `step` each one after it.

    `evolve` calls both until `stop_reason` is set.

    Args:
        graph: A set-up whose populations have their problems.
        seed: The same seed gives the same run. By default one is drawn.
        jobs: As for `evolve`. Call `close` to stop the worker processes.

    Attributes:
        generation: The number of the last whole generation, or -1 before `found`.
        offspring: The children of the formula populations so far.
        cpu_seconds: What the search has taken so far, with its workers.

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
        self.torn = False  # a generation was cut short, so this state cannot be saved
        self.reclaim_margin = RECLAIM_MARGIN
        self._live = dict.fromkeys(parts.stores, 0)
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
            if problem.domain.helpers:
                self._helpers.append(load(problem.domain.helpers)(self.graph, jobs))
            else:
                evaluator.use_jobs(jobs)

    def found(self) -> None:
        """Make the first members of every population."""
        with self._timed():
            for store in self.parts.stores:
                store.reserve(4 * RECLAIM_MARGIN)
            for population in self.populations:
                population.found()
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
                bred.append(breeding := Breeding(population, self._incoming, self.generation))
                for batch in breeding.select():
                    children = breeding.vary(batch)
                    breeding.evaluate(children)
                breeding.credit()
                self._count(breeding)
            for breeding in bred:
                breeding.admit()
            self._reclaim_where_due()
            self._record([*[breeding.population for breeding in bred], *self.parts.evolving])
        self._end_generation()

    def begin_generation(self) -> None:
        """The start of `step`. Only after it may operators be applied, since it renews what they look at."""
        parts = self.parts
        revised = [evaluator for evaluator in parts.evaluators.values() if evaluator.revise()]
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
            if base.evaluator.is_noisy:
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
        for base in self.parts.bases:
            if not self.is_finished(base.front):
                if not is_first:
                    self._check_in()
                is_first = False
                yield base
        for population in self.parts.evolving:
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
        for operators in self.parts.evolving:
            operators.score_history.note(self.generation, operators.scored, operators.scored_tallies)
        for number, edge in enumerate(self.parts.edges):
            if self.generation and edge.target in changed:
                self.log.record_edge(self.generation, number, edge.counts.tolist(), edge.machine.state.probes)

    def _end_generation(self) -> None:
        """The totals, which can only be entered once the clock has stopped."""
        self.count_probes()
        if self.fitness_calls == self._start.fitness_calls:
            self.idle_generations = self.idle_generations + 1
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
            self.torn = True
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

    def _reclaim_where_due(self) -> None:
        crowded = {front.store for front in self.parts.fronts if front.evaluator.crowded}
        for store, live in self._live.items():
            if store.count > 2 * live + self.reclaim_margin or store in crowded:
                self.reclaim(store)

    def reclaim(self, store: Store) -> None:
        """Drop the store's dead nodes. This never changes what a run does."""
        fronts = [front for front in self.parts.fronts if front.store is store]
        holders: list[Any] = [population for population in self.populations if population.store is store]
        holders += *fronts, *dict.fromkeys(front.evaluator for front in fronts)
        held = [roots for holder in holders for roots in holder.roots()] + self.ancestry.roots(store)
        moved = store.reclaim(np.concatenate([np.empty(0, np.int32), *held]))
        start = 0
        for roots in held:
            roots[:] = moved[start : start + len(roots)]
            start += len(roots)
        self._live[store] = store.count

    def is_finished(self, front: Front) -> bool:
        return self.budget.is_finished(front.solved_at >= 0, self.generation - front.improved_at, front.size)

    @property
    def fitness_calls(self) -> int:
        return self.parts.calls.count

    def count_probes(self) -> None:
        self.probes = sum(edge.machine.state.probes for edge in self.parts.edges)

    def cut(self) -> None:
        """End within a generation.

        Where time ran out, the generation is dropped, so that `generations` replays the run. What the calls of a
        Python fitness found is too dear to drop, and so is a proof; `fitness_calls` replays such a run.
        """
        fronts = self.parts.fronts
        start = self._start
        is_dear = any(each.evaluator.counts_calls or each.evaluator.progress(each.output) for each in fronts)
        if start.fronts and not is_dear and self.stop_reason in ("time_limit", "cpu_limit"):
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
    def stop_reason(self) -> str | None:
        """Why the run should end here, if it should."""
        if all(self.is_finished(front) for front in self.parts.fronts):
            if self.solved and self.budget.ends_once_solved:
                return "solved"
            return "stalled"
        if self.budget.fitness_calls and self.idle_generations >= MOST_IDLE_GENERATIONS:
            return "exhausted"
        counted = self.budget.reached(
            generations=self.generation,
            offspring=self.offspring,
            evaluations=self.offspring + self.probes,
            fitness_calls=self.fitness_calls,
        )
        timed = self._is_timed and self._time_limit_reached(self.seconds, self.cpu_seconds)
        return counted or timed or ("interrupted" if self.interrupted else None)

    def population(self, name: str) -> PopulationState:
        """An evolving population as it is now: `members` has their scores, and `terms()` their trees."""
        breeding = {population.name: population for population in self.breeding}
        if name not in breeding:
            raise InputError(unknown("population", name, breeding))
        return breeding[name]

    def result(self, stop_reason: str | None = None) -> Result:
        """The best so far, and how it came about."""
        fronts = self.parts.fronts
        islands = self.parts.islands
        records = summarise_operators(self.parts.evolving, self.parts.fixed, self.parts.edges)
        first_edges = {edge.source.name: edge for edge in reversed(self.parts.edges)}
        # Reading the records makes them, which is only worth it if a domain has something to add.
        explained = any(evaluator.explains for evaluator in self.parts.evaluators.values())
        for record in records if explained else ():
            if record["term"]:
                record |= first_edges[record["population"]].explain(record["term"])
        answers = {front.name: answer for front in fronts if (answer := front.answer())}
        stop_reason = stop_reason or self.stop_reason or "running"
        # The best that a search can reach may be no solution, as where a table's rows contradict each other.
        solved = self.solved and all(
            front.evaluator.progress(front.output) or answers[front.name].solved for front in fronts
        )
        if stop_reason == "solved" and not solved:
            stop_reason = "stalled"
        # A domain may close a question without solving it, as a countermodel does.
        if stop_reason == "solved" and not all(answer.solved for answer in answers.values()):
            stop_reason = "settled"
        return Result(
            answers=answers,
            islands={front.name: answer for front in islands if (answer := front.answer())},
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
                for edge in self.parts.edges
                if edge.target.evaluator
                and edge.source.spec in self.graph
                and not edge.source.spec.is_library
            },
        )
