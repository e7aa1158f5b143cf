"""Parts: Boolean terms whose size is known, but whose nodes are only made once they are wanted.

Parts come in pairs, and `part ^ 1` is the negation of `part`. One that the gates cannot express has the
size `UNAVAILABLE`.
"""

from collections.abc import Sequence

import numpy as np

from mgp_logic.compiled.arrays import Ints, IntTable, Longs
from mgp_logic.compiled.kernel import inlined, subroutine
from mgp_logic.compiled.struct import Struct
from mgp_logic.domains.boolean.gate_recipes import (
    ANY_INPUT,
    FIRST,
    FIRST_OPERAND,
    SECOND_OPERAND,
    TRUE,
    function_of,
    recipes,
)
from mgp_logic.terms.store import (
    NONE,
    Store,
    child_of,
    digest_of,
    make_leaf,
    make_node,
    make_pair,
    size_of,
    symbol_of,
)
from mgp_logic.terms.term import Symbol

UNAVAILABLE = 2**40
# Ways to make a part, beside a recipe's number. `first` is then a symbol, or a node whose top gate changes.
AS_LEAF = -1
AS_OPPOSITE = -2
_NEGATED, _FIRST_USES, _SECOND_USES, _OTHER_NODES, _START, _END = range(6)


class Parts(Struct):
    store: Store
    sizes: Longs
    nodes: Ints
    ways: Ints
    firsts: Ints
    seconds: Ints
    spare: int  # two pairs from here on are scratch
    recipes: IntTable  # function f has rows starts[f] to starts[f + 1]
    starts: Ints
    code: Ints
    opposites: Ints  # per symbol: the gate that gives its negation, or -1
    negates: Ints  # per symbol: whether it negates an operand that fills all of its places
    pending: Ints
    stack: Ints

    def __init__(self, store: Store, gates: Sequence[Symbol], any_input: Symbol, pairs: int):
        self.store = store
        self.spare = 2 * pairs
        self.sizes = np.zeros(2 * pairs + 4, np.int64)
        self.nodes, self.ways, self.firsts, self.seconds, self.pending = np.zeros(
            (5, 2 * pairs + 4), np.int32
        )
        numbers: dict[Symbol | int, int] = {gate: store.numbers[gate] for gate in gates}
        numbers |= {FIRST_OPERAND: FIRST_OPERAND, SECOND_OPERAND: SECOND_OPERAND}
        numbers[ANY_INPUT] = store.numbers[any_input]
        by_function = recipes(tuple(gates))
        rows = []
        code: list[int] = []
        for recipe in (recipe for listed in by_function for recipe in listed):
            rows.append((recipe.negated, *recipe.cost, len(code), len(code) + len(recipe.code)))
            code += [numbers[step] for step in recipe.code]
        self.recipes = np.array(rows, np.int32)
        self.code = np.array(code, np.int32)
        self.starts = np.cumsum([0, *map(len, by_function)], dtype=np.int32)
        self.stack = np.zeros(len(code), np.int32)
        binary = {function_of(gate): numbers[gate] for gate in gates if gate.arity == 2}
        self.opposites = np.full(len(store.symbols), -1, np.int32)
        self.negates = np.zeros_like(store.arities)
        for function, symbol in binary.items():
            self.opposites[symbol] = binary.get(function ^ TRUE, -1)
        for gate in gates:
            self.negates[numbers[gate]] = function_of(gate, FIRST, FIRST, FIRST) == FIRST ^ TRUE


@subroutine
def cheapest_way(parts: Parts, function: int, first: int, second: int) -> tuple[int, int]:
    """The size of a function of two parts, and the recipe that gives it."""
    least = UNAVAILABLE
    way = 0
    table = parts.recipes
    for recipe in range(np.uint64(parts.starts[function]), np.uint64(parts.starts[function + 1])):
        negated = table[recipe, _NEGATED]
        size = (
            table[recipe, _FIRST_USES] * parts.sizes[np.uint64(first ^ negated & 1)]
            + table[recipe, _SECOND_USES] * parts.sizes[np.uint64(second ^ negated >> 1)]
            + table[recipe, _OTHER_NODES]
        )
        if size < least:
            way = int(np.int64(recipe))
        least = min(least, size)
    return least, way


