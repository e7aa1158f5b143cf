"""Where a fitness function is called: in this process, in worker processes, or in those of a Dask cluster."""

import itertools
import math
import numbers
import queue
import secrets
import time
import weakref
from collections.abc import Callable, Iterator, Sequence
from concurrent import futures
from typing import Any

from mgp_logic.domains.custom.calling import Blame, Fitness, results_of
from mgp_logic.domains.custom.worker import Failure, Task, Worker
from mgp_logic.errors import InputError
from mgp_logic.evolution.populations import MAX_POPULATION
from mgp_logic.terms.term import Term

MAX_JOBS = 1024
MOST_LOST_AT_FIRST = 50
# The wait for a worker is broken off this often, to look at the clock and at Ctrl-C.
POLL_SECONDS = 0.05


class Pool:
    """Calls the function in this process."""

    lost = 0  # trees whose call hung, or killed its worker

    def __init__(self, fitness: Fitness, batch: int | None):
        self.fitness, self.batch = fitness, batch
        # How many trees to ask about between looks at the clock, unless that depends on the function's pace.
        self.trees_at_once = batch

    def results(self, trees: Sequence[Term], check_in: Callable[[], None]) -> Iterator[Any]:
        """Each tree's checked result, in order."""
        if self.batch is None:
            return results_of(self.fitness, False, trees)
        batches = _pieces(trees, self.batch)
        return itertools.chain.from_iterable(results_of(self.fitness, True, each) for each in batches)

    def close(self) -> None:
        return


class _Processes(Pool):
    """Shares trees among worker processes, each of which a thread waits for."""

    # A piece of work should take this long, so that sending it costs little and no worker waits for long.
    piece_seconds = 0.005

    def __init__(self, fitness: Fitness, batch: int | None, timeout: float | None, jobs: int):
        import cloudpickle

        super().__init__(fitness, batch)
        try:
            self.task = Task(cloudpickle.dumps(fitness), batch is not None, timeout)
        except Exception as error:
            raise InputError(
                f"the fitness cannot be sent to a worker process ({error}); open files and the like inside it"
            ) from None
        self.jobs, self._piece, self._has_answered = jobs, 1, False
        # A whole generation, since the run can look at the clock while it waits.
        self.trees_at_once = MAX_POPULATION
        self._stop: Callable[[], object] | None = None

    def results(self, trees: Sequence[Term], check_in: Callable[[], None]) -> Iterator[Any]:
        if self._stop is None:
            self._stop = self._start()
        begun, piece = time.perf_counter(), min(self.batch or self._piece, math.ceil(len(trees) / self.jobs))
        for future in [self._submit(each) for each in _pieces(trees, max(piece, 1))]:
            while not futures.wait([future], POLL_SECONDS).done:
                check_in()
            for result in future.result():
                if isinstance(result, Failure):
                    raise Blame(result.place) from result.error
                self.lost += result is None
                self._has_answered |= result is not None
                if self.lost >= MOST_LOST_AT_FIRST and not self._has_answered:
                    raise RuntimeError(f"each of the first {self.lost} calls timed out or killed its process")
                yield math.nan if result is None else result
            check_in()
        self._piece = max(1, int(self.piece_seconds * len(trees) / (time.perf_counter() - begun) / self.jobs))

    def _start(self) -> Callable[[], object]:
        workers = [Worker(self.task) for _ in range(self.jobs)]
        self._idle: queue.SimpleQueue[Worker] = queue.SimpleQueue()
        for worker in workers:
            self._idle.put(worker)
        self._executor: Any = futures.ThreadPoolExecutor(self.jobs)
        return weakref.finalize(self, _stop_workers, workers, self._executor)

    def _submit(self, trees: Sequence[Term]) -> Any:
        return self._executor.submit(_score_on_idle, self._idle, trees)

    def close(self) -> None:
        if self._stop:
            self._stop()
            self._stop = None


def _score_on_idle(idle: "queue.SimpleQueue[Worker]", trees: Sequence[Term]) -> list[Any]:
    worker = idle.get()
    try:
        return worker.score(trees)
    finally:
        idle.put(worker)


def _stop_workers(workers: list[Worker], executor: futures.Executor) -> None:
    for worker in workers:
        worker.kill()
    executor.shutdown(cancel_futures=True)
    for worker in workers:
        worker.close()


class _Cluster(_Processes):
    """Each of a Dask cluster's threads keeps a worker process, so that a tree cannot take the cluster down."""

    piece_seconds = 0.2

    def __init__(self, fitness: Fitness, batch: int | None, timeout: float | None, cluster: Any):
        super().__init__(fitness, batch, timeout, 1)
        self._cluster = cluster

    def _start(self) -> Callable[[], object]:
        client = _connect(self._cluster) if isinstance(self._cluster, str) else self._cluster
        self.jobs, self._key = max(sum(client.nthreads().values()), 1), secrets.token_hex(8)
        self._executor = executor = client.get_executor(pure=False)
        # As a task's result, the function goes to each machine once, and survives the loss of one.
        self._sent_task = client.submit(list, tuple(self.task), pure=False)

        def stop() -> None:
            executor.shutdown(wait=False)
            client.run(_release, self._key)
            if client is not self._cluster:
                client.close()

        return stop

    def _submit(self, trees: Sequence[Term]) -> Any:
        return self._executor.submit(_score_on_cluster, self._key, self._sent_task, trees)


def _connect(address: str) -> Any:
    try:
        from distributed import Client

        return Client(address, timeout=10, set_as_default=False)
    except ImportError:
        raise InputError("a Dask cluster needs the package distributed; install it") from None
    except (OSError, ValueError) as error:
        raise InputError(f"there is no Dask scheduler at {address} ({error}); check the address") from None


# On a machine of a cluster: for each run, all of its workers, and the idle ones.
_kept: dict[str, tuple[list[Worker], list[Worker]]] = {}


def _score_on_cluster(key: str, task: list[Any], trees: Sequence[Term]) -> list[Any]:
    workers, idle = _kept.setdefault(key, ([], []))
    try:
        worker = idle.pop()
    except IndexError:
        workers.append(worker := Worker(Task(*task)))
    try:
        return worker.score(trees)
    finally:
        idle.append(worker)


def _release(key: str) -> None:
    workers, idle = _kept.pop(key, ([], []))
    for worker in workers:
        worker.kill()
    for worker in idle:
        worker.close()


def _pieces(trees: Sequence[Term], size: int) -> Iterator[Sequence[Term]]:
    return (trees[start : start + size] for start in range(0, len(trees), size))


def pool_for(fitness: Fitness, batch: int | None, timeout: float | None, jobs: Any = 1) -> Pool:
    """Only a call in another process can be timed out, so a `timeout` needs one even for one job."""
    if (isinstance(jobs, str) and ":" in jobs) or hasattr(jobs, "get_executor"):
        return _Cluster(fitness, batch, timeout, jobs)
    if (
        isinstance(jobs, bool)
        or not isinstance(jobs, numbers.Integral)
        or not (0 < int(jobs) <= MAX_JOBS or jobs == -1)
    ):
        raise InputError(
            f"jobs is a number from 1 to {MAX_JOBS}, -1 for one per core, or a Dask client or address, not {jobs!r}"
        )
    if jobs == -1:
        import joblib

        jobs = joblib.cpu_count()
    return (
        Pool(fitness, batch)
        if jobs == 1 and timeout is None
        else _Processes(fitness, batch, timeout, int(jobs))
    )
