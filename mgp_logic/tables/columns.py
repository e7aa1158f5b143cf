"""DataFrames, dictionaries and arrays as named columns of numbers."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from mgp_logic.compiled.arrays import Floats
from mgp_logic.errors import InputError, unknown

# Squares of larger numbers, summed over a table, could overflow.
MAX_MAGNITUDE = 1e100


def named_columns(table: Any, names: Sequence[str] | None = None, stem: str = "x") -> dict[str, Any]:
    """Columns under `names`, or under their own. Those of an array are `x0`, `x1`, ...; a lone `y` is `y`."""
    own: list[Any]
    if isinstance(table, Mapping) or hasattr(table, "columns"):
        own = list(table if isinstance(table, Mapping) else table.columns)
        columns = [np.asarray(table[name]) for name in own]
    else:
        try:
            array = np.asarray(table)
        except ValueError:
            raise InputError("the rows have different lengths; give each a value for every column") from None
        if array.ndim not in (1, 2):
            raise InputError(
                f"a table has one or two dimensions, and this {type(table).__name__} has {array.ndim}"
            )
        columns = [array] if array.ndim == 1 else list(array.T)
        own = [getattr(table, "name", None)] * len(columns)
    if names is None:
        unnamed = own in ([None] * len(own), list(range(len(own))))
        numbered = (
            [stem] if stem == "y" and len(own) == 1 else [f"{stem}{index}" for index in range(len(own))]
        )
        names = numbered if unnamed else own
    names = [names] if isinstance(names, str) else [str(name) for name in names]
    if len(names) != len(columns):
        raise InputError(f"there are {len(columns)} columns, and {len(names)} are expected: {names[:20]}")
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"two columns are named {repeated[0]!r}; rename one")
    if any(column.ndim != 1 or len(column) != len(columns[0]) for column in columns):
        raise InputError("every column must be a list of values, and as long as the others")
    return dict(zip(names, columns, strict=True))


def check_names(wanted: Iterable[str], columns: Mapping[str, Any]) -> None:
    for name in wanted:
        if name not in columns:
            raise InputError(unknown("column", name, columns))


def column_of_numbers(name: str, cells: Any) -> Floats:
    """A copy as floats. Rows are counted from 0 in messages, as Python counts them."""
    if cells.dtype.kind in "biuf":
        values = cells.astype(np.float64)
    elif cells.dtype.kind in "OUS":
        values = np.array([_number(cell) for cell in cells.tolist()], np.float64)
    else:
        raise InputError(f"the column {name!r} holds {cells.dtype} values; convert them to real numbers")
    if not (usable := np.abs(values) <= MAX_MAGNITUDE).all():
        row = int(np.argmin(usable))
        raise InputError(
            f"row {row}, column {name!r}: {str(cells[row])[:40]!r} is not a number within ±{MAX_MAGNITUDE:g}; "
            "fill it in, or drop the row or the column"
        )
    return np.asarray(values)


def _number(cell: Any) -> float:
    try:
        return float(cell)
    except (TypeError, ValueError, OverflowError):
        return np.nan
