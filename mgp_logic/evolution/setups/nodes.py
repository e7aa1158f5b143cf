"""The nodes of the graph: what each population is and how it breeds. They hold no run's state."""

import math
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from os import PathLike
from typing import Annotated, Any, Literal, Protocol, TypeVar, dataclass_transform

import msgspec
import numpy as np

from mgp_logic.compiled.arrays import Floats
from mgp_logic.errors import InputError
from mgp_logic.evolution.settings import Amount, Converted, Count, PopulationSize, Positive, Settings, Share
from mgp_logic.evolution.setups.detours import Detours
from mgp_logic.evolution.setups.fallback import Fallback
from mgp_logic.evolution.strategies.bases import Admission, Credit, Selection, SelectionFunction
from mgp_logic.evolution.strategies.credits.recurrence import Recurrence
from mgp_logic.files import AnyPath
from mgp_logic.languages.bias import is_bias
from mgp_logic.languages.language import Language
from mgp_logic.languages.listing import all_trees
from mgp_logic.logic.rules import Rules
from mgp_logic.problems.loading import load_problem
from mgp_logic.problems.problem import Problem
from mgp_logic.terms.term import Term

MAX_LISTED_OPERATORS = 10_000
Depth = Annotated[int, msgspec.Meta(ge=0, le=10_000)]
Size = Annotated[int, msgspec.Meta(ge=1, le=1_000_000)]
# A strategy's name, or a table of its `name` and settings.
Named = str | Mapping[str, Any]
RuleSource = AnyPath | Rules | Callable[..., Term | None]
Operator = str | Term | Callable[[Term, Term, "np.random.Generator"], Term | None]


class SympyExpression(Protocol):
    free_symbols: set[Any]


Seed = str | Term | SympyExpression
_Kind = TypeVar("_Kind")


def _setting(
    default: Any, read: Callable[[Any], Any], write: Callable[[Any], Any] = msgspec.to_builtins
) -> Any:
    return field(default=default, metadata={"read": read, "write": write})


def _read_language(given: Any) -> Language | None:
    if isinstance(given, str) and "\n" in given:
        return Language.from_text(given)
    if given is not None and not isinstance(given, str | PathLike | Language):
        raise InputError(f"a grammar is a name, a path or a Language, not {given!r}")
    if given is None:
        return None
    return Language.load(given)


def _read_problem(given: Any) -> Problem | None:
    if given is None or isinstance(given, Problem):
        return given
    return load_problem(given)


def _read_depths(given: Any) -> tuple[int, int]:
    if not isinstance(given, list | tuple):
        given = (given, given)
    return msgspec.convert(given, tuple[Depth, Depth])


def _read_seeds(given: Any) -> tuple[Any, ...]:
    if isinstance(given, list | tuple):
        seeds = tuple(given)
    else:
        seeds = (given,)
    for seed in seeds:
        if not isinstance(seed, str | Term) and not hasattr(seed, "free_symbols"):
            raise InputError(f"a seed is text, a term or a sympy expression, not {seed!r}")
    return seeds


def _write_seeds(seeds: Sequence[Any]) -> list[str]:
    if not all(isinstance(seed, str) for seed in seeds):
        raise InputError("only seeds given as text can be saved in a set-up")
    return list(seeds)


def _read_weights(given: Any) -> dict[Any, float]:
    if isinstance(given, Mapping | list | tuple):
        listed = given
    else:
        listed = [given]
    for operator in listed:
        if not isinstance(operator, str | Term) and not callable(operator):
            raise InputError(f"an operator is text, a term or a function, not {operator!r}")
    weights = Counter(listed)
    for operator, weight in weights.items():
        if not isinstance(weight, int | float | np.number) or not 0 <= weight < math.inf:
            raise InputError(f"the weight of {operator} must be a number from 0 up, not {weight!r}")
    if not any(weights.values()):
        raise InputError("it needs at least one operator with a weight above 0")
    return {operator: float(weight) for operator, weight in weights.items()}


def _listed_operators(name: str, language: Language) -> dict[Term, float]:
    trees = all_trees(language, MAX_LISTED_OPERATORS)
    if trees is None:
        raise InputError(
            f"{name}: list its operators, or give it a grammar that has at most {MAX_LISTED_OPERATORS:,} trees"
        )
    return trees


def _write_weights(weights: Mapping[Any, float]) -> dict[str, float]:
    if any(callable(operator) for operator in weights):
        raise InputError("a Python function cannot be saved in a set-up")
    return dict(weights)


def _write_rules(rules: Rules) -> list[str]:
    if rules.functions:
        raise InputError("a Python function cannot be saved in a set-up")
    return list(rules.texts)


