"""Portfolios, which are what training evolves, and the set-up that each one stands for."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import networkx as nx

from mgp_logic.errors import InputError
from mgp_logic.evolution.budget import Budget
from mgp_logic.evolution.graph import Graph, budget_of, operators_on_bases, share_of, with_nodes
from mgp_logic.evolution.populations import FixedOperators, Operators, Population
from mgp_logic.logic.holes import REWRITE
from mgp_logic.logic.rules import Rewrite, Rules, rule_text
from mgp_logic.operators.templates import rule_of
from mgp_logic.operators.text import parse_operator
from mgp_logic.terms.term import Term

# For each place of a template, the ending of its operator's name.
PLACES = {"bott1": "at_root", "rand1": "anywhere", "near_root": "near_root"}


@dataclass(frozen=True)
class Portfolio:
    """A few operators with weights, and the settings that go with them. None keeps the set-up's own.

    `standard` is the share of the children that the set-up's other operators make. With `from_leaves`, the
    first trees are as small as the language allows.
    """

    operators: tuple[tuple[Term, int], ...] = ()
    population: int | None = None
    standard: float | None = None
    from_leaves: bool = False

    def with_operators(self, weights: Mapping[Term, int]) -> Self:
        ordered = sorted(weights.items(), key=lambda item: (-item[1], str(item[0])))
        return replace(self, operators=tuple(ordered))

    def without(self, operator: Term) -> Self:
        return self.with_operators({each: weight for each, weight in self.operators if each != operator})

    def to_data(self) -> dict[str, Any]:
        return vars(self) | {"operators": [[each.to_rows(), weight] for each, weight in self.operators]}

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> Self:
        operators = tuple((Term.from_rows(rows), weight) for rows, weight in data["operators"])
        return cls(operators, data["population"], data["standard"], data["from_leaves"])


class Named(NamedTuple):
    """One of a portfolio's operators as its files have it: a macro, and for a template the rule that it applies."""

    name: str
    body: Term
    weight: int
    rule: Rewrite | None
    place: str | None


class Start:
    """The set-up that training starts from. A portfolio takes the place of its evolving operators, if it has any."""

    def __init__(self, graph: Graph):
        self.graph = graph
        bases = sorted((node for node in graph if isinstance(node, Population)), key=str)
        acting = operators_on_bases(graph)
        if len(acting) > 1:
            raise InputError(
                f"training replaces one population of evolving operators, and this set-up has {len(acting)} that "
                "act on the formulas; use a set-up like default"
            )
        self.evolving: Operators | None = acting.pop() if acting else None
        self.bases = [base for base in bases if not self.evolving or graph.has_edge(self.evolving, base)]
        self.rules: Rules = Rules.load(
            [node.rules for node in sorted(graph, key=str) if not isinstance(node, Population)]
        )
        self.name = (
            self.evolving.name if self.evolving else _free_name("learned", {node.name for node in graph})
        )
        self.has_standard = any(map(self._standard_share, self.bases))

    def _standard_share(self, base: Population) -> float:
        """The shares of the fixed operators that act on it."""
        edges = self.graph.in_edges(base, data=True)
        return float(sum(share_of(each) for node, _, each in edges if isinstance(node, FixedOperators)))

    @property
    def has_own_language(self) -> bool:
        """Whether it has evolving operators that are not templates."""
        return self.evolving is not None and REWRITE not in self.evolving.grammar.symbols

    def allows(self, operator: Term) -> bool:
        """Whether it could be one of the evolving operators."""
        spec = self.evolving
        is_small = spec and operator.size <= spec.max_size and operator.depth <= spec.max_depth
        return bool(spec and is_small and operator in spec.grammar)

    @cached_property
    def seeds(self) -> list[Term]:
        spec = self.evolving
        return [parse_operator(seed, spec.grammar) for seed in spec.seeds] if spec else []

    @cached_property
    def wrapper(self) -> str | None:
        """The primitive that finishes every seed's child, such as one that refits constants. Templates get it too."""
        roots = {seed.symbol for seed in self.seeds}
        return (
            roots.pop().name
            if len(self.seeds) > 1 and len(roots) == 1 and next(iter(roots)).arity == 1
            else None
        )

    def named(self, portfolio: Portfolio) -> list[Named]:
        taken, named = {rule.name for rule in self.rules}, []
        for operator, weight in portfolio.operators:
            name = _free_name("rule" if operator.symbol == REWRITE else "operator", taken, numbered=True)
            taken.add(name)
            if operator.symbol == REWRITE:
                place = PLACES[operator.children[0].name]
                body = Term(name, operator.children[:1])
                body = Term(self.wrapper, [body]) if self.wrapper else body
                named.append(Named(f"{name}_{place}", body, weight, rule_of(operator, name), place))
            else:
                named.append(Named(name, operator, weight, None, None))
        return named

    def setup(self, portfolio: Portfolio | None) -> Graph:
        """The set-up with the portfolio in it. None stands for the start itself."""
        if portfolio is None:
            return self.graph
        named = self.named(portfolio)
        rewrites = tuple(each.rule for each in named if each.rule)
        rules = self.rules + Rules(
            rewrites=rewrites, texts=tuple(f"{rule_text(rule)}\n" for rule in rewrites)
        )
        weights = {str(each.body): each.weight for each in named}
        return self.setup_with(
            FixedOperators(self.name, weights, rules=rules) if weights else None, portfolio
        )

    def setup_with(self, learned: FixedOperators | None, portfolio: Portfolio) -> Graph:
        graph: Graph = self.graph.copy()
        for base in self.bases if learned else ():
            edge = dict(graph.edges[self.evolving, base]) if self.evolving else {}
            others = self._standard_share(base)
            if others and (portfolio.standard or not self.evolving):
                standard = portfolio.standard or 0.5
                edge["share"] = round(others * (1 - standard) / standard, 6)
            graph.add_edges_from([(learned, base, edge)])
        if self.evolving:
            graph.remove_node(self.evolving)
            bases = [node for node in graph if isinstance(node, Population)]
            graph.remove_nodes_from(
                set(graph).difference(bases, *(nx.ancestors(graph, base) for base in bases))
            )
        if portfolio.population:
            graph.graph["budget"] = _stretched(budget_of(graph), self.bases[0].size / portfolio.population)
        return with_nodes(graph, {base: self._resized(base, portfolio) for base in self.bases})

    def _resized(self, base: Population, portfolio: Portfolio) -> Population:
        """Several populations keep their proportions, and each waits as many generations before it restarts."""
        changes: dict[str, Any] = {"init_depth": 0} if portfolio.from_leaves else {}
        if portfolio.population:
            size = round(base.size * portfolio.population / self.bases[0].size)
            changes["size"] = max(size, base.elitism + 1, len(base.seeds))
            if base.restart_after:
                changes["restart_after"] = max(base.restart_after * size // base.size, 1)
        return base.replace(**changes) if changes else base


def _stretched(budget: Budget, factor: float) -> Budget:
    """What is counted in generations allows a smaller population as many children."""
    counts = {
        "generations": budget.limits.get("generations"),
        "patience": budget.patience,
        "give_up": budget.give_up,
    }
    return budget.replace(
        **{key: min(math.ceil(count * factor), 2**62) for key, count in counts.items() if count}
    )


def _free_name(stem: str, taken: set[str], numbered: bool = False) -> str:
    names = (f"{stem}{number or ''}" for number in range(numbered, len(taken) + 2))
    return next(name for name in names if name not in taken)
