"""Training on collections of unlike problems, and on solutions that are given."""

import itertools
import json
import shutil
import sys

import lark
import numpy as np
import pytest

import mgp_logic as mgp
from mgp_logic.studies.training.solving import SolutionFinder
from tests.command import REPOSITORY, mgp_here, untimed

sys.path.insert(0, str(REPOSITORY / "docs/examples"))
import cells

EFFORT = {"generations": 1, "portfolios": 2, "runs": 1, "test_runs": 2, "offspring": 60}
QUICK = EFFORT | {"solving": 0, "explorers": 1, "shrinking": 1}
FLAGS = [f"--{key.replace('_', '-')}={value}" for key, value in EFFORT.items()]
FUNCTIONS = {"add": np.add, "sub": np.subtract, "mul": np.multiply, "max": np.maximum, "min": np.minimum}


def gaps(name, inputs, constant, functions=tuple(FUNCTIONS)):
    """The squared gap between its inputs, plus a constant. Each problem numbers its leaves in its own way."""
    numbers = [constant, 1] if constant % 2 else [1, constant]
    calls = [f'"{each}" "(" e "," e ")" -> {each}' for each in functions]
    leaves = [f'"{number}" -> leaf_{place}' for place, number in enumerate(numbers)]
    grammar = f'?start: e\n?e: {" | ".join(calls + leaves)} | /[a-zA-Z]+/ -> input\n%ignore " "\n'
    first, second = columns = np.random.default_rng(constant).integers(-30, 30, (2, 12))
    meanings = {f"leaf_{place}": number for place, number in enumerate(numbers)}
    value = mgp.Interpreter(FUNCTIONS | meanings | dict(zip(inputs, columns, strict=True)))
    wanted = (first - second + 1) ** 2 + constant
    return mgp.CustomProblem(
        grammar, lambda tree: value(tree) != wanted, inputs=list(inputs), goal=0, noisy=False, name=name
    )


def solution(inputs, constant):
    gap = f"add(sub({inputs[0]}, {inputs[1]}), 1)"
    return f"add(mul({gap}, {gap}), {constant})"


CASES = {f"gap {number}": (inputs, number) for number, inputs in enumerate(["ab", "cd", "uv", "pq", "yz"], 2)}
PROBLEMS = [gaps(name, *case) for name, case in CASES.items()]
SOME_CELLS = [cells.task(number) for number in (11, 12, 13, 15, *range(17, 25))]
SOLUTIONS = {name: solution(*case) for name, case in CASES.items()}


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    """No search finds these solutions by itself, since the fitness only says which cases are right."""
    out = tmp_path_factory.mktemp("taught") / "gaps.toml"
    effort = QUICK | {"offspring": 1500, "test_runs": 4}
    given = {name: SOLUTIONS[name] for name in list(CASES)[:3]}
    return mgp.train(
        PROBLEMS[:3], test=PROBLEMS[3:], solutions=given, out=out, folder=f"{out}.training", **effort
    ), out


def test_given_solutions_become_a_rule_for_problems_with_other_leaves(taught):
    training, out = taught
    assert training.improved
    assert training.solved[:2] == (3, 3)
    assert "mul(add(sub(" in training.learned[0].rule
    unseen = gaps("unseen", "kl", 20, ("add", "sub", "mul"))
    assert mgp.evolve(unseen, out, seed=1, fitness_calls=2000).solved
    assert not mgp.evolve(unseen, seed=1, fitness_calls=2000).solved


def test_a_problem_that_lacks_a_function_is_searched_without_the_rules_that_need_it(taught):
    training, _ = taught
    result = mgp.evolve(gaps("no products", "kl", 20, ("add", "sub")), training.setup, seed=1, generations=5)
    trials = result.operators.groupby("population")["trials"].sum()
    assert trials["standard"] + trials["templates"] == result.offspring - trials["learned"] > 0
    needing = [each.name for each in training.learned if "mul" in each.rule]
    assert not result.operators.query("trials > 0")["operator"].str.split("(").str[0].isin(needing).any()


def test_a_problem_that_lacks_a_function_does_not_take_it_from_the_others():
    lacking = gaps("no products", "kl", 20, ("add", "sub"))
    training = mgp.train(
        [*PROBLEMS, lacking], test=gaps("other", "kl", 21, ["add"]), solutions=SOLUTIONS, **QUICK
    )
    assert any("mul" in each.rule for each in training.challenger.learned)
    assert "The best challenger, which was not kept:" in str(training)
    assert training.reason in str(training)
    assert training.learned == []


