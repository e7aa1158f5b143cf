"""Bound variables, lazy operands, cases and tests. Python itself is the reference for what a program means."""

import functools
import json
import math
import operator
import pickle
import random

import lark
import networkx as nx
import pandas as pd
import pytest

import mgp_logic as mgp
from tests.command import mgp_here

GRAMMAR = r"""
?start: number
?number: "(" number "+" number ")" -> add
    | "(" number "//" number ")" -> div
    | "(" number "if" truth "else" number ")" -> choose
    | "sum" "(" list ")" -> sum
    | "reduce" "(" "lambda" "acc" "," "x" ":" step "," list "," number ")" -> fold
    | "(" "lambda" "y" ":" scope{"y", number} ")" "(" number ")" -> let
    | "x" -> x | "y" -> y | "acc" -> acc | "n" -> n
    | /[0-2]/ -> digit
?step: scope{"acc", scope{"x", number}}
?truth: "(" number "<" number ")" -> less
?list: "[" scope{"x", number} "for" "x" "in" list "]" -> map
    | "[" "x" "for" "x" "in" list "if" scope{"x", truth} "]" -> filter
    | "xs" -> xs
?scope{variable, body}: body
%ignore " "
"""
LANGUAGE = mgp.Language.from_text(GRAMMAR)
MEANINGS = {
    "add": operator.add,
    "div": operator.floordiv,
    "less": operator.lt,
    "sum": sum,
    "choose": lambda then, condition, otherwise: then() if condition() else otherwise(),
    "fold": functools.reduce,
    "let": lambda body, value: body(value),
    "map": lambda body, items: [body(x) for x in items],
    "filter": lambda items, keep: [x for x in items if keep(x)],
}


def interpreter(**options):
    return mgp.Interpreter(MEANINGS, language=GRAMMAR, lazy=["choose"], **options)


def as_python(tree):
    return eval(f"lambda xs, n: {LANGUAGE.format(tree)}", {"reduce": functools.reduce})


def undefined_names(text):
    """Python's compiler knows which names no comprehension or lambda binds."""
    codes = [compile(f"lambda xs, n, sum, reduce: {text}", "", "eval")]
    for code in codes:
        codes += [each for each in code.co_consts if hasattr(each, "co_names")]
    return {name for code in codes for name in code.co_names}


def outcome(function, *arguments, **named):
    try:
        return function(*arguments, **named)
    except ZeroDivisionError:
        return "division by zero"


@pytest.mark.parametrize("remember", [30, 20_000])
def test_the_interpreter_agrees_with_python(remember):
    run = interpreter(remember=remember)
    outcomes = set()
    for tree in LANGUAGE.sample(300, seed=1, method="ramped", depth=(1, 5)):
        for xs, n in ([], 0), ([3, -1, 4], 2), ([5, 0], -7):
            wanted = outcome(as_python(tree), xs, n)
            assert outcome(run, tree, xs=xs, n=n) == wanted
            outcomes.add(wanted)
    assert len(outcomes) > 20
    assert "division by zero" in outcomes


def test_a_tree_is_in_the_language_if_python_finds_no_undefined_name():
    unscoped = mgp.Language.from_text(GRAMMAR.replace("scope{", "plain{"))
    verdicts = set()
    for tree in unscoped.sample(400, seed=1, depth=3):
        text = unscoped.format(tree)
        verdicts.add(tree in LANGUAGE)
        assert (tree in LANGUAGE) == (not undefined_names(text))
        if tree in LANGUAGE:
            assert LANGUAGE.parse(text) == tree
        else:
            with pytest.raises(mgp.InputError, match="outside its scope"):
                LANGUAGE.parse(text)
    assert verdicts == {True, False}


@pytest.mark.parametrize("setup", ["default", "gp", "evolving"])
def test_no_operator_takes_a_variable_out_of_its_scope(setup):
    seen = []

    def fitness(tree):
        seen.append(LANGUAGE.format(tree))
        return abs(tree.size - 25) + abs(str(tree).count("acc") - 4)

    mgp.evolve(mgp.CustomProblem(GRAMMAR, fitness), setup, seed=1, population=50, fitness_calls=600)
    assert not set().union(*map(undefined_names, seen))
    assert any(each.count("acc") > each.count("lambda acc") for each in seen)


