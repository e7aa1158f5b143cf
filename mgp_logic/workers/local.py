"""A pool's workers on this machine."""

import contextlib
import threading
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor

from mgp_logic.workers.crew import Crew
from mgp_logic.workers.messages import Answers, Work


class _Spares(threading.local):
    crews: list[Crew] | None = None


_spares = _Spares()


@contextlib.contextmanager
def reusing_workers() -> Iterator[None]:
    """Within it a pool hands its workers on to the next, since starting one takes longer than a short run."""
    if _spares.crews is not None:
        yield
        return
    crews: list[Crew] = []
    _spares.crews = crews
    try:
        yield
    finally:
        _spares.crews = None
        for crew in crews:
            crew.close()


class LocalWorkers:
    # A request takes at most about this long, so that sending it costs little and no worker waits long for the last.
    request_seconds = 0.02

    def __init__(self, work: Work, jobs: int):
        self.size = jobs
        self._work = work
        if _spares.crews:
            self._crew = _spares.crews.pop()
        else:
            self._crew = Crew()
        self._threads = ThreadPoolExecutor(jobs)
        self._closed = threading.Event()

    def submit(self, items: bytes, count: int) -> Future[Answers]:
        return self._threads.submit(self._crew.call, self._work, items, count, self._closed.is_set)

    def answers(self, future: Future[Answers]) -> Answers:
        return future.result()

    def close(self) -> None:
        self._closed.set()
        self._threads.shutdown(cancel_futures=True)
        if _spares.crews is None:
            self._crew.close()
        else:
            _spares.crews.append(self._crew)
