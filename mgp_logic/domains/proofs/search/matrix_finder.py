"""Looks for a matrix of a given size with a SAT solver.

An axiom has too many instances to state them all. So the solver proposes tables, and only instances that those
tables violate are added, until it proposes tables that violate none.
"""

import itertools
from collections.abc import Mapping, Sequence

import numpy as np

from mgp_logic.domains.proofs.checking.matrices import Countermodel, Matrix, laws_of
from mgp_logic.domains.proofs.checking.syntax import is_unknown, leaves_of
from mgp_logic.domains.proofs.checking.theory import Theory
from mgp_logic.logic.soundness import Solver, Undecided
from mgp_logic.terms.term import Symbol, Term

# Effort is counted, not timed, so that a seed gives the same search on every machine. A unit is about a microsecond.
_CLAUSE_EFFORT = 2
_LAW_EFFORT = 100
_PROPAGATIONS_PER_UNIT = 5
_VALUATIONS_PER_UNIT = 30
_INSTANCES_AT_ONCE = 4
# A value that the solver chooses has a variable for each value that it may be. A known one is a number.
Cell = range | int


class MatrixFinder:
    """What it learns of the logic serves every goal that it is asked about. `spent` is its effort so far."""

    def __init__(self, theory: Theory, connectives: Sequence[Symbol], size: int):
        self.theory = theory
        self.size = size
        self.spent = 0
        self._solver = Solver()
        self._arbitrary = np.random.default_rng(0)
        self._laws = laws_of(theory)
        self._cells: dict[tuple[object, ...], Cell] = {}
        self._truths: dict[Cell, int] = {}
        # The designated values are the highest ones. Some value is designated, and some value is not.
        self._designated = self._solver.new_variables(size)
        self._add([-self._designated[0]])
        self._add([self._designated[-1]])
        for lower, higher in itertools.pairwise(self._designated):
            self._add([-lower, higher])
        self._tables = {
            each: {row: self._new_cell() for row in itertools.product(range(size), repeat=each.arity)}
            for each in connectives
        }
        self._atoms = {name: self._new_cell() for name in theory.fixed_atoms}
        for premise in theory.premises:
            self._add([self._truth(premise.core, self._atoms)])

    def countermodel(self, goal: Term, effort: int) -> Countermodel | None:
        """One of this size, or None if there is none. Raises `Undecided` if `effort` does not settle that."""
        limit = self.spent + effort
        leaves = leaves_of(goal)
        unknowns = [name for name in leaves if is_unknown(name)]
        own = {name: self._atoms.get(name) or self._new_cell() for name in leaves if name not in unknowns}
        denials = []
        for values in itertools.product(range(self.size), repeat=len(unknowns)):
            denials.append(-self._truth(goal, own | dict(zip(unknowns, values, strict=True))))
            if self.spent > limit:
                raise Undecided
        found = self._solve(denials, limit)
        if found is None:
            return None
        matrix, model = found
        return Countermodel(matrix, {name: _value(cell, model) for name, cell in (own | self._atoms).items()})

    def any_matrix(self, preferred: Matrix, effort: int) -> Matrix | None:
        """One that has the preferred tables if it can."""
        agreeing = [
            self._tables[each][row][table[row]]
            for each, table in preferred.tables.items()
            for row in self._tables[each]
        ]
        limit = self.spent + effort
        found = self._solve(agreeing, limit) or self._solve([], limit)
        return found[0] if found else None

    def _solve(self, assumptions: list[int], limit: int) -> tuple[Matrix, set[int]] | None:
        while self.spent < limit:
            before = self._solver.propagations
            try:
                model = self._solver.solve(assumptions, (limit - self.spent) * _PROPAGATIONS_PER_UNIT)
            finally:
                self.spent += (self._solver.propagations - before) // _PROPAGATIONS_PER_UNIT
            if model is None:
                return None
            self.spent += len(model) // _PROPAGATIONS_PER_UNIT
            matrix = self._matrix(model)
            if not sum(self._state_violations(matrix, *law) for law in self._laws):
                return matrix, model
        raise Undecided

    def _matrix(self, model: set[int]) -> Matrix:
        tables = {}
        for connective, cells in self._tables.items():
            values = np.array([_value(cell, model) for cell in cells.values()], np.int8)
            tables[connective] = values.reshape([self.size] * connective.arity)
        return Matrix(np.array([literal in model for literal in self._designated]), tables)

    def _state_violations(self, matrix: Matrix, premises: Sequence[Term], conclusion: Term) -> int:
        rows = matrix.violations(premises, conclusion)
        variables = leaves_of(*premises, conclusion)
        self.spent += _LAW_EFFORT + self.size ** len(variables) // _VALUATIONS_PER_UNIT
        for row in self._arbitrary.permutation(len(rows))[:_INSTANCES_AT_ONCE]:
            values = dict(zip(variables, rows[row].tolist(), strict=True))
            self._add([*(-self._truth(each, values) for each in premises), self._truth(conclusion, values)])
        return len(rows)

    def _add(self, clause: list[int]) -> None:
        self.spent += _CLAUSE_EFFORT
        self._solver.add(clause)

    def _new_cell(self) -> range:
        cell = self._solver.new_variables(self.size)
        self._add(list(cell))
        for one, other in itertools.combinations(cell, 2):
            self._add([-one, -other])
        return cell

    def _truth(self, formula: Term, values: Mapping[str, Cell]) -> int:
        """The literal which says that the formula is designated."""

        def cell_of(term: Term, operands: list[Cell]) -> Cell:
            if term.symbol in self._tables:
                return self._apply(term.symbol, operands)
            return values[term.name]

        cell = formula.fold(cell_of)
        if isinstance(cell, int):
            return self._designated[cell]
        if cell not in self._truths:
            (truth,) = self._solver.new_variables(1)
            self._truths[cell] = truth
            for taken, designated in zip(cell, self._designated, strict=True):
                self._add([-taken, -designated, truth])
                self._add([-taken, designated, -truth])
        return self._truths[cell]

    def _possible_values(self, cell: Cell) -> Sequence[int]:
        if isinstance(cell, int):
            return [cell]
        return range(self.size)

    def _apply(self, connective: Symbol, operands: list[Cell]) -> Cell:
        table = self._tables[connective]
        key = (connective, *operands)
        if key not in self._cells:
            rows = list(itertools.product(*map(self._possible_values, operands)))
            if len(rows) == 1:
                return table[rows[0]]
            result = self._new_cell()
            self._cells[key] = result
            for row in rows:
                unless = [
                    -each[at] for each, at in zip(operands, row, strict=True) if isinstance(each, range)
                ]
                for entry, taken in zip(table[row], result, strict=True):
                    self._add([*unless, -entry, taken])
        return self._cells[key]


def _value(cell: range, model: set[int]) -> int:
    return next(value for value, literal in enumerate(cell) if literal in model)
