"""The inference rule that an operator amounts to, found by applying it to proofs that stand for any."""

from collections.abc import Callable

import numpy as np

from mgp_logic.compiled.arrays import Ints
from mgp_logic.domains.proofs.checking.proof import rule_of
from mgp_logic.domains.proofs.checking.theory import Theory
from mgp_logic.domains.proofs.search.state import Search
from mgp_logic.terms.store import NONE, Store
from mgp_logic.terms.term import Symbol, Term

_PARENT_DEPTH = 7
_TRIES = 8
_MOST_STEPS = 500


def explain_operator(
    apply: Callable[[Ints, Ints], Ints], search: Search, theory: Theory, backward: bool
) -> str:
    """Each part of a parent that the child holds is a premise."""
    store = search.store
    first = store.count
    if backward:
        parents = [store.add(Term("weakening_goal")), _any_proof(store)]
    else:
        parents = [_any_proof(store), _any_proof(store)]
    last = store.count
    children = apply(*(np.full(_TRIES, parent, np.int32) for parent in parents))
    outlines = {
        _outline(search, child, range(first, last), backward) for child in children.tolist() if child != NONE
    }
    rules = set()
    for outline in outlines:
        if outline and outline.size <= _MOST_STEPS:
            rules.add(rule_of(outline, theory))
        else:
            rules.add("")
    if len(rules) != 1 or "" in rules:
        return "depends on what it draws"
    return rules.pop() or "never applies"


def _any_proof(store: Store) -> int:
    """A full tree in which no node is shared, so that a node's number tells which part it is."""
    leaves = 2**_PARENT_DEPTH
    first = store.count
    symbols = [store.numbers[Symbol("ax1", 0)]] * leaves + [store.numbers[Symbol("mp", 2)]] * (leaves - 1)
    children = np.zeros((len(symbols), 2), np.int32)
    children[leaves:] = np.arange(first, first + 2 * (leaves - 1)).reshape(-1, 2)
    store.extend(np.array(symbols, np.int32), children, np.zeros(len(symbols)))
    return store.count - 1


def _outline(search: Search, child: int, parents: range, backward: bool) -> Term | None:
    """The child as a proof with gaps. None if it is made of parts of a goal's proof."""
    store = search.store
    known: dict[int, Term] = {}
    pending = [child]
    seen = {NONE, *search.best[-2:].tolist()}
    while pending:
        node = pending.pop()
        if node in seen:
            continue
        seen.add(node)
        if node < parents.start:
            return None
        if node in parents:
            known[node] = Term(f"part {node:012}")
        else:
            pending += store.children[node].tolist()
    (term,) = store.terms([child], known)
    if not backward:
        if all(part.name == "mp" for part in term.subterms() if part.children):
            return term
        return None
    outline = Term("gap")
    while term.children:
        known_part = term.children[1]
        if term.name == "split":
            outline = Term("mp", [Term("mp", [known_part, outline]), Term("gap later")])
        else:
            outline = Term("mp", [known_part, outline] if term.name == "reduce" else [outline, known_part])
        term = term.children[0]
    return outline if term.name.startswith("part") else None
