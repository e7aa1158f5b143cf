"""Asking Z3 whether a program meets its specification for all values. It never sees the grammar."""

import re
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, NamedTuple

from mgp_logic.domains.programs.sygus.circuits import Circuit, CircuitStep, SmtFunction
from mgp_logic.domains.programs.sygus.functions import BUILTINS
from mgp_logic.domains.programs.sygus.specification import Case, Specification
from mgp_logic.domains.programs.sygus.theory import (
    BOOL,
    INT,
    MAX_INTEGER,
    STRING,
    Literal,
    Operation,
    Sort,
    Value,
)
from mgp_logic.errors import InputError

_SECONDS_BETWEEN_CHECKS = 0.05
# Small counterexamples say more, so those are asked for first.
_BOUNDS = 100, 1_000_000, MAX_INTEGER
_LONGEST_TEXT = 200
_NAMES = {
    (each.meaning, each.signature[0] == "B"): name
    for name, options in reversed(BUILTINS.items())
    for each in options
    if isinstance(each.meaning, Operation)
}


class Verification(NamedTuple):
    """Neither proved nor refuted means that Z3 gave up. A counterexample may be too large to use."""

    is_proved: bool = False
    is_refuted: bool = False
    counterexample: Case | None = None


def require_prover(functions: Sequence[Sequence[CircuitStep]]) -> None:
    try:
        import z3  # noqa: F401
    except ImportError:
        raise InputError(
            "its constraints are not a list of examples, so answers need a proof by Z3; run `pip install z3-solver`"
        ) from None
    for steps in functions:
        for name in (_NAMES.get((step.operation, False), "") for step in steps):
            if name.startswith("text."):
                raise InputError(f"{name} is not in SMT-LIB, so it only serves with examples")


def prove(
    specification: Specification, program: SmtFunction, effort: int, must_stop: Callable[[], bool]
) -> Verification:
    """`effort` is in Z3's own measure of work, which is the same on every machine."""
    import z3

    # A context of its own makes each verdict independent of earlier ones, so that a resumed run repeats.
    context = z3.Context()
    with ThreadPoolExecutor(1) as thread:
        verdict = thread.submit(_verdict, specification, program, effort, context)
        while not wait([verdict], _SECONDS_BETWEEN_CHECKS).done:
            if must_stop():
                context.interrupt()
    if must_stop() and verdict.exception():
        return Verification()
    return verdict.result()


def _verdict(specification: Specification, program: SmtFunction, effort: int, context: Any) -> Verification:
    import z3

    solver = z3.Solver(ctx=context)
    solver.set(rlimit=effort, ctrl_c=False)
    solver.from_string(_negation(specification, program))
    outcome = solver.check()
    if outcome != z3.sat:
        return Verification(is_proved=outcome == z3.unsat)
    variables = [
        z3.Const(f"v{number}", _z3_sort(sort, context)) for number, sort in enumerate(specification.variables)
    ]
    pairs = list(zip(variables, specification.variables, strict=True))
    first = solver.model()
    for bound in _BOUNDS:
        limits = [z3.And(-bound <= each, each <= bound) for each, sort in pairs if sort == INT]
        limits += [z3.Length(each) <= _LONGEST_TEXT for each, sort in pairs if sort == STRING]
        model = first
        if not all(z3.is_true(first.eval(each, True)) for each in limits):
            if solver.check(limits) != z3.sat:
                continue
            model = solver.model()
        return Verification(False, True, tuple(_value(model.eval(each, True), sort) for each, sort in pairs))
    return Verification(is_refuted=True)


def _z3_sort(sort: Sort, context: Any) -> Any:
    import z3

    makers = {BOOL: z3.BoolSort, INT: z3.IntSort, STRING: z3.StringSort}
    if sort in makers:
        return makers[sort](context)
    return z3.BitVecSort(sort.width, context)


def _value(constant: Any, sort: Sort) -> Value:
    if sort == STRING:
        return re.sub(r"\\u\{([0-9a-f]+)\}", lambda found: chr(int(found[1], 16)), constant.as_string())
    if sort == BOOL:
        return bool(constant)
    return int(constant.as_long())


def _negation(specification: Specification, program: SmtFunction) -> str:
    """SMT-LIB text that is satisfiable if the program breaks a constraint. All the names in it are ours."""
    steps = list(specification.steps)
    whole = specification.constraints[0]
    for constraint in specification.constraints[1:]:
        steps.append(CircuitStep(Operation.AND, BOOL, (whole, constraint)))
        whole = len(steps) - 1
    circuit = Circuit({})
    needed = circuit.function(
        (), circuit.inline(SmtFunction((), tuple(steps[: whole + 1])), (), program)
    ).steps
    lines = [f"(declare-const v{number} {sort})" for number, sort in enumerate(specification.variables)]
    bindings = [f"(let ((s{place} {_as_smtlib(step, needed)}))" for place, step in enumerate(needed)]
    return "\n".join([*lines, "(assert", *bindings, f"(not s{len(needed) - 1})", ")" * (len(needed) + 1)])


def _as_smtlib(step: CircuitStep, steps: Sequence[CircuitStep]) -> str:
    if step.operation == Operation.VARIABLE:
        return f"v{step.value}"
    if step.operation == Operation.LITERAL:
        return str(Literal(step.sort, step.value))
    first = steps[step.operands[0]].sort
    if step.operation != Operation.RESIZE:
        name = _NAMES[step.operation, first == BOOL and step.operation != Operation.EQUAL]
    elif step.sort.width > first.width:
        name = f"(_ zero_extend {step.sort.width - first.width})"
    else:
        name = f"(_ extract {step.sort.width - 1} 0)"
    return f"({name} {' '.join(f's{each}' for each in step.operands)})"
