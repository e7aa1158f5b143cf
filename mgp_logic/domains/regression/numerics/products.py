"""A stack of products, each a coefficient times powers of factors, and how to write such products as trees."""

import math
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from mgp_logic.compiled.arrays import Floats, Ints, Layout, Word
from mgp_logic.compiled.bits import float_bits, mix
from mgp_logic.compiled.kernel import kernel
from mgp_logic.compiled.struct import Struct
from mgp_logic.domains.regression.functions import (
    ADD,
    DIV,
    EXP,
    FIRST_COLUMN,
    MUL,
    NEG,
    NUMBER,
    POW,
    SQRT,
    SQUARE,
    SUB,
)
from mgp_logic.domains.regression.numerics.table import Table, has, leaf_of, node_of
from mgp_logic.domains.regression.numerics.tape import MAX_NODES
from mgp_logic.terms.store import NONE, child_of, digest_of, symbol_of

MAX_FACTORS = 16
MAX_REPEATS = 8  # of a factor, where powers have to be multiplied out
# A coefficient this near to 1 is what a fit leaves of 1.
ROUNDING = 1e-11
SPARE_PRODUCT = MAX_NODES
# `log_size` is the logarithm of a usual value. A factor that is not `positive` has a whole exponent.
FACTOR = np.dtype([("node", "i4"), ("positive", "i4"), ("exponent", "f8"), ("log_size", "f8")])
Factors = Annotated[NDArray[np.void], Layout(FACTOR, 2)]


class Products(Struct):
    """A sum is the products from some position to the top, with its first term on top."""

    table: Table
    top: int
    coefficients: Floats
    counts: Ints
    factors: Factors
    failed: bool  # something could not be held, or written in the language

    is_loose: bool  # whether to write coefficients of 1 too, so that they can be fitted
    frees_exponents: bool  # whether to write the exponents of positive sums as constants, likewise
    grid: float  # exponents within `reach` of a multiple of this are rounded to it
    reach: float
    nearness: float  # coefficients this near to each other, or to 1, are taken to be equal

    def __init__(self, table: Table):
        self.table = table
        self.grid = 0.5
        self.nearness = ROUNDING
        self.coefficients = np.zeros(MAX_NODES + 1)
        self.counts = np.zeros(MAX_NODES + 1, np.int32)
        self.factors = np.zeros((MAX_NODES + 1, MAX_FACTORS), FACTOR)


@kernel
def push(stack: Products, coefficient: float) -> int:
    stack.coefficients[stack.top] = coefficient
    stack.counts[stack.top] = 0
    stack.top += 1
    return stack.top - 1


@kernel
def copy_product(stack: Products, source: int, target: int) -> None:
    stack.coefficients[target] = stack.coefficients[source]
    stack.counts[target] = stack.counts[source]
    for index in range(stack.counts[source]):
        stack.factors[target, index] = stack.factors[source, index]


@kernel
def remove(stack: Products, product: int) -> None:
    stack.top -= 1
    for later in range(product, stack.top):
        copy_product(stack, later + 1, later)


@kernel
def _code(stack: Products, node: int) -> int:
    return int(stack.table.code_of[symbol_of(stack.table.store, node)])


@kernel
def exponent_in(stack: Products, product: int, node: int) -> float:
    store = stack.table.store
    for index in range(stack.counts[product]):
        if digest_of(store, stack.factors[product, index]["node"]) == digest_of(store, node):
            return float(stack.factors[product, index]["exponent"])
    return 0.0


@kernel
def multiply(
    stack: Products, product: int, node: int, positive: bool, exponent: float, log_size: float
) -> None:
    """Take one more factor in. Inputs come first, in the table's order, and exponentials merge."""
    table = stack.table
    store = table.store
    factors = stack.factors[product]
    count = stack.counts[product]
    if node == NONE or count == MAX_FACTORS:
        stack.failed = True
        return
    for index in range(count):
        factor = factors[index]
        if digest_of(store, factor["node"]) == digest_of(store, node):
            factor["exponent"] += exponent
            return
        are_exponentials = _code(stack, node) == EXP == _code(stack, factor["node"])
        if are_exponentials and exponent == factor["exponent"] and has(table, ADD):
            both = node_of(table, ADD, child_of(store, factor["node"], 0), child_of(store, node, 0))
            factor["node"] = node_of(table, EXP, both, NONE)
            factor["log_size"] += log_size
            return
    at = count
    code = _code(stack, node)
    while at and code >= FIRST_COLUMN and not FIRST_COLUMN <= _code(stack, factors[at - 1]["node"]) < code:
        factors[at] = factors[at - 1]
        at -= 1
    factor = factors[at]
    factor["node"] = node
    factor["positive"] = positive
    factor["exponent"] = exponent
    factor["log_size"] = log_size
    stack.counts[product] = count + 1


@kernel
def multiply_by(stack: Products, product: int, other: int, power: float) -> None:
    stack.coefficients[product] *= stack.coefficients[other] ** power
    for index in range(stack.counts[other]):
        factor = stack.factors[other, index]
        multiply(
            stack,
            product,
            factor["node"],
            factor["positive"] > 0,
            power * factor["exponent"],
            factor["log_size"],
        )


