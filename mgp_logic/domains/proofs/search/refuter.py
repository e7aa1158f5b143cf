"""The search for countermodels, which takes turns with the search for proofs."""

import contextlib
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from mgp_logic.domains.proofs.checking.matrices import Countermodel, Matrix, can_check
from mgp_logic.domains.proofs.checking.theory import standard_theory
from mgp_logic.domains.proofs.search.agenda import Agenda
from mgp_logic.domains.proofs.search.construction import has_standard_axioms
from mgp_logic.domains.proofs.search.matrix_finder import MatrixFinder
from mgp_logic.domains.proofs.search.matrix_pruning import MOST_MATRICES, MOST_VALUES, may_be_designated
from mgp_logic.domains.proofs.search.state import UNKNOWN, Search
from mgp_logic.logic.soundness import Undecided
from mgp_logic.problems.problem import Members
from mgp_logic.terms.store import NONE

MAX_VALUES = 8
_MAX_TABLE_ENTRIES = 2000
# It has a turn whenever the number of generations has doubled, from this one on. So an easy goal never waits for it.
_FIRST_TURN = 16
# A turn's effort, in about microseconds, for each generation so far; and the most that a turn may take.
_EFFORT_PER_GENERATION = 1_000
_MOST_EFFORT = 2_000_000
# Several open goals get up to this many times the effort of one.
_MOST_SHARES = 4
# From this generation on, a turn also tries so many of the fittest subgoals, with this share of its effort.
_FIRST_SUBGOAL_TURN = 64
_SUBGOALS_TRIED = 12
_SUBGOAL_SHARE = 0.5


def _is_complete(agenda: Agenda) -> bool:
    """Whether the logic is the classical one, in which a goal that truth tables do not refute has a proof."""
    has_connectives = set(agenda.connectives) == set(standard_theory().signature)
    return agenda.is_classical and has_connectives and has_standard_axioms(agenda.theory)


def _sizes_to_try(agenda: Agenda) -> list[int]:
    if _is_complete(agenda):
        return []
    sizes = []
    for size in range(2, MAX_VALUES + 1):
        entries = sum(size**each.arity for each in agenda.connectives)
        if entries <= _MAX_TABLE_ENTRIES and can_check(size, agenda.theory):
            sizes.append(size)
    return sizes


class Refuter:
    """Between turns it keeps only plain data, so that a saved search goes on exactly.

    Attributes:
        countermodels: For each refuted place on the agenda, its countermodel.
        pruning: The matrices with which the search rules out subgoals.
    """

    def __init__(self, agenda: Agenda, search: Search):
        self.agenda = agenda
        self.search = search
        self.countermodels: dict[int, Countermodel] = {}
        self.pruning: list[Matrix] = []
        self._exhausted = [1] * agenda.wanted  # the size up to which a goal has no countermodel
        self._sizes = _sizes_to_try(agenda)

    def take_turn(self, generation: int, subgoals: Members | None, check_in: Callable[[], None]) -> None:
        if generation < _FIRST_TURN or generation.bit_count() > 1:
            return
        search = self.search
        places = [
            at for at in range(self.agenda.wanted) if search.best[at] == NONE and not search.refuted[at]
        ]
        effort = min(_MOST_EFFORT, _EFFORT_PER_GENERATION * generation * min(len(places), _MOST_SHARES))
        self._try_goals(places, effort, check_in)
        may_prune = self.agenda.is_binary and not search.refuted[places].all()
        if subgoals is not None and may_prune and generation >= _FIRST_SUBGOAL_TURN:
            self._try_subgoals(subgoals, int(effort * _SUBGOAL_SHARE))

    def _try_goals(self, places: Sequence[int], effort: int, check_in: Callable[[], None]) -> None:
        """Every goal is tried at one size before any is tried at the next."""
        for size in self._sizes:
            waiting = [at for at in places if self._exhausted[at] < size and at not in self.countermodels]
            if not waiting:
                continue
            finder = MatrixFinder(self.agenda.theory, self.agenda.connectives, size)
            for place in waiting:
                left = effort - finder.spent
                if left <= 0:
                    return
                check_in()
                with contextlib.suppress(Undecided):
                    # One hard goal must leave something for the others.
                    allowed = left if place == waiting[-1] else left // 2
                    found = finder.countermodel(self.agenda.formulas[place], allowed)
                    if found:
                        self.countermodels[place] = found
                        self.search.refuted[place] = True
                        self._prune_with(found.matrix)
                    else:
                        self._exhausted[place] = size
            effort -= finder.spent
            if effort <= 0:
                return

    def _try_subgoals(self, subgoals: Members, effort: int) -> None:
        """A matrix that refutes one of the fittest subgoals will refute many like it."""
        search = self.search
        theory = self.agenda.theory
        fittest = subgoals[np.argsort(-subgoals["fitness"], kind="stable")[:_SUBGOALS_TRIED]]
        held = search.theorems[fittest["root"][fittest["fitness"] > -np.inf]]
        formulas = held[held > UNKNOWN].tolist()
        for size in (size for size in self._sizes if 2 < size <= MOST_VALUES):
            finder = MatrixFinder(theory, self.agenda.connectives, size)
            for formula in formulas:
                if len(self.pruning) == MOST_MATRICES or finder.spent >= effort:
                    return
                if may_be_designated(search.matrices, search.formulas, formula):
                    subgoal = search.formulas.term(formula, theory.fixed_atoms)
                    with contextlib.suppress(Undecided):
                        found = finder.countermodel(subgoal, effort - finder.spent)
                        if found:
                            self._prune_with(found.matrix)
            effort -= finder.spent

    def _prune_with(self, matrix: Matrix) -> None:
        is_new = matrix.to_data() not in [each.to_data() for each in self.pruning]
        is_usable = self.agenda.is_binary and matrix.size <= MOST_VALUES
        if is_new and is_usable and len(self.pruning) < MOST_MATRICES:
            self.pruning.append(matrix)
            self.search.matrices.add(matrix)

    def to_data(self) -> dict[str, Any]:
        return {
            "exhausted": self._exhausted,
            "countermodels": [[place, found.to_data()] for place, found in self.countermodels.items()],
            "pruning": [matrix.to_data() for matrix in self.pruning],
        }

    def restore(self, data: dict[str, Any]) -> None:
        self._exhausted = data["exhausted"]
        self.countermodels = {place: Countermodel.from_data(found) for place, found in data["countermodels"]}
        self.search.refuted[list(self.countermodels)] = True
        for matrix in data["pruning"]:
            self._prune_with(Matrix.from_data(matrix))
