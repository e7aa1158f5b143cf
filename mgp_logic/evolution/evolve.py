"""The generation loop, and what surrounds it: the choice of set-up, Ctrl-C, progress and checkpoints."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import networkx as nx

from mgp_logic.errors import FitnessError, InputError
from mgp_logic.evolution.checkpoints import FILE, Checkpoints, load_run
from mgp_logic.evolution.graph import UNBOUND, Graph, budget_of, check_graph, configure, with_nodes
from mgp_logic.evolution.population_state import Interrupted
from mgp_logic.evolution.populations import Population
from mgp_logic.evolution.progress import progress_bar
from mgp_logic.evolution.result import Result
from mgp_logic.evolution.run import Run
from mgp_logic.evolution.setup_files import setup_for
from mgp_logic.files import AnyPath, holding
from mgp_logic.interrupts import deferring_interrupts
from mgp_logic.problems.loading import load_problem
from mgp_logic.problems.problem import Problem

Callback = Callable[[Run], object]


def evolve(
    problem: "Problem | AnyPath | Graph",
    setup: "AnyPath | Graph | None" = None,
    *,
    seed: int | None = None,
    settings: Mapping[str, Any] | None = None,
    callback: Callback | None = None,
    progress: bool | None = None,
    out: AnyPath | None = None,
    **options: Any,
) -> Result:
    """Run a set-up on a problem, or run a graph whose populations have their problems.

    `options` are `population`, `selection`, `grammar`, `rules` and the fields of `Budget`; `settings` reaches
    any other, as in `configure`. `callback(run)` follows every generation, and ends the run by returning
    True. `progress` forces the bar on or off. `out` is a folder to save the run in as it goes, for `resume`.
    Ctrl-C ends the run and returns the best so far.

    >>> from mgp_logic import majority
    >>> evolve(majority(3), "gp", seed=1).solved
    True
    """
    run = Run(prepare(problem, setup, settings, **options), seed)
    if out is None:
        return finish(run, [callback] if callback else [], progress)
    with holding(out) as folder:
        checkpoints = Checkpoints(folder)
        checkpoints.start(run)
        return _finish_saving(run, checkpoints, callback, progress)


def resume(
    folder: AnyPath,
    problem: "Problem | Graph | None" = None,
    *,
    callback: Callback | None = None,
    progress: bool | None = None,
    **budget: Any,
) -> Result:
    """Continue the run that `out` saved, exactly as if it had never stopped. Limits in `budget` are totals.

    Python code is never saved, so pass the problem or the graph again if it holds any.
    """
    if not Path(folder, FILE).is_file():
        raise InputError(f"there is no {FILE} here; name a folder that a run made with --out", folder)
    with holding(folder) as path:
        return _finish_saving(load_run(path / FILE, problem, **budget), Checkpoints(path), callback, progress)


def _finish_saving(
    run: Run, checkpoints: Checkpoints, callback: Callback | None, progress: bool | None
) -> Result:
    result = finish(run, [checkpoints, callback] if callback else [checkpoints], progress)
    checkpoints.end(run, result)
    return result


def prepare(
    problem: "Problem | AnyPath | Graph",
    setup: "AnyPath | Graph | None" = None,
    settings: Mapping[str, Any] | None = None,
    **options: Any,
) -> Graph:
    """The graph that `evolve` would run, with its problem and budget."""
    if isinstance(problem, nx.Graph):
        if setup is not None:
            raise InputError("a graph is a set-up already; pass a problem and a set-up, or the graph alone")
        graph: Graph = problem
        check_graph(graph)
    else:
        problem = problem if isinstance(problem, Problem) else load_problem(problem)
        graph = setup_for(problem, setup)
        vacant = [node for node in graph if isinstance(node, Population) and node.problem is None]
        if not vacant:
            raise InputError(
                f"every population of the set-up has its own problem, so none is left for {problem.name}"
            )
        graph = with_nodes(graph, {node: node.replace(problem=problem) for node in vacant})
    flags = {key: options.pop(key, None) for key in ("rules", "grammar", "population", "selection")}
    graph = configure(
        graph, {key: value for key, value in flags.items() if value is not None} | dict(settings or {})
    )
    graph.graph["budget"] = budget_of(graph).overridden(**options)
    graph.graph.pop(UNBOUND, None)
    return graph


def finish(run: Run, callbacks: Sequence[Callback] = (), progress: bool | None = None) -> Result:
    """Take a new or restored run to its end."""
    deferred = deferring_interrupts(lambda: setattr(run, "interrupted", True), lambda: run.generation > 0)
    with deferred, progress_bar(run, progress) as show:
        try:
            while run.generation < 0 or not run.stop_reason:
                run.step() if run.generation >= 0 else run.found()
                show()
                if True in [callback(run) for callback in callbacks]:
                    return run.result(run.stop_reason or "callback")
        except Interrupted:
            run.cut()
        except FitnessError as error:
            error.result = run.result("fitness_error")
            raise
        return run.result()
