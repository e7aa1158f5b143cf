"""A bias: weights by place, which every operator that draws nodes obeys."""

from collections import Counter

import networkx as nx
import pandas as pd
import pytest

import mgp_logic as mgp
from tests.command import mgp_here

GRAMMAR = """
?start: e
?e: "f" "(" e "," e ")" -> f | "g" "(" e ")" -> g | "h" "(" e ")" -> h | "0" -> c1 | DIGIT -> digit | input
input: /[a-z]\\d/
DIGIT: /[789]/
%ignore " "
"""
# The first argument of f is always g of an input, and the second is 0 or 8.
STRICT = """
?start: top
?top: f | no{g} | no{h} | no{any_input} | no{other_leaf}
?first: g | no{f} | no{h} | no{any_input} | no{other_leaf}
?second: thrice{zero} | eight | no{f} | no{g} | no{h} | no{any_input} | no{other_leaf}
?inner: any_input | no{f} | no{g} | no{h} | no{other_leaf}
f: "f" "(" first "," second ")"
g: "g" "(" inner ")"
h: "h" "(" inner ")"
zero: "0"
eight: "8"
any_input: "any_input"
other_leaf: "other_leaf"
?no{rule}.0: rule
?thrice{rule}.3: rule
%ignore " "
"""


def drawn_by(operators, bias, seeds=(), **settings):
    """The first trees or, if those are seeded, their children."""
    problem = mgp.CustomProblem(GRAMMAR, lambda tree: 0, inputs=["a1", "b1"], noisy=False)
    base = mgp.Population("base", problem, bias=bias, seeds=seeds, **{"size": len(seeds) or 400} | settings)
    run = mgp.Run(nx.DiGraph([(mgp.FixedOperators("fixed", operators), base)]), seed=1)
    run.initialise()
    if seeds:
        run.step()
    return [problem.format(tree) for tree in run.population("base").terms()]


def test_first_trees_follow_it_and_leaves_are_found_by_their_text():
    counts = Counter(drawn_by("rand1", STRICT, size=4000))
    assert set(counts) == {f"f(g({name}), {number})" for name in ("a1", "b1") for number in (0, 8)}
    assert counts["f(g(a1), 0)"] / 4000 == pytest.approx(3 / 8, abs=0.03)


@pytest.mark.parametrize(
    ("operator", "children"),
    [
        ("fresh_tree(up1(bott1))", {"f(g(a1), 7)", "f(g(b1), 7)"}),
        ("fresh_leaf(up2(bott1))", {"f(h(7), 0)", "f(h(7), 8)"}),
        ("fresh_node(up1(bott1))", {"f(g(7), 7)"}),
        ("fresh_parent(up1(bott1))", {"f(g(h(7)), 7)"}),
        ("any_gate(up1(bott1), bott2)", {"f(g(h(7)), 7)"}),
        (
            "rewrite(bott1, tree1, f(g(leaf1), leaf2))",
            {f"f(g({x}), {n})" for x in ("a1", "b1") for n in (0, 8)},
        ),
    ],
)
def test_operators_draw_by_the_place_that_they_fill(operator, children):
    assert set(drawn_by(operator, STRICT, ["f(h(7), 7)"] * 200)) == children
    assert set(drawn_by(operator, None, ["f(h(7), 7)"] * 200)) > children


def test_what_it_leaves_out_keeps_its_usual_share():
    bias = '?start: often{zero} | any_input\nzero: "0"\nany_input: "any_input"\n?often{rule}.6: rule\n'
    counts = Counter(drawn_by("rand1", bias, size=8000, init_depth=0))
    # Of four leaves, the digit keeps a quarter. The others share the rest as 6 to 1 to 1.
    assert counts["0"] / 8000 == pytest.approx(0.75 * 6 / 8, abs=0.02)
    assert sum(counts[digit] for digit in "789") / 8000 == pytest.approx(0.25, abs=0.02)


def test_a_grammar_that_weighs_nothing_of_the_problem_is_refused():
    with pytest.raises(mgp.InputError, match="names no symbol"):
        drawn_by("rand1", "edmonds")


def test_a_study_takes_it_as_an_arm_and_a_saved_run_keeps_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    never = "?start: and | or | no{not}\n?no{rule}.0: rule\n"
    never += 'and: "and" "(" any "," any ")"\nor: "or" "(" any "," any ")"\nnot: "not" "(" any ")"\n'
    never += '?any: and | or | no{not} | any_input\nany_input: "any_input"\n'
    (tmp_path / "monotone.lark").write_text(never)
    flags = "--problem=parity:2", "--setup=gp", "--seeds=3", "--generations=5", "--jobs=1", "--out=study"
    assert mgp_here("study", *flags, "--vary=bias=none,monotone.lark").returncode == 0
    assert "is a bias" in mgp_here("study", *flags, "--setup=edmonds", "--grammar=monotone.lark").stderr
    runs = pd.read_csv("study/runs.csv")
    assert runs.groupby("arm")["solved"].sum().to_dict() == {"gp bias=monotone": 0, "gp bias=none": 3}
    mgp.evolve("parity:2", "gp", settings={"bias": "monotone.lark"}, seed=1, generations=2, out="run")
    (tmp_path / "monotone.lark").unlink()
    assert not mgp.resume("run", generations=8).solved