@dataclass(frozen=True)
class Penalty(Settings):
    """What a tree's fitness loses for its depth or size m: at most `weight`.

    `linear` is weight * min(m / scale, 1), and `saturating` is weight * m / (m + scale).
    """

    measure: Literal["depth", "size"] = "depth"
    form: Literal["linear", "saturating"] = "saturating"
    weight: Amount = 1.0
    scale: Annotated[float, msgspec.Meta(gt=0, le=1e9)] = 10.0

    def of(self, measures: Any) -> Floats:
        if self.form == "linear":
            part = np.minimum(measures / self.scale, 1)
        else:
            part = measures / (measures + self.scale)
        return np.asarray(self.weight * part)


def _table_reader(kind: type[Settings], expected: str) -> Callable[[Any], Any]:
    def read(given: Any) -> Any:
        if isinstance(given, Mapping):
            return kind(**given)
        if given is None or isinstance(given, kind):
            return given
        raise InputError(f"{expected}, not {given!r}")

    return read


_read_penalty = _table_reader(Penalty, "a penalty is a table of settings or a Penalty")
_read_fallback = _table_reader(Fallback, "a fallback is a table of settings")
_read_detours = _table_reader(Detours, "detours are a table of settings, or None for no detours")


def _read_bias(given: Any) -> Language | None:
    """TOML and the command line have no None."""
    if given == "none":
        return None
    return _read_language(given)


@dataclass_transform(eq_default=False, field_specifiers=(field,))
def _node(kind: type[_Kind]) -> type[_Kind]:
    """A frozen dataclass that equals only itself. Told that it is frozen, mypy misreads inherited settings."""
    return dataclass(frozen=True, eq=False, repr=False)(kind)


@_node
class Node(Settings):
    name: Annotated[str, msgspec.Meta(min_length=1)]

    @property
    def is_library(self) -> bool:
        """Whether it holds templates that are cut from the trees of the run."""
        return False

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.name!r})"

    def __str__(self) -> str:
        return self.name


@_node
class Evolving(Node):
    """The settings that formulas and evolving operators have in common.

    Attributes:
        size: The number of members.
        init: How the first members are drawn.
        init_depth: Their depth, or its range.
        init_size: Their size, where `init` is "size".
        seeds: First members, as text, terms or sympy expressions.
        max_depth: Deeper children are rejected.
        max_size: Larger children are rejected.
        fresh_depth: The most depth for a subtree that an operator draws.
        selection: How parents are chosen.
        admission: Who lives on.
        elitism: How many of the best always do.
        immigrants: The share of the children that are drawn from the grammar.
        penalty: What fitness loses for depth or size.
    """

    _: KW_ONLY
    size: PopulationSize = 600
    init: Literal["ramped", "full", "grow", "size"] = "ramped"
    init_depth: Converted[int | Sequence[int], tuple[int, int]] = _setting((1, 5), _read_depths)
    init_size: Size | None = None
    seeds: Converted[Seed | Sequence[Seed], tuple[Any, ...]] = _setting((), _read_seeds, _write_seeds)
    max_depth: Depth = 17
    max_size: Size = 10_000
    fresh_depth: Annotated[int, msgspec.Meta(ge=0, le=30)] = 4
    selection: Converted[Named | SelectionFunction, Selection] = _setting("tournament", Selection.read)
    admission: Converted[Named, Admission] = _setting("generational", Admission.read)
    elitism: Count = 0
    immigrants: Share = 0.0
    penalty: Converted[Mapping[str, str | float], Penalty | None] = _setting(None, _read_penalty)

    @property
    def depth_range(self) -> tuple[int, int]:
        """The depths of the first members, as far as `max_depth` allows."""
        low, high = self.init_depth
        return min(low, self.max_depth), min(high, self.max_depth)

    def __post_init__(self) -> None:
        super().__post_init__()
        faults = {
            "elitism must be less than size": self.elitism >= self.size,
            "there are more seeds than members; raise size": len(self.seeds) > self.size,
            "init_depth is [least, greatest]; swap them": self.depth_range[0] > self.depth_range[1],
            "init = 'size' and init_size go together; set both": (self.init == "size")
            == (self.init_size is None),
        }
        for fault in filter(faults.get, faults):
            raise InputError(f"{self.name}: {fault}")


