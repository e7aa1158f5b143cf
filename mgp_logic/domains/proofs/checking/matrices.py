"""Logical matrices, and the check that one shows a goal to be unprovable. It shares no code with their finder."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mgp_logic.domains.proofs.checking.syntax import is_unknown, leaves_of, pattern_of, show
from mgp_logic.domains.proofs.checking.theory import Theory
from mgp_logic.logic.connectives import MEANINGS
from mgp_logic.terms.names import input_name
from mgp_logic.terms.term import Symbol, Term

# An axiom or rule is checked under every valuation of its variables, so there may be only so many.
MAX_VALUATIONS = 2**20
Values = NDArray[np.int8]


@dataclass(frozen=True, eq=False)
class Matrix:
    """Truth values from 0 up, and what the connectives do to them.

    Attributes:
        designated: For each value, whether it counts as true.
        tables: For each connective and constant, its values, with an axis per operand.
    """

    designated: NDArray[np.bool_]
    tables: Mapping[Symbol, Values]

    @property
    def size(self) -> int:
        return len(self.designated)

    def holds(self, formula: Term, valuation: Mapping[str, Any]) -> Any:
        """Whether the formula is designated. The atoms' values are numbers, or arrays that broadcast."""

        def value(term: Term, parts: list[Any]) -> Any:
            table = self.tables.get(term.symbol)
            if table is None:
                return valuation[term.name]
            return table[tuple(parts)]

        return self.designated[formula.fold(value)]

    def every_valuation(self, variables: Sequence[str]) -> dict[str, Any]:
        return dict(zip(variables, np.indices([self.size] * len(variables), sparse=True), strict=True))

    def violations(self, premises: Sequence[Term], conclusion: Term) -> NDArray[np.intp]:
        """A row per valuation of the variables, in order of appearance, under which this inference fails."""
        valuation = self.every_valuation(leaves_of(*premises, conclusion))
        fails = ~self.holds(conclusion, valuation)
        for premise in premises:
            fails = fails & self.holds(premise, valuation)
        return np.argwhere(fails)

    def to_data(self) -> dict[str, Any]:
        return {
            "values": self.size,
            "designated": np.flatnonzero(self.designated).tolist(),
            "tables": [
                {"connective": name, "arity": arity, "table": table.tolist()}
                for (name, arity, _), table in self.tables.items()
            ],
        }

    @staticmethod
    def from_data(data: Mapping[str, Any]) -> "Matrix":
        tables = {Symbol(t["connective"], t["arity"]): np.array(t["table"], np.int8) for t in data["tables"]}
        return Matrix(np.isin(np.arange(data["values"]), data["designated"]), tables)

    def __str__(self) -> str:
        designated = ", ".join(map(str, np.flatnonzero(self.designated)))
        lines = [f"values 0 to {self.size - 1}; designated: {designated}"]
        for connective, table in self.tables.items():
            width = self.size if table.ndim else 1
            rows = (" ".join(map(str, row)) for row in table.reshape(-1, width))
            lines.append(f"{show(pattern_of(connective))}:  {' / '.join(rows)}")
        return "\n".join(lines)


def usual_matrix(connectives: Sequence[Symbol]) -> Matrix:
    """The two-valued tables of those connectives that have a usual meaning."""
    tables = {}
    for connective in connectives:
        meaning = MEANINGS.get(connective.name)
        if meaning and meaning.arity == connective.arity:
            rows = itertools.product((0, 1), repeat=connective.arity)
            tables[connective] = np.array([meaning.holds(*row) for row in rows], np.int8).reshape(
                [2] * connective.arity
            )
    return Matrix(np.array([False, True]), tables)


def laws_of(theory: Theory) -> list[tuple[Sequence[Term], Term]]:
    """What a matrix must respect, as premises and a conclusion: the axioms, and then the rules."""
    axioms: list[tuple[Sequence[Term], Term]] = [((), axiom.core) for axiom in theory.usable_axioms]
    return axioms + [(rule.premises, rule.conclusion) for rule in theory.inferences]


def can_check(size: int, theory: Theory) -> bool:
    return all(
        size ** len(leaves_of(*given, conclusion)) <= MAX_VALUATIONS for given, conclusion in laws_of(theory)
    )


@dataclass(frozen=True, eq=False)
class Countermodel:
    """A matrix in which everything provable is designated, and a valuation under which the goal is not.

    Attributes:
        matrix: The values and tables.
        valuation: The value of each atom of the goal and the premises.
    """

    matrix: Matrix
    valuation: Mapping[str, int]

    def refutes(self, goal: Term, theory: Theory) -> bool:
        """Whether the axioms, rules and premises hold here, and the goal fails whatever its unknowns are."""
        matrix = self.matrix
        unknowns = matrix.every_valuation([name for name in leaves_of(goal) if is_unknown(name)])
        if any(len(matrix.violations(*law)) for law in laws_of(theory)):
            return False
        if not all(matrix.holds(premise.core, self.valuation) for premise in theory.premises):
            return False
        return not matrix.holds(goal, {**self.valuation, **unknowns}).any()

    def to_data(self) -> dict[str, Any]:
        return self.matrix.to_data() | {"valuation": dict(self.valuation)}

    @staticmethod
    def from_data(data: Mapping[str, Any]) -> "Countermodel":
        return Countermodel(Matrix.from_data(data), data["valuation"])

    def __str__(self) -> str:
        values = ", ".join(f"{input_name(atom)} = {value}" for atom, value in self.valuation.items())
        return f"{self.matrix}\nthe goal is not designated{' when ' + values if values else ''}"
