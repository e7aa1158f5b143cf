"""How heavy a theorem or a subgoal is, in symbols. The lighter, the fitter.

A formula weighs its length, its padding, its variables and the steps of its proof. What the last three cost is
set for each population, by its admission. The constants here were tuned on theorems of Principia Mathematica.
"""

import math

import numpy as np

from mgp_logic.compiled.arrays import Word
from mgp_logic.compiled.bits import mix
from mgp_logic.compiled.kernel import inlined, kernel
from mgp_logic.domains.proofs.search.state import LEMMAS, PADDING, STEP, SUBGOALS, THEOREMS, VARIABLE, Search
from mgp_logic.domains.proofs.search.truth import BOTH, LEFT, RIGHT, SAMPLE, truth_of
from mgp_logic.domains.proofs.search.unification import (
    code_at,
    distance_in,
    length_of,
    symbol_in,
    variables_in,
)
from mgp_logic.terms.store import NONE, depth_of, size_of

MOST_STEPS = 100_000
# Padding is a leaf whose value never matters, a part that is always true or always false, or a unary connective
# applied twice over.
_IDLE_LEAF, _CONSTANT_PART, _DOUBLED = 3.0, 4.0, 1.5
# A hint is a subformula of a goal, up to the names of its atoms. Smaller ones would be everywhere.
_SMALLEST_HINT = 5
# The most that a hint weighs, and what each of its symbols adds to that. One that is always true weighs less.
_HINT, _HINT_SYMBOL = 4.0, 0.2
_CONSTANT_HINT, _CONSTANT_HINT_SYMBOL = 3.0, 0.05
# Short proofs pass through long formulas. So among the theorems a proof may be weighed by its steps instead:
# a base, a share of its formula's weight, and so much per step.
_SHORT_PROOF, _SHORT_PROOF_SYMBOL, _SHORT_PROOF_STEP = 4.0, 0.1, 0.7
# The library serves both populations, and holds a formula's weight as a lemma against it by this much.
_LEMMA_HANDICAP = 3.0
# In a subgoal, a constant part and a doubled connective weigh this much.
_SUBGOAL_CONSTANT_PART, _SUBGOAL_DOUBLED = 2.0, 0.5
# Once its goal has a proof, a subgoal is lighter by this much for each factor of e in the steps that it has to spare.
_SPARE_STEPS = 10.0
_PLAIN, _PADDED = range(2)


@inlined
def _is_constant(search: Search, at: int) -> bool:
    return search.rows.has_table and bool(search.values[at] + np.uint64(1) <= np.uint64(1))


@kernel
def survey(search: Search, formula: int) -> tuple[int, int, int]:
    """Fill in each place's `spans`, its `values` on 64 rows, and in `cares` the rows on which it matters.

    Return the counts of the three kinds of padding.
    """
    formulas, values, cares, spans = search.formulas, search.values, search.cares, search.spans
    length, functions = length_of(formulas, formula), search.rows.functions
    truth_of(search.rows, formulas, formula, formula + length, SAMPLE, search.rows.variables, values)
    for at in range(length - 1, -1, -1):
        distance, spans[at] = distance_in(code_at(formulas, formula + at)), 1
        spans[at] = distance + spans[at + distance]
    idle = constant = doubled = 0
    cares[0] = ~np.uint64(0)
    for at in range(length):
        code = code_at(formulas, formula + at)
        symbol, right = np.uint64(symbol_in(code)), at + distance_in(code)
        if right > at + 1:
            cares[at + 1] = cares[at] & (functions[symbol, LEFT] ^ functions[symbol, BOTH] & values[right])
            cares[right] = cares[at] & (functions[symbol, RIGHT] ^ functions[symbol, BOTH] & values[at + 1])
            constant += at > 0 and _is_constant(search, at)
        elif right > at:
            cares[right] = cares[at]
            doubled += code_at(formulas, formula + right) == code
        else:
            idle += cares[at] == 0
    return idle * search.rows.has_table, constant, doubled


@inlined
def _hinted(search: Search, key: Word, as_hint: bool) -> bool:
    slot = key & np.uint64(len(search.hints) - 1)
    if as_hint:
        search.hints[slot] = key
    return bool(search.hints[slot] == key)


@inlined
def _pattern(search: Search, start: int, span: int) -> Word:
    """A hash of which leaves are equal, whatever their names."""
    times, pattern = search.leaf_times, np.uint64(1)
    for position in range(start, start + span):
        code = code_at(search.formulas, position)
        if not distance_in(code):
            search.clock += 1
            leaf = (code if code >= 0 else -symbol_in(code)) & len(times) - 1
            since = search.clock - times[leaf]
            pattern = pattern * np.uint64(0x9E3779B97F4A7C15) + np.uint64(since if since <= span else 0)
            times[leaf] = search.clock
    search.clock += search.formulas.longest
    return mix(pattern)


