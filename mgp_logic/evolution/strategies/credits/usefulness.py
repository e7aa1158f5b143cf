"""Credit for the useful theorems that an operator yields."""

from dataclasses import dataclass
from typing import Annotated

import msgspec
import numpy as np

from mgp_logic.compiled.arrays import Floats, FloatTable
from mgp_logic.evolution.brood import Brood
from mgp_logic.evolution.settings import Share
from mgp_logic.evolution.strategies.bases import Credit
from mgp_logic.operators.outcomes import CHANGED


@dataclass(frozen=True)
class Usefulness(Credit):
    """Only a new child with a finite fitness earns, which in a proof search is a theorem that nothing subsumes.

    The r-th fittest of a brood earns r ** -pressure. The score is earnings per trial, and both fade to `memory`
    of themselves each generation. An operator that has not been tried scores `initial`.
    """

    name = "usefulness"
    pressure: Annotated[float, msgspec.Meta(ge=0, le=100)] = 1.0
    memory: Share = 0.9
    initial: Share = 0.0005

    def rewards(self, brood: Brood) -> Floats:
        fitness = brood.trials["child_fitness"]
        useful = np.flatnonzero((brood.trials["outcome"] == CHANGED) & (fitness > -np.inf))
        rewards = np.zeros(len(fitness))
        rewards[useful[np.argsort(-fitness[useful], kind="stable")]] = (
            np.arange(1.0, len(useful) + 1) ** -self.pressure
        )
        return rewards

    def age(self, accounts: FloatTable) -> None:
        accounts *= self.memory
