"""When a run ends."""

import functools
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

import msgspec

from mgp_logic.evolution.settings import Count, Positive, Settings

Seconds = Annotated[float, msgspec.Meta(gt=0, le=1e12)]
LIMITS = ("generations", "offspring", "evaluations", "fitness_calls", "time_limit", "cpu_limit")
DEFAULT_GENERATIONS = 200


@dataclass(frozen=True, kw_only=True)
class Budget(Settings):
    """When a run ends. It ends with the generation that reaches any limit; with no limit set, after 200.

    Attributes:
        generations: A limit on the generations after the first members.
        offspring: A limit on the children of the formula populations.
        evaluations: A limit on offspring plus probes.
        fitness_calls: A limit on the trees that are scored. It is never passed, and ends a generation early.
        time_limit: A limit in seconds on the clock.
        cpu_limit: A limit in CPU seconds, with those of the workers.
        stop: With "first" an output rests once it is solved, with "stall" once its solution no longer shrinks,
            and with "budget" never. "shrink" is as "stall", but rejects every child that is larger than the solution.
        patience: The generations without shrinking that make a stall.
        patience_per_node: A solution stalls sooner, after this many generations for each of its nodes.
        give_up: The generations without progress after which an unsolved output rests. A table's rests up to
            six times sooner, if a formula leaves only noise.
        memory: The megabytes for cached values. It never changes what a generation holds.
    """

    generations: Count | None = None
    offspring: Count | None = None
    evaluations: Count | None = None
    fitness_calls: Positive | None = None
    time_limit: Seconds | None = None
    cpu_limit: Seconds | None = None
    stop: Literal["first", "shrink", "stall", "budget"] = "first"
    patience: Positive = 50
    patience_per_node: Positive | None = None
    give_up: Positive | None = None
    memory: Annotated[float, msgspec.Meta(ge=0, le=16_000)] = 400

    def overridden(self, **given: Any) -> Self:
        """These settings over the set-up's. Any limit among them replaces all of its limits, and its `give_up`."""
        changes = {key: value for key, value in given.items() if value is not None}
        if "patience" in changes:
            changes.setdefault("patience_per_node", None)
        if changes.keys() & LIMITS:
            changes = dict.fromkeys((*LIMITS, "give_up")) | changes
        return self.replace(**changes)

    def for_replay(self, generations: int, fitness_calls: int | None = None) -> Self:
        """The budget that ends the same run at these counts. Its outputs rest when they did before."""
        return self.overridden(generations=generations, fitness_calls=fitness_calls, give_up=self.give_up)

    @property
    def ends_once_solved(self) -> bool:
        """Whether the search is for any solution, and at most tidies the one that it finds."""
        return self.stop in ("first", "shrink")

    @functools.cached_property
    def limits(self) -> dict[str, float]:
        """The limits in force, by name."""
        given = {name: getattr(self, name) for name in LIMITS if getattr(self, name) is not None}
        return given or {"generations": DEFAULT_GENERATIONS}

    def reached(self, **spent: float) -> str | None:
        """The first limit that is reached, given what was spent under the limits' names."""
        for name, limit in self.limits.items():
            if spent.get(name, -1) >= limit:
                return name
        return None

    def is_finished(self, solved: bool, idle_generations: int, size: int) -> bool:
        if self.stop == "budget":
            return False
        if solved:
            if self.patience_per_node:
                by_size = self.patience_per_node * size
            else:
                by_size = self.patience
            return self.stop == "first" or idle_generations >= min(self.patience, by_size)
        return self.give_up is not None and idle_generations >= self.give_up
