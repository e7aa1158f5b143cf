"""Training: what it learns, what it writes, and continuing it."""

import json
import shutil
import sys
from pathlib import Path

import lark
import numpy as np
import pytest

import mgp_logic as mgp
from mgp_logic.studies.training.storage import TrainingState
from tests.command import REPOSITORY, mgp_here, mgp_json

sys.path.insert(0, str(REPOSITORY / "docs/examples"))
from families import FAMILIES

QUICK = {"portfolios": 2, "runs": 1, "test_runs": 2, "offspring": 60}
QUICKER = QUICK | {"explorers": 2, "shrinking": 1}
SAMPLES = Path(__file__).parent / "samples"


def ladder(name, *sizes):
    return [FAMILIES[name].problem(size) for size in sizes]


def untimed(data):
    return {key: value for key, value in data.items() if key != "cpu_seconds"}


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    out = tmp_path_factory.mktemp("training") / "largest.toml"
    effort = {"generations": 1, "portfolios": 6, "runs": 1, "test_runs": 6, "offspring": 1500}
    return mgp.train(ladder("largest", 2, 3, 4), seed=1, out=out, **effort), out


def test_it_learns_a_rule_on_a_typed_grammar_that_solves_a_larger_instance(trained):
    training, _ = trained
    assert training.improved
    assert [(each.problem, each.held_out) for each in training.gains] == [
        ("largest-2", False),
        ("largest-3", False),
        ("largest-4", True),
    ]
    last = training.gains[-1]
    assert 1 < last.low < training.gain == pytest.approx(last.before / last.after)
    assert max(each.without.gain for each in training.learned) > 3
    assert all(each.rule in str(training) for each in training.learned)
    (larger,) = ladder("largest", 6)
    assert mgp.evolve(larger, training.setup, seed=1, fitness_calls=300).solved
    assert not mgp.evolve(larger, seed=1, fitness_calls=300).solved


def test_its_files_give_the_same_runs_and_edits_to_them_take_effect(trained, tmp_path):
    training, out = trained
    out = shutil.copytree(out.parent, tmp_path / "moved") / out.name
    (problem,) = ladder("largest", 5)
    from_files, in_memory = (mgp.evolve(problem, setup, seed=2) for setup in (out, training.setup))
    assert (from_files.best, from_files.fitness_calls) == (in_memory.best, in_memory.fitness_calls)
    stock = lark.Lark(out.with_suffix(".lark").read_text())
    assert [stock.parse(name).data for name in training.portfolio] == list(training.portfolio)
    out.with_suffix(".rules").write_text("".join(f"{name} = rand1\n" for name in training.portfolio))
    assert not mgp.evolve(problem, out, seed=2, fitness_calls=from_files.fitness_calls_to_solution * 2).solved


def test_where_there_is_nothing_to_learn_it_returns_the_starting_set_up(tmp_path):
    def noise(size):
        def fitness(tree):
            return np.random.default_rng([size, *str(tree).encode()]).random()

        return mgp.CustomProblem("boolean", fitness, inputs=["a", "b", "c"], name=f"noise-{size}")

    out = tmp_path / "same.toml"
    training = mgp.train([noise(1), noise(2)], generations=1, out=out, **QUICK | {"test_runs": 4})
    assert (training.improved, training.gain, training.learned) == (False, 1.0, [])
    assert "the starting set-up is kept" in str(training)
    runs = [mgp.evolve(noise(3), setup, seed=1, fitness_calls=300) for setup in (None, out)]
    assert runs[0].best == runs[1].best
    assert [path.name for path in tmp_path.iterdir()] == ["same.toml"]


def test_it_improves_a_poor_boolean_set_up():
    seeds = ["cover(seek(bott1))", "subs(top(rand1), rand2)", "hoist(rand1)"]
    setup = mgp.configure(mgp.load_setup("default"), {"operators.seeds": seeds, "population": 10})
    effort = {"generations": 3, "portfolios": 6, "runs": 1, "test_runs": 8}
    training = mgp.train(["majority:7", "majority:8"], setup, goal="speed", cost="offspring", **effort)
    assert training.gain > 1.5
    result = mgp.evolve("majority:5", training.setup, seed=1)
    assert result.stop_reason == "solved"
    used = result.operators.query("trials > 0")
    assert set(used["population"]) == {"learned"}
    assert {text.partition("(")[0] for text in used["operator"]} <= set(training.portfolio)


