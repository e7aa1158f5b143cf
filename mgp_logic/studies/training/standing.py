"""All that passes from one generation of training to the next."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

from mgp_logic.studies.training.ladder import Rung
from mgp_logic.studies.training.portfolios import Portfolio
from mgp_logic.terms.term import Term

Entrant = Portfolio | None  # None is the starting set-up
Change = tuple[tuple[Term, int], ...]  # new weights for some operators; 0 removes one
# Training draws its seeds below this, and the assessment from here up.
TEST_SEEDS = 2**30
# Before any run, a change is expected to move the loss by about this much, one way or the other.
USUAL_GAIN = 0.1


class Contestant(NamedTuple):
    """An operator, with the solutions that it has lately found and what that cost."""

    operator: Term
    solutions: float = 0.0
    cost: float = 0.0


class Candidate(NamedTuple):
    """A change under test, with sums over the pairs of runs that had it in one of the two."""

    change: Change
    pairs: int = 0
    total: float = 0.0  # of what the run with it saved in loss
    squares: float = 0.0  # of what no change's gain explains

    @property
    def _evidence(self) -> float:
        return self.pairs + self._variance / USUAL_GAIN**2

    @property
    def _variance(self) -> float:
        return (self.squares + 1) / (self.pairs + 1)

    @property
    def gain(self) -> float:
        """The mean saving, drawn towards 0 while there are few pairs."""
        return self.total / self._evidence

    @property
    def doubt(self) -> float:
        """The standard error of the gain."""
        return math.sqrt(self._variance / self._evidence)

    def after(self, pairs: int, total: float, squares: float) -> "Candidate":
        return Candidate(self.change, self.pairs + pairs, self.total + total, self.squares + squares)


@dataclass
class Standing:
    """Racing has a rung for each problem, and solutions. Screening has one rung, and the fields after those."""

    generation: int = 0
    improved_at: int = 0
    leaders: list[Entrant] = field(default_factory=lambda: [None])  # the best first
    rungs: list[Rung] = field(default_factory=list)
    solutions: dict[int, list[Term]] = field(default_factory=dict)  # by rung
    contestants: list[Contestant] = field(default_factory=list)
    candidates: list[Candidate] = field(default_factory=list)
    # By problem: how many pairs of runs it has had, and the sum of their differences in loss.
    contrasts: dict[int, tuple[int, float]] = field(default_factory=dict)
