"""The report: one HTML file with its figures inside it, and the shorter view that notebooks show."""

import base64
import functools
import io
import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import matplotlib
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from mgp_logic.operators.outcomes import REJECTIONS
from mgp_logic.presentation.canvas import PALETTE
from mgp_logic.presentation.numbers import AXES
from mgp_logic.presentation.pages import render
from mgp_logic.studies.analysis.findings import RANKINGS, finding_of
from mgp_logic.studies.analysis.tables import StudyTables
from mgp_logic.studies.experiment.records import Cell
from mgp_logic.studies.report.comparison_plots import plot_effects, plot_sweep
from mgp_logic.studies.report.diagrams import best_operators, graph_layers, plot_graph
from mgp_logic.studies.report.operator_plots import MOST_PRIMITIVES, plot_frequencies
from mgp_logic.studies.report.progress_plots import plot_fitness, plot_history, plot_success, plot_variety

# The tables have every arm and problem. These keep the figures legible, and the file small.
_MOST_PROBLEMS = 6
_MOST_PER_KIND = 4
_MOST_EFFECTS = 40
_MOST_FAILURES = 20
_FIGURE_BYTES = 2_000_000
_WIDTH = 10
_STYLE: Any = {"svg.fonttype": "none", "svg.hashsalt": "mgp", "font.size": 10, "axes.edgecolor": "#7d8791"}


class Picture(NamedTuple):
    kind: str
    title: str
    source: str


def _context(result: StudyTables) -> dict[str, Any]:
    plan = result.plan
    unit = AXES[result.plan.cost]
    return {
        "plan": plan,
        "finding": finding_of(result),
        "unit": unit,
        "ranking": RANKINGS[plan.measure].format(unit=unit),
        "summary": result.summary.to_dict("records"),
        "tests": [row for row in result.comparisons.to_dict("records") if row["pairs"]],
        "pooled": [row for row in result.pooled.to_dict("records") if row["pairs"]],
    }


def render_overview(result: StudyTables) -> str:
    return render(__package__, "overview.html", **_context(result))


def render_report(result: StudyTables) -> str:
    sections = []
    spent = 0
    with matplotlib.rc_context(matplotlib.rcParamsDefault | _STYLE), warnings.catch_warnings():
        # The browser draws the text, in its own fonts.
        warnings.filterwarnings("ignore", "Glyph")
        for place, problem in enumerate(result.plan.problems):
            sections.append(_section(result, problem, place < _MOST_PROBLEMS and spent < _FIGURE_BYTES))
            spent += sum(len(picture.source) for picture in sections[-1]["pictures"])
    failed = result.runs[result.runs["failure"] != ""]
    return render(
        __package__,
        "report.html",
        **_context(result),
        sections=sections,
        run_count=len(result.runs),
        cpu_seconds=sum(record.facts.get("cpu_seconds", 0) for record in result.records.values()),
        failure_count=len(failed),
        failures=failed[:_MOST_FAILURES].to_dict("records"),
    )


def _section(result: StudyTables, problem: str, drawn: bool) -> dict[str, Any]:
    cells = result.plan.cells_of(problem)
    ranked = _by_interest(result, problem)
    shown = []
    shares = {}
    if drawn:
        shown = [cell for cell in cells.values() if cell.arm in ranked[: len(PALETTE)]]
        shares = _shares(result, list(cells.values()))
    evolving = [cell for cell in shown if cell.primitives and cell.twin_of is None][:_MOST_PER_KIND]
    pictures = []
    if shown:
        pictures = list(_pictures(result, problem, shown, evolving, ranked))
    operators = {cell.arm: best_operators(result, cell) for cell in evolving}
    return {
        "problem": problem,
        "cells": cells,
        "shown": shown,
        "causes": {cell.arm: _rejection_rates(result.runs_of(cell)) for cell in cells.values()},
        "shares": shares,
        "has_drift": any(cell.control == "shuffled" for cell in cells.values()),
        "pictures": [picture for picture in pictures if picture.source],
        "operators": {arm: best for arm, best in operators.items() if best},
    }


def _rejection_rates(runs: pd.DataFrame) -> dict[str, float]:
    offspring = runs["offspring"].sum()
    return {cause: runs[cause].sum() / offspring for cause in REJECTIONS if runs[cause].sum()}


def _by_interest(result: StudyTables, problem: str) -> list[str]:
    """The arms that have runs: the baseline, then both sides of each comparison, the clearest first."""
    cells = result.plan.cells_of(problem)
    tests = result.comparisons
    pairs = tests[tests["problem"] == problem].sort_values("p", kind="stable")[["arm", "against"]]
    names = [*(cell.arm for cell in cells.values() if cell.against is None), *pairs.to_numpy().ravel()]
    return [name for name in dict.fromkeys(names) if len(result.runs_of(cells[name]))]


def _shares(result: StudyTables, cells: Sequence[Cell]) -> dict[str, dict[str, tuple[float, float]]]:
    """Each primitive's mean share, first and last."""
    shares = {}
    for cell in cells[:_MOST_EFFECTS]:
        runs = result.runs_of(cell)
        if cell.primitives and len(runs):
            shares[cell.arm] = {
                name: (runs[f"first_share_{name}"].mean(), runs[f"share_{name}"].mean())
                for name in cell.primitives
            }
    return shares


def _figure(height: float, above: float = 0.0, below: float = 0.0) -> Figure:
    """Margins are in inches, and set here because matplotlib's own layout doubles the report's time."""
    figure = Figure((_WIDTH, height + above + below))
    total = figure.get_figheight()
    figure.subplots_adjust(0.075, below / total, 0.98, 1 - above / total, hspace=0.55)
    return figure


