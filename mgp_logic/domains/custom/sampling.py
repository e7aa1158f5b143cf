"""The scores of a noisy fitness, which are means of samples, and the tree that leads by them."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from mgp_logic.compiled.arrays import Flags, Floats, FloatTable
from mgp_logic.domains.custom.scores import Score, Scores
from mgp_logic.terms.term import Term

# It gives the results of trees, or raises `Interrupted`.
Call = Callable[[list[Term]], list[Any]]
# Means that differ by more than this come from different functions.
MOST_STANDARD_ERRORS = 5
DEFAULT_SAMPLES = 20


class Leader(NamedTuple):
    """The best tree so far. Lower totals are better.

    Attributes:
        tree: The tree.
        total: The mean that won it the lead. The luckiest of many means is too good, so it is never reported.
        fresh_total: The mean of further samples, which no tree is compared with.
        fresh_count: How many those were.
    """

    tree: Term
    total: float
    fresh_total: float
    fresh_count: int


def samples_needed(noisy: bool | int | None) -> int:
    """How many samples settle a score, given a problem's `noisy`."""
    if noisy in (None, True):
        return DEFAULT_SAMPLES
    return int(noisy or 1)


class Samples:
    """The samples of each tree so far. `needed` samples settle a tree's score."""

    def __init__(self, scores: Scores, needed: int, has_goal: bool):
        self.leader: Leader | None = None
        self.fresh_rows: dict[int, Floats] = {}  # by digest: objectives from samples that chose nothing
        self._scores = scores
        self.needed = needed
        self._goal = scores.goal if has_goal else -math.inf
        self._sums: dict[int, tuple[int, Any]] = {}  # by digest: the number of samples, and their sum

    @property
    def is_solved(self) -> bool:
        return self.leader is not None and self.leader.total <= self._goal

    def is_settled(self, digest: int) -> bool:
        count, _ = self._sums.get(digest, (0, 0.0))
        return count >= self.needed

    def forget_unscored(self) -> None:
        self._sums = {digest: each for digest, each in self._sums.items() if digest in self._scores}

    def add(self, digests: list[int], trees: list[Term], call: Call) -> None:
        """Sample each tree once more. One that seems the best is sampled until it does not, or is settled."""
        sums = []
        for digest, result in zip(digests, call(trees), strict=True):
            count, total = self._sums.get(digest, (0, 0.0))
            sums.append((count + 1, total + result))
        scores = self._scores.of_results([total / count for count, total in sums])
        # The likeliest leader goes first, since each change of the lead costs samples.
        for place in sorted(range(len(trees)), key=lambda place: _rank(scores[place])):
            tree = trees[place]
            count, total = sums[place]
            score = scores[place]
            while self._would_lead(score, tree) and count < self.needed:
                more = call([tree] * min(count, self.needed - count))
                count += len(more)
                total = sum(more, total)
                score = self._mean(total, count)
            if self._would_lead(score, tree):
                score = self._take_lead(score, tree, call)
            self._sums[digests[place]] = count, total
            self._scores[digests[place]] = score

    def measure(self, digest: int, tree: Term, call: Call) -> None:
        """Sample a tree of the Pareto front afresh, unless that has been done."""
        if digest not in self.fresh_rows:
            self.fresh_rows[digest] = self._scores.floats([self._fresh_score(tree, call)])[0]

    def measured(self, digests: list[int]) -> tuple[Flags, FloatTable]:
        """Which of these trees have been sampled afresh, and their rows."""
        is_measured = np.array([digest in self.fresh_rows for digest in digests], bool)
        rows = np.array([self.fresh_rows[digest] for digest in digests if digest in self.fresh_rows])
        return is_measured, rows

    def still_scores_so(self, leader: Leader, call: Call) -> bool:
        """Whether new samples of a saved leader agree with those that it has."""
        scores = self._scores.of_results(call([leader.tree] * self.needed))
        totals = np.array([score.total for score in scores])
        if len(totals) < 2 or not np.isfinite(totals).all():
            return False
        standard_error = totals.std(ddof=1) * math.sqrt(1 / len(totals) + 1 / leader.fresh_count)
        return bool(abs(totals.mean() - leader.fresh_total) <= MOST_STANDARD_ERRORS * standard_error + 1e-12)

    def _fresh_score(self, tree: Term, call: Call) -> Score:
        return self._mean(sum(call([tree] * self.needed), 0.0), self.needed)

    def _mean(self, total: Any, count: int) -> Score:
        return self._scores.of_results([total / count])[0]

    def _would_lead(self, score: Score, tree: Term) -> bool:
        """Among solutions, the smaller is the better."""
        if not math.isfinite(score.total):
            return False
        if self.leader is None:
            return True
        best = max(self.leader.total, self._goal), self.leader.tree.size
        return (max(score.total, self._goal), tree.size) < best

    def _take_lead(self, score: Score, tree: Term, call: Call) -> Score:
        """Measure the tree afresh, and return the score that it keeps."""
        fresh = self._fresh_score(tree, call)
        if not math.isfinite(fresh.total):
            return fresh
        if score.total <= self._goal < fresh.total:
            # A solution has to reach the goal in both means, so this one falls just short.
            score = score._replace(total=math.nextafter(self._goal, math.inf))
        if self._would_lead(score, tree):
            self.leader = Leader(tree, score.total, fresh.total, self.needed)
        return score


def _rank(score: Score) -> float:
    if math.isnan(score.total):
        return math.inf
    return score.total
