"""Credit for children that go on to be parents."""

from dataclasses import dataclass
from typing import Annotated

import msgspec
import numpy as np

from mgp_logic.compiled.arrays import Floats, FloatTable, Ints
from mgp_logic.compiled.kernel import kernel
from mgp_logic.evolution.brood import Brood
from mgp_logic.evolution.settings import Share
from mgp_logic.evolution.strategies.bases import Credit

# The newest trials wait a generation, since their children have not yet stood for selection.
_EARNED, _TRIED, _WAITING, _COLUMNS = range(4)


@dataclass(frozen=True)
class ReproductiveSuccess(Credit):
    """An operator earns each time that a novel child of its own is chosen as a parent.

    A child is novel if it behaves like neither parent, or is smaller than those that it behaves like. The
    score is earnings per trial, as a multiple of the whole population's. Each account starts as if it had
    earned `prior` at that average rate, and is multiplied by `decay` every generation.
    """

    name = "reproductive-success"
    pays_for_parenthood = True
    decay: Share = 0.99
    prior: Annotated[float, msgspec.Meta(gt=0, le=1e9)] = 8.0

    def open_accounts(self, count: int) -> FloatTable:
        return np.zeros((count, _COLUMNS))

    def pay(self, accounts: FloatTable, brood: Brood) -> None:
        accounts[:, _WAITING] += np.bincount(brood.trials["operator"], minlength=len(accounts))

    def pay_for_parenthood(self, accounts: FloatTable, operators: Ints) -> None:
        if len(operators):
            accounts[:, _EARNED] += np.bincount(operators, minlength=len(accounts))

    def fitness(self, accounts: FloatTable) -> Floats:
        return _relative_rates(accounts, self.prior)

    def age(self, accounts: FloatTable) -> None:
        _age(accounts, self.decay)


@kernel
def _relative_rates(accounts: FloatTable, prior: float) -> Floats:
    earned = tried = 0.0
    for operator in range(len(accounts)):
        earned += accounts[operator, _EARNED]
        tried += accounts[operator, _TRIED]
    rates = np.empty(len(accounts))
    for operator in range(len(accounts)):
        expected = 0.0
        if tried:
            expected = earned * accounts[operator, _TRIED] / tried
        rates[operator] = (accounts[operator, _EARNED] + prior) / (expected + prior)
    return rates


@kernel
def _age(accounts: FloatTable, decay: float) -> None:
    for operator in range(len(accounts)):
        accounts[operator, _EARNED] *= decay
        accounts[operator, _TRIED] = accounts[operator, _TRIED] * decay + accounts[operator, _WAITING]
        accounts[operator, _WAITING] = 0
