"""Typed program synthesis from examples. The grammar has two sorts: numbers and tests."""

import numpy as np

import mgp_logic as mgp

EXAMPLES = 100
GRAMMAR = r"""
?start: number
?number: "(" number "if" test "else" number ")" -> choose
    | "(" number "+" number ")" -> add
    | "0" -> zero
    | "1" -> one
    | input
?test: "(" number "<" number ")" -> less
    | "(" test "and" test ")" -> both
    | "not" test -> opposite
input: /x\d+/
%ignore " "
"""
MEANINGS = {
    "choose": lambda first, test, second: np.where(test, first, second),
    "add": np.add,
    "zero": np.zeros(EXAMPLES, int),
    "one": np.ones(EXAMPLES, int),
    "less": np.less,
    "both": np.logical_and,
    "opposite": np.logical_not,
}


def from_examples(name, size, function):
    """The fitness is the program's error on each example. `function` takes a row of values for each input."""
    table = np.random.default_rng(0).integers(-20, 21, (size, EXAMPLES))
    wanted, columns = function(table), {f"x{number}": row for number, row in enumerate(table)}
    value = mgp.Interpreter(MEANINGS | columns)
    return mgp.CustomProblem(
        GRAMMAR, lambda tree: abs(value(tree) - wanted), inputs=list(columns), goal=0, name=name
    )


def largest(size):
    """The largest of `size` numbers."""
    return from_examples(f"largest-{size}", size, lambda table: table.max(axis=0))


def count_positive(size):
    """How many of `size` numbers are above zero."""
    return from_examples(f"count_positive-{size}", size, lambda table: (table > 0).sum(axis=0))
