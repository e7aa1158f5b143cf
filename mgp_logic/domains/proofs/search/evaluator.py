"""A proof search at work: its library of theorems, and each goal's shortest proof."""

import dataclasses
import json
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from mgp_logic.compiled.arrays import Ints
from mgp_logic.compiled.random import Stream
from mgp_logic.domains.proofs.checking.outcome import Outcome
from mgp_logic.domains.proofs.checking.proof import Proof
from mgp_logic.domains.proofs.checking.theory import Statement
from mgp_logic.domains.proofs.search.agenda import MAX_ASSUMPTIONS, Agenda
from mgp_logic.domains.proofs.search.explanation import explain_operator
from mgp_logic.domains.proofs.search.lemmas import (
    LIBRARY,
    MOST_ANTECEDENTS,
    apply_premises,
    look_up_goals,
    promote,
)
from mgp_logic.domains.proofs.search.scoring import refile, score_each
from mgp_logic.domains.proofs.search.state import SUBGOALS, THEOREMS, UNKNOWN, Search, evaluate_each
from mgp_logic.domains.proofs.search.weights import weigh_formula
from mgp_logic.errors import InputError
from mgp_logic.problems.problem import Answer, Arrays, Champion, Evaluator, Members
from mgp_logic.terms.store import NONE, Store
from mgp_logic.terms.term import Term

# A subgoal that is made again within so many generations is not scored again.
SUBGOAL_MEMORY = 8
# The library starts small, since filing a theorem costs more than deriving ten, and grows by the generation.
LIBRARY_START, LIBRARY_GROWTH, LIBRARY_LIMIT = 5_000, 1_000, 200_000


class Report(dict[str, Any]):
    """An answer's plain details, with the checked outcomes that they describe."""

    outcomes: Sequence[Outcome]


