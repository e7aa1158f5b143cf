"""Polynomials as black boxes over +, - and *. The fitness is the error at each of some random points."""

import numpy as np

import mgp_logic as mgp

POINTS = 32
GRAMMAR = r"""
?start: value
?value: "(" value "+" value ")" -> add
    | "(" value "-" value ")" -> sub
    | "(" value "*" value ")" -> mul
    | input
input: /[a-z]\w*/
%ignore " "
"""


def black_box(name, inputs, function):
    """`function` takes a table with a row of values for each input."""
    table = np.random.default_rng(0).uniform(-1, 1, (len(inputs), POINTS))
    wanted, columns = function(table), dict(zip(inputs, table, strict=True))
    value = mgp.Interpreter({"add": np.add, "sub": np.subtract, "mul": np.multiply, **columns})

    def errors(tree):
        # Rounding gives equal polynomials equal errors, however they are written.
        return np.rint(abs(value(tree) - wanted) * 1e9) / 1e9

    return mgp.CustomProblem(GRAMMAR, errors, inputs=inputs, goal=0, name=name)


def pairs(size):
    return [f"{letter}{number}" for letter in "ab" for number in range(size)]


def sum_of_powers(size):
    """x + x**2 + ... + x**size."""
    return black_box(f"sum_of_powers-{size}", ["x"], lambda x: sum(x[0] ** n for n in range(1, size + 1)))


def dot_product(size):
    """a0*b0 + a1*b1 + ..., with `size` terms."""
    return black_box(f"dot_product-{size}", pairs(size), lambda x: (x[:size] * x[size:]).sum(axis=0))


def squared_distance(size):
    """(a0 - b0)**2 + (a1 - b1)**2 + ..., with `size` terms."""
    return black_box(
        f"squared_distance-{size}", pairs(size), lambda x: ((x[:size] - x[size:]) ** 2).sum(axis=0)
    )
