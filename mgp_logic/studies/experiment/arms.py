"""From a study's factors to its arms on one problem: each a name, a graph and the levels that made it."""

import itertools
import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import networkx as nx

from mgp_logic.errors import InputError, unknown
from mgp_logic.evolution.setups.configure import configure
from mgp_logic.evolution.setups.graph import Graph, operators_on_bases, with_functions
from mgp_logic.evolution.setups.preparation import prepare
from mgp_logic.languages.language import Language
from mgp_logic.problems.problem import Problem
from mgp_logic.studies.defaults import defaults_of
from mgp_logic.studies.experiment.controls import controlled, digest_of_draws, matched_size
from mgp_logic.studies.experiment.design import Arm, Design
from mgp_logic.studies.experiment.fingerprint import graph_digest, setup_has_code

MAX_ARMS = 1000


@dataclass(frozen=True, eq=False)
class PlannedArm:
    """`parts` make up the arm's name."""

    parts: tuple[str, ...]
    graph: Graph
    factors: dict[str, Any]
    family: str = ""
    twin_of: str | None = None

    @property
    def name(self) -> str:
        name = " ".join(self.parts)
        if self.twin_of is None:
            return name
        return f"{name} ({self.factors['control']})"

    def then(self, part: str, graph: Graph, factors: Mapping[str, Any]) -> "PlannedArm":
        return replace(self, parts=(*self.parts, part), graph=graph, factors=self.factors | dict(factors))


def count_arms(study: Design) -> int:
    """At most, and without making them."""
    crossed = max(len(study.setups), 1) * max(len(study.grammars), 1) + max(len(study.arms) - 1, 0)
    if study.factorial:
        removals = 2 ** min(len(study.remove), 64)
    else:
        removals = len(study.remove) + 1
    edits = removals + sum(map(len, study.sweep.values()))
    if study.sweep and not study.remove:
        # The points of a sweep take the place of the unedited arm.
        edits -= 1
    return int(crossed * math.prod(map(len, study.vary.values())) * edits * (1 + len(study.controls)))


def make_arms(study: Design, problem: Problem, notes: list[str]) -> list[PlannedArm]:
    """A factor applies to the arms that can take it, and is an error if none can."""
    variants = [replace(each, graph=_shared(study, each.graph)) for each in _crossed(study, problem)]
    variants += [_explicit(study, problem, arm) for arm in study.arms]
    for key, value in study.settings.items():
        if not any(_takes(variant.graph, key) for variant in variants):
            configure(variants[0].graph, {key: value})  # to say why not
    for key, values in study.vary.items():
        takers = _takers(variants, key)
        varied = []
        for variant in variants:
            if variant in takers:
                varied += _varied(variant, key, values)
            else:
                varied.append(variant)
        variants = varied
    evolving = [variant for variant in variants if operators_on_bases(variant.graph)]
    if (study.sweep or study.remove or study.controls) and not evolving:
        raise InputError(
            "sweeps, removals and controls act on evolving operators; use a set-up that has some, like edmonds"
        )
    for group in (*study.remove, *study.sweep):
        if not any(_has(variant, group) for variant in evolving):
            _with_language(evolving[0].graph, dict.fromkeys(_members(group), 1.0), ())  # to say why not
    if study.sweep or "size-matched" in study.controls:
        _note_seeded(evolving, notes)
    variants = [new for variant in variants for new in _edited(study, variant, notes)]
    names = distinct([variant.name for variant in variants])
    return [
        replace(v, parts=(name,), family=v.family or name) for v, name in zip(variants, names, strict=True)
    ]


def _note_seeded(variants: Sequence[PlannedArm], notes: list[str]) -> None:
    """One example is enough to make the point."""
    for variant in variants:
        for node in operators_on_bases(variant.graph):
            if node.seeds:
                notes.append(
                    f"In {variant.name}, {len(node.seeds)} of the {node.size} first operators are seeded, so neither "
                    "weights nor size matching reach them. Set their seeds to [] to draw them all."
                )
                return


def with_controls(study: Design, variants: Sequence[PlannedArm], baseline: PlannedArm) -> list[PlannedArm]:
    evolving = sorted(
        (v for v in variants if operators_on_bases(v.graph)), key=lambda variant: variant is not baseline
    )
    size = study.matched_size
    if "size-matched" in study.controls and size is None:
        size = matched_size([variant.graph for variant in evolving])
    arms = []
    for variant in variants:
        arms.append(variant)
        if variant not in evolving:
            continue
        for control in study.controls:
            graph = controlled(variant.graph, control, size)
            factors = variant.factors | {"control": control}
            arms.append(
                PlannedArm(variant.parts, graph, factors, f"{variant.family} ({control})", variant.name)
            )
    return arms


