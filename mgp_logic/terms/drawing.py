"""Terms as pictures: where each node goes, and the SVG that notebooks and reports show."""

from dataclasses import dataclass, field
from html import escape
from typing import NamedTuple

from mgp_logic.terms.tree import Tree

MAX_DRAWN = 250
MAX_LEVELS = 100
_LONGEST_LABEL = 24
# In pixels, for text of FONT_SIZE.
FONT_SIZE = 12
PAGE_WIDTH = 940
_CHARACTER = 7.3
_PADDING = 10
_GAP = 6
_BOX = 20
_LEVEL = 34
_ROW = 23
_INDENT = 18
Point = tuple[float, float]


@dataclass(eq=False)
class Placed:
    """A node's box. `x` and `y` are those of its middle."""

    label: str
    is_leaf: bool
    children: list["Placed"] = field(default_factory=list)
    levels: int = 1  # of its subtree
    x: float = 0.0
    y: float = 0.0

    @property
    def width(self) -> float:
        return len(self.label) * _CHARACTER + _PADDING


class Drawing(NamedTuple):
    """Boxes, and the lines between them, which pass behind the boxes."""

    nodes: list[Placed]
    links: list[list[Point]]
    width: float
    height: float


def lay_out(term: Tree) -> Drawing:
    """The root is at the top if that fits a page, and otherwise at the left, so that text need never shrink."""
    nodes = _shown(term)
    links = _downwards(nodes)
    if max(node.x + node.width / 2 for node in nodes) > PAGE_WIDTH:
        links = _sideways(nodes[0])
    width = max(node.x + node.width / 2 for node in nodes)
    height = max(node.y for node in nodes) + _BOX / 2
    return Drawing(sorted(nodes, key=lambda node: (node.y, node.x)), links, width + 1, height + 1)


def _label(term: Tree) -> str:
    text = term.name
    if isinstance(term.value, float):
        text = f"{term.value:.15g}"
    elif term.value is not None:
        text = str(term.value)
    text = "".join(letter if letter.isprintable() else " " for letter in text[: _LONGEST_LABEL + 1])
    if len(text) > _LONGEST_LABEL:
        return text[: _LONGEST_LABEL - 1] + "…"
    return text


def _shown(term: Tree) -> list[Placed]:
    """The nodes, level by level. In a large tree, each subtree of the last level shown is just its size."""
    nodes: list[Placed] = []
    row: list[tuple[Tree, list[Placed]]] = [(term, [])]
    for level in range(MAX_LEVELS):
        below = sum(len(each.children) for each, _ in row)
        is_last = level == MAX_LEVELS - 1 or len(nodes) + len(row) + below > MAX_DRAWN
        following: list[tuple[Tree, list[Placed]]] = []
        for each, siblings in row:
            if not is_last or not each.children:
                label = _label(each)
            elif each.size < 10**9:
                label = f"[{each.size:,}]"
            else:
                label = "[…]"
            node = Placed(label, not each.children)
            nodes.append(node)
            siblings.append(node)
            following += [(child, node.children) for child in each.children if not is_last]
        row = following
    for node in reversed(nodes):
        node.levels = 1 + max((child.levels for child in node.children), default=0)
    return nodes


def _downwards(nodes: list[Placed]) -> list[list[Point]]:
    """Each subtree stands as close to its elder siblings as their outlines allow, as Reingold and Tilford do it."""
    outlines: dict[Placed, list[Point]] = {}  # the left and right edge at each level, from the node's middle
    offsets: dict[Placed, float] = {}
    for node in reversed(nodes):
        joint: list[Point] = []
        for child in node.children:
            own = outlines[child]
            offsets[child] = at = max(
                (a[1] + _GAP - b[0] for a, b in zip(joint, own, strict=False)), default=0.0
            )
            shifted = [(left + at, right + at) for left, right in own]
            shared = [(a[0], b[1]) for a, b in zip(joint, shifted, strict=False)]
            joint = shared + joint[len(shared) :] + shifted[len(shared) :]
        middle = 0.0
        if node.children:
            middle = offsets[node.children[-1]] / 2
        offsets |= {child: offsets[child] - middle for child in node.children}
        outlines[node] = [(-node.width / 2, node.width / 2), *((a - middle, b - middle) for a, b in joint)]
    nodes[0].x = 1 - min(left for left, _ in outlines[nodes[0]])
    nodes[0].y = _BOX / 2 + 1
    for node in nodes:
        for child in node.children:
            child.x = node.x + offsets[child]
            child.y = node.y + _LEVEL
    return [
        [(node.x, node.y + _BOX / 2), (child.x, child.y - _BOX / 2)]
        for node in nodes
        for child in node.children
    ]


def _sideways(root: Placed) -> list[list[Point]]:
    """An outline. A first child shares its parent's row while the page has room for what hangs below it."""
    links = []
    y = _BOX / 2 + 1 - _ROW
    pending: list[tuple[Placed, Placed | None, float, bool]] = [(root, None, 1.0, True)]
    while pending:
        node, parent, left, starts_row = pending.pop()
        y += _ROW * starts_row
        node.x = left + node.width / 2
        node.y = y
        if parent:
            bend = left - _INDENT / 2
            links.append([(parent.x, parent.y), (bend, parent.y), (bend, y), (left, y)])
        beside = left + node.width + _INDENT
        has_room = beside + _INDENT * node.levels + _LONGEST_LABEL * _CHARACTER <= PAGE_WIDTH
        for place, child in reversed(list(enumerate(node.children))):
            pending.append((child, node, beside if has_room else left + _INDENT, place > 0 or not has_room))
    return links


def fill_of(node: Placed) -> str:
    return "#fdf0d5" if node.is_leaf else "#dcebf7"


def to_svg(term: Tree) -> str:
    nodes, links, width, height = lay_out(term)
    lines = "".join("M" + "L".join(f"{x:.0f} {y:.0f}" for x, y in link) for link in links)
    boxes = "".join(
        f'<rect x="{node.x - node.width / 2:.0f}" y="{node.y - _BOX / 2:.0f}" width="{node.width:.0f}" '
        f'height="{_BOX}" rx="5" fill="{fill_of(node)}"/>'
        f'<text x="{node.x:.0f}" y="{node.y + 4:.0f}">{escape(node.label)}</text>'
        for node in nodes
    )
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" role="img" aria-label="A tree of depth {term.depth}" '
        f'width="{width:.0f}" height="{height:.0f}" viewBox="0 0 {width:.0f} {height:.0f}" '
        f'font-family="monospace" font-size="{FONT_SIZE}" text-anchor="middle" fill="#1c2733">'
        f'<path d="{lines}" stroke="#8a97a5" fill="none"/>{boxes}</svg>'
    )
