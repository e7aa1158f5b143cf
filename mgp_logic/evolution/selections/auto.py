"""Selection that suits whatever the fitness turns out to return."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

import msgspec

from mgp_logic.compiled.arrays import Ints
from mgp_logic.evolution.selections.by_fitness import hold_tournaments, standing
from mgp_logic.evolution.selections.lexicase import select_by_cases
from mgp_logic.evolution.strategies import Selection

if TYPE_CHECKING:
    from mgp_logic.evolution.population_state import PopulationState


@dataclass(frozen=True)
class Auto(Selection):
    """Lexicase where the fitness gives a number per case, and otherwise tournaments of `size`.

    `epsilon` is that of `Lexicase`. With `prefer_small`, the smaller of two equal trees wins.
    """

    name = "auto"
    size: Annotated[int, msgspec.Meta(ge=1, le=1000)] = 7
    epsilon: bool = False
    prefer_small: bool = True

    def select(self, population: "PopulationState", count: int) -> Ints:
        if population.evaluator and population.evaluator.has_cases:
            return select_by_cases(population, count, self.epsilon, self.prefer_small)
        return hold_tournaments(
            population.stream, standing(population.members, self.prefer_small), self.size, count
        )
