"""Kernels that put the library and the goals' best proofs to use."""

import math

import numpy as np

from mgp_logic.compiled.arrays import Ints, Longs
from mgp_logic.compiled.kernel import kernel
from mgp_logic.compiled.random import Stream, draw_below
from mgp_logic.domains.proofs.checking.proof import MOST_STEPS
from mgp_logic.domains.proofs.search.index import AS_GENERAL, BEST_PROOF, MORE_GENERAL
from mgp_logic.domains.proofs.search.scoring import behaviour_of, file_theorem, look_up
from mgp_logic.domains.proofs.search.state import NO_MAKER, THEOREMS, Search, evaluate
from mgp_logic.domains.proofs.search.unification import FAILED, antecedent_of, is_arrow
from mgp_logic.domains.proofs.search.weights import theorem_weights
from mgp_logic.problems.problem import Members
from mgp_logic.terms.store import NONE, child_of, make_leaf, make_pair, size_of

# Shorter proofs than this cannot be bettered, and are among the theorems anyway.
_SMALLEST_STEP = 11
MOST_ANTECEDENTS = 4
# The maker of the steps that `apply_premises` takes.
LIBRARY = -2


@kernel
def look_up_goals(search: Search) -> None:
    for goal in range(len(search.best)):
        if search.best[goal] == NONE:
            below = MOST_STEPS
        else:
            below = size_of(search.store, search.best[goal])
        proof = look_up(search, search.leaf_formulas[search.goal_symbols[goal]], below, BEST_PROOF)
        if proof != NONE:
            search.best[goal] = proof


@kernel
def apply_premises(search: Search) -> bool:
    """Detach from each premise the antecedents that the library proves. True if that is news.

    Drawn pairs of parents would seldom bring a premise together with the one theorem that it needs.
    """
    store = search.store
    formulas = search.formulas
    filed = search.filed
    for symbol in search.premise_symbols:
        proof = NONE
        formula = int(search.leaf_formulas[symbol])
        for _ in range(MOST_ANTECEDENTS):
            if not is_arrow(formulas, formula):
                break
            used = formulas.used
            spare = MOST_STEPS - 2 - size_of(store, proof)
            minor = look_up(search, antecedent_of(formulas, formula), spare, BEST_PROOF)
            formulas.used = used
            if minor == NONE:
                break
            proof = make_pair(store, search.mp, proof or make_leaf(store, symbol, 0.0), minor)
            formula = evaluate(search, proof, LIBRARY)
            if formula == FAILED:
                break
            file_theorem(search, proof, theorem_weights(search, proof)[2], 1.0)
    return search.filed > filed


@kernel
def goal_leaves(search: Search) -> Ints:
    leaves = np.empty(len(search.best), np.int32)
    for goal in range(len(leaves)):
        leaves[goal] = make_leaf(search.store, search.goal_symbols[goal], 0.0)
    return leaves


@kernel
def promote(search: Search, lemmas: Ints) -> None:
    """File evaluated lemmas, whatever their weight."""
    for lemma in lemmas:
        file_theorem(search, lemma, theorem_weights(search, lemma)[2], 1.0)


@kernel
def describe_entries(search: Search, entries: Longs, output: int, members: Members) -> None:
    """Fill in a member for each of these entries of the library."""
    for at in range(len(entries)):
        member = members[at]
        root = search.entries[entries[at]]
        as_theorem, as_lemma, _ = theorem_weights(search, root)
        weight = as_theorem if output == THEOREMS else as_lemma
        member["root"] = root
        member["size"] = size_of(search.store, root)
        member["maker"] = NO_MAKER
        member["fitness"] = -weight
        member["error"] = weight
        member["behaviour"] = behaviour_of(search, root)


@kernel
def strike_superseded(search: Search, members: Members, places: Longs, output: int) -> None:
    """Give the worst fitness to the members that now have shorter proofs or, as lemmas, more general ones."""
    for place in places:
        member = members[place]
        formula = search.theorems[member["root"]]
        if (
            formula == FAILED
            or look_up(search, formula, member["size"], AS_GENERAL) != NONE
            or (output != THEOREMS and look_up(search, formula, MOST_STEPS, MORE_GENERAL) != NONE)
        ):
            member["fitness"] = -math.inf


@kernel
def draw_step(search: Search, stream: Stream, goal: int, as_gap: bool) -> int:
    """A step drawn from the goal's best proof: its proof or, as a gap, the subgoal that it fills."""
    store = search.store
    proof = int(search.best[goal])
    if as_gap:
        subgoal = make_leaf(store, search.goal_symbols[goal], 0.0)
    else:
        subgoal = NONE
    # A tree of N nodes has N // 2 inner ones.
    remaining = draw_below(stream, size_of(store, proof) // 2)
    while remaining:
        major = child_of(store, proof, 0)
        minor = child_of(store, proof, 1)
        within_major = remaining <= size_of(store, major) // 2
        remaining -= 1 if within_major else 1 + size_of(store, major) // 2
        if within_major:
            inner = major
            other = minor
        else:
            inner = minor
            other = major
        if size_of(store, inner) < _SMALLEST_STEP:
            break
        proof = inner
        if as_gap:
            subgoal = make_pair(store, search.given if within_major else search.reduce, subgoal, other)
    return subgoal if as_gap else proof
