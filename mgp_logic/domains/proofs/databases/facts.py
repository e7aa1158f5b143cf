"""What a new proof of a line may build on: the hypotheses, the earlier lines, and instances of laws.

A fact's cost is the logical steps that its proof takes as it is written, where a line that is used twice counts 1.
"""

import numpy as np

from mgp_logic.compiled.arrays import Ints, IntTable, Words
from mgp_logic.compiled.hash_table import ABSENT, enter, look_up
from mgp_logic.compiled.kernel import inlined, kernel, subroutine
from mgp_logic.compiled.struct import Struct
from mgp_logic.domains.proofs.databases.assertions import (
    ASSERTION,
    LAWS,
    PATTERN,
    TRIGGERS,
    Assertions,
    find_entries,
    keeps_conditions,
)
from mgp_logic.domains.proofs.databases.frames import row_length
from mgp_logic.domains.proofs.databases.patterns import MOST_PLACES, variables_in
from mgp_logic.domains.proofs.databases.trees import (
    NO_MATCH,
    NO_NODE,
    UNTRIED,
    Trees,
    children_of,
    instance_of,
    make_node,
    match,
)

UNPROVED = 2**29
END = 0
FORMULA, NEXT, LENGTH = range(3)
_MOST_LINKS = 2**20
# The key of the list of all lines, and the place that stands for none in a key.
_ALL_LINES = -1
_NO_PLACE = MOST_PLACES


class Facts(Struct):
    """Facts are in linked lists: by their root, and by their root with each of its children."""

    trees: Trees
    assertions: Assertions
    table: Words
    heads: Ints  # per slot of the table
    links: IntTable
    link_count: int
    found: Ints
    values: Ints

    def __init__(self, trees: Trees, assertions: Assertions):
        self.trees = trees
        self.assertions = assertions
        self._memory = np.zeros(2 * _MOST_LINKS, np.uint64)
        self.heads = np.zeros(2 * _MOST_LINKS, np.int32)
        self.links = np.zeros((_MOST_LINKS, 3), np.int32)
        self.found = np.zeros(assertions.entry_count, np.int32)
        self.values = np.zeros(MOST_PLACES, np.int32)

    def clear(self, wanted: int) -> None:
        self.table = self._memory[: 2 * min(_MOST_LINKS, 1 << wanted.bit_length())]
        self.table.fill(0)
        self.link_count = 1


@inlined
def _key(statement: int, place: int, child: int) -> int:
    return (statement * (_NO_PLACE + 1) + min(place, _NO_PLACE)) << 32 | child


@subroutine
def _link(facts: Facts, key: int, formula: int) -> None:
    if 2 * facts.link_count >= len(facts.table):
        return
    slot, is_new = enter(facts.table, np.uint64(key))
    following = END if is_new else int(facts.heads[slot])
    link = facts.links[facts.link_count]
    link[FORMULA] = formula
    link[NEXT] = following
    link[LENGTH] = facts.links[following, LENGTH] + 1
    facts.heads[slot] = facts.link_count
    facts.link_count += 1


@inlined
def _head(facts: Facts, key: int) -> int:
    slot = look_up(facts.table, np.uint64(key))
    return END if slot == ABSENT else int(facts.heads[slot])


@subroutine
def add_fact(facts: Facts, formula: int, proof: int, cost: int, is_line: bool) -> None:
    trees = facts.trees
    node = trees.nodes[formula]
    if formula == NO_NODE or proof == NO_NODE:
        return
    if node["proof"] == NO_NODE or cost < node["cost"]:
        node["proof"] = proof
        node["cost"] = cost
    if is_line:
        _link(facts, _ALL_LINES, formula)
    if node["is_listed"]:
        return
    node["is_listed"] = True
    _link(facts, _key(node["statement"], _NO_PLACE, NO_NODE), formula)
    for place, child in enumerate(children_of(trees, formula)):
        _link(facts, _key(node["statement"], place, child), formula)


@subroutine
def _apply_law(facts: Facts, entry: int, formula: int) -> int:
    """The proof by the entry's law, if its pattern matches the formula. The variables are left in `values`."""
    assertions = facts.assertions
    law = assertions.entries[entry, ASSERTION]
    if match(facts.trees, assertions.entries[entry, PATTERN], formula, facts.values, 0) == NO_MATCH:
        return NO_NODE
    if not keeps_conditions(assertions, facts.trees, law, facts.values):
        return NO_NODE
    return make_node(facts.trees, law, facts.values[: row_length(facts.trees.frames.hypotheses, law)])


@subroutine
def _law_for(facts: Facts, formula: int) -> int:
    """A proof of the formula by the earliest law that it is an instance of, or `NO_NODE`."""
    best = NO_NODE
    earliest = facts.assertions.theorem
    for entry in facts.found[: find_entries(facts.assertions, facts.trees, LAWS, formula, facts.found)]:
        law = facts.assertions.entries[entry, ASSERTION]
        proof = _apply_law(facts, entry, formula) if law < earliest else NO_NODE
        if proof != NO_NODE:
            best = proof
            earliest = law
    return best


@inlined
def cost_of(facts: Facts, formula: int) -> int:
    node = facts.trees.nodes[formula]
    if formula == NO_NODE:
        return UNPROVED
    if node["cost"] == UNTRIED:
        node["proof"] = _law_for(facts, formula)
        node["cost"] = UNPROVED if node["proof"] == NO_NODE else 1
    return int(node["cost"])


@kernel
def add_laws(facts: Facts, formulas: int) -> None:
    """Add each law that has one of the first so many nodes as a side.

    Such an instance can give a value to a variable that a rule has only in its hypotheses.
    """
    trees = facts.trees
    assertions = facts.assertions
    for formula in range(1, formulas):
        if trees.frames.is_logical[trees.nodes[formula]["statement"]]:
            continue
        for entry in facts.found[: find_entries(assertions, trees, TRIGGERS, formula, facts.found)]:
            proof = _apply_law(facts, entry, formula)
            if proof != NO_NODE:
                conclusion = trees.patterns.conclusions[assertions.entries[entry, ASSERTION]]
                add_fact(facts, instance_of(trees, conclusion, facts.values), proof, 1, False)


@subroutine
def facts_for(facts: Facts, pattern: int, values: Ints, bound: int) -> int:
    """The first link of the shortest list that has every fact which the pattern may match."""
    patterns = facts.trees.patterns
    root = patterns.codes[pattern]
    if root < 0:
        return _head(facts, _ALL_LINES)
    best = _head(facts, _key(root, _NO_PLACE, NO_NODE))
    side = pattern + 1
    place = 0
    while best != END and side < patterns.ends[pattern]:
        if not variables_in(patterns, side) & ~bound:
            head = _head(facts, _key(root, place, instance_of(facts.trees, side, values)))
            if facts.links[head, LENGTH] < facts.links[best, LENGTH]:
                best = head
        side = patterns.ends[side]
        place += 1
    return best
