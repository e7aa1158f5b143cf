"""Rows that have a missing cell."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

import numpy as np
from numpy.typing import NDArray

from mgp_logic.errors import InputError
from mgp_logic.tables.columns import CellError, Column, is_absent


def _gaps_in(cells: Column) -> NDArray[np.bool_]:
    if cells.dtype.kind == "f":
        return np.asarray(np.isnan(cells))
    if cells.dtype.kind == "O":
        return np.array([is_absent(cell) for cell in cells.tolist()], np.bool_)
    return np.zeros(len(cells), np.bool_)


@contextmanager
def complete_rows(drops: bool, *tables: Mapping[str, Column]) -> Iterator[list[Mapping[str, Column]]]:
    """These tables of equal length, without the rows that any has a gap in. Unless it `drops`, those are refused.

    A fault that is found meanwhile is given its row in the whole table.
    """
    columns = [item for table in tables for item in table.items()]
    is_incomplete = np.zeros(len(columns[0][1]), np.bool_)
    for name, cells in columns:
        gaps = _gaps_in(cells)
        if len(gaps) and gaps.all():
            raise InputError(
                f"the column {name!r} is empty or missing (NaN) in every row; leave it out with --inputs"
            )
        is_incomplete |= gaps
    if not is_incomplete.any():
        yield list(tables)
        return
    if not drops:
        row = int(is_incomplete.argmax())
        name = next(name for name, cells in columns if _gaps_in(cells[row : row + 1])[0])
        count = np.count_nonzero(is_incomplete)
        raise CellError(
            row,
            name,
            f" is empty or missing (NaN), and {count:,} of the {len(is_incomplete):,} rows "
            f"{'is' if count == 1 else 'are'} incomplete; fill the gaps in, or leave such rows out with "
            "--drop-incomplete (in Python, drop_incomplete=True)",
        )
    kept = np.flatnonzero(~is_incomplete)
    if len(kept) < 2:
        raise InputError("fewer than two rows are complete; leave the emptiest columns out with --inputs")
    try:
        yield [{name: cells[kept] for name, cells in table.items()} for table in tables]
    except CellError as error:
        raise CellError(int(kept[error.row]), error.column, error.complaint) from None
