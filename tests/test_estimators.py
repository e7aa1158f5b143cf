import os
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import sympy
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import mgp_logic as mgp

QUICK = {"generations": 10, "population": 60, "random_state": 0}
X = np.random.default_rng(0).uniform(1, 5, (120, 2))
TINY = {"generations": 0, "population": 4}


@pytest.mark.filterwarnings("ignore:invalid value encountered in cast")
@parametrize_with_checks([mgp.SymbolicRegressor(**TINY), mgp.SymbolicClassifier(**TINY)])
def test_the_checks_of_scikit_learn(estimator, check):
    check(estimator)


def test_a_search_over_a_pipeline():
    pipeline = make_pipeline(MaxAbsScaler(), mgp.SymbolicRegressor(**QUICK))
    search = GridSearchCV(pipeline, {"symbolicregressor__functions": ["add", "add,mul,div"]}, cv=2)
    search.fit(X, X[:, 0] / X[:, 1])
    assert search.best_params_ == {"symbolicregressor__functions": "add,mul,div"}
    assert search.predict([[10, 20]]) == pytest.approx(0.5)


def test_several_targets_do_not_depend_on_the_jobs():
    frame = pd.DataFrame(X, columns=["a", "b"])
    targets = pd.DataFrame({"area": frame.a * frame.b, "ratio": frame.a / frame.b})
    one, two = (
        mgp.SymbolicRegressor(n_searches=2, n_jobs=jobs, **QUICK).fit(frame, targets) for jobs in (1, 2)
    )
    assert one.formula_ == two.formula_ == ["a*b", "a/b"]
    assert one.front_.drop(columns="term").equals(two.front_.drop(columns="term"))
    assert one.predict(frame) == pytest.approx(targets.to_numpy())
    a, b = sympy.symbols("a b", real=True)
    assert (one.to_sympy(), one.to_latex()[1]) == ([a * b, a / b], r"\frac{a}{b}")
    assert np.ptp(one.predict(frame, entry=0)[:, 0]) < np.ptp(targets.area)


def test_categories_and_missing_values():
    frame = pd.DataFrame({"a": X[:, 0], "site": [10, 20, 30] * 40, "kind": ["u", "v"] * 60})
    y = frame.a + 4 * (frame.site == 20) + 2 * (frame.kind == "v")
    model = mgp.SymbolicRegressor(categorical=["site"], **QUICK).fit(frame, y)
    assert model.predict(frame[1:2]) == pytest.approx(y[1])
    with pytest.raises(ValueError, match="row 0, column 'site': unknown category '40'"):
        model.predict(frame.assign(site=40))
    with pytest.raises(ValueError, match="row 3, column 'a' is empty or missing"):
        model.fit(frame.assign(a=frame.a.where(frame.index != 3)), y)


def test_the_classifier_finds_the_log_odds():
    generator = np.random.default_rng(1)
    x = generator.uniform(-2, 2, (1000, 3))
    chances = 1 / (1 + np.exp(-2 * x[:, 0] * x[:, 1]))
    model = mgp.SymbolicClassifier(**QUICK).fit(x, np.where(generator.random(1000) < chances, "yes", "no"))
    assert model.results_[0].best.size == 5
    assert model.predict_proba(x)[:, 1] == pytest.approx(chances, abs=0.06)
    assert model.predict([[1, 1, 0], [1, -1, 0]]).tolist() == ["yes", "no"]


SITES = pd.DataFrame({"a": X[:, 0], "b": [1, 2] * 60, "site": [10, 20, 30] * 40})


@pytest.mark.parametrize(
    ("marks", "marked"),
    [
        ([False, False, True], ["site"]),
        (np.array([False, True, True]), ["b", "site"]),
        (SITES.columns == "b", ["b"]),
        (np.array([2]), ["site"]),
        ("site", ["site"]),
        (None, []),
    ],
)
def test_categorical_takes_names_positions_or_a_mask(marks, marked):
    model = mgp.SymbolicRegressor(categorical=marks, **TINY).fit(SITES, X[:, 1])
    assert list(model.results_[0].details["y"]["categories"]) == marked
    assert list(mgp.table(SITES, X[:, 1], categorical=marks).categories) == marked


