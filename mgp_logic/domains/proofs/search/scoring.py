"""Kernels that weigh theorems, file the new ones, and close subgoals with them."""

import math

import numpy as np

from mgp_logic.compiled.arrays import Floats, Ints, Word
from mgp_logic.compiled.bits import mix
from mgp_logic.compiled.kernel import inlined, kernel
from mgp_logic.domains.proofs.checking.proof import MOST_STEPS
from mgp_logic.domains.proofs.search.fitting import file_tool
from mgp_logic.domains.proofs.search.index import AS_GENERAL, BEST_PROOF, MISSING, clear, find, insert
from mgp_logic.domains.proofs.search.matrix_pruning import may_be_designated
from mgp_logic.domains.proofs.search.state import (
    NO_GOAL,
    NO_MAKER,
    SUBGOALS,
    THEOREMS,
    UNKNOWN,
    Search,
    evaluate,
)
from mgp_logic.domains.proofs.search.truth import may_hold
from mgp_logic.domains.proofs.search.unification import (
    FAILED,
    HEADER,
    WRITES_PER_STEP,
    hash_of,
    variables_in,
)
from mgp_logic.domains.proofs.search.weights import subgoal_weight, theorem_weights
from mgp_logic.problems.problem import Members
from mgp_logic.terms.store import (
    NONE,
    child_of,
    depth_of,
    make_pair,
    room_in,
    size_of,
    symbol_of,
)

MOST_SUBGOAL_VARIABLES = 3
# A goal's ceiling is the weight of the lightest subgoal that its population had no room for. A new subgoal that
# is heavier than that by this margin has no chance of entering, and so is dropped at once.
_MARGIN = 5.0


@inlined
def look_up(search: Search, formula: int, below: int, sought: int) -> int:
    entry = find(search.index, search.formulas, search.entries, search.theorems, formula, below, sought)
    if entry == MISSING:
        return NONE
    return int(search.entries[entry])


@kernel
def file_theorem(search: Search, node: int, weight: float, slack: float) -> bool:
    """Add a proof to the library, unless one of up to `slack` times its steps subsumes its theorem."""
    steps = size_of(search.store, node)
    if look_up(search, search.theorems[node], int(steps * slack) + 1, AS_GENERAL) != NONE:
        return False
    insert(search.index, search.formulas, search.theorems[node], steps, search.filed)
    search.entries[search.filed] = node
    search.weights[search.filed] = weight
    file_tool(search, node)
    search.filed += 1
    return True


@inlined
def _has_room(search: Search, steps: int) -> bool:
    formulas = search.formulas
    return (
        room_in(search.store) > steps
        and search.filed + steps < len(search.entries)
        and search.index.used + steps * formulas.longest < len(search.index.branches)
        and formulas.used + (steps + WRITES_PER_STEP) * (formulas.longest + HEADER) < len(formulas.codes)
    )


@kernel
def _advance(search: Search, subgoal: int) -> int:
    """Fill gaps from the library, perhaps to a better proof of the goal. Return the last subgoal reached."""
    store = search.store
    goal = search.goals[subgoal]
    while True:
        if search.best[goal] == NONE:
            bound = MOST_STEPS
        else:
            bound = size_of(store, search.best[goal])
        # A proof as long as the best replaces it too, since other steps offer other places to shorten.
        below = bound + 2 - size_of(store, subgoal) - (search.waiting[subgoal] > 0)
        proof = look_up(search, search.theorems[subgoal], below, BEST_PROOF)
        if proof == NONE:
            return subgoal
        step = subgoal
        while child_of(store, step, 0) != NONE and symbol_of(store, step) != search.split:
            known = child_of(store, step, 1)
            if symbol_of(store, step) == search.reduce:
                major = known
                minor = proof
            else:
                major = proof
                minor = known
            proof = make_pair(store, search.mp, major, minor)
            if evaluate(search, proof, search.makers[step]) == FAILED:
                return subgoal
            step = child_of(store, step, 0)
        if child_of(store, step, 0) == NONE:
            search.best[goal] = proof
            return subgoal
        file_theorem(search, proof, theorem_weights(search, proof)[2], 1.0)
        half = make_pair(store, search.mp, child_of(store, step, 1), proof)
        rest = make_pair(store, search.reduce, child_of(store, step, 0), half)
        if evaluate(search, rest, search.makers[step]) == FAILED:
            return subgoal
        subgoal = rest


