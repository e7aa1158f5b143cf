"""What a scientist needs of a table's formula: the right weights, units, plain constants, and a report."""

import itertools
import json
import math
import pickle
import re
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pint
import pytest
import scipy.optimize
import sympy
from sklearn.linear_model import LinearRegression, QuantileRegressor
from sklearn.metrics import mean_poisson_deviance

import mgp_logic as mgp
from mgp_logic.domains.regression.finishing.polynomials import with_plain_polynomials
from mgp_logic.domains.regression.text import format_arithmetic, parse_arithmetic
from mgp_logic.domains.regression.units import Units
from tests.command import mgp_here

REGISTRY = pint.UnitRegistry()


def uniform(low, high, shape=200, seed=0):
    return np.random.default_rng(seed).uniform(low, high, shape)


def normal(count=200, seed=1):
    return np.random.default_rng(seed).normal(size=count)


def fit(x, y, generations=40, seeds=None, **settings):
    start = {"base.seeds": seeds} if seeds else None
    return mgp.evolve(mgp.Regression(x, y, **settings), seed=1, generations=generations, settings=start)


def decades():
    frame = pd.DataFrame(10 ** uniform(0, 4, (200, 2)), columns=["m", "r"])
    return frame.assign(y=3 * frame.m**1.5 / frame.r * (1 + 0.05 * normal()))


def test_errors_that_grow_are_noticed_and_said(tmp_path):
    frame = decades()
    frame.to_csv(tmp_path / "t.csv", index=False)
    printed = mgp_here("run", tmp_path / "t.csv", "--seed", 1).stdout
    assert printed.startswith("y = 3*m**1.5/r\n")
    assert re.search(r"The errors grow with the value, at about [45](\.\d)?% of it", printed)
    result = mgp.evolve(mgp.table(frame), seed=1)
    misses = 3 * frame.m**1.5 / frame.r - frame.y
    assert result.errors["y"] == pytest.approx(np.sqrt(np.mean(misses**2)))
    assert result.details["y"]["loss"] == "relative"


@pytest.mark.parametrize("seed", range(4))
def test_even_errors_get_even_weights(seed):
    x = uniform(0.1, 10, (200, 2), seed)
    details = fit(x, x[:, 0] ** 2 * x[:, 1] + normal(seed=seed + 9)).details["y"]
    assert details["loss"] == "squared"
    assert "noise" not in details


def test_the_squared_loss_is_never_weighted():
    frame = decades()
    assert "noise" not in fit(frame[["m", "r"]], frame.y, 5, loss="squared").details["y"]


def test_the_relative_loss_reports_relative_misses():
    frame = decades()
    result = fit(frame[["m", "r"]], frame.y, loss="relative")
    assert result.formulas == {"y": "3*m**1.5/r"}
    assert result.errors["y"] == pytest.approx(np.sqrt(np.mean((result.predict(frame) / frame.y - 1) ** 2)))


@pytest.mark.parametrize("loss", ["poisson", "auto"])
def test_counts_are_fitted_by_their_likelihood(loss):
    t = uniform(0, 10, 400)
    counts = np.random.default_rng(2).poisson(437 * np.exp(-0.53 * t))
    result = fit(t, counts, loss=loss, seeds="exp(-0.5*x0)", generations=5)
    likeliest = scipy.optimize.minimize(
        lambda p: mean_poisson_deviance(counts, p[0] * np.exp(p[1] * t)), [400, -0.5], method="Nelder-Mead"
    )
    assert result.details["y"]["loss"] == "poisson"
    for constant, value in zip(result.details["y"]["constants"], likeliest.x, strict=True):
        assert abs(constant["value"] - value) < constant["standard_error"]
    if loss == "poisson":
        assert result.errors["y"] == pytest.approx(mean_poisson_deviance(counts, result.predict(t)))


