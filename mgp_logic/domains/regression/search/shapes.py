"""Random functions of a row of values, as `f(a*x + b)` with constants that suit the row's range in any units."""

import math

import numpy as np

from mgp_logic.compiled.arrays import Floats, FloatTable, Ints
from mgp_logic.compiled.kernel import kernel
from mgp_logic.compiled.random import Stream, draw_below, draw_fraction
from mgp_logic.compiled.struct import Struct
from mgp_logic.domains.regression.functions import (
    ABS,
    ACOS,
    ADD,
    ASIN,
    COS,
    DIV,
    EXP,
    IF,
    LOG,
    MAX,
    MIN,
    MUL,
    NEG,
    NUMBER,
    POW,
    SIN,
    SQRT,
    SQUARE,
    TAN,
)
from mgp_logic.domains.regression.numerics.least_squares import extent
from mgp_logic.domains.regression.numerics.table import Table, apply, has, leaf_of, node_of, triple_of
from mgp_logic.domains.regression.numerics.tape import PADDED
from mgp_logic.terms.store import NONE

# How much an argument may change from the least row to the greatest.
MAX_GROWTH = 8.0
USUAL_ANGLE = 60.0
MAX_ANGLE = 400.0
MAX_STEEPNESS = 8.0
# A singularity lies outside the rows' range, by between these multiples of it.
NEAREST_POLE = 0.02
FURTHEST_POLE = 3.0
# A third of the shapes are two functions, the inner first: a sigmoid, a bell, a peak or a hyperbola.
PAIRS = ((EXP, DIV), (EXP, DIV), (SQUARE, EXP), (SQUARE, DIV), (SQUARE, SQRT))


class Shapes(Struct):
    table: Table
    codes: Ints  # to draw from
    arguments: FloatTable

    def __init__(self, table: Table):
        self.table = table
        self.arguments = np.zeros((3, PADDED))
        offered = np.flatnonzero(table.symbol_of_code[:NUMBER] >= 0).tolist()
        codes = [code for code in offered if code >= DIV and code != NEG]
        # Reciprocals, exponentials and logarithms are what laws most often have.
        self.codes = np.array(codes + [code for code in codes if code in (DIV, EXP, LOG)], np.int32)


@kernel
def draw_between(stream: Stream, low: float, high: float) -> float:
    """Evenly on a scale of logarithms."""
    return float(low * (high / low) ** draw_fraction(stream))


@kernel
def linear_of(table: Table, node: int, factor: float, offset: float) -> int:
    """`factor * node + offset`, or as much of that as the language can write."""
    if factor != 1 and has(table, NUMBER) and has(table, MUL):
        node = node_of(table, MUL, leaf_of(table, NUMBER, factor), node)
    if offset != 0 and has(table, NUMBER) and has(table, ADD):
        node = node_of(table, ADD, node, leaf_of(table, NUMBER, offset))
    return node


@kernel
def _draw_line(stream: Stream, code: int, low: float, high: float, rows: int) -> tuple[float, float]:
    span = high - low
    largest = max(-low, high)
    within = low + (high - low) * draw_fraction(stream)
    sign = 1.0 - 2 * draw_below(stream, 2)
    is_plain = draw_below(stream, 5) < 2
    if code == EXP:
        return sign * min(draw_between(stream, 0.3, MAX_GROWTH) / span, 100 / largest), 0.0
    if code == SIN or code == COS:  # noqa: SIM109
        angle = draw_between(stream, 0.7, min(USUAL_ANGLE, 2.0 + rows))
        if rows > USUAL_ANGLE and not draw_below(stream, 4):
            angle = draw_between(stream, USUAL_ANGLE / 2, MAX_ANGLE)
        return angle / span, 0.0 if is_plain else math.pi * draw_fraction(stream)
    if code == DIV or code == POW or code == SQRT or code == LOG:  # noqa: SIM109
        margin = span * draw_between(stream, NEAREST_POLE, FURTHEST_POLE)
        if low > 0 and not draw_below(stream, 4):
            # Laws have `u - 1`, `1 - u` and `1 + u`, above all where u is an exponential.
            if low > 1 or high < 1:
                return math.copysign(1, low - 1), -math.copysign(1, low - 1)
            return 1.0, 1.0
        if is_plain and low >= 0:
            return (1.0, 0.0)
        return (sign, margin + (high if sign < 0 else -low))
    if code == ASIN or code == ACOS:  # noqa: SIM109
        reach = 1 - draw_between(stream, 0.002, 0.5)
        if is_plain or draw_below(stream, 2):
            return reach / largest, 0.0
        return 2 * reach / span, -reach * (low + high) / span
    if code == MIN or code == MAX:  # noqa: SIM109
        return 1.0, 0.0
    if code == SQUARE or code == ABS or code == IF:  # noqa: SIM109
        return 1.0, 0.0 if is_plain and code != IF else -within
    if code == TAN or is_plain:
        return draw_between(stream, 0.4, 1.5 if code == TAN else 4.0) / largest, 0.0
    steepness = draw_between(stream, 1.0, MAX_STEEPNESS) / span
    return steepness, -steepness * within


@kernel
def _wrap(shapes: Shapes, stream: Stream, code: int, node: int, values: Floats, out: Floats) -> int:
    table = shapes.table
    low, high, _ = extent(values)
    if not (has(table, code) and has(table, NUMBER) and has(table, MUL) and has(table, ADD) and low < high):
        return NONE
    factor, offset = _draw_line(stream, code, low, high, len(values))
    second = low + (high - low) * draw_fraction(stream)
    if code == POW:
        second = 6 * draw_fraction(stream) - 2.5
    second = 1.0 if code == DIV or code == IF else second  # noqa: SIM109
    inside = shapes.arguments[0]
    other = shapes.arguments[1]
    zeros = shapes.arguments[2]
    for i in range(len(values)):
        inside[i] = factor * values[i] + offset
        other[i] = second
    line = linear_of(table, node, factor, offset)
    constant = leaf_of(table, NUMBER, second)
    if code == DIV:
        apply(table, code, other, inside, zeros, out)
        return node_of(table, code, constant, line)
    apply(table, code, inside, other, zeros, out)
    return triple_of(table, code, line, constant, leaf_of(table, NUMBER, 0.0))


@kernel
def draw_shape(shapes: Shapes, stream: Stream, node: int, values: Floats, out: Floats) -> int:
    """A random function of the node, or `NONE`. Its values go to `out`."""
    if not len(shapes.codes):
        return NONE
    if draw_below(stream, 3):
        return _wrap(shapes, stream, shapes.codes[draw_below(stream, len(shapes.codes))], node, values, out)
    inner, outer = PAIRS[draw_below(stream, len(PAIRS))]
    node = _wrap(shapes, stream, inner, node, values, out)
    if node:
        return _wrap(shapes, stream, outer, node, out, out)
    return NONE
