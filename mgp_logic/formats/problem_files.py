"""From what users type as PROBLEM to a problem."""

import re
from collections.abc import Sequence
from pathlib import Path

from mgp_logic.errors import InputError, unknown
from mgp_logic.files import AnyPath
from mgp_logic.formats.goals import proof_problem
from mgp_logic.formats.pla import read_pla
from mgp_logic.formats.truth import read_truth
from mgp_logic.problems.boolean_functions import majority, multiplexer, parity
from mgp_logic.problems.problem import Problem

_FAMILIES = {"parity": parity, "multiplexer": multiplexer, "majority": majority}
_READERS = {".pla": read_pla, ".truth": read_truth}


def load_problem(
    source: AnyPath, *, target: str | None = None, functions: Sequence[str] | None = None
) -> Problem:
    """`parity:N`, `multiplexer:N`, `majority:N`, `goals:FILE` or a file. `target` names a table's column."""
    problem = _load(str(source), target)
    return problem if functions is None else problem.with_functions(functions)


def _load(source: str, target: str | None) -> Problem:
    suffix = Path(source).suffix.lower()
    if target is not None:
        raise InputError(f"a target names a column of a table, and {source} is not one; leave it out")
    if source.startswith("goals:"):
        return proof_problem(source.removeprefix("goals:"))
    if suffix in _READERS:
        return _READERS[suffix](source)
    if not (named := re.fullmatch(r"([A-Za-z]{2,})(?::(.*))?", source)):
        raise InputError(f"cannot tell its format; a problem file ends in {', '.join(_READERS)}", source)
    if (family := named[1].lower()) not in _FAMILIES:
        raise InputError(unknown("problem", family, _FAMILIES) + " A problem is NAME:INPUTS, or a file.")
    if not re.fullmatch(r"[0-9]{1,9}", named[2] or ""):
        raise InputError(f"give the number of inputs, as in {family}:6")
    return _FAMILIES[family](int(named[2]))
