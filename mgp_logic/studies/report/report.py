"""The report: one HTML file with its figures inside it, and the shorter view that notebooks show."""

import base64
import functools
import io
import math
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import jinja2
import matplotlib
import pandas as pd
from matplotlib.figure import Figure

from mgp_logic.operators.outcomes import REJECTIONS
from mgp_logic.studies.analysis.findings import RANKINGS, UNITS, find, number, p_value
from mgp_logic.studies.analysis.results import StudyResult
from mgp_logic.studies.experiment.records import Cell
from mgp_logic.studies.report import plots
from mgp_logic.studies.report.canvas import PALETTE
from mgp_logic.studies.report.diagrams import best_operators, graph_layers, plot_graph
from mgp_logic.terms.drawing import to_svg

# The tables have every arm and problem. These keep the figures legible, and the file small.
_MOST_PROBLEMS, _MOST_PER_KIND, _MOST_EFFECTS, _MOST_FAILURES = 6, 4, 40, 20
_FIGURE_BYTES = 2_000_000
_WIDTH = 10
_STYLE: Any = {"svg.fonttype": "none", "svg.hashsalt": "mgp", "font.size": 10, "axes.edgecolor": "#7d8791"}


class Picture(NamedTuple):
    kind: str
    title: str
    source: str


def _interval(row: Any, name: str, write: Callable[[float], str]) -> tuple[str, str]:
    value, low, high = (
        "?" if math.isnan(row[key]) else write(row[key]) for key in (name, f"{name}_low", f"{name}_high")
    )
    return value.replace("?", "\N{EN DASH}"), "" if value == "?" or low == high == "?" else f"{low} to {high}"


@functools.cache
def _templates() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("mgp_logic.studies.report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    formats: dict[str, Callable[[float], str]] = {
        "number": number,
        "percent": lambda value: "< 1%" if 0.00001 < value < 0.005 else f"{abs(value):.0%}",
        "points": lambda value: f"{round(100 * value):+}".replace("+0", "0"),
        "fixed": "{:.2f}".format,
        "p": p_value,
    }
    for name, write in formats.items():
        environment.filters[name] = lambda value, write=write: (
            "\N{EN DASH}" if value is None or math.isnan(value) else write(value)
        )
    environment.filters["interval"] = lambda row, name, form: _interval(row, name, formats[form])
    environment.filters["svg"] = to_svg
    return environment


def _context(result: StudyResult) -> dict[str, Any]:
    plan, unit = result.plan, UNITS[result.plan.cost]
    return {
        "plan": plan,
        "finding": find(result),
        "unit": unit,
        "ranking": RANKINGS[plan.measure].format(unit=unit),
        "summary": result.summary.to_dict("records"),
        "tests": [row for row in result.comparisons.to_dict("records") if row["pairs"]],
    }


def render_overview(result: StudyResult) -> str:
    return _templates().get_template("overview.html").render(_context(result))


def render_report(result: StudyResult) -> str:
    sections, spent = [], 0
    with matplotlib.rc_context(matplotlib.rcParamsDefault | _STYLE), warnings.catch_warnings():
        # The browser draws the text, in its own fonts.
        warnings.filterwarnings("ignore", "Glyph")
        for place, problem in enumerate(result.plan.problems):
            sections.append(_section(result, problem, place < _MOST_PROBLEMS and spent < _FIGURE_BYTES))
            spent += sum(len(picture.source) for picture in sections[-1]["pictures"])
    failed = result.runs[result.runs["failure"] != ""]
    return (
        _templates()
        .get_template("report.html")
        .render(
            _context(result),
            sections=sections,
            run_count=len(result.runs),
            cpu_seconds=sum(record.facts.get("cpu_seconds", 0) for record in result.records.values()),
            failure_count=len(failed),
            failures=failed[:_MOST_FAILURES].to_dict("records"),
        )
    )


def _section(result: StudyResult, problem: str, drawn: bool) -> dict[str, Any]:
    cells = result.plan.cells_of(problem)
    ranked = _by_interest(result, problem)
    shown = [cell for cell in cells.values() if cell.arm in ranked[: len(PALETTE)]] if drawn else []
    evolving = [cell for cell in shown if cell.primitives and cell.twin_of is None][:_MOST_PER_KIND]
    causes = {
        cell.arm: {
            cause: runs[cause].sum() / runs["offspring"].sum() for cause in REJECTIONS if runs[cause].sum()
        }
        for cell in cells.values()
        for runs in [result.runs_of(cell)]
    }
    return {
        "problem": problem,
        "cells": cells,
        "shown": shown,
        "causes": causes,
        "shares": _shares(result, list(cells.values())) if drawn else {},
        "has_drift": any(cell.control == "shuffled" for cell in cells.values()),
        "pictures": list(_pictures(result, problem, shown, evolving, ranked)) if shown else [],
        "operators": {cell.arm: best for cell in evolving if (best := best_operators(result, cell))},
    }


