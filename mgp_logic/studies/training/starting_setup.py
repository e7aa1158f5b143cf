"""The set-up that training starts from, and the one that each portfolio makes of it."""

import itertools
import math
from functools import cached_property
from typing import Any, NamedTuple

import networkx as nx

from mgp_logic.errors import InputError
from mgp_logic.evolution.setups.budget import Budget
from mgp_logic.evolution.setups.fallback import Fallback
from mgp_logic.evolution.setups.graph import Graph, budget_of, operators_on_bases, share_of, with_nodes
from mgp_logic.evolution.setups.nodes import FixedOperators, Node, Operators, Population
from mgp_logic.evolution.strategies.selections.auto import Auto
from mgp_logic.languages.language import Language
from mgp_logic.logic.holes import REWRITE
from mgp_logic.logic.rules import Rewrite, Rules, rule_text
from mgp_logic.operators.templates import rule_of
from mgp_logic.operators.text import parse_operator
from mgp_logic.studies.training.labels import PLACES
from mgp_logic.studies.training.lessons import WHOLE, Lessons, LibraryEntry
from mgp_logic.studies.training.method import Edges
from mgp_logic.studies.training.portfolios import Portfolio
from mgp_logic.terms.names import take_name
from mgp_logic.terms.term import Term


class NamedOperator(NamedTuple):
    """One of a portfolio's operators as its files have it: a macro, and for a template the rule that it applies.

    A rule of the library has its `entry`, and takes its place as the argument `PLACE`.
    """

    name: str
    body: Term
    weight: int
    template: Term | None = None
    rule: Rewrite | None = None
    place: str | None = None
    entry: LibraryEntry | None = None


PLACE = Term("place")


