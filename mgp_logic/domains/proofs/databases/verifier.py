"""Verifies proofs by substituting strings of symbols, as Metamath defines it. It shares no code with the search."""

from dataclasses import dataclass

import numpy as np

from mgp_logic.compiled.arrays import Ints, IntTable
from mgp_logic.compiled.kernel import inlined, kernel, subroutine
from mgp_logic.compiled.struct import Struct
from mgp_logic.domains.proofs.databases.database import NO_GROUP, Database
from mgp_logic.domains.proofs.databases.frames import AXIOM, FLOATING, Frames, row_of, variable_of
from mgp_logic.domains.proofs.databases.reader import read_database
from mgp_logic.domains.proofs.databases.steps import FIRST_SAVED, MISSING, SAVE, steps_of
from mgp_logic.domains.proofs.formats.listings import Fault, refusal
from mgp_logic.errors import InputError
from mgp_logic.files import AnyPath

MAX_SYMBOLS = 100_000_000
_RIGHT, _OUT_OF_SCOPE, _TOO_FEW, _MISMATCH, _NOT_APART, _TOO_LONG, _LEFT_OVER, _OTHER_RESULT = range(8)
_SHOWN_SYMBOLS = 80


class _Machine(Struct):
    """A string is the start and the end of its place in `symbols`."""

    frames: Frames
    symbols: Ints
    used: int
    stack: IntTable
    saved: IntTable
    height: int
    # Per variable: its string without the typecode, and the `application` in which it got that.
    values: IntTable
    application: int
    # Per pair of variables, one more than the number of the last theorem in which they are distinct.
    apart: IntTable
    # What is known of a fault: the step, and a hypothesis or two variables.
    step: int
    first: int
    second: int

    def __init__(self, frames: Frames):
        self.frames = frames
        # Memory is only taken as it is written to.
        self.symbols = np.empty(MAX_SYMBOLS, np.int32)
        self.stack = np.empty((0, 2), np.int32)
        self.saved = np.empty((0, 2), np.int32)
        self.values = np.zeros((frames.variables, 3), np.int32)
        self.apart = np.zeros((frames.variables, frames.variables), np.int32)


@subroutine
def _write(machine: _Machine, statement: int, substitutes: bool) -> bool:
    """Append its symbols, if they fit."""
    symbols = machine.symbols
    used = machine.used
    for symbol in row_of(machine.frames.symbols, statement):
        if used == len(symbols):
            return False
        if symbol >= 0 or not substitutes:
            symbols[used] = symbol
            used += 1
            continue
        start = machine.values[~symbol, 0]
        length = machine.values[~symbol, 1] - start
        if used + length > len(symbols):
            return False
        for offset in range(length):
            symbols[np.uint64(used + offset)] = symbols[np.uint64(start + offset)]
        used += length
    machine.used = used
    return True


@subroutine
def _compare(machine: _Machine, statement: int, substitutes: bool, place: int) -> int:
    """Hold the statement against a string on the stack."""
    start = machine.used
    if not _write(machine, statement, substitutes):
        return _TOO_LONG
    length = machine.used - start
    machine.used = start
    given = machine.stack[place, 0]
    if length != machine.stack[place, 1] - given:
        return _MISMATCH
    differences = 0
    for offset in range(length):
        differences |= machine.symbols[np.uint64(start + offset)] ^ machine.symbols[np.uint64(given + offset)]
    return _MISMATCH if differences else _RIGHT


@inlined
def _stay_apart(machine: _Machine, one: int, other: int, theorem: int) -> bool:
    """Whether the values of two variables have only variables that the theorem keeps distinct."""
    values = machine.values
    for first in machine.symbols[values[one, 0] : values[one, 1]]:
        if first < 0:
            for second in machine.symbols[values[other, 0] : values[other, 1]]:
                if second < 0 and machine.apart[~first, ~second] != theorem + 1:
                    machine.first = first
                    machine.second = second
                    return False
    return True


@subroutine
def _keeps_conditions(machine: _Machine, assertion: int, theorem: int) -> bool:
    frames = machine.frames
    group = frames.last_groups[assertion]
    while group != NO_GROUP:
        variables = row_of(frames.groups, group)
        for at, one in enumerate(variables):
            if machine.values[~one, 2] == machine.application:
                for other in variables[:at]:
                    is_mandatory = machine.values[~other, 2] == machine.application
                    if is_mandatory and not _stay_apart(machine, ~one, ~other, theorem):
                        return False
        group = frames.previous_groups[group]
    return True


@subroutine
def _take_hypotheses(machine: _Machine, assertion: int, theorem: int) -> int:
    """Pop them, and give the assertion's variables their values."""
    frames = machine.frames
    hypotheses = row_of(frames.hypotheses, assertion)
    if machine.height < len(hypotheses):
        return _TOO_FEW
    machine.height -= len(hypotheses)
    machine.application += 1
    for at, hypothesis in enumerate(hypotheses):
        place = machine.height + at
        machine.first = hypothesis
        machine.second = place
        if frames.kinds[hypothesis] != FLOATING:
            verdict = _compare(machine, hypothesis, True, place)
            if verdict != _RIGHT:
                return verdict
        elif machine.symbols[machine.stack[place, 0]] == row_of(frames.symbols, hypothesis)[0]:
            variable = variable_of(frames, hypothesis)
            machine.values[variable, 0] = machine.stack[place, 0] + 1
            machine.values[variable, 1] = machine.stack[place, 1]
            machine.values[variable, 2] = machine.application
        else:
            return _MISMATCH
    return _RIGHT if _keeps_conditions(machine, assertion, theorem) else _NOT_APART