@inlined
def offer(parts: Parts, part: int, size: int, node: int, way: int, first: int, second: int) -> None:
    """Define the part in this way, if that is smaller. So a part never depends on itself."""
    if size < parts.sizes[part]:
        parts.sizes[part] = size
        parts.nodes[part] = node
        parts.ways[part] = way
        parts.firsts[part] = first
        parts.seconds[part] = second


@inlined
def forget(parts: Parts, part: int) -> None:
    parts.sizes[part] = UNAVAILABLE
    parts.sizes[part ^ 1] = UNAVAILABLE


@subroutine
def offer_function(parts: Parts, part: int, function: int, first: int, second: int) -> None:
    for negated in range(2):
        size, way = cheapest_way(parts, function ^ TRUE * negated, first, second)
        offer(parts, part ^ negated, size, NONE, way, first, second)


@subroutine
def offer_node(parts: Parts, part: int, node: int) -> None:
    store = parts.store
    symbol = symbol_of(parts.store, node)
    first = child_of(store, node, 0)
    second = child_of(store, node, 1)
    offer(parts, part, size_of(store, node), node, 0, 0, 0)
    if parts.negates[symbol] and (not second or digest_of(store, first) == digest_of(store, second)):
        offer(parts, part ^ 1, size_of(store, first), first, 0, 0, 0)
    elif parts.opposites[symbol] >= 0:
        offer(parts, part ^ 1, size_of(store, node), NONE, AS_OPPOSITE, node, 0)
    else:
        offer_function(parts, part, FIRST, part, part)


@inlined
def as_part(parts: Parts, scratch: int, node: int) -> int:
    """The node as scratch part 0 or 1, in place of what was there."""
    part = parts.spare + 2 * scratch
    forget(parts, part)
    offer_node(parts, part, node)
    return part


@subroutine
def _follow(parts: Parts, way: int, first: int, second: int) -> int:
    """Make a recipe's nodes, and return the root. If an operand has no node yet, return `~operand`."""
    store = parts.store
    stack = parts.stack
    recipe = parts.recipes[way]
    height = 0
    first ^= recipe[_NEGATED] & 1
    second ^= recipe[_NEGATED] >> 1
    if recipe[_FIRST_USES] and not parts.nodes[first]:
        return int(~first)
    if recipe[_SECOND_USES] and not parts.nodes[second]:
        return int(~second)
    for at in range(recipe[_START], recipe[_END]):
        step = parts.code[at]
        if step < 0:
            stack[height] = parts.nodes[first if step == FIRST_OPERAND else second]
        elif store.arities[step]:
            height -= store.arities[step]
            stack[height] = make_node(store, step, stack[height:])
        else:
            stack[height] = make_leaf(store, step, 0.0)
        height += 1
    return int(stack[0])


@subroutine
def node_of(parts: Parts, wanted: int) -> int:
    """The part's tree, or `NONE` if it is unavailable."""
    if parts.sizes[wanted] >= UNAVAILABLE:
        return NONE
    store = parts.store
    height = 1
    parts.pending[0] = wanted
    while not parts.nodes[wanted]:
        part = parts.pending[height - 1]
        way = parts.ways[part]
        first = parts.firsts[part]
        if way == AS_LEAF:
            node = make_leaf(store, first, 0.0)
        elif way == AS_OPPOSITE:
            gate = parts.opposites[symbol_of(store, first)]
            node = make_pair(store, gate, child_of(store, first, 0), child_of(store, first, 1))
        else:
            node = _follow(parts, way, first, parts.seconds[part])
        if node < 0:
            parts.pending[height] = ~node
            height += 1
        else:
            parts.nodes[part] = node
            height -= 1
    return int(parts.nodes[wanted])


@subroutine
def join(parts: Parts, function: int, first: int, second: int) -> int:
    """The smallest tree for a function of two parts, or `NONE` if the gates cannot express it."""
    size, way = cheapest_way(parts, function, first, second)
    if size >= UNAVAILABLE:
        return NONE
    node = _follow(parts, way, first, second)
    while node < 0:
        node_of(parts, ~node)
        node = _follow(parts, way, first, second)
    return node
