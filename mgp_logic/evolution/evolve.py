"""The two ways in: `evolve` starts a run, and `resume` continues one."""

import functools
import inspect
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any, Literal

import networkx as nx

from mgp_logic.errors import FitnessError, InputError, unknown
from mgp_logic.evolution.loop.finish import Callback, finish
from mgp_logic.evolution.loop.replay import defer_ancestry_if_fast
from mgp_logic.evolution.loop.run import Run
from mgp_logic.evolution.result import Result
from mgp_logic.evolution.setups.budget import Budget
from mgp_logic.evolution.setups.graph import Graph, with_functions
from mgp_logic.evolution.setups.nodes import Named, RuleSource
from mgp_logic.evolution.setups.preparation import prepare
from mgp_logic.evolution.storage.checkpoints import FILE, Checkpoints
from mgp_logic.evolution.storage.loading import load_run
from mgp_logic.evolution.strategies.bases import Selection, SelectionFunction
from mgp_logic.files import AnyPath, holding
from mgp_logic.languages.language import Language
from mgp_logic.problems.loading import load_problem
from mgp_logic.problems.problem import Problem
from mgp_logic.workers.jobs import Jobs


def evolve(
    problem: "Problem | AnyPath | Graph",
    setup: "AnyPath | Graph | None" = None,
    *,
    seed: int | None = None,
    functions: Sequence[str] | None = None,
    population: int | None = None,
    selection: Named | Selection | SelectionFunction | None = None,
    grammar: AnyPath | Language | None = None,
    rules: RuleSource | Sequence[RuleSource] | None = None,
    settings: Mapping[str, Any] | None = None,
    generations: int | None = None,
    offspring: int | None = None,
    fitness_calls: int | None = None,
    time_limit: float | None = None,
    cpu_limit: float | None = None,
    stop: Literal["first", "shrink", "stall", "budget"] | None = None,
    jobs: Jobs = None,
    callback: Callback | None = None,
    progress: bool | None = None,
    out: AnyPath | None = None,
    **budget: float | None,
) -> Result:
    """Search for the best tree. Ctrl-C ends the run, and returns the best so far.

    >>> from mgp_logic import majority
    >>> evolve(majority(3), "gp", seed=1).solved
    True

    Args:
        problem: A problem, its name or file, or a graph whose populations have their problems.
        setup: A shipped set-up's name, a TOML file or a graph. By default, our best for the kind of problem.
        seed: The same seed gives the same run. By default one is drawn, and the result has it.
        functions: What trees are made of, such as `["and", "or", "not"]`.
        population: The number of trees for each output.
        selection: How their parents are chosen.
        grammar: The language of the evolving operators that act on them.
        rules: Rule files and Python primitives that operators may name.
        settings: Any other setting, as for `configure`, such as `{"base.max_size": 50}`.
        generations: Stop after this many generations. Any limit given here replaces all of the set-up's.
        offspring: Stop with the generation that reaches this many children.
        fitness_calls: Score at most this many trees.
        time_limit: Stop after this many seconds of search on the clock.
        cpu_limit: Stop after this many CPU seconds of search, with those of its workers.
        stop: End at the first solution, when it no longer shrinks, or only with the budget. See `Budget`.
        jobs: The processes that call a Python fitness, or search for proofs: a count, -1 for one per core, or a
            Dask cluster, client or address. With a fitness that is not noisy, the run is the same as with one job.
        callback: Called with the `Run` after every generation. It ends the run by returning True.
        progress: Whether to show a progress bar. By default it is shown on a terminal.
        out: A folder to save the run in as it goes, for `resume`.
        **budget: The other fields of `Budget`.

    Returns:
        The best trees of the whole run, and its history.

    Raises:
        InputError: If a setting cannot be used, before any search.
        FitnessError: If a Python fitness or operator fails. Its `result` is the best so far.
    """
    for key in budget.keys() - Budget.__dataclass_fields__.keys():
        known = [*inspect.signature(evolve).parameters, *Budget.__dataclass_fields__]
        raise InputError(unknown("setting", key, set(known) - {"budget"}))
    if functions is not None:
        problem = _with_functions(problem, functions)
    graph = prepare(
        problem,
        setup,
        settings,
        population=population,
        selection=selection,
        grammar=grammar,
        rules=rules,
        generations=generations,
        offspring=offspring,
        fitness_calls=fitness_calls,
        time_limit=time_limit,
        cpu_limit=cpu_limit,
        stop=stop,
        **budget,
    )
    run = Run(graph, seed, jobs)
    if out is None:
        return finish(run, [callback or functools.partial(defer_ancestry_if_fast, finish)], progress)
    with holding(out) as folder:
        checkpoints = Checkpoints(folder)
        checkpoints.start(run)
        return _finish_saving(run, checkpoints, callback, progress)


def resume(
    folder: AnyPath,
    problem: "Problem | AnyPath | Graph | None" = None,
    *,
    jobs: Jobs = None,
    callback: Callback | None = None,
    progress: bool | None = None,
    **budget: float | str | None,
) -> Result:
    """Continue a saved run, exactly as if it had never stopped.

    Args:
        folder: What was given to `evolve` as `out`.
        problem: The problem or the graph again, if it holds Python code, which is never saved. The stored trees
            are then scored again, so every score is that of the code given here.
        jobs: As for `evolve`.
        callback: As for `evolve`.
        progress: As for `evolve`.
        **budget: Fields of `Budget`. Limits are totals, which count what was already spent.

    Returns:
        The best trees of the whole run, and its history.

    Raises:
        InputError: If the folder holds no run, or one of another problem or graph.
        FitnessError: If a Python fitness or operator fails.
    """
    if not Path(folder, FILE).is_file():
        raise InputError(f"there is no {FILE} here; name a folder that a run made with --out", folder)
    given = load_problem(problem) if isinstance(problem, str | PathLike) else problem
    with holding(folder) as path:
        return _finish_saving(
            load_run(path / FILE, given, jobs, **budget), Checkpoints(path), callback, progress
        )


def _with_functions(problem: "Problem | AnyPath | Graph", functions: Sequence[str]) -> "Problem | Graph":
    if isinstance(functions, str):
        functions = functions.split(",")
    if isinstance(problem, Problem):
        return problem.with_functions(functions)
    if not isinstance(problem, nx.Graph):
        return load_problem(problem, functions=functions)
    return with_functions(problem, functions)


def _finish_saving(
    run: Run, checkpoints: Checkpoints, callback: Callback | None, progress: bool | None
) -> Result:
    callbacks: list[Callback] = [checkpoints]
    if callback:
        callbacks.append(callback)
    try:
        result = finish(run, callbacks, progress)
    except FitnessError as error:
        checkpoints.end(run, error.result)
        raise
    result = checkpoints.with_reported_answers(result)
    checkpoints.end(run, result)
    return result
