"""Drawing what fills a template's holes. Each draw is of the sort that the hole's place calls for."""

from mgp_logic.compiled.arrays import Flags
from mgp_logic.compiled.kernel import kernel
from mgp_logic.compiled.random import draw_below, draw_fraction, draw_weighted
from mgp_logic.languages.compiled import draw_wanted_sort, fits, want_sort
from mgp_logic.languages.nodes import finish
from mgp_logic.languages.sampling import draw_tree
from mgp_logic.operators.cursors import MachineState, draw_node, focus_of
from mgp_logic.terms.store import NONE, arity_of, child_of, symbol_of

MAX_FRESH_SIZE = 200
PART_TRIES = 20
FUNCTION_TRIES = 24
# In a larger parent nearly every leaf is used, and looking further would only cost time.
MAX_NODES_SEEN = 2000


@kernel
def draw_production(machine: MachineState, sort: int, wants_leaf: bool, taken: Flags) -> int:
    """A leaf or a function of the sort, by its weight, whose symbol is not taken. It is -1 if there is none."""
    grammar = machine.grammar
    chosen = -1
    total = 0.0
    for production in range(grammar.firsts[sort], grammar.firsts[sort + 1]):
        weight = grammar.weights[production]
        if (
            weight
            and (grammar.below[production, 0] < 0) == wants_leaf
            and not taken[grammar.symbols[production]]
        ):
            total += weight
            if draw_fraction(machine.stream) * total < weight:
                chosen = production
    return chosen


@kernel
def draw_function(machine: MachineState) -> int:
    """A production with children, of a wanted sort and by the weights, or -1."""
    grammar = machine.grammar
    sort = draw_wanted_sort(grammar, machine.stream)
    if sort < 0:
        return -1
    first = grammar.firsts[sort]
    odds = grammar.odds[2 * grammar.max_draw_depth, first : grammar.firsts[sort + 1]]
    for _ in range(FUNCTION_TRIES if odds[-1] else 0):
        production = first + draw_weighted(machine.stream, odds)
        if grammar.below[production, 0] >= 0:
            return int(production)
    return -1


@kernel
def production_for(machine: MachineState, symbol: int, sort: int) -> int:
    """One of the symbol's productions, of this sort if it has any. It is -1 if the language lacks the symbol."""
    grammar = machine.grammar
    chosen = -1
    seen = 0
    for index in range(grammar.symbol_firsts[symbol], grammar.symbol_firsts[symbol + 1]):
        production = grammar.by_symbol[index]
        if grammar.sorts[production] == sort:
            seen += 1
            if seen == 1 or not draw_below(machine.stream, seen):
                chosen = production
        elif chosen < 0:
            chosen = production
    return chosen


@kernel
def draw_fresh(machine: MachineState, sort: int, depth: int) -> int:
    """A tree within the depth, or as shallow as the sort allows."""
    for allowed in range(depth, max(depth, machine.grammar.max_draw_depth) + 1):
        tree = draw_tree(machine.grammar, machine.stream, sort, allowed, False, MAX_FRESH_SIZE)
        if tree:
            return tree
    return NONE


@kernel
def draw_either(machine: MachineState, sort: int) -> int:
    """By the toss of a coin, the subtree at the cursor if it is of the sort, or a leaf."""
    want_sort(machine.grammar, sort)
    if draw_below(machine.stream, 2) and fits(machine.grammar, focus_of(machine, 0)):
        return focus_of(machine, 0)
    return draw_fresh(machine, sort, 0)


@kernel
def mark_symbols(machine: MachineState, tree: int, taken: Flags) -> None:
    store = machine.store
    pending = machine.scratch
    height = 1
    pending[0] = tree
    for _ in range(MAX_NODES_SEEN):
        if not height:
            break
        height -= 1
        node = pending[height]
        taken[symbol_of(store, node)] = True
        for place in range(arity_of(store, node)):
            pending[height] = child_of(store, node, place)
            height += 1


@kernel
def draw_unused(machine: MachineState, sort: int, taken: Flags) -> int:
    """`taken` is all false before and after."""
    for slot in range(len(machine.holes)):
        if machine.holes_filled >> slot & 1:
            taken[symbol_of(machine.store, machine.holes[slot])] = True
    mark_symbols(machine, machine.parents[0], taken)
    production = draw_production(machine, sort, True, taken)
    for symbol in range(len(taken)):
        taken[symbol] = False
    if production < 0:
        return draw_fresh(machine, sort, 0)
    return finish(machine.grammar, machine.stream, production, machine.scratch)


@kernel
def draw_part(machine: MachineState, sort: int, whole: bool) -> int:
    """The second parent if `whole` and it is of the sort, and otherwise a subtree of it that is."""
    want_sort(machine.grammar, sort)
    if whole and fits(machine.grammar, machine.parents[1]):
        return int(machine.parents[1])
    frame_count = machine.frame_count
    for _ in range(PART_TRIES):
        part, _frame = draw_node(machine, machine.parents[1], 2)
        machine.frame_count = frame_count
        if fits(machine.grammar, part):
            return part
    return NONE
