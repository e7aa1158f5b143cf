"""The kernels and the checker against a slow, obvious unifier."""

import itertools
import random

import numpy as np
import pytest

from mgp_logic.domains.proofs.checking.checker import Unifier, rule_schema, to_formula, to_schema
from mgp_logic.domains.proofs.checking.matrices import Matrix, usual_matrix
from mgp_logic.domains.proofs.checking.theory import MODUS_PONENS, Theory
from mgp_logic.domains.proofs.search import unification
from mgp_logic.domains.proofs.search.index import (
    AS_GENERAL,
    BEST_PROOF,
    MISSING,
    MORE_GENERAL,
    Index,
    find,
    insert,
)
from mgp_logic.domains.proofs.search.matrix_pruning import Matrices, may_be_designated
from mgp_logic.domains.proofs.search.truth import Valuations, may_hold
from mgp_logic.domains.proofs.search.unification import FAILED, Formulas
from mgp_logic.logic.formulas import atoms_of, parse_formula
from mgp_logic.logic.rules import Inference
from mgp_logic.logic.soundness import Models
from mgp_logic.terms.term import Symbol, Term

ATOMS = {"a": 0, "b": 1}


CLASSICAL = [Symbol("not", 1), *[Symbol("implies", 2)] * 3]
MIXED = [*CLASSICAL, *CLASSICAL, Symbol("box", 1), Symbol("or", 2)]


def random_formula(rng, depth, leaves, connectives=CLASSICAL):
    if depth == 0 or rng.random() < 0.25:
        return Term(rng.choice(leaves))
    name, arity, _ = rng.choice(connectives)
    return Term(name, [random_formula(rng, depth - 1, leaves, connectives) for _ in range(arity)])


def formulas_of(longest, rule=MODUS_PONENS):
    return Formulas(longest, Theory(inferences=[rule]), MIXED)


def checked_detachment(major, minor):
    checker = Unifier()
    premises = [checker.add(to_schema(each, ATOMS)) for each in (major, minor)]
    conclusion = checker.infer(checker.add(rule_schema(MODUS_PONENS)), premises)
    return None if conclusion is None else checker.instance(conclusion)


def substitute(term, values):
    if not term.children:
        return values.get(term.name, term)
    return Term(term.name, [substitute(child, values) for child in term.children])


def unify(pairs, fixed=ATOMS):
    values = {}
    while pairs:
        one, other = (substitute(side, values) for side in pairs.pop())
        if one.children or one.name in fixed:
            one, other = other, one
        if one == other:
            continue
        if not one.children and one.name not in fixed:
            if one.name in atoms_of(other):
                return None
            values = {name: substitute(value, {one.name: other}) for name, value in values.items()}
            values[one.name] = other
        elif one.name == other.name:
            pairs += zip(one.children, other.children, strict=True)
        else:
            return None
    return values


def holds(term, values):
    parts = [holds(child, values) for child in term.children]
    return (not parts[0] or any(parts[1:])) if parts else values[term.name]


def codes(formulas, at):
    return None if at == FAILED else formulas.codes[at - 2 : at + formulas.codes.item(at - 1)].tolist()


def implies(*parts):
    return Term("implies", parts)


def test_every_step_matches_the_obvious_unifier():
    rng, formulas, fitted = random.Random(1), formulas_of(2000), 0

    def expected(term, values):
        return None if values is None else codes(formulas, formulas.add(substitute(term, values), ATOMS))

    for _ in range(1500):
        first, second, third = (random_formula(rng, 2, "pqrpqra", MIXED) for _ in range(3))
        other = random_formula(rng, 3, "xyzxyzab", MIXED)
        major = implies(first, implies(second, third))
        one, two = formulas.add(major, ATOMS), formulas.add(other, ATOMS)
        formulas.reserve(20)
        forward = unify([(first, other)])
        fitted += forward is not None
        assert codes(formulas, unification.detach(formulas, one, two)) == expected(major.children[1], forward)
        backward = unify([(major.children[1], other)])
        assert codes(formulas, unification.minor_needed(formulas, two, one)) == expected(first, backward)
        assert codes(formulas, unification.major_needed(formulas, two, one)) == expected(
            implies(major, other), {}
        )
        both = [codes(formulas, at) for at in unification.both_needed(formulas, two, one)]
        assert both == [expected(part, unify([(third, other)])) for part in (first, second)]
        assert checked_detachment(major, other) == (
            None if forward is None else to_schema(substitute(major.children[1], forward), ATOMS)
        )
    assert 300 < fitted < 1200


@pytest.mark.parametrize(
    ("major", "minor"),
    [("(p -> p) -> q", "x -> ~x"), ("((p -> q) -> (q -> p)) -> r", "(x -> y) -> (~x -> y)")],
)
def test_the_occurs_check_holds_even_where_the_conclusion_does_not_show_the_cycle(major, minor):
    major, minor, formulas = parse_formula(major), parse_formula(minor), formulas_of(100)
    assert unification.detach(formulas, formulas.add(major, {}), formulas.add(minor, {})) == FAILED
    assert checked_detachment(major, minor) is None


def test_a_conclusion_of_exponential_length_fails_at_once():
    left = " -> ".join(f"p{at + 1}" for at in range(60)) + " -> " + " -> ".join(f"p{at}" for at in range(60))
    right = (
        " -> ".join(f"(x{at} -> x{at})" for at in range(60))
        + " -> "
        + " -> ".join(f"x{at}" for at in range(60))
    )
    formulas = formulas_of(500)
    major, minor = formulas.add(parse_formula(f"({left}) -> p60"), {}), formulas.add(parse_formula(right), {})
    formulas.reserve(1)
    assert unification.unifiable(formulas, minor, formulas.add(parse_formula(left), {}))
    assert unification.detach(formulas, major, minor) == FAILED


