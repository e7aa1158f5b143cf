"""Proof search through the API and the command."""

import itertools
import json
import random
import signal
import time
from collections import Counter

import networkx as nx
import numpy as np
import pytest
from click.testing import CliRunner
from sympy.abc import p, q

import mgp_logic as mgp
from mgp_logic.domains.proofs.checking.checker import replay, to_schema
from mgp_logic.domains.proofs.commands import prove as command
from mgp_logic.evolution.setups.preparation import prepare
from mgp_logic.logic.soundness import Models
from tests.command import mgp_json, mgp_refusal, untimed
from tests.test_proofs import metamath_accepts
from tests.test_unification import random_formula

GOALS = {"id": "p -> p", "dn": "~~p -> p", "peirce": "((p -> q) -> p) -> p", "comm": "p & q -> q & p"}
LUKASIEWICZ = ["(p -> q) -> ((q -> r) -> (p -> r))", "(~p -> p) -> p", "p -> (~p -> q)"]
POWER_LAW = {"name": "rank", "curve": "power", "pressure": 1}


def theorems_of(problem, size=2000):
    return mgp.Population(
        "theorems",
        problem,
        output="theorems",
        size=size,
        init_depth=0,
        max_depth=200,
        selection=POWER_LAW,
        admission="subsumption",
    )


def by_rules(operators, rules, goals, generations=12, **theory):
    fixed = mgp.FixedOperators("rules", operators, rules=rules)
    graph = nx.DiGraph([(fixed, theorems_of(mgp.proof_problem(goals, **theory)))])
    return mgp.Proofs(mgp.evolve(graph, seed=1, generations=generations))


@pytest.fixture(scope="module")
def proofs():
    return mgp.prove(GOALS, seed=1, generations=40)


def test_modus_ponens_beside_a_tree_operator_proves_identity():
    base = mgp.Population("base", mgp.proof_problem("p -> p"), output="theorems", size=200, init_depth=0)
    deduction = mgp.FixedOperators("deduction", "mp(bott1, bott2)")
    crossover = mgp.FixedOperators("crossover", "subs(top(rand1), rand2)")
    result = mgp.evolve(nx.DiGraph([(deduction, base), (crossover, base)]), seed=1, generations=20)
    assert result.solved
    assert mgp.check_proof(mgp.Proofs(result).proof.notation, "p -> p").steps >= 5
    assert (result.operators["changed"] > 0).all()


def test_proofs_are_short_and_metamath_accepts_them(tmp_path):
    proofs = mgp.prove(GOALS, seed=1)
    assert proofs.proved
    assert [proofs[name].steps for name in ("id", "dn")] == [5, 17]
    assert all(len(outcome.proof.notation) == outcome.steps for outcome in proofs)
    assert metamath_accepts(proofs.to_metamath(), tmp_path)
    assert proofs["comm"].proof.derivation().splitlines()[-1].endswith("by the definitions")


def test_the_graph_names_the_operator_behind_each_step(proofs):
    makers = set()
    for outcome in proofs:
        graph = outcome.proof.to_networkx()
        assert all(
            bool(operator) == bool(graph.in_degree(step)) for step, operator in graph.nodes(data="operator")
        )
        makers |= {operator.partition(":")[0] for _, operator in graph.nodes(data="operator")}
    assert makers & {"modus-ponens", "derived-rules", "trained"}
    assert makers & {"backward", "shortening"}


def test_operators_are_shown_as_the_rules_that_they_amount_to():
    expected = {
        "mp(bott1, bott2)": "A -> B, A |- B",
        "mp(mp(ax2, mp(ax1, bott2)), bott1)": "A -> B, B -> C |- A -> C",
        "mp(ax3, top(up2(bott1)))": "~A -> ~B |- B -> A",
        "mp(mp(ax3, ax3), bott1)": "never applies",
        "subs(top(rand1), rand2)": "depends on what it draws",
    }
    shown = by_rules(list(expected), (), "p -> p", generations=1).operators
    assert dict(zip(shown["operator"], shown["rule"], strict=True)) == expected


