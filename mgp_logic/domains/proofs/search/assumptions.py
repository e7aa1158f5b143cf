"""The inference rules that a search assumes because they were not derived, and the proofs that do without them."""

import contextlib
import dataclasses
import functools
import json
from collections.abc import Sequence

import numpy as np

from mgp_logic.compiled.arrays import Ints
from mgp_logic.domains.proofs.checking.theory import Statement, expanded
from mgp_logic.domains.proofs.search.agenda import MAX_ASSUMPTIONS, Agenda
from mgp_logic.domains.proofs.search.findings import count_in_place
from mgp_logic.domains.proofs.search.state import UNKNOWN, Search
from mgp_logic.domains.proofs.search.unification import FAILED
from mgp_logic.errors import InputError
from mgp_logic.logic.rules import Inference
from mgp_logic.problems.problem import Arrays
from mgp_logic.terms.store import NONE
from mgp_logic.terms.term import Symbol, Term


class Assumptions:
    """The leaves `assumed1` and so on stand for implications that are granted without proof.

    Attributes:
        theory: The logic, with those implications.
        rules: Every rule that an operator names, whether or not it was derived.
        unconditional: For each formula on the agenda, the last of its best proofs that assumed nothing.
    """

    def __init__(self, agenda: Agenda, search: Search):
        self.agenda = agenda
        self.theory = agenda.theory
        self.search = search
        self.rules: list[Inference] = []
        self.unconditional = np.zeros(len(search.best), np.int32)
        leaves = (Symbol(_leaf(number), 0) for number in range(MAX_ASSUMPTIONS))
        self._symbols = [search.store.numbers[leaf] for leaf in leaves]

    def implication_of(self, rule: Inference) -> Statement:
        if self.theory.arrow != "implies":
            raise InputError(f"the rule {rule.name} was not derived; to assume it, add it to the axioms")
        formula = rule.conclusion
        for premise in reversed(rule.premises):
            formula = Term("implies", [premise, formula])
        implication = self.theory.statement(rule.name, formula)
        if implication.core.size > self.search.formulas.longest:
            raise InputError(f"the rule {rule.name} was not derived, and is too long to assume; split it up")
        return implication

    def assume(self, implication: Statement) -> Term:
        """The leaf that stands for it."""
        granted = self.theory.assumptions
        if implication not in granted:
            if len(granted) == MAX_ASSUMPTIONS:
                raise InputError(f"more than {MAX_ASSUMPTIONS} rules would be assumed; name fewer")
            self.theory = dataclasses.replace(self.theory, assumptions=(*granted, implication))
            self.search.define(_leaf(len(granted)), implication.core, {})
        return Term(_leaf(self.theory.assumptions.index(implication)))

    def keep_unconditional(self, places: Sequence[int]) -> None:
        """A shorter proof that assumes a rule displaces the best one, and must not cost the goal its status."""
        if not self.theory.assumptions:
            return
        search = self.search
        sizes = search.store.nodes["size"]
        for place in places:
            kept = self.unconditional[place]
            # On a detour, the best proof may be missing or longer.
            if kept != NONE and not 0 < sizes[search.best[place]] <= sizes[kept]:
                continue
            symbols = search.store.nodes["symbol"][search.steps_of(search.best[place : place + 1])]
            if not np.isin(symbols, self._symbols).any():
                self.unconditional[place] = search.best[place]

    def snapshot(self) -> Arrays:
        assumed = [[each.name, each.formula.to_rows()] for each in self.theory.assumptions]
        return {
            "assumed": np.frombuffer(json.dumps(assumed).encode(), np.uint8),
            "unconditional": self.unconditional,
        }

    def restore(self, arrays: Arrays) -> None:
        """Go on granting what the saved search did. Call it before the trees are evaluated."""
        if "assumed" not in arrays:
            self._take_over(self._infer(arrays["entries"], arrays["best"]))
            return
        saved = {}
        for number, (name, rows) in enumerate(json.loads(arrays["assumed"].tobytes())):
            saved[number] = expanded(name, Term.from_rows(rows), self.theory.definitions)
        self._take_over(saved)

    def _take_over(self, saved: dict[int, Statement]) -> None:
        """Other rules may be derived now, and the operators already name their leaves by today's numbers."""
        store = self.search.store
        successors = np.arange(len(store.symbols))
        for number, implication in saved.items():
            successors[self._symbols[number]] = store.numbers[self.assume(implication).symbol]
        nodes = {name: array.copy() for name, array in store.snapshot().items()}
        if (successors[nodes["symbols"]] != nodes["symbols"]).any():
            store.reclaim(np.zeros(0, np.int32))
            store.restore(nodes | {"symbols": successors[nodes["symbols"]]})

    def _infer(self, entries: Ints, best: Ints) -> dict[int, Statement]:
        """What a search assumed that was saved without saying so: the rules under which its proofs hold."""
        search = self.search
        proofs = np.append(entries, best[best != NONE])
        candidates = list(self.theory.assumptions)
        for rule in self.rules:
            with contextlib.suppress(InputError):
                candidates.append(self.implication_of(rule))
        inferred: dict[int, Statement] = {}

        def evidence(number: int, implication: Statement) -> tuple[int, int]:
            search.define(_leaf(number), implication.core, {})
            search.evaluate(proofs)
            valid = int(np.count_nonzero(search.theorems[proofs] > UNKNOWN))
            proved = count_in_place(search, self.agenda, best)
            search.forget_formulas()
            return valid, proved

        search.leaf_formulas[self._symbols] = FAILED
        is_used = np.isin(self._symbols, search.store.snapshot()["symbols"])
        for number in np.flatnonzero(is_used).tolist():
            unused = [each for each in dict.fromkeys(candidates) if each not in inferred.values()]
            if unused:
                inferred[number] = max(unused, key=functools.partial(evidence, number))
                search.define(_leaf(number), inferred[number].core, {})
        for number, implication in enumerate(self.theory.assumptions):
            search.define(_leaf(number), implication.core, {})
        return inferred


def _leaf(number: int) -> str:
    return f"assumed{number + 1}"
