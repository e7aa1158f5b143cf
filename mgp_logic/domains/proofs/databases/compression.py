"""Writes a proof in Metamath's compressed form, and measures it."""

import numpy as np

from mgp_logic.compiled.arrays import Bytes, Ints, Longs
from mgp_logic.compiled.kernel import inlined, kernel, subroutine
from mgp_logic.compiled.struct import Struct
from mgp_logic.domains.proofs.databases.database import Database
from mgp_logic.domains.proofs.databases.frames import row_of
from mgp_logic.domains.proofs.databases.steps import LAST_DIGITS, LEADING_DIGITS, LETTER_A, LETTER_U, LETTER_Z
from mgp_logic.domains.proofs.databases.trees import MOST_NODES, NO_NODE, Trees, children_of

# A count of steps goes no higher, since a proof that shares its lines may have any number of them.
MOST_COUNTED_STEPS = 2**50
_LONGEST_NUMBER = 12


class Compressor(Struct):
    trees: Trees
    label_lengths: Ints
    # The proof as it is written: each node after its children, or just once more if it was written before.
    order: Ints
    written: int
    path: Ints
    next_children: Ints
    # Per node: its number of uses, its number in the letters once it is saved, and its logical steps.
    uses: Ints
    saved_numbers: Ints
    step_counts: Longs
    # Per statement: its number of uses, and its number in the letters.
    label_uses: Ints
    label_numbers: Ints

    # The last proof that was compressed. Its size is that of its letters and labels, without spaces.
    labels: Ints
    label_count: int
    letters: Bytes
    letter_count: int
    steps: int
    lines: int
    size: int

    def __init__(self, database: Database, trees: Trees):
        statements = len(database.statements)
        self._database = database
        self.trees = trees
        self.label_lengths = np.array([len(each.label) for each in database.statements], np.int32)
        self.order = np.zeros(len(trees.children) + 1, np.int32)
        self.path = np.zeros(MOST_NODES, np.int32)
        self.next_children = np.zeros(MOST_NODES, np.int32)
        self.uses = np.zeros(MOST_NODES, np.int32)
        self.saved_numbers = np.zeros(MOST_NODES, np.int32)
        self.step_counts = np.zeros(MOST_NODES, np.int64)
        self.label_uses = np.zeros(statements, np.int32)
        self.label_numbers = np.zeros(statements, np.int32)
        self.labels = np.zeros(statements, np.int32)
        self.letters = np.zeros(_LONGEST_NUMBER * len(self.order), np.uint8)

    def text(self) -> str:
        statements = self._database.statements
        labels = [statements[label].label for label in self.labels[: self.label_count]]
        return " ".join(["(", *labels, ")", self.letters[: self.letter_count].tobytes().decode()])


@inlined
def _standing_for(trees: Trees, node: int) -> int:
    stand_in = trees.nodes[node]["stand_in"]
    return node if stand_in == NO_NODE else int(stand_in)


@kernel
def count_steps(compressor: Compressor, root: int) -> None:
    """Fill in the order, the uses, and the logical steps and lines."""
    trees = compressor.trees
    for node in compressor.order[: compressor.written]:
        compressor.uses[node] = 0
    compressor.written = 0
    compressor.lines = 0
    compressor.path[0] = _standing_for(trees, root)
    compressor.next_children[0] = 0
    height = 1
    while height:
        node = compressor.path[height - 1]
        children = children_of(trees, node)
        place = compressor.next_children[height - 1]
        if not compressor.uses[node] and place < len(children):
            compressor.next_children[height - 1] += 1
            compressor.path[height] = _standing_for(trees, children[place])
            compressor.next_children[height] = 0
            height += 1
            continue
        if not compressor.uses[node]:
            steps = int(trees.frames.is_logical[trees.nodes[node]["statement"]])
            compressor.lines += steps
            for child in children:
                steps = min(MOST_COUNTED_STEPS, steps + compressor.step_counts[_standing_for(trees, child)])
            compressor.step_counts[node] = steps
            compressor.saved_numbers[node] = 0
        compressor.uses[node] += 1
        compressor.order[compressor.written] = node
        compressor.written += 1
        height -= 1
    compressor.steps = compressor.step_counts[compressor.path[0]]


@subroutine
def _list_labels(compressor: Compressor, theorem: int) -> None:
    """Those that are written most often come first, and so get the shortest numbers."""
    trees = compressor.trees
    hypotheses = row_of(trees.frames.hypotheses, theorem)
    for place, hypothesis in enumerate(hypotheses):
        compressor.label_numbers[hypothesis] = place
        compressor.label_uses[hypothesis] = 1
    count = 0
    for node in compressor.order[: compressor.written]:
        statement = trees.nodes[node]["statement"]
        if not compressor.label_uses[statement]:
            compressor.labels[count] = statement
            count += 1
        compressor.label_uses[statement] += compressor.saved_numbers[node] == 0
        compressor.saved_numbers[node] = -len(children_of(trees, node))
    labels = compressor.labels
    for at in range(count):
        label = labels[at]
        while at and compressor.label_uses[labels[at - 1]] < compressor.label_uses[label]:
            labels[at] = labels[at - 1]
            at -= 1
        labels[at] = label
    compressor.label_count = count
    compressor.size = 0
    for at in range(count):
        compressor.label_numbers[labels[at]] = len(hypotheses) + at
        compressor.label_uses[labels[at]] = 0
        compressor.size += compressor.label_lengths[labels[at]]
    for hypothesis in hypotheses:
        compressor.label_uses[hypothesis] = 0


@subroutine
def _write_number(compressor: Compressor, number: int) -> None:
    leading = number // LAST_DIGITS
    while leading:
        compressor.letter_count += 1
        leading = (leading - 1) // LEADING_DIGITS
    at = compressor.letter_count
    compressor.letter_count += 1
    compressor.letters[at] = LETTER_A + number % LAST_DIGITS
    leading = number // LAST_DIGITS
    while leading:
        at -= 1
        compressor.letters[at] = LETTER_U + (leading - 1) % LEADING_DIGITS
        leading = (leading - 1) // LEADING_DIGITS


@kernel
def compress(compressor: Compressor, theorem: int) -> None:
    """Write the proof whose steps were counted last."""
    trees = compressor.trees
    _list_labels(compressor, theorem)
    next_number = len(row_of(trees.frames.hypotheses, theorem)) + compressor.label_count
    compressor.letter_count = 0
    for node in compressor.order[: compressor.written]:
        if compressor.saved_numbers[node] > 0:
            _write_number(compressor, compressor.saved_numbers[node])
            continue
        _write_number(compressor, compressor.label_numbers[trees.nodes[node]["statement"]])
        if compressor.uses[node] > 1 and len(children_of(trees, node)):
            compressor.letters[compressor.letter_count] = LETTER_Z
            compressor.letter_count += 1
            compressor.saved_numbers[node] = next_number
            next_number += 1
    compressor.size += compressor.letter_count
