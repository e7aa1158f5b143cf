import collections
import random

import networkx as nx
import pytest
from scipy import stats

import mgp_logic as mgp
from mgp_logic import Term
from tests import reference

FIRST, SECOND = "and(a, not(b))", "or(c, d)"
SORTED = """
start: number
number: "plus(" number "," number ")" -> plus | "pick(" test "," number "," number ")" -> pick | "one" -> one
test: "less(" number "," number ")" -> less | "yes" -> yes
"""
ARITIES = {"rand1": 0, "rand2": 0, "bott1": 0, "bott2": 0, "subs": 2, "subs_whole": 2}
ARITIES |= dict.fromkeys(["up1", "up2", "up3", "down", "down1", "top", "root"], 1)


@pytest.mark.parametrize(
    ("operator", "child"),
    [
        ("subs(up2(bott1), up1(bott2))", "or(not(b), d)"),
        ("top(up2(up2(bott1)))", "b"),
        ("subs(bott2, up1(up2(bott1)))", "and(a, not(or(c, d)))"),
        ("subs(down(subs(up1(bott2), up1(bott1))), up2(bott2))", "or(c, and(c, not(b)))"),
        ("down(up1(bott2))", "or(c, d)"),
        ("subs_whole(up1(bott1), up2(bott2))", "or(c, and(a, not(b)))"),
        ("xor(up1(bott1), up2(bott2))", "and(xor(a, d), not(b))"),
    ],
)
def test_worked_examples(operator, child):
    assert str(mgp.apply_operator(operator, FIRST, SECOND).child) == child


def random_operator(rng, depth):
    name = rng.choice(
        [name for name, arity in ARITIES.items() if bool(arity) == bool(depth)] + ["subs"] * 2 * bool(depth)
    )
    return Term(name, [random_operator(rng, rng.randrange(depth // 2, depth)) for _ in range(ARITIES[name])])


def test_every_step_matches_the_reference():
    rng = random.Random(1)
    formulas = mgp.Language.load("boolean").with_inputs("abc").sample(40, seed=1, method="full", depth=3)
    for seed in range(250):
        operator, parents = random_operator(rng, rng.randrange(7)), rng.sample(formulas, 2)
        applied = mgp.apply_operator(operator, *parents, seed=seed)
        cursors = {step.operator.name: step.cursor for step in reversed(applied.steps)}
        drawn = cursors.get("rand1"), cursors.get("rand2")
        assert len(applied.steps) == operator.size
        for step in applied.steps:
            assert (step.tree, step.cursor) == reference.operate(step.operator, parents, drawn)
        assert applied.child == applied.steps[-1].tree
        assert applied.outcome == ("unchanged" if applied.child in parents else "changed")


def offspring(operator, problem, seed_formula, size=3000, **settings):
    base = mgp.Population("base", problem, size=size, seeds=[seed_formula] * size, **settings)
    run = mgp.Run(nx.DiGraph([(mgp.FixedOperators("fixed", operator), base)]), seed=1)
    run.initialise()
    run.step()
    return run


def test_the_drawn_node_is_uniform():
    run = offspring("top(rand1)", mgp.parity(4, functions=["if", "and", "not"]), "if(x0, x1 & ~x2, x3)")
    counts = collections.Counter(run.population("base").terms())
    assert len(counts) == 7
    assert stats.chisquare(list(counts.values())).pvalue > 0.001


def test_fresh_leaves_follow_the_weights():
    problem = mgp.parity(2)
    problem.language = problem.language.reweighted(x0=3, x1=1)
    terms = offspring("top(fresh_leaf(bott1))", problem, "x0 & x1").population("base").terms()
    assert stats.binomtest(terms.count(Term("x0")), len(terms), 0.75).pvalue > 0.001


def test_fresh_trees_keep_within_the_depth_limit():
    run = offspring("fresh_tree(rand1)", mgp.parity(3), "x0 & ~x1", size=300, max_depth=3)
    assert max(term.depth for term in run.population("base").terms()) == 3
    assert run.result().history["rejected"].sum() == 0


@pytest.mark.parametrize(
    ("operator", "outcomes"),
    [
        ("subs(rand1, rand2)", {"changed", "unchanged", "outside_grammar"}),
        ("subs_sorted(rand1, rand2)", {"changed", "unchanged"}),
        ("fresh_tree(rand1)", {"changed", "unchanged"}),
    ],
)
def test_sorts_bind(operator, outcomes):
    language = mgp.Language.from_text(SORTED)
    parents = "pick(less(one,one),plus(one,one),one)", "pick(yes,one,plus(one,one))"
    made = [mgp.apply_operator(operator, *parents, language=language, seed=seed) for seed in range(60)]
    assert {each.outcome for each in made} == outcomes
    assert all(each.child in language for each in made)


def test_a_doubling_operator_is_bounded():
    doubling = "and(bott1, bott1)"
    run = offspring(doubling, mgp.parity(3), "x0", size=5, max_depth=10_000, max_size=1_000_000)
    for _ in range(80):
        run.step()
    history = run.result().history
    assert history["size"].max() == 2**19 - 1
    assert history["too_large"].iloc[-1] == 5


def test_sizes_saturate_within_one_application():
    rules = "twice(x) = and(x, x)\n"
    applied = offspring_of_macros("twice(" * 80 + "bott1" + ")" * 80, rules)
    assert applied["too_large"] == 5


def offspring_of_macros(operator, rules):
    base = mgp.Population("base", mgp.parity(3), size=5, max_depth=1000)
    graph = nx.DiGraph([(mgp.FixedOperators("fixed", operator, rules=rules), base)])
    return mgp.evolve(graph, generations=1, seed=1, stop="budget").history.iloc[-1]


def test_an_operator_past_the_step_budget_is_rejected():
    assert offspring_of_macros("down(" * 7000 + "bott1" + ")" * 7000, None)["over_budget"] == 5


@pytest.mark.parametrize(
    ("operator", "message"),
    [
        ("sub(bott1, bott2)", "did you mean 'subs'"),
        ("subs(bott1)", "takes 2"),
        ("subs(bott1,", "cannot read"),
    ],
)
def test_bad_operators_are_named(operator, message):
    with pytest.raises(mgp.InputError, match=message):
        mgp.apply_operator(operator, FIRST, SECOND)


def test_any_gate_joins_the_two_subtrees_under_each_function_in_the_first_ones_place():
    language = mgp.Language.load("boolean").only("and", "or", "not").with_inputs("abcd")
    operator = "any_gate(up2(bott1), up1(bott2))"
    children = {
        str(mgp.apply_operator(operator, FIRST, SECOND, language=language, seed=seed).child)
        for seed in range(20)
    }
    assert children == {"and(a, and(not(b), c))", "and(a, or(not(b), c))", "and(a, not(not(b)))"}