def test_credit_makes_evolving_operators_yield_more_theorems():
    def filed(seed, shuffled):
        graph = prepare(mgp.proof_problem(GOALS), "forward", {"operators.shuffle_credit": shuffled})
        run = mgp.Run(graph, seed)
        run.initialise()
        for _ in range(25):
            run.step()
        return run.population("theorems").evaluator.search.filed

    assert sum(filed(seed, False) for seed in range(2)) > 1.1 * sum(filed(seed, True) for seed in range(2))


def test_every_member_proves_the_theorem_that_the_search_holds_for_it():
    problem = mgp.proof_problem("~~wet", premises=["rain", "rain -> wet"])
    run = mgp.Run(prepare(problem), 1)
    run.initialise()
    for _ in range(10):
        run.step()
    theorems = run.population("theorems")
    search, checked = theorems.evaluator.search, 0
    for root, term in list(zip(theorems.members["root"], theorems.terms(), strict=True))[::5]:
        held = search.formulas.term(int(search.theorems[root]), ["rain", "wet"])
        assert replay(term, problem.theory)[-1].theorem == to_schema(held, None)
        checked += 1
    assert checked > 50


def subgoals_after_a_step(operator, goals, axioms):
    """The subgoals of a search with this one backward step, whose library holds only its axioms."""
    problem = mgp.proof_problem(goals, axioms=axioms)
    subgoals = mgp.Population(
        "subgoals",
        problem,
        output="subgoals",
        size=50,
        init_depth=0,
        selection="by-goal",
        admission="subsumption",
    )
    forward = mgp.FixedOperators("forward", "bott1")
    backward = mgp.FixedOperators("backward", operator)
    run = mgp.Run(nx.DiGraph([(forward, theorems_of(problem, 20)), (backward, subgoals)]), seed=1)
    run.initialise()
    run.step()
    return run.population("subgoals")


# Of each pair, the second axiom leaves less to prove, by more than the noise in a choice.
NOTS = "~" * 12
REDUCING = [f"{NOTS}p -> ~~{NOTS}p", f"p -> ~~{NOTS}p"]
SPLITTING = [f"{NOTS}p -> ({NOTS}q -> ~{NOTS}(p -> ~q))", f"p -> (q -> ~{NOTS}(p -> ~q))"]


@pytest.mark.parametrize(
    ("operator", "axioms", "goal", "step"),
    [
        ("best_reduce", REDUCING, f"~~{NOTS}(p -> p)", "reduce(goal1, ax2)"),
        ("best_split", SPLITTING, f"~{NOTS}((p -> p) -> ~(q -> q))", "split(goal1, ax2)"),
    ],
)
def test_a_best_step_takes_the_theorem_that_leaves_least_to_prove(operator, axioms, goal, step):
    subgoals = subgoals_after_a_step(operator, goal, axioms)
    assert [str(term) for term in subgoals.terms() if term.children] == [step]


def test_selection_by_goal_ranks_a_subgoal_only_among_those_of_its_goal():
    subgoals = subgoals_after_a_step("best_reduce", [f"~~{NOTS}(p -> p)", "((p -> q) -> p) -> p"], REDUCING)
    names = [str(term) for term in subgoals.terms()]
    picks = Counter(names[place] for place in mgp.ByGoal(pressure=2).select(subgoals, 10_000))
    assert picks["goal2"] == pytest.approx(picks["reduce(goal1, ax2)"], rel=0.1)
    assert picks["goal1"] == pytest.approx(picks["reduce(goal1, ax2)"] / 4, rel=0.2)


def test_random_tautologies_are_proved(tmp_path):
    rng = random.Random(5)
    formulas = (random_formula(rng, 4, "pqr") for _ in itertools.count())
    goals = list(
        itertools.islice(
            (each for each in formulas if each.size > 12 and not Models().counterexample(each)), 20
        )
    )
    proofs = mgp.prove(goals, seed=1, generations=80, stop="first")
    assert proofs.proved
    assert metamath_accepts(proofs.to_metamath(), tmp_path)


def test_premises_keep_their_atoms(tmp_path):
    goals = ["wet", "~wet -> snow", "snow", "rain -> rain"]
    proofs = mgp.prove(goals, premises=["rain", "rain -> wet"], seed=1, generations=30, stop="first")
    assert [outcome.status for outcome in proofs] == ["proved", "proved", "false", "proved"]
    assert proofs[2].counterexample == {"snow": False, "rain": True, "wet": True}
    assert metamath_accepts(proofs.to_metamath(), tmp_path)


