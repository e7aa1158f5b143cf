"""What a study is: arms, problems and seeds, with a budget and a question."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from os import PathLike
from typing import Annotated, Any, Literal, TypeAlias, TypeVar

import msgspec
import networkx as nx
import numpy as np

from mgp_logic.errors import InputError, unknown
from mgp_logic.evolution.settings import Converted, Count, Positive, Settings
from mgp_logic.evolution.setups.budget import LIMITS, Budget, Seconds
from mgp_logic.evolution.setups.nodes import RuleSource, Size
from mgp_logic.files import AnyPath
from mgp_logic.languages.language import Language
from mgp_logic.problems.problem import Problem
from mgp_logic.studies.experiment.controls import CONTROLS

MAX_RUNS = 1_000_000
Item = TypeVar("Item")
OneOrMany: TypeAlias = Item | Sequence[Item]
# Settings read their annotations as they run, and only its stubs let a DiGraph take a parameter.
SetupGiven = AnyPath | nx.DiGraph  # type: ignore[type-arg]


def _field(read: Callable[[Any], Any], default: Any = ()) -> Any:
    return field(default=default, metadata={"read": read})


def _listed(given: Any) -> tuple[Any, ...]:
    single = isinstance(given, str | Mapping | nx.Graph) or not isinstance(given, Iterable)
    if given is None:
        return ()
    if single:
        return (given,)
    return tuple(given)


def _one_of(what: str, *kinds: type) -> Callable[[Any], Any]:
    def read(given: Any) -> Any:
        if given is not None and not isinstance(given, (str, PathLike, *kinds)):
            raise InputError(f"a {what} is a name, a path or a {kinds[0].__name__}, not {given!r}")
        return given

    return read


def _each(read: Callable[[Any], Any]) -> Callable[[Any], tuple[Any, ...]]:
    return lambda given: tuple(map(read, _listed(given)))


_read_setup = _one_of("set-up", nx.DiGraph)
_read_grammar = _one_of("grammar", Language)


def _read_names(given: Any) -> tuple[str, ...]:
    names = [part.strip() for text in msgspec.convert(_listed(given), list[str]) for part in text.split(",")]
    return tuple(dict.fromkeys(filter(None, names)))


def _read_table(given: Any) -> dict[str, Any]:
    """Unquoted, TOML reads `base.size = 100` as a table in a table, so those become dotted keys again."""
    table = {}
    pending = list(msgspec.convert(given or {}, dict[str, Any]).items())
    while pending:
        key, value = pending.pop(0)
        if isinstance(value, Mapping) and "name" not in value and not key.endswith(".operators"):
            pending[:0] = [(f"{key}.{inner}", each) for inner, each in value.items()]
        else:
            table[key] = value
    return table


def _plain(value: Any) -> Any:
    """A number of numpy's as one of Python's."""
    return value.item() if isinstance(value, np.generic) else value


def _read_levels(given: Any) -> dict[str, tuple[Any, ...]]:
    levels = {key: _listed(values) for key, values in _read_table(given).items()}
    for key, values in levels.items():
        if len(values) < 2:
            raise InputError(f"with one value, {key} changes nothing; give it two or more")
    return {key: tuple(map(_plain, levels[key])) for key in levels}


def _read_sweep(given: Any) -> dict[str, tuple[float, ...]]:
    return msgspec.convert(_read_levels(given), dict[str, tuple[float, ...]])


def _read_controls(given: Any) -> tuple[str, ...]:
    names = _read_names([name.lower() if isinstance(name, str) else name for name in _listed(given)])
    for name in names:
        if name not in CONTROLS:
            raise InputError(unknown("control", name, CONTROLS))
    return names


def _read_seeds(given: Any) -> Sequence[int]:
    is_count = isinstance(given, int) and not isinstance(given, bool)
    if is_count:
        seeds = range(1, min(given, MAX_RUNS + 1) + 1)
    else:
        seeds = given
    if not isinstance(seeds, range):
        listed = [_plain(seed) for seed in _listed(seeds)]
        seeds = tuple(dict.fromkeys(msgspec.convert(listed, list[Count])))
    if not seeds or seeds[MAX_RUNS:]:
        raise InputError(f"seeds is a number from 1 to {MAX_RUNS:,}, or a list of seeds")
    return seeds


@dataclass(frozen=True)
class Arm(Settings):
    """One way to run, with a name of its own.

    Attributes:
        name: What the tables call it.
        setup: A set-up, by name, path or graph.
        grammar: The language of the operators that act on the base population.
        rules: Rule files for its operators.
        settings: Settings with the keys of `configure`, or `functions`.
        weights: New weights for primitives of that language.
        without: Primitives to take out of that language.
    """

    name: Annotated[str, msgspec.Meta(min_length=1)]
    _: KW_ONLY
    setup: SetupGiven | None = _field(_read_setup, None)
    grammar: AnyPath | Language | None = _field(_read_grammar, None)
    rules: Converted[OneOrMany[RuleSource], tuple[RuleSource, ...]] = _field(_listed)
    settings: Mapping[str, Any] = _field(_read_table)
    weights: Mapping[str, float] = _field(_read_table)
    without: Sequence[str] = _field(_read_names)


@dataclass(frozen=True, kw_only=True)
class Subject(Settings):
    """A problem of a study, with what it takes to load it."""

    source: AnyPath | Problem = _field(_one_of("problem", Problem), None)
    name: str = ""
    target: str | None = None
    functions: Sequence[str] = _field(_read_names)
    inputs: Sequence[str] | None = _field(
        lambda given: given and msgspec.convert(given, str | tuple[str, ...]), None
    )
    language: AnyPath | Language | None = _field(_read_grammar, None)


def _read_subject(given: Any) -> Subject:
    if isinstance(given, Subject):
        return given
    if isinstance(given, Mapping):
        subject = Subject(**given)
    else:
        subject = Subject(source=given)
    if not subject.source:
        raise InputError('a problem\'s table needs a source, such as source = "parity:4"')
    return subject


def _read_arms(given: Any) -> tuple[Arm, ...]:
    if isinstance(given, Mapping):
        tables = msgspec.convert(given, dict[str, dict[str, Any]])
        given = [settings | {"name": name} for name, settings in tables.items()]
    listed = _listed(given)
    for each in listed:
        if not isinstance(each, Arm) and not (isinstance(each, Mapping) and "name" in each):
            raise InputError(f"an arm is an Arm, or a table under [arms.NAME], not {each!r}")
    return tuple(each if isinstance(each, Arm) else Arm(**each) for each in listed)


@dataclass(frozen=True, eq=False)
class Design(Settings):
    """The settings of a `Study`, which describes them. Once read, each list of them is a tuple."""

    problems: Converted[OneOrMany[AnyPath | Problem | Mapping[str, Any]], tuple[Subject, ...]] = _field(
        _each(_read_subject)
    )
    _: KW_ONLY
    name: str = "study"
    target: str | None = None
    functions: Sequence[str] = _field(_read_names)
    seeds: Converted[OneOrMany[int], Sequence[int]] = _field(_read_seeds, 30)

    arms: Converted[OneOrMany[Arm] | Mapping[str, Mapping[str, Any]], tuple[Arm, ...]] = _field(_read_arms)
    setups: Converted[OneOrMany[SetupGiven], tuple[SetupGiven, ...]] = _field(_each(_read_setup))
    grammars: Converted[OneOrMany[AnyPath | Language], tuple[AnyPath | Language, ...]] = _field(
        _each(_read_grammar)
    )
    rules: Converted[OneOrMany[RuleSource], tuple[RuleSource, ...]] = _field(_listed)
    settings: Mapping[str, Any] = _field(_read_table)
    vary: Mapping[str, Sequence[Any]] = _field(_read_levels)
    sweep: Mapping[str, Sequence[float]] = _field(_read_sweep)
    remove: Sequence[str] = _field(_read_names)
    factorial: bool = False
    controls: Sequence[str] = _field(_read_controls)
    matched_size: Size | None = None

    generations: Count | None = None
    offspring: Count | None = None
    evaluations: Count | None = None
    fitness_calls: Positive | None = None
    time_limit: Seconds | None = None
    cpu_limit: Seconds | None = None
    stop: str | None = None

    baseline: str | None = None
    measure: Literal["outcome", "solved", "cost", "error", "size"] = "outcome"
    cost: Literal["auto", "offspring", "evaluations", "fitness_calls", "cpu_seconds"] = "auto"
    alpha: Annotated[float, msgspec.Meta(gt=0, le=0.5)] = 0.05

    def __post_init__(self) -> None:
        super().__post_init__()
        Budget().overridden(**self.budget)
        if not self.problems:
            raise InputError(f"{self.name}: it needs a problem, such as parity:4")
        if self.factorial and not self.remove:
            raise InputError(f"{self.name}: factorial needs primitives to remove; name some")
        if self.matched_size and "size-matched" not in self.controls:
            raise InputError(f"{self.name}: matched_size is for the control size-matched; add it")

    @property
    def budget(self) -> dict[str, Any]:
        limits = {key: getattr(self, key) for key in (*LIMITS, "stop")}
        return {key: value for key, value in limits.items() if value is not None}
