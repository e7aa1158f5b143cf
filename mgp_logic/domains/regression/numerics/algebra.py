"""Formulas with their constants folded, and like terms and factors collected. Sums are never multiplied out.

The result equals the formula on the tape's rows, up to rounding. It may lean on signs that hold there, as in
`sqrt(x**2) = x`.
"""

import math

import numpy as np

from mgp_logic.compiled.arrays import Flags, Floats, Ints, Words
from mgp_logic.compiled.kernel import kernel
from mgp_logic.domains.regression.functions import (
    ABS,
    COS,
    DIV,
    EXP,
    FIRST_COLUMN,
    IF,
    LOG,
    MUL,
    NEG,
    NUMBER,
    POW,
    SIN,
    SQRT,
    SQUARE,
    SUB,
)
from mgp_logic.domains.regression.numerics.products import (
    SPARE_PRODUCT,
    Products,
    copy_product,
    exponent_in,
    multiply,
    multiply_by,
    push,
    remove,
    round_exponents,
    write_product,
    write_terms,
)
from mgp_logic.domains.regression.numerics.table import has, leaf_of, node_of, triple_of
from mgp_logic.domains.regression.numerics.tape import MAX_NODES, SPARE, Tape, counts_from_origin, survey
from mgp_logic.terms.store import NONE, size_of

# What a sum gives up to its product: the factors that all terms have, its denominators too, or its last term.
COMMON, DENOMINATORS, LAST_TERM = range(3)
# Each is a grouping, and whether a sum's constant becomes 1. Of equally small results, the earlier way's is taken.
WAYS = ((DENOMINATORS, True), (COMMON, True), (DENOMINATORS, False), (COMMON, False), (LAST_TERM, False))
# A formula larger than this only gives up common factors.
MAX_REGROUPED = 60
# A phase this near to a quarter turn makes a sine a cosine.
NEAR_QUARTER_TURN = 0.15


class Algebra(Products):
    tape: Tape
    grouping: int
    makes_one: bool
    had_factor_sum: bool
    digests: Words  # per product
    # Per place.
    is_constant: Flags
    starts: Ints  # where its sum begins on the stack
    written: Ints  # its tree, where its parent needs one
    exponents: Floats  # the power to which its product raises it

    def __init__(self, tape: Tape):
        super().__init__(tape.table)
        self.tape = tape
        self.digests = np.zeros(MAX_NODES + 1, np.uint64)
        self.is_constant = np.ones(MAX_NODES + 1, np.bool_)
        self.exponents = np.ones(MAX_NODES + 1)
        self.starts, self.written = np.zeros((2, MAX_NODES + 1), np.int32)


@kernel
def _collect(algebra: Algebra, start: int) -> None:
    """Add up like terms, and drop those that vanish."""
    for product in range(algebra.top - 1, start - 1, -1):
        algebra.digests[product] = round_exponents(algebra, product)
        for earlier in range(product + 1, algebra.top):
            if algebra.digests[earlier] == algebra.digests[product]:
                algebra.coefficients[earlier] += algebra.coefficients[product]
                algebra.coefficients[product] = 0.0
    for product in range(algebra.top - 1, start - 1, -1):
        if not algebra.coefficients[product]:
            remove(algebra, product)


@kernel
def _scale(algebra: Algebra, start: int, factor: float) -> None:
    for product in range(start, algebra.top):
        algebra.coefficients[product] *= factor


@kernel
def _take_constant(algebra: Algebra, start: int) -> float:
    _collect(algebra, start)
    for product in range(start, algebra.top):
        if not algebra.counts[product]:
            constant = algebra.coefficients[product]
            remove(algebra, product)
            return float(constant)
    return 0.0


@kernel
def _find_shared(algebra: Algebra, start: int, grouping: int) -> None:
    """Put into the spare product the factors that a sum gives up."""
    algebra.coefficients[SPARE_PRODUCT] = 1.0
    algebra.counts[SPARE_PRODUCT] = 0
    for product in range(start, algebra.top):
        for index in range(algebra.counts[product]):
            factor = algebra.factors[product, index]
            low = math.inf
            high = -math.inf
            for other in range(start, algebra.top):
                exponent = exponent_in(algebra, other, factor["node"])
                low = min(low, exponent)
                high = max(high, exponent)
            if low > 0:
                shared = low
            elif high < 0:
                shared = high
            else:
                shared = 0.0
            if (
                grouping != COMMON
                and factor["positive"]
                and size_of(algebra.table.store, factor["node"]) == 1
            ):
                if grouping == DENOMINATORS:
                    shared = low
                else:
                    shared = exponent_in(algebra, start, factor["node"])
            if shared and not exponent_in(algebra, SPARE_PRODUCT, factor["node"]):
                multiply(
                    algebra, SPARE_PRODUCT, factor["node"], factor["positive"] > 0, shared, factor["log_size"]
                )


