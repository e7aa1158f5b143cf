"""A Python fitness at work in a run. Each tree is scored once unless it may be noisy, and every call is counted."""

import bisect
import math
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from mgp_logic.compiled.arrays import FloatTable, Ints, WordTable
from mgp_logic.compiled.random import Stream
from mgp_logic.domains.custom.calling import Caller, Fitness, described, place_and_cause
from mgp_logic.domains.custom.fitness_pool import FitnessPool
from mgp_logic.domains.custom.held_out import Test
from mgp_logic.domains.custom.noise import NoiseDetector
from mgp_logic.domains.custom.pareto import ParetoFront
from mgp_logic.domains.custom.sampling import Leader, Samples, samples_needed
from mgp_logic.domains.custom.scores import REJECTED, Score, Scores
from mgp_logic.errors import FitnessError, Interrupted, MgpError
from mgp_logic.evolution.settings import MAX_POPULATION
from mgp_logic.languages.language import Language
from mgp_logic.problems.problem import Answer, Arrays, Calls, Champion, Evaluator, Members
from mgp_logic.problems.protocols import CountsCalls, KeepsScores, MultiObjective, Noisy, UsesJobs
from mgp_logic.terms.store import Store
from mgp_logic.terms.term import Term
from mgp_logic.terms.term_cache import TermCache
from mgp_logic.workers.jobs import Jobs

# Single trees are scored in batches that take about this long, so that a slow function can be stopped.
BATCH_SECONDS = 0.05
MAX_BATCH = 512
MAX_SHOWN_SIZE = 500


class Scoring(NamedTuple):
    """How a `CustomProblem` scores trees. `maximise` and `goals` have an entry per objective."""

    language: Language
    fitness: Fitness
    maximise: tuple[bool, ...]
    goals: tuple[float, ...] | None
    batch: int | None
    noisy: bool | int | None
    timeout: float | None
    test: Test | None


