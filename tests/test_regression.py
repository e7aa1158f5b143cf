import itertools
import json
import math
import pickle
from pathlib import Path

import lark
import numpy as np
import pandas as pd
import pytest
import sympy
from matplotlib.figure import Figure
from scipy.special import erf

import mgp_logic as mgp
from mgp_logic.domains.regression import functions
from mgp_logic.domains.regression.finishing.fitting import Fitter
from mgp_logic.domains.regression.numerics import table as kernels
from mgp_logic.problems.problem import MEMBER, Limits
from mgp_logic.terms.store import Store
from tests.command import REPOSITORY, mgp_here, untimed

EVERY_FUNCTION = [symbol.name for symbol in functions.FUNCTIONS]
FOUR = "add,sub,mul,div"
NUMPY = {
    name: getattr(np, name) for name in ("sin", "cos", "exp", "log", "sqrt", "tan", "tanh", "abs", "where")
}
NUMPY |= {"atan": np.arctan, "min": np.minimum, "max": np.maximum}


def rows(count, inputs, low=1, high=5, seed=0):
    return np.random.default_rng(seed).uniform(low, high, (count, inputs))


def hard(count=120, **settings):
    x = rows(count, 2, -3, 3)
    return mgp.Regression(x, np.sin(3 * x[:, 0]) * x[:, 1] + rows(count, 1, seed=1)[:, 0] / 10, **settings)


def text_values(text, table):
    with np.errstate(all="ignore"):
        return eval(text, NUMPY | {f"x{i}": column for i, column in enumerate(table.T)}) + np.zeros(
            len(table)
        )


def sympy_values(term, table):
    function = sympy.lambdify(
        sympy.symbols(f"x:{table.shape[1]}", real=True), term.to_sympy(), ["numpy", "scipy"]
    )
    with np.errstate(all="ignore"):
        return function(*table.T) + np.zeros(len(table))


@pytest.mark.parametrize("setup", ["default", "gp", "edmonds", "edmonds-gp", "stacked", "reflexive"])
def test_every_setup_recovers_a_badly_scaled_line(setup):
    x = rows(50, 2)
    result = mgp.evolve(
        mgp.Regression(x, 130000 * x[:, 0] + 0.37), setup, seed=1, population=200, generations=30
    )
    assert result.solved
    assert result.formulas == {"y": "130000*x0 + 0.37"}


def test_constants_inside_a_formula_are_fitted():
    x, new = rows(100, 2), rows(100, 2, 5, 50, seed=5)
    result = mgp.evolve(mgp.Regression(x, 3.7 * x[:, 0] / (x[:, 1] + 1.25), functions=FOUR), seed=1)
    assert result.solved
    assert result.best.size == 7
    assert result.predict(new) == pytest.approx(3.7 * new[:, 0] / (new[:, 1] + 1.25), rel=1e-9)


def test_noise_is_not_fitted():
    x = rows(150, 3)
    y = 2 * x[:, 0] * x[:, 1] + np.random.default_rng(1).normal(0, 1, 150)
    result = mgp.evolve(mgp.Regression(x, y), seed=1, generations=40)
    assert not result.solved
    assert result.best.size <= 9
    assert np.std(result.predict(x) - 2 * x[:, 0] * x[:, 1]) < 0.3
    assert result.to_data()["details"]["y"]["held_out_error"] == pytest.approx(1, abs=0.4)


@pytest.mark.parametrize(("setup", "seed"), list(itertools.product(["default", "gp"], range(2))))
def test_exports_equal_the_model(setup, seed):
    x = np.round(rows(80, 2, -3, 3, seed))
    y = 1 / (1 + x[:, 0] ** 2) + np.abs(x[:, 1]) ** 0.7 * x[:, 0]
    problem = mgp.Regression(x, y, functions=EVERY_FUNCTION)
    result = mgp.evolve(problem, setup, seed=seed, population=100, generations=12)
    values = result.predict(x)
    assert text_values(result.formulas["y"], x) == pytest.approx(values, rel=1e-9)
    assert sympy_values(result.best, x) == pytest.approx(values, rel=1e-7)
    assert result.errors["y"] == pytest.approx(np.sqrt(np.mean((values - y) ** 2)))
    front = result.front
    assert list(front["size"]) == sorted(front["size"])
    assert result.best in list(front["term"])
    assert [problem.error_of(text) for text in front["formula"]] == pytest.approx(list(front["error"]))


