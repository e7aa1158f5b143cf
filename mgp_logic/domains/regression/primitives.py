"""Goal-directed primitives for tables of numbers.

The slope of the root in the value at the cursor says, to first order, on which rows that position matters
and what it should be there. All of them look only at the generation's probe rows.
"""

import math
from collections.abc import Iterator

from mgp_logic.compiled.arrays import Floats
from mgp_logic.compiled.kernel import callback, kernel, vector_kernel
from mgp_logic.compiled.random import draw_below
from mgp_logic.domains.regression.evaluator import RegressionEvaluator
from mgp_logic.domains.regression.functions import ADD, DIV, FIRST_COLUMN, MUL, NUMBER
from mgp_logic.domains.regression.least_squares import DEPENDENT, dot, scale, solve
from mgp_logic.domains.regression.pool import Pool, refill
from mgp_logic.domains.regression.tape import SPARE, backward, fit_constants, misfit, rebuild, record
from mgp_logic.errors import InputError
from mgp_logic.logic.rules import Rules
from mgp_logic.operators.cursors import (
    ROOT,
    MachineState,
    focus_of,
    frame_of,
    give,
    sources_of,
    trace_path,
    whole_tree,
)
from mgp_logic.operators.outcomes import FAILED
from mgp_logic.operators.vocabulary import Expansion, Primitive, Target, plugin
from mgp_logic.terms.store import make_leaf, make_pair, size_of
from mgp_logic.terms.term import Term

PROBES = 48
TUNING_TRIES = 3
# What a candidate's gain is divided by, for each of its nodes.
SIZE_DISCOUNT = 0.03
_REPLACE, _ANY = -1, -2
# Rows of `Pool.work`. The model is a*(rest + weight*x) + b, for the value x that is to be grafted.
_ONE, _WEIGHT, _REST, _TERM, _GOAL, _UNIT_WEIGHT, _UNIT_REST, _MISS = range(8)


@kernel
def _study(machine: MachineState, pool: Pool) -> int:
    """Fill the tape with the argument's values and slopes. Returns the cursor's place, or -1."""
    tape = pool.tape
    if not record(tape, whole_tree(machine, 0)[0]) or misfit(tape) == math.inf:
        return -1
    backward(tape, tape.stop - tape.start)
    place = 0
    for index in range(trace_path(machine, frame_of(machine, 0), machine.scratch)):
        place = tape.arguments[place, machine.frames[machine.scratch[index]]["place"]]
    return place


@kernel
def _centre(source: Floats, ones: Floats, out: Floats) -> None:
    mean = dot(source, ones) / len(source)
    for i in range(len(source)):
        out[i] = source[i] - mean


@kernel
def _remove(unit: Floats, row: Floats) -> None:
    part = dot(row, unit)
    for i in range(len(row)):
        row[i] -= part * unit[i]


@kernel
def _normalise(row: Floats, original: Floats) -> None:
    length = dot(row, row)
    factor = 1 / math.sqrt(length) if length > DEPENDENT * dot(original, original) else 0.0
    for i in range(len(row)):
        row[i] *= factor


@vector_kernel
def _gain(values: Floats, weight: Floats, first: Floats, second: Floats, miss: Floats) -> float:
    """The squared error that `weight * values` removes, beside a constant and two orthonormal rows."""
    total = squares = along_first = along_second = along_miss = 0.0
    for i in range(len(miss)):
        term = weight[i] * values[i]
        total += term
        squares += term * term
        along_first += term * first[i]
        along_second += term * second[i]
        along_miss += term * miss[i]
    own = squares - total * total / len(miss) - along_first * along_first - along_second * along_second
    return along_miss * along_miss / own if own > 1e-11 * squares else 0.0


