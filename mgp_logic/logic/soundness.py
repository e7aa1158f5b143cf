"""Questions about classical truth, put to a SAT solver: counterexamples, and the soundness of rules."""

import itertools
import random
from collections.abc import Callable, Iterator, Sequence

from mgp_logic.errors import InputError
from mgp_logic.logic.connectives import MEANINGS
from mgp_logic.logic.formulas import CONSTANTS, atoms_of
from mgp_logic.terms.term import Term

# Propagations for all questions together, which take about half a second, and then for each further one.
# They are counts, not times, so that the answers are the same on every machine.
_SHARED_EFFORT = 500_000
_OWN_EFFORT = 2_000
# The solver assigns every variable that it has, so it starts afresh once old goals have left this many.
_MOST_STALE_VARIABLES = 5_000

Assignment = dict[str, bool]


class Undecided(Exception):
    """The question was too hard for the effort allowed."""


class Solver:
    """Glucose, with a limit on each question. `propagations` counts its work so far."""

    def __init__(self) -> None:
        from pysat.solvers import Glucose4

        self._solver = Glucose4()
        self.add: Callable[[Sequence[int]], None] = self._solver.add_clause
        self.prefer: Callable[[Sequence[int]], None] = self._solver.set_phases
        self.variables = 0
        self.propagations = 0

    def new_variables(self, count: int) -> range:
        self.variables += count
        return range(self.variables - count + 1, self.variables + 1)

    def solve(self, assumptions: Sequence[int], effort: int) -> set[int] | None:
        """The true literals of a model, or None if there is none. Raises `Undecided` past `effort` propagations."""
        self._solver.prop_budget(max(effort, 1))
        # Expecting an interrupt keeps the solver from taking over Ctrl-C.
        verdict = self._solver.solve_limited(assumptions, expect_interrupt=True)
        self.propagations = self._solver.accum_stats()["propagations"]
        if verdict is None:
            raise Undecided
        if verdict:
            return set(self._solver.get_model())
        return None


class Models:
    """The assignments that make some premises true. They are prepared once, for any number of goals."""

    def __init__(self, premises: Sequence[Term] = ()):
        self.premises = premises
        self.atoms = atoms_of(*premises)
        self._effort = _SHARED_EFFORT
        self._start()

    def counterexample(self, goal: Term) -> Assignment | None:
        """One that makes the goal false, if there is one. Raises `Undecided` if that is too hard to tell.

        >>> Models([Term("p")]).counterexample(Term("implies", [Term("p"), Term("q")]))
        {'p': True, 'q': False}
        """
        if self._solver.variables > 2 * self._lasting + _MOST_STALE_VARIABLES:
            self._start()
        return self._solve([-goal.fold(self._literal)], atoms_of(goal) + self.atoms)

    def samples(self, count: int) -> Iterator[Assignment]:
        """Up to this many, scattered, and always the same ones."""
        arbitrary = random.Random(0)
        for _ in range(count):
            self._solver.prefer([number * arbitrary.choice((1, -1)) for number in self._numbers.values()])
            try:
                found = self._solve([], self.atoms)
            except Undecided:
                return
            if found is None:
                return
            yield found

    def _start(self) -> None:
        self._solver = Solver()
        self._numbers: dict[tuple[object, ...], int] = {}
        for premise in self.premises:
            self._solver.add([premise.fold(self._literal)])
        self._lasting = self._solver.variables

    def _solve(self, assumptions: list[int], atoms: list[str]) -> Assignment | None:
        before = self._solver.propagations
        try:
            model = self._solver.solve(assumptions, max(self._effort, _OWN_EFFORT + self._solver.variables))
        finally:
            self._effort -= self._solver.propagations - before
        if model is None:
            return None
        return {atom: self._numbers[(atom,)] in model for atom in atoms}

    def _literal(self, term: Term, parts: list[int]) -> int:
        """Each distinct subformula gets a variable, which a clause per row of its truth table defines."""
        key = (term.name, *parts)
        if key not in self._numbers:
            (number,) = self._solver.new_variables(1)
            self._numbers[key] = number
            meaning = MEANINGS.get(term.name)
            if meaning and meaning.arity == len(parts):
                for row in itertools.product((0, 1), repeat=len(parts)):
                    others = [-part if value else part for part, value in zip(parts, row, strict=True)]
                    self._solver.add([number if meaning.holds(*row) else -number, *others])
        return self._numbers[key]


def format_assignment(values: Assignment) -> str:
    return ", ".join(f"{atom} = {CONSTANTS[value]}" for atom, value in values.items()) or "no variables"


def check_follows(name: str, premises: Sequence[Term], conclusion: Term) -> None:
    case = Models(premises).counterexample(conclusion)
    if case is not None:
        values = format_assignment(dict(sorted(case.items())))
        raise InputError(f"{name} is unsound: with {values}, its premises hold and its conclusion fails")


def check_equivalent(name: str, left: Term, right: Term) -> None:
    case = Models().counterexample(Term("iff", [left, right]))
    if case is not None:
        raise InputError(
            f"{name} is unsound: with {format_assignment(case)}, its two sides differ; mend it, or write ~> if it "
            "is meant to change what a formula means"
        )
