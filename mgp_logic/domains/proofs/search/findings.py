"""From what a search holds to checked outcomes, and from those to plain data and back."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from mgp_logic.compiled.arrays import Ints
from mgp_logic.domains.proofs.checking.checker import is_instance, to_schema
from mgp_logic.domains.proofs.checking.matrices import Countermodel, can_check, usual_matrix
from mgp_logic.domains.proofs.checking.outcome import Outcome
from mgp_logic.domains.proofs.checking.proof import MOST_STEPS, Proof, parse_notation
from mgp_logic.domains.proofs.checking.syntax import leaves_of
from mgp_logic.domains.proofs.checking.task import ProofTask
from mgp_logic.domains.proofs.checking.theory import Theory, expanded
from mgp_logic.domains.proofs.checking.triviality import find_witness, yields_anything
from mgp_logic.domains.proofs.search.agenda import Agenda
from mgp_logic.domains.proofs.search.signature import binary, from_search
from mgp_logic.domains.proofs.search.state import UNKNOWN, Search
from mgp_logic.terms.names import input_name
from mgp_logic.terms.term import Row, Term


def yielding_anything(search: Search, agenda: Agenda) -> list[int]:
    """The library's proofs of formulas such as A and A -> B."""
    if not agenda.may_be_trivial:
        return []
    entries = search.entries[: search.filed]
    variables = search.formulas.codes[search.theorems[entries] - 2]
    lengths = search.formulas.codes[search.theorems[entries] - 1]
    found = []
    # Only a formula of binary connectives over distinct variables has so many of them.
    for entry in entries[2 * variables - 1 == lengths].tolist():
        if yields_anything(to_schema(search.formulas.term(search.theorems.item(entry), ())), agenda.theory):
            found.append(entry)
    return found


def count_in_place(search: Search, agenda: Agenda, proofs: Ints) -> int:
    """How many of these evaluated proofs prove the formula that has their place on the agenda."""
    atoms = agenda.theory.fixed_atoms
    return sum(
        is_instance(binary(goal), to_schema(search.formulas.term(formula, atoms), None))
        for goal, formula in zip(agenda.formulas, search.theorems[proofs].tolist(), strict=False)
        if formula > UNKNOWN
    )


def outcomes_of(
    agenda: Agenda,
    theory: Theory,
    proofs: Mapping[int, Sequence[Term]],
    countermodels: Mapping[int, Countermodel],
    maker_of: Callable[[Term], str | None] = lambda _: None,
    lemmas: Sequence[Term] = (),
) -> list[Outcome]:
    """The proofs and countermodels are by places on the agenda. A given proof stands unless one is shorter.

    The `lemmas` are further proofs, which may show that the logic proves every formula.
    """
    task = agenda.task
    outcomes = []
    for number, goal in enumerate(task.goals):
        given = task.given[number] if task.given else None
        place = agenda.places.get(number, -1)
        known = [given] if given else []
        for found in proofs.get(place, ()):
            term, makers = from_search(found, theory, maker_of)
            known.append(Proof(term, goal, theory, makers))
        countermodel = None
        counterexample = None
        case = agenda.counterexamples.get(number)
        if case is not None:
            counterexample = {input_name(atom): value for atom, value in case.items()}
            if not theory.is_standard and can_check(2, theory):
                valuation = {atom: int(value) for atom, value in case.items()}
                countermodel = Countermodel(usual_matrix(agenda.connectives), valuation)
        elif model := countermodels.get(place):
            # Goals that differ only in the names of their atoms share a place.
            names = dict(zip(leaves_of(agenda.formulas[place]), leaves_of(goal.core), strict=True))
            valuation = {names.get(atom, atom): value for atom, value in model.valuation.items()}
            countermodel = Countermodel(model.matrix, valuation)
        if countermodel and not countermodel.refutes(goal.core, theory):
            raise RuntimeError(f"the countermodel of {goal.name} failed its check; please report this")
        outcomes.append(Outcome(goal, _best(known, task), counterexample, countermodel, given))
    if not agenda.may_be_trivial:
        return outcomes
    checked = [Proof(from_search(lemma, theory, lambda _: None)[0], "lemma", theory) for lemma in lemmas]
    witness = find_witness([*checked, *(outcome.proof for outcome in outcomes if outcome.proof)])
    return [dataclasses.replace(outcome, witness=witness) for outcome in outcomes]


