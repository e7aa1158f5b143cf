"""Reading and checking what users pass for a problem of their own."""

import inspect
import math
import numbers
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np

from mgp_logic.errors import InputError
from mgp_logic.files import AnyPath
from mgp_logic.languages.language import Language


def language_from(given: AnyPath | Language) -> Language:
    if isinstance(given, str) and ("\n" in given or "start:" in given):
        return Language.from_text(given)
    return Language.load(given)


def read_cases(given: Any, name: str) -> list[Any]:
    """Going through a text, a dictionary or a table would give its letters or its keys."""
    if hasattr(given, "columns"):
        raise InputError(f'{name} is a list of cases, and not a table; pass table.to_dict("records")')
    if isinstance(given, str | Mapping) or not isinstance(given, Iterable):
        raise InputError(f"{name} is a list of cases, not {given!r:.100}")
    cases = list(given)
    if not cases:
        raise InputError(f"{name} has no case; give at least one, or leave it out")
    return cases


def check_parameters(function: Callable[..., Any], role: str, names: Sequence[str]) -> None:
    try:
        inspect.signature(function, follow_wrapped=False).bind(*names)
    except TypeError:
        raise InputError(f"{role} must be a function of ({', '.join(names)})") from None
    except ValueError:
        # Some built-in functions do not tell their parameters.
        return


def is_number(value: Any) -> bool:
    return isinstance(value, numbers.Real) and math.isfinite(value)


def is_count(value: Any) -> bool:
    return isinstance(value, numbers.Integral) and not isinstance(value, bool) and int(value) > 0


def as_tuple(given: Any) -> tuple[Any, ...]:
    if isinstance(given, list | tuple | np.ndarray):
        return tuple(given)
    return (given,)


def read_objectives(
    maximise: Any, goal: Any
) -> tuple[bool | tuple[bool, ...], float | tuple[float, ...] | None]:
    """Single values for one objective, and tuples for several."""
    directions = as_tuple(maximise)
    goals = as_tuple(goal)
    if (
        not directions
        or not all(is_number(each) or isinstance(each, np.bool_) for each in directions)
        or {*directions} - {0, 1}
    ):
        raise InputError(f"maximise is True or False, or one of them for each objective, not {maximise!r}")
    if goal is not None and not all(map(is_number, goals)):
        raise InputError(f"the goal must be a finite number, one for each objective, or None, not {goal!r}")
    if len(goals) not in (1, len(directions)):
        raise InputError(
            f"there are {len(goals)} goals for {len(directions)} objectives; give maximise an entry for each"
        )
    if len(directions) == 1:
        return bool(directions[0]), None if goal is None else float(goals[0])
    return tuple(map(bool, directions)), None if goal is None else tuple(
        map(float, np.resize(goals, len(directions)))
    )
