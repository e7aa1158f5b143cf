"""Operator populations at work: who acts, what they are paid, and how that reaches those who made them."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np

from mgp_logic.compiled.arrays import Flags, FloatTable, Ints, Longs, LongTable
from mgp_logic.compiled.random import Stream
from mgp_logic.evolution.brood import TALLIES, Brood, enter_earnings, inherit_accounts, tally
from mgp_logic.evolution.members import Ids, members_of
from mgp_logic.evolution.populations.score_history import ScoreHistory
from mgp_logic.evolution.populations.state import PopulationState
from mgp_logic.evolution.setups.nodes import FixedOperators, Operators
from mgp_logic.evolution.strategies.selections.by_fitness import apportion, shuffle
from mgp_logic.languages.language import Language
from mgp_logic.problems.problem import MEMBER, Arrays, Members
from mgp_logic.terms.store import NONE, Store
from mgp_logic.terms.term import Symbol, Term


def find(members: Members, ids: Longs) -> tuple[Ints, Flags]:
    """Where each id is among the members, and whether it is there at all."""
    places = np.minimum(np.searchsorted(members["id"], ids), len(members) - 1).astype(np.int32)
    return places, members["id"][places] == ids


class FixedState:
    """Operators that never change, though with `credit` their weights do. A Python function's root is `NONE`."""

    is_active = True

    def __init__(
        self, spec: FixedOperators, terms: Sequence[Term | None], store: Store, stream: Stream, ids: Ids
    ):
        self.name = spec.name
        self.spec = spec
        self.store = store
        self.stream = stream
        self.ids = ids
        self.symbols: Sequence[Symbol] = sorted(
            {part.symbol for term in terms if term for part in term.subterms()}
        )
        self.functions = {place: each for place, each in enumerate(spec.operators) if callable(each)}
        self.weights = self._given_weights = np.array(list(spec.operators.values()))
        self.credit = spec.credit
        self.is_paid = False
        if self.credit:
            self.accounts = self.credit.open_accounts(len(terms))
        else:
            self.accounts = np.zeros((len(terms), 0))
        self.members: Members = np.empty(0, MEMBER)
        self.tallies: LongTable = np.zeros((len(terms), len(TALLIES)), np.int64)
        self.terms = terms

    def initialise(self) -> None:
        roots = [NONE if term is None else self.store.add(term) for term in self.terms]
        self.members = members_of(self.store, np.array(roots, np.int32))
        self.ids.stamp(self.members)

    def without(self, symbols: Collection[Symbol]) -> Flags:
        """Which operators have a weight, and none of these symbols."""
        has_one = [term and any(part.symbol in symbols for part in term.subterms()) for term in self.terms]
        return np.array(
            [bool(weight) and not has for weight, has in zip(self._given_weights, has_one, strict=True)]
        )

    def assign(self, count: int, usable: Flags | None = None) -> Ints:
        if usable is None:
            weights = self.weights
        else:
            weights = self.weights * usable
        return apportion(self.stream, weights, count)

    def pay(self, brood: Brood) -> None:
        tally(brood.trials, self.tallies)
        if self.credit:
            self.credit.pay(self.accounts, brood)
            self.is_paid = True

    def pay_for_parenthood(self, makers: Longs) -> None:
        if self.credit:
            places, known = find(self.members, makers)
            self.credit.pay_for_parenthood(self.accounts, places[known])

    def assess(self) -> None:
        """Probability matching: but for the `floor`, each weight is multiplied by its operator's score."""
        if self.credit and self.is_paid:
            self.members["fitness"] = scores = self.credit.fitness(self.accounts)
            self.credit.age(self.accounts)
            floor = self.spec.floor
            given = self._given_weights
            self.is_paid = False
            scores = np.where(np.isfinite(scores), scores, 0.0)
            earned = given * (scores - min(scores.min(), 0))
            total = earned.sum()
            if total > 0:
                self.weights = given * floor + earned * ((1 - floor) * given.sum() / total)
            else:
                self.weights = given

    def roots(self) -> list[Ints]:
        return [self.members["root"]]

    def snapshot(self) -> Arrays:
        arrays: Arrays = {
            "members": self.members,
            "tallies": self.tallies,
            "stream": np.array(self.stream.state, np.uint64),
        }
        if self.credit:
            arrays["accounts"] = self.accounts
            arrays["weights"] = self.weights
        return arrays

    def restore(self, arrays: Arrays) -> None:
        self.members = arrays["members"]
        self.tallies = arrays["tallies"]
        self.stream.state = arrays["stream"]
        if self.credit:
            self.accounts = arrays["accounts"]
            self.weights = arrays["weights"]


class PendingCredit(NamedTuple):
    """A brood of operators whose makers are paid once it has been tried."""

    makers: "OperatorState | FixedState"
    brood: Brood


