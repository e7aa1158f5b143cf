"""What the nodes and edges of a graph of populations stand for."""

from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias

import networkx as nx

from mgp_logic.errors import InputError, unknown
from mgp_logic.evolution.setups.budget import Budget
from mgp_logic.evolution.setups.nodes import FixedOperators, Node, Operators, Population

Graph: TypeAlias = "nx.DiGraph[Any]"
DEFAULT_MIGRATION_RATE = 0.02


def budget_of(graph: Graph) -> Budget:
    given = graph.graph.get("budget", {})
    if isinstance(given, Budget):
        return given
    return Budget(**given)


def share_of(attributes: Mapping[str, Any]) -> Any:
    """`weight` is networkx's usual name for it."""
    return attributes.get("share", attributes.get("weight", 1.0))


def migration_rates(graph: Graph, target: Node) -> dict[Population, Any]:
    """For each island that sends trees to this one, their part of its children."""
    return {
        source: attributes.get("rate", DEFAULT_MIGRATION_RATE)
        for source, _, attributes in graph.in_edges(target, data=True)
        if isinstance(source, Population)
    }


def with_migration_as_operators(graph: Graph) -> Graph:
    """A migrant is the child of an operator that copies its second parent, which comes from the other island."""
    changed = graph.copy()
    for target in graph:
        rates = migration_rates(graph, target)
        changed.remove_edges_from((source, target) for source in rates)
        shares = sum(share_of(each) for _, _, each in changed.in_edges(target, data=True))
        for source, rate in rates.items():
            copying = FixedOperators(f"migration from {source.name} to {target.name}", "bott2")
            changed.add_edge(
                copying, target, share=shares * rate / (1 - sum(rates.values())), mates=source.name
            )
    return changed


def mates_of(graph: Graph, source: Node, target: Node) -> Any:
    """The population that supplies an edge's second parents."""
    name = str(graph.edges[source, target].get("mates", target))
    nodes = {node.name: node for node in graph}
    if name not in nodes:
        raise InputError(
            f"the edge from {source.name!r} to {target.name!r}: {unknown('population', name, nodes)}"
        )
    return nodes[name]


def operators_on_bases(graph: Graph) -> list[Operators]:
    """The evolving operators that act on a `Population`, in the order of their names.

    A library is not among them, since its members are cut from formulas whatever its grammar would draw.
    """
    acting = {source for source, target in graph.edges if isinstance(target, Population)}
    return sorted((node for node in acting if isinstance(node, Operators) and not node.is_library), key=str)


def has_library(graph: Graph) -> bool:
    return any(node.is_library for node in graph)


def with_nodes(graph: Graph, replacements: Mapping[Node, Node]) -> Graph:
    changed: Graph = nx.relabel_nodes(graph, replacements, copy=True)
    return changed


def with_functions(graph: Graph, functions: Sequence[str]) -> Graph:
    """A copy whose problems have trees of these functions."""
    given = {node: node.problem for node in graph if isinstance(node, Population) and node.problem}
    changed = {problem: problem.with_functions(functions) for problem in set(given.values())}
    return with_nodes(graph, {node: node.replace(problem=changed[each]) for node, each in given.items()})
