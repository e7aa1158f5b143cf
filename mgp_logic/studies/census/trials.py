"""Trying random operators on random formulas, to see what each does in effect."""

from dataclasses import dataclass
from typing import Annotated, Any, Literal, NamedTuple, TypedDict

import msgspec
import networkx as nx
import numpy as np

from mgp_logic.compiled.arrays import Bytes, Floats, Ints, Words
from mgp_logic.compiled.kernel import kernel
from mgp_logic.errors import InputError, located
from mgp_logic.evolution.loop.run import Run
from mgp_logic.evolution.members import members_of
from mgp_logic.evolution.settings import Settings
from mgp_logic.evolution.setups.files import STUDIES_FILE
from mgp_logic.evolution.setups.nodes import FixedOperators, Operators, Population
from mgp_logic.files import AnyPath
from mgp_logic.languages.language import Language
from mgp_logic.languages.syntax import INPUT
from mgp_logic.logic.rules import Macro, Rules
from mgp_logic.operators.cursors import MachineState
from mgp_logic.operators.interpreter import apply_each
from mgp_logic.operators.machine import Applications, Machine, load_operators
from mgp_logic.operators.outcomes import CHANGED, UNCHANGED
from mgp_logic.operators.text import parse_operator
from mgp_logic.operators.vocabulary import Vocabulary
from mgp_logic.problems.loading import load_problem
from mgp_logic.problems.problem import Members, Problem
from mgp_logic.registry import default_domain, domains, load
from mgp_logic.studies.defaults import defaults_of
from mgp_logic.terms.term import Term

KINDS = ("propagation", "unary", "binary", "cut_and_graft", "parentless", "rejected")
MEASURES = ("fitness_change", "best_child", "size_change", "variety", "rejected")
CUT_AND_GRAFT = "subs(top(rand1), rand2)"
# Either parent may give the graft, and either node may be drawn first.
_CUTS_AND_GRAFTS = ("subs(rand1, rand2)", "subs(rand2, rand1)", "into(rand1, rand2)", "into(rand2, rand1)")
_INTO = Macro("into", ("site", "donor"), Term("subs", (Term("donor"), Term("site"))))
APPLICATIONS_PER_BATCH = 20_000
Depth = Annotated[int, msgspec.Meta(ge=0, le=30)]


@dataclass(frozen=True)
class CensusSettings(Settings):
    """The defaults are those of the paper's experiment, as far as `pairs`. A domain may have its own.

    Attributes:
        operators: How many random operators to try.
        depth: Their depth.
        method: How they are drawn.
        formulas: How many random formulas to draw parents from.
        formula_depth: Their depth. They are full trees.
        pairs: How many pairs of parents each operator gets.
        max_depth: A deeper child is rejected.
        output: Which of the problem's outputs scores the formulas. By default it is the first.
        generations: For how long variety is followed. 0 leaves that out.
        population: The size of the population in which it is followed.
        replicates: How often that is repeated.
        selection: How that population's parents are chosen.
    """

    operators: Annotated[int, msgspec.Meta(ge=1, le=100_000)] = 200
    depth: Depth = 5
    method: Literal["full", "grow"] = "full"
    formulas: Annotated[int, msgspec.Meta(ge=2, le=200_000)] = 10_000
    formula_depth: Annotated[int, msgspec.Meta(ge=0, le=12)] = 7
    pairs: Annotated[int, msgspec.Meta(ge=1, le=APPLICATIONS_PER_BATCH)] = 50
    max_depth: Annotated[int, msgspec.Meta(ge=0, le=10_000)] = 100
    output: str | None = None
    generations: Annotated[int, msgspec.Meta(ge=0, le=10_000)] = 20
    population: Annotated[int, msgspec.Meta(ge=2, le=200_000)] = 600
    replicates: Annotated[int, msgspec.Meta(ge=1, le=1000)] = 5
    selection: str = "proportionate"

    def _label(self) -> str:
        return "census"


class CensusOptions(TypedDict, total=False):
    """The fields of `CensusSettings`, as keywords."""

    operators: int
    depth: int
    method: Literal["full", "grow"]
    formulas: int
    formula_depth: int
    pairs: int
    max_depth: int
    output: str | None
    generations: int
    population: int
    replicates: int
    selection: str


