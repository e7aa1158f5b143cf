"""Plots of fitness, success and variety as the search goes on."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from mgp_logic.errors import InputError, unknown
from mgp_logic.evolution.explanation.charts import fitness_chart
from mgp_logic.evolution.result import Result
from mgp_logic.presentation.canvas import axes_or_new, literal
from mgp_logic.presentation.numbers import AXES
from mgp_logic.studies.analysis.curves import curves
from mgp_logic.studies.analysis.statistics import success_curve, times
from mgp_logic.studies.analysis.tables import StudyTables
from mgp_logic.studies.report.styles import label_axes, styled_arms

_MOST_STEPS = 200


def plot_fitness(
    result: StudyTables | Result,
    problem: str | None = None,
    arms: Sequence[str] | None = None,
    *,
    of: str = "both",
    x: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The fitness in the population as the search goes on, in the problem's own sign.

    For a study, a line is the mean over runs with a mark per generation, and its band is one standard deviation
    either side. A run that has ended keeps its last value.

    Args:
        result: A `StudyResult`, or the `Result` of one run, which is drawn against its fitness calls.
        problem: The problem's name. It may be left out if the study has only one.
        arms: The names of the arms to draw. By default, all of them.
        of: `best`, `mean` or `both`.
        x: The axis: `generation`, `offspring`, `evaluations`, `fitness_calls` or `cpu_seconds`. By default, the
            study's cost.
        ax: The axes to draw on. By default, new ones.

    Returns:
        The axes.

    Raises:
        InputError: If a name is unknown.
    """
    if of not in ("best", "mean", "both"):
        raise InputError(unknown("fitness", of, ("best", "mean", "both")))
    columns = ("best", "mean") if of == "both" else (of,)
    if isinstance(result, Result):
        if problem is not None or arms is not None:
            raise InputError("one run has no problems or arms to choose from; leave them out")
        return fitness_chart(result.log, result.provenance, columns, x or "fitness_calls").draw(ax)
    ax = axes_or_new(ax)
    x = x or result.plan.cost
    for cell, look, shade in styled_arms(result, problem, arms, ax):
        for column in columns:
            found = curves(result, cell, column, x, carried=True)
            mean = found.statistic("mean")
            spread = found.statistic("std")
            hollow: dict[str, Any] = {"markerfacecolor": "white"} if column == "mean" else {}
            ax.plot(found.x, mean, marker="o", markersize=2.8, markeredgewidth=0.8, lw=1.3, **look | hollow)
            ax.fill_between(found.x, mean - spread, mean + spread, **shade)
    if of == "both":
        label = "best (filled) and mean (hollow) fitness"
    else:
        label = f"{of} fitness"
    if cell.fitness_sign < 0:
        label += "\n(lower is better)"
    return label_axes(ax, x, label)


def plot_success(
    result: StudyTables,
    problem: str | None = None,
    arms: Sequence[str] | None = None,
    *,
    x: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The Kaplan-Meier share of runs solved against their cost, with its 95% band.

    Args:
        result: A `StudyResult`.
        problem: The problem's name. It may be left out if the study has only one.
        arms: The names of the arms to draw. By default, all of them.
        x: The cost: `offspring`, `evaluations`, `fitness_calls` or `cpu_seconds`. By default, the study's.
        ax: The axes to draw on. By default, new ones.

    Returns:
        The axes.

    Raises:
        InputError: If a name is unknown.
    """
    cost = x or result.plan.cost
    ax = axes_or_new(ax)
    known = list(AXES)[1:]
    if cost not in known:
        raise InputError(unknown("cost", cost, known))
    for cell, look, shade in styled_arms(result, problem, arms, ax):
        runs = result.runs_of(cell).dropna(subset=cost)
        if len(runs):
            curve = np.array(success_curve(runs, cost))
            kept = np.linspace(0, curve.shape[1] - 1, min(curve.shape[1], _MOST_STEPS)).astype(int)
            costs, solved, low, high = curve[:, [*kept, -1]]
            costs[-1] = times(runs, cost).max()
            ax.step(costs, solved, where="post", lw=1.5, **look)
            ax.fill_between(costs, low, high, step="post", **shade)
    ax.set_ylim(-0.02, 1.02)
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    return label_axes(ax, cost, "runs solved")


def plot_history(
    result: StudyTables,
    column: str,
    problem: str | None = None,
    arms: Sequence[str] | None = None,
    *,
    x: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """A column of `result.history`: the mean and quartiles of the runs that are still going.

    Args:
        result: A `StudyResult`.
        column: The column's name, such as `error` or `size`.
        problem: The problem's name. It may be left out if the study has only one.
        arms: The names of the arms to draw. By default, all of them.
        x: The axis: `generation`, `offspring`, `evaluations`, `fitness_calls` or `cpu_seconds`. By default, the
            study's cost.
        ax: The axes to draw on. By default, new ones.

    Returns:
        The axes.

    Raises:
        InputError: If a name is unknown.
    """
    ax = axes_or_new(ax)
    x = x or result.plan.cost
    for cell, look, shade in styled_arms(result, problem, arms, ax):
        found = curves(result, cell, column, x, carried=False)
        if len(found.x):
            ax.plot(found.x, found.statistic("mean"), lw=1.5, **look)
            quartiles = found.statistic("quantile", 0.25), found.statistic("quantile", 0.75)
            ax.fill_between(found.x, *quartiles, **shade)
    if column == "size":
        return label_axes(ax, x, "mean size")
    return label_axes(ax, x, literal(column.replace("_", " ")))


def plot_variety(
    result: StudyTables,
    problem: str | None = None,
    arms: Sequence[str] | None = None,
    *,
    of: str = "structural",
    x: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """The share of a population that is distinct, in its trees (`structural`) or in what they do (`behavioural`).

    Args:
        result: A `StudyResult`.
        problem: The problem's name. It may be left out if the study has only one.
        arms: The names of the arms to draw. By default, all of them.
        of: `structural` or `behavioural`.
        x: The axis: `generation`, `offspring`, `evaluations`, `fitness_calls` or `cpu_seconds`. By default, the
            study's cost.
        ax: The axes to draw on. By default, new ones.

    Returns:
        The axes.

    Raises:
        InputError: If a name is unknown.
    """
    ax = plot_history(result, f"{of}_variety", problem, arms, x=x, ax=ax)
    ax.set(ylim=(-0.02, 1.02), ylabel="distinct trees" if of == "structural" else "distinct behaviours")
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    return ax
