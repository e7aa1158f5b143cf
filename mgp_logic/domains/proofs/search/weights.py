"""How heavy a theorem or a subgoal is, in symbols. The lighter, the fitter.

The numbers that matter most are settings, in tuning.py.
"""

import math

import numpy as np

from mgp_logic.compiled.arrays import Word
from mgp_logic.compiled.bits import mix
from mgp_logic.compiled.kernel import inlined, kernel
from mgp_logic.domains.proofs.checking.proof import MOST_STEPS
from mgp_logic.domains.proofs.search.state import Search
from mgp_logic.domains.proofs.search.truth import BOTH, LEFT, RIGHT, SAMPLE, truth_of
from mgp_logic.domains.proofs.search.unification import (
    code_at,
    distance_in,
    length_of,
    symbol_in,
    variables_in,
)
from mgp_logic.terms.store import NONE, size_of

# A hint is a subformula of a goal, up to the names of its atoms. Smaller ones would be everywhere.
_SMALLEST_HINT = 5
# A hint that is always true weighs these shares of what another does, for itself and per symbol.
_CONSTANT_HINT = 0.75
_CONSTANT_HINT_SYMBOL = 0.25
# Beside its steps, a short proof weighs this much, and this share of its formula's weight.
_SHORT_PROOF = 4.0
_SHORT_PROOF_FORMULA = 0.1
# The library serves both populations, and holds a formula's weight as a lemma against it by this much.
_LEMMA_HANDICAP = 3.0
# In a subgoal, a constant part and a doubled connective weigh this much.
_SUBGOAL_CONSTANT_PART = 2.0
_SUBGOAL_DOUBLED = 0.5


@inlined
def _is_constant(search: Search, at: int) -> bool:
    return search.rows.has_table and bool(search.values[at] + np.uint64(1) <= np.uint64(1))


@kernel
def survey(search: Search, formula: int) -> tuple[int, int, int]:
    """Fill in each place's `spans`, its `values` on 64 rows, and in `cares` the rows on which it matters.

    Return the counts of the three kinds of padding.
    """
    formulas = search.formulas
    values = search.values
    cares = search.cares
    spans = search.spans
    length = length_of(formulas, formula)
    functions = search.rows.functions
    truth_of(search.rows, formulas, formula, formula + length, SAMPLE, search.rows.variables, values)
    for at in range(length - 1, -1, -1):
        distance = distance_in(code_at(formulas, formula + at))
        spans[at] = 1
        spans[at] = distance + spans[at + distance]
    idle = 0
    constant = 0
    doubled = 0
    cares[0] = ~np.uint64(0)
    for at in range(length):
        code = code_at(formulas, formula + at)
        symbol = np.uint64(symbol_in(code))
        right = at + distance_in(code)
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
    times = search.leaf_times
    pattern = np.uint64(1)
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
def weigh_formula(search: Search, formula: int, as_hint: bool) -> float:
    """Its length and its padding, in which a hint counts for little. With `as_hint`, its parts become hints."""
    formulas = search.formulas
    shapes = search.shapes
    weights = search.part_weights
    tuning = search.tuning[0]
    idle = survey(search, formula)[0]
    hinted = False
    for at in range(length_of(formulas, formula) - 1, -1, -1):
        code = code_at(formulas, formula + at)
        span = search.spans[at]
        constant = False
        right = at + distance_in(code)
        symbol = np.uint64(symbol_in(code))
        if right > at + 1:
            constant = _is_constant(search, at)
            shape = mix(shapes[at + 1] * np.uint64(3) + shapes[right] + symbol)
            weight = 1 + weights[at + 1] + weights[right] + tuning["constant_part"] * (constant and at > 0)
        elif right > at:
            shape = mix(shapes[right] + symbol)
            weight = 1 + weights[right] + tuning["doubled"] * (code_at(formulas, formula + right) == code)
        else:
            shape = np.uint64(1)
            weight = 1.0
        # The shape alone rules out most, and is at hand.
        hinted = span >= _SMALLEST_HINT and _hinted(search, shape, as_hint)
        hinted = hinted and _hinted(search, shape + _pattern(search, formula + at, span), as_hint)
        if hinted:
            base = tuning["hint"]
            symbols = tuning["hint_symbol"] * span
            weight = min(
                weight,
                base * _CONSTANT_HINT + symbols * _CONSTANT_HINT_SYMBOL if constant else base + symbols,
            )
        shapes[at] = shape
        weights[at] = weight
    return float(weights[0] + tuning["idle_leaf"] * idle * (not hinted))


@kernel
def theorem_weights(search: Search, node: int) -> tuple[float, float, float]:
    """A proof's weight among the theorems, among the lemmas, and in the library."""
    formula = search.theorems[node]
    steps = size_of(search.store, node)
    tuning = search.tuning[0]
    weight = weigh_formula(search, formula, False)
    as_theorem = min(
        weight + tuning["theorem_step"] * search.step_scale * steps,
        _SHORT_PROOF + _SHORT_PROOF_FORMULA * weight + tuning["short_proof_step"] * steps,
    )
    as_lemma = weight + tuning["lemma_step"] * search.step_scale * steps
    return as_theorem, as_lemma, min(as_theorem, as_lemma + _LEMMA_HANDICAP)


@kernel
def subgoal_weight(search: Search, node: int) -> float:
    """Lengths add as squares, so that splitting into two shorter formulas is progress."""
    formulas = search.formulas
    formula = search.theorems[node]
    spent = size_of(search.store, node)
    idle, constant, doubled = survey(search, formula)
    tuning = search.tuning[0]
    weight = math.sqrt((length_of(formulas, formula) - idle) ** 2 + search.waiting[node])
    weight += tuning["subgoal_variable"] * variables_in(formulas, formula)
    weight += _SUBGOAL_CONSTANT_PART * constant + _SUBGOAL_DOUBLED * doubled
    best = search.best[search.goals[node]]
    if best == NONE:
        return float(weight + tuning["subgoal_step"] * search.step_scale * spent)
    spare = max(size_of(search.store, best) - spent, 1)
    return float(weight + tuning["spare_steps"] * math.log(MOST_STEPS / spare))
