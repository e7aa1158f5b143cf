"""A language as kernels see it, and the kernels that find which sorts a node has or a position wants.

A set of sorts is a row of words, a bit per sort. A node's row is computed once: bit 0 says that it has been,
so sort n is bit n + 1. Do not take back (`store.count -= 1`) a node that has been asked about.
"""

import functools
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from mgp_logic.compiled.arrays import Flags, Floats, FloatTable, Ints, IntTable, Layout, Words, WordTable
from mgp_logic.compiled.bits import count_ones
from mgp_logic.compiled.kernel import inlined, kernel
from mgp_logic.compiled.random import Stream, draw_below
from mgp_logic.compiled.struct import Struct
from mgp_logic.errors import InputError
from mgp_logic.languages.constants import ANY_REAL, Choices, values_of
from mgp_logic.languages.productions import TreeGrammar
from mgp_logic.terms.store import DEPTH_CEILING, NONE, Store, arity_of, child_of, depth_of, symbol_of

START = 0  # the start sort's number
RECENT_NODES = 1 << 14
# The fields of `constants.Payloads`. What is listed lies in `Grammar.listed`, from `first` up to `end`.
KIND = np.dtype(
    [
        *((name, "f8") for name in ("least", "most", "low", "high", "step")),
        *((name, "i4") for name in ("only_listed", "ordered", "first", "end")),
    ]
)
Kinds = Annotated[NDArray[np.void], Layout(KIND)]


class Tables:
    """What depends on the language alone. Productions are numbered as in the language, so sort by sort."""

    def __init__(self, language: TreeGrammar, max_depth: int):
        number = {sort: index for index, sort in enumerate(language.sorts)}
        productions = language.productions
        self.sorts = np.array([number[each.sort] for each in productions], np.int32)
        self.firsts = np.searchsorted(self.sorts, np.arange(len(number) + 1)).astype(np.int32)
        width = 1 + max(len(each.children) for each in productions)
        rows = [[number[child] for child in each.children] for each in productions]
        self.below = np.array([row + [-1] * (width - len(row)) for row in rows], np.int32)
        self.weights = np.array([each.weight for each in productions])
        self.odds = self._odds(self.weights, max_depth)
        self.usual_weights = np.array(language.usual_weights)
        if language.usual_weights:
            depth = len(self.odds) // 2 - 1
            self.usual_odds = self._odds(self.usual_weights, depth)[: len(self.odds)]

    def _odds(self, weights: Floats, max_depth: int) -> FloatTable:
        starts = self.firsts[:-1]
        leaves = self.below[:, 0] < 0
        drawn = weights > 0
        allowed: list[Flags] = []
        # The deepest tree of each sort within the depth so far, or -1; the last entry is for unused places.
        deepest = np.append(np.full(len(starts), -1), 0)
        # It goes on past `max_depth` as far as the start sort's shallowest trees.
        while len(allowed) <= 2 * max_depth or (deepest[START] < 0 and len(allowed) < 2 * len(starts)):
            children = deepest[self.below]
            fitting = drawn & (children.min(axis=1) >= 0)
            reach = np.where(fitting, np.where(leaves, 0, children.max(axis=1) + 1), -1)
            deepest[:-1] = np.maximum.reduceat(reach, starts)
            allowed += fitting, fitting & (reach == deepest[self.sorts])
        odds: FloatTable = np.array(allowed) * weights
        for first, end in zip(starts, self.firsts[1:], strict=True):
            np.cumsum(odds[:, first:end], axis=1, out=odds[:, first:end])
        return odds


tables_of = functools.lru_cache(64)(Tables)


