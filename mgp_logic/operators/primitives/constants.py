"""A mutation that moves one constant a little."""

import math
from collections.abc import Iterator

import numpy as np

from mgp_logic.compiled.kernel import callback, kernel
from mgp_logic.compiled.random import Stream, draw_below, draw_fraction
from mgp_logic.languages.compiled import Grammar, listed_below
from mgp_logic.logic.rules import Rules
from mgp_logic.operators.cursors import MachineState, focus_of, frame_of, give, sources_of
from mgp_logic.operators.outcomes import OVER_BUDGET
from mgp_logic.operators.vocabulary import Primitive, family, plugin
from mgp_logic.terms.store import arity_of, child_of, depth_of, make_leaf, size_of, symbol_of, with_child

# A step is a share of the constant's range, spread evenly over the orders of magnitude between these two.
LARGEST_STEP = 0.2
SMALLEST_STEP = 1e-4


@kernel
def _draw_steps(stream: Stream, count: float) -> float:
    """How far to go among this many values: most often to a neighbour."""
    return float(np.floor(max(2.0, LARGEST_STEP * count) ** draw_fraction(stream)))


@kernel
def _moved_in_list(grammar: Grammar, stream: Stream, symbol: int, payload: float) -> float:
    kind = grammar.kinds[symbol]
    first = int(kind["first"])
    end = int(kind["end"])
    # The payload's own repeats lie from `below` up to `above`.
    below = listed_below(grammar, symbol, payload)
    above = listed_below(grammar, symbol, np.nextafter(payload, math.inf))
    if below == first and above == end:
        return payload
    if not kind["ordered"]:
        other = first + draw_below(stream, end - first - (above - below))
        return float(grammar.listed[other if other < below else other + above - below])
    steps = int(_draw_steps(stream, end - first))
    goes_up = below == first or (above < end and draw_below(stream, 2) == 1)
    if goes_up:
        return float(grammar.listed[min(end - 1, above - 1 + steps)])
    return float(grammar.listed[max(first, below - steps)])


@kernel
def _moved(grammar: Grammar, stream: Stream, symbol: int, payload: float) -> float:
    kind = grammar.kinds[symbol]
    if kind["end"] > kind["first"]:
        return _moved_in_list(grammar, stream, symbol, payload)
    # A constant that has left the range from which it was drawn moves in proportion to its size.
    if kind["low"] <= payload <= kind["high"]:
        width = kind["high"] - kind["low"]
    else:
        width = abs(payload)
    if kind["step"]:
        distance = kind["step"] * _draw_steps(stream, width / kind["step"])
    else:
        distance = width * LARGEST_STEP * (SMALLEST_STEP / LARGEST_STEP) ** draw_fraction(stream)
    goes_up = payload <= kind["least"] or (payload < kind["most"] and draw_below(stream, 2) == 1)
    if goes_up:
        return float(min(kind["most"], payload + distance))
    return float(max(kind["least"], payload - distance))


@kernel
def _is_constant(grammar: Grammar, symbol: int) -> bool:
    first = grammar.symbol_firsts[symbol]
    return bool(first < grammar.symbol_firsts[symbol + 1] and grammar.valued[grammar.by_symbol[first]])


@kernel
def _draw_constant(machine: MachineState, root: int) -> int:
    """How many nodes come before a random constant of the tree in prefix order, or -1 if it has none."""
    store = machine.store
    pending = machine.scratch
    height = 1
    pending[0] = root
    chosen = -1
    seen = 0
    for position in range(size_of(store, root)):
        height -= 1
        node = pending[height]
        if _is_constant(machine.grammar, symbol_of(store, node)):
            seen += 1
            if not draw_below(machine.stream, seen):
                chosen = position
        for place in range(arity_of(store, node) - 1, -1, -1):
            pending[height] = child_of(store, node, place)
            height += 1
    return chosen


@callback
def _nudge(machine: MachineState, _state: int, _argument: int) -> int:
    store = machine.store
    node = focus_of(machine, 0)
    if size_of(store, node) > machine.max_size or depth_of(store, node) > machine.budget:
        return OVER_BUDGET
    position = _draw_constant(machine, node)
    if position < 0:
        return 0
    parents = machine.scratch
    places = machine.scratch[machine.budget :]
    height = 0
    while position:
        position = position - 1
        place = 0
        while position >= size_of(store, child_of(store, node, place)):
            position -= size_of(store, child_of(store, node, place))
            place += 1
        parents[height] = node
        places[height] = place
        node = child_of(store, node, place)
        height = height + 1
    symbol = symbol_of(store, node)
    node = make_leaf(store, symbol, _moved(machine.grammar, machine.stream, symbol, store.payloads[node]))
    for level in range(height - 1, -1, -1):
        node = with_child(store, parents[level], places[level], node)
    give(machine, 1, node, frame_of(machine, 0), sources_of(machine, 0))
    return 0


@family
def _constant_edits(_: Rules) -> Iterator[Primitive]:
    yield Primitive("nudge", 1, lambda _: plugin(_nudge), "move one of its constants a little")
