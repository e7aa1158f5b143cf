"""A picture of a front."""

from typing import Any

from matplotlib.axes import Axes

from mgp_logic.errors import InputError
from mgp_logic.evolution.result import Result
from mgp_logic.presentation.canvas import PALETTE, axes_or_new, literal, tidy


def plot_front(result: Any, output: str | None = None, ax: Axes | None = None) -> Axes:
    """Plot the error of each entry of a front against its size, and mark the chosen one.

    Args:
        result: A `Result`, or a fitted `SymbolicRegressor` or `SymbolicClassifier`.
        output: Whose front to show, where there are several; by default the first.
        ax: Where to draw; by default in a new figure.

    Returns:
        The axes.
    """
    if isinstance(result, Result):
        results = [result]
    else:
        results = result.results_
    chosen = next((each for each in results if output is None or output in each.answers), None)
    if chosen is None:
        raise InputError(f"there is no output {output!r}")
    name = output or next(iter(chosen.answers))
    front = chosen.front[chosen.front["output"] == name]
    best = chosen.answers[name]
    ax = tidy(axes_or_new(ax))
    series = {"error": "all rows", "held_out_error": "held-out rows"}
    for colour, (column, label) in zip(PALETTE, series.items(), strict=False):
        if column in front and front[column].notna().any():
            ax.plot(
                front["size"], front[column], "o-", color=colour, label=label, drawstyle="steps-post", ms=4
            )
    ax.plot(best.best.size, best.error, "o", ms=12, mfc="none", mec="black", label="chosen")
    ax.set_yscale("symlog", linthresh=min(front["error"][front["error"] > 0], default=1.0) / 2)
    ax.set(xlabel="nodes", ylabel="error", title=literal(f"{name} = {chosen.formulas[name]}", 70))
    ax.legend(frameon=False)
    return ax
