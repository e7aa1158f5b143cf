"""A run saved in a folder as it goes, and restored from it. docs/guides/checkpoints.md describes the format."""

import dataclasses
import json
import logging
import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np

import mgp_logic.registry as registry
from mgp_logic.errors import InputError
from mgp_logic.evolution.loop.run import Run
from mgp_logic.evolution.result import Result, is_run_report
from mgp_logic.evolution.setups.budget import Budget
from mgp_logic.evolution.setups.files import setup_from_data, setup_to_data
from mgp_logic.evolution.setups.graph import Graph, with_nodes
from mgp_logic.evolution.setups.nodes import Population
from mgp_logic.evolution.storage.archives import read_archive, write_archive
from mgp_logic.files import AnyPath, write_whole
from mgp_logic.operators.outcomes import CHANGED, INVALID, OUTCOMES
from mgp_logic.problems.problem import Arrays, Calls, Problem
from mgp_logic.terms.term import Symbol

VERSION = 2
FILE = "checkpoint.npz"
# Saves are this many seconds apart, or further if they would take more than a twentieth of the time.
INTERVAL = 2.0
_COUNTERS = ("generation", "offspring", "seconds", "cpu_seconds", "cpu_to_solution", "idle_generations")


class FailedWrites:
    """A full disk must not cost the search too, so a file that cannot be written only gives a warning, once."""

    def __init__(self) -> None:
        self._told: set[str] = set()

    @contextmanager
    def survived(self) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            if str(error) not in self._told:
                logging.getLogger("mgp_logic").warning("mgp: %s. The last checkpoint stands.", error)
            self._told.add(str(error))


class Checkpoints:
    """Call it after each generation; it saves when that is due."""

    def __init__(self, folder: Path):
        self.folder = folder
        self._due = 0.0
        self._failed_writes = FailedWrites()

    def start(self, run: Run) -> None:
        taken = [name for name in (FILE, "result.json") if (self.folder / name).exists()]
        if taken:
            fix = f"continue it with `mgp resume {self.folder}`, or choose another folder"
            raise InputError(f"it already holds a run ({taken[0]}); {fix}", self.folder)
        save_run(run, self.folder / FILE)

    def __call__(self, run: Run) -> None:
        if time.monotonic() >= self._due:
            begun = time.monotonic()
            with self._failed_writes.survived():
                save_run(run, self.folder / FILE)
            self._due = time.monotonic() + max(INTERVAL, 20 * (time.monotonic() - begun))

    def with_reported_answers(self, result: Result) -> Result:
        """If the run has not gone on since it ended, its problems may keep what it reported then."""
        try:
            stored = json.loads((self.folder / "result.json").read_bytes())
            if stored["offspring"] != result.offspring:
                return result
            reported = {
                name: (stored["formulas"][name], stored["errors"][name], stored["details"].get(name, {}))
                for name in result.answers
            }
        except (OSError, ValueError, LookupError, TypeError):
            return result
        answers = {
            name: result.problems[name].reopen(result.answers[name], *reported[name]) for name in reported
        }
        return dataclasses.replace(result, answers=answers)

    def end(self, run: Run, result: Result) -> None:
        with self._failed_writes.survived():
            if run.torn:
                _note_cut(run, self.folder / FILE)
            else:
                save_run(run, self.folder / FILE)
            write_whole(self.folder / "result.json", json.dumps(result.to_data(), indent=1))
            report = self.folder / "report.html"
            if is_run_report(report) or not os.path.lexists(report):
                result.save_report(report)


def _note_cut(run: Run, path: Path) -> None:
    """A run that ended within a generation cannot be saved. The last checkpoint learns how far it got."""
    data, groups = read_archive(path, VERSION)
    write_archive(path, data | {"catch_up": max(run.fitness_calls, run.calls_to_catch_up)}, groups)


def _holders(run: Run) -> dict[str, Any]:
    """Everything that has `snapshot` and `restore`."""
    return {
        "history": run.log,
        **{f"store {number}": store for number, store in enumerate(run.parts.stores)},
        **{f"domain {number}": evaluator for number, evaluator in enumerate(run.parts.evaluators.values())},
        **{f"front {front.name}": front for front in run.parts.fronts},
        **{f"population {population.name}": population for population in run.populations},
        **{f"edge {edge.source.name} to {edge.target.name}": edge for edge in run.parts.edges},
    }


def _layout(run: Run) -> Any:
    """What a graph must match, to take over a saved state."""
    return [sorted(_holders(run)), [[list(symbol) for symbol in store.symbols] for store in run.parts.stores]]


def _seeds_to_save(node: Any, has_begun: bool) -> list[str]:
    """Seeds have done their work once a run has begun, but an admission may still protect those of operators."""
    if not isinstance(node, Population):
        return [seed if isinstance(seed, str) else node.grammar.format(seed) for seed in node.seeds]
    problem = node.problem
    if has_begun or not problem:
        return []
    return [problem.format(problem.parse(seed)) for seed in node.seeds]


def _describe_setup(run: Run) -> dict[str, Any] | None:
    """None if it holds Python code."""
    seeds = {
        node: _seeds_to_save(node, run.generation >= 0) for node in run.graph if getattr(node, "seeds", ())
    }
    graph = with_nodes(run.graph, {node: node.replace(seeds=texts) for node, texts in seeds.items()})
    try:
        setup = setup_to_data(graph)
    except InputError:
        return None
    for settings in setup["populations"].values():
        del settings["problem"]
    return setup


