"""The paper's moves and grafts, and those that the other readings of it give."""

from collections.abc import Iterator

from mgp_logic.compiled.kernel import callback
from mgp_logic.logic.rules import Rules
from mgp_logic.operators.cursors import ROOT, MachineState, give, whole_tree
from mgp_logic.operators.interpreter import BOTTOM, DOWN, DRAWN, GRAFT, TOP, UP
from mgp_logic.operators.vocabulary import Expansion, Instruction, Meaning, Primitive, Use, family, plugin
from mgp_logic.terms.term import Term


@callback
def _root(machine: MachineState, _state: int, _argument: int) -> int:
    tree, sources = whole_tree(machine, 0)
    give(machine, 1, tree, ROOT, sources)
    return 0


def _always(name: str, arity: int, meaning: Meaning, words: str, *uses: Use) -> Primitive:
    return Primitive(name, arity, lambda _: meaning, words, uses)


@family
def _tree_primitives(_: Rules) -> Iterator[Primitive]:
    for parent in 1, 2:
        yield _always(
            f"rand{parent}", 0, [Instruction(DRAWN, parent - 1)], f"a random node of parent {parent}"
        )
        yield _always(f"bott{parent}", 0, [Instruction(BOTTOM, parent - 1)], f"the root of parent {parent}")
    for place, ordinal in enumerate(("first", "second", "third")):
        yield _always(f"up{place + 1}", 1, [Instruction(UP, place)], f"the {ordinal} child of {{0}}")
    for name in "down", "down1":
        yield _always(name, 1, [Instruction(DOWN)], "the node that holds {0}")
    yield _always("top", 1, [Instruction(TOP)], "cut it out as a tree of its own", "subtree")
    yield _always("root", 1, plugin(_root), "the root of the tree around {0}", "tree")
    yield _always("subs", 2, [Instruction(GRAFT)], "replace it with {0}", "subtree", "pair")
    whole = Expansion(("x", "y"), Term("subs", (Term("root", (Term("x"),)), Term("y"))))
    yield _always("subs_whole", 2, whole, "replace it with the whole tree around {0}", "tree", "pair")
