"""Where screening's new operators evolve. Their fitness is how often they finish what the portfolio has not.

A run of the portfolio is stopped early, and every contestant makes some children of its population. That shows in
a second what whole runs would take minutes to, but it overlooks operators that only prepare the way.
"""

import math
from collections.abc import Sequence

import numpy as np

from mgp_logic.studies.training.breeding import Breeder
from mgp_logic.studies.training.standing import Contestant
from mgp_logic.studies.training.trials import Outcome
from mgp_logic.studies.training.trimming import Trimmer
from mgp_logic.terms.term import Term

TRIES = 10  # to breed each new one
TOURNAMENT = 3
# What a generation leaves of a record, since the portfolio learns to do what its best contestants do.
MEMORY = 0.9
NODE_DISCOUNT = 0.98  # what each node leaves of a fitness


def ranked(contestants: Sequence[Contestant], caution: float = 0.0) -> list[Contestant]:
    """By solutions for their cost, less so many standard errors. Each is taken to have found one at the mean rate."""
    usual_cost = (sum(each.cost for each in contestants) or 1) / (
        sum(each.solutions for each in contestants) + 1
    )

    def fitness(contestant: Contestant) -> float:
        operator, solutions, cost = contestant
        rate = (solutions + 1 - caution * math.sqrt(solutions + 1)) / (cost + usual_cost)
        return rate * NODE_DISCOUNT**operator.size

    return sorted(contestants, key=fitness, reverse=True)


def bred(parents: Sequence[Contestant], count: int, breeder: Breeder, trimmer: Trimmer) -> list[Contestant]:
    """Mutants that make other children than any of the parents, which come best first."""
    known = {trimmer.behaviour(each.operator) for each in parents}
    children: list[Term] = []
    for _ in range(TRIES * count):
        place, mate = breeder.generator.integers(len(parents), size=(2, TOURNAMENT)).min(axis=1)
        child = breeder.mutant(parents[place].operator, parents[mate].operator)
        if trimmer.behaviour(child) not in known:
            children.append(trimmer.trimmed(child))
            known |= {trimmer.behaviour(child), trimmer.behaviour(children[-1])}
        if len(children) == count:
            break
    old = {each.operator for each in parents}
    return [Contestant(each) for each in dict.fromkeys(children) if each not in old]


def paid(contestants: Sequence[Contestant], outcomes: Sequence[Outcome]) -> list[Contestant]:
    records = np.array([each[1:] for each in contestants]) * MEMORY
    records += sum(np.array(each.attempts) for each in outcomes if each.attempts)
    return [Contestant(each.operator, *row) for each, row in zip(contestants, records.tolist(), strict=True)]
