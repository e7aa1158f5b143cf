"""Selection that suits whatever the fitness turns out to return."""

from dataclasses import dataclass
from typing import Annotated

import msgspec

from mgp_logic.compiled.arrays import Ints
from mgp_logic.evolution.objectives import pareto_standing
from mgp_logic.evolution.selections.by_fitness import hold_tournaments, standing
from mgp_logic.evolution.selections.lexicase import select_by_cases
from mgp_logic.evolution.strategies import PopulationView, Selection


@dataclass(frozen=True)
class Auto(Selection):
    """Lexicase where the fitness gives a number per case, and otherwise tournaments of `size`.

    With several objectives, it is tournaments of two by Pareto front and crowding, as in NSGA-II.

    Attributes:
        size: The number of members in a tournament.
        epsilon: As for `Lexicase`.
        prefer_small: The smaller of two equal trees wins.
    """

    name = "auto"
    size: Annotated[int, msgspec.Meta(ge=1, le=1000)] = 7
    epsilon: bool = False
    prefer_small: bool = True

    def select(self, population: PopulationView, count: int) -> Ints:
        if (objectives := population.objectives(population.members)) is not None:
            return hold_tournaments(population.stream, pareto_standing(objectives), 2, count)
        if population.evaluator and population.evaluator.has_cases:
            return select_by_cases(population, count, self.epsilon, self.prefer_small)
        return hold_tournaments(
            population.stream, standing(population.members, self.prefer_small), self.size, count
        )
