"""A database's statements as arrays, for kernels."""

import itertools
from collections.abc import Sequence

import numpy as np

from mgp_logic.compiled.arrays import Flags, Ints
from mgp_logic.compiled.kernel import inlined
from mgp_logic.compiled.struct import Struct
from mgp_logic.domains.proofs.databases.database import Database

FLOATING, ESSENTIAL, AXIOM, THEOREM = range(4)
_KINDS = {"$f": FLOATING, "$e": ESSENTIAL, "$a": AXIOM, "$p": THEOREM}


class Lists(Struct):
    """Lists of numbers, laid end to end."""

    starts: Ints
    items: Ints

    def __init__(self, lists: Sequence[Sequence[int]]):
        self.starts = np.cumsum([0, *map(len, lists)], dtype=np.int32)
        self.items = np.fromiter(itertools.chain.from_iterable(lists), np.int32, self.starts[-1])


@inlined
def row_of(lists: Lists, row: int) -> Ints:
    return lists.items[lists.starts[row] : lists.starts[row + 1]]


@inlined
def row_length(lists: Lists, row: int) -> int:
    return int(lists.starts[row + 1] - lists.starts[row])


class Frames(Struct):
    # Per statement.
    kinds: Ints
    is_logical: Flags
    symbols: Lists
    hypotheses: Lists
    last_groups: Ints
    scope_ends: Ints
    # Per `$d` statement.
    groups: Lists
    previous_groups: Ints
    variables: int

    def __init__(self, database: Database):
        statements = database.statements
        self.kinds = np.array([_KINDS[each.keyword] for each in statements], np.int32)
        self.is_logical = np.array([database.is_logical(each) for each in statements])
        self.symbols = Lists([each.symbols for each in statements])
        self.hypotheses = Lists([each.hypotheses for each in statements])
        self.last_groups = np.array([each.group for each in statements], np.int32)
        self.scope_ends = np.array([each.scope_end for each in statements], np.int32)
        self.groups = Lists([group.variables for group in database.groups])
        self.previous_groups = np.array([group.previous for group in database.groups], np.int32)
        self.variables = len(database.variables)


@inlined
def variable_of(frames: Frames, floating: int) -> int:
    """The number of the variable that a `$f` statement gives a type."""
    return int(~row_of(frames.symbols, floating)[1])
