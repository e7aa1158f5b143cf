"""Goal-directed backward steps: many theorems are held against a subgoal, and the best fit is applied.

Fit is judged quickly and loosely, by outline and by truth values. The step that is made is then evaluated
like any other, so a misjudged fit only wastes a child.
"""

import math

import numpy as np

from mgp_logic.compiled.arrays import Word
from mgp_logic.compiled.kernel import inlined, kernel
from mgp_logic.compiled.random import Stream, draw_below, draw_fraction
from mgp_logic.domains.proofs.search.agenda import DISTRIBUTION, PREFIXING, WEAKENING
from mgp_logic.domains.proofs.search.state import Search
from mgp_logic.domains.proofs.search.truth import SAMPLE, truth_of
from mgp_logic.domains.proofs.search.unification import (
    code_at,
    consequent_of,
    distance_in,
    is_arrow,
    length_of,
    symbol_in,
    variables_in,
)
from mgp_logic.domains.proofs.search.weights import survey
from mgp_logic.terms.store import NONE, make_pair, size_of

MOST_HYPOTHESES = 4
_WINDOW = 1024  # theorems looked at in one step
_NOISE = 3.0  # in symbols, so that the runners-up are tried too
_SHORTENING_STEP = 0.35  # what a step weighs, in symbols, once the goal has a proof
_OUTLINED = 32  # places in a formula, numbered as in a heap


@kernel
def _outline(search: Search, position: int) -> Word:
    """A bit for each binary and unary connective near the root. An instance has at least the same bits."""
    places = search.outlined
    outline = np.uint64(0)
    places[:_OUTLINED] = 0
    places[1] = position
    for place in range(1, _OUTLINED):
        at = places[place]
        if at:
            distance = distance_in(code_at(search.formulas, at))
        else:
            distance = 0
        if distance:
            outline |= np.uint64(1) << np.uint64(place + _OUTLINED * (distance == 1))
            places[2 * place] = at + 1
            places[2 * place + 1] = 0 if distance == 1 else at + distance
    return outline


@inlined
def _is_premise(search: Search, node: int) -> bool:
    return size_of(search.store, node) == 1 and variables_in(search.formulas, search.theorems[node]) == 0


@kernel
def file_tool(search: Search, node: int) -> None:
    """List a theorem for `reduce` or `split` if it has no padding, and leaves nothing longer to prove.

    A premise is listed whatever it leaves.
    """
    formulas = search.formulas
    formula = int(search.theorems[node])
    idle, constant, _ = survey(search, formula)
    conclusion = formula
    longest = 0
    for premises in range(2):
        if idle or constant or not is_arrow(formulas, conclusion):
            return
        longest = max(longest, consequent_of(formulas, conclusion) - conclusion - 1)
        conclusion = consequent_of(formulas, conclusion)
        if longest <= formula + length_of(formulas, formula) - conclusion or _is_premise(search, node):
            count = search.tool_counts[premises]
            search.tools[premises, count] = search.filed
            search.outlines[premises, count] = _outline(search, conclusion)
            search.tool_counts[premises] = count + 1


@inlined
def _matches(search: Search, pattern: int, end: int, subgoal: int, at: int) -> bool:
    """Bind the pattern's variables to places in the subgoal."""
    formulas = search.formulas
    matched = search.matched
    values = search.values
    spans = search.spans
    for position in range(pattern, end):
        code = code_at(formulas, position)
        if code < 0:
            if symbol_in(code) != symbol_in(code_at(formulas, subgoal + at)):
                return False
            at += 1
            continue
        first = matched[code]
        if first < 0:
            matched[code] = at
            search.matched_values[code] = values[at]
        elif values[first] != values[at] or spans[first] != spans[at]:
            return False
        at += spans[at]
    return True


