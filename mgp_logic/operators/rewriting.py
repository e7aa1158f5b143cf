"""Rewriting the subtree at a cursor: a pattern is matched, and a template is filled in and put in its place.

Both are runs of codes in prefix order. A code is a `Kind` and a number: a symbol's number in the store, a
slot for a variable or a hole, or how many arguments a random function has.
"""

import functools
import itertools
from collections.abc import Iterable

import numpy as np

from mgp_logic.compiled.arrays import Flags, Floats, Ints, IntTable
from mgp_logic.compiled.kernel import inlined, kernel
from mgp_logic.compiled.random import draw_below
from mgp_logic.compiled.struct import Struct
from mgp_logic.languages.compiled import draw_wanted_sort
from mgp_logic.languages.leaves import find_leaf
from mgp_logic.languages.nodes import finish
from mgp_logic.logic.holes import ANY_FUNCTION, HOLES, LEAF_MARK, Kind, is_variable
from mgp_logic.logic.rules import MAX_RULE_SIZE, MAX_VARIABLES, Rewrite
from mgp_logic.operators.cursors import MachineState, focus_of, frame_of, give, sources_of, want_sorts_at
from mgp_logic.operators.holes import (
    draw_either,
    draw_fresh,
    draw_part,
    draw_production,
    draw_unused,
    production_for,
)
from mgp_logic.operators.outcomes import FAILED
from mgp_logic.operators.vocabulary import Target
from mgp_logic.terms.store import (
    arity_of,
    child_of,
    digest_of,
    make_leaf,
    make_node,
    size_of,
    symbol_of,
)
from mgp_logic.terms.term import Symbol, Term

MAX_ORDERS = 256
# Kernels compare plain integers faster than members of an enumeration.
SYMBOL, VARIABLE, LEAF, UNUSED, PART, MATE, FRESH, EITHER, FUNCTION, CONSTANT, NUMBER = map(int, Kind)
# The holes have the first slots, and variables follow.
HOLE_SLOTS = {name: slot for slot, name in enumerate(HOLES)}
FIRST_VARIABLE = len(HOLES)
Code = tuple[int, int, float]
Side = tuple[Term, ...]


def code_of_symbol(symbol: Symbol, target: Target) -> Code | None:
    """The code of a function or leaf that a template names, or None if the target lacks it."""
    if symbol.name == ANY_FUNCTION and symbol.arity in (1, 2):
        return FUNCTION, symbol.arity, 0.0
    for kind, known in (SYMBOL, symbol), (CONSTANT, symbol._replace(valued=True)):
        if known in target.symbols:
            return kind, target.store.numbers[known], 0.0
    if symbol.arity:
        leaf = None
    else:
        leaf = find_leaf(target.language, symbol.name)
    if leaf is None:
        return None
    if leaf.value is None:
        return SYMBOL, target.store.numbers[leaf.symbol], 0.0
    return NUMBER, target.store.numbers[leaf.symbol], leaf.symbol.to_payload(leaf.value)


def _code(part: Term, rule: Rewrite, slots: dict[str, int], target: Target) -> Code | None:
    if is_variable(part):
        if not rule.sound and part.name in HOLES:
            return HOLES[part.name], HOLE_SLOTS[part.name], 0.0
        return VARIABLE, slots.setdefault(part.name, FIRST_VARIABLE + len(slots)), 0.0
    code = code_of_symbol(Symbol(part.name.removesuffix(LEAF_MARK), len(part.children)), target)
    if code is None or part.value is None:
        return code
    _, number, _ = code
    return NUMBER, number, target.store.symbols[number].to_payload(part.value)


def missing_symbols(rule: Rewrite, target: Target) -> list[str]:
    parts = (*rule.left.subterms(), *rule.right.subterms())
    return sorted({part.name for part in parts if _code(part, rule, {}, target) is None})


@functools.lru_cache(4096)
def _orders(side: Term, commutative: frozenset[str]) -> list[Side]:
    """The side in prefix order, for each order of the operands that may be swapped."""

    def orders(term: Term, below: list[list[Side]]) -> list[Side]:
        if term.name in commutative:
            ways = [below, below[::-1]]
        else:
            ways = [below]
        runs = (sum(parts, (term,)) for way in ways for parts in itertools.product(*way))
        return list(itertools.islice(runs, MAX_ORDERS))

    return side.fold(orders)


