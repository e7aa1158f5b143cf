"""When a table counts as solved, when its search ends, and whether what is printed is the model."""

import itertools
import math
import re

import numpy as np
import pandas as pd
import pytest

import mgp_logic as mgp
from mgp_logic.domains.regression.verdict import Verdict
from tests.command import mgp_here, untimed


def uniform(low, high, count=200, seed=0):
    return np.random.default_rng(seed).uniform(low, high, count)


def verdicts(problem, formula):
    """Those of the result, of the search and of its stop, when it starts from this formula."""
    result = mgp.evolve(
        problem, seed=1, generations=0, population=1, stop="first", settings={"base.seeds": formula}
    )
    return {result.solved, result.offspring_to_solution is not None, result.stop_reason == "solved"}


def significant(values, digits):
    return np.array([float(f"{each:.{digits}g}") for each in values])


def test_large_rows_do_not_hide_the_misses_on_small_ones():
    x = uniform(0.1, 4)
    problem = mgp.Regression(x, np.exp(9 * x) + np.sin(5 * x))
    assert problem.error_of("exp(9*x0)") < problem.tolerance
    assert verdicts(problem, "exp(9*x0)") == {False}
    assert verdicts(problem, "exp(9*x0) + sin(5*x0)") == {True}


@pytest.mark.parametrize("max_rows", [None, 20])
@pytest.mark.parametrize("row", range(6))
def test_one_small_wrong_row_counts_wherever_it_lies(row, max_rows):
    x = np.concatenate([np.arange(1, 7) * 1e-11, uniform(1, 5, 300)])
    y = x * math.e
    assert verdicts(mgp.Regression(x, y, max_rows=max_rows), "x0") == {True}
    y[row] *= 1.01
    assert verdicts(mgp.Regression(x, y, max_rows=max_rows), "x0") == {False}


ROUNDINGS = {
    "none": lambda values: values,
    "ten digits": lambda values: significant(values, 10),
    "ten decimals": lambda values: values.round(10),
}
LAWS = {
    "crosses zero": ("x0", lambda x: math.pi * x - math.e),
    "has zeros": ("x0*x0", lambda x: math.pi * x * x),
    "touches zero": ("cos(x0)", lambda x: math.pi * (1 - np.cos(x))),
    "fades": ("exp(-9*x0*x0)", lambda x: math.pi * np.exp(-9 * x * x)),
    "has four constants": ("sin(1.41*x0 + 0.33)", lambda x: math.pi * np.sin(2**0.5 * x + 1 / 3) + math.e),
}


@pytest.mark.parametrize("rounding", ROUNDINGS)
@pytest.mark.parametrize("law", LAWS)
def test_a_true_law_is_solved_on_rounded_cells_and_near_its_zeros(law, rounding):
    seed, function = LAWS[law]
    rounded = ROUNDINGS[rounding]
    x = np.append(uniform(-3, 3), [0, 1e-5, math.e / math.pi + 1e-8])
    problem = mgp.Regression(rounded(x), rounded(function(x)))
    result = mgp.evolve(problem, seed=1, generations=5, stop="first", settings={"base.seeds": seed})
    assert (result.solved, result.stop_reason) == (True, "solved")
    assert result.predict([0.25]) == pytest.approx(function(0.25), rel=1e-7)


@pytest.mark.parametrize(
    "fraction",
    [
        "x0*(0.02380952381 + 0.2976190476/(2.5 - x0*x0*(1 + 0.02857142857*x0*x0)))",
        "0.14285714332*x0/(1 - 0.333332574*(x0*x0)/(1 - 0.0667915*(x0*x0)))",
    ],
)
def test_a_look_alike_is_not_solved(fraction):
    x = uniform(-0.2, 0.2, 60)
    problem = mgp.Regression(x, np.tan(x) / 7, functions="add,mul,div")
    result = mgp.evolve(problem, seed=1, generations=10, stop="first", settings={"base.seeds": fraction})
    assert result.errors["y"] < problem.tolerance
    assert (result.solved, result.stop_reason) == (False, "generations")


@pytest.mark.parametrize(("count", "copies", "solved"), [(4, 1, False), (4, 30, False), (12, 1, True)])
def test_a_solution_has_far_more_distinct_rows_than_constants(count, copies, solved):
    x = np.tile(uniform(1, 5, (count, 2)), (copies, 1))
    assert verdicts(mgp.Regression(x, 3 * x[:, 0] + 7 * x[:, 1] + 5), "3*x0 + 7*x1") == {solved}


def test_a_zero_is_a_row_like_any_other():
    x = np.arange(0.0, 50)
    problem = mgp.Regression(x, np.where(x < 6, 0, np.exp(x)), functions="add,sub,mul,exp,where")
    assert verdicts(problem, "exp(x0)") == {False}
    # A search would move this threshold. The jump beside it is no rounding.
    assert not Verdict(problem.data).is_solution(problem.parse("where(x0 > 6, exp(x0), 0)"))
    assert verdicts(problem, "where(x0 > 5.5, exp(x0), 0)") == {True}


