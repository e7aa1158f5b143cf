"""Edits of one node that keep to the target's sorts: insert a node, change it, or take it out."""

from collections.abc import Iterator

from mgp_logic.compiled.arrays import Ints
from mgp_logic.compiled.kernel import callback, kernel
from mgp_logic.compiled.random import draw_below
from mgp_logic.languages.compiled import draw_wanted_sort, fits
from mgp_logic.languages.sampling import draw_tree
from mgp_logic.logic.rules import Rules
from mgp_logic.operators.cursors import MachineState, focus_of, frame_of, give, sources_of, want_sorts_at
from mgp_logic.operators.holes import draw_function
from mgp_logic.operators.outcomes import FAILED
from mgp_logic.operators.vocabulary import Primitive, family, plugin
from mgp_logic.terms.store import NONE, arity_of, child_of, digest_of, make_node, symbol_of

# An edit is drawn until the grammar accepts it, at most this often.
TRIES = 24
# The most nodes for an operand that an edit has to draw.
OPERAND_NODES = 16


@kernel
def node_over(machine: MachineState, production: int, operands: Ints) -> int:
    """The production's node over these operands, or `NONE`. Operands that are `NONE` are drawn small."""
    grammar = machine.grammar
    symbol = grammar.symbols[production]
    for place in range(machine.store.arities[symbol]):
        sort = grammar.below[production, place]
        depth = 0
        while not operands[place]:
            if depth > machine.fresh_depth:
                return NONE
            operands[place] = draw_tree(grammar, machine.stream, sort, depth, False, OPERAND_NODES)
            depth += 1
    return make_node(machine.store, symbol, operands)


@kernel
def _complete(machine: MachineState, production: int) -> int:
    """The production's node over the operands in `scratch`, if it fits."""
    node = node_over(machine, production, machine.scratch)
    return node if node and fits(machine.grammar, node) else NONE


@callback
def _fresh_parent(machine: MachineState, _state: int, arguments: int) -> int:
    """Put a new node over the last argument's subtree. With two arguments, the first is its operand too."""
    frame = frame_of(machine, 0)
    limit = machine.store.count + machine.budget // 2
    want_sorts_at(machine, frame)
    for _ in range(TRIES):
        production = draw_function(machine)
        if production < 0 or machine.store.count > limit:
            break
        arity = machine.store.arities[machine.grammar.symbols[production]]
        if arity < arguments:
            continue
        machine.scratch[:arity] = NONE
        place = draw_below(machine.stream, arity)
        machine.scratch[place] = focus_of(machine, 0)
        if arguments == 2:
            machine.scratch[(place + 1 + draw_below(machine.stream, arity - 1)) % arity] = focus_of(
                machine, 1
            )
        node = _complete(machine, production)
        if node:
            give(machine, arguments, node, frame, sources_of(machine, 0) | sources_of(machine, arguments - 1))
            return 0
    return FAILED


@callback
def _fresh_node(machine: MachineState, _state: int, _argument: int) -> int:
    """Give a leaf another leaf's place, or a function another's, which keeps the operands that it has room for."""
    store = machine.store
    grammar = machine.grammar
    focus = focus_of(machine, 0)
    frame = frame_of(machine, 0)
    limit = store.count + machine.budget // 2
    want_sorts_at(machine, frame)
    for _ in range(TRIES):
        if not arity_of(store, focus):
            node = draw_tree(grammar, machine.stream, draw_wanted_sort(grammar, machine.stream), 0, False, 1)
        else:
            production = draw_function(machine)
            if production < 0 or store.count > limit:
                break
            if grammar.symbols[production] == symbol_of(store, focus):
                continue
            for place in range(store.arities[grammar.symbols[production]]):
                machine.scratch[place] = child_of(store, focus, place)
            node = _complete(machine, production)
        if node and digest_of(store, node) != digest_of(store, focus):
            give(machine, 1, node, frame, sources_of(machine, 0))
            return 0
    return FAILED


@callback
def _hoist_sorted(machine: MachineState, _state: int, _argument: int) -> int:
    """Walk from the cursor towards a random leaf, and put the first subtree that fits in the cursor's place."""
    store = machine.store
    frame = frame_of(machine, 0)
    want_sorts_at(machine, frame)
    for _ in range(TRIES):
        node = focus_of(machine, 0)
        while arity_of(store, node):
            node = child_of(store, node, draw_below(machine.stream, arity_of(store, node)))
            if fits(machine.grammar, node):
                give(machine, 1, node, frame, sources_of(machine, 0))
                return 0
    return FAILED if arity_of(store, focus_of(machine, 0)) else 0


@family
def _sorted_edits(_: Rules) -> Iterator[Primitive]:
    yield Primitive(
        "fresh_parent", 1, lambda _: plugin(_fresh_parent, argument=1), "insert a random function above it"
    )
    yield Primitive(
        "join_sorted",
        2,
        lambda _: plugin(_fresh_parent, argument=2),
        "join it to {0} under a random function",
    )
    yield Primitive("fresh_node", 1, lambda _: plugin(_fresh_node), "change its symbol")
    yield Primitive(
        "hoist_sorted",
        1,
        lambda _: plugin(_hoist_sorted),
        "replace it with a child, or with a deeper node if the sort does not fit",
    )