def distinct(names: Sequence[str]) -> list[str]:
    """Number the later holders of a name."""
    seen: Counter[str] = Counter()
    numbered = []
    for name in names:
        seen[name] += 1
        numbered.append(name if seen[name] == 1 else f"{name} #{seen[name]}")
    return numbered


def _labels(sources: Sequence[Any]) -> list[str]:
    """Short names, or whole paths where those would be the same."""
    short = [_short_name(each) for each in sources]
    labels = []
    for name, source in zip(short, sources, strict=True):
        if short.count(name) > 1 and isinstance(source, str | Path):
            labels.append(str(source))
        else:
            labels.append(name)
    return distinct(labels)


def _short_name(source: Any) -> str:
    if isinstance(source, nx.Graph | Language):
        return source.name or "graph"
    return Path(source).stem


def _start(study: Design, problem: Problem, setup: Any, edits_language: bool) -> PlannedArm:
    if setup is None:
        edits_language = edits_language or bool(study.sweep or study.remove)
        setup = "default"
        if edits_language or (study.controls and not operators_on_bases(prepare(problem, setup))):
            setup = defaults_of(problem.domain).setup
    graph = prepare(problem, setup, rules=study.rules or None, **study.budget)
    (label,) = _labels([setup])
    grammars = ", ".join(dict.fromkeys(node.grammar.name for node in operators_on_bases(graph)))
    factors = {"setup": label, "grammar": grammars, "control": "evolved" if grammars else "fixed"}
    return PlannedArm((label,), graph, factors)


def _crossed(study: Design, problem: Problem) -> Iterator[PlannedArm]:
    if study.arms and not study.setups and not study.grammars:
        return
    starts = [_start(study, problem, setup, bool(study.grammars)) for setup in [*study.setups] or (None,)]
    labels = _labels(study.setups) or [starts[0].name]
    if study.grammars:
        takers = _takers(starts, "grammar")
    else:
        takers = []
    for start, label in zip(starts, labels, strict=True):
        named = replace(start, parts=(label,), factors=start.factors | {"setup": label})
        if start not in takers:
            yield named
            continue
        for grammar, name in zip(study.grammars, _labels(study.grammars), strict=True):
            # A name has only the parts that tell arms apart.
            if len(starts) == 1:
                shown = name
            elif len(study.grammars) == 1:
                shown = label
            else:
                shown = f"{label}/{name}"
            graph = configure(start.graph, {"grammar": grammar})
            yield PlannedArm((shown,), graph, named.factors | {"grammar": name})


def _explicit(study: Design, problem: Problem, arm: Arm) -> PlannedArm:
    try:
        start = _start(study, problem, arm.setup, bool(arm.grammar or arm.weights or arm.without))
        graph = _shared(study, start.graph)
        factors = start.factors
        if arm.rules:
            graph = configure(graph, {"rules": arm.rules})
        if arm.grammar is not None:
            graph = configure(graph, {"grammar": arm.grammar})
            factors = factors | {"grammar": _labels([arm.grammar])[0]}
        graph = _with_language(_set(graph, arm.settings), arm.weights, arm.without)
    except InputError as error:
        raise InputError(f"the arm {arm.name!r}: {error}") from None
    return PlannedArm((arm.name,), graph, factors)


def _takes(graph: Graph, key: str) -> bool:
    owner, dot, _ = key.partition(".")
    if key == "grammar":
        return bool(operators_on_bases(graph))
    return not dot or owner in ("budget", "selection", *map(str, graph))


def _takers(variants: Sequence[PlannedArm], key: str) -> list[PlannedArm]:
    """If no arm can take the setting, all of them, so that `configure` says why."""
    return [variant for variant in variants if _takes(variant.graph, key)] or list(variants)


def _shared(study: Design, graph: Graph) -> Graph:
    return _set(graph, {key: value for key, value in study.settings.items() if _takes(graph, key)})


def _set(graph: Graph, settings: Mapping[str, Any]) -> Graph:
    """`configure`, with one more key: `functions`, what the problem's formulas are made of."""
    rest = dict(settings)
    functions = rest.pop("functions", None)
    if functions is not None:
        if isinstance(functions, list | tuple):
            listed = list(map(str, functions))
        else:
            listed = str(functions).split(",")
        graph = with_functions(graph, listed)
    return configure(graph, rest)


