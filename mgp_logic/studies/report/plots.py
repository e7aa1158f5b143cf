"""A study's plots. Each draws on the axes or figure that it is given, or on new ones."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import FigureBase
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import FuncFormatter, MaxNLocator, PercentFormatter

from mgp_logic.errors import InputError, unknown
from mgp_logic.evolution.explanation.charts import fitness_chart, shares_chart
from mgp_logic.evolution.result import Result
from mgp_logic.presentation.canvas import GREY, PALETTE, axes_or_new, figure_or_new, literal, tidy
from mgp_logic.presentation.numbers import AXES, number
from mgp_logic.studies.analysis.curves import curves
from mgp_logic.studies.analysis.statistics import success_curve, times
from mgp_logic.studies.analysis.tables import StudyTables
from mgp_logic.studies.experiment.records import Cell

_DASHES: dict[str, Any] = {
    "shuffled": ":",
    "frozen": "--",
    "redrawn": "-.",
    "size-matched": (0, (6, 2, 1, 2, 1, 2)),
}
_SWEPT = {
    "success": "runs solved",
    "error": "mean final error",
    "median_cost": "median cost to a solution",
    "first_operator_size": "nodes in the first operators",
    "rejected": "children rejected",
}
MOST_PRIMITIVES = 20
_MOST_STEPS = 200


def _lines(
    result: StudyTables, problem: str | None, arms: Sequence[str] | None, ax: Axes
) -> Iterator[tuple[Cell, dict[str, Any], dict[str, Any]]]:
    """Each arm with the looks of its line and its band, and then the legend."""
    names = [arms] if isinstance(arms, str) else arms or list(result.plan.cells_of(problem))
    cells = [result.plan.cell(problem, name) for name in names]
    handles = []
    # Where several arms have controls, each control takes its arm's colour.
    grouped = len({cell.twin_of for cell in cells} - {None}) > 1
    owners = [cell.twin_of if grouped and cell.twin_of else cell.arm for cell in cells]
    for cell, owner in zip(cells, owners, strict=True):
        colour = PALETTE[list(dict.fromkeys(owners)).index(owner) % len(PALETTE)]
        look = {"color": colour, "linestyle": _DASHES.get(cell.control, "-")}
        handles.append(Line2D([], [], label=literal(cell.arm), **look))
        yield cell, look, {"color": colour, "alpha": 0.14 if len(cells) <= 4 else 0.07, "lw": 0}
    ax.legend(handles=handles, frameon=False, fontsize="small")


def _ticks_along(ax: Axes, x: str, steps: int) -> None:
    ax.xaxis.set_major_locator(MaxNLocator(steps, integer=x != "cpu_seconds", steps=[1, 2, 5, 10]))
    ax.xaxis.set_major_formatter(FuncFormatter(lambda value, _: number(value)))


def _label(ax: Axes, x: str, y: str) -> Axes:
    ax.set(xlabel=AXES[x], ylabel=y)
    ax.set_xlim(left=0)
    _ticks_along(ax, x, 4)
    return tidy(ax)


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
    for cell, look, shade in _lines(result, problem, arms, ax):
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
    return _label(ax, x, label + ("\n(lower is better)" if cell.fitness_sign < 0 else ""))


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
    if cost not in (costs := list(AXES)[1:]):
        raise InputError(unknown("cost", cost, costs))
    for cell, look, shade in _lines(result, problem, arms, ax):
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
    return _label(ax, cost, "runs solved")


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
    for cell, look, shade in _lines(result, problem, arms, ax):
        found = curves(result, cell, column, x, carried=False)
        if len(found.x):
            ax.plot(found.x, found.statistic("mean"), lw=1.5, **look)
            quartiles = found.statistic("quantile", 0.25), found.statistic("quantile", 0.75)
            ax.fill_between(found.x, *quartiles, **shade)
    return _label(ax, x, "mean size" if column == "size" else literal(column.replace("_", " ")))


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
        _ticks_along(ax, x, 2)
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


def plot_sweep(
    result: StudyTables,
    problem: str | None = None,
    primitive: str | None = None,
    *,
    of: str = "success",
    ax: Axes | None = None,
) -> Axes:
    """A column of `result.summary` against a swept primitive's weight, with its 95% interval if it has one.

    Args:
        result: A `StudyResult`.
        problem: The problem's name. It may be left out if the study has only one.
        primitive: The sweep to draw. By default, the first.
        of: The column's name.
        ax: The axes to draw on. By default, new ones.

    Returns:
        The axes.

    Raises:
        InputError: If a name is unknown, or the study has no sweep.
    """
    cells = [cell for cell in result.plan.cells_of(problem).values() if "swept" in cell.factors]
    swept = list(dict.fromkeys(cell.factors["swept"] for cell in cells))
    if not swept or primitive not in (None, *swept):
        raise InputError(unknown("sweep", str(primitive), swept) if swept else "this study has no sweep")
    summary = (
        result.summary[result.summary["problem"] == cells[0].problem].set_index("arm").drop(columns="problem")
    )
    if of not in summary:
        raise InputError(unknown("column", of, summary.columns))
    cells = [cell for cell in cells if cell.factors["swept"] == (primitive or swept[0])]
    weights = sorted({cell.factors["weight"] for cell in cells})
    ax = axes_or_new(ax)
    handles = []
    for place, family in enumerate(dict.fromkeys(cell.family for cell in cells)):
        points = sorted((cell for cell in cells if cell.family == family), key=lambda c: c.factors["weight"])
        rows = summary.loc[[cell.arm for cell in points]]
        colour = PALETTE[place % len(PALETTE)]
        look = {"color": colour, "linestyle": _DASHES.get(points[0].control, "-"), "label": literal(family)}
        handles += ax.plot(weights, rows[of].astype(float), marker="o", markersize=4, **look)
        if f"{of}_low" in rows:
            ax.fill_between(weights, rows[f"{of}_low"], rows[f"{of}_high"], color=colour, alpha=0.12, lw=0)
    positive = [weight for weight in weights if weight]
    if positive[-1] >= 8 * positive[0]:
        ax.set_xscale("symlog", base=2, linthresh=positive[0], linscale=0.5)
    ticks = weights[:: math.ceil(len(weights) / 8)]
    ax.set_xticks(ticks, [f"{weight:g}" for weight in ticks])
    ax.minorticks_off()
    if of in ("success", "rejected", "unchanged"):
        ax.yaxis.set_major_formatter(PercentFormatter(1))
        ax.set_ylim(-0.02, 1.02)
    ax.set(xlabel=literal(f"weight of {primitive or swept[0]}"), ylabel=_SWEPT.get(of, of.replace("_", " ")))
    ax.legend(handles=handles, frameon=False, fontsize="small")
    return tidy(ax)


def plot_effects(
    result: StudyTables,
    problem: str | None = None,
    arms: Sequence[str] | None = None,
    *,
    ax: Axes | None = None,
) -> Axes:
    """Each comparison's A with its 95% interval: the odds that a run of the arm beats a run of the other.

    Args:
        result: A `StudyResult`.
        problem: The problem's name. It may be left out if the study has only one.
        arms: The names of the arms to draw. By default, all of them.
        ax: The axes to draw on. By default, new ones.

    Returns:
        The axes.

    Raises:
        InputError: If a name is unknown.
    """
    cells = [result.plan.cell(problem, arm) for arm in arms or result.plan.cells_of(problem)]
    tests = result.comparisons
    rows = tests[(tests["problem"] == cells[0].problem) & tests["arm"].isin([cell.arm for cell in cells])]
    ax = axes_or_new(ax)
    labels = []
    for place, row in enumerate(rows.to_dict("records")):
        colour = {"better": PALETTE[0], "worse": PALETTE[1]}.get(row["verdict"], GREY)
        ax.plot([row["a12_low"], row["a12_high"]], [place, place], color=colour, lw=2)
        ax.plot(row["a12"], place, "o", color=colour)
        labels.append(literal(f"{row['arm']} vs {row['against']}", 70))
    ax.axvline(0.5, color="black", lw=0.7)
    ax.set_yticks(range(len(labels)), labels)
    ax.set(
        xlim=(-0.02, 1.02),
        ylim=(len(labels) - 0.4, -0.6),
        xlabel="A: below 0.5 the arm did worse, above it better",
    )
    return tidy(ax)
