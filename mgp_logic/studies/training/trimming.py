"""Operators told apart by the children that they make, and rid of the parts that make no difference."""

from collections.abc import Iterator, Sequence

from mgp_logic.compiled.random import Stream
from mgp_logic.evolution.evolve import prepare
from mgp_logic.evolution.operator_records import Phrasebook
from mgp_logic.evolution.run import Run
from mgp_logic.operators.simplest import simplest
from mgp_logic.problems.problem import Problem
from mgp_logic.studies.training.portfolios import Start
from mgp_logic.terms.term import Term

GENERATIONS = 2  # of the runs that the parents come from
# Pairs of parents for each problem. Most differences show on the first few.
FEW, MANY = 3, 30


class _Sample:
    """Parents from a run on one problem."""

    def __init__(self, start: Start, problem: Problem, seed: int):
        self.run = run = Run(prepare(problem, start.graph), seed)
        run.found()
        for _ in range(GENERATIONS):
            run.step()
        run.begin_generation()
        self.edge = next(edge for edge in run.parts.edges if edge.source.name == start.name)
        self.parents = Stream(seed).generator().choice(self.edge.target.members["root"], (2, MANY))

    def children(self, operator: Term, count: int) -> bytes:
        """Their digests. Every operator gets the same random numbers."""
        edge = self.edge
        edge.machine.state.stream = Stream(self.run.seed)
        made = edge.apply(operator, *self.parents[:, :count].copy())
        return edge.target.store.nodes["digest"][made.children].tobytes()


class Trimmer:
    def __init__(self, start: Start, problems: Sequence[Problem], seed: int):
        self._allows, self._samples = start.allows, [_Sample(start, each, seed) for each in problems]
        self._book = Phrasebook.of(self._samples[0].edge)
        self._behaviours: dict[tuple[Term, int], bytes] = {}

    def behaviour(self, operator: Term, count: int = FEW) -> bytes:
        if (operator, count) not in self._behaviours:
            self._behaviours[operator, count] = b"".join(
                each.children(operator, count) for each in self._samples
            )
        return self._behaviours[operator, count]

    def trimmed(self, operator: Term) -> Term:
        """Rules only know the engine's own primitives. So each part is also left out, to see if any child changes."""
        operator = simplest(operator, self._book.symbols, self._book.traits)
        for shorter in filter(self._allows, _shorter(operator)):
            if all(
                self.behaviour(shorter, count) == self.behaviour(operator, count) for count in (FEW, MANY)
            ):
                return self.trimmed(shorter)
        return operator


def _shorter(operator: Term) -> Iterator[Term]:
    """Each with one primitive replaced by one of its arguments."""
    children = operator.children
    yield from children
    for place, child in enumerate(children):
        for each in _shorter(child):
            yield Term(operator.name, (*children[:place], each, *children[place + 1 :]), operator.value)
