"""Short searches that answer a question about a logic before the real search begins."""

import functools
from typing import TYPE_CHECKING, Any

from mgp_logic.domains.proofs.checking.proof import Proof, parse_notation
from mgp_logic.domains.proofs.checking.task import ProofTask
from mgp_logic.domains.proofs.checking.theory import Theory
from mgp_logic.terms.term import Term

# The engine is imported late, since checking a proof from the standard axioms needs none of it.
if TYPE_CHECKING:
    from mgp_logic.domains.proofs.problem import ProofProblem
    from mgp_logic.problems.problem import Answer

# A count, not a time, so that a logic is judged alike on every machine. Mistyped axioms seldom need over 10.
TRIVIALITY_GENERATIONS = 64


def probe(problem: "ProofProblem", **options: Any) -> "Answer":
    """The same on every machine, if its limit is a count. Ctrl-C ends the caller too."""
    from mgp_logic.evolution.evolve import evolve

    result = evolve(problem, seed=0, progress=False, **options)
    if result.stop_reason == "interrupted":
        raise KeyboardInterrupt
    return result.answers["theorems"]


@functools.lru_cache(64)
def witness_of_triviality(logic: Theory) -> Proof | None:
    """A proof which shows that the logic proves every formula. Truth tables rule that out for most logics."""
    if logic.is_standard:
        return None
    from mgp_logic.domains.proofs.problem import ProofProblem

    problem = ProofProblem(ProofTask([logic.statement("anything", Term("p"))], logic))
    if not problem.agenda.may_be_trivial:
        return None
    notation = probe(problem, generations=TRIVIALITY_GENERATIONS, stop="first").details["witness"]
    if notation is None:
        return None
    return Proof(parse_notation(notation, logic), "anything", logic)
