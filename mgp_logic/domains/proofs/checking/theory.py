"""A logic: its axioms, rules and defined connectives, and the premises that a proof may start from."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from mgp_logic.domains.proofs.checking.syntax import (
    connectives_of,
    is_constant,
    leaves_of,
    pattern_of,
    show,
    substitute,
)
from mgp_logic.errors import InputError, unknown
from mgp_logic.logic.formulas import parse_formula
from mgp_logic.logic.rules import Inference
from mgp_logic.terms.term import Symbol, Term

MAX_SYMBOLS = 1000
STANDARD_AXIOMS = ("p -> (q -> p)", "(p -> (q -> r)) -> ((p -> q) -> (p -> r))", "(~p -> ~q) -> (q -> p)")
STANDARD_DEFINITIONS = {
    "A | B": "~A -> B",
    "A & B": "~(A -> ~B)",
    "A <-> B": "(A -> B) & (B -> A)",
    "A ^ B": "~(A <-> B)",
    "nand(A, B)": "~(A & B)",
    "nor(A, B)": "~(A | B)",
    "if(A, B, C)": "(A -> B) & (~A -> C)",
    "true": "A -> A",
    "false": "~(A -> A)",
}


class Statement(NamedTuple):
    """A named formula as it was written. `core` is the same with the defined connectives expanded."""

    name: str
    formula: Term
    core: Term


class Definition(NamedTuple):
    """The body has no defined connective. In that of a constant, a variable is the formula's first atom."""

    head: Term
    body: Term


class Start(NamedTuple):
    """A leaf of proofs. A premise's atoms are fixed; any other leaf's stand for any formula."""

    kind: str
    statement: Statement
    notation: str


class Rule(NamedTuple):
    """An inner node of proofs."""

    inference: Inference
    notation: str


def detachment_on(connective: str) -> Inference:
    return Inference("mp", (Term(connective, [Term("A"), Term("B")]), Term("A")), Term("B"))


MODUS_PONENS = detachment_on("implies")


@dataclass(frozen=True)
class Theory:
    """An assumption is an inference rule that was not derived, as an implication from its premises.

    `avoided` has the numbers of axioms that are no part of the logic. They stay listed, so the others keep theirs.
    """

    axioms: Sequence[Statement] = ()
    premises: Sequence[Statement] = ()
    assumptions: Sequence[Statement] = ()
    inferences: Sequence[Inference] = (MODUS_PONENS,)
    definitions: Sequence[Definition] = ()
    avoided: Sequence[int] = ()

    @cached_property
    def usable_axioms(self) -> list[Statement]:
        return [axiom for number, axiom in enumerate(self.axioms, 1) if number not in self.avoided]

    def without(self, axioms: Sequence[str]) -> "Theory":
        """The logic without the axioms of these names or numbers."""
        numbers = {str(number): number for number in range(1, len(self.axioms) + 1)}
        numbers |= {axiom.name: number for number, axiom in enumerate(self.axioms, 1)}
        for name in axioms:
            if name not in numbers:
                raise InputError(unknown("axiom", name, numbers))
        theory = replace(self, avoided=tuple(sorted({numbers[name] for name in axioms})))
        if not theory.usable_axioms:
            raise InputError("every axiom is to be avoided; leave at least one")
        return theory

    @cached_property
    def starts(self) -> dict[str, Start]:
        """The leaves `ax1`, `premise1`, `assumed1` and so on."""
        starts = {}
        for number, axiom in enumerate(self.axioms, 1):
            if number not in self.avoided:
                starts[f"ax{number}"] = Start("axiom", axiom, str(number) if number < 10 else f"[{number}]")
        for number, premise in enumerate(self.premises, 1):
            starts[f"premise{number}"] = Start("premise", premise, f"[P{number}]")
        for number, rule in enumerate(self.assumptions, 1):
            starts[f"assumed{number}"] = Start("assumption", rule, f"[{rule.name}]")
        return starts

    @cached_property
    def rules(self) -> dict[str, Rule]:
        """The first rule of detachment is `mp`, with its major premise first. The others are `rule2` and so on."""
        rules: dict[str, Rule] = {}
        for number, rule in enumerate(self.inferences, 1):
            detachment = _as_detachment(rule)
            if detachment and "mp" not in rules:
                rules["mp"] = Rule(detachment, "D")
            elif _is_necessitation(rule) and all(each.notation != "N" for each in rules.values()):
                rules[f"rule{number}"] = Rule(rule, "N")
            else:
                rules[f"rule{number}"] = Rule(rule, f"[R{number}]")
        return rules

    @cached_property
    def arrow(self) -> str | None:
        """The connective on which `mp` detaches, if its major premise is just that, as in `A -> B`."""
        if "mp" not in self.rules:
            return None
        _, (major, minor), conclusion = self.rules["mp"].inference
        if major.children == (minor, conclusion):
            return major.name
        return None

    @cached_property
    def signature(self) -> list[Symbol]:
        """The primitive connectives and constants."""
        formulas = [axiom.core for axiom in self.axioms]
        formulas += [formula for rule in self.inferences for formula in (*rule.premises, rule.conclusion)]
        return connectives_of(*formulas, *(definition.body for definition in self.definitions))

    @cached_property
    def fixed_atoms(self) -> list[str]:
        return leaves_of(*(premise.core for premise in self.premises))

    @cached_property
    def is_standard(self) -> bool:
        """Whether it is the classical logic that stands where no axioms are given."""
        return replace(self, premises=(), assumptions=()) == standard_theory()

    def statement(self, name: str, formula: Term) -> Statement:
        """A goal or premise of this logic. `InputError` names a connective that the logic lacks."""
        statement = expanded(name, formula, self.definitions)
        for connective in connectives_of(statement.core):
            if connective not in self.signature:
                pattern = pattern_of(connective)
                raise InputError(
                    f"{name} uses {show(pattern)}, which the axioms neither use nor define; add axioms for it, "
                    f"or this line to the axioms: {show(pattern)} := {self._suggestion(pattern)}"
                )
        return statement

    def _suggestion(self, pattern: Term) -> str:
        """The usual definition in this logic's own connectives, if it has them."""
        known = {*self.signature, *(definition.head.symbol for definition in self.definitions)}
        usual = STANDARD_DEFINITIONS | {"~A": "A -> false"}
        written = parse_formula(usual.get(show(pattern), show(Term("undefined"))))
        for body in (written, expand(written, standard_theory().definitions)):
            if connectives_of(body) and known.issuperset(connectives_of(body)):
                return show(body)
        return "(its definition)"