def test_crossover_moves_a_variable_only_into_a_scope_that_has_it():
    problem = mgp.CustomProblem(GRAMMAR, lambda tree: abs(tree.size - 25))
    operators = mgp.FixedOperators("crossover", {"subs_sorted(rand2, rand1)": 1})
    result = mgp.evolve(nx.DiGraph([(operators, mgp.Population("base", problem))]), seed=1, generations=5)
    assert result.edge_history["outside_grammar"].sum() == 0 < result.edge_history["changed"].sum()


def test_a_saved_or_edited_language_keeps_its_scopes():
    for language in LANGUAGE, LANGUAGE.reweighted(x=4, let=0.5), LANGUAGE.without("fold"):
        again = mgp.Language.from_text(language.to_lark())
        assert again.sample(50, seed=1) == language.sample(50, seed=1)
        assert pickle.loads(pickle.dumps(language)) == language
        assert not any(undefined_names(again.format(tree)) for tree in again.sample(50, seed=2))
    assert mgp.Language.from_text(LANGUAGE.to_lark()).scopes == LANGUAGE.scopes
    assert LANGUAGE.only("sum", "map", "xs").parse("sum([x for x in xs])").size == 4


def test_stock_lark_reads_what_is_printed():
    parser = lark.Lark(GRAMMAR, lexer="basic")
    tree = LANGUAGE.parse("sum([(x + n) for x in xs])")
    assert [each.data for each in parser.parse(LANGUAGE.format(tree)).iter_subtrees_topdown()] == [
        "sum", "map", "add", "x", "n", "xs",
    ]  # fmt: skip


def test_scopes_can_be_imported(tmp_path):
    (tmp_path / "loops.lark").write_text(GRAMMAR)
    (tmp_path / "lists.lark").write_text('%import .loops.list\n?start: list\n%ignore " "\n')
    assert mgp.Language.load(tmp_path / "lists.lark").scopes == LANGUAGE.scopes


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("?scope{variable, body}: body", "", "add the line"),
        ('scope{"y", number}', 'scope{"z", number}', "line 3.*unknown leaf 'z'"),
        ('scope{"y", number}', "scope{truth, number}", "in quotes"),
        ('"y" -> y', '"y" -> input', "no input"),
        ("?start: number", '?start: scope{"x", number}', "no primitive's child"),
        ('"xs" -> xs', '"xs" -> xs | scope{"x", truth}', "no primitive's child"),
        ('"xs" -> xs', '"xs" -> xs | "let" "(" list "," number ")" -> let', "other scopes"),
    ],
)
def test_a_slip_in_a_scope_is_named(old, new, message):
    with pytest.raises(mgp.InputError, match=message):
        mgp.Language.from_text(GRAMMAR.replace(old, new))


def test_too_many_scopes_are_refused():
    lets = [f'"let{n}" "(" scope{{"v{n}", e}} ")" -> let{n} | "v{n}" -> v{n}' for n in range(30)]
    with pytest.raises(mgp.InputError, match="use fewer variables"):
        mgp.Language.from_text(f'?start: e\n?e: "1" -> one | {" | ".join(lets)}\n?scope{{v, b}}: b')


def test_what_a_loop_does_not_change_is_computed_once_in_each_call():
    sums = []
    run = mgp.Interpreter(MEANINGS | {"sum": lambda xs: sums.append(xs) or sum(xs)}, language=GRAMMAR)
    tree = LANGUAGE.parse("reduce(lambda acc, x: (acc + sum(xs)), xs, 0)")
    xs = [1, 2, 3]
    assert (run(tree, xs=xs), len(sums)) == (18, 1)
    xs.append(4)
    assert (run(tree, xs=xs), len(sums)) == (40, 2)


def test_nested_loops_share_a_limit_of_steps():
    tree = LANGUAGE.parse("reduce(lambda acc, x: sum([acc for x in xs]), xs, 1)")
    assert interpreter(steps=12)(tree, xs=[0, 0, 0]) == 27
    with pytest.raises(mgp.Rejected, match="11 steps"):
        interpreter(steps=11)(tree, xs=[0, 0, 0])


