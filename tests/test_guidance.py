"""Steering a proof search with hints and avoided axioms, and what it does when it is stuck."""

import itertools
import random

import pytest
import sympy

import mgp_logic as mgp
from tests.command import mgp_here, untimed
from tests.test_proofs import metamath_accepts

LUKASIEWICZ = ["CCpqCCqrCpr", "CCNppp", "CpCNpq"]
IMPLICATION = ["CpCqp", "CCpCqrCCpqCpr"]


def with_tuning(folder, **weights):
    lines = ["version = 3", 'extends = "default"', "[populations.theorems.tuning]"]
    (folder / "setup.toml").write_text("\n".join(lines + [f"{name} = {weights[name]}" for name in weights]))
    return folder / "setup.toml"


def random_formula(draw, depth):
    if not depth:
        return sympy.Symbol(draw.choice("pqrs"))
    connective = draw.choice([sympy.And, sympy.Or, sympy.Implies, sympy.Equivalent])
    left = random_formula(draw, depth - 1)
    return connective(~left, random_formula(draw, draw.randrange(depth)))


def test_every_tautology_has_a_proof_even_without_a_search(tmp_path):
    draw = random.Random(1)
    formulas = [random_formula(draw, 2) >> random_formula(draw, 2) for _ in range(150)]
    formulas = [each for each in formulas if each.free_symbols]
    proofs = mgp.prove(formulas, generations=0, seed=1)
    expected = ["false" if sympy.satisfiable(~each) else "proved" for each in formulas]
    assert [outcome.status for outcome in proofs] == expected
    assert expected.count("proved") > 10
    assert metamath_accepts(proofs.to_metamath(), tmp_path)


def test_a_constructed_proof_uses_premises_and_says_how_it_was_made(tmp_path):
    pigeons = [" | ".join(f"h{pigeon}_{hole}" for hole in range(3)) for pigeon in range(4)]
    pigeons += [
        f"h{a}_{hole} -> ~h{b}_{hole}" for hole in range(3) for a, b in itertools.combinations(range(4), 2)
    ]
    proofs = mgp.prove("z", premises=pigeons, generations=0, seed=1)
    assert proofs.proof.operators[-1] == "construction"
    assert metamath_accepts(proofs.to_metamath(), tmp_path)


def test_the_search_shortens_a_constructed_proof():
    goal = "((a <-> b) <-> (c <-> d)) -> ((d <-> b) <-> (c <-> a))"
    constructed = mgp.prove(goal, generations=0, seed=1)
    assert mgp.prove(goal, generations=70, seed=1).proof.steps < constructed.proof.steps


def test_a_study_gets_no_constructed_proof():
    assert not mgp.evolve(mgp.proof_problem("((p -> q) -> p) -> p"), generations=0, seed=1).solved


def test_the_first_proof_is_shortened_for_a_moment():
    goal = "(p & q) -> (q & p)"
    rough = mgp.Proofs(mgp.evolve(mgp.proof_problem(goal), stop="first", seed=1))
    polished = mgp.prove(goal, stop="first", seed=1)
    assert polished.run.stop_reason == "solved"
    assert polished.proof.steps < rough.proof.steps
    assert polished.run.generations <= rough.run.generations + 30


def test_hints_are_proved_and_reported():
    goal = "CCpCqrCCpqCpr"
    hints = ["CCpCpqCpq", "CCpCqrCqCpr", "CpCCpqq"]
    options = {"axioms": LUKASIEWICZ, "seed": 1, "stop": "budget", "generations": 60}
    guided = mgp.prove(goal, hints=hints, **options)
    assert guided.proved
    assert [hint.name for hint in guided.hints if hint.proved] == ["hint1", "hint2", "hint3"]
    assert "Hint hint1: proved in" in str(guided)


def test_a_false_hint_is_refused():
    with pytest.raises(mgp.InputError, match="the hint wrong is false when"):
        mgp.prove("p -> p", hints={"wrong": "p -> q"})


