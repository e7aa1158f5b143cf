"""DataFrames, dictionaries and arrays as named columns of numbers or of categories."""

import numbers
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mgp_logic.compiled.arrays import Floats, FloatTable
from mgp_logic.errors import InputError, unknown
from mgp_logic.tables.cells import is_missing, is_number, is_quantity, truth_words

# Products of a few larger numbers would overflow.
MAX_MAGNITUDE = 1e100
MAX_CATEGORIES = 200
Column = NDArray[Any]
Categories = Mapping[str, Sequence[str]]
# Some of a table's columns, by their names or positions, or as a truth value for each column.
Marks = str | int | Iterable[Any] | None
_LABELLED = re.compile(r"([^\[(]*[^\[(\s])(?:\s*\[(?![02-9]\d*\])([^\[\]]+)\]|\s+\((.+)\))")
# Three zeros may be thousands.
_WHOLE = re.compile(r"(-?[0-9]+)[.,](?:00?|0{4,})")


class CellError(InputError):
    """A fault in one cell. Rows are counted from 0, as Python counts them; a file's reader names the line."""

    def __init__(self, row: int, column: str, complaint: str):
        super().__init__(f"row {row}, column {column!r}{complaint}")
        self.row = row
        self.column = column
        self.complaint = complaint

    def __reduce__(self) -> Any:
        return CellError, (self.row, self.column, self.complaint)


def plain_cells(table: Any) -> Any:
    """Arrow's and structured data as pandas', with NaN under any mask. numpy would lose what they mark."""
    if isinstance(table, np.ndarray) and table.dtype.names:
        import pandas as pd

        if any(table[name].ndim != 1 or table[name].dtype.names for name in table.dtype.names):
            raise InputError("each field of a structured array must hold one value for each row")
        return pd.DataFrame({name: plain_cells(table[name]) for name in table.dtype.names})
    if isinstance(table, np.ma.MaskedArray):
        if not np.ma.is_masked(table):
            return table.data
        return np.where(table.mask, np.nan, table.data.astype(object))
    if not type(table).__module__.startswith("pyarrow"):
        return table
    frame = table.to_pandas()
    # A named index is a column, as it is in CSV.
    named = [name for name in frame.index.names if name is not None and name not in frame]
    if named:
        return frame.reset_index(named)
    return frame


def named_columns(table: Any, names: Sequence[str] | None = None, stem: str = "x") -> dict[str, Column]:
    """Columns under `names`, or under their own. Those of an array are `x0`, `x1`, ...; a lone `y` is `y`."""
    own: list[Any]
    table = plain_cells(table)
    if isinstance(table, Mapping) or hasattr(table, "columns"):
        own = list(table if isinstance(table, Mapping) else table.columns)
        columns = [_as_array(table[name]) for name in own]
    else:
        array = _as_array(table)
        if array.ndim not in (1, 2):
            raise InputError(
                f"a table has one or two dimensions, and this {type(table).__name__} has {array.ndim}"
            )
        if array.ndim == 1:
            columns = [array]
        else:
            columns = list(array.T)
        own = [getattr(table, "name", None)] * len(columns)
    if names is None:
        unnamed = own in ([None] * len(own), list(range(len(own))))
        if stem == "y" and len(own) == 1:
            numbered = [stem]
        else:
            numbered = [f"{stem}{index}" for index in range(len(own))]
        names = numbered if unnamed else own
    if isinstance(names, str):
        names = [names]
    else:
        names = [str(name) for name in names]
    if len(names) != len(columns):
        raise InputError(f"there are {len(columns)} columns, and {len(names)} are expected: {names[:20]}")
    check_distinct(names)
    if any(column.ndim != 1 or len(column) != len(columns[0]) for column in columns):
        raise InputError("every column must be a list of values, and as long as the others")
    return dict(zip(names, columns, strict=True))


def _as_array(cells: Any) -> Column:
    cells = plain_cells(cells)
    if str(getattr(cells, "dtype", "")) == "category":
        # The type of the array says that it holds categories, and which ones were declared.
        declared = np.dtype(object, metadata={"categories": np.asarray(cells.dtype.categories, object)})
        return as_categories(np.asarray(cells, object)).view(declared)
    try:
        array = np.asarray(cells)
    except ValueError:
        raise InputError("the rows have different lengths; give each a value for every column") from None
    # numpy would turn the numbers in a list that also holds text into text.
    if array.dtype.kind == "U":
        return np.asarray(cells, object)
    return array


def check_distinct(names: Iterable[str]) -> None:
    repeated = [name for name, count in Counter(names).items() if count > 1]
    if repeated:
        raise InputError(f"two columns are named {repeated[0]!r}; rename one")