def test_random_formulas_agree_in_every_form_on_zero_and_negative_rows():
    x = np.array(list(itertools.product([-1.5, 0, 0.7], repeat=2)))
    problem = mgp.Regression(x, x[:, 0], functions=EVERY_FUNCTION)
    for term in problem.language.sample(60, seed=3, method="full", depth=3):
        values = problem.predict(term, x)
        assert problem.predict(problem.format(term), x) == pytest.approx(values)
        assert sympy_values(term, x) == pytest.approx(values, abs=1e-9)


def test_protection_is_exported():
    x = rows(30, 2)
    result = mgp.evolve(mgp.Regression(x, x[:, 0] / x[:, 1]), seed=1)
    assert result.formulas == {"y": "x0/x1"}
    assert result.predict([[3, 0], [3, -2]]).tolist() == [3, -1.5]
    assert result.best.to_sympy().subs(zip(sympy.symbols("x:2", real=True), (3, 0), strict=True)) == 3
    assert eval(result.answers["y"].details["protected_formula"], {"x0": 3, "x1": 0}) == 3


def test_predict_checks_its_rows():
    problem = mgp.Regression(pd.DataFrame({"a": [1, 2], "b": [3, 5]}), pd.Series([1, 2], name="z"))
    assert problem.outputs == ("z",)
    assert problem.predict("a - b", pd.DataFrame({"b": [1], "note": ["text"], "a": [5]})).tolist() == [4]
    for formula, new, cause in [
        ("a", {"b": [1]}, "unknown column 'a'"),
        ("a", [[1, 2, 3]], "3 columns"),
        ("a", [[np.nan, 1]], "row 0, column 'a'"),
        ("exp(a)", [[1, 1], [1e4, 1]], "overflows on row 1"),
        ("a + c", [[1, 1]], "unknown column 'c'"),
        ("a +", [[1, 1]], "cannot read"),
    ]:
        with pytest.raises(mgp.InputError, match=cause):
            problem.predict(formula, new)


@pytest.mark.parametrize("name", [*EVERY_FUNCTION, "hypot"])
def test_kernels_match_numpy_and_finite_differences(name):
    x = rows(2000, 3, -1, 1) * 10 ** rows(2000, 3, -3, 1 if name in ("pow", "tan") else 2.5, seed=1)
    x[:, 0] = np.abs(x[:, 0]) if name == "pow" else x[:, 0]
    if name in ("asin", "acos"):
        x = rows(2000, 3, -0.99, 0.99)
    problem = mgp.Regression(x, x[:, 0], functions=[*EVERY_FUNCTION, np.hypot])
    store, arity = Store(problem.language.symbols), problem.data.functions[name].arity
    table = problem.evaluator(store, Limits(4, 100, 0)).scorer.table
    term = mgp.Term(name, [mgp.Term(f"x{side}") for side in range(arity)])
    code, arguments, (out, slopes) = (
        table.code_of[store.numbers[term.symbol]],
        x.T.copy(),
        np.zeros((2, 2000)),
    )
    kernels.apply(table, code, *arguments, out)
    assert out == pytest.approx(problem.predict(term, x), rel=1e-13, abs=1e-15)
    for side in range(arity):
        kernels.chain(table, code, side, *arguments, out, np.ones(2000), slopes)
        step = 1e-6 * x * (np.arange(3) == side)
        change = problem.predict(term, x + step) - problem.predict(term, x - step)
        assert slopes == pytest.approx(change / (2 * step[:, side]), rel=1e-3, abs=1e-3)
    kernels.apply(table, code, arguments[0] * np.nan, *arguments[1:], out)
    assert np.isnan(out).all()