def test_a_long_chain_of_premises_needs_no_search(tmp_path):
    premises = ["p0", *(f"p{at} -> p{at + 1}" for at in range(100))]
    random.Random(1).shuffle(premises)
    proofs = mgp.prove("p100", premises=premises, seed=1)
    assert (proofs.proof.steps, proofs.run.stop_reason) == (201, "stalled")
    assert proofs.run.generations <= 12
    assert metamath_accepts(proofs.to_metamath(), tmp_path)


def test_premises_with_compound_conditions_are_chained(tmp_path):
    premises = ["p0", "q", *(f"p{at} & q -> p{at + 1}" for at in range(6))]
    proofs = mgp.prove("p6", premises=premises, seed=1, stop="first", generations=150)
    assert proofs.proved
    assert metamath_accepts(proofs.to_metamath(), tmp_path)


def test_premises_too_hard_to_refute_leave_the_goal_open():
    holes, pigeons = range(8), range(9)
    premises = [" | ".join(f"h{pigeon}_{hole}" for hole in holes) for pigeon in pigeons]
    premises += [
        f"h{a}_{hole} -> ~h{b}_{hole}" for hole in holes for a, b in itertools.combinations(pigeons, 2)
    ]
    assert mgp.prove("z", premises=premises, seed=1, generations=0)[0].status == "not found"
    assert mgp.prove("z", premises=premises[1:], seed=1)[0].status == "false"


def test_deriving_a_rule_counts_against_the_time_limit(monkeypatch):
    monkeypatch.setattr("mgp_logic.evolution.loop.run.SLOW_GENERATION", 0)
    rules, premises = "twice: A -> B |- ~~A -> ~~B\n", ["a -> b"]
    fixed = mgp.FixedOperators("rules", "twice(bott1)", rules=rules)
    graph = nx.DiGraph([(fixed, theorems_of(mgp.proof_problem("~~a -> ~~b", premises=premises)))])
    cut_short = mgp.evolve(graph, seed=1, cpu_limit=1e-6)
    assert (cut_short.stop_reason, cut_short.generations) == ("cpu_limit", 0)
    assert "|-" not in cut_short.operators["rule"][0]
    assert by_rules(["twice(bott1)"], rules, "~~a -> ~~b", premises=premises).proof.assumptions == []


def test_a_false_goal_is_answered_without_a_search():
    proofs = mgp.prove(p >> q)
    assert (proofs[0].status, proofs[0].counterexample) == ("false", {"p": True, "q": False})
    assert proofs.run.generations == 0


def test_not_found_is_not_false():
    hard = mgp.prove("((p -> q) -> p) -> p", axioms=LUKASIEWICZ, seed=1, generations=2)[0]
    assert (hard.status, hard.counterexample, hard.steps) == ("not found", None, None)
    # These axioms are no tautologies, so truth tables say nothing about what they prove.
    odd = mgp.prove(["~~~(q -> q)", "q"], axioms=["p -> ~p", "~(p -> p)"], seed=1, generations=5)
    assert [outcome.status for outcome in odd] == ["proved", "not found"]


def test_another_axiom_system(tmp_path):
    proofs = mgp.prove(["p -> p", "p -> (q -> p)"], axioms=LUKASIEWICZ, seed=1, generations=150, stop="first")
    assert proofs.proved
    assert proofs[0].steps == 5
    assert metamath_accepts(proofs.to_metamath(), tmp_path)


def test_a_derivable_rule_expands_to_steps_from_the_axioms():
    premises = ["a -> b", "b -> c"]
    proofs = by_rules(["syllogism(bott1, bott2)"], "inference", "a -> c", premises=premises)
    assert (proofs.proof.notation, proofs.proof.assumptions) == ("DD2D1[P2][P1]", [])
    assert list(proofs.operators["rule"]) == ["A -> B, B -> C |- A -> C"]


def test_a_rule_that_the_default_search_misses_is_derived_all_the_same(tmp_path):
    theory = {"axioms": LUKASIEWICZ, "premises": ["rain -> wet", "~wet"]}
    proofs = by_rules(["modus_tollens(bott1, bott2)"], "inference", "~rain", 3, **theory)
    assert (proofs[0].status, proofs.proof.assumptions) == ("proved", [])
    assert metamath_accepts(proofs.to_metamath(), tmp_path)