@kernel
def weigh_formula(search: Search, formula: int, as_hint: bool) -> tuple[float, float]:
    """Its length, in which a hint counts for little, and its padding. With `as_hint`, its parts become hints."""
    formulas, shapes, weights = search.formulas, search.shapes, search.part_weights
    idle, hinted = survey(search, formula)[0], False
    for at in range(length_of(formulas, formula) - 1, -1, -1):
        code, span, constant = code_at(formulas, formula + at), search.spans[at], False
        right, symbol = at + distance_in(code), np.uint64(symbol_in(code))
        if right > at + 1:
            constant = _is_constant(search, at)
            shape = mix(shapes[at + 1] * np.uint64(3) + shapes[right] + symbol)
            plain = 1 + weights[at + 1, _PLAIN] + weights[right, _PLAIN]
            padded = (
                1
                + weights[at + 1, _PADDED]
                + weights[right, _PADDED]
                + _CONSTANT_PART * (constant and at > 0)
            )
        elif right > at:
            shape, plain = mix(shapes[right] + symbol), 1 + weights[right, _PLAIN]
            padded = 1 + weights[right, _PADDED] + _DOUBLED * (code_at(formulas, formula + right) == code)
        else:
            shape, plain, padded = np.uint64(1), 1.0, 1.0
        # The shape alone rules out most, and is at hand.
        hinted = span >= _SMALLEST_HINT and _hinted(search, shape, as_hint)
        hinted = hinted and _hinted(search, shape + _pattern(search, formula + at, span), as_hint)
        if hinted:
            most = _CONSTANT_HINT + _CONSTANT_HINT_SYMBOL * span if constant else _HINT + _HINT_SYMBOL * span
            plain, padded = min(plain, most), min(padded, most)
        shapes[at], weights[at, _PLAIN], weights[at, _PADDED] = shape, plain, padded
    return weights[0, _PLAIN], weights[0, _PADDED] - weights[0, _PLAIN] + _IDLE_LEAF * idle * (not hinted)


@inlined
def _weight(search: Search, node: int, output: int, length: float, padding: float) -> float:
    formula, costs = search.theorems[node], search.costs
    n = length_of(search.formulas, formula)
    weight = (
        length
        + costs[output, PADDING] * padding
        + costs[output, VARIABLE] * variables_in(search.formulas, formula)
    )
    weight += costs[output, 3] * math.log(size_of(search.store, node))
    weight += costs[output, 4] * (2 * distance_in(code_at(search.formulas, formula)) - n)
    weight += costs[output, 5] * depth_of(search.store, node)
    weight += (1 - costs[output, 6]) * (n - length)
    return float(weight)


@kernel
def theorem_weights(search: Search, node: int) -> tuple[float, float, float]:
    """A proof's weight among the theorems, among the lemmas, and in the library."""
    length, padding = weigh_formula(search, search.theorems[node], False)
    steps, weight = size_of(search.store, node), _weight(search, node, THEOREMS, length, padding)
    as_theorem = min(
        weight + search.costs[THEOREMS, STEP] * steps,
        _SHORT_PROOF + _SHORT_PROOF_SYMBOL * weight + _SHORT_PROOF_STEP * steps + search.costs[THEOREMS, 7],
    )
    as_lemma = _weight(search, node, LEMMAS, length, padding) + search.costs[LEMMAS, STEP] * steps
    return as_theorem, as_lemma, min(as_theorem, as_lemma + search.costs[LEMMAS, 7])


@kernel
def subgoal_weight(search: Search, node: int) -> float:
    """Lengths add as squares, so that splitting into two shorter formulas is progress."""
    formulas, formula, spent = search.formulas, search.theorems[node], size_of(search.store, node)
    idle, constant, doubled = survey(search, formula)
    weight = math.sqrt((length_of(formulas, formula) - idle) ** 2 + search.waiting[node])
    weight += search.costs[SUBGOALS, VARIABLE] * variables_in(formulas, formula)
    weight += search.costs[SUBGOALS, PADDING] * (
        _SUBGOAL_CONSTANT_PART * constant + _SUBGOAL_DOUBLED * doubled
    )
    best = search.best[search.goals[node]]
    if best == NONE:
        return float(weight + search.costs[SUBGOALS, STEP] * spent)
    return float(weight + _SPARE_STEPS * math.log(MOST_STEPS / max(size_of(search.store, best) - spent, 1)))
