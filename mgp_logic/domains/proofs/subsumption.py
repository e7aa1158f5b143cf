"""Admission for proof searches: an archive that takes only what it does not already have as cheaply."""

from dataclasses import dataclass
from typing import Annotated

import msgspec
import numpy as np

from mgp_logic.compiled.arrays import Flags, Ints, Longs
from mgp_logic.compiled.hash_table import enter, new_table
from mgp_logic.compiled.kernel import kernel
from mgp_logic.domains.proofs.by_goal import search_of, turns
from mgp_logic.domains.proofs.search.evaluator import ProofSearch
from mgp_logic.domains.proofs.search.lemmas import describe_entries, goal_leaves, strike_superseded
from mgp_logic.domains.proofs.search.state import NO_MAKER, SUBGOALS
from mgp_logic.evolution.population_state import join, members_of
from mgp_logic.evolution.populations import MAX_POPULATION
from mgp_logic.evolution.settings import Amount, Positive
from mgp_logic.evolution.strategies import Admission, PopulationView
from mgp_logic.problems.problem import MEMBER, Members

# Each member is held against the growing library once in this many generations, and the leading
# theorems, which most children come from, in every one.
_REVIEW_PERIOD = 16
_LEADERS = 60


@dataclass(frozen=True)
class Subsumption(Admission):
    """The fittest `size` stay. A theorem enters unless one of no more steps subsumes it, and a subgoal unless
    its goal has the same one for fewer steps.

    A generation has `growth` more children than the last, up to `children`. A subgoal loses `ageing` of its
    fitness each generation, so that dead ends make way.
    """

    name = "subsumption"
    children: Annotated[int, msgspec.Meta(ge=1, le=MAX_POPULATION)] = 8000
    growth: Positive = 60
    ageing: Amount = 0.2

    def births(self, population: PopulationView) -> int:
        return min(self.children, self.growth * (population.changed_at + 1))

    def inject(self, population: PopulationView, children: Members) -> Members:
        """The goals themselves, or the lemmas that came to the library by other ways than as children."""
        evaluator = search_of(population, self.name)
        search = evaluator.search
        if population.output == SUBGOALS:
            population.store.reserve(len(search.best))
            goals = members_of(population.store, goal_leaves(search))
            population.score(goals)
            return goals
        entries = np.arange(evaluator.offered[population.output], search.filed)
        entries = entries[~np.isin(search.entries[entries], children["root"][children["fitness"] > -np.inf])]
        nodes, spec = population.store.nodes[search.entries[entries]], population.spec
        entries = entries[(nodes["depth"] <= spec.max_depth) & (nodes["size"] <= spec.max_size)]
        evaluator.offered[population.output] = search.filed
        lemmas = np.zeros(len(entries), MEMBER)
        describe_entries(search, entries, population.output, lemmas)
        population.penalise(lemmas)
        return lemmas

    def admit(self, population: PopulationView, children: Members) -> tuple[Ints | slice, Ints | slice]:
        evaluator, count = search_of(population, self.name), len(population.members)
        choose = self._subgoals if population.output == SUBGOALS else self._theorems
        chosen = np.sort(choose(population, evaluator, children)).astype(np.int32)
        return chosen[chosen < count], chosen[chosen >= count] - count

    def _theorems(self, population: PopulationView, evaluator: ProofSearch, children: Members) -> Longs:
        fitness = population.members["fitness"]
        leading = fitness >= np.sort(fitness)[-_LEADERS:][:1]
        strike_superseded(
            evaluator.search,
            population.members,
            np.flatnonzero(leading | _due(population)),
            population.output,
        )
        everyone = join([population.members, children])
        useful = _cheapest(everyone, everyone["size"].copy())
        return useful[np.argsort(-everyone["fitness"][useful], kind="stable")[: population.spec.size]]

    def _subgoals(self, population: PopulationView, evaluator: ProofSearch, children: Members) -> Longs:
        search, members, due = evaluator.search, population.members, _due(population)
        before, reviewed = members[due], members[due]
        reviewed["maker"] = NO_MAKER
        evaluator.score(reviewed, population.output)
        reviewed["maker"] = before["maker"]
        reviewed["fitness"] += np.where(
            reviewed["root"] == before["root"], before["fitness"] + before["error"], 0
        )
        members[due] = reviewed
        members["fitness"] -= self.ageing * (members["size"] > 1)
        everyone = join([members, children])
        useful = _cheapest(everyone, everyone["size"] + search.waiting[everyone["root"]])
        order = useful[np.argsort(turns(evaluator, everyone[useful]), kind="stable")]
        left_out = everyone[order[population.spec.size :]]
        search.ceilings[:] = np.inf
        np.minimum.at(search.ceilings, search.goals[left_out["root"]], -left_out["fitness"])
        return order[: population.spec.size]


def _due(population: PopulationView) -> Flags:
    return np.asarray(population.members["id"] % _REVIEW_PERIOD == population.changed_at % _REVIEW_PERIOD)


@kernel
def _cheapest(members: Members, costs: Ints) -> Longs:
    """The ascending positions of the first cheapest member of each behaviour, less those of the worst fitness."""
    behaviours, kept = new_table(len(members)), np.zeros(len(members), np.bool_)
    cheapest = np.empty(len(behaviours), np.int32)
    for at in range(len(members)):
        if members[at]["fitness"] > -np.inf:
            slot, is_new = enter(behaviours, members[at]["behaviour"])
            if is_new or costs[at] < costs[cheapest[slot]]:
                if not is_new:
                    kept[cheapest[slot]] = False
                cheapest[slot], kept[at] = at, True
    return np.flatnonzero(kept)
