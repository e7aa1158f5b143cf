"""The functions that formulas are made of, applied to whole rows of values, and their derivatives."""

import math
from collections.abc import Sequence

import numpy as np

from mgp_logic.compiled.arrays import Floats, Ints
from mgp_logic.compiled.kernel import kernel
from mgp_logic.domains.regression.elementary import exponential, logarithm, sine
from mgp_logic.terms.term import Symbol

_BINARY = ("add", "sub", "mul", "div", "min", "max")
_UNARY = ("neg", "square", "sqrt", "exp", "log", "sin", "cos", "tanh", "abs")
FUNCTIONS = (*(Symbol(name, 2) for name in _BINARY), *(Symbol(name, 1) for name in _UNARY))
# A node's code is its function's position, or NUMBER, or FIRST_COLUMN plus its input's position.
ADD, SUB, MUL, DIV, MIN, MAX, NEG, SQUARE, SQRT, EXP, LOG, SIN, COS, TANH, ABS = range(len(FUNCTIONS))
NUMBER, FIRST_COLUMN = len(FUNCTIONS), len(FUNCTIONS) + 1


def codes_of(symbols: Sequence[Symbol], inputs: Sequence[Symbol | None]) -> Ints:
    codes = {symbol: code for code, symbol in enumerate((*FUNCTIONS, None, *inputs))}
    return np.array([NUMBER if symbol.valued else codes[symbol] for symbol in symbols], np.int32)


@kernel
def apply(code: int, a: Floats, b: Floats, out: Floats) -> None:
    """Where a function is undefined the value is NaN, and every function passes NaN on."""
    count = len(out)
    if code == ADD:
        for i in range(count):
            out[i] = a[i] + b[i]
    elif code == SUB:
        for i in range(count):
            out[i] = a[i] - b[i]
    elif code == MUL:
        for i in range(count):
            out[i] = a[i] * b[i]
    elif code == DIV:
        for i in range(count):
            quotient = a[i] / b[i]
            out[i] = quotient if b[i] != 0 else math.nan
    elif code <= MAX:
        sign = 1.0 if code == MAX else -1.0
        for i in range(count):
            out[i] = (a[i] if sign * a[i] > sign * b[i] else b[i]) + 0 * (a[i] + b[i])
    elif code == NEG:
        for i in range(count):
            out[i] = -a[i]
    elif code == SQUARE:
        for i in range(count):
            out[i] = a[i] * a[i]
    elif code == SQRT:
        for i in range(count):
            out[i] = math.sqrt(abs(a[i]))
    elif code == EXP:
        for i in range(count):
            out[i] = exponential(a[i])
    elif code == LOG:
        for i in range(count):
            out[i] = logarithm(a[i])
    elif code <= COS:
        half_turns = 0.5 * (code == COS)
        for i in range(count):
            out[i] = sine(a[i], half_turns)
    elif code == TANH:
        for i in range(count):
            out[i] = math.tanh(a[i])
    else:
        for i in range(count):
            out[i] = abs(a[i])


@kernel
def chain(code: int, a: Floats, b: Floats, out: Floats, slope: Floats, to_a: Floats, to_b: Floats) -> None:
    """Given the root's slope in a node's value `out`, write its slopes in the node's arguments."""
    count = len(out)
    if code <= SUB or code == NEG:
        first, second = (-1.0 if code == NEG else 1.0), (-1.0 if code == SUB else 1.0)
        for i in range(count):
            to_a[i], to_b[i] = first * slope[i], second * slope[i]
    elif code == MUL:
        for i in range(count):
            to_a[i], to_b[i] = slope[i] * b[i], slope[i] * a[i]
    elif code == DIV:
        for i in range(count):
            part = slope[i] / b[i]
            to_a[i], to_b[i] = part, -part * out[i]
    elif code <= MAX:
        for i in range(count):
            to_a[i], to_b[i] = slope[i] * (out[i] == a[i]), slope[i] * (out[i] != a[i])
    elif code == SQUARE:
        for i in range(count):
            to_a[i] = 2 * slope[i] * a[i]
    elif code == SQRT or code == ABS:  # noqa: SIM109
        power = 0.5 if code == SQRT else 1.0
        for i in range(count):
            part = power * slope[i] * out[i] / a[i]
            to_a[i] = part if a[i] != 0 else 0.0
    elif code == EXP:
        for i in range(count):
            to_a[i] = slope[i] * out[i]
    elif code == LOG:
        for i in range(count):
            to_a[i] = slope[i] / a[i]
    elif code <= COS:
        half_turns = 0.5 + 0.5 * (code == COS)
        for i in range(count):
            to_a[i] = slope[i] * sine(a[i], half_turns)
    else:
        for i in range(count):
            to_a[i] = slope[i] * (1 - out[i] * out[i])


@kernel
def changes_sign(values: Floats) -> bool:
    positive = 0
    for i in range(len(values)):
        positive += values[i] > 0
    return 0 < positive < len(values)
