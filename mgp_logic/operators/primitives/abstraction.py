"""Primitives that make templates of formulas. They act on operators, whose language has the formulas' symbols.

`generalise(x, y)` anti-unifies two subtrees: what they share stays, and each pair of parts in which they differ
becomes a hole. `abstract(x)` cuts holes into one subtree. In both, equal parts become one hole.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from mgp_logic.compiled.arrays import Ints, IntTable, Word, Words
from mgp_logic.compiled.bits import mix
from mgp_logic.compiled.kernel import callback, inlined, kernel
from mgp_logic.compiled.random import draw_below, draw_fraction, draw_word
from mgp_logic.compiled.struct import Struct
from mgp_logic.errors import InputError
from mgp_logic.logic.holes import ANY_FUNCTION, HOLES, Kind
from mgp_logic.logic.rules import Rules
from mgp_logic.operators.cursors import ROOT, MachineState, focus_of, give, sources_of
from mgp_logic.operators.outcomes import FAILED
from mgp_logic.operators.vocabulary import Instruction, Primitive, Target, family, plugin
from mgp_logic.terms.store import (
    NONE,
    Store,
    arity_of,
    child_of,
    digest_of,
    make_leaf,
    make_node,
    size_of,
    symbol_of,
)
from mgp_logic.terms.term import Symbol

# A larger template is mostly one instance's solution, and does not carry over to another.
MAX_TEMPLATE_SIZE = 25
TRIES = 8
STOP_CHANCE = 0.5  # at each step from the root towards a cut
SECOND_CUT_CHANCE = 0.25
ANY_FUNCTION_CHANCE = 0.2  # for a function whose arguments are all the same


class Abstraction(Struct):
    # The holes on offer, as symbols of the store. Each row is one way to number them, and ends in -1.
    leaf_holes: IntTable
    tree_holes: IntTable
    any_function: int
    pairs: IntTable  # a stack of the pairs of subtrees that are still to be compared
    symbols: Ints  # the template in prefix order, with -1 - n for its hole n
    keys: Words  # per hole, a digest of the pair that it stands for
    is_leaf: Ints  # per hole
    names: Ints  # per hole, its symbol
    built: Ints
    arguments: Ints
    hole_count: int

    def __init__(self, primitive: str, target: Target):
        numbers = {each: target.store.numbers[each] for each in target.language.symbols}
        if Symbol("tree1", 0) not in numbers or Symbol("leaf1", 0) not in numbers:
            raise InputError(
                f"{primitive!r} makes templates; let it act on operators of the grammar templates"
            )

        def rows(*ways: list[str]) -> IntTable:
            known = [[numbers[Symbol(name, 0)] for name in way if Symbol(name, 0) in numbers] for way in ways]
            return np.array([row + [-1] * (len(HOLES) - len(row)) for row in known if row], np.int32)

        self.leaf_holes = rows(
            *([name for name in HOLES if HOLES[name] == kind] for kind in (Kind.LEAF, Kind.UNUSED))
        )
        self.tree_holes = rows(["tree1", "part1", "part2"], ["tree1", "mate", "part1"])
        self.any_function = numbers.get(Symbol(ANY_FUNCTION, 1), -1)
        width = target.store.children.shape[1]
        self.pairs = np.zeros((MAX_TEMPLATE_SIZE * width + 1, 2), np.int32)
        self.symbols, self.is_leaf, self.names, self.built = np.zeros((4, MAX_TEMPLATE_SIZE), np.int32)
        self.keys = np.zeros(MAX_TEMPLATE_SIZE, np.uint64)
        self.arguments = np.zeros(width, np.int32)


@kernel
def draw_child(machine: MachineState, node: int) -> int:
    """One of a function's arguments, in proportion to their sizes."""
    store = machine.store
    point = draw_below(machine.stream, size_of(store, node) - 1)
    place = 0
    while place < arity_of(store, node) - 1 and point >= size_of(store, child_of(store, node, place)):
        point -= size_of(store, child_of(store, node, place))
        place += 1
    return child_of(store, node, place)


@kernel
def _draw_cut(machine: MachineState, node: int) -> Word:
    """The digest of a part near the root, and mostly a large one, so that what is left around it is small."""
    store = machine.store
    while arity_of(store, node):
        node = draw_child(machine, node)
        if draw_fraction(machine.stream) < STOP_CHANCE:
            break
    return digest_of(store, node)


@inlined
def _repeats_one_argument(store: Store, node: int) -> bool:
    first = digest_of(store, child_of(store, node, 0))
    for place in range(1, arity_of(store, node)):
        if digest_of(store, child_of(store, node, place)) != first:
            return False
    return arity_of(store, node) > 0


@inlined
def hole_for(state: Abstraction, key: Word, is_leaf: bool) -> int:
    for hole in range(state.hole_count):
        if state.keys[hole] == key:
            return hole
    state.keys[state.hole_count] = key
    state.is_leaf[state.hole_count] = is_leaf
    state.hole_count += 1
    return state.hole_count - 1