def problem_for(language: Language, rules: Rules, given: Problem | AnyPath | None) -> Problem:
    """By default the sample problem of the domain that the operators call for."""
    if given is not None:
        if isinstance(given, Problem):
            return given
        return load_problem(given)
    names = {symbol.name for symbol in language.symbols}
    unknown = names - Vocabulary(rules).names(default_domain())
    domain = default_domain()
    for each in domains():
        if not each.sample:
            continue
        if names & defaults_of(each).marks or unknown & Vocabulary(Rules()).names(each):
            domain = each
            break
    assert domain.sample is not None
    problem: Problem = load(domain.sample)(names)
    return problem


def check_operators(language: Language) -> None:
    if INPUT in language.symbols or language.inputs:
        raise InputError(f"{language.name} has inputs, so it is a language of formulas, not of operators")


def settings_for(problem: Problem, **given: Any) -> CensusSettings:
    defaults = defaults_of(problem.domain).census
    with located(f"{STUDIES_FILE} of the domain {problem.domain.kind}"):
        CensusSettings(**defaults)
    return CensusSettings(**defaults | given)


def started_run(
    operators: Language | str, rules: Rules, problem: Problem, settings: CensusSettings, size: int, seed: int
) -> Run:
    """Generation 0 of a run in which random operators of a language, or one operator, act unselected."""
    base = Population(
        "formulas",
        problem,
        size=size,
        init="full",
        init_depth=settings.formula_depth,
        max_depth=settings.max_depth,
        selection=settings.selection,
        output=settings.output or problem.outputs[0],
    )
    acting: FixedOperators | Operators
    if isinstance(operators, str):
        acting = FixedOperators("control", operators)
    else:
        acting = Operators(
            "operators",
            operators,
            rules=rules,
            size=settings.operators,
            init=settings.method,
            init_depth=settings.depth,
            max_depth=1000,
            max_size=4096,
            frozen=True,
        )
    run = Run(nx.DiGraph([(acting, base)], budget={"stop": "budget"}), seed)
    run.initialise()
    return run


class Observations(NamedTuple):
    """Per operator: one of `KINDS`, how many parents its children depend on, and each of `MEASURES`."""

    kinds: list[str]
    arities: list[int]
    measures: dict[str, Floats]


@kernel
def _apply_seeded(
    machine: MachineState, seeds: Words, operators: Ints, firsts: Ints, seconds: Ints,
    children: Ints, outcomes: Bytes, sources: Bytes, start: int,
) -> int:  # fmt: skip
    """`apply_each`, with random draws that repeat whatever the other applications draw."""
    for index in range(start, len(operators)):
        machine.stream.state = seeds[index]
        if (
            apply_each(machine, operators[: index + 1], firsts, seconds, children, outcomes, sources, index)
            == index
        ):
            return index
    return len(operators)


def _apply(machine: Machine, seeds: Words, operators: Ints, firsts: Ints, seconds: Ints) -> Applications:
    count = len(operators)
    done = 0
    made = Applications(np.empty(count, np.int32), np.empty(count, np.uint8), np.empty(count, np.uint8))
    while done < count:
        machine.prepare(count - done)
        done = _apply_seeded(machine.state, seeds, operators, firsts, seconds, *made, done)
    return made


