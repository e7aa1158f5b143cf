"""A study's drawings: the graph of populations, and operators as trees."""

from typing import Any, NamedTuple

import networkx as nx
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import FigureBase
from matplotlib.text import Text

from mgp_logic.errors import InputError
from mgp_logic.operators.text import parse_operator
from mgp_logic.presentation.canvas import GREY, axes_or_new, figure_or_new, literal
from mgp_logic.studies.analysis.tables import StudyTables
from mgp_logic.studies.experiment.records import Cell
from mgp_logic.terms.drawing import FONT_SIZE, fill_of, lay_out
from mgp_logic.terms.term import Term

_PIXELS_PER_INCH = 72
_ARROW: dict[str, Any] = {"arrowstyle": "-|>", "color": "#39434d", "lw": 1.2, "shrinkA": 2, "shrinkB": 2}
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
    (axes,) = figure.subplots(1, len(best), squeeze=False, width_ratios=widths)
    for ax, each in zip(axes, best, strict=True):
        title = "no score" if each.score is None else f"score {each.score:.3g}"
        plot_tree(each.term, ax=ax).set_title(title)
    figure.suptitle(literal(f"{cell.arm}, seed {best[0].seed}"))
    return figure


def graph_layers(cell: Cell) -> list[list[str]]:
    """The populations by their distance from a base, the furthest first."""
    graph: nx.DiGraph[str] = nx.DiGraph([(target, source) for source, target, _ in cell.edges])
    bases = [name for name, kind, _ in cell.nodes if kind == "Population"]
    graph.add_nodes_from(bases)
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
    places = {}
    for column, layer in enumerate(layers):
        for row, name in enumerate(layer):
            places[name] = (column, (row + 0.5) / len(layer))
    boxes = {}
    for name, kind, size in cell.nodes:
        noun, colour = _KINDS.get(kind, ("members", "#e9ecef"))
        box = {"boxstyle": "round,pad=0.5", "fc": colour, "ec": GREY}
        boxes[name] = ax.text(
            *places[name], f"{literal(name, 24)}\n{size:,} {noun}", ha="center", va="center", bbox=box
        )
    top = 0.0
    for source, target, share in cell.edges:
        label = _edge_label(cell, source, target, share)
        if source == target:
            _draw_loop(ax, boxes[source], label)
            top = -0.25
        else:
            _draw_arrow(ax, boxes[source], boxes[target], label)
    ax.set(xlim=(-0.45, len(layers) - 0.55), ylim=(1, top))
    ax.set_axis_off()
    return ax


def _edge_label(cell: Cell, source: str, target: str, share: float) -> str:
    """A migration shows its rate. Operators show their share of the children, unless they make all of them."""
    islands = {name for name, kind, _ in cell.nodes if kind == "Population"}
    if source in islands:
        return f"{share:.0%}"
    total = sum(other for start, end, other in cell.edges if end == target and start not in islands)
    if total > 0 and total != share:
        return f"{share / total:.0%}"
    return ""


def _draw_loop(ax: Axes, box: Text, label: str) -> None:
    loop = _ARROW | {"connectionstyle": "arc3,rad=-1.1"}
    ax.annotate("", (0.7, 1.2), (0.3, 1.2), box, box, arrowprops=loop)
    ax.annotate(label, (0.8, 1.5), xycoords=box, size="small")


def _draw_arrow(ax: Axes, source: Text, target: Text, label: str) -> None:
    x, y = source.get_position()
    to_x, to_y = target.get_position()
    arrow = _ARROW | {"patchA": source.get_bbox_patch(), "patchB": target.get_bbox_patch()}
    if to_x <= x:
        arrow["connectionstyle"] = "arc3,rad=0.6"
    ax.annotate("", (to_x, to_y), (x, y), arrowprops=arrow)
    if not label:
        return
    label_x = (x + to_x) / 2
    if to_x == x:
        # The label follows the bend of an arrow within one layer.
        label_x += (to_y - y) / 4
    white = {"fc": "white", "ec": "none", "pad": 1}
    ax.text(label_x, (y + to_y) / 2, label, ha="center", va="center", size="small", bbox=white, zorder=4)
