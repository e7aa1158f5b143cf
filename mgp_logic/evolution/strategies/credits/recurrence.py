"""Credit for templates that are cut from good trees again and again."""

from dataclasses import dataclass
from typing import Annotated

import msgspec
import numpy as np

from mgp_logic.compiled.arrays import Floats, FloatTable
from mgp_logic.evolution.brood import Brood
from mgp_logic.evolution.settings import Share
from mgp_logic.evolution.strategies.bases import Credit

SIGHTINGS, TRIALS = range(2)
Scale = Annotated[float, msgspec.Meta(gt=0, le=1e9)]


@dataclass(frozen=True)
class Recurrence(Credit):
    """It makes its population a library, whose templates are cut from the trees that are the best for their size.

    A template's score is how often it was cut lately, and falls as it is tried. Its children earn it nothing,
    except by becoming trees from which it is cut again.

    Attributes:
        memory: What is left of the sightings after each round of cuts. A round has one sighting to share out.
        patience: The trials that halve a score.
        enough: The best score at which the library acts in every generation. Below it, it acts in proportion.
        floor: The least chance that it acts in a generation.
        by_size: The share of its first parents that are the best for their size, and not the selection's choice.
    """

    name = "recurrence"
    memory: Share = 0.85
    patience: Scale = 8.0
    enough: Scale = 0.3
    floor: Share = 0.07
    by_size: Share = 0.6

    def pay(self, accounts: FloatTable, brood: Brood) -> None:
        accounts[:, TRIALS] += np.bincount(brood.trials["operator"], minlength=len(accounts))

    def fitness(self, accounts: FloatTable) -> Floats:
        return accounts[:, SIGHTINGS] / (1 + accounts[:, TRIALS] / self.patience)

    def chance_to_act(self, best_score: float) -> float:
        if best_score <= 0:
            return 0.0
        return max(best_score / self.enough, self.floor)
