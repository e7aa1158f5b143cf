"""Plots that compare the arms of a study by their results."""

import math
from collections.abc import Sequence

from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from mgp_logic.errors import InputError, unknown
from mgp_logic.presentation.canvas import GREY, PALETTE, axes_or_new, literal, tidy
from mgp_logic.studies.analysis.tables import StudyTables
from mgp_logic.studies.report.styles import DASHES

_SWEPT = {
    "success": "runs solved",
    "error": "mean final error",
    "median_cost": "median cost to a solution",
    "first_operator_size": "nodes in the first operators",
    "rejected": "children rejected",
}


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
    if not swept:
        raise InputError("this study has no sweep")
    if primitive is None:
        primitive = swept[0]
    if primitive not in swept:
        raise InputError(unknown("sweep", str(primitive), swept))
    summary = (
        result.summary[result.summary["problem"] == cells[0].problem].set_index("arm").drop(columns="problem")
    )
    if of not in summary:
        raise InputError(unknown("column", of, summary.columns))
    cells = [cell for cell in cells if cell.factors["swept"] == primitive]
    weights = sorted({cell.factors["weight"] for cell in cells})
    ax = axes_or_new(ax)
    handles = []
    for place, family in enumerate(dict.fromkeys(cell.family for cell in cells)):
        points = sorted((cell for cell in cells if cell.family == family), key=lambda c: c.factors["weight"])
        rows = summary.loc[[cell.arm for cell in points]]
        colour = PALETTE[place % len(PALETTE)]
        look = {"color": colour, "linestyle": DASHES.get(points[0].control, "-"), "label": literal(family)}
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
    ax.set(xlabel=literal(f"weight of {primitive}"), ylabel=_SWEPT.get(of, of.replace("_", " ")))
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