@kernel
def _best_candidate(machine: MachineState, pool: Pool, count: int, with_offset: bool) -> int:
    """Of the inputs and a run of other pool terms, the one that explains most of the goal; or -1."""
    work = pool.work
    first, second, miss = work[_UNIT_WEIGHT, :count], work[_UNIT_REST, :count], work[_MISS, :count]
    _centre(work[_WEIGHT, :count], work[_ONE], first)
    if not with_offset:
        for i in range(count):
            first[i] = 0
    _normalise(first, work[_WEIGHT, :count])
    _centre(work[_REST, :count], work[_ONE], second)
    _remove(first, second)
    _normalise(second, work[_REST, :count])
    _centre(work[_GOAL, :count], work[_ONE], miss)
    _remove(first, miss)
    _remove(second, miss)
    others = pool.count - pool.leaf_count
    best, best_gain, start = -1, 0.0, draw_below(machine.stream, max(others, 1))
    probes = pool.leaf_count + min(PROBES, others)
    for probe in range(probes):
        index = probe if probe < pool.leaf_count else pool.leaf_count + (start + probe) % others
        gain = _gain(pool.values[index], work[_WEIGHT], first, second, miss)
        gain /= 1 + SIZE_DISCOUNT * size_of(pool.tape.store, pool.nodes[index])
        if gain > best_gain:
            best, best_gain = index, gain
    machine.probes += probes
    return best


@kernel
def _coefficients(pool: Pool, best: int, count: int, with_offset: bool) -> tuple[float, float]:
    """The factor and offset for a pool term. Where the outer scaling can stand in for one, it is 1 or 0."""
    tape, work, products, steps = pool.tape, pool.work, pool.tape.products, pool.tape.steps
    for i in range(count):
        work[_TERM, i] = work[_WEIGHT, i] * pool.values[best, i]
    for row in range(_GOAL + 1):
        unused = (row == _WEIGHT and not with_offset) or (row in (_ONE, _REST) and not tape.scaling)
        for column in range(row, _GOAL + 1):
            products[row, column] = 0.0 if unused else dot(work[row, :count], work[column])
    solve(products, _GOAL, _GOAL, 0.0, steps)
    return steps[_TERM] / (1 + steps[_REST]), steps[_WEIGHT] / (1 + steps[_REST])


@callback
def _graft_fit(machine: MachineState, pool: Pool, code: int) -> int:
    """Put `factor*term + offset` in place of the subtree at the cursor, or join it to that by `code`."""
    tape, work, store, symbols = pool.tape, pool.work, machine.store, pool.symbols
    if not pool.count:
        # Outside a run, no generation has filled the pool.
        refill(pool, machine.parents, machine.stream)
    if code == _ANY:
        code = (ADD, ADD, MUL, DIV)[draw_below(machine.stream, 4)]
    place, count = _study(machine, pool), tape.stop - tape.start
    if place < 0 or (code >= 0 and symbols[code] < 0):
        return FAILED
    root, here, slopes, target = (
        tape.values[0],
        tape.values[place],
        tape.slopes[place],
        tape.target[tape.start :],
    )
    outer = tape.slope if tape.slope else 1.0
    for i in range(count):
        # A join starts from its neutral element, 0 or 1, and is then a replacement of that.
        weight = slopes[i] * (here[i] if code == MUL else -here[i] if code == DIV else 1.0)
        rest = root[i] - weight * (here[i] if code == _REPLACE else 0.0 if code == ADD else 1.0)
        work[_ONE, i], work[_WEIGHT, i], work[_REST, i] = 1.0, weight, rest
        work[_GOAL, i] = (target[i] - tape.intercept) / outer - rest
    best = _best_candidate(machine, pool, count, code != ADD)
    if best < 0:
        return FAILED
    graft, (factor, offset) = pool.nodes[best], _coefficients(pool, best, count, code != ADD)
    if not abs(factor) + abs(offset) < math.inf:
        return FAILED
    if place == 0 and tape.scaling and code != ADD and code != DIV:
        factor, offset = 1.0, offset / factor if code == MUL and factor else 0.0
    if symbols[NUMBER] >= 0 and symbols[MUL] >= 0 and factor != 1:
        graft = make_pair(store, symbols[MUL], make_leaf(store, symbols[NUMBER], factor), graft)
    if symbols[NUMBER] >= 0 and symbols[ADD] >= 0 and offset != 0:
        graft = make_pair(store, symbols[ADD], graft, make_leaf(store, symbols[NUMBER], offset))
    if code != _REPLACE:
        graft = make_pair(store, symbols[code], focus_of(machine, 0), graft)
    give(machine, 1, graft, frame_of(machine, 0), sources_of(machine, 0))
    return 0


