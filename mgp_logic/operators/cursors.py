"""The machine's state, and the operations on (tree, cursor) pairs that primitives are made of.

A pair is a zipper: the subtree in focus, and a chain of frames that leads back to the root. Frames never
change, so a graft is a new focus on an old chain, and the tree is only rebuilt on the way down.
"""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from mgp_logic.compiled.arrays import Ints, IntTable, Layout, LongTable
from mgp_logic.compiled.bits import prefetch
from mgp_logic.compiled.kernel import inlined, kernel
from mgp_logic.compiled.random import Stream, draw_below
from mgp_logic.compiled.struct import Struct
from mgp_logic.languages.compiled import Grammar, enter_child, enter_root
from mgp_logic.terms.store import Store, child_of, size_of, width_of, with_child

ROOT = 0  # the frame of a cursor on the root
# `sources` has bit 0 set if a part comes from the first parent, and bit 1 if from the second.
PAIR = np.dtype([("focus", "i4"), ("frame", "i4"), ("sources", "i4")])
FRAME = np.dtype([("parent", "i4"), ("place", "i4"), ("below", "i4"), ("level", "i2"), ("sources", "i2")])
Pairs = Annotated[NDArray[np.void], Layout(PAIR)]
Frames = Annotated[NDArray[np.void], Layout(FRAME)]


class MachineState(Struct):
    store: Store
    grammar: Grammar
    stream: Stream
    max_depth: int
    max_size: int
    fresh_depth: int
    output: int
    budget: int  # of instructions, of frames and of new nodes. One primitive may add as many again.
    probes: int  # candidates that goal-directed primitives looked at

    operator_store: Store
    snippets: IntTable  # instructions (opcode, argument); symbol s has rows starts[s] to starts[s + 1]
    starts: Ints
    plugins: LongTable  # callback, its state and its argument
    program: IntTable
    program_length: int

    parents: Ints
    drawn: Pairs  # each parent with its cursor on the drawn node, once that is asked for
    holes: Ints  # what fills each of the templates' holes in this application
    holes_filled: int  # a bit per hole
    quoted: int  # the operator's node whose later children are data for the next primitive
    stack: Pairs
    height: int
    frames: Frames
    frame_count: int
    scratch: Ints  # for any one primitive to use; at least twice the budget


@inlined
def focus_of(machine: MachineState, back: int) -> int:
    """The subtree at the cursor of an argument: 0 is the last argument, 1 the one before."""
    return int(machine.stack[np.uint64(machine.height - 1 - back)]["focus"])


@inlined
def frame_of(machine: MachineState, back: int) -> int:
    return int(machine.stack[np.uint64(machine.height - 1 - back)]["frame"])


@inlined
def sources_of(machine: MachineState, back: int) -> int:
    return int(machine.stack[np.uint64(machine.height - 1 - back)]["sources"])


@inlined
def level_of(machine: MachineState, frame: int) -> int:
    """How many edges lie between the cursor and the root."""
    return int(machine.frames[np.uint64(frame)]["level"])


@inlined
def give(machine: MachineState, arguments: int, focus: int, frame: int, sources: int) -> None:
    """Replace a primitive's arguments by its result."""
    machine.height += 1 - arguments
    pair = machine.stack[np.uint64(machine.height - 1)]
    pair["focus"] = focus
    pair["frame"] = frame
    pair["sources"] = sources


@inlined
def enter(machine: MachineState, parent: int, frame: int, place: int, sources: int) -> int:
    """The frame of a cursor that has moved from `parent` up to one of its children."""
    entered = machine.frame_count
    level = level_of(machine, frame) + 1
    machine.frame_count = entered + 1
    record = machine.frames[np.uint64(entered)]
    record["parent"] = parent
    record["place"] = place
    record["below"] = frame
    record["level"] = level
    record["sources"] = sources
    return entered


@inlined
def leave(machine: MachineState, focus: int, frame: int, sources: int) -> tuple[int, int, int]:
    """Move down to the parent, which is rebuilt if the focus is new to it. `frame` is not `ROOT`."""
    record = machine.frames[np.uint64(frame)]
    parent = int(record["parent"])
    if child_of(machine.store, parent, record["place"]) != focus:
        parent = with_child(machine.store, parent, record["place"], focus)
    return parent, record["below"], sources | record["sources"]


@kernel
def whole_tree(machine: MachineState, back: int) -> tuple[int, int]:
    """The root of an argument's tree, and its sources."""
    focus = focus_of(machine, back)
    frame = frame_of(machine, back)
    sources = sources_of(machine, back)
    while frame != ROOT:
        focus, frame, sources = leave(machine, focus, frame, sources)
    return focus, sources


@inlined
def draw_node(machine: MachineState, root: int, sources: int) -> tuple[int, int]:
    """A focus and frame on a node drawn uniformly from the tree."""
    store = machine.store
    focus = root
    frame = ROOT
    remaining = draw_below(machine.stream, size_of(store, root))
    while remaining:
        remaining -= 1
        first = child_of(store, focus, 0)
        second = child_of(store, focus, 1)
        # Whichever way it goes, these loads overlap with that of the size.
        prefetch(store.children, first)
        prefetch(store.children, second)
        prefetch(store.nodes, second)
        # Arithmetic in place of a branch, which the processor would mispredict half the time.
        place = int(remaining >= size_of(store, first))
        remaining -= size_of(store, first) * place
        child = first + (second - first) * place
        while width_of(store) > 2 and remaining >= size_of(store, child):
            remaining -= size_of(store, child)
            place += 1
            child = child_of(store, focus, place)
        frame = enter(machine, focus, frame, place, sources)
        focus = child
    return focus, frame


@kernel
def trace_path(machine: MachineState, frame: int, path: Ints) -> int:
    """Write the frames from the root up to this one into `path`, and return how many there are."""
    length = level_of(machine, frame)
    for index in range(length - 1, -1, -1):
        path[index] = frame
        frame = machine.frames[frame]["below"]
    return length


@kernel
def want_sorts_at(machine: MachineState, frame: int) -> None:
    """Set the grammar's wanted sorts to those that may stand at this cursor."""
    enter_root(machine.grammar)
    for index in range(trace_path(machine, frame, machine.scratch)):
        record = machine.frames[machine.scratch[index]]
        enter_child(machine.grammar, record["parent"], record["place"])
