"""Controls, which take one explanation away from an arm, and the check that a sweep changes something."""

import hashlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from mgp_logic.errors import InputError
from mgp_logic.evolution.loop.run import Run
from mgp_logic.evolution.populations.operators import OperatorState
from mgp_logic.evolution.setups.graph import Graph, operators_on_bases, with_nodes

CONTROLS: dict[str, dict[str, Any]] = {
    "shuffled": {"shuffle_credit": True},
    "frozen": {"frozen": True},
    "redrawn": {"immigrants": 1.0, "admission": "generational", "elitism": 0, "frozen": False},
    "size-matched": {"init": "size"},
}
_SAMPLE = 2000
_SIZES_TRIED = 8


def studied_populations(run: Run) -> list[OperatorState]:
    specs = operators_on_bases(run.graph)
    return [population for population in run.operators if population.spec in specs]


def controlled(graph: Graph, control: str, size: int | None = None) -> Graph:
    changes = dict(CONTROLS[control])
    if control == "size-matched":
        changes["init_size"] = size
    return with_nodes(graph, {node: node.replace(**changes) for node in operators_on_bases(graph)})


def with_first_operators(graph: Graph) -> Run:
    """A run with its first operators and no formulas. Whatever cannot be assembled is an `InputError`."""
    run = Run(graph, 0)
    for population in run.populations:
        if population not in run.bases:
            population.initialise()
    return run


def matched_size(graphs: Sequence[Graph]) -> int:
    """The size nearest to the mean of the first graph's operators, of those that every graph can draw."""
    breeding = studied_populations(with_first_operators(graphs[0]))
    mean = float(np.mean([population.random_members(_SAMPLE)["size"].mean() for population in breeding]))
    sizes = sorted(range(1, round(mean) + _SIZES_TRIED), key=lambda size: abs(size - mean))
    for size in sizes[:_SIZES_TRIED]:
        try:
            for graph in graphs:
                with_first_operators(controlled(graph, "size-matched", size))
        except InputError:
            continue
        return size
    raise InputError(f"the arms share no size of operator near {mean:.0f}; set matched_size")


def digest_of_draws(graph: Graph) -> bytes:
    """A digest of operators that the graph draws and breeds from one seed.

    Weights reach a run in no other way, so two weightings with the same digest are one arm.
    """
    run = with_first_operators(graph)
    digest = hashlib.sha256()
    for population in studied_populations(run):
        draws = population.spec.immigrants or len(population.spec.seeds) < population.spec.size
        if draws:
            members = population.random_members(_SAMPLE)
        else:
            members = np.resize(population.members, _SAMPLE)
        roots = members["root"].copy()
        digest.update(population.store.nodes["digest"][roots].tobytes())
        for edge in run.edges:
            if edge.target is population and not population.spec.frozen:
                makers = edge.source.members["root"]
                makers = makers[makers > 0]
                if len(makers):
                    made = edge.machine.apply(np.resize(makers, _SAMPLE), roots, roots[::-1].copy())
                    digest.update(population.store.nodes["digest"][made.children].tobytes())
    return digest.digest()
