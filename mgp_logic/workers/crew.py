"""The worker processes of one machine, as their parent sees them. A call may hang or crash without harm to it."""

import contextlib
import functools
import itertools
import json
import math
import os
import pickle
import secrets
import subprocess
import sys
import threading
import weakref
from collections.abc import Callable, Iterator
from typing import Any

import psutil

from mgp_logic.errors import MgpError
from mgp_logic.workers.messages import Answers, Reply, Request, Work
from mgp_logic.workers.reaping import cpu_seconds_of, has_ended, kill_group, kill_marked

_WATCH_SECONDS = 0.02
# An idle worker gets this long to exit as Python does, so that its files are flushed.
_EXIT_SECONDS = 2.0
_THREAD_COUNTS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
_BROKEN_PIPE = (EOFError, OSError, pickle.UnpicklingError)


def _start_python(module: str, function: str, *arguments: str, **options: Any) -> "subprocess.Popen[bytes]":
    """It has this process's import path, without the working folder, and is out of reach of the terminal's Ctrl-C."""
    program = (
        "import json, sys; sys.path[:] = json.loads(sys.argv.pop()); "
        f"from mgp_logic.workers.{module} import {function}; {function}(*sys.argv[1:])"
    )
    return subprocess.Popen(
        [sys.executable, "-P", "-c", program, *arguments, json.dumps(list(map(str, sys.path)))],
        start_new_session=True,
        creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
        **options,
    )


class _Worker:
    """One process. A thread watches it, and ends it with its programs once it is dead, late or not wanted."""

    def __init__(self, environment: dict[str, str], kill: Callable[[], float], counts_start: bool):
        self._process: Any = _start_python(
            "serving", "serve", stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=environment
        )
        self._watched = psutil.Process(self._process.pid)
        self._kill = kill
        self._key = ""
        # The reading of its clock up to which it has been counted. Like any imports, a first start is free.
        self._counted = 0.0 if counts_start else math.inf
        self._spent = 0.0
        self._seconds_left = math.inf
        self._is_abandoned: Callable[[], bool] = bool
        self.is_ended = False
        self._lock = threading.Lock()
        self._stop = threading.Event()
        self._watcher = threading.Thread(target=self._watch, daemon=True)
        self._watcher.start()

    def call(self, work: Work, items: bytes, count: int, is_abandoned: Callable[[], bool]) -> Answers:
        self._is_abandoned = is_abandoned
        is_new = work.key != self._key
        replies: list[Reply | None] = []
        self._send(Request(items, work.function if is_new else None))
        fault = self._load(work.key) if is_new else None
        if fault:
            # Were it raised here, Dask would keep its traceback, and with that the whole crew.
            replies.append(Reply(pickle.dumps((MgpError(fault), None)), True, 0.0))
        else:
            replies += self._replies(count, work.timeout)
        self._is_abandoned = bool
        answers = Answers(replies, self._spent)
        self._spent = 0.0
        return answers

    def _send(self, request: Request | None) -> None:
        with contextlib.suppress(*_BROKEN_PIPE, ValueError):
            pickle.dump(request, self._process.stdin)
            self._process.stdin.flush()

    def _load(self, key: str) -> str | None:
        """Wait until it has the function. If it cannot get it, say why."""
        reply = self._read(None)
        if reply is None:
            return "a worker process died as it started; what it printed may say why"
        if reply.is_error:
            self.end()
            error, _ = pickle.loads(reply.content)
            return (
                f"a worker process cannot load its work ({type(error).__name__}: {error}); "
                "install the same modules there, or use one job"
            )
        self._key = key
        return None

    def _replies(self, count: int, timeout: float | None) -> Iterator[Reply | None]:
        for _ in range(count):
            reply = self._read(timeout)
            yield reply
            if reply is None or reply.is_error:
                return

    def _read(self, timeout: float | None) -> Reply | None:
        self._seconds_left = timeout or math.inf
        reply: Reply | None = None
        with contextlib.suppress(*_BROKEN_PIPE):
            reply = pickle.load(self._process.stdout)
        with self._lock:
            self._seconds_left = math.inf
            is_lost = self.is_ended
        if reply is None or is_lost:
            self.end()
            return None
        self._count_until(reply.clock)
        return reply

    def _count_until(self, clock: float) -> None:
        self._spent += max(clock - self._counted, 0.0)
        self._counted = clock

    def _watch(self) -> None:
        # It counts its own waits and does not read a clock, so that a suspended laptop times nothing out.
        while not self.is_ended:
            is_stopped = self._stop.wait(_WATCH_SECONDS)
            is_over = is_stopped or has_ended(self._watched) or self._is_abandoned()
            with self._lock:
                self.is_ended = is_over or self._seconds_left <= 0
                self._seconds_left -= _WATCH_SECONDS
        own = cpu_seconds_of(self._watched)
        self._count_until(max(self._kill(), own))
        kill_group(self._process.pid)
        self._process.kill()

    def dismiss(self) -> None:
        """Ask an idle worker to exit."""
        self._seconds_left = _EXIT_SECONDS
        self._send(None)

    def end(self) -> None:
        """Kill it and its programs."""
        self._stop.set()
        self.wait()

    def wait(self) -> None:
        self._watcher.join()
        # Leaving the process's own context closes its pipes, and waits for it.
        with contextlib.suppress(OSError), self._process:
            pass


