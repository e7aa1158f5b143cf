"""Templates that a run cuts from its own trees, and the rules that it reports and saves."""

import json
import pickle

import networkx as nx
import numpy as np
import pytest

import mgp_logic as mgp
from docs.examples.families import FAMILIES, polynomials
from tests.command import mgp_here

LARGEST = FAMILIES["largest"].problem(5)
DOT_PRODUCT = FAMILIES["dot_product"].problem(4)
TWIN = {"templates.frozen": True}


def calls(problem, seeds, **options):
    results = [mgp.evolve(problem, seed=seed, fitness_calls=2500, stop="first", **options) for seed in seeds]
    return [result.fitness_calls for result in results]


def children_by(result, source):
    edges = result.edge_history.query("source == @source")
    return int(edges[["changed", "unchanged", "rejected"]].sum(axis=None))


def cuts_of(problem, formula, cut):
    """Every template that a run cuts from a population which holds only this formula."""
    base = mgp.Population("base", problem, size=1, seeds=formula)
    library = mgp.Operators("library", "templates", size=60, credit="recurrence", admission="fittest")
    graph = nx.DiGraph([(library, base), (mgp.FixedOperators("cuts", cut), library, {"mates": "base"})])
    return {each.rule for each in mgp.evolve(graph, seed=1, generations=1).templates}


@pytest.mark.parametrize(
    ("formula", "cut", "rules"),
    [
        ("(a0 * b0)", "cut_part(bott2)", {"any_function(X, (unused1 * unused2))"}),
        ("(a0 * a0)", "cut_part(bott2)", {"any_function(X, (unused1 * unused1))"}),
        (
            "((a0 * b0) + (a1 * a0))",
            "cut_context(bott2)",
            {
                "(X + (unused1 * a0))",
                "((a0 * unused1) + X)",
                "((X * unused1) + (unused2 * X))",
                "((unused1 * X) + (unused2 * unused1))",
                "((unused1 * unused2) + (X * unused1))",
            },
        ),
        # One function above a part is a step that the standard operators make.
        ("(a0 + b0)", "cut_context(bott2)", set()),
    ],
)
def test_what_is_cut_from_a_formula(formula, cut, rules):
    assert cuts_of(DOT_PRODUCT, formula, cut) == {f"X  ~>  {rule}" for rule in rules}


def test_a_context_is_cut_only_round_a_part_of_its_own_sort():
    language = mgp.Language.from_text(
        '?start: n\n?n: "if" "(" t "," n "," n ")" -> pick | "a" -> a | "b" -> b\n'
        '?t: "yes" -> yes | "not" "(" t ")" -> not\n%ignore " "\n'
    )
    problem = mgp.CustomProblem(language, lambda tree: tree.size)
    assert cuts_of(problem, "if(not(yes), a, a)", "cut_context(bott2)") == {"X  ~>  if(not(unused1), X, X)"}


@pytest.mark.parametrize("problem", [LARGEST, DOT_PRODUCT], ids=str)
def test_it_solves_what_its_twin_and_random_templates_do_not(problem):
    seeds = range(5)
    learned = np.median(calls(problem, seeds))
    assert learned < 1500
    assert np.median(calls(problem, seeds, settings=TWIN)) == 2500
    assert np.median(calls(problem, seeds, settings={"templates.immigrants": 1})) == 2500


def test_a_frozen_library_never_acts():
    result = mgp.evolve(LARGEST, seed=1, generations=30, settings=TWIN)
    assert children_by(result, "templates") == 0
    assert result.templates == []
    assert "templates" not in set(result.operators["population"])


def test_it_makes_few_children_where_no_step_repeats():
    problem = mgp.CustomProblem(DOT_PRODUCT.language, lambda tree: hash(str(tree).count("a")) % 7)
    result = mgp.evolve(problem, seed=1, generations=300)
    assert children_by(result, "templates") < 0.06 * result.offspring


@pytest.fixture(scope="module")
def solved():
    return mgp.evolve(FAMILIES["dot_product"].problem(4), seed=1, stop="first", fitness_calls=5000)


def test_the_result_counts_each_rule_among_the_ancestors(solved):
    ancestry = solved.explain().ancestry
    gains = ancestry.query("population == 'templates' and gain > 0")
    assert sum(each.steps for each in solved.templates) == len(gains) > 1
    assert [each.steps for each in solved.templates] == sorted(
        (each.steps for each in solved.templates), reverse=True
    )
    assert "(unused1 * unused2)" in solved.templates[0].rule
    assert pickle.loads(pickle.dumps(solved)).templates == solved.templates


def test_saved_rules_speed_up_a_larger_problem(solved, tmp_path):
    solved.export(tmp_path / "dot.rules")
    larger = FAMILIES["dot_product"].problem(6)
    assert np.median(calls(larger, range(5), rules=tmp_path / "dot.rules")) < np.median(
        calls(larger, range(5))
    )


def test_given_rules_act_at_once_and_those_that_do_not_fit_are_left_out():
    rules = "step: A ~> add(A, mul(unused1, unused2))\nother: X ~> sin(X)\n"
    result = mgp.evolve(DOT_PRODUCT, seed=1, generations=1, rules=rules, settings=TWIN)
    assert [each.rule for each in result.templates] == ["X  ~>  (X + (unused1 * unused2))"]
    assert children_by(result, "templates") > 10


