"""From a checked graph to the stores, domains, populations and edges that a run works with."""

from collections import Counter
from collections.abc import Callable

import networkx as nx

from mgp_logic.compiled.random import Stream
from mgp_logic.errors import InputError, unknown
from mgp_logic.evolution.members import Ids
from mgp_logic.evolution.populations.edges import Edge
from mgp_logic.evolution.populations.formulas import BaseState
from mgp_logic.evolution.populations.front import Front
from mgp_logic.evolution.populations.library import Library
from mgp_logic.evolution.populations.operators import FixedState, OperatorState
from mgp_logic.evolution.populations.state import PopulationState
from mgp_logic.evolution.setups.checks import check_graph
from mgp_logic.evolution.setups.graph import Graph, budget_of, mates_of, share_of, with_migration_as_operators
from mgp_logic.evolution.setups.nodes import FixedOperators, Node, Operators, Population
from mgp_logic.languages.language import Language
from mgp_logic.operators.templates import check_quotable, for_target
from mgp_logic.operators.text import parse_operator
from mgp_logic.problems.problem import Calls, Evaluator, Limits, Problem
from mgp_logic.problems.protocols import missing_members
from mgp_logic.terms.store import Store
from mgp_logic.terms.term import Symbol, Term


class Assembly:
    """Its lists are in an order that depends on names alone, with each population before those acting on it."""

    def __init__(self, graph: Graph, seed: int, check_in: Callable[[], None]):
        check_graph(graph)
        if any(isinstance(source, Population) for source, _ in graph.edges):
            graph = with_migration_as_operators(graph)
        self._graph = graph
        self._seed = seed
        self._check_in = check_in
        self.ids = Ids()
        self.calls = Calls()
        self.calls.limit = budget_of(graph).fitness_calls or Calls.limit
        self.evaluators: dict[Problem, Evaluator] = {}
        self.fronts: list[Front] = []
        self.bases: list[BaseState] = []
        self.evolving: list[OperatorState] = []
        self.fixed: list[FixedState] = []
        self._stores: dict[frozenset[Symbol], Store] = {}
        self._states: dict[Node, list[PopulationState]] = {}
        self._acting: dict[Node, OperatorState | FixedState] = {}
        specs = sorted((node for node in graph if isinstance(node, Population)), key=str)
        for number, spec in enumerate(specs):
            self._add_base(spec, number, specs)
        self.islands = self._find_islands()
        self.operator_store = self._add_operators(specs)
        self.stores = [*self._stores.values(), self.operator_store]
        self.edges = [edge for target in self._states for edge in self._edges_into(target)]

    def _add_base(self, spec: Population, number: int, specs: list[Population]) -> None:
        problem = spec.problem
        if problem is None:
            raise InputError(
                f"{spec.name!r} has no problem; give it one, or pass a problem and this as the set-up"
            )
        if spec.output is not None and spec.output not in problem.outputs:
            raise InputError(f"{spec.name}: {unknown('output', spec.output, problem.outputs)}")
        # Problems over the same symbols share a store, so that one can supply the other's second parents.
        symbols = frozenset(problem.language.symbols)
        if symbols not in self._stores:
            self._stores[symbols] = Store(symbols)
        store = self._stores[symbols]
        problem_count = len({other.problem for other in specs})
        if problem not in self.evaluators:
            sharing = [other for other in specs if other.problem is problem]
            self._add_evaluator(problem, store, sharing, problem_count)
        outputs = problem.outputs if spec.output is None else [spec.output]
        self._states[spec] = []
        for output in outputs:
            name = spec.name if len(outputs) == 1 else f"{spec.name}:{output}"
            front_name = output if problem_count == 1 else name
            index = problem.outputs.index(output)
            front = self._front_for(front_name, problem, index, store)
            # Not keyed by name: one seed gives every set-up the same first members.
            stream = Stream(self._seed, f"base {number} {index}")
            base = BaseState(name, spec, front, stream, self.ids)
            self.bases.append(base)
            self._states[spec].append(base)

    def _add_evaluator(
        self, problem: Problem, store: Store, specs: list[Population], problem_count: int
    ) -> None:
        """It serves these populations, and has an equal share of the memory."""
        limits = Limits(
            max_depth=max(each.max_depth for each in specs),
            max_size=max(each.max_size for each in specs),
            memory=int(budget_of(self._graph).memory * 1e6) // problem_count,
        )
        evaluator = problem.evaluator(store, limits)
        missing = missing_members(evaluator)
        if missing:
            raise InputError(
                f"{type(evaluator).__name__} has only a part of an optional protocol; add {', '.join(missing)}"
            )
        evaluator.check_in = self._check_in
        evaluator.calls = self.calls
        self.evaluators[problem] = evaluator

    def _front_for(self, name: str, problem: Problem, output: int, store: Store) -> Front:
        """The populations that work on one output share its front."""
        for front in self.fronts:
            if front.problem is problem and front.output == output:
                return front
        front = Front(name, problem, output, self.evaluators[problem], store)
        front.is_shrinking = budget_of(self._graph).stop == "shrink"
        self.fronts.append(front)
        return front

    def _find_islands(self) -> list[Front]:
        """Give a front of its own to each population that shares its output with another."""
        sharing = Counter(base.front for base in self.bases)
        islands = [base for base in self.bases if sharing[base.front] > 1]
        for base in islands:
            base.island_front = Front(base.name, base.problem, base.output, base.evaluator, base.store)
        return [base.island_front for base in islands if base.island_front]

    def _add_operators(self, bases: list[Population]) -> Store:
        layers = nx.bfs_layers(self._graph.reverse(copy=False), bases)
        specs = [spec for layer in list(layers)[1:] for spec in sorted(layer, key=str)]
        terms = {spec: _fixed_terms(spec) for spec in specs if isinstance(spec, FixedOperators)}
        written = [term for listed in terms.values() for term in listed if term]
        symbols = {part.symbol for term in written for part in term.subterms()}
        # Templates take the symbols of what they act on, which comes earlier in this order.
        languages: dict[Node, Language] = {base: self._states[base][0].language for base in bases}
        for spec in (spec for spec in specs if isinstance(spec, Operators)):
            targets = [languages[node] for node in sorted(self._graph[spec], key=str) if node in languages]
            languages[spec] = for_target(spec.grammar, *targets)
            symbols.update(languages[spec].symbols)
        store = Store(symbols)
        for spec in specs:
            stream = Stream(self._seed, f"operators {spec.name}")
            if isinstance(spec, Operators):
                kind = Library if spec.is_library else OperatorState
                self.evolving.append(kind(spec, languages[spec], store, stream, self.ids))
                self._acting[spec], self._states[spec] = self.evolving[-1], [self.evolving[-1]]
            else:
                self.fixed.append(FixedState(spec, terms[spec], store, stream, self.ids))
                self._acting[spec] = self.fixed[-1]
        return store

    def _edges_into(self, target: Node) -> list[Edge]:
        edges = []
        for source in sorted(self._graph.predecessors(target), key=str):
            share = float(share_of(self._graph.edges[source, target]))
            suppliers = self._states[mates_of(self._graph, source, target)]
            for population in self._states[target]:
                mates = next(
                    (other for other in suppliers if other.output == population.output), suppliers[0]
                )
                if isinstance(population, OperatorState) and isinstance(mates, BaseState):
                    check_quotable(mates.language, population.language, population.name)
                    if isinstance(population, Library) and population.formulas is None:
                        population.cut_from(mates)
                elif mates.store is not population.store:
                    raise InputError(
                        f"{mates.name!r} cannot supply migrants or second parents to {population.name!r}; "
                        "give their problems the same inputs and functions"
                    )
                edges.append(Edge(self._acting[source], population, mates, share))
                if isinstance(population, OperatorState):
                    population.makers.append(self._acting[source])
        return edges


def _fixed_terms(spec: FixedOperators) -> list[Term | None]:
    try:
        return [None if callable(each) else parse_operator(each, spec.grammar) for each in spec.operators]
    except InputError as error:
        raise InputError(f"{spec.name}: {error}") from None
