"""The kernels that run operators: each is laid out in postfix order and run on a stack of pairs."""

import numpy as np

from mgp_logic.compiled.arrays import Bytes, Ints
from mgp_logic.compiled.bits import prefetch
from mgp_logic.compiled.kernel import call, inlined, kernel
from mgp_logic.languages.compiled import accepts
from mgp_logic.operators.cursors import (
    ROOT,
    MachineState,
    draw_node,
    enter,
    focus_of,
    frame_of,
    give,
    leave,
    level_of,
    sources_of,
    whole_tree,
)
from mgp_logic.operators.outcomes import (
    CHANGED,
    FAILED,
    OUTSIDE_GRAMMAR,
    OVER_BUDGET,
    TOO_DEEP,
    TOO_LARGE,
    UNCHANGED,
)
from mgp_logic.terms.store import (
    NONE,
    Store,
    arity_of,
    child_of,
    depth_of,
    digest_of,
    make_leaf,
    make_node,
    room_in,
    size_of,
    symbol_of,
)

DRAWN, BOTTOM, UP, DOWN, TOP, GRAFT, BUILD, COPY, COLLAPSE, QUOTE, REJECT, PLUGIN = range(12)
# An application ends within its budget plus one primitive's, and then its child is rebuilt.
ROOM_IN_BUDGETS = 4


@kernel
def load(machine: MachineState, operator: int) -> None:
    """Lay an operator out as the machine's program. One that is past the budget gets the length -1."""
    store = machine.operator_store
    pending = machine.scratch
    program = machine.program
    machine.program_length = -1
    if size_of(store, operator) > machine.budget:
        return
    # Visiting the last child first and writing backwards gives postfix order.
    end = len(program)
    height = 1
    pending[0] = operator
    while height:
        height -= 1
        node = pending[height]
        symbol = symbol_of(store, node)
        if end < machine.starts[symbol + 1] - machine.starts[symbol]:
            return
        for row in range(machine.starts[symbol + 1] - 1, machine.starts[symbol] - 1, -1):
            end -= 1
            program[end, 0] = machine.snippets[row, 0]
            program[end, 1] = machine.snippets[row, 1]
        run_children = arity_of(store, node)
        if program[end, 0] == QUOTE:
            # It says how many children are run, and passes the node on for the rest.
            run_children = program[end, 1]
            program[end, 1] = node
        for place in range(run_children):
            pending[height] = child_of(store, node, place)
            height += 1
    machine.program_length = len(program) - end


@inlined
def _build(machine: MachineState, symbol: int) -> None:
    """A node over the arguments' focused subtrees, at the first argument's cursor."""
    arity = machine.store.arities[symbol]
    sources = 0
    if not arity:
        give(machine, 0, make_leaf(machine.store, symbol, 0.0), ROOT, 0)
        return
    for place in range(arity):
        machine.scratch[place] = focus_of(machine, arity - 1 - place)
        sources |= sources_of(machine, place)
    give(
        machine,
        arity,
        make_node(machine.store, symbol, machine.scratch),
        frame_of(machine, arity - 1),
        sources,
    )