@pytest.mark.parametrize(
    ("rule", "reason"),
    [
        ("X ~> mull(X, X)", "no function mull of 2 arguments"),
        ("X ~> add(X, 3)", "no leaf 3"),
        ("add(add(A, B), add(C, D)) ~> add(A, D)", "more than three variables"),
        ("add(add(A, B), C) ~> add(A, C)", "its left side"),
    ],
)
def test_a_rule_that_is_left_out_is_named_with_the_reason(rule, reason, caplog):
    mgp.evolve(DOT_PRODUCT, seed=1, generations=1, rules=f"fine: X ~> add(X, X)\nmine: {rule}\n")
    assert "these rules: mine (" in caplog.text
    assert reason in caplog.text


def test_a_number_in_a_given_rule_stands_for_its_kind():
    grammar = '?start: e\n?e: "(" e "+" e ")" -> add | /[1-9]/ -> digit\n%ignore " "\n'
    problem = mgp.CustomProblem(grammar, lambda tree: -tree.size)
    result = mgp.evolve(problem, seed=1, generations=0, rules="more: X ~> add(X, 3)\n")
    assert [each.rule for each in result.templates] == ["X  ~>  (X + digit)"]


def test_the_files_of_several_runs_go_together_and_no_rule_is_lost(tmp_path):
    results = [mgp.evolve(DOT_PRODUCT, seed=seed, generations=20) for seed in range(4)]
    files = [tmp_path / f"{seed}.rules" for seed in range(4)]
    for result, file in zip(results, files, strict=True):
        result.export(file)
    saved = {each.rule for result in results for each in result.templates[:8]}
    assert len(saved) > 12
    assert {each.rule for each in mgp.evolve(DOT_PRODUCT, generations=0, rules=files).templates} == saved


def test_inputs_may_have_the_names_of_holes():
    problem = mgp.CustomProblem(polynomials.GRAMMAR, lambda tree: 0, inputs=["tree1", "tree3", "mate"])
    assert cuts_of(problem, "((tree1 * mate) + (tree3 * mate))", "cut_context(bott2)") >= {
        "X  ~>  (X + (unused1 * unused2))",
        "X  ~>  ((unused1 * X) + (unused2 * X))",
    }


def test_a_study_takes_the_grammar_of_templates():
    runs = (
        mgp.Study(problems=[DOT_PRODUCT], grammars=["templates"], seeds=2, generations=3)
        .run(progress=False)
        .runs
    )
    assert (runs["share_target_function"] > 0).all()


def test_the_command_shows_and_saves_the_rules(tmp_path):
    program = tmp_path / "dot.py"
    program.write_text(
        "from docs.examples.families.polynomials import dot_product\nproblem = dot_product(4)\n"
    )
    options = ["--seed", "1", "--stop", "first", "--fitness-calls", "5000"]
    shown = mgp_here("run", program, *options, "--export", tmp_path / "dot.rules", "--out", tmp_path / "run")
    rule = json.loads((tmp_path / "run/result.json").read_text())["templates"][0]["rule"]
    assert rule in shown.stdout
    assert "unused1, unused2: a leaf that the tree does not use yet." in shown.stdout
    assert rule in (tmp_path / "dot.rules").read_text()
    assert rule.replace(">", "&gt;") in (tmp_path / "run/report.html").read_text()


def test_a_set_up_without_a_library_has_no_rules_to_save(tmp_path):
    with pytest.raises(mgp.InputError, match="learns no rules"):
        mgp.evolve(LARGEST, "gp", generations=1).export(tmp_path / "none.rules")


def test_a_library_needs_formulas_to_cut():
    graph = mgp.load_setup("default", LARGEST)
    for _, _, attributes in graph.edges(data=True):
        attributes.pop("mates", None)
    with pytest.raises(mgp.InputError, match="cut from the trees of one Population"):
        mgp.evolve(LARGEST, graph)


@pytest.mark.parametrize(
    ("functions", "leaves"),
    [
        (
            {"rewrite": 3, "root": 1, "abstract": 1, "subs": 2, "nudge": 1},
            ["bott1", "rand1", "rand2", "near_root"],
        ),
        (
            {"any_function": 2, "cut_part": 1, "target_function": 1},
            ["tree1", "either", "mate", "unused1", "fresh2"],
        ),
        (
            {"simplify": 1, "fit": 1, "mp": 2, "join": 2, "test": 6},
            ["target_leaf", "start", "place", "template"],
        ),
        ({"f": 1}, ["x"]),
        ({}, ["x", "y"]),
    ],
)
def test_a_grammar_may_use_the_names_of_primitives_and_holes(functions, leaves, tmp_path):
    calls = [
        f'"{name}" "(" ' + ' "," '.join("e" * arity) + f' ")" -> {name}' for name, arity in functions.items()
    ]
    grammar = (
        "?start: e\n?e: " + " | ".join(calls + [f'"{name}" -> {name}' for name in leaves]) + '\n%ignore " "\n'
    )
    seen = []
    problem = mgp.CustomProblem(
        grammar, lambda tree: seen.append(tree) or abs(tree.size - 40) + tree.depth / 100
    )
    result = mgp.evolve(problem, seed=1, generations=15, out=tmp_path)
    assert all(tree in problem.language for tree in seen)
    result.export(tmp_path / "saved.rules")
    assert mgp.evolve(problem, seed=1, generations=2, rules=tmp_path / "saved.rules").generations == 2


@pytest.mark.parametrize(
    "problem", ["majority:3", mgp.table({"a": [1.0, 2, 3, 4], "y": [1.0, 4, 9, 17]})], ids=str
)
def test_a_library_serves_any_kind_of_problem(problem):
    setup = mgp.load_setup("default", "custom")
    result = mgp.evolve(problem, setup, seed=1, generations=10, stop="budget")
    assert result.edge_history.query("source == 'templates'")["changed"].sum() > 10
    assert result.templates
