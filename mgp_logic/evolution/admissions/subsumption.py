"""Admission for proof searches: an archive that takes only what it does not already have as cheaply."""

from dataclasses import dataclass
from typing import Annotated

import msgspec
import numpy as np

from mgp_logic.compiled.arrays import Ints, Longs
from mgp_logic.evolution.demes import Deme, join, members_of
from mgp_logic.evolution.populations import MAX_POPULATION
from mgp_logic.evolution.selections.by_goal import search_of, turns
from mgp_logic.evolution.settings import Amount, Positive
from mgp_logic.evolution.strategies import Admission
from mgp_logic.problems.problem import Members
from mgp_logic.problems.proofs.domain import THEOREMS
from mgp_logic.problems.proofs.lemmas import goal_leaves, strike_superseded

# Each member is held against the growing library once in this many generations.
_REVIEW_PERIOD = 8


@dataclass(frozen=True)
class Subsumption(Admission):
    """The fittest `size` stay. A theorem enters unless one of no more steps subsumes it, and a subgoal unless
    its goal has the same one for fewer steps.

    A generation has `growth` more children than the last, up to `children`. A subgoal loses `ageing` of its
    fitness each generation, so that dead ends make way.
    """

    name = "subsumption"
    children: Annotated[int, msgspec.Meta(ge=1, le=MAX_POPULATION)] = 8000
    growth: Positive = 250
    ageing: Amount = 0.2

    def births(self, population: Deme) -> int:
        return min(self.children, self.growth * (population.changed_at + 1))

    def recruit(self, population: Deme, children: Members) -> Members:
        """The goals themselves, or the lemmas that came to the library by other ways than as children."""
        domain = search_of(population, self.name)
        search = domain.search
        if population.output != THEOREMS:
            population.store.reserve(len(search.best))
            goals = members_of(population.store, goal_leaves(search))
            population.score(goals)
            return goals
        entries = np.arange(domain.offered, search.filed)
        entries = entries[~np.isin(search.entries[entries], children["root"][children["fitness"] > -np.inf])]
        domain.offered = search.filed
        lemmas = members_of(population.store, search.entries[entries])
        lemmas["fitness"], lemmas["error"] = -search.weights[entries], search.weights[entries]
        population.penalise(lemmas)
        return lemmas

    def admit(self, population: Deme, children: Members) -> tuple[Ints | slice, Ints | slice]:
        members = population.members
        due = np.flatnonzero(members["id"] % _REVIEW_PERIOD == population.changed_at % _REVIEW_PERIOD)
        choose = self._theorems if population.output == THEOREMS else self._subgoals
        chosen = np.sort(choose(population, children, due.astype(np.int32))).astype(np.int32)
        return chosen[chosen < len(members)], chosen[chosen >= len(members)] - len(members)

    def _theorems(self, population: Deme, children: Members, due: Ints) -> Longs:
        strike_superseded(search_of(population, self.name).search, population.members, due)
        everyone = join([population.members, children])
        useful = np.flatnonzero(everyone["fitness"] > -np.inf)
        # A rejected child is a copy of its parent's record.
        digests = population.store.nodes["digest"][everyone["root"][useful]]
        useful = np.sort(useful[np.unique(digests, return_index=True)[1]])
        return useful[np.argsort(-everyone["fitness"][useful], kind="stable")[: population.spec.size]]

    def _subgoals(self, population: Deme, children: Members, due: Ints) -> Longs:
        domain, members = search_of(population, self.name), population.members
        search, reviewed = domain.search, members[due]
        domain.score(reviewed, population.output)
        age = np.where(
            reviewed["root"] == members["root"][due], -(members["fitness"] + members["error"])[due], 0
        )
        reviewed["fitness"] -= age
        members[due] = reviewed
        members["fitness"] -= self.ageing * (members["size"] > 1)
        everyone = join([members, children])
        useful = np.flatnonzero(everyone["fitness"] > -np.inf)
        spent = everyone["size"][useful] + search.waiting[everyone["root"][useful]]
        useful = useful[np.argsort(spent, kind="stable")]
        useful = np.sort(useful[np.unique(everyone["behaviour"][useful], return_index=True)[1]])
        order = useful[np.argsort(turns(domain, everyone[useful]), kind="stable")]
        left_out = everyone[order[population.spec.size :]]
        search.ceilings[:] = np.inf
        np.minimum.at(search.ceilings, search.goals[left_out["root"]], -left_out["fitness"])
        return order[: population.spec.size]
