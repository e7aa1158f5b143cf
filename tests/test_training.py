"""Training a portfolio, and continuing it."""

import shutil
from pathlib import Path

import pytest

import mgp_logic as mgp
from tests.command import mgp_json

QUICK = {"portfolios": 4, "runs": 1, "test_runs": 2, "offspring": 100}
SAMPLE = Path(__file__).parent / "samples" / "training-1"


def test_it_improves_a_poor_set_up_on_a_problem_that_it_did_not_see(tmp_path):
    seeds = ["cover(seek(bott1))", "subs(top(rand1), rand2)", "hoist(rand1)"]
    setup = mgp.configure(mgp.load_setup("default"), {"operators.seeds": seeds, "population": 10})
    out = tmp_path / "trained.toml"
    plan = {"goal": "speed", "generations": 12, "portfolios": 8, "runs": 1, "test_runs": 6}
    training = mgp.train(["majority:8", "majority:9"], setup, out=out, **plan)
    assert [(each.problem, each.held_out) for each in training.gains] == [
        ("majority:8", False),
        ("majority:9", True),
    ]
    assert training.gain == pytest.approx(training.gains[1].before / training.gains[1].after)
    assert training.gain > 1.5
    result = mgp.evolve("majority:5", out, seed=1)
    assert result.stop_reason == "solved"
    assert set(result.operators["operator"]) == set(training.portfolio)


def test_resuming_gives_what_one_training_would(tmp_path):
    straight = mgp.train(["majority:5", "parity:3"], generations=3, out=tmp_path / "straight.toml", **QUICK)
    flags = [f"--{key.replace('_', '-')}={value}" for key, value in QUICK.items()]
    mgp_json("train", "majority:5", "parity:3", "--generations=1", "--out=a.toml", *flags, cwd=tmp_path)
    assert mgp_json("resume", tmp_path / "a.toml.training", "--generations=3") == straight.to_data()
    assert (tmp_path / "a.toml").read_text() == (tmp_path / "straight.toml").read_text()
    (tmp_path / "a.toml").write_text("edited")
    with pytest.raises(mgp.InputError, match="would overwrite"):
        mgp.resume_training(tmp_path / "a.toml.training")


def test_a_folder_of_the_first_version_opens(tmp_path):
    training = mgp.resume_training(shutil.copytree(SAMPLE, tmp_path / "saved"), generations=2)
    assert [each.solved_after for each in training.gains] == [2]


def test_unsolved_problems_are_compared_by_error():
    (gain,) = mgp.train(mgp.parity(3, functions="and,or"), grammar="mutation", generations=1, **QUICK).gains
    assert (gain.measure, gain.held_out, gain.solved_after) == ("error", False, 0)


def test_refusals(tmp_path):
    (tmp_path / "taken.toml").write_text("mine")
    mgp.train("parity:2", generations=0, folder=tmp_path / "used", **QUICK)
    for options, message in [
        ({"out": tmp_path / "taken.toml"}, "nothing is overwritten"),
        ({"folder": tmp_path / "used"}, "mgp resume"),
        ({"setup": "gp"}, "evolving operators"),
        ({"generatons": 3}, "generations"),
        ({"goal": "sped"}, "speed"),
    ]:
        with pytest.raises(mgp.InputError, match=message):
            mgp.train("parity:2", **options)
    assert (tmp_path / "taken.toml").read_text() == "mine"