@kernel
def _likes_of(algebra: Algebra, start: int, product: int) -> int:
    """How many terms that vary have this term's coefficient, or its negative."""
    count = 0
    for other in range(start, algebra.top):
        ratio = abs(algebra.coefficients[other] / algebra.coefficients[product])
        count += algebra.counts[other] > 0 and abs(ratio - 1) < algebra.nearness
    return count


@kernel
def _as_product(algebra: Algebra, start: int, place: int) -> None:
    """Leave one product for the sum, whose values are those at the place, or unknown if that is `SPARE`."""
    tape = algebra.tape
    _collect(algebra, start)
    if algebra.top == start:
        push(algebra, 0.0)
    if algebra.top == start + 1:
        return
    algebra.had_factor_sum = True
    _find_shared(algebra, start, algebra.grouping)
    for product in range(start, algebra.top):
        multiply_by(algebra, product, SPARE_PRODUCT, -1.0)
    _collect(algebra, start)
    fixed = start
    for product in range(start, algebra.top):
        if _likes_of(algebra, start, product) >= _likes_of(algebra, start, fixed):
            fixed = product
    for product in range(start, algebra.top):
        if algebra.makes_one and not algebra.counts[product]:
            fixed = product
    coefficient = algebra.coefficients[fixed]
    is_signed = place == SPARE or tape.lows[place] < 0 < tape.highs[place]
    log_size = math.log(tape.magnitudes[place] / abs(coefficient) + 1e-300)
    for index in range(algebra.counts[SPARE_PRODUCT]):
        factor = algebra.factors[SPARE_PRODUCT, index]
        is_signed |= not factor["positive"]
        log_size -= factor["exponent"] * factor["log_size"]
    if not is_signed:
        if tape.highs[place] > 0:
            coefficient = abs(coefficient)
        else:
            coefficient = -abs(coefficient)
    _scale(algebra, start, 1 / coefficient)
    node = write_terms(algebra, start, fixed)
    copy_product(algebra, SPARE_PRODUCT, push(algebra, 1.0))
    algebra.coefficients[start] = coefficient
    multiply(algebra, start, node, not is_signed, 1.0, log_size)


@kernel
def _write_sum(algebra: Algebra, start: int) -> int:
    """Take a sum off the stack as a tree, with what its varying terms share outside a bracket."""
    constant = _take_constant(algebra, start)
    count = algebra.top - start
    if count > 1 and not algebra.is_loose:
        _find_shared(algebra, start, COMMON)
        is_one = abs(abs(algebra.coefficients[start]) - 1) < algebra.nearness
        if algebra.counts[SPARE_PRODUCT] or (_likes_of(algebra, start, start) == count and not is_one):
            _as_product(algebra, start, SPARE)
    if constant:
        push(algebra, constant)
    return write_terms(algebra, start, -1)


@kernel
def _push_factor(algebra: Algebra, place: int, coefficient: float, node: int, exponent: float) -> None:
    """The place's value is `coefficient * node**exponent`."""
    tape = algebra.tape
    if coefficient > 0:
        positive = tape.lows[place] >= 0
    else:
        positive = tape.highs[place] <= 0
    log_size = math.log(tape.magnitudes[place] / abs(coefficient) + 1e-300) / exponent
    multiply(algebra, push(algebra, coefficient), node, positive, exponent, log_size)


@kernel
def _power_of(algebra: Algebra, place: int) -> float:
    """The constant exponent of a square, a root or a power; or else 0."""
    code = algebra.tape.codes[place]
    last = algebra.tape.arguments[place, 1]
    if code == POW and algebra.is_constant[last]:
        return float(algebra.tape.lows[last])
    if code == SQUARE:
        return 2.0
    return 0.5 if code == SQRT else 0.0


@kernel
def _has_one_argument(algebra: Algebra, place: int) -> bool:
    """A power of a positive constant counts, as the exponential that it is."""
    tape = algebra.tape
    is_exponential = tape.codes[place] == POW and algebra.is_constant[place + 1] and tape.lows[place + 1] > 0
    return bool(tape.arguments[place, 1] == SPARE or (is_exponential and has(algebra.table, EXP)))


