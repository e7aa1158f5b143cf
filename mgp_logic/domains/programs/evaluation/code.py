"""The symbols of a language and its specification, as instructions on numbered rows."""

from collections.abc import Mapping, Sequence
from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from mgp_logic.compiled.arrays import Ints, Layout
from mgp_logic.compiled.kernel import inlined, kernel
from mgp_logic.compiled.struct import Struct
from mgp_logic.domains.programs.evaluation.operations import ValueRows, apply
from mgp_logic.domains.programs.sygus.circuits import CircuitStep, SmtFunction
from mgp_logic.domains.programs.sygus.specification import Specification
from mgp_logic.domains.programs.sygus.theory import Literal, Operation, Sort
from mgp_logic.terms.term import Symbol

# A row below 0 stands for one that the caller chooses: -1 for the result, -2 for the first operand, and so on.
INSTRUCTION = np.dtype(
    [("operation", "i4"), ("width", "i4"), ("out", "i4"), ("a", "i4"), ("b", "i4"), ("c", "i4")]
)
Instructions = Annotated[NDArray[np.void], Layout(INSTRUCTION)]
RESULT = -1
FIRST_OPERAND = -2


class Program:
    """Plain data, which all the runs of a problem share.

    Attributes:
        instructions: Those of each symbol, then those of the specification that need no tree, and then the rest.
        spans: Where each symbol's instructions start and end.
        literals: The row of each.
        inputs: The rows that a tree's inputs read.
        rows: The row of each step of the specification.
        given: Where the specification's instructions that need no tree start and end.
    """

    def __init__(
        self, functions: Mapping[Symbol, SmtFunction], inputs: Sequence[Sort], specification: Specification
    ):
        self.row_count = 1
        self.literals: dict[Literal, int] = {}
        self._listed: list[tuple[int, ...]] = []
        self.inputs = [self._new_row() for _ in inputs]
        self.variables = [self._new_row() for _ in specification.variables]
        self.spans: dict[Symbol, tuple[int, int]] = {}
        for symbol, function in functions.items():
            start = len(self._listed)
            self._add_symbol(function)
            self.spans[symbol] = start, len(self._listed)
        self._add_specification(specification)
        self.instructions = np.array(self._listed, INSTRUCTION)

    def _new_row(self) -> int:
        self.row_count += 1
        return self.row_count - 1

    def _row_for(self, step: CircuitStep, variables: Sequence[int]) -> int:
        if step.operation == Operation.VARIABLE:
            return variables[int(step.value)]
        if step.operation == Operation.PARAMETER:
            return FIRST_OPERAND - int(step.value)
        if step.operation != Operation.LITERAL:
            return self._new_row()
        literal = Literal(step.sort, step.value)
        if literal not in self.literals:
            self.literals[literal] = self._new_row()
        return self.literals[literal]

    def _add_symbol(self, function: SmtFunction) -> None:
        rows = [self._row_for(step, self.inputs) for step in function.steps]
        if not function.steps[-1].operands:
            self._listed.append(_copy(function.sort, RESULT, rows[-1]))
            return
        rows[-1] = RESULT
        self._listed += [
            _instruction(function.steps, rows, place)
            for place, step in enumerate(function.steps)
            if step.operands
        ]

    def _add_specification(self, specification: Specification) -> None:
        steps = specification.steps
        rows = [self._row_for(step, self.variables) for step in steps]
        self.rows = rows
        self.depends_on_tree: set[int] = set()
        given: list[tuple[int, ...]] = []
        judging: list[tuple[int, ...]] = []
        for place, step in enumerate(steps):
            if step.operation == Operation.CALL:
                # With one call, the inputs never change, and so the values of trees can be kept.
                setting = given if specification.is_pointwise else judging
                for row, operand in zip(self.inputs, step.operands, strict=True):
                    setting.append(_copy(steps[operand].sort, row, rows[operand]))
                judging.append((Operation.CALL, step.sort.width, rows[place], 0, 0, 0))
                self.depends_on_tree.add(place)
            elif self.depends_on_tree.intersection(step.operands):
                judging.append(_instruction(steps, rows, place))
                self.depends_on_tree.add(place)
            elif step.operands:
                given.append(_instruction(steps, rows, place))
        self.given = len(self._listed), len(self._listed) + len(given)
        self._listed += given + judging


def _copy(sort: Sort, out: int, source: int) -> tuple[int, ...]:
    return Operation.COPY, sort.width, out, source, 0, 0


def _instruction(steps: Sequence[CircuitStep], rows: Sequence[int], place: int) -> tuple[int, ...]:
    step = steps[place]
    width = step.sort.width
    if step.operation == Operation.BVSLT:
        width = steps[step.operands[0]].sort.width
    operands = [rows[each] for each in step.operands] + [0, 0]
    return step.operation, width, rows[place], *operands[:3]


class Code(Struct):
    """A program at work on some rows."""

    rows: ValueRows
    instructions: Instructions
    starts: Ints  # per symbol of the store, as are the next two
    ends: Ints
    widths: Ints
    chosen: Ints  # the caller's rows: that for the result, and then those of the operands

    def __init__(
        self, program: Program, rows: ValueRows, symbols: Sequence[Symbol], sorts: Mapping[Symbol, Sort]
    ):
        self.rows = rows
        self.instructions = program.instructions
        spans = [program.spans.get(symbol, (0, 0)) for symbol in symbols]
        self.starts = np.array([start for start, _ in spans], np.int32)
        self.ends = np.array([end for _, end in spans], np.int32)
        self.widths = np.array([sorts[each].width if each in sorts else 0 for each in symbols], np.int32)
        self.chosen = np.zeros(4 + max(symbol.arity for symbol in symbols), np.int32)


@inlined
def row_named(code: Code, row: int) -> int:
    if row >= 0:
        return row
    return int(code.chosen[np.uint64(RESULT - row)])


@inlined
def execute(code: Code, number: int) -> None:
    step = code.instructions[np.uint64(number)]
    out = row_named(code, step["out"])
    a = row_named(code, step["a"])
    b = row_named(code, step["b"])
    c = row_named(code, step["c"])
    apply(code.rows, step["operation"], step["width"], out, a, b, c)


@kernel
def execute_all(code: Code, start: int, end: int) -> None:
    for number in range(start, end):
        execute(code, number)


@inlined
def compute(code: Code, symbol: int) -> None:
    """Apply a symbol to the rows in `chosen`."""
    execute_all(code, code.starts[np.uint64(symbol)], code.ends[np.uint64(symbol)])
