"""How the living trees of one output came about: a step for each of their ancestors.

A tree is known by its node, so copies, elites and migrants need no record. Broods are only set aside as they are
made. They are sifted together before nodes are renumbered, when most of their children have no living descendant,
so that most children cost one look at a flag.
"""

from collections.abc import Sequence
from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mgp_logic.compiled.arrays import Bytes, Flags, FloatTable, Ints, Layout
from mgp_logic.compiled.kernel import inlined, kernel
from mgp_logic.evolution.populations.formulas import BaseState
from mgp_logic.operators.outcomes import CHANGED
from mgp_logic.problems.problem import Members
from mgp_logic.terms.store import NONE, Store, child_of, digest_of, size_of, width_of

STEP = np.dtype(
    [
        ("error", "f8"),
        ("fitness", "f8"),
        ("parent_error", "f8"),
        ("parent_fitness", "f8"),
        ("generation", "i8"),
        ("child", "i4"),
        ("parent", "i4"),  # the tree of the last step before it that is kept
        ("parent_size", "i4"),
        ("edge", "i4"),
        ("operator", "i4"),  # its root among the operators, which is `NONE` for a Python function
        ("place", "i4"),  # its position among them
        ("skipped", "i4"),  # how many steps just before it were forgotten
    ],
    align=True,
)
Steps = Annotated[NDArray[np.void], Layout(STEP)]
# Past this many steps, and so many more for each living tree, half are forgotten: those that changed least.
MOST_STEPS = 1000
MOST_STEPS_PER_TREE = 8
# Broods are sifted at the latest when there are this many, as in a run that makes no new nodes.
_MOST_UNSIFTED = 32


class Births(NamedTuple):
    """What one edge did in one generation. It is complete before scoring, which may cut the generation short."""

    edge: int
    generation: int
    made: tuple[Ints, Bytes, Bytes]  # children, outcomes and sources
    choices: tuple[Ints, Ints, Ints]  # positions of operators, first parents and second parents
    operators: Members
    members: Members
    mates: Members


