"""Set-ups: a graph and its budget as a TOML file."""

import functools
import re
import tomllib
from collections.abc import Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import networkx as nx

from mgp_logic.errors import InputError, unknown
from mgp_logic.evolution.setups.budget import Budget
from mgp_logic.evolution.setups.graph import (
    UNBOUND,
    Graph,
    Unbound,
    budget_of,
    check_graph,
    configure,
    mates_of,
    migration_rates,
    operators_on_bases,
    parts_of,
    share_of,
)
from mgp_logic.evolution.setups.migrations import node_from_version_2
from mgp_logic.evolution.setups.nodes import FixedOperators, Node, Operators, Population
from mgp_logic.files import AnyPath, read_text, write_whole
from mgp_logic.problems.loading import reading_data
from mgp_logic.problems.problem import Problem
from mgp_logic.registry import Domain, default_domain, domains, find_domain, problem_class

VERSION = 3
MAX_MEGABYTES = 5
_SHIPPED = Path(__file__).parent / "shipped"
_SECTIONS: dict[str, type[Node]] = {
    "populations": Population,
    "operators": Operators,
    "fixed": FixedOperators,
}
_KEYS = ("version", "budget", "edges", *_SECTIONS)


def load_setup(source: AnyPath, kind: str | Problem = "") -> Graph:
    """Read a set-up.

    Args:
        source: The name of a shipped set-up, or the path of a TOML file.
        kind: A problem, or the name of its kind, since each kind has a `default` of its own. Without it you
            get the Boolean default, and `evolve` changes that for the default of the problem that it is given.

    Raises:
        InputError: If there is no such set-up, or the file is not a valid one.
    """
    domain: Domain | None
    if isinstance(kind, Problem):
        domain = kind.domain
    elif kind:
        domain = find_domain(kind)
    else:
        domain = default_domain()
    if domain is None:
        raise InputError(
            unknown("kind of problem", str(kind), [each.kind for each in domains() if each.setups])
        )
    if kind and str(source).lower() == "default":
        if isinstance(kind, Problem):
            owner = kind
        else:
            owner = problem_class(domain.kind)
        source = getattr(owner, "default_setup", source)
    path = _locate(source, domain)
    data = read_toml(path)
    try:
        graph = setup_from_data(data, path.parent)
    except InputError as error:
        raise InputError(str(error), path) from None
    graph.name = path.name.partition(".")[0]
    if not kind and str(source).lower() == "default":
        graph.graph[UNBOUND] = Unbound(parts_of(graph))
    return graph


def _locate(source: AnyPath, domain: Domain) -> Path:
    name = str(source).lower()
    path = Path(source)
    if path.suffix:
        return path
    shipped = {"default": _SHIPPED / "gp.toml"} | _setups_in(_SHIPPED) | _setups_in(domain.setups)
    if name not in shipped and not path.is_file():
        shipped |= {key: file for each in domains() for key, file in _setups_in(each.setups).items()}
        if name not in shipped:
            raise InputError(unknown("set-up", name, shipped))
    return shipped.get(name, path)


def _setups_in(folder: Path | None) -> dict[str, Path]:
    if folder:
        return {file.stem: file for file in folder.glob("*.toml")}
    return {}


def setup_for(problem: Problem, setup: "AnyPath | Graph | None", takes_grammar: bool = False) -> Graph:
    """The set-up that this stands for on the problem. A default that was loaded without one becomes its own."""
    if not isinstance(setup, nx.Graph | str | PathLike | None):
        raise InputError(f"a set-up is a name, a file or a graph, such as training.setup, not {setup!r}")
    if not isinstance(setup, nx.Graph):
        is_default = str(setup or "default").lower() == "default"
        if is_default:
            return _default_for(problem, takes_grammar)
        return load_setup(setup or "", problem)
    check_graph(setup)
    unbound = setup.graph.get(UNBOUND)
    if unbound is None or problem.domain.is_default:
        return setup
    if unbound.parts != parts_of(setup):
        raise InputError(
            f"this set-up was edited from the default for another kind of problem than {problem.name}; "
            "start from mgp.load_setup('default', problem)"
        )
    takes_grammar = takes_grammar or any("grammar" in settings for settings in unbound.settings)
    return functools.reduce(configure, unbound.settings, _default_for(problem, takes_grammar))


def _default_for(problem: Problem, takes_grammar: bool) -> Graph:
    """Where the default has no evolving operators to take a grammar, the set-up for studying languages has."""
    graph = load_setup("default", problem)
    if takes_grammar and not operators_on_bases(graph):
        return load_setup(problem.domain.study_setup, problem)
    return graph