@kernel
def _read_power(algebra: Algebra, place: int) -> None:
    start = algebra.starts[place]
    exponent = _power_of(algebra, place)
    _as_product(algebra, start, place + 1)
    is_whole = exponent == np.rint(exponent)
    positive = True
    for index in range(algebra.counts[start]):
        positive &= algebra.factors[start, index]["positive"] > 0
    if is_whole or positive:
        coefficient = algebra.coefficients[start]
        algebra.coefficients[start] = (coefficient if is_whole else abs(coefficient)) ** exponent
        for index in range(algebra.counts[start]):
            algebra.factors[start, index]["exponent"] *= exponent
    else:
        base = _write_sum(algebra, start)
        code = algebra.tape.codes[place]
        node = node_of(algebra.table, code, base, leaf_of(algebra.table, NUMBER, exponent))
        _push_factor(algebra, place, 1.0, node, 1.0)


@kernel
def _read_unary(algebra: Algebra, place: int) -> None:
    table = algebra.table
    tape = algebra.tape
    start = algebra.starts[place]
    code = tape.codes[place]
    coefficient = 1.0
    exponent = 1.0
    if code == POW:
        code = EXP
        _scale(algebra, start, math.log(tape.lows[place + 1]))
    is_negative = tape.highs[place + 1] <= 0
    if is_negative and (code == ABS or code == LOG):  # noqa: SIM109
        _scale(algebra, start, -1.0)
    if code == ABS and (is_negative or tape.lows[place + 1] >= 0):
        return
    if code == EXP or code == SIN or code == COS:  # noqa: SIM109
        constant = _take_constant(algebra, start)
        if code == EXP:
            if abs(constant) < 100:
                coefficient = math.exp(constant)
                constant = 0.0
            # The power to which it will be raised moves inside.
            if has(table, NUMBER):
                power = algebra.exponents[place]
            else:
                power = 1.0
            _scale(algebra, start, power)
            constant *= power
            exponent = 1 / power
        else:
            if algebra.top > start and algebra.coefficients[algebra.top - 1] < 0:
                _scale(algebra, start, -1.0)
                constant = -constant
                coefficient = -1.0 if code == SIN else 1.0
            quarters = np.rint(constant / (math.pi / 2))
            if abs(constant - quarters * math.pi / 2) > NEAR_QUARTER_TURN or not has(table, SIN + COS - code):
                quarters = 2 * np.rint(constant / math.pi)
            constant -= quarters * math.pi / 2
            turned = int(quarters + (code == COS)) % 4
            code = COS if turned % 2 else SIN
            if turned >= 2:
                coefficient = -coefficient
        push(algebra, constant)
    _push_factor(
        algebra, place, coefficient, node_of(table, code, _write_sum(algebra, start), NONE), exponent
    )


@kernel
def _read_leaf(algebra: Algebra, place: int) -> None:
    table = algebra.table
    tape = algebra.tape
    if tape.codes[place] >= FIRST_COLUMN:
        _push_factor(algebra, place, 1.0, tape.nodes[place], 1.0)
        return
    product = push(algebra, tape.numbers[place])
    for base in range(tape.base_count):
        column = tape.bases[base]
        power = tape.powers[place, base]
        algebra.coefficients[product] *= math.exp(-power * tape.log_means[column])
        multiply(
            algebra, product, leaf_of(table, FIRST_COLUMN + column, 0.0), True, power, tape.log_means[column]
        )


@kernel
def _read_product(algebra: Algebra, place: int) -> None:
    tape = algebra.tape
    start = algebra.starts[place]
    first = tape.arguments[place, 0]
    second = tape.arguments[place, 1]
    power = 1.0 if tape.codes[place] == MUL else -1.0
    if algebra.is_constant[second]:
        _scale(algebra, start, tape.lows[second] ** power)
    elif algebra.is_constant[first] and power > 0:
        _scale(algebra, start, tape.lows[first])
    else:
        if algebra.is_constant[first]:
            push(algebra, tape.lows[first])
        multiply_by(algebra, start + 1, start, power)
        remove(algebra, start)


