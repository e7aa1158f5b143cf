"""Short searches among small trees alone, while a population's own members rest.

A small solution is often no better than its neighbours until it is complete. A population that climbs by adding
corrections walks away from it, and never comes back.
"""

import math
from dataclasses import astuple, dataclass
from typing import Annotated

import msgspec
import numpy as np

from mgp_logic.compiled.arrays import Floats
from mgp_logic.compiled.random import Stream
from mgp_logic.errors import InputError
from mgp_logic.evolution.settings import Count, Positive, Settings, Share

# Steps in a real constant can gain a little for ever. So a detour ends this many patiences past its share.
MOST_EXCESS = 6


@dataclass(frozen=True, kw_only=True)
class Detours(Settings):
    """Each starts from random trees. Its best trees join the members when it ends.

    Attributes:
        share: Their part of the generations.
        after: The children that the population has before the first.
        sizes: The range of their limits on size, for a language whose smallest tree is one node.
        patience: One ends after this many children without a gain in fitness.
        immigrants: The share of their children that are drawn from the grammar.
    """

    name = "detours"
    share: Annotated[float, msgspec.Meta(ge=0, lt=1)] = 0.3
    after: Count = 3000
    sizes: tuple[Positive, Positive] = (8, 16)
    patience: Positive = 500
    immigrants: Share = 0.5

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.sizes[0] > self.sizes[1]:
            raise InputError("detours: sizes is [least, greatest]; swap them")

    def draw_limit(self, stream: Stream, smallest_tree: int) -> int:
        """Small limits come more often, since there are fewer trees to try under them."""
        low, high = self.sizes
        size = math.exp(stream.generator().uniform(math.log(low), math.log(high + 1)))
        return smallest_tree - 1 + int(size)


@dataclass
class Detour:
    """How a population's detours stand. Work is counted in children, so that a cache never changes a run."""

    limit: int = 0  # on the size of trees, or 0 between detours
    spent: int = 0  # on all detours
    between: int = 0  # on the rest of the search
    idle: int = 0
    best: float = -np.inf

    def _excess(self, settings: Detours) -> float:
        return self.spent - settings.share * (self.spent + self.between - settings.after)

    def is_due(self, settings: Detours) -> bool:
        return self._excess(settings) < 0

    def is_over(self, settings: Detours) -> bool:
        return self.idle >= settings.patience or self._excess(settings) > MOST_EXCESS * settings.patience

    def begin(self, limit: int) -> None:
        self.limit = limit
        self.idle = 0
        self.best = -np.inf

    def note(self, fitness: float, births: int) -> None:
        """Enter a generation, and the best fitness after it."""
        self.spent += births
        self.idle += births
        if fitness > self.best:
            self.best = fitness
            self.idle = 0

    def snapshot(self) -> Floats:
        return np.array(astuple(self))

    @staticmethod
    def restored(saved: Floats) -> "Detour":
        limit, spent, between, idle, best = saved.tolist()
        return Detour(int(limit), int(spent), int(between), int(idle), best)
