"""The goal-directed primitives, against evaluation row by row."""

import itertools
import random

import networkx as nx
import numpy as np
import pytest

import mgp_logic as mgp
from mgp_logic.domains.boolean.gate_recipes import ANY_INPUT, FIRST_OPERAND, SECOND_OPERAND, recipes
from mgp_logic.operators.simplest import simplest
from mgp_logic.operators.text import parse_operator
from mgp_logic.terms.term import Symbol

MEANINGS = {
    "and": lambda a, b: a & b,
    "or": lambda a, b: a | b,
    "not": lambda a: ~a,
    "nand": lambda a, b: ~(a & b),
    "nor": lambda a, b: ~(a | b),
    "xor": lambda a, b: a ^ b,
    "if": np.where,
}
COMPLETE = ["and,or,not", "nand", "nor", "and,or,nand,nor", "if,not", "and,xor,not"]


def wrong_rows(problem, term, output=0):
    columns = dict(zip(problem.inputs, problem.rows.T, strict=True))
    value = term.fold(lambda part, below: MEANINGS[part.name](*below) if below else columns[part.name])
    return set(np.flatnonzero((value != problem.values[:, output]) & problem.cares[:, output]).tolist())


def random_table(seed, functions="and,or,not", inputs=7, outputs=1):
    generator, rows = np.random.default_rng(seed), list(itertools.product((0, 1), repeat=inputs))
    values, cares = generator.random((2, len(rows), outputs))
    return mgp.TruthTable(rows, values < 0.5, cares < 0.8, functions=functions)


def applications(operator, functions):
    """The problem, both parents and the child, for some random ones."""
    problem = random_table(1, functions)
    parents = problem.language.sample(16, method="full", depth=4, seed=2)
    for seed, (first, second) in enumerate(zip(parents[::2], parents[1::2], strict=True)):
        made = mgp.apply_operator(operator, first, second, problem=problem, seed=seed, max_depth=200)
        assert made.outcome in ("changed", "unchanged")
        assert made.child in problem.language
        yield problem, first, second, made.child


@pytest.mark.parametrize("functions", COMPLETE)
def test_cover_mends_a_row_and_breaks_none(functions):
    for problem, first, _, child in applications("cover(seek(bott1))", functions):
        assert wrong_rows(problem, child) < wrong_rows(problem, first)


@pytest.mark.parametrize("functions", ["and,or,not", "nand", "if,not"])
@pytest.mark.parametrize("primitive", ["fit", "patch"])
def test_fit_and_patch_mend_some_row(primitive, functions):
    for problem, first, _, child in applications(f"{primitive}(seek(bott1))", functions):
        assert wrong_rows(problem, first) - wrong_rows(problem, child)


@pytest.mark.parametrize("functions", ["and,or,not", "nand", "if,not", "and,or"])
@pytest.mark.parametrize("operator", ["simplify(down(rand1))", "tidy(bott1)", "guard(rand1)"])
def test_some_primitives_keep_every_right_row(operator, functions):
    changed = 0
    for problem, first, _, child in applications(operator, functions):
        assert wrong_rows(problem, child) <= wrong_rows(problem, first)
        assert child.size <= first.size or operator.startswith("guard")
        changed += child != first
    assert changed


def test_merge_is_no_worse_than_either_parent():
    for problem, first, second, child in applications("merge(bott1, bott2)", "and,or"):
        scores = [(len(wrong_rows(problem, each)), each.size) for each in (child, first, second)]
        assert scores[0] == min(scores)


@pytest.mark.parametrize(
    ("operator", "target", "first", "second", "child"),
    [
        ("merge(bott1, bott2)", "a & b | c & d", "a & b | c", "a | c & d", "a & b | c & d"),
        ("fit_from(bott2, up2(bott1))", "a & (b | c)", "a & b", "~((b | c) & ~a)", "a & (b | c)"),
        ("best_gate(bott1, bott2)", "a & ~(b | c)", "a", "b | c", "a & ~(b | c)"),
        ("fit(up2(bott1))", "a & (b | c & ~a)", "a & c", "a", "a & b"),
        ("tidy(bott1)", "a & b", "a & (~a | ~~b)", "a", "a & b"),
    ],
)
def test_worked_examples(operator, target, first, second, child):
    problem = mgp.truth_table(target)
    assert mgp.apply_operator(operator, first, second, problem=problem).child == problem.parse(child)


