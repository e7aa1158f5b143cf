import itertools
import json
from collections import Counter

import numpy as np
import pytest
from click.testing import CliRunner
from scipy import stats

import mgp_logic as mgp
from mgp_logic.cli.main import mgp as command
from mgp_logic.languages.analysis import expected_counts, tree_counts
from mgp_logic.languages.loading import shipped_grammars
from mgp_logic.studies.analysis.estimates import difference_of, mean_of, share_of
from tests.command import mgp_json, mgp_refusal

SMALL = {"operators": 6, "formulas": 300, "generations": 0}
OVERLAPPING = mgp.Language.from_text("""
?start: op
?op: "subs" "(" site "," op ")" -> subs | "subs" "(" op "," leaf ")" -> subs | site
?site.3: "up1" "(" site ")" -> up1 | leaf
?leaf.2: "rand1" -> rand1 | "bott2" -> bott2
%ignore " "
""")


def only(operator, **options):
    """A census in which every operator is this one."""
    language = mgp.Language.from_text('start: "it" -> it')
    return mgp.census(language, rules=f"it = {operator}\n", **SMALL | options)


@pytest.mark.parametrize(("name", "like"), [("factor", "tune"), ("nest", "tune"), ("simplify", "up1")])
def test_any_primitive_of_a_domain_calls_for_its_sample(name, like):
    def problem(name, **options):
        language = mgp.Language.from_text(f'?start: "f(" start ")" -> {name} | "rand1" -> rand1')
        return mgp.census(language, **SMALL | options).problem

    assert problem(name) == problem(like)
    assert problem("shift", rules="shift(x) = up1(x)\n") == problem("up1") != problem("tune")


def invoked(*arguments):
    result = CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0
    return result.stdout


@pytest.mark.parametrize(
    ("operator", "kind", "arity"),
    [
        ("down(up1(rand2))", "propagation", 1),
        ("subs(rand1, rand1)", "propagation", 1),
        ("top(rand2)", "unary", 1),
        ("top(subs(rand1, rand2))", "unary", 1),
        ("top(up1(down(subs(up1(bott1), up2(bott2)))))", "binary", 2),
        ("subs(up1(bott1), rand2)", "binary", 2),
        ("subs(top(rand1), rand2)", "cut_and_graft", 2),
        ("down(subs(subs(rand2, bott1), rand1))", "cut_and_graft", 2),
        ("fresh_tree(bott1)", "parentless", 0),
        ("any_law(x0)", "rejected", 0),
    ],
)
def test_kinds_go_by_effect(operator, kind, arity):
    operators = only(operator).operators
    assert set(zip(operators["kind"], operators["arity"], strict=True)) == {(kind, arity)}


def test_measures_are_relative_to_the_operand():
    assert only("bott2").mean("fitness_change") == only("bott2").mean("size_change") == (1, 1, 1)
    # A leaf is right on 4 of the 8 cases, and there are three.
    leaves = only("not(bott2)", formula_depth=0).operators.drop(columns=["operator", "size", "kind"])
    assert leaves.drop_duplicates().to_numpy().tolist() == [[1, 1, 4, 2, 3 / 50, 0]]
    assert only("and(bott1, bott2)", formula_depth=0).mean("size_change").value == 3


def test_pairs_are_drawn_in_proportion_to_fitness():
    # Of the leaves x0 and x1, right on 3 cases and on 1, negation gives ratios of 1/3 and 3.
    problem = mgp.TruthTable([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 0, 1, 0], functions=["not"])
    census = only("not(bott1)", problem=problem, formula_depth=0, formulas=20_000, pairs=2000)
    assert census.mean("fitness_change").value == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize(("offset", "maximise"), [(0, False), (-32, False), (-32, True), (None, True)])
def test_a_census_of_an_own_problem_of_any_sign(offset, maximise):
    language = '?start: "f" "(" start "," start ")" -> and | /[0-9]/ -> digit'
    problem = mgp.CustomProblem(
        language,
        lambda tree: 0 if offset is None else tree.size + str(tree).count("0") + offset,
        maximise=maximise,
    )
    change = only("top(up1(bott1))", problem=problem, formulas=20, generations=1).mean("fitness_change").value
    assert change > 0
    assert np.sign(change - 1) == (0 if offset is None else -1 if maximise else 1)


def test_a_census_of_templates_writes_the_problems_symbols():
    assert mgp.census("templates", **SMALL).operators["operator"].str.contains(r"\b(?:and|or|not)\(").any()