@inlined
def _judge_subgoal(search: Search, subgoal: int) -> tuple[int, float, bool]:
    """What is left of it once the library has filled what it can, its weight, and whether to pursue it.

    A subgoal that cannot be proved is `NONE`.
    """
    formula = search.theorems[subgoal]
    goal = search.goals[subgoal]
    if search.refuted[goal]:
        return NONE, math.inf, False
    weight = subgoal_weight(search, subgoal)
    light = weight < search.ceilings[goal] + _MARGIN
    if not light and search.best[goal] == NONE:
        return subgoal, weight, False
    usable = variables_in(search.formulas, formula) <= MOST_SUBGOAL_VARIABLES
    if usable and not (
        may_hold(search.rows, search.formulas, formula)
        and may_be_designated(search.matrices, search.formulas, formula)
    ):
        return NONE, weight, False
    rest = _advance(search, subgoal)
    if rest != subgoal:
        weight = subgoal_weight(search, rest)
    spare = (
        search.best[goal] == NONE
        or size_of(search.store, search.best[goal]) - size_of(search.store, rest)
        > search.tuning[0]["least_spare"]
    )
    return rest, weight, usable and spare and weight < search.ceilings[goal] + _MARGIN


@inlined
def behaviour_of(search: Search, node: int) -> Word:
    return hash_of(search.formulas, search.theorems[node]) + np.uint64(search.goals[node] + 1)


@inlined
def _is_repeat(search: Search, behaviour: Word, steps: int, as_subgoal: bool) -> bool:
    """Spares the library most of its queries. A subgoal gets another chance in each epoch, as the library grows."""
    key = mix(behaviour + mix(np.uint64(steps + (search.epoch << 32) * as_subgoal)))
    slot = key & np.uint64(len(search.recent) - 1)
    tag = np.int32(key >> np.uint64(33))
    repeated = search.recent[slot] == tag
    search.recent[slot] = tag
    return bool(repeated)


@kernel
def score_each(search: Search, members: Members, output: int, start: int) -> int:
    """Score members from `start` on, and return where it stopped for lack of room."""
    store = search.store
    as_subgoals = output == SUBGOALS
    for at in range(start, len(members)):
        member = members[at]
        root = int(member["root"])
        formula = evaluate(search, root, member["maker"])
        if formula == UNKNOWN or not _has_room(search, 3 * depth_of(store, root) + 3):
            return at
        member["fitness"] = math.nan
        member["error"] = math.inf
        if formula == FAILED or (search.goals[root] != NO_GOAL) != as_subgoals:
            continue
        member["behaviour"] = behaviour_of(search, root)
        if member["maker"] != NO_MAKER and _is_repeat(
            search, member["behaviour"], member["size"], as_subgoals
        ):
            member["fitness"] = -math.inf
            continue
        if as_subgoals:
            root, weight, useful = _judge_subgoal(search, root)
            if root == NONE:
                continue
            if root != member["root"]:
                member["root"] = root
                member["size"] = size_of(store, root)
                member["behaviour"] = behaviour_of(search, root)
        else:
            as_theorem, as_lemma, as_entry = theorem_weights(search, root)
            weight = as_theorem if output == THEOREMS else as_lemma
            slack = 1.0
            useful = as_entry < search.ceiling
            if output != THEOREMS and search.is_seeking:
                slack = search.tuning[0]["lemma_slack"]
                useful = useful and weight < search.lemma_ceiling + search.tuning[0]["lemma_margin"]
            useful = useful and file_theorem(search, root, as_entry, slack)
        member["fitness"] = -weight if useful else -math.inf
        member["error"] = weight
    return len(members)


@kernel
def refile(search: Search, nodes: Ints, weights: Floats) -> None:
    """Empty the library, and file these again."""
    clear(search.index)
    search.tool_counts[:] = 0
    search.filed = 0
    for at in range(len(nodes)):
        file_theorem(search, nodes[at], weights[at], 1.0)
