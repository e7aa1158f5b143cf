"""Calls to a fitness function, and checks of what it returns. Worker processes import this, so it is light."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from mgp_logic.terms.term import Term

Fitness = Callable[[Any], Any]


class Blame(Exception):
    """A batch failed with `__cause__`, and the tree at this `place` in it is the reason."""

    def __init__(self, place: int):
        super().__init__(place)
        self.place = place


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
        shown = f"an array of shape {values.shape}" if values.ndim > 1 else repr(result)[:100]
        raise TypeError(f"it must return a number, or a flat list of them, not {shown}")
    return values if values.size > 1 else float(values.item())


def results_of(fitness: Fitness, is_batched: bool, trees: Sequence[Term]) -> Iterator[Any]:
    """Each tree's checked result, computed as late as possible."""
    return map(checked, _call_batch(fitness, list(trees)) if is_batched else map(fitness, trees))


def _call_batch(fitness: Fitness, trees: list[Term]) -> Iterator[Any]:
    try:
        results = fitness(list(trees))
        results = list(results) if isinstance(results, Iterator) else results
    except Exception as error:
        raise Blame(_culprit(fitness, trees)) from error
    if not hasattr(results, "__len__") or len(results) != len(trees):
        shown = f"{len(results)} results" if hasattr(results, "__len__") else repr(results)[:100]
        raise ValueError(f"it returned {shown} for a batch of {len(trees)} trees")
    yield from results


def _culprit(fitness: Fitness, trees: list[Term]) -> int:
    """The place of the tree that made a batch fail, found by halving."""
    start, end = 0, len(trees)
    while end - start > 1:
        middle = (start + end) // 2
        try:
            list(fitness(trees[start:middle]))
            start = middle
        except Exception:
            end = middle
    return start
