"""Selection that suits whatever the fitness turns out to return."""

from dataclasses import dataclass
from typing import Annotated

import msgspec
import numpy as np

from mgp_logic.compiled.arrays import Ints
from mgp_logic.evolution.settings import Share
from mgp_logic.evolution.strategies.bases import PopulationView, Selection
from mgp_logic.evolution.strategies.objectives import best_for_their_size, pareto_standing
from mgp_logic.evolution.strategies.selections.by_fitness import hold_tournaments, mix_in, standing
from mgp_logic.evolution.strategies.selections.lexicase import select_by_cases


@dataclass(frozen=True)
class Auto(Selection):
    """Lexicase where the fitness gives a number per case, and otherwise tournaments. Smaller trees win ties.

    With several objectives, it is tournaments of two by Pareto front and crowding, as in NSGA-II.

    Attributes:
        size: The number of members in a tournament.
        epsilon: As for `Lexicase`.
        by_size: The share of parents that are instead drawn from the trees that are the best for their size. It
            keeps a search of small trees going when the fittest have bloated.
        by_size_with_cases: The same under lexicase, which keeps more variety by itself.
        evenly: The share of parents that are drawn from all members alike, for a fitness that misleads.
    """

    name = "auto"
    size: Annotated[int, msgspec.Meta(ge=1, le=1000)] = 15
    epsilon: bool = False
    by_size: Share = 0.75
    by_size_with_cases: Share = 0.2
    evenly: Share = 0.0

    def select(self, population: PopulationView, count: int) -> Ints:
        objectives = population.objectives(population.members)
        if objectives is not None:
            return hold_tournaments(population.stream, pareto_standing(objectives), 2, count)
        members = population.members
        stream = population.stream
        if population.evaluator and population.evaluator.has_cases:
            chosen = select_by_cases(population, count, self.epsilon, prefer_small=True)
            share = self.by_size_with_cases
        else:
            chosen = hold_tournaments(stream, standing(members, prefer_small=True), self.size, count)
            share = self.by_size
        mix_in(stream, chosen, best_for_their_size(members), share)
        if self.evenly:
            mix_in(stream, chosen, np.arange(len(members), dtype=np.int32), self.evenly)
        return chosen
