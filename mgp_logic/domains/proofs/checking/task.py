"""What is asked of a search: goals in a logic, and what counts as an answer."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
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
        hints: Lemmas that a proof is expected to pass through.
        is_rule: Whether the goal and its premises were given as a rule to derive.
        is_for_answer: Whether only the proofs matter, and not how evolution fares. Then a tautology's proof may be
            constructed, and first proofs are shortened for a moment before they count.
    """

    goals: Sequence[Statement]
    theory: Theory
    given: Sequence[Proof] = field(default=(), repr=False)
    minimise: Measure = "steps"
    listing: str | None = field(default=None, repr=False)
    conjecture: Conjecture | None = None
    hints: Sequence[Statement] = ()
    is_rule: bool = False
    is_for_answer: bool = False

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
            "version": 3,
            "rules": rules,
            "definitions": [[head.to_rows(), body.to_rows()] for head, body in theory.definitions],
            "given": [proof.term.to_rows() for proof in self.given],
            "minimise": self.minimise,
            "listing": self.listing,
            "conjecture": self.conjecture and [self.conjecture.alternatives, self.conjecture.is_stated],
            "hints": written(self.hints),
            "avoided": list(theory.avoided),
            "is_rule": self.is_rule,
            "is_for_answer": self.is_for_answer,
        }

    @staticmethod
    def from_data(data: Mapping[str, Any]) -> "ProofTask":
        """Data without a version is of version 1, in which every logic had the standard rule and definitions.

        Version 3 added the hints, the avoided axioms and the two flags.
        """
        rules = [MODUS_PONENS]
        definitions = standard_theory().definitions
        if "version" in data:
            terms = ((name, [Term.from_rows(rows) for rows in parts]) for name, parts in data["rules"])
            rules = [Inference(name, tuple(parts[:-1]), parts[-1]) for name, parts in terms]
            definitions = tuple(Definition(*map(Term.from_rows, pair)) for pair in data["definitions"])
        goals, axioms, premises, hints = (
            tuple(expanded(name, Term.from_rows(rows), definitions) for name, rows in data.get(key, ()))
            for key in ("goals", "axioms", "premises", "hints")
        )
        theory = Theory(axioms, premises, (), tuple(rules), definitions)
        if "version" not in data:
            return ProofTask(goals, theory)
        given = [
            Proof(Term.from_rows(rows), goal, theory)
            for rows, goal in zip(data["given"], goals, strict=False)
        ]
        conjecture = data["conjecture"] and Conjecture(*data["conjecture"])
        return ProofTask(
            goals,
            replace(theory, avoided=tuple(data.get("avoided", ()))),
            given,
            data["minimise"],
            data["listing"],
            conjecture,
            hints,
            data.get("is_rule", False),
            data.get("is_for_answer", False),
        )
