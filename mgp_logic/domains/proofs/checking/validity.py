"""Whether a formula over implication and negation follows from others, by truth values."""

import random
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

from mgp_logic.logic.formulas import atoms_of
from mgp_logic.terms.term import Term

# Up to here a whole truth table is quick, and always decides.
_MOST_TABLE_ATOMS = 18
# Values to try for all questions together, which takes about half a second, and then for each further one.
# They are counts, not times, so that the answers are the same on every machine.
_SHARED_EFFORT, _OWN_EFFORT = 400_000, 200

Assignment = dict[str, bool]


class Undecided(Exception):
    """The question was too hard for the effort allowed."""


def columns(atoms: int) -> list[int]:
    """Each atom's column of the truth table, with bit N for row N."""
    made: list[int] = []
    for atom in range(atoms):
        rows = 1 << atom
        made = [column | column << rows for column in made] + [((1 << rows) - 1) << rows]
    return made


def rows_where(formula: Term, table: Mapping[str, int]) -> int:
    """The rows on which the formula holds. Bits past the table's last row mean nothing."""

    def combine(term: Term, parts: list[int]) -> int:
        return ~parts[0] | (parts[1] if len(parts) == 2 else 0) if parts else table[term.name]

    return formula.fold(combine)


class Models:
    """The assignments that make some premises true. They are prepared once, for any number of goals.

    Past a truth table's reach it backtracks, with a variable for each implication. sympy's solver would do
    the same, but cannot be told to give up.
    """

    def __init__(self, premises: Sequence[Term] = ()):
        self.premises, self.atoms = premises, atoms_of(*premises)
        self._tables: dict[int, tuple[list[int], int]] = {}  # by the number of atoms
        self._variables: dict[str | tuple[int, ...], int] = {}
        self._clauses: dict[int, list[tuple[int, ...]]] = defaultdict(list)  # by a literal in them
        self._true: dict[int, None] = {}  # literals, in the order that they became so
        self._effort = _SHARED_EFFORT
        literals = [premise.fold(self._literal) for premise in premises]
        self._consistent = all(map(self._assert, literals))

    def counterexample(self, goal: Term) -> Assignment | None:
        """One that makes the goal false, if there is one. Raises `Undecided` if that is too hard to tell.

        >>> Models([Term("p")]).counterexample(Term("implies", [Term("p"), Term("q")]))
        {'p': True, 'q': False}
        """
        own = atoms_of(goal)
        atoms = list(dict.fromkeys(self.atoms + own))
        found = self._look_up(goal, atoms) if len(atoms) <= _MOST_TABLE_ATOMS else self._refute(goal, own)
        return found and {atom: found[atom] for atom in own + atoms}

    def samples(self, count: int) -> Iterator[Assignment]:
        """Up to this many, scattered, and always the same ones."""
        arbitrary = random.Random(0)
        for _ in range(count):
            order = arbitrary.sample(self.atoms, len(self.atoms))
            try:
                found = self._search([self._variables[atom] * arbitrary.choice((1, -1)) for atom in order])
            except Undecided:
                return
            if found is None:
                return
            yield found

    def _look_up(self, goal: Term, atoms: list[str]) -> Assignment | None:
        if len(atoms) not in self._tables:
            made, rows = columns(len(atoms)), (1 << 2 ** len(atoms)) - 1
            for premise in self.premises:
                rows &= rows_where(premise, dict(zip(atoms, made, strict=True)))
            self._tables[len(atoms)] = made, rows
        made, rows = self._tables[len(atoms)]
        table = dict(zip(atoms, made, strict=True))
        rows &= ~rows_where(goal, table)
        return {atom: bool(column & rows & -rows) for atom, column in table.items()} if rows else None

    def _refute(self, goal: Term, own: list[str]) -> Assignment | None:
        known, settled = len(self._variables), len(self._true)
        denial = -goal.fold(self._literal)
        try:
            order = [-self._variables[atom] for atom in own + self.atoms]
            # The goal's implications have not yet seen what the premises settle.
            possible = self._propagate([each for each in self._true if self._is_new(-each, known)])
            return self._search(order) if possible and self._assert(denial) else None
        finally:
            self._retract(settled)
            self._forget(known)

    def _literal(self, term: Term, parts: list[int]) -> int:
        if len(parts) == 1:
            return -parts[0]
        key = tuple(parts) or term.name
        if key not in self._variables:
            self._variables[key] = len(self._variables) + 1
            for clause in _definition(len(self._variables), *parts):
                for literal in clause:
                    self._clauses[literal].append(clause)
        return self._variables[key]

    def _is_new(self, literal: int, known: int) -> bool:
        """Whether the literal is in the definition of a variable past those known."""
        return bool(self._clauses[literal]) and abs(self._clauses[literal][-1][0]) > known

    def _forget(self, known: int) -> None:
        while (variable := len(self._variables)) > known:
            key, _ = self._variables.popitem()
            for clause in () if isinstance(key, str) else _definition(variable, *key):
                for literal in clause:
                    self._clauses[literal].pop()

    def _assert(self, literal: int) -> bool:
        if literal in self._true or -literal in self._true:
            return literal in self._true
        self._true[literal] = None
        return self._propagate([literal])

    def _propagate(self, pending: list[int]) -> bool:
        """Draw what follows from these true literals. False on a contradiction."""
        true = self._true
        for literal in pending:
            for clause in self._clauses[-literal]:
                left = [each for each in clause if -each not in true]
                if not left:
                    return False
                if len(left) == 1 and left[0] not in true:
                    true[left[0]] = None
                    pending.append(left[0])
        return True

    def _retract(self, kept: int) -> None:
        self._effort -= len(self._true) - kept
        while len(self._true) > kept:
            self._true.popitem()

    def _search(self, order: list[int]) -> Assignment | None:
        """Try these literals in turn, and on failure their negations.

        An atom that fails both ways goes to the front, once, so that its fault is not met under every choice
        of the atoms that have nothing to do with it.
        """
        self._effort = max(self._effort, _OWN_EFFORT)
        true, settled, at, holds = self._true, len(self._true), 0, self._consistent
        untried: list[tuple[int, int]] = []
        moved: set[int] = set()
        try:
            while not holds or at < len(order):
                if holds:
                    if order[at] not in true and -order[at] not in true:
                        untried.append((at, len(true)))
                        holds = self._assert(order[at])
                elif not untried:
                    return None
                elif self._effort < 0:
                    raise Undecided
                else:
                    at, kept = untried.pop()
                    self._retract(kept)
                    holds = self._assert(-order[at])
                    if not holds and untried and order[at] not in moved:
                        moved.add(order[at])
                        order.insert(0, order.pop(at))
                        self._retract(settled)
                        untried, at, holds = [], -1, True
                at += 1
            return {atom: number in true for atom, number in self._variables.items() if isinstance(atom, str)}
        finally:
            self._retract(settled)


def _definition(variable: int, *parts: int) -> list[tuple[int, ...]]:
    """The clauses that tie a variable to the implication between two literals. An atom has none."""
    return [(-variable, -parts[0], parts[1]), (variable, parts[0]), (variable, -parts[1])] if parts else []
