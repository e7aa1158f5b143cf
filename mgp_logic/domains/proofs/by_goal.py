"""Selection among subgoals, in which each goal gets its share however heavy its subgoals are."""

from dataclasses import dataclass
from typing import Annotated

import msgspec
import numpy as np

from mgp_logic.compiled.arrays import Floats, Ints
from mgp_logic.domains.proofs.search.evaluator import ProofSearch
from mgp_logic.errors import InputError
from mgp_logic.evolution.strategies.bases import PopulationView, Selection
from mgp_logic.evolution.strategies.selections.by_fitness import spin
from mgp_logic.problems.problem import Members

# A proved goal's share grows with its proof. It reaches 1 at this many steps, or at more where steps weigh less.
_LONG_PROOF = 100
_UNPROVED_SHARE = 16.0
# On a detour, a goal that has kept its proof gets so much of its share.
_BYSTANDER_SHARE = 0.3


def search_of(population: PopulationView, strategy: str) -> ProofSearch:
    if not isinstance(population.evaluator, ProofSearch):
        raise InputError(
            f"{population.name}: {strategy} is for proofs; give it goals to prove, or choose another"
        )
    return population.evaluator


def turns(evaluator: ProofSearch, subgoals: Members) -> Floats:
    """Each subgoal's rank among its goal's, from 1, over the goal's share."""
    # A tree that is no subgoal serves no goal, and ranks last wherever it is put.
    goals = np.where(subgoals["fitness"] > -np.inf, evaluator.search.goals[subgoals["root"]], 0)
    order = np.lexsort((-subgoals["fitness"], goals))
    ranks = np.empty(len(order))
    ranks[order] = np.arange(1, len(order) + 1) - np.searchsorted(goals[order], goals[order])
    steps = evaluator.steps()
    proved_shares = np.minimum(steps * evaluator.search.step_scale / _LONG_PROOF, 1)
    shares = np.where(steps, proved_shares, _UNPROVED_SHARE) * evaluator.attention
    if evaluator.restarts.is_on_detour:
        shares[evaluator.restarts.set_aside == evaluator.search.best] *= _BYSTANDER_SHARE
    return np.asarray(ranks / shares[goals])


@dataclass(frozen=True)
class ByGoal(Selection):
    """The chance of a goal's r-th best subgoal goes as (r / share) ** -pressure.

    A goal without a proof has at least 16 times the share of one whose proof is being shortened.
    """

    name = "by-goal"
    pressure: Annotated[float, msgspec.Meta(ge=0, le=100)] = 1.0

    def select(self, population: PopulationView, count: int) -> Ints:
        ranks = turns(search_of(population, self.name), population.members)
        return spin(population.stream, ranks**-self.pressure, count)
