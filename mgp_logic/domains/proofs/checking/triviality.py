"""How a proof shows that its logic proves every formula, and which axiom or rule is to blame."""

import contextlib
from collections.abc import Iterable, Mapping, Sequence

from mgp_logic.domains.proofs.checking.checker import Schema, rule_schema, to_formula
from mgp_logic.domains.proofs.checking.proof import Proof
from mgp_logic.domains.proofs.checking.syntax import show, variable_namer
from mgp_logic.domains.proofs.checking.theory import Theory
from mgp_logic.errors import InputError
from mgp_logic.files import AnyPath
from mgp_logic.logic.rules import Inference
from mgp_logic.logic.soundness import Models, Undecided
from mgp_logic.terms.term import Term

_MOST_SUSPECTS = 3
_SHOWN_LENGTH = 200


def yields_anything(theorem: Schema, theory: Theory) -> bool:
    """Whether it is A, A -> B, A -> (B -> C) or the like. Any theorem detaches each antecedent of these."""
    variables = (*theorem[1::2], theorem[-1])
    return variables == tuple(range(len(variables))) and set(theorem[:-1:2]) <= {(theory.arrow, 2)}


def find_witness(proofs: Iterable[Proof]) -> Proof | None:
    """A step of these proofs that yields anything from the axioms alone."""
    for proof in proofs:
        is_pure: list[bool] = []
        for source, uses, theorem in proof.replayed:
            if uses:
                is_pure.append(all(is_pure[use] for use in uses))
            else:
                is_pure.append(proof.theory.starts[source].kind == "axiom")
            if is_pure[-1] and yields_anything(theorem, proof.theory):
                return Proof(Term.from_rows(proof.term.to_rows()[: len(is_pure)]), "anything", proof.theory)
    return None


def _suspects_of(witness: Proof) -> list[Inference]:
    """The axioms and rules that it uses, as rules. Those that fail classically are the likelier mistakes."""
    theory = witness.theory
    used = []
    for source in dict.fromkeys(line.source for line in witness.replayed):
        if source in theory.rules:
            used.append(theory.rules[source].inference)
        else:
            axiom = theory.starts[source].statement
            used.append(Inference(axiom.name, (), axiom.core))
    return ([law for law in used if _fails_classically(law)] or used)[:_MOST_SUSPECTS]


def _fails_classically(law: Inference) -> bool:
    """The usual laws of a modal logic hold once its operators are left out."""

    def without_modality(term: Term, parts: list[Term]) -> Term:
        if len(parts) == 1 and term.name != "not":
            return parts[0]
        return Term(term.name, parts)

    *premises, conclusion = (formula.fold(without_modality) for formula in (*law.premises, law.conclusion))
    with contextlib.suppress(Undecided):
        return Models(premises).counterexample(conclusion) is not None
    return False


def _show_law(formulas: Sequence[Term]) -> str:
    *premises, conclusion = map(show, formulas)
    return f"{', '.join(premises)} |- {conclusion}".removeprefix(" |- ")[:_SHOWN_LENGTH]


def explain(witness: Proof) -> str:
    readings = []
    for law in _suspects_of(witness):
        as_read = to_formula(rule_schema(law), variable_namer(())).children
        readings.append(
            f"{law.name} is {_show_law([*law.premises, law.conclusion])}, read as {_show_law(as_read)}"
        )
    steps = f"a proof of {witness.steps:,} steps"
    if witness.steps <= _SHOWN_LENGTH:
        steps = witness.notation
    return (
        f"the logic proves every formula, since {steps} proves {witness.theorem}; {'; '.join(readings)}. "
        "Each name in an axiom or rule stands for any formula, so write a constant as false, true or F(), "
        "a connective as a function such as G(p), and a fact about particular atoms as a premise"
    )


def refuse_if_trivial(
    witness: Proof | None, file: AnyPath | None = None, lines: Mapping[str, int | None] | None = None
) -> None:
    """`lines` says where in the file each axiom and rule stands."""
    if witness:
        raise InputError(explain(witness), file, (lines or {}).get(_suspects_of(witness)[0].name))
