"""A primitive that writes a function of the target as a polynomial, or as a ratio of two.

Small steps do not lead to a long sum under a root or in a denominator, since curves with many constants mimic it
better than its own first terms do. But all its coefficients are one linear fit. The polynomials' variables are
*atoms*: the inputs, and functions that the parent has or that wrap the subtree at its cursor.
"""

import math

import numpy as np

from mgp_logic.compiled.arrays import Flags, Floats, FloatTable, Ints
from mgp_logic.compiled.kernel import callback, kernel
from mgp_logic.compiled.random import Stream, draw_below
from mgp_logic.compiled.struct import Struct
from mgp_logic.domains.regression.functions import (
    ADD,
    ASIN,
    COS,
    DIV,
    EXP,
    FIRST_COLUMN,
    LOG,
    MUL,
    NEG,
    NUMBER,
    POW,
    SIN,
    SQRT,
    SQUARE,
)
from mgp_logic.domains.regression.numerics.least_squares import dot
from mgp_logic.domains.regression.numerics.products import power_of
from mgp_logic.domains.regression.numerics.table import apply, has, leaf_of, node_of
from mgp_logic.domains.regression.numerics.tape import PADDED, Tape, end_of, forward, is_origin, rebuild
from mgp_logic.domains.regression.search.pool import RegressionPool
from mgp_logic.domains.regression.search.probing import differentiate
from mgp_logic.operators.cursors import ROOT, MachineState, give, sources_of
from mgp_logic.operators.outcomes import FAILED
from mgp_logic.terms.store import NONE, size_of

MAX_ATOMS = 12
MAX_COLUMNS = 96
MAX_ROWS = 112
SPARE_ROWS = 2
MAX_DEGREE = 10
MAX_TERMS = 16
MAX_ARGUMENT = 7  # nodes
WRAPPERS = (COS, COS, COS, SIN, SIN, EXP, LOG, SQRT)
# Each is a function of the target, and the one that undoes it. The target itself comes first.
TRANSFORMS = ((NUMBER, NUMBER), (SQUARE, SQRT), (EXP, LOG), (LOG, EXP), (SIN, ASIN))
POLYNOMIAL, WITHOUT_PRODUCTS, RATIO = range(3)
# A column depends on the others if it keeps this much less of its length than any before it did. Where that
# share only dwindles, the polynomials are mimicking a smooth curve.
SUDDEN_DROP = 1e-5
LEAST_SHARE = 1e-8


class Relations(Struct):
    pool: RegressionPool
    rows: int
    is_used: Flags  # per input: whether it is an atom
    factor: int  # the parent's powers of inputs, by which the target is divided; or -1
    targets: FloatTable  # per transform, and then their reciprocals

    atom_count: int
    atoms: Ints
    atom_values: FloatTable

    # Each monomial is an earlier one times an atom.
    monomial_count: int
    earlier: Ints
    last_atoms: Ints
    monomial_values: FloatTable

    # The columns so far, each a monomial or its product with the target, made orthonormal.
    count: int
    monomials: Ints
    has_target: Flags
    lengths: Floats
    basis: FloatTable
    parts: FloatTable  # of each column along the basis
    least_share: float
    target_shares: Floats  # what the last degree left of each
    coefficients: Floats

    def __init__(self, pool: RegressionPool):
        self.pool = pool
        self.rows = min(pool.tape.rows, MAX_ROWS)
        room = MAX_COLUMNS + 1
        self.is_used = np.zeros(len(pool.tape.table.columns), np.bool_)
        self.targets = np.zeros((2 * len(TRANSFORMS), PADDED))
        self.target_shares = np.zeros(len(self.targets))
        self.atoms = np.zeros(MAX_ATOMS, np.int32)
        self.atom_values = np.zeros((MAX_ATOMS, PADDED))
        self.earlier, self.last_atoms, self.monomials = np.zeros((3, room), np.int32)
        self.monomial_values, self.basis = np.zeros((2, room, MAX_ROWS))
        self.has_target = np.zeros(room, np.bool_)
        self.lengths, self.coefficients = np.zeros((2, room))
        self.parts = np.zeros((room, room))


