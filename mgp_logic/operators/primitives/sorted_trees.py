"""Primitives that ask the target's grammar what may stand at the cursor."""

from collections.abc import Iterator

from mgp_logic.compiled.kernel import callback
from mgp_logic.compiled.random import draw_below
from mgp_logic.languages.compiled import draw_wanted_sort, fits
from mgp_logic.languages.sampling import draw_tree
from mgp_logic.logic.rules import Rules
from mgp_logic.operators.cursors import (
    MachineState,
    focus_of,
    frame_of,
    give,
    level_of,
    sources_of,
    want_sorts_at,
    whole_tree,
)
from mgp_logic.operators.interpreter import GRAFT
from mgp_logic.operators.outcomes import FAILED, OVER_BUDGET
from mgp_logic.operators.vocabulary import Instruction, Primitive, family, plugin
from mgp_logic.terms.store import NONE, arity_of, child_of, depth_of, size_of


@callback
def _fresh(machine: MachineState, _state: int, is_tree: int) -> int:
    frame = frame_of(machine, 0)
    want_sorts_at(machine, frame)
    sort = draw_wanted_sort(machine.grammar, machine.stream)
    depth = min(machine.fresh_depth * is_tree, machine.max_depth - level_of(machine, frame))
    if sort < 0 or depth < 0:
        return FAILED
    tree = draw_tree(machine.grammar, machine.stream, sort, depth, False, machine.budget)
    give(machine, 1, tree, frame, 0)
    return 0 if tree else FAILED


@callback
def _graft_sorted(machine: MachineState, _state: int, _argument: int) -> int:
    store = machine.store
    donor = focus_of(machine, 1)
    sources = sources_of(machine, 1)
    want_sorts_at(machine, frame_of(machine, 0))
    if not fits(machine.grammar, donor):
        tree, sources = whole_tree(machine, 1)
        if size_of(store, tree) > machine.max_size or depth_of(store, tree) > machine.budget:
            return OVER_BUDGET
        pending = machine.scratch
        height = 1
        seen = 0
        donor = NONE
        pending[0] = tree
        while height:
            height -= 1
            node = pending[height]
            if fits(machine.grammar, node):
                seen += 1
                if draw_below(machine.stream, seen) == 0:
                    donor = node
            for place in range(arity_of(store, node)):
                pending[height] = child_of(store, node, place)
                height += 1
    give(machine, 2, donor, frame_of(machine, 0), sources)
    return 0 if donor else FAILED


@family
def _sorted_primitives(_: Rules) -> Iterator[Primitive]:
    yield Primitive("fresh_leaf", 1, lambda _: plugin(_fresh, argument=0), "replace it with a random leaf")
    yield Primitive(
        "fresh_tree", 1, lambda _: plugin(_fresh, argument=1), "replace it with a random new subtree"
    )
    yield Primitive(
        "subs_sorted",
        2,
        lambda target: [Instruction(GRAFT)] if target.grammar.closed else plugin(_graft_sorted),
        "replace it with {0}, or with another node there if the sort does not fit",
    )
