"""Which formulas a search looks for, and which goals are settled without it."""

import contextlib
import itertools
from collections.abc import Sequence

from mgp_logic.domains.proofs.checking.checker import Schema, to_schema
from mgp_logic.domains.proofs.checking.theory import STANDARD_AXIOMS, Statement, Theory, expand
from mgp_logic.domains.proofs.checking.validity import Assignment, Models, Undecided
from mgp_logic.errors import InputError
from mgp_logic.logic.formulas import parse_formula
from mgp_logic.terms.names import input_name
from mgp_logic.terms.term import Term

MAX_ASSUMPTIONS = 32
MAX_FIXED_ATOMS = 2000
# Operators lift a theorem under a hypothesis with these two, so every search looks for them too.
AIDS = ("weakening", "distribution")
MAX_CONDITIONS = 100


class Agenda:
    """`formulas` are the distinct goals that may be provable, then the premises' conditions, and the aids.

    `places` has each goal's place among them, and `refutations` the assignment for a goal that has none.
    """

    def __init__(self, goals: Sequence[Statement], theory: Theory):
        self.goals, self.theory = goals, theory
        if len(theory.fixed_atoms) > MAX_FIXED_ATOMS:
            raise InputError(f"the premises have more than the limit of {MAX_FIXED_ATOMS:,} atoms")
        # Only then does a false case rule out a proof.
        self.sound = _are_tautologies(theory.axioms)
        models, fixed = Models([premise.core for premise in theory.premises]), set(theory.fixed_atoms)
        self.formulas: list[Term] = []
        self.places: dict[int, int] = {}
        self.refutations: dict[int, dict[str, bool]] = {}
        seen: dict[Schema, int] = {}
        for number, goal in enumerate(goals):
            schema = to_schema(goal.core, fixed)
            if schema not in seen:
                if case := self._refutation(models, goal.core):
                    self.refutations[number] = {input_name(atom): value for atom, value in case.items()}
                    continue
                seen[schema] = len(self.formulas)
                self.formulas.append(goal.core)
            self.places[number] = seen[schema]
        self.wanted = len(self.formulas)
        conditions = {to_schema(each, fixed): each for each in _conditions(theory)}
        unseen = (each for schema, each in conditions.items() if schema not in seen)
        self.formulas += itertools.islice(
            (c for c in unseen if not self._refutation(models, c)), MAX_CONDITIONS
        )
        self.leaves = [f"goal{number + 1}" for number in range(len(self.formulas))]
        self.leaves += [f"{aid}_goal" for aid in AIDS]
        self.formulas += [_apart(parse_formula(text)) for text in STANDARD_AXIOMS[: len(AIDS)]]

    def _refutation(self, models: Models, goal: Term) -> Assignment | None:
        with contextlib.suppress(Undecided):
            return models.counterexample(goal) if self.sound else None
        return None


def _conditions(theory: Theory) -> list[Term]:
    """What the premises ask for, where that is compound, as `a & b` is in `a & b -> c`."""
    rules = (premise.formula for premise in theory.premises if premise.formula.name == "implies")
    conditions = (rule.children[0] for rule in rules if rule.children and rule.children[0].size > 2)
    return [expand(condition) for condition in conditions]


def _are_tautologies(axioms: Sequence[Statement]) -> bool:
    models = Models()
    try:
        return not any(models.counterexample(axiom.core) for axiom in axioms)
    except Undecided:
        return False


def _apart(formula: Term) -> Term:
    """The formula over atoms that no premise has."""
    return formula.fold(lambda term, parts: Term(term.name if parts else f"\0{term.name}", parts))
