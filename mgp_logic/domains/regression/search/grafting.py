"""Primitives that put the most helpful term at the cursor, or take the least helpful part away.

The gradient of the root in the value at the cursor says, to first order, on which rows that position matters
and what it should be there. A term is judged by how much of the pool's `goal` it explains when it is multiplied
by `weight`, beyond what refitting the formula's constants would: those directions make up the `basis`.
"""

import math

from mgp_logic.compiled.arrays import Floats
from mgp_logic.compiled.kernel import callback, kernel
from mgp_logic.compiled.random import draw_below, draw_fraction
from mgp_logic.domains.regression.functions import ADD, DIV, EXP, FIRST_COLUMN, IF, MUL, NUMBER, SQRT, SUB
from mgp_logic.domains.regression.numerics.elementary import logarithm
from mgp_logic.domains.regression.numerics.least_squares import dot, extent
from mgp_logic.domains.regression.numerics.losses import LINE
from mgp_logic.domains.regression.numerics.table import apply, has, leaf_of, node_of, triple_of
from mgp_logic.domains.regression.numerics.tape import (
    SPARE,
    end_of,
    rebuild,
    record,
    with_subtree,
)
from mgp_logic.domains.regression.numerics.tuning import (
    FIRST_PARAMETER,
    PIN_ROUND_EXPONENTS,
    choose_parameters,
    fill_columns,
    fit_parameters,
    is_exponent,
)
from mgp_logic.domains.regression.search.pool import (
    CAPACITY,
    MAX_BASIS,
    MAX_DRAWN,
    RegressionPool,
    draw_group,
    hold,
)
from mgp_logic.domains.regression.search.probing import differentiate, extend_basis, remove_basis
from mgp_logic.domains.regression.search.shapes import draw_shape, linear_of
from mgp_logic.languages.compiled import accepts
from mgp_logic.operators.cursors import MachineState, frame_of, give, sources_of
from mgp_logic.operators.outcomes import FAILED
from mgp_logic.terms.store import NONE, size_of

# A new term starts as this share of what it joins, and then takes this many steps.
FIRST_SHARE = 0.01
FIRST_STEPS = 2
ANY_JOIN = -1
FROM_POOL, FROM_ITSELF = range(2)


@kernel
def _aim(pool: RegressionPool, place: int, multiplies: bool, replaces: bool, refits: bool) -> None:
    """Set `weight`, `goal` and `basis` for a term that is added at the place, multiplies it, or replaces it."""
    tape = pool.tape
    tuner = pool.tuner
    rows = tape.rows
    choose_parameters(tuner, 0, tape.length * refits, PIN_ROUND_EXPONENTS)
    fill_columns(tuner, 0, rows)
    here = tape.values[place]
    gradients = tape.gradients[place]
    residuals = tuner.columns[FIRST_PARAMETER + tuner.count]
    size = extent(here[:rows])[2] or 1.0
    for i in range(rows):
        share = tuner.roots[i] * gradients[i] * here[i]
        if multiplies:
            pool.weight[i] = share
        else:
            pool.weight[i] = tuner.roots[i] * gradients[i] * size
        pool.goal[i] = residuals[i] + replaces * share
        # What is left of the formula without the subtree may still be scaled.
        tuner.columns[1, i] -= replaces * (tape.freedom == LINE) * share
    pool.basis_count = 0
    extend_basis(pool, tuner.columns[0])
    if place or not replaces:
        extend_basis(pool, tuner.columns[1])
    if multiplies or replaces:
        extend_basis(pool, pool.weight)
    for index in range(tuner.count):
        if not (replaces and place <= tuner.places[index] < end_of(tape, place)):
            extend_basis(pool, tuner.columns[FIRST_PARAMETER + index])
    remove_basis(pool, pool.goal[:rows])


@kernel
def _gain(pool: RegressionPool, index: int) -> tuple[float, float]:
    """How much of the goal a term explains, for its size, and with what coefficient."""
    row = pool.basis[MAX_BASIS, : pool.tape.rows]
    values = pool.values[index]
    for i in range(len(row)):
        row[i] = pool.weight[i] * values[i]
    squares = dot(row, row)
    own = squares
    for other in range(pool.basis_count):
        own -= dot(row, pool.basis[other]) ** 2
    if not own > 1e-11 * squares:
        return 0.0, 0.0
    along = dot(row, pool.goal)
    size = size_of(pool.tape.table.store, pool.nodes[index])
    return along * along / own / (1 + pool.size_discount * size), along / own