def test_fit_pair_and_fit_xor_can_meet_a_goal_at_once():
    problem = mgp.truth_table("(a ^ b) & (c | d)")
    children = [
        mgp.apply_operator("fit_pair(bott1)", "a", "a", problem=problem, seed=n).child for n in range(10)
    ]
    assert any(not wrong_rows(problem, child) for child in children)
    for target in "a ^ b ^ c ^ d ^ e ^ f ^ (g & h)", "~(a & b ^ (c | d))", "~(a ^ b ^ c ^ d ^ e ^ f ^ g)":
        problem = mgp.truth_table(target, functions="nand")
        assert not wrong_rows(problem, mgp.apply_operator("fit_xor(bott1)", "a", "a", problem=problem).child)


@pytest.mark.parametrize("functions", [*COMPLETE, "and,or", "xor", "if", "not"])
def test_recipes_compute_their_functions(functions):
    gates = tuple(Symbol(name, {"not": 1, "if": 3}.get(name, 2)) for name in functions.split(","))
    a, b, other = np.array(list(itertools.product((False, True), repeat=3))).T
    for function, listed in enumerate(recipes(gates)):
        assert listed or functions not in COMPLETE
        for negated, code in listed:
            leaves = {
                FIRST_OPERAND: a ^ bool(negated & 1),
                SECOND_OPERAND: b ^ (negated > 1),
                ANY_INPUT: other,
            }
            stack = []
            for step in code:
                if step in leaves:
                    stack.append(leaves[step])
                else:
                    stack[-step.arity :] = [MEANINGS[step.name](*stack[-step.arity :])]
            assert stack[0].tolist() == (function >> (a + 2 * b) & 1).tolist()


def test_random_operators_respect_tight_limits():
    base = mgp.Population(
        "base", random_table(3, "nand,if"), size=200, max_depth=5, max_size=40, init_depth=2
    )
    operators = mgp.Operators("operators", "semantic", init_depth=(2, 7), frozen=True)
    sizes = []

    def note(run):
        sizes.extend((term.depth, term.size) for term in run.population("base").terms())

    result = mgp.evolve(nx.DiGraph([(operators, base)]), seed=1, generations=15, memory=0, callback=note)
    assert (np.max(sizes, axis=0) <= (5, 40)).all()
    assert result.edge_history[["too_deep", "too_large", "changed", "probes"]].sum().all()
    assert result.errors["y0"] == len(wrong_rows(base.problem, result.best))


def test_goals_need_a_problem():
    with pytest.raises(mgp.InputError, match="'fit' needs to know"):
        mgp.apply_operator("fit(rand1)", "a", "b")


@pytest.mark.parametrize(
    ("operator", "short"),
    [
        ("down(up1(rand2))", "bott2"),
        ("subs(top(rand1), rand2)", "subs(rand1, rand2)"),
        ("subs(up1(bott1), down1(bott2))", "top(up1(bott1))"),
        ("up2(tidy(root(down(guard(rand1)))))", "tidy(root(guard(rand1)))"),
        ("subs(subs(rand1, any_law(rand2)), rand2)", "subs(subs(rand1, any_law(rand2)), rand2)"),
    ],
)
def test_simplest_texts(operator, short):
    assert str(simplest(parse_operator(operator), mgp.Language.load("semantic").symbols)) == short


def test_the_simplest_operator_makes_the_same_child():
    language, formulas = (
        mgp.Language.load("edmonds"),
        mgp.parity(4).language.sample(20, method="full", depth=3, seed=1),
    )
    symbols, draw, shortened = mgp.Language.load("edmonds_full").symbols, random.Random(1), 0
    for operator in language.sample(120, method="full", depth=4, seed=1):
        short, parents = simplest(operator, symbols), draw.sample(formulas, 2)
        assert mgp.apply_operator(short, *parents).child == mgp.apply_operator(operator, *parents).child
        shortened += short.size < operator.size
    assert shortened > 60
