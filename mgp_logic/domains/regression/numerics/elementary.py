"""exp, log and sin as polynomials without branches, good to a few units in the last place.

The C library's versions take one number at a time. Loops over these vectorise, and run several times faster.
"""

import math

import numpy as np

from mgp_logic.compiled.bits import float_bits
from mgp_logic.compiled.kernel import inlined

# Each pair sums to its constant, and the first part is short enough to multiply by a count exactly.
_LN2_HIGH = 0.6931471803691238
_LN2_LOW = 1.9082149292705877e-10
_PI_HIGH = 3.1415926534682512
_PI_LOW = 1.2154201013012384e-10
# Past this, the rounding of an angle shows in its sine.
MAX_ANGLE = 1e6

# Taylor coefficients, from the highest power down.
_EXP = tuple(1 / math.factorial(power) for power in range(12, -1, -1))
_SIN = tuple((-1) ** index / math.factorial(2 * index + 1) for index in range(10, -1, -1))
_ATANH = tuple(2 / (2 * index + 1) for index in range(9, -1, -1))


@inlined
def exponential(x: float) -> float:
    """NaN near overflow, so that a later division cannot hide it."""
    bounded = min(max(x, -708.0), 708.0)
    doublings = np.rint(bounded * (1 / math.log(2)))
    rest = bounded - doublings * _LN2_HIGH - doublings * _LN2_LOW
    total = 0.0
    for coefficient in _EXP:
        total = total * rest + coefficient
    # Adding 2**52 leaves a whole number in the low bits, from where it moves into the exponent.
    power = np.uint64(float_bits(doublings + (2.0**52 + 1023)) << np.uint64(52)).view(np.float64)
    if x <= 708:
        return float(total * power)
    return math.nan


@inlined
def logarithm(x: float) -> float:
    """Of the absolute value. NaN for zero."""
    size = abs(x)
    exponent = (np.int64(float_bits(size)) - np.int64(float_bits(math.sqrt(0.5)))) >> 52
    fraction = np.int64(np.int64(float_bits(size)) - (exponent << 52)).view(np.float64)
    ratio = (fraction - 1) / (fraction + 1)
    total = 0.0
    for coefficient in _ATANH:
        total = total * (ratio * ratio) + coefficient
    result = total * ratio + np.int32(exponent) * math.log(2)
    if (size > 1e-300) & (size < math.inf):
        return float(result)
    return math.nan


@inlined
def sine(x: float, half_turns: float) -> float:
    """sin(x + half_turns * pi), which is the cosine for one half."""
    turns = np.rint(x * (1 / math.pi) + half_turns)
    rest = x - (turns - half_turns) * _PI_HIGH - (turns - half_turns) * _PI_LOW
    total = 0.0
    for coefficient in _SIN:
        total = total * (rest * rest) + coefficient
    sign = 1 - 2 * (turns - 2 * np.floor(turns / 2))
    if abs(x) <= MAX_ANGLE:
        return float(sign * total * rest)
    return math.nan


@inlined
def raised(base: float, exponent: float) -> float:
    """NaN for a negative base unless the exponent is whole, and for zero unless it is positive."""
    size = exponential(exponent * logarithm(base))
    is_whole = exponent == np.floor(exponent)
    is_even = exponent / 2 == np.floor(exponent / 2)
    if (base > 0) | is_even:
        sign = 1.0
    elif is_whole:
        sign = -1.0
    else:
        sign = math.nan
    if (base == 0) & (exponent > 0):
        return 0.0
    return sign * size
