"""Primitives that draw on what a proof search has found. `mp` and the axioms are the proofs' own symbols."""

from collections.abc import Iterator
from typing import Any

from mgp_logic.compiled.kernel import callback
from mgp_logic.compiled.random import draw_below
from mgp_logic.domains.proofs.search.agenda import AIDS
from mgp_logic.domains.proofs.search.evaluator import ProofSearch
from mgp_logic.domains.proofs.search.fitting import can_prefix, prefixed, step_back
from mgp_logic.domains.proofs.search.lemmas import draw_step
from mgp_logic.domains.proofs.search.state import NO_GOAL, UNKNOWN, Search
from mgp_logic.errors import InputError
from mgp_logic.operators.cursors import ROOT, MachineState, focus_of, give, sources_of
from mgp_logic.operators.outcomes import FAILED
from mgp_logic.operators.vocabulary import Instruction, Primitive, Target, plugin
from mgp_logic.terms.store import NONE, child_of, depth_of, make_leaf, size_of, symbol_of


@callback
def _axiom(machine: MachineState, search: Search, _argument: int) -> int:
    symbol = search.start_symbols[draw_below(machine.stream, len(search.start_symbols))]
    give(machine, 0, make_leaf(machine.store, symbol, 0.0), ROOT, 0)
    return 0


@callback
def _aid(machine: MachineState, search: Search, from_end: int) -> int:
    proof = search.best[len(search.best) - from_end]
    give(machine, 0, proof, ROOT, 0)
    return FAILED if proof == NONE else 0


@callback
def _prefixed(machine: MachineState, search: Search, _argument: int) -> int:
    if not can_prefix(search):
        return FAILED
    give(machine, 1, prefixed(search, focus_of(machine, 0)), ROOT, sources_of(machine, 0))
    return 0


@callback
def _lemma(machine: MachineState, search: Search, aids: int) -> int:
    goal = draw_below(machine.stream, len(search.best) - aids)
    if search.best[goal] == NONE:
        return FAILED
    give(machine, 0, draw_step(search, machine.stream, goal, False), ROOT, 0)
    return 0


@callback
def _ancestor(machine: MachineState, search: Search, _argument: int) -> int:
    """A random walk to a leaf passes a few of the latest steps, where a node drawn uniformly is mostly an early one."""
    store = machine.store
    step = focus_of(machine, 0)
    chosen = NONE
    passed = 0
    while step != NONE:
        passed += 1
        if not draw_below(machine.stream, passed):
            chosen = step
        major = child_of(store, step, 0)
        minor = child_of(store, step, 1)
        if draw_below(machine.stream, size_of(store, step)) < size_of(store, major):
            step = major
        else:
            step = minor
    give(machine, 1, chosen, ROOT, sources_of(machine, 0))
    return 0


@callback
def _reopen(machine: MachineState, search: Search, _argument: int) -> int:
    store = machine.store
    leaf = focus_of(machine, 0)
    while child_of(store, leaf, 0) != NONE:
        leaf = child_of(store, leaf, 0)
    goal = search.leaf_goals[symbol_of(store, leaf)]
    if goal == NO_GOAL or search.best[goal] == NONE or depth_of(store, search.best[goal]) >= machine.budget:
        return FAILED
    give(machine, 1, draw_step(search, machine.stream, goal, True), ROOT, sources_of(machine, 0))
    return 0


@callback
def _fit(machine: MachineState, search: Search, splitting: int) -> int:
    """It takes a parent as it is, since a tree that the operator has built has no formula yet."""
    subgoal = machine.parents[0]
    probes = search.probes
    if search.theorems[subgoal] <= UNKNOWN or search.goals[subgoal] == NO_GOAL:
        return FAILED
    stepped = step_back(search, machine.stream, subgoal, splitting)
    machine.probes += search.probes - probes
    give(machine, 0, stepped, ROOT, 1)
    return FAILED if stepped == NONE else 0


def search_of(target: Target, primitive: str) -> ProofSearch:
    if not isinstance(target.evaluator, ProofSearch):
        raise InputError(f"the primitive {primitive!r} acts on proofs; give it goals to prove, or drop it")
    return target.evaluator


def _drawing(name: str, arity: int, words: str, function: Any, argument: int = 0) -> Primitive:
    def bind(target: Target) -> list[Instruction]:
        return plugin(function, search_of(target, name).search, argument)

    return Primitive(name, arity, bind, words)


def search_primitives() -> Iterator[Primitive]:
    yield _drawing("axiom", 0, "a random axiom, premise or rule", _axiom)
    yield _drawing("lemma", 0, "a random step of some goal's best proof", _lemma, len(AIDS))
    yield _drawing("ancestor", 1, "a random step on one branch of {0}", _ancestor)
    yield _drawing("prefixed", 1, "{0} under a further hypothesis", _prefixed)
    yield _drawing("reopen", 1, "make a random step of its goal's best proof the gap", _reopen)
    yield _drawing("best_reduce", 0, "parent 1, reduced by the theorem that fits best", _fit, 0)
    yield _drawing("best_split", 0, "parent 1, split by the theorem that fits best", _fit, 1)
    for place, aid in enumerate(AIDS):
        yield _drawing(aid, 0, f"the best proof of {aid}", _aid, len(AIDS) - place)