@pytest.mark.parametrize("listed", [EVERY_FUNCTION, FOUR])
@pytest.mark.parametrize("low", [0.5, -2])
def test_simplifying_keeps_the_values(listed, low):
    x = rows(40, 3, low, 2)
    problem = mgp.Regression(x, x[:, 0], functions=listed, held_out=0)
    data = problem.data
    fitter = Fitter(data, data.rows, problem.language, True, kernels.OwnFunctions(()), 0)
    saved = 0
    for term in problem.language.sample(400, seed=2, method="ramped", depth=(2, 4)):
        values = data.values(term, data.rows)
        if np.abs(values).max() < 1e4:
            simple = fitter.store.term(fitter.simplified(fitter.store.add(term)))
            assert simple in problem.language
            assert data.values(simple, data.rows) == pytest.approx(values, rel=1e-6, abs=1e-7), term
            saved += term.size - simple.size
    assert saved > 200


@pytest.mark.parametrize("memory", [0, 10**8])
def test_scores_match_a_least_squares_line(memory):
    x = rows(40, 2)
    x[7, 0] = 0
    problem = mgp.Regression(x, y := np.sin(x[:, 0]) + x[:, 1], functions="add,mul,div,sqrt", held_out=0)
    terms = problem.language.without("constant").sample(100, seed=1, method="ramped", depth=(1, 4))
    store, members = Store(problem.language.symbols), np.zeros(len(terms), MEMBER)
    evaluator = problem.evaluator(store, Limits(4, 100, memory))
    members["root"] = [store.add(term) for term in terms]
    evaluator.score(members, 0)
    for term, error in zip(terms, members["error"], strict=True):
        if all(np.isfinite(text_values(problem.format(part), x)).all() for part in term.subterms()):
            basis = np.column_stack([problem.predict(term, x), np.ones(40)])
            assert error == pytest.approx(
                np.std(y - basis @ np.linalg.lstsq(basis, y, rcond=1e-10)[0]), rel=1e-6
            )
        else:
            assert np.isnan(error)
    assert 5 < np.isnan(members["error"]).sum() < 80


@pytest.mark.parametrize(
    ("operator", "parent"),
    [
        ("fit(up2(bott1))", "x0*x0 + x0"),
        ("add_term(bott1)", "x0*x0"),
        ("tune(bott1)", "x0*x0 + 0.1*x1"),
        ("tune(fit_powers(bott1))", "x0 + x1"),
        ("tune(loosen(bott1))", "x0*x0 + x1"),
        ("simplify(bott1)", "x0*x0 + 3*x1 + 0.001/x0"),
    ],
)
def test_goal_directed_primitives_mend_a_formula(operator, parent):
    x = rows(60, 2)
    problem = mgp.Regression(x, x[:, 0] ** 2 + 3 * x[:, 1], functions=FOUR)
    child = mgp.apply_operator(operator, parent, parent, problem=problem).child
    assert np.std(problem.predict(child, x) - problem.values) < 1e-9 < problem.error_of(parent)


def children(operator, parent, problem, count):
    made = [mgp.apply_operator(operator, parent, parent, problem=problem, seed=seed) for seed in range(count)]
    return [each.child for each in made]


def test_factor_finds_the_function_around_a_subtree_and_the_powers_beside_it():
    x = np.random.default_rng(0).uniform(0.3, 2, (80, 3))
    problem = mgp.Regression(x, x[:, 2] ** 2 / x[:, 0] * np.exp(-x[:, 0] * x[:, 1] ** 3))
    misses = [
        min(
            np.std(problem.predict(each, x) - problem.values)
            for each in children(operator, "x0*x1**3", problem, 20)
        )
        for operator in ("tune(fit_powers(factor(bott1)))", "tune(fit_powers(bott1))")
    ]
    assert misses[0] < 1e-7 < 1e-3 < misses[1]


def test_factor_does_nothing_without_powers():
    x = rows(60, 2)
    problem = mgp.Regression(x, x[:, 0] ** 2 + 3 * x[:, 1], functions=FOUR)
    assert children("factor(bott1)", "x0*x1", problem, 1) == [problem.parse("x0*x1")]