@kernel
def round_exponents(stack: Products, product: int) -> Word:
    """Round them, keep the product's usual size, and drop those of 0. Returns a digest of the factors."""
    kept = 0
    digest = np.uint64(0)
    for index in range(stack.counts[product]):
        factor = stack.factors[product, index]
        exponent = factor["exponent"]
        rounded = np.rint(exponent / stack.grid) * stack.grid
        # A power that is all but 0 costs as many nodes as any other, so it goes sooner.
        is_near = abs(exponent - rounded) <= max(stack.reach * (1 + (rounded == 0)), ROUNDING)
        if factor["positive"] and is_near and 2 * exponent != np.rint(2 * exponent):
            stack.coefficients[product] *= math.exp((exponent - rounded) * factor["log_size"])
            factor["exponent"] = rounded
        if factor["exponent"]:
            digest += mix(digest_of(stack.table.store, factor["node"]) ^ float_bits(factor["exponent"]))
            stack.factors[product, kept] = factor
            kept += 1
    stack.counts[product] = kept
    return digest


@kernel
def _times(table: Table, first: int, second: int) -> int:
    """-1 stands for an empty product."""
    if first < 0:
        return second
    if second < 0:
        return first
    return node_of(table, MUL, first, second)


@kernel
def power_of(table: Table, node: int, exponent: float) -> int:
    if exponent == 1:
        return node
    is_whole = exponent == np.rint(exponent) and 0 < exponent <= MAX_REPEATS
    if not is_whole or (exponent > 2 and has(table, POW)):
        return node_of(table, POW, node, leaf_of(table, NUMBER, exponent))
    result = -1
    left = int(exponent)
    while left:
        if left & 1:
            result = _times(table, node, result)
        left >>= 1
        if left:
            if has(table, SQUARE):
                node = node_of(table, SQUARE, node, NONE)
            else:
                node = node_of(table, MUL, node, node)
    return result


@kernel
def write_product(stack: Products, product: int, coefficient: float, shows_one: bool) -> int:
    """The product as a tree, with this coefficient in place of its own."""
    table = stack.table
    above = -1
    below = -1
    root_above = -1
    root_below = -1
    if abs(abs(coefficient) - 1) < stack.nearness:
        coefficient = np.sign(coefficient)
    negates = coefficient == -1 and has(table, NEG) and not shows_one
    if (coefficient != 1 and not negates) or shows_one:
        above = leaf_of(table, NUMBER, coefficient)
    for index in range(stack.counts[product]):
        factor = stack.factors[product, index]
        node = factor["node"]
        exponent = factor["exponent"]
        is_half = exponent != np.rint(exponent) and 2 * exponent == np.rint(2 * exponent)
        if stack.frees_exponents and factor["positive"] and _code(stack, node) <= SUB:
            above = _times(table, above, node_of(table, POW, node, leaf_of(table, NUMBER, exponent)))
        elif is_half and has(table, SQRT) and (abs(exponent) < 1 or not has(table, POW)):
            power = power_of(table, node, 2 * abs(exponent))
            if exponent > 0:
                root_above = _times(table, root_above, power)
            if exponent < 0:
                root_below = _times(table, root_below, power)
        elif exponent > 0 or not (has(table, DIV) and 2 * exponent == np.rint(2 * exponent)):
            above = _times(table, above, power_of(table, node, exponent))
        else:
            below = _times(table, below, power_of(table, node, -exponent))
    if root_above >= 0:
        if root_below < 0:
            inside = root_above
        else:
            inside = node_of(table, DIV, root_above, root_below)
        above = _times(table, above, node_of(table, SQRT, inside, NONE))
    elif root_below >= 0:
        below = _times(table, below, node_of(table, SQRT, root_below, NONE))
    if above < 0:
        above = leaf_of(table, NUMBER, coefficient)
        negates = False
    if below < 0:
        whole = above
    else:
        whole = node_of(table, DIV, above, below)
    if negates:
        return node_of(table, NEG, whole, NONE)
    return whole


@kernel
def _turn_of(stack: Products, product: int, leads: bool) -> int:
    """Terms are written in the order of their first inputs, and the constant last. A positive one leads."""
    if stack.counts[product]:
        code = _code(stack, stack.factors[product, 0]["node"])
    else:
        code = 0
    last = len(stack.table.symbol_of_code)
    if code >= FIRST_COLUMN:
        turn = code
    else:
        turn = last + (stack.counts[product] == 0)
    return turn + 2 * last * (leads and stack.coefficients[product] < 0)


@kernel
def write_terms(stack: Products, start: int, fixed: int) -> int:
    """Take a sum off the stack, as a tree. The coefficient of the product `fixed` is never a loose one."""
    table = stack.table
    total = -1
    while True:
        product = -1
        for other in range(start, stack.top):
            is_sooner = product < 0 or _turn_of(stack, other, total < 0) <= _turn_of(
                stack, product, total < 0
            )
            if stack.coefficients[other] != 0 and is_sooner:
                product = other
        if product < 0:
            break
        coefficient = stack.coefficients[product]
        stack.coefficients[product] = 0.0
        subtracts = total >= 0 and coefficient < 0 and has(table, SUB)
        shows_one = stack.is_loose and product != fixed
        term = write_product(stack, product, -coefficient if subtracts else coefficient, shows_one)
        if total < 0:
            total = term
        else:
            total = node_of(table, SUB if subtracts else ADD, total, term)
    stack.top = start
    if total >= 0:
        return total
    return leaf_of(table, NUMBER, 0.0)