def test_an_input_called_x_is_told_apart_from_the_variable():
    problems = [gaps(f"gap {number}", "XY", number) for number in (2, 3, 4)]
    training = mgp.train(problems, solutions=[solution("XY", number) for number in (2, 3, 4)], **QUICK)
    assert any(
        each.rule.startswith("X  ~>") and "sub(X(), Y())" in each.rule for each in training.challenger.learned
    )


def test_a_price_on_nodes_keeps_the_idiom_of_one_solution_out_of_the_library():
    def rules(node_price):
        given = [solution("ab", 2), "max(min(c, d), min(sub(c, 1), d))"]
        problems = [PROBLEMS[0], mgp.CustomProblem(PROBLEMS[1].language, lambda tree: 1.0)]
        effort = QUICK | {"explorers": 0}
        training = mgp.train(problems, test=PROBLEMS[2], solutions=given, node_price=node_price, **effort)
        return " ".join(each.rule for each in training.challenger.learned)

    assert "max(" in rules(0.25)
    assert "max(" not in rules(1)


@pytest.mark.parametrize(
    ("setting", "message"),
    [({"halving": 1}, "halving cannot be 1"), ({"test_share": 1}, "test_share"), ({"cutof": 2}, "cutoff")],
)
def test_a_bad_setting_is_refused(setting, message):
    with pytest.raises(mgp.InputError, match=message):
        mgp.train(PROBLEMS, **setting)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    out = tmp_path_factory.mktemp("cells") / "cells.toml"
    effort = {"generations": 1, "portfolios": 2, "runs": 1, "test_runs": 4, "solving": 20, "explorers": 2}
    return mgp.train(SOME_CELLS, seed=1, out=out, folder=f"{out}.training", **effort), out


def test_it_solves_more_with_what_it_has_learned_and_says_where_each_rule_came_from(trained):
    training, _ = trained
    assert training.improved
    assert training.solved.later > 0
    for name, formula in training.solutions.items():
        assert cells.task(name).error_of(formula) == 0
    library = [each for each in training.learned if each.sources]
    assert 5 < len(library) <= 36
    assert any("find(" in each.rule and len(each.sources) > 2 for each in library)
    assert any("find(" in each.rule and each.led_to for each in library)
    assert all(each.rule in str(training) and each.sources[0] in str(training) for each in library)


def test_the_bias_is_a_grammar_that_stock_lark_reads_and_an_edit_takes_effect(trained, tmp_path):
    training, out = trained
    out = shutil.copytree(out.parent, tmp_path / "moved") / out.name
    text = out.with_suffix(".bias.lark").read_text()
    assert lark.Lark(text).parse("cut(A, zero, length(A))").data == "cut"
    weights = {each.symbol.name: each.weight for each in training.bias.productions if each.sort == "cut_1"}
    assert max(weights, key=weights.get) in ("a", "leaf_a")
    task = cells.task("year")
    runs = [
        mgp.evolve(task, setup, seed=1, fitness_calls=500).history["mean"] for setup in (out, training.setup)
    ]
    assert runs[0].equals(runs[1])
    out.with_suffix(".bias.lark").write_text(text.replace("?whole_tree: w100", "?whole_tree: w0"))
    assert not mgp.evolve(task, out, seed=1, fitness_calls=500).history["mean"].equals(runs[0])


def test_held_out_problems_are_learned_from_only_after_their_test_and_never_saved(trained, tmp_path):
    training, out = trained
    held_out = {each.problem for each in training.gains if each.held_out}
    assert training.solved.held_out > 0
    assert held_out & {name for each in training.learned for name in each.sources}
    assert not held_out & training.solutions.keys()
    folder = shutil.copytree(out.parent, tmp_path / "copy") / "cells.toml.training"
    resumed = mgp.resume_training(folder, SOME_CELLS)
    assert untimed(resumed.to_data()) | {"total_cost": 0, "pays_after": 0} == untimed(training.to_data()) | {
        "total_cost": 0,
        "pays_after": 0,
    }


def test_problems_that_are_given_as_tests_are_never_learned_from():
    tests = [gaps(f"test {number}", "kl", number) for number in range(10, 14)]
    given = SOLUTIONS | {each.name: solution("kl", number) for number, each in enumerate(tests, 10)}
    training = mgp.train(PROBLEMS, test=tests, solutions=given, **QUICK | {"offspring": 1500})
    assert training.improved
    assert {name for each in training.learned for name in each.sources} <= SOLUTIONS.keys()


