"""What Ctrl-C does: in the command, and during a search."""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from types import FrameType
from typing import Any

INTERRUPTED_STATUS = 130


class _ThreadState(threading.local):
    is_compiling = False


# Signal handlers run in the main thread, and so see its state.
this_thread = _ThreadState()


@contextmanager
def _handled_by(handler: Any) -> Iterator[None]:
    """Only the main thread gets signals, so in any other this does nothing."""
    is_main = threading.current_thread() is threading.main_thread()
    previous = None
    if is_main:
        previous = signal.signal(signal.SIGINT, handler)
    try:
        yield
    finally:
        if previous is not None:
            signal.signal(signal.SIGINT, previous)


def deferring_interrupts(
    note: Callable[[], object], has_results: Callable[[], bool] = lambda: True
) -> AbstractContextManager[None]:
    """The first Ctrl-C only calls `note`, since an exception inside a kernel would come out as a SystemError.

    A second one acts as usual. So does the first while kernels compile, unless there are results to lose.
    """
    usual = signal.getsignal(signal.SIGINT)
    noted = False

    def handle(number: int, frame: FrameType | None) -> None:
        nonlocal noted
        if callable(usual) and (noted or (this_thread.is_compiling and not has_results())):
            usual(number, frame)
        noted = True
        note()

    return _handled_by(handle)


def exiting_on_interrupt() -> AbstractContextManager[None]:
    """For the command. An exception inside the compiler can come out as any other, so there it exits at once."""

    def handle(*_: object) -> None:
        if this_thread.is_compiling:
            os._exit(INTERRUPTED_STATUS)
        raise KeyboardInterrupt

    return _handled_by(handle)
