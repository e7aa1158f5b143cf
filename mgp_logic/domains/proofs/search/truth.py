"""Two-valued tables at work: the values of formulas on many rows at once, and the subgoals that they rule out."""

import random
from collections.abc import Sequence

import numpy as np

from mgp_logic.compiled.arrays import Ints, Word, Words, WordTable
from mgp_logic.compiled.kernel import inlined, kernel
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

# The table is whole for this many atoms. Later ones get arbitrary columns, which rule out less, never more.
_WHOLE_ATOMS = 11
_TABLE_ROWS = 2**_WHOLE_ATOMS
# A long chain of hypotheses fails on hardly any row, so each atom also gets one where it alone is false, and
# one where it alone is true. Atoms this far apart share theirs.
_LONE_ROWS = 128
_ATOMS_PER_WORD = 6
# The last word is a sample of 64 rows, by which formulas are weighed and fitted.
SAMPLE = (_TABLE_ROWS + 2 * _LONE_ROWS) // 64
# Any function of two bits is `ALWAYS ^ LEFT & left ^ RIGHT & right ^ BOTH & left & right`.
ALWAYS, LEFT, RIGHT, BOTH = range(4)


def _columns(atoms: int) -> list[int]:
    """Each atom's column of the truth table, with bit N for row N."""
    made: list[int] = []
    for atom in range(atoms):
        rows = 1 << atom
        made = [column | column << rows for column in made] + [((1 << rows) - 1) << rows]
    return made


def _coefficients(table: Sequence[int]) -> list[int]:
    if len(table) == 4:
        neither, right, left, both = table
        return [neither, neither ^ left, neither ^ right, neither ^ left ^ right ^ both]
    return [table[0], table[0] ^ table[-1], 0, 0]


class Valuations(Struct):
    functions: WordTable  # per connective, its four coefficients
    atoms: WordTable  # per word of rows, each fixed atom's values
    variables: Words  # each variable's values on the sample
    counted: Words  # per word, the rows where the premises hold; none, unless the table suits the logic
    has_table: bool
    fixed: int
    chosen: Words  # the values that a subgoal's variables are tried with
    values: Words  # per place in the subgoal

    def __init__(
        self,
        formulas: Formulas,
        table: Matrix | None,
        premises: Ints,
        atoms: int,
        samples: Sequence[Sequence[bool]],
    ):
        """`samples` are values of the premises' atoms under which they hold, where those would be rare."""
        self.has_table = table is not None
        functions = np.zeros((formulas.first_atom, 4), np.int64)
        functions[0] = _coefficients([1, 1, 0, 1])
        for connective, values in table.tables.items() if table else ():
            functions[formulas.numbers[connective]] = _coefficients(values.ravel().tolist())
        self.functions = (-functions).view(np.uint64)
        arbitrary = random.Random(0)
        sample = _columns(_ATOMS_PER_WORD) + [
            arbitrary.getrandbits(64) for _ in range(atoms + formulas.longest)
        ]
        columns = _columns(_WHOLE_ATOMS) + [arbitrary.getrandbits(_TABLE_ROWS) for _ in range(atoms)]
        for place in range(len(columns)):
            alone = 1 << place % _LONE_ROWS
            columns[place] |= (alone << _LONE_ROWS | (1 << _LONE_ROWS) - 1 - alone) << _TABLE_ROWS
            columns[place] |= sample[place] << 64 * SAMPLE
        for row, model in enumerate(samples):
            for place, value in enumerate(model):
                columns[place] = columns[place] & ~(1 << row) | value << row
        packed = b"".join(column.to_bytes(8 * (SAMPLE + 1), "little") for column in columns)
        self.atoms = np.frombuffer(packed, "<u8").reshape(-1, SAMPLE + 1).T.copy()
        self.variables = np.array(sample, np.uint64)
        self.chosen, self.values = np.zeros((2, formulas.longest + 1), np.uint64)
        self.counted = np.full(SAMPLE + 1, -int(self.has_table)).view(np.uint64)
        for premise in premises.tolist():
            _require(self, formulas, premise)


@inlined
def truth_of(
    rows: Valuations, formulas: Formulas, start: int, end: int, word: int, variables: Words, values: Words
) -> Word:
    """The formula's truth on a word of rows. That of each of its places is left in `values`."""
    functions = rows.functions
    value = np.uint64(0)
    for at in range(end - start - 1, -1, -1):
        code = code_at(formulas, start + at)
        symbol = np.uint64(symbol_in(code))
        if code >= 0:
            value = variables[np.uint64(code)]
        elif symbol_in(code) >= formulas.first_atom:
            value = rows.atoms[np.uint64(word), symbol - np.uint64(formulas.first_atom)]
        else:
            right = values[np.uint64(at + distance_in(code))]
            value &= functions[symbol, LEFT] ^ functions[symbol, BOTH] & right
            value ^= functions[symbol, ALWAYS] ^ functions[symbol, RIGHT] & right
        values[np.uint64(at)] = value
    return value


@inlined
def _atoms_in(formulas: Formulas, formula: int) -> int:
    """One more than the number of its last fixed atom."""
    atoms = 0
    for position in range(formula, formula + length_of(formulas, formula)):
        atoms = max(atoms, symbol_in(code_at(formulas, position)) - formulas.first_atom + 1)
    return atoms


@kernel
def _require(rows: Valuations, formulas: Formulas, premise: int) -> None:
    rows.fixed = max(rows.fixed, _atoms_in(formulas, premise))
    end = premise + length_of(formulas, premise)
    for word in range(len(rows.counted)):
        rows.counted[word] &= truth_of(rows, formulas, premise, end, word, rows.chosen, rows.values)


@kernel
def may_hold(rows: Valuations, formulas: Formulas, subgoal: int) -> bool:
    """False if on some counted row no truth values for the subgoal's variables make it true."""
    words = 1
    word = 0
    variables = variables_in(formulas, subgoal)
    end = subgoal + length_of(formulas, subgoal)
    while word < words:
        open_rows = rows.counted[word]
        choice = 0
        while open_rows and choice < 1 << variables:
            for variable in range(variables):
                rows.chosen[variable] = np.uint64(-(choice >> variable & 1))
            open_rows &= ~truth_of(rows, formulas, subgoal, end, word, rows.chosen, rows.values)
            choice += 1
        if open_rows:
            return False
        if word == 0:
            atoms = max(rows.fixed, _atoms_in(formulas, subgoal))
            if atoms > _WHOLE_ATOMS:
                words = SAMPLE
            else:
                words = 1 << max(0, atoms - _ATOMS_PER_WORD)
        word += 1
    return True
