"""How far a tree is from meeting the specification on each case."""

from collections.abc import Iterator
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from mgp_logic.compiled.arrays import Flags, Floats, FloatTable, Ints, Layout, Longs, Word, Words
from mgp_logic.compiled.bits import count_ones, mix
from mgp_logic.compiled.kernel import inlined, kernel, subroutine
from mgp_logic.compiled.struct import Struct
from mgp_logic.domains.programs.evaluation.code import execute, execute_all
from mgp_logic.domains.programs.evaluation.operations import apply, has_undefined, key_of, ones, with_key
from mgp_logic.domains.programs.evaluation.sheets import Sheet, undefined_in
from mgp_logic.domains.programs.evaluation.texts import ODD_TEXT, character_at, length_of
from mgp_logic.domains.programs.evaluation.values import Values, drop_texts, make_room, value_of
from mgp_logic.domains.programs.sygus.specification import Specification
from mgp_logic.domains.programs.sygus.theory import INT, STRING, Operation, Sort
from mgp_logic.problems.problem import Members

# A wrong case costs at least this, and at most 1 for each constraint that it breaks.
LEAST_ERROR = 0.25
_REMEMBERED_ERRORS = 250_000
_MOST_GUESSES = 64
# Strings are compared by the low bits of their characters, and in so many blocks of 64.
_CHARACTER_CLASSES = 128
_MOST_BLOCKS = 4
Masks = Annotated[NDArray[np.uint64], Layout(np.uint64, 3)]


