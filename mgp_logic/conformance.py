"""Checks that a domain keeps the contract which the engine, checkpoints and studies rely on."""

import json
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from mgp_logic.errors import InputError, MgpError
from mgp_logic.evolution.evolve import evolve, resume
from mgp_logic.evolution.loop.run import Run
from mgp_logic.evolution.result import Result
from mgp_logic.problems.problem import Problem
from mgp_logic.problems.protocols import ChoosesSetup
from mgp_logic.registry import load, problem_class
from mgp_logic.studies.census.trials import settings_for

GENERATIONS = 4
Check = Callable[[Problem], None]


class ConformanceError(MgpError, AssertionError):
    """A domain breaks its contract. The message has a line for each check that failed."""


def check_domain(problem: Problem) -> list[str]:
    """Try a problem's domain as the engine, checkpoints and studies will use it.

    Args:
        problem: A small problem of the domain. It is given about ten runs of four generations.

    Returns:
        The names of the checks, all of which passed.

    Raises:
        ConformanceError: If any check fails.
    """
    faults = []
    for name, check in _CHECKS.items():
        try:
            check(problem)
        except Exception as error:
            if isinstance(error, ConformanceError):
                cause = str(error)
            else:
                cause = f"{type(error).__name__}: {error}"
            faults.append(f"- {name}: {cause}")
    if faults:
        raise ConformanceError(
            "\n".join([f"{type(problem).__name__} breaks the contract of a domain:", *faults])
        )
    return list(_CHECKS)


def _require(condition: object, fix: str) -> None:
    if not condition:
        raise ConformanceError(fix)


def _run(problem: Problem, generations: int = GENERATIONS, **options: Any) -> Result:
    return evolve(problem, seed=1, generations=generations, stop="budget", progress=False, **options)


def _same(one: Result, other: Result) -> bool:
    logs = [result.log.columns("populations") for result in (one, other)]
    same_course = all(np.array_equal(logs[0][name], logs[1][name], equal_nan=True) for name in logs[0])
    return same_course and (one.terms, one.errors) == (other.terms, other.errors)


def _parts(problem: Problem) -> Iterator[Any]:
    for value in vars(problem.domain).values():
        parts = value.values() if isinstance(value, dict) else [value]
        yield from (part for part in parts if isinstance(part, str) and ":" in part)


def _check_record(problem: Problem) -> None:
    _require(problem.domain.kind, "give the class a `domain`, as in domain = mgp.Domain(kind='mine')")
    _require(
        problem_class(problem.domain.kind) is type(problem), "another class has this kind; choose another"
    )
    _require(isinstance(getattr(problem, "name", None), str), "give each problem a `name`")
    _require(len(set(problem.outputs)) == len(problem.outputs) > 0, "name each of its `outputs` once")
    for part in _parts(problem):
        load(part)
    domain = problem.domain
    _require(
        not domain.result or issubclass(load(domain.result), Result), "`result` must subclass mgp.Result"
    )
    settings_for(problem)
    if isinstance(problem, ChoosesSetup):
        _require(isinstance(problem.default_setup, str), "`default_setup` must be the name of a set-up")


def _check_calls(problem: Problem) -> None:
    spent = _run(problem).fitness_calls
    fix = "an evaluator with `counts_calls` must add to `calls.count`, and stop at `calls.left`"
    _require(spent > 0, fix)
    limit = spent // 2 + 1
    _require(_run(problem, fitness_calls=limit).fitness_calls <= limit, fix)


def _check_scores(problem: Problem) -> None:
    def look(run: Run) -> None:
        for base in run.bases:
            scored = base.members[np.isfinite(base.members["fitness"])]
            _require(
                not np.isnan(scored["error"]).any(),
                "`score` must set the error of each tree that has a fitness",
            )

    result = _run(problem, callback=look)
    _require(result.answers, "no tree had a finite fitness")
    json.dumps(result.to_data())


def _check_repeats(problem: Problem) -> None:
    _require(
        _same(_run(problem), _run(problem)),
        "one seed gave two runs; draw only from the streams that you are given",
    )


def _check_node_numbers(problem: Problem) -> None:
    fix = "the run changed when nodes were renumbered; key caches on trees, or list your nodes in `roots`"
    _require(_same(_run(problem), _run(problem, callback=Run.reclaim)), fix)


def _check_memory(problem: Problem) -> None:
    _require(
        _same(_run(problem), _run(problem, memory=0)),
        "the memory budget changed a result; it may only change what is cached",
    )


def _check_text(problem: Problem) -> None:
    for name, term in _run(problem).terms.items():
        text = problem.format(term)
        is_kept = problem.format(problem.parse(text)) == text
        _require(
            is_kept, f"`parse` does not give back the tree of {name} that `format` wrote as {text[:80]!r}"
        )


def _check_resuming(problem: Problem) -> None:
    data, arrays = problem.to_data()
    try:
        type(problem).from_data(json.loads(json.dumps(data)), arrays)
        given = None
    except InputError:
        # It holds code, so users pass it again.
        given = problem
    with tempfile.TemporaryDirectory() as folder:
        _run(problem, GENERATIONS // 2, out=folder)
        resumed = resume(folder, given, generations=GENERATIONS, progress=False)
    fix = (
        "a resumed run differs; save all of the problem in `to_data`, and the evaluator's state in `snapshot`"
    )
    _require(_same(_run(problem), resumed), fix)


def _check_workers(problem: Problem) -> None:
    import cloudpickle

    copy = cloudpickle.loads(cloudpickle.dumps(problem))
    _require(_same(_run(problem), _run(copy)), "a copy for a worker process gave another run")


def _check_outputs(problem: Problem) -> None:
    result = _run(problem)
    domain = problem.domain
    with tempfile.TemporaryDirectory() as folder:
        for suffix in (".txt", *domain.exporters):
            path = Path(folder, f"result{suffix}")
            result.export(path)
            _require(path.stat().st_size, f"the export to {suffix} is empty")
    if domain.view:
        view = load(domain.view)(result)
        _require(str(view) and json.dumps(view.to_data()), "the view shows nothing")


_CHECKS: dict[str, Check] = {
    "record": _check_record,
    "scores": _check_scores,
    "calls": _check_calls,
    "repeats": _check_repeats,
    "node numbers": _check_node_numbers,
    "memory": _check_memory,
    "text": _check_text,
    "resuming": _check_resuming,
    "workers": _check_workers,
    "outputs": _check_outputs,
}