@callback
def _simplify(machine: MachineState, pool: Pool, _argument: int) -> int:
    """Under the cursor, replace the part that matters least per node by its mean or by an argument."""
    tape, store = pool.tape, machine.store
    first, count = _study(machine, pool), tape.stop - tape.start
    if first < 0:
        return FAILED
    changed, target = pool.work[_TERM, :count], tape.target[tape.start :]
    error = scale(tape.values[0, :count], target, tape.scaling)[2]
    least, chosen, substitute, mean = math.inf, -1, SPARE, 0.0
    for place in range(first, first + size_of(store, tape.nodes[first])):
        if tape.codes[place] >= NUMBER:
            continue
        here, slopes, root = tape.values[place], tape.slopes[place], tape.values[0]
        average = dot(here[:count], tape.ones) / count
        for i in range(count):
            tape.values[SPARE, i] = average
        for side in range(3):
            other = tape.arguments[place, side] if side < 2 else SPARE
            if other == SPARE and (side < 2 or pool.symbols[NUMBER] < 0):
                continue
            for i in range(count):
                changed[i] = root[i] + slopes[i] * (tape.values[other, i] - here[i])
            saved = size_of(store, tape.nodes[place]) - max(size_of(store, tape.nodes[other]), 1)
            loss = (scale(changed, target, tape.scaling)[2] - error) / saved
            machine.probes += 1
            if loss < least:
                least, chosen, substitute, mean = loss, place, other, average
    if chosen >= 0:
        is_mean = substitute == SPARE
        tape.nodes[chosen] = (
            make_leaf(store, pool.symbols[NUMBER], mean) if is_mean else tape.nodes[substitute]
        )
        tape.codes[chosen] = FIRST_COLUMN
        rebuild(tape)
        give(machine, 1, tape.nodes[first], frame_of(machine, 0), sources_of(machine, 0))
    return 0


@callback
def _tune(machine: MachineState, pool: Pool, _argument: int) -> int:
    tree, sources = whole_tree(machine, 0)
    if record(pool.tape, tree):
        fit_constants(pool.tape, TUNING_TRIES, 1e-3)
        machine.probes += TUNING_TRIES
        tree = rebuild(pool.tape)
    give(machine, 1, tree, ROOT, sources)
    return 0


def _pool_of(target: Target) -> Pool:
    if not isinstance(target.evaluator, RegressionEvaluator):
        raise InputError("'tune' and 'add_term' fit numbers to a numeric table; use a grammar without them")
    return target.evaluator.pool(target.grammar)


def _yielding(name: str, parameters: str, kept: str) -> Primitive:
    return Primitive(name, len(parameters), lambda _: Expansion(parameters=list(parameters), body=Term(kept)))


def primitives(_: Rules) -> Iterator[Primitive]:
    # The rest of the grammar `semantic` has no meaning for numbers, and changes nothing.
    yield from (
        _yielding(name, "x", "x") for name in ("seek", "fit_pair", "fit_xor", "cover", "guard", "tidy")
    )
    yield from (
        _yielding(name, "xy", kept) for name, kept in (("fit_from", "y"), ("best_gate", "x"), ("merge", "x"))
    )
    yield Primitive("fit", 1, lambda target: plugin(_graft_fit, _pool_of(target), _REPLACE))
    yield Primitive("patch", 1, lambda target: plugin(_graft_fit, _pool_of(target), _ANY))
    yield Primitive("simplify", 1, lambda target: plugin(_simplify, _pool_of(target)))
    yield Primitive("tune", 1, lambda target: plugin(_tune, _pool_of(target)))
    yield Primitive("add_term", 1, lambda target: plugin(_graft_fit, _pool_of(target), ADD))
