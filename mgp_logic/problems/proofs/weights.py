"""How heavy a theorem or a subgoal is. The lighter, the fitter."""

import math

import numpy as np

from mgp_logic.compiled.bits import mix
from mgp_logic.compiled.kernel import kernel
from mgp_logic.logic.unification import IMPLIES, NOT, code_at, length_of, variables_in
from mgp_logic.problems.proofs.state import Search
from mgp_logic.terms.store import NONE, size_of

MOST_STEPS = 100_000


@kernel
def discounted_length(search: Search, formula: int, as_hint: bool) -> int:
    """The length, with hinted shapes counting for less. With `as_hint`, its own shapes become hints."""
    shapes, spans, lengths, top = search.shapes, search.spans, search.counts, 0
    for position in range(formula + length_of(search.formulas, formula) - 1, formula - 1, -1):
        code = code_at(search.formulas, position)
        if code <= IMPLIES:
            top -= 1
            shape = mix(shapes[top] * np.uint64(3) + shapes[top - 1])
            span, length = spans[top] + spans[top - 1] + 1, lengths[top] + lengths[top - 1] + 10
        elif code == NOT:
            shape, span, length = (
                shapes[top - 1] + np.uint64(0x51ED27),
                spans[top - 1] + 1,
                lengths[top - 1] + int(search.tune[9]),
            )
        else:
            top += 1
            shape, span, length = np.uint64(1), 1, 10
        if span >= search.tune[3]:
            slot = shape & np.uint64(len(search.hints) - 1)
            if as_hint:
                search.hints[slot] = True
            if search.hints[slot]:
                length = min(length, int(10 * search.tune[3] + (span - search.tune[3]) * search.tune[4]))
        shapes[top - 1], spans[top - 1], lengths[top - 1] = shape, span, length
    return int(lengths[0])


@kernel
def padding(search: Search, formula: int) -> tuple[int, int, int]:
    """Counts of what lengthens a formula to no purpose, judged on 64 rows of its truth table.

    They are: leaves whose value never matters, largest proper subformulas that are constant, and
    negations of negations.
    """
    formulas, values, cares = search.formulas, search.values, search.cares
    length = length_of(formulas, formula)
    for at in range(length - 1, -1, -1):
        code = code_at(formulas, formula + at)
        if code <= IMPLIES:
            values[at] = ~values[at + 1] | values[at + IMPLIES - code]
        elif code == NOT:
            values[at] = ~values[at + 1]
        else:
            values[at] = search.columns[code & 63]
    idle = constant = doubled = 0
    cares[0] = ~np.uint64(0)
    for at in range(length):
        code = code_at(formulas, formula + at)
        if code <= IMPLIES:
            right = at + IMPLIES - code
            cares[at + 1], cares[right] = cares[at] & ~values[right], cares[at] & values[at + 1]
            constant += at > 0 and values[at] + np.uint64(1) <= np.uint64(1)
        elif code == NOT:
            cares[at + 1] = cares[at]
            doubled += code_at(formulas, formula + at + 1) == NOT
        else:
            idle += cares[at] == 0
    return idle, constant, doubled


@kernel
def theorem_weights(search: Search, node: int) -> tuple[float, float, float]:
    formula, t, steps = search.theorems[node], search.tune, size_of(search.store, node)
    idle, constant, doubled = padding(search, formula)
    shape = 0.1 * discounted_length(search, formula, False) + t[1] * idle + t[13] * constant + t[14] * doubled
    as_theorem = min(shape + t[0] * steps, t[15] + t[19] * steps + t[20] * shape)
    as_lemma = shape + t[24] * steps
    values, formulas = search.values, search.formulas
    if code_at(formulas, formula) <= IMPLIES:
        right = IMPLIES - code_at(formulas, formula)
        if values[1] == values[right]:
            as_lemma -= t[22]
        elif (
            code_at(formulas, formula + right) <= IMPLIES
            and values[1] & values[right + 1] == values[right + IMPLIES - code_at(formulas, formula + right)]
        ):
            as_lemma -= t[23]
    return as_theorem, as_lemma, min(as_theorem, as_lemma + t[25])


@kernel
def subgoal_weight(search: Search, node: int) -> float:
    formulas, formula, spent, t = (
        search.formulas,
        search.theorems[node],
        size_of(search.store, node),
        search.tune,
    )
    idle, constant, doubled = padding(search, formula)
    weight = (
        math.sqrt((length_of(formulas, formula) + t[16] * idle) ** 2 + search.waiting[node])
        + t[5] * variables_in(formulas, formula)
        + t[17] * constant
        + t[18] * doubled
    )
    best = search.best[search.goals[node]]
    if best == NONE:
        return float(weight + search.tune[6] * spent)
    slack = size_of(search.store, best) - spent
    return float(weight + search.tune[7] * math.log(MOST_STEPS / max(slack, 1)))


@kernel
def add_hints(search: Search, formula: int) -> None:
    discounted_length(search, formula, True)
