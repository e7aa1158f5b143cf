"""Which formulas a search looks for, and what truth tables can say about them beforehand."""

import contextlib
import itertools

from mgp_logic.domains.proofs.checking.checker import Schema, to_schema
from mgp_logic.domains.proofs.checking.matrices import Matrix, can_check, laws_of, usual_matrix
from mgp_logic.domains.proofs.checking.syntax import connectives_of, is_unknown, leaves_of, substitute
from mgp_logic.domains.proofs.checking.task import ProofTask
from mgp_logic.domains.proofs.checking.theory import Theory, expand
from mgp_logic.domains.proofs.search.matrix_finder import MatrixFinder
from mgp_logic.domains.proofs.search.signature import binary, curried
from mgp_logic.domains.proofs.search.unification import MAX_LENGTH
from mgp_logic.errors import InputError
from mgp_logic.logic.formulas import parse_formula
from mgp_logic.logic.soundness import Assignment, Models, Undecided, format_assignment
from mgp_logic.terms.names import input_name
from mgp_logic.terms.term import Term

MAX_ASSUMPTIONS = 32
MAX_FIXED_ATOMS = 2000
MAX_CONNECTIVES = 200
MAX_ARITY = 6
# Operators chain theorems and lift them under a hypothesis with these, so every search looks for them too.
AIDS = {
    "prefixing": "(q -> r) -> ((p -> q) -> (p -> r))",
    "weakening": "p -> (q -> p)",
    "distribution": "(p -> (q -> r)) -> ((p -> q) -> (p -> r))",
}
# Their places on the agenda, from its end.
PREFIXING = -3
WEAKENING = -2
DISTRIBUTION = -1
MAX_CONDITIONS = 100
# A theorem may be three times as long as the longest formula given, and this much more.
SPARE_LENGTH = 210
_TABLE_EFFORT = 200_000
# Past this many atoms, arbitrary rows of a truth table would hardly ever make all the premises true.
_MOST_UNSAMPLED_ATOMS = 11


