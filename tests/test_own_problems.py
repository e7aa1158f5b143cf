import math
import os
import pickle
import runpy
import signal
from decimal import Decimal
from fractions import Fraction

import joblib
import networkx as nx
import numpy as np
import pytest

import mgp_logic as mgp
from docs.examples.families import FAMILIES
from tests.command import REPOSITORY, untimed

LAWNMOWER = runpy.run_path(str(REPOSITORY / "docs/examples/lawnmower.py"))
SUMS = '?start: e\n?e: "(" e "+" e ")" -> plus | "1" -> one | "5" -> five'


def total(tree):
    return tree.fold(lambda part, parts: sum(parts) or {"one": 1, "five": 5}[part.name])


def misses(tree):
    return [abs(total(tree) - 123), abs(tree.size - 61), tree.depth / 100]


def run(fitness, setup=None, problem=None, **options):
    options = {"seed": 1, "population": 60, "generations": 8} | options
    return mgp.evolve(mgp.CustomProblem(SUMS, fitness, **problem or {}), setup, **options)


def test_the_lawnmower_is_solved_within_its_sorts():
    result = mgp.evolve(LAWNMOWER["problem"], seed=1)
    assert result.solved
    assert LAWNMOWER["squares_mown"](result.best) == 64 == result.answers["best"].details["fitness"]
    assert LAWNMOWER["problem"].parse(result.formulas["best"]) == result.best
    assert result.edge_history.query("source == 'standard'")["outside_grammar"].sum() == 0


def test_all_forms_of_one_fitness_give_one_run():
    def distance(tree):
        return abs(total(tree) - 123)

    expected = run(distance, "gp", {"goal": 0}, generations=30)
    assert total(expected.best) == 123
    for fitness, settings in [
        (lambda tree: (distance(tree),), {"goal": 0}),
        (lambda tree: 10 - np.float32(distance(tree)), {"goal": 10, "maximise": True}),
        (lambda trees: np.array([distance(each) for each in trees]), {"goal": 0, "batch": 25}),
        (lambda tree: [distance(tree), 0], {"goal": 0}),
    ]:
        result = run(fitness, "gp", settings, generations=30)
        assert (result.best, result.offspring, result.errors) == (
            expected.best,
            expected.offspring,
            {"best": 0},
        )


def test_a_live_tree_is_scored_once():
    known = set()

    def fitness(tree):
        assert tree not in known
        known.add(tree)
        return misses(tree)

    def forget_the_dead(run):
        known.intersection_update(run.population("base").terms())

    assert (
        run(fitness, problem={"noisy": False}, callback=forget_the_dead, selection="lexicase").generations
        == 8
    )


@pytest.mark.parametrize(("reply", "generations"), [(1, 8), ("yes", 8), (1.0, 8), (True, 0), (np.True_, 0)])
def test_only_true_from_a_callback_ends_a_run(reply, generations):
    assert run(misses, callback=lambda run: reply).generations == generations


def test_a_kind_of_constant_may_have_a_meaning():
    tree = mgp.Term("plus", [mgp.Term("x"), mgp.Term("step", value=3)])
    meanings = {"plus": lambda left, right: left + right, "x": [1]}
    assert mgp.Interpreter(meanings | {"step": lambda value: [value, value]})(tree) == [1, 3, 3]
    assert mgp.Interpreter(meanings | {"x": 1})(tree) == 4
    with pytest.raises(mgp.InputError, match="function of the constant's value"):
        mgp.Interpreter(meanings | {"step": [3]})(tree)


@pytest.mark.parametrize(
    "operator",
    [
        "any_gate(bott1, bott2)",
        "join_sorted(bott2, bott1)",
        "fresh_parent(rand1)",
        "fresh_node(rand1)",
        "fresh_leaf(rand1)",
        "fresh_tree(rand1)",
    ],
)
def test_no_operator_draws_a_symbol_of_weight_zero(operator):
    language = mgp.Language.from_text(
        '?start: e\n?e: "f" e e -> f | "g" e e -> g | "a" -> a | "b" -> b | h | z\nh.0: "h" e e\nz.0: "z"'
    )
    children = [
        mgp.apply_operator(operator, "faa", "gbb", language=language, seed=seed).child for seed in range(40)
    ]
    assert len(set(children)) > 1
    assert {part.name for child in children for part in child.subterms()} <= set("fgab")


@pytest.mark.parametrize("batch", [None, 20])
@pytest.mark.parametrize("calls", [10, 200])
def test_an_exception_carries_its_tree_and_the_best_so_far(batch, calls):
    seen, bad = {}, []

    def fitness(tree):
        if len(seen) >= calls + (batch or 0) and not bad:
            bad.append(tree)
        if tree in bad:
            raise ZeroDivisionError("no luck")
        return seen.setdefault(tree, abs(total(tree) - 1000))

    with pytest.raises(mgp.FitnessError, match="ZeroDivisionError: no luck") as caught:
        run(lambda trees: list(map(fitness, trees)) if batch else fitness(trees), problem={"batch": batch})
    error = pickle.loads(pickle.dumps(caught.value))
    assert isinstance(caught.value.__cause__, ZeroDivisionError)
    assert error.tree == bad[0]
    assert error.result.errors["best"] == (seen[error.result.best] if batch else min(seen.values()))