class OperatorState(PopulationState):
    """Evolving operators.

    They breed only once they have been paid for work done since they last changed. Those that act on
    formulas are paid at once; each level above waits for its children to be tried.
    """

    spec: Operators
    is_active = True  # whether they act in this generation

    def __init__(self, spec: Operators, language: Language, store: Store, stream: Stream, ids: Ids):
        super().__init__(spec.name, spec, language, store, stream, ids)
        self.symbols: Sequence[Symbol] = self.language.symbols
        self.functions: dict[int, object] = {}
        self.credit = spec.credit
        self.accounts = self.credit.open_accounts(0)
        self.tallies: LongTable = np.zeros((0, len(TALLIES)), np.int64)
        self.makers: list[OperatorState | FixedState] = []
        self.pending: list[PendingCredit] = []
        self.is_paid = False
        self.score_history = ScoreHistory()
        # The last members to be scored: newborn ones only have the initial score.
        self.scored, self.scored_tallies = self.members, self.tallies

    def initialise(self) -> None:
        super().initialise()
        self.scored, self.scored_tallies = self.members.copy(), self.tallies

    @property
    def recorded(self) -> Members:
        return self.scored

    def begin_generation(self) -> None:
        """Settle `is_active`."""

    def score(self, members: Members) -> None:
        members["fitness"] = self.credit.fitness(self.credit.open_accounts(1))[0]
        members["error"] = np.nan
        self.penalise(members)

    def assign(self, count: int) -> Ints:
        return np.sort(self.checked_positions(self.spec.trials.select(self, count), count))

    def pay(self, brood: Brood) -> None:
        if brood.generation >= self.changed_at:
            self.is_paid = True
        else:
            places, alive = find(self.members, brood.trials["operator_id"])
            brood = brood.part(alive)
            brood.trials["operator"] = places[alive]
        tally(brood.trials, self.tallies)
        self.credit.pay(self.accounts, brood)

    def pay_for_parenthood(self, makers: Longs) -> None:
        places, alive = find(self.members, makers)
        self.credit.pay_for_parenthood(self.accounts, places[alive])

    def assess(self) -> bool:
        """Turn what was paid into fitness, and pass it on to the makers. Return whether to breed now."""
        if not self.is_paid:
            return False
        self._give_scores()
        self.credit.age(self.accounts)
        pending = self.pending
        self.pending = []
        for credit in pending:
            self._settle(credit)
        self.is_paid = False
        return not self.spec.frozen

    def _give_scores(self) -> None:
        fitness = self.credit.fitness(self.accounts)
        if self.spec.shuffle_credit:
            order = np.arange(len(fitness), dtype=np.int32)
            shuffle(self.stream, order)
            fitness = fitness[order]
        self.members["fitness"] = np.fmax(fitness, -np.inf)
        self.penalise(self.members)
        self.scored, self.scored_tallies = self.members.copy(), self.tallies

    def _settle(self, credit: PendingCredit) -> None:
        """Pay for the children that have been tried. The debt for the others stands as long as they live."""
        brood = credit.brood
        places, alive = find(self.members, brood.children["id"])
        known = enter_earnings(brood.trials, brood.children, self.members, self.tallies, places, alive)
        if known.all():
            credit.makers.pay(brood)
            return
        credit.makers.pay(brood.part(known))
        waiting = alive & ~known
        if waiting.any():
            self.pending.append(PendingCredit(credit.makers, brood.part(waiting)))

    def admit(
        self, children: Members, broods: Sequence[PendingCredit], generation: int
    ) -> tuple[Ints | slice, Ints | slice]:
        accounts = self.credit.open_accounts(len(children))
        tallies = np.zeros((len(children), len(TALLIES)), np.int64)
        start = 0
        for _, (trials, _, _) in broods:
            inherit_accounts(trials, self.accounts, self.tallies, accounts[start:], tallies[start:])
            start += len(trials)
        admitted = self._admit_with_accounts(children, accounts, tallies, generation)
        start = 0
        for makers, (trials, _, _) in broods:
            self.pending.append(
                PendingCredit(makers, Brood(trials, children[start : start + len(trials)].copy(), generation))
            )
            start += len(trials)
        return admitted

    def _admit_with_accounts(
        self, children: Members, accounts: FloatTable, tallies: LongTable, generation: int
    ) -> tuple[Ints | slice, Ints | slice]:
        staying, entering = super().admit(children, [], generation)
        self.accounts = np.concatenate((self.accounts[staying], accounts[entering]))
        self.tallies = np.concatenate((self.tallies[staying], tallies[entering]))
        return staying, entering

    def roots(self) -> list[Ints]:
        return [
            self.members["root"],
            self.scored["root"],
            *(credit.brood.children["root"] for credit in self.pending),
        ]

    def snapshot(self) -> Arrays:
        arrays = {name: getattr(self, name) for name in ("accounts", "tallies", "scored", "scored_tallies")}
        arrays["debts"] = np.array(
            [(self.makers.index(makers), brood.generation) for makers, brood in self.pending]
        )
        for number, (_, brood) in enumerate(self.pending):
            arrays |= {f"trials {number}": brood.trials, f"children {number}": brood.children}
        return (
            super().snapshot()
            | arrays
            | {"is_paid": np.array(self.is_paid), "ledger": self.score_history.entries}
        )

    def restore(self, arrays: Arrays) -> None:
        super().restore(arrays)
        self.accounts = arrays["accounts"]
        self.tallies = arrays["tallies"]
        self.scored = arrays["scored"]
        self.scored_tallies = arrays["scored_tallies"]
        self.is_paid = bool(arrays["is_paid"])
        self.score_history.entries = arrays["ledger"]
        self.pending = [
            PendingCredit(
                self.makers[makers],
                Brood(arrays[f"trials {number}"], arrays[f"children {number}"], generation),
            )
            for number, (makers, generation) in enumerate(arrays["debts"].tolist())
        ]