def test_slips_with_the_interpreter_are_named():
    tree = LANGUAGE.parse("sum([sum([x for x in xs]) for x in xs])")
    with pytest.raises(mgp.InputError, match="unknown symbol 'xs'; did you mean 'xss'"):
        interpreter()(tree, xss=[1])
    with pytest.raises(mgp.InputError, match="language="):
        mgp.Interpreter(MEANINGS)(tree, xs=[1])
    with pytest.raises(mgp.InputError, match="did you mean 'choose'"):
        mgp.Interpreter(MEANINGS, lazy=["chose"])
    with pytest.raises(mgp.InputError, match="iterator"):
        mgp.Interpreter(MEANINGS | {"map": map}, language=GRAMMAR)(
            LANGUAGE.parse("sum([reduce(lambda acc, x: acc, [n for x in xs], x) for x in xs])"), xs=[1], n=1
        )


def error(tree, case):
    inputs, wanted = case
    got = outcome(RUN, tree, **inputs)
    return 100 if isinstance(got, str) else min(abs(got - wanted), 100)


RUN = interpreter(steps=1000)


def cases_of(function, count, seed):
    generator = random.Random(seed)
    inputs = [
        {"xs": generator.choices(range(-9, 10), k=4), "n": generator.randint(1, 9)} for _ in range(count)
    ]
    return [(each, function(**each)) for each in inputs]


def positive_sum(xs, n):
    return sum(x for x in xs if x > 0)


@pytest.mark.parametrize("jobs", [1, 2])
def test_the_search_never_sees_the_test_and_the_result_reports_on_it(jobs):
    cases = cases_of(positive_sum, 20, 1)
    test = cases_of(positive_sum, 50, 2) + cases_of(lambda xs, n: -1, 7, 3)
    options = {"seed": 1, "fitness_calls": 5000, "settings": {"base.max_size": 10}}
    result = mgp.evolve(
        mgp.CustomProblem(GRAMMAR, error, cases=cases, test=test, goal=0), jobs=jobs, **options
    )
    plain = mgp.evolve(
        mgp.CustomProblem(GRAMMAR, lambda tree: [error(tree, each) for each in cases], goal=0), **options
    )
    assert result.solved
    assert (result.best, result.fitness_calls) == (plain.best, plain.fitness_calls)
    misses = [abs(as_python(result.best)(**inputs) - wanted) for inputs, wanted in test]
    assert result.details["best"] == {
        "fitness": 0,
        "test_fitness": sum(misses),
        "test_cases": 57,
        "test_misses": 7,
        "holds": False,
        "test_report": "It does not hold on the test, where it misses 7 of 57 cases.",
    }
    assert "does not hold" in repr(result)


def details_of(test, fitness=lambda tree: [1, 1], **options):
    problem = mgp.CustomProblem(GRAMMAR, fitness, test=test, **options)
    details = mgp.evolve(problem, seed=1, generations=0).details["best"]
    json.dumps(details, allow_nan=False)
    numbers = details.keys() - {"fitness", "pareto", "samples", "test_report"}
    return {key: details[key] for key in numbers} or details["test_report"]


def test_the_goal_is_scaled_to_the_number_of_test_cases():
    assert details_of(lambda tree: [1] * 10, maximise=True, goal=2)["holds"]
    short = details_of(lambda tree: [1] * 9 + [0], maximise=True, goal=2)
    assert short == {"test_fitness": 9, "test_cases": 10, "test_misses": 1, "holds": False}
    assert details_of(lambda tree: 2, goal=2) == {"test_fitness": 2, "holds": True}
    assert details_of(lambda tree: 2) == {"test_fitness": 2}
    assert details_of(lambda tree: -math.inf, goal=2) == {"test_fitness": None, "holds": False}
    assert details_of(lambda trees: [3], lambda trees: [1] * len(trees), batch=9) == {"test_fitness": 3}


def test_a_test_has_objectives_and_noise_as_its_fitness_does():
    both = details_of(lambda tree: [3, 0], maximise=(True, False), goal=(2, 1))
    assert both == {"test_objectives": [3, 0], "holds": True}
    draws = iter(range(4))
    assert details_of(lambda tree: next(draws), noisy=4) == {"test_fitness": 1.5}


