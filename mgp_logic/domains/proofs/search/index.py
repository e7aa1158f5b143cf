"""A discrimination tree: finds the theorem of fewest steps that subsumes a formula, or unifies with it."""

from typing import Annotated

import numpy as np
from numpy.typing import NDArray

from mgp_logic.compiled.arrays import Ints, IntTable, Layout
from mgp_logic.compiled.kernel import inlined, kernel
from mgp_logic.compiled.struct import Struct
from mgp_logic.domains.proofs.search.unification import (
    Formulas,
    code_at,
    distance_in,
    length_of,
    symbol_in,
    unifiable,
    variables_in,
)

MISSING = -1
AS_GENERAL, MORE_GENERAL, BEST_PROOF = range(3)
BRANCH = np.dtype(
    [
        ("label", "i2"),
        ("shortest", "i2"),  # of what is left of a formula from here on
        ("fewest", "i4"),  # steps
        ("below", "u4"),  # the first branch that follows or, after a formula's last code, its entry
        ("beside", "u4"),
    ],
    align=True,
)
Branches = Annotated[NDArray[np.void], Layout(BRANCH)]
_ANYTHING = -1
# A goal with many variables would otherwise visit the whole tree.
_MOST_VISITS = 400


class Index(Struct):
    branches: Branches  # branch 0 is the root, so 0 also ends a list of branches
    used: int
    ends: Ints  # where each subformula of the query ends
    bindings: Ints
    stack: IntTable

    def __init__(self, longest: int):
        self.branches = np.zeros(1, BRANCH)
        self.used = 1
        self.ends = np.zeros(longest + 1, np.int32)
        self.bindings = np.zeros(longest + 1, np.int32)
        self.stack = np.zeros((longest + 2, 4), np.int32)

    def reserve(self, codes: int) -> None:
        """Make sure that formulas of this total length fit."""
        if self.used + codes > len(self.branches):
            branches = np.empty((self.used + codes) * 2, BRANCH)
            branches.view(np.int64)[: 2 * self.used] = self.branches.view(np.int64)[: 2 * self.used]
            self.branches = branches


@inlined
def _label(code: int) -> int:
    """A variable's number, or a symbol's with its bits inverted."""
    if code >= 0:
        return code
    return ~symbol_in(code)


@inlined
def clear(index: Index) -> None:
    index.branches[0]["below"] = 0
    index.used = 1


@kernel
def insert(index: Index, formulas: Formulas, formula: int, steps: int, entry: int) -> None:
    """File a formula under an entry's number, in place of an equal one of no fewer steps."""
    branches = index.branches
    parent = index.branches[0]
    length = length_of(formulas, formula)
    for at in range(length):
        label = _label(code_at(formulas, formula + at))
        row = int(parent["below"])
        last = 0
        while row and branches[row]["label"] != label:
            last = row
            row = int(branches[row]["beside"])
        branch = branches[row if row else index.used]
        if not row:
            branch["label"] = label
            branch["shortest"] = length - at
            branch["fewest"] = steps
            branch["below"] = 0
            branch["beside"] = 0
            if last:
                branches[last]["beside"] = index.used
            else:
                parent["below"] = index.used
            index.used += 1
        branch["shortest"], branch["fewest"] = (
            min(branch["shortest"], length - at),
            min(branch["fewest"], steps),
        )
        parent = branch
    if parent["fewest"] == steps:
        parent["below"] = entry


@inlined
def _agree(index: Index, formulas: Formulas, query: int, first: int, second: int, flexible: bool) -> bool:
    """Whether two subformulas of the query are equal or, if flexible, equal outside their variables."""
    end = index.ends[np.uint64(first)]
    if not flexible and end - first != index.ends[np.uint64(second)] - second:
        return False
    while first < end:
        one = code_at(formulas, query + first)
        other = code_at(formulas, query + second)
        if flexible and (one >= 0 or other >= 0):
            first = index.ends[np.uint64(first)]
            second = index.ends[np.uint64(second)]
        elif _label(one) == _label(other):
            first += 1
            second += 1
        else:
            return False
    return True


@inlined
def _is_equal(formulas: Formulas, general: int, instance: int) -> bool:
    same_length = length_of(formulas, general) == length_of(formulas, instance)
    return same_length and variables_in(formulas, general) == variables_in(formulas, instance)


@kernel
def find(
    index: Index, formulas: Formulas, nodes: Ints, theorems: Ints, query: int, below: int, sought: int
) -> int:
    """An entry of fewer than `below` steps that subsumes the query, or `MISSING`.

    `MORE_GENERAL` passes over the query's own formula. `BEST_PROOF` may bind the query's variables too, and
    gets the entry of fewest steps. An entry's formula is `theorems[nodes[entry]]`.
    """
    branches = index.branches
    ends = index.ends
    stack = index.stack
    length = length_of(formulas, query)
    for at in range(length - 1, -1, -1):
        ends[at] = at + 1
        ends[at] = ends[at + distance_in(code_at(formulas, query + at))]
    bindings = index.bindings
    flexible = sought == BEST_PROOF and variables_in(formulas, query) > 0
    found = MISSING
    top = 0
    visits = 0
    # `skipping` counts the subformulas still to pass over for a variable of the goal.
    branch = int(branches[0]["below"])
    at = 0
    bound = 0
    skipping = 0
    while True:
        if not branch:
            if not top or (flexible and visits > _MOST_VISITS):
                return found
            top -= 1
            branch = stack[top, 0]
            at = stack[top, 1]
            bound = stack[top, 2]
            skipping = stack[top, 3]
        visits += 1
        row = branches[np.uint64(branch)]
        label = int(row["label"])
        wanted = code_at(formulas, query + at)
        branch = row["beside"]
        # A formula is never longer than its instance.
        if (row["fewest"] >= below) | ((row["shortest"] > length - at) & (not flexible)):
            continue
        left = 0
        if flexible and wanted >= 0:
            left = max(skipping, 1) + (int(formulas.arities[~label]) if label < 0 else 0) - 1
            after = at + (left == 0)
            if label == bound:
                bindings[np.uint64(label)] = _ANYTHING
        elif label >= 0:
            after = ends[np.uint64(at)]
            if label == bound:
                bindings[np.uint64(label)] = at
            elif bindings[np.uint64(label)] != _ANYTHING and not _agree(
                index, formulas, query, bindings[np.uint64(label)], at, flexible
            ):
                continue
        elif label == _label(wanted):
            after = at + 1
        else:
            continue
        if after < length:
            if branch:
                stack[top, 0] = branch
                stack[top, 1] = at
                stack[top, 2] = bound
                stack[top, 3] = skipping
                top += 1
            branch = row["below"]
            at = after
            bound += label == bound
            skipping = left
        elif sought == MORE_GENERAL and _is_equal(formulas, theorems[nodes[row["below"]]], query):
            continue
        elif not flexible or unifiable(formulas, theorems[nodes[row["below"]]], query):
            found = row["below"]
            below = row["fewest"]
            if sought != BEST_PROOF:
                return int(found)