class Sample:
    """Random operators of a language, and the formulas that they are tried on."""

    def __init__(
        self, language: Language, rules: Rules, problem: Problem, settings: CensusSettings, seed: int
    ):
        self.run = started_run(language, rules, problem, settings, settings.formulas, seed)
        (self.base,) = self.run.bases
        (self.operators,) = self.run.operators
        (edge,) = self.run.edges
        self.generator = self.run.stream.generator()
        self.pairs = settings.pairs
        self.machine = edge.machine
        valid = self.base.members[np.isfinite(self.base.members["fitness"])]
        if not len(valid):
            raise InputError(f"no random formula has a fitness on {problem.name}; try another formula_depth")
        # A ratio or a proportion needs a fitness that is never negative, and not always 0.
        self.adjusted = bool(valid["fitness"].min() < 0 or not valid["fitness"].any())
        self.least_error = min(0.0, float(valid["error"].min()))
        self.fitness = self._fitness_of(self.base.members)
        terms = [parse_operator(text) for text in _CUTS_AND_GRAFTS]
        vocabulary = Vocabulary(Rules((_INTO,)))
        self.cutter, self.cuts = load_operators(terms, vocabulary, self.base.target, self.base.stream)

    def _fitness_of(self, members: Members) -> Floats:
        fitness = members["fitness"]
        if self.adjusted:
            # An error can be negative where there is no goal. A child may beat every formula, and then passes 1.
            error = members["error"] - self.least_error
            fitness = np.where(error < 0, 1 - error, 1 / (1 + np.abs(error)))
        return np.where(np.isfinite(fitness), fitness, 0.0)

    def observe_operators(self) -> Observations:
        return self._observe(self.machine, self.operators.members["root"])

    def observe_cut_and_graft(self, repeats: int) -> Observations:
        return self._observe(self.cutter, self.cuts[:1].repeat(repeats))

    def _observe(self, machine: Machine, operators: Ints) -> Observations:
        batches = []
        step = APPLICATIONS_PER_BATCH // self.pairs
        for first in range(0, len(operators), step):
            self.run.reclaim()
            self.base.evaluator.begin_generation({self.base.output: self.base.members}, self.run.stream)
            batches.append(self._observe_batch(machine, operators[first : first + step]))
        return Observations(
            [kind for batch in batches for kind in batch.kinds],
            [arity for batch in batches for arity in batch.arities],
            {name: np.concatenate([batch.measures[name] for batch in batches]) for name in MEASURES},
        )

    def _observe_batch(self, machine: Machine, operators: Ints) -> Observations:
        store = self.base.store
        members = self.base.members
        shape = (len(operators), self.pairs)
        acting = operators.repeat(self.pairs)
        drawn = self.generator.choice(len(members), (3, len(acting)), p=self.fitness / self.fitness.sum())
        seeds = self.generator.integers(2**64, size=len(acting), dtype=np.uint64)
        firsts, seconds, others = members["root"][drawn]

        def digests(made: Applications) -> Any:
            return store.nodes["digest"][made.children].reshape(shape)

        made = _apply(machine, seeds, acting, firsts, seconds)
        children = members_of(store, made.children)
        self.base.score(children)
        accepted = ((made.outcomes <= UNCHANGED) & ~np.isnan(children["fitness"])).reshape(shape)
        changes = (accepted & (made.outcomes == CHANGED).reshape(shape)).any(axis=1)

        # A parent is used if another in its place, with the same random draws, ever gives another child.
        uses = np.empty((2, len(operators)), np.bool_)
        for parent, pair in enumerate([(others, seconds), (firsts, others)]):
            other = _apply(machine, seeds, acting, *pair)
            comparable = accepted & (other.outcomes <= UNCHANGED).reshape(shape)
            uses[parent] = (comparable & (digests(other) != digests(made))).any(axis=1)
        arities = uses.sum(axis=0)
        cuts = np.zeros(len(operators), np.bool_)
        for cut in self.cuts:
            other = _apply(self.cutter, seeds, np.full(len(acting), cut, np.int32), firsts, seconds)
            cuts |= (digests(other) == digests(made)).all(axis=1)
        kinds = np.select(
            [~accepted.any(axis=1), ~changes, cuts, arities == 2, arities == 1],
            ["rejected", "propagation", "cut_and_graft", "binary", "unary"],
            "parentless",
        )

        shares = np.where(arities == 1, uses, 0.5)[:, :, None]
        fitness = self._fitness_of(children).reshape(shape)
        counts = accepted.sum(axis=1)

        def mean_ratio(of_children: Any, of_members: Any) -> Any:
            operands = (shares * of_members[drawn[:2]].reshape(2, *shape)).sum(axis=0)
            return (of_children / operands).sum(axis=1, where=accepted) / np.where(counts, counts, np.nan)

        ordered = np.sort(digests(made), axis=1)
        measures = {
            "fitness_change": mean_ratio(fitness, self.fitness),
            "best_child": np.where(counts, fitness.max(axis=1, where=accepted, initial=-np.inf), np.nan),
            "size_change": mean_ratio(children["size"].reshape(shape), members["size"]),
            "variety": (1 + (ordered[:, 1:] != ordered[:, :-1]).sum(axis=1)) / self.pairs,
            "rejected": 1 - counts / self.pairs,
        }
        return Observations(kinds.tolist(), arities.tolist(), measures)