class Lineage:
    """`steps` run from the oldest to the newest. A tree's step is the last one before it is needed that made it."""

    def __init__(self, bases: Sequence[BaseState]):
        self.bases = bases
        self.store = bases[0].store
        self.steps: Steps = np.empty(0, STEP)
        self._unsifted: list[Births] = []

    def note(self, births: Births) -> None:
        if len(self._unsifted) >= _MOST_UNSIFTED and self._unsifted[-1].generation < births.generation:
            self.sift()
        self._unsifted.append(births)

    def sift(self) -> None:
        """Keep only the steps that lead to a member or to a best tree. Call it before any node is renumbered."""
        if not self._unsifted:
            return
        living = [
            members
            for base in self.bases
            for members in (base.members, base.waiting, base.resting, base.front.members)
        ]
        self.steps = self.leading_to(living)
        self._unsifted = []
        most = MOST_STEPS + MOST_STEPS_PER_TREE * sum(map(len, living))
        if len(self.steps) > most:
            self._forget_down_to(most // 2, living)

    def leading_to(self, trees: Sequence[Members]) -> Steps:
        store = self.store
        unsifted = self._unsifted
        is_wanted = np.zeros(store.count, np.bool_)
        scores = np.empty((store.count, 2))
        for members in trees:
            _want(members, is_wanted, scores)
        kept = np.zeros(len(self.steps) + sum(len(births.made[0]) for births in unsifted), STEP)
        start = len(kept)
        for births in reversed(unsifted):
            start = _sift_births(store, is_wanted, scores, kept, start, *births)
        # Bytes are copied many times faster than records.
        return kept[_sift_steps(self.steps, is_wanted, kept, start) :].view(np.uint8).copy().view(STEP)

    def _forget_down_to(self, count: int, living: Sequence[Members]) -> None:
        """The first and the last step of each line always stay."""
        steps = self.steps
        ends = np.concatenate([members["root"] for members in living])
        with np.errstate(invalid="ignore"):
            change = np.abs(steps["fitness"] - steps["parent_fitness"])
        inner = np.flatnonzero(np.isin(steps["parent"], steps["child"]) & ~np.isin(steps["child"], ends))
        is_dropped = np.zeros(len(steps), np.bool_)
        is_dropped[inner[np.argsort(change[inner], kind="stable")[: len(steps) - count]]] = True
        _bridge(steps, is_dropped, np.zeros(self.store.count, np.int32))
        self.steps = steps[~is_dropped]


@kernel
def _want(members: Members, is_wanted: Flags, scores: FloatTable) -> None:
    for index in range(len(members)):
        member = members[index]
        is_wanted[member["root"]] = True
        scores[member["root"], 0] = member["error"]
        scores[member["root"], 1] = member["fitness"]


@inlined
def _claim(store: Store, part: int, parent: int, place: int) -> int:
    """How much of a child's part is this parent's: all, if it has it in that place, and one more if it is it."""
    if digest_of(store, part) == digest_of(store, parent):
        return size_of(store, part) + (part != NONE)
    return size_of(store, part) * int(
        digest_of(store, part) == digest_of(store, child_of(store, parent, place))
    )


@inlined
def _likeness(store: Store, child: int, first: int, second: int) -> int:
    """Above 0 if the child is the second parent with a graft, below 0 if it is the first, and 0 in doubt."""
    while child and digest_of(store, first) != digest_of(store, second):
        lead = 0
        changed = 0
        for place in range(width_of(store)):
            below = child_of(store, child, place)
            of_first = _claim(store, below, first, place)
            of_second = _claim(store, below, second, place)
            lead += of_second - of_first
            changed = changed if of_first or of_second or not below else place
        if lead:
            return lead
        child = child_of(store, child, changed)
        first = child_of(store, first, changed)
        second = child_of(store, second, changed)
    return 0


@kernel
def _sift_births(
    store: Store,
    is_wanted: Flags,
    scores: FloatTable,
    kept: Steps,
    start: int,
    edge: int,
    generation: int,
    made: tuple[Ints, Bytes, Bytes],
    choices: tuple[Ints, Ints, Ints],
    operators: Members,
    members: Members,
    mates: Members,
) -> int:
    """Put a step before `start` for each wanted child, and want its parent instead. Return the new start."""
    children, outcomes, sources = made
    chosen, firsts, seconds = choices
    end = start
    for index in range(len(children)):
        child = children[index]
        if is_wanted[child] and outcomes[index] == CHANGED:
            is_wanted[child] = False
            start -= 1
            used = sources[index]
            step = kept[start]
            first = members[firsts[index]]
            second = mates[seconds[index]]
            if used == 3:
                lead = _likeness(store, child, first["root"], second["root"])
            else:
                lead = int(used) - 1
            is_second = lead > 0 or (used == 3 and lead == 0 and second["fitness"] > first["fitness"])
            parent = second if is_second else first
            step["child"] = child
            step["error"] = scores[child, 0]
            step["fitness"] = scores[child, 1]
            step["parent"] = parent["root"]
            step["parent_size"] = parent["size"]
            step["parent_error"] = parent["error"]
            step["parent_fitness"] = parent["fitness"]
            step["generation"] = generation + 1
            step["edge"] = edge
            step["skipped"] = 0
            step["operator"] = operators[chosen[index]]["root"]
            step["place"] = chosen[index]
    # Only now, since no child of this brood is a parent in it.
    for place in range(start, end):
        step = kept[place]
        is_wanted[step["parent"]] = True
        scores[step["parent"], 0] = step["parent_error"]
        scores[step["parent"], 1] = step["parent_fitness"]
    return start


@kernel
def _sift_steps(steps: Steps, is_wanted: Flags, kept: Steps, start: int) -> int:
    """The same, for steps that were kept before."""
    for index in range(len(steps) - 1, -1, -1):
        if is_wanted[steps[index]["child"]]:
            is_wanted[steps[index]["child"]] = False
            is_wanted[steps[index]["parent"]] = True
            start -= 1
            kept[start] = steps[index]
    return start


@kernel
def _bridge(steps: Steps, is_dropped: Flags, dropped_step_of: Ints) -> None:
    """Link each step past the dropped ones before it. `dropped_step_of` starts as zeros, and counts from 1."""
    for index in range(len(steps)):
        step = steps[index]
        before = dropped_step_of[step["parent"]]
        if before:
            step["parent"] = steps[before - 1]["parent"]
            step["skipped"] += 1 + steps[before - 1]["skipped"]
        dropped_step_of[step["child"]] = index + 1 if is_dropped[index] else 0
