"""The pool from which deductive primitives take terms: the likeliest term of the grammar for each behaviour.

Terms are listed bottom-up, in the order of their cost. That is minus the logarithm of their chance, so a bias decides
which are listed first. The pool depends only on the grammar, the cases and the number of steps that it has had.
"""

import math
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from mgp_logic.compiled.arrays import Flags, Ints, IntTable, Layout, Word, Words, WordTable
from mgp_logic.compiled.bits import mix
from mgp_logic.compiled.hash_table import enter, new_table
from mgp_logic.compiled.kernel import inlined, kernel, subroutine
from mgp_logic.compiled.struct import Struct
from mgp_logic.domains.programs.deduction.conditionals import ELSE, TEST, THEN
from mgp_logic.domains.programs.evaluation.code import Code, compute
from mgp_logic.domains.programs.evaluation.operations import has_undefined, key_of, with_key
from mgp_logic.languages.compiled import Grammar
from mgp_logic.terms.store import Store, make_leaf, make_node

MAX_COST = 120
MAX_ARITY = 3
# Keys lie in blocks of this many terms, so that one case's can be scanned without reading the others.
BLOCK = 128
Keys = Annotated[NDArray[np.int64], Layout(np.int64, 3)]


class SymbolShapes(Struct):
    """A shape is a symbol over some sorts. Its terms belong to each sort that has such a production."""

    symbols: Ints
    below: IntTable  # its children's sorts, then -1
    costs: Ints  # in the sort where it costs least
    surcharges: IntTable  # per sort: how much more it costs there, or -1 if it does not belong
    kinds: Ints  # equal for shapes that belong to the same sorts, whose terms can stand for each other
    is_test: Flags  # whether it can be the test of a conditional
    conditionals: IntTable  # per symbol
    tester: int  # the symbol of any conditional, or -1

    def __init__(self, grammar: Grammar, conditionals: IntTable):
        """Conditionals are left out, since `split` makes them as they are needed."""
        self.conditionals = conditionals
        self.tester = -1
        totals = np.bincount(grammar.sorts, grammar.weights)
        costs: dict[tuple[int, ...], dict[int, int]] = {}
        test_sorts = set()
        for production, symbol in enumerate(grammar.symbols.tolist()):
            sort = int(grammar.sorts[production])
            below = [each for each in grammar.below[production].tolist() if each >= 0]
            if conditionals[symbol, TEST] >= 0:
                self.tester = symbol
                test_sorts.add(below[conditionals[symbol, TEST]])
            elif grammar.weights[production] and not grammar.valued[production] and len(below) <= MAX_ARITY:
                cost = max(round(math.log2(totals[sort] / grammar.weights[production])), 1)
                costs.setdefault((symbol, *below, -1, -1, -1)[: 1 + MAX_ARITY], {})[sort] = cost
        shapes = np.array(list(costs), np.int32).reshape(-1, 1 + MAX_ARITY)
        self.symbols = shapes[:, 0].copy()
        self.below = shapes[:, 1:].copy()
        self.costs = np.array([min(each.values()) for each in costs.values()], np.int32)
        self.surcharges = np.full((len(costs), len(totals)), -1, np.int32)
        for shape, by_sort in enumerate(costs.values()):
            self.surcharges[shape, list(by_sort)] = np.array(list(by_sort.values())) - self.costs[shape]
        memberships = [frozenset(each) for each in costs.values()]
        self.kinds = np.array([memberships.index(each) for each in memberships], np.int32)
        self.is_test = np.array([bool(test_sorts & each) for each in memberships], np.bool_)