@pytest.mark.parametrize("selection", ["tournament", "lexicase"])
def test_memory_reclamation_and_resuming_change_nothing(selection, tmp_path):
    def run(**options):
        return mgp.evolve(
            hard(400), seed=2, population=40, selection=selection, **{"generations": 12} | options
        )

    expected = untimed(run().to_data())
    assert untimed(run(memory=0, callback=mgp.Run.reclaim).to_data()) == expected
    run(generations=5, out=tmp_path)
    assert untimed(mgp.resume(tmp_path, generations=12).to_data()) == expected


def test_problems_and_results_can_be_pickled():
    result = mgp.evolve(pickle.loads(pickle.dumps(hard())), seed=1, generations=2)
    assert pickle.loads(pickle.dumps(result)).predict([[1, 2]]) == result.predict([[1, 2]])


def test_a_solution_on_the_sample_must_hold_on_every_row():
    x = rows(3000, 1)
    y = 2 * x[:, 0]
    assert mgp.evolve(mgp.Regression(x, y, max_rows=50), seed=1, generations=3).solved
    y[np.argsort(y)[1500]] += 1
    result = mgp.evolve(mgp.Regression(x, y, max_rows=50), seed=1, generations=3, stop="first")
    assert (result.solved, result.stop_reason) == (False, "generations")


def test_a_users_grammar_binds_the_model(tmp_path):
    polynomials = mgp.Language.from_text("""
        ?start: sum
        ?sum: sum "+" term -> add | term
        ?term: constant "*" power -> mul
        ?power: power "." input -> mul | input
        input: /[a-z]\\w*/
        constant: SIGNED_NUMBER
        %import common.SIGNED_NUMBER
        %ignore " "
    """)
    problem = hard(language=polynomials, scaling=False)
    result = mgp.evolve(problem, seed=1, generations=10, out=tmp_path)
    assert all(term in problem.language for term in result.front["term"])
    assert mgp.resume(tmp_path).formulas == result.formulas
    with pytest.raises(mgp.InputError, match="unknown function 'plus'"):
        hard(language=mgp.Language.from_text('?start: "f" start -> plus | "x0" -> x0'))


@pytest.mark.parametrize("listed", ["add", "mul", "sin,div", "sub,max"])
def test_any_functions_work(listed):
    problem = hard(functions=listed)
    result = mgp.evolve(problem, seed=1, generations=5, population=40)
    assert {part.name for part in result.best.subterms() if part.children} <= {
        "add",
        "mul",
        *listed.split(","),
    }
    assert result.errors["y"] <= problem.spread * 1.002


@pytest.mark.parametrize(
    ("x", "y", "formula"),
    [
        ([1, 2, 3], [7, 7, 7], "7"),
        ([1, 2, 3], [0, 0, 0], "0"),
        ([5, 5], [1, 2], "1.5"),
        ([1e-30, 2e-30, 4e-30], [1e40, 2e40, 4e40], "1e+70*x0"),
    ],
)
def test_degenerate_tables(x, y, formula):
    assert mgp.evolve(mgp.Regression(x, y), seed=1, generations=5).formulas == {"y": formula}


def test_odd_names_stay_names():
    names = ["E", "lambda", "a b", "sin", "constant", "true", 'x"1', "=1+1", "input"]
    x = rows(60, len(names))
    problem = mgp.table(pd.DataFrame(x, columns=names), x.sum(axis=1), functions="add,sin")
    result = mgp.evolve(problem, seed=1)
    assert result.solved
    assert result.best.to_sympy() == sum(sympy.Symbol(name, real=True) for name in names)
    assert problem.error_of(result.formulas["y"]) < 1e-9


def test_a_formula_can_seed_a_run():
    x = rows(40, 2)
    problem = mgp.Regression(x, x[:, 0] ** 3 / (x[:, 1] + 2) ** 2, functions=FOUR)
    assert mgp.evolve(problem, seed=1, generations=0, settings={"base.seeds": "x0^3/(x1 + 2)**2"}).solved


