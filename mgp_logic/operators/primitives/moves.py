"""Random moves of the cursor, hoisting, and a random node over two subtrees."""

from collections.abc import Iterator

from mgp_logic.compiled.kernel import callback, kernel
from mgp_logic.compiled.random import draw_below
from mgp_logic.logic.rules import Rules
from mgp_logic.operators.cursors import (
    ROOT,
    MachineState,
    draw_node,
    enter,
    focus_of,
    frame_of,
    give,
    sources_of,
    trace_path,
    want_sorts_at,
)
from mgp_logic.operators.holes import draw_function
from mgp_logic.operators.outcomes import FAILED, OVER_BUDGET
from mgp_logic.operators.vocabulary import Expansion, Primitive, family, plugin
from mgp_logic.terms.store import arity_of, child_of, depth_of, make_node
from mgp_logic.terms.term import Term


@callback
def _inside(machine: MachineState, _state: int, _argument: int) -> int:
    focus = focus_of(machine, 0)
    frame = frame_of(machine, 0)
    sources = sources_of(machine, 0)
    if 2 * depth_of(machine.store, focus) > machine.budget:
        return OVER_BUDGET
    drawn, way = draw_node(machine, focus, sources)
    if frame == ROOT:
        frame = way
    else:
        for index in range(trace_path(machine, way, machine.scratch)):
            step = machine.frames[machine.scratch[index]]
            frame = enter(machine, step["parent"], frame, step["place"], sources)
    give(machine, 1, drawn, frame, sources)
    return 0


@callback
def _near_root(machine: MachineState, _state: int, _argument: int) -> int:
    """Each step from the first parent's root towards a leaf is as likely as stopping."""
    focus = int(machine.parents[0])
    frame = ROOT
    while arity_of(machine.store, focus) and draw_below(machine.stream, 2):
        place = draw_below(machine.stream, arity_of(machine.store, focus))
        frame = enter(machine, focus, frame, place, 1)
        focus = child_of(machine.store, focus, place)
    give(machine, 0, focus, frame, 1)
    return 0


@callback
def _hoist(machine: MachineState, _state: int, _argument: int) -> int:
    focus = focus_of(machine, 0)
    arity = arity_of(machine.store, focus)
    if arity:
        operand = child_of(machine.store, focus, draw_below(machine.stream, arity))
        give(machine, 1, operand, frame_of(machine, 0), sources_of(machine, 0))
    return 0


@kernel
def _draw_gate(machine: MachineState) -> int:
    """A function's symbol, or -1. Each is as likely, unless a bias weighs them for the place."""
    grammar = machine.grammar
    if grammar.is_biased:
        want_sorts_at(machine, frame_of(machine, 1))
        production = draw_function(machine)
        if production >= 0:
            return int(grammar.symbols[production])
        return -1
    symbol = -1
    seen = 0
    for production, candidate in enumerate(grammar.symbols):
        if machine.store.arities[candidate] and grammar.weights[production] > 0:
            seen += 1
            if not draw_below(machine.stream, seen):
                symbol = candidate
    return symbol


@callback
def _any_gate(machine: MachineState, _state: int, _argument: int) -> int:
    store = machine.store
    symbol = _draw_gate(machine)
    if symbol < 0:
        return FAILED
    # A third place takes the first operand again.
    for place in range(store.arities[symbol]):
        machine.scratch[place] = focus_of(machine, 1 - place % 2)
    sources = sources_of(machine, 1)
    if store.arities[symbol] > 1:
        sources |= sources_of(machine, 0)
    give(machine, 2, make_node(store, symbol, machine.scratch), frame_of(machine, 1), sources)
    return 0


@family
def _moves(_: Rules) -> Iterator[Primitive]:
    anywhere = Expansion(("x",), Term("inside", (Term("root", (Term("x"),)),)))
    yield Primitive("inside", 1, lambda _: plugin(_inside), "a random node within {0}")
    yield Primitive("anywhere", 1, lambda _: anywhere, "a random node of the tree around {0}", ("tree",))
    yield Primitive("hoist", 1, lambda _: plugin(_hoist), "replace it with one of its children")
    yield Primitive(
        "any_gate",
        2,
        lambda _: plugin(_any_gate),
        "join it to {1} under a random function",
        ("pair", "subtree"),
    )
    yield Primitive("near_root", 0, lambda _: plugin(_near_root), "a node near the root of parent 1")
