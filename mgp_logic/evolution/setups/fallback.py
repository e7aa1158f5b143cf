"""A population's second way to search, which takes turns with the first while that finds nothing better."""

from dataclasses import dataclass, field
from typing import Annotated, Any

import msgspec
import numpy as np

from mgp_logic.compiled.arrays import Floats
from mgp_logic.evolution.settings import Amount, Count, PopulationSize, Positive, Settings
from mgp_logic.evolution.strategies.bases import Selection

OWN = 0
FALLBACK = 1


def _read_selection(given: Any) -> Selection | None:
    if given is None:
        return None
    return Selection.read(given)


@dataclass(frozen=True, kw_only=True)
class Fallback(Settings):
    """It has members of its own and no bias. What is not set here is as for its population.

    Attributes:
        size: The number of its members.
        init_depth: The least and the greatest depth of the first of them.
        restart_after: As for a `Population`.
        selection: How its parents are chosen.
        shares: The shares of the population's edges, by the name of the operators.
        patience: The fitness calls without progress that it counts as having made at the least.
        favour: How many times as long as the other the leading side may go without progress.
    """

    name = "fallback"
    size: PopulationSize | None = None
    init_depth: tuple[Count, Count] | None = None
    restart_after: Positive | None = None
    selection: Selection | None = field(default=None, metadata={"read": _read_selection})
    shares: dict[str, Amount] = field(default_factory=dict)
    patience: Positive = 250
    favour: Annotated[float, msgspec.Meta(ge=1, le=1000)] = 4.0

    @property
    def changes(self) -> dict[str, object]:
        """To the settings of its population."""
        given = {key: getattr(self, key) for key in ("size", "init_depth", "restart_after", "selection")}
        return {key: value for key, value in given.items() if value is not None}


class Turns:
    """Whose turn it is. The side with the better tree leads, and the population's own settings win a tie."""

    def __init__(self, fallback: Fallback):
        self.fallback = fallback
        self.side = OWN
        self._calls = 0
        self._best = [-np.inf, -np.inf]
        self._idle = [0, 0]

    def is_over(self, fitness: float, calls: int) -> bool:
        """Enter the best fitness of the side in turn and the run's calls, and say whether the other is due."""
        side = self.side
        if fitness > self._best[side]:
            self._best[side] = fitness
            self._idle[side] = 0
        else:
            # A generation that makes no new tree must bring the end of the turn nearer too.
            self._idle[side] += max(calls - self._calls, 1)
        self._calls = calls
        allowed = float(max(self._idle[FALLBACK], self.fallback.patience))
        if self._best[OWN] >= self._best[FALLBACK]:
            allowed *= self.fallback.favour
        else:
            allowed /= self.fallback.favour
        return (self._idle[OWN] > allowed) == (side == OWN)

    def forget_scores(self) -> None:
        self._best = [-np.inf, -np.inf]

    def snapshot(self) -> Floats:
        return np.array([self.side, self._calls, *self._idle, *self._best])

    def restore(self, saved: Floats) -> None:
        self.side, self._calls, *self._idle = map(int, saved[:4])
        self._best = saved[4:].tolist()
