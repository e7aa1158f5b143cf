"""From a problem, a set-up and a caller's settings to the graph that runs."""

from collections.abc import Mapping
from typing import Any

import networkx as nx

from mgp_logic.errors import InputError
from mgp_logic.evolution.setups.checks import check_graph
from mgp_logic.evolution.setups.configure import configure
from mgp_logic.evolution.setups.files import setup_for
from mgp_logic.evolution.setups.graph import Graph, budget_of, with_nodes
from mgp_logic.evolution.setups.nodes import Population
from mgp_logic.files import AnyPath
from mgp_logic.problems.loading import load_problem
from mgp_logic.problems.problem import Problem


def prepare(
    problem: "Problem | AnyPath | Graph",
    setup: "AnyPath | Graph | None" = None,
    settings: Mapping[str, Any] | None = None,
    **options: Any,
) -> Graph:
    """The graph that `evolve` would run, with its problem and budget."""
    if settings is not None and not (
        isinstance(settings, Mapping) and all(isinstance(key, str) for key in settings)
    ):
        raise InputError(f"settings are a dictionary such as {{'base.size': 100}}, not {settings!r}")
    flags = {key: options.pop(key, None) for key in ("rules", "grammar", "population", "selection")}
    changes = {key: value for key, value in flags.items() if value is not None} | dict(settings or {})
    if isinstance(problem, nx.Graph):
        if setup is not None:
            raise InputError("a graph is a set-up already; pass a problem and a set-up, or the graph alone")
        graph: Graph = problem
        check_graph(graph)
    else:
        if not isinstance(problem, Problem):
            problem = load_problem(problem)
        graph = setup_for(problem, setup, "grammar" in changes)
        vacant = [node for node in graph if isinstance(node, Population) and node.problem is None]
        if not vacant:
            raise InputError(
                f"every population of the set-up has its own problem, so none is left for {problem.name}"
            )
        graph = with_nodes(graph, {node: node.replace(problem=problem) for node in vacant})
    graph = configure(graph, changes)
    # A limit replaces the set-up's `give_up`, but not one that was given beside it.
    options.setdefault("give_up", changes.get("budget.give_up"))
    graph.graph["budget"] = budget_of(graph).overridden(**options)
    return graph
