"""Digests of the data that decides a run's result, and whether any of the user's code has a say in it too.

Code is known here by its name alone. `reuse` checks it by its source, and by what it does.
"""

import hashlib
import weakref
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from mgp_logic.errors import InputError
from mgp_logic.evolution.settings import Settings
from mgp_logic.evolution.setups.files import setup_to_data
from mgp_logic.evolution.setups.graph import Graph, budget_of
from mgp_logic.evolution.setups.nodes import Population
from mgp_logic.languages.language import Language
from mgp_logic.logic.rules import Rules
from mgp_logic.operators.vocabulary import family_modules
from mgp_logic.own_code import is_shipped
from mgp_logic.problems.problem import Problem
from mgp_logic.release import release
from mgp_logic.terms.term import Term

_is_data: "weakref.WeakKeyDictionary[Problem, bool]" = weakref.WeakKeyDictionary()


def problem_digest(problem: Problem) -> str:
    try:
        data, arrays = problem.to_data()
    except InputError:
        data = {}
        arrays = {}
    return digest(problem.kind, data | {"name": None}, arrays, problem.language.productions)


def graph_digest(graph: Graph, problem: str) -> str:
    """`problem` is the digest of the graph's problem."""
    nodes = [node.replace(problem=None) if isinstance(node, Population) else node for node in graph]
    edges = {(source.name, target.name): data for source, target, data in graph.edges(data=True)}
    if len(problems_of(graph)) > 1:
        others = sorted(map(problem_digest, problems_of(graph)))
    else:
        others = []
    return digest(release(), problem, others, sorted(nodes, key=str), sorted(edges.items()), budget_of(graph))


def problems_of(graph: Graph) -> list[Problem]:
    return list(
        dict.fromkeys(
            node.problem for node in sorted(graph, key=str) if isinstance(node, Population) and node.problem
        )
    )


def problem_has_code(problem: Problem) -> bool:
    """Whether it is more than data: its class is not ours, or it cannot be made again from what it saves."""
    if problem not in _is_data:
        try:
            _is_data[problem] = is_shipped(type(problem).__module__) and bool(
                problem.from_data(*problem.to_data())
            )
        except InputError:
            _is_data[problem] = False
    return not _is_data[problem]


def setup_has_code(graph: Graph) -> bool:
    """Whether it holds a function or a strategy that is not ours, or may name a primitive that is not."""
    try:
        setup_to_data(graph)
    except InputError:
        return True
    parts = [part for node in graph for part in (node, *vars(node).values()) if isinstance(part, Settings)]
    return not all(map(is_shipped, [*family_modules(), *(type(part).__module__ for part in parts)]))


def digest(*values: Any) -> str:
    """The same in every process."""
    return hashlib.sha256("\0".join(_texts(values)).encode(errors="backslashreplace")).hexdigest()[:16]


def _texts(value: Any) -> Iterator[str]:
    match value:
        case None | str() | bytes() | int() | float() | range() | np.generic():
            yield repr(value)
        case np.ndarray() if not value.dtype.hasobject:
            yield f"{value.dtype} {value.shape} {hashlib.sha256(value.tobytes()).hexdigest()}"
        case list() | tuple():
            yield f"[{len(value)}]"
            for part in value:
                yield from _texts(part)
        case set() | frozenset():
            yield from _texts(sorted(map(digest, value)))
        case Mapping():
            yield from _texts(list(value.items()))
        case Language():
            yield from _texts((repr(value.productions), value.outline))
        case Rules():
            yield from _texts(list(value))
        case Term():
            yield from _texts(value.to_rows())
        case Settings():
            fields = getattr(value, "__dataclass_fields__", ())
            yield from _texts((type(value).__qualname__, [getattr(value, name) for name in fields]))
        case _:
            yield getattr(value, "__qualname__", type(value).__qualname__)
