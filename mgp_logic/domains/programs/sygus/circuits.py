"""Terms as circuits: lists of basic operations, with every `let` and defined function written out."""

import functools
import itertools
from collections.abc import Generator, Mapping, Sequence
from typing import NamedTuple

from mgp_logic.domains.programs.sygus.forms import (
    Atom,
    Form,
    Group,
    group_of,
    name_of,
    read_forms,
    shown,
    unwound,
)
from mgp_logic.domains.programs.sygus.functions import BUILTINS, CHAINED, FROM_THE_LEFT, INDEXED
from mgp_logic.domains.programs.sygus.theory import (
    INT,
    Literal,
    Operation,
    Sort,
    Value,
    bits,
    read_index,
    read_literal,
)
from mgp_logic.errors import LineError, unknown

MAX_STEPS = 200_000
_read_meaning = functools.cache(read_forms)


class CircuitStep(NamedTuple):
    """Operands are the places of earlier steps. `value` is that of a literal, or the number of an input."""

    operation: Operation
    sort: Sort
    operands: tuple[int, ...] = ()
    value: Value = 0


class SmtFunction(NamedTuple):
    """Its last step is its result."""

    parameters: tuple[Sort, ...]
    steps: tuple[CircuitStep, ...]

    @property
    def sort(self) -> Sort:
        return self.steps[-1].sort