def _by_interest(result: StudyResult, problem: str) -> list[str]:
    """The arms that have runs: the baseline, then both sides of each comparison, the clearest first."""
    cells, tests = result.plan.cells_of(problem), result.comparisons
    pairs = tests[tests["problem"] == problem].sort_values("p", kind="stable")[["arm", "against"]]
    names = [*(cell.arm for cell in cells.values() if cell.against is None), *pairs.to_numpy().ravel()]
    return [name for name in dict.fromkeys(names) if len(result.runs_of(cells[name]))]


def _shares(result: StudyResult, cells: Sequence[Cell]) -> dict[str, dict[str, tuple[float, float]]]:
    """Each primitive's mean share, first and last."""
    return {
        cell.arm: {
            name: (runs[f"first_share_{name}"].mean(), runs[f"share_{name}"].mean())
            for name in cell.primitives
        }
        for cell in cells[:_MOST_EFFECTS]
        if cell.primitives and len(runs := result.runs_of(cell))
    }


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


def _panels(draws: Sequence[Callable[..., Any]], height: float = 2.8, share: bool = False) -> str:
    """Plots side by side, under one legend."""
    figure = _figure(height, 0, 0.5)
    for draw, ax in zip(draws, figure.subplots(1, len(draws), sharey=share, squeeze=False)[0], strict=True):
        legend = draw(ax=ax).get_legend()
        legend.remove()
    labels = [text.get_text() for text in legend.get_texts()]
    columns = max(1, min(len(labels), 120 // (8 + max(map(len, labels)))))
    figure.legend(legend.legend_handles, labels, loc="upper center", ncols=columns, frameon=False)
    figure.set_figheight(total := height + 0.75 + 0.21 * math.ceil(len(labels) / columns))
    figure.subplots_adjust(
        bottom=0.5 / total, top=(0.5 + height) / total, wspace=0.1 * len(draws) - 0.1 * share
    )
    return _embedded(figure)


def _pictures(
    result: StudyResult, problem: str, shown: list[Cell], evolving: list[Cell], ranked: list[str]
) -> Iterator[Picture]:
    def bound(plot: Callable[..., Any], **options: Any) -> Callable[..., Any]:
        return functools.partial(plot, result, problem=problem, arms=[cell.arm for cell in shown], **options)

    cells = result.plan.cells_of(problem)
    if tested := [name for name in ranked if cells[name].against][:_MOST_EFFECTS]:
        figure = Figure((_WIDTH, 0.7 + 0.27 * len(tested)), layout="constrained")
        plots.plot_effects(result, problem, tested, ax=figure.add_subplot())
        yield Picture("effects", "Effects", _embedded(figure))
    fitness = _panels([bound(plots.plot_fitness, of=which) for which in ("best", "mean")], share=True)
    yield Picture("fitness", "Fitness against time", fitness)
    other = "offspring" if result.plan.cost == "cpu_seconds" else "cpu_seconds"
    solved = pd.concat(result.runs_of(cell)["solved"] for cell in cells.values())
    success = _panels(
        [bound(plots.plot_success), bound(plots.plot_success, x=other)], 2.8 if solved.any() else 0.9
    )
    yield Picture("success", "Success" if solved.any() else "Success: no run was solved", success)
    varieties = [bound(plots.plot_variety, of=kind) for kind in ("structural", "behavioural")]
    yield Picture(
        "variety", "Variety and size", _panels([*varieties, bound(plots.plot_history, column="size")], 2.3)
    )
    for cell in evolving:
        figure = _figure(
            1.7 * math.ceil(min(len(cell.primitives), plots.MOST_PRIMITIVES) / 5) - 0.6, 0.65, 0.55
        )
        plots.plot_frequencies(result, problem, cell.arm, figure=figure)
        yield Picture("frequencies", f"Primitive frequencies: {cell.arm}", _embedded(figure))
    swept = dict.fromkeys(cell.factors["swept"] for cell in cells.values() if "swept" in cell.factors)
    for name in list(swept)[:_MOST_PER_KIND]:
        columns = "success", "median_cost" if solved.all() else "error", "first_operator_size"
        draws = [functools.partial(plots.plot_sweep, result, problem, name, of=column) for column in columns]
        yield Picture("sweep", f"The weight of {name}", _panels(draws, 2.3))
    graphs: dict[Any, list[Cell]] = {}
    for cell in cells.values():
        graphs.setdefault((*cell.nodes, *cell.edges), []).append(cell)
    for alike in list(graphs.values())[:_MOST_PER_KIND]:
        loops = any(source == target for source, target, _ in alike[0].edges)
        figure = _figure(0.95 * max(map(len, graph_layers(alike[0]))) + 0.6 * loops)
        plot_graph(result, problem, alike[0].arm, ax=figure.add_subplot())
        names = "; ".join(cell.arm for cell in alike[:3]) + (" and others" if len(alike) > 3 else "")
        yield Picture("graph", "Populations" + (f": {names}" if len(graphs) > 1 else ""), _embedded(figure))