def test_the_papers_census():
    census = mgp.census(seed=1)
    assert len(census.operators) == sum(census.counts.values()) == 200
    assert 42 <= census.counts["propagation"] <= 78
    assert 0.97 < census.cut_and_graft().value < 1.01
    assert census.effect("size_change", "top").high < 0 < census.effect("arity", "subs").low
    assert census.final_variety("propagation").high < census.final_variety("cut_and_graft").low
    assert census.final_variety().value < mgp.census("edmonds", seed=1).final_variety().value
    operators = census.operators
    present = operators["operator"].str.contains("rand")
    expected = operators["variety"][present].mean() - operators["variety"][~present].mean()
    assert census.effect("variety", "rand1", "rand2").value == pytest.approx(expected)
    assert len(census.variety) == 3 * 2 * 21
    assert len(census.primitives) == 10 * 6
    assert census._repr_html_().count("<table") == 3


def test_intervals_agree_with_scipy():
    first, second = np.random.default_rng(1).normal([[0], [1]], [[1], [3]], (2, 12))
    welch = stats.ttest_ind(first[:7], second, equal_var=False).confidence_interval()
    assert difference_of(first[:7], second)[1:] == pytest.approx(tuple(welch))
    assert mean_of(first)[1:] == pytest.approx(tuple(stats.ttest_1samp(first, 0).confidence_interval()))
    for count in 0, 7, 20:
        assert share_of(count, 20)[1:] == pytest.approx(tuple(stats.binomtest(count, 20).proportion_ci()))


@pytest.mark.parametrize(
    ("options", "message"),
    [({"pair": 3}, "did you mean 'pairs'"), ({"operators": 0}, "operators cannot be 0"), ({"output": "z"}, "output"),
     ({"grammar": "boolean"}, "language of formulas")],
)  # fmt: skip
def test_bad_settings_are_refused(options, message):
    with pytest.raises(mgp.InputError, match=message):
        mgp.census(**options)


def test_the_census_command_repeats():
    arguments = "census", "edmonds", "--seed", 3, "--operators", 30, "--formulas", 200, "--generations", 2
    data = mgp_json(*arguments, PYTHONHASHSEED="7")
    assert data == json.loads(invoked(*arguments, "--json"))
    assert data["operators"] == 30 > data["propagation"] > 0
    assert "propagation" in invoked(*arguments)


def test_trees_are_counted_once_however_many_derivations_they_have():
    trees = []
    for _ in range(3):
        below = list(trees)
        trees = [
            mgp.Term(name, children)
            for name, arity, _ in OVERLAPPING.symbols
            for children in itertools.product(below, repeat=arity)
        ]
    depths = Counter(tree.depth for tree in trees if tree in OVERLAPPING)
    assert tree_counts(OVERLAPPING, 2) == [depths[0], depths[1], depths[2]]
    assert 5 < len(tree_counts(OVERLAPPING, 1000)) < 1001


@pytest.mark.parametrize("method", ["full", "grow"])
def test_expected_counts_agree_with_samples(method):
    terms = OVERLAPPING.sample(4000, seed=1, method=method, depth=4)
    counts = Counter()
    for term in terms:
        counts += term.fold(lambda part, below: sum(below, Counter([part.name])))
    sampled = {name: count / len(terms) for name, count in counts.items()}
    assert expected_counts(OVERLAPPING, method, 4) == pytest.approx(sampled, rel=0.06)


def test_a_profile_finds_faults():
    text = '?start: op\n?op: "<b>" op -> tpo | "s" op -> subs | "b" -> bott1 | zero\nzero.0: "z" -> bott2\nlost: op'
    profile = mgp.profile_grammar(mgp.Language.from_text(text, "<script>"), samples=30)
    assert "did you mean 'top'" in profile.unknown_primitives["tpo"]
    assert "takes 2 arguments, not 1" in profile.unknown_primitives["subs"]
    assert (profile.never_drawn, profile.kinds) == (["op: bott2"], {})
    assert "does not reach the rule 'lost'" in str(profile)
    for page in profile._repr_html_(), profile.language._repr_html_():
        assert "&lt;script&gt;" in page
        assert "<script>" not in page
        assert "<b>" not in page


def test_shipped_grammars_have_no_faults():
    for name in shipped_grammars():
        assert mgp.Language.load(name).unreachable_rules == ()
    for name in "mutation", "rewriting", "deductive", "numeric", "templates":
        profile = mgp.profile_grammar(name, depth=2)
        assert (profile.unknown_primitives, profile.untried) == ({}, None)
        assert profile.kinds["binary"].low > 0


def test_the_grammar_command_samples_and_compares():
    data = json.loads(invoked("grammar", "edmonds", "edmonds_full", "--sample", 9, "--depth", 5, "--json"))
    assert [mgp.Language.load("edmonds").parse(text).depth for text in data["samples"]] == [5] * 9
    assert data["probabilities"]["op: subs(op, op)"] == pytest.approx(1 / 7)
    assert data["others"][0]["kinds"]["propagation"]["value"] == pytest.approx(0.3, abs=0.05)
    assert ["op:", "top(op)", "0.100"] in map(
        str.split, invoked("grammar", "edmonds", "edmonds_full").split("\n")
    )
    assert "did you mean 'edmonds'" in mgp_refusal("grammar", "edmond")
