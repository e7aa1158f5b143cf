"""What a training aims at, and how much it may spend."""

from dataclasses import dataclass
from typing import Annotated, Literal

import msgspec

from mgp_logic.evolution.settings import Count, Positive, Settings, Share
from mgp_logic.evolution.setups.budget import Seconds
from mgp_logic.studies.defaults import Cost

Goal = Literal["size", "speed"]
DEFAULT_GENERATIONS = 15
Factor = Annotated[float, msgspec.Meta(ge=1, le=1000)]
Part = Annotated[float, msgspec.Meta(gt=0, lt=1)]


@dataclass(frozen=True, kw_only=True)
class TrainingPlan(Settings):
    """The settings of a training, which the guide to training describes."""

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
    smoothing: Annotated[float, msgspec.Meta(ge=1e-9, le=1e9)] = 6.0
    solving: Count = 200
    patience: Positive = 6
    test_share: Part = 0.3
    run_share: Part = 0.001
    longest: Factor = 8.0
    repeats: Factor = 5.0
    small: Positive = 30
    shrinking: Annotated[float, msgspec.Meta(ge=0, le=1000)] = 4.0
    bloat: Factor = 4.0
    node_price: Share = 0.25
    explorers: Annotated[int, msgspec.Meta(ge=0, le=1000)] = 10
    halving: Annotated[int, msgspec.Meta(ge=2, le=1000)] = 4
    cutoff: Factor = 3.0
    parsimony: Share = 0.012
    negligible: Share = 0.05

    def is_over(self, generation: int, improved_at: int) -> bool:
        if self.generations is not None:
            return generation >= self.generations
        if generation - improved_at >= self.patience:
            return True
        return not self.cpu_limit and generation >= DEFAULT_GENERATIONS
