"""Matrices of more than two values, which rule out subgoals that are tautologies and yet unprovable.

They pay in logics that are weaker than the classical one, such as the intuitionistic.
A formula is evaluated under 64 valuations at once, with a word per truth value that marks where it has that value.
"""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from mgp_logic.compiled.arrays import Ints, Layout, Word, Words, WordTable
from mgp_logic.compiled.kernel import kernel
from mgp_logic.compiled.struct import Struct
from mgp_logic.domains.proofs.checking.matrices import Matrix
from mgp_logic.domains.proofs.search.unification import (
    Formulas,
    code_at,
    distance_in,
    length_of,
    symbol_in,
    variables_in,
)

MOST_MATRICES = 4
MOST_VALUES = 4
_COLUMNS = 64  # atoms this far apart share their values
Tables = Annotated[NDArray[np.uint8], Layout(np.uint8, 4)]
Columns = Annotated[NDArray[np.uint64], Layout(np.uint64, 3)]


class Matrices(Struct):
    count: int
    # Per matrix.
    sizes: Ints
    designated: Ints  # a bit per value
    tables: Tables  # by connective, left operand and right operand
    columns: Columns  # by atom and value
    counted: Words  # the valuations under which the premises hold
    values: WordTable  # per place in the formula, by value

    def __init__(self, formulas: Formulas, premises: Ints):
        self._formulas = formulas
        self._premises = premises
        self.sizes, self.designated = np.zeros((2, MOST_MATRICES), np.int32)
        self.tables = np.zeros((MOST_MATRICES, formulas.first_atom, MOST_VALUES, MOST_VALUES), np.uint8)
        self.columns = np.zeros((MOST_MATRICES, _COLUMNS, MOST_VALUES), np.uint64)
        self.counted = np.zeros(MOST_MATRICES, np.uint64)
        self.values = np.zeros((formulas.longest + 1, MOST_VALUES), np.uint64)

    def add(self, matrix: Matrix) -> None:
        """The first atoms get every valuation, and the others arbitrary ones."""
        number = self.count
        size = matrix.size
        self.sizes[number] = size
        self.designated[number] = sum(1 << np.flatnonzero(matrix.designated))
        for connective, table in matrix.tables.items():
            if table.ndim == 1:
                square = table.reshape(size, 1)
            else:
                square = table
            self.tables[number, self._formulas.numbers[connective], :size, :size] = square
        valuations = np.random.default_rng(number).integers(size, size=(_COLUMNS, 64))
        for atom in range(next(atoms for atoms in range(64) if size ** (atoms + 1) > 64)):
            valuations[atom] = np.arange(64) // size**atom % size
        for value in range(size):
            self.columns[number, :, value] = np.packbits(valuations == value, axis=1).view(np.uint64).ravel()
        self.counted[number] = 2**64 - 1
        for premise in self._premises.tolist():
            self.counted[number] &= np.uint64(_designated(self, self._formulas, number, premise, 0))
        self.count += 1


@kernel
def _designated(matrices: Matrices, formulas: Formulas, matrix: int, formula: int, chosen: int) -> Word:
    """The valuations under which the formula is designated, if every variable has the chosen value."""
    values = matrices.values
    size = matrices.sizes[matrix]
    for at in range(length_of(formulas, formula) - 1, -1, -1):
        code = code_at(formulas, formula + at)
        symbol = symbol_in(code)
        last = at + distance_in(code)
        atom = symbol - formulas.first_atom
        for value in range(MOST_VALUES):
            if atom >= 0:
                values[at, value] = matrices.columns[matrix, atom % _COLUMNS, value]
            else:
                values[at, value] = 0
        if last > at:
            for left in range(size):
                for right in range(size):
                    values[at, matrices.tables[matrix, symbol, left, right]] |= (
                        values[at + 1, left] & values[last, right]
                    )
        elif atom < 0:
            values[at, chosen if code >= 0 else int(matrices.tables[matrix, symbol, 0, 0])] = ~np.uint64(0)
    found = np.uint64(0)
    for value in range(size):
        if matrices.designated[matrix] >> value & 1:
            found |= values[0, value]
    return found


@kernel
def may_be_designated(matrices: Matrices, formulas: Formulas, subgoal: int) -> bool:
    """False if a matrix refutes every instance of the subgoal. One with several variables is not tried."""
    variables = variables_in(formulas, subgoal)
    for matrix in range(matrices.count if variables <= 1 else 0):
        open_rows = matrices.counted[matrix]
        for chosen in range(matrices.sizes[matrix] if variables else 1):
            if open_rows:
                open_rows &= ~_designated(matrices, formulas, matrix, subgoal, chosen)
        if open_rows:
            return False
    return True