@kernel
def _best_term(machine: MachineState, pool: RegressionPool) -> int:
    """Of the inputs and a run of the pool's other terms; or -1."""
    others = pool.count - pool.leaf_count
    best = -1
    best_gain = 0.0
    start = draw_below(machine.stream, max(others, 1))
    probes = pool.leaf_count + min(pool.probes, others)
    for probe in range(probes):
        if probe < pool.leaf_count:
            index = probe
        else:
            index = pool.leaf_count + (start + probe) % others
        gain = _gain(pool, index)[0]
        if gain > best_gain:
            best = index
            best_gain = gain
    machine.probes += probes
    return best


@kernel
def _best_shape(machine: MachineState, pool: RegressionPool, node: int, values: Floats) -> int:
    """Of a few random functions of a node that has these values; or -1."""
    tape = pool.tape
    best = -1
    best_gain = 0.0
    for index in range(CAPACITY, CAPACITY + 1 + draw_below(machine.stream, MAX_DRAWN)):
        out = pool.values[index, : tape.rows]
        if hold(pool, index, draw_shape(pool.shapes, machine.stream, node, values, out)):
            gain = _gain(pool, index)[0]
            if gain > best_gain:
                best = index
                best_gain = gain
    machine.probes += MAX_DRAWN
    return best


@kernel
def _graft(machine: MachineState, pool: RegressionPool, place: int, graft: int, bare: int) -> int:
    """Give the graft with its constants fitted; or `bare`, which has no new ones, if the grammar forbids those."""
    tape = pool.tape
    whole = with_subtree(pool.tape, place, graft)
    if whole and accepts(pool.grammar, whole) and record(tape, whole):
        choose_parameters(pool.tuner, place, end_of(tape, place), PIN_ROUND_EXPONENTS)
        fit_parameters(pool.tuner, FIRST_STEPS, 0.1)
        machine.probes += FIRST_STEPS
        whole = rebuild(tape)
        if whole and accepts(pool.grammar, whole):
            bare = tape.nodes[place]
        else:
            bare = graft
    give(machine, 1, bare, frame_of(machine, 0), sources_of(machine, 0))
    return 0 if bare else FAILED


@kernel
def _matching_line(pool: RegressionPool, place: int, values: Floats, has_offset: bool) -> tuple[float, float]:
    """The factor and offset that bring values nearest to those at the place, on the rows where it matters."""
    tape = pool.tape
    here = pool.tape.values[place]
    gradients = pool.tape.gradients[place]
    shrink = 1 / (extent(gradients[: tape.rows])[2] or 1.0)
    total = 0.0
    sum_x = 0.0
    sum_y = 0.0
    sum_xx = 0.0
    sum_xy = 0.0
    for i in range(tape.rows):
        weight = (shrink * gradients[i]) ** 2
        total += weight
        sum_x += weight * values[i]
        sum_y += weight * here[i]
        sum_xx += weight * values[i] * values[i]
        sum_xy += weight * values[i] * here[i]
    if not has_offset:
        return sum_xy / sum_xx, 0.0
    factor = (sum_xy - sum_x * sum_y / total) / (sum_xx - sum_x * sum_x / total)
    return factor, (sum_y - factor * sum_x) / total


@callback
def replace(machine: MachineState, pool: RegressionPool, source: int) -> int:
    """Put `factor*term + offset` in place of the subtree at the cursor."""
    tape = pool.tape
    place = differentiate(machine, pool)
    if place < 0:
        return FAILED
    _aim(pool, place, False, True, True)
    here = tape.nodes[place]
    values = tape.values[place, : tape.rows]
    if source == FROM_POOL:
        best = _best_term(machine, pool)
    else:
        best = _best_shape(machine, pool, here, values)
    if best < 0:
        return FAILED
    term = pool.nodes[best]
    has_offset = draw_below(machine.stream, 2) > 0
    factor, offset = _matching_line(pool, place, pool.values[best], has_offset)
    if tape.codes[place] == NUMBER and has_offset:
        factor = FIRST_SHARE * offset
    graft = linear_of(tape.table, term, factor / pool.magnitudes[best], offset)
    return _graft(machine, pool, place, term if not place and tape.freedom else graft, term)


@kernel
def _branched(machine: MachineState, pool: RegressionPool, place: int) -> int:
    """The subtree on one side of a random threshold on an input, and a line of it on the other."""
    table = pool.tape.table
    here = pool.tape.nodes[place]
    index = draw_below(machine.stream, pool.leaf_count)
    low, high, _ = extent(pool.values[index, : pool.tape.rows])
    threshold = (low + (high - low) * draw_fraction(machine.stream)) * pool.magnitudes[index]
    size = extent(pool.tape.values[place, : pool.tape.rows])[2]
    test = linear_of(table, pool.nodes[index], 1.0, -threshold)
    other = linear_of(table, here, 0.99, size / 100)
    if draw_below(machine.stream, 2):
        return triple_of(table, IF, test, other, here)
    return triple_of(table, IF, test, here, other)


