"""A study's drawings: the graph of populations, and operators as trees."""

from typing import NamedTuple

import networkx as nx
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import FigureBase

from mgp_logic.errors import InputError
from mgp_logic.operators.text import parse_operator
from mgp_logic.presentation.canvas import GREY, axes_or_new, figure_or_new, literal
from mgp_logic.studies.analysis.tables import StudyTables
from mgp_logic.studies.experiment.records import Cell
from mgp_logic.terms.drawing import FONT_SIZE, fill_of, lay_out
from mgp_logic.terms.term import Term

_PIXELS_PER_INCH = 72
_KINDS = {
    "Population": ("trees", "#fdf0d5"),
    "Operators": ("evolving operators", "#dcebf7"),
    "FixedOperators": ("fixed operators", "#e9ecef"),
}


class BestOperator(NamedTuple):
    term: Term
    text: str
    score: float | None
    seed: int


def best_operators(result: StudyTables, cell: Cell) -> list[BestOperator]:
    """The best-scored operators at the end of the arm's best run. Scores of different runs do not compare."""
    runs = result.runs_of(cell)
    order = ["solved", f"{result.plan.cost}_to_solution", "error", "seed"]
    ranked = runs.sort_values(order, ascending=[False, True, True, True])["seed"]
    records = (result.records[cell.key, seed] for seed in ranked)
    best = next((record for record in records if record.operators), None)
    if best is None:
        return []
    return [
        BestOperator(parse_operator(prefix), text, score, best.seed) for prefix, text, score in best.operators
    ]


def plot_tree(term: Term, *, ax: Axes | None = None) -> Axes:
    """Draw any term.

    Args:
        term: The tree.
        ax: The axes to fit it into. By default, a new figure that is as large as the tree needs.

    Returns:
        The axes.
    """
    nodes, links, width, height = lay_out(term)
    if ax is None:
        ax = figure_or_new(
            None, (width / _PIXELS_PER_INCH + 0.3, height / _PIXELS_PER_INCH + 0.3)
        ).add_subplot()
    inches = ax.get_window_extent().transformed(ax.figure.dpi_scale_trans.inverted())
    points = min(72 * FONT_SIZE * min(inches.width / width, inches.height / height), 10)
    ax.add_collection(LineCollection(links, colors=GREY, linewidths=0.8))
    for node in nodes:
        box = {"boxstyle": "round,pad=0.25", "fc": fill_of(node), "ec": "none"}
        ax.text(
            node.x,
            node.y,
            literal(node.label),
            ha="center",
            va="center",
            size=points,
            bbox=box,
            family="monospace",
        )
    ax.set(xlim=(0, width), ylim=(height, 0))
    ax.set_axis_off()
    return ax


def plot_operators(
    result: StudyTables,
    problem: str | None = None,
    arm: str | None = None,
    *,
    figure: FigureBase | None = None,
) -> FigureBase:
    """The three best operators at the end of an arm's best run.

    Args:
        result: A `StudyResult`.
        problem: The problem's name. It may be left out if the study has only one.
        arm: The arm's name. By default, the first that has evolving operators.
        figure: The figure to fill. By default, a new one.

    Returns:
        The figure.

    Raises:
        InputError: If a name is unknown, or the arm has no evolved operators.
    """
    cells = result.plan.cells_of(problem).values()
    if arm:
        cell = result.plan.cell(problem, arm)
    else:
        cell = max(cells, key=lambda each: bool(each.primitives))
    best = best_operators(result, cell)
    if not best:
        raise InputError(f"{cell.arm} has no evolved operator that was tried; name another arm")
    figure = figure_or_new(figure, (11, 4))
    widths = [lay_out(each.term).width + 60 for each in best]
    for ax, each in zip(
        figure.subplots(1, len(best), squeeze=False, width_ratios=widths)[0], best, strict=True
    ):
        plot_tree(each.term, ax=ax).set_title("no score" if each.score is None else f"score {each.score:.3g}")
    figure.suptitle(literal(f"{cell.arm}, seed {best[0].seed}"))
    return figure


def graph_layers(cell: Cell) -> list[list[str]]:
    """The populations by their distance from a base, the furthest first."""
    graph: nx.DiGraph[str] = nx.DiGraph([(target, source) for source, target, _ in cell.edges])
    graph.add_nodes_from(bases := [name for name, kind, _ in cell.nodes if kind == "Population"])
    return [sorted(layer) for layer in nx.bfs_layers(graph, bases)][::-1]


def plot_graph(
    result: StudyTables, problem: str | None = None, arm: str | None = None, *, ax: Axes | None = None
) -> Axes:
    """An arm's populations. An arrow runs from operators to what they vary, with its share of the children.

    Args:
        result: A `StudyResult`.
        problem: The problem's name. It may be left out if the study has only one.
        arm: The arm's name. By default, the first.
        ax: The axes to draw on. By default, new ones.

    Returns:
        The axes.

    Raises:
        InputError: If a name is unknown.
    """
    cell = result.plan.cell(problem, arm or next(iter(result.plan.cells_of(problem))))
    ax = axes_or_new(ax)
    layers = graph_layers(cell)
    places = {
        name: (column, (row + 0.5) / len(layer))
        for column, layer in enumerate(layers)
        for row, name in enumerate(layer)
    }
    boxes = {}
    islands = {name for name, kind, _ in cell.nodes if kind == "Population"}
    for name, kind, size in cell.nodes:
        noun, colour = _KINDS.get(kind, ("members", "#e9ecef"))
        box = {"boxstyle": "round,pad=0.5", "fc": colour, "ec": GREY}
        boxes[name] = ax.text(
            *places[name], f"{literal(name, 24)}\n{size:,} {noun}", ha="center", va="center", bbox=box
        )
    for source, target, share in cell.edges:
        x, y = places[source]
        to_x, to_y = places[target]
        arrow = {"arrowstyle": "-|>", "color": "#39434d", "lw": 1.2, "shrinkA": 2, "shrinkB": 2}
        total = sum(other for start, end, other in cell.edges if end == target and start not in islands)
        if source in islands:
            label = f"{share:.0%}"
        elif 0 < total != share:
            label = f"{share / total:.0%}"
        else:
            label = ""
        if source == target:
            loop = arrow | {"connectionstyle": "arc3,rad=-1.1"}
            ax.annotate("", (0.7, 1.2), (0.3, 1.2), boxes[source], boxes[source], arrowprops=loop)
            ax.annotate(label, (0.8, 1.5), xycoords=boxes[source], size="small")
            continue
        ends = {"patchA": boxes[source].get_bbox_patch(), "patchB": boxes[target].get_bbox_patch()}
        if to_x <= x:
            bend = {"connectionstyle": "arc3,rad=0.6"}
        else:
            bend = {}
        ax.annotate("", (to_x, to_y), (x, y), arrowprops=arrow | ends | bend)
        if label:
            white = {"fc": "white", "ec": "none", "pad": 1}
            ax.text(
                (x + to_x) / 2 + (to_y - y) / 4 * (to_x == x),
                (y + to_y) / 2,
                label,
                ha="center",
                va="center",
                size="small",
                bbox=white,
                zorder=4,
            )
    ax.set(xlim=(-0.45, len(layers) - 0.55), ylim=(1, -0.25 * any(a == b for a, b, _ in cell.edges)))
    ax.set_axis_off()
    return ax