def test_an_underivable_rule_is_an_assumption_in_every_output(tmp_path):
    theory = {"axioms": ["~p -> ~p"], "premises": ["rain -> wet", "~wet"]}
    proofs = by_rules(["modus_tollens(bott1, bott2)"], "inference", "~rain", **theory)
    assert proofs.proof.notation == "DD[modus_tollens][P1][P2]"
    assert (proofs[0].status, proofs[0].proved, proofs.proved, proofs.run.solved) == (
        "conditional",
        *[False] * 3,
    )
    assert proofs.to_data()["goals"][0]["assumptions"] == ["modus_tollens"]
    assert proofs.proof.to_networkx().graph["assumptions"] == "modus_tollens"
    for text in (str(proofs), proofs.proof.derivation(), proofs.to_metamath()):
        assert "assumption modus_tollens" in text
    assert metamath_accepts(proofs.to_metamath(), tmp_path)


def test_a_shorter_proof_that_assumes_a_rule_does_not_displace_a_real_one(tmp_path):
    premises = ["rain -> wet", "~wet", "~wet -> dusty", "dusty -> sunny", "sunny -> ~rain"]
    fixed = mgp.FixedOperators("rules", "modus_tollens(bott1, bott2)", rules="inference")
    problem = mgp.proof_problem(["~rain", "~rain -> ~rain", "~~~wet"], axioms=["~p -> ~p"], premises=premises)
    runs = []
    mgp.evolve(
        nx.DiGraph([(fixed, theorems_of(problem))]), seed=1, generations=9, out=tmp_path, callback=runs.append
    )
    assert runs[0].population("theorems").evaluator.steps()[0] == len("DD123")
    outcome = mgp.Proofs(mgp.resume(tmp_path))[0]
    assert (outcome.status, outcome.proof.notation) == ("proved", "D[P5]D[P4]D[P3][P2]")


def test_a_grammar_adds_evolving_operators_to_the_default():
    table = mgp.prove("p -> p", grammar="subproofs", seed=1, generations=3).operators
    assert {"operators", "trained", "backward"} <= set(table["population"])


def test_tuning_reaches_the_search_and_must_agree():
    run = mgp.Run(prepare(mgp.proof_problem("p -> p"), None, {"lemmas.tuning.doubled": 9}), 1)
    assert run.population("theorems").evaluator.search.tuning["doubled"] == 9
    with pytest.raises(mgp.InputError, match="different values"):
        mgp.prove("p -> p", settings={"lemmas.tuning.hint": 1, "theorems.tuning.hint": 2})


def test_a_learned_operator_is_shown_as_a_derived_rule():
    operator = mgp.Language.load("subproofs").parse("mp(mp(ancestor(bott1), bott1), bott2)")
    shown = mgp.proof_problem("p -> p").format_operator(operator)
    assert shown.endswith("A -> (B -> C) [ancestor(bott1)], A [bott1], B [bott2] |- C")


def test_misuse_is_refused():
    with pytest.raises(mgp.InputError, match="unsound: with A = false, B = true"):
        mgp.prove("p -> p", rules="affirm: A -> B, B |- A\n")
    fixed = mgp.FixedOperators("rules", "syllogism(bott1, bott2)", rules="inference")
    with pytest.raises(mgp.InputError, match="'syllogism' acts on proofs"):
        mgp.evolve(nx.DiGraph([(fixed, mgp.Population("base", mgp.parity(3)))]))
    with pytest.raises(mgp.InputError, match="subsumption is for proofs"):
        mgp.evolve(mgp.parity(3), "gp", settings={"base.admission": "subsumption"})


def test_reclamation_and_a_resume_change_nothing(proofs, tmp_path):
    def reclaim(run):
        run.reclaim()
        if run.generation == 7:
            run.result()

    mgp.prove(GOALS, seed=1, generations=25, out=tmp_path, callback=mgp.Run.reclaim)
    resumed = mgp.Proofs(mgp.resume(tmp_path, generations=40))
    assert untimed(resumed.to_data()) == untimed(proofs.to_data())
    assert [each.proof.operators for each in resumed] == [each.proof.operators for each in proofs]


