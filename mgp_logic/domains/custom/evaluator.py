"""A Python fitness at work in a run. Each tree is scored once unless it is noisy, and every call is counted."""

import bisect
import math
import time
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from mgp_logic.compiled.arrays import FloatTable, Ints, WordTable
from mgp_logic.compiled.random import Stream
from mgp_logic.domains.custom.calling import Blame, Fitness
from mgp_logic.domains.custom.pareto import ParetoFront
from mgp_logic.domains.custom.pools import pool_for
from mgp_logic.domains.custom.scores import REJECTED, Score, Scores
from mgp_logic.errors import FitnessError
from mgp_logic.evolution.population_state import Interrupted
from mgp_logic.languages.language import Language
from mgp_logic.problems.problem import Answer, Arrays, Calls, Champion, Evaluator, Members
from mgp_logic.terms.store import Store
from mgp_logic.terms.term import Term
from mgp_logic.terms.term_cache import TermCache

# Single trees are scored in batches that take about this long, so that a slow function can be stopped.
BATCH_SECONDS = 0.05
MAX_BATCH = 512
DEFAULT_SAMPLES = 20


class Scoring(NamedTuple):
    """How a `CustomProblem` scores trees. `maximise` and `goals` have an entry per objective."""

    language: Language
    fitness: Fitness
    maximise: tuple[bool, ...]
    goals: tuple[float, ...] | None
    batch: int | None
    noisy: bool | int | None
    timeout: float | None


