"""The children that one edge made in one generation, and the record of how each came about."""

from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mgp_logic.compiled.arrays import Bytes, Flags, FloatTable, Ints, Layout, Longs, LongTable
from mgp_logic.compiled.kernel import inlined, kernel
from mgp_logic.operators.outcomes import CHANGED, INVALID, UNCHANGED
from mgp_logic.problems.problem import Members
from mgp_logic.terms.store import Store, digest_of, size_of

TRIAL = np.dtype(
    [
        ("child_fitness", "f8"),
        ("parent_fitness", "f8"),  # of the parent that the child comes from, or the mean of both
        ("operator_id", "i8"),
        ("operator", "i4"),  # a position among the operators, as the next two are among parents
        ("first", "i4"),
        ("second", "i4"),
        ("outcome", "u1"),
        ("sources", "u1"),  # bit 0 if the child comes from the first parent, bit 1 if from the second
        ("kept_fitness", "?"),  # the child is exactly as fit as a parent that it comes from
        ("novel", "?"),  # the child is smaller than any parent that it behaves like
    ],
    align=True,
)
Trials = Annotated[NDArray[np.void], Layout(TRIAL)]
TALLIES = ("trials", "changed", "improved", "rejected")


class Brood(NamedTuple):
    """A rejected or unchanged child is a copy of its parent."""

    trials: Trials
    children: Members
    generation: int

    def part(self, chosen: Flags) -> "Brood":
        return Brood(self.trials[chosen], self.children[chosen], self.generation)


@kernel
def begin_members(store: Store, roots: Ints, outcomes: Bytes, members: Members) -> int:
    """Begin a member for each changed root, and return how many there are."""
    count = 0
    for index in range(len(roots)):
        member = members[count]
        member["root"] = roots[index]
        member["size"] = size_of(store, roots[index])
        member["maker"] = -1
        member["behaviour"] = digest_of(store, roots[index])
        count += outcomes[index] == CHANGED
    return count


@inlined
def _mean(first: float, second: float) -> float:
    if np.isinf(first) or np.isinf(second):
        return min(first, second)
    return first / 2 + second / 2


@kernel
def record_trials(
    store: Store,
    members: Members,
    mates: Members,
    operators: Members,
    choices: tuple[Ints, Ints, Ints],
    made: tuple[Ints, Bytes, Bytes],
    scored: Members,
    trials: Trials,
    children: Members,
    counts: Longs,
) -> None:
    """Fill in `trials` and `children` from the scored newcomers, and count the outcomes."""
    chosen, firsts, seconds = choices
    roots, outcomes, sources = made
    taken = 0
    for index in range(len(trials)):
        first = members[firsts[index]]
        second = mates[seconds[index]]
        trial = trials[index]
        outcome = outcomes[index]
        used = sources[index]
        if outcome == CHANGED:
            children[index] = scored[taken]
            taken += 1
            if np.isnan(children[index]["fitness"]):
                outcome = INVALID
        if outcome != CHANGED:
            of_second = outcome == UNCHANGED and digest_of(store, roots[index]) != digest_of(
                store, first["root"]
            )
            children[index] = second if of_second else first
            used = 2 if of_second else 1
        child = children[index]
        trial["operator"] = chosen[index]
        trial["operator_id"] = operators[chosen[index]]["id"]
        trial["first"] = firsts[index]
        trial["second"] = seconds[index]
        trial["outcome"] = outcome
        trial["sources"] = used
        trial["child_fitness"] = child["fitness"]
        if used == 2:
            one = second["fitness"]
        else:
            one = first["fitness"]
        other = second["fitness"] if used & 2 else one
        trial["parent_fitness"] = _mean(one, other)
        trial["kept_fitness"] = (child["fitness"] == one) | (child["fitness"] == other)
        unlike_first = (child["behaviour"] != first["behaviour"]) | (child["size"] < first["size"])
        unlike_second = (child["behaviour"] != second["behaviour"]) | (child["size"] < second["size"])
        trial["novel"] = unlike_first & unlike_second
        if trial["novel"]:
            child["maker"] = trial["operator_id"]
        else:
            child["maker"] = -1
        counts[outcome] += 1


@kernel
def tally(trials: Trials, tallies: LongTable) -> None:
    """Add to each operator's row of `TALLIES`."""
    for index in range(len(trials)):
        trial = trials[index]
        operator = np.uint64(trial["operator"])
        tallies[operator, 0] += 1
        tallies[operator, 1] += trial["outcome"] == CHANGED
        tallies[operator, 2] += (trial["child_fitness"] > trial["parent_fitness"]) & ~trial["kept_fitness"]
        tallies[operator, 3] += trial["outcome"] > UNCHANGED


@kernel
def inherit_accounts(
    trials: Trials, accounts: FloatTable, tallies: LongTable, new_accounts: FloatTable, new_tallies: LongTable
) -> None:
    """An operator that is a copy carries on its parent's account and tallies."""
    for index in range(len(trials)):
        if trials[index]["outcome"] != CHANGED:
            if trials[index]["sources"] == 2:
                parent = trials[index]["second"]
            else:
                parent = trials[index]["first"]
            for column in range(accounts.shape[1]):
                new_accounts[index, column] = accounts[parent, column]
            for column in range(tallies.shape[1]):
                new_tallies[index, column] = tallies[parent, column]


@kernel
def enter_earnings(
    trials: Trials, children: Members, members: Members, tallies: LongTable, places: Ints, alive: Flags
) -> Flags:
    """Give new operators' trials the fitness that they have since earned. Return which trials are decided."""
    decided = np.empty(len(trials), np.bool_)
    for index in range(len(trials)):
        trial = trials[index]
        is_copy = trials[index]["outcome"] != CHANGED
        if not is_copy:
            trial["child_fitness"] = children[index]["fitness"] = members[places[index]]["fitness"]
        trial["kept_fitness"] = is_copy or trial["child_fitness"] == trial["parent_fitness"]
        decided[index] = is_copy or (alive[index] and tallies[places[index], 0] > 0)
    return decided