@pytest.mark.parametrize(
    ("cases", "test", "goal", "holds"),
    [
        ([0] * 60, [30], 60, False),
        ([0], [1, 1], 1, True),
        ([0] * 10, [0.1] * 30, 1, True),
        ([0] * 3, [0.1], 0.3, True),
    ],
)
def test_lone_cases_and_rounding_do_not_sway_the_verdict(cases, test, goal, holds):
    details = details_of(test, lambda tree, case: case, cases=cases, goal=goal)
    assert (details["holds"], details["test_misses"] == 0) == (holds, holds)


def test_a_test_that_fails_loses_no_run():
    def interrupted(tree):
        raise KeyboardInterrupt

    assert details_of([1, 0], lambda tree, case: 1 / case, cases=[1], goal=2) == (
        "The test failed: ZeroDivisionError: division by zero (on test[1])"
    )
    assert "not True" in details_of(lambda tree: True, goal=0)
    assert details_of(interrupted, goal=0) == "The test was interrupted."


@pytest.mark.parametrize(
    ("meanings", "message"),
    [
        (
            {"choose": lambda then, condition, otherwise: then() if condition else otherwise()},
            "used without calling",
        ),
        (
            {"choose": lambda then, condition, otherwise: then if condition() else otherwise},
            "returned without",
        ),
        (
            {"filter": lambda keep, items: [x for x in items if keep(x)]},
            "filter gets a value, then a function of x",
        ),
    ],
)
def test_a_meaning_that_is_at_odds_with_the_grammar_is_named(meanings, message):
    run = mgp.Interpreter(MEANINGS | meanings, language=GRAMMAR, lazy="choose")
    problem = mgp.CustomProblem(GRAMMAR, lambda tree, xs: run(tree, xs=xs, n=1), cases=[[1, 2]])
    with pytest.raises(mgp.FitnessError, match=rf"{message}.*cases\[0\]"):
        problem.error_of("(1 if (n < 0) else sum([x for x in xs if (0 < x)]))")


def picky(tree, case=0):
    if case or tree.size % 2:
        raise mgp.Rejected
    return tree.size


@pytest.mark.parametrize("batch", [None, 16])
def test_raising_rejected_is_returning_nan(batch):
    fitness = (lambda trees: list(map(picky, trees))) if batch else picky
    raised = mgp.CustomProblem(GRAMMAR, fitness, batch=batch, maximise=True)
    returned = mgp.CustomProblem(
        GRAMMAR, lambda tree: math.nan if tree.size % 2 else tree.size, maximise=True
    )
    assert mgp.evolve(raised, seed=1, generations=5).best == mgp.evolve(returned, seed=1, generations=5).best


def test_a_rejection_in_the_test_is_one_miss():
    assert details_of([0, 1, 0], picky, cases=[0, 0], goal=2000)["test_misses"] == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"test": [1, 2]}, "pass cases= too"),
        ({"cases": []}, "no case"),
        ({"cases": {1: 2}}, "list of cases"),
        ({"cases": pd.DataFrame({"a": [1]})}, "to_dict"),
        ({"cases": [1], "batch": 5}, "batch"),
        ({"cases": [1], "test": error}, r"test must be a function of \(tree\)"),
        ({"inputs": ["x"]}, "both an input and a bound variable"),
    ],
)
def test_slips_with_cases_are_named(options, message):
    grammar = GRAMMAR.replace("-> n\n", "-> input\n")
    with pytest.raises(mgp.InputError, match=message):
        mgp.CustomProblem(grammar, error, **options)


def test_the_command_and_the_report_say_whether_it_holds(tmp_path):
    (tmp_path / "sizes.py").write_text(
        "import mgp_logic as mgp\n"
        "problem = mgp.CustomProblem('boolean', lambda tree, case: abs(tree.size - case), inputs=['a'],\n"
        "    cases=[5, 5], test=[5, 6, 5], goal=0)\n"
    )
    done = mgp_here("run", tmp_path / "sizes.py", "--seed", 1, "--out", tmp_path / "run")
    assert "It does not hold on the test, where it misses 1 of 3 cases." in done.stdout
    assert (
        "does not hold on the test, where it misses 1 of 3 cases"
        in (tmp_path / "run/report.html").read_text()
    )