class Crew:
    """Workers that start as they are needed. Each thread that calls has one to itself meanwhile.

    They end with `close`, when the crew is dropped, or when this process dies.
    """

    def __init__(self) -> None:
        self._mark = f"MGP_WORKER_{secrets.token_hex(8).upper()}"
        self._reaper: subprocess.Popen[bytes] | None = None
        self._numbers = itertools.count()
        self._idle: list[_Worker] = []
        self._lock = threading.Lock()

    def call(self, work: Work, items: bytes, count: int, is_abandoned: Callable[[], bool]) -> Answers:
        """Call the work's function on a pickled list of `count` items."""
        worker = self._free_worker(work)
        try:
            return worker.call(work, items, count, is_abandoned)
        finally:
            self._idle.append(worker)

    def _free_worker(self, work: Work) -> _Worker:
        with self._lock:
            is_replacement = False
            while self._idle and not is_replacement:
                worker = self._idle.pop()
                if not worker.is_ended:
                    return worker
                worker.end()
                is_replacement = True
            if self._reaper is None:
                self._reaper = self._start_reaper()
            number = next(self._numbers)
            if work.shares_cores:
                threads = dict.fromkeys(_THREAD_COUNTS, "1")
            else:
                threads = {}
            # With one hash seed, sets have one order in all workers, and so a fitness does not seem noisy.
            environment = {"PYTHONHASHSEED": "0", **threads, **os.environ, self._mark: str(number)}
            kill = functools.partial(kill_marked, self._mark, str(number), self._reaper.pid)
            return _Worker(environment, kill, is_replacement)

    def _start_reaper(self) -> "subprocess.Popen[bytes]":
        nowhere = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
        reaper = _start_python("reaping", "outlive", str(os.getpid()), self._mark, **nowhere)
        self._finalizer = weakref.finalize(self, _disband, self._idle, reaper, self._mark, os.getpid())
        return reaper

    def close(self) -> None:
        """Only once no call is under way."""
        if self._reaper is not None:
            self._finalizer()
            self._reaper = None


def _disband(idle: list[_Worker], reaper: "subprocess.Popen[bytes]", mark: str, owner: int) -> None:
    # A fork of this process has a copy of the crew, but the workers are not its own.
    if os.getpid() != owner:
        return
    for worker in idle:
        worker.dismiss()
    while idle:
        idle.pop().wait()
    # A call is still under way only if Python is exiting.
    kill_marked(mark, None, reaper.pid)
    reaper.kill()
    reaper.wait()