class Grammar(Struct):
    store: Store
    closed: bool  # whether every tree over the store's symbols is a member
    is_biased: bool
    max_draw_depth: int
    # Per production.
    sorts: Ints
    symbols: Ints
    below: IntTable  # its children's sorts, then -1
    valued: Ints
    payloads: Floats  # the one that it draws, or NaN
    weights: Floats
    odds: FloatTable  # row 2 * depth + full: running totals, within each sort, of the weights that fit
    firsts: Ints  # sort n's productions are firsts[n] up to firsts[n + 1]
    by_symbol: Ints  # productions in the order of their symbols, whose runs begin at symbol_firsts
    symbol_firsts: Ints
    kinds: Kinds  # per symbol that is a constant
    listed: Floats
    masks: WordTable  # per node, unless closed
    wanted: Words
    narrowed: Words
    path: Ints
    # For drawing: per level, a production, how many children it has so far, and those children.
    frames: IntTable
    recent: Ints  # small nodes, by their digests
    leaves: Ints  # per production, the leaf that it made last

    def __init__(self, language: TreeGrammar, store: Store, max_draw_depth: int):
        tables = tables_of(language, max_draw_depth)
        self.language = language
        self.store = store
        self.max_draw_depth = len(tables.odds) // 2 - 1
        self.sorts = tables.sorts
        self.firsts = tables.firsts
        self.below = tables.below
        self.weights = tables.weights
        self.odds = tables.odds
        self.is_biased = bool(language.usual_weights)
        self._tables = tables
        self.payloads = np.full(len(self.sorts), np.nan)
        for production, value in language.values.items():
            self.payloads[production] = language.productions[production].symbol.to_payload(value)
        self.symbols = np.array([store.numbers[each.symbol] for each in language.productions], np.int32)
        self.valued = np.array([each.symbol.valued for each in language.productions], np.int32)
        self.by_symbol = np.argsort(self.symbols, kind="stable").astype(np.int32)
        bounds = np.searchsorted(self.symbols[self.by_symbol], np.arange(len(store.symbols) + 1))
        self.symbol_firsts = bounds.astype(np.int32)
        words = len(language.sorts) // 64 + 1
        self.wanted, self.narrowed = np.zeros((2, words), np.uint64)
        self.masks = np.zeros((0, words), np.uint64)
        self.frames = np.zeros((self.max_draw_depth + 1, 2 + store.children.shape[1]), np.int32)
        self.recent = np.zeros(RECENT_NODES, np.int32)
        self.leaves = np.zeros(len(self.sorts), np.int32)
        self._list_constants()
        bounded = any(each.valued and values_of(each) != ANY_REAL for each in language.symbols)
        self.closed = not bounded and self._is_closed()
        if not self.closed:
            self.path = np.empty(DEPTH_CEILING + 1, np.int32)
            store.attach(self)

    def use_bias(self, is_used: bool) -> None:
        """Draw by the bias, if there is one, or by the language's own weights."""
        tables = self._tables
        self.is_biased = is_used and len(tables.usual_weights) > 0
        if self.is_biased:
            self.weights = tables.weights
            self.odds = tables.odds
        elif len(tables.usual_weights):
            self.weights = tables.usual_weights
            self.odds = tables.usual_odds

    def _list_constants(self) -> None:
        self.kinds = np.zeros(len(self.store.symbols), KIND)
        listed: list[float] = []
        for symbol in (each for each in self.language.symbols if each.valued):
            number = self.store.numbers[symbol]
            values = values_of(symbol)
            if isinstance(values, Choices) and not values.values:
                raise InputError(
                    f"the terminal of {symbol.name!r} stands for too many texts to draw from; list them in it, "
                    f"or give constants={{{symbol.name!r}: [...]}}. A problem's inputs take the name `input`",
                    self.language.name,
                )
            if values_of(self.store.symbols[number]) != values:
                raise InputError(f"two problems give {symbol.name!r} different values; rename it in one")
            *fields, own = values.payloads
            self.kinds[number] = *fields, len(listed), len(listed) + len(own)
            listed += own
        self.listed = np.array(listed, np.float64)

    def _is_closed(self) -> bool:
        """Strike out the sorts that lack some symbol over children of the sorts that are left."""
        universal = np.ones(len(self.firsts), np.bool_)
        while True:
            general = universal[self.below].all(axis=1)
            covered = np.zeros((len(universal), len(self.store.symbols)), np.bool_)
            covered[self.sorts[general], self.symbols[general]] = covered[-1] = True
            left = np.asarray(covered.all(axis=1))
            if not left[START] or (left == universal).all():
                return bool(left[START])
            universal = left

    def grown(self, capacity: int) -> None:
        masks = np.zeros((capacity, len(self.wanted)), np.uint64)
        known = min(len(self.masks), self.store.count)
        masks[:known] = self.masks[:known]
        masks[NONE] = 1
        self.masks = masks

    def renumbered(self, survivors: Ints, old_count: int) -> None:
        self.masks[: len(survivors)] = self.masks[survivors]
        self.masks[len(survivors) : old_count] = 0


@inlined
def _has(sorts: Words, sort: int) -> bool:
    return bool(sorts[(sort + 1) >> 6] >> np.uint64((sort + 1) & 63) & np.uint64(1))


@inlined
def _add(sorts: Words, sort: int) -> None:
    sorts[(sort + 1) >> 6] |= np.uint64(1) << np.uint64((sort + 1) & 63)


