"""Which formulas a search looks for, and which goals are settled without it."""

from collections.abc import Sequence

from mgp_logic.errors import InputError
from mgp_logic.logic.checker import Schema, to_schema
from mgp_logic.logic.formulas import parse_formula
from mgp_logic.logic.theory import STANDARD_AXIOMS, Statement, Theory
from mgp_logic.logic.validity import counterexample
from mgp_logic.terms.names import input_name
from mgp_logic.terms.term import Term

MAX_ASSUMPTIONS = 32
MAX_FIXED_ATOMS = 2000
# Operators lift a theorem under a hypothesis with these two, so every search looks for them too.
AIDS = ("weakening", "distribution")


class Agenda:
    """`formulas` are the distinct goals that may be provable, and then the aids.

    `places` has each goal's place among them, and `refutations` the assignment for a goal that has none.
    """

    def __init__(self, goals: Sequence[Statement], theory: Theory):
        self.goals, self.theory = goals, theory
        if len(theory.fixed_atoms) > MAX_FIXED_ATOMS:
            raise InputError(f"the premises have more than the limit of {MAX_FIXED_ATOMS:,} atoms")
        # Only then does a false case rule out a proof.
        self.sound = all(counterexample(axiom.core) is None for axiom in theory.axioms)
        premises, fixed = [premise.core for premise in theory.premises], set(theory.fixed_atoms)
        self.formulas: list[Term] = []
        self.places: dict[int, int] = {}
        self.refutations: dict[int, dict[str, bool]] = {}
        seen: dict[Schema, int] = {}
        for number, goal in enumerate(goals):
            schema = to_schema(goal.core, fixed)
            if schema not in seen:
                if self.sound and (assignment := counterexample(goal.core, premises)):
                    self.refutations[number] = {input_name(atom): value for atom, value in assignment.items()}
                    continue
                seen[schema] = len(self.formulas)
                self.formulas.append(goal.core)
            self.places[number] = seen[schema]
        self.wanted = len(self.formulas)
        self.formulas += [_apart(parse_formula(text)) for text in STANDARD_AXIOMS[: len(AIDS)]]
        self.leaves = [f"goal{number + 1}" for number in range(self.wanted)] + [f"{aid}_goal" for aid in AIDS]


def _apart(formula: Term) -> Term:
    """The formula over atoms that no premise has."""
    return formula.fold(lambda term, parts: Term(term.name if parts else f"\0{term.name}", parts))
