"""A population of templates that is cut from the best trees of a run, and acts on them, as the run goes on."""

import functools
import logging
from collections.abc import Sequence

import numpy as np

from mgp_logic.compiled.arrays import Flags, Floats, FloatTable, Ints, Words
from mgp_logic.compiled.kernel import kernel
from mgp_logic.compiled.random import Stream, draw_word
from mgp_logic.evolution.brood import TALLIES
from mgp_logic.evolution.members import Ids, members_of
from mgp_logic.evolution.populations.formulas import BaseState
from mgp_logic.evolution.populations.operators import OperatorState, PendingCredit
from mgp_logic.evolution.setups.nodes import Operators
from mgp_logic.evolution.strategies.credits.recurrence import SIGHTINGS, Recurrence
from mgp_logic.evolution.strategies.objectives import best_for_their_size
from mgp_logic.evolution.strategies.selections.by_fitness import mix_in
from mgp_logic.languages.language import Language
from mgp_logic.operators.outcomes import UNCHANGED
from mgp_logic.operators.templates import operators_of
from mgp_logic.problems.problem import Arrays, Members
from mgp_logic.terms.store import Store
from mgp_logic.terms.term import Term

MOST_FAULTS_NAMED = 3


class Library(OperatorState):
    """Operators under the credit `recurrence`. They breed only when a tree has become the best for its size.

    Their random first members have no sightings, and so never act.
    """

    credit: Recurrence
    formulas: BaseState | None = None  # what its templates are cut from

    def __init__(self, spec: Operators, language: Language, store: Store, stream: Stream, ids: Ids):
        super().__init__(spec, language, store, stream, ids)
        self._seen: Words = np.empty(0, np.uint64)  # the behaviours of the best trees when it last looked
        self._new_trees: Ints = np.empty(0, np.int32)

    def cut_from(self, formulas: BaseState) -> None:
        """The rewrites in its rule files become seeds, in the symbols of these formulas."""
        self.formulas = formulas
        faults = []
        for rule in self.spec.rules.rewrites:
            operators = operators_of(rule, formulas.language)
            if operators[0] in self.language:
                self._seeds += operators
            else:
                faults.append(f"{rule.name} ({self._fault(operators[0])})")
        if faults:
            _warn_once(formulas.problem.name, tuple(faults))
        # The smallest random member may keep a place, as the best for its size.
        if len(self._seeds) >= self.spec.size:
            self.spec = self.spec.replace(size=len(self._seeds) + 1)

    def _fault(self, operator: Term) -> str:
        for part in operator.subterms():
            if part.symbol in self.language.symbols:
                continue
            if part.name.startswith("tree"):
                return "it has more than three variables"
            if part.children:
                return f"there is no function {part.name} of {len(part.children)} arguments"
            return f"there is no leaf {part.name}"
        return "its left side is more than one function over variables and leaves"

    def initialise(self) -> None:
        """Its seeds start with a whole sighting each."""
        drawn = self.random_members(self.spec.size)
        self._enter(drawn, np.zeros(len(drawn)), -1)
        if self._seeds:
            roots = np.array([self.store.add(each) for each in self._seeds], np.int32)
            self._enter(members_of(self.store, roots), np.ones(len(roots)), -1)

    def begin_generation(self) -> None:
        """Acting seldom but in force costs less time than making a child or two in each generation."""
        chance = self.credit.chance_to_act(float(self.members["fitness"].max()))
        self.is_active = draw_word(self.stream) < chance * 2**64

    def prefer_best(self, parents: Ints, members: Members) -> None:
        """A step is most often the next one for a tree that has nothing but such steps."""
        mix_in(self.stream, parents, best_for_their_size(members), self.credit.by_size)

    def trees_to_cut(self, count: int) -> Ints:
        """As positions among the formulas."""
        chosen = np.zeros(count, np.int32)
        mix_in(self.stream, chosen, self._new_trees, 1.0)
        return chosen

    def assess(self) -> bool:
        super().assess()
        if self.spec.frozen or self.formulas is None:
            return False
        self._new_trees, self._seen = _new_best(self.formulas.members, self._seen)
        return len(self._new_trees) > 0

    def admit(
        self, children: Members, broods: Sequence[PendingCredit], generation: int
    ) -> tuple[Ints | slice, Ints | slice]:
        """A child that the library has already is one more sighting of that member."""
        is_cut: Flags = np.ones(len(children), np.bool_)
        start = 0
        for makers, brood in broods:
            is_cut[start : start + len(brood.trials)] = brood.trials["outcome"] <= UNCHANGED
            start += len(brood.trials)
            makers.pay(brood)
        self.accounts[:, SIGHTINGS] *= self.credit.memory
        cuts = children[is_cut]
        return self._enter(cuts, np.full(len(cuts), 1 / max(len(children), 1)), generation)

    def _enter(self, cuts: Members, sightings: Floats, generation: int) -> tuple[Ints | slice, Ints | slice]:
        is_new = _merge_sightings(self.members, self.accounts, cuts, sightings)
        newcomers = cuts[is_new]
        accounts = self.credit.open_accounts(len(newcomers))
        accounts[:, SIGHTINGS] = sightings[is_new]
        self.members["fitness"] = self.credit.fitness(self.accounts)
        newcomers["fitness"] = self.credit.fitness(accounts)
        newcomers["error"] = np.nan
        tallies = np.zeros((len(newcomers), len(TALLIES)), np.int64)
        admitted = self._admit_with_accounts(newcomers, accounts, tallies, generation)
        self._give_scores()
        return admitted

    def snapshot(self) -> Arrays:
        return super().snapshot() | {"seen": self._seen}

    def restore(self, arrays: Arrays) -> None:
        super().restore(arrays)
        self._seen = arrays["seen"]


@functools.lru_cache(256)
def _warn_once(problem: str, faults: tuple[str, ...]) -> None:
    """A study or a training makes the same run many times."""
    named = "; ".join(faults[:MOST_FAULTS_NAMED])
    if len(faults) > MOST_FAULTS_NAMED:
        named += f"; and {len(faults) - MOST_FAULTS_NAMED} more"
    logging.getLogger("mgp_logic").warning(
        "mgp: for %s, the library leaves out these rules: %s.", problem, named
    )


@kernel
def _new_best(members: Members, seen: Words) -> tuple[Ints, Words]:
    """The positions of the trees that are the best for their size and were not seen, and what to see next time."""
    best = best_for_their_size(members)
    marks = np.empty(len(best), np.uint64)
    count = 0
    for index in range(len(best)):
        member = members[best[index]]
        marks[index] = member["behaviour"] + np.uint64(member["size"])
        is_new = True
        for mark in seen:
            is_new &= mark != marks[index]
        best[count] = best[index]
        count += is_new
    return best[:count], marks


@kernel
def _merge_sightings(members: Members, accounts: FloatTable, cuts: Members, sightings: Floats) -> Flags:
    """Move each cut's sightings to the member or the earlier cut that it equals. Return which equal none."""
    is_new = np.ones(len(cuts), np.bool_)
    for cut in range(len(cuts)):
        for member in range(len(members)):
            if is_new[cut] and members[member]["behaviour"] == cuts[cut]["behaviour"]:
                accounts[member, SIGHTINGS] += sightings[cut]
                is_new[cut] = False
        for earlier in range(cut):
            if is_new[cut] and is_new[earlier] and cuts[earlier]["behaviour"] == cuts[cut]["behaviour"]:
                sightings[earlier] += sightings[cut]
                is_new[cut] = False
    return is_new
