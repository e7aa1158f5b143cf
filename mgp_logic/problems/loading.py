"""From what users type as PROBLEM to a problem, through the readers of the domains."""

import contextlib
import inspect
import os
import re
import threading
from collections.abc import Iterator, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from mgp_logic.errors import InputError, unknown
from mgp_logic.files import AnyPath
from mgp_logic.problems.problem import Problem
from mgp_logic.registry import domains, load


class _Reading(threading.local):
    is_data = False


_reading = _Reading()
_named_programs: set[Path] = set()


@contextlib.contextmanager
def reading_data() -> Iterator[None]:
    """Within it, problems are named by a file that may be a stranger's, and so cannot run Python of its choice."""
    was_data = _reading.is_data
    _reading.is_data = True
    try:
        yield
    finally:
        _reading.is_data = was_data


def allow_program(path: Path) -> None:
    """A reader calls this before it runs a file. Data may only name a program that the user has named too."""
    if _reading.is_data and path.resolve() not in _named_programs:
        raise InputError(
            f"it names the program {path}, but a set-up is data and runs no Python by itself; if you trust that "
            "program, name it yourself too, as the PROBLEM of the command or in mgp.load_problem"
        )
    _named_programs.add(path.resolve())


def load_problem(source: AnyPath, *, functions: Sequence[str] | None = None, **settings: Any) -> Problem:
    """The problem that a name such as `parity:5`, or a file, stands for.

    Args:
        source: Any PROBLEM of the `mgp` command.
        functions: What its trees are made of, such as `["and", "or", "not"]`.
        **settings: For the file's reader. A table takes those of `table`, such as `target` and `inputs`.

    Raises:
        InputError: If no domain reads the source, or its reader refuses it.
    """
    problems = load_problems(source, functions=functions, **settings)
    if len(problems) != 1:
        raise InputError(
            f"this is a collection of {len(problems)} problems, as for training; name one", source
        )
    return problems[0]


def load_problems(
    source: AnyPath, *, functions: Sequence[str] | None = None, **settings: Any
) -> list[Problem]:
    """As `load_problem`, for a source that may hold a collection."""
    if not isinstance(source, str | PathLike):
        raise InputError(
            f"a problem is a name, a file or a Problem, not a {type(source).__name__}; "
            "make one of a DataFrame or an array with mgp.table(data, target)"
        )
    given = {key: value for key, value in settings.items() if value is not None or key == "max_rows"}
    for reader, argument in _readers_for(str(source)):
        parameters = inspect.signature(reader).parameters
        if not any(each.kind is each.VAR_KEYWORD for each in parameters.values()):
            for key in given.keys() - parameters:
                raise InputError(f"{key} is a setting for tables, and {source} is not one; leave it out")
        takes_functions = functions is not None and "functions" in parameters
        if takes_functions:
            found = reader(argument, functions=functions, **given)
        else:
            found = reader(argument, **given)
        if found is None:
            continue
        problems: list[Problem] = found if isinstance(found, list) else [found]
        if functions is None or takes_functions:
            return problems
        return [problem.with_functions(functions) for problem in problems]
    raise _unreadable(str(source))


def _readers_for(source: str) -> list[tuple[Any, str]]:
    """The reader that the prefix or the suffix names, or else those that take any text."""
    prefix, _, rest = source.partition(":")
    suffixed = []
    for domain in domains():
        reader = domain.readers.get(f"{prefix.lower()}:")
        if reader:
            return [(load(reader), rest)]
        endings = [key for key in domain.readers if key.startswith(".") and _names_file(source, key)]
        if "/" in domain.readers and os.path.isdir(source):
            endings.append("/")
        suffixed += [domain.readers[key] for key in endings]
        if suffixed and not rest:
            break
    readers = suffixed[:1] or [domain.readers[""] for domain in domains() if "" in domain.readers]
    return [(load(reader), source) for reader in readers]


def _names_file(source: str, suffix: str) -> bool:
    """A program's name may be followed by what to take from it, as in `FILE.py:NAME`."""
    return bool(re.search(re.escape(suffix) + r"(:[\w:.-]*)?$", source, re.IGNORECASE))


def _unreadable(source: str) -> InputError:
    keys = [key for domain in domains() for key in domain.readers]
    named = re.fullmatch(r"([A-Za-z]{2,})(?::.*)?", source)
    if named:
        families = [key[:-1] for key in keys if key.endswith(":")]
        return InputError(
            unknown("problem", named[1].lower(), families) + " A problem is NAME:SIZE, or a file."
        )
    suffixes = ", ".join(key for key in keys if key.startswith("."))
    return InputError(f"cannot tell its format; a problem file ends in {suffixes}", source)
