"""Bit counting, mixing and prefetching, for kernels."""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import intrinsic

from mgp_logic.compiled.arrays import Word
from mgp_logic.compiled.kernel import inlined


def _count_ones(_: Any, word: Any) -> Any:
    return types.int64(types.uint64), lambda context, builder, signature, values: builder.ctpop(values[0])


def _float_bits(_: Any, number: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.bitcast(values[0], context.get_value_type(types.uint64))

    return types.uint64(types.float64), generate


def _prefetch(_: Any, array: Any, row: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        held = context.make_array(array)(context, builder, values[0])
        offset = builder.mul(values[1], builder.extract_value(held.strides, 0))
        address = builder.gep(builder.bitcast(held.data, cgutils.voidptr_t), [offset])
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        # For reading, into every level of the cache, as data.
        builder.call(function, [address, *map(cgutils.int32_t, (0, 3, 1))])
        return context.get_dummy_value()

    return types.none(array, types.int64), generate


# Start loading a row of an array into the processor's cache.
prefetch: Callable[[Any, int], None] = intrinsic(_prefetch)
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