@pytest.mark.parametrize("test", [PROBLEMS[1], "gap 3", gaps("gap 3", *CASES["gap 3"])])
def test_a_test_that_is_among_the_problems_is_taken_out_of_them(test, tmp_path):
    training = mgp.train(PROBLEMS, test=test, solutions=SOLUTIONS, folder=tmp_path, **QUICK)
    assert [each.problem for each in training.gains if each.held_out] == ["gap 3"]
    assert set(training.solutions) == SOLUTIONS.keys() - {"gap 3"}
    assert "did not learn from the solutions that you gave" in str(training)
    assert mgp.resume_training(tmp_path, PROBLEMS, test=test).solutions == training.solutions


def bits(odd):
    """Nearly every tree gets as many rows of either parity wrong, and both have their grammar's name."""
    rows = np.array(list(itertools.product([False, True], repeat=5)))
    inputs = {f"x{number}": rows[:, number] for number in range(5)}
    value = mgp.Interpreter({"and": np.logical_and, "or": np.logical_or, "not": np.logical_not, **inputs})
    gates = mgp.Language.load("boolean").only("and", "or", "not")
    return mgp.CustomProblem(gates, lambda tree: value(tree) != (rows.sum(axis=1) % 2 == odd), inputs=inputs)


@pytest.mark.parametrize(("listed", "trained_on"), [([0], 1), ([0, 1], 1), ([0, 0], 2)])
def test_a_test_without_a_name_is_known_by_its_cases(listed, trained_on):
    training = mgp.train([bits(odd) for odd in listed], test=bits(1), **QUICK)
    assert (training.solved.problems, training.held_out.held_out) == (trained_on, True)


def test_a_noisy_test_is_known_by_its_source(tmp_path):
    (tmp_path / "noise.py").write_text(
        "import random, mgp_logic as mgp\n"
        "def task(size):\n"
        "    return mgp.CustomProblem(mgp.majority(3).language, lambda _: random.random(), noisy=True)\n"
    )
    sources = [f"{tmp_path / 'noise.py'}:task:{size}" for size in (1, 2, 3)]
    assert mgp.train(sources, test=sources[1], **QUICK).solved.problems == 2


def test_slips_in_tests_and_solutions_are_named():
    with pytest.raises(mgp.InputError, match="did you mean 'gap 3'"):
        mgp.train(PROBLEMS, test="gap3")
    with pytest.raises(mgp.InputError, match="gap 2 has no solution"):
        mgp.train(PROBLEMS, solutions={"gap 2": []})


def test_no_tree_is_larger_than_the_set_up_allows():
    sizes = []
    problem = mgp.CustomProblem(PROBLEMS[0].language, lambda tree: sizes.append(tree.size) or 1 / tree.size)
    setup = mgp.configure(mgp.load_setup("default", problem), {"base.max_size": 9})
    mgp.train(problem, setup, **QUICK | {"solving": 10})
    assert max(sizes) == 9


def test_no_run_counts_as_a_success_if_the_fitness_rejects_every_tree():
    training = mgp.train(mgp.CustomProblem(PROBLEMS[0].language, lambda _: np.nan), **QUICK | {"solving": 1})
    assert not training.improved
    assert training.held_out.solved_before == 0


def test_the_keys_of_a_dictionary_name_its_problems():
    training = mgp.train(
        {"first": PROBLEMS[0], "second": PROBLEMS[1]}, solutions={"first": SOLUTIONS["gap 2"]}, **QUICK
    )
    assert (list(training.solutions), training.held_out.problem) == (["first"], "second")


def test_a_test_that_fails_never_undoes_one_that_passed(taught, tmp_path):
    _, out = taught
    out = shutil.copytree(out.parent, tmp_path / "copy") / out.name
    before = out.read_text(), out.with_suffix(".rules").read_text()
    with pytest.raises(mgp.InputError, match="is a total"):
        mgp.resume_training(f"{out}.training", PROBLEMS, cpu_limit=0.001)
    hopeless = [
        mgp.CustomProblem(each.language, lambda _: 1, goal=0, name=each.name) for each in PROBLEMS[3:]
    ]
    resumed = mgp.resume_training(f"{out}.training", PROBLEMS[:3], test=hopeless)
    assert (resumed.improved, resumed.keeps_earlier) == (False, True)
    assert (out.read_text(), out.with_suffix(".rules").read_text()) == before


