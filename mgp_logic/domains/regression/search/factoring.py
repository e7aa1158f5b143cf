"""A primitive that writes the target as powers of the inputs, times a power of one function of a subtree.

In logarithms all those exponents are a linear fit. So a function is judged exactly, where a graft judges it to
first order.
"""

import math

import numpy as np

from mgp_logic.compiled.arrays import Floats
from mgp_logic.compiled.kernel import callback, kernel
from mgp_logic.compiled.random import draw_below
from mgp_logic.domains.regression.functions import FIRST_COLUMN, MUL, NUMBER, POW
from mgp_logic.domains.regression.numerics.elementary import exponential, logarithm
from mgp_logic.domains.regression.numerics.least_squares import dot, extent, solve
from mgp_logic.domains.regression.numerics.table import Table, has, leaf_of, node_of
from mgp_logic.domains.regression.search.pool import CAPACITY, RegressionPool
from mgp_logic.domains.regression.search.probing import (
    choose_bases,
    differentiate,
    extend_basis,
    remove_basis,
)
from mgp_logic.domains.regression.search.shapes import draw_shape
from mgp_logic.operators.cursors import ROOT, MachineState, give, sources_of
from mgp_logic.operators.outcomes import FAILED
from mgp_logic.terms.store import NONE

# The subtree is first raised to one of these, since a formula may hold any power of the right argument.
POWERS = (1.0, 1.0, 1.0, 1.0, -1.0, -1.0, 2.0, -2.0, 0.5, -0.5, 3.0)
MAX_SHAPES = 40
# One time in so many the subtree stays as it is. Over many decades, only logarithms lead to a plain power law.
PLAIN_EVERY = 6
# The function's own power is a multiple of a half, up to this. A free one would let any function mimic the others.
MAX_POWER = 2.0
LEAST_EXPONENT = 0.1  # of an input that is kept


@kernel
def _fill_logs(values: Floats, out: Floats) -> None:
    tiny = 1e-12 * extent(values)[2]
    for i in range(len(values)):
        out[i] = logarithm(abs(values[i]) + tiny)


@kernel
def _raised(table: Table, node: int, power: float) -> int:
    if power == 1:
        return node
    return node_of(table, POW, node, leaf_of(table, NUMBER, power))


@kernel
def _aim(pool: RegressionPool) -> None:
    """The tuner's columns are ones and the bases' logarithms. The goal is what they leave of the target's."""
    tape = pool.tape
    columns = pool.tuner.columns
    pool.basis_count = 0
    for index in range(tape.base_count + 1):
        for i in range(tape.rows):
            if index:
                columns[index, i] = tape.logs[tape.bases[index - 1], i]
            else:
                columns[index, i] = 1.0
        extend_basis(pool, columns[index])
    _fill_logs(tape.table.fit.target[: tape.rows], pool.goal)
    remove_basis(pool, pool.goal[: tape.rows])


@kernel
def _best_factor(machine: MachineState, pool: RegressionPool, node: int, values: Floats) -> int:
    """Of some random functions of a node that has these values; or `NONE`. Its logarithms go to `weight`."""
    out = pool.values[CAPACITY, : len(values)]
    logs = pool.second_operand[: len(values)]
    best = NONE
    best_gain = 0.0
    for _ in range(1 + draw_below(machine.stream, MAX_SHAPES)):
        machine.probes += 1
        shape = draw_shape(pool.shapes, machine.stream, node, values, out)
        if not shape:
            continue
        _fill_logs(out, logs)
        remove_basis(pool, logs)
        along = dot(logs, pool.goal)
        own = dot(logs, logs)
        if not own > 1e-9:
            continue
        power = math.copysign(min(max(np.rint(2 * abs(along) / own) / 2, 0.5), MAX_POWER), along)
        gain = power * (2 * along - power * own)
        if gain > best_gain:
            best = _raised(pool.tape.table, shape, power)
            best_gain = gain
            _fill_logs(out, pool.weight)
            for i in range(len(values)):
                pool.weight[i] *= power
    return best


@kernel
def _with_powers(pool: RegressionPool, tree: int) -> int:
    """The factor times the powers of the bases that fit what it leaves of the target."""
    tape = pool.tape
    table = tape.table
    tuner = pool.tuner
    last = pool.tape.base_count + 1
    _fill_logs(table.fit.target[: tape.rows], tuner.columns[last])
    for i in range(tape.rows):
        tuner.columns[last, i] -= pool.weight[i]
    for row in range(last + 1):
        for column in range(row, last + 1):
            tuner.factored[row, column] = dot(tuner.columns[row, : tape.rows], tuner.columns[column])
    solve(tuner.factored, last, last, 0.0, tuner.steps)
    for base in range(tape.base_count):
        if abs(tuner.steps[base + 1]) > LEAST_EXPONENT:
            leaf = leaf_of(table, FIRST_COLUMN + tape.bases[base], 0.0)
            tree = node_of(table, MUL, tree, _raised(table, leaf, tuner.steps[base + 1]))
    return tree


@callback
def factor(machine: MachineState, pool: RegressionPool, _argument: int) -> int:
    tape = pool.tape
    table = tape.table
    if not (has(table, POW) and has(table, MUL) and has(table, NUMBER)):
        # The rest of the operator may still be of use.
        return 0
    place = differentiate(machine, pool)
    if place < 0 or tape.codes[place] == NUMBER:
        return FAILED
    choose_bases(tape, machine.stream)
    _aim(pool)
    here = tape.values[place, : tape.rows]
    argument = pool.first_operand[: tape.rows]
    power = POWERS[draw_below(machine.stream, len(POWERS))]
    _fill_logs(here, argument)
    for i in range(tape.rows):
        if power == 1:
            argument[i] = here[i]
        else:
            argument[i] = exponential(power * argument[i])
    best = _raised(table, tape.nodes[place], power)
    if draw_below(machine.stream, PLAIN_EVERY):
        best = _best_factor(machine, pool, best, argument)
    else:
        _fill_logs(argument, pool.weight)
    tree = _with_powers(pool, best) if best else NONE
    give(machine, 1, tree, ROOT, sources_of(machine, 0))
    return 0 if tree else FAILED
