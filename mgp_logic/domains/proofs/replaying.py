"""Checking given proofs. It needs no search, and so starts without the engine."""

from typing import Any

from mgp_logic.domains.proofs.checking.proof import Proof, parse_notation
from mgp_logic.domains.proofs.checking.theory import Statement
from mgp_logic.domains.proofs.checking.triviality import find_witness, refuse_if_trivial
from mgp_logic.domains.proofs.formats.goals import read_proofs, read_task, read_theory
from mgp_logic.errors import InputError


def check_proof(notation: str, goal: Any = None, *, axioms: Any = None, premises: Any = None) -> Proof:
    """Replay a proof that is given in D-notation.

    Args:
        notation: The proof.
        goal: What it should prove. Without one, its goal is the most general theorem that it proves.
        axioms: The logic. See `proof_problem`.
        premises: Formulas taken as true.

    Raises:
        InputError: If the proof is wrong. The message says where.

    >>> proof = check_proof("DD211")
    >>> proof.steps, proof.theorem
    (5, 'A -> A')
    """
    stated: Statement | str = "proof1"
    if goal is None:
        theory = read_theory(axioms, premises)
    else:
        task = read_task(goal, axioms, premises)
        if len(task.goals) != 1:
            raise InputError(f"a proof has one goal, not {len(task.goals)}")
        stated = task.goals[0]
        theory = task.theory
    proof = Proof(parse_notation(notation, theory), stated, theory)
    if goal is None or not task.conjecture:
        refuse_if_trivial(find_witness([proof]))
    return proof


def check_proofs(proofs: Any, goal: Any = None, *, axioms: Any = None, premises: Any = None) -> list[Proof]:
    """Replay every proof of a file, in any format that `shorten` reads but a database, which `check_database` takes.

    With a `goal`, each must also prove that.

    Raises:
        InputError: If any proof is wrong. The message names each such, and says where it fails.
    """
    return list(read_proofs(proofs, axioms, premises, goal)[1].given)
