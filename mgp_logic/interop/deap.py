"""Operators as `mate` and `mutate` functions for DEAP's `PrimitiveTree`."""

import os
import random
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol, TypeVar

import networkx as nx
import numpy as np

from mgp_logic.compiled.random import Stream
from mgp_logic.errors import InputError
from mgp_logic.evolution.result import Result
from mgp_logic.evolution.setups.files import load_setup
from mgp_logic.evolution.setups.graph import Graph, share_of
from mgp_logic.evolution.setups.nodes import FixedOperators, Operators, Population
from mgp_logic.files import AnyPath
from mgp_logic.interop.primitive_sets import PrimitiveSet
from mgp_logic.languages.compiled import Grammar
from mgp_logic.languages.language import Language
from mgp_logic.logic.rules import Rules
from mgp_logic.operators.machine import load_operators
from mgp_logic.operators.templates import for_target
from mgp_logic.operators.text import parse_operator
from mgp_logic.operators.vocabulary import Target, Vocabulary
from mgp_logic.terms.term import Term

Individual = TypeVar("Individual")


class _Training(Protocol):
    @property
    def setup(self) -> Graph: ...


class _Source(NamedTuple):
    """A population of operators, and its share of the children. None stands for a Python function."""

    name: str
    share: float
    weights: Sequence[tuple[Term | None, float]]
    rules: Rules
    is_optional: bool = False


class DeapOperators:
    """Tree operators for the individuals of a DEAP primitive set, typed or not.

    Like DEAP's own operators, `mate` and `mutate` draw from `random` and change their arguments in place. A child
    that is ill-typed or past a limit is its parent again.

    Args:
        operators: An operator's text, a list or a dictionary of weights, or `FixedOperators`. Or else the `Result`
            of a run, a `Training`, or a set-up as a graph or a .toml file, from which it takes the operators that
            act on the formulas, with their rules.
        pset: A `PrimitiveSet` or `PrimitiveSetTyped`.
        rules: Further rule files and Python primitives that the operators name. A `Result` holds no code, so
            give its Python primitives again.
        max_depth: The greatest height of a child.
        max_size: The most nodes in a child.
        fresh_depth: The greatest height of a subtree that an operator draws.

    Attributes:
        weights: Each operator in prefix form, with its chance of being drawn.

    Raises:
        InputError: If an operator is a Python function, or needs to know what the trees mean.
    """

    def __init__(
        self,
        operators: "AnyPath | Sequence[str] | Mapping[str, float] | FixedOperators | Graph | Result | _Training",
        pset: Any,
        *,
        rules: AnyPath | Rules | Sequence[AnyPath | Rules | Callable[..., Term | None]] = (),
        max_depth: int = 17,
        max_size: int = 10_000,
        fresh_depth: int = 4,
    ):
        if not (0 <= max_depth <= 10_000 and 1 <= max_size <= 1_000_000 and 0 <= fresh_depth <= 30):
            raise InputError(
                "max_depth is from 0 to 10,000, max_size from 1 to 1,000,000, and fresh_depth from 0 to 30"
            )
        trees = PrimitiveSet(pset)
        sources = _sources(operators, trees.language)
        known = Rules.load(rules, [source.rules for source in sources])
        is_optional = any(source.is_optional for source in sources)
        self._arguments = _weights(sources), known, pset, (max_depth, max_size, fresh_depth), is_optional
        self._bind(trees)

    def _bind(self, trees: PrimitiveSet) -> None:
        weights, rules, _, (max_depth, max_size, fresh_depth), is_optional = self._arguments
        grammar = Grammar(trees.language, trees.store, max(1, fresh_depth))
        target = Target(trees.language, grammar, max_depth, max_size, fresh_depth)
        vocabulary = Vocabulary(rules, is_optional)
        self._trees = trees
        self._machine, roots = load_operators(weights, vocabulary, target, Stream(0))
        root_of = dict(zip(weights, roots.tolist(), strict=True))
        weights = {
            operator: weight
            for operator, weight in weights.items()
            if vocabulary.left_out.isdisjoint(part.symbol for part in operator.subterms())
        }
        if not weights:
            raise InputError("every operator names a symbol that the primitive set lacks; check their names")
        self._roots = [root_of[operator] for operator in weights]
        self._chances = list(weights.values())
        self.weights = {str(operator): weight for operator, weight in weights.items()}

    def mate(self, first: Individual, second: Individual) -> tuple[Individual, Individual]:
        """Apply one operator, drawn by weight, to the pair and then to the pair reversed."""
        self._vary([first, second])
        return first, second

    def mutate(self, individual: Individual) -> tuple[Individual]:
        """Apply one operator, drawn by weight, with the individual as both parents."""
        self._vary([individual])
        return (individual,)

    def _vary(self, individuals: list[Any]) -> None:
        self._trees.forget()
        parents = np.array(list(map(self._trees.copy_in, individuals)), np.int32)
        operators = np.array(random.choices(self._roots, self._chances) * len(parents), np.int32)
        self._machine.state.stream.state = random.getrandbits(64)
        if self._arguments[1].functions and self._trees.has_tickets:
            raise InputError(
                "a primitive in Python would lose the values of leaves that are neither numeric ephemerals nor "
                "terminals of the set; add them to the set as terminals"
            )
        children = self._machine.apply(operators, parents, parents[::-1].copy()).children
        for individual, child in zip(individuals, children.tolist(), strict=True):
            individual[0 : len(individual)] = self._trees.copy_out(child)

    def __getstate__(self) -> Any:
        return self._arguments

    def __setstate__(self, arguments: Any) -> None:
        self._arguments = arguments
        self._bind(PrimitiveSet(arguments[2]))


