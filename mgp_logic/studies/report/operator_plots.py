"""Plots of how operators and their primitives fare as the search goes on."""

import math

from matplotlib.axes import Axes
from matplotlib.figure import FigureBase
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator, PercentFormatter

from mgp_logic.errors import InputError
from mgp_logic.evolution.explanation.charts import shares_chart
from mgp_logic.evolution.result import Result
from mgp_logic.presentation.canvas import GREY, PALETTE, figure_or_new, literal, tidy
from mgp_logic.presentation.numbers import AXES
from mgp_logic.studies.analysis.curves import curves
from mgp_logic.studies.analysis.tables import StudyTables
from mgp_logic.studies.report.styles import ticks_along

MOST_PRIMITIVES = 20


def plot_operator_shares(result: Result, *, x: str = "fitness_calls", ax: Axes | None = None) -> Axes:
    """Draw the share of the children that each of the busiest operators made as one run went on.

    Args:
        result: What `evolve` returned.
        x: The axis: `generation`, `offspring`, `evaluations`, `fitness_calls` or `cpu_seconds`.
        ax: The axes to draw on. By default, new ones.

    Returns:
        The axes.

    Raises:
        InputError: If this is a study, or a run that made no children.
    """
    if not isinstance(result, Result):
        raise InputError("plot_operator_shares takes one run; for a study, use plot_frequencies")
    chart = shares_chart(result.log, result.provenance, result.operator_records, x)
    if not chart.series:
        raise InputError("the run ended before its operators had made a generation; there is nothing to draw")
    return chart.draw(ax)


def plot_frequencies(
    result: StudyTables,
    problem: str | None = None,
    arm: str | None = None,
    *,
    x: str | None = None,
    figure: FigureBase | None = None,
) -> FigureBase:
    """Each primitive's share of the operators' nodes, against its drift under the control `shuffled`.

    Lines are means over the runs that are still going, and bands hold 80% of them.

    Args:
        result: A `StudyResult`.
        problem: The problem's name. It may be left out if the study has only one.
        arm: The arm's name. By default, the first that has evolving operators.
        x: The axis: `generation`, `offspring`, `evaluations`, `fitness_calls` or `cpu_seconds`. By default, the
            study's cost.
        figure: The figure to fill. By default, a new one.

    Returns:
        The figure.

    Raises:
        InputError: If a name is unknown, or the arm has no evolving operators.
    """
    cells = result.plan.cells_of(problem)
    x = x or result.plan.cost
    if arm:
        cell = result.plan.cell(problem, arm)
    else:
        cell = max(cells.values(), key=lambda each: bool(each.primitives))
    if not cell.primitives:
        raise InputError(f"{cell.arm} has no evolving operators, so it has no frequencies; name another arm")
    drift = [each for each in cells.values() if each.twin_of == cell.arm and each.control == "shuffled"]
    runs = result.runs_of(cell)
    commonest = sorted(cell.primitives, key=lambda name: -runs[f"share_{name}"].sum())[:MOST_PRIMITIVES]
    rows = math.ceil(len(commonest) / 5)
    columns = math.ceil(len(commonest) / rows)
    figure = figure_or_new(figure, (10, 0.9 + 1.55 * rows))
    axes = figure.subplots(rows, columns, sharey=True, squeeze=False).ravel()
    for ax, name in zip(axes, sorted(commonest), strict=False):
        for each, colour in [*((twin, GREY) for twin in drift), (cell, PALETTE[0])]:
            found = curves(result, each, f"share_{name}", x, carried=False)
            if len(found.x):
                band = found.statistic("quantile", 0.1), found.statistic("quantile", 0.9)
                ax.fill_between(found.x, *band, color=colour, alpha=0.2, lw=0)
                ax.plot(found.x, found.statistic("mean"), color=colour, lw=1.5)
        ax.axhline(runs[f"first_share_{name}"].mean(), color="black", lw=0.7, linestyle="--")
        tidy(ax).set_title(literal(name), fontsize="medium", family="monospace")
        ticks_along(ax, x, 2)
        ax.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))
        ax.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        ax.margins(x=0)
    for ax in axes[len(commonest) :]:
        ax.remove()
    axes[0].set_ylim(bottom=0)
    handles = [
        Patch(color=PALETTE[0], label=literal(cell.arm)),
        *(Patch(color=GREY, label="drift: credit shuffled") for _ in drift),
        Line2D([], [], color="black", lw=0.7, linestyle="--", label="first share"),
    ]
    figure.legend(handles=handles, loc="outside upper center", ncols=3, frameon=False)
    figure.supxlabel(AXES[x], fontsize="medium")
    return figure
