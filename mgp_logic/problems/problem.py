"""What the engine needs of every problem. `protocols` has what only some need."""

import contextlib
import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Annotated, Any, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from mgp_logic.compiled.arrays import FloatTable, Ints, Layout, WordTable
from mgp_logic.compiled.random import Stream
from mgp_logic.errors import InputError, unknown
from mgp_logic.languages.language import Language
from mgp_logic.registry import Domain, define
from mgp_logic.terms.store import Store
from mgp_logic.terms.term import Term

MEMBER = np.dtype(
    [
        ("fitness", "f8"),  # higher is better; -inf for the worst, and never NaN
        ("error", "f8"),  # what the result is judged by: lower is better, and 0 is a solution
        ("behaviour", "u8"),  # equal for trees that do the same
        ("id", "i8"),  # lasting, and ascending within a population
        ("maker", "i8"),  # id of the operator that made it behave unlike its parents, or -1
        ("root", "i4"),
        ("size", "i4"),
    ],
    align=True,
)
Members = Annotated[NDArray[np.void], Layout(MEMBER)]
Arrays = dict[str, NDArray[Any]]


class Limits(NamedTuple):
    """The largest trees that a domain will be asked about, and the bytes that it may cache."""

    max_depth: int
    max_size: int
    memory: int


class Champion(NamedTuple):
    """A tree that no other of the run beats on both size and error."""

    term: Term
    error: float
    fitness: float


class Answer(NamedTuple):
    """What a run found for one output."""

    best: Term
    error: float
    solved: bool
    front: Sequence[Champion]
    details: Mapping[str, Any] = {}  # plain data for the result's JSON
    parts_size: int | None = None  # where the answer is several trees, their size together
    pareto: Sequence[tuple[Term, tuple[float, ...]]] = ()  # with several objectives: trees and their values

    @property
    def size(self) -> int:
        if self.parts_size is None:
            return self.best.size
        return self.parts_size


class Calls:
    """A run's count of fitness calls, the most that it may make, and the count at its first solution."""

    count = 0
    limit = sys.maxsize
    to_solution: int | None = None

    @property
    def left(self) -> int:
        return max(self.limit - self.count, 0)


class Evaluator(ABC):
    """A problem at work in one run: the values that it caches beside a store, and the scores from them."""

    # Set for the error to be judged against, where an exact 0 is out of reach.
    tolerance: float = 0.0
    # How many children to score between looks at the clock and at Ctrl-C.
    batch: int = 16384
    # Set where `cases` gives an error per case, so that the selection `auto` is lexicase.
    has_cases: bool = False
    # The run sets this, and counts each tree that it gives to `score` as one call.
    calls: Calls
    # The run sets this, for long work of the domain's own. It raises `Interrupted` if the run must end.
    check_in: Callable[[], None] = staticmethod(lambda: None)

    @abstractmethod
    def score(self, members: Members, output: int) -> None:
        """Fill in `fitness`, `error` and `behaviour` from `root`. A NaN fitness rejects the tree."""

    def cases(self, members: Members, output: int, stream: Stream) -> WordTable | FloatTable:
        """For lexicase, a row per member: bits set for the cases that it fails, or an error per case."""
        raise InputError("lexicase selection needs a fitness per case; give one, or use tournament selection")

    def close(self) -> None:
        """The run has ended: stop any worker processes."""
        return

    @property
    def crowded(self) -> bool:
        """Whether the domain wants dead nodes reclaimed."""
        return False

    def roots(self) -> list[Ints]:
        """Arrays of nodes that the domain itself keeps alive. Reclamation renumbers them in place."""
        return []

    def begin_generation(self, populations: Mapping[int, Members], stream: Stream) -> None:
        """See the members of each output's populations before they breed."""
        return

    def answer(self, output: int, front: Sequence[Champion]) -> Answer:
        """Choose the result from the run's front, which runs from the smallest tree to the least error."""
        return Answer(front[-1].term, front[-1].error, front[-1].error <= self.tolerance, front)

    def snapshot(self) -> Arrays:
        """State that cannot be recomputed from the store, for a checkpoint."""
        return {}

    def restore(self, arrays: Arrays) -> None:
        """Take back what `snapshot` gave."""
        return


class Problem(ABC):
    """What trees mean and how good they are. Each output gets a population, and they share one domain."""

    domain: ClassVar[Domain] = Domain(kind="")
    name: str
    inputs: tuple[str, ...] = ()
    outputs: tuple[str, ...]
    language: Language
    # Users know the engine's fitness, of which more is better, times this.
    fitness_sign: float = 1.0

    def __init_subclass__(cls) -> None:
        if "domain" in vars(cls):
            define(cls.domain, cls)

    @property
    def kind(self) -> str:
        """The name under which it is saved. A subclass has its own, so that it never comes back as its base."""
        own = "domain" in vars(type(self))
        if own:
            return self.domain.kind
        return f"{type(self).__module__}.{type(self).__qualname__}"

    @abstractmethod
    def evaluator(self, store: Store, limits: Limits) -> Evaluator: ...

    @abstractmethod
    def to_data(self) -> tuple[dict[str, Any], Arrays]:
        """JSON data and arrays from which `from_data` makes this problem again, with no file."""

    @classmethod
    @abstractmethod
    def from_data(cls, data: dict[str, Any], arrays: Arrays) -> Self: ...

    def conclude(self, answer: Answer) -> Answer:
        """The domain's answer, with anything that the search did not need to know."""
        return answer

    def parse(self, formula: Any) -> Term:
        """The tree of a formula given as text or as a term."""
        if isinstance(formula, Term):
            return formula
        return self.language.parse(formula)

    def format(self, term: Term) -> str:
        return self.language.format(term)

    def format_pattern(self, term: Term, holes: Collection[str]) -> str:
        """The text of a part of a tree, whose leaves may be these holes."""
        try:
            has_own_syntax = type(self).format is not Problem.format
            if has_own_syntax:
                return self.format(term)
            return self.language.format_pattern(term, holes)
        except InputError:
            return str(term)

    def error_of(self, formula: Any, output: str | None = None) -> float:
        """The error that a run would give this formula. Name the output if there are several."""
        member = self.scored(formula, output)
        if np.isnan(member["fitness"]):
            return np.inf
        return float(member["error"])

    def scored(self, formula: Any, output: str | None = None) -> np.void:
        """The formula as a member of a population, with its `fitness`, `error` and `behaviour`."""
        term = self.parse(formula)
        if output not in self.outputs and (output is not None or len(self.outputs) > 1):
            raise InputError(unknown("output", str(output), self.outputs))
        if term not in self.language or term.depth > 10_000 or term.size > 1_000_000:
            raise InputError(
                f"{term!r} is outside the language of {self.name}, or too large; check its functions"
            )
        store = Store(self.language.symbols)
        member = np.zeros(1, MEMBER)
        evaluator = self.evaluator(store, Limits(term.depth, term.size, 100_000_000))
        member["root"] = store.add(term)
        member["size"] = term.size
        with contextlib.closing(evaluator):
            evaluator.score(member, 0 if output is None else self.outputs.index(output))
        scored: np.void = member[0]
        return scored

    def with_functions(self, functions: Sequence[str]) -> Self:
        """The same problem, with trees made of these functions."""
        raise InputError(f"the functions of {self.name} cannot be chosen; edit its grammar instead")