class CustomEvaluator(Evaluator):
    counts_calls = True

    def __init__(self, scoring: Scoring, store: Store, memory: int):
        self.scoring, self.store, self.calls = scoring, store, Calls()
        self.tolerance = -math.inf if scoring.goals is None else 0.0
        self.is_noisy = bool(scoring.noisy)
        self._scores, self._terms = Scores(scoring.maximise, scoring.goals, memory), TermCache(store)
        self._pareto = ParetoFront(store, len(scoring.maximise)) if len(scoring.maximise) > 1 else None
        self._is_solved = False
        # For a noisy fitness: each tree's number of samples and their sum, and the best of those that have all.
        self._samples: dict[int, tuple[int, Any]] = {}
        self._all_samples = DEFAULT_SAMPLES if scoring.noisy in (None, True) else int(scoring.noisy or 1)
        self._leader: Champion | None = None
        # What a checkpoint says of trees is only that their calls were counted, since its scores may be stale.
        self._counted: set[int] = set()
        self._stale_front: Ints | None = None
        self.use_jobs(1)

    def use_jobs(self, jobs: Any) -> None:
        scoring = self.scoring
        self._pool = pool_for(scoring.fitness, scoring.batch, scoring.timeout, jobs)
        self.batch = self._pool.trees_at_once or 1

    def close(self) -> None:
        self._pool.close()

    def begin_generation(self, populations: Mapping[int, Members], stream: Stream) -> None:
        if self._scores.is_full:
            self._scores.forget(self._digests(populations[0]["root"]))
            self._samples = {digest: each for digest, each in self._samples.items() if digest in self._scores}

    def _digests(self, roots: Ints) -> list[int]:
        digests: list[int] = self.store.nodes["digest"][roots].tolist()
        return digests

    def score(self, members: Members, output: int) -> None:
        if self._stale_front is not None:
            stale, self._stale_front = self._stale_front, None
            self._score_roots(stale, self._digests(stale))
        digests, known = self._digests(members["root"]), self._scores
        try:
            self._score_roots(members["root"], digests)
        finally:
            # After an exception too, so that the trees scored before it count for the best so far.
            totals, behaviours, _ = zip(*[known.get(each, REJECTED) for each in digests], strict=True)
            members["behaviour"] = digests if self.is_noisy else behaviours
            members["error"] = totals
            members["fitness"] = -members["error"]
            members["error"] -= known.goal

    def _score_roots(self, roots: Ints, digests: list[int]) -> None:
        pairs, known = zip(digests, roots.tolist(), strict=True), self._scores
        if self.is_noisy:
            due = {digest: root for digest, root in pairs if not self._is_settled(digest)}
        else:
            due = {digest: root for digest, root in pairs if digest not in known}
        if not due:
            return
        roots, begun = np.array(list(due.values()), np.int32), time.perf_counter()
        try:
            (self._sample if self.is_noisy else self._score_once)(list(due), self._terms.terms(roots))
        finally:
            if self._pareto:
                scores = [known.get(each, REJECTED) if self._is_settled(each) else REJECTED for each in due]
                self._pareto.consider(roots, known.floats(scores))
        if not self._pool.trees_at_once:
            quick = BATCH_SECONDS * len(due) / (time.perf_counter() - begun + 1e-9)
            self.batch = max(1, min(int(quick), 4 * self.batch, MAX_BATCH))

    def _score_once(self, digests: list[int], trees: list[Term]) -> None:
        """One call is held back while there may be a first solution to confirm."""
        calls, seeks = self.calls, self.scoring.goals is not None and not self._is_solved
        confirms = seeks and self.scoring.noisy is None
        counts: Sequence[int] = range(calls.count + 1, calls.count + len(trees) + 1)
        if self._counted:
            counts = (np.cumsum([each not in self._counted for each in digests]) + calls.count).tolist()
        affordable = bisect.bisect(counts, calls.limit - (confirms and calls.left > 1))
        if not affordable:
            raise Interrupted
        results: list[Any] = []
        try:
            self._call(trees[:affordable], results)
        finally:
            scores = self._scores.of_results(results)
            self._scores.update(zip(digests, scores, strict=False))
            calls.count = counts[len(results) - 1] if results else calls.count
        goal = self._scores.goal
        solutions = [place for place, score in enumerate(scores) if score.total <= goal] if seeks else []
        if solutions and confirms:
            # Until it is confirmed, no solution has a score, whatever goes wrong.
            held = {digests[place]: self._scores.pop(digests[place]) for place in solutions}
            (again,) = self._scores.of_results(self._paid_calls([trees[solutions[0]]]))
            if not math.isclose(again.total, scores[solutions[0]].total, abs_tol=1e-12):
                self.is_noisy = True
                self._sample(digests, trees)
                return
            self._scores.update(held)
        if solutions:
            self._is_solved, calls.to_solution = True, counts[solutions[0]]
        if affordable < len(trees):
            self._score_once(digests[affordable:], trees[affordable:])

    def _is_settled(self, digest: int) -> bool:
        return not self.is_noisy or self._samples.get(digest, (0,))[0] >= self._all_samples

    def _sample(self, digests: list[int], trees: list[Term]) -> None:
        """Sample each tree once more. One that seems the best is sampled until it does not, or has all samples."""
        for digest, tree, result in zip(digests, trees, self._paid_calls(trees), strict=True):
            count, total = self._samples.get(digest, (0, 0.0))
            count, total = count + 1, total + result
            while self._would_lead(score := self._scores.of_results([total / count])[0], tree):
                if count >= self._all_samples:
                    self._lead(score, tree)
                    break
                more = self._paid_calls([tree] * min(count, self._all_samples - count))
                count, total = count + len(more), sum(more, total)
            self._samples[digest], self._scores[digest] = (count, total), score

    def _would_lead(self, score: Score, tree: Term) -> bool:
        """Among solutions, the smaller is the better."""
        if not math.isfinite(score.total) or self._leader is None:
            return math.isfinite(score.total)
        error, leader = max(score.total - self._scores.goal, self.tolerance), self._leader
        return (error, tree.size) < (max(leader.error, self.tolerance), leader.term.size)

    def _lead(self, score: Score, tree: Term) -> None:
        self._leader = Champion(tree, score.total - self._scores.goal, -score.total)
        if self._leader.error <= self.tolerance and not self._is_solved:
            self._is_solved, self.calls.to_solution = True, self.calls.count

    def _paid_calls(self, trees: list[Term]) -> list[Any]:
        results: list[Any] = []
        try:
            self._call(trees[: self.calls.left], results)
        finally:
            self.calls.count += len(results)
        if len(results) < len(trees):
            raise Interrupted
        return results

    def _call(self, trees: list[Term], results: list[Any]) -> None:
        """Append the trees' results, as far as the first that fails."""
        try:
            results += map(self._scores.check_width, self._pool.results(trees, self.check_in))
        except Interrupted:
            raise
        except Exception as error:
            place, cause = (error.place, error.__cause__) if isinstance(error, Blame) else (0, error)
            tree = trees[len(results) + place]
            text = self.scoring.language.format(tree) if tree.size <= 500 else repr(tree)
            message = f"the fitness function failed on {text}: {type(cause).__name__}: {cause}"
            raise FitnessError(message, tree) from cause
        finally:
            self.has_cases = (self._scores.width or 0) > 1

    def _scores_of(self, members: Members) -> list[Score]:
        return [self._scores.get(digest, REJECTED) for digest in self._digests(members["root"])]

    def cases(self, members: Members, output: int, stream: Stream) -> WordTable | FloatTable:
        if self._scores.width == 1:
            super().cases(members, output, stream)
        return self._scores.table(self._scores_of(members))

    def objectives(self, members: Members, output: int) -> FloatTable | None:
        if self._pareto is None:
            return None
        # Nothing is gained by going past a goal.
        rows, goals = self._scores.floats(self._scores_of(members)), self._scores.goals
        return rows if goals is None else np.maximum(rows, goals)

    def answer(self, output: int, front: Sequence[Champion]) -> Answer:
        if (leader := self._leader) and leader.error > self.tolerance and front[-1].error < leader.error:
            # These had lucky draws before the noise showed.
            front = [
                *(each for each in front if each.error > leader.error and each.term.size < leader.term.size),
                leader,
            ]
        best = next((each for each in front if each.error <= self.tolerance), front[-1])
        details: dict[str, Any] = {}
        pareto, signs = [], self._scores.signs
        if self._pareto:
            rows = (self._pareto.rows * signs + 0.0).tolist()
            pareto = list(zip(self.store.terms(self._pareto.roots), map(tuple, rows), strict=True))
            write = self.scoring.language.format
            details["pareto"] = [{"formula": write(term), "objectives": list(row)} for term, row in pareto]
        else:
            details["fitness"] = float(signs[0]) * (best.error + self._scores.goal) + 0.0
        if self.is_noisy:
            details["samples"] = self._all_samples
        if self._pool.lost:
            details["lost_trees"] = self._pool.lost
        return Answer(best.term, best.error, best.error <= self.tolerance, front, details, pareto=pareto)

    def roots(self) -> list[Ints]:
        return [self._pareto.roots] if self._pareto else []

    def snapshot(self) -> Arrays:
        arrays: Arrays = {"digests": np.fromiter(self._counted.union(self._scores), np.uint64)}
        arrays["is_noisy"] = np.array(self.is_noisy)
        return arrays | ({"pareto": self._pareto.roots} if self._pareto else {})

    def restore(self, arrays: Arrays) -> None:
        self._counted, self._stale_front = set(arrays["digests"].tolist()), arrays.get("pareto")
        self.is_noisy |= bool(arrays.get("is_noisy")) and self.scoring.noisy is None
