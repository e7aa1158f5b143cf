"""What a program must do: constraints that hold for every case, which gives each variable a value."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

from mgp_logic.domains.programs.sygus.circuits import Circuit, CircuitStep
from mgp_logic.domains.programs.sygus.commands import SynthesisTask
from mgp_logic.domains.programs.sygus.theory import BOOL, STRING, Literal, Operation, Sort, Value

Case = tuple[Value, ...]


@dataclass(frozen=True)
class Specification:
    """With `examples`, those are all the cases. Otherwise every value of each variable counts."""

    variables: tuple[Sort, ...]
    steps: tuple[CircuitStep, ...]
    constraints: tuple[int, ...]
    examples: tuple[Case, ...] | None

    @functools.cached_property
    def calls(self) -> list[int]:
        return [place for place, step in enumerate(self.steps) if step.operation == Operation.CALL]

    @property
    def is_pointwise(self) -> bool:
        """Whether each case judges one result of the program, so that it can say what that should be."""
        return len(self.calls) == 1

    @functools.cached_property
    def literals(self) -> list[Literal]:
        return [Literal(step.sort, step.value) for step in self.steps if step.operation == Operation.LITERAL]


def by_example(inputs: Sequence[Sort], sort: Sort, examples: Sequence[Case]) -> Specification:
    """Each example has its inputs, its result, and whether that result is known."""
    variables = (*inputs, sort, BOOL)
    circuit = Circuit({})
    *arguments, result, is_known = (
        circuit.add(CircuitStep(Operation.VARIABLE, each, (), number))
        for number, each in enumerate(variables)
    )
    call = circuit.add(CircuitStep(Operation.CALL, sort, tuple(arguments)))
    constraint = circuit.builtin("=>", [is_known, circuit.builtin("=", [call, result])])
    return Specification(variables, tuple(circuit.steps), (constraint,), tuple(examples))


def blank(sort: Sort) -> Value:
    return "" if sort == STRING else 0


def examples_in(task: SynthesisTask) -> dict[Case, int] | None:
    """Each example with its line, if the constraints are nothing else."""
    examples: dict[Case, int] = {}
    for place, line in task.constraints.items():
        example = _as_example(task.circuit.steps, place)
        if example is None or task.assumptions:
            return None
        examples.setdefault(example, line)
    return examples


def _as_example(steps: Sequence[CircuitStep], place: int) -> Case | None:
    step = steps[place]
    parts = [steps[each] for each in step.operands]
    if step.operation == Operation.CALL:
        parts = [step, CircuitStep(Operation.LITERAL, BOOL, (), True)]
    elif step.operation == Operation.NOT:
        parts.append(CircuitStep(Operation.LITERAL, BOOL, (), False))
    elif step.operation not in (Operation.EQUAL, Operation.SAME_TEXT):
        return None
    call, result = sorted(parts, key=lambda part: part.operation != Operation.CALL)
    values = [*(steps[each] for each in call.operands), result]
    if call.operation != Operation.CALL or any(each.operation != Operation.LITERAL for each in values):
        return None
    return (*(each.value for each in values), True)


def by_constraints(task: SynthesisTask) -> Specification:
    circuit = task.circuit
    constraints = list(task.constraints)
    if task.assumptions:
        constraints = [circuit.builtin("=>", [*task.assumptions, place]) for place in constraints]
    # Without variables there is one case, and evaluating it is a proof.
    examples = None
    if all(step.operation != Operation.VARIABLE for step in circuit.steps):
        examples = (tuple(map(blank, task.variables.values())),)
    return Specification(tuple(task.variables.values()), tuple(circuit.steps), tuple(constraints), examples)
