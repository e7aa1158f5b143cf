"""The clocks that time a search. They count what other processes spend for it, and leave out compiling."""

import contextlib
import os
import threading
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

_Result = TypeVar("_Result")
# Windows advances its CPU clock in steps of this many seconds, which is longer than many a run.
_COARSEST_TICK = 1 / 64


class _Clock(threading.local):
    """Each thread has its own, so that one search is not charged for the workers of another."""

    wall_offset = 0.0
    cpu_offset = 0.0
    reading = -1.0
    read_at = 0.0


_clock = _Clock()


def search_clocks() -> tuple[float, float]:
    """Seconds on the wall and on the CPU. Between two ticks of the CPU clock, the wall's stands in for it."""
    wall = time.perf_counter()
    # Searches in other threads take turns, so each counts its own. The main one also counts a fitness's threads.
    is_main = threading.current_thread() is threading.main_thread()
    if is_main:
        cpu = time.process_time()
    else:
        cpu = time.thread_time()
    if cpu != _clock.reading:
        _clock.reading = cpu
        _clock.read_at = wall
    since_tick = min(wall - _clock.read_at, _COARSEST_TICK)
    return wall + _clock.wall_offset, cpu + since_tick + _clock.cpu_offset


def charge(cpu_seconds: float) -> None:
    """Count time that another process spent."""
    _clock.cpu_offset += cpu_seconds


@contextlib.contextmanager
def off_the_clock() -> Iterator[None]:
    wall_before, cpu_before = search_clocks()
    try:
        yield
    finally:
        wall, cpu = search_clocks()
        _clock.wall_offset -= wall - wall_before
        _clock.cpu_offset -= cpu - cpu_before


def counting_programs(results: Iterable[_Result]) -> Iterator[_Result]:
    """The results, with a charge for the programs that ran and were waited for meanwhile. Windows reports none."""
    before = os.times()
    try:
        yield from results
    finally:
        after = os.times()
        charge(after.children_user - before.children_user + after.children_system - before.children_system)