@kernel
def _compare(machine: MachineState, state: Abstraction, one: int, other: int, cuts: tuple[Word, Word]) -> int:
    """Write the template that both trees fit, with holes at the cuts too. Return its size, or 0 if too large."""
    store = machine.store
    pairs = state.pairs
    height = 1
    size = 0
    # A leaf that both have is kept always, never, or by a coin that is the same wherever the leaf occurs.
    salt = draw_word(machine.stream)
    kept_of_four = 2 * draw_below(machine.stream, 4) % 6
    hides_functions = draw_fraction(machine.stream) < ANY_FUNCTION_CHANCE
    pairs[0, 0] = one
    pairs[0, 1] = other
    state.hole_count = 0
    while height:
        if size == MAX_TEMPLATE_SIZE:
            return 0
        height -= 1
        one = pairs[height, 0]
        other = pairs[height, 1]
        digest = digest_of(store, one)
        symbol = symbol_of(store, one)
        places = arity_of(store, one)
        is_cut = digest == cuts[0] or digest == cuts[1]
        is_shared = symbol == symbol_of(store, other)
        is_repeated = _repeats_one_argument(store, one) and _repeats_one_argument(store, other)
        if not is_cut and is_repeated and state.any_function >= 0 and (hides_functions or not is_shared):
            symbol = state.any_function
            places = 1
        elif (
            is_cut
            or not is_shared
            or (not places and np.int64(mix(digest ^ salt) >> np.uint64(62)) >= kept_of_four)
        ):
            is_leaf = not is_cut and not places and not arity_of(store, other)
            symbol = -1 - hole_for(state, mix(digest) + digest_of(store, other), is_leaf)
            places = 0
        state.symbols[size] = symbol
        size += 1
        for place in range(places - 1, -1, -1):
            pairs[height, 0] = child_of(store, one, place)
            pairs[height, 1] = child_of(store, other, place)
            height += 1
    return size


@kernel
def _name_holes(machine: MachineState, state: Abstraction) -> bool:
    """The first hole for a tree stands for the subtree at the cursor. Without one, any hole may."""
    leaves = trees = 0
    if state.hole_count and state.is_leaf[: state.hole_count].all():
        state.is_leaf[draw_below(machine.stream, state.hole_count)] = False
    leaf_holes = state.leaf_holes[draw_below(machine.stream, len(state.leaf_holes))]
    tree_holes = state.tree_holes[draw_below(machine.stream, len(state.tree_holes))]
    for hole in range(state.hole_count):
        if state.is_leaf[hole]:
            state.names[hole] = leaf_holes[leaves]
        else:
            state.names[hole] = tree_holes[trees]
        if state.names[hole] < 0:
            return False
        leaves = leaves + state.is_leaf[hole]
        trees = trees + 1 - state.is_leaf[hole]
    return True


@kernel
def make_template(store: Store, state: Abstraction, size: int) -> int:
    height = 0
    for at in range(size - 1, -1, -1):
        if state.symbols[at] >= 0:
            symbol = state.symbols[at]
        else:
            symbol = state.names[-1 - state.symbols[at]]
        arity = store.arities[symbol]
        for place in range(arity):
            state.arguments[place] = state.built[height - 1 - place]
        height -= arity
        if arity:
            state.built[height] = make_node(store, symbol, state.arguments)
        else:
            state.built[height] = make_leaf(store, symbol, 0.0)
        height += 1
    return int(state.built[0])


@callback
def _generalise(machine: MachineState, state: Abstraction, arguments: int) -> int:
    one = focus_of(machine, arguments - 1)
    other = focus_of(machine, 0)
    for _ in range(TRIES):
        first_cut = second_cut = digest_of(machine.store, NONE)
        if arguments == 1:
            first_cut = _draw_cut(machine, one)
            if draw_fraction(machine.stream) < SECOND_CUT_CHANCE:
                second_cut = _draw_cut(machine, one)
        size = _compare(machine, state, one, other, (first_cut, second_cut))
        if size > 1 and _name_holes(machine, state):
            sources = sources_of(machine, arguments - 1) | sources_of(machine, 0)
            give(machine, arguments, make_template(machine.store, state, size), ROOT, sources)
            return 0
    return FAILED


def _bind(name: str, arity: int, target: Target) -> list[Instruction]:
    return plugin(_generalise, Abstraction(name, target), arity)


@family
def _abstractions(_: Rules) -> Iterator[Primitive]:
    yield Primitive("abstract", 1, partial(_bind, "abstract", 1), "a template cut from {0}", ("subtree",))
    words = "the template that {0} and {1} share"
    yield Primitive("generalise", 2, partial(_bind, "generalise", 2), words, ("subtree", "subtree"))
