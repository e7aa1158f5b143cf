"""Primitives that read a formula as the last step that built it, and yield an operator that repeats that step.

`cut_context(x)` takes what surrounds one of the subtree's parts: `max(max(a, b), c)` gives `X ~> max(X, unused1)`.
`cut_part(x)` takes the subtree as one of many like parts: `a * b` gives `X ~> any_function(X, unused1 * unused2)`.
"""

from collections.abc import Iterator
from functools import partial

import numpy as np

from mgp_logic.compiled.arrays import Flags, Words
from mgp_logic.compiled.kernel import callback, kernel
from mgp_logic.compiled.random import draw_fraction
from mgp_logic.errors import InputError
from mgp_logic.logic.holes import ANY_FUNCTION, HOLES, REWRITE, TEMPLATE_SYMBOLS, Kind
from mgp_logic.logic.rules import Rules
from mgp_logic.operators.cursors import ROOT, MachineState, focus_of, frame_of, give, sources_of
from mgp_logic.operators.holes import mark_symbols
from mgp_logic.operators.outcomes import FAILED
from mgp_logic.operators.primitives.abstraction import Abstraction, draw_child, hole_for, make_template
from mgp_logic.operators.templates import quoted_symbol
from mgp_logic.operators.vocabulary import Instruction, Primitive, Target, family, plugin
from mgp_logic.terms.store import NONE, arity_of, child_of, digest_of, symbol_of
from mgp_logic.terms.term import Symbol

# The standard operators already make smaller steps, and larger ones seldom recur.
SMALLEST_STEP = 4
LARGEST_STEP = 11
STOP_CHANCE = 2 / 3  # at each part of the right sort, on the way from the root to a leaf
# The nodes of `rewrite(place, tree1, template)` before its template.
HEAD = 3
UNUSED_HOLES = tuple(name for name in HOLES if HOLES[name] == Kind.UNUSED)
MOST_HOLES = len(UNUSED_HOLES)
# `tree1` is written as the hole after those, since a leaf of the formulas may have its name.
WHOLE = -1 - MOST_HOLES


class Cutter(Abstraction):
    # Symbols of the store.
    rewrite: int
    at_root: int
    anywhere: int
    join: int
    # Per symbol of the store.
    sorts: Words  # a bit for each sort that it can have
    is_plain_leaf: Flags
    is_input: Flags
    is_kept: Flags
    is_reserved: Flags  # in a template its name would mean a hole, so it is never kept

    def __init__(self, primitive: str, target: Target):
        super().__init__(primitive, target)
        formulas = target.formulas
        if formulas is None:
            raise InputError(f"{primitive!r} cuts formulas; give its edge a Population as `mates`")

        def number(name: str, arity: int = 0) -> int:
            if Symbol(name, arity) not in target.symbols:
                raise InputError(f"{primitive!r} needs {name}; let it act on the grammar templates")
            return target.store.numbers[Symbol(name, arity)]

        self.rewrite = number(REWRITE.name, REWRITE.arity)
        self.at_root = number("bott1")
        self.anywhere = number("rand1")
        self.join = number(ANY_FUNCTION, 2)
        self.names[: MOST_HOLES + 1] = [number(name) for name in (*UNUSED_HOLES, "tree1")]

        symbols = target.store.symbols
        bits = {sort: np.uint64(1 << index % 64) for index, sort in enumerate(formulas.sorts)}
        self.sorts = np.zeros(len(symbols), np.uint64)
        for production in formulas.productions:
            self.sorts[target.store.numbers[quoted_symbol(production.symbol)]] |= bits[production.sort]
        leaves = {symbol for symbol in formulas.symbols if not symbol.arity and not symbol.valued}
        inputs = set(formulas.inputs.values()) or leaves
        self.is_plain_leaf = np.array([symbol in leaves for symbol in symbols])
        self.is_input = np.array([symbol in inputs for symbol in symbols])
        self.is_reserved = np.array([not each.arity and each in TEMPLATE_SYMBOLS for each in symbols])
        self.is_kept = np.zeros(len(symbols), np.bool_)


@kernel
def _draw_part(machine: MachineState, state: Cutter, tree: int) -> int:
    """A part that could stand in the tree's place, or `NONE`."""
    store = machine.store
    node = tree
    part = NONE
    while arity_of(store, node):
        node = draw_child(machine, node)
        if state.sorts[symbol_of(store, node)] & state.sorts[symbol_of(store, tree)]:
            part = node
            if draw_fraction(machine.stream) < STOP_CHANCE:
                break
    return part


@kernel
def _write(machine: MachineState, state: Cutter, tree: int, part: int, end: int) -> int:
    """Append the tree's symbols, with `tree1` for each copy of the part. Return the end, or 0 if it is too far."""
    store = machine.store
    pending = machine.scratch
    pending[0] = tree
    height = 1
    while height:
        if end == HEAD + LARGEST_STEP:
            return 0
        height -= 1
        node = pending[height]
        if digest_of(store, node) == digest_of(store, part):
            state.symbols[end] = WHOLE
        else:
            state.symbols[end] = symbol_of(store, node)
            for place in range(arity_of(store, node) - 1, -1, -1):
                pending[height] = child_of(store, node, place)
                height += 1
        end += 1
    return end


@kernel
def _give_step(machine: MachineState, state: Cutter, end: int, may_vary: Flags) -> int:
    """Put holes in place of the leaves that may vary and are not kept, and yield the operator."""
    state.hole_count = 0
    for at in range(HEAD, end):
        symbol = state.symbols[at]
        if symbol == WHOLE:
            continue
        if state.is_reserved[symbol] or (may_vary[symbol] and not state.is_kept[symbol]):
            state.symbols[at] = -1 - hole_for(state, np.uint64(symbol), True)
    if state.hole_count > MOST_HOLES:
        return FAILED
    state.symbols[0] = state.rewrite
    if frame_of(machine, 0) == ROOT:
        state.symbols[1] = state.at_root
    else:
        state.symbols[1] = state.anywhere
    state.symbols[2] = WHOLE
    give(machine, 1, make_template(machine.store, state, end), ROOT, sources_of(machine, 0))
    return 0


@callback
def _cut_context(machine: MachineState, state: Cutter, _argument: int) -> int:
    """A leaf that the part has too is one that every step uses, so it stays."""
    tree = focus_of(machine, 0)
    part = _draw_part(machine, state, tree)
    if not part:
        return FAILED
    end = _write(machine, state, tree, part, HEAD)
    if end < HEAD + SMALLEST_STEP:
        return FAILED
    state.is_kept[:] = False
    mark_symbols(machine, part, state.is_kept)
    return _give_step(machine, state, end, state.is_plain_leaf)


@callback
def _cut_part(machine: MachineState, state: Cutter, _argument: int) -> int:
    state.symbols[HEAD] = state.join
    state.symbols[HEAD + 1] = WHOLE
    end = _write(machine, state, focus_of(machine, 0), NONE, HEAD + 2)
    if end < HEAD + SMALLEST_STEP:
        return FAILED
    return _give_step(machine, state, end, state.is_input)


def _bind(name: str, cut: object, target: Target) -> list[Instruction]:
    return plugin(cut, Cutter(name, target))


@family
def _cuts(_: Rules) -> Iterator[Primitive]:
    words = "a rule that repeats what surrounds a part of {0}"
    yield Primitive("cut_context", 1, partial(_bind, "cut_context", _cut_context), words)
    words = "a rule that adds a part like {0}"
    yield Primitive("cut_part", 1, partial(_bind, "cut_part", _cut_part), words)