def _sources(given: Any, target: Language) -> list[_Source]:
    if isinstance(given, Result):
        return [
            _of_result(given, name, *acting) for name, acting in given.base_operators.items() if acting[0]
        ]
    if isinstance(given, os.PathLike) or (isinstance(given, str) and given.lower().endswith(".toml")):
        given = load_setup(given)
    graph = getattr(given, "setup", given)
    if isinstance(graph, nx.DiGraph):
        return [
            _of_node(source, share_of(data), target)
            for source, base, data in graph.edges(data=True)
            if isinstance(base, Population)
            and not isinstance(source, Population)
            and share_of(data)
            and not source.is_library
        ]
    if not isinstance(given, FixedOperators):
        given = FixedOperators("DEAP", given)
    return [_of_node(given, 1, target)]


def _of_result(result: Result, name: str, share: float, rules: Rules) -> _Source:
    """Evolved operators count by how often the run used them, and fixed ones by their weights."""
    records = [record for record in result.operator_records if record["population"] == name]
    if any(record["score"] is not None and record["trials"] for record in records):
        key = "trials"
    else:
        key = "share"
    return _Source(name, share, [(record["term"], record[key]) for record in records], rules)


def _of_node(node: FixedOperators | Operators, share: float, target: Language) -> _Source:
    if isinstance(node, FixedOperators):
        listed = node.operators
    else:
        listed = dict.fromkeys(node.seeds, 1.0)
    language = node.grammar and for_target(node.grammar, target)
    weights = [(None if callable(each) else parse_operator(each, language), listed[each]) for each in listed]
    return _Source(node.name, share, weights, node.rules, isinstance(node, FixedOperators) and node.optional)


def _weights(sources: Sequence[_Source]) -> dict[Term, float]:
    shares = sum(source.share for source in sources)
    if not shares:
        raise InputError("no operators act on the formulas of this set-up; add an edge from some")
    weights: dict[Term, float] = defaultdict(float)
    for name, share, listed, *_ in sources:
        total = sum(weight for _, weight in listed)
        if not total or any(operator is None for operator, _ in listed):
            raise InputError(
                f"{name!r} must list its operators as text; name them, or pass the result of a run or a training"
            )
        for operator, weight in listed:
            if operator and weight and share:
                weights[operator] += share / shares * weight / total
    return dict(weights)
