"""Admission for proof searches: an archive that takes only what it does not already have as cheaply."""

import math
from dataclasses import dataclass

import numpy as np

from mgp_logic.compiled.arrays import Flags, Ints, Longs
from mgp_logic.compiled.hash_table import enter, new_table
from mgp_logic.compiled.kernel import kernel
from mgp_logic.domains.proofs.by_goal import search_of, turns
from mgp_logic.domains.proofs.search.evaluator import ProofSearch
from mgp_logic.domains.proofs.search.lemmas import describe_entries, goal_leaves, strike_superseded
from mgp_logic.domains.proofs.search.state import LEMMAS, NO_MAKER, SUBGOALS
from mgp_logic.evolution.members import join, members_of
from mgp_logic.evolution.settings import Amount, PopulationSize, Positive, Share
from mgp_logic.evolution.strategies.bases import Admission, PopulationView
from mgp_logic.problems.problem import MEMBER, Members

# Each member is held against the growing library once in this many generations, and the leading
# theorems, which most children come from, in every one.
_REVIEW_PERIOD = 16
_LEADERS = 60


@dataclass(frozen=True)
class Subsumption(Admission):
    """The fittest `size` stay. A theorem is left out if it is an instance of a known one whose proof is no
    longer, and a subgoal if its goal has already reached the same one in fewer steps.

    Attributes:
        children: The most children in a generation.
        growth: How many more children a generation has than the last, until there are `children`.
        seeking: The share of those children that is made while no goal has a proof.
        shortening: The share that is made once every goal has one. In between, the two are blended.
        seeking_size: The share of its size that a population of proofs keeps while proofs are sought.
        ageing: The fitness that a subgoal loses each generation, so that dead ends make way.
        proof_ageing: The same for a theorem or a lemma while proofs are sought, so that those which have had
            their turn make way.
    """

    name = "subsumption"
    children: PopulationSize = 8000
    growth: Positive = 60
    seeking: Share = 1.0
    shortening: Share = 1.0
    seeking_size: Share = 1.0
    ageing: Amount = 0.2
    proof_ageing: Amount = 0.0

    def births(self, population: PopulationView) -> int:
        evaluator = search_of(population, self.name)
        if evaluator.has_just_restarted:
            return 0
        share = self.seeking + (self.shortening - self.seeking) * evaluator.share_proved
        return math.ceil(share * min(self.children, self.growth * (population.changed_at + 1)))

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
        nodes = population.store.nodes[search.entries[entries]]
        spec = population.spec
        entries = entries[(nodes["depth"] <= spec.max_depth) & (nodes["size"] <= spec.max_size)]
        evaluator.offered[population.output] = search.filed
        lemmas = np.zeros(len(entries), MEMBER)
        describe_entries(search, entries, population.output, lemmas)
        population.penalise(lemmas)
        return lemmas

    def admit(self, population: PopulationView, children: Members) -> tuple[Ints | slice, Ints | slice]:
        evaluator = search_of(population, self.name)
        count = len(population.members)
        if evaluator.has_just_restarted:
            # The old members would lead straight back to what the search has forgotten.
            fittest = np.argsort(-children["fitness"], kind="stable")[: population.spec.size]
            return slice(0), fittest.astype(np.int32)
        if population.output == SUBGOALS:
            choose = self._subgoals
        else:
            choose = self._theorems
        chosen = np.sort(choose(population, evaluator, children)).astype(np.int32)
        return chosen[chosen < count], chosen[chosen >= count] - count

    def _theorems(self, population: PopulationView, evaluator: ProofSearch, children: Members) -> Longs:
        fitness = population.members["fitness"]
        fitness -= self.proof_ageing * evaluator.search.is_seeking
        leading = fitness >= np.sort(fitness)[-_LEADERS:][:1]
        strike_superseded(
            evaluator.search,
            population.members,
            np.flatnonzero(leading | _due(population)),
            population.output,
        )
        everyone = join([population.members, children])
        useful = _cheapest(everyone, everyone["size"].copy(), len(fitness))
        size = max(1, int(population.spec.size * (self.seeking_size if evaluator.search.is_seeking else 1)))
        staying = useful[np.argsort(-everyone["fitness"][useful], kind="stable")[:size]]
        if population.output == LEMMAS:
            is_full = len(staying) == size
            if is_full:
                evaluator.search.lemma_ceiling = -everyone["fitness"][staying[-1]]
            else:
                evaluator.search.lemma_ceiling = np.inf
        return staying

    def _subgoals(self, population: PopulationView, evaluator: ProofSearch, children: Members) -> Longs:
        search = evaluator.search
        members = population.members
        due = _due(population)
        before = members[due]
        reviewed = members[due]
        reviewed["maker"] = NO_MAKER
        evaluator.score(reviewed, population.output)
        reviewed["maker"] = before["maker"]
        reviewed["fitness"] += np.where(
            reviewed["root"] == before["root"], before["fitness"] + before["error"], 0
        )
        members[due] = reviewed
        members["fitness"] -= self.ageing * (members["size"] > 1)
        everyone = join([members, children])
        useful = _cheapest(everyone, everyone["size"] + search.waiting[everyone["root"]], len(members))
        order = useful[np.argsort(turns(evaluator, everyone[useful]), kind="stable")]
        left_out = everyone[order[population.spec.size :]]
        search.ceilings[:] = np.inf
        np.minimum.at(search.ceilings, search.goals[left_out["root"]], -left_out["fitness"])
        return order[: population.spec.size]


def _due(population: PopulationView) -> Flags:
    return np.asarray(population.members["id"] % _REVIEW_PERIOD == population.changed_at % _REVIEW_PERIOD)


@kernel
def _cheapest(everyone: Members, costs: Ints, members: int) -> Longs:
    """The ascending positions of the first cheapest of each behaviour, less those of the worst fitness.

    The first `members` hold their behaviours even then, so that a copy among the children cannot bring one back.
    """
    behaviours = new_table(len(everyone))
    kept = np.zeros(len(everyone), np.bool_)
    cheapest = np.empty(len(behaviours), np.int32)
    for at in range(len(everyone)):
        is_fit = everyone[at]["fitness"] > -np.inf
        if is_fit or at < members:
            slot, is_new = enter(behaviours, everyone[at]["behaviour"])
            if is_new or costs[at] < costs[cheapest[slot]]:
                if not is_new:
                    kept[cheapest[slot]] = False
                cheapest[slot] = at
                kept[at] = is_fit
    return np.flatnonzero(kept)
