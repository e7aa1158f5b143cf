"""What a proof may start from, and the definitions that leave only implication and negation."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from mgp_logic.errors import InputError
from mgp_logic.files import AnyPath
from mgp_logic.logic.formulas import CONNECTIVES, CONSTANTS, atoms_of, parse_formula
from mgp_logic.terms.term import Term

MAX_SYMBOLS = 1000
STANDARD_AXIOMS = ("p -> (q -> p)", "(p -> (q -> r)) -> ((p -> q) -> (p -> r))", "(~p -> ~q) -> (q -> p)")
# Each may use those above it. In a constant, `A` is the formula's first atom.
DEFINITIONS = {
    "or": "~A -> B",
    "and": "~(A -> ~B)",
    "iff": "(A -> B) & (B -> A)",
    "xor": "~(A <-> B)",
    "nand": "~(A & B)",
    "nor": "~(A | B)",
    "if": "(A -> B) & (~A -> C)",
    "true": "A -> A",
    "false": "~(A -> A)",
}


def expand(formula: Term) -> Term:
    """The formula with every defined connective replaced by its definition.

    >>> expand(parse_formula("p & q"))
    <Term not(implies(p, not(q)))>
    """
    bodies: dict[str, Term] = {}

    def replace(term: Term, parts: list[Term]) -> Term:
        if term.name not in DEFINITIONS or not (parts or term.name in CONSTANTS):
            return Term(term.name, parts)
        if term.name not in bodies:
            bodies[term.name] = expand(parse_formula(DEFINITIONS[term.name]))
        arguments = dict(zip("ABC", parts or [Term([*atoms_of(formula), "p"][0])], strict=False))
        return bodies[term.name].fold(lambda at, below: Term(at.name, below) if below else arguments[at.name])

    return formula.fold(replace)


@dataclass(frozen=True)
class Statement:
    """A named formula as it was written. `core` is the same with only implication and negation."""

    name: str
    formula: Term

    @cached_property
    def core(self) -> Term:
        return expand(self.formula)

    @staticmethod
    def checked(
        name: str, formula: Term, file: AnyPath | None = None, line: int | None = None
    ) -> "Statement":
        statement = Statement(name, formula)
        for part in formula.subterms():
            if part.value is not None or (part.children and CONNECTIVES.get(part.name) != len(part.children)):
                raise InputError(f"{name} holds {part!r}, which is no Boolean formula", file, line)
        if formula.size > MAX_SYMBOLS or statement.core.size > MAX_SYMBOLS:
            raise InputError(
                f"{name} has more than {MAX_SYMBOLS:,} symbols when written with -> and ~; split it up",
                file,
                line,
            )
        return statement


class Start(NamedTuple):
    """A leaf of proofs. A premise's atoms are fixed; any other leaf's stand for any formula."""

    kind: str
    statement: Statement
    notation: str


@dataclass(frozen=True)
class Theory:
    """An assumption is an inference rule that was not derived, as an implication from its premises."""

    axioms: Sequence[Statement]
    premises: Sequence[Statement] = ()
    assumptions: Sequence[Statement] = ()

    @cached_property
    def starts(self) -> dict[str, Start]:
        """The leaves `ax1`, `premise1`, `assumed1` and so on."""
        starts = {}
        for number, axiom in enumerate(self.axioms, 1):
            starts[f"ax{number}"] = Start("axiom", axiom, str(number) if number < 10 else f"[{number}]")
        for number, premise in enumerate(self.premises, 1):
            starts[f"premise{number}"] = Start("premise", premise, f"[P{number}]")
        for number, rule in enumerate(self.assumptions, 1):
            starts[f"assumed{number}"] = Start("assumption", rule, f"[{rule.name}]")
        return starts

    @cached_property
    def fixed_atoms(self) -> list[str]:
        return atoms_of(*(premise.core for premise in self.premises))


def standard_axioms() -> tuple[Statement, ...]:
    return tuple(Statement(f"ax{at}", parse_formula(text)) for at, text in enumerate(STANDARD_AXIOMS, 1))
