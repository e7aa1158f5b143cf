"""Sums over rows, linear scaling, and small systems of normal equations."""

import math

from mgp_logic.compiled.arrays import Floats, FloatTable
from mgp_logic.compiled.kernel import kernel, vector_kernel

# A column whose independent part has less than this share of its squared length is rounding noise.
DEPENDENT = 1e-13


@vector_kernel
def dot(first: Floats, second: Floats) -> float:
    total = 0.0
    for i in range(len(first)):
        total += first[i] * second[i]
    return total


@vector_kernel
def squared_error(values: Floats, target: Floats, slope: float, intercept: float) -> float:
    total = 0.0
    for i in range(len(values)):
        miss = slope * values[i] + intercept - target[i]
        total += miss * miss
    return total / len(values)


@vector_kernel
def _moments(values: Floats, target: Floats) -> tuple[float, float, float, float, float]:
    """Sums about the first row, which loses no digits to a large mean."""
    x0, y0 = values[0], target[0]
    sum_x = sum_y = sum_xx = sum_xy = sum_yy = 0.0
    for i in range(len(values)):
        x, y = values[i] - x0, target[i] - y0
        sum_x += x
        sum_y += y
        sum_xx += x * x
        sum_xy += x * y
        sum_yy += y * y
    return sum_x, sum_y, sum_xx, sum_xy, sum_yy


@kernel
def scale(values: Floats, target: Floats, scaling: bool) -> tuple[float, float, float]:
    """The slope and intercept that bring values closest to the target, and the mean squared error left."""
    if not scaling:
        return 1.0, 0.0, squared_error(values, target, 1.0, 0.0)
    count = len(values)
    sum_x, sum_y, sum_xx, sum_xy, sum_yy = _moments(values, target)
    if not sum_xx < math.inf:
        return math.nan, math.nan, math.nan
    mean_x, mean_y = values[0] + sum_x / count, target[0] + sum_y / count
    spread, shared = sum_xx - sum_x * (sum_x / count), sum_xy - sum_x * (sum_y / count)
    total = sum_yy - sum_y * (sum_y / count)
    slope = shared / spread if spread > 1e-22 * count * mean_x * mean_x + 1e-280 else 0.0
    intercept, left = mean_y - slope * mean_x, total - slope * shared
    if left > 1e-6 * total:
        return slope, intercept, left / count
    return slope, intercept, squared_error(values, target, slope, intercept)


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