def _encoded(
    rule: Rewrite, target: Target, commutative: frozenset[str]
) -> dict[tuple[Code, ...], tuple[Code, ...]]:
    """The rule's template for each distinct pattern. It is empty if the target lacks a symbol."""
    sides: dict[tuple[Code, ...], tuple[Code, ...]] = {}
    for left in _orders(rule.left, commutative):
        slots: dict[str, int] = {}
        codes = [_code(part, rule, slots, target) for part in (*left, *_orders(rule.right, frozenset())[0])]
        if None in codes:
            break
        known = tuple(filter(None, codes))
        sides.setdefault(known[: len(left)], known[len(left) :])
    return sides


class Rewriter(Struct):
    codes: IntTable
    values: Floats  # beside each code, for a `NUMBER`
    spans: IntTable  # per rule: where its pattern starts, where its template starts, and the end
    firsts: Ints  # the rules that may match symbol s are candidates[firsts[s]] up to [firsts[s + 1]]
    candidates: Ints
    bound: Ints  # per slot, the subtree that the pattern matched
    bound_slots: int  # a bit per slot
    nodes: Ints  # a stack of subtrees
    sorts: Ints  # a stack of the sorts that the template's coming places call for
    drawn: Ints  # beside each code of the template, the subtree or the function that was drawn for it
    arguments: Ints
    taken: Flags  # per symbol

    def __init__(self, rules: Iterable[Rewrite], target: Target, commutative: frozenset[str] = frozenset()):
        """Use the rules whose symbols the target has. A `commutative` function matches in either order."""
        store = target.store
        codes: list[Code] = []
        spans: list[tuple[int, int, int]] = []
        by_symbol: list[list[int]] = [[] for _ in store.symbols]
        for rule in rules:
            for left, right in _encoded(rule, target, commutative).items():
                kind, number, _ = left[0]
                # A pattern that starts with a variable may match any symbol.
                matching = [by_symbol[number]] if kind == SYMBOL else by_symbol
                for listed in matching:
                    listed.append(len(spans))
                spans.append((len(codes), len(codes) + len(left), len(codes) + len(left) + len(right)))
                codes += left + right
        self.codes = np.array([code[:2] for code in codes], np.int32).reshape(-1, 2)
        self.values = np.array([code[2] for code in codes], np.float64)
        self.spans = np.array(spans, np.int32).reshape(-1, 3)
        self.firsts = np.cumsum([0, *map(len, by_symbol)], dtype=np.int32)
        self.candidates = np.array(list(itertools.chain(*by_symbol)), np.int32)
        self.bound = np.zeros(FIRST_VARIABLE + MAX_VARIABLES, np.int32)
        self.nodes, self.sorts, self.drawn = np.zeros((3, MAX_RULE_SIZE), np.int32)
        self.arguments = np.zeros(store.children.shape[1], np.int32)
        self.taken = np.zeros(len(store.symbols), np.bool_)


@kernel
def matches(machine: MachineState, rewriter: Rewriter, rule: int, node: int) -> bool:
    """Whether the rule's pattern matches the node. If so, its variables are bound."""
    store = machine.store
    pending = rewriter.nodes
    height = 1
    pending[0] = node
    rewriter.bound_slots = 0
    for at in range(rewriter.spans[rule, 0], rewriter.spans[rule, 1]):
        height -= 1
        kind = rewriter.codes[at, 0]
        number = rewriter.codes[at, 1]
        part = pending[height]
        if kind in (VARIABLE, LEAF):
            if kind == LEAF and arity_of(store, part):
                return False
            if rewriter.bound_slots >> number & 1 and digest_of(store, rewriter.bound[number]) != digest_of(
                store, part
            ):
                return False
            rewriter.bound[number] = part
            rewriter.bound_slots |= 1 << number
        elif (
            SYMBOL < kind < CONSTANT
            or symbol_of(store, part) != number
            or (kind == NUMBER and store.payloads[part] != rewriter.values[at])
        ):
            return False
        else:
            for place in range(store.arities[number] - 1, -1, -1):
                pending[height] = child_of(store, part, place)
                height += 1
    return True


@kernel
def _fill_hole(machine: MachineState, rewriter: Rewriter, kind: int, slot: int, sort: int) -> int:
    if not machine.holes_filled >> slot & 1:
        if kind == UNUSED:
            filling = draw_unused(machine, sort, rewriter.taken)
        elif kind in (PART, MATE):
            filling = draw_part(machine, sort, kind == MATE)
        elif kind == EITHER:
            filling = draw_either(machine, sort)
        else:
            filling = draw_fresh(machine, sort, machine.fresh_depth if kind == FRESH else 0)
        machine.holes[slot] = filling
        machine.holes_filled |= 1 << slot
    return int(machine.holes[slot])


