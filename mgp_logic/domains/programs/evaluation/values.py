"""The values of trees on some cases, kept for each node within a budget."""

import numpy as np

from mgp_logic.compiled.arrays import Flags
from mgp_logic.compiled.kernel import inlined, kernel
from mgp_logic.compiled.struct import Struct
from mgp_logic.domains.programs.evaluation.code import Code, compute
from mgp_logic.domains.programs.evaluation.operations import ones
from mgp_logic.domains.programs.evaluation.sheets import Sheet
from mgp_logic.terms.store import Store, arity_of, child_of, symbol_of
from mgp_logic.terms.values import ValueCache, first_to_compute, forget_values, next_to_compute, row_of

# There is room for the characters of this many rows of the longest strings, within these limits.
_LONG_ROWS = 512
_CHARACTERS = 4_000_000, 32_000_000


class Values(Struct):
    store: Store
    code: Code
    cache: ValueCache
    first_spare: int  # rows from here on are for the primitives, up to the cache's
    first_cached: int
    is_valued: Flags  # per symbol

    def __init__(self, sheet: Sheet, store: Store, row_count: int, max_depth: int):
        """It keeps about `row_count` values. With none, the inputs may change between two trees."""
        self.store = store
        self.cache = ValueCache(store, row_count, max_depth)
        self.first_spare = sheet.program.row_count
        self.first_cached = self.first_spare + store.children.shape[1] + 2
        characters = int(np.clip(_LONG_ROWS * len(sheet.cases) * sheet.bound, *_CHARACTERS))
        self.code = sheet.code(
            store.symbols, self.first_cached - self.first_spare + self.cache.capacity, characters
        )
        self.is_valued = np.array([symbol.valued for symbol in store.symbols])


@kernel
def drop_texts(values: Values) -> None:
    """Make room for new strings. No value that was computed before may be used after it."""
    texts = values.code.rows.texts
    forget_values(values.cache)
    texts.used = texts.kept
    texts.is_full = False


@inlined
def make_room(values: Values) -> None:
    texts = values.code.rows.texts
    if texts.is_full or 2 * (texts.used - texts.kept) > len(texts.characters) - texts.kept:
        drop_texts(values)


@inlined
def _compute_node(values: Values, node: int) -> None:
    store = values.store
    code = values.code
    symbol = symbol_of(store, node)
    row = values.first_cached + row_of(values.cache, node)
    code.chosen[0] = row
    for place in range(arity_of(store, node)):
        code.chosen[1 + place] = values.first_cached + row_of(values.cache, child_of(store, node, place))
    compute(code, symbol)
    if values.is_valued[symbol]:
        value = int(store.payloads[node]) & ones(code.widths[symbol])
        for case in range(code.rows.count):
            code.rows.table[row, case] = value


@kernel
def value_of(values: Values, root: int) -> int:
    """The row that holds a tree's values, until the next call."""
    node = first_to_compute(values.cache, root)
    while node:
        _compute_node(values, node)
        node = next_to_compute(values.cache, node)
    return values.first_cached + row_of(values.cache, root)