def test_pareto_admission_keeps_the_front():
    def check(run):
        members = run.population("base").members
        assert len(members) == len(set(members["behaviour"])) == 100 or run.generation < 5
        assert set(run.parts.fronts[0].members["error"]) <= set(members["error"])

    mgp.evolve(
        hard(),
        seed=1,
        generations=15,
        population=100,
        callback=check,
        settings={"base.admission": mgp.Pareto(), "base.tuning.wave_discount": 0},
    )


def test_pareto_admission_lets_sizes_grow_slowly():
    admission, sizes = mgp.Pareto(first_size=9, growth=0.5), []
    mgp.evolve(
        hard(),
        seed=1,
        generations=20,
        population=50,
        settings={"base.admission": admission},
        callback=lambda run: sizes.append(run.population("base").members["size"].max()),
    )
    assert 14 < max(sizes[10:]) <= 19


def test_a_timestamp_is_a_usable_input():
    seconds = np.arange(40.0)
    result = mgp.evolve(mgp.table({"t": 1.7e9 + seconds, "y": 3 * seconds + 2}), seed=1)
    assert result.formulas == {"y": "3*(t - 1.7e+09) + 2"}


def test_a_long_front_does_not_hide_the_simple_model():
    x = np.random.default_rng(3).uniform(-3, 3, 40).round(4)
    result = mgp.evolve(mgp.table({"x": x, "y": (2.5 * x * x + 1).round(4)}), seed=1)
    assert result.best.size == 6
    assert result.predict({"x": [1000.0]}) == pytest.approx(2_500_001, rel=1e-4)


def test_a_very_deep_formula_is_printed_and_scored():
    problem = mgp.Regression([1, 2], [2001, 4002], inputs=["x"])
    text = " + ".join(["x"] * 2001)
    assert (problem.format(problem.parse(text)), problem.error_of(text)) == (text, 0)
    with pytest.raises(mgp.InputError, match="sympy"):
        problem.parse(text).to_sympy()


def quick(problem, **options):
    return mgp.evolve(problem, **{"seed": 1, "generations": 25, "population": 100, "patience": 3} | options)


@pytest.mark.parametrize(("time_unit", "unit"), [(1, 1), (1 / 3600, 1e-3), (1e9, 1e20), (1e-30, 1e-170)])
def test_units_change_only_the_constants(time_unit, unit):
    t = rows(80, 1, 0, 3600)
    result = quick(mgp.Regression(t * time_unit, unit * 80 * np.exp(-t[:, 0] / 1200)))
    assert (result.solved, result.best.size) == (True, 6)
    assert result.predict([9000 * time_unit]) == pytest.approx(unit * 80 * np.exp(-7.5), rel=1e-6, abs=0)


@pytest.mark.parametrize(
    ("formula", "listed"),
    [
        ("-x0*x1", None),
        ("70*x0**0.75", None),
        ("sqrt(x0**2 + x1**2)", None),
        ("x0/(x1 + 1.25)", None),
        ("2*atan(x0)", ["add", "mul", np.arctan]),
        ("tan(0.25*x1)", "add,mul,tan"),
        ("where(x0 > 3, x1, 2*x0)", "add,sub,mul,if"),
    ],
)
def test_laws_come_out_as_a_person_writes_them(formula, listed):
    x = rows(150, 2)
    result = quick(mgp.Regression(x, text_values(formula, x), functions=listed), generations=40)
    assert result.solved
    assert result.formulas["y"] == formula


def test_a_users_own_function(tmp_path):
    x = rows(60, 2, -2, 2)
    problem = mgp.Regression(x, 3 * erf(0.7 * x[:, 0]) + x[:, 1], functions=["add", "mul", erf])
    result = quick(problem, out=tmp_path)
    assert result.solved
    assert sympy_values(result.best, x) == pytest.approx(problem.values)
    with pytest.raises(mgp.InputError, match="pass the problem again"):
        mgp.resume(tmp_path)
    assert mgp.resume(tmp_path, problem).formulas == result.formulas
    with pytest.raises(mgp.InputError, match="must take arrays"):
        mgp.Regression(x, x[:, 0], functions=[math.erf])
    with pytest.raises(mgp.FitnessError, match="frail"):
        quick(mgp.Regression(x, x[:, 0], functions={"frail": lambda a: a if len(a) < 9 else 1 / 0}))