@kernel
def _draw_holes(machine: MachineState, rewriter: Rewriter, start: int, end: int) -> bool:
    """Go down the template with the sort that each place calls for, and draw what is not given."""
    grammar = machine.grammar
    sorts = rewriter.sorts
    height = 1
    want_sorts_at(machine, frame_of(machine, 0))
    sorts[0] = draw_wanted_sort(grammar, machine.stream)
    if sorts[0] < 0:
        return False
    for at in range(start, end):
        height -= 1
        kind = rewriter.codes[at, 0]
        number = rewriter.codes[at, 1]
        sort = sorts[height]
        if kind in (SYMBOL, FUNCTION, CONSTANT):
            if kind == FUNCTION:
                production = draw_production(machine, sort, False, rewriter.taken)
            else:
                production = production_for(machine, number, sort)
            if production < 0:
                return False
            symbol = grammar.symbols[production]
            arity = machine.store.arities[symbol]
            if kind == CONSTANT:
                rewriter.drawn[at - start] = finish(grammar, machine.stream, production, sorts)
            else:
                rewriter.drawn[at - start] = symbol
            for place in range((number if kind == FUNCTION else arity) - 1, -1, -1):
                sorts[height] = grammar.below[production, min(place, arity - 1)]
                height += 1
        elif kind != VARIABLE and kind != NUMBER and not rewriter.bound_slots >> number & 1:
            rewriter.drawn[at - start] = _fill_hole(machine, rewriter, kind, number, sort)
            if not rewriter.drawn[at - start]:
                return False
    return True


@kernel
def _build(machine: MachineState, rewriter: Rewriter, start: int, end: int) -> int:
    """Make the template's nodes from its last code to its first. A free variable is the subtree at the cursor."""
    store = machine.store
    built = rewriter.nodes
    height = 0
    for at in range(end - 1, start - 1, -1):
        kind = rewriter.codes[at, 0]
        number = rewriter.codes[at, 1]
        if kind == FUNCTION or (kind == SYMBOL and store.arities[number]):
            if kind == FUNCTION:
                symbol = rewriter.drawn[at - start]
            else:
                symbol = number
            if kind == FUNCTION:
                given = number
            else:
                given = store.arities[symbol]
            for place in range(store.arities[symbol]):
                rewriter.arguments[place] = built[height - 1 - place % given]
            height -= given
            node = make_node(store, symbol, rewriter.arguments)
        elif kind in (SYMBOL, NUMBER):
            node = make_leaf(store, number, rewriter.values[at])
        elif kind != CONSTANT and rewriter.bound_slots >> number & 1:
            node = rewriter.bound[number]
        elif kind == VARIABLE:
            node = focus_of(machine, 0)
        else:
            node = rewriter.drawn[at - start]
        built[height] = node
        height += 1
    return int(built[0])


@kernel
def put_template(machine: MachineState, rewriter: Rewriter, rule: int) -> int:
    """Put the template of the rule that has just matched at the cursor. Return 0, or `FAILED`."""
    start = rewriter.spans[rule, 1]
    end = rewriter.spans[rule, 2]
    sources = sources_of(machine, 0)
    draws = False
    for at in range(start, end):
        kind = rewriter.codes[at, 0]
        draws |= VARIABLE < kind < NUMBER
        sources |= 2 if kind in (PART, MATE) else 0
    if draws and not _draw_holes(machine, rewriter, start, end):
        return FAILED
    give(machine, 1, _build(machine, rewriter, start, end), frame_of(machine, 0), sources)
    return 0


@inlined
def _candidates(machine: MachineState, rewriter: Rewriter, node: int) -> Ints:
    symbol = symbol_of(machine.store, node)
    return rewriter.candidates[rewriter.firsts[symbol] : rewriter.firsts[symbol + 1]]


@kernel
def any_match(machine: MachineState, rewriter: Rewriter, node: int) -> int:
    """One of the rules that match the node, each as likely, or -1."""
    chosen = -1
    seen = 0
    for rule in _candidates(machine, rewriter, node):
        if matches(machine, rewriter, rule, node):
            seen += 1
            if seen == 1 or not draw_below(machine.stream, seen):
                chosen = rule
    return chosen


@kernel
def smallest_match(machine: MachineState, rewriter: Rewriter, node: int) -> int:
    """Of rules without holes, the one that shrinks the node most, or -1."""
    chosen = -1
    least = size_of(machine.store, node)
    for rule in _candidates(machine, rewriter, node):
        if matches(machine, rewriter, rule, node):
            size = 0
            for at in range(rewriter.spans[rule, 1], rewriter.spans[rule, 2]):
                is_bound = rewriter.codes[at, 0] == VARIABLE
                size += size_of(machine.store, rewriter.bound[rewriter.codes[at, 1]]) if is_bound else 1
            if size < least:
                chosen = rule
                least = size
    return chosen