def test_an_avoided_axiom_is_not_used_and_the_others_keep_their_numbers(tmp_path):
    axioms = {"same": "Cpp", "K": "CpCqp", "S": "CCpCqrCCpqCpr"}
    assert mgp.prove("p -> p", axioms=axioms, seed=1).proof.notation == "1"
    proofs = mgp.prove("p -> p", axioms=axioms, avoid="same", seed=1)
    assert proofs.proof.notation == "DD322"
    assert metamath_accepts(proofs.to_metamath(), tmp_path)
    assert mgp.prove("((p -> q) -> p) -> p", avoid=3, seed=1)[0].status == "unprovable"


@pytest.mark.parametrize(
    ("rule", "verdict"),
    [
        ("A -> B, B -> C |- A -> C", "The rule is derivable."),
        ("A -> B, B |- A", "The rule is not derivable."),
        ("(A -> B) -> A |- A", "The rule is not derivable."),
    ],
)
def test_a_rule_is_derived_or_refuted(rule, verdict):
    assert verdict in mgp_here("prove", rule, "--avoid", "3", "--seed", 1).stdout


@pytest.mark.parametrize("weights", [{"detour_after": 2}, {"restart_after": 2}])
def test_restarts_lose_no_proof_and_resume_exactly(weights, tmp_path):
    goals = ["~~p -> p", "(p -> q) -> (~q -> ~p)"]
    if "restart_after" in weights:
        goals.append("((a <-> b) <-> (c <-> d)) -> ((d <-> b) <-> (c <-> a))")
    options = {"setup": with_tuning(tmp_path, **weights), "seed": 1, "stop": "budget"}
    steps = []
    restarts = []

    def watch(run):
        search = run.population("theorems").evaluator
        steps.append(run.result().answers["theorems"].details["goals"][1]["steps"])
        if search.has_just_restarted:
            restarts.append(run.generation)

    straight = mgp.prove(goals, generations=40, callback=watch, **options)
    searched = [each for each in steps if each < 100]
    assert searched == sorted(searched, reverse=True)
    assert steps[-1] == min(steps)
    mgp.prove(goals, generations=restarts[0] + 1, out=tmp_path / "run", **options)
    resumed = mgp.Proofs(mgp.resume(tmp_path / "run", generations=40))
    assert untimed(resumed.to_data()) == untimed(straight.to_data())


def test_construction_finds_the_standard_axioms_among_others(tmp_path):
    axioms = ["CLpp", "(~a -> ~b) -> (b -> a)", *IMPLICATION]
    proofs = mgp.prove("(([]p -> q) -> []p) -> []p", axioms=axioms, generations=0, seed=1)
    assert proofs.proved
    assert metamath_accepts(proofs.to_metamath(), tmp_path)


def test_what_prove_exports_can_be_shortened_and_checked(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "goals.txt").write_text('swap: |- rain & "Np" -> "Np" & rain\nwrong: p -> q\nid: p -> p\n')
    mgp_here("prove", "goals.txt", "--generations", 0, "--seed", 1, "--export", "long.txt")
    said = mgp_here("shorten", "long.txt", "--generations", 10, "--seed", 1, "--export", "short.txt").stdout
    assert "(rain & Np) -> (Np & rain)" in said
    before = mgp.check_proofs("long.txt")
    after = mgp.check_proofs("short.txt")
    assert [proof.goal for proof in after] == [proof.goal for proof in before]
    assert after[0].steps < before[0].steps
    assert "wrong: false when" in (tmp_path / "short.txt").read_text()


def test_no_repeated_option_is_dropped():
    assert "hint1 is false" in mgp_here("prove", "p -> p", "--hints", "p -> q", "--hints", "q -> q").stderr
    assert "give it once" in mgp_here("prove", "p -> p", "--premises", "a.txt", "--premises", "b.txt").stderr
