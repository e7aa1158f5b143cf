"""Whether a formula over implication and negation follows from others, by truth values."""

from collections.abc import Mapping, Sequence

from mgp_logic.logic.formulas import atoms_of
from mgp_logic.logic.soundness import satisfying
from mgp_logic.terms.term import Term

# Up to here a whole truth table is quicker than importing a solver.
_MOST_TABLE_ATOMS = 18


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


def counterexample(goal: Term, premises: Sequence[Term] = ()) -> dict[str, bool] | None:
    """An assignment that makes the premises true and the goal false, if there is one.

    >>> counterexample(Term("implies", [Term("p"), Term("q")]))
    {'p': True, 'q': False}
    """
    atoms, wanted = atoms_of(goal, *premises), [Term("not", [goal]), *premises]
    if len(atoms) > _MOST_TABLE_ATOMS:
        return satisfying(wanted)
    table, rows = dict(zip(atoms, columns(len(atoms)), strict=True)), (1 << 2 ** len(atoms)) - 1
    for formula in wanted:
        rows &= rows_where(formula, table)
    return {atom: bool(column & rows & -rows) for atom, column in table.items()} if rows else None
