"""The colours, dashes, ticks and labels that a study's plots share."""

from collections.abc import Iterator, Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, MaxNLocator

from mgp_logic.presentation.canvas import PALETTE, literal, tidy
from mgp_logic.presentation.numbers import AXES, number
from mgp_logic.studies.analysis.tables import StudyTables
from mgp_logic.studies.experiment.records import Cell

DASHES: dict[str, Any] = {
    "shuffled": ":",
    "frozen": "--",
    "redrawn": "-.",
    "size-matched": (0, (6, 2, 1, 2, 1, 2)),
}


def styled_arms(
    result: StudyTables, problem: str | None, arms: Sequence[str] | None, ax: Axes
) -> Iterator[tuple[Cell, dict[str, Any], dict[str, Any]]]:
    """Each arm with the looks of its line and its band, and then the legend."""
    if isinstance(arms, str):
        arms = [arms]
    names = arms or list(result.plan.cells_of(problem))
    cells = [result.plan.cell(problem, name) for name in names]
    handles = []
    # Where several arms have controls, each control takes its arm's colour.
    grouped = len({cell.twin_of for cell in cells} - {None}) > 1
    owners = [cell.twin_of if grouped and cell.twin_of else cell.arm for cell in cells]
    band_alpha = 0.14 if len(cells) <= 4 else 0.07
    for cell, owner in zip(cells, owners, strict=True):
        colour = PALETTE[list(dict.fromkeys(owners)).index(owner) % len(PALETTE)]
        look = {"color": colour, "linestyle": DASHES.get(cell.control, "-")}
        handles.append(Line2D([], [], label=literal(cell.arm), **look))
        yield cell, look, {"color": colour, "alpha": band_alpha, "lw": 0}
    ax.legend(handles=handles, frameon=False, fontsize="small")


def ticks_along(ax: Axes, x: str, steps: int) -> None:
    ax.xaxis.set_major_locator(MaxNLocator(steps, integer=x != "cpu_seconds", steps=[1, 2, 5, 10]))
    ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: number(value)))


def label_axes(ax: Axes, x: str, y: str) -> Axes:
    ax.set(xlabel=AXES[x], ylabel=y)
    ax.set_xlim(left=0)
    ticks_along(ax, x, 4)
    return tidy(ax)