class Circuit:
    """It checks the sorts of what is added, and holds equal steps once. `defined` are the functions of a file."""

    def __init__(self, defined: Mapping[str, SmtFunction]):
        self.defined = defined
        self.steps: list[CircuitStep] = []
        self._places: dict[CircuitStep, int] = {}

    def add(self, step: CircuitStep) -> int:
        if step not in self._places:
            self._places[step] = len(self.steps)
            self.steps.append(step)
        return self._places[step]

    def literal(self, literal: Literal) -> int:
        return self.add(CircuitStep(Operation.LITERAL, literal.sort, (), literal.value))

    def parameters(self, sorts: Sequence[Sort]) -> list[int]:
        return [
            self.add(CircuitStep(Operation.PARAMETER, sort, (), number)) for number, sort in enumerate(sorts)
        ]

    def sorts_of(self, places: Sequence[int]) -> list[Sort]:
        return [self.steps[place].sort for place in places]

    def function(self, parameters: Sequence[Sort], result: int) -> SmtFunction:
        """The steps that this one needs."""
        needed = {result}
        for place in range(result, -1, -1):
            if place in needed:
                needed.update(self.steps[place].operands)
        moved = {old: new for new, old in enumerate(sorted(needed))}
        steps = [self.steps[old] for old in moved]
        renumbered = (step._replace(operands=tuple(moved[each] for each in step.operands)) for step in steps)
        return SmtFunction(tuple(parameters), tuple(renumbered))

    def inline(
        self, function: SmtFunction, arguments: Sequence[int], program: SmtFunction | None = None
    ) -> int:
        """Add the function on these arguments. A `program` takes the place of its calls."""
        moved: list[int] = []
        for step in function.steps:
            operands = tuple(moved[each] for each in step.operands)
            if step.operation == Operation.PARAMETER:
                moved.append(arguments[int(step.value)])
            elif step.operation == Operation.CALL and program:
                moved.append(self.inline(program, operands))
            else:
                moved.append(self.add(step._replace(operands=operands)))
        return moved[-1]

    def term(self, form: Form, names: Mapping[str, int]) -> int:
        """Add a term, in which these names stand for steps."""
        return unwound(self._add_term, (form, names))

    def _add_term(
        self, task: tuple[Form, Mapping[str, int]]
    ) -> Generator[tuple[Form, Mapping[str, int]], int, int]:
        form, names = task
        literal = read_literal(form)
        if literal:
            return self.literal(literal)
        if isinstance(form, Atom):
            name = name_of(form)
            if name in names:
                return names[name]
            if name.startswith(("\u201c", "\u201d", "'")):
                raise LineError(
                    f'a string stands between straight double quotes, as in "ab", not {name}', form.line
                )
            if name not in self.defined:
                raise LineError(unknown("name", name, [*names, *self.defined]), form.line)
            return self.apply(form, [])
        if not form:
            raise LineError("there is nothing between these brackets; delete them", form.line)
        if form.head == "let":
            _, bindings, body = group_of(form, "(let ((NAME TERM)) TERM)", 3)
            inner = dict(names)
            for each in group_of(bindings, "((NAME TERM))"):
                # In version 1, a sort stands between the two.
                binding = group_of(each, "(NAME TERM)", 2, 3)
                inner[name_of(binding[0])] = yield binding[-1], names
            return (yield body, inner)
        if form.head in ("forall", "exists", "!", "match", "as"):
            raise LineError(f"{form.head} is not supported within a term", form.line)
        operands = []
        for each in form[1:]:
            operands.append((yield each, names))
        return self.apply(form[0], operands)

    def apply(self, operator: Form, operands: Sequence[int]) -> int:
        if len(self.steps) > MAX_STEPS:
            raise LineError(
                f"the terms pass the limit of {MAX_STEPS:,} operations; use fewer examples", operator.line
            )
        if isinstance(operator, Group):
            return self._apply_indexed(operator, operands)
        name = name_of(operator)
        if name in self.defined:
            function = self.defined[name]
            if list(function.parameters) != self.sorts_of(operands):
                wanted = " ".join(map(str, function.parameters))
                raise LineError(f"{name} takes ({wanted}), not {self._listed(operands)}", operator.line)
            return self.inline(function, operands)
        return self.builtin(name, operands, operator.line)

    def _listed(self, operands: Sequence[int]) -> str:
        return f"({' '.join(map(str, self.sorts_of(operands)))})"

    def builtin(self, name: str, operands: Sequence[int], line: int = 0) -> int:
        if name == "concat" and operands:
            return self._joined(operands, line)
        if name not in BUILTINS:
            raise LineError(_unsupported(name, [*BUILTINS, *self.defined]), line)
        if len(operands) == 1 and name in ("and", "or"):
            operands = [*operands] * 2
        if len(operands) > 2 and name in (*FROM_THE_LEFT, *CHAINED, "=>", "distinct"):
            return self._of_many(name, operands, line)
        for builtin in BUILTINS[name]:
            sort = builtin.result(self.sorts_of(operands))
            if sort and isinstance(builtin.meaning, Operation):
                return self.add(CircuitStep(builtin.meaning, sort, tuple(operands)))
            if sort:
                return self._derived(str(builtin.meaning), operands)
        raise LineError(f"{name} does not take arguments of the sorts {self._listed(operands)}", line)

    def _derived(self, meaning: str, operands: Sequence[int]) -> int:
        names = dict(zip("abc", operands, strict=False))
        if "zero" in meaning:
            names["zero"] = self.literal(Literal(self.steps[operands[0]].sort, 0))
        # A file may define a function of a built-in's name, and that must not change the others.
        defined = self.defined
        self.defined = {}
        place = self.term(_read_meaning(meaning)[0], names)
        self.defined = defined
        return place

    def _of_many(self, name: str, operands: Sequence[int], line: int) -> int:
        if name in FROM_THE_LEFT:
            return functools.reduce(lambda left, right: self.builtin(name, [left, right], line), operands)
        if name == "=>":
            return self.builtin(name, [self.builtin("and", operands[:-1], line), operands[-1]], line)
        pairs = itertools.pairwise(operands) if name in CHAINED else itertools.combinations(operands, 2)
        return self.builtin("and", [self.builtin(name, pair, line) for pair in pairs], line)

    def _width_of(self, operand: int, line: int) -> int:
        sort = self.steps[operand].sort
        if sort.kind != "BitVec":
            raise LineError(f"a bit vector belongs where this has a value of the sort {sort}", line)
        return sort.width

    def _resized(self, operand: int, sort: Sort) -> int:
        if self.steps[operand].sort == sort:
            return operand
        return self.add(CircuitStep(Operation.RESIZE, sort, (operand,)))

    def _shifted(self, name: str, operand: int, distance: int) -> int:
        return self.builtin(name, [operand, self.literal(Literal(self.steps[operand].sort, distance))])

    def _joined(self, operands: Sequence[int], line: int) -> int:
        widths = [self._width_of(each, line) for each in operands]
        sort = bits(sum(widths), line)
        whole = self._resized(operands[0], sort)
        for operand, width in zip(operands[1:], widths[1:], strict=True):
            whole = self.builtin("bvor", [self._shifted("bvshl", whole, width), self._resized(operand, sort)])
        return whole

    def _apply_indexed(self, operator: Group, operands: Sequence[int]) -> int:
        line = operator.line
        if operator.head != "_" or len(operator) < 3:
            raise LineError(f"a function belongs where {shown(operator)} stands; check the brackets", line)
        name = name_of(operator[1])
        if name == "divisible" and len(operator) == 3:
            remainder = self.builtin(
                "mod", [*operands, self.literal(Literal(INT, read_index(operator[2])))], line
            )
            return self.builtin("=", [remainder, self.literal(Literal(INT, 0))])
        if name not in INDEXED:
            raise LineError(_unsupported(name, list(INDEXED)), line)
        if len(operator) != 2 + INDEXED[name] or len(operands) != 1:
            raise LineError(f"write it as ((_ {name}{' N' * INDEXED[name]}) TERM)", line)
        index = read_index(operator[2])
        operand = operands[0]
        width = self._width_of(operand, line)
        if name == "extract":
            low = read_index(operator[3])
            if not low <= index < width:
                raise LineError(f"a vector of {width} bits has no bits from {index} down to {low}", line)
            return self._resized(self._shifted("bvlshr", operand, low), bits(index - low + 1, line))
        if name == "repeat":
            bits(index * width, line)
            return self._joined([operand] * index, line)
        if name.endswith("_extend"):
            wider = self._resized(operand, bits(width + index, line))
            if name == "zero_extend":
                return wider
            return self._shifted("bvashr", self._shifted("bvshl", wider, index), index)
        left = (index if name == "rotate_left" else -index) % width
        return self.builtin(
            "bvor", [self._shifted("bvshl", operand, left), self._shifted("bvlshr", operand, width - left)]
        )


def _unsupported(name: str, known: list[str]) -> str:
    theories = {
        "regular expressions": ("re.", "str.in_re", "str.to_re", "str.in.re", "str.to.re", "str.replace_re"),
        "arrays": ("select", "store"),
        "real numbers": ("/", "to_real", "to_int", "is_int"),
        "floating point": ("fp.",),
        "sequences and sets": ("seq.", "set."),
        "conversions between integers and bit vectors": (
            "bv2nat",
            "int2bv",
            "nat2bv",
            "ubv_to_int",
            "int_to_bv",
        ),
    }
    for theory, beginnings in theories.items():
        if name.startswith(beginnings):
            return f"{name} is not supported, since it belongs to {theory}"
    return unknown("function", name, known)
