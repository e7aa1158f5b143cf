"""Bit counting and mixing, for kernels."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba.core import types
from numba.extending import intrinsic

from mgp_logic.compiled.arrays import Word
from mgp_logic.compiled.kernel import inlined


def _count_ones(_: Any, word: Any) -> Any:
    return types.int64(types.uint64), lambda context, builder, signature, values: builder.ctpop(values[0])


def _float_bits(_: Any, number: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.bitcast(values[0], context.get_value_type(types.uint64))

    return types.uint64(types.float64), generate


count_ones: Callable[[Word], int] = intrinsic(_count_ones)
float_bits: Callable[[float], Word] = intrinsic(_float_bits)


@inlined
def lowest_one(word: Word) -> int:
    """The position of the lowest set bit."""
    return count_ones(~word & (word - np.uint64(1)))


@inlined
def mix(word: Word) -> Word:
    """A bijection that spreads every bit over the word, with the constants of SplitMix64."""
    word = (word ^ (word >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    word = (word ^ (word >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return word ^ (word >> np.uint64(31))