def test_two_jobs_learn_what_one_does():
    runs = [
        mgp.train(["majority:3", "majority:4"], "gp", generations=1, jobs=jobs, **QUICKER) for jobs in (1, 2)
    ]
    assert untimed(runs[0].to_data()) == untimed(runs[1].to_data())


def test_resuming_gives_what_one_training_would(tmp_path):
    straight = mgp.train(["majority:3", "parity:3"], generations=2, out=tmp_path / "straight.toml", **QUICK)
    flags = [f"--{key.replace('_', '-')}={value}" for key, value in QUICK.items()]
    mgp_here("train", "majority:3", "parity:3", "--generations=1", "--out", tmp_path / "a.toml", *flags)
    assert untimed(mgp_json("resume", tmp_path / "a.toml.training", "--generations=2")) == untimed(
        straight.to_data()
    )
    runs = [
        mgp.evolve("majority:5", tmp_path / name, seed=1, generations=20)
        for name in ("a.toml", "straight.toml")
    ]
    assert runs[0].history["mean"].equals(runs[1].history["mean"])
    (tmp_path / "a.toml").write_text("edited")
    with pytest.raises(mgp.InputError, match="would overwrite"):
        mgp.resume_training(tmp_path / "a.toml.training")


def test_own_problems_are_passed_again_to_resume(tmp_path):
    problems = ladder("largest", 2, 3)
    mgp.train(problems, generations=0, folder=tmp_path, **QUICK)
    with pytest.raises(mgp.InputError, match="pass the same problems again"):
        mgp.resume_training(tmp_path)
    assert mgp.resume_training(tmp_path, problems, generations=1).generations == 1


def test_a_folder_of_the_first_version_opens_whole_and_goes_on(tmp_path):
    folder = shutil.copytree(SAMPLES / "training-1", tmp_path / "saved")
    opened = mgp.resume_training(folder)
    assert (opened.generations, len(opened.challenger.learned), opened.held_out.runs) == (1, 12, 2)
    state = TrainingState.load(folder)
    assert len(state.search.leaders) == 4
    state.plan = state.plan.replace(**QUICKER)
    state.save(folder)
    assert mgp.resume_training(folder, generations=2).generations == 2


def test_a_stored_screening_opens_with_its_result_and_goes_on(tmp_path):
    folder = shutil.copytree(SAMPLES / "training-4-screening", tmp_path / "saved")
    opened = mgp.resume_training(folder)
    weights = {each.rule: opened.challenger.portfolio[each.name] for each in opened.challenger.learned}
    assert weights == json.loads((SAMPLES / "training-4-screening/result.json").read_text())
    older = shutil.copytree(SAMPLES / "training-3", tmp_path / "older")
    assert mgp.resume_training(older, generations=2).generations == 2


def test_unsolved_problems_are_compared_by_the_error_that_they_reach():
    (gain,) = mgp.train(mgp.parity(3, functions="and,or"), grammar="mutation", generations=1, **QUICK).gains
    assert not gain.held_out
    assert gain.target >= 2  # no monotone formula does better


def test_refusals(tmp_path):
    (tmp_path / "taken.toml").write_text("mine")
    (tmp_path / "beside.rules").write_text("mine")
    mgp.train("parity:2", generations=0, folder=tmp_path / "used", **QUICK)
    for options, message in [
        ({"out": tmp_path / "taken.toml"}, "nothing is overwritten"),
        ({"out": tmp_path / "beside.toml"}, "beside.rules"),
        ({"folder": tmp_path / "used"}, "mgp resume"),
        ({"generatons": 3}, "generations"),
        ({"goal": "sped"}, "speed"),
        ({"cpu_limit": 0}, "cpu_limit"),
        ({"jobs": 0}, "jobs"),
    ]:
        with pytest.raises(mgp.InputError, match=message):
            mgp.train("parity:2", **options)
    assert [(tmp_path / name).read_text() for name in ("taken.toml", "beside.rules")] == ["mine", "mine"]


def test_a_training_in_which_nothing_raced_reports_no_comparison():
    report = str(mgp.train("parity:2", generations=0, **QUICK))
    assert "the starting set-up is kept" in report
    assert "Gain" not in report