class Judge(Struct):
    """Where each case judges one result, `wanted` has a right result for the cases that `has_wanted` marks."""

    values: Values
    first: int  # of the instructions that depend on the tree
    constraints: Ints  # their rows
    width: int  # of a result
    is_integer: bool
    wanted: Longs
    has_wanted: Flags
    places: Masks  # per case, block of a wanted string and class of character: where it has such a character
    # The errors of recent behaviours, each in the slot that its low bits give.
    behaviours: Words
    errors: FloatTable
    totals: Floats
    wrong_counts: Floats

    def __init__(self, values: Values, sheet: Sheet, specification: Specification, sort: Sort):
        program = sheet.program
        count = len(sheet.cases)
        self.values = values
        self.first = program.given[1]
        self.constraints = np.array([program.rows[place] for place in specification.constraints], np.int32)
        self.width = sort.width
        self.is_integer = sort == INT
        self.wanted = np.zeros(count, np.int64)
        self.has_wanted = np.zeros(count, np.bool_)
        self.is_free = np.zeros(count, np.bool_)
        self.is_defined = np.zeros(count, np.bool_)
        if specification.is_pointwise:
            self._find_wanted(sheet, specification, sort)
        self.places = np.zeros((count * (sort == STRING), _MOST_BLOCKS, _CHARACTER_CLASSES), np.uint64)
        _mark_places(self)
        slots = 1 << (max(_REMEMBERED_ERRORS // max(count, 16), 1).bit_length() - 1)
        self.behaviours = np.zeros(slots, np.uint64)
        self.errors = np.empty((slots, count))
        self.totals = np.empty(slots)
        self.wrong_counts = np.empty(slots)

    def _find_wanted(self, sheet: Sheet, specification: Specification, sort: Sort) -> None:
        """Try the values that the constraints compare the result with. A case that takes them all is free."""
        code = self.values.code
        rows = code.rows
        call = sheet.program.rows[specification.calls[0]]
        self.is_free[:] = True
        for guess in _guesses(rows.table[:, : rows.count], sheet, specification, sort):
            rows.table[call, : rows.count] = guess
            execute_all(code, self.first + 1, len(code.instructions))
            is_right = self.holding()
            np.copyto(self.wanted, guess, where=is_right & ~self.has_wanted)
            self.has_wanted |= is_right
            self.is_free &= is_right
            self.is_defined |= ~self.undefined()
        self.has_wanted &= ~self.is_free
        drop_texts(self.values)

    def holding(self) -> Flags:
        """The cases on which the tree that was judged last surely meets every constraint."""
        rows = self.values.code.rows
        holds: Flags = rows.table[self.constraints, : rows.count].all(axis=0) & ~self.undefined()
        return holds

    def undefined(self) -> Flags:
        return undefined_in(self.values.code.rows, self.constraints)


def _guesses(
    table: NDArray[np.int64], sheet: Sheet, specification: Specification, sort: Sort
) -> Iterator[Longs | int]:
    program = sheet.program
    steps = specification.steps
    operands = (each for place in sorted(program.depends_on_tree) for each in steps[place].operands)
    near = [each for each in operands if each not in program.depends_on_tree and steps[each].sort == sort]
    compared = [table[program.rows[place]] for place in list(dict.fromkeys(near[::-1]))[:_MOST_GUESSES]]
    yield from compared
    yield 0
    if sort == STRING:
        yield ODD_TEXT
        return
    yield 1
    for row in compared:
        for neighbour in row + 1, row - 1:
            yield neighbour if sort.width == 64 else neighbour % 2**sort.width


@kernel
def _mark_places(judge: Judge) -> None:
    texts = judge.values.code.rows.texts
    for case in range(len(judge.places)):
        for place in range(min(length_of(judge.wanted[case]), 64 * _MOST_BLOCKS)):
            kind = character_at(texts, judge.wanted[case], place) % _CHARACTER_CLASSES
            judge.places[case, place >> 6, kind] |= np.uint64(1) << np.uint64(place & 63)


@inlined
def _text_distance(judge: Judge, case: int, text: int) -> float:
    """The characters to delete and insert, by the bit-parallel method for the longest common subsequence."""
    texts = judge.values.code.rows.texts
    length = length_of(judge.wanted[case])
    shared = 0
    for block in range(min((length + 63) >> 6, _MOST_BLOCKS)):
        unmatched = ~np.uint64(0)
        for place in range(length_of(text)):
            kind = character_at(texts, text, place) & (_CHARACTER_CLASSES - 1)
            matched = unmatched & judge.places[np.uint64(case), block, np.uint64(kind)]
            unmatched = (unmatched + matched) | (unmatched - matched)
        shared += count_ones(~unmatched)
    edits = length + length_of(text) - 2 * min(shared, length_of(text))
    return edits / (edits + length + 1)


@inlined
def _distance(judge: Judge, case: int, value: int) -> float:
    """From 0 to 1."""
    if not judge.has_wanted[case]:
        return 1.0
    if not judge.width:
        return _text_distance(judge, case, value)
    if judge.is_integer:
        gap = abs(float(value) - float(judge.wanted[case]))
        return gap / (gap + 1)
    return count_ones(np.uint64((value ^ judge.wanted[case]) & ones(judge.width))) / judge.width


@subroutine
def _run_constraints(judge: Judge, root: int) -> tuple[Word, int]:
    """Return the tree's behaviour, and the row of its last results."""
    code = judge.values.code
    rows = code.rows
    behaviour = np.uint64(0)
    result = 0
    for number in range(judge.first, len(code.instructions)):
        if code.instructions[number]["operation"] != Operation.CALL:
            execute(code, number)
            continue
        result = code.instructions[number]["out"]
        apply(rows, Operation.COPY.value, judge.width, result, value_of(judge.values, root), 0, 0)
        behaviour = mix(behaviour)
        for case in range(rows.count):
            behaviour = with_key(behaviour, key_of(rows, rows.table[result, case], judge.width), case)
    return behaviour | np.uint64(1), result


@kernel
def run_constraints(judge: Judge, root: int) -> tuple[Word, int]:
    """Leave in each constraint's row whether the tree meets it."""
    make_room(judge.values)
    found = _run_constraints(judge, root)
    if judge.values.code.rows.texts.is_full:
        drop_texts(judge.values)
        found = _run_constraints(judge, root)
    return found


@subroutine
def _slot_for(judge: Judge, behaviour: Word, result: int) -> int:
    """The slot that has the errors of the tree that was just run."""
    slot = int(np.int64(behaviour >> np.uint64(1)) & (len(judge.behaviours) - 1))
    if judge.behaviours[slot] == behaviour:
        return slot
    table = judge.values.code.rows.table
    total = 0.0
    wrong = 0
    for case in range(judge.errors.shape[1]):
        broken = 0
        for row in judge.constraints:
            broken += table[np.uint64(row), case] == 0
        error = 0.0
        if broken:
            error = broken * (LEAST_ERROR + (1 - LEAST_ERROR) * _distance(judge, case, table[result, case]))
        judge.errors[slot, case] = error
        total += error
        wrong += broken > 0
    judge.behaviours[slot] = behaviour
    judge.totals[slot] = total
    judge.wrong_counts[slot] = wrong
    return slot


@kernel
def score(judge: Judge, members: Members) -> None:
    """A tree is invalid if it leaves any constraint undefined."""
    for index in range(len(members)):
        member = members[index]
        behaviour, result = run_constraints(judge, member["root"])
        is_invalid = False
        for row in judge.constraints:
            is_invalid |= has_undefined(judge.values.code.rows, row)
        if is_invalid:
            member["fitness"] = np.nan
            member["error"] = np.inf
            continue
        slot = _slot_for(judge, behaviour, result)
        member["fitness"] = -judge.totals[slot]
        member["error"] = judge.wrong_counts[slot]
        member["behaviour"] = behaviour


@kernel
def errors_by_case(judge: Judge, members: Members, errors: FloatTable) -> None:
    for index in range(len(members)):
        behaviour = members[index]["behaviour"]
        slot = int(np.int64(behaviour >> np.uint64(1)) & (len(judge.behaviours) - 1))
        if members[index]["error"] == np.inf:
            errors[index] = np.inf
            continue
        if judge.behaviours[slot] != behaviour:
            behaviour, result = run_constraints(judge, members[index]["root"])
            slot = _slot_for(judge, behaviour, result)
        for case in range(errors.shape[1]):
            errors[index, case] = judge.errors[slot, case]