@pytest.mark.parametrize(
    ("fitness", "cause"),
    [(lambda _: None, "must return a number"), (lambda _: "3", "not '3'"), (lambda t: [1] * t.size, "after")],
)
def test_a_bad_result_is_explained(fitness, cause):
    with pytest.raises(mgp.FitnessError, match=cause):
        run(fitness)


@pytest.mark.parametrize("selection", ["tournament", "rank", "proportionate", "lexicase"])
@pytest.mark.parametrize("odd", [math.nan, math.inf, -math.inf])
def test_fitness_that_is_not_finite_never_wins(selection, odd):
    result = run(lambda tree: [odd if total(tree) % 2 else -total(tree), -1], selection=selection)
    assert total(result.best) % 2 == 0


def test_lexicase_needs_cases():
    with pytest.raises(mgp.InputError, match="per case"):
        run(total, selection="lexicase")


@pytest.mark.parametrize("stop", ["time_limit", "interrupted"])
def test_a_slow_fitness_stops_after_the_call_in_hand(stop, monkeypatch):
    clock = []
    monkeypatch.setattr("time.perf_counter", lambda: float(len(clock)))

    def fitness(tree):
        clock.append(tree)
        if stop == "interrupted" and len(clock) == 5:
            os.kill(os.getpid(), signal.SIGINT)
        return total(tree)

    result = run(fitness, time_limit=5 if stop == "time_limit" else 1000)
    assert (result.stop_reason, len(clock)) == (stop, 5)
    assert total(result.best) == min(map(total, clock))


def test_resuming_takes_the_problem_again(tmp_path):
    expected = untimed(run(misses, selection="lexicase").to_data())
    run(misses, selection="lexicase", generations=3, out=tmp_path, callback=mgp.Run.reclaim)
    with pytest.raises(mgp.InputError, match="pass the problem again"):
        mgp.resume(tmp_path)
    with pytest.raises(mgp.InputError, match="another problem"):
        mgp.resume(tmp_path, mgp.CustomProblem(SUMS, misses, maximise=True))
    assert untimed(mgp.resume(tmp_path, mgp.CustomProblem(SUMS, misses), generations=8).to_data()) == expected


def test_a_lambda_works_in_a_worker_process():
    problem = pickle.loads(pickle.dumps(mgp.CustomProblem(SUMS, lambda tree: abs(tree.size - 21), goal=0)))
    (result,) = joblib.Parallel(2)([joblib.delayed(mgp.evolve)(problem, "gp", seed=1)])
    assert result.best == mgp.evolve(problem, "gp", seed=1).best


def test_a_python_function_is_an_operator():
    def join(first, second, generator):
        return generator.choice([None, mgp.Term("plus", [first, second]), mgp.Term("minus", [first])])

    base = mgp.Population("base", mgp.CustomProblem(SUMS, total, maximise=True), size=30, init_depth=0)
    result = mgp.evolve(nx.DiGraph([(mgp.FixedOperators("mine", [join]), base)]), seed=1, generations=4)
    assert result.best.depth == 4
    assert (result.edge_history[["changed", "failed", "outside_grammar"]].sum() > 20).all()


def test_an_exception_in_an_operator_keeps_the_best_so_far():
    def broken(first, second, generator):
        raise KeyError("oops")

    problem = mgp.CustomProblem("boolean", lambda tree: tree.size, inputs=["a"])
    graph = nx.DiGraph([(mgp.FixedOperators("mine", [broken]), mgp.Population("base", problem, size=20))])
    with pytest.raises(mgp.FitnessError, match="operator broken failed on") as caught:
        mgp.evolve(graph, seed=1)
    assert isinstance(caught.value.__cause__, KeyError)
    assert caught.value.result.best.size == caught.value.result.errors["best"]


@pytest.mark.parametrize(
    "form", [Fraction, Decimal, lambda size: [size, 10**30, -(10**30)][::-1], lambda size: iter([size, 0])]
)
def test_any_kind_of_number_is_a_fitness(form):
    problem = mgp.CustomProblem("boolean", lambda tree: form(tree.size), inputs=["a"])
    assert problem.error_of("and(a, a)") == 3


@pytest.mark.parametrize("name", FAMILIES)
def test_each_family_is_solved_at_its_smallest_size(name):
    family = FAMILIES[name]
    assert mgp.evolve(family.problem(family.sizes[0]), seed=1, fitness_calls=20_000).solved


def test_kozas_ant_eats_the_whole_trail():
    program = (
        "if_food(move, three(left, two(if_food(move, right), two(right, two(left, right))), "
        "two(if_food(move, left), move)))"
    )
    ant = FAMILIES["ant"].problem(89)
    assert (ant.error_of(program), ant.error_of("move")) == (0, 86)


def test_the_interpreter_agrees_with_a_fold_at_any_depth():
    value = mgp.Interpreter({"plus": int.__add__, "one": 1, "five": 5}, remember=50)
    deep = mgp.Term("one")
    for _ in range(3000):
        deep = mgp.Term("plus", [deep, mgp.Term("five")])
    for tree in [*mgp.Language.from_text(SUMS).sample(100, method="ramped"), deep]:
        assert value(tree) == total(tree)
    with pytest.raises(mgp.InputError, match="did you mean 'five'"):
        value(mgp.Term("fife"))
