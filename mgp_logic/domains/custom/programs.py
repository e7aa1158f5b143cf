"""Problems that users name in their own programs: FILE.py, FILE.py:NAME and FILE.py:NAME:SIZE."""

import contextlib
import runpy
import sys
import traceback
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from mgp_logic.errors import InputError, unknown
from mgp_logic.files import note_input
from mgp_logic.problems.loading import allow_program
from mgp_logic.problems.problem import Problem


def read_program(source: str) -> Problem | list[Problem]:
    """Run the file as Python would, but not as `__main__`, and take its problem.

    NAME is a problem or a collection of them, or a function that returns that and may take a whole number. It can
    be left out if the file has one problem, or one named `problem`.
    """
    end = source.lower().rindex(".py") + len(".py")
    path = Path(source[:end])
    name, *sizes = source[end + 1 :].split(":")
    if not path.is_file():
        raise InputError("there is no such file; check its path", path)
    if not all(size.isdecimal() for size in sizes):
        raise InputError(f"a size is a whole number, as in {path.name}:{name}:5", path)
    allow_program(path)
    note_input(path)
    # The modules beside it must stay importable, for its functions and for worker processes.
    folder = str(path.resolve().parent)
    if folder not in sys.path:
        sys.path.append(folder)
    names = _run(path, lambda: runpy.run_path(str(path), run_name=f"<{path.stem}>"))
    found = _named(names, name, path)
    if callable(found) and not isinstance(found, Problem):
        found = _run(path, lambda: found(*map(int, sizes)))
    elif sizes:
        raise InputError(f"{name} is not a function, so it takes no size", path)
    if isinstance(found, Iterable) and not isinstance(found, str):
        listed = _run(path, lambda: list(found.values() if isinstance(found, Mapping) else found))
        if listed and all(isinstance(each, Problem) for each in listed):
            return list(listed)
    if not isinstance(found, Problem):
        raise InputError(
            f"{name or 'problem'} must be a problem, such as an mgp.CustomProblem, not {found!r}", path
        )
    return found


def _named(names: dict[str, Any], name: str, path: Path) -> Any:
    problems = {key: value for key, value in names.items() if isinstance(value, Problem)}
    if name in names or (not name and "problem" in names):
        return names[name or "problem"]
    if name:
        raise InputError(unknown("name", name, [key for key in names if not key.startswith("_")]), path)
    if len(set(problems.values())) == 1:
        return next(iter(problems.values()))
    if problems:
        raise InputError(
            f"it has several problems ({', '.join(problems)}); name one, as {path.name}:{min(problems)}", path
        )
    raise InputError(
        f"it has no problem; assign one to `problem`, or name a function that makes one, as {path.name}:NAME "
        f"or {path.name}:NAME:SIZE",
        path,
    )


def _run(path: Path, code: Any) -> Any:
    try:
        # Standard output is for the result alone.
        with contextlib.redirect_stdout(sys.stderr):
            return code()
    except SyntaxError as error:
        raise InputError(f"SyntaxError: {error.msg}", error.filename or path, error.lineno) from error
    except (Exception, SystemExit) as error:
        lines = [
            each.lineno for each in traceback.extract_tb(error.__traceback__) if each.filename == str(path)
        ]
        if isinstance(error, InputError):
            fault = str(error)
        else:
            fault = f"{type(error).__name__}: {error}"
        raise InputError(fault, path, lines[-1] if lines else None) from error
