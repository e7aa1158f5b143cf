"""From a user's columns to rows that a search can take."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from mgp_logic.compiled.arrays import FloatTable
from mgp_logic.domains.regression.rows import MAX_FINAL_ROWS, Rows
from mgp_logic.errors import InputError
from mgp_logic.tables.columns import (
    Categories,
    CellError,
    Column,
    column_of_numbers,
    encode,
)

_WRONG_WEIGHTS = "give a weight for each row; none may be negative, and two must be above zero"


def numbers_of(table: Any, columns: Mapping[str, Any], categories: Categories, copy: bool) -> FloatTable:
    """A row per input."""
    are_floats = all(each.dtype == np.float64 and len(each) > MAX_FINAL_ROWS for each in columns.values())
    if copy or categories or not are_floats or np.shape(table)[1:] != (len(columns),):
        return encode(columns, categories)
    for name, cells in columns.items():
        column_of_numbers(name, cells)
    return np.asarray(table).T


def row_count(*tables: Mapping[str, Column]) -> int:
    """Of the inputs, the values and any weights."""
    rows, values, weights = (len(next(iter(table.values()), ())) for table in tables)
    if (tables[0] and rows != values) or values < 2:
        raise InputError(
            f"give a value per row, for at least two rows; there are {rows:,} rows and {values:,} values"
        )
    if tables[2] and weights != values:
        raise InputError(_WRONG_WEIGHTS)
    return values


def checked_rows(
    columns: FloatTable, targets: Mapping[str, Column], weighing: Mapping[str, Column], loss: object
) -> Rows:
    """Without those of no weight."""
    (output,) = targets
    values = column_of_numbers(output, targets[output]).copy()
    if loss == "relative" and not values.all():
        complaint = (
            " is 0, and no miss can be a share of that; use the loss poisson or auto, or delete the row"
        )
        raise CellError(int(np.argmin(values != 0)), output, complaint)
    if loss == "poisson" and values.min() < 0:
        raise CellError(
            int(np.argmax(values < 0)), output, " is negative, but the loss poisson is for counts"
        )
    if loss == "logistic" and not 0 <= values.min() <= values.max() <= 1:
        raise InputError(
            "the logistic loss needs values from 0 to 1; for other classes, use mgp.SymbolicClassifier"
        )
    if not weighing:
        return Rows(columns, values, None)
    weights = column_of_numbers("weights", weighing["weights"]).copy()
    if weights.min() < 0 or np.count_nonzero(weights) < 2:
        raise InputError(_WRONG_WEIGHTS)
    # For classes a weight counts rows, and no table has fewer rows than it shows.
    rows = Rows(columns, values, weights / min(weights[weights > 0].mean(), 1.0))
    if weights.all():
        return rows
    return rows.part(np.flatnonzero(weights))
