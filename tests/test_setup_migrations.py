"""What was stored while `to_halves` and its like were primitives. The checkpoint is among those of test_checkpoints."""

import shutil
import tomllib

import numpy as np
import pytest

import mgp_logic as mgp
from mgp_logic.evolution.setups.files import VERSION, setup_from_data
from tests.command import REPOSITORY

SAMPLES = REPOSITORY / "tests/samples"
ROWS = np.random.default_rng(0).uniform(0.5, 3, (30, 2))
TABLE = mgp.Regression(ROWS, ROWS[:, 0] ** 2.7 * np.tanh(ROWS[:, 1]))
PLAIN = "tune(fit_powers(nest(rand1)))"
MANNERED = "tune(fit_powers(to_halves(nest(gently(rand1)))))"


def outcome(setup):
    result = mgp.evolve(TABLE, setup, seed=1, generations=3)
    return result.formulas, result.errors, result.offspring


def with_fixed(version, **settings):
    data = {"populations": {"base": {"size": 20}}, "fixed": {"own": settings}}
    data["edges"] = [{"from": "own", "to": "base"}]
    if version:
        data["version"] = version
    return setup_from_data(data)


@pytest.mark.parametrize("version", [None, 1, 2])
@pytest.mark.parametrize(
    "settings",
    [
        {"operators": MANNERED},
        {"operators": MANNERED, "grammar": "numeric"},
        {"operators": "mine", "rules": f"mine = {MANNERED}\n"},
    ],
)
def test_manners_do_nothing(version, settings):
    assert outcome(with_fixed(version, **settings)) == outcome(with_fixed(VERSION, operators=PLAIN))


def test_today_s_version_has_no_manners():
    with pytest.raises(mgp.InputError, match="unknown primitive"):
        outcome(with_fixed(VERSION, operators=MANNERED))


def test_a_rule_with_the_name_of_a_manner_keeps_its_meaning():
    own = with_fixed(2, operators="tune(gently(rand1))", rules="gently(x) = fit_powers(nest(x))\n")
    assert outcome(own) == outcome(with_fixed(VERSION, operators=PLAIN))


def test_seeds_with_manners_are_read_in_the_shipped_grammar(tmp_path):
    text = (REPOSITORY / "mgp_logic/domains/regression/setups/evolving.toml").read_text()
    text = text.replace(f"version = {VERSION}", "version = 2").replace("tune(patch(rand1))", MANNERED, 1)
    text = text.replace('"default.toml"', '"default"')
    (tmp_path / "old.toml").write_text(text)
    mgp.save_setup(mgp.load_setup(tmp_path / "old.toml", "regression"), tmp_path / "new.toml")
    assert outcome(tmp_path / "old.toml") == outcome(tmp_path / "new.toml")


def test_a_trained_set_up_runs_and_can_be_saved_again(tmp_path):
    stored = SAMPLES / "trained-2-manners/trained.toml"
    mgp.save_setup(mgp.load_setup(stored), tmp_path / "again.toml")
    assert outcome(stored) == outcome(tmp_path / "again.toml")


def test_a_training_goes_on(tmp_path):
    folder = shutil.copytree(SAMPLES / "training-4-manners", tmp_path / "saved")
    training = mgp.resume_training(folder, generations=2)
    assert training.generations == 2
    assert outcome(training.setup)


def test_shipped_set_ups_need_no_migration():
    files = [each for each in (REPOSITORY / "mgp_logic").rglob("*.toml") if each.name != "studies.toml"]
    assert {tomllib.loads(file.read_text())["version"] for file in files} == {VERSION}