@pytest.mark.parametrize("unit", [1, 10, 0.01])
def test_counts_and_prices_are_exact_however_long(unit):
    n = np.arange(1.0, 31)
    problem = mgp.Regression(n, (unit * (n**8 + (n % 3 == 1))).round(2))
    assert verdicts(problem, f"{unit}*x0**8 + {unit / 2}") == {False}
    assert verdicts(mgp.Regression(n, (unit * (n**8 + 1)).round(2)), "x0**8") == {True}


def test_parts_that_cancel_excuse_no_miss():
    x = np.logspace(-8, 1, 50)
    problem = mgp.Regression(x, x**3 / (x**3 + 2))
    assert verdicts(problem, "1 - 2/(x0**3 + 2)") == {False}
    assert verdicts(problem, "x0**3/(x0**3 + 2)") == {True}


@pytest.mark.parametrize(
    ("x", "law", "formula"),
    [
        (np.arange(0.0, 720, 15), lambda x: np.cos(np.radians(x)), "cos(0.017453292519943*x0)"),
        (np.arange(-9.0, 9), lambda x: np.sin(x + math.pi), "sin(x0)"),
        (np.arange(-1, 2, 0.1), lambda x: np.sin(x + math.pi), "sin(x0)"),
        (np.arange(-9.0, 9), lambda x: (x - 2) / 7, "x0"),
    ],
)
def test_a_zero_may_be_blurred_by_arithmetic(x, law, formula):
    assert verdicts(mgp.Regression(x, law(x)), formula) == {True}


@pytest.mark.parametrize(
    ("values", "formula", "solved"),
    [
        ([200, 206, 212.18, 218.5454], f"exp({math.log(1.03)}*x0)", True),
        ([20, 25.4, 27.6, 26.6, 22.4], "(x0 - 2.1875)**2", True),
        # Chance often puts a few small numbers on such a curve.
        ([9, 4, 2, 3, 7], "(x0 - 13/6)**2", False),
    ],
)
def test_two_spare_values_confirm_a_few_constants_unless_they_are_short(values, formula, solved):
    assert verdicts(mgp.Regression(range(len(values)), values), formula) == {solved}


@pytest.mark.parametrize(("copies", "solved"), [((5, 5, 5, 5), True), ((1, 1, 1, 50), False)])
def test_repeated_rows_confirm_a_lookup_by_category(copies, solved):
    frame = pd.DataFrame(
        {"size": np.repeat(list("abcd"), copies), "y": np.repeat([2.5, 4, 7.25, 13], copies)}
    )
    result = mgp.evolve(mgp.table(frame), seed=1, generations=30)
    model = mgp.SymbolicRegressor(generations=30, random_state=1).fit(frame[["size"]], frame.y)
    assert result.solved == model.results_[0].solved == solved


def test_a_run_ends_and_says_so_where_only_rows_are_lacking(tmp_path):
    (tmp_path / "t.csv").write_text("x,y\n" + "1,9.5\n2,4.5\n3,2.5\n4,3.5\n" * 5)
    printed = mgp_here(
        "run", tmp_path / "t.csv", "--seed", 1, "--generations", 300, "--out", tmp_path / "run"
    )
    result = mgp.resume(tmp_path / "run")
    assert (result.solved, result.offspring_to_solution, result.stop_reason) == (False, None, "stalled")
    assert result.generations < 100
    reason = result.details["y"]["why_not_solved"]
    assert "the table has 4; add rows" in reason
    assert reason in printed.stdout


def test_only_an_error_that_looks_solved_is_explained():
    x = np.arange(0.0, 50)
    close = mgp.evolve(mgp.Regression(x, np.exp(x) * (x != 3)), seed=1, generations=3)
    assert "gives 20.0855369 where the table has 0" in close.details["y"]["why_not_solved"]
    for problem in noise(), mgp.Regression(x, 2 * x):
        assert "why_not_solved" not in mgp.evolve(problem, seed=1, generations=3).details["y"]


def test_every_entry_point_gives_the_same_verdict(tmp_path):
    x = uniform(0.1, 4)
    frame = pd.DataFrame({"x": x, "y": np.exp(9 * x) + uniform(1, 2, seed=1)})
    frame.to_csv(tmp_path / "t.csv", index=False)
    flags = "--seed", 1, "--generations", 15, "--stop", "first"
    printed = mgp_here("run", tmp_path / "t.csv", *flags, "--out", tmp_path / "run").stdout
    assert "not solved" in printed
    assert "stopped: generations" in printed
    reopened = mgp.resume(tmp_path / "run")
    assert reopened.errors["y"] < mgp.table(frame).tolerance
    assert not reopened.solved
    model = mgp.SymbolicRegressor(generations=15, random_state=1).fit(frame[["x"]], frame.y)
    assert not model.results_[0].solved
    study = mgp.Study(problems=[mgp.table(frame)], setups=["default"], seeds=1, generations=15)
    assert not study.run(jobs=1).runs["solved"].any()


