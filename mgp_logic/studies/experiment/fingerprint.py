"""Digests of all that decides a run's result, so that stored runs never stand in for changed ones."""

import functools
import hashlib
import inspect
import site
import sys
import sysconfig
import uuid
from collections.abc import Mapping
from importlib import metadata
from pathlib import Path
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

import numpy as np

from mgp_logic.errors import InputError
from mgp_logic.evolution.graph import Graph, budget_of
from mgp_logic.evolution.populations import Population
from mgp_logic.evolution.settings import Settings
from mgp_logic.files import SHIPPED
from mgp_logic.languages.language import Language
from mgp_logic.logic.rules import Rules
from mgp_logic.problems.problem import Problem
from mgp_logic.terms.term import Term

_LIBRARIES = (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())


@functools.cache
def release() -> str:
    """The version and a digest of the source, since installs from git share a version and not an engine."""
    try:
        version = metadata.version("mgp-logic")
    except metadata.PackageNotFoundError:
        version = "unreleased"
    files = sorted([*Path(__file__).parents[2].rglob("*.py"), *SHIPPED.glob("*.rules")], key=Path.as_posix)
    source = "".join(file.read_text("utf-8") for file in files)
    return f"{version}+{hashlib.sha256(source.encode()).hexdigest()[:8]}"


def problem_digest(problem: Problem) -> str:
    code = {name: value for name, value in vars(problem).items() if callable(value)}
    try:
        data, arrays = problem.to_data()
    except InputError:
        return _digest(type(problem), vars(problem))
    return _digest(type(problem), data | {"name": None}, arrays, problem.language.productions, code)


def graph_digest(graph: Graph, problem: str) -> str:
    """`problem` is the digest of the graph's problem."""
    nodes = [node.replace(problem=None) if isinstance(node, Population) else node for node in graph]
    edges = {(source.name, target.name): data for source, target, data in graph.edges(data=True)}
    own = [node.problem for node in graph if isinstance(node, Population)]
    others = sorted(map(problem_digest, own)) if len(set(own)) > 1 else []
    return _digest(
        release(), problem, others, sorted(nodes, key=str), sorted(edges.items()), budget_of(graph)
    )


def _digest(*values: Any) -> str:
    try:
        text = repr(_plain(values, ()))
    except Exception:
        # What cannot be described cannot be recognised either, so it matches no stored run.
        text = uuid.uuid4().hex
    return hashlib.sha256(text.encode()).hexdigest()[:16]


def _is_users(definition: Any) -> bool:
    """Whether a function, class or module may have been edited since the runs were stored."""
    name = definition.__name__ if isinstance(definition, ModuleType) else definition.__module__ or ""
    if name.partition(".")[0] in ("mgp_logic", *sys.stdlib_module_names):
        return False
    return not (getattr(sys.modules.get(name), "__file__", None) or "").startswith(_LIBRARIES)


def _plain(value: Any, within: tuple[int, ...]) -> Any:
    """Data whose `repr` is the same in every process."""
    if value is None or isinstance(value, str | bytes | int | float | complex | range | np.generic):
        return value
    if id(value) in within:
        return "cycle"
    if isinstance(value, np.ndarray) and not value.dtype.hasobject:
        return str(value.dtype), value.shape, hashlib.sha256(value.tobytes()).hexdigest()
    plain = [_plain(part, (*within, id(value))) for part in _parts(value)]
    return sorted(plain, key=repr) if isinstance(value, set | frozenset) else plain


def _parts(value: Any) -> Any:
    match value:
        case list() | tuple() | set() | frozenset():
            return value
        case Mapping():
            return list(value.items())
        case Language():
            return value.productions, value.to_lark()
        case Rules():
            return list(value)
        case Term():
            return value.to_rows()
        case CodeType():
            return value.co_code, value.co_consts, value.co_names
        case MethodType():
            return value.__func__, value.__self__
        case functools.partial():
            return value.func, value.args, value.keywords
        case property():
            return [value.fget]
        case ModuleType():
            return [value.__name__, _is_users(value) and inspect.getsource(value)]
        case FunctionType():
            # A library's function may still close over a user's.
            enclosed = [cell.cell_contents for cell in value.__closure__ or ()]
            if not _is_users(value):
                return value.__module__, value.__qualname__, list(filter(inspect.isfunction, enclosed))
            used = {name: value.__globals__.get(name) for name in _names_in(value.__code__)}
            return value.__code__, value.__defaults__, value.__kwdefaults__, enclosed, used
        case type() if _is_users(value):
            return value.__bases__, {
                name: each
                for name, each in vars(value).items()
                if inspect.isfunction(each) or not name.startswith(("__", "_abc"))
            }
        case type():
            return [getattr(value, "name", None) or getattr(value, "kind", None) or value.__qualname__]
    if hasattr(value, "__wrapped__"):
        return [value.__wrapped__]
    if isinstance(value, Settings) or (_is_users(type(value)) and hasattr(value, "__dict__")):
        return type(value), vars(value)
    import joblib

    return [joblib.hash(value)]


def _names_in(code: CodeType) -> list[str]:
    inner = [name for each in code.co_consts if isinstance(each, CodeType) for name in _names_in(each)]
    return [*code.co_names, *inner]
