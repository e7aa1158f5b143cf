"""Drawing trees by a language's weights: one at a time in kernels, or a population from Python."""

import numbers

import numpy as np

from mgp_logic.compiled.arrays import Ints
from mgp_logic.compiled.kernel import kernel
from mgp_logic.compiled.random import Stream, draw_below, draw_weighted
from mgp_logic.errors import InputError, unknown
from mgp_logic.languages.compiled import START, Grammar
from mgp_logic.languages.nodes import BATCH_NODES, finish
from mgp_logic.languages.productions import TreeGrammar
from mgp_logic.languages.sized import populate_sized
from mgp_logic.terms.store import (
    NONE,
    Store,
    check_node_count,
    room_in,
)
from mgp_logic.terms.term import Term

METHODS = ("grow", "full", "ramped", "size")
GROW, FULL, RAMPED = range(3)
MAX_DRAWN_SIZE = 1 << 20
MAX_SAMPLE_DEPTH = 10_000
MAX_SAMPLE_COUNT = 1_000_000
MAX_SAMPLE_NODES = 5_000_000
TRIES_PER_DEPTH = 4
LAST_TRIES = 200
MAX_WASTED_NODES = TRIES_PER_DEPTH * MAX_DRAWN_SIZE  # per tree


@kernel
def _draw(grammar: Grammar, stream: Stream, sort: int, depth: int, full_levels: int, max_nodes: int) -> int:
    """Nodes on the first `full_levels` levels are drawn as in a full tree, and the rest are grown."""
    frames = grammar.frames
    firsts = grammar.firsts
    below = grammar.below
    depth = min(depth, grammar.max_draw_depth)
    if depth < 0 or sort < 0 or not grammar.odds[2 * depth, firsts[sort + 1] - 1]:
        return NONE
    first_new = grammar.store.count
    level = 0
    for _ in range(max_nodes):
        first = firsts[np.uint64(sort)]
        row = np.uint64(2 * (depth - level) + (level < full_levels))
        production = first + draw_weighted(stream, grammar.odds[row, first : firsts[np.uint64(sort + 1)]])
        frames[np.uint64(level), 0] = production
        frames[np.uint64(level), 1] = 0
        sort = below[np.uint64(production), 0]
        while sort < 0:
            node = finish(grammar, stream, production, frames[np.uint64(level), 2:])
            if not level:
                return node
            level -= 1
            frame = frames[np.uint64(level)]
            production = frame[0]
            made = frame[1] + 1
            frame[1] = made
            frame[np.uint64(1 + made)] = node
            sort = below[np.uint64(production), np.uint64(made)]
        level += 1
    grammar.store.count = first_new
    return NONE


@kernel
def draw_tree(grammar: Grammar, stream: Stream, sort: int, depth: int, full: bool, max_nodes: int) -> int:
    """A tree of the sort within the depth, or `NONE` if there is none or this one outgrew `max_nodes`.

    The store must have room for `max_nodes`. A full tree is as deep as the grammar allows.
    """
    return _draw(grammar, stream, sort, depth, depth * full, max_nodes)