def noise():
    return mgp.Regression(uniform(1, 5, 30), uniform(1, 5, 30, seed=1), functions="add,mul")


def test_a_given_limit_is_used(tmp_path):
    options = {"seed": 1, "population": 5}
    stalled = mgp.evolve(noise(), out=tmp_path, **options)
    assert stalled.stop_reason == "stalled"
    assert mgp.evolve(noise(), generations=400, **options).generations == 400
    assert mgp.evolve(noise(), offspring=2000, **options).offspring == 2000
    assert mgp.resume(tmp_path).generations == stalled.generations
    assert mgp.resume(tmp_path, generations=400).generations == 400
    model = mgp.SymbolicRegressor("add,mul", generations=400, population=5, random_state=1)
    assert model.fit(noise().rows, noise().values).results_[0].generations == 400
    assert mgp.evolve(mgp.parity(3, functions="and,or"), seed=1, generations=300).generations == 300


@pytest.mark.parametrize("given", [{"give_up": 5}, {"settings": {"budget.give_up": 5}}])
def test_a_run_still_gives_up_if_it_is_told_to(given):
    assert mgp.evolve(noise(), seed=1, population=5, generations=400, **given).stop_reason == "stalled"


def test_a_limit_is_not_used_up_on_a_table_that_finishing_solves():
    x = uniform(-1, 1, 60)
    problem = mgp.Regression(x, 0.3 * x**5 - 1.7 * x**3 + 0.9 * x**2)
    result = mgp.evolve(problem, "gp", seed=1, population=4, generations=5000, stop="first")
    assert (result.solved, result.stop_reason) == (True, "solved")
    assert result.generations < 2000


@pytest.mark.parametrize("limit", [5.1, 7.7, 10.3])
def test_generations_replays_a_timed_run(monkeypatch, limit):
    # Each look at the clock takes a fifth of a second, and a generation has many batches.
    ticks = itertools.count()
    monkeypatch.setattr("mgp_logic.evolution.loop.run.search_clocks", lambda: (next(ticks) / 5, 0.0))
    monkeypatch.setattr("mgp_logic.domains.regression.evaluator.ROWS_PER_BATCH", 1000)
    x = uniform(-3, 3, (100, 2))
    problem = mgp.Regression(x, np.sin(3 * x[:, 0] * x[:, 1]) + x[:, 0] / (1 + x[:, 1] ** 2))
    timed = untimed(mgp.evolve(problem, seed=1, time_limit=limit).to_data())
    again = untimed(mgp.evolve(problem, seed=1, generations=timed["generations"]).to_data())
    for key in "formulas", "details", "offspring", "fitness_calls":
        assert timed[key] == again[key]


@pytest.mark.parametrize("count", [50, 100_001])
def test_editing_an_array_does_not_change_its_problem(count):
    x = uniform(1, 5, (count, 2))
    y = x[:, 0] + x[:, 1]
    problem = mgp.Regression(x, y)
    x *= 2
    y += 1
    assert problem.error_of("x0 + x1") == 0


def numbers_in(text):
    return {float(each) for each in re.findall(r"\d+\.\d+|\d{2,}", text)}


def test_every_printed_form_has_the_digits_of_the_model(tmp_path):
    year = uniform(2020, 2021)
    frame = pd.DataFrame({"t": year, "y": 1.23456789 / (year - 2019.987654)})
    frame.to_csv(tmp_path / "t.csv", index=False)
    flags = "--seed", 1, "--functions", "add,sub,mul,div", "--out", tmp_path / "run"
    printed = mgp_here("run", tmp_path / "t.csv", *flags, "--export", tmp_path / "y.tex").stdout
    result = mgp.resume(tmp_path / "run")
    model = mgp.SymbolicRegressor("add,sub,mul,div", random_state=1).fit(frame[["t"]], frame.y)
    forms = [
        printed.splitlines()[0],
        (tmp_path / "y.tex").read_text(),
        mgp.table(frame).to_latex(result.best),
        " ".join(re.findall(r">([^<]*)</text>", result.best._repr_svg_())),
        model.to_latex(),
    ]
    for form in forms:
        assert numbers_in(form) == {1.23456789, 2019.987654}
    assert numbers_in(model.to_latex(digits=3)) != {1.23456789, 2019.987654}


def test_the_command_prints_the_fronts_formulas_whole(tmp_path):
    frame = pd.DataFrame(uniform(1, 5, (60, 4))).add_prefix("a_column_with_a_long_name_")
    frame.assign(y=frame @ [2, 3, 4, 5]).to_csv(tmp_path / "t.csv", index=False)
    printed = mgp_here("run", tmp_path / "t.csv", "--seed", 1, "--generations", 2).stdout
    chosen = printed.splitlines()[0].removeprefix("y = ")
    assert len(chosen) > 100
    assert printed.count(chosen) == 2
