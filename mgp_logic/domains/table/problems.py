"""From a table of data to a problem: Boolean if it holds only 0 and 1, and otherwise regression."""

import inspect
import itertools
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mgp_logic.compiled.arrays import Floats
from mgp_logic.domains.boolean.problem import DEFAULT_GATES, TruthTable
from mgp_logic.domains.regression.functions import Functions
from mgp_logic.domains.regression.problem import Regression
from mgp_logic.errors import InputError, unknown
from mgp_logic.tables.columns import (
    Marks,
    choose_columns,
    column_of_numbers,
    encode,
    find_categories,
    find_column,
    find_columns,
    named_columns,
)
from mgp_logic.tables.gaps import complete_rows

MAX_BOOLEAN_INPUTS = 64


def table(
    data: Any,
    target: Any = None,
    *,
    inputs: Sequence[str] | None = None,
    categorical: Marks = (),
    functions: Functions | None = None,
    name: str = "table",
    drop_incomplete: bool = False,
    **settings: Any,
) -> TruthTable | Regression:
    """The problem of predicting one column of a table.

    >>> table({"a": [0, 0, 1], "b": [0, 1, 1], "both": [0, 0, 1]}, "both")
    <TruthTable table: 2 inputs, 1 outputs>

    Args:
        data: A DataFrame, a dictionary of columns or an array.
        target: A column's name (by default the last), or the values themselves.
        inputs: The columns to use; by default the rest.
        categorical: Columns that hold categories, though they look like numbers: names, positions or a mask.
        functions: What formulas are made of.
        name: What messages call the table.
        drop_incomplete: Whether to leave out the rows that have a missing cell.
        **settings: Those of `Regression`. Any of them makes the table a numeric one.
            Here `weights` may also be a column's name.

    Returns:
        A `TruthTable` if every cell is 0 or 1, and otherwise a `Regression`.

    Raises:
        InputError: If a column is unknown, or a cell is missing or of another kind than its column.
    """
    columns = named_columns(data)
    if isinstance(settings.get("weights"), str):
        settings["weights"] = columns.pop(find_column(settings["weights"], columns))
    if target is None or np.ndim(target) == 0:
        output, used = choose_columns(list(columns), None if target is None else str(target), inputs)
        values = columns[output]
    else:
        (output, values), *others = named_columns(target, stem="y").items()
        if others or len(values) != len(next(iter(columns.values()), ())):
            raise InputError("the target must be one column, with a value for each row")
        used = find_columns(inputs or columns, columns)
    known = inspect.signature(Regression).parameters.keys() - {"rows", "values", "output"}
    for key in settings.keys() - known:
        raise InputError(unknown("setting", key, known))
    columns = {each: columns[each] for each in used}
    rows = None
    if not settings:
        with complete_rows(drop_incomplete, columns, {output: values}) as (inputs_left, values_left):
            bits = column_of_numbers(output, values_left[output])
            numbers = (column_of_numbers(*each) for each in inputs_left.items())
            if not find_categories(inputs_left, categorical) and all(
                map(_holds_bits, itertools.chain([bits], numbers))
            ):
                rows = np.ascontiguousarray(encode(inputs_left, {}).T != 0)
    if rows is None:
        return Regression(
            columns,
            values,
            output=output,
            categorical=categorical,
            functions=functions,
            name=name,
            drop_incomplete=drop_incomplete,
            **settings,
        )
    if len(used) > MAX_BOOLEAN_INPUTS:
        raise InputError(f"a Boolean table has at most {MAX_BOOLEAN_INPUTS} inputs, not {len(used):,}")
    gates: Any = DEFAULT_GATES if functions is None else functions
    return _boolean(rows, bits != 0, used, output, gates, name)


def _holds_bits(values: Floats) -> bool:
    return len(values) > 0 and bool(((values == 0) | (values == 1)).all())


def _boolean(
    rows: NDArray[np.bool_],
    values: NDArray[np.bool_],
    inputs: list[str],
    output: str,
    functions: Sequence[str],
    name: str,
) -> TruthTable:
    """Each distinct row once, with the value that most of its copies have: no formula can do better."""
    keys = rows.astype(np.uint64) @ (np.uint64(1) << np.arange(len(inputs), dtype=np.uint64))
    _, firsts, groups, copies = np.unique(keys, return_index=True, return_inverse=True, return_counts=True)
    ones = np.bincount(groups, values).astype(np.int64)
    outvoted = np.minimum(ones, copies - ones)
    if outvoted.any():
        example = rows[firsts[np.argmax(outvoted > 0)]]
        shown = ", ".join(f"{each}={bit:d}" for each, bit in zip(inputs, example.tolist(), strict=True))
        warnings.warn(
            f"{name}: contradictory rows give {output!r} both values for {np.count_nonzero(outvoted):,} of the "
            f"input combinations, such as {shown}. Each takes its commoner value, so any formula gets at least "
            f"{outvoted.sum():,} of the {len(rows):,} rows wrong.",
            stacklevel=3,
        )
    return TruthTable(
        rows[firsts],
        2 * ones > copies,
        2 * ones != copies,
        inputs=inputs,
        outputs=[output],
        functions=functions,
        name=name,
        contradictions=int(outvoted.sum()),
    )