@pytest.mark.parametrize("loss", ["absolute", "huber"])
@pytest.mark.parametrize("outlier", [40, 1e7])
def test_outliers_do_not_hide_a_law_from_a_robust_loss(loss, outlier):
    x = rows(200, 3)
    y = 2 * x[:, 0] + x[:, 1]
    y[[5, 50, 150]] += outlier
    result = quick(mgp.Regression(x, y, loss=loss))
    assert (result.formulas["y"], result.solved) == ("2*x0 + x1", False)


def test_weights_say_which_rows_count():
    x = rows(100, 1)[:, 0]
    y, weights = np.where(np.arange(100) % 2, 2 * x, 5 * x), np.where(np.arange(100) % 2, 2.0, 1.0)
    result = quick(mgp.table({"x": x, "y": y, "w": weights}, weights="w"), generations=5)
    assert result.predict([3.0]) == pytest.approx(
        3 * np.sum(weights * x * y) / np.sum(weights * x * x), rel=0.05
    )
    assert quick(mgp.Regression(x, y, weights=weights - 1)).formulas == {"y": "2*x0"}


def test_what_the_data_cannot_tell_from_0_or_1_is_dropped():
    x = rows(200, 3)
    y = x[:, 0] * x[:, 1] + np.random.default_rng(2).normal(0, 0.1, 200)
    assert quick(mgp.Regression(x, y)).formulas == {"y": "x0*x1"}


def test_a_linear_model_is_kept_where_it_is_the_best():
    generator = np.random.default_rng(0)
    x, slopes = generator.uniform(0, 5000, (1120, 12)), generator.normal(0, 1, 12)
    y = x @ slopes + generator.normal(0, 2500, 1120)
    result = quick(mgp.Regression(x[:120], y[:120]), generations=10)
    linear = np.linalg.lstsq(np.c_[x[:120], np.ones(120)], y[:120])[0]
    ours, theirs = (
        np.var(y[120:] - each) / y.var() for each in (result.predict(x[120:]), x[120:] @ linear[:-1])
    )
    assert ours < theirs + 0.02
    assert "sin" not in result.formulas["y"]


def test_more_inputs_than_rows_are_not_all_used():
    generator = np.random.default_rng(0)
    x = generator.normal(size=(20, 200))
    assert quick(mgp.Regression(x, 2 * x[:, 3] + generator.normal(0, 0.1, 20)), generations=5).best.size == 3


def test_a_large_approximation_is_not_solved():
    x = np.linspace(0, 0.2, 60)
    series = " + ".join(
        f"{(-1) ** n / (math.factorial(n) * (2 * n + 1))!r}*x0**{2 * n + 1}" for n in range(5)
    )
    problem = mgp.Regression(x, erf(x), functions="add,mul")
    result = mgp.evolve(problem, seed=1, generations=0, settings={"base.seeds": series})
    assert result.errors["y"] < problem.tolerance
    assert not result.solved


@pytest.mark.parametrize("max_size", [1, 4, 10])
def test_the_size_limit_covers_the_scaling(max_size):
    result = quick(hard(), generations=8, settings={"base.max_size": max_size, "base.init_depth": (0, 1)})
    assert result.front["size"].max() <= max_size


@pytest.mark.parametrize("seed", ["exp(-x0)", "-x0 + x1", "-(x0*x1)**3", "x0**-2", "x0**0.5"])
@pytest.mark.parametrize("listed", [None, "add,mul,div,exp,sqrt"])
def test_seeds_may_have_signs_and_powers(seed, listed):
    x = rows(30, 2)
    problem = mgp.Regression(x, text_values(seed, x), functions=listed)
    assert mgp.evolve(problem, seed=1, generations=0, population=1, settings={"base.seeds": seed}).solved


def test_the_functions_can_be_given_to_evolve():
    x = rows(30, 2)
    result = quick(mgp.table(x, x[:, 0] / x[:, 1]), functions=["add", "mul"], generations=2)
    assert {part.name for part in result.best.subterms() if part.children} <= {"add", "mul"}