@callback
def join(machine: MachineState, pool: RegressionPool, code: int) -> int:
    """Add a term to the subtree at the cursor, or multiply it by a function of one that starts near 1."""
    tape = pool.tape
    table = tape.table
    place = differentiate(machine, pool)
    if code == ANY_JOIN:
        choices = (ADD, ADD, ADD, MUL, MUL, DIV, DIV, EXP, IF, IF)
        code = choices[draw_below(machine.stream, len(choices) - 2 * (not has(table, IF)))]
        if has(table, code):
            code = code
        elif has(table, MUL):
            code = MUL
        else:
            code = ADD
    if place < 0 or not pool.leaf_count:
        return FAILED
    if code == IF:
        graft = _branched(machine, pool, place)
        return _graft(machine, pool, place, graft, graft)
    _aim(pool, place, code != ADD, False, True)
    best = _best_term(machine, pool)
    if best < 0:
        return FAILED
    here = tape.nodes[place]
    term = pool.nodes[best]
    shrink = 1 / pool.magnitudes[best]
    share = math.copysign(FIRST_SHARE, _gain(pool, best)[1]) * shrink
    bare = node_of(table, MUL if code == EXP else code, here, term)
    if code == ADD:
        size = extent(tape.values[place, : tape.rows])[2] or 1.0
        graft = node_of(table, ADD, here, linear_of(table, term, share * size, 0.0))
    elif code == EXP:
        graft = node_of(table, MUL, here, node_of(table, EXP, linear_of(table, term, share, 0.0), NONE))
        graft = linear_of(table, graft, 1.001, 0.0)
    elif draw_below(machine.stream, 3):
        graft = node_of(table, code, here, linear_of(table, term, share if code == MUL else -share, 1.0))
    else:
        graft = node_of(table, code, here, linear_of(table, term, shrink, 0.0))
    return _graft(machine, pool, place, graft, bare)


@kernel
def _draw_monomial(machine: MachineState, pool: RegressionPool, out: Floats) -> int:
    """An input or its reciprocal, the product or ratio of two, or a product that has no dimension."""
    table = pool.tape.table
    stream = machine.stream
    other = pool.second_operand[: len(out)]
    group = draw_group(pool, stream, False, out)
    if group:
        return group
    node = NONE
    for turn in range(1 + (pool.leaf_count > 1 and draw_below(stream, 2) > 0)):
        index = draw_below(stream, pool.leaf_count)
        code = (MUL, MUL, DIV)[draw_below(stream, 3)]
        for i in range(len(out)):
            if not turn:
                out[i] = 1.0
            other[i] = pool.values[index, i] * pool.magnitudes[index]
        apply(table, code, out, other, other, out)
        if turn:
            first = node
        else:
            first = leaf_of(table, NUMBER, 1.0)
        if turn or code == DIV:
            node = node_of(table, code, first, pool.nodes[index])
        else:
            node = pool.nodes[index]
    return node


@kernel
def _bent_monomial(machine: MachineState, pool: RegressionPool, out: Floats) -> int:
    """Of a few random monomials, the one along whose logarithm the goal is most curved."""
    best = NONE
    best_gain = -1.0
    values = pool.values[CAPACITY + 1, : len(out)]
    for _ in range(1 + draw_below(machine.stream, min(3 * pool.leaf_count, pool.probes))):
        node = _draw_monomial(machine, pool, values)
        curve = pool.values[CAPACITY, : len(out)]
        shrink = 1 / extent(values)[2]
        for i in range(len(out)):
            curve[i] = logarithm(abs(shrink * values[i]) + 1e-9) ** 2
        if hold(pool, CAPACITY, node):
            gain = _gain(pool, CAPACITY)[0]
        else:
            gain = 0.0
        if gain > best_gain:
            best = node
            best_gain = gain
            for i in range(len(out)):
                out[i] = values[i]
    return best


