"""Credit for an operator's best recent child, since rare large gains drive a search more than the mean does."""

from dataclasses import dataclass
from typing import Annotated

import msgspec
import numpy as np

from mgp_logic.compiled.arrays import Floats, FloatTable
from mgp_logic.evolution.brood import Brood
from mgp_logic.evolution.settings import Amount
from mgp_logic.evolution.strategies.bases import Credit
from mgp_logic.operators.outcomes import CHANGED

_UNTRIED = -1.0


@dataclass(frozen=True)
class ExtremeValue(Credit):
    """The score is the largest gain in fitness of a child over its parents, and never below 0.

    It looks back over the last `window` generations in which the operator was tried, and is `initial` before
    the first. A gain from an infinitely bad parent does not count.
    """

    name = "extreme-value"
    window: Annotated[int, msgspec.Meta(ge=1, le=100)] = 20
    initial: Amount = 0.0

    def open_accounts(self, count: int) -> FloatTable:
        """A column for the best gain of each generation, the newest first."""
        return np.full((count, self.window), _UNTRIED)

    def pay(self, accounts: FloatTable, brood: Brood) -> None:
        trials = brood.trials
        with np.errstate(invalid="ignore", over="ignore"):
            gains = trials["child_fitness"] - trials["parent_fitness"]
        counted = (trials["outcome"] == CHANGED) & ~trials["kept_fitness"] & np.isfinite(gains) & (gains > 0)
        np.maximum.at(accounts[:, 0], trials["operator"], np.where(counted, gains, 0))

    def fitness(self, accounts: FloatTable) -> Floats:
        best = accounts.max(axis=1)
        return np.where(best == _UNTRIED, self.initial, best)

    def age(self, accounts: FloatTable) -> None:
        tried = accounts[:, 0] != _UNTRIED
        accounts[tried, 1:] = accounts[tried, :-1]
        accounts[:, 0] = _UNTRIED