def test_a_mask_of_another_length_is_refused():
    with pytest.raises(ValueError, match="each of the 3 inputs"):
        mgp.SymbolicRegressor(categorical=[True, False], **TINY).fit(SITES, X[:, 1])


@pytest.mark.parametrize("kind", [float, int])
def test_masked_cells_are_missing(kind):
    whole = np.ma.array(X.astype(kind))
    gappy = whole.copy()
    gappy[7, 1] = np.ma.masked
    model = mgp.SymbolicRegressor(**QUICK).fit(whole, whole[:, 1])
    assert model.formula_ == "x1"
    for action in (
        lambda: model.predict(gappy),
        lambda: model.fit(gappy, X[:, 0]),
        lambda: model.fit(X, gappy[:, 1]),
        lambda: model.fit(X, X[:, 0], sample_weight=gappy[:, 1]),
        lambda: mgp.SymbolicClassifier(**TINY).fit(X, gappy[:, 1] > 2),
        lambda: mgp.table(gappy),
        lambda: mgp.table({"a": gappy[:, 1], "y": X[:, 0]}, categorical="a"),
    ):
        with pytest.raises(mgp.InputError, match=r"row 7\b.* missing"):
            action()


def test_a_declared_category_needs_no_training_row():
    kinds = pd.Categorical(["u", "v"] * 59 + ["w", "w"])
    frame = pd.DataFrame({"a": X[:, 0], "kind": kinds})
    model = mgp.SymbolicRegressor(**QUICK).fit(frame[:118], (frame.a + 3 * (frame.kind == "v"))[:118])
    inputs = {"a": X[118, 0], "kind=u": 0, "kind=v": 0, "kind=w": 1}
    expected = model.to_sympy().subs({sympy.Symbol(name, real=True): inputs[name] for name in inputs})
    assert model.predict(frame[118:119]) == pytest.approx(float(expected))


def test_an_arrow_table_is_read_as_its_frame():
    frame = SITES.astype({"site": "category"})
    y = frame.a + 4 * (frame.site == 20)
    model = mgp.SymbolicRegressor(**QUICK).fit(pa.table(frame), pa.chunked_array([y]))
    assert model.formula_ == mgp.SymbolicRegressor(**QUICK).fit(frame, y.to_numpy()).formula_
    assert model.predict(pa.table(frame)) == pytest.approx(y.to_numpy())
    problem = mgp.table(pa.table(frame.assign(y=y).set_index("a")))
    assert (problem.inputs, problem.outputs) == (("a", "b", "site=10", "site=20", "site=30"), ("y",))
    assert problem.predict("2*a", pa.table({"a": [1.5]})).tolist() == [3]


@pytest.mark.parametrize("options", [{}, {"setup": "gp", "population": 3000}])
def test_a_pickled_model_holds_no_row(options):
    y = np.sqrt(X[:, 0] - 0.5) * X[:, 1]
    model = mgp.SymbolicRegressor(**QUICK | options).fit(X, y)
    saved = pickle.dumps(model)
    assert not [cell for cell in (*X.flat, *y) if cell.tobytes() in saved]
    again = pickle.loads(saved)
    assert again.predict(X, entry=1).tolist() == model.predict(X, entry=1).tolist()
    problem = mgp.Regression(X, y)
    assert again.formula_ == problem.format(again.results_[0].best)
    for entry, term in enumerate(again.front_["term"]):
        assert again.to_latex(entry) == problem.to_latex(term)
    assert again.results_[0].explain().steps


@pytest.mark.skipif(sys.platform != "linux", reason="it needs the allocator of glibc")
def test_a_pickled_model_holds_no_stale_memory():
    """Freed memory may hold the user's rows. This setting fills each new block with the letter Z."""
    program = """
import pickle, sys, numpy as np, mgp_logic as mgp
X = np.random.default_rng(0).uniform(1, 5, (120, 2))
model = mgp.SymbolicRegressor(setup="gp", population=3000, generations=5, random_state=0)
sys.stdout.buffer.write(pickle.dumps(model.fit(X, np.sqrt(X[:, 0] - 0.5) * X[:, 1])))
"""
    environment = os.environ | {"MALLOC_PERTURB_": str(255 - ord("Z"))}
    saved = subprocess.check_output([sys.executable, "-c", program], env=environment)
    assert pickle.loads(saved).formula_
    assert saved.count(b"ZZZZ") == 0