@pytest.mark.parametrize(
    ("loss", "values", "message"),
    [
        ("relative", [1, 0, 3], "row 1, column 'y' is 0"),
        ("poisson", [1, 2, -3], "row 2, column 'y' is negative"),
        (lambda predicted: predicted, [1, 2, 3], "takes the predicted and the observed"),
        (lambda predicted, observed: np.mean((predicted - observed) ** 2), [1, 2, 3], "1 values for 3 rows"),
        (lambda predicted, observed: predicted - observed, [1, 2, 4], "least where the prediction is right"),
    ],
)
def test_a_loss_that_cannot_serve_is_refused(loss, values, message):
    with pytest.raises(mgp.InputError, match=message):
        mgp.Regression([1, 2, 3], values, loss=loss)


def pinball(predicted, observed):
    return np.maximum(0.9 * (observed - predicted), 0.1 * (predicted - observed))


def test_a_loss_of_your_own_is_minimised(tmp_path):
    x = uniform(0, 10, (300, 1))
    y = 2 * x[:, 0] + 3 + normal(300)
    problem = mgp.Regression(x, y, loss=pinball)
    result = mgp.evolve(problem, seed=1, generations=3, out=tmp_path)
    reference = QuantileRegressor(quantile=0.9, alpha=0).fit(x, y).predict(x)
    assert result.errors["y"] == pytest.approx(pinball(result.predict(x), y).mean())
    assert result.errors["y"] <= 1.02 * pinball(reference, y).mean()
    with pytest.raises(mgp.InputError, match="the loss is Python code"):
        mgp.resume(tmp_path)
    assert mgp.resume(tmp_path, pickle.loads(pickle.dumps(problem))).formulas == result.formulas


