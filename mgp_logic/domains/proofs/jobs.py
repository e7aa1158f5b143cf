"""Several processes on one search.

Each runs the same set-up from a seed of its own, and favours its own share of the goals. They pass each other their
best proofs and their lightest new theorems. The first job is the calling process, which checks and saves all.
"""

import time
from concurrent.futures import Future
from typing import Any, NamedTuple

import numpy as np

from mgp_logic.compiled.arrays import Flags, Ints, IntTable
from mgp_logic.domains.proofs.search.evaluator import ProofSearch
from mgp_logic.evolution.loop.run import Run
from mgp_logic.evolution.setups.graph import Graph, budget_of
from mgp_logic.terms.store import NONE
from mgp_logic.workers.pool import LOST, WorkerPool

INTERVAL = 0.25  # seconds between two messages, unless a goal has its first proof
# A message carries the lightest theorems that the others lack. These limit how many are sent, and looked at.
THEOREMS_SENT = 400
THEOREMS_CONSIDERED = 8000
# The attention that a job pays to the goals of others, where its own get 1.
OTHERS_GOALS = 0.1
# Each helper has its next turn waiting, so that it never idles while the first job makes a generation.
_TURNS_PER_HELPER = 2
_FOR_EVER = 1e9


class News(NamedTuple):
    """Nodes, each after its children, which are given by their rows from 1; and what the nodes are."""

    symbols: Ints
    children: IntTable
    theorems: Ints
    best: Ints
    refuted: Flags
    # What has been made since the last message.
    offspring: int
    detachments: int


class Turn(NamedTuple):
    """A call on a helper. Its first gives it its number among the jobs."""

    number: int
    jobs: int
    news: News | None


class Job:
    """One job's part in the exchange of news. The first job's number is 0."""

    def __init__(self, number: int, jobs: int):
        self.number = number
        self.jobs = jobs
        self._known = np.zeros(0, np.uint64)  # the digests of the lightest theorems that the others have
        self._offspring = 0
        self._detachments = 0

    def favour_own_goals(self, run: Run) -> None:
        evaluator = _search_of(run)
        wanted = evaluator.agenda.wanted
        if wanted >= self.jobs:
            is_own = np.arange(wanted) % self.jobs == self.number
            evaluator.attention[:wanted] = np.where(is_own, 1, OTHERS_GOALS)

    def news(self, run: Run) -> News:
        evaluator = _search_of(run)
        search = evaluator.search
        store = evaluator.store
        lightest = search.entries[np.argsort(search.weights[: search.filed])[:THEOREMS_CONSIDERED]]
        is_known = np.isin(store.nodes["digest"][lightest], self._known)
        theorems = lightest[~is_known][:THEOREMS_SENT]
        self._known = store.nodes["digest"][np.append(lightest[is_known], theorems)]
        # Equal steps may be different nodes, so each node finds its row by its digest.
        best = evaluator.restarts.shortest()
        lines = search.lines_of(np.append(theorems, best))
        digests = store.nodes["digest"]
        order = np.argsort(store.nodes["depth"][lines], kind="stable")
        nodes = lines[order]
        rows = np.append(np.argsort(order) + 1, 0)

        def rows_of(some: Ints) -> Ints:
            found = rows[np.searchsorted(digests[lines], digests[some])]
            return np.where(some == NONE, 0, found).astype(np.int32)

        news = News(
            store.nodes["symbol"][nodes].astype(np.int32),
            rows_of(store.children[nodes]),
            rows_of(theorems),
            rows_of(best),
            search.refuted.copy(),
            run.offspring - self._offspring,
            evaluator.detachments - self._detachments,
        )
        self._offspring = run.offspring
        self._detachments = evaluator.detachments
        return news

    def take(self, news: News, run: Run) -> None:
        evaluator = _search_of(run)
        search = evaluator.search
        store = evaluator.store
        nodes = np.arange(store.count - 1, store.count + len(news.symbols), dtype=np.int32)
        nodes[0] = NONE
        store.extend(news.symbols, nodes[news.children], np.zeros(len(news.symbols)))
        # The others' theorems would lead a detour back to the proofs that it has set aside.
        if not evaluator.restarts.is_on_detour:
            evaluator.promote(nodes[news.theorems])
        search.evaluate(nodes[news.best[news.best != NONE]])
        for place in np.flatnonzero(news.best).tolist():
            evaluator.offer(place, nodes.item(news.best[place]))
        if self.number:
            self._known = np.append(self._known, store.nodes["digest"][nodes[news.theorems]])
            search.refuted |= news.refuted
        else:
            run.offspring += news.offspring
            search.formulas.detachments += news.detachments


def _search_of(run: Run) -> ProofSearch:
    return next(base.evaluator for base in run.bases if isinstance(base.evaluator, ProofSearch))


def _proved(run: Run) -> int:
    return int(np.count_nonzero(_search_of(run).fewest_steps()))


class _Helper:
    """A search in a worker, which goes on for a moment at each call."""

    def __init__(self, graph: Graph):
        self._graph = graph.copy()
        self._graph.graph["budget"] = budget_of(graph).overridden(stop="budget", time_limit=_FOR_EVER)
        self._run: Run | None = None

    def __call__(self, turn: Turn) -> News:
        if self._run is None:
            self._job = Job(turn.number, turn.jobs)
            self._run = Run(self._graph)
            self._run.ancestry.stop()
            self._run.initialise()
        run = self._run
        if turn.news:
            self._job.take(turn.news, run)
        proved = _proved(run)
        end = time.monotonic() + INTERVAL
        while time.monotonic() < end and _proved(run) == proved:
            self._job.favour_own_goals(run)
            run.step()
        return self._job.news(run)


class SearchHelpers:
    """All jobs but the first. On a cluster, each thread is a helper."""

    def __init__(self, graph: Graph, jobs: Any):
        helpers = jobs - 1 if isinstance(jobs, int) else jobs
        self._pool = WorkerPool(_Helper(graph), helpers, "the search")
        self._job: Job | None = None
        self._turns: dict[Future[Any], int] = {}
        self._news: News | None = None
        self._news_due = 0.0

    def exchange(self, run: Run) -> None:
        if self._job is None:
            self._job = Job(0, self._pool.size + 1)
            numbers = [*range(1, self._job.jobs)] * _TURNS_PER_HELPER
        else:
            numbers = [self._receive(self._job, future, run) for future in list(self._turns) if future.done()]
        self._job.favour_own_goals(run)
        if numbers and time.monotonic() >= self._news_due:
            # Helpers finish their turns at different times, and each should get every theorem that is sent.
            self._news = self._job.news(run)
            self._news_due = time.monotonic() + INTERVAL * 0.9
        for number in numbers:
            self._turns[self._pool.submit([Turn(number, self._job.jobs, self._news)])] = number

    def _receive(self, job: Job, future: Future[Any], run: Run) -> int:
        """Take a helper's news, and return its number."""
        (news,) = self._pool.results(future)
        if news is not LOST:
            job.take(news, run)
        return self._turns.pop(future)

    def close(self) -> None:
        self._pool.close()
