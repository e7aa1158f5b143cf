"""What a finished formula is charged for: its constants, its terms and the nodes outside its linear part."""

import math
from typing import NamedTuple

from mgp_logic.compiled.kernel import kernel
from mgp_logic.domains.regression.functions import (
    ACOS,
    ADD,
    ASIN,
    COS,
    DIV,
    EXP,
    FIRST_COLUMN,
    MUL,
    NEG,
    NUMBER,
    POW,
    SIN,
    SUB,
    TAN,
)
from mgp_logic.domains.regression.numerics.dimensions import count_clashes
from mgp_logic.domains.regression.numerics.tape import SPARE, Tape, counts_from_origin, end_of, survey

USUAL_CANCELLATION = 10.0
USUAL_EXPONENT = 40.0
MAX_ROUND_EXPONENT = 12
CURVE_DIGITS = 4.0
ANGLE_DIGITS = 12.0


class Complexity(NamedTuple):
    """A formula is a sum of a linear part and other terms. Constants count if they were fitted."""

    intercepts: float  # one of 1 counts for a little less
    coefficients: int  # of the terms of that sum
    bare_terms: int  # linear ones without a coefficient
    other_nodes: int
    other_constants: int
    cancelled_digits: float = 0.0
    unit_clashes: int = 0


def complexity_of(tape: Tape) -> Complexity:
    """Count the parts of the formula that the tape holds."""
    codes = tape.codes[: tape.length].tolist()
    parents = tape.parents[: tape.length].tolist()
    numbers = tape.numbers[: tape.length].tolist()
    arguments = tape.arguments[: tape.length, :2].tolist()
    intercepts = 0.0
    coefficients = 0
    bare_terms = 0
    other_nodes = 0
    other_constants = 0
    # Whether a place is linear, and whether it is a factor of one of the sum's terms.
    is_linear = {SPARE: True}
    is_factor = {SPARE: True}
    distances = [place for place, code in enumerate(codes) if code == SUB and counts_from_origin(tape, place)]
    for place, code in enumerate(codes):
        if place - 1 in distances or place - 2 in distances:
            continue
        parent = parents[place]
        above = codes[parent] if place else ADD
        scales = code == MUL and NUMBER in (codes[each] for each in arguments[place])
        is_leaf = code >= NUMBER or place in distances
        is_linear[place] = is_linear[parent] and (scales or is_leaf or code in (ADD, SUB, NEG))
        is_factor[place] = is_linear[parent] or (is_factor[parent] and above in (MUL, DIV))
        is_exponent = above == POW and place > parent + 1
        is_term = is_linear[place] and above != MUL
        if code == NUMBER and not _is_round(numbers[place], is_exponent):
            if is_term:
                intercepts += 1
            elif is_factor[place]:
                coefficients += 1
            else:
                other_constants += 1
        elif is_term and code == NUMBER:
            intercepts += 0.75
        elif is_term and is_leaf:
            bare_terms += 1
        # A coefficient costs the same wherever it stands in its product.
        is_coefficient = is_factor[place] and (scales or (code == NUMBER and above == MUL))
        if not (is_linear[place] or is_coefficient):
            other_nodes += 1
        # A wave can mimic any curve for a while, and then turns back.
        if code in (SIN, COS, ASIN, ACOS):
            other_nodes += 1
    clashes = count_clashes(tape) if len(tape.table.dimensions) else 0
    return Complexity(
        intercepts, coefficients, bare_terms, other_nodes, other_constants, _cancelled_digits(tape), clashes
    )


@kernel
def _digits_lost_far_from_zero(tape: Tape, place: int) -> float:
    """For an input such as a date, under a function. In an angle, the last digits of its factor would be the phase."""
    above = tape.parents[place]
    is_shifted = place > 0 and tape.codes[above] <= SUB and end_of(tape, above) == above + 3
    if math.isnan(tape.table.origins[tape.codes[place] - FIRST_COLUMN]) or is_shifted:
        return 0.0
    digits = 0.0
    while place:
        parent = tape.parents[place]
        code = tape.codes[parent]
        if SIN <= code <= TAN:
            return ANGLE_DIGITS
        if code >= POW or (code == DIV and place > parent + 1):
            digits = CURVE_DIGITS
        place = parent
    return digits


@kernel
def _cancelled_digits(tape: Tape) -> float:
    """Beyond the usual: where large parts make a small sum, an input is far from zero, or an exponential is giant."""
    if not survey(tape):
        return 0.0
    digits = 0.0
    for place in range(tape.length):
        code = tape.codes[place]
        size = tape.magnitudes[place + 1]
        excess = 0.0
        # An input less a constant, as in `t - 1987.3`, is how people write it.
        if code <= SUB and end_of(tape, place) > place + 3:
            excess = math.log10(size / (USUAL_CANCELLATION * tape.magnitudes[place] + 1e-300) + 1e-300)
        elif code >= FIRST_COLUMN:
            excess = _digits_lost_far_from_zero(tape, place)
        elif code == EXP:
            excess = (size - USUAL_EXPONENT) / USUAL_EXPONENT
        digits += min(max(excess, 0.0), 16.0)
    return digits


def _is_round(number: float, is_exponent: bool) -> bool:
    if is_exponent:
        return 2 * number % 1 == 0 and abs(number) <= MAX_ROUND_EXPONENT
    return abs(number) in (0, 1)