def read_toml(path: AnyPath) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path, MAX_MEGABYTES))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"it is not valid TOML: {error}", path) from None


def save_setup(graph: Graph, path: AnyPath) -> None:
    """Write a set-up that stands alone, with its grammars and rules inside it. It leaves the problem out.

    Args:
        graph: The set-up.
        path: The TOML file to write.

    Raises:
        InputError: If the graph cannot run or holds Python code, or the file cannot be written.
    """
    import tomli_w

    write_whole(path, tomli_w.dumps(setup_to_file_data(graph), multiline_strings=True))


def setup_to_file_data(graph: Graph) -> dict[str, Any]:
    """A file leaves out a problem that all populations share, so that it can serve any other."""
    data = setup_to_data(graph)
    if len({node.problem for node in graph if isinstance(node, Population)}) == 1:
        for settings in data["populations"].values():
            settings.pop("problem", None)
    return data


def setup_to_data(graph: Graph) -> dict[str, Any]:
    check_graph(graph)
    data: dict[str, Any] = {"version": VERSION, "budget": budget_of(graph).to_data()}
    for section, kind in _SECTIONS.items():
        for node in sorted((node for node in graph if isinstance(node, kind)), key=str):
            settings = node.to_data()
            data.setdefault(section, {})[settings.pop("name")] = settings
    data["edges"] = [
        {"from": source.name, "to": target.name}
        | (
            {"rate": float(migration_rates(graph, target)[source])}
            if isinstance(source, Population)
            else {"share": float(share_of(attributes))}
        )
        | ({"mates": mates_of(graph, source, target).name} if "mates" in attributes else {})
        for source, target, attributes in sorted(
            graph.edges(data=True), key=lambda edge: tuple(map(str, edge[:2]))
        )
    ]
    return data


def setup_from_data(data: Mapping[str, Any], folder: Path = Path()) -> Graph:
    """Paths in `data` are relative to `folder`."""
    for key in data.keys() - _KEYS:
        raise InputError(unknown("section", key, _KEYS))
    if data.get("version", VERSION) not in range(1, VERSION + 1):
        if isinstance(data["version"], int):
            fix = "upgrade mgp-logic"
        else:
            fix = f"write version = {VERSION}"
        raise InputError(f"its version is {data['version']!r}, and this release reads {VERSION}; {fix}")
    # A file that states no version may be of any age.
    version = data.get("version", 1)
    graph: Graph = nx.DiGraph(budget=Budget(**_table(data.get("budget", {}), "[budget]")))
    for section, kind in _SECTIONS.items():
        for name, given in _table(data.get(section, {}), f"[{section}.NAME]").items():
            settings = _table(given, f"[{section}.NAME]")
            for key in settings.keys() & {"grammar", "bias", "rules", "problem"}:
                settings[key] = beside(folder, settings[key])
            with reading_data():
                node = kind(**settings | {"name": name})
            if version <= 2:
                node = node_from_version_2(node, settings)
            graph.add_node(node)
    nodes = {node.name: node for node in graph}
    edges = data.get("edges", [])
    for given in edges if isinstance(edges, list) else [edges]:
        attributes = _table(given, "[[edges]]")
        ends = [str(attributes.pop(key, "")) for key in ("from", "to")]
        for name in ends:
            if name not in nodes:
                raise InputError(f"an edge needs `from` and `to`: {unknown('population', name, nodes)}")
        if graph.has_edge(nodes[ends[0]], nodes[ends[1]]):
            raise InputError(f"the edge from {ends[0]!r} to {ends[1]!r} is given twice; keep one")
        graph.add_edges_from([(nodes[ends[0]], nodes[ends[1]], attributes)])
    check_graph(graph)
    return graph


def _table(given: Any, header: str) -> dict[str, Any]:
    if not isinstance(given, Mapping):
        raise InputError(f"expected a table under {header}, not {given!r}")
    return dict(given)


def split_source(source: str) -> tuple[str, str]:
    """A prefix such as `goals:`, and the rest."""
    prefix = re.match(r"[A-Za-z]{2,}:", source)
    if prefix:
        return (prefix[0], source[prefix.end() :])
    return ("", source)


def beside(folder: Path, source: Any) -> Any:
    """What a TOML file in this folder means by a name or a path, or by a list of them."""
    if isinstance(source, list):
        return [beside(folder, each) for each in source]
    if not isinstance(source, str):
        raise InputError(f"a grammar, rule file or problem is a name or a path, not {source!r}")
    prefix, file = split_source(source)
    if "\n" not in source and Path(file).suffix:
        return prefix + str(folder / file)
    return source
