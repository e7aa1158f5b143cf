import numpy as np
import pandas as pd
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
    with pytest.raises(ValueError, match="row 3, column 'a' is missing"):
        model.fit(frame.assign(a=frame.a.where(frame.index != 3)), y)


def test_the_classifier_finds_the_log_odds():
    generator = np.random.default_rng(1)
    x = generator.uniform(-2, 2, (1000, 3))
    chances = 1 / (1 + np.exp(-2 * x[:, 0] * x[:, 1]))
    model = mgp.SymbolicClassifier(**QUICK).fit(x, np.where(generator.random(1000) < chances, "yes", "no"))
    assert model.results_[0].best.size == 5
    assert model.predict_proba(x)[:, 1] == pytest.approx(chances, abs=0.06)
    assert model.predict([[1, 1, 0], [1, -1, 0]]).tolist() == ["yes", "no"]
