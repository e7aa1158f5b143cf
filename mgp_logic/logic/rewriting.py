"""Applying rewrite rules to nodes, in kernels.

A pattern is a run of codes: a symbol's number in the store, or -1 - n for variable n. Left sides are in
prefix order, and right sides in postfix order.
"""

import functools
import itertools
from collections.abc import Iterable, Sequence

import numpy as np

from mgp_logic.compiled.arrays import Ints, IntTable
from mgp_logic.compiled.kernel import inlined, kernel
from mgp_logic.compiled.random import Stream, draw_below
from mgp_logic.compiled.struct import Struct
from mgp_logic.logic.formulas import CONSTANTS
from mgp_logic.logic.rules import MAX_RULE_SIZE, MAX_VARIABLES, Rewrite
from mgp_logic.terms.store import NONE, Store, child_of, digest_of, make_leaf, make_node, size_of, symbol_of
from mgp_logic.terms.term import Symbol, Term

COMMUTATIVE = ("and", "or", "xor", "nand", "nor", "iff")
MAX_ORDERS = 256
Pattern = tuple[Symbol | int, ...]


def _is_variable(term: Term) -> bool:
    return not term.children and term.name not in CONSTANTS


@functools.lru_cache(4096)
def gates_of(rule: Rewrite) -> frozenset[Symbol]:
    parts = (*rule.left.subterms(), *rule.right.subterms())
    return frozenset(part.symbol for part in parts if not _is_variable(part))


@functools.lru_cache(4096)
def _patterns(rule: Rewrite, commuted: bool) -> list[tuple[Pattern, Pattern]]:
    """The rule's sides, for each order of the left side's operands that matches other trees."""

    def orders(term: Term, below: list[list[tuple[Symbol | str, ...]]]) -> list[tuple[Symbol | str, ...]]:
        if _is_variable(term):
            return [(term.name,)]
        ways = [below, below[::-1]] if commuted and term.name in COMMUTATIVE else [below]
        runs = (sum(parts, (term.symbol,)) for way in ways for parts in itertools.product(*way))
        return list(itertools.islice(runs, MAX_ORDERS))

    right: tuple[Symbol | str, ...] = rule.right.fold(
        lambda term, below: (*itertools.chain(*below), term.name if _is_variable(term) else term.symbol)
    )
    patterns: dict[Pattern, Pattern] = {}
    for left in rule.left.fold(orders):
        names = list(dict.fromkeys(code for code in left if isinstance(code, str)))
        sides = (
            tuple(-1 - names.index(c) if isinstance(c, str) else c for c in run) for run in (left, right)
        )
        patterns.setdefault(*sides)
    return list(patterns.items())


class Rewriter(Struct):
    store: Store
    codes: Ints
    spans: IntTable  # per pattern: where its left side starts, where its right side starts, and the end
    firsts: Ints  # the patterns that may match symbol s are candidates[firsts[s]] up to [firsts[s + 1]]
    candidates: Ints
    bound: Ints
    stack: Ints

    def __init__(self, rules: Iterable[Rewrite], store: Store, gates: Sequence[Symbol], commuted: bool):
        """Use the rules that need only these gates. If `commuted`, operands match in either order."""
        known = set(gates)
        codes: list[int] = []
        spans: list[tuple[int, int, int]] = []
        by_symbol: list[list[int]] = [[] for _ in store.symbols]
        for rule in rules:
            for left, right in _patterns(rule, commuted) if gates_of(rule) <= known else ():
                for listed in by_symbol if isinstance(left[0], int) else [by_symbol[store.numbers[left[0]]]]:
                    listed.append(len(spans))
                spans.append((len(codes), len(codes) + len(left), len(codes) + len(left) + len(right)))
                codes += [code if isinstance(code, int) else store.numbers[code] for code in left + right]
        self.store, self.codes = store, np.array(codes, np.int32)
        self.spans = np.array(spans, np.int32).reshape(-1, 3)
        self.firsts = np.cumsum([0, *map(len, by_symbol)], dtype=np.int32)
        self.candidates = np.array(list(itertools.chain(*by_symbol)), np.int32)
        self.bound, self.stack = np.zeros(MAX_VARIABLES, np.int32), np.zeros(MAX_RULE_SIZE, np.int32)


@kernel
def _matches(rewriter: Rewriter, pattern: int, node: int) -> bool:
    """Bind the variables, which are numbered in the order in which they are met."""
    store, stack, height, known = rewriter.store, rewriter.stack, 1, 0
    stack[0] = node
    for at in range(rewriter.spans[pattern, 0], rewriter.spans[pattern, 1]):
        height -= 1
        code, part = rewriter.codes[at], stack[height]
        if code >= 0:
            if symbol_of(store, part) != code:
                return False
            for place in range(store.arities[code] - 1, -1, -1):
                stack[height] = child_of(store, part, place)
                height += 1
        elif -1 - code == known:
            rewriter.bound[known] = part
            known += 1
        elif digest_of(store, rewriter.bound[-1 - code]) != digest_of(store, part):
            return False
    return True


@kernel
def _apply(rewriter: Rewriter, pattern: int, node: int) -> int:
    if pattern < 0 or not _matches(rewriter, pattern, node):
        return NONE
    store, stack, height = rewriter.store, rewriter.stack, 0
    for at in range(rewriter.spans[pattern, 1], rewriter.spans[pattern, 2]):
        code = rewriter.codes[at]
        if code < 0:
            stack[height] = rewriter.bound[-1 - code]
        elif store.arities[code]:
            height -= store.arities[code]
            stack[height] = make_node(store, code, stack[height:])
        else:
            stack[height] = make_leaf(store, code, 0.0)
        height += 1
    return int(stack[0])


@inlined
def _candidates(rewriter: Rewriter, node: int) -> Ints:
    symbol = symbol_of(rewriter.store, node)
    return rewriter.candidates[rewriter.firsts[symbol] : rewriter.firsts[symbol + 1]]


@kernel
def rewrite_any(rewriter: Rewriter, stream: Stream, node: int) -> int:
    """The node after one of the matches, each as likely, or `NONE`. It needs room for `MAX_RULE_SIZE`."""
    chosen, seen = -1, 0
    for pattern in _candidates(rewriter, node):
        if _matches(rewriter, pattern, node):
            seen += 1
            if seen == 1 or not draw_below(stream, seen):
                chosen = pattern
    return _apply(rewriter, chosen, node)


@kernel
def rewrite_smaller(rewriter: Rewriter, node: int) -> int:
    """The node after the match that shrinks it most, or `NONE`. It needs room for `MAX_RULE_SIZE`."""
    chosen, least = -1, size_of(rewriter.store, node)
    for pattern in _candidates(rewriter, node):
        if _matches(rewriter, pattern, node):
            size = 0
            for code in rewriter.codes[rewriter.spans[pattern, 1] : rewriter.spans[pattern, 2]]:
                size += size_of(rewriter.store, rewriter.bound[-1 - code]) if code < 0 else 1
            if size < least:
                chosen, least = pattern, size
    return _apply(rewriter, chosen, node)
