"""Where a study's runs happen: in this process, in local ones, or on a Dask cluster.

Each way is a generator of records in the order in which they finish. Closing it ends what it started.
"""

import contextlib
import itertools
import logging
import os
import pickle
import signal
import threading
import time
from collections.abc import Generator, Iterator, Mapping, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, CancelledError, Future, wait
from typing import Any

from mgp_logic.errors import InputError
from mgp_logic.evolution.graph import Graph, budget_of
from mgp_logic.interrupts import ignoring_interrupts
from mgp_logic.studies.experiment.fingerprint import release
from mgp_logic.studies.experiment.recording import describe, perform
from mgp_logic.studies.experiment.records import Record, Task
from mgp_logic.studies.experiment.reuse import carry_out

Graphs = Mapping[str, Graph]
Finished = Generator[Record, None, None]
_CONNECT_SECONDS = 10
# Enough for workers that join later, without making the scheduler hold a whole large study.
_LEAST_QUEUED = 512
_received: dict[str, Graph] = {}  # in a local worker
# CPU time is counted per process, and kernels hold the interpreter's lock in any case.
_one_at_a_time = threading.Lock()


def run_here(graphs: Graphs, tasks: Sequence[Task]) -> Finished:
    for task in tasks:
        yield carry_out(graphs[task.key], task)


def _record_of(future: Any, task: Task) -> Record | None:
    error = future.exception()
    return Record(key=task.key, seed=task.seed, failure=describe(error)) if error else future.result()


def _packed(graphs: Graphs) -> bytes:
    import cloudpickle

    try:
        return bytes(cloudpickle.dumps(dict(graphs)))
    except (pickle.PicklingError, TypeError) as error:
        raise InputError(
            f"the study cannot be sent to other processes ({error}); run it with one job"
        ) from None


def _warm_up(graphs: Graphs, keys: Sequence[str]) -> None:
    """Fill the kernel cache, so that workers do not all compile the same kernels at once."""
    for key in keys:
        graph = graphs[key].copy()
        graph.graph["budget"] = budget_of(graph).overridden(generations=2, time_limit=0.1, stop="budget")
        perform(graph, key, 0)


def _adopt(parent: int) -> None:
    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.2)
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # A parent that is killed outright cannot end its workers.
    threading.Thread(target=watch, daemon=True).start()


def _receive(packed: bytes, warm: Sequence[str]) -> None:
    _received.update(pickle.loads(packed))
    _warm_up(_received, warm)


def _perform_received(task: Task, packed: bytes | None) -> Record | None:
    """None asks for the graphs: a worker that replaces another starts without them."""
    if packed:
        _receive(packed, ())
    return carry_out(_received[task.key], task) if _received else None


def run_locally(graphs: Graphs, tasks: Sequence[Task], jobs: int, warm: Sequence[str]) -> Finished:
    """Each worker is a pool of its own, so that a run which takes its process down takes no other run."""
    from joblib.externals.loky import ProcessPoolExecutor

    packed, waiting = _packed(graphs), iter(tasks)
    threads = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
    pools: dict[int, Any] = {}
    busy: dict[Future[Record | None], tuple[int, Task]] = {}

    def start(place: int, keys: Sequence[str] = ()) -> Any:
        pools[place] = ProcessPoolExecutor(1, initializer=_adopt, initargs=(os.getpid(),), env=threads)
        with ignoring_interrupts():
            return pools[place].submit(_receive, packed, keys)

    def assign(place: int, task: Task | None, graphs: bytes | None = None) -> None:
        if task:
            try:
                future = pools[place].submit(_perform_received, task, graphs)
            except BrokenExecutor:
                start(place)
                future = pools[place].submit(_perform_received, task, graphs)
            busy[future] = place, task

    try:
        starts = [start(place, () if place else warm) for place in range(min(jobs, len(tasks)))]
        wait(starts[:1])
        for place in range(len(starts)):
            assign(place, next(waiting, None))
        while busy:
            for future in wait(busy, return_when=FIRST_COMPLETED).done:
                place, task = busy.pop(future)
                if isinstance(future.exception(), KeyboardInterrupt):
                    raise KeyboardInterrupt
                if record := _record_of(future, task):
                    assign(place, next(waiting, None))
                    yield record
                else:
                    assign(place, task, packed)
    finally:
        for pool in pools.values():
            pool.shutdown(wait=False, kill_workers=True)


def _perform_on_cluster(graphs: Graphs, task: Task, wanted: str) -> Record | None:
    from distributed import get_worker

    if release() != wanted:
        raise InputError(f"a worker has mgp-logic {release()}; install {wanted} there")
    worker = get_worker()
    state = worker.state.tasks[worker.get_current_task()]
    with _one_at_a_time, contextlib.suppress(KeyboardInterrupt):
        return carry_out(graphs[task.key], task, lambda: state.state == "cancelled")
    return None


def run_on_cluster(graphs: Graphs, tasks: Sequence[Task], scheduler: Any, warm: Sequence[str]) -> Finished:
    """Dask gives the runs of a worker that dies to the others. A client that was given is left open."""
    try:
        from distributed.client import Client, ClosedClientError
        from distributed.utils import silence_logging_cmgr
    except ImportError:
        raise InputError("a scheduler needs Dask; install it with pip install 'mgp-logic[dask]'") from None
    address = _address_of(scheduler)
    try:
        is_given = isinstance(scheduler, Client)
        client = scheduler if is_given else Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError):
        raise InputError(
            f"no Dask scheduler answers at {address}; start one with `dask scheduler`, and give its address"
        ) from None
    try:
        # Dask would log a lost scheduler as tracebacks.
        with silence_logging_cmgr(logging.CRITICAL), contextlib.nullcontext() if is_given else client:
            yield from _submit_all(client, _packed(graphs), iter(tasks), warm)
    except (OSError, CancelledError, ClosedClientError):
        raise InputError(f"the scheduler at {address} went away; run the study again to finish it") from None


def _address_of(scheduler: Any) -> str:
    """That of an address, a cluster or an open client."""
    of_client = getattr(getattr(scheduler, "scheduler", None), "address", scheduler)
    if not isinstance(address := getattr(scheduler, "scheduler_address", of_client), str):
        raise InputError(f"a scheduler is an address or an open Dask client, not {scheduler!r}")
    return address


def _submit_all(client: Any, packed: bytes, waiting: Iterator[Task], warm: Sequence[str]) -> Finished:
    from distributed import as_completed

    if not (workers := len(client.nthreads())):
        logging.getLogger("mgp_logic").warning(
            "mgp: waiting for a worker: dask worker %s", client.scheduler.address
        )
    # As a task, and not scattered, the scheduler can make it again when its holders die.
    sent = client.submit(pickle.loads, packed, pure=False)
    if isinstance(error := client.submit(_warm_up, sent, warm, pure=False).exception(), ImportError):
        raise InputError(f"a worker cannot load the study ({error}); install the same packages there")
    busy, finishing = {}, as_completed(loop=client.loop)

    def assign(count: int) -> None:
        for task in itertools.islice(waiting, count):
            future = client.submit(_perform_on_cluster, sent, task, release(), pure=False)
            busy[future] = task
            finishing.add(future)

    try:
        assign(max(_LEAST_QUEUED, 4 * workers))
        for future in finishing:
            task = busy.pop(future)
            if future.cancelled():
                raise CancelledError
            assign(1)
            if record := _record_of(future, task):
                yield record
    finally:
        # A client that stays open would go on with them.
        for future in busy:
            future.release()
