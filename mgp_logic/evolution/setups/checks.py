"""Checks that a graph of populations can run."""

import math
import numbers

import networkx as nx

from mgp_logic.errors import InputError, unknown
from mgp_logic.evolution.setups.graph import Graph, mates_of, migration_rates, share_of
from mgp_logic.evolution.setups.nodes import Evolving, FixedOperators, Node, Operators, Population

_EDGE_KEYS = ("share", "weight", "mates")


def check_graph(graph: Graph) -> None:
    """Raise an `InputError` that names the population, if the graph cannot run."""
    if not isinstance(graph, nx.DiGraph) or graph.is_multigraph():
        raise InputError(f"a set-up is a networkx DiGraph, not {type(graph).__name__}")
    names: set[str] = set()
    for node in graph:
        if not isinstance(node, Population | Operators | FixedOperators):
            raise InputError(f"the node {node!r} must be a Population, Operators or FixedOperators")
        if node.name in names:
            raise InputError(f"two populations are named {node.name!r}; rename one")
        names.add(node.name)
    for source, target in graph.edges:
        _check_edge(graph, source, target)
    bases = [node for node in graph if isinstance(node, Population)]
    for base in bases:
        _check_fallback(graph, base)
    if not bases:
        raise InputError(f"none of the populations {sorted(names)} is scored by a problem; add a Population")
    useful = set(bases).union(*(nx.ancestors(graph, base) for base in bases))
    mates = {mates_of(graph, *edge) for edge in graph.edges if "mates" in graph.edges[edge]}
    for node in sorted(graph, key=str):
        if node not in useful:
            raise InputError(
                f"{node.name!r} can earn no credit: add an edge that leads from it to a Population"
            )
        if node.is_library:
            _check_library(graph, node)
        rates = migration_rates(graph, node)
        if sum(rates.values()) >= 1:
            raise InputError(f"the rates of migration into {node.name!r} must add up to less than 1")
        shares = (
            share_of(each) for source, _, each in graph.in_edges(node, data=True) if source not in rates
        )
        if isinstance(node, Evolving) and not any(shares):
            if isinstance(node, Operators) and not node.frozen and node.immigrants < 1:
                fix = "add an edge into it from FixedOperators or from itself, or set frozen"
                raise InputError(f"nothing acts on {node.name!r}; {fix}")
            if isinstance(node, Population) and (rates or (node.immigrants < 1 and node not in mates)):
                raise InputError(f"nothing acts on {node.name!r}; add an edge into it from some operators")


def _check_library(graph: Graph, library: Node) -> None:
    suppliers = {mates_of(graph, *edge) for edge in graph.in_edges(library)}
    if sum(isinstance(each, Population) for each in suppliers) != 1:
        raise InputError(
            f"under the credit recurrence, {library.name!r} is cut from the trees of one Population; "
            "name that as the `mates` of the edges into it"
        )


def _check_fallback(graph: Graph, base: Population) -> None:
    if base.fallback is None:
        return
    edges = graph.in_edges(base, data=True)
    shares = {source.name: share_of(each) for source, _, each in edges if not isinstance(source, Population)}
    for name in base.fallback.shares.keys() - shares.keys():
        raise InputError(f"the fallback of {base.name!r} gives a share to an {unknown('edge', name, shares)}")
    if not any((shares | base.fallback.shares).values()):
        raise InputError(f"nothing acts on the fallback of {base.name!r}; give some operators a share there")


def _check_edge(graph: Graph, source: Node, target: Node) -> None:
    edge = f"the edge from {source.name!r} to {target.name!r}"
    attributes = graph.edges[source, target]
    if isinstance(source, Population) and isinstance(target, Population) and source is not target:
        for key in attributes.keys() - {"rate"}:
            raise InputError(f"{edge} is migration, which has a `rate` and no {key!r}")
        rate = attributes.get("rate", 0)
        if isinstance(rate, bool) or not isinstance(rate, numbers.Real) or not 0 <= float(rate) < 1:
            raise InputError(f"{edge}: its rate must be a number from 0 up to 1, such as 0.05, not {rate!r}")
        return
    if isinstance(source, Population):
        raise InputError(
            f"{edge}: {source.name!r} holds no operators; an edge runs from operators to what they vary"
        )
    if isinstance(target, FixedOperators):
        raise InputError(f"{edge}: {target.name!r} is fixed; make it Operators, or drop the edge")
    for key in attributes.keys() - _EDGE_KEYS:
        raise InputError(f"{edge}: {unknown('setting', str(key), _EDGE_KEYS)}")
    share = share_of(attributes)
    if isinstance(share, bool | str) or not hasattr(share, "__float__") or not 0 <= share < math.inf:
        raise InputError(f"{edge}: its share must be a number from 0 up, not {share!r}")
    # Operators may take formulas as second parents, to make templates of them.
    mates = mates_of(graph, source, target)
    if type(mates) not in (type(target), Population):
        raise InputError(
            f"{edge}: {mates.name!r} holds another kind of tree, so it cannot supply second parents"
        )
