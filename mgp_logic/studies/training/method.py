"""The set-up of training itself: the operators that cut templates from solutions, and vary what is raced."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import networkx as nx
import numpy as np

from mgp_logic.compiled.random import Stream
from mgp_logic.errors import InputError, unknown
from mgp_logic.evolution.setups.checks import check_graph
from mgp_logic.evolution.setups.files import load_setup
from mgp_logic.evolution.setups.graph import Graph, mates_of, share_of
from mgp_logic.evolution.setups.nodes import Evolving, FixedOperators, Operators, Population
from mgp_logic.files import AnyPath
from mgp_logic.languages.compiled import Grammar
from mgp_logic.languages.language import Language
from mgp_logic.languages.sampling import populate
from mgp_logic.logic.rules import Rules
from mgp_logic.operators.machine import load_operators
from mgp_logic.operators.outcomes import CHANGED
from mgp_logic.operators.text import parse_operator
from mgp_logic.operators.vocabulary import Target, Vocabulary
from mgp_logic.terms.store import Store
from mgp_logic.terms.term import Term

DEFAULT = "racing"
# Many variations fail, so this many are drawn to get one.
TRIES = 32
_NODES = {
    "solutions": Population,
    "templates": Operators,
    "operators": Operators,
    "portfolios": Operators,
    "places": FixedOperators,
}


def load_method(source: "AnyPath | Graph" = DEFAULT) -> Graph:
    """Read the set-up that says how training makes and varies operators. `configure` and `save_setup` take it.

    Args:
        source: `"racing"`, or the path of a changed copy.

    Raises:
        InputError: If there is no such method.
    """
    if isinstance(source, nx.Graph):
        check_graph(source)
        return source
    if str(source).lower() == DEFAULT:
        return load_setup(Path(__file__).with_name(f"{DEFAULT}.toml"))
    if not Path(source).suffix:
        raise InputError(f"{unknown('method', str(source), [DEFAULT])} (or give the path of a TOML file)")
    return load_setup(source)


class Edges:
    """Some edges into one population: their operators, each with its part of the shares."""

    def __init__(self) -> None:
        self.weights: dict[Term, float] = defaultdict(float)
        self.rules = Rules()
        self.share = 0.0

    def add(self, source: FixedOperators, share: float) -> None:
        total = sum(source.operators.values())
        for operator, weight in source.operators.items():
            if callable(operator):
                raise InputError(f"{source.name} has a Python operator; pass it as a primitive, in `rules`")
            self.weights[parse_operator(operator, source.grammar)] += share * weight / total
        self.rules += source.rules
        self.share += share


class Method:
    solutions: Population
    templates: Operators
    operators: Operators
    portfolios: Operators

    def __init__(self, graph: Graph):
        self.graph = graph
        nodes = {node.name: node for node in graph}
        for name, kind in _NODES.items():
            if not isinstance(nodes.get(name), kind):
                raise InputError(
                    f"the method {graph.name or 'given'} has no {kind.__name__} called {name!r}; "
                    "start from a copy of mgp.load_method()"
                )
            setattr(self, name, nodes[name])
        self.abstraction = self._edges_into(self.templates, self.solutions)
        self.variation = self._edges_into(self.templates, self.templates)
        self.mutation = self._edges_into(self.operators, self.operators)
        self.tuning = self._edges_into(self.portfolios, self.portfolios)
        self.placing = Edges()
        self.placing.add(nodes["places"], 1)
        primitives = Vocabulary(self.placing.rules).arities()
        for place in self.placing.weights:
            for part in place.subterms():
                if part.name not in primitives:
                    raise InputError(
                        f"the method's places have an {unknown('primitive', part.name, primitives)}"
                    )
        if not self.portfolios.seeds:
            raise InputError("the method's portfolios have no seeds; give at least one")

    def _edges_into(self, target: Operators, mates: Evolving) -> Edges:
        edges = Edges()
        for source in sorted(self.graph.predecessors(target), key=str):
            if not isinstance(source, FixedOperators):
                raise InputError(f"in a method, {source.name!r} must be fixed; list its operators")
            share = float(share_of(self.graph.edges[source, target]))
            if share and mates_of(self.graph, source, target) is mates:
                edges.add(source, share)
        return edges


class Variator:
    """Applies a method's operators to the trees of one language, on the machine that runs all others."""

    def __init__(self, edges: Edges, language: Language, spec: Evolving, stream: Stream):
        self.spec = spec
        self.stream = stream
        self.store = Store(language.symbols)
        self.grammar = Grammar(language, self.store, max(spec.depth_range[1], spec.fresh_depth))
        target = Target(language, self.grammar, spec.max_depth, spec.max_size, spec.fresh_depth)
        try:
            self.machine, self.operators = load_operators(
                edges.weights, Vocabulary(edges.rules), target, stream
            )
        except InputError as error:
            raise InputError(f"the method's operators cannot act on {spec.name!r}: {error}") from None
        self.chances = np.array(list(edges.weights.values())) / (edges.share or 1)

    def children(self, firsts: Sequence[Term], seconds: Sequence[Term], count: int) -> list[Term]:
        """The new ones among `count` children, each of a random operator and random parents."""
        if not (len(self.operators) and firsts and seconds):
            return []
        generator = self.stream.generator()
        parents = []
        for trees in firsts, seconds:
            roots = np.array([self.store.add(tree) for tree in trees], np.int32)
            parents.append(generator.choice(roots, count))
        operators = generator.choice(self.operators, count, p=self.chances)
        made = self.machine.apply(operators, parents[0], parents[1])
        children = made.children[made.outcomes == CHANGED]
        # Equal children become one object, which is quick to count and to compare.
        _, distinct, places = np.unique(
            self.store.nodes["digest"][children], return_index=True, return_inverse=True
        )
        terms = self.store.terms(children[distinct])
        return [terms[place] for place in places]

    def random_trees(self, count: int) -> list[Term]:
        spec = self.spec
        roots = populate(
            self.grammar,
            self.stream,
            count,
            method="ramped",
            depth=spec.depth_range,
            max_depth=spec.max_depth,
            max_size=spec.max_size,
        )
        return self.store.terms(roots)
