"""Training by screening, on collections of problems."""

import shutil

import numpy as np
import pytest

import mgp_logic as mgp
from tests.command import REPOSITORY, mgp_json

QUICK = {"portfolios": 2, "runs": 1, "test_runs": 1, "offspring": 100}
# None of these fits an exponent, which every one of the laws needs.
SEEDS = ["tune(fresh_leaf(rand1))", "tune(add_term(bott1))", "tune(simplify(bott1))"]
GOAL = """
cnf(rule, axiom, ~t(i(X, Y)) | ~t(X) | t(Y)).
cnf(k, axiom, t(i(X, i(Y, X)))).
cnf(goal, negated_conjecture, ~t(i(a, i(b, i(c, b))))).
"""


def power_law(seed):
    generator = np.random.default_rng(seed)
    rows = generator.uniform(0.5, 2, (40, 4))
    return rows, np.prod(rows ** generator.choice([-2, -1.5, 0.5, 2, 3], 4), axis=1)


def power_laws(seeds):
    return [mgp.Regression(*power_law(seed)) for seed in seeds]


def poor_setup():
    changes = {"operators.seeds": SEEDS, "operators.size": len(SEEDS), "operators.frozen": True}
    setup = mgp.load_setup("evolving", power_laws([0])[0])
    return mgp.configure(
        setup,
        changes | {"operators.admission": "replace-worst", "operators.trials": "even", "population": 20},
    )


def untimed(data):
    return {key: value for key, value in data.items() if key != "cpu_seconds"}


def test_it_breeds_the_operator_that_a_collection_needs(tmp_path):
    effort = {"generations": 4, "portfolios": 6, "runs": 1, "test_runs": 1, "offspring": 300}
    out = tmp_path / "trained.toml"
    training = mgp.train(
        power_laws(range(66)), poor_setup(), goal="speed", cost="offspring", out=out, **effort
    )
    assert training.plan.method == "screening"
    assert training.held_out.low > 2
    assert any("fit_powers" in each.rule or "factor" in each.rule for each in training.learned)
    assert set(SEEDS) <= {each.rule for each in training.learned}
    assert "22 problems (held out)" in str(training)
    solved = [
        sum(mgp.evolve(law, setup, seed=1, offspring=100).solved for law in power_laws(range(100, 108)))
        for setup in (poor_setup(), out)
    ]
    assert solved[0] <= 2 < 6 <= solved[1]


def test_resuming_on_two_jobs_gives_what_one_training_would(tmp_path):
    laws, options = power_laws(range(12)), {"goal": "speed", **QUICK}
    straight = mgp.train(laws, poor_setup(), generations=2, **options)
    mgp.train(laws, poor_setup(), generations=1, folder=tmp_path, **options)
    resumed = mgp.resume_training(tmp_path, generations=2, jobs=2)
    assert resumed.plan.method == "screening"
    assert untimed(resumed.to_data()) == untimed(straight.to_data())


def test_a_stored_screening_goes_on_as_if_it_had_never_stopped(tmp_path):
    folder = shutil.copytree(REPOSITORY / "tests/samples/training-3", tmp_path / "saved")
    resumed = mgp.resume_training(folder, generations=2)
    straight = mgp.train(["majority:5", "parity:3"], goal="speed", method="screening", generations=2, **QUICK)
    assert (resumed.generations, resumed.plan) == (2, straight.plan)
    assert resumed.held_out.to_data() == straight.held_out.to_data()


def test_the_command_screens_formulas_of_logic_too(tmp_path):
    flags = [f"--{key.replace('_', '-')}={value}" for key, value in QUICK.items()]
    flags += ["--method=screening", "--goal=speed", "--cost=cpu_seconds", "--generations=1", "--out=a.toml"]
    report = mgp_json("train", "majority:5", "parity:3", *flags, cwd=tmp_path)
    assert (report["method"], report["generations"]) == ("screening", 1)
    assert mgp.evolve("majority:3", tmp_path / "a.toml", seed=1).solved


@pytest.mark.parametrize(
    ("options", "obstacle"), [({"goal": "size"}, "goal speed"), ({"goal": "speed", "setup": "gp"}, "evolve")]
)
def test_where_it_cannot_screen_it_races_or_says_why(options, obstacle):
    problems = ["majority:3"] * 12
    assert mgp.train(problems, generations=0, **options | QUICK).plan.method == "racing"
    with pytest.raises(mgp.InputError, match=obstacle):
        mgp.train(problems, method="screening", **options)


def test_proofs_are_not_screened(tmp_path):
    (tmp_path / "goal.p").write_text(GOAL)
    with pytest.raises(mgp.InputError, match="not a single child"):
        mgp.train(tmp_path / "goal.p", "evolving", goal="speed", method="screening")
