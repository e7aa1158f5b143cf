"""Several processes on one search.

Each runs the same set-up from a seed of its own, and favours its own share of the goals. They pass each other their
best proofs and their lightest new theorems. The first job is the calling process, which checks and saves all.
"""

import contextlib
import os
import queue
import time
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from mgp_logic.compiled.arrays import Flags, Ints, IntTable
from mgp_logic.domains.proofs.search.evaluator import ProofSearch
from mgp_logic.evolution.evolve import evolve
from mgp_logic.evolution.graph import Graph
from mgp_logic.evolution.run import Run
from mgp_logic.interrupts import ignoring_interrupts
from mgp_logic.terms.store import NONE

MAX_JOBS = 256
INTERVAL = 0.25  # seconds between two messages, unless a goal has its first proof
# A message has so many theorems at most, from among so many of the library's lightest.
THEOREMS_SENT, THEOREMS_CONSIDERED = 400, 8000
# The attention that a job pays to the goals of others, where its own get 1.
OTHERS_GOALS = 0.1
_FOR_EVER = 1e9


class News(NamedTuple):
    """Nodes, each after its children, which are given by their rows from 1; and what the nodes are."""

    symbols: Ints
    children: IntTable
    theorems: Ints
    best: Ints
    refuted: Flags
    spent: tuple[float, int, int]  # CPU seconds, offspring and detachments, since the last message


class _Job:
    """A callback that exchanges news with the other jobs."""

    def __init__(self, number: int, jobs: int, inbox: Any, outboxes: list[Any]):
        self.number, self.jobs, self.inbox, self.outboxes = number, jobs, inbox, outboxes
        self._known = np.zeros(0, np.uint64)  # the digests of the lightest theorems that the others have
        self._reported, self._proved, self._due = (0.0, 0, 0), 0, 0.0

    def __call__(self, run: Run) -> None:
        evaluator = next(each for each in run.parts.evaluators.values() if isinstance(each, ProofSearch))
        if (wanted := evaluator.agenda.wanted) >= self.jobs:
            evaluator.attention[:wanted] = np.where(
                np.arange(wanted) % self.jobs == self.number, 1, OTHERS_GOALS
            )
        with contextlib.suppress(queue.Empty):
            for _ in range(self.jobs):
                self._take(self.inbox.get_nowait(), run, evaluator)
        proved = int(np.count_nonzero(evaluator.search.best))
        if time.monotonic() >= self._due or proved > self._proved:
            news = self._news(run, evaluator)
            for outbox in self.outboxes:
                # One that has yet to start, or has died, must not make messages pile up.
                with contextlib.suppress(queue.Full):
                    outbox.put_nowait(news)
            self._proved, self._due = proved, time.monotonic() + INTERVAL

    def _news(self, run: Run, evaluator: ProofSearch) -> News:
        search, store = evaluator.search, evaluator.store
        lightest = search.entries[np.argsort(search.weights[: search.filed])[:THEOREMS_CONSIDERED]]
        is_known = np.isin(store.nodes["digest"][lightest], self._known)
        theorems = lightest[~is_known][:THEOREMS_SENT]
        self._known = store.nodes["digest"][np.append(lightest[is_known], theorems)]
        # Equal steps may be different nodes, so each node finds its row by its digest.
        lines, digests = search.lines_of(np.append(theorems, search.best)), store.nodes["digest"]
        order = np.argsort(store.nodes["depth"][lines], kind="stable")
        nodes, rows = lines[order], np.append(np.argsort(order) + 1, 0)
        children, theorems, best = (
            np.where(each == NONE, 0, rows[np.searchsorted(digests[lines], digests[each])]).astype(np.int32)
            for each in (store.children[nodes], theorems, search.best)
        )
        before, self._reported = self._reported, (run.cpu_seconds, run.offspring, evaluator.detachments)
        spent: Any = tuple(now - then for now, then in zip(self._reported, before, strict=True))
        return News(
            store.nodes["symbol"][nodes].astype(np.int32),
            children,
            theorems,
            best,
            search.refuted.copy(),
            spent,
        )

    def _take(self, news: News, run: Run, evaluator: ProofSearch) -> None:
        search, store = evaluator.search, evaluator.store
        nodes = np.arange(store.count - 1, store.count + len(news.symbols), dtype=np.int32)
        nodes[0] = NONE
        store.extend(news.symbols, nodes[news.children], np.zeros(len(news.symbols)))
        evaluator.promote(nodes[news.theorems])
        search.evaluate(nodes[news.best[news.best != NONE]])
        for place in np.flatnonzero(news.best).tolist():
            evaluator.offer(place, nodes.item(news.best[place]))
        if self.number:
            self._known = np.append(self._known, store.nodes["digest"][nodes[news.theorems]])
            search.refuted |= news.refuted
        else:
            run.cpu_seconds, run.offspring = run.cpu_seconds + news.spent[0], run.offspring + news.spent[1]
            search.formulas.detachments += news.spent[2]


def _help(graph: Graph, seed: int, job: _Job, parent: int) -> None:
    def exchange(run: Run) -> bool:
        job(run)
        return os.getppid() != parent

    job.outboxes[0].cancel_join_thread()
    evolve(graph, seed=seed, stop="budget", time_limit=_FOR_EVER, progress=False, callback=exchange)


@contextlib.contextmanager
def helpers(graph: Graph, seed: int, jobs: int) -> Iterator[_Job]:
    """Start all jobs but the first, and yield its callback. They end with the block."""
    from joblib.externals.loky.backend import get_context

    context = get_context("loky")
    inboxes = [context.Queue(4 * jobs)] + [context.Queue(4) for _ in range(1, jobs)]
    processes = []
    try:
        with ignoring_interrupts():
            for number in range(1, jobs):
                arguments = (
                    graph,
                    seed + number,
                    _Job(number, jobs, inboxes[number], inboxes[:1]),
                    os.getpid(),
                )
                process = context.Process(target=_help, args=arguments, daemon=True)
                process.start()
                processes.append(process)
        yield _Job(0, jobs, inboxes[0], inboxes[1:])
    finally:
        for process in processes:
            process.terminate()
            process.join()
        for inbox in inboxes:
            inbox.cancel_join_thread()
            inbox.close()
