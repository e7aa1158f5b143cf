"""Set-ups: a graph and its budget as a TOML file."""

import functools
import re
import tomllib
from collections.abc import Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import networkx as nx

from mgp_logic.errors import InputError, located, unknown
from mgp_logic.evolution.setups.budget import Budget
from mgp_logic.evolution.setups.checks import check_graph
from mgp_logic.evolution.setups.configure import changed_by_table
from mgp_logic.evolution.setups.graph import (
    Graph,
    budget_of,
    mates_of,
    migration_rates,
    operators_on_bases,
    share_of,
)
from mgp_logic.evolution.setups.migrations import node_from_version_2
from mgp_logic.evolution.setups.nodes import FixedOperators, Node, Operators, Population
from mgp_logic.files import AnyPath, read_text, write_whole
from mgp_logic.own_code import PACKAGE
from mgp_logic.problems.loading import reading_data
from mgp_logic.problems.problem import Problem
from mgp_logic.problems.protocols import ChoosesSetup
from mgp_logic.registry import Domain, default_domain, domains, find_domain, problem_class

VERSION = 3
MAX_MEGABYTES = 5
STUDIES_FILE = "studies.toml"
_ASSUMED_KIND = "assumed_kind"
_SHIPPED = Path(__file__).parent / "shipped"
_SECTIONS: dict[str, type[Node]] = {
    "populations": Population,
    "operators": Operators,
    "fixed": FixedOperators,
}
_KEYS = ("version", "extends", "budget", "edges", *_SECTIONS)


def load_setup(source: AnyPath, kind: str | Problem = "") -> Graph:
    """Read a set-up.

    Args:
        source: The name of a shipped set-up, or the path of a TOML file.
        kind: A problem, or the name of its kind, since each kind has a `default` of its own. Without it you
            get the default for truth tables.

    Raises:
        InputError: If there is no such set-up, or the file is not a valid one.
    """
    return _load_afresh(source, kind, ())


def _load_afresh(source: AnyPath, kind: str | Problem, extending: tuple[Path, ...]) -> Graph:
    path = _path_of(source, kind)
    is_default = str(source).lower() == "default"
    if is_default and path.resolve() in extending:
        # The set-up that a problem chose as its default may extend its domain's.
        path = _locate(source, _domain_of(kind))
    graph = _read(path, kind, extending)
    if is_default and not kind:
        graph.graph[_ASSUMED_KIND] = default_domain().kind
    return graph


def _path_of(source: AnyPath, kind: str | Problem) -> Path:
    domain = _domain_of(kind)
    if str(source).lower() == "default":
        owner = kind if isinstance(kind, Problem) or not kind else problem_class(domain.kind)
        if isinstance(owner, ChoosesSetup) and isinstance(owner.default_setup, str):
            source = owner.default_setup
    return _locate(source, domain)


def _load(source: AnyPath, kind: str | Problem, extending: tuple[Path, ...] = ()) -> Graph:
    """As `load_setup`, but the graphs of a shipped set-up share their nodes."""
    path = _path_of(source, kind)
    if path.is_relative_to(PACKAGE):
        return _read_shipped(path).copy()
    return _read(path, kind, extending)


@functools.cache
def _read_shipped(path: Path) -> Graph:
    """Reading takes as long as a short run, and these files do not change."""
    return _read(path, "", ())


def _read(path: Path, kind: str | Problem, extending: tuple[Path, ...]) -> Graph:
    """`extending` has the files that led here by `extends`."""
    data = read_toml(path)
    if path.resolve() in extending:
        raise InputError("it extends itself; remove an `extends`", path)
    with located(path):
        extended = None
        if "extends" in data:
            if not isinstance(data["extends"], str):
                raise InputError(f"extends is one set-up's name or file, not {data['extends']!r}")
            extended = _load_afresh(beside(path.parent, data["extends"]), kind, (*extending, path.resolve()))
        graph = setup_from_data(data, path.parent, extended)
    graph.name = path.name.partition(".")[0]
    return graph


def _domain_of(kind: str | Problem) -> Domain:
    if isinstance(kind, Problem):
        return kind.domain
    domain = find_domain(kind) if kind else default_domain()
    if domain is None:
        raise InputError(
            unknown("kind of problem", str(kind), [each.kind for each in domains() if each.setups])
        )
    return domain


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


@functools.cache
def _setups_in(folder: Path | None) -> dict[str, Path]:
    if folder is None:
        return {}
    return {file.stem: file for file in folder.glob("*.toml") if file.name != STUDIES_FILE}


def evolving_setup(domain: Domain) -> str:
    """The name of the set-up in which operators evolve, for a domain whose default has only fixed ones."""
    return "evolving" if "evolving" in _setups_in(domain.setups) else "default"