def test_the_index_finds_what_a_scan_finds():
    rng, formulas, index = random.Random(2), formulas_of(100), Index(100)
    filed = [implies(*(random_formula(rng, 2, "pqra", MIXED) for _ in range(2))) for _ in range(60)]
    steps = rng.sample(range(1, 200), len(filed))
    places = np.array([formulas.add(formula, ATOMS) for formula in filed], np.int32)
    entries, hits = np.arange(len(filed), dtype=np.int32), 0
    index.reserve(2000)
    for entry, place in enumerate(places):
        insert(index, formulas, place, steps[entry], entry)
    for _ in range(150):
        query, below = random_formula(rng, 4, "xyabab", MIXED), rng.randrange(200)
        for sought, fixed in ((BEST_PROOF, "ab"), (AS_GENERAL, "abxy")):
            fits = [
                at for at in entries if steps[at] < below and unify([(filed[at], query)], fixed) is not None
            ]
            found = find(index, formulas, entries, places, formulas.add(query, ATOMS), below, sought)
            assert found in (fits or [MISSING])
            if fits and sought == BEST_PROOF:
                assert steps[found] == min(steps[at] for at in fits)
                hits += 1
    assert hits > 20
    for entry, formula in enumerate(filed):
        own = substitute(formula, {name: Term(name.upper()) for name in "pqr"})
        others = [at for at in entries if to_schema(filed[at], ATOMS) != to_schema(formula, ATOMS)]
        fits = [at for at in others if unify([(filed[at], own)], "aPQR") is not None]
        assert find(index, formulas, entries, places, places[entry], 200, MORE_GENERAL) in (fits or [MISSING])


def test_subgoals_are_ruled_out_exactly_when_no_instance_follows_from_the_premises():
    rng, formulas, names = random.Random(3), formulas_of(200), "abcdefgh"
    premise = parse_formula("a -> b")
    rows = Valuations(
        formulas, usual_matrix(CLASSICAL), np.array([formulas.add(premise, ATOMS)], np.int32), 8, []
    )
    verdicts = []
    for _ in range(60):
        subgoal = random_formula(rng, 4, "abghxy")
        cases = [dict(zip("abgh", row, strict=True)) for row in itertools.product([0, 1], repeat=4)]
        verdicts.append(
            all(
                any(holds(subgoal, case | {"x": x, "y": y}) for x in (0, 1) for y in (0, 1))
                for case in cases
                if holds(premise, case)
            )
        )
        place = formulas.add(subgoal, {name: at for at, name in enumerate(names)})
        assert may_hold(rows, formulas, place) == verdicts[-1]
    assert 10 < sum(verdicts) < 50


def test_counterexamples_are_real_and_none_is_missed():
    rng, found = random.Random(4), 0
    for _ in range(150):
        goal, premise = random_formula(rng, 4, "pqr"), random_formula(rng, 2, "pqr")
        cases = [dict(zip("pqr", row, strict=True)) for row in itertools.product([0, 1], repeat=3)]
        assignment = Models([premise]).counterexample(goal)
        assert (assignment is None) == all(holds(goal, case) for case in cases if holds(premise, case))
        if assignment:
            found += 1
            assert holds(premise, assignment)
            assert not holds(goal, assignment)
    assert 30 < found < 140


def test_detachment_on_a_compound_major_premise_matches_the_obvious_unifier():
    rule = Inference("mp", (parse_formula("~u | v"), Term("u")), Term("v"))
    rng, formulas, fitted = random.Random(6), formulas_of(500, rule), 0

    def expected(term, values):
        return None if values is None else codes(formulas, formulas.add(substitute(term, values), ATOMS))

    for _ in range(300):
        major = Term("or", [random_formula(rng, 2, "pqra", MIXED) for _ in range(2)])
        other = random_formula(rng, 2, "xyzab", MIXED)
        one, two = formulas.add(major, ATOMS), formulas.add(other, ATOMS)
        formulas.reserve(20)
        forward, backward = (unify([(rule.premises[0], major), (Term(name), other)]) for name in "uv")
        fitted += forward is not None
        assert codes(formulas, unification.detach(formulas, one, two)) == expected(Term("v"), forward)
        assert codes(formulas, unification.minor_needed(formulas, two, one)) == expected(Term("u"), backward)
        needed = expected(rule.premises[0], {"u": major, "v": other})
        assert codes(formulas, unification.major_needed(formulas, two, one)) == needed
    assert 40 < fitted < 200


def test_a_matrix_rules_out_exactly_the_subgoals_that_it_refutes():
    rng, formulas, refuted = random.Random(7), formulas_of(200), 0
    tables = {
        each: np.random.default_rng(1).integers(3, size=[3] * each.arity).astype(np.int8) for each in MIXED
    }
    matrix, premise = Matrix(np.array([False, True, True]), tables), parse_formula("a -> b")
    matrices = Matrices(formulas, np.array([formulas.add(premise, ATOMS)], np.int32))
    matrices.add(matrix)
    valuation = matrix.every_valuation("abx")
    for _ in range(100):
        subgoal = random_formula(rng, 3, "abx", MIXED)
        holds = np.broadcast_to(matrix.holds(subgoal, valuation), (3, 3, 3)).any(axis=2, keepdims=True)
        verdict = (holds | ~matrix.holds(premise, valuation)).all()
        assert may_be_designated(matrices, formulas, formulas.add(subgoal, ATOMS)) == verdict
        refuted += not verdict
    assert 10 < refuted < 90


def test_schemas_turn_back_into_formulas():
    formula = parse_formula("(p -> ~a) -> (q -> p)")
    assert to_formula(to_schema(formula, ATOMS), "pq".__getitem__) == formula
