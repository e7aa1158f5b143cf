"""A process that calls a fitness function, and that may hang or die without harm to the run.

The two sides exchange pickles over the process's standard input and output. It answers each tree at once, so
when it dies, the first tree without an answer is the one that killed it.
"""

import contextlib
import faulthandler
import os
import pickle
import subprocess
import sys
import threading
import traceback
from collections.abc import Callable, Sequence
from typing import IO, Any, NamedTuple

from mgp_logic.domains.custom.calling import Blame, results_of
from mgp_logic.terms.term import Term

_PROGRAM = (
    "import pickle, signal, sys; signal.signal(signal.SIGINT, signal.SIG_IGN); "
    f"sys.path[:] = pickle.load(sys.stdin.buffer); from {__name__} import serve; serve()"
)


class Task(NamedTuple):
    fitness: bytes  # pickled
    is_batched: bool
    timeout: float | None


class Failure(NamedTuple):
    """An exception in a worker, which concerns the tree this many places on."""

    error: BaseException
    place: int = 0


class Worker:
    """The parent's side. The process starts on first use, and again after it has died."""

    def __init__(self, task: Task):
        self.task, self._is_closed, self._lock = task, False, threading.Lock()
        self._process: Any = None

    def score(self, trees: Sequence[Term]) -> list[Any]:
        """A result for each tree, None for one that cost a process, and nothing after a `Failure`."""
        results: list[Any] = []
        while len(results) < len(trees) and not (results and isinstance(results[-1], Failure)):
            rest = trees[len(results) :]
            results += self._try(rest) if len(rest) == 1 or not self.task.is_batched else self._halve(rest)
        return results

    def _halve(self, batch: Sequence[Term]) -> list[Any]:
        results = self._try(batch)
        return self.score(batch[: len(batch) // 2]) if results[0] is None else results

    def _try(self, trees: Sequence[Term]) -> list[Any]:
        import cloudpickle

        results: list[Any] = []
        if self._process is None and (failure := self._start()):
            return [failure]
        try:
            # A constant's value may be of a class that the worker cannot import, such as a notebook's.
            _send(trees, self._process.stdin, cloudpickle.dumps)
            while len(results) < len(trees) and not (results and isinstance(results[-1], Failure)):
                results.append(pickle.load(self._process.stdout))
        except (EOFError, OSError, pickle.UnpicklingError):
            self._stop()
            results.append(None)
        return results

    def _start(self) -> Failure | None:
        with self._lock:
            if self._is_closed:
                return Failure(RuntimeError("the run has ended"))
            pipe = subprocess.PIPE
            self._process = subprocess.Popen([sys.executable, "-c", _PROGRAM], stdin=pipe, stdout=pipe)
        try:
            _send(sys.path, self._process.stdin)
            _send(self.task, self._process.stdin)
            failure: Failure | None = pickle.load(self._process.stdout)
        except (EOFError, OSError, pickle.UnpicklingError):
            failure = Failure(RuntimeError("a worker process died while it loaded the function"))
        if failure:
            self._stop()
        return failure

    def _stop(self) -> None:
        with self._lock:
            process, self._process = self._process, None
        # Leaving the process's own context closes its pipes, and waits for it.
        with contextlib.suppress(OSError), process:
            process.kill()

    def kill(self) -> None:
        """From any thread. A call of `score` that is under way soon returns."""
        with self._lock:
            self._is_closed = True
            if self._process:
                self._process.kill()

    def close(self) -> None:
        """Only once no call of `score` is under way."""
        if self._process:
            self._stop()


def _send(message: Any, pipe: IO[bytes], dumps: Callable[[Any], bytes] = pickle.dumps) -> None:
    pipe.write(dumps(message))
    pipe.flush()


def serve() -> None:
    """The process's side."""
    # What the function prints must not get among the answers.
    requests, answers = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    task: Task = pickle.load(requests)
    try:
        fitness = pickle.loads(task.fitness)
    except Exception as error:
        _send(_failure(error), answers)
        return
    _send(None, answers)
    with open(os.devnull, "w") as nowhere, contextlib.suppress(EOFError, BrokenPipeError):
        while trees := pickle.load(requests):
            results = results_of(fitness, task.is_batched, trees)
            for _ in trees:
                if task.timeout:
                    # This watchdog ends the process even while compiled code holds the interpreter.
                    faulthandler.dump_traceback_later(task.timeout, exit=True, file=nowhere)
                try:
                    result = next(results)
                except Exception as error:
                    result = _failure(error)
                faulthandler.cancel_dump_traceback_later()
                _send(result, answers)
                if isinstance(result, Failure):
                    break


def _failure(error: BaseException) -> Failure:
    place, error = (error.place, error.__cause__ or error) if isinstance(error, Blame) else (0, error)
    where = "".join(traceback.format_exception(error))
    try:
        copy: BaseException = pickle.loads(pickle.dumps(error))
    except Exception:
        copy = RuntimeError(f"{type(error).__name__}: {error}")
    copy.add_note(f"In the worker process:\n{where}")
    return Failure(copy, place)
