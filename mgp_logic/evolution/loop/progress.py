"""The progress bar: shown on a terminal, and silent in a pipe."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from mgp_logic.evolution.loop.run import Run


@contextmanager
def progress_bar(run: Run, wanted: bool | None) -> Iterator[Callable[[], None]]:
    """Yield the function to call after each generation."""
    if wanted is None:
        wanted = sys.stderr.isatty()
    if not wanted:
        yield lambda: None
        return
    from tqdm import tqdm

    def show() -> None:
        if bar.update(run.generation - bar.n):
            bar.set_postfix_str(_status(run))

    with tqdm(
        total=run.budget.generations, initial=max(run.generation, 0), unit=" generations", leave=False
    ) as bar:
        yield show


def _status(run: Run) -> str:
    judges = dict.fromkeys(front.judge for front in run.parts.fronts)
    statuses = [judge.status() for judge in judges if judge]
    if statuses:
        return "; ".join(statuses)
    best = [front.members[-1] for front in run.parts.fronts if front.count]
    error = sum(member["error"] for member in best)
    size = sum(member["size"] for member in best)
    return f"error {error:g}, size {size}"