def _embedded(figure: Any) -> str:
    text = io.BytesIO()
    figure.savefig(text, format="svg", metadata={"Date": None, "Creator": None, "Format": None, "Type": None})
    return f"data:image/svg+xml;base64,{base64.b64encode(text.getvalue()).decode()}"


def _shows_something(ax: Axes) -> bool:
    """Whether any line joins two points."""
    points = (np.asarray(line.get_xydata(), float) for line in ax.lines)
    return any(len(np.unique(each[np.isfinite(each).all(axis=1), 0])) > 1 for each in points)


def _panels(draws: Sequence[Callable[..., Any]], height: float = 2.8, share: bool = False) -> str:
    """Plots side by side, under one legend. Empty ones are left out, and if all are, the text is empty."""
    figure = _figure(height, 0, 0.5)
    axes = figure.subplots(1, len(draws), sharey=share, squeeze=False)[0]
    for draw, ax in zip(draws, axes, strict=True):
        legend = draw(ax=ax).get_legend()
        legend.remove()
    kept = [draw for draw, ax in zip(draws, axes, strict=True) if _shows_something(ax)]
    if len(kept) < len(draws):
        if kept:
            return _panels(kept, height, share)
        return ""
    labels = [text.get_text() for text in legend.get_texts()]
    columns = max(1, min(len(labels), 120 // (8 + max(map(len, labels)))))
    figure.legend(legend.legend_handles, labels, loc="upper center", ncols=columns, frameon=False)
    legend_rows = math.ceil(len(labels) / columns)
    total = height + 0.75 + 0.21 * legend_rows
    figure.set_figheight(total)
    figure.subplots_adjust(
        bottom=0.5 / total, top=(0.5 + height) / total, wspace=0.1 * len(draws) - 0.1 * share
    )
    return _embedded(figure)


def _pictures(
    result: StudyTables, problem: str, shown: list[Cell], evolving: list[Cell], ranked: list[str]
) -> Iterator[Picture]:
    def bound(plot: Callable[..., Any], **options: Any) -> Callable[..., Any]:
        return functools.partial(plot, result, problem=problem, arms=[cell.arm for cell in shown], **options)

    cells = result.plan.cells_of(problem)
    tested = [name for name in ranked if cells[name].against in ranked][:_MOST_EFFECTS]
    if tested:
        figure = Figure((_WIDTH, 0.7 + 0.27 * len(tested)), layout="constrained")
        plot_effects(result, problem, tested, ax=figure.add_subplot())
        yield Picture("effects", "Effects", _embedded(figure))
    fitness = _panels([bound(plot_fitness, of=which) for which in ("best", "mean")], share=True)
    yield Picture("fitness", f"Fitness against {AXES[result.plan.cost]}", fitness)
    solved = pd.concat(result.runs_of(cell)["solved"] for cell in shown)
    if solved.any():
        other = "offspring" if result.plan.cost == "cpu_seconds" else "cpu_seconds"
        success = _panels([bound(plot_success), bound(plot_success, x=other)])
        yield Picture("success", "Success", success)
    varieties = [bound(plot_variety, of=kind) for kind in ("structural", "behavioural")]
    yield Picture(
        "variety", "Variety and size", _panels([*varieties, bound(plot_history, column="size")], 2.3)
    )
    yield from _frequency_pictures(result, problem, evolving)
    yield from _sweep_pictures(result, problem, solved)
    yield from _graph_pictures(result, problem)


def _frequency_pictures(result: StudyTables, problem: str, evolving: list[Cell]) -> Iterator[Picture]:
    for cell in evolving:
        # Operators that never bred have only their first shares, which the table gives.
        if result.runs_of(cell)["operator_turnover"].eq(0).all():
            continue
        rows = math.ceil(min(len(cell.primitives), MOST_PRIMITIVES) / 5)
        figure = _figure(1.7 * rows - 0.6, above=0.65, below=0.55)
        plot_frequencies(result, problem, cell.arm, figure=figure)
        yield Picture("frequencies", f"Primitive frequencies: {cell.arm}", _embedded(figure))


def _sweep_pictures(result: StudyTables, problem: str, solved: "pd.Series[bool]") -> Iterator[Picture]:
    if solved.all():
        columns = ["success", "median_cost", "first_operator_size"]
    elif solved.any():
        columns = ["success", "error", "first_operator_size"]
    else:
        columns = ["error", "first_operator_size"]
    cells = result.plan.cells_of(problem).values()
    swept = dict.fromkeys(cell.factors["swept"] for cell in cells if "swept" in cell.factors)
    for name in list(swept)[:_MOST_PER_KIND]:
        draws = [functools.partial(plot_sweep, result, problem, name, of=column) for column in columns]
        yield Picture("sweep", f"The weight of {name}", _panels(draws, 2.3))


def _graph_pictures(result: StudyTables, problem: str) -> Iterator[Picture]:
    """Arms with the same graph share a picture."""
    graphs: dict[Any, list[Cell]] = {}
    for cell in result.plan.cells_of(problem).values():
        graphs.setdefault((*cell.nodes, *cell.edges), []).append(cell)
    for alike in list(graphs.values())[:_MOST_PER_KIND]:
        first = alike[0]
        height = 0.95 * max(map(len, graph_layers(first)))
        if any(source == target for source, target, _ in first.edges):
            height += 0.6
        figure = _figure(height)
        plot_graph(result, problem, first.arm, ax=figure.add_subplot())
        title = "Populations"
        if len(graphs) > 1:
            title += ": " + "; ".join(cell.arm for cell in alike[:3])
            if len(alike) > 3:
                title += " and others"
        yield Picture("graph", title, _embedded(figure))