class CustomEvaluator(Evaluator, CountsCalls, KeepsScores, MultiObjective, Noisy, UsesJobs):
    counts_calls = True
    keeps_scores = False

    def __init__(self, scoring: Scoring, store: Store, memory: int):
        self.scoring = scoring
        self.store = store
        self.calls = Calls()
        self.tolerance = -math.inf if scoring.goals is None else 0.0
        self.is_noisy = bool(scoring.noisy)
        self._scores = Scores(scoring.maximise, scoring.goals, memory)
        self._terms = TermCache(store)
        self._pareto = None
        if len(scoring.maximise) > 1:
            self._pareto = ParetoFront(store, len(scoring.maximise))
        self._is_solved = False
        self._samples = Samples(self._scores, samples_needed(scoring.noisy), scoring.goals is not None)
        self._noise = NoiseDetector(self._scores, self._samples)
        self._leader_root = np.empty(0, np.int32)
        # The trees whose calls a checkpoint had counted. It keeps no scores, since the function may have changed.
        self._counted: set[int] = set()
        self._stale_front: Ints | None = None
        self.use_jobs(1)

    def use_jobs(self, jobs: Jobs) -> None:
        scoring = self.scoring
        caller = Caller(scoring.fitness, scoring.batch is not None)
        self._pool = FitnessPool(caller, scoring.batch, scoring.timeout, jobs)
        # Workers get a whole generation, since the run can look at the clock while it waits for them.
        if self._pool.has_workers:
            self.batch = MAX_POPULATION
        else:
            self.batch = scoring.batch or 1

    def close(self) -> None:
        self._pool.close()

    def begin_generation(self, populations: Mapping[int, Members], stream: Stream) -> None:
        if self._scores.is_full:
            self._scores.forget(self._digests(populations[0]["root"]))
            self._samples.forget_unscored()
        if self._looks_for_noise:
            self._noise.check_if_due(self.calls.count, self._paid_calls)
            self.is_noisy = self._noise.has_seen_noise

    @property
    def _looks_for_noise(self) -> bool:
        return self.scoring.noisy is None and not (self.is_noisy or self._is_solved)

    def _digests(self, roots: Ints) -> list[int]:
        digests: list[int] = self.store.nodes["digest"][roots].tolist()
        return digests

    def score(self, members: Members, output: int) -> None:
        if self._stale_front is not None:
            stale = self._stale_front
            self._stale_front = None
            self._score_roots(stale, self._digests(stale))
        digests = self._digests(members["root"])
        known = self._scores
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
        pairs = zip(digests, roots.tolist(), strict=True)
        known = self._scores
        if self.is_noisy:
            due = {digest: root for digest, root in pairs if not self._is_settled(digest)}
        else:
            due = {digest: root for digest, root in pairs if digest not in known}
        if not due:
            return
        roots = np.array(list(due.values()), np.int32)
        begun = time.perf_counter()
        try:
            trees = self._terms.terms(roots)
            if self.is_noisy:
                self._sample(list(due), trees)
            else:
                self._score_once(list(due), trees)
        finally:
            if self._pareto:
                scores = [self._settled_score(each) for each in due]
                self._pareto.consider(roots, known.floats(scores))
        if self._pareto and self.is_noisy:
            front = self._pareto.roots
            for digest, tree in zip(self._digests(front), self._terms.terms(front), strict=True):
                self._samples.measure(digest, tree, self._paid_calls)
        if not (self._pool.has_workers or self.scoring.batch):
            in_time = BATCH_SECONDS * len(due) / (time.perf_counter() - begun + 1e-9)
            self.batch = max(1, min(int(in_time), 4 * self.batch, MAX_BATCH))

    def _settled_score(self, digest: int) -> Score:
        if self._is_settled(digest):
            return self._scores.get(digest, REJECTED)
        return REJECTED

    def _call_counts(self, digests: list[int]) -> Sequence[int]:
        """The count of calls after each of these trees. One that was counted before a checkpoint is free."""
        count = self.calls.count
        if not self._counted:
            return range(count + 1, count + len(digests) + 1)
        is_new = [each not in self._counted for each in digests]
        counts: list[int] = (count + np.cumsum(is_new)).tolist()
        return counts

    def _score_once(self, digests: list[int], trees: list[Term]) -> None:
        """One call is held back while there may be a first solution to confirm."""
        calls = self.calls
        seeks = self.scoring.goals is not None and not self._is_solved
        confirms = seeks and self._looks_for_noise
        counts = self._call_counts(digests)
        held_back = 1 if confirms and calls.left > 1 else 0
        affordable = bisect.bisect(counts, calls.limit - held_back)
        if not affordable:
            raise Interrupted
        results: list[Any] = []
        try:
            self._call(trees[:affordable], results, self.check_in)
        finally:
            scores = self._scores.of_results(results)
            self._scores.update(zip(digests, scores, strict=False))
            if results:
                calls.count = counts[len(results) - 1]
        if self._looks_for_noise:
            self._noise.note_best(scores, trees)
        goal = self._scores.goal
        if seeks:
            solutions = [place for place, score in enumerate(scores) if score.total <= goal]
        else:
            solutions = []
        if solutions and confirms:
            # Until it is confirmed, no solution has a score, whatever goes wrong.
            held = {digests[place]: self._scores.pop(digests[place]) for place in solutions}
            first = solutions[0]
            if not self._noise.repeats(scores[first].total, trees[first], self._paid_calls):
                self.is_noisy = True
                self._sample(digests, trees)
                return
            self._scores.update(held)
        if solutions:
            self._is_solved = True
            calls.to_solution = counts[solutions[0]]
        if affordable < len(trees):
            self._score_once(digests[affordable:], trees[affordable:])

    def _is_settled(self, digest: int) -> bool:
        return not self.is_noisy or self._samples.is_settled(digest)

    def _sample(self, digests: list[int], trees: list[Term]) -> None:
        if not self._pool.is_noisy:
            self._pool.note_noise()
            if self._pareto and not self.keeps_scores:
                # Its rows so far are single draws.
                self._pareto = ParetoFront(self.store, len(self.scoring.maximise))
        try:
            self._samples.add(digests, trees, self._paid_calls)
        finally:
            if self._samples.leader:
                self._leader_root = np.array([self.store.add(self._samples.leader.tree)], np.int32)
            if self._samples.is_solved and not self._is_solved:
                self._is_solved = True
                self.calls.to_solution = self.calls.count

    def _paid_calls(self, trees: list[Term]) -> list[Any]:
        results: list[Any] = []
        try:
            self._call(trees[: self.calls.left], results, self.check_in)
        finally:
            self.calls.count += len(results)
        if len(results) < len(trees):
            raise Interrupted
        return results

    def _call(self, trees: list[Term], results: list[Any], check_in: Callable[[], None]) -> None:
        """Append the trees' results, as far as the first that fails."""
        try:
            results += map(self._scores.check_width, self._pool.results(trees, check_in))
        except Interrupted:
            raise
        except MgpError as error:
            # The workers have failed, and not the function. What was found so far must not be lost.
            if not self.calls.count:
                raise
            raise FitnessError(str(error)) from None
        except Exception as error:
            self._pool.close()
            blamed, cause = place_and_cause(error)
            raise self._failure(trees[len(results) + blamed], cause) from cause
        finally:
            self.has_cases = (self._scores.width or 0) > 1

    def _failure(self, tree: Term, cause: BaseException | None) -> FitnessError:
        if tree.size <= MAX_SHOWN_SIZE:
            text = self.scoring.language.format(tree)
        else:
            text = repr(tree)
        return FitnessError(f"the fitness function failed on {text}: {described(cause)}", tree)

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
        rows = self._scores.floats(self._scores_of(members))
        goals = self._scores.goals
        if goals is None:
            return rows
        return np.maximum(rows, goals)

    def answer(self, output: int, front: Sequence[Champion]) -> Answer:
        details: dict[str, Any] = {}
        leader = self._samples.leader
        if leader:
            total = leader.fresh_total
            best = Champion(leader.tree, total - self._scores.goal, -total)
            smaller = [each for each in front if each.error > best.error and each.term.size < best.term.size]
            front = [*smaller, best]
            is_solved = self._samples.is_solved
        else:
            best = next((each for each in front if each.error <= self.tolerance), front[-1])
            total = self._total_of(best)
            is_solved = best.error <= self.tolerance
        pareto = []
        signs = self._scores.signs
        if self._pareto:
            roots, rows = self._reported_front(self._pareto)
            # Adding zero turns -0.0 into 0.0.
            objectives = (rows * signs + 0.0).tolist()
            pareto = list(zip(self.store.terms(roots), map(tuple, objectives), strict=True))
            write = self.scoring.language.format
            details["pareto"] = [{"formula": write(term), "objectives": list(row)} for term, row in pareto]
        else:
            details["fitness"] = float(signs[0]) * total + 0.0
        if leader:
            details["samples"] = leader.fresh_count
        if self._pool.lost:
            details["lost_trees"] = self._pool.lost
        if self.scoring.test:
            samples = self._samples.needed if self.is_noisy else 1
            details |= self.scoring.test.details(
                best.term, samples, self._scores.width or 1, signs, self.scoring.goals
            )
        return Answer(best.term, best.error, is_solved, front, details, pareto=pareto)

    def _reported_front(self, pareto: ParetoFront) -> tuple[Ints, FloatTable]:
        """Under noise, only the trees that have been sampled afresh, with those means."""
        if not self.is_noisy:
            return pareto.roots, pareto.rows
        is_measured, rows = self._samples.measured(self._digests(pareto.roots))
        return pareto.roots[is_measured], rows.reshape(-1, pareto.rows.shape[1])

    def _total_of(self, champion: Champion) -> float:
        """Its error has lost digits to the goal, so that serves only if its score has been forgotten."""
        (digest,) = self._digests(np.array([self.store.add(champion.term)], np.int32))
        if digest in self._scores:
            return self._scores[digest].total
        return champion.error + self._scores.goal

    def roots(self) -> list[Ints]:
        if self._pareto:
            return [self._leader_root, self._pareto.roots]
        return [self._leader_root]

    def snapshot(self) -> Arrays:
        arrays: Arrays = {"digests": np.fromiter(self._counted.union(self._scores), np.uint64)}
        arrays["is_noisy"] = np.array(self.is_noisy)
        arrays["checked_at"] = np.array(self._noise.checked_at)
        leader = self._samples.leader
        if leader and len(self._leader_root):
            arrays["leader"] = self._leader_root
            arrays["leader_means"] = np.array([leader.total, leader.fresh_total, leader.fresh_count])
        if self._pareto:
            arrays["pareto"] = self._pareto.roots
            arrays["pareto_rows"] = self._pareto.rows
            arrays["fresh_pareto"], arrays["fresh_rows"] = self._reported_front(self._pareto)
        return arrays

    def restore(self, arrays: Arrays) -> None:
        self._counted = set(arrays["digests"].tolist())
        self._stale_front = arrays.get("pareto")
        if self.scoring.noisy is None and arrays.get("is_noisy"):
            self.is_noisy = True
        self._noise.checked_at = int(arrays.get("checked_at", 0))
        if self.is_noisy and "leader" in arrays:
            self._restore_samples(arrays)

    def _restore_samples(self, arrays: Arrays) -> None:
        """Noisy scores never repeat, so they stand if the function gives the leader about the same mean."""
        total, fresh_total, fresh_count = arrays["leader_means"].tolist()
        leader = Leader(self.store.term(arrays["leader"].item()), total, fresh_total, int(fresh_count))

        def unpaid_calls(trees: list[Term]) -> list[Any]:
            results: list[Any] = []
            self._call(trees, results, lambda: None)
            return results

        if not self._samples.still_scores_so(leader, unpaid_calls):
            return
        self.keeps_scores = True
        self._samples.leader = leader
        self._leader_root = arrays["leader"]
        self._is_solved = self._samples.is_solved
        if self._pareto:
            self._stale_front = None
            self._pareto.roots = arrays["pareto"]
            self._pareto.rows = arrays["pareto_rows"]
            digests = self._digests(arrays["fresh_pareto"])
            self._samples.fresh_rows = dict(zip(digests, arrays["fresh_rows"], strict=True))
