"""How heavy a theorem or a subgoal is, in symbols. The lighter, the fitter.

The constants were tuned on theorems of Principia Mathematica.
"""

import math

import numpy as np

from mgp_logic.compiled.arrays import Word
from mgp_logic.compiled.bits import mix
from mgp_logic.compiled.kernel import inlined, kernel
from mgp_logic.domains.proofs.search.state import Search
from mgp_logic.domains.proofs.search.unification import IMPLIES, NOT, code_at, length_of, variables_in
from mgp_logic.terms.store import NONE, size_of

MOST_STEPS = 100_000
# A hint is a subformula of a goal, up to the names of its atoms. Smaller ones would be everywhere.
_SMALLEST_HINT = 5
_IDLE_LEAF, _CONSTANT_PART, _DOUBLE_NEGATION = 3.0, 4.0, 1.5
_SUBGOAL_VARIABLE = 5.0
# What a step weighs on the way to a goal's first proof.
SEEKING_STEP = 0.02


@inlined
def _is_constant(value: Word) -> bool:
    return bool(value + np.uint64(1) <= np.uint64(1))


@kernel
def survey(search: Search, formula: int) -> tuple[int, int, int]:
    """Fill in each place's `spans`, its `values` on 64 rows, and in `cares` the rows on which it matters.

    Return the counts of what pads a formula out: leaves that never matter, implications within it that are
    constant, and negations of negations.
    """
    formulas, values, cares, spans = search.formulas, search.values, search.cares, search.spans
    length = length_of(formulas, formula)
    for at in range(length - 1, -1, -1):
        code = code_at(formulas, formula + at)
        if code <= IMPLIES:
            right = at + IMPLIES - code
            values[at], spans[at] = ~values[at + 1] | values[right], right - at + spans[right]
        elif code == NOT:
            values[at], spans[at] = ~values[at + 1], spans[at + 1] + 1
        else:
            values[at], spans[at] = search.columns[code & 63], 1
    idle = constant = doubled = 0
    cares[0] = ~np.uint64(0)
    for at in range(length):
        code = code_at(formulas, formula + at)
        if code <= IMPLIES:
            right = at + IMPLIES - code
            cares[at + 1], cares[right] = cares[at] & ~values[right], cares[at] & values[at + 1]
            constant += at > 0 and _is_constant(values[at])
        elif code == NOT:
            cares[at + 1] = cares[at]
            doubled += code_at(formulas, formula + at + 1) == NOT
        else:
            idle += cares[at] == 0
    return idle, constant, doubled


@inlined
def _hinted(search: Search, key: Word, as_hint: bool) -> bool:
    slot = key & np.uint64(len(search.hints) - 1)
    if as_hint:
        search.hints[slot] = key
    return bool(search.hints[slot] == key)


@inlined
def _pattern(search: Search, start: int, span: int) -> Word:
    """A hash of which leaves are equal, whatever their names."""
    lasts, pattern = search.lasts, np.uint64(1)
    for position in range(start, start + span):
        code = code_at(search.formulas, position)
        if code > IMPLIES and code != NOT:
            search.clock += 1
            since = search.clock - lasts[code & 255]
            pattern = pattern * np.uint64(0x9E3779B97F4A7C15) + np.uint64(since if since <= span else 0)
            lasts[code & 255] = search.clock
    search.clock += search.formulas.longest
    return mix(pattern)


@kernel
def weigh_formula(search: Search, formula: int, as_hint: bool) -> float:
    """Its length and its padding, in which a hint counts for little. With `as_hint`, its parts become hints."""
    formulas, shapes, weights = search.formulas, search.shapes, search.part_weights
    idle, hinted = survey(search, formula)[0], False
    for at in range(length_of(formulas, formula) - 1, -1, -1):
        code, span, constant = code_at(formulas, formula + at), search.spans[at], False
        if code <= IMPLIES:
            right, constant = at + IMPLIES - code, _is_constant(search.values[at])
            shape = mix(shapes[at + 1] * np.uint64(3) + shapes[right])
            weight = 1 + weights[at + 1] + weights[right] + _CONSTANT_PART * (constant and at > 0)
        elif code == NOT:
            shape = mix(shapes[at + 1] + np.uint64(1))
            weight = 1 + weights[at + 1] + _DOUBLE_NEGATION * (code_at(formulas, formula + at + 1) == NOT)
        else:
            shape, weight = np.uint64(1), 1.0
        # The shape alone rules out most, and is at hand.
        hinted = span >= _SMALLEST_HINT and _hinted(search, shape, as_hint)
        hinted = hinted and _hinted(search, shape + _pattern(search, formula + at, span), as_hint)
        if hinted:
            weight = min(weight, 3 + span / 20 if constant else 4 + span / 5)
        shapes[at], weights[at] = shape, weight
    return float(weights[0] + _IDLE_LEAF * idle * (not hinted))


@kernel
def theorem_weights(search: Search, node: int) -> tuple[float, float, float]:
    """A proof's weight among the theorems, among the lemmas, and in the library, which serves both.

    Among the theorems a very short proof is light whatever it proves, since short proofs pass through ugly
    formulas. Among the lemmas, steps only break ties.
    """
    weight, steps = weigh_formula(search, search.theorems[node], False), size_of(search.store, node)
    as_theorem = min(weight + 0.1 * steps, 4 + 0.1 * weight + 0.7 * steps)
    as_lemma = weight + 0.003 * steps
    return as_theorem, as_lemma, min(as_theorem, as_lemma + 3)


@kernel
def subgoal_weight(search: Search, node: int) -> float:
    """Lengths add as squares, so that splitting into two shorter formulas is progress."""
    formulas, formula, spent = search.formulas, search.theorems[node], size_of(search.store, node)
    idle, constant, doubled = survey(search, formula)
    weight = math.sqrt((length_of(formulas, formula) - idle) ** 2 + search.waiting[node])
    weight += _SUBGOAL_VARIABLE * variables_in(formulas, formula) + (_CONSTANT_PART * constant + doubled) / 2
    best = search.best[search.goals[node]]
    if best == NONE:
        return weight + SEEKING_STEP * spent
    return weight + 10 * math.log(MOST_STEPS / max(size_of(search.store, best) - spent, 1))
