"""The paper's moves and grafts, and those that the other readings of it give."""

from collections.abc import Iterator, Sequence

from mgp_logic.compiled.kernel import callback
from mgp_logic.logic.rules import Rules
from mgp_logic.operators.cursors import ROOT, MachineState, give, whole_tree
from mgp_logic.operators.interpreter import BOTTOM, DOWN, DRAWN, GRAFT, TOP, UP
from mgp_logic.operators.vocabulary import Expansion, Instruction, Primitive, family, plugin
from mgp_logic.terms.term import Term


@callback
def _root(machine: MachineState, _state: int, _argument: int) -> int:
    tree, sources = whole_tree(machine, 0)
    give(machine, 1, tree, ROOT, sources)
    return 0


def _always(name: str, arity: int, meaning: Sequence[Instruction] | Expansion) -> Primitive:
    return Primitive(name, arity, lambda _: meaning)


@family
def _tree_primitives(_: Rules) -> Iterator[Primitive]:
    for parent in range(2):
        yield _always(f"rand{parent + 1}", 0, [Instruction(DRAWN, parent)])
        yield _always(f"bott{parent + 1}", 0, [Instruction(BOTTOM, parent)])
    for place in range(3):
        yield _always(f"up{place + 1}", 1, [Instruction(UP, place)])
    yield _always("down", 1, [Instruction(DOWN)])
    yield _always("down1", 1, [Instruction(DOWN)])
    yield _always("top", 1, [Instruction(TOP)])
    yield _always("root", 1, plugin(_root))
    yield _always("subs", 2, [Instruction(GRAFT)])
    yield _always(
        "subs_whole", 2, Expansion(("x", "y"), Term("subs", (Term("root", (Term("x"),)), Term("y"))))
    )