def find_columns(wanted: str | Iterable[Any], names: Collection[str]) -> list[str]:
    """The names as the table spells them, from a list or from text with commas. Letter case may differ."""
    if isinstance(wanted, str):
        if wanted in names:
            wanted = [wanted]
        else:
            wanted = wanted.split(",")
    return list(dict.fromkeys(find_labelled(str(each), names) for each in wanted))


def choose_columns(
    names: Sequence[str], target: str | None, inputs: Sequence[str] | None
) -> tuple[str, list[str]]:
    """The output's and the inputs' names as the table spells them."""
    if len(names) < 2:
        raise InputError("a table needs a column to predict and at least one other")
    if target is None:
        output = names[-1]
    else:
        output = find_labelled(target, names)
    if inputs is None:
        return output, [name for name in names if name != output]
    used = find_columns(inputs, names)
    if output in used or not used:
        raise InputError(f"the inputs must be one or more columns other than the target, {output!r}")
    return output, used


def marked_columns(marks: Marks, names: Sequence[str]) -> list[str]:
    """The names that are meant. A whole number is a position, unless a column has it as its name."""
    if marks is None:
        return []
    if isinstance(marks, str):
        return find_columns(marks, names)
    listed = [marks]
    if isinstance(marks, Iterable):
        listed = list(marks)
    if any(isinstance(each, bool | np.bool_) for each in listed):
        if len(listed) != len(names) or not all(isinstance(each, bool | np.bool_) for each in listed):
            raise InputError(f"a mask of columns has True or False for each of the {len(names)} inputs")
        return [name for name, is_marked in zip(names, listed, strict=True) if is_marked]
    positions: dict[Any, str] = {place: name for place, name in enumerate(names) if str(place) not in names}
    return find_columns([positions.get(each, each) for each in listed], names)


def find_column(wanted: str, names: Collection[str]) -> str:
    if wanted in names:
        return wanted
    alike = [name for name in names if name.strip().casefold() == wanted.strip().casefold()]
    stem, unit = split_unit(wanted)
    others = [name for name in names if unit and split_unit(name)[0] == stem]
    if others and not alike:
        raise InputError(
            f"the column {wanted!r} is needed, and the table has {others[0]!r}. Nothing is converted, "
            "so give it in that unit and under that name"
        )
    if len(alike) != 1:
        raise InputError(unknown("column", wanted, names))
    return alike[0]


def split_unit(name: str) -> tuple[str, str | None]:
    """A column's name without the brackets at its end, and what they hold.

    >>> split_unit("heat (J/(kg K))"), split_unit("mass[kg]"), split_unit("x[0]"), split_unit("log(m)")
    (('heat', 'J/(kg K)'), ('mass', 'kg'), ('x[0]', None), ('log(m)', None))
    """
    parts = _LABELLED.fullmatch(name)
    if parts:
        return parts[1], parts[2] or parts[3]
    return name, None


def find_labelled(wanted: str, names: Collection[str]) -> str:
    """As `find_column`, but the unit in a name may be left out."""
    stems = [name for name in names if split_unit(name)[0].casefold() == wanted.strip().casefold()]
    if len(stems) == 1 and wanted not in names:
        return stems[0]
    return find_column(wanted, names)


def as_categories(cells: Column) -> Column:
    """The cells as categories, with None for those that are missing."""
    listed = cells.tolist()
    known = {cell: None if is_absent(cell) else _spelt(cell) for cell in set(listed)}
    return np.array([known[cell] for cell in listed], object)


def _spelt(cell: Any) -> str:
    """A whole number is one category however it is written, as a gap in its column turns 2 into 2.0."""
    text = unicodedata.normalize("NFC", str(cell).strip())
    whole = _WHOLE.fullmatch(text)
    if whole:
        return whole[1]
    return text


def is_absent(cell: Any) -> bool:
    """In memory, only empty text is missing: `NA` may be a region."""
    if isinstance(cell, str):
        return not cell.strip()
    return cell is None or is_missing(str(cell))


def column_of_numbers(name: str, cells: Column) -> Floats:
    """The cells as floats, without a copy if they are that already. A column of true and false is 1 and 0."""
    if cells.dtype.kind in "biuf":
        values = np.asarray(cells, np.float64)
    elif cells.dtype.kind != "O":
        raise InputError(f"the column {name!r} holds {cells.dtype} values; convert them to real numbers")
    elif pair := truth_words(cell for cell in set(map(str, cells)) if not is_missing(cell)):
        known = dict(zip(pair, (0.0, 1.0), strict=True))
        values = np.array([known.get(str(cell).strip().lower(), np.nan) for cell in cells])
    else:
        values = np.array([_number(cell) for cell in cells], np.float64)
    usable = np.abs(values) <= MAX_MAGNITUDE
    if not usable.all():
        row = int(np.argmin(usable))
        raise CellError(row, name, complaint_about(cells[row]))
    return values


