"""Ancestry on demand, for runs so fast that recording it would show in their speed.

Recording adds a tenth to a fifth to what standard GP spends on a Boolean child. Such a run records
nothing, and is made again from its seed if someone asks for its explanation, which is the same either way.
"""

import functools
import weakref
from collections.abc import Callable

import numpy as np

from mgp_logic.compiled.arrays import Floats
from mgp_logic.errors import InputError
from mgp_logic.evolution.explanation.ancestry import Recording
from mgp_logic.evolution.loop.run import Run
from mgp_logic.evolution.result import Result
from mgp_logic.evolution.settings import Settings
from mgp_logic.evolution.setups.graph import Graph
from mgp_logic.own_code import is_shipped

# A run is timed over this many generations, and is fast if a tree took less than so many CPU seconds.
TIMED_GENERATIONS = 2
FAST_TREE = 6e-6
Finish = Callable[[Run], Result]


def defer_ancestry_if_fast(finish: Finish, run: Run) -> None:
    """A callback for a run that has no other, since another might change it. `finish` takes a run to its end."""
    if run.generation == TIMED_GENERATIONS:
        trees = run.offspring + sum(base.spec.size for base in run.parts.bases)
        if run.cpu_seconds < FAST_TREE * trees and _surely_repeats(run):
            run.ancestry.defer(functools.partial(_replay_of, finish, weakref.proxy(run)))


def _surely_repeats(run: Run) -> bool:
    """Whether it runs none of the user's code, which might be noisy, or be edited meanwhile."""
    strategies = [part for node in run.graph for part in vars(node).values() if isinstance(part, Settings)]
    return (
        all(is_shipped(type(part).__module__) for part in (*run.parts.evaluators, *strategies))
        and not any(base.counts_calls for base in run.bases)
        and not any(edge.source.functions or edge.source.spec.rules.functions for edge in run.parts.edges)
    )


def _replay_of(finish: Finish, run: Run) -> Callable[[], Recording]:
    """A last generation that was cut short is cut at the same fitness call."""
    graph = run.graph.copy()
    calls = run.fitness_calls if run.is_mid_generation else None
    graph.graph["budget"] = run.budget.for_replay(run.generation + run.is_mid_generation, calls)
    return functools.partial(_replay, finish, graph, run.seed, run.log.columns("populations")["mean"])


def _replay(finish: Finish, graph: Graph, seed: int, means: Floats) -> Recording:
    again = finish(Run(graph, seed))
    if again.stop_reason == "interrupted":
        raise KeyboardInterrupt
    if not np.array_equal(again.log.columns("populations")["mean"][: len(means)], means, equal_nan=True):
        raise InputError(
            "the run no longer repeats, so its ancestry cannot be found; "
            "make it again with out=FOLDER, which records the ancestry as it goes"
        )
    return again.provenance.recording
