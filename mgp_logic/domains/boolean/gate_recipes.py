"""The shortest ways to write each function of two operands with a given set of gates.

A function is its truth table: bit a + 2b holds its value for the operands a and b.
"""

import functools
import itertools
from collections.abc import Mapping
from typing import NamedTuple

from mgp_logic.logic.connectives import MEANINGS
from mgp_logic.terms.term import Symbol, Term

FALSE = 0b0000
TRUE = 0b1111
FIRST = 0b1010
SECOND = 0b1100
AND = FIRST & SECOND
OR = FIRST | SECOND
XOR = FIRST ^ SECOND
# In a recipe's code, beside gates: the two operands, and an input from which constants are made.
FIRST_OPERAND = -1
SECOND_OPERAND = -2
ANY_INPUT = -3
# What each operand is taken to weigh. A heavy one is repeated as little as possible.
_WEIGHTS = ((1, 1), (1, 50), (50, 1), (50, 50))
Code = tuple[Symbol | int, ...]


class Recipe(NamedTuple):
    """Postfix code. Bit 0 of `negated` is set if it takes its first operand negated, and bit 1 its second."""

    negated: int
    code: Code

    @property
    def cost(self) -> tuple[int, int, int]:
        """How often it uses each operand, and its other nodes."""
        first = self.code.count(FIRST_OPERAND)
        second = self.code.count(SECOND_OPERAND)
        return first, second, len(self.code) - first - second


def function_of(gate: Symbol, a: int = FIRST, b: int = SECOND, c: int = FALSE) -> int:
    return int(MEANINGS[gate.name].apply(*(a, b, c)[: gate.arity]) & TRUE)


def _cheapest(
    gates: tuple[Symbol, ...], given: Mapping[int, tuple[int, Code]]
) -> dict[int, tuple[int, Code]]:
    """The weight and code of every function that the gates can make from the given ones."""
    best: dict[int, tuple[int, Code]] = {}
    offers = dict(given)
    while offers:
        newest = min(offers, key=lambda function: offers[function][0])
        best[newest] = offers.pop(newest)
        for gate in gates:
            for operands in itertools.product(best, repeat=gate.arity):
                if newest not in operands:
                    continue
                function = function_of(gate, *operands)
                if function in best:
                    continue
                weight = 1 + sum(best[operand][0] for operand in operands)
                if function not in offers or weight < offers[function][0]:
                    code = (*itertools.chain(*(best[operand][1] for operand in operands)), gate)
                    offers[function] = weight, code
    return best


def _constants(gates: tuple[Symbol, ...]) -> dict[int, tuple[int, Code]]:
    of_an_input = _cheapest(gates, {FIRST: (1, (ANY_INPUT,))})
    return {function: of_an_input[function] for function in (FALSE, TRUE) if function in of_an_input}


def constants_in_gates(gates: tuple[Symbol, ...], any_input: Term) -> dict[str, Term]:
    """Trees for `false` and `true`, as far as the gates can express them."""
    trees = {}
    for function, (_, code) in _constants(gates).items():
        stack: list[Term] = []
        for step in code:
            if isinstance(step, Symbol):
                stack[-step.arity :] = [Term(step.name, stack[-step.arity :])]
            else:
                stack.append(any_input)
        trees["true" if function else "false"] = stack[0]
    return trees


@functools.cache
def recipes(gates: tuple[Symbol, ...]) -> list[list[Recipe]]:
    """For each of the 16 functions, its recipes. One that the gates cannot express may have none."""
    constants = _constants(gates)
    found: list[dict[tuple[int, ...], Recipe]] = [{} for _ in range(16)]
    for first, second in _WEIGHTS:
        operands = {FIRST: (first, (FIRST_OPERAND,)), SECOND: (second, (SECOND_OPERAND,))}
        for function, (_, code) in _cheapest(gates, constants | operands).items():
            for negated in range(4):
                recipe = Recipe(negated, code)
                seen_from_outside = sum((function >> (row ^ negated) & 1) << row for row in range(4))
                found[seen_from_outside].setdefault((negated, *recipe.cost), recipe)
    return [sorted(ways.values(), key=lambda recipe: recipe.negated) for ways in found]