@inlined
def _instance(search: Search, start: int, end: int, care: Word) -> int:
    """The length of a premise under the bindings, or 0 if it is unbound or false where that matters."""
    length = end - start
    for position in range(start, end):
        code = code_at(search.formulas, position)
        if code >= 0:
            if search.matched[code] < 0:
                return 0
            length += search.spans[search.matched[code]] - 1
    value = truth_of(
        search.rows, search.formulas, start, end, SAMPLE, search.matched_values, search.premise_values
    )
    return 0 if care & ~value else length


@kernel
def _best_tool(
    search: Search, stream: Stream, subgoal: int, at: int, splitting: int, step_cost: float
) -> int:
    """Of a run of tools, the one that leaves least to prove when it concludes the subformula at this place."""
    formulas = search.formulas
    outlines = search.outlines[splitting]
    count = search.tool_counts[splitting]
    lacking = ~_outline(search, subgoal + at)
    care = search.cares[at] & search.rows.counted[SAMPLE]
    best = NONE
    least = math.inf
    start = draw_below(stream, (count + _WINDOW - 1) // _WINDOW) * _WINDOW
    for tool in range(start, min(count, start + _WINDOW)):
        if outlines[np.uint64(tool)] & lacking:
            continue
        node = search.entries[search.tools[splitting, tool]]
        formula = int(search.theorems[node])
        rest = consequent_of(formulas, formula)
        if splitting:
            conclusion = consequent_of(formulas, rest)
        else:
            conclusion = rest
        search.probes += 1
        for variable in range(variables_in(formulas, formula)):
            search.matched[variable] = -1
        if not _matches(search, conclusion, formula + length_of(formulas, formula), subgoal, at):
            continue
        first = _instance(search, formula + 1, rest, care)
        if first and splitting:
            second = _instance(search, rest + 1, conclusion, care)
        else:
            second = first
        if second and (max(first, second) <= search.spans[at] - splitting or _is_premise(search, node)):
            left = (
                (first + second) / 2
                + step_cost * size_of(search.store, node)
                + _NOISE * draw_fraction(stream)
            )
            if left < least:
                best = node
                least = left
    return int(best)


@inlined
def can_prefix(search: Search) -> bool:
    return bool(search.best[PREFIXING] or (search.best[WEAKENING] and search.best[DISTRIBUTION]))


@kernel
def prefixed(search: Search, proof: int) -> int:
    """From a proof of A -> B, one of (C -> A) -> (C -> B), in the cheaper of two ways."""
    store = search.store
    prefixing = search.best[PREFIXING]
    weakening = search.best[WEAKENING]
    distribution = search.best[DISTRIBUTION]
    is_cheaper = size_of(store, prefixing) <= size_of(store, weakening) + size_of(store, distribution)
    if prefixing and (is_cheaper or not weakening or not distribution):
        return make_pair(store, search.mp, prefixing, proof)
    return make_pair(store, search.mp, distribution, make_pair(store, search.mp, weakening, proof))


@kernel
def step_back(search: Search, stream: Stream, subgoal: int, splitting: int) -> int:
    """Reduce or split the subgoal under a drawn number of its hypotheses. `NONE` if nothing fits."""
    store = search.store
    formulas = search.formulas
    formula = int(search.theorems[subgoal])
    distribution = search.best[DISTRIBUTION]
    can_lift = can_prefix(search) and (distribution != NONE or not splitting)
    survey(search, formula)
    at = 0
    hypotheses = 0
    while can_lift and hypotheses < MOST_HYPOTHESES and draw_below(stream, 2):
        if is_arrow(formulas, formula + at):
            at = consequent_of(formulas, formula + at) - formula
            hypotheses += 1
    if search.best[search.goals[subgoal]]:
        step_cost = _SHORTENING_STEP
    else:
        step_cost = search.tuning[0]["subgoal_step"]
    tool = _best_tool(search, stream, formula, at, splitting, step_cost * search.step_scale)
    if tool == NONE:
        return NONE
    for _ in range(hypotheses):
        tool = prefixed(search, tool)
        if splitting:
            tool = make_pair(store, search.mp, prefixed(search, distribution), tool)
    return make_pair(store, search.split if splitting else search.reduce, subgoal, tool)
