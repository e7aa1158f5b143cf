"""The progress bar: shown on a terminal, and silent in a pipe."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from mgp_logic.evolution.loop.run import Run


@contextmanager
def progress_bar(run: Run, wanted: bool | None) -> Iterator[Callable[[], None]]:
    """Yield the function to call after each generation."""
    if not (sys.stderr.isatty() if wanted is None else wanted):
        yield lambda: None
        return
    from tqdm import tqdm

    def show() -> None:
        if bar.update(run.generation - bar.n):
            best = [front.members[-1] for front in run.parts.fronts if front.count]
            error, size = (sum(member[key] for member in best) for key in ("error", "size"))
            own = [status for evaluator in run.parts.evaluators.values() if (status := evaluator.status())]
            bar.set_postfix_str("; ".join(own) or f"error {error:g}, size {size}")

    with tqdm(
        total=run.budget.generations, initial=max(run.generation, 0), unit=" generations", leave=False
    ) as bar:
        yield show