class Agenda:
    """The goals of a search, as its kernels need them.

    Attributes:
        formulas: The distinct goals that may be provable, the hints, the premises' conditions, and the aids.
        wanted: How many of the formulas are goals.
        places: Each goal's place among the formulas.
        hint_places: The same for each hint.
        counterexamples: For each goal that has no place, the truth values that refute it.
        table: A two-valued matrix in which the axioms and rules hold, if there is one.
        may_be_trivial: Whether the logic might prove every formula. That is no fault in a TPTP problem.
    """

    def __init__(self, task: ProofTask):
        self.task = task
        self.theory = task.theory
        theory = task.theory
        stated = [each.core for each in (*theory.premises, *task.goals, *task.hints)]
        self.connectives = list(dict.fromkeys(theory.signature + connectives_of(*stated)))
        self._check_limits()
        self.is_binary = all(connective.arity <= 2 for connective in self.connectives)
        usual = usual_matrix(self.connectives)
        # Only then does a false case rule out a proof.
        self.is_classical = len(usual.tables) == len(self.connectives) and _hold_classically(theory)
        self.table = None
        if self.is_binary:
            if self.is_classical:
                self.table = usual
            else:
                self.table = self._find_table(usual)
        self.may_be_trivial = not (self.is_classical or self.table or task.conjecture)
        premises = []
        if self.is_classical:
            premises = [premise.core for premise in theory.premises]
        self._list_formulas(Models(premises))
        # Refuted goals count too, so that the limit never shuts out what a release that kept them had found.
        formulas = [*self.formulas, *stated, *(axiom.core for axiom in theory.axioms)]
        formulas += map(curried, theory.inferences)
        lengths = [len(line.theorem) for proof in task.given for line in proof.replayed]
        longest = SPARE_LENGTH + 3 * max(binary(formula).size for formula in formulas)
        self.longest = min(MAX_LENGTH, max([longest, *lengths]))

    def _check_limits(self) -> None:
        if len(self.theory.fixed_atoms) > MAX_FIXED_ATOMS:
            raise InputError(f"the premises have more than the limit of {MAX_FIXED_ATOMS:,} atoms")
        if len(self.connectives) > MAX_CONNECTIVES:
            raise InputError(
                f"the logic has more than the limit of {MAX_CONNECTIVES} connectives and constants"
            )
        for name, arity, _ in self.connectives:
            if arity > MAX_ARITY:
                raise InputError(f"{name} has more than the limit of {MAX_ARITY} operands")

    def _find_table(self, usual: Matrix) -> Matrix | None:
        with contextlib.suppress(Undecided):
            if can_check(2, self.theory):
                return MatrixFinder(self.theory, self.connectives, 2).any_matrix(usual, _TABLE_EFFORT)
        return None

    def _list_formulas(self, models: Models) -> None:
        self.formulas: list[Term] = []
        self.places: dict[int, int] = {}
        self.counterexamples: dict[int, Assignment] = {}
        fixed = set(self.theory.fixed_atoms)
        seen = dict[Schema, int]()
        for number, goal in enumerate(self.task.goals):
            schema = to_schema(goal.core, fixed)
            if any(map(is_unknown, leaves_of(goal.core))):
                schema = to_schema(goal.core, None)
            if schema not in seen:
                case = None if self.task.given else self._counterexample(models, goal.core)
                if case is not None:
                    self.counterexamples[number] = case
                    continue
                seen[schema] = len(self.formulas)
                self.formulas.append(goal.core)
            self.places[number] = seen[schema]
        self.wanted = len(self.formulas)
        self.hint_places = []
        for hint in self.task.hints:
            case = self._counterexample(models, hint.core)
            if case is not None:
                values = format_assignment({input_name(atom): value for atom, value in case.items()})
                raise InputError(f"the hint {hint.name} is false when {values}; correct it, or leave it out")
            self.hint_places.append(seen.setdefault(to_schema(hint.core, fixed), len(self.formulas)))
            if self.hint_places[-1] == len(self.formulas):
                self.formulas.append(hint.core)
        conditions = {to_schema(each, fixed): each for each in _conditions(self.theory)}
        unseen = (each for schema, each in conditions.items() if schema not in seen)
        self.formulas += itertools.islice(
            (each for each in unseen if self._counterexample(models, each) is None), MAX_CONDITIONS
        )
        self.leaves = [f"goal{number + 1}" for number in range(len(self.formulas))]
        self.leaves += [f"{aid}_goal" for aid in AIDS]
        self.formulas += [_aid(parse_formula(text), self.theory) for text in AIDS.values()]
        sampled = models.samples(64) if len(models.atoms) > _MOST_UNSAMPLED_ATOMS else ()
        self.samples = [[model[atom] for atom in self.theory.fixed_atoms] for model in sampled]

    def _counterexample(self, models: Models, goal: Term) -> Assignment | None:
        with contextlib.suppress(Undecided):
            if self.is_classical and not any(map(is_unknown, leaves_of(goal))):
                return models.counterexample(goal)
        return None


def _conditions(theory: Theory) -> list[Term]:
    """What the premises ask for, where that is compound, as `a & b` is in `a & b -> c`."""
    rules = (premise.formula for premise in theory.premises if premise.formula.name == "implies")
    conditions = (rule.children[0] for rule in rules if rule.children and rule.children[0].size > 2)
    return [expand(condition, theory.definitions) for condition in conditions]


def _hold_classically(theory: Theory) -> bool:
    try:
        return all(Models(given).counterexample(conclusion) is None for given, conclusion in laws_of(theory))
    except Undecided:
        return False


def _aid(formula: Term, theory: Theory) -> Term:
    """The formula over atoms that no premise has, and with the major premise of `mp` for its arrow."""
    if "mp" not in theory.rules:
        return Term("\0p")
    _, (major, minor), _ = theory.rules["mp"].inference

    def translated(term: Term, parts: list[Term]) -> Term:
        if not parts:
            return Term(f"\0{term.name}")
        return substitute(major, dict.fromkeys(leaves_of(major), parts[1]) | {minor.name: parts[0]})

    aid = formula.fold(translated)
    if aid.size <= SPARE_LENGTH:
        return aid
    return Term("\0p")
