"""Inference rules as primitives. They are in this layer because deriving one takes a run of its own."""

import functools
from collections.abc import Callable, Iterator
from dataclasses import replace

from mgp_logic.domains.proofs.checking.task import ProofTask
from mgp_logic.domains.proofs.checking.theory import Theory
from mgp_logic.domains.proofs.primitives import search_of, search_primitives
from mgp_logic.domains.proofs.probes import probe
from mgp_logic.domains.proofs.problem import ProofProblem
from mgp_logic.errors import Interrupted
from mgp_logic.evolution.loop.run import Run
from mgp_logic.logic.rules import Inference, Rules
from mgp_logic.operators.vocabulary import Expansion, Primitive, Target
from mgp_logic.terms.term import Term

MAX_DERIVED_STEPS = 1000
# Counts, not times, so that a rule has the same expansion on every machine.
DERIVATION_GENERATIONS = 120
# The default set-up seeks first proofs however long they are. This one is slower, but keeps them short as it goes.
_SECOND_ATTEMPT = {
    "setup": "evolving",
    "generations": 2 * DERIVATION_GENERATIONS,
    "settings": {
        "theorems.admission.seeking": 1,
        "subgoals.admission.seeking": 1,
        "subgoals.admission.ageing": 0.2,
        "lemmas.admission.proof_ageing": 0,
        "lemmas.admission.seeking_size": 1,
        "lemmas.tuning.lemma_slack": 1,
        "lemmas.tuning.lemma_margin": 1000,
    },
}


_derivations: dict[tuple[Inference, Theory], Term | None] = {}


def _derive(rule: Inference, logic: Theory, check_in: Callable[[], None]) -> Term | None:
    """A proof of the conclusion whose leaves `premise1`, `premise2` and so on are the rule's premises."""
    check_in()
    premises = tuple(logic.statement(rule.name, premise) for premise in rule.premises)
    problem = ProofProblem(
        ProofTask([logic.statement(rule.name, rule.conclusion)], replace(logic, premises=premises))
    )

    def has_enough(run: Run) -> bool:
        check_in()
        steps = search_of(run.population("theorems").target, rule.name).steps()[0]
        return run.generation >= DERIVATION_GENERATIONS and bool(0 < steps <= MAX_DERIVED_STEPS)

    for options in ({"generations": DERIVATION_GENERATIONS}, _SECOND_ATTEMPT):
        answer = probe(problem, callback=has_enough, **options)
        check_in()
        (goal,) = answer.details["goals"]
        if goal["proof"] and answer.best.size <= MAX_DERIVED_STEPS:
            return answer.best
        if goal["countermodel"]:
            break
    return None


def _expand(rule: Inference, target: Target) -> Expansion:
    search = search_of(target, rule.name)
    parameters = [f"premise{number + 1}" for number in range(len(rule.premises))]
    key = rule, replace(search.theory, premises=(), assumptions=())
    search.assumptions.rules.append(rule)
    try:
        if key not in _derivations:
            _derivations[key] = _derive(*key, search.check_in)
    except Interrupted:
        # Time is up before any operator is applied. This one always fails, and assumes nothing.
        return Expansion(parameters, Term("reopen", [Term("ax1")]))
    body = _derivations[key]
    if body is None:
        body = search.assumptions.assume(search.assumptions.implication_of(rule))
        for parameter in parameters:
            body = Term("mp", [body, Term(parameter)])
    return Expansion(parameters, body)


def primitives(rules: Rules) -> Iterator[Primitive]:
    yield from search_primitives()
    for rule in rules.inferences:
        yield Primitive(rule.name, len(rule.premises), functools.partial(_expand, rule))