@kernel
def _add_atom(relations: Relations, node: int, code: int, values: Floats) -> None:
    """It is the function `code` of a node with these values, or the node itself for `NUMBER`."""
    if relations.atom_count == MAX_ATOMS:
        return
    table = relations.pool.tape.table
    out = relations.atom_values[relations.atom_count, : relations.rows]
    for i in range(len(out)):
        out[i] = values[i]
    if code != NUMBER:
        node = node_of(table, code, node, NONE)
        apply(table, code, values, values, values, out)
    if node and dot(out, out) < math.inf:
        relations.atoms[relations.atom_count] = node
        relations.atom_count += 1


@kernel
def _input_power(tape: Tape, place: int) -> bool:
    code = tape.codes[place]
    is_power = SQUARE <= code <= SQRT or (code == POW and tape.codes[place + 2] == NUMBER)
    return bool(tape.codes[place + is_power] >= FIRST_COLUMN)


@kernel
def _take_factor(relations: Relations, place: int, divides: bool) -> None:
    tape = relations.pool.tape
    table = tape.table
    target = relations.targets[0, : relations.rows]
    apply(table, MUL if divides else DIV, target, tape.values[place], target, target)
    if relations.factor < 0:
        relations.factor = leaf_of(table, NUMBER, 1.0)
    relations.factor = node_of(table, DIV if divides else MUL, relations.factor, tape.nodes[place])


@kernel
def _choose_atoms(relations: Relations, stream: Stream, cursor: int) -> None:
    """A law's inner constants are mostly round, and only those can be exact already. So all are rounded."""
    tape = relations.pool.tape
    table = tape.table
    for place in range(tape.length):
        if not is_origin(tape, place):
            tape.numbers[place] = np.rint(2 * tape.numbers[place]) / 2 or np.sign(tape.numbers[place])
    forward(tape, 0)
    rebuild(tape)
    while size_of(table.store, tape.nodes[cursor]) > MAX_ARGUMENT:
        cursor += 1 + draw_below(stream, end_of(tape, cursor) - cursor - 1)
    wraps = draw_below(stream, 3) > 0 and tape.codes[cursor] != NUMBER
    takes_factors = draw_below(stream, 2) > 0
    takes_absent = draw_below(stream, 2) > 0
    relations.is_used[:] = takes_absent
    for place in range(tape.length):
        if tape.codes[place] >= FIRST_COLUMN:
            relations.is_used[tape.codes[place] - FIRST_COLUMN] = False
    relations.atom_count = 0
    relations.factor = -1
    for i in range(relations.rows):
        relations.targets[0, i] = table.fit.target[i] * table.fit.unit
    # The sign of each place's exponent in the root's product, or 0 outside it.
    signs = tape.lows
    signs[0] = takes_factors
    place = 0
    while place < tape.length:
        code = tape.codes[place]
        if place:
            above = tape.codes[tape.parents[place]]
            signs[place] = signs[tape.parents[place]] * (above == MUL or above == DIV or above == NEG)  # noqa: SIM109
            if above == DIV and place > tape.parents[place] + 1:
                signs[place] *= -1
        following = end_of(tape, place)
        if wraps and tape.nodes[place] == tape.nodes[cursor]:
            pass
        elif signs[place] and _input_power(tape, place):
            _take_factor(relations, place, signs[place] < 0)
        elif EXP <= code <= COS and following - place <= MAX_ARGUMENT + 1 and draw_below(stream, 3):
            _add_atom(relations, tape.nodes[place], NUMBER, tape.values[place])
        else:
            if code >= FIRST_COLUMN:
                relations.is_used[code - FIRST_COLUMN] = True
            following = place + 1
        place = following
    if wraps:
        _add_atom(
            relations, tape.nodes[cursor], WRAPPERS[draw_below(stream, len(WRAPPERS))], tape.values[cursor]
        )
    uses_all = len(relations.is_used) < 3 and draw_below(stream, 2) > 0
    for column in range(len(relations.is_used)):
        if relations.is_used[column] or uses_all:
            _add_atom(relations, leaf_of(table, FIRST_COLUMN + column, 0.0), NUMBER, table.columns[column])


