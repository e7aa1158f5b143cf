"""Sums over rows, and small systems of normal equations."""

import math

import numpy as np

from mgp_logic.compiled.arrays import Floats, FloatTable
from mgp_logic.compiled.kernel import inlined, kernel, vector_kernel

# A column whose independent part has less than this share of its squared length is rounding noise.
DEPENDENT = 1e-13
_LARGEST = 2**63 - 1


@vector_kernel
def dot(first: Floats, second: Floats) -> float:
    total = 0.0
    for i in range(len(first)):
        total += first[i] * second[i]
    return total


@kernel
def extent(values: Floats) -> tuple[float, float, float]:
    """The least value, the greatest, and the mean magnitude."""
    # Whole numbers in the order of the floats, since the least of floats does not vectorise.
    bits = values.view(np.int64)
    low = _LARGEST
    high = -_LARGEST
    for i in range(len(values)):
        key = bits[i] ^ ((bits[i] >> 63) & _LARGEST)
        low = min(low, key)
        high = max(high, key)
    return _from_key(low), _from_key(high), _total_magnitude(values) / len(values)


@inlined
def _from_key(key: int) -> float:
    return float(np.int64(key ^ ((key >> 63) & _LARGEST)).view(np.float64))


@vector_kernel
def _total_magnitude(values: Floats) -> float:
    total = 0.0
    for i in range(len(values)):
        total += abs(values[i])
    return total


@kernel
def solve(products: FloatTable, count: int, undamped: int, damping: float, solution: Floats) -> float:
    """Regress column `count` on those before it, and return the sum of squares that they leave.

    The upper triangle of `products` holds the columns' dot products, and is used up. A column that depends
    on earlier ones gets 0. Damping shortens the steps of those after the first `undamped`.
    """
    for column in range(count):
        solution[column] = DEPENDENT * products[column, column]
    for column in range(count):
        if column == undamped:
            for later in range(column, count):
                products[later, later] *= 1 + damping
        if not products[column, column] > solution[column]:
            products[column, column] = math.inf
            continue
        for row in range(column + 1, count + 1):
            factor = products[column, row] / products[column, column]
            for later in range(row, count + 1):
                products[row, later] -= factor * products[column, later]
    for column in range(count - 1, -1, -1):
        total = products[column, count]
        for later in range(column + 1, count):
            total -= products[column, later] * solution[later]
        solution[column] = total / products[column, column]
    return float(products[count, count])
