"""Checks that a graph of populations can run, and changes to one."""

import math
import numbers
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

import networkx as nx

from mgp_logic.errors import InputError, unknown
from mgp_logic.evolution.settings import Settings, Strategy
from mgp_logic.evolution.setups.budget import Budget
from mgp_logic.evolution.setups.nodes import Evolving, FixedOperators, Node, Operators, Population

Graph: TypeAlias = "nx.DiGraph[Any]"
_EDGE_KEYS = ("share", "weight", "mates")
DEFAULT_MIGRATION_RATE = 0.02
UNBOUND = "unbound"


class Unbound(NamedTuple):
    """Marks a default set-up whose problem is not known yet, and keeps the settings to apply once it is."""

    parts: Any
    settings: tuple[Mapping[str, Any], ...] = ()


def parts_of(graph: Graph) -> Any:
    """A value that changes with any edit to the graph."""
    edges = {(source, target): dict(attributes) for source, target, attributes in graph.edges(data=True)}
    return set(graph), edges, graph.graph.get("budget")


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


def with_nodes(graph: Graph, replacements: Mapping[Node, Node]) -> Graph:
    changed: Graph = nx.relabel_nodes(graph, replacements, copy=True)
    return changed


def with_functions(graph: Graph, functions: Sequence[str]) -> Graph:
    """A copy whose problems have trees of these functions."""
    given = {node: node.problem for node in graph if isinstance(node, Population) and node.problem}
    changed = {problem: problem.with_functions(functions) for problem in set(given.values())}
    return with_nodes(graph, {node: node.replace(problem=changed[each]) for node, each in given.items()})


def configure(graph: Graph, settings: Mapping[str, Any]) -> Graph:
    """Change the settings of a set-up.

    Args:
        graph: The set-up, which stays as it is.
        settings: Such as `{"base.size": 100, "operators.credit.window": 5}`. A key starts with a population's
            name or with `budget`. Five keys stand alone: `population`, `selection` and `bias` apply to every
            `Population`, `grammar` to the evolving operators that act on one, and `rules` adds to all operators'.

    Returns:
        A changed copy.

    Raises:
        InputError: If a key is unknown, or its value cannot be used.
    """
    unbound = graph.graph.get(UNBOUND)
    is_unedited = unbound is not None and unbound.parts == parts_of(graph)
    graph = graph.copy()
    # All at once, since a limit replaces those that were there before.
    budget = {
        key.removeprefix("budget."): value for key, value in settings.items() if key.startswith("budget.")
    }
    if budget:
        graph.graph["budget"] = budget_of(graph).overridden(**budget)
    # A population's settings change together, since some are only valid with others.
    changes: dict[Node, dict[str, Any]] = defaultdict(dict)
    for key, value in settings.items():
        owner, _, path = key.partition(".")
        if key == "rules":
            for node in (node for node in graph if not isinstance(node, Population)):
                changes[node]["rules"] = [changes[node].get("rules", node.rules), value]
        elif not key.startswith("budget."):
            nodes, path = _addressed(graph, owner, path)
            for node in nodes:
                changes[node] |= _changed(node, changes[node], path, value)
    graph = with_nodes(graph, {node: _with_changes(node, each) for node, each in changes.items()})
    if unbound and is_unedited:
        graph.graph[UNBOUND] = Unbound(parts_of(graph), (*unbound.settings, dict(settings)))
    return graph


def _with_changes(node: Any, changes: dict[str, Any]) -> Any:
    """Evolving operators that get a new language keep those of their seeds that it has.

    A setting that is changed holds for a population's fallback too.
    """
    if isinstance(node, Population) and node.fallback and "fallback" not in changes:
        overruled = dict.fromkeys(changes.keys() & node.fallback.changes.keys())
        changes = changes | {"fallback": node.fallback.replace(**overruled)}
    if "grammar" not in changes or "seeds" in changes or not isinstance(node, Operators):
        return node.replace(**changes)
    changed = node.replace(**changes, seeds=())
    seeds = [node.grammar.parse(seed) if isinstance(seed, str) else seed for seed in node.seeds]
    return changed.replace(seeds=[changed.grammar.format(seed) for seed in seeds if seed in changed.grammar])


def _addressed(graph: Graph, owner: str, path: str) -> tuple[list[Any], str]:
    bases = [node for node in graph if isinstance(node, Population)]
    if path and (named := [node for node in graph if node.name == owner]):
        return named, path
    if owner == "population" and not path:
        return bases, "size"
    if owner == "bias" and not path:
        return bases, "bias"
    if owner == "selection":
        return bases, f"selection.{path}" if path else "selection"
    if owner == "grammar" and not path:
        acting = operators_on_bases(graph)
        if not acting:
            raise InputError(
                "this set-up has no evolving operators to take a grammar; use one that has, like edmonds"
            )
        return acting, "grammar"
    if path:
        known = [node.name for node in graph] + ["budget"]
    else:
        known = ["population", "selection", "bias", "grammar", "rules"]
    raise InputError(unknown("population" if path else "setting", owner, known))


def _changed(owner: Any, changes: Mapping[str, Any], path: str, value: Any) -> dict[str, Any]:
    """The change to one of the owner's settings, after earlier `changes`, that puts the value at this path."""
    key, _, rest = path.partition(".")
    current = changes.get(key, getattr(owner, key, None))
    if key in changes and key in owner.__dataclass_fields__ and current is not None:
        current = owner.__dataclass_fields__[key].metadata.get("read", lambda same: same)(current)
    if not rest:
        # Naming the strategy that is already there keeps its settings.
        same = (
            isinstance(current, Strategy)
            and isinstance(value, str)
            and getattr(current, "name", None) == value
        )
        return {key: current if same else value}
    if isinstance(current, Settings):
        return {key: current.replace(**_changed(current, {}, rest, value))}
    return {key: (current if isinstance(current, dict) and key == "tuning" else {}) | {rest: value}}
