"""The default set-up, its credits and its admission."""

import dataclasses
import itertools
import json
import pickle

import networkx as nx
import numpy as np
import pytest

import mgp_logic as mgp
from mgp_logic.domains.boolean.tuning import Tuning
from tests.command import mgp_here, mgp_json, untimed
from tests.test_goal_directed import COMPLETE, random_table, wrong_rows


def literals(term):
    return term.fold(lambda _, below: sum(below) or 1)


def outcome(result):
    return untimed(result.to_data())


@pytest.mark.parametrize("functions", COMPLETE)
def test_it_solves_outputs_with_dont_cares_in_any_complete_gates(functions):
    problem = random_table(1, functions, inputs=6, outputs=3)
    result = mgp.evolve(problem, seed=1, patience=5)
    assert (result.solved, result.stop_reason) == (True, "stalled")
    for output, term in enumerate(result.terms.values()):
        assert term in problem.language
        assert not wrong_rows(problem, term, output)


@pytest.mark.parametrize("functions", ["and,or", "xor", "not", "if"])
def test_it_ends_where_the_gates_cannot_solve_it(functions):
    problem = mgp.parity(3, functions=functions)
    result = mgp.evolve(problem, seed=1)
    assert (result.solved, result.stop_reason) == (False, "stalled")
    assert result.errors["y0"] == len(wrong_rows(problem, result.best))


def test_gates_without_negation_solve_what_they_can_express():
    problem = mgp.majority(9, functions="and,or")
    assert not wrong_rows(problem, mgp.evolve(problem, seed=1, stop="first", generations=15).best)


def test_trivial_outputs_are_minimal():
    rows = mgp.parity(5).rows
    never = np.zeros(32, bool)
    problem = mgp.TruthTable(
        rows, np.c_[never, ~never, rows[:, 3], ~rows[:, 4], never], np.c_[[~never] * 4 + [never]].T
    )
    result = mgp.evolve(problem, seed=1, patience=10)
    assert list(result.formulas.values())[:4] == ["false", "true", "x3", "~x4"]
    assert list(result.sizes.values()) == [1, 1, 1, 2, 1]
    assert [problem.error_of(text, name) for name, text in result.formulas.items()] == [0] * 5


@pytest.mark.parametrize("name", [field.name for field in dataclasses.fields(Tuning)])
def test_each_tuned_number_is_a_setting_that_changes_the_search(name, tmp_path):
    seeds = ["tidy(cover(seek(fit(anywhere(merge(bott1, bott2))))))", "fit_from(bott2, simplify(rand1))"]
    setup = mgp.configure(mgp.load_setup("default"), {"operators.seeds": seeds})
    mgp.save_setup(mgp.configure(setup, {f"base.tuning.{name}": 1}), tmp_path / "tuned.toml")
    usual, tuned = (
        mgp.evolve("majority:7", each, seed=1, generations=8) for each in (setup, tmp_path / "tuned.toml")
    )
    assert usual.probes != tuned.probes


def test_a_small_solution_stalls_soon_unless_patience_is_given():
    assert mgp.evolve("a & ~b", seed=1).generations in range(6 * 4, 6 * 4 + 3)
    assert mgp.evolve("a & ~b", seed=1, patience=60).generations in range(60, 63)


def test_a_misspelt_tuning_is_refused():
    with pytest.raises(mgp.InputError, match="did you mean 'visits'"):
        mgp.evolve("parity:3", "gp", settings={"base.tuning.visit": 3, "base.tuning.pool_size": 9})


def test_a_formula_is_a_problem():
    best = mgp.parse_formula(json.loads(mgp_here("run", "a & b | a & c", "--json").stdout)["formulas"]["y0"])
    assert best.size == 5
    assert str(best.to_sympy()) == "a & (b | c)"
    assert "it ends too soon" in mgp_here("run", "a & (b").stderr
    assert "cannot tell its format" in mgp_here("run", "notes (1).docx").stderr


@pytest.mark.parametrize(("problem", "most"), [("parity:5", 28), ("parity:12", 160), ("majority:5", 16)])
def test_formulas_come_out_small(problem, most):
    result = mgp.evolve(problem, seed=1, patience=60)
    assert not wrong_rows(mgp.load_problem(problem), result.best)
    assert literals(result.best) <= most
    assert result.front["error"].is_monotonic_decreasing
    assert result.probes > result.offspring


