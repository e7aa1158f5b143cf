"""What became of a goal."""

from dataclasses import dataclass
from typing import Any

from mgp_logic.domains.proofs.checking.matrices import Countermodel
from mgp_logic.domains.proofs.checking.proof import Proof
from mgp_logic.domains.proofs.checking.syntax import show
from mgp_logic.domains.proofs.checking.theory import Statement
from mgp_logic.logic.soundness import format_assignment
from mgp_logic.terms.term import MAX_WRITTEN_SIZE

SHOWN_STEPS = 2000


@dataclass(frozen=True, repr=False)
class Outcome:
    """What is known of one goal.

    Attributes:
        goal: Its name and formula.
        proof: The best proof that is known, if any.
        counterexample: Truth values for the atoms that make the premises true and the goal false.
        countermodel: A matrix which shows that the goal does not follow.
        given: The proof that the search started from, if any.
        witness: A proof which shows that the logic proves every formula, so that no proof in it counts.
    """

    goal: Statement
    proof: Proof | None = None
    counterexample: dict[str, bool] | None = None
    countermodel: Countermodel | None = None
    given: Proof | None = None
    witness: Proof | None = None

    @property
    def name(self) -> str:
        return self.goal.name

    @property
    def status(self) -> str:
        """One of `proved`, `conditional`, `trivial`, `unprovable`, `false` and `not found`."""
        if self.proof and self.witness:
            return "trivial"
        if self.proof:
            return "conditional" if self.proof.assumptions else "proved"
        if self.countermodel:
            return "unprovable"
        return "not found" if self.counterexample is None else "false"

    @property
    def proved(self) -> bool:
        return self.status == "proved"

    @property
    def steps(self) -> int | None:
        if self.proof:
            return self.proof.steps
        return None

    @property
    def lines(self) -> int | None:
        if self.proof:
            return self.proof.lines
        return None

    def to_data(self) -> dict[str, Any]:
        data: dict[str, Any] = {
            "name": self.name,
            "formula": show(self.goal.formula),
            "status": self.status,
            "proved": self.proved,
            "steps": self.steps,
            "lines": self.lines,
        }
        if self.given:
            data |= {"given_steps": self.given.steps, "given_lines": self.given.lines}
        data |= {
            "proof": None,
            "assumptions": [],
            "counterexample": self.counterexample,
            "countermodel": None,
        }
        if self.proof:
            data["assumptions"] = [rule.name for rule in self.proof.assumptions]
            if self.proof.steps <= MAX_WRITTEN_SIZE:
                data["proof"] = self.proof.notation
        if self.countermodel:
            data["countermodel"] = self.countermodel.to_data()
        return data

    def summary(self, most_spelt: int = SHOWN_STEPS) -> str:
        """A line of text, with the notation of a proof of up to `most_spelt` steps."""
        proof = self.proof
        if proof:
            if proof.steps <= most_spelt:
                notation = f": {proof.notation}"
            else:
                notation = ""
            given = self.given
            if given and given.term == proof.term:
                return f"unchanged, {given.steps:,} steps, {given.lines} lines"
            if given:
                return f"{given.steps:,} -> {proof.steps:,} steps, {given.lines} -> {proof.lines} lines{notation}"
            assumed = "".join(f", assuming {rule.name}" for rule in proof.assumptions)
            unit = "step" if proof.steps == 1 else "steps"
            return f"{self.status} in {proof.steps} {unit}{assumed}{notation}"
        if self.countermodel:
            return f"unprovable, as a matrix of {self.countermodel.matrix.size} values shows"
        if self.counterexample is None:
            return "no proof found"
        return f"false when {format_assignment(self.counterexample)}"

    def __repr__(self) -> str:
        return f"<Outcome {self.name}: {self.summary()[:200]}>"