@inlined
def _note_conditions(machine: _Machine, theorem: int) -> None:
    frames = machine.frames
    group = frames.last_groups[theorem]
    while group != NO_GROUP:
        for one in row_of(frames.groups, group):
            for other in row_of(frames.groups, group):
                if one != other:
                    machine.apart[~one, ~other] = theorem + 1
        group = frames.previous_groups[group]


@kernel
def _verify(machine: _Machine, theorem: int, steps: Ints) -> int:
    frames = machine.frames
    stack = machine.stack
    _note_conditions(machine, theorem)
    machine.used = 0
    machine.height = 0
    saved = 0
    for at, step in enumerate(steps):
        machine.step = at
        if step == SAVE:
            machine.saved[saved, 0] = stack[machine.height - 1, 0]
            machine.saved[saved, 1] = stack[machine.height - 1, 1]
            saved += 1
            continue
        if step < 0:
            start = machine.saved[FIRST_SAVED - step, 0]
            end = machine.saved[FIRST_SAVED - step, 1]
        elif not step < theorem < frames.scope_ends[step]:
            return _OUT_OF_SCOPE
        else:
            is_assertion = frames.kinds[step] >= AXIOM
            verdict = _take_hypotheses(machine, step, theorem) if is_assertion else _RIGHT
            if verdict != _RIGHT:
                return verdict
            start = machine.used
            if not _write(machine, step, is_assertion):
                return _TOO_LONG
            end = machine.used
        stack[machine.height, 0] = start
        stack[machine.height, 1] = end
        machine.height += 1
    if machine.height != 1:
        return _LEFT_OVER
    verdict = _compare(machine, theorem, False, 0)
    return _OTHER_RESULT if verdict == _MISMATCH else verdict


class Verifier:
    def __init__(self, database: Database):
        self.database = database
        self.frames = Frames(database)
        self._machine = _Machine(self.frames)

    def verify(self, theorem: int, text: str) -> Ints | None:
        """The proof's steps, or None if some are missing. `InputError` says what is wrong with it."""
        machine = self._machine
        steps = steps_of(self.database, theorem, text)
        if "?" in text and MISSING in steps:
            return None
        if len(steps) > len(machine.stack):
            machine.stack = np.empty((2 * len(steps), 2), np.int32)
            machine.saved = np.empty_like(machine.stack)
        verdict = _verify(machine, theorem, steps)
        if verdict != _RIGHT:
            raise InputError(self._explain(verdict, steps))
        return steps

    def verify_all(self) -> dict[int, Ints | None]:
        """What `verify` says of each theorem. `InvalidProof` names all that are wrong."""
        proofs = {}
        wrong = {}
        statements = self.database.statements
        for theorem in self.database.theorems:
            try:
                proofs[theorem] = self.verify(theorem, statements[theorem].proof_text)
            except InputError as error:
                wrong[theorem] = str(error)
        if not wrong:
            return proofs
        # A message names one file, and a fault in an included one is the first to mend.
        source = statements[min(wrong)].source
        faults = []
        line = 1
        position = 0
        for theorem, reason in wrong.items():
            statement = statements[theorem]
            if statement.source is source:
                line += source.text.count("\n", position, statement.position)
                position = statement.position
                faults.append(Fault(statement.label, line, reason))
        raise refusal(faults, len(proofs) + len(wrong), source.path)

    def _explain(self, verdict: int, steps: Ints) -> str:
        machine = self._machine
        statements = self.database.statements
        if verdict == _TOO_LONG:
            return f"its steps have more than the limit of {MAX_SYMBOLS:,} symbols"
        if verdict == _LEFT_OVER:
            return f"it ends with {machine.height} results, not one"
        if verdict == _OTHER_RESULT:
            return f"it proves something else: {self._string_at(0)}"
        number = np.count_nonzero(steps[: machine.step + 1] != SAVE)
        step = f"step {number}, {statements[steps[machine.step]].label},"
        if verdict == _OUT_OF_SCOPE:
            return f"{step} is no earlier assertion, and no hypothesis of this theorem"
        if verdict == _TOO_FEW:
            return f"{step} has too few steps before it for its hypotheses"
        if verdict == _MISMATCH:
            hypothesis = statements[machine.first].label
            return f"{step} cannot take {self._string_at(machine.second)} for its hypothesis {hypothesis}"
        if machine.first == machine.second:
            return f"{step} needs two distinct values, but both hold {self.database.spell([machine.first])}"
        return f"{step} needs the condition $d {self.database.spell([machine.first, machine.second])} $."

    def _string_at(self, place: int) -> str:
        start, end = map(int, self._machine.stack[place])
        shown = self._machine.symbols[start : min(end, start + _SHOWN_SYMBOLS)]
        return self.database.spell(shown.tolist()) + " ..." * (len(shown) < end - start)


@dataclass(frozen=True)
class CheckedDatabase:
    """The theorems of a database in which no proof is wrong.

    Attributes:
        proved: The labels of those whose proofs are whole and right.
        incomplete: The labels of those whose proofs have a `?`. These are not checked.
    """

    proved: list[str]
    incomplete: list[str]


def check_database(path: AnyPath) -> CheckedDatabase:
    """Verify every proof of a Metamath database, with those of the files that it includes.

    Raises:
        InputError: If the file cannot be read, or any proof is wrong. The message says where.
    """
    database = read_database(path)
    checked = CheckedDatabase([], [])
    for theorem, steps in Verifier(database).verify_all().items():
        labels = checked.incomplete if steps is None else checked.proved
        labels.append(database.statements[theorem].label)
    return checked
