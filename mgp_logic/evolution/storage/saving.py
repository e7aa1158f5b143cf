"""A run's whole state as an archive. docs/guides/checkpoints.md describes the format."""

from pathlib import Path
from typing import Any

from mgp_logic.errors import InputError
from mgp_logic.evolution.loop.run import Run
from mgp_logic.evolution.setups.files import setup_to_data
from mgp_logic.evolution.setups.graph import with_nodes
from mgp_logic.evolution.setups.nodes import Population
from mgp_logic.evolution.storage.archives import read_archive, write_archive
from mgp_logic.files import AnyPath
from mgp_logic.problems.problem import Arrays

VERSION = 2
COUNTERS = ("generation", "offspring", "seconds", "cpu_seconds", "cpu_to_solution", "idle_generations")


def note_cut(run: Run, path: Path) -> None:
    """A run that ended within a generation cannot be saved. The last checkpoint learns how far it got."""
    data, groups = read_archive(path, VERSION)
    write_archive(path, data | {"catch_up": max(run.fitness_calls, run.calls_to_catch_up)}, groups)


def holders_of(run: Run) -> dict[str, Any]:
    """Everything that has `snapshot` and `restore`."""
    holders: dict[str, Any] = {"history": run.log}
    for number, store in enumerate(run.parts.stores):
        holders[f"store {number}"] = store
    for number, evaluator in enumerate(run.parts.evaluators.values()):
        holders[f"domain {number}"] = evaluator
    for front in run.parts.fronts:
        holders[f"front {front.name}"] = front
    for population in run.populations:
        holders[f"population {population.name}"] = population
    for edge in run.edges:
        holders[f"edge {edge.source.name} to {edge.target.name}"] = edge
    return holders


def layout_of(run: Run) -> Any:
    """What a graph must match, to take over a saved state."""
    return [
        sorted(holders_of(run)),
        [[list(symbol) for symbol in store.symbols] for store in run.parts.stores],
    ]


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
        run.reclaim()
        groups |= {name: holder.snapshot() for name, holder in holders_of(run).items()}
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
        "problem_of": {population.spec.name: listed.index(population.problem) for population in run.bases},
        "layout": layout_of(run),
        "counters": {name: getattr(run, name) for name in COUNTERS},
        "calls": [run.parts.calls.count, run.parts.calls.to_solution],
        "catch_up": run.calls_to_catch_up,
        "ids": run.parts.ids.issued,
        "stream": run.stream.state,
    }
    write_archive(path, data, groups)