@_node
class Population(Evolving):
    """Trees scored by a problem. It stands for a population per output, unless `output` names one.

    Attributes:
        problem: A problem, or its name or file. Without one, the run's problem is used.
        output: The one output of the problem that it works on.
        restart_after: Start afresh after this many children without a gain in fitness, provided that they are
            half of the attempt or more.
        restart_growth: The factor by which `restart_after` grows with each restart.
        tuning: Values for the constants of the problem's domain.
        bias: A grammar whose weights say, place by place, how the nodes of its trees are drawn.
        fallback: What it turns to when these settings get stuck.
        detours: Short searches among small trees alone, which take a part of its generations.
    """

    problem: Converted[AnyPath, Problem | None] = _setting(None, _read_problem, lambda problem: problem.name)
    _: KW_ONLY
    output: str | None = None
    restart_after: Positive | None = None
    restart_growth: Annotated[float, msgspec.Meta(ge=1, le=10)] = 1.5
    tuning: dict[str, int | float] | None = None
    bias: Converted[AnyPath, Language | None] = _setting(
        None, _read_bias, lambda language: language.to_lark()
    )
    fallback: Converted[Mapping[str, Any], Fallback | None] = _setting(None, _read_fallback)
    detours: Converted[Mapping[str, Any], Detours | None] = _setting(None, _read_detours)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.fallback:
            self.falling_back()

    def falling_back(self) -> "Population":
        """The settings of its fallback."""
        assert self.fallback is not None
        return self.replace(**self.fallback.changes, bias=None, fallback=None)


@_node
class Operators(Evolving):
    """Operators of one language, scored for what they do, and varied by those that act on them.

    Attributes:
        grammar: Their language: a shipped grammar's name, a Lark file, its text, or a `Language`.
        rules: Rule files and Python primitives that the grammar may name.
        credit: How they are scored.
        trials: The selection that chooses which of them act.
        frozen: Score them, but never change them.
        shuffle_credit: Deal their scores out at random, as a control.
    """

    grammar: Converted[AnyPath, Language] = _setting(
        "edmonds", _read_language, lambda language: language.to_lark()
    )
    _: KW_ONLY
    rules: Converted[RuleSource | Sequence[RuleSource], Rules] = _setting((), Rules.load, _write_rules)
    credit: Converted[Named, Credit] = _setting("fitness-change", Credit.read)
    trials: Converted[Named | SelectionFunction, Selection] = _setting("even", Selection.read)
    frozen: bool = False
    shuffle_credit: bool = False

    size: PopulationSize = 200
    init_depth: Converted[int | Sequence[int], tuple[int, int]] = _setting((2, 6), _read_depths)
    max_depth: Depth = 15
    max_size: Size = 200
    selection: Converted[Named | SelectionFunction, Selection] = _setting("rank", Selection.read)
    admission: Converted[Named, Admission] = _setting("replace-worst", Admission.read)

    @property
    def is_library(self) -> bool:
        return isinstance(self.credit, Recurrence)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.grammar is None:
            raise InputError(f"{self.name}: evolving operators need a grammar")
        if is_bias(self.grammar):
            raise InputError(
                f"{self.grammar.name} is a bias for the formulas, and no language of operators; give it as the "
                "setting `bias`, as in --vary bias=none,FILE"
            )
        if self.selection.needs_cases or self.trials.needs_cases:
            raise InputError(
                f"{self.name}: operators have one score and no cases; use rank or tournament selection"
            )


@_node
class FixedOperators(Node):
    """Operators that never change, each used in proportion to its weight.

    Attributes:
        operators: An operator, a list of them, or a weight for each. An operator is text, a term, or a Python
            function that takes two terms and a numpy generator, and returns the child or None.
            By default they are the trees of `grammar`, which must be few.
        grammar: The syntax of the texts, if they are not in prefix form.
        rules: Rule files and Python primitives that the operators may name.
        credit: A credit scheme. With one, operators that earn more are used more.
        floor: The part of the children that is shared out by the given weights, whatever was earned.
        optional: Leave out the operators whose rules name a symbol that the problem lacks, and do not refuse it.
    """

    operators: Converted[Operator | Sequence[Operator] | Mapping[Any, float], dict[Operator, float]] = (
        _setting((), _read_weights, _write_weights)
    )
    _: KW_ONLY
    grammar: Converted[AnyPath, Language | None] = _setting(
        None, _read_language, lambda language: language.to_lark()
    )
    rules: Converted[RuleSource | Sequence[RuleSource], Rules] = _setting((), Rules.load, _write_rules)
    credit: Converted[Named, Credit | None] = _setting(None, lambda given: given and Credit.read(given))
    floor: Share = 0.2
    optional: bool = False

    def __post_init__(self) -> None:
        if not self.operators and (language := _read_language(self.grammar)):
            object.__setattr__(self, "operators", _listed_operators(self.name, language))
        super().__post_init__()
        write = self.grammar.format if self.grammar else str
        texts = {
            write(each) if isinstance(each, Term) else each: weight for each, weight in self.operators.items()
        }
        object.__setattr__(self, "operators", texts)