def _level(value: Any) -> Any:
    if isinstance(value, Mapping):
        return " ".join(str(each) if key == "name" else f"{key}={each}" for key, each in value.items())
    if isinstance(value, list | tuple):
        return " ".join(map(str, value))
    if isinstance(value, Language):
        return value.name
    if isinstance(value, str | Path) and Path(value).suffix == ".lark":
        return Path(value).stem
    if isinstance(value, int | float | str):
        return value
    return getattr(value, "__name__", str(value))


def _varied(variant: PlannedArm, key: str, values: Sequence[Any]) -> list[PlannedArm]:
    levels = [_level(value) for value in values]
    varied = [
        variant.then(f"{key}={level}", _set(variant.graph, {key: value}), {key: level})
        for value, level in zip(values, levels, strict=True)
    ]
    # A digest sees neither the problem's functions nor into code.
    is_unseen = key == "functions" or any(setup_has_code(each.graph) for each in varied)
    keys = [
        (graph_digest(each.graph, ""), is_unseen and value)
        for each, value in zip(varied, values, strict=True)
    ]
    same = _first_equal(levels, keys)
    if same:
        raise InputError(f"{key} = {same[0]} and {key} = {same[1]} are the same arm; keep one")
    return varied


def _first_equal(levels: Sequence[Any], keys: Sequence[Any]) -> tuple[Any, Any] | None:
    pairs = ((levels[keys.index(key)], levels[at]) for at, key in enumerate(keys) if keys.index(key) < at)
    return next(pairs, None)


def _with_language(graph: Graph, weights: Mapping[str, float], without: Sequence[str]) -> Graph:
    names = {node: {symbol.name for symbol in node.grammar.symbols} for node in operators_on_bases(graph)}
    known = set().union(*names.values())
    for name in (*weights, *without):
        if name not in known:
            raise InputError(unknown("primitive", name, known), " and ".join(n.grammar.name for n in names))
    changed = {}
    if weights or without:
        for node, own in names.items():
            own_weights = {name: weight for name, weight in weights.items() if name in own}
            removed = sorted(own.intersection(without))
            changed[f"{node.name}.grammar"] = node.grammar.reweighted(own_weights).without(*removed)
    return configure(graph, changed)


def _members(group: str) -> list[str]:
    """A group is a primitive, or several joined by `+` whose weights move together."""
    return [name.strip() for name in group.split("+")]


def _has(variant: PlannedArm, group: str) -> bool:
    own = {symbol.name for node in operators_on_bases(variant.graph) for symbol in node.grammar.symbols}
    return own.issuperset(_members(group))


def _edited(study: Design, variant: PlannedArm, notes: list[str]) -> Iterator[PlannedArm]:
    removable = [name for name in study.remove if _has(variant, name)]
    sweeps = {group: weights for group, weights in study.sweep.items() if _has(variant, group)}
    if study.remove or not sweeps:
        yield variant
    most_removed = len(removable) if study.factorial else 1
    for count in range(1, most_removed + 1):
        for gone in itertools.combinations(removable, count):
            listed = " ".join(gone)
            try:
                graph = _with_language(variant.graph, {}, gone)
            except InputError:
                if count == 1:
                    raise
                notes.append(f"{variant.name} without {listed} has no tree, so it is not an arm.")
                continue
            yield variant.then(f"without {listed}", graph, {"removed": listed})
    for group, weights in sweeps.items():
        yield from _swept(variant, group, weights)


def _swept(variant: PlannedArm, group: str, weights: Sequence[float]) -> list[PlannedArm]:
    names = _members(group)
    points = [
        replace(variant, family=variant.name).then(
            f"{group}={weight:g}",
            _with_language(variant.graph, dict.fromkeys(names, weight), ()),
            {"swept": "+".join(names), "weight": weight},
        )
        for weight in weights
    ]
    same = _first_equal(weights, [digest_of_draws(point.graph) for point in points])
    if same:
        raise InputError(
            f"the sweep of {group} changes nothing: at weights {same[0]:g} and {same[1]:g}, {variant.name} draws "
            "the same operators. In full trees a leaf competes only with leaves, and an inner node with inner "
            'nodes. Sweep other weights or primitives, or set the operators\' init to "grow"'
        )
    return points
