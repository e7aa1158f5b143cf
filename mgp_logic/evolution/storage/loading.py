"""A run restored from a checkpoint of any version."""

from typing import Any

import networkx as nx
import numpy as np

import mgp_logic.registry as registry
from mgp_logic.errors import InputError
from mgp_logic.evolution.loop.run import Run
from mgp_logic.evolution.setups.budget import Budget
from mgp_logic.evolution.setups.files import setup_from_data
from mgp_logic.evolution.setups.graph import Graph, with_nodes
from mgp_logic.evolution.setups.nodes import Population
from mgp_logic.evolution.storage.archives import read_archive
from mgp_logic.evolution.storage.saving import COUNTERS, VERSION, holders_of, layout_of
from mgp_logic.files import AnyPath
from mgp_logic.operators.outcomes import CHANGED, INVALID, OUTCOMES
from mgp_logic.own_code import is_shipped
from mgp_logic.problems.problem import Arrays, Calls, Problem
from mgp_logic.problems.protocols import KeepsScores, ReplacesSymbols
from mgp_logic.terms.term import Symbol


def load_run(path: AnyPath, given: "Problem | Graph | None" = None, jobs: Any = None, **budget: Any) -> Run:
    """`given` stands in for a problem or graph that holds Python code, which is never saved."""
    data, groups = read_archive(path, VERSION)
    graph: Graph = given.copy() if isinstance(given, nx.DiGraph) else _saved_graph(path, data, groups, given)
    graph.graph["budget"] = Budget(**data["budget"]).overridden(**budget)
    run = Run(graph, data["seed"], jobs)
    run.calls_to_catch_up = data.get("catch_up", 0)
    _replace_symbols(run, data, groups)
    if layout_of(run) != data["layout"] or (given is not None and not _same_problems(run, groups)):
        raise InputError(
            "it was saved with another problem or graph; pass the one that the run began with", path
        )
    if data["counters"]["generation"] >= 0:
        if data["version"] == 1:
            _upgrade(run, data, groups)
        run.parts.calls.count, run.parts.calls.to_solution = data["calls"]
        for name, holder in holders_of(run).items():
            holder.restore(groups[name])
        run.ancestry.restore(groups.get("ancestry", {}))
        for name in COUNTERS:
            setattr(run, name, data["counters"][name])
        run.parts.ids.issued = data["ids"]
        run.stream.state = data["stream"]
        run.count_probes()
        _score_again(run)
    return run


def _replace_symbols(run: Run, data: dict[str, Any], groups: dict[str, Arrays]) -> None:
    """Put the saved trees into today's symbols, for the problems that say how."""
    holders, layouts = data["layout"]
    if holders != sorted(holders_of(run)):
        return
    for problem, saved in zip(run.parts.evaluators, data["problems"], strict=True):
        store = next(base.store for base in run.bases if base.problem is problem)
        number = run.parts.stores.index(store)
        if saved["kind"] != problem.kind or not isinstance(problem, ReplacesSymbols):
            continue
        stand_ins = problem.stand_ins(saved["data"], [Symbol(*each) for each in layouts[number]])
        layouts[number] = [list(symbol) for symbol in store.symbols]
        if f"store {number}" in groups:
            nodes = groups[f"store {number}"]
            nodes["symbols"] = np.array([store.numbers[each] for each in stand_ins])[nodes["symbols"]]


def _score_again(run: Run) -> None:
    """Code from outside this package may have changed since the run was saved, so its scores are not trusted."""
    calls = run.parts.calls
    bases = run.bases
    foreign = [base for base in bases if base.counts_calls or not is_shipped(type(base.problem).__module__)]
    # No time limit applies meanwhile.
    calls_to_catch_up = run.calls_to_catch_up
    run.calls_to_catch_up = Calls.limit
    changed = run.score_again([base for base in foreign if not _keeps_scores(base.evaluator)])
    run.calls_to_catch_up = calls_to_catch_up
    if changed:
        for base in changed:
            base.front.forget_progress()
        run.log.forget_scores([run.breeding.index(base) for base in foreign])
        run.ancestry.forget_ancestors()
        run.cpu_to_solution = None
        run.review()
        calls.to_solution = calls.count if run.solved else None


def _keeps_scores(evaluator: object) -> bool:
    return isinstance(evaluator, KeepsScores) and evaluator.keeps_scores


def _upgrade(run: Run, data: dict[str, Any], groups: dict[str, Arrays]) -> None:
    """Version 1 had no restarts, and did not count fitness calls; the edges' history says what was scored."""
    bases = run.bases
    history = groups["history"]
    totals = history["run"].reshape(-1, 3)
    edges = history["edges"].reshape(-1, 3 + len(OUTCOMES))
    scored = np.zeros((len(totals), len(run.edges)))
    scored[edges[:, 0], edges[:, 1]] = edges[:, 2 + CHANGED] + edges[:, 2 + INVALID]
    scored = np.maximum.accumulate(scored)[:, [edge.target in bases for edge in run.edges]]
    calls = scored.sum(axis=1) + sum(base.spec.size for base in bases)
    history["run"] = np.column_stack((totals, calls)).ravel()
    data["calls"] = [int(calls[-1]), None]
    data["counters"]["idle_generations"] = 0
    for base in bases:
        groups[f"population {base.name}"]["attempt"] = base.snapshot()["attempt"]


def _same_problems(run: Run, groups: dict[str, Arrays]) -> bool:
    return all(
        np.array_equal(array, groups[f"problem {number}"].get(name, ()))
        for number, problem in enumerate(run.parts.evaluators)
        for name, array in problem.to_data()[1].items()
    )


def _saved_graph(
    path: AnyPath, data: dict[str, Any], groups: dict[str, Arrays], given: Problem | None
) -> Graph:
    if data["setup"] is None or (given is not None and len(data["problems"]) > 1):
        raise InputError(
            "its set-up holds Python code; pass the graph again, as mgp.resume(folder, graph)", path
        )
    listed = [
        given or problem_class(saved["kind"], path).from_data(saved["data"], groups[f"problem {number}"])
        for number, saved in enumerate(data["problems"])
    ]
    graph = setup_from_data(data["setup"])
    graph.name = data["name"]
    bases = [node for node in graph if isinstance(node, Population)]
    return with_nodes(
        graph, {node: node.replace(problem=listed[data["problem_of"][node.name]]) for node in bases}
    )


def problem_class(kind: str, path: AnyPath) -> type[Problem]:
    found: type[Problem] | None = registry.problem_class(kind)
    if found is None:
        raise InputError(
            f"its problem is of the kind {kind!r}; pass it again, as mgp.resume(folder, problem)", path
        )
    return found