def test_a_polynomial_is_found_at_once():
    x = rows(90, 2, -1, 1)
    formula = "x0**5 - 3*x0**2*x1 + 0.5*x1**2"
    result = quick(mgp.Regression(x, text_values(formula, x)), generations=0)
    assert result.solved
    assert result.predict([[10, 7]]) == pytest.approx(text_values(formula, np.array([[10.0, 7]])))


def test_a_grammar_without_constants_binds_the_whole_formula(tmp_path):
    text = """
        ?start: e
        ?e: "(" e "+" e ")" -> add | "(" e "*" e ")" -> mul | VAR -> input
        VAR: "x0" | "x1"
        %ignore " "
    """
    x = rows(30, 3)
    problem = mgp.Regression(x, x[:, 0] * x[:, 2], language=mgp.Language.from_text(text))
    result = quick(problem, generations=5, out=tmp_path)
    for formula in result.front["formula"]:
        lark.Lark(text).parse(formula)
    assert mgp.resume(tmp_path).formulas == result.formulas


def test_sympy_grows_in_step_with_the_formula():
    problem = mgp.Regression([[1, 2], [2, 3]], [1, 2])
    lengths = [
        len(str(problem.parse("x0/(x1 - " * depth + "x0" + ")" * depth).to_sympy())) for depth in (10, 20)
    ]
    assert lengths[1] < 2.1 * lengths[0]
    assert problem.to_latex("-1*sqrt(x0**2 + x1**2)/x1") == r"- \frac{\sqrt{x_{0}^{2} + x_{1}^{2}}}{x_{1}}"
    assert mgp.Regression({"a_b %": [1, 2]}, [1, 2]).to_latex('"a_b %"') == r"\text{a\_b \%}"


def test_a_saved_run_predicts_from_any_entry(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    frame = pd.DataFrame({"a": rows(40, 1)[:, 0], "kind": ["u", "v"] * 20})
    frame.assign(y=frame.a**2 + 3 * (frame.kind == "v")).to_csv("data.csv")
    done = mgp_here("run", "data.csv", "--seed", 1, "--out", "run", "--export", "y.tex")
    assert "held out" in done.stdout
    assert "a^{2}" in Path("y.tex").read_text()
    Path("new.csv").write_text("note,kind,a\nfirst,v,10\nsecond,v,-2\n")
    assert mgp_here("predict", "run", "new.csv").stdout == "y\n103.0\n7.0\n"
    result = mgp.resume("run")
    assert result.front["held_out_error"].notna().all()
    for entry in result.front.index:
        values = json.loads(mgp_here("predict", "run", "new.csv", "--entry", entry, "--json").stdout)
        assert values["predictions"] == result.predict(pd.read_csv("new.csv"), entry).tolist()
    assert len(mgp.plot_front(result, ax=Figure().add_subplot()).lines) == 3
    for text, cause in [("kind,a\nu,1\nw,2\n", "line 3"), ("kind,b\nu,1\n", "unknown column 'a'")]:
        Path("new.csv").write_text(text)
        assert cause in mgp_here("predict", "run", "new.csv").stderr
    assert "is an input" in mgp_here("predict", "run", "data.csv", "--export", "data.csv").stderr


def test_a_run_saved_by_version_1_predicts(tmp_path):
    (tmp_path / "new.csv").write_text("x\n2\n")
    done = mgp_here(
        "predict", REPOSITORY / "tests/samples/checkpoint-1-regression", tmp_path / "new.csv", "--entry", 1
    )
    assert done.stdout.split() == ["y", repr(-1.0576876272118283 * 2**2 + 5.8507002749658215)]


def test_a_few_noisy_rows_get_the_whole_linear_model():
    generator = np.random.default_rng(5)
    x = generator.uniform(1, 5, (16, 3))
    y = x @ [2, 1.1, 0.3] + generator.normal(0, 1.5, 16)
    design = np.c_[x, np.ones(16)]
    result = quick(mgp.Regression(x, y), generations=0)
    assert result.predict(x) == pytest.approx(design @ np.linalg.lstsq(design, y)[0], abs=0.2)
