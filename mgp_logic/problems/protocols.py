"""What only some domains need of the engine. A problem or an evaluator takes part by having a protocol's members."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, Protocol, runtime_checkable

from mgp_logic.compiled.arrays import FloatTable, Ints
from mgp_logic.problems.problem import Answer, Members
from mgp_logic.terms.term import Symbol, Term

MOST_HASTE = 6


@runtime_checkable
class CountsCalls(Protocol):
    """An evaluator that may know what a fitness call is better than the engine, as where it has a cache."""

    # If so, `score` adds to `calls.count`, and raises `Interrupted` where it would pass `calls.left`.
    counts_calls: bool


@runtime_checkable
class Noisy(Protocol):
    """An evaluator whose score for a tree may vary from call to call."""

    # While it is true, the members are scored again in each generation.
    is_noisy: bool


@runtime_checkable
class KeepsScores(Protocol):
    """An evaluator that can vouch for a checkpoint's scores. Otherwise users' code scores the trees again."""

    # `restore` sets it, once it has found that they hold.
    keeps_scores: bool


@runtime_checkable
class UsesJobs(Protocol):
    """An evaluator that can score trees in parallel."""

    def use_jobs(self, jobs: Any) -> None:
        """Score trees on this many processes, or on this Dask cluster."""


@runtime_checkable
class MultiObjective(Protocol):
    """An evaluator that may have several objectives."""

    def objectives(self, members: Members, output: int) -> FloatTable | None:
        """A row of objectives per member, or None if there is only one. Lower is better."""


@runtime_checkable
class JudgesProgress(Protocol):
    """An evaluator whose answer is not one of the members, as a set of proofs is not."""

    def progress(self, output: int) -> tuple[bool, float]:
        """Whether the output is solved, and a number that changes while it improves."""

    def status(self) -> str:
        """Words for the progress bar, in place of the least error and its size."""


@runtime_checkable
class Polishes(Protocol):
    """An evaluator whose first solution is far worse than that of a moment later."""

    def is_polishing(self) -> bool:
        """Whether a run that is to stop at its first solution should go on a little."""


@runtime_checkable
class Finishes(Protocol):
    """An evaluator whose `answer` can make a solution of trees that are none."""

    # That is tried after so many generations without progress.
    finish_after: int

    def mark(self, front: Members, before: tuple[float, float]) -> tuple[float, float]:
        """Two numbers that change while an unsolved front improves, in place of its least error and that size."""


@runtime_checkable
class SeesNoise(Protocol):
    """An evaluator that can tell when only noise is left to fit."""

    def haste(self, front: Members) -> int:
        """How many times sooner than `give_up` the run may rest, from 1 to `MOST_HASTE`."""


@runtime_checkable
class Revises(Protocol):
    """An evaluator that changes how it scores trees, as after a new counterexample."""

    def revise(self) -> bool:
        """It is called between two generations. True asks for the members to be scored again."""


@runtime_checkable
class Tunable(Protocol):
    """An evaluator whose scores depend on the domain's tuning."""

    def tune(self, changes: Mapping[str, float]) -> None:
        """Take a population's changes to that tuning."""


@runtime_checkable
class ExplainsOperators(Protocol):
    """An evaluator that reports on operators. Children come to its `score` with `maker` filled in."""

    # The engine enters each operator's text by its id.
    maker_names: dict[int, str]

    def explain(self, apply: Callable[[Ints, Ints], Ints], output: int) -> dict[str, Any]:
        """Facts for an operator's record. `apply` gives its child of each pair of parents, or `NONE`."""


class Helpers(Protocol):
    """Other processes that search beside a run."""

    def exchange(self, run: Any) -> None:
        """Trade findings with them, at the start of a generation."""

    def close(self) -> None:
        """Stop them."""


@runtime_checkable
class HasHelpers(Protocol):
    """A problem on which several jobs search side by side."""

    def helpers(self, graph: Any, jobs: Any) -> Helpers:
        """Start all jobs but the first on this set-up."""


@runtime_checkable
class ReplacesSymbols(Protocol):
    """A problem whose symbols depend on what a release works out about it."""

    def stand_ins(self, data: dict[str, Any], symbols: Sequence[Symbol]) -> Sequence[Symbol]:
        """For each symbol of a run that was saved with the problem `data`, the one that takes its place."""


@runtime_checkable
class Reopens(Protocol):
    """A problem that keeps a finished run's choice of tree, where a later release would choose another."""

    def reopen(self, answer: Answer, formula: str, error: float, details: Mapping[str, Any]) -> Answer:
        """The answer of a run that is opened again, given what was reported when it ended."""


@runtime_checkable
class WritesDefinitions(Protocol):
    """A problem whose formulas are not shown as `output = formula`."""

    def definition(self, output: str, formula: str) -> str:
        """The line that shows an output's formula."""


@runtime_checkable
class FormatsOperators(Protocol):
    """A problem that can say what an operator amounts to."""

    def format_operator(self, operator: Term) -> str:
        """How a training's report shows an operator that is no template."""


@runtime_checkable
class ChoosesSetup(Protocol):
    """A problem that picks its default among its domain's set-ups."""

    default_setup: str


def missing_members(evaluator: object) -> list[str]:
    """What it lacks of the protocols that it has in part."""
    missing = []
    for protocol in JudgesProgress, Finishes, ExplainsOperators:
        members = [name for name in (*protocol.__annotations__, *vars(protocol)) if not name.startswith("_")]
        absent = [name for name in members if not hasattr(evaluator, name)]
        if absent != members:
            missing += absent
    return missing
