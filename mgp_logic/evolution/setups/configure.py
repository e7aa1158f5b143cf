"""Changes to the settings of a set-up, by keys such as `base.size`."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from mgp_logic.errors import InputError, unknown
from mgp_logic.evolution.settings import Settings, Strategy
from mgp_logic.evolution.setups.graph import Graph, budget_of, operators_on_bases, with_nodes
from mgp_logic.evolution.setups.nodes import Node, Operators, Population


def configure(graph: Graph, settings: Mapping[str, Any]) -> Graph:
    """Change the settings of a set-up.

    Args:
        graph: The set-up, which stays as it is.
        settings: Such as `{"base.size": 100, "operators.credit.window": 5}`. A key starts with a population's
            name or with `budget`. Five keys stand alone: `population`, `selection` and `bias` apply to every
            `Population`, `grammar` to the evolving operators that act on one, and `rules` adds to all operators'.

    Returns:
        A changed copy.

    Raises:
        InputError: If a key is unknown, or its value cannot be used.
    """
    graph = graph.copy()
    # All at once, since a limit replaces those that were there before.
    budget = {
        key.removeprefix("budget."): value for key, value in settings.items() if key.startswith("budget.")
    }
    if budget:
        graph.graph["budget"] = budget_of(graph).overridden(**budget)
    # A population's settings change together, since some are only valid with others.
    changes: dict[Node, dict[str, Any]] = defaultdict(dict)
    for key, value in settings.items():
        owner, _, path = key.partition(".")
        if key == "rules":
            for node in (node for node in graph if not isinstance(node, Population)):
                changes[node]["rules"] = [changes[node].get("rules", node.rules), value]
        elif not key.startswith("budget."):
            nodes, path = _addressed(graph, owner, path)
            for node in nodes:
                changes[node] |= _changed(node, changes[node], path, value)
    return with_nodes(graph, {node: _with_changes(node, each) for node, each in changes.items()})


def changed_by_table(node: Node, table: Mapping[str, Any]) -> Node:
    """The node with the changes in a table of a set-up file."""
    changed: Node = _with_changes(node, _merged(node, table))
    return changed


def _merged(owner: Settings, table: Mapping[str, Any]) -> dict[str, Any]:
    """A table within it changes only what it names, unless it names another strategy. TOML's false is None."""
    changes = dict(table)
    for key, value in table.items():
        current = getattr(owner, key, None)
        if value is False and not isinstance(current, bool):
            changes[key] = None
        elif isinstance(value, Mapping) and key in ("tuning", "shares"):
            changes[key] = {**(current or {}), **value}
        elif isinstance(value, Mapping) and isinstance(current, Settings):
            inner = dict(value)
            name = getattr(current, "name", None)
            if inner.pop("name", name) == name:
                changes[key] = current.replace(**_merged(current, inner))
    return changes


def _with_changes(node: Any, changes: dict[str, Any]) -> Any:
    """Evolving operators that get a new language keep those of their seeds that it has.

    A setting that is changed holds for a population's fallback too.
    """
    if isinstance(node, Population) and node.fallback and "fallback" not in changes:
        overruled = dict.fromkeys(changes.keys() & node.fallback.changes.keys())
        changes = changes | {"fallback": node.fallback.replace(**overruled)}
    if "grammar" not in changes or "seeds" in changes or not isinstance(node, Operators):
        return node.replace(**changes)
    changed = node.replace(**changes, seeds=())
    seeds = [node.grammar.parse(seed) if isinstance(seed, str) else seed for seed in node.seeds]
    return changed.replace(seeds=[changed.grammar.format(seed) for seed in seeds if seed in changed.grammar])


def _addressed(graph: Graph, owner: str, path: str) -> tuple[list[Any], str]:
    bases = [node for node in graph if isinstance(node, Population)]
    named = [node for node in graph if node.name == owner]
    if path and named:
        return named, path
    if owner == "population" and not path:
        return bases, "size"
    if owner == "bias" and not path:
        return bases, "bias"
    if owner == "selection":
        return bases, f"selection.{path}" if path else "selection"
    if owner == "grammar" and not path:
        acting = operators_on_bases(graph)
        if not acting:
            raise InputError(
                "this set-up has no evolving operators to take a grammar; use one that has, like edmonds"
            )
        return acting, "grammar"
    if path:
        raise InputError(unknown("population", owner, [*(node.name for node in graph), "budget"]))
    raise InputError(unknown("setting", owner, ["population", "selection", "bias", "grammar", "rules"]))


def _changed(owner: Any, changes: Mapping[str, Any], path: str, value: Any) -> dict[str, Any]:
    """The change to one of the owner's settings, after earlier `changes`, that puts the value at this path."""
    key, _, rest = path.partition(".")
    current = changes.get(key, getattr(owner, key, None))
    if key in changes and key in owner.__dataclass_fields__ and current is not None:
        current = owner.__dataclass_fields__[key].metadata.get("read", lambda same: same)(current)
    if not rest:
        # Naming the strategy that is already there keeps its settings.
        same = (
            isinstance(current, Strategy)
            and isinstance(value, str)
            and getattr(current, "name", None) == value
        )
        return {key: current if same else value}
    if isinstance(current, Settings):
        return {key: current.replace(**_changed(current, {}, rest, value))}
    if key == "tuning" and isinstance(current, dict):
        return {key: current | {rest: value}}
    return {key: {rest: value}}
