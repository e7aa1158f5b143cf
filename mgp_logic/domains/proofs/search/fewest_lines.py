"""Rearranges proofs so that they have fewer distinct lines.

The lines of some proofs of one goal form a pool. Every way to get a line, or something more general, from two
others is listed. A random walk then changes how one line is derived at a time, and lines that nothing needs any
more drop out.
"""

import numpy as np

from mgp_logic.compiled.arrays import Ints, IntTable, Longs
from mgp_logic.compiled.kernel import inlined, kernel
from mgp_logic.compiled.random import Stream, draw_below
from mgp_logic.domains.proofs.checking.proof import MOST_STEPS
from mgp_logic.domains.proofs.search.state import UNKNOWN, Search
from mgp_logic.domains.proofs.search.unification import (
    FAILED,
    Formulas,
    code_at,
    detach,
    distance_in,
    length_of,
    symbol_in,
    variables_in,
)
from mgp_logic.terms.store import NONE, make_pair

_MOST_LINES = 1000
_PAIRS_PER_TURN = 60_000
# A pool also gets a few theorems, drawn from those with the fewest steps, since one may bridge two of its lines.
_EXTRA_LINES = 30
_EXTRA_CHOICES = 300
_MOST_WAYS = 32  # to derive one line
_MOVES_PER_LINE = 40
# One in this many moves that add a line is taken, so that the walk can leave a dead end.
_UPHILL = 10
_LEAF = -1
_CIRCULAR = 2**30


class LineSearch:
    """Takes the goals in turn. `best` has each goal's proof of fewest lines, or `NONE`."""

    def __init__(self, search: Search, goals: int):
        self.search = search
        self.best = np.zeros(goals, np.int32)
        self.tried = 0  # a count of goals
        self.tried_in_vain = 0  # the same, since the last gain

    def take_turn(self, stream: Stream) -> None:
        search = self.search
        pairs = 0
        entries = search.entries[: search.filed]
        shortest = entries[np.argsort(search.store.nodes["size"][entries], kind="stable")[:_EXTRA_CHOICES]]
        for _ in self.best:
            goal = self.tried % len(self.best)
            self.tried, self.tried_in_vain = self.tried + 1, self.tried_in_vain + 1
            known = [proof for proof in (self.best.item(goal), search.best.item(goal)) if proof != NONE]
            pool = search.lines_of([*known, *stream.generator().choice(shortest, _EXTRA_LINES)])
            if known and len(pool) <= _MOST_LINES:
                counts = [len(search.lines_of([proof])) for proof in known]
                proof = _rearranged(search, stream, goal, pool, known[int(np.argmin(counts))])
                search.evaluate(np.array([proof], np.int32))
                if search.theorems[proof] > UNKNOWN and search.store.nodes["size"][proof] < MOST_STEPS:
                    self.best[goal] = proof
                    if len(search.lines_of([proof])) < counts[0]:
                        self.tried_in_vain = 0
            pairs += len(pool) ** 2
            if pairs > _PAIRS_PER_TURN:
                return

    def snapshot(self) -> Longs:
        return np.array([*self.best, self.tried, self.tried_in_vain], np.int64)

    def restore(self, saved: Longs) -> None:
        *self.best[:], self.tried, self.tried_in_vain = saved.tolist()


def _rearranged(search: Search, stream: Stream, goal: int, pool: Ints, proof: int) -> int:
    """A proof of the goal with no more lines than `proof`.

    The pool is in the order of its nodes' digests. It holds the proof, and the steps of all that it holds.
    """
    digests = search.store.nodes["digest"]
    # The last row stands for the goal, which starts with the derivation of the proof's last line.
    children = search.store.children[np.append(pool, proof)]
    chosen = np.where(children == NONE, _LEAF, np.searchsorted(digests[pool], digests[children])).astype(
        np.int32
    )
    if chosen[-1, 0] == _LEAF:
        return proof
    wanted = np.append(search.theorems[pool], search.leaf_formulas[search.goal_symbols[goal]])
    search.reserve(len(wanted))
    ways = np.zeros((len(wanted), _MOST_WAYS), np.int32)
    counts = np.zeros(len(wanted), np.int32)
    _list_ways(search.formulas, stream, wanted, ways, counts)
    counts[chosen[:, 0] == _LEAF] = 0
    return _walk(search, stream, np.append(pool, np.int32(NONE)), chosen, ways, counts)


