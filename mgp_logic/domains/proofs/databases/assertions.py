"""Finds the assertions that may fit a formula, among those that a theorem's new proof is allowed to use."""

from collections.abc import Collection, Mapping

import numpy as np

from mgp_logic.compiled.arrays import Flags, Ints, IntTable, Longs, Words, WordTable
from mgp_logic.compiled.bits import lowest_one
from mgp_logic.compiled.hash_table import ABSENT, enter, look_up, new_table
from mgp_logic.compiled.kernel import inlined, kernel, subroutine
from mgp_logic.compiled.struct import Struct
from mgp_logic.domains.proofs.databases.database import Database
from mgp_logic.domains.proofs.databases.frames import AXIOM, ESSENTIAL, row_length, row_of
from mgp_logic.domains.proofs.databases.patterns import MOST_PLACES, NO_PATTERN, Patterns
from mgp_logic.domains.proofs.databases.trees import Trees, children_of
from mgp_logic.errors import InputError

MAX_AXIOMS = 20_000
# The roots of the trie. A trigger is a side of a law that holds all of its variables.
LAWS, RULES, TRIGGERS = range(3)
# So many codes of a pattern are filed, and matching settles the rest.
_FILED_CODES = 16
_NOTHING = -1
# The columns of a branch of the trie, and of an entry.
_ANY, _FIRST_ENTRY, _EARLIEST = range(3)
ASSERTION, PATTERN, _NEXT = range(3)