def test_a_held_out_fitness_that_fails_does_so_first_and_is_named():
    called = []
    fine = mgp.CustomProblem(PROBLEMS[0].language, lambda tree: called.append(tree) or 1, name="fine")
    broken = mgp.CustomProblem(PROBLEMS[0].language, lambda _: 1 / 0, name="broken")
    with pytest.raises(mgp.FitnessError, match="broken: the fitness function failed"):
        mgp.train([fine, broken])
    assert called == []


def test_ctrl_c_in_the_test_only_cuts_it_short():
    calls = itertools.count()

    def fitness(tree):
        if next(calls) == 3000:
            raise KeyboardInterrupt
        return hash(str(tree)) % 97 + 1

    held_out = mgp.CustomProblem(PROBLEMS[0].language, fitness, goal=0, noisy=False, name="held out")
    training = mgp.train(
        PROBLEMS[0], test=held_out, solutions=[SOLUTIONS["gap 2"]], **QUICK | {"test_runs": 100}
    )
    assert 1 < training.held_out.runs < 100


def test_ctrl_c_after_a_passed_test_keeps_the_result(monkeypatch):
    def solve(finder, portfolio):
        if finder.search.passes:
            raise KeyboardInterrupt

    monkeypatch.setattr(SolutionFinder, "run", solve)
    cases = {f"gap {number}": ("ab", number) for number in range(2, 14)}
    problems = [gaps(name, *case) for name, case in cases.items()]
    given = {name: solution(*case) for name, case in cases.items()}
    training = mgp.train(problems, solutions=given, **QUICK | {"offspring": 1000})
    assert training.improved
    assert training.learned[0].without is None


def test_the_command_takes_a_collection_and_a_file_of_solutions_and_resumes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "few.py").write_text("import cells\ntasks = cells.tasks()[:5]\n")
    (tmp_path / "known.toml").write_text("""full_name = 'join(A, join(" ", B))'\n""")
    done = mgp_here("train", "few.py:tasks", "--solutions=known.toml", "--out=a.toml", "--json", *FLAGS)
    assert json.loads(done.stdout)["solved"]["problems"] == 4
    assert json.loads(done.stdout)["solved"]["given"] == 1
    resumed = mgp_here("resume", "a.toml.training", "--problem=few.py", "--generations=2", "--json")
    assert json.loads(resumed.stdout)["solutions"]["full_name"] == 'join(A, join(" ", B))'
    assert "collection of 5" in mgp_here("run", "few.py:tasks").stderr


@pytest.mark.parametrize(
    ("solutions", "message"),
    [
        ({"gap 2": "add(a, b)"}, "does not solve gap 2"),
        ({"gap 2": "add(a, "}, "the solution of gap 2"),
        ({"gap 22": "a"}, "unknown problem 'gap 22'"),
        ({"gap 2": {"other": "a"}}, "no solution for 'best'"),
        ({"gap 2": print}, "is text or a tree"),
        (["a"], "for each of the 5 problems"),
    ],
)
def test_bad_solutions_are_refused(solutions, message):
    with pytest.raises(mgp.InputError, match=message):
        mgp.train(PROBLEMS, solutions=solutions)


def test_the_operators_of_training_itself_can_be_changed(tmp_path):
    only_one = {"abstraction.operators": "subs(add(leaf1, top(up1(abstract(bott2)))), up3(bott1))"}
    mgp.save_setup(mgp.configure(mgp.load_method(), only_one), tmp_path / "mine.toml")
    options = {"solutions": SOLUTIONS, "test": PROBLEMS[0].with_functions(["add"])} | QUICK
    options["test"].name = "sums"
    rules = [
        {each.rule for each in mgp.train(PROBLEMS, method=method, **options).challenger.learned}
        for method in ("racing", tmp_path / "mine.toml")
    ]
    assert rules[0] != rules[1]
    with pytest.raises(mgp.InputError, match="unknown method 'screening'"):
        mgp.train(PROBLEMS, method="screening")
    with pytest.raises(mgp.InputError, match="cannot act on 'templates'"):
        mgp.train(PROBLEMS, method=mgp.configure(mgp.load_method(), {"variation.operators": "nothing"}))