class ProgramPool(Struct):
    shapes: SymbolShapes
    code: Code
    first_row: int  # that of term 0; the three before it are for working out tests
    count: int
    # Per term.
    keys: Keys  # by block, case and place in the block
    shape_of: Ints
    operands: IntTable
    sizes: Ints
    behaviours: Words  # a hash table, and the term in each of its slots
    holders: Ints
    # The terms that were made at each cost, shape by shape, and those that have each cost, sort by sort.
    made_starts: Ints
    listed: Ints
    listed_starts: Ints
    # The tests that differ, each with a bit for the cases on which it is true.
    test_count: int
    tests: Ints
    truths: WordTable
    known_truths: Words
    # Where the listing stands: the costs of the first two operands, and the place in their combinations.
    steps: int
    cost: int
    shape: int
    first_cost: int
    second_cost: int
    position: int
    pending: Ints

    def __init__(self, shapes: SymbolShapes, code: Code, capacity: int):
        """The code's last `capacity` + 3 rows are the pool's."""
        table = code.rows.table
        count = code.rows.count
        self.shapes = shapes
        self.code = code
        self.first_row = len(table) - capacity
        table[self.first_row - 2 : self.first_row] = 0
        table[self.first_row - 1, :count] = 1
        self.keys = np.empty((capacity // BLOCK + 1, count, BLOCK), np.int64)
        self.shape_of, self.sizes, self.tests = np.empty((3, capacity), np.int32)
        self.operands = np.empty((capacity, MAX_ARITY), np.int32)
        self.behaviours = new_table(capacity)
        self.holders = np.empty(len(self.behaviours), np.int32)
        shape_count, sort_count = shapes.surcharges.shape
        self.made_starts = np.zeros((MAX_COST + 1) * shape_count + 1, np.int32)
        self.listed = np.empty(capacity * (shapes.surcharges >= 0).sum(axis=1).max(initial=0), np.int32)
        self.listed_starts = np.zeros((MAX_COST + 1) * sort_count + 1, np.int32)
        self.truths = np.empty((capacity, (count + 63) // 64), np.uint64)
        self.known_truths = new_table(min(capacity, 2 ** min(count, 30) * shape_count))
        self.pending = np.empty(2 * MAX_COST + 2 * MAX_ARITY, np.int32)
        self.cost = 1 if shape_count else MAX_COST + 1


@inlined
def salted(behaviour: Word, kind: int) -> Word:
    return behaviour + np.uint64(kind)


@subroutine
def _add_test(pool: ProgramPool, term: int) -> None:
    """Its truth is what a conditional gives for branches of ones and of zeros."""
    code = pool.code
    shapes = pool.shapes
    row = pool.first_row - 3
    code.chosen[0] = row
    code.chosen[1 + shapes.conditionals[shapes.tester, TEST]] = pool.first_row + term
    code.chosen[1 + shapes.conditionals[shapes.tester, THEN]] = pool.first_row - 1
    code.chosen[1 + shapes.conditionals[shapes.tester, ELSE]] = pool.first_row - 2
    compute(code, shapes.tester)
    digest = np.uint64(shapes.kinds[pool.shape_of[term]])
    for word in range(pool.truths.shape[1]):
        truth = np.uint64(0)
        for bit in range(min(64, code.rows.count - 64 * word)):
            truth |= np.uint64(code.rows.table[np.uint64(row), np.uint64(64 * word + bit)]) << np.uint64(bit)
        pool.truths[pool.test_count, word] = truth
        digest = mix(digest + np.uint64(1)) ^ truth
    if enter(pool.known_truths, digest)[1]:
        pool.tests[pool.test_count] = term
        pool.test_count += 1


@subroutine
def _offer(pool: ProgramPool, first: int, second: int, third: int) -> None:
    """Keep the term of the present shape over these operands, if it behaves in a new way."""
    code = pool.code
    shapes = pool.shapes
    term = pool.count
    rows = code.rows
    symbol = shapes.symbols[pool.shape]
    row = pool.first_row + term
    used = rows.texts.used
    code.chosen[0] = row
    code.chosen[1] = pool.first_row + first
    code.chosen[2] = pool.first_row + second
    code.chosen[3] = pool.first_row + third
    compute(code, symbol)
    if has_undefined(rows, row):
        rows.texts.used = used
        return
    width = code.widths[symbol]
    keys = pool.keys[term // BLOCK]
    behaviour = np.uint64(0)
    if width:
        for case in range(rows.count):
            behaviour = with_key(behaviour, rows.table[np.uint64(row), case], case)
    else:
        for case in range(rows.count):
            keys[case, term % BLOCK] = key_of(rows, rows.table[row, case], 0)
            behaviour = with_key(behaviour, keys[case, term % BLOCK], case)
    slot, is_new = enter(pool.behaviours, salted(behaviour, shapes.kinds[pool.shape]))
    if not is_new:
        rows.texts.used = used
        return
    if width:
        for case in range(rows.count):
            keys[case, np.uint64(term % BLOCK)] = rows.table[np.uint64(row), case]
    pool.holders[slot] = term
    pool.shape_of[term] = pool.shape
    pool.sizes[term] = 1
    for place, operand in enumerate((first, second, third)):
        pool.operands[term, place] = operand
        if shapes.below[pool.shape, place] >= 0:
            pool.sizes[term] += pool.sizes[operand]
    pool.count += 1
    if shapes.is_test[pool.shape]:
        _add_test(pool, term)


@inlined
def _terms_at(pool: ProgramPool, place: int, cost: int) -> tuple[int, int]:
    """Where the present shape's operands of this cost are listed, and how many there are.

    A place that it lacks has one stand-in, which costs nothing.
    """
    sort = pool.shapes.below[pool.shape, place]
    if sort < 0 or cost < 1:
        return 0, int(sort < 0 and cost == 0)
    at = cost * pool.shapes.surcharges.shape[1] + sort
    return int(pool.listed_starts[at]), int(pool.listed_starts[at + 1] - pool.listed_starts[at])


@subroutine
def _finish_shape(pool: ProgramPool) -> None:
    """Go on to the next shape. After the last, list the terms of this cost in each sort."""
    shape_count, sort_count = pool.shapes.surcharges.shape
    pool.made_starts[pool.cost * shape_count + pool.shape + 1] = pool.count
    pool.shape = (pool.shape + 1) % shape_count
    pool.first_cost = 0
    if pool.shape:
        return
    end = pool.listed_starts[pool.cost * sort_count]
    for sort in range(sort_count):
        for shape in range(shape_count):
            surcharge = pool.shapes.surcharges[shape, sort]
            if 0 <= surcharge < pool.cost:
                at = (pool.cost - surcharge) * shape_count + shape
                for term in range(pool.made_starts[at], pool.made_starts[at + 1]):
                    pool.listed[end] = term
                    end += 1
        pool.listed_starts[pool.cost * sort_count + sort + 1] = end
    pool.cost += 1


@kernel
def grow(pool: ProgramPool, steps: int) -> None:
    """Try terms until so many have been tried in all, or the pool is full."""
    while pool.steps < steps and pool.count < len(pool.sizes) and pool.cost <= MAX_COST:
        if pool.code.rows.texts.is_full:
            return
        left = pool.cost - pool.shapes.costs[pool.shape] - pool.first_cost
        if left < 0:
            _finish_shape(pool)
            continue
        first, first_count = _terms_at(pool, 0, pool.first_cost)
        if not first_count or pool.second_cost > left:
            pool.first_cost += 1
            pool.second_cost = 0
            continue
        second, second_count = _terms_at(pool, 1, pool.second_cost)
        third, third_count = _terms_at(pool, 2, left - pool.second_cost)
        if pool.position == first_count * second_count * third_count:
            pool.second_cost += 1
            pool.position = 0
            continue
        rest, first_place = divmod(pool.position, first_count)
        third_place, second_place = divmod(rest, second_count)
        _offer(
            pool,
            pool.listed[first + first_place],
            pool.listed[second + second_place],
            pool.listed[third + third_place],
        )
        pool.position += 1
        pool.steps += 1


@subroutine
def tree_of(pool: ProgramPool, store: Store, term: int) -> int:
    """Make the term's nodes. Its parts are put in prefix order at the start of `pending`, and made from the last."""
    pending = pool.pending
    size = pool.sizes[term]
    pending[0] = term
    for index in range(size):
        start = index + 1
        for place in range(store.arities[pool.shapes.symbols[pool.shape_of[pending[index]]]]):
            pending[start] = pool.operands[pending[index], place]
            start += pool.sizes[pending[start]]
    top = len(pending) - MAX_ARITY
    for index in range(size - 1, -1, -1):
        symbol = pool.shapes.symbols[pool.shape_of[pending[index]]]
        arity = store.arities[symbol]
        if arity:
            node = make_node(store, symbol, pending[top:])
        else:
            node = make_leaf(store, symbol, 0.0)
        top += arity - 1
        pending[top] = node
    return int(pending[top])