class StartingSetup:
    """The set-up that training starts from.

    Operators of the language of its evolving ones take their place. Templates are added beside them. Only a
    search whose answer is one of its trees can have a fallback.
    """

    def __init__(self, graph: Graph, placing: Edges, answers_with_trees: bool):
        self.graph = graph
        self.placing = placing
        self.answers_with_trees = answers_with_trees
        bases = sorted((node for node in graph if isinstance(node, Population)), key=str)
        acting = [
            node for node in operators_on_bases(graph) if any(self._share(node, each) for each in bases)
        ]
        if len(acting) > 1:
            raise InputError(
                f"training replaces one population of evolving operators, and this set-up has {len(acting)} that "
                "act on the formulas; use a set-up like default"
            )
        self.evolving: Operators | None = acting.pop() if acting else None
        self.bases = [base for base in bases if not self.evolving or graph.has_edge(self.evolving, base)]
        own_rules = [node.rules for node in sorted(graph, key=str) if not isinstance(node, Population)]
        self.rules: Rules = Rules.load(own_rules, placing.rules)
        self.name = take_name("learned", {node.name for node in graph})

    def _share(self, source: Any, base: Population) -> float:
        if isinstance(source, Population) or not self.graph.has_edge(source, base):
            return 0.0
        return float(share_of(self.graph.edges[source, base]))

    @property
    def has_own_language(self) -> bool:
        """Whether it has evolving operators that are not templates."""
        return self.evolving is not None and REWRITE not in self.evolving.grammar.symbols

    @cached_property
    def seeds(self) -> list[Term]:
        spec = self.evolving
        if spec:
            return [parse_operator(seed, spec.grammar) for seed in spec.seeds]
        return []

    @cached_property
    def wrapper(self) -> str | None:
        """The primitive that finishes every child, such as one that refits constants. Templates get it too."""
        operators = list(self.seeds)
        for node in self.graph.predecessors(self.bases[0]):
            if isinstance(node, FixedOperators):
                operators += [
                    parse_operator(each, node.grammar) for each in node.operators if not callable(each)
                ]
        roots = {operator.symbol for operator in operators}
        if len(operators) < 2 or len(roots) > 1 or len(operators[0].children) != 1:
            return None
        return operators[0].name

    def named(self, portfolio: Portfolio, lessons: Lessons) -> list[NamedOperator]:
        """The weights are whole numbers, and the rules of the library share its part evenly."""
        library = lessons.library if portfolio.library else ()
        unit = len(library) or 1
        taken = {rule.name for rule in self.rules}
        named = []
        for operator, weight in portfolio.operators:
            if operator.symbol == REWRITE:
                name = _take_numbered("rule", taken)
                site, _, template = operator.children
                place = PLACES[site.name]
                body = self._wrapped(Term(name, [site]))
                rule = rule_of(operator, name)
                named.append(NamedOperator(f"{name}_{place}", body, weight * unit, template, rule, place))
            else:
                name = _take_numbered("operator", taken)
                named.append(NamedOperator(name, operator, weight * unit))
        for entry in library:
            name = _take_numbered("rule", taken)
            rule = rule_of(Term(REWRITE.name, [PLACE, WHOLE, entry.template]), name)
            body = self._wrapped(Term(name, [PLACE]))
            if self.wrapper:
                name = f"{name}_at"
            named.append(NamedOperator(name, body, portfolio.library, entry.template, rule, entry=entry))
        if library:
            common = math.gcd(*(each.weight for each in named))
        else:
            common = 1
        return [each._replace(weight=each.weight // common) for each in named]

    def _wrapped(self, operator: Term) -> Term:
        if self.wrapper:
            return Term(self.wrapper, [operator])
        return operator

    def setup(self, portfolio: Portfolio | None, lessons: Lessons) -> Graph:
        """The set-up with the portfolio in it. None stands for the start itself."""
        if portfolio is None:
            return self.graph
        named = self.named(portfolio, lessons)
        rewrites = tuple(each.rule for each in named if each.rule)
        rules = self.rules + Rules(
            rewrites=rewrites, texts=tuple(f"{rule_text(rule)}\n" for rule in rewrites)
        )
        weights: dict[str, float] = {}
        for each in named:
            if each.entry:
                places = self.placing.weights
            else:
                places = {PLACE: 1.0}
            for place, share in places.items():
                weights[str(_put(each.body, place))] = each.weight * share
        learned = None
        if weights:
            learned = FixedOperators(self.name, weights, rules=rules, optional=True)
        return self.setup_with(learned, portfolio, lessons)

    def setup_with(self, learned: FixedOperators | None, portfolio: Portfolio, lessons: Lessons) -> Graph:
        graph: Graph = self.graph.copy()
        replaced = None
        if portfolio.own_operators:
            replaced = self.evolving
        changed: dict[Node, Node] = {}
        for base in self.bases:
            old_shares: dict[str, float] = {}
            if learned:
                graph.add_edges_from([(learned, base, self._edge(base, replaced, portfolio.standard))])
                old_shares[learned.name] = 0.0
            if replaced:
                graph.edges[replaced, base].pop("weight", None)
                graph.edges[replaced, base]["share"] = 0.0
                old_shares[replaced.name] = self._share(replaced, base)
            changed[base] = self._changed(base, portfolio, lessons, old_shares)
        if replaced and not self.answers_with_trees:
            graph.remove_node(replaced)
            bases = [node for node in graph if isinstance(node, Population)]
            graph.remove_nodes_from(
                set(graph).difference(bases, *(nx.ancestors(graph, base) for base in bases))
            )
        if portfolio.population:
            graph.graph["budget"] = _stretched(budget_of(graph), self.bases[0].size / portfolio.population)
        return with_nodes(graph, changed)

    def _edge(self, base: Population, replaced: Operators | None, standard: float | None) -> dict[str, Any]:
        if replaced:
            edge = dict(self.graph.edges[replaced, base])
        else:
            edge = {}
        # A library acts only now and then, so it has no steady share.
        steady = [
            node for node in self.graph.predecessors(base) if node is not replaced and not node.is_library
        ]
        others = sum(self._share(node, base) for node in steady)
        if others and (standard or not replaced):
            standard = standard or 0.5
            edge["share"] = round(others * (1 - standard) / standard, 6)
        return edge

    def _changed(
        self, base: Population, portfolio: Portfolio, lessons: Lessons, old_shares: dict[str, float]
    ) -> Population:
        """Several populations keep their proportions, and each waits as many generations before it restarts."""
        changes: dict[str, Any] = {}
        if portfolio.from_leaves:
            changes["init_depth"] = 0
        if portfolio.population:
            size = round(base.size * portfolio.population / self.bases[0].size)
            changes["size"] = max(size, base.elitism + 1, len(base.seeds))
            if base.restart_after:
                changes["restart_after"] = max(base.restart_after * size // base.size, 1)
        if portfolio.evenly and isinstance(base.selection, Auto):
            changes["selection"] = base.selection.replace(evenly=portfolio.evenly)
        old = {key: getattr(base, key) for key in changes}
        if portfolio.bias and lessons.bias:
            changes["bias"] = Language.from_text(lessons.bias, "bias")
        if self.answers_with_trees:
            # A set-up that was trained before goes on falling back on the one that it came from.
            earlier = base.fallback or Fallback()
            changes["fallback"] = earlier.replace(**old | earlier.changes, shares=old_shares | earlier.shares)
        return base.replace(**changes)


def _put(body: Term, place: Term) -> Term:
    """The body with this place for `PLACE`."""

    def substitute(part: Term, below: list[Term]) -> Term:
        if part == PLACE:
            return place
        return Term(part.name, below, part.value)

    return body.fold(substitute)


def _stretched(budget: Budget, factor: float) -> Budget:
    """What is counted in generations allows a smaller population as many children."""
    counts = {
        "generations": budget.limits.get("generations"),
        "patience": budget.patience,
        "patience_per_node": budget.patience_per_node,
        "give_up": budget.give_up,
    }
    return budget.replace(
        **{key: min(math.ceil(count * factor), 2**62) for key, count in counts.items() if count}
    )


def _take_numbered(stem: str, taken: set[str]) -> str:
    number = next(each for each in itertools.count(1) if f"{stem}{each}" not in taken)
    return take_name(f"{stem}{number}", taken)