def save_run(run: Run, path: AnyPath) -> None:
    """Write the run's whole state, between generations."""
    listed = list(run.parts.evaluators)
    saved = [problem.to_data() for problem in listed]
    groups: dict[str, Arrays] = {f"problem {number}": arrays for number, (_, arrays) in enumerate(saved)}
    if run.generation >= 0:
        for store in run.parts.stores:
            run.reclaim(store)
        groups |= {name: holder.snapshot() for name, holder in _holders(run).items()}
        groups["ancestry"] = run.ancestry.snapshot()
    data = {
        "version": VERSION,
        "seed": run.seed,
        "name": run.graph.name,
        "setup": _describe_setup(run),
        "budget": run.budget.to_data(),
        "problems": [
            {"kind": each.kind, "data": data} for each, (data, _) in zip(listed, saved, strict=True)
        ],
        "problem_of": {
            population.spec.name: listed.index(population.problem) for population in run.parts.bases
        },
        "layout": _layout(run),
        "counters": {name: getattr(run, name) for name in _COUNTERS},
        "calls": [run.parts.calls.count, run.parts.calls.to_solution],
        "catch_up": run.calls_to_catch_up,
        "ids": run.parts.ids.issued,
        "stream": run.stream.state,
    }
    write_archive(path, data, groups)


def load_run(path: AnyPath, given: "Problem | Graph | None" = None, jobs: Any = None, **budget: Any) -> Run:
    """`given` stands in for a problem or graph that holds Python code, which is never saved."""
    data, groups = read_archive(path, VERSION)
    graph: Graph = given.copy() if isinstance(given, nx.DiGraph) else _saved_graph(path, data, groups, given)
    graph.graph["budget"] = Budget(**data["budget"]).overridden(**budget)
    run = Run(graph, data["seed"], jobs)
    run.calls_to_catch_up = data.get("catch_up", 0)
    _replace_symbols(run, data, groups)
    if _layout(run) != data["layout"] or (given is not None and not _same_problems(run, groups)):
        raise InputError(
            "it was saved with another problem or graph; pass the one that the run began with", path
        )
    if data["counters"]["generation"] >= 0:
        if data["version"] == 1:
            _upgrade(run, data, groups)
        run.parts.calls.count, run.parts.calls.to_solution = data["calls"]
        for name, holder in _holders(run).items():
            holder.restore(groups[name])
        run.ancestry.restore(groups.get("ancestry", {}))
        for name in _COUNTERS:
            setattr(run, name, data["counters"][name])
        run.parts.ids.issued = data["ids"]
        run.stream.state = data["stream"]
        run.count_probes()
        _score_again(run)
    return run


def _replace_symbols(run: Run, data: dict[str, Any], groups: dict[str, Arrays]) -> None:
    """Put the saved trees into today's symbols, for the problems that say how."""
    holders, layouts = data["layout"]
    if holders != sorted(_holders(run)):
        return
    for problem, saved in zip(run.parts.evaluators, data["problems"], strict=True):
        store = next(base.store for base in run.parts.bases if base.problem is problem)
        number = run.parts.stores.index(store)
        if saved["kind"] != problem.kind:
            continue
        stand_ins = problem.stand_ins(saved["data"], [Symbol(*each) for each in layouts[number]])
        if stand_ins is None:
            continue
        layouts[number] = [list(symbol) for symbol in store.symbols]
        if f"store {number}" in groups:
            nodes = groups[f"store {number}"]
            nodes["symbols"] = np.array([store.numbers[each] for each in stand_ins])[nodes["symbols"]]


def _score_again(run: Run) -> None:
    """Code from outside this package may have changed since the run was saved, so its scores are not trusted."""
    calls = run.parts.calls
    bases = run.parts.bases
    foreign = [
        base
        for base in bases
        if base.evaluator.counts_calls or not type(base.problem).__module__.startswith("mgp_logic.")
    ]
    # No time limit applies meanwhile.
    calls_to_catch_up = run.calls_to_catch_up
    run.calls_to_catch_up = Calls.limit
    changed = run.score_again([base for base in foreign if not base.evaluator.keeps_scores])
    run.calls_to_catch_up = calls_to_catch_up
    if changed:
        for base in changed:
            base.front.forget_progress()
        run.log.forget_scores([run.breeding.index(base) for base in foreign])
        run.ancestry.forget_ancestors()
        run.cpu_to_solution = None
        run.review()
        calls.to_solution = calls.count if run.solved else None


def _upgrade(run: Run, data: dict[str, Any], groups: dict[str, Arrays]) -> None:
    """Version 1 had no restarts, and did not count fitness calls; the edges' history says what was scored."""
    bases = run.parts.bases
    history = groups["history"]
    totals = history["run"].reshape(-1, 3)
    edges = history["edges"].reshape(-1, 3 + len(OUTCOMES))
    scored = np.zeros((len(totals), len(run.parts.edges)))
    scored[edges[:, 0], edges[:, 1]] = edges[:, 2 + CHANGED] + edges[:, 2 + INVALID]
    scored = np.maximum.accumulate(scored)[:, [edge.target in bases for edge in run.parts.edges]]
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