class Assertions(Struct):
    """A law has no `$e` hypothesis, and a rule has some."""

    patterns: Patterns
    # Per statement: a bit for each axiom or unproved theorem that it rests on, and the places of its `$e`.
    grounds: WordTable
    essentials: Longs
    is_discouraged: Flags
    mathboxes: Ints

    branches: IntTable
    branch_count: int
    edges: Words
    targets: Ints  # per slot of `edges`
    entries: IntTable
    entry_count: int

    # The theorem in hand.
    theorem: int
    allowed: Words  # the grounds that its new proof may have
    verdicts: Ints  # per statement: positive if it may be used, negative if not, and 0 if that is not known
    partners: Longs  # per bit of a variable, the bits of those that are distinct from it

    # The branches that are still to be visited, each with a linked list of the subformulas that are left.
    visits: IntTable
    cells: IntTable

    def __init__(
        self,
        database: Database,
        patterns: Patterns,
        proofs: Mapping[int, Ints | None],
        avoided: Collection[int],
    ):
        statements = database.statements
        self.patterns = patterns
        self.is_discouraged = np.array([each.is_discouraged for each in statements])
        self.mathboxes = np.array([each.mathbox for each in statements], np.int32)
        self._proofs = proofs
        self._find_grounds(database, avoided)
        most_entries = patterns.used + 1
        most_branches = 2 * patterns.used + 3
        self.essentials = np.zeros(len(statements), np.int64)
        self.branches = np.empty((most_branches, 3), np.int32)
        self.branches[:3] = _NOTHING
        self.branch_count = 3
        self.edges = new_table(min(most_branches, _FILED_CODES * self._count_filings()))
        self.targets = np.zeros(len(self.edges), np.int32)
        self.entries = np.zeros((most_entries, 3), np.int32)
        _file_all(self)
        self.verdicts = np.zeros(len(statements), np.int32)
        self.partners = np.zeros(MOST_PLACES, np.int64)
        self.visits = np.zeros((2 * _FILED_CODES + 2, 2), np.int32)
        self.cells = np.zeros((most_branches + 1, 2), np.int32)

    def _count_filings(self) -> int:
        patterns = self.patterns
        roots = patterns.codes[patterns.conclusions[patterns.conclusions != NO_PATTERN]]
        return len(roots) + int(np.diff(patterns.frames.hypotheses.starts)[roots[roots >= 0]].sum())

    def _find_grounds(self, database: Database, avoided: Collection[int]) -> None:
        """What is avoided gets a bit of its own, so that all that rests on it is known too."""
        axioms = np.flatnonzero(self.patterns.frames.kinds == AXIOM).tolist()
        axioms += [theorem for theorem, steps in self._proofs.items() if steps is None]
        if len(axioms) > MAX_AXIOMS:
            raise InputError(f"it has more than the limit of {MAX_AXIOMS:,} axioms", database.source.path)
        self.grounds = np.zeros((len(database.statements), len(axioms) // 64 + 2), np.uint64)
        for place, axiom in enumerate(axioms):
            self.grounds[axiom, place // 64] = 1 << place % 64
        self.grounds[list(avoided), -1] = 1
        for theorem, steps in self._proofs.items():
            if steps is not None:
                _inherit(self.grounds, theorem, steps)

    def turn_to(self, theorem: int, steps: Ints) -> None:
        """A statement that its proof uses may stay, whatever its marks, unless it is to be avoided."""
        self.theorem = theorem
        self.allowed = self.grounds[theorem].copy()
        self.allowed[-1] = 0
        self.verdicts.fill(0)
        used = steps[steps >= 0]
        self.verdicts[used[self.grounds[used, -1] == 0]] = 1


@inlined
def rests_on_avoided(assertions: Assertions, statements: Ints) -> bool:
    return bool(assertions.grounds[:, -1][statements].any())


@kernel
def _inherit(grounds: WordTable, theorem: int, steps: Ints) -> None:
    for step in steps:
        if step >= 0:
            for word in range(grounds.shape[1]):
                grounds[theorem, word] |= grounds[step, word]


@inlined
def _edge(branch: int, code: int) -> int:
    return branch << 32 | code


@subroutine
def _file(assertions: Assertions, branch: int, assertion: int, pattern: int) -> None:
    patterns = assertions.patterns
    branches = assertions.branches
    for code in patterns.codes[pattern : min(patterns.ends[pattern], pattern + _FILED_CODES)]:
        new = assertions.branch_count
        if code < 0:
            if branches[branch, _ANY] == _NOTHING:
                branches[branch, _ANY] = new
            branch = branches[branch, _ANY]
        else:
            slot, is_new = enter(assertions.edges, np.uint64(_edge(branch, code)))
            if is_new:
                assertions.targets[slot] = new
            branch = assertions.targets[slot]
        if branch == new:
            branches[new, _ANY] = _NOTHING
            branches[new, _FIRST_ENTRY] = _NOTHING
            assertions.branch_count += 1
        branches[branch, _EARLIEST] = assertion
    entry = assertions.entries[assertions.entry_count]
    entry[ASSERTION] = assertion
    entry[PATTERN] = pattern
    entry[_NEXT] = branches[branch, _FIRST_ENTRY]
    branches[branch, _FIRST_ENTRY] = assertions.entry_count
    assertions.entry_count += 1


@kernel
def _file_all(assertions: Assertions) -> None:
    """The last is filed first, so that each list of entries is in the database's order."""
    patterns = assertions.patterns
    frames = patterns.frames
    for assertion in range(len(frames.kinds) - 1, -1, -1):
        conclusion = patterns.conclusions[assertion]
        hypotheses = row_of(frames.hypotheses, assertion)
        if conclusion == NO_PATTERN or not frames.is_logical[assertion] or len(hypotheses) >= MOST_PLACES:
            continue
        for place, hypothesis in enumerate(hypotheses):
            assertions.essentials[assertion] |= int(frames.kinds[hypothesis] == ESSENTIAL) << place
        if assertions.essentials[assertion]:
            _file(assertions, RULES, assertion, conclusion)
            continue
        _file(assertions, LAWS, assertion, conclusion)
        side = conclusion + 1
        while side < patterns.ends[conclusion]:
            if patterns.codes[side] >= 0 and patterns.variables[side] == patterns.variables[conclusion]:
                _file(assertions, TRIGGERS, assertion, side)
            side = patterns.ends[side]


@inlined
def _may_use(assertions: Assertions, assertion: int) -> bool:
    if not assertions.verdicts[assertion]:
        mathbox = assertions.mathboxes[assertion]
        is_barred = mathbox != 0 and mathbox != assertions.mathboxes[assertions.theorem]
        is_barred |= assertions.is_discouraged[assertion]
        for word, allowed in enumerate(assertions.allowed):
            is_barred |= (assertions.grounds[assertion, word] & ~allowed) != 0
        assertions.verdicts[assertion] = -1 if is_barred else 1
    return bool(assertions.verdicts[assertion] > 0)


@subroutine
def find_entries(assertions: Assertions, trees: Trees, root: int, formula: int, found: Ints) -> int:
    """List the usable entries whose patterns may match the formula, and count them."""
    branches = assertions.branches
    visits = assertions.visits
    cells = assertions.cells
    cells[0, 0] = formula
    cells[0, 1] = _NOTHING
    cell_count = 1
    visits[0, 0] = root
    visits[0, 1] = 0
    height = 1
    count = 0
    while height:
        height -= 1
        branch = visits[height, 0]
        cell = visits[height, 1]
        if branches[branch, _EARLIEST] >= assertions.theorem:
            continue
        entry = branches[branch, _FIRST_ENTRY]
        while entry != _NOTHING and assertions.entries[entry, ASSERTION] < assertions.theorem:
            if _may_use(assertions, assertions.entries[entry, ASSERTION]):
                found[count] = entry
                count += 1
            entry = assertions.entries[entry, _NEXT]
        if cell == _NOTHING:
            continue
        node = cells[cell, 0]
        rest = cells[cell, 1]
        if branches[branch, _ANY] != _NOTHING:
            visits[height, 0] = branches[branch, _ANY]
            visits[height, 1] = rest
            height += 1
        slot = look_up(assertions.edges, np.uint64(_edge(branch, trees.nodes[node]["statement"])))
        if slot != ABSENT:
            for child in children_of(trees, node)[::-1]:
                cells[cell_count, 0] = child
                cells[cell_count, 1] = rest
                rest = cell_count
                cell_count += 1
            visits[height, 0] = assertions.targets[slot]
            visits[height, 1] = rest
            height += 1
    return count


@subroutine
def keeps_conditions(assertions: Assertions, trees: Trees, assertion: int, values: Ints) -> bool:
    """Whether the theorem keeps distinct all that the assertion needs to be, under these values."""
    patterns = assertions.patterns
    if not patterns.condition_counts[assertion]:
        return True
    first = patterns.frames.hypotheses.starts[assertion]
    for place in range(row_length(patterns.frames.hypotheses, assertion)):
        others = 0
        places = patterns.apart[first + place]
        while places:
            others |= trees.nodes[values[lowest_one(places)]]["variables"]
            places &= places - np.uint64(1)
        own = trees.nodes[values[place]]["variables"] if others else 0
        while own:
            if others & ~assertions.partners[lowest_one(np.uint64(own))]:
                return False
            own &= own - 1
    return True
