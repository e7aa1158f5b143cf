"""How the search spells any logic with connectives of at most two operands, and one rule.

A connective of more operands becomes a chain of binary ones. A rule other than `mp` becomes a leaf whose formula
is `A => (B => C)`, so `mp` applies it to one premise at a time, and every operator on proofs serves every rule.
That arrow is no connective of the logic: it stands only at the root and after another such arrow.
"""

from collections.abc import Callable, Mapping, Sequence
from functools import reduce
from typing import NamedTuple

from mgp_logic.domains.proofs.checking.theory import Theory
from mgp_logic.logic.rules import Inference
from mgp_logic.terms.term import Symbol, Term

YIELDS = Symbol("\0=>", 2)


def curried(rule: Inference) -> Term:
    return reduce(
        lambda rest, premise: Term(YIELDS.name, [premise, rest]), rule.premises[::-1], rule.conclusion
    )


def binary(formula: Term) -> Term:
    def chained(term: Term, parts: list[Term]) -> Term:
        if len(parts) <= 2:
            return Term(term.name, parts)
        return reduce(
            lambda rest, part: Term(f"\0{term.name}/{len(parts)}", [part, rest]), parts[-2::-1], parts[-1]
        )

    return formula.fold(chained)


def rule_leaves(theory: Theory) -> dict[str, Term]:
    return {name: curried(rule) for name, (rule, _) in theory.rules.items() if name != "mp"}


def to_search(proof: Term) -> Term:
    """The proof with `mp` as its only inner node."""

    def applied(step: Term, parts: list[Term]) -> Term:
        if step.name == "mp":
            return Term("mp", parts)
        return reduce(lambda rule, part: Term("mp", [rule, part]), parts, Term(step.name))

    return proof.fold(applied)


class _Waiting(NamedTuple):
    """A rule that has some of its premises."""

    name: str
    premises: Sequence[Term]


def from_search(
    proof: Term, theory: Theory, maker_of: Callable[[Term], str | None]
) -> tuple[Term, list[str | None]]:
    """The proof with a node per rule, and the maker of each of its distinct steps, in the order of `to_rows`."""
    rules: Mapping[str, int] = {name: len(rule.premises) for name, (rule, _) in theory.rules.items()}
    made: dict[tuple[object, ...], tuple[Term, str | None]] = {}

    def finished(step: Term, parts: list[Term | _Waiting]) -> Term | _Waiting:
        name = step.name
        premises = [part for part in parts if isinstance(part, Term)]
        if parts and isinstance(parts[0], _Waiting):
            name = parts[0].name
            premises = [*parts[0].premises, *premises]
        if len(premises) < rules.get(name, 0):
            return _Waiting(name, premises)
        key = (name, *map(id, premises))
        return made.setdefault(key, (Term(name, premises), maker_of(step) if parts else None))[0]

    term = proof.fold(finished)
    assert isinstance(term, Term)
    return term, [maker for _, maker in made.values()]
