"""What is asked of a search: goals in a logic, and what counts as an answer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from mgp_logic.domains.proofs.checking.proof import Proof
from mgp_logic.domains.proofs.checking.theory import (
    MODUS_PONENS,
    Definition,
    Statement,
    Theory,
    expanded,
    standard_theory,
)
from mgp_logic.logic.rules import Inference
from mgp_logic.terms.term import Term

Measure = Literal["steps", "lines"]


@dataclass(frozen=True)
class Conjecture:
    """What a TPTP problem asks.

    Attributes:
        alternatives: Groups of goals, by their numbers. It holds if every goal of some group has a proof.
        is_stated: Whether the file states it as a conjecture, rather than denying it in clauses.
    """

    alternatives: Sequence[Sequence[int]]
    is_stated: bool


@dataclass(frozen=True)
class ProofTask:
    """Goals in a logic.

    Attributes:
        goals: What is to be proved.
        theory: What it is to be proved from.
        given: Proofs to start from, one per goal, or none.
        minimise: What makes one proof shorter than another.
        listing: The text of the file that the given proofs came from, so that it can be written back.
        conjecture: For a TPTP problem, how its goals combine. Otherwise all of them are wanted.
    """

    goals: Sequence[Statement]
    theory: Theory
    given: Sequence[Proof] = field(default=(), repr=False)
    minimise: Measure = "steps"
    listing: str | None = field(default=None, repr=False)
    conjecture: Conjecture | None = None

    @property
    def alternatives(self) -> Sequence[Sequence[int]]:
        if self.conjecture:
            return self.conjecture.alternatives
        return [range(len(self.goals))]

    def is_met(self, by_goal: Sequence[bool]) -> bool:
        """Whether it is enough that these goals are proved."""
        return any(all(by_goal[goal] for goal in group) for group in self.alternatives)

    def length_of(self, proof: Proof) -> tuple[int, int]:
        if self.minimise == "lines":
            return (proof.lines, proof.steps)
        return (proof.steps, 0)

    def to_data(self) -> dict[str, Any]:
        theory = self.theory

        def written(statements: Sequence[Statement]) -> list[Any]:
            return [[each.name, each.formula.to_rows()] for each in statements]

        rules = []
        for name, premises, conclusion in theory.inferences:
            rules.append([name, [each.to_rows() for each in (*premises, conclusion)]])
        return {
            "goals": written(self.goals),
            "axioms": written(theory.axioms),
            "premises": written(theory.premises),
            "version": 2,
            "rules": rules,
            "definitions": [[head.to_rows(), body.to_rows()] for head, body in theory.definitions],
            "given": [proof.term.to_rows() for proof in self.given],
            "minimise": self.minimise,
            "listing": self.listing,
            "conjecture": self.conjecture and [self.conjecture.alternatives, self.conjecture.is_stated],
        }

    @staticmethod
    def from_data(data: Mapping[str, Any]) -> "ProofTask":
        """Data without a version is of version 1, in which every logic had the standard rule and definitions."""
        rules = [MODUS_PONENS]
        definitions = standard_theory().definitions
        if "version" in data:
            terms = ((name, [Term.from_rows(rows) for rows in parts]) for name, parts in data["rules"])
            rules = [Inference(name, tuple(parts[:-1]), parts[-1]) for name, parts in terms]
            definitions = tuple(Definition(*map(Term.from_rows, pair)) for pair in data["definitions"])
        goals, axioms, premises = (
            tuple(expanded(name, Term.from_rows(rows), definitions) for name, rows in data[key])
            for key in ("goals", "axioms", "premises")
        )
        theory = Theory(axioms, premises, (), tuple(rules), definitions)
        if "version" not in data:
            return ProofTask(goals, theory)
        given = [
            Proof(Term.from_rows(rows), goal, theory)
            for rows, goal in zip(data["given"], goals, strict=False)
        ]
        conjecture = data["conjecture"] and Conjecture(*data["conjecture"])
        return ProofTask(goals, theory, given, data["minimise"], data["listing"], conjecture)
