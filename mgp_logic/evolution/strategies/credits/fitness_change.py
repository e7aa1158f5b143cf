"""The paper's credit: the mean proportionate change in the fitness of what an operator acted on."""

from dataclasses import dataclass
from typing import Annotated, Literal

import msgspec
import numpy as np

from mgp_logic.compiled.arrays import Floats, FloatTable
from mgp_logic.compiled.kernel import inlined, kernel
from mgp_logic.evolution.brood import Brood, Trials
from mgp_logic.evolution.settings import Amount, Share
from mgp_logic.evolution.strategies.bases import Credit
from mgp_logic.operators.outcomes import UNCHANGED

# An account has these columns for each generation in the window, the newest first.
_EARNED, _TRIED, _CHANGED, _COLUMNS = range(4)


@dataclass(frozen=True)
class FitnessChange(Credit):
    """A trial earns the child's fitness over its parents', from 0 to `cap`; a rejected child earns nothing.

    The score is the mean over the last `window` generations in which the operator was tried, and `initial`
    before that. Leaving fitness unchanged multiplies earnings by `discount`: those of each such `child`, or
    those of an `operator` that changed no fitness in a generation.
    """

    name = "fitness-change"
    window: Annotated[int, msgspec.Meta(ge=1, le=100)] = 3
    initial: Amount = 1.0
    discount: Share = 0.1
    discount_per: Literal["operator", "child"] = "operator"
    cap: Amount = 10.0

    def open_accounts(self, count: int) -> FloatTable:
        return np.zeros((count, _COLUMNS * self.window))

    def pay(self, accounts: FloatTable, brood: Brood) -> None:
        discount = self.discount if self.discount_per == "child" else 1.0
        _pay(accounts, brood.trials, discount, self.cap)

    def fitness(self, accounts: FloatTable) -> Floats:
        discount = self.discount if self.discount_per == "operator" else 1.0
        return _mean_earnings(accounts, discount, self.initial)

    def age(self, accounts: FloatTable) -> None:
        _age(accounts)


@inlined
def proportionate_change(parent: float, child: float, cap: float) -> float:
    """The ratio of child to parent, extended to fitness that is negative, zero or infinite."""
    if child == parent:
        return 1.0
    ratio = 1 + (child - parent) / abs(parent)
    if np.isnan(ratio):
        return cap * (child > parent)
    return min(max(ratio, 0.0), cap)


@kernel
def _pay(accounts: FloatTable, trials: Trials, discount: float, cap: float) -> None:
    for index in range(len(trials)):
        trial = trials[index]
        operator = trial["operator"]
        accounts[operator, _TRIED] += 1
        if trial["outcome"] > UNCHANGED:
            continue
        if trial["kept_fitness"]:
            accounts[operator, _EARNED] += discount
        else:
            accounts[operator, _EARNED] += proportionate_change(
                trial["parent_fitness"], trial["child_fitness"], cap
            )
            accounts[operator, _CHANGED] += 1


@kernel
def _mean_earnings(accounts: FloatTable, discount: float, initial: float) -> Floats:
    fitness = np.empty(len(accounts))
    for operator in range(len(accounts)):
        total = 0.0
        generations = 0
        for start in range(0, accounts.shape[1], _COLUMNS):
            tried = accounts[operator, start + _TRIED]
            if tried:
                factor = 1.0 if accounts[operator, start + _CHANGED] else discount
                total += factor * accounts[operator, start + _EARNED] / tried
                generations += 1
        if generations:
            fitness[operator] = total / generations
        else:
            fitness[operator] = initial
    return fitness


@kernel
def _age(accounts: FloatTable) -> None:
    for operator in range(len(accounts)):
        if accounts[operator, _TRIED]:
            for column in range(accounts.shape[1] - 1, -1, -1):
                if column >= _COLUMNS:
                    accounts[operator, column] = accounts[operator, column - _COLUMNS]
                else:
                    accounts[operator, column] = 0.0