def test_it_finds_the_rule_behind_a_sparse_table():
    rows = np.random.default_rng(1).random((500, 64)) < 0.5
    result = mgp.evolve(
        mgp.TruthTable(rows, rows[:, 63] & ~rows[:, 2] | rows[:, 40] & rows[:, 7]), seed=1, patience=30
    )
    assert result.solved
    assert {part.name for part in result.best.subterms() if not part.children} == {"x63", "x2", "x40", "x7"}


def test_outputs_share_what_is_found():
    secret = "(a | b & ~c) & (d | e) | ~f & (g | a & e)"
    table = mgp.truth_table(secret)
    problem = mgp.TruthTable(table.rows, np.c_[table.values, ~table.values], inputs=table.inputs)
    grafts = mgp.FixedOperators("grafts", ["fit(bott1)"])
    known = mgp.Population("known", problem, output="y0", size=1, seeds=[secret])
    other = mgp.Population("other", problem, output="y1", size=1, seeds=["a"])
    assert mgp.evolve(nx.DiGraph([(grafts, known), (grafts, other)]), seed=1, generations=1).solved


def test_memory_reclamation_and_resuming_change_nothing(tmp_path):
    problem, budget = random_table(2, outputs=2), {"seed": 3, "generations": 45}
    straight = mgp.evolve(problem, **budget)

    assert outcome(mgp.evolve(problem, memory=0, callback=mgp.Run.reclaim, **budget)) == outcome(straight)
    mgp.evolve(problem, seed=3, generations=17, out=tmp_path)
    assert outcome(mgp.resume(tmp_path, generations=45)) == outcome(straight)
    assert outcome(pickle.loads(pickle.dumps(straight))) == outcome(straight)


def test_the_command_needs_no_flags_and_takes_another_grammar():
    assert mgp_json("run", "majority:3")["sizes"] == {"y0": 9}
    result = mgp.evolve("majority:3", grammar="edmonds", seed=1, generations=30)
    assert result.probes == 0


def test_operators_tell_what_won():
    seeds = next(node.seeds for node in mgp.load_setup("default") if node.name == "operators")
    result = mgp.evolve("majority:7", seed=1, generations=100)
    evolved = result.operators.query("population == 'operators'")
    assert set(seeds) < set(evolved["operator"])
    assert (evolved["simplest"].str.len() <= evolved["operator"].str.len()).all()
    record = evolved.set_index("operator").loc[seeds[0]]
    assert [moment["generation"] for moment in record["earnings"]] == list(range(8, 101, 8))
    trials = [moment["trials"] for moment in record["earnings"]]
    assert 0 < trials[0] < trials[-1] <= record["trials"]


@pytest.mark.parametrize("credit", ["reproductive-success", "extreme-value"])
@pytest.mark.parametrize("weight", [0, 1e6])
def test_credit_finds_the_operator_that_helps(credit, weight):
    """The large penalty makes every fitness negative."""
    penalty = {"measure": "size", "form": "linear", "scale": 1, "weight": weight}
    base = mgp.Population("base", random_table(1, inputs=9), size=60, max_depth=100, penalty=penalty)
    seeds = ["bott1", "fresh_leaf(bott1)", "cover(seek(bott1))", "any_law(rand1)"]
    operators = mgp.Operators("operators", "semantic", size=4, seeds=seeds, credit=credit, frozen=True)
    table = mgp.evolve(nx.DiGraph([(operators, base)]), seed=1, generations=30).operators
    assert table["operator"][0] == "cover(seek(bott1))"
    assert table["score"][0] > 2 * table["score"][1]


def test_steady_replaces_a_few_at_intervals_and_admits_no_twins():
    members = []

    def note(run):
        members.append(set(map(str, run.population("operators").terms())))

    mgp.evolve("majority:5", seed=1, generations=100, callback=note)
    changes = {
        n + 1: len(new - old) for n, (old, new) in enumerate(itertools.pairwise(members)) if new != old
    }
    assert changes
    assert all(generation % 4 == 0 and count <= 4 for generation, count in changes.items())
    assert len(members[-1]) >= len(members[0])
