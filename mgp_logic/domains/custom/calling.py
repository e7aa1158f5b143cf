"""Calls to a fitness function, one tree or one batch at a time, with the tree to blame for an exception."""

from collections.abc import Callable, Iterator
from typing import Any

from mgp_logic.domains.custom.scores import checked
from mgp_logic.terms.term import Term


class Blame(Exception):
    """The fitness function raised `__cause__` on a tree other than the next in line."""

    def __init__(self, tree: Term):
        self.tree = tree


def results_of(fitness: Callable[[Any], Any], batch: int | None, trees: list[Term]) -> Iterator[Any]:
    """Each tree's checked result, computed as late as possible."""
    if batch is None:
        return map(checked, map(fitness, trees))
    batches = (trees[start : start + batch] for start in range(0, len(trees), batch))
    return (checked(result) for each in batches for result in _call_batch(fitness, each))


def _call_batch(fitness: Callable[[Any], Any], trees: list[Term]) -> list[Any]:
    try:
        results = fitness(list(trees))
        results = list(results) if isinstance(results, Iterator) else results
    except Exception as error:
        raise Blame(_culprit(fitness, trees)) from error
    if not hasattr(results, "__len__") or len(results) != len(trees):
        shown = f"{len(results)} results" if hasattr(results, "__len__") else repr(results)[:100]
        raise ValueError(f"it returned {shown} for a batch of {len(trees)} trees")
    return list(results)


def _culprit(fitness: Callable[[Any], Any], trees: list[Term]) -> Term:
    """The tree that made a batch fail, found by halving."""
    while len(trees) > 1:
        half = len(trees) // 2
        try:
            list(fitness(trees[:half]))
            trees = trees[half:]
        except Exception:
            trees = trees[:half]
    return trees[0]
