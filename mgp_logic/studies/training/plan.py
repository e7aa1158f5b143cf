"""What a training aims at, and how much it may spend."""

from dataclasses import dataclass
from typing import Annotated, Literal

import msgspec

from mgp_logic.evolution.budget import Seconds
from mgp_logic.evolution.settings import Count, Positive, Settings

Goal = Literal["size", "speed"]
Cost = Literal["fitness_calls", "evaluations", "offspring", "cpu_seconds"]
DEFAULT_GENERATIONS = 15
# Without a number of generations, training ends once this many in a row have found nothing better.
PATIENCE = 6


@dataclass(frozen=True, kw_only=True)
class Plan(Settings):
    """The settings of a training, which `train` describes."""

    name = "training"
    seed: int = 0
    goal: Goal = "size"
    cost: Cost = "evaluations"
    cpu_limit: Seconds | None = None
    generations: Count | None = None
    portfolios: Annotated[int, msgspec.Meta(ge=2, le=10_000)] = 12
    runs: Annotated[int, msgspec.Meta(ge=1, le=10_000)] = 2
    test_runs: Annotated[int, msgspec.Meta(ge=1, le=10_000)] = 20
    offspring: Positive | None = None
    library: Annotated[int, msgspec.Meta(ge=0, le=200)] = 36
    smoothing: Annotated[float, msgspec.Meta(gt=0, le=1e9)] = 6.0
    solving: Count = 200

    def is_over(self, generation: int, improved_at: int) -> bool:
        if self.generations is not None:
            return generation >= self.generations
        return generation - improved_at >= PATIENCE or (
            not self.cpu_limit and generation >= DEFAULT_GENERATIONS
        )
