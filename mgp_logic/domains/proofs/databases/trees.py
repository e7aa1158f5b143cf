"""The formulas and proofs of one theorem, each held once, so that equal trees have equal numbers.

A node is a statement with a child for each of its hypotheses. So a formula is the proof that builds it, and one of
the theorem's variables is the leaf of its `$f` statement. When the nodes run out, every new one is `NO_NODE`.
"""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from mgp_logic.compiled.arrays import Ints, Layout, Words
from mgp_logic.compiled.hash_table import enter
from mgp_logic.compiled.kernel import inlined, subroutine
from mgp_logic.compiled.struct import Struct
from mgp_logic.domains.proofs.databases.frames import Frames, row_length
from mgp_logic.domains.proofs.databases.patterns import Patterns

NO_NODE = 0
NO_MATCH = -1
MOST_NODES = 2**21
UNTRIED = 0
_LARGE = 1_000_000
NODE = np.dtype(
    [
        ("variables", "i8"),  # a bit for each of the theorem's variables in it
        ("statement", "i4"),
        ("first", "i4"),  # where its children start
        ("novelty", "i4"),  # how many of its nodes the old proof does not have
        ("stand_in", "i4"),  # what is written in its place
        # Of a formula: its best proof, that proof's cost, and its row among the subgoals.
        ("proof", "i4"),
        ("cost", "i4"),
        ("subgoal", "i4"),
        ("is_listed", "?"),  # among the facts
    ],
    align=True,
)
Nodes = Annotated[NDArray[np.void], Layout(NODE)]


class Trees(Struct):
    frames: Frames
    patterns: Patterns
    nodes: Nodes
    count: int
    capacity: int
    is_loading: bool
    children: Ints
    children_used: int
    table: Words
    numbers: Ints  # per slot of the table
    stack: Ints

    def __init__(self, patterns: Patterns):
        self.frames = patterns.frames
        self.patterns = patterns
        self.nodes = np.zeros(MOST_NODES, NODE)
        self.nodes[NO_NODE]["statement"] = -1
        self.children = np.zeros(4 * MOST_NODES, np.int32)
        self.numbers = np.zeros(2 * MOST_NODES, np.int32)
        self.stack = np.zeros(int(np.diff(patterns.frames.symbols.starts).max()) + 1, np.int32)
        self._memory = np.zeros(2 * MOST_NODES, np.uint64)

    def clear(self, wanted: int) -> None:
        """Make room for this many nodes, or for the most. A small table is quicker to clear and to use."""
        self.capacity = min(MOST_NODES, 1 << wanted.bit_length())
        self.table = self._memory[: 2 * self.capacity]
        self.table.fill(0)
        self.count = 1
        self.children_used = 0


@inlined
def is_full(trees: Trees) -> bool:
    return trees.count >= trees.capacity


@inlined
def children_of(trees: Trees, node: int) -> Ints:
    first = trees.nodes[node]["first"]
    return trees.children[first : first + row_length(trees.frames.hypotheses, trees.nodes[node]["statement"])]


@subroutine
def make_node(trees: Trees, statement: int, children: Ints) -> int:
    if is_full(trees) or trees.children_used + len(children) > len(trees.children):
        trees.capacity = trees.count
        return NO_NODE
    key = np.uint64(statement)
    for child in children:
        key = (key ^ key >> np.uint64(29)) * np.uint64(0x9E3779B97F4A7C15) + np.uint64(child)
    slot, is_new = enter(trees.table, key)
    if not is_new:
        return int(trees.numbers[slot])
    variables = 0
    novelty = int(not trees.is_loading)
    for at, child in enumerate(children):
        trees.children[trees.children_used + at] = child
        variables |= trees.nodes[child]["variables"]
        novelty += trees.nodes[child]["novelty"]
    node = trees.nodes[trees.count]
    node["variables"] = variables
    node["statement"] = statement
    node["first"] = trees.children_used
    node["novelty"] = min(novelty, _LARGE)
    node["stand_in"] = NO_NODE
    node["proof"] = NO_NODE
    node["cost"] = UNTRIED
    node["subgoal"] = 0
    node["is_listed"] = False
    trees.children_used += len(children)
    trees.numbers[slot] = trees.count
    trees.count += 1
    return trees.count - 1


@subroutine
def instance_of(trees: Trees, pattern: int, values: Ints) -> int:
    """The formula in which each variable of the pattern has the value at its place."""
    codes = trees.patterns.codes
    stack = trees.stack
    top = len(stack)
    for at in range(trees.patterns.ends[pattern] - 1, pattern - 1, -1):
        if codes[at] < 0:
            node = int(values[~codes[at]])
        else:
            arity = row_length(trees.frames.hypotheses, codes[at])
            node = make_node(trees, codes[at], stack[top : top + arity])
            top += arity
        top -= 1
        stack[top] = node
    return int(stack[top])


@subroutine
def match(trees: Trees, pattern: int, formula: int, values: Ints, bound: int) -> int:
    """Give the pattern's other variables their values. Return the places that are then bound, or `NO_MATCH`."""
    codes = trees.patterns.codes
    stack = trees.stack
    stack[0] = formula
    height = 1
    while height:
        height -= 1
        node = stack[height]
        code = codes[pattern]
        pattern += 1
        if code >= 0:
            if trees.nodes[node]["statement"] != code:
                return NO_MATCH
            first = trees.nodes[node]["first"]
            for at in range(first + row_length(trees.frames.hypotheses, code) - 1, first - 1, -1):
                stack[height] = trees.children[at]
                height += 1
        elif not bound >> ~code & 1:
            values[~code] = node
            bound |= 1 << ~code
        elif values[~code] != node:
            return NO_MATCH
    return bound
