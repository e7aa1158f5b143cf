"""Taking a run to its end, with Ctrl-C, callbacks and the progress bar."""

from collections.abc import Callable, Sequence
from contextlib import closing

import numpy as np

from mgp_logic.errors import FitnessError, Interrupted
from mgp_logic.evolution.loop.progress import progress_bar
from mgp_logic.evolution.loop.run import Run
from mgp_logic.evolution.result import Result
from mgp_logic.interrupts import deferring_interrupts

Callback = Callable[[Run], object]


def finish(run: Run, callbacks: Sequence[Callback] = (), progress: bool | None = None) -> Result:
    """Take a new or restored run to its end."""
    deferred = deferring_interrupts(lambda: setattr(run, "interrupted", True), lambda: run.generation > 0)
    with closing(run), deferred, progress_bar(run, progress) as show:
        try:
            while run.generation < 0 or not run.stop_reason:
                if run.generation < 0:
                    run.initialise()
                else:
                    run.step()
                show()
                replies = [callback(run) for callback in callbacks]
                # A callback that ends by writing to a file returns a count, and does not mean to stop.
                if any(reply is True or reply is np.True_ for reply in replies):
                    return run.result(run.stop_reason or "callback")
        except Interrupted:
            run.cut()
        except FitnessError as error:
            if not run.interrupted:
                error.result = run.result("fitness_error")
                raise
            # Ctrl-C also reaches the programs that a fitness runs, and so the tree is not to blame.
            run.cut()
        return run.result()
