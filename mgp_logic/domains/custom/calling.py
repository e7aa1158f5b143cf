"""Calls to a fitness function, and checks of what it returns. Worker processes import this, so it is light."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from mgp_logic.clocks import counting_programs
from mgp_logic.errors import Rejected
from mgp_logic.terms.term import Term
from mgp_logic.workers.noise import separate_noise

Fitness = Callable[[Any], Any]


class Blame(Exception):
    """A call failed with `__cause__`. The reason is the tree at this `place` among those that it was given."""

    def __init__(self, place: int):
        super().__init__(place)
        self.place = place


def place_and_cause(error: Exception) -> tuple[int, BaseException | None]:
    """Which tree a failure is blamed on, and what went wrong. Where none is blamed, the first is."""
    if isinstance(error, Blame):
        return error.place, error.__cause__
    return 0, error


def checked(result: Any) -> Any:
    """A number as a float, or several as a new array. Raises `TypeError` for anything else."""
    if isinstance(result, float | int):
        return float(result)
    if type(result) is np.ndarray and result.ndim == 1 and len(result) > 1 and result.dtype.kind in "biuf":
        return result.copy()
    values = np.array(list(result) if isinstance(result, Iterator) else result)
    if values.dtype.kind == "O" and all(hasattr(value, "__float__") for value in values.flat):
        values = values.astype(np.float64)  # fractions, very large integers, sympy's numbers
    if values.dtype.kind not in "biuf" or values.ndim > 1 or not values.size:
        if values.ndim > 1:
            shown = f"an array of shape {values.shape}"
        else:
            shown = repr(result)[:100]
        raise TypeError(f"it must return a number, or a flat list of them, not {shown}")
    if values.size > 1:
        return values
    return float(values.item())


def described(error: BaseException | None) -> str:
    """With its short notes. A long one is a worker's traceback."""
    notes = "".join(f" ({note})" for note in getattr(error, "__notes__", ()) if "\n" not in note)
    return f"{type(error).__name__}: {error}{notes}"


def on_cases(fitness: Callable[[Term, Any], Any], cases: Sequence[Any], name: str, tree: Term) -> list[float]:
    """In the test, a case on which the tree is rejected is one miss among the others."""
    values: list[float] = []
    for case in cases:
        try:
            values.append(_one_number(fitness(tree, case)))
        except Rejected:
            if name != "test":
                raise
            values.append(math.nan)
        except Exception as error:
            error.add_note(f"on {name}[{len(values)}]")
            raise
    return values


def _one_number(result: Any) -> float:
    if not hasattr(result, "__float__"):
        raise TypeError(f"it must return one number for a case, not {result!r:.100}")
    return float(result)


def without_verdict(test: Fitness, given: Any) -> Any:
    """True may mean that the tree passes, or that it has an error of 1."""
    result = test(given)
    if isinstance(result, bool | np.bool_):
        raise TypeError(f"it must return a number as the fitness does, not {result}")
    return result


class Caller:
    """Calls the function on a tree, or on a batch of them, and checks the result. Any failure is a `Blame`."""

    def __init__(self, fitness: Fitness, is_batched: bool):
        self.fitness = fitness
        self.is_batched = is_batched

    def __call__(self, given: Any) -> Any:
        if self.is_batched:
            return _call_batch(self.fitness, list(given))
        try:
            return checked(self.fitness(given))
        except Rejected:
            return math.nan
        except (Exception, SystemExit) as error:
            raise Blame(0) from error


class WorkerCaller:
    """What a worker process calls. It counts the time of the function's programs, and keeps its noise apart."""

    def __init__(self, caller: Caller, is_noisy: bool):
        self.caller = caller
        self.is_noisy = is_noisy

    def __call__(self, given: Any) -> Any:
        (result,) = counting_programs(map(self.caller, [given]))
        if self.is_noisy:
            separate_noise()
        return result

    def __setstate__(self, state: dict[str, Any]) -> None:
        # The function has just been loaded, and no call's timeout is running yet.
        vars(self).update(state)
        if self.is_noisy:
            separate_noise()


def _call_batch(fitness: Fitness, trees: list[Term]) -> list[Any]:
    try:
        results = fitness(list(trees))
        if isinstance(results, Iterator):
            results = list(results)
    except Rejected:
        return _call_singly(fitness, trees)
    except (Exception, SystemExit) as error:
        raise Blame(_culprit(fitness, trees)) from error
    if not hasattr(results, "__len__") or len(results) != len(trees):
        if hasattr(results, "__len__"):
            shown = f"{len(results)} results"
        else:
            shown = repr(results)[:100]
        raise Blame(0) from ValueError(f"it returned {shown} for a batch of {len(trees)} trees")
    values: list[Any] = []
    try:
        for result in results:
            values.append(checked(result))
    except (Exception, SystemExit) as error:
        raise Blame(len(values)) from error
    return values


def _call_singly(fitness: Fitness, trees: list[Term]) -> list[Any]:
    """One of these trees was rejected, and the others must keep their scores."""
    if len(trees) == 1:
        return [math.nan]
    values: list[Any] = []
    for place, tree in enumerate(trees):
        try:
            values += _call_batch(fitness, [tree])
        except Blame as blame:
            raise Blame(place) from blame.__cause__
    return values


def _culprit(fitness: Fitness, trees: list[Term]) -> int:
    """The place of the tree that made a batch fail, found by halving."""
    start = 0
    end = len(trees)
    while end - start > 1:
        middle = (start + end) // 2
        try:
            list(fitness(trees[start:middle]))
            start = middle
        except (Exception, SystemExit):
            end = middle
    return start
