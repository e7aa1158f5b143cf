"""A task that has been read: its language, its specification, and the code that evaluates both."""

import functools
from collections.abc import Sequence

from mgp_logic.domains.programs.evaluation.code import Program
from mgp_logic.domains.programs.evaluation.sheets import Sheet, longest_text
from mgp_logic.domains.programs.prover import require_prover
from mgp_logic.domains.programs.sampling import sample_cases
from mgp_logic.domains.programs.sygus.circuits import Circuit, SmtFunction
from mgp_logic.domains.programs.sygus.commands import read_task
from mgp_logic.domains.programs.sygus.grammar import ProgramGrammar
from mgp_logic.domains.programs.sygus.specification import (
    Case,
    blank,
    by_constraints,
    by_example,
    examples_in,
)
from mgp_logic.domains.programs.sygus.theory import Literal, Operation, Value
from mgp_logic.errors import LineError
from mgp_logic.terms.term import Term


class CompiledTask:
    """`unlabelled` are more inputs, whose results are not known. Trees that differ on them behave differently."""

    def __init__(self, text: str, unlabelled: Sequence[Sequence[Value]] = ()):
        task = read_task(text)
        self.read = task
        self.sort = task.sort
        inputs = list(task.inputs.values())
        self.examples = examples_in(task)
        if self.examples is None:
            self.specification = by_constraints(task)
        else:
            open_cases = [(*each, blank(task.sort), False) for each in unlabelled]
            self.specification = by_example(inputs, task.sort, [*self.examples, *open_cases])
        if not self.specification.calls:
            raise LineError(f"no constraint uses {task.name}; say in one what it must do", task.line)
        self.grammar = ProgramGrammar(task, self.specification)
        self.functions = {
            symbol: self.grammar.meanings[symbol].function for symbol in self.grammar.language.symbols
        }
        if self.specification.examples is None:
            require_prover([self.specification.steps, *(each.steps for each in self.functions.values())])
        self._sorts = {symbol: function.sort for symbol, function in self.functions.items()}
        self._program = Program(self.functions, inputs, self.specification)

    def contradiction(self) -> tuple[int, int] | None:
        """The lines of two examples that want different results for the same inputs."""
        lines: dict[Case, int] = {}
        for example, line in (self.examples or {}).items():
            if example[:-2] in lines:
                return lines[example[:-2]], line
            lines[example[:-2]] = line
        return None

    @functools.cached_property
    def cases(self) -> list[Case]:
        """The examples, or else a sample."""
        return list(self.specification.examples or sample_cases(self.specification))

    @functools.cached_property
    def _longest(self) -> int:
        return longest_text(self._program, self.cases)

    def sheet(self, cases: Sequence[Case]) -> Sheet:
        return Sheet(self._program, self._sorts, cases, self._longest)

    def sheet_for_inputs(self, rows: Sequence[Case]) -> Sheet:
        """Its cases are these inputs, whatever the specification's variables are."""
        inputs = list(self.read.inputs.values())
        program = Program(self.functions, inputs, by_example(inputs, self.sort, ()))
        return Sheet(program, self._sorts, [(*row, blank(self.sort), False) for row in rows], self._longest)

    def constant_of(self, leaf: Term) -> Literal:
        sort = self.functions[leaf.symbol].sort
        return Literal(sort, int(leaf.value) % 2**sort.width if sort.kind == "BitVec" else int(leaf.value))

    def function_of(self, tree: Term) -> SmtFunction:
        circuit = Circuit({})
        sorts = list(self.read.inputs.values())
        inputs = circuit.parameters(sorts)

        def add(part: Term, operands: list[int]) -> int:
            function = self.functions[part.symbol]
            if part.value is not None:
                return circuit.literal(self.constant_of(part))
            if function.steps[-1].operation == Operation.VARIABLE:
                return inputs[int(function.steps[-1].value)]
            return circuit.inline(function, operands)

        return circuit.function(sorts, tree.fold(add))
