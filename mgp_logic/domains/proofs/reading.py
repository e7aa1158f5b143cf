"""Problems from what users give."""

from pathlib import Path
from typing import Any

from mgp_logic.domains.proofs.formats.goals import Names, is_file, read_task
from mgp_logic.domains.proofs.problem import ProofProblem


def proof_problem(
    goals: Any, *, axioms: Any = None, premises: Any = None, hints: Any = None, avoid: Names = ()
) -> ProofProblem:
    """Goals as a problem for `evolve`, `train` and studies, with the outputs `theorems`, `lemmas` and `subgoals`.

    Args:
        goals: A formula as text or sympy, a list or a mapping of them, or a file. A TPTP problem and a
            pmGenerator summary bring their own logic.
        axioms: The logic, in the same forms: its axioms, and any rules and definitions. The default is
            classical logic with its three standard axioms.
        premises: Formulas taken as true, whose atoms are fixed.
        hints: Lemmas that a proof is expected to pass through, in the same forms.
        avoid: The names or numbers of axioms that no proof may use.

    Raises:
        InputError: If something cannot be read, or uses a connective that the logic lacks, or if the logic
            proves every formula.
    """
    return ProofProblem(read_task(goals, axioms, premises, hints, avoid), name_of(goals))


def name_of(goals: Any) -> str:
    if is_file(goals):
        return Path(goals).stem
    return "goals"
