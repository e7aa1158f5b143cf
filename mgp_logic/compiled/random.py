"""Random streams whose whole state is one word, so that they are cheap to pass and to save."""

import hashlib

import numpy as np

from mgp_logic.compiled.arrays import Floats, Word
from mgp_logic.compiled.bits import mix
from mgp_logic.compiled.kernel import inlined, kernel
from mgp_logic.compiled.struct import Struct


class Stream(Struct):
    """A SplitMix64 generator. Streams of one seed and different labels are independent."""

    state: Word

    def __init__(self, seed: int, label: str = ""):
        self.state = int.from_bytes(hashlib.sha256(f"{seed} {label}".encode()).digest()[:8])

    def generator(self) -> "np.random.Generator":
        """A numpy generator seeded by this stream's next draw, for code outside kernels."""
        return np.random.default_rng(draw_word(self))


@kernel
def draw_word(stream: Stream) -> Word:
    stream.state += np.uint64(0x9E3779B97F4A7C15)
    return mix(stream.state)


@inlined
def draw_below(stream: Stream, bound: int) -> int:
    """An integer from 0 up to, but not including, a bound below 2**31."""
    return int(np.int64(draw_word(stream) >> np.uint64(32)) * bound >> 32)


@inlined
def draw_fraction(stream: Stream) -> float:
    return float(np.int64(draw_word(stream) >> np.uint64(11))) * 2.0**-53


@inlined
def draw_weighted(stream: Stream, cumulative: Floats) -> int:
    """An index, drawn by weights given as their running total, which must end above zero."""
    point = draw_fraction(stream) * cumulative[-1]
    low = 0
    span = len(cumulative)
    while span > 1:
        half = span >> 1
        low += half * (cumulative[low + half - 1] <= point)
        span -= half
    return low