@kernel
def _read(algebra: Algebra, place: int) -> None:
    """Turn the sums of a place's arguments into its own, and that into the form that its parent needs."""
    table = algebra.table
    tape = algebra.tape
    is_constant = algebra.is_constant
    code = tape.codes[place]
    arguments = tape.arguments[place]
    start = algebra.top
    for side in range(3):
        start = start if is_constant[arguments[side]] else min(start, algebra.starts[arguments[side]])
    algebra.starts[place] = start
    if code >= NUMBER:
        _read_leaf(algebra, place)
    elif counts_from_origin(tape, place):
        algebra.top = start
        _push_factor(algebra, place, 1.0, tape.nodes[place], 1.0)
    elif code <= SUB:
        for side in range(2):
            if is_constant[arguments[side]]:
                push(algebra, tape.lows[arguments[side]] * (-1 if code == SUB and side else 1))
    elif code <= DIV:
        _read_product(algebra, place)
    elif code == NEG:
        _scale(algebra, start, -1.0)
    elif _power_of(algebra, place):
        _read_power(algebra, place)
    elif _has_one_argument(algebra, place):
        _read_unary(algebra, place)
    else:
        written = algebra.written
        for side in range(3):
            if is_constant[arguments[side]] and arguments[side] != SPARE:
                written[arguments[side]] = leaf_of(table, NUMBER, tape.lows[arguments[side]])
        node = triple_of(table, code, written[arguments[0]], written[arguments[1]], written[arguments[2]])
        _push_factor(algebra, place, 1.0, node, 1.0)
    if place:
        _hand_over(algebra, place)


@kernel
def _hand_over(algebra: Algebra, place: int) -> None:
    tape = algebra.tape
    start = algebra.starts[place]
    parent = algebra.tape.parents[place]
    code = tape.codes[parent]
    first = tape.arguments[parent, 0]
    second = tape.arguments[parent, 1]
    if code == SUB and place == second:
        _scale(algebra, start, -1.0)
    elif code == MUL or code == DIV:  # noqa: SIM109
        if not (algebra.is_constant[second] or (algebra.is_constant[first] and code == MUL)):
            _as_product(algebra, start, place)
    elif code > DIV and not _has_one_argument(algebra, parent) and not _power_of(algebra, parent):
        if code == IF and place == first:
            # Only the sign of a test matters.
            _collect(algebra, start)
            for product in range(algebra.top - 1, start - 1, -1):
                if algebra.counts[product]:
                    _scale(algebra, start, 1 / abs(algebra.coefficients[product]))
                    break
            algebra.written[place] = write_terms(algebra, start, algebra.top - 1)
        else:
            algebra.written[place] = _write_sum(algebra, start)


@kernel
def _prepare(algebra: Algebra) -> None:
    tape = algebra.tape
    for place in range(tape.length - 1, -1, -1):
        constant = tape.codes[place] <= NUMBER and not tape.is_monomial[place]
        for side in range(3):
            constant &= algebra.is_constant[tape.arguments[place, side]]
        algebra.is_constant[place] = constant
    for place in range(1, tape.length):
        parent = tape.parents[place]
        code = tape.codes[parent]
        power = _power_of(algebra, parent)
        if code == MUL or code == DIV:  # noqa: SIM109
            if code == DIV and place != parent + 1:
                power = -1.0
            else:
                power = 1.0
        algebra.exponents[place] = algebra.exponents[parent] * power or 1.0


@kernel
def _rewrite(algebra: Algebra, drops_scaling: bool) -> int:
    tape = algebra.tape
    algebra.top = 0
    algebra.failed = False
    if algebra.is_constant[0]:
        return leaf_of(algebra.table, NUMBER, tape.lows[0])
    for place in range(tape.length - 1, -1, -1):
        if not algebra.is_constant[place]:
            _read(algebra, place)
    if drops_scaling:
        _take_constant(algebra, 0)
        _as_product(algebra, 0, SPARE)
        round_exponents(algebra, 0)
        root = write_product(algebra, 0, 1.0, algebra.is_loose)
    else:
        root = _write_sum(algebra, 0)
    return NONE if algebra.failed else root


@kernel
def simplified(algebra: Algebra, drops_scaling: bool) -> int:
    """The smallest form of the formula on the tape, or `NONE` if it is not finite or the language cannot write it.

    With `drops_scaling`, it is the formula up to a slope and an intercept.
    """
    if not survey(algebra.tape):
        return NONE
    _prepare(algebra)
    store = algebra.table.store
    best = NONE
    algebra.had_factor_sum = False
    is_quick = algebra.is_loose or algebra.tape.length > MAX_REGROUPED
    for way in range(3 if is_quick else 2 * drops_scaling, len(WAYS)):
        algebra.grouping, algebra.makes_one = WAYS[way]
        root = _rewrite(algebra, drops_scaling)
        if root and (not best or size_of(store, root) < size_of(store, best)):
            best = root
        if is_quick or not algebra.had_factor_sum:
            break
    return best