def hint_outcomes(agenda: Agenda, theory: Theory, proofs: Mapping[int, Sequence[Term]]) -> list[Outcome]:
    outcomes = []
    for hint, place in zip(agenda.task.hints, agenda.hint_places, strict=True):
        terms = [from_search(found, theory, lambda _: None)[0] for found in proofs.get(place, ())]
        known = [Proof(term, hint, theory) for term in terms]
        outcomes.append(Outcome(hint, _best(known, agenda.task)))
    return outcomes


def _best(proofs: Sequence[Proof], task: ProofTask) -> Proof | None:
    """A proof that assumes no rule comes before any that does."""
    return min(proofs, key=lambda each: (bool(each.assumptions), task.length_of(each)), default=None)


def _rows_if_long(proof: Proof | None) -> list[Row] | None:
    """A constructed proof may have millions of steps, but it has few lines."""
    if proof and proof.steps > MOST_STEPS:
        return proof.term.to_rows()
    return None


def describe(outcomes: Sequence[Outcome], hints: Sequence[Outcome], theory: Theory) -> dict[str, Any]:
    proofs = [outcome.proof for outcome in outcomes if outcome.proof and outcome.proved]
    return {
        "proved": len(proofs),
        "steps": sum(proof.steps for proof in proofs),
        "lines": sum(proof.lines for proof in proofs),
        "goals": [outcome.to_data() for outcome in outcomes],
        "long_proofs": [_rows_if_long(outcome.proof) for outcome in outcomes],
        "hints": [hint.to_data() for hint in hints],
        "line_operators": [outcome.proof.operators if outcome.proof else None for outcome in outcomes],
        "witness": next((outcome.witness.notation for outcome in outcomes if outcome.witness), None),
        "assumed_rules": [[rule.name, rule.formula.to_rows()] for rule in theory.assumptions],
    }


def read_outcomes(details: Mapping[str, Any], agenda: Agenda) -> tuple[list[Outcome], Theory]:
    """The outcomes that `describe` was given, with every proof replayed."""
    task = agenda.task
    outcomes = []
    assumed = [
        expanded(name, Term.from_rows(rows), task.theory.definitions)
        for name, rows in details["assumed_rules"]
    ]
    theory = dataclasses.replace(task.theory, assumptions=tuple(assumed))
    witness = details["witness"] and Proof(parse_notation(details["witness"], theory), "anything", theory)
    for number, (goal, data) in enumerate(zip(task.goals, details["goals"], strict=True)):
        given = task.given[number] if task.given else None
        is_unchanged = given and (given.steps, given.lines) == (data["steps"], data["lines"])
        proof = given
        if data["steps"] and not is_unchanged:
            if data["steps"] > MOST_STEPS:
                term = Term.from_rows(details["long_proofs"][number])
            else:
                term = parse_notation(data["proof"], theory)
            proof = Proof(term, goal, theory, details["line_operators"][number])
        countermodel = data["countermodel"] and Countermodel.from_data(data["countermodel"])
        outcomes.append(Outcome(goal, proof, data["counterexample"], countermodel, given, witness))
    return outcomes, theory


def read_hints(details: Mapping[str, Any], agenda: Agenda, theory: Theory) -> list[Outcome]:
    outcomes = [Outcome(hint, None) for hint in agenda.task.hints]
    for number, data in enumerate(details.get("hints", ())):
        if data["proof"]:
            hint = agenda.task.hints[number]
            outcomes[number] = Outcome(hint, Proof(parse_notation(data["proof"], theory), hint, theory))
    return outcomes