@kernel
def execute(machine: MachineState, first: int, second: int, length: int) -> int:
    """Run the first `length` instructions. Return 0, or the outcome that rejects the child."""
    store = machine.store
    start = len(machine.program) - machine.program_length
    node_limit = store.count + machine.budget
    machine.parents[0] = first
    machine.parents[1] = second
    machine.drawn[0]["focus"] = machine.drawn[1]["focus"] = NONE
    machine.height = 0
    machine.frame_count = ROOT + 1
    machine.holes_filled = 0
    for row in range(start, start + length):
        opcode = machine.program[np.uint64(row), 0]
        argument = machine.program[np.uint64(row), 1]
        if opcode == DRAWN:
            drawn = machine.drawn[argument]
            if not drawn["focus"]:
                drawn["focus"], drawn["frame"] = draw_node(machine, machine.parents[argument], 1 << argument)
            give(machine, 0, drawn["focus"], drawn["frame"], 1 << argument)
        elif opcode == BOTTOM:
            give(machine, 0, machine.parents[argument], ROOT, 1 << argument)
        elif opcode == UP:
            focus = focus_of(machine, 0)
            sources = sources_of(machine, 0)
            place = min(argument, arity_of(store, focus) - 1)
            if place >= 0:
                frame = enter(machine, focus, frame_of(machine, 0), place, sources)
                give(machine, 1, child_of(store, focus, place), frame, sources)
        elif opcode == DOWN:
            frame = frame_of(machine, 0)
            if frame != ROOT:
                focus, frame, sources = leave(machine, focus_of(machine, 0), frame, sources_of(machine, 0))
                give(machine, 1, focus, frame, sources)
        elif opcode == TOP:
            give(machine, 1, focus_of(machine, 0), ROOT, sources_of(machine, 0))
        elif opcode == GRAFT:
            give(machine, 2, focus_of(machine, 1), frame_of(machine, 0), sources_of(machine, 1))
        elif opcode == BUILD:
            _build(machine, argument)
        elif opcode == COPY:
            give(
                machine,
                0,
                focus_of(machine, argument),
                frame_of(machine, argument),
                sources_of(machine, argument),
            )
        elif opcode == COLLAPSE:
            give(machine, argument + 1, focus_of(machine, 0), frame_of(machine, 0), sources_of(machine, 0))
        elif opcode == QUOTE:
            machine.quoted = argument
        elif opcode == REJECT:
            return FAILED
        else:
            plugins = machine.plugins
            rejection = call(plugins[argument, 0], (machine, plugins[argument, 1], plugins[argument, 2]))
            if rejection:
                return rejection
        if store.count > node_limit or machine.frame_count > machine.budget:
            return OVER_BUDGET
    return CHANGED


@kernel
def judge(machine: MachineState, child: int, first: int, second: int) -> int:
    """The outcome for a finished child."""
    store = machine.store
    if depth_of(store, child) > machine.max_depth:
        return TOO_DEEP
    if size_of(store, child) > machine.max_size:
        return TOO_LARGE
    if not machine.grammar.closed and not accepts(machine.grammar, child):
        return OUTSIDE_GRAMMAR
    digest = digest_of(store, child)
    if digest == digest_of(store, first) or digest == digest_of(store, second):
        return UNCHANGED
    return CHANGED


@inlined
def _prefetch_node(store: Store, node: int) -> None:
    prefetch(store.nodes, node)
    prefetch(store.children, node)


@kernel
def apply_each(
    machine: MachineState,
    operators: Ints,
    firsts: Ints,
    seconds: Ints,
    children: Ints,
    outcomes: Bytes,
    sources: Bytes,
    start: int,
) -> int:
    """Apply operators from `start` on, and return where it stopped for lack of room."""
    store = machine.store
    loaded = NONE
    for index in range(start, len(operators)):
        if room_in(store) < ROOM_IN_BUDGETS * machine.budget:
            return index
        if index + 1 < len(operators):
            _prefetch_node(store, firsts[index + 1])
            _prefetch_node(store, seconds[index + 1])
        children[index] = firsts[index]
        sources[index] = 1
        outcomes[index] = FAILED
        if operators[index] == NONE:
            continue
        if operators[index] != loaded:
            loaded = operators[index]
            load(machine, loaded)
        outcome = OVER_BUDGET
        if machine.program_length >= 0:
            outcome = execute(machine, firsts[index], seconds[index], machine.program_length)
        if outcome == CHANGED:
            outcome = TOO_DEEP
            if (
                level_of(machine, frame_of(machine, 0)) + depth_of(store, focus_of(machine, 0))
                <= machine.max_depth
            ):
                child, used = whole_tree(machine, 0)
                outcome = judge(machine, child, firsts[index], seconds[index])
                if outcome <= UNCHANGED:
                    children[index] = child
                    sources[index] = used
        outcomes[index] = outcome
    return len(operators)