@kernel
def _fill(
    grammar: Grammar,
    stream: Stream,
    roots: Ints,
    method: int,
    least: int,
    low: int,
    high: int,
    max_nodes: int,
) -> int:
    """Draw roots while there is room, and return how many, or -1 if trees keep outgrowing `max_nodes`."""
    for index in range(len(roots)):
        if room_in(grammar.store) < max_nodes:
            return index
        depth = max(least, low + draw_below(stream, high - low + 1))
        if method == RAMPED:
            full = draw_below(stream, 2) == 1
        else:
            full = method == FULL
        # As in Koza's method, a ramp that starts above depth 0 has no lone leaves.
        if full:
            full_levels = depth
        else:
            full_levels = int(method == RAMPED and low > 0)
        root = NONE
        for attempt in range(
            min((depth - least) * TRIES_PER_DEPTH + LAST_TRIES, MAX_WASTED_NODES // max_nodes)
        ):
            lowered = max(least, depth - attempt // TRIES_PER_DEPTH)
            root = _draw(grammar, stream, START, lowered, full_levels, max_nodes)
            if root:
                break
        if not root:
            return -1
        roots[index] = root
    return len(roots)


def populate(
    grammar: Grammar,
    stream: Stream,
    count: int,
    *,
    method: str,
    depth: tuple[int, int],
    size: int | None = None,
    max_depth: int,
    max_size: int,
) -> Ints:
    """The roots of new trees within the limits. A tree that comes out too large is drawn again, shallower.

    Each tree's depth is drawn evenly from the range. `ramped` makes it full or grown by the toss of a coin.
    """
    if method not in METHODS:
        raise InputError(unknown("method", method, METHODS))
    name = grammar.language.name
    store = grammar.store
    max_depth = min(max_depth, grammar.max_draw_depth)
    fitting = grammar.odds[: 2 * max_depth + 1 : 2, grammar.firsts[START + 1] - 1] > 0
    if not fitting[-1]:
        raise InputError(
            f"{name} has no tree to draw within depth {max_depth}; allow more, or weight a leaf above 0"
        )
    if method == "size":
        return populate_sized(grammar, stream, count, size, max_depth, max_size)
    least = int(fitting.argmax())
    low = min(depth[0], max_depth)
    high = min(depth[1], max_depth)
    width = max(1, grammar.below.shape[1] - 1)
    levels = max(least, high) + 1
    max_nodes = min(max_size, MAX_DRAWN_SIZE, levels if width == 1 else width ** min(levels, 20))
    roots = np.empty(count, np.int32)
    done = 0
    first_new = store.count
    while done < count:
        store.reserve(max_nodes + min(BATCH_NODES, (count - done) * min(max_nodes, 16)))
        batch = roots[done : done + max(1, 8 * BATCH_NODES // max_nodes)]
        made = _fill(grammar, stream, batch, METHODS.index(method), least, low, high, max_nodes)
        if made < 0:
            raise InputError(
                f"the trees of {name} keep outgrowing {max_nodes:,} nodes; ask for less depth, or allow more size"
            )
        done += made
        check_node_count((store.count - first_new) * count / max(done, 1))
    return roots


def sample(
    language: TreeGrammar,
    count: int,
    seed: int,
    method: str,
    depth: int | tuple[int, int] | None,
    size: int | None,
) -> list[Term]:
    """`Language.sample`."""
    if size is not None and method != "size":
        raise InputError(f"the method {method!r} takes no size; use method='size'")
    if depth is None:
        if method == "ramped":
            depth = (2, 6)
        else:
            depth = min(size or 5, MAX_SAMPLE_DEPTH)
    if isinstance(depth, tuple | list):
        low, high = depth
    else:
        low = depth
        high = depth
    if method == "ramped" and not isinstance(depth, tuple | list):
        low = min(2, high)
    for label, value, top in (
        ("count", count, MAX_SAMPLE_COUNT),
        ("depth", high, MAX_SAMPLE_DEPTH),
        ("depth", low, high),
    ):
        if not isinstance(value, numbers.Integral) or not 0 <= value <= top:
            raise InputError(f"the {label} is {value!r}; give a whole number from 0 to {top:,}")
    store = Store(language.symbols)
    stream = Stream(seed, "sample")
    grammar = Grammar(language, store, high)
    roots: list[int] = []
    while len(roots) < count:
        batch = min(count - len(roots), 1 + len(roots))
        roots += populate(
            grammar,
            stream,
            batch,
            method=method,
            depth=(low, high),
            size=size,
            max_depth=grammar.max_draw_depth,
            max_size=MAX_DRAWN_SIZE,
        ).tolist()
        if store.count * count > MAX_SAMPLE_NODES * len(roots) and store.count > MAX_SAMPLE_NODES // 10:
            raise InputError(
                f"the sample would pass {MAX_SAMPLE_NODES:,} nodes; ask for fewer or smaller trees"
            )
    return store.terms(roots)
