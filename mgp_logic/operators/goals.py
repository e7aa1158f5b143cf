"""Where a kind of domain says what the goal-directed primitives mean for it."""

from collections.abc import Callable, Mapping, Sequence

from mgp_logic.errors import InputError
from mgp_logic.operators.vocabulary import Expansion, Instruction, Target
from mgp_logic.problems.problem import Domain
from mgp_logic.terms.term import Term

ARITIES = {
    **dict.fromkeys(("seek", "fit", "fit_pair", "fit_xor", "patch", "cover", "guard", "simplify", "tidy"), 1),
    **dict.fromkeys(("fit_from", "best_gate", "merge"), 2),
}
Meaning = Sequence[Instruction] | Expansion
Meanings = Callable[[Target], Mapping[str, Meaning]]
_REGISTERED: list[tuple[type[Domain], Meanings]] = []


def goal_meanings(kind: type[Domain]) -> Callable[[Meanings], Meanings]:
    """Register a function that gives meanings by name, for targets whose domain is of this kind."""

    def register(meanings: Meanings) -> Meanings:
        _REGISTERED.append((kind, meanings))
        return meanings

    return register


def meaning_of(name: str, target: Target) -> Meaning:
    """A primitive that the domain leaves out yields the argument at whose cursor it would act."""
    offered = [meanings(target) for kind, meanings in _REGISTERED if isinstance(target.domain, kind)]
    if not offered:
        raise InputError(
            f"{name!r} needs to know what each part of a tree should be, as a truth table or a table of "
            "numbers says; use a grammar without it, such as mutation"
        )
    parameters = ("x", "y")[: ARITIES[name]]
    unchanged = Expansion(parameters, Term("y" if name == "fit_from" else "x"))
    return next((meanings[name] for meanings in offered if name in meanings), unchanged)
