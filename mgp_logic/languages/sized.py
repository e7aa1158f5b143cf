"""Drawing trees of one size.

Each node's production is drawn by the weights among those that can make up the size that is left within the
depth that is left. That size is then split among its children, each possible split being as likely.
"""

import weakref

import numpy as np

from mgp_logic.compiled.arrays import Floats, Ints, IntTable
from mgp_logic.compiled.kernel import inlined, kernel
from mgp_logic.compiled.random import Stream, draw_below, draw_weighted
from mgp_logic.compiled.struct import Struct
from mgp_logic.errors import InputError
from mgp_logic.languages.compiled import START, Grammar
from mgp_logic.languages.nodes import BATCH_NODES, finish

MAX_EXACT_SIZE = 10_000
MAX_TABLE_STEPS = 2_000_000_000
NEVER = 1 << 20


class Sizes(Struct):
    """A row is a list of sorts: one sort, none, or a sort (`heads`) before a shorter row (`tails`)."""

    heads: Ints
    tails: Ints
    rows: Ints  # per production, the row of its children
    weights: Floats
    levels: IntTable  # per row and total size: the fewest levels in which trees of those sorts have it
    odds: Floats
    left: IntTable  # per level being drawn: the row of the children still to come, and their size

    def __init__(self, grammar: Grammar, largest: int):
        empty = len(grammar.firsts) - 1
        heads = list(range(empty + 1))
        tails = [empty] * (empty + 1)
        numbers = {(sort, empty): sort for sort in range(empty)}
        rows = []
        for children in grammar.below.tolist():
            row = empty
            for sort in reversed([child for child in children if child >= 0]):
                if (sort, row) not in numbers:
                    numbers[sort, row] = len(heads)
                    heads.append(sort)
                    tails.append(row)
                row = numbers[sort, row]
            rows.append(row)
        if (len(heads) - empty - 1) * largest**2 // 2 + len(rows) * largest > MAX_TABLE_STEPS:
            raise InputError(f"{grammar.language.name} has too many sorts for so large a size; ask for less")
        self.heads, self.tails, self.rows = (np.array(each, np.int32) for each in (heads, tails, rows))
        self.weights = grammar.weights
        self.odds = np.zeros(len(rows))
        self.left = np.zeros((len(grammar.frames), 2), np.int32)
        self.levels = np.full((len(heads), largest + 1), NEVER, np.int32)
        self.levels[empty, 0] = 0
        _tabulate(grammar, self)


@kernel
def _tabulate(grammar: Grammar, sizes: Sizes) -> None:
    levels = sizes.levels
    for size in range(1, levels.shape[1]):
        for production in range(len(sizes.rows)):
            if sizes.weights[production]:
                sort = grammar.sorts[production]
                levels[sort, size] = min(levels[sort, size], levels[sizes.rows[production], size - 1] + 1)
        for row in range(len(grammar.firsts), len(sizes.heads)):
            head = sizes.heads[row]
            tail = sizes.tails[row]
            fewest = NEVER
            for part in range(1, size):
                fewest = min(fewest, max(levels[head, part], levels[tail, size - part]))
            levels[row, size] = fewest


@inlined
def _draw_part(sizes: Sizes, stream: Stream, row: int, size: int, levels: int) -> int:
    """How much of the size goes to the first sort of the row."""
    head = sizes.heads[row]
    tail = sizes.tails[row]
    chosen = size
    seen = 0
    for part in range(1, size if head != row else 0):
        if max(sizes.levels[head, part], sizes.levels[tail, size - part]) <= levels:
            seen += 1
            if not draw_below(stream, seen):
                chosen = part
    return chosen


@kernel
def _fill(grammar: Grammar, sizes: Sizes, stream: Stream, roots: Ints, total: int, depth: int) -> None:
    frames = grammar.frames
    left = sizes.left
    for index in range(len(roots)):
        sort = START
        size = total
        level = 0
        while level >= 0:
            first = grammar.firsts[sort]
            end = grammar.firsts[sort + 1]
            running = 0.0
            for production in range(first, end):
                if sizes.levels[sizes.rows[production], size - 1] <= depth - level:
                    running += sizes.weights[production]
                sizes.odds[production] = running
            frames[level, 0] = first + draw_weighted(stream, sizes.odds[first:end])
            frames[level, 1] = 0
            left[level, 0] = sizes.rows[frames[level, 0]]
            left[level, 1] = size - 1
            while level >= 0 and not left[level, 1]:
                roots[index] = finish(grammar, stream, frames[level, 0], frames[level, 2:])
                level -= 1
                if level >= 0:
                    frames[level, 2 + frames[level, 1]] = roots[index]
                    frames[level, 1] += 1
            if level >= 0:
                row = left[level, 0]
                sort = sizes.heads[row]
                size = _draw_part(sizes, stream, row, left[level, 1], depth - level)
                left[level, 1] -= size
                left[level, 0] = sizes.tails[row]
                level += 1


_latest: weakref.WeakKeyDictionary[Grammar, Sizes] = weakref.WeakKeyDictionary()


def populate_sized(
    grammar: Grammar, stream: Stream, count: int, size: int | None, max_depth: int, max_size: int
) -> Ints:
    """Trees of the possible size that is nearest to `size`, the smaller of two."""
    if not isinstance(size, int | np.integer) or not 1 <= size <= MAX_EXACT_SIZE:
        raise InputError(f"the size is {size!r}; the method 'size' needs one from 1 to {MAX_EXACT_SIZE:,}")
    largest = min(max_size, 2 * size + 256)
    known = _latest.get(grammar)
    if not known or known.levels.shape[1] != largest + 1 or known.weights is not grammar.weights:
        _latest[grammar] = Sizes(grammar, largest)
    sizes = _latest[grammar]
    possible = np.flatnonzero(sizes.levels[START] <= max_depth + 1)
    if not len(possible):
        raise InputError(f"{grammar.language.name} has no tree within {largest} nodes; ask for a larger size")
    nearest = int(possible[np.abs(possible - size).argmin()])
    roots = np.empty(count, np.int32)
    step = max(1, BATCH_NODES // nearest)
    for first in range(0, count, step):
        batch = roots[first : first + step]
        grammar.store.reserve(len(batch) * nearest)
        _fill(grammar, sizes, stream, batch, nearest, max_depth)
    return roots
