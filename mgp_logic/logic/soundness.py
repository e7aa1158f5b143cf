"""Checking rules with sympy's satisfiability solver."""

import functools
from collections.abc import Sequence
from typing import Any

from mgp_logic.errors import InputError
from mgp_logic.logic.formulas import CONSTANTS, atoms_of
from mgp_logic.terms.term import Term

_SYMPY_NAMES = {"iff": "Equivalent", "if": "ITE"}


@functools.cache
def _definition(connective: str, arity: int) -> list[list[tuple[int, int]]]:
    """Clauses that tie variable 0 to the connective over variables 1 onward, as (variable, sign) pairs."""
    import sympy

    variables = sympy.symbols(f"v:{arity + 1}")
    meaning: Any = getattr(
        sympy, connective if not arity else _SYMPY_NAMES.get(connective, connective.title())
    )
    tie = sympy.to_cnf(sympy.Equivalent(variables[0], meaning(*variables[1:]) if arity else meaning), True)
    return [
        [
            (variables.index(*part.free_symbols), 1 if part.is_Symbol else -1)
            for part in sympy.Or.make_args(clause)
        ]
        for clause in sympy.And.make_args(tie)
    ]


def satisfying(formulas: Sequence[Term]) -> dict[str, bool] | None:
    """An assignment that makes all the formulas true.

    Each subformula gets a variable, since sympy's own conversion to clauses is exponential.
    """
    from sympy.assumptions.cnf import EncodedCNF
    from sympy.logic.algorithms.dpll2 import dpll_satisfiable

    atoms = atoms_of(*formulas)
    numbers: dict[object, int] = {atom: number for number, atom in enumerate(atoms, 1)}
    clauses: list[set[int]] = []

    def variable(term: Term, parts: list[int]) -> int:
        if not parts and term.name not in CONSTANTS:
            return numbers[term.name]
        tied = [numbers.setdefault((term.name, *parts), len(numbers) + 1), *parts]
        clauses.extend(
            {tied[at] * sign for at, sign in clause} for clause in _definition(term.name, len(parts))
        )
        return tied[0]

    clauses += [{formula.fold(variable)} for formula in formulas]
    if (model := dpll_satisfiable(EncodedCNF(clauses, numbers))) is False:
        return None
    return {atom: model.get(atom, False) for atom in atoms}


def _case(formulas: Sequence[Term]) -> str | None:
    if (values := satisfying(formulas)) is None:
        return None
    return ", ".join(f"{atom} = {CONSTANTS[value]}" for atom, value in values.items()) or "no variables"


def check_follows(name: str, premises: Sequence[Term], conclusion: Term) -> None:
    if case := _case([*premises, Term("not", [conclusion])]):
        raise InputError(f"{name} is unsound: with {case}, its premises hold and its conclusion fails")


def check_equivalent(name: str, left: Term, right: Term) -> None:
    if case := _case([Term("xor", [left, right])]):
        raise InputError(
            f"{name} is unsound: with {case}, its two sides differ; mend it, or write ~> if it is meant to "
            "change what a formula means"
        )
