"""What became of a goal."""

from dataclasses import dataclass
from typing import Any

from mgp_logic.domains.proofs.checking.proof import Proof
from mgp_logic.domains.proofs.checking.theory import Statement
from mgp_logic.logic.formulas import CONSTANTS, format_infix


@dataclass(frozen=True, repr=False)
class Outcome:
    """A goal is proved, or false under an assignment, or neither: then no proof was found, and one may exist."""

    goal: Statement
    proof: Proof | None = None
    counterexample: dict[str, bool] | None = None

    @property
    def name(self) -> str:
        return self.goal.name

    @property
    def proved(self) -> bool:
        return self.proof is not None

    @property
    def steps(self) -> int | None:
        return self.proof.steps if self.proof else None

    @property
    def status(self) -> str:
        return "proved" if self.proof else "not found" if self.counterexample is None else "false"

    def to_data(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "formula": format_infix(self.goal.formula),
            "status": self.status,
            "proved": self.proved,
            "steps": self.steps,
            "proof": self.proof.notation if self.proof else None,
            "assumptions": [rule.name for rule in self.proof.assumptions] if self.proof else [],
            "counterexample": self.counterexample,
        }

    def summary(self) -> str:
        if self.proof:
            assumed = "".join(f", assuming {rule.name}" for rule in self.proof.assumptions)
            return f"proved in {self.steps} step{'s' * (self.steps != 1)}{assumed}: {self.proof.notation}"
        if self.counterexample is None:
            return "no proof found"
        values = ", ".join(f"{atom} = {CONSTANTS[value]}" for atom, value in self.counterexample.items())
        return f"false when {values}"

    def __repr__(self) -> str:
        return f"<Outcome {self.name}: {self.summary()[:200]}>"
