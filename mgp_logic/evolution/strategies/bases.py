"""The three replaceable parts of a generation: selection, credit and admission."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol, Self

import numpy as np
from numpy.typing import ArrayLike

from mgp_logic.compiled.arrays import Floats, FloatTable, Ints, WordTable
from mgp_logic.compiled.random import Stream
from mgp_logic.evolution.brood import Brood
from mgp_logic.evolution.settings import Strategy
from mgp_logic.problems.problem import Evaluator, Members
from mgp_logic.terms.store import Store

SelectionFunction = Callable[[Floats, int, "np.random.Generator"], ArrayLike]


class _Sizes(Protocol):
    size: int
    elitism: int
    max_depth: int
    max_size: int

    @property
    def seeds(self) -> tuple[Any, ...]: ...


class PopulationView(Protocol):
    """What a selection or an admission sees of a population."""

    name: str
    members: Members
    store: Store
    stream: Stream
    output: int
    changed_at: int  # the generation of its members

    @property
    def spec(self) -> _Sizes:
        """Its `Population` or `Operators`."""

    @property
    def evaluator(self) -> Evaluator | None: ...

    def cases(self, members: Members) -> WordTable | FloatTable: ...

    def objectives(self, members: Members) -> FloatTable | None: ...

    def score(self, members: Members) -> None: ...

    def penalise(self, members: Members) -> None: ...


class Selection(Strategy):
    """Chooses members by their fitness, where higher is better and -inf is the worst."""

    _folder = "selections"
    needs_cases = False

    def select(self, population: PopulationView, count: int) -> Ints:
        """Positions in `population.members`. Draw from `population.stream`, so that runs repeat."""
        raise NotImplementedError

    @classmethod
    def read(cls, given: Any) -> Self:
        if callable(given) and not isinstance(given, type):
            given = _SelectionFunction(given)
        return super().read(given)


@dataclass(frozen=True)
class _SelectionFunction(Selection):
    function: SelectionFunction

    def __post_init__(self) -> None:
        return

    def select(self, population: PopulationView, count: int) -> Ints:
        fitness = population.members["fitness"].copy()
        return np.asarray(self.function(fitness, count, population.stream.generator()), np.int32)


class Credit(Strategy):
    """Scores operators. Each has an account, a row of numbers, which its unchanged copies inherit.

    By default the score is the mean of `rewards` over the operator's life, and `initial` until it is tried.
    """

    _folder = "credits"
    initial: float = 1.0
    pays_for_parenthood = False

    def rewards(self, brood: Brood) -> ArrayLike:
        """What each of `brood.trials` earns its operator."""
        raise NotImplementedError

    def open_accounts(self, count: int) -> FloatTable:
        return np.zeros((count, 2))

    def pay(self, accounts: FloatTable, brood: Brood) -> None:
        """Enter a brood's trials. The field `operator` of each is a row of `accounts`."""
        operators = brood.trials["operator"]
        rewards = np.asarray(self.rewards(brood), np.float64)
        accounts[:, 0] += np.bincount(operators, np.where(np.isfinite(rewards), rewards, 0), len(accounts))
        accounts[:, 1] += np.bincount(operators, minlength=len(accounts))

    def pay_for_parenthood(self, accounts: FloatTable, operators: Ints) -> None:
        """With `pays_for_parenthood`: each entry is an operator whose novel child was chosen as a parent."""

    def fitness(self, accounts: FloatTable) -> Floats:
        return np.where(accounts[:, 1] > 0, accounts[:, 0] / np.maximum(accounts[:, 1], 1), self.initial)

    def age(self, accounts: FloatTable) -> None:
        """A generation of these operators has ended."""


class Admission(Strategy):
    """Decides how many children a population has, and who makes up its next generation."""

    _folder = "admissions"

    def births(self, population: PopulationView) -> int:
        raise NotImplementedError

    def inject(self, population: PopulationView, children: Members) -> Members:
        """Scored members that no operator made, to stand for admission after the children."""
        return children[:0]

    def admit(self, population: PopulationView, children: Members) -> tuple[Ints | slice, Ints | slice]:
        """The ascending positions of the members that stay, and of the children that enter.

        The first members are admitted too, as the children of an empty population.
        """
        raise NotImplementedError