def setup_for(problem: Problem, setup: "AnyPath | Graph | None", takes_grammar: bool = False) -> Graph:
    """The graph that this stands for on the problem. A grammar needs a default with evolving operators."""
    if isinstance(setup, nx.Graph):
        check_graph(setup)
        if setup.graph.get(_ASSUMED_KIND, problem.domain.kind) != problem.domain.kind:
            raise InputError(
                f"this set-up comes from the default for another kind of problem than {problem.name}; "
                "name the problem when you load it, as in mgp.load_setup('default', problem)"
            )
        return setup
    if not isinstance(setup, str | PathLike | None):
        raise InputError(f"a set-up is a name, a file or a graph, such as training.setup, not {setup!r}")
    name = setup or "default"
    graph = _load(name, problem)
    if takes_grammar and str(name).lower() == "default" and not operators_on_bases(graph):
        return _load(evolving_setup(problem.domain), problem)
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
    data["edges"] = _edges_to_data(graph)
    return data


def _edges_to_data(graph: Graph) -> list[dict[str, Any]]:
    edges = []
    for source, target in sorted(graph.edges, key=lambda edge: (edge[0].name, edge[1].name)):
        attributes = graph.edges[source, target]
        edge = {"from": source.name, "to": target.name}
        if isinstance(source, Population):
            edge["rate"] = float(migration_rates(graph, target)[source])
        else:
            edge["share"] = float(share_of(attributes))
        if "mates" in attributes:
            edge["mates"] = mates_of(graph, source, target).name
        edges.append(edge)
    return edges


def setup_from_data(data: Mapping[str, Any], folder: Path = Path(), extended: "Graph | None" = None) -> Graph:
    """Paths in `data` are relative to `folder`. What it leaves out is as in the `extended` set-up."""
    for key in data.keys() - _KEYS:
        raise InputError(unknown("section", key, _KEYS))
    if data.get("version", VERSION) not in range(1, VERSION + 1):
        fix = "upgrade mgp-logic" if isinstance(data["version"], int) else f"write version = {VERSION}"
        raise InputError(f"its version is {data['version']!r}, and this release reads {VERSION}; {fix}")
    budget = _table(data.get("budget", {}), "[budget]")
    graph: Graph
    if extended is None:
        inherited = {}
        graph = nx.DiGraph(budget=Budget(**budget))
    else:
        inherited = {node.name: node for node in extended}
        graph = nx.DiGraph()
        graph.graph.update(extended.graph, budget=budget_of(extended).overridden(**budget))
    graph.add_nodes_from(_nodes_from_data(data, folder, inherited))
    nodes = inherited | {node.name: node for node in graph}
    edges = data.get("edges", [])
    if extended is not None and "edges" not in data:
        edges = _edges_to_data(extended)
    if not isinstance(edges, list):
        edges = [edges]
    for given in edges:
        _add_edge(graph, nodes, _table(given, "[[edges]]"))
    for node in nx.isolates(graph):
        if inherited and node.name not in inherited and "edges" not in data:
            raise InputError(f"{unknown('population', node.name, inherited)} A new one needs `edges`.")
    check_graph(graph)
    return graph


def _nodes_from_data(data: Mapping[str, Any], folder: Path, inherited: Mapping[str, Node]) -> Iterator[Node]:
    for section, kind in _SECTIONS.items():
        for name, given in _table(data.get(section, {}), f"[{section}.NAME]").items():
            settings = _table(given, f"[{section}.NAME]")
            for key in settings.keys() & {"grammar", "bias", "rules", "problem"}:
                settings[key] = beside(folder, settings[key])
            with reading_data():
                if isinstance(inherited.get(name), kind):
                    node = changed_by_table(inherited[name], settings | {"name": name})
                else:
                    node = kind(**settings | {"name": name})
            # A file that states no version may be of any age.
            if data.get("version", 1) <= 2:
                node = node_from_version_2(node, settings)
            yield node


def _add_edge(graph: Graph, nodes: Mapping[str, Node], attributes: dict[str, Any]) -> None:
    """An inherited node joins the graph with the first edge that names it."""
    source = str(attributes.pop("from", ""))
    target = str(attributes.pop("to", ""))
    for name in source, target:
        if name not in nodes:
            raise InputError(f"an edge needs `from` and `to`: {unknown('population', name, nodes)}")
    if graph.has_edge(nodes[source], nodes[target]):
        raise InputError(f"the edge from {source!r} to {target!r} is given twice; keep one")
    graph.add_edges_from([(nodes[source], nodes[target], attributes)])
    mates = str(attributes.get("mates", target))
    if mates in nodes:
        graph.add_node(nodes[mates])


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