@callback
def nest(machine: MachineState, pool: RegressionPool, _argument: int) -> int:
    """Multiply the subtree at the cursor by a function of a monomial, for what no powers of the inputs can do."""
    tape = pool.tape
    table = tape.table
    place = differentiate(machine, pool)
    if place < 0 or not pool.leaf_count:
        return FAILED
    _aim(pool, place, True, False, True)
    values = pool.first_operand[: tape.rows]
    for column in range(len(tape.log_means)):
        if not math.isnan(tape.log_means[column]) and pool.basis_count < MAX_BASIS:
            for i in range(tape.rows):
                values[i] = pool.weight[i] * tape.logs[column, i]
            extend_basis(pool, values)
    remove_basis(pool, pool.goal[: tape.rows])
    best = _best_shape(machine, pool, _bent_monomial(machine, pool, values), values)
    if best < 0:
        return FAILED
    factor = pool.nodes[best]
    shrink = 1 / pool.magnitudes[best]
    if draw_below(machine.stream, 2):
        factor = linear_of(table, factor, math.copysign(FIRST_SHARE, _gain(pool, best)[1]) * shrink, 1.0)
    else:
        factor = linear_of(table, factor, shrink, 0.0)
    graft = node_of(table, MUL, tape.nodes[place], factor)
    return _graft(machine, pool, place, graft, graft)


@callback
def shift(machine: MachineState, pool: RegressionPool, _argument: int) -> int:
    """Add a constant to the subtree at the cursor, to its reciprocal, or to its square."""
    tape = pool.tape
    table = tape.table
    place = differentiate(machine, pool)
    if place < 0:
        return FAILED
    here = tape.nodes[place]
    low, high, size = extent(tape.values[place, : tape.rows])
    way = draw_below(machine.stream, 4 + (low > 0))
    least = min(abs(low), abs(high)) + FIRST_SHARE * size
    if way < 2:
        graft = linear_of(table, here, 1.0, FIRST_SHARE * least)
    elif way < 4:
        one = leaf_of(table, NUMBER, 1.0)
        below = linear_of(table, node_of(table, DIV, one, here), 1.0, FIRST_SHARE / max(-low, high))
        graft = node_of(table, DIV, one, below)
    else:
        inside = linear_of(table, node_of(table, MUL, here, here), 1.0, FIRST_SHARE * least * least)
        graft = node_of(table, SQRT, inside, NONE)
    return _graft(machine, pool, place, linear_of(table, graft, 1.001, 0.0), graft)


@kernel
def _error_with(pool: RegressionPool, place: int, values: Floats, factor: float, offset: float) -> float:
    """The squared error, to first order, with a line of these values at the place."""
    tape = pool.tape
    row = pool.first_operand[: pool.tape.rows]
    roots = pool.tuner.roots
    here = tape.values[place]
    gradients = tape.gradients[place]
    for i in range(len(row)):
        row[i] = pool.goal[i] - roots[i] * gradients[i] * (factor * values[i] + offset - here[i])
    remove_basis(pool, row)
    return dot(row, row)


@callback
def prune(machine: MachineState, pool: RegressionPool, _argument: int) -> int:
    """Under the cursor, replace the part that matters least per node by its mean or by a line of an argument."""
    tape = pool.tape
    table = tape.table
    first = differentiate(machine, pool)
    if first < 0:
        return FAILED
    _aim(pool, first, False, False, False)
    error = dot(pool.goal[: tape.rows], pool.goal)
    ones = pool.second_operand
    for i in range(tape.rows):
        ones[i] = 1.0
    least = math.inf
    chosen = -1
    substitute = SPARE
    best_factor = 1.0
    best_offset = 0.0
    for place in range(first, end_of(tape, first)):
        for side in range(-1, 3):
            if side >= 0:
                other = tape.arguments[place, side]
            else:
                other = SPARE
            code = tape.codes[place]
            if code == NUMBER:
                continue
            if side >= 0 and (other == SPARE or tape.codes[other] == NUMBER):
                continue
            values = tape.values[other] if side >= 0 else ones
            factor = 1.0
            offset = 0.0
            if side < 0 and not has(table, NUMBER):
                continue
            if side < 0 or (code > DIV and has(table, NUMBER) and not is_exponent(tape, other)):
                factor, offset = _matching_line(pool, place, values, side >= 0 and code != IF)
            if code == SUB and side == 1:
                factor *= -1
            saved = size_of(table.store, tape.nodes[place]) - size_of(table.store, tape.nodes[other])
            added_error = _error_with(pool, place, values, factor, offset) - error
            loss = added_error / (saved + (code >= FIRST_COLUMN))
            # Chance lets the same parent have different children.
            loss *= 0.1 + draw_fraction(machine.stream)
            machine.probes += 1
            if loss < least:
                least = loss
                chosen = place
                substitute = other
                best_factor = factor
                best_offset = offset
    if chosen >= 0:
        node = linear_of(table, tape.nodes[substitute], best_factor, best_offset)
        if substitute == SPARE:
            node = leaf_of(table, NUMBER, best_factor)
        if record(tape, with_subtree(tape, chosen, node)):
            give(machine, 1, tape.nodes[first], frame_of(machine, 0), sources_of(machine, 0))
    return 0