@kernel
def _fill_targets(relations: Relations) -> None:
    table = relations.pool.tape.table
    plain = relations.targets[0]
    for index in range(len(TRANSFORMS)):
        out = relations.targets[index, : relations.rows]
        if index:
            apply(table, TRANSFORMS[index][0], plain, plain, plain, out)
        for i in range(len(out)):
            relations.targets[len(TRANSFORMS) + index, i] = 1 / out[i]


@kernel
def _depends(relations: Relations, monomial: int, target: int) -> bool:
    """Put the monomial after the columns so far, times a target unless that is -1. Is it a sum of theirs?"""
    count = relations.count
    row = relations.basis[count, : relations.rows]
    parts = relations.parts[count]
    for i in range(len(row)):
        row[i] = relations.monomial_values[monomial, i] * (
            relations.targets[target, i] if target >= 0 else 1.0
        )
    length = math.sqrt(dot(row, row))
    relations.monomials[count] = monomial
    relations.has_target[count] = target >= 0
    relations.lengths[count] = length
    parts[: count + 1] = 0.0
    if not 0 < length < math.inf:
        return False
    # The second pass removes what rounding left of the first.
    for _ in range(2):
        for column in range(count):
            unit = relations.basis[column]
            part = dot(row, unit)
            parts[column] += part / length
            for i in range(len(row)):
                row[i] -= part * unit[i]
    left = math.sqrt(dot(row, row))
    parts[count] = left / length
    for i in range(len(row)):
        row[i] /= left
    return bool(parts[count] < max(SUDDEN_DROP * relations.least_share, 1e-13))


@kernel
def _keep(relations: Relations) -> bool:
    """Keep the last column. Returns whether there is room for another."""
    relations.least_share = min(relations.least_share, relations.parts[relations.count, relations.count])
    relations.count += 1
    has_room = relations.count < min(MAX_COLUMNS, relations.rows - SPARE_ROWS)
    return has_room and relations.least_share > LEAST_SHARE


@kernel
def _side(relations: Relations, has_target: bool, scale: float) -> int:
    """The terms of the relation that have the target, or the others, as a sum."""
    table = relations.pool.tape.table
    total = NONE
    for column in range(relations.count + 1):
        if relations.coefficients[column] and relations.has_target[column] == has_target:
            term = leaf_of(table, NUMBER, scale * relations.coefficients[column] / relations.lengths[column])
            monomial = relations.monomials[column]
            while monomial:
                atom = relations.last_atoms[monomial]
                power = 0
                while monomial and relations.last_atoms[monomial] == atom:
                    monomial = relations.earlier[monomial]
                    power += 1
                term = node_of(table, MUL, term, power_of(table, relations.atoms[atom], float(power)))
            total = node_of(table, ADD, total, term) if total else term
    return total