@inlined
def _children_fit(grammar: Grammar, production: int, node: int, skipped: int) -> bool:
    for place in range(arity_of(grammar.store, node)):
        child = child_of(grammar.store, node, place)
        if place != skipped and not _has(grammar.masks[child], grammar.below[production, place]):
            return False
    return True


@kernel
def listed_below(grammar: Grammar, symbol: int, payload: float) -> int:
    """The place in `listed` of the constant's first payload that is not below this one."""
    low = int(grammar.kinds[symbol]["first"])
    high = int(grammar.kinds[symbol]["end"])
    while low < high:
        middle = (low + high) >> 1
        if grammar.listed[middle] < payload:
            low = middle + 1
        else:
            high = middle
    return low


@kernel
def allows(grammar: Grammar, symbol: int, payload: float) -> bool:
    """Whether a constant may carry this payload."""
    kind = grammar.kinds[symbol]
    if not kind["least"] <= payload <= kind["most"]:
        return False
    if kind["only_listed"]:
        return bool(grammar.listed[listed_below(grammar, symbol, payload)] == payload)
    return not kind["step"] or not (payload - kind["low"]) % kind["step"]


@kernel
def _find_sorts(grammar: Grammar, node: int) -> None:
    """Fill in the rows of the node and of those below it. One too deep for the path has no sort."""
    store = grammar.store
    height = 0
    if grammar.masks[node, 0] or depth_of(store, node) >= DEPTH_CEILING:
        return
    while True:
        waiting = NONE
        for place in range(arity_of(store, node)):
            if not grammar.masks[child_of(store, node, place), 0]:
                waiting = child_of(store, node, place)
        if waiting:
            grammar.path[height] = node
            height += 1
            node = waiting
            continue
        symbol = symbol_of(store, node)
        _add(grammar.masks[node], -1)
        for index in range(grammar.symbol_firsts[symbol], grammar.symbol_firsts[symbol + 1]):
            production = grammar.by_symbol[index]
            if grammar.valued[production] and not allows(grammar, symbol, store.payloads[node]):
                break
            if _children_fit(grammar, production, node, -1):
                _add(grammar.masks[node], grammar.sorts[production])
        if not height:
            return
        height -= 1
        node = grammar.path[height]


@kernel
def accepts(grammar: Grammar, node: int) -> bool:
    if grammar.closed:
        return True
    _find_sorts(grammar, node)
    return _has(grammar.masks[node], START)


@inlined
def is_wanted(grammar: Grammar, sort: int) -> bool:
    return _has(grammar.wanted, sort)


@kernel
def want_sort(grammar: Grammar, sort: int) -> None:
    for word in range(len(grammar.wanted)):
        grammar.wanted[word] = 0
    _add(grammar.wanted, sort)


@kernel
def enter_root(grammar: Grammar) -> None:
    """Begin a way down a tree: the start sort is wanted."""
    want_sort(grammar, START)


@kernel
def enter_child(grammar: Grammar, parent: int, place: int) -> None:
    """Now want the sorts that, at this place and beside the parent's other children, keep it as wanted."""
    if not grammar.closed:
        _find_sorts(grammar, parent)
    symbol = symbol_of(grammar.store, parent)
    for index in range(grammar.symbol_firsts[symbol], grammar.symbol_firsts[symbol + 1]):
        production = grammar.by_symbol[index]
        wanted = _has(grammar.wanted, grammar.sorts[production])
        if wanted and (grammar.closed or _children_fit(grammar, production, parent, place)):
            _add(grammar.narrowed, grammar.below[production, place])
    for word in range(len(grammar.wanted)):
        grammar.wanted[word] = grammar.narrowed[word]
        grammar.narrowed[word] = 0


@kernel
def fits(grammar: Grammar, node: int) -> bool:
    """Whether the node has a wanted sort, so that grafting it at that position gives a member."""
    if grammar.closed:
        return True
    _find_sorts(grammar, node)
    shared = np.uint64(0)
    for word in range(len(grammar.wanted)):
        shared |= grammar.masks[node, word] & grammar.wanted[word]
    return bool(shared)


@kernel
def draw_wanted_sort(grammar: Grammar, stream: Stream) -> int:
    """One of the wanted sorts, each as likely, or -1 if there is none."""
    count = 0
    for word in range(len(grammar.wanted)):
        count += count_ones(grammar.wanted[word])
    skip = 0
    if count > 1:
        skip = draw_below(stream, count)
    for sort in range(len(grammar.firsts) - 1):
        skip -= _has(grammar.wanted, sort)
        if skip < 0:
            return sort
    return -1