def test_a_resume_is_exact_after_the_library_was_cut_down(tmp_path, monkeypatch):
    monkeypatch.setattr("mgp_logic.domains.proofs.search.evaluator.LIBRARY_LIMIT", 600)
    straight = mgp.prove(GOALS, seed=2, generations=24)
    mgp.prove(GOALS, seed=2, generations=14, out=tmp_path)
    runs = []
    resumed = mgp.resume(tmp_path, generations=24, callback=runs.append)
    assert untimed(mgp.Proofs(resumed).to_data()) == untimed(straight.to_data())
    assert np.isfinite(runs[0].population("theorems").evaluator.search.ceiling)


def test_the_progress_bar_counts_proofs(capsys):
    mgp.prove(["p -> (q -> p)", "p"], seed=1, progress=True, callback=lambda _: time.sleep(0.02))
    assert "1 of 2 proved, 1 steps" in capsys.readouterr().err


def test_ctrl_c_returns_the_proofs_so_far():
    proofs = mgp.prove(
        GOALS, seed=1, callback=lambda run: run.generation == 5 and signal.raise_signal(signal.SIGINT)
    )
    assert (proofs.run.stop_reason, proofs.run.generations, proofs["id"].steps) == ("interrupted", 5, 5)


def test_the_command_proves_saves_resumes_and_exports(tmp_path):
    (tmp_path / "goals.txt").write_text("id: p -> p\ndn: ~~p -> p\nwrong: p -> q\n")
    first = mgp_json("prove", "goals.txt", "--seed", 1, "--generations", 0, "--out", "run", cwd=tmp_path)
    assert first["goals"][1]["steps"] > 17
    (tmp_path / "goals.txt").unlink()
    goals = mgp_json("resume", "run", "--generations", 30, "--export", "all.mm", cwd=tmp_path)["goals"]
    assert [(goal["name"], goal["proved"], goal["steps"]) for goal in goals] == [
        ("id", True, 5),
        ("dn", True, 17),
        ("wrong", False, None),
    ]
    assert mgp.check_proof(goals[1]["proof"], "~~p -> p").steps == 17
    assert metamath_accepts((tmp_path / "all.mm").read_text(), tmp_path)
    assert "absent: cannot read it" in mgp_refusal("prove", "p -> p", "--premises", "absent")


def test_the_command_takes_axioms_and_premises(tmp_path):
    (tmp_path / "axioms.txt").write_text("\n".join(LUKASIEWICZ))
    (tmp_path / "premises.txt").write_text("one: a -> b\ntwo: b -> c\n")
    files = ["--axioms", str(tmp_path / "axioms.txt"), "--premises", str(tmp_path / "premises.txt")]
    arguments = ["a -> c", *files, "--seed", "1", "--stop", "first"]
    assert (
        json.loads(CliRunner().invoke(command, [*arguments, "--json"]).output)["goals"][0]["proof"]
        == "DD1[P1][P2]"
    )
    assert "premise two" in CliRunner().invoke(command, arguments).output


def test_a_seed_gives_one_search_whatever_the_hash_seed(tmp_path):
    (tmp_path / "premises.txt").write_text("\n".join(f"p{at} & q -> p{at + 1}" for at in range(20)))
    arguments = "prove", "p0 & q -> p1 | r", "--premises", "premises.txt", "--seed", 1, "--generations", 12
    first, second = (untimed(mgp_json(*arguments, cwd=tmp_path, PYTHONHASHSEED=each)) for each in "12")
    assert first == second


def test_a_resume_is_exact_with_premises(tmp_path):
    problem = {
        "goals": "p3",
        "premises": ["p0", "q", *(f"p{at} & q -> p{at + 1}" for at in range(12))],
        "seed": 1,
    }
    straight = mgp.prove(**problem, generations=24)
    mgp.prove(**problem, generations=12, out=tmp_path)
    assert untimed(mgp.Proofs(mgp.resume(tmp_path, generations=24)).to_data()) == untimed(straight.to_data())


def test_a_goal_with_many_hypotheses_is_proved():
    goal = " -> ".join(f"a{at}" for at in range(30)) + " -> a0"
    assert mgp.prove(goal, seed=1, stop="first", generations=80).proved
