"""Terms as pictures: where each node goes, and the SVG that notebooks and reports show."""

from dataclasses import dataclass
from html import escape

from mgp_logic.terms.tree import Tree

MAX_DRAWN = 250
MAX_LEVELS = 24
_LONGEST_LABEL = 24
_PADDING = 2.2  # in characters
_CHARACTER, _LEVEL, _BOX = 7.3, 34, 20  # in pixels


@dataclass
class Placed:
    """`x` and `width`, which is that of its subtree, are in characters. The root has no parent."""

    label: str
    level: int
    parent: "Placed | None"
    is_leaf: bool = True
    x: float = 0.0
    width: float = 0.0


def lay_out(term: Tree) -> list[Placed]:
    """The nodes, level by level. In a large tree, each subtree of the last level shown is just its size."""
    nodes: list[Placed] = []
    row: list[tuple[Tree, Placed | None]] = [(term, None)]
    for level in range(MAX_LEVELS):
        below = sum(len(each.children) for each, _ in row)
        is_last = level == MAX_LEVELS - 1 or len(nodes) + len(row) + below > MAX_DRAWN
        following: list[tuple[Tree, Placed | None]] = []
        for each, parent in row:
            label = each.name if each.value is None else str(each.value)
            label = f"{each.value:.4g}" if isinstance(each.value, float) else label
            label = "".join(letter if letter.isprintable() else " " for letter in label[: _LONGEST_LABEL + 1])
            if len(label) > _LONGEST_LABEL:
                label = label[: _LONGEST_LABEL - 1] + "…"
            if is_last and each.children:
                label = f"[{each.size:,}]" if each.size < 10**9 else "[…]"
            nodes.append(Placed(label, level, parent, not each.children))
            following += [(child, nodes[-1]) for child in each.children if not is_last]
        row = following
    _spread(nodes)
    return nodes


def _spread(nodes: list[Placed]) -> None:
    spans = dict.fromkeys(map(id, nodes), 0.0)  # the width of each node's children together
    for node in reversed(nodes):
        node.width = max(spans[id(node)], len(node.label) + _PADDING)
        if node.parent:
            spans[id(node.parent)] += node.width
    free = {id(None): 0.0}  # where each node's next child begins
    for node in nodes:
        node.x = free[id(node.parent)] + node.width / 2
        free[id(node.parent)] += node.width
        free[id(node)] = node.x - spans[id(node)] / 2


def to_svg(term: Tree) -> str:
    nodes = lay_out(term)
    width, height = nodes[0].width * _CHARACTER, nodes[-1].level * _LEVEL + _BOX + 4
    lines, boxes = [], []
    for node in nodes:
        x, y, span = node.x * _CHARACTER, node.level * _LEVEL + 2, (len(node.label) + 1.4) * _CHARACTER
        if node.parent:
            lines.append(f"M{node.parent.x * _CHARACTER:.0f} {y - _LEVEL + _BOX}L{x:.0f} {y}")
        fill = "#fdf0d5" if node.is_leaf else "#dcebf7"
        boxes.append(
            f'<rect x="{x - span / 2:.0f}" y="{y}" width="{span:.0f}" height="{_BOX}" rx="5" fill="{fill}"/>'
            f'<text x="{x:.0f}" y="{y + 14}">{escape(node.label)}</text>'
        )
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" role="img" aria-label="A tree of depth {term.depth}" '
        f'width="{width:.0f}" height="{height}" viewBox="0 0 {width:.0f} {height}" '
        'font-family="monospace" font-size="12" text-anchor="middle" fill="#1c2733">'
        f'<path d="{"".join(lines)}" stroke="#8a97a5" fill="none"/>{"".join(boxes)}</svg>'
    )