def _number(cell: Any) -> float:
    try:
        if isinstance(cell, str | bytes):
            return np.nan
        return float(cell)
    except (TypeError, ValueError, OverflowError):
        return np.nan


def complaint_about(cell: Any) -> str:
    """Why the cell cannot serve as a number."""
    text = _spelt(cell)[:40]
    if cell is None:
        return " is empty or marked as missing; fill it in, or delete the row"
    if is_missing(text):
        if text:
            state = f"is missing ({'NaN' if text == 'nan' else text})"
        else:
            state = "is empty"
        return f" {state}; fill it in, or delete the row"
    if isinstance(cell, numbers.Real):
        return f": {text} is past the limit of {MAX_MAGNITUDE:g}; correct it, or use a larger unit"
    if is_number(text):
        return f": {text!r} is text; convert the column to numbers, or name it in `categorical`"
    return (
        f": {text!r} is not a number; correct it, leave the column out with --inputs, "
        "or name an input that holds categories in --categorical"
    )


def find_categories(columns: Mapping[str, Column], named: Marks = ()) -> dict[str, list[str]]:
    """The categories of each column that holds only words, or that is named or marked as categorical."""
    certain = marked_columns(named, list(columns))
    found = {}
    for name, cells in columns.items():
        declared = dict(cells.dtype.metadata or {}).get("categories")
        if name in certain or declared is not None or _are_words(name, cells):
            found[name] = _distinct(cells)
            # A part of a table may lack a category that a later row has.
            if declared is not None and len(declared) <= MAX_CATEGORIES:
                found[name] = _distinct(declared)
            if len(found[name]) > MAX_CATEGORIES:
                raise InputError(
                    f"the column {name!r} has {len(found[name]):,} categories, and the limit is "
                    f"{MAX_CATEGORIES}; group them, or leave it out with --inputs"
                )
    return found


def _distinct(cells: Column) -> list[str]:
    return sorted(set(as_categories(cells)) - {None})


def _are_words(name: str, column: Column) -> bool:
    if column.dtype.kind != "O":
        return False
    cells = [cell for cell in column if not is_absent(cell)]
    if not cells or not all(isinstance(cell, str) for cell in cells):
        return False
    words = set(cells)
    if truth_words(words) or any(map(is_quantity, words)):
        return False
    spellings: dict[str, str] = {}
    for word in sorted(words):
        other = spellings.setdefault(unicodedata.normalize("NFKC", word).casefold().strip(" ."), word)
        if _spelt(other) != _spelt(word):
            raise InputError(
                f"the column {name!r} has both {other!r} and {word!r}; spell them alike, "
                "or name it in --categorical if they are two categories"
            )
    if len(words) == len(cells):
        raise InputError(
            f"the column {name!r} has another word in every row, so it can predict nothing; "
            "leave it out with --inputs, or name it in --categorical"
        )
    return True


def encoded_inputs(names: Iterable[str], categories: Categories) -> dict[str, tuple[str, str | None]]:
    """Each input's column, and the category that it marks. Of two categories, one input is enough.

    >>> encoded_inputs(["age", "sex"], {"sex": ["f", "m"]})
    {'age': ('age', None), 'sex=m': ('sex', 'm')}
    """
    inputs: list[tuple[str, tuple[str, str | None]]] = []
    for name in names:
        marked = categories.get(name, ())
        inputs += [(f"{name}={each}", (name, each)) for each in marked[len(marked) == 2 :]]
        inputs += [] if marked else [(name, (name, None))]
    check_distinct(name for name, _ in inputs)
    return dict(inputs)


def encode(columns: Mapping[str, Column], categories: Categories) -> FloatTable:
    """A new array with a row of numbers for each of the columns' `encoded_inputs`."""
    inputs = encoded_inputs(columns, categories)
    codes = {name: _codes(name, columns[name], categories[name]) for name in columns if name in categories}
    table = np.empty((len(inputs), len(next(iter(columns.values()), ()))))
    for row, (name, category) in zip(table, inputs.values(), strict=True):
        if category is None:
            row[:] = column_of_numbers(name, columns[name])
        else:
            row[:] = codes[name] == categories[name].index(category)
    return table


def _codes(name: str, cells: Column, known: Sequence[str]) -> Column:
    places = {_spelt(category): place for place, category in enumerate(known)}
    cells = as_categories(cells)
    codes = np.array([places.get(cell, -1) for cell in cells], np.int64)
    if (codes < 0).any():
        row = int(np.argmin(codes))
        if cells[row] is None:
            raise CellError(row, name, complaint_about(None))
        raise CellError(row, name, f": {unknown('category', str(cells[row]), known)}")
    return codes
