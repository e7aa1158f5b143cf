"""Portfolios: a few fixed operators with weights, which take the place of a set-up's evolving ones."""

import networkx as nx
import numpy as np

from mgp_logic.compiled.random import Stream
from mgp_logic.errors import InputError
from mgp_logic.evolution.graph import Graph, operators_on_bases, with_nodes
from mgp_logic.evolution.populations import FixedOperators, Operators, Population
from mgp_logic.languages.compiled import Grammar
from mgp_logic.languages.sampling import populate
from mgp_logic.logic.rules import Rules
from mgp_logic.operators.machine import Machine
from mgp_logic.operators.simplest import simplest
from mgp_logic.operators.text import parse_operator
from mgp_logic.operators.vocabulary import Target, Vocabulary
from mgp_logic.terms.store import Store
from mgp_logic.terms.term import Term

Portfolio = dict[str, float]
MAX_OPERATORS = 8
# What varies an operator: graft a part or the whole, wrap in a primitive, unwrap, and swap a primitive.
_VARIATIONS = (
    "subs(top(rand1), rand2)",
    "subs(bott1, rand2)",
    "any_gate(rand1, rand2)",
    "hoist(rand1)",
    "any_gate(hoist(rand1), rand2)",
)


def trained_node(graph: Graph) -> Operators:
    """The evolving operators that act on the formulas."""
    acting = operators_on_bases(graph)
    if len(acting) != 1:
        raise InputError(
            f"training needs one population of evolving operators that acts on the formulas, not {len(acting)}; "
            "use a set-up like default"
        )
    return acting.pop()


def with_portfolio(graph: Graph, portfolio: Portfolio) -> Graph:
    """The set-up with the portfolio in place of its evolving operators, and without those that varied them."""
    node, graph = trained_node(graph), graph.copy()
    graph.remove_edges_from(list(graph.in_edges(node)))
    bases = [each for each in graph if isinstance(each, Population)]
    graph.remove_nodes_from(set(graph).difference(bases, *(nx.ancestors(graph, base) for base in bases)))
    return with_nodes(graph, {node: FixedOperators(node.name, portfolio, rules=node.rules)})


class Breeder:
    """Makes portfolios in the language and within the limits of some evolving operators."""

    def __init__(self, spec: Operators, stream: Stream):
        self.spec, self.stream, self.generator = spec, stream, stream.generator()
        self.store = Store(spec.grammar.symbols)
        self.grammar = Grammar(spec.grammar, self.store, spec.depth_range[1])
        variations = [parse_operator(text) for text in _VARIATIONS]
        symbols = {part.symbol for term in variations for part in term.subterms()}
        target = Target(spec.grammar, self.grammar, spec.max_depth, spec.max_size)
        self.machine = Machine(Store(symbols), symbols, Vocabulary(Rules()), target, stream)
        self.variations = [self.machine.state.operator_store.add(term) for term in variations]

    def founder(self) -> Portfolio:
        """The set-up's seeds, or else random operators."""
        spec = self.spec
        terms = [parse_operator(seed, spec.grammar) for seed in spec.seeds]
        if not terms:
            limits = {"max_depth": spec.max_depth, "max_size": spec.max_size}
            roots = populate(
                self.grammar,
                self.stream,
                MAX_OPERATORS,
                method="ramped",
                depth=spec.depth_range,
                size=None,
                **limits,
            )
            terms = self.store.terms(roots)
        return {self._text(term): 1.0 for term in terms}

    def child(self, parent: Portfolio, mate: Portfolio) -> Portfolio:
        """The parent after a few changes, each to one of its operators or to a weight."""
        child = dict(parent)
        for _ in range(self.generator.integers(1, 4)):
            operator, other = self._draw(child), self._draw(mate)
            change = self.generator.choice(
                ["drop", "weigh", "borrow", "replace", "add"], p=[0.15, 0.2, 0.1, 0.4, 0.15]
            )
            if change == "weigh":
                child[operator] *= float(self.generator.choice([0.5, 2.0]))
            elif change == "borrow":
                child[other] = mate[other]
            elif change != "drop":
                weight = child.pop(operator) if change == "replace" else child[operator]
                child[self._varied(operator, other)] = weight
            elif len(child) > 1:
                del child[operator]
        return dict(sorted(child.items(), key=lambda item: -item[1])[: max(MAX_OPERATORS, len(parent))])

    def _draw(self, portfolio: Portfolio) -> str:
        return list(portfolio)[self.generator.integers(len(portfolio))]

    def _varied(self, operator: str, other: str) -> str:
        first, second = (self.store.add(parse_operator(text)) for text in (operator, other))
        roots = np.array([[self.generator.choice(self.variations)], [first], [second]], np.int32)
        return self._text(self.store.term(self.machine.apply(*roots).children[0]))

    def _text(self, operator: Term) -> str:
        short = simplest(operator, self.spec.grammar.symbols)
        return str(short if short in self.spec.grammar else operator)