def test_a_loss_of_your_own_finds_an_exact_law_and_its_failure_is_reported():
    x = uniform(1, 5, (60, 2))
    result = fit(x, 3 * x[:, 0] / x[:, 1], 5, loss=lambda predicted, observed: abs(predicted - observed))
    assert (result.solved, result.formulas["y"]) == (True, "3*x0/x1")
    calls = itertools.count()
    with pytest.raises(mgp.FitnessError, match="the loss raised ZeroDivisionError"):
        fit(x, x[:, 0] ** 3, 5, loss=lambda a, b: (a - b) ** 2 / 1 + 0 // (next(calls) < 50))


@pytest.mark.parametrize("sigma", [None, np.linspace(1, 3, 200)])
def test_standard_errors_are_those_of_least_squares(sigma):
    x = uniform(0, 5)
    y = 4.37 * np.exp(-0.713 * x) + 1.23 + 0.02 * normal() * (1 if sigma is None else sigma)
    weights = None if sigma is None else sigma**-2
    result = fit(x, y, 2, "exp(-0.7*x0)", loss="squared", weights=weights)
    values, covariance = scipy.optimize.curve_fit(
        lambda x, a, k, b: a * np.exp(k * x) + b, x, y, [4, -1, 1], sigma
    )
    errors = np.sqrt(np.diag(covariance))
    constants = result.details["y"]["constants"]
    assert [each["standard_error"] for each in constants] == pytest.approx(errors, rel=0.02)
    assert (np.abs([each["value"] for each in constants] - values) < 2.5 * errors).all()
    assert all(len(each["text"].strip("-0.").replace(".", "")) <= 5 for each in constants)


@pytest.mark.parametrize(
    "formula",
    [
        "x0/(4*pi*x1**2)",
        "2*x0/3",
        "sin(2*pi*x0)",
        "x0**(1/3)",
        "exp(-0.5*x0**2)/sqrt(2*pi)",
        "x0**4 + x0**3 + x0**2 + x0",
        "x0**4 - x0**3 + 0.5*x1**2 - x1",
        "asin(0.3*x0/x1)",
        "x2/((x0 - x1)**2 + (x3 - x4)**2)",
        "(x0**3 + 2*x0 + 1)/(x0**2 - x0 + 2)",
        "log(x0**3 + x0**2 + x0 + 1)",
    ],
)
def test_an_exact_law_comes_back_as_a_person_writes_it(formula):
    x = uniform(1, 3, (200, 5 if "x4" in formula else 2))
    y = sympy.lambdify(sympy.symbols(f"x:{x.shape[1]}"), sympy.sympify(formula))(*x.T)
    result = mgp.evolve(mgp.Regression(x, y), seed=1)
    assert (result.solved, result.formulas["y"]) == (True, formula)
    assert result.problems["y"].predict(formula, x) == pytest.approx(y)
    assert result.problems["y"].to_sympy(result.best).has(sympy.pi) == ("pi" in formula)


def test_noise_leaves_pi_only_where_the_rows_pin_it_down():
    x = uniform(1, 5, 400)
    assert fit(x, x**2 / (4 * math.pi) + 0.002 * normal(400), 5).formulas["y"] == "x0**2/(4*pi)"
    assert re.fullmatch(r"3\.?\d{0,2}\*x0", fit(x, math.pi * x + 2 * normal(400), 5).formulas["y"])


def test_a_column_called_pi_is_not_taken_for_the_number():
    frame = pd.DataFrame(uniform(1, 5, (50, 2)), columns=["pi", "r"])
    problem = mgp.Regression(frame, math.pi * frame.r)
    formula = mgp.evolve(problem, seed=1).formulas["r"]
    assert formula == "3.141592653589793*r"
    assert problem.predict("pi", frame) == pytest.approx(frame.pi)


def test_a_date_is_counted_from_a_round_number():
    day = 2460000 + uniform(0, 30)
    y = 12 + 0.3 * np.sin(2 * np.pi * (day - 2460001) / 7.3) + 0.003 * normal()
    result = mgp.evolve(mgp.Regression({"jd": day}, y), seed=1)
    assert re.fullmatch(
        r"[-+ .\d]*\*(sin|cos)\(0\.86\d*\*\(jd - 2460000\) [-+] [.\d]+\)( \+ 12)?", result.formulas["y"]
    )
    assert "2460000" in result.problems["y"].to_latex(result.best).replace("2.46 \\cdot 10^{6}", "2460000")


@pytest.mark.parametrize("seed", range(40))
def test_rewritten_polynomials_keep_their_values(seed):
    generator = np.random.default_rng(seed)

    def draw(depth):
        if not depth:
            return str(generator.choice(["a", "b", "sin(a)", "1", "2", "0.5"]))
        form = generator.choice(
            ["({} + {})", "({} - {})", "{}*{}", "({})**2", "({})**3", "(-{})", "{}/(1 + ({})**2)"]
        )
        return form.format(draw(depth - 1), draw(depth - 1))

    text = draw(3)
    plain = with_plain_polynomials(parse_arithmetic(text), [mgp.Term("a"), mgp.Term("b")])
    values = {"a": 0.7, "b": -1.3}
    assert float(sympy.sympify(format_arithmetic(plain)).subs(values)) == pytest.approx(
        float(sympy.sympify(text).subs(values))
    )


@pytest.mark.parametrize(
    "formula",
    [
        "m*v",
        "2*m/(1 - 0.3*v**2)",
        "sin(t) + x",
        "3*exp(-0.2*t)*x**1.3 + 4",
        "sqrt(x**2 + v**2)",
        "log(x/d)*m",
        "x**t",
    ],
)
def test_constants_make_a_formula_sound_as_pint_judges_it(formula):
    texts = {"m": "kg", "v": "m/s", "t": "s", "x": "m", "d": "cm", "y": "N"}
    given = parse_arithmetic(formula)
    sound, units = Units(list("mvtxd"), "y", texts).sound(given)
    units = iter(units)

    def evaluate(term, with_units):
        if term.value is not None:
            return REGISTRY.Quantity(term.value, next(units)) if with_units else term.value
        if not term.children:
            return REGISTRY.Quantity(1.5, texts[term.name]) if with_units else 1.5
        function = {"sub": np.subtract, "mul": np.multiply, "div": np.divide, "pow": np.power}.get(term.name)
        return (function or getattr(np, term.name))(*(evaluate(child, with_units) for child in term.children))

    assert evaluate(sound, True).m_as("N") == pytest.approx(evaluate(given, False))


@pytest.mark.parametrize(
    ("names", "flags"),
    [
        (["mass [kg]", "radius[m]", "force (N)"], []),
        (["mass", "radius", "force"], ["--units", "mass=kg, radius=m, FORCE=N"]),
        (["mass [g]", "radius [m]", "force [N]"], ["--units", "mass=kg"]),
    ],
)
def test_units_come_from_names_or_a_flag_and_are_saved(tmp_path, names, flags):
    x = uniform(1, 5, (40, 2))
    pd.DataFrame(np.column_stack([x, 6.674 * x[:, 0] / x[:, 1] ** 2]), columns=names).to_csv(
        tmp_path / "t.csv", index=False
    )
    printed = mgp_here(
        "run", tmp_path / "t.csv", "--target", "force", "--seed", 1, "--out", tmp_path / "run", *flags
    )
    assert "constant 6.674 N*m^2/kg" in printed.stdout
    resumed = mgp_here("resume", tmp_path / "run", "--export", tmp_path / "f.tex")
    assert "constant 6.674 N*m^2/kg" in resumed.stdout
    assert r"\text{force} = \frac{6.674 \text{mass}}{\text{radius}^{2}}" in (tmp_path / "f.tex").read_text()


def test_a_factor_of_one_carries_a_unit_and_a_plain_law_needs_none():
    frame = pd.DataFrame(uniform(1, 3, (60, 2)), columns=["t", "w"])
    units = {"t": "s", "w": "1/s", "y": "1"}
    result = fit(frame, np.sin(frame.t.to_numpy()), units=units)
    assert result.formulas["y"] == "sin(1*t)"
    assert [each["unit"] for each in result.details["y"]["constants"]] == ["1/s"]
    result = fit(frame, np.sin(frame.t * frame.w).to_numpy(), units=units)
    assert (result.formulas["y"], result.details["y"]["constants"]) == ("sin(t*w)", [])


@pytest.mark.parametrize(
    ("names", "units"),
    [
        (["x[0]", "score (raw)", "log(m)"], {}),
        (["a[i]", "b", "y"], {}),
        (["T (min)", "T (max)", "y"], {}),
        (
            ["price [USD/kg]", "rate (%)", "y [m s-2]"],
            {"price [USD/kg]": "USD/kg", "rate (%)": "%", "y [m s-2]": "m s-2"},
        ),
        (["a [9**9**9**9]", "b [m]", "y"], {"a [9**9**9**9]": "9**9**9**9", "b [m]": "m"}),
    ],
)
def test_not_every_bracket_holds_a_unit(names, units):
    assert mgp.table(pd.DataFrame(uniform(1, 5, (9, 3)), columns=names)).units == units


@pytest.mark.parametrize(
    ("units", "message"),
    [
        ({"x0": "kgg"}, "cannot read the unit 'kgg'"),
        ({"x9": "kg"}, "x9"),
        ("kg,m", "pair columns with units"),
    ],
)
def test_a_wrong_unit_is_refused(units, message):
    with pytest.raises(mgp.InputError, match=message):
        mgp.Regression([1, 2, 3], [2, 4, 6], units=units)


def test_gaps_are_counted_and_can_be_left_out(tmp_path):
    rows = [f"{a},{a % 3 + 1},,{a * (a % 3 + 1)}" for a in range(1, 11)]
    rows[1:1] = ["2,,,6", "NA,1,,4", "3,1,,"]
    (tmp_path / "t.csv").write_text("\n".join(["a,b,note,y", *rows]))
    flags = "run", tmp_path / "t.csv", "--seed", 1, "--inputs", "a,b"
    refusal = mgp_here(*flags)
    assert refusal.returncode == 2
    assert re.search("line 3: .* 3 of the 13 rows are incomplete.* --drop-incomplete", refusal.stderr)
    printed = mgp_here(*flags, "--drop-incomplete").stdout
    assert printed.startswith("y = a*b\n")
    assert "3 incomplete rows were left out" in printed
    assert "'note' is empty or missing (NaN) in every row" in mgp_here(*flags[:4], "--drop-incomplete").stderr


def test_a_fault_after_a_dropped_row_keeps_its_place():
    with pytest.raises(mgp.InputError, match="row 3, column 'a'"):
        mgp.table({"a": [1, None, 3, 1e200], "y": [1, 2, 3, 4]}, drop_incomplete=True)
    bits = {"a": [0, 1, None, 0, 1], "b": [0, 0, 1, 1, 1], "y": [0, 0, 1, 0, 1]}
    assert isinstance(mgp.table(bits, drop_incomplete=True), mgp.TruthTable)


def test_estimators_drop_gaps_on_request():
    x = uniform(1, 5, (60, 2))
    y = x[:, 0] * x[:, 1]
    labels = np.where(y > 8, "high", "low").astype(object)
    x[3, 0] = y[7] = np.nan
    labels[7] = None
    assert mgp.SymbolicRegressor(drop_incomplete=True, random_state=0).fit(x, y).formula_ == "x0*x1"
    model = mgp.SymbolicClassifier(drop_incomplete=True, generations=3, random_state=0).fit(x, labels)
    assert model.classes_.tolist() == ["high", "low"]


def test_a_warm_start_goes_on_from_the_last_formulas():
    x = uniform(1, 3, (100, 3))
    y = np.exp(-x[:, 0] * x[:, 1] / x[:, 2])
    model = mgp.SymbolicRegressor(random_state=0, warm_start=True).fit(x, y)
    assert model.results_[0].solved
    assert model.set_params(generations=0).fit(x[:50], 2 * y[:50]).results_[0].solved
    with pytest.raises(ValueError, match="3 features"):
        model.fit(x[:, :2], y)
    assert not model.set_params(warm_start=False).fit(x, y).results_[0].solved


def test_an_estimator_keeps_to_its_cpu_limit():
    model = mgp.SymbolicRegressor(cpu_limit=0.01, random_state=0).fit(uniform(1, 3, (100, 3)), normal(100))
    assert model.results_[0].stop_reason == "cpu_limit"


def test_a_run_gives_up_sooner_on_noise_than_on_a_pattern():
    x = uniform(0, 5)
    assert mgp.evolve(mgp.Regression(x, 3 * x + normal()), seed=1).generations < 60
    pattern = mgp.Regression(x, 3 * x + np.sin(9 * x), functions="add")
    assert mgp.evolve(pattern, seed=1, population=10).generations >= 200


def test_the_linear_model_is_ordinary_least_squares():
    x = uniform(1, 5, (200, 3))
    y = x[:, 0] * x[:, 1] + normal()
    linear = fit(x, y, 3, held_out=0).details["y"]["linear_model"]
    assert linear["error"] == pytest.approx(np.std(LinearRegression().fit(x, y).predict(x) - y))


def test_the_report_starts_with_the_model_and_keeps_names_as_text(tmp_path):
    frame = decades().rename(columns={"m": "<b>m</b>"})
    frame.to_csv(tmp_path / "t.csv", index=False)
    mgp_here("run", tmp_path / "t.csv", "--seed", 1, "--out", tmp_path / "run")
    page = (tmp_path / "run/report.html").read_text()
    parts = [
        "<math",
        "standard error",
        "a linear model",
        "Predicted against observed",
        "The residuals",
        "The search",
    ]
    assert sorted(parts, key=page.index) == parts
    assert "not solved" not in page.lower()
    assert "<b>m" not in page
    equation = ElementTree.fromstring(re.search("<math.*</math>", page)[0])
    above, below = ("".join(part.itertext()) for part in equation.find(".//mfrac"))
    assert (above, below) == ("3<b>m</b>1.5", "r")
    assert re.search(r'class="scatter".*?</svg>', page, re.DOTALL)[0].count("h0") == len(frame)
    linear = json.loads((tmp_path / "run/result.json").read_text())["details"]["y"]["linear_model"]
    assert f"{linear['held_out_error']:.4g}" in page


def test_a_classifier_has_a_report_without_its_rows(tmp_path):
    x = uniform(-1, 1, (100, 2))
    labels = x[:, 0] + 0.3 * normal(100) > 0
    mgp.SymbolicClassifier(generations=3, random_state=0).fit(x, labels).results_[0].save_report(
        tmp_path / "a.html"
    )
    assert "keeps no rows" in (tmp_path / "a.html").read_text()
    fit(x, labels, 3, loss="logistic").save_report(tmp_path / "b.html")
    assert "predicted chance" in (tmp_path / "b.html").read_text()


@pytest.mark.parametrize("seed", range(3))
def test_a_yearly_cycle_has_a_phase_and_an_honest_error(seed):
    year = np.arange(1990, 2010, 1 / 12)
    y = 3 * np.sin(2 * np.pi * year + 2) + 0.3 * normal(240, seed)
    result = mgp.evolve(mgp.Regression({"year": year}, y), seed=1)
    assert "(year - 1990)" in result.formulas["y"]
    frequency = result.details["y"]["constants"][1]
    assert 0.001 < frequency["standard_error"] < 0.002
    assert abs(frequency["value"] - 2 * np.pi) < 4 * frequency["standard_error"]


def test_growth_over_years_has_no_giant_constants():
    year = np.arange(1960, 2020.0)
    parabola = 315 + 0.8 * (year - 1960) + 0.013 * (year - 1960) ** 2 + 0.3 * normal(60)
    shape = r"0\.01\d*\*\(t - 1960\)\*\*2 \+ 0\.\d+\*\(t - 1960\) \+ 31[45][.\d]*"
    assert re.fullmatch(shape, fit({"t": year}, parabola).formulas["y"])
    growth = 2.5 * np.exp(0.018 * (year - 1960)) * (1 + 0.01 * normal(60))
    assert re.fullmatch(
        r"2\.[45]\d*\*exp\(0\.01[78]\d*\*\(t - 1960\)\)", fit({"t": year}, growth).formulas["y"]
    )


@pytest.mark.parametrize("seed", range(4))
def test_one_wild_row_earns_no_term_and_is_pointed_out(seed):
    x = np.sort(uniform(1, 10, 50, seed))
    y = 2.4 * x + 1.2 + 0.25 * normal(50)
    y[-1] *= 1.5
    result = fit(x, y)
    assert result.predict(np.linspace(1, 10, 10_000)).max() < 30
    assert any("1 row lies far off" in line for line in result.lines_about("y"))


@pytest.mark.parametrize("seed", range(4))
def test_low_counts_get_no_negative_rate(seed):
    x = np.linspace(0, 10, 200)
    result = fit(x, np.random.default_rng(seed).poisson(2 * np.exp(-x / 3)))
    assert result.details["y"]["loss"] == "poisson"
    assert result.predict(x).min() >= 0
    assert result.predict([0.5]) > 1


def test_a_prediction_does_not_take_another_unit():
    problem = mgp.table({"mass [kg]": [1, 2, 3], "y": [2, 4, 6]})
    with pytest.raises(mgp.InputError, match="Nothing is converted"):
        problem.predict('"mass [kg]"', {"mass [g]": [1000]})


def test_a_long_table_has_the_errors_of_the_rows_that_were_fitted():
    x = uniform(1, 5, 400_000)
    (constant,) = fit(x, 2.3456 * x + normal(len(x)), 0, "x0").details["y"]["constants"]
    assert constant["standard_error"] == pytest.approx(np.sum(x[:100_000] ** 2) ** -0.5, rel=0.05)