class ProofSearch(Evaluator):
    maker_names: dict[int, str]
    explains = True

    def __init__(self, agenda: Agenda, store: Store):
        self.agenda, self.theory, self.store = agenda, agenda.theory, store
        self.search = Search(
            store, agenda.theory, dict(zip(agenda.leaves, agenda.formulas, strict=True)), agenda.sound
        )
        self.maker_names = {}
        self.generation = self.improved_at = 0
        self.offered = np.zeros(SUBGOALS, np.int64)  # how many of the library's entries each output has seen
        self._checked: tuple[list[int], list[Outcome], list[dict[str, Any]]] = [], [], []
        self._promoted = np.zeros(len(agenda.formulas), np.int32)
        self._premises = self.search.start_symbols[len(agenda.theory.axioms) :]
        self._applied_at = -1  # the generation

    @property
    def detachments(self) -> int:
        """Every attempt at Modus Ponens, forward or backward, whether or not it applied."""
        return self.search.formulas.detachments

    def steps(self) -> Ints:
        """The fewest steps so far for each of the agenda's formulas, or 0."""
        return self.store.nodes["size"][self.search.best]

    def assume(self, rule: Statement) -> Term:
        """The leaf that stands for an implication which is granted without proof."""
        if rule not in (granted := self.theory.assumptions):
            if len(granted) == MAX_ASSUMPTIONS:
                raise InputError(f"more than {MAX_ASSUMPTIONS} rules would be assumed; name fewer")
            if rule.core.size > self.search.formulas.longest:
                raise InputError(
                    f"the rule {rule.name} was not derived, and is too long to assume; split it up"
                )
            self.theory = dataclasses.replace(self.theory, assumptions=(*granted, rule))
            self.search.define(f"assumed{len(granted) + 1}", rule.core, {})
        return Term(f"assumed{self.theory.assumptions.index(rule) + 1}")

    def score(self, members: Members, output: int) -> None:
        if not self.search.filed:
            self._start_library()
        done = 0
        while done < len(members):
            self.search.reserve(256 + 4 * self.store.nodes["depth"].item(members["root"][done]))
            done = score_each(self.search, members, output, done)
        if self._applied_at < self.generation:
            self._apply_premises()
        if output != SUBGOALS:
            look_up_goals(self.search)
        steps = self.steps()
        if (improved := steps != self._promoted).any():
            self._promote(self._lemmas_of(self.search.best[improved]))
            if improved[: self.agenda.wanted].any() or not steps[: self.agenda.wanted].all():
                self.improved_at = self.generation
            self._promoted = steps

    def _apply_premises(self) -> None:
        self._applied_at, news = self.generation, len(self._premises) > 0
        while news:
            self.search.reserve((MOST_ANTECEDENTS + 1) * len(self._premises) + 2)
            news = apply_premises(self.search, self._premises)

    def _add_hints(self) -> None:
        for symbol in self.search.goal_symbols:
            weigh_formula(self.search, self.search.leaf_formulas[symbol], True)

    def _start_library(self) -> None:
        self._add_hints()
        self._promote(np.array([self.store.add(Term(leaf)) for leaf in self.agenda.theory.starts], np.int32))

    def _promote(self, lemmas: Ints) -> None:
        self.search.reserve(len(lemmas))
        promote(self.search, lemmas)

    def _lemmas_of(self, proofs: Ints) -> Ints:
        """The steps of these proofs, the first ones first, in an order that does not depend on node numbers."""
        levels = []
        while len(proofs := proofs[proofs != NONE]):
            levels.append(proofs[np.unique(self.store.nodes["digest"][proofs], return_index=True)[1]])
            proofs = self.store.children[levels[-1]].ravel()
        return np.concatenate(levels[::-1])

    def begin_generation(self, populations: Mapping[int, Members], stream: Stream) -> None:
        """Drop the heaviest third of a full library, and file nothing as heavy until there is room."""
        search = self.search
        self.generation += 1
        search.epoch = self.generation // SUBGOAL_MEMORY
        size = min(LIBRARY_LIMIT, LIBRARY_START + LIBRARY_GROWTH * self.generation)
        if search.filed > size:
            kept = np.argsort(search.weights[: search.filed], kind="stable")[: size * 2 // 3]
            search.ceiling = search.weights[kept[-1]]
            kept = kept[np.argsort(self.store.nodes["size"][search.entries[kept]], kind="stable")]
            refile(search, search.entries[kept], search.weights[kept])
            self.offered[:] = search.filed
            in_use = set(np.unique(search.makers[: self.store.count]).tolist())
            self.maker_names = {maker: name for maker, name in self.maker_names.items() if maker in in_use}
        elif search.filed < size * 2 // 3:
            search.ceiling += 0.1

    def roots(self) -> list[Ints]:
        return [self.search.entries[: self.search.filed], self.search.best]

    def progress(self, output: int) -> tuple[bool, float]:
        """A long proof takes longer to shorten, so every two of its steps add a generation of patience.

        That is at most three times the generations that it took, since what came at once is seldom bettered.
        """
        steps = self.steps()[: self.agenda.wanted]
        patience = min(int(steps.max(initial=0)) // 2, 3 * self.improved_at)
        return bool(steps.all()), min(self.generation, self.improved_at + patience)

    def status(self) -> str:
        steps = self.steps()[list(self.agenda.places.values())]
        return f"{np.count_nonzero(steps)} of {len(self.agenda.goals)} proved, {steps.sum():,} steps"

    def answer(self, output: int, front: Sequence[Champion]) -> Answer:
        """The error is the number of goals without a proof. It is counted once, for the theorems."""
        steps = self.steps()
        missing = len(self.agenda.goals) - sum(bool(steps[place]) for place in self.agenda.places.values())
        if self._checked[0] != steps.tolist():
            outcomes = self._outcomes()
            self._checked = steps.tolist(), outcomes, [outcome.to_data() for outcome in outcomes]
        _, outcomes, described = self._checked
        proofs = [outcome.proof.term for outcome in outcomes if outcome.proof]
        report = Report(
            proved=len(proofs),
            steps=sum(proof.size for proof in proofs),
            detachments=self.detachments,
            goals=described,
        )
        report.outcomes = outcomes
        error = missing if output == THEOREMS else 0
        size = report["steps"] if output == THEOREMS else 0
        return Answer(proofs[0] if proofs else front[0].term, error, not missing, (), report, size)

    def _outcomes(self) -> list[Outcome]:
        terms: dict[int, Term] = {}
        self.store.terms([root for root in self.search.best.tolist() if root != NONE], terms)
        makers = {id(term): self.search.makers.item(node) for node, term in terms.items()}
        names, outcomes = self.maker_names | {LIBRARY: "library: a premise applied"}, []
        for number, goal in enumerate(self.agenda.goals):
            proof = None
            if number in self.agenda.places and (root := self.search.best.item(self.agenda.places[number])):
                proof = Proof(terms[root], goal, self.theory, lambda step: names.get(makers[id(step)]))
            outcomes.append(Outcome(goal, proof, self.agenda.refutations.get(number)))
        return outcomes

    def explain(self, apply: Callable[[Ints, Ints], Ints], output: int) -> dict[str, Any]:
        return {"rule": explain_operator(apply, self.search, self.theory, output == SUBGOALS)}

    def snapshot(self) -> Arrays:
        search, nodes = self.search, self.store.count
        return {
            "evaluated": np.packbits(search.theorems[:nodes] != UNKNOWN),
            "makers": search.makers[:nodes],
            "maker_names": np.frombuffer(json.dumps(self.maker_names).encode(), np.uint8),
            "entries": search.entries[: search.filed],
            "weights": search.weights[: search.filed],
            "best": search.best,
            "recent": search.recent,
            "ceilings": np.append(search.ceilings, search.ceiling),
            "counters": np.array([self.generation, self.improved_at, self.detachments, *self.offered]),
        }

    def restore(self, arrays: Arrays) -> None:
        search = self.search
        evaluated = np.flatnonzero(np.unpackbits(arrays["evaluated"])).astype(np.int32)
        done = 0
        while done < len(evaluated):
            search.formulas.reserve(256)
            done = evaluate_each(search, evaluated, done)
        search.makers[: len(arrays["makers"])] = arrays["makers"]
        self.maker_names = {
            int(key): name for key, name in json.loads(arrays["maker_names"].tobytes()).items()
        }
        self._add_hints()
        entries = arrays["entries"]
        search.reserve(len(entries), int(search.formulas.codes[search.theorems[entries] - 1].sum(dtype=int)))
        refile(search, entries.copy(), arrays["weights"].copy())
        search.best[:], search.recent[:] = arrays["best"], arrays["recent"]
        search.ceilings[:], search.ceiling = arrays["ceilings"][:-1], arrays["ceilings"][-1]
        self.generation, self.improved_at, search.formulas.detachments, *self.offered[:] = arrays[
            "counters"
        ].tolist()
        self._promoted = self.steps()
