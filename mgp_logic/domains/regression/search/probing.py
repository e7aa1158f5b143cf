"""What the goal-directed primitives share: a formula's values on the probe rows, and directions to leave out."""

import math

from mgp_logic.compiled.arrays import Floats
from mgp_logic.compiled.kernel import kernel
from mgp_logic.compiled.random import Stream, draw_below
from mgp_logic.domains.regression.functions import FIRST_COLUMN
from mgp_logic.domains.regression.numerics.least_squares import DEPENDENT, dot
from mgp_logic.domains.regression.numerics.tape import MAX_BASES, Tape, backward, loss_of, record
from mgp_logic.domains.regression.search.pool import MAX_BASIS, RegressionPool, refill
from mgp_logic.operators.cursors import MachineState, frame_of, trace_path, whole_tree


@kernel
def differentiate(machine: MachineState, pool: RegressionPool) -> int:
    """Fill the tape with the argument's values and gradients. Returns the cursor's place, or -1."""
    tape = pool.tape
    if not pool.count:
        # Outside a run, no generation has filled the pool.
        refill(pool, machine.parents, machine.stream)
    if not record(tape, whole_tree(machine, 0)[0]) or loss_of(tape) == math.inf:
        return -1
    backward(tape, tape.rows, tape.table.fit.slope or 1 / (abs(tape.values[0, 0]) or 1.0), True)
    place = 0
    for index in range(trace_path(machine, frame_of(machine, 0), machine.scratch)):
        place = tape.arguments[place, machine.frames[machine.scratch[index]]["place"]]
    return place


@kernel
def remove_basis(pool: RegressionPool, row: Floats) -> None:
    for index in range(pool.basis_count):
        unit = pool.basis[index]
        part = dot(row, unit)
        for i in range(len(row)):
            row[i] -= part * unit[i]


@kernel
def extend_basis(pool: RegressionPool, source: Floats) -> None:
    row = pool.basis[pool.basis_count, : pool.tape.rows]
    for i in range(len(row)):
        row[i] = source[i]
    remove_basis(pool, row)
    length = dot(row, row)
    if pool.basis_count < MAX_BASIS and DEPENDENT * dot(source[: len(row)], source) < length < math.inf:
        factor = 1 / math.sqrt(length)
        for i in range(len(row)):
            row[i] *= factor
        pool.basis_count += 1


@kernel
def choose_bases(tape: Tape, stream: Stream) -> None:
    """Positive inputs: those in the formula first, and then others from a random one on."""
    inputs = len(tape.log_means)
    start = draw_below(stream, len(tape.log_means))
    tape.base_count = 0
    for turn in range(tape.length + inputs):
        if turn < tape.length:
            column = tape.codes[turn] - FIRST_COLUMN
        else:
            column = (start + turn) % inputs
        is_wanted = column >= 0 and tape.base_count < MAX_BASES and not math.isnan(tape.log_means[column])
        for base in range(tape.base_count):
            is_wanted &= tape.bases[base] != column
        if is_wanted:
            tape.bases[tape.base_count] = column
            tape.base_count += 1
