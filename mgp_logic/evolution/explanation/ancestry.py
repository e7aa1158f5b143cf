"""What a run remembers in order to explain itself: its trees' ancestors, and which operators were at work."""

import functools
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mgp_logic.compiled.arrays import Bytes, Ints, Layout
from mgp_logic.evolution.explanation.lineage import Births, Lineage, Steps
from mgp_logic.evolution.explanation.operator_records import OperatorFormatter, operator_keys
from mgp_logic.evolution.populations.assembly import Assembly
from mgp_logic.evolution.populations.formulas import BaseState
from mgp_logic.evolution.strides import stride_at
from mgp_logic.problems.problem import Arrays, Members, Problem
from mgp_logic.terms.forest import Forest
from mgp_logic.terms.store import Store

# How many children an operator made in a generation. Its key is as in `operator_keys`.
USE = np.dtype([("generation", "i8"), ("edge", "i8"), ("key", "u8"), ("children", "f8")])
Uses = Annotated[NDArray[np.void], Layout(USE)]
# Operators are counted in up to this many generations, evenly spaced, and in so many children of each.
_SAMPLED_GENERATIONS = 128
_SAMPLED_CHILDREN = 1024


class Usage:
    """Which operators made the children of some generations. They are only counted when someone asks."""

    def __init__(self) -> None:
        self.stride = 1
        self.counted: Uses = np.empty(0, USE)
        self.uncounted: list[tuple[int, int, int, Ints, Members]] = []

    def note(self, generation: int, edge: int, chosen: Ints, operators: Members) -> None:
        stride = stride_at(generation, _SAMPLED_GENERATIONS)
        if stride > self.stride:
            self.stride = stride
            self.uncounted = [each for each in self.uncounted if not each[0] % self.stride]
            self.counted = self.counted[self.counted["generation"] % self.stride == 0]
        if not generation % self.stride:
            if len(chosen) <= _SAMPLED_CHILDREN:
                some = chosen
            else:
                some = chosen[:: 1 + len(chosen) // _SAMPLED_CHILDREN].copy()
            self.uncounted.append((generation, edge, len(chosen), some, operators))

    def copy(self) -> "Usage":
        copied = Usage()
        copied.stride = self.stride
        copied.counted = self.counted
        copied.uncounted = list(self.uncounted)
        return copied

    def table(self) -> Uses:
        parts = [self.counted]
        for generation, edge, children, chosen, operators in self.uncounted:
            keys, counts = np.unique(operator_keys(operators)[chosen], return_counts=True)
            part = np.empty(len(keys), USE)
            part["generation"] = generation
            part["edge"] = edge
            part["key"] = keys
            part["children"] = counts * (children / len(chosen))
            parts.append(part)
        self.counted = np.concatenate([part.view(np.uint8) for part in parts]).view(USE)
        self.uncounted = []
        return self.counted


class Pedigree(NamedTuple):
    """The steps that led to one output's best trees, with every tree and operator that they name."""

    champions: Members
    steps: Steps
    trees: Forest
    operators: Forest


class Recording(NamedTuple):
    pedigrees: dict[str, Pedigree]
    usage: Usage


@dataclass
class Provenance:
    """What a result keeps in order to explain itself.

    Attributes:
        formatters: How to write the operators of each edge.
        bases: The sign of each base population's fitness.
        source: What was recorded, or a function that makes the run again to record it.
    """

    formatters: list[OperatorFormatter]
    bases: dict[str, float]
    source: Recording | Callable[[], Recording]

    @property
    def recording(self) -> Recording:
        if callable(self.source):
            self.source = self.source()
        return self.source


def _note(
    usage: Usage,
    lineage: Lineage | None,
    edge: int,
    generation: int,
    made: tuple[Ints, Bytes, Bytes],
    choices: tuple[Ints, Ints, Ints],
    *members: Members,
) -> None:
    usage.note(generation, edge, choices[0], members[0])
    if lineage:
        lineage.note(Births(edge, generation, made, choices, *members))


class Ancestry:
    """It listens to each edge into a base population, and never changes what a run does."""

    def __init__(self, parts: Assembly):
        self._parts = parts
        self._usage = Usage()
        self._replay: Callable[[], Callable[[], Recording]] | None = None
        groups: dict[tuple[Problem, int], list[BaseState]] = defaultdict(list)
        for base in parts.bases:
            if base.front.answer_is_member:
                groups[base.problem, base.output].append(base)
        self._lineages = {output: Lineage(bases) for output, bases in groups.items()}
        for number, edge in enumerate(parts.edges):
            if isinstance(edge.target, BaseState):
                lineage = self._lineages.get((edge.target.problem, edge.target.output))
                edge.note_births = functools.partial(_note, self._usage, lineage, number)

    def roots(self, store: Store) -> list[Ints]:
        """The nodes that it keeps alive in a store that is about to be reclaimed."""
        if store is self._parts.operator_store:
            columns = ["operator"]
        else:
            columns = ["child", "parent"]
        lineages = [
            each for each in self._lineages.values() if store in (each.store, self._parts.operator_store)
        ]
        for lineage in lineages:
            lineage.sift()
        return [lineage.steps[column] for lineage in lineages for column in columns]

    def snapshot(self) -> Arrays:
        """Call it after the stores have been reclaimed."""
        steps = {f"steps {number}": each.steps for number, each in enumerate(self._lineages.values())}
        return steps | {"uses": self._usage.table()}

    def restore(self, arrays: Arrays) -> None:
        """A checkpoint without these arrays has no ancestry before it."""
        self._usage.counted = arrays.get("uses", self._usage.counted)
        for number, lineage in enumerate(self._lineages.values()):
            lineage.steps = arrays.get(f"steps {number}", lineage.steps)

    def forget_ancestors(self) -> None:
        """For when the fitness has changed, so that their scores no longer hold."""
        for lineage in self._lineages.values():
            lineage.steps = lineage.steps[:0]

    def stop(self) -> None:
        """Record no more, and drop what there is."""
        self._lineages = {}
        self._usage = Usage()
        for edge in self._parts.edges:
            edge.note_births = None

    def defer(self, replay: Callable[[], Callable[[], Recording]]) -> None:
        """Stop recording. `replay()` gives the function that records the run so far by making it again."""
        self.stop()
        self._replay = replay

    def provenance(self) -> Provenance:
        formatters = list(map(OperatorFormatter.of, self._parts.edges))
        signs = {base.name: base.problem.fitness_sign for base in self._parts.bases}
        return Provenance(formatters, signs, self._replay() if self._replay else self._recording())

    def _recording(self) -> Recording:
        pedigrees = {}
        for front in self._parts.fronts:
            lineage = self._lineages.get((front.problem, front.output))
            if lineage:
                steps = lineage.leading_to([front.members])
                trees = Forest(front.store, np.concatenate((front.members["root"], steps["parent"])))
                operators = Forest(self._parts.operator_store, steps["operator"])
                pedigrees[front.name] = Pedigree(front.members.copy(), steps, trees, operators)
        return Recording(pedigrees, self._usage.copy())
