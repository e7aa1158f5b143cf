"""Setting a program's rows up for some cases, and reading values back."""

from collections.abc import Mapping, Sequence

import numpy as np

from mgp_logic.compiled.arrays import Flags, Ints, Longs
from mgp_logic.domains.programs.evaluation.code import Code, Program, execute_all
from mgp_logic.domains.programs.evaluation.operations import ValueRows
from mgp_logic.domains.programs.evaluation.texts import Texts
from mgp_logic.domains.programs.sygus.specification import Case
from mgp_logic.domains.programs.sygus.theory import BOOL, INT, STRING, Sort, Value
from mgp_logic.terms.term import Symbol

# A computed string may be this long, or so many times as long as the longest that is given.
LEAST_BOUND = 64
BOUND_FACTOR = 4


def longest_text(program: Program, cases: Sequence[Case]) -> int:
    return max([0, *map(len, _texts_in(program, cases))])


def _texts_in(program: Program, cases: Sequence[Case]) -> list[str]:
    values = [each.value for each in program.literals]
    for case in cases:
        values += case
    return [value for value in values if isinstance(value, str)]


class Sheet:
    """The cases on which a program is run. `longest` is the length of the task's longest string."""

    def __init__(self, program: Program, sorts: Mapping[Symbol, Sort], cases: Sequence[Case], longest: int):
        self.program = program
        self.sorts = sorts
        self.cases = cases
        self.bound = max(LEAST_BOUND, BOUND_FACTOR * max(longest, longest_text(program, cases)))
        self.has_texts = STRING in sorts.values() or bool(_texts_in(program, cases[:1]))
        self.row_length = len(cases) + (len(cases) + 63) // 64

    def code(self, symbols: Sequence[Symbol], more_rows: int, characters: int) -> Code:
        """Rows with the literals, the variables and all that needs no tree, and then so many more."""
        program = self.program
        rows = ValueRows()
        count = len(self.cases)
        room = characters if self.has_texts else 0
        texts = Texts(_texts_in(program, self.cases), self.bound, room)
        rows.count = count
        rows.texts = texts
        rows.table = np.empty((program.row_count + more_rows, self.row_length), np.int64)
        rows.table[: program.row_count + 1] = 0
        for literal, row in program.literals.items():
            rows.table[row, :count] = _numbers([literal.value], texts)[0]
        for row, column in zip(program.variables, zip(*self.cases, strict=True), strict=True):
            rows.table[row, :count] = _numbers(column, texts)
        code = Code(program, rows, symbols, self.sorts)
        execute_all(code, *program.given)
        texts.kept = texts.used
        return code


def _numbers(values: Sequence[Value], texts: Texts) -> Longs:
    words = [texts.places[each] if isinstance(each, str) else each % 2**64 for each in values]
    return np.array(words, np.uint64).view(np.int64)


def undefined_in(rows: ValueRows, chosen: Ints | list[int]) -> Flags:
    """The cases on which any of these rows is undefined."""
    marks = np.bitwise_or.reduce(rows.table[chosen, rows.count :]).astype("<i8").view(np.uint8)
    return np.unpackbits(marks, count=rows.count, bitorder="little").astype(np.bool_)


def values_in(rows: ValueRows, row: int, sort: Sort) -> list[Value | None]:
    """With None for those that are undefined."""
    numbers = rows.table[row, : rows.count]
    values: list[Value]
    if sort == STRING:
        values = [rows.texts.read(each) for each in numbers.tolist()]
    elif sort == BOOL:
        values = (numbers != 0).tolist()
    else:
        values = (numbers if sort == INT else numbers.view(np.uint64)).tolist()
    return [
        None if is_undefined else each
        for each, is_undefined in zip(values, undefined_in(rows, [row]), strict=True)
    ]