def _as_detachment(rule: Inference) -> Inference | None:
    """A rule that takes a variable out of its major premise, given another."""
    if len(rule.premises) != 2:
        return None
    major, minor = sorted(rule.premises, key=lambda premise: not premise.children)
    taken = {term.name for term in (minor, rule.conclusion) if not term.children}
    is_detachment = len(taken.intersection(leaves_of(major))) == 2
    if is_detachment:
        return rule._replace(premises=(major, minor))
    return None


def _is_necessitation(rule: Inference) -> bool:
    return len(rule.premises) == 1 and rule.conclusion.children == rule.premises


def expand(formula: Term, definitions: Sequence[Definition]) -> Term:
    """The formula with every defined connective replaced by its definition.

    >>> expand(parse_formula("p & q"), standard_theory().definitions)
    <Term not(implies(p, not(q)))>
    """
    by_symbol = {definition.head.symbol: definition for definition in definitions}

    def replaced(term: Term, parts: list[Term]) -> Term:
        if term.symbol not in by_symbol:
            return Term(term.name, parts)
        head, body = by_symbol[term.symbol]
        if not parts:
            return substitute(body, dict.fromkeys(leaves_of(body), Term([*leaves_of(formula), "p"][0])))
        return substitute(body, {child.name: part for child, part in zip(head.children, parts, strict=True)})

    return formula.fold(replaced)


def expanded(name: str, formula: Term, definitions: Sequence[Definition]) -> Statement:
    """The statement of a formula that is within the limits."""
    numbers = [part for part in formula.subterms() if part.value is not None]
    if numbers:
        raise InputError(f"{name} holds the number {numbers[0]}; write formulas with atoms and connectives")
    core = formula
    if formula.size <= MAX_SYMBOLS:
        core = expand(formula, definitions)
    if core.size > MAX_SYMBOLS:
        raise InputError(
            f"{name} has more than {MAX_SYMBOLS:,} symbols once its definitions are expanded; split it up"
        )
    return Statement(name, formula, core)


def with_definition(definitions: Sequence[Definition], head: Term, body: Term) -> tuple[Definition, ...]:
    """These definitions and one more, each with the others expanded in it."""
    variables = leaves_of(head)
    if head.size != 1 + len(variables) or head.depth > 1 or not (variables or is_constant(head.name)):
        raise InputError(
            f"{show(head)} cannot be defined; put one connective over distinct variables before :="
        )
    if any(definition.head.symbol == head.symbol for definition in definitions):
        raise InputError(f"{show(head)} is defined twice; keep one definition")
    stray = [name for name in leaves_of(body) if name not in variables]
    if variables and stray:
        raise InputError(f"the definition of {show(head)} has {stray[0]} only on its right; remove it")
    new = Definition(head, expanded(show(head), body, definitions).core)
    if head.symbol in connectives_of(new.body):
        raise InputError(f"{show(head)} is defined in terms of itself; leave one connective undefined")
    return *(Definition(old, expanded(show(old), text, [new]).core) for old, text in definitions), new


@functools.cache
def standard_theory() -> Theory:
    definitions: tuple[Definition, ...] = ()
    for head, body in STANDARD_DEFINITIONS.items():
        definitions = with_definition(definitions, parse_formula(head), parse_formula(body))
    axioms = (expanded(f"ax{at}", parse_formula(text), ()) for at, text in enumerate(STANDARD_AXIOMS, 1))
    return Theory(tuple(axioms), definitions=definitions)