@kernel
def _solved_for(relations: Relations, target: int) -> int:
    """The formula that the last column's dependence gives. `NONE` if it has many terms, or lacks the target."""
    table = relations.pool.tape.table
    count = relations.count
    coefficients = relations.coefficients
    coefficients[count] = -1.0
    for column in range(count - 1, -1, -1):
        total = relations.parts[count, column]
        for later in range(column + 1, count):
            total -= relations.parts[later, column] * coefficients[later]
        coefficients[column] = total / relations.parts[column, column]
    rounding = 30 * max(relations.parts[count, count], 1e-15) / relations.least_share
    terms = 0
    has_target = relations.has_target[count]
    for column in range(count):
        coefficients[column] *= abs(coefficients[column]) > rounding
        terms += coefficients[column] != 0
        has_target |= coefficients[column] != 0 and relations.has_target[column]
    if terms > MAX_TERMS or not has_target:
        return NONE
    above = _side(relations, False, relations.lengths[count])
    below = _side(relations, True, -relations.lengths[count])
    if target < len(TRANSFORMS):
        formula = node_of(table, DIV, above, below)
    else:
        formula = node_of(table, DIV, below, above)
    inverse = TRANSFORMS[target % len(TRANSFORMS)][1]
    if inverse != NUMBER:
        formula = node_of(table, inverse, formula, NONE)
    if relations.factor < 0:
        return formula
    return node_of(table, MUL, relations.factor, formula)


@kernel
def _add_degree(relations: Relations, start: int, end: int, kind: int, target: int) -> int:
    """Add the monomials one degree above those from `start` to `end`. Returns a formula, `NONE`, or -1 to go on."""
    for earlier in range(start, end):
        first = relations.last_atoms[earlier]
        last = first + 1 if earlier and kind == WITHOUT_PRODUCTS else relations.atom_count
        for atom in range(first, last):
            monomial = relations.monomial_count
            relations.earlier[monomial] = earlier
            relations.last_atoms[monomial] = atom
            for i in range(relations.rows):
                value = relations.monomial_values[earlier, i] * relations.atom_values[atom, i]
                relations.monomial_values[monomial, i] = value
            if _depends(relations, monomial, -1):
                formula = _solved_for(relations, target)
                if formula:
                    return formula
                # The atoms depend on each other, as a square of 0 and 1 does on itself.
                continue
            relations.monomial_count += 1
            if not _keep(relations):
                return NONE
    return -1


@kernel
def _relation(relations: Relations, kind: int, target: int) -> int:
    """Columns come by degree, so the first dependence is the simplest. A ratio is sought for one target only."""
    relations.monomial_values[0, :] = 1.0
    relations.monomial_count = 1
    relations.count = 0
    relations.least_share = 1.0
    relations.target_shares[:] = 1.0
    _depends(relations, 0, -1)
    _keep(relations)
    start = 0
    formula = -1
    for _ in range(MAX_DEGREE + 1):
        end = relations.monomial_count
        if kind == RATIO:
            for monomial in range(start, end * (formula < 0)):
                if _depends(relations, monomial, target):
                    return _solved_for(relations, target)
                if not _keep(relations):
                    return NONE
        else:
            for each in range(len(relations.targets)):
                depends = _depends(relations, 0, each)
                share = relations.parts[relations.count, relations.count]
                if depends and share < SUDDEN_DROP * relations.target_shares[each]:
                    return _solved_for(relations, each)
                relations.target_shares[each] = share
        if formula == NONE:
            break
        formula = _add_degree(relations, start, end, kind, target)
        if formula > 0:
            return formula
        start = end
    return NONE


@callback
def relate(machine: MachineState, relations: Relations, _argument: int) -> int:
    table = relations.pool.tape.table
    cursor = differentiate(machine, relations.pool)
    if cursor < 0 or not (has(table, ADD) and has(table, MUL) and has(table, DIV) and has(table, NUMBER)):
        return FAILED
    _choose_atoms(relations, machine.stream, cursor)
    _fill_targets(relations)
    kind = (POLYNOMIAL, POLYNOMIAL, WITHOUT_PRODUCTS, RATIO, RATIO)[draw_below(machine.stream, 5)]
    target = max(draw_below(machine.stream, 2 * len(TRANSFORMS)) - len(TRANSFORMS), 0)
    formula = _relation(relations, kind, target)
    machine.probes += 1 + relations.count // 4
    give(machine, 1, formula, ROOT, sources_of(machine, 0))
    return 0 if formula else FAILED
