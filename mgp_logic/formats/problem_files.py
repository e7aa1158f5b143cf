"""From what users type as PROBLEM to a problem."""

import re
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from mgp_logic.errors import InputError, unknown
from mgp_logic.files import AnyPath
from mgp_logic.formats.goals import proof_problem
from mgp_logic.formats.pla import read_pla
from mgp_logic.formats.truth import read_truth
from mgp_logic.problems.boolean_functions import majority, multiplexer, parity
from mgp_logic.problems.problem import Problem

_FAMILIES = {"parity": parity, "multiplexer": multiplexer, "majority": majority}
_READERS = {".pla": read_pla, ".truth": read_truth}
_TABLES = (".csv", ".tsv", ".tab", ".txt", ".dat")


def load_problem(source: AnyPath, *, functions: Sequence[str] | None = None, **settings: Any) -> Problem:
    """`parity:N`, `multiplexer:N`, `majority:N`, `goals:FILE` or a file.

    `settings` are for tables, as in `table`: `target` names the column to predict, and `inputs` those to use.
    """
    if not isinstance(source, str | PathLike):
        raise InputError(
            f"a problem is a name, a file or a Problem, not a {type(source).__name__}; "
            "make one of a DataFrame or an array with mgp.table(data, target)"
        )
    given = {key: value for key, value in settings.items() if value is not None or key == "max_rows"}
    if Path(source).suffix.lower() in _TABLES and not str(source).startswith("goals:"):
        from mgp_logic.formats.tables import read_table

        return read_table(source, functions=functions, **given)
    problem = _load(str(source))
    for key in given:
        raise InputError(f"{key} is a setting for tables, and {source} is not one; leave it out")
    return problem if functions is None else problem.with_functions(functions)


def _load(source: str) -> Problem:
    suffix = Path(source).suffix.lower()
    if source.startswith("goals:"):
        return proof_problem(source.removeprefix("goals:"))
    if suffix in _READERS:
        return _READERS[suffix](source)
    if not (named := re.fullmatch(r"([A-Za-z]{2,})(?::(.*))?", source)):
        raise InputError(
            f"cannot tell its format; a problem file ends in {', '.join([*_READERS, *_TABLES])} "
            "(save a spreadsheet as CSV)",
            source,
        )
    if (family := named[1].lower()) not in _FAMILIES:
        raise InputError(unknown("problem", family, _FAMILIES) + " A problem is NAME:INPUTS, or a file.")
    if not re.fullmatch(r"[0-9]{1,9}", named[2] or ""):
        raise InputError(f"give the number of inputs, as in {family}:6")
    return _FAMILIES[family](int(named[2]))
