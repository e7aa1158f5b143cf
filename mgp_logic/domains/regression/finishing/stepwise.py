"""Stepwise regression: which of some columns a linear model should use."""

import numpy as np

from mgp_logic.compiled.arrays import Floats, FloatTable

# A column with less than this share of its variance to itself adds nothing.
_DEPENDENT = 1e-9


def stepwise(
    columns: FloatTable, target: Floats, weights: Floats | None, prices: Floats, sizes: Floats, max_size: int
) -> tuple[Floats, float]:
    """The coefficients and the intercept. A column must lower the log of the squared error by its price.

    Columns enter for as long as any fits, since two may only help together, and the weakest then leave.
    """
    table = np.vstack([columns, target])
    means = np.average(table, axis=1, weights=weights)
    table = table - means[:, None]
    if weights is not None:
        table *= np.sqrt(weights / weights.max())
    scales = np.abs(table).max(axis=1)
    table /= np.where(scales > 0, scales, np.inf)[:, None]
    products = table @ table.T
    variances = products.diagonal().copy()
    used = np.zeros(len(columns), np.bool_)

    def changes() -> Floats:
        """In the log of the squared error, if each column entered or left."""
        pivots = products.diagonal()[:-1]
        error = max(products[-1, -1], 1e-15 * variances[-1], 1e-300)
        with np.errstate(all="ignore"):
            return np.asarray(np.log(np.maximum(1 - products[-1, :-1] ** 2 / pivots / error, 1e-30)))

    def sweep(column: int) -> None:
        row = products[column].copy()
        pivot = products[column, column]
        products[:] -= np.outer(row, row) / pivot
        row /= abs(pivot)
        products[column] = row
        products[:, column] = row
        products[column, column] = -1 / pivot
        used[column] = not used[column]

    # With more columns than rows, some choice of them would fit anything.
    if len(columns) < len(target) - 1:
        most = len(columns)
    else:
        most = max(1, len(target) // 3)
    while used.sum() < most and products[-1, -1] > 1e-14 * variances[-1]:
        is_independent = products.diagonal()[:-1] > _DEPENDENT * variances[:-1]
        fits = is_independent & (sizes + sizes @ used <= max_size)
        if not fits.any():
            break
        sweep(int(np.argmin(np.where(fits, changes() + prices, np.inf))))
    while used.any():
        margins = np.where(used, changes() - prices, np.inf)
        if not margins.min() < 0:
            break
        sweep(int(np.argmin(margins)))
    coefficients = np.zeros(len(columns))
    coefficients[used] = products[-1, :-1][used] * scales[-1] / scales[:-1][used]
    return coefficients, float(means[-1] - coefficients @ means[:-1])
