"""A run's state, and the step from one generation to the next."""

import secrets
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from mgp_logic.compiled.arrays import Ints
from mgp_logic.compiled.kernel import search_clocks
from mgp_logic.compiled.random import Stream
from mgp_logic.errors import InputError, unknown
from mgp_logic.evolution.assembly import Assembly
from mgp_logic.evolution.front import Front
from mgp_logic.evolution.graph import Graph, budget_of
from mgp_logic.evolution.history import History
from mgp_logic.evolution.operator_records import summarise_operators
from mgp_logic.evolution.operator_state import FixedState, OperatorState, PendingCredit
from mgp_logic.evolution.population_state import BaseState, Interrupted, PopulationState, join
from mgp_logic.evolution.result import Result
from mgp_logic.evolution.selections.by_fitness import apportion
from mgp_logic.problems.problem import Members
from mgp_logic.terms.store import Store

# Dead nodes are reclaimed once they outnumber the live ones by this many.
RECLAIM_MARGIN = 30_000
SLOW_GENERATION = 0.25  # seconds
# A run that finds no new tree for this long would never spend its fitness calls.
MOST_IDLE_GENERATIONS = 200
Litter = tuple[Members, list[PendingCredit]]


class Run:
    """`found` makes generation 0, and `step` each one after it. `evolve` does both until the budget ends."""

    def __init__(self, graph: Graph, seed: int | None = None):
        if seed is not None and (isinstance(seed, bool) or not isinstance(seed, int | np.integer)):
            raise InputError(f"the seed must be a whole number, not {seed!r}")
        self.seed = secrets.randbelow(2**31) if seed is None else int(seed)
        # Without a cycle through the run, its caches are freed as soon as it is dropped.
        run = weakref.proxy(self)
        self.graph, self.budget = graph, budget_of(graph)
        self.seconds = self.cpu_seconds = 0.0
        self.interrupted = self._checked_in = False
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
        self.generation, self.offspring = -1, 0
        self.idle_generations = 0  # generations in a row that made no fitness call
        self.cpu_to_solution: float | None = None
        self.torn = False  # a generation was cut short, so this state cannot be saved
        self.reclaim_margin = RECLAIM_MARGIN
        self._live = dict.fromkeys(parts.stores, 0)
        self._incoming = {
            population: [edge for edge in parts.edges if edge.target is population]
            for population in self.breeding
        }
        self._parenthood = [
            population for population in parts.evolving if population.credit.pays_for_parenthood
        ]

    def found(self) -> None:
        with self._timed():
            for store in self.parts.stores:
                store.reserve(4 * RECLAIM_MARGIN)
            for population in self.populations:
                population.found()
            for front in self.parts.fronts:
                front.review(front.members[:0], 0, 0)
        self._end_generation(self.breeding)

    def step(self) -> None:
        """Select, vary, evaluate, credit, admit. All act on this generation's members, as admission is last."""
        calls_before = self.fitness_calls
        with self._timed():
            for problem, evaluator in self.parts.evaluators.items():
                members: dict[int, list[Members]] = {}
                for base in self.parts.bases:
                    if base.problem is problem:
                        members.setdefault(base.output, []).append(base.members)
                evaluator.begin_generation({output: join(members[output]) for output in members}, self.stream)
            litters: dict[PopulationState, Litter] = {}
            restarts: dict[BaseState, Members] = {}
            broods: list[PendingCredit]
            for base in self.parts.bases:
                if not self.is_finished(base.front):
                    if litters:
                        self._check_in()
                    if base.is_stuck(self.generation):
                        children, broods = restarts[base], _ = base.random_members(base.spec.size), []
                    else:
                        children, broods = litters[base] = self._breed(base)
                    for operators, brood in broods:
                        operators.pay(brood)
                    base.front.review(children, self.generation + 1, self.offspring)
                    self.offspring += len(children)
            for population in self.parts.evolving:
                if population.assess():
                    litters[population] = self._breed(population)
            for parent, litter in litters.items():
                parent.admit(*litter, self.generation)
            for base, newcomers in restarts.items():
                base.restart(newcomers, self.generation)
            self._reclaim_where_due()
        self.idle_generations = self.idle_generations + 1 if self.fitness_calls == calls_before else 0
        self._end_generation(
            [
                population
                for population in self.breeding
                if population in litters or population in restarts or isinstance(population, OperatorState)
            ]
        )

    def _breed(self, population: PopulationState) -> Litter:
        edges = [
            edge
            for edge in self._incoming[population]
            if edge.share and len(population.members) and len(edge.mates.members)
        ]
        births, immigrants = population.spec.admission.births(population), population.spec.immigrants
        if len(edges) == 1 and not immigrants:
            counts = [births, 0]
        elif edges or immigrants:
            shares = np.array([edge.share for edge in edges] + [0.0])
            shares = shares / (shares.sum() or 1) * (1 - immigrants)
            shares[-1] = immigrants
            counts = np.bincount(apportion(population.stream, shares, births), minlength=len(shares)).tolist()
        else:
            counts = [0]
        # One call for all of its own parents, since selection has a cost for setting up.
        wanted = sum(
            count * (1 + (edge.mates is population)) for edge, count in zip(edges, counts, strict=False)
        )
        parents, broods = self._select(population, wanted) if wanted else np.empty(0, np.int32), []
        for edge, count in zip(edges, counts, strict=False):
            if count:
                firsts, parents = parents[:count], parents[count:]
                if edge.mates is population:
                    seconds, parents = parents[:count], parents[count:]
                else:
                    seconds = self._select(edge.mates, count)
                broods.append(PendingCredit(edge.source, edge.breed(firsts, seconds, self.generation)))
        random_members = [population.random_members(counts[-1])] if counts[-1] else []
        return join([brood.children for _, brood in broods] + random_members), broods

    def _select(self, population: PopulationState, count: int) -> Ints:
        chosen = population.select(count)
        for operators in self._parenthood:
            if any(edge.source is operators for edge in self._incoming[population]):
                operators.pay_for_parenthood(population.members["maker"].take(chosen))
        return chosen

    def _end_generation(self, changed: list[PopulationState]) -> None:
        with self._timed():
            self.generation += 1
            for number, population in enumerate(self.breeding):
                if population in changed:
                    members = (
                        population.scored if isinstance(population, OperatorState) else population.members
                    )
                    self.log.record_population(self.generation, number, population.store, members)
            for operators in self.parts.evolving:
                operators.score_history.note(self.generation, operators.scored, operators.scored_tallies)
            for number, edge in enumerate(self.parts.edges):
                if self.generation and edge.target in changed:
                    self.log.record_edge(
                        self.generation, number, edge.counts.tolist(), edge.machine.state.probes
                    )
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
            self.interrupted
            or self.budget.reached(**dict(zip(("time_limit", "cpu_limit"), self._spent(), strict=True)))
        ):
            raise Interrupted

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
        held = [roots for holder in holders for roots in holder.roots()]
        moved, start = store.reclaim(np.concatenate([np.empty(0, np.int32), *held])), 0
        for roots in held:
            roots[:] = moved[start : start + len(roots)]
            start += len(roots)
        self._live[store] = store.count

    def is_finished(self, front: Front) -> bool:
        return self.budget.is_finished(front.solved_at >= 0, self.generation - front.improved_at, front.size)

    @property
    def probes(self) -> int:
        return sum(edge.machine.state.probes for edge in self.parts.edges)

    @property
    def fitness_calls(self) -> int:
        return self.parts.calls.count

    def cut(self) -> None:
        """Take note of what a generation found before it was cut short."""
        for front in self.parts.fronts:
            front.review(front.members[:0], self.generation + 1, self.offspring)
        if self.cpu_to_solution is None and self.solved:
            self.cpu_to_solution = self.cpu_seconds

    @property
    def solved(self) -> bool:
        return all(front.solved_at >= 0 for front in self.parts.fronts)

    @property
    def stop_reason(self) -> str | None:
        """Why the run should end here, if it should."""
        if all(self.is_finished(front) for front in self.parts.fronts):
            return "solved" if self.solved and self.budget.stop == "first" else "stalled"
        if self.budget.fitness_calls and self.idle_generations >= MOST_IDLE_GENERATIONS:
            return "exhausted"
        return self.budget.reached(
            generations=self.generation,
            offspring=self.offspring,
            evaluations=self.offspring + self.probes,
            fitness_calls=self.fitness_calls,
            time_limit=self.seconds,
            cpu_limit=self.cpu_seconds,
        ) or ("interrupted" if self.interrupted else None)

    def population(self, name: str) -> PopulationState:
        """An evolving population as it is now: `members` has their scores, and `terms()` their trees."""
        breeding = {population.name: population for population in self.breeding}
        if name not in breeding:
            raise InputError(unknown("population", name, breeding))
        return breeding[name]

    def result(self, stop_reason: str | None = None) -> Result:
        """The best so far, and how it came about."""
        fronts = self.parts.fronts
        records = summarise_operators(self.parts.evolving, self.parts.fixed, self.parts.edges)
        first_edges = {edge.source.name: edge for edge in reversed(self.parts.edges)}
        # Reading the records makes them, which is only worth it if a domain has something to add.
        explained = any(evaluator.explains for evaluator in self.parts.evaluators.values())
        for record in records if explained else ():
            if record["term"]:
                record |= first_edges[record["population"]].explain(record["term"])
        return Result(
            answers={front.name: answer for front in fronts if (answer := front.answer())},
            problems={front.name: front.problem for front in fronts},
            stop_reason=stop_reason or self.stop_reason or "running",
            seed=self.seed,
            generations=max(self.generation, 0),
            offspring=self.offspring,
            probes=self.probes,
            offspring_to_solution=max(front.solved_at for front in fronts) if self.solved else None,
            fitness_calls=self.fitness_calls,
            fitness_calls_to_solution=self.parts.calls.to_solution if self.solved else None,
            cpu_seconds=self.cpu_seconds,
            cpu_to_solution=self.cpu_to_solution,
            operator_records=records,
            log=self.log.copy(),
        )
