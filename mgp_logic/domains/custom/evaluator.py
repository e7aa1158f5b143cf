"""A Python fitness at work in a run. Each tree is scored once, and every call is counted."""

import math
import time
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from mgp_logic.compiled.arrays import FloatTable, WordTable
from mgp_logic.compiled.random import Stream
from mgp_logic.domains.custom.calling import Blame, results_of
from mgp_logic.domains.custom.scores import REJECTED, Score, Scores
from mgp_logic.errors import FitnessError
from mgp_logic.evolution.population_state import Interrupted
from mgp_logic.problems.problem import Answer, Arrays, Calls, Champion, Evaluator, Members
from mgp_logic.terms.store import Store
from mgp_logic.terms.term import Term
from mgp_logic.terms.term_cache import TermCache

# Single trees are scored in batches that take about this long, so that a slow function can be stopped.
BATCH_SECONDS = 0.05
MAX_BATCH = 512


class CustomEvaluator(Evaluator):
    counts_calls = True

    def __init__(self, problem: Any, store: Store, memory: int):
        self.problem, self.store, self.calls = problem, store, Calls()
        self.sign = -1.0 if problem.maximise else 1.0
        self.goal = self.sign * (problem.goal or 0)
        self.tolerance = -math.inf if problem.goal is None else 0.0
        self.batch = problem.batch or 1
        self._scores = Scores(np.array([self.sign]), memory)
        self._terms = TermCache(store)
        self._is_solved = False
        # Trees that were counted before the run was saved. Their scores may be stale, so they are not kept.
        self._counted: set[int] = set()

    def begin_generation(self, populations: Mapping[int, Members], stream: Stream) -> None:
        if self._scores.is_full:
            self._scores.forget(self._digests(populations[0]))

    def _digests(self, members: Members) -> list[int]:
        digests: list[int] = self.store.nodes["digest"][members["root"]].tolist()
        return digests

    def score(self, members: Members, output: int) -> None:
        digests, known = self._digests(members), self._scores
        pairs = zip(digests, members["root"].tolist(), strict=True)
        try:
            if new := {digest: root for digest, root in pairs if digest not in known}:
                self._score_new(list(new), self._terms.terms(np.array(list(new.values()), np.int32)))
        finally:
            # After an exception too, so that the trees scored before it count for the best so far.
            totals, members["behaviour"], _ = zip(
                *[known.get(each, REJECTED) for each in digests], strict=True
            )
            members["error"] = totals
            members["fitness"] = -members["error"]
            members["error"] -= self.goal

    def _score_new(self, digests: list[int], trees: list[Term]) -> None:
        counts = np.cumsum([each not in self._counted for each in digests]) + self.calls.count
        affordable = int(np.searchsorted(counts, self.calls.limit, "right"))
        results: list[Any] = []
        begun = time.perf_counter()
        try:
            self._call(trees[:affordable], results)
        finally:
            scores = self._scores.of_results(results)
            self._scores.update(zip(digests, scores, strict=False))
            self.calls.count = int(counts[len(results) - 1]) if results else self.calls.count
        if not self._is_solved and scores and self.problem.goal is not None:
            for place, score in enumerate(scores):
                if score.total <= self.goal:
                    self._is_solved, self.calls.to_solution = True, int(counts[place])
                    break
        if affordable < len(trees):
            raise Interrupted
        if not self.problem.batch:
            quick = BATCH_SECONDS * len(trees) / (time.perf_counter() - begun + 1e-9)
            self.batch = max(1, min(int(quick), 2 * self.batch, MAX_BATCH))

    def _call(self, trees: list[Term], results: list[Any]) -> None:
        """Append the trees' results, as far as the first that fails."""
        try:
            results += map(
                self._scores.check_width, results_of(self.problem.fitness, self.problem.batch, trees)
            )
        except Exception as error:
            tree, cause = (
                (error.tree, error.__cause__) if isinstance(error, Blame) else (trees[len(results)], error)
            )
            text = self.problem.format(tree) if tree.size <= 500 else repr(tree)
            message = f"the fitness function failed on {text}: {type(cause).__name__}: {cause}"
            raise FitnessError(message, tree) from cause
        finally:
            self.has_cases = (self._scores.width or 0) > 1

    def _scores_of(self, members: Members) -> list[Score]:
        return [self._scores[digest] for digest in self._digests(members)]

    def cases(self, members: Members, output: int, stream: Stream) -> WordTable | FloatTable:
        if self._scores.width == 1:
            super().cases(members, output, stream)
        return self._scores.table(self._scores_of(members))

    def answer(self, output: int, front: Sequence[Champion]) -> Answer:
        best = next((each for each in front if each.error <= self.tolerance), front[-1])
        total = self.sign * (best.error + self.goal) + 0.0
        return Answer(best.term, best.error, best.error <= self.tolerance, front, {"fitness": total})

    def snapshot(self) -> Arrays:
        return {"digests": np.fromiter(self._counted.union(self._scores), np.uint64)}

    def restore(self, arrays: Arrays) -> None:
        self._counted = set(arrays["digests"].tolist())
        self._is_solved = self.calls.to_solution is not None
