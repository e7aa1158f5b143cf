"""The symbols that choose between two of their arguments by a test on the third: `ite`, and functions like it."""

from collections.abc import Mapping, Sequence

import numpy as np

from mgp_logic.compiled.arrays import IntTable
from mgp_logic.domains.programs.sygus.circuits import Circuit, SmtFunction
from mgp_logic.domains.programs.sygus.theory import Operation
from mgp_logic.terms.term import Symbol

TEST, THEN, ELSE = range(3)


def conditional_places(functions: Mapping[Symbol, SmtFunction], symbols: Sequence[Symbol]) -> IntTable:
    """For each symbol, the places of its test and its two branches, or -1.

    The pool keeps one truth for each test, so only those count that read their test as the first one does.
    """
    table = np.full((len(symbols), 3), -1, np.int32)
    readings = []
    for number, symbol in enumerate(symbols):
        found = None
        if symbol in functions:
            found = _as_conditional(functions[symbol])
        if found:
            places, reading = found
            readings.append(reading)
            if reading == readings[0]:
                table[number] = places
    return table


def _as_conditional(function: SmtFunction) -> tuple[list[int], SmtFunction] | None:
    """The three places, and the function from the test to its truth."""
    last = function.steps[-1]
    if len(function.parameters) != 3 or last.operation != Operation.ITE:
        return None
    branches = [function.steps[each] for each in last.operands[1:]]
    places = [int(each.value) for each in branches if each.operation == Operation.PARAMETER]
    if len(set(places)) != 2:
        return None
    (test,) = {0, 1, 2}.difference(places)
    circuit = Circuit({})
    circuit.steps = list(function.steps)
    condition = circuit.function(function.parameters, last.operands[0])
    if any(step in branches for step in condition.steps):
        return None
    sort = function.parameters[test]
    circuit = Circuit({})
    truth = circuit.inline(condition, circuit.parameters([sort]) * 3)
    return [test, *places], circuit.function([sort], truth)