@inlined
def _subsumes(formulas: Formulas, general: int, instance: int, bound: Ints) -> bool:
    """`bound` gets the position in the instance of each variable of the general formula."""
    for variable in range(variables_in(formulas, general)):
        bound[variable] = -1
    for position in range(general, general + length_of(formulas, general)):
        code = code_at(formulas, position)
        if code < 0:
            if symbol_in(code) != symbol_in(code_at(formulas, instance)):
                return False
            instance += 1
            continue
        if bound[code] < 0:
            bound[code] = instance
        shift = bound[code] - instance
        last = instance
        while instance <= last:
            if code_at(formulas, instance) != code_at(formulas, instance + shift):
                return False
            last = max(last, instance + distance_in(code_at(formulas, instance)))
            instance += 1
    return True


@kernel
def _list_ways(formulas: Formulas, stream: Stream, wanted: Ints, ways: IntTable, counts: Ints) -> None:
    """A way is its major premise's row times the number of rows, plus its minor's. Of too many, a sample is kept."""
    used = formulas.used
    rows = len(wanted)
    bound = np.zeros(formulas.longest, np.int32)
    lengths = np.array([length_of(formulas, formula) for formula in wanted])
    for major in range(rows - 1):
        for minor in range(rows - 1):
            found = detach(formulas, wanted[major], wanted[minor])
            formulas.used = used
            for row in range(rows if found != FAILED else 0):
                if length_of(formulas, found) <= lengths[row] and _subsumes(
                    formulas, found, wanted[row], bound
                ):
                    counts[row] += 1
                    if counts[row] <= _MOST_WAYS:
                        slot = counts[row] - 1
                    else:
                        slot = draw_below(stream, counts[row])
                    if slot < _MOST_WAYS:
                        ways[row, slot] = major * rows + minor


@kernel
def _needed(chosen: IntTable, lines: Ints, states: Ints, path: Ints) -> int:
    """List the rows that the goal needs, each after its premises, and count them."""
    unseen = 0
    open_ = 1
    done = 2
    states[:] = unseen
    path[0] = len(chosen) - 1
    height = 1
    count = 0
    while height:
        row = path[height - 1]
        states[row] = open_
        major = chosen[row, 0]
        minor = chosen[row, 1]
        if major == _LEAF or states[major] == states[minor] == done:
            states[row] = done
            lines[count] = row
            height -= 1
            count += 1
            continue
        path[height] = minor if states[major] == done else major
        if states[path[height]] == open_:
            return _CIRCULAR
        height += 1
    return count


@kernel
def _walk(search: Search, stream: Stream, nodes: Ints, chosen: IntTable, ways: IntTable, counts: Ints) -> int:
    rows = len(chosen)
    lines = np.zeros(rows, np.int32)
    tried = np.zeros(rows, np.int32)
    states = np.zeros(rows, np.int32)
    path = np.zeros(rows + 1, np.int32)
    count = fewest = _needed(chosen, lines, states, path)
    best = chosen.copy()
    for _ in range(_MOVES_PER_LINE * count):
        row = lines[draw_below(stream, count)]
        if counts[row] == 0:
            continue
        major = chosen[row, 0]
        minor = chosen[row, 1]
        chosen[row, 0], chosen[row, 1] = divmod(
            ways[row, draw_below(stream, min(counts[row], _MOST_WAYS))], rows
        )
        needed = _needed(chosen, tried, states, path)
        if needed > count + (draw_below(stream, _UPHILL) == 0):
            chosen[row, 0] = major
            chosen[row, 1] = minor
            continue
        count, lines, tried = needed, tried, lines
        if count <= fewest:
            fewest = count
            best = chosen.copy()
    for row in lines[: _needed(best, lines, states, path)]:
        if best[row, 0] != _LEAF:
            nodes[row] = make_pair(search.store, search.mp, nodes[best[row, 0]], nodes[best[row, 1]])
    return int(nodes[-1])
