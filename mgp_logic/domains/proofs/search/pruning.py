"""Rows of a truth table that rule out subgoals which cannot be proved."""

import random

import numpy as np

from mgp_logic.compiled.arrays import Word, Words, WordTable
from mgp_logic.compiled.kernel import inlined, kernel
from mgp_logic.compiled.struct import Struct
from mgp_logic.domains.proofs.checking.theory import Theory
from mgp_logic.domains.proofs.checking.validity import Models, columns, rows_where
from mgp_logic.domains.proofs.search.unification import (
    FIRST_ATOM,
    IMPLIES,
    NOT,
    Formulas,
    code_at,
    length_of,
    variables_in,
)

# The table is whole for this many atoms. Later ones get arbitrary columns, which rule out less, never more.
_WHOLE_ATOMS = 11
_TABLE_ROWS = 2**_WHOLE_ATOMS
# A long chain of hypotheses fails on hardly any row, so each atom also gets one where it alone is false, and
# one where it alone is true. Atoms this far apart share theirs.
_LONE_ROWS = 128
_WORDS = (_TABLE_ROWS + 2 * _LONE_ROWS) // 64


class Rows(Struct):
    atoms: WordTable
    counted: Words  # where the premises hold; nowhere, unless the axioms are tautologies
    fixed: int
    stack: Words

    def __init__(self, theory: Theory, atoms: int, longest: int, sound: bool):
        arbitrary = random.Random(0)
        table = columns(_WHOLE_ATOMS) + [arbitrary.getrandbits(_TABLE_ROWS) for _ in range(atoms)]
        for place in range(len(table)):
            alone = 1 << place % _LONE_ROWS
            table[place] |= (alone << _LONE_ROWS | (1 << _LONE_ROWS) - 1 - alone) << _TABLE_ROWS
        if len(theory.fixed_atoms) > _WHOLE_ATOMS:
            # Arbitrary rows would hardly ever make so many premises true.
            for row, model in enumerate(Models([premise.core for premise in theory.premises]).samples(64)):
                for place, atom in enumerate(theory.fixed_atoms):
                    table[place] = table[place] & ~(1 << row) | model[atom] << row
        counted = (1 << 64 * _WORDS) - 1 if sound else 0
        for premise in theory.premises:
            counted &= rows_where(premise.core, dict(zip(theory.fixed_atoms, table, strict=False)))
        packed = b"".join(column.to_bytes(8 * _WORDS, "little") for column in [counted, *table])
        words = np.frombuffer(packed, "<u8").reshape(-1, _WORDS).copy()
        self.counted, self.atoms = words[0], words[1:]
        self.fixed = len(theory.fixed_atoms)
        self.stack = np.zeros(longest + 1, np.uint64)


@inlined
def _value(rows: Rows, formulas: Formulas, formula: int, word: int, choice: int) -> Word:
    stack, top, value = rows.stack, np.uint64(0), np.uint64(0)
    for position in range(formula + length_of(formulas, formula) - 1, formula - 1, -1):
        code = code_at(formulas, position)
        if code <= IMPLIES:
            top -= np.uint64(1)
            value = ~value | stack[top]
        elif code == NOT:
            value = ~value
        else:
            stack[top] = value
            top += np.uint64(1)
            value = np.uint64(-(choice >> code & 1)) if code >= 0 else rows.atoms[FIRST_ATOM - code, word]
    return value


@kernel
def may_hold(rows: Rows, formulas: Formulas, subgoal: int) -> bool:
    """False if on some counted row no truth values for the subgoal's variables make it true."""
    words, word = 1, 0
    while word < words:
        open_rows, choice = rows.counted[word], 0
        while open_rows and choice < 1 << variables_in(formulas, subgoal):
            open_rows &= ~_value(rows, formulas, subgoal, word, choice)
            choice += 1
        if open_rows:
            return False
        if word == 0:
            atoms = rows.fixed
            for position in range(subgoal, subgoal + length_of(formulas, subgoal)):
                if code_at(formulas, position) > IMPLIES:
                    atoms = max(atoms, FIRST_ATOM + 1 - code_at(formulas, position))
            words = _WORDS if atoms > _WHOLE_ATOMS else 1 << max(0, atoms - 6)
        word += 1
    return True
