"""Goals to prove from axioms and premises."""

from collections.abc import Collection, Sequence
from functools import cached_property
from typing import Any, Self

from mgp_logic.domains.proofs import DOMAIN
from mgp_logic.domains.proofs.checking.theory import Statement, Theory, standard_axioms
from mgp_logic.domains.proofs.search.agenda import MAX_ASSUMPTIONS, Agenda
from mgp_logic.domains.proofs.search.evaluator import ProofSearch
from mgp_logic.languages.language import Language
from mgp_logic.logic.formulas import parse_formula
from mgp_logic.problems.problem import Arrays, Limits, Problem
from mgp_logic.terms.store import Store
from mgp_logic.terms.term import Term


class ProofProblem(Problem):
    """Its outputs are the populations of a search: two of proofs, and the subgoals that lead back from the goals."""

    domain = DOMAIN
    outputs = ("theorems", "lemmas", "subgoals")

    def __init__(self, goals: Sequence[Statement], theory: Theory, name: str = "goals"):
        self.goals, self.theory, self.name = tuple(goals), theory, name
        self.agenda = Agenda(self.goals, theory)

    @cached_property
    def language(self) -> Language:  # type: ignore[override]
        # Every system has three axioms' leaves, so that one grammar of operators serves them all.
        undrawn = [f"ax{number}" for number in range(len(self.theory.axioms) + 1, 4)]
        undrawn += [f"assumed{number + 1}" for number in range(MAX_ASSUMPTIONS)] + self.agenda.leaves
        language = Language.load("proof").with_inputs([*self.theory.starts, *undrawn])
        return language.reweighted(dict.fromkeys(undrawn, 0)).renamed("proof")

    def evaluator(self, store: Store, limits: Limits) -> ProofSearch:
        return ProofSearch(self.agenda, store)

    def to_data(self) -> tuple[dict[str, Any], Arrays]:
        parts = {"goals": self.goals, "axioms": self.theory.axioms, "premises": self.theory.premises}
        data = {key: [[each.name, each.formula.to_rows()] for each in parts[key]] for key in parts}
        return {"name": self.name, **data}, {}

    @classmethod
    def from_data(cls, data: dict[str, Any], arrays: Arrays) -> Self:
        goals, axioms, premises = (
            tuple(Statement(name, Term.from_rows(rows)) for name, rows in data[key])
            for key in ("goals", "axioms", "premises")
        )
        return cls(goals, Theory(axioms, premises), data["name"])


def sample_problem(_: Collection[str]) -> ProofProblem:
    return ProofProblem([Statement("goal", parse_formula("p -> p"))], Theory(standard_axioms()), "p -> p")
