"""A training goes on as if it had never stopped, wherever its folder is and whatever its problems are called."""

import json
import shutil

import pytest

import mgp_logic as mgp
from mgp_logic.evolution.storage import archives
from mgp_logic.studies.training import training as training_module
from tests.command import REPOSITORY, mgp_here, untimed

SUMS = '?start: e\n?e: "(" e "+" e ")" -> plus | "2" e -> double | "1" -> one'
QUICK = {"portfolios": 2, "runs": 1, "test_runs": 2, "offspring": 60}
FLAGS = [f"--{key.replace('_', '-')}={value}" for key, value in QUICK.items()]
PROGRAM = f"""
import mgp_logic as mgp
value = mgp.Interpreter({{"plus": int.__add__, "double": lambda part: 2 * part, "one": 1}})
def reach(target):
    return mgp.CustomProblem({SUMS!r}, lambda tree: abs(value(tree) - target), goal=0)
"""
value = mgp.Interpreter({"plus": int.__add__, "double": lambda part: 2 * part, "one": 1})


def reach(*targets):
    """They all have their grammar's name."""
    return [mgp.CustomProblem(SUMS, lambda tree, aim=aim: abs(value(tree) - aim), goal=0) for aim in targets]


@pytest.mark.parametrize("test", [None, (900, 950)])
def test_problems_without_names_keep_their_places(tmp_path, test):
    targets = (7, 19, 45, 130) if test else (7, 19, 45, 130, 333, 777)
    given = {"problems": reach(*targets), "test": test and reach(*test)}
    effort = QUICK | {"explorers": 2, "shrinking": 1, "solving": 5}
    straight = mgp.train(**given, generations=2, **effort)
    mgp.train(**given, generations=1, folder=tmp_path, **effort)
    resumed = mgp.resume_training(tmp_path, **given, generations=2)
    assert untimed(resumed.to_data()) == untimed(straight.to_data())


def test_a_larger_cpu_limit_gives_longer_runs(tmp_path):
    first = mgp.train(
        reach(7, 19),
        cpu_limit=100,
        generations=1,
        folder=tmp_path,
        **QUICK | {"offspring": None, "run_share": 1e-4},
    )
    resumed = mgp.resume_training(tmp_path, reach(7, 19), cpu_limit=300, generations=1)
    assert resumed.run_length == pytest.approx(3 * first.run_length)


def test_problems_in_another_order_or_number_are_refused(tmp_path):
    mgp.train(reach(7, 19, 45), generations=0, folder=tmp_path, **QUICK)
    with pytest.raises(mgp.InputError, match="what was problem 3 is now given as problem 1"):
        mgp.resume_training(tmp_path, reach(45, 19, 7))
    with pytest.raises(mgp.InputError, match=r"it has 3 called .* and 2 were given"):
        mgp.resume_training(tmp_path, reach(7, 19))


def test_the_command_resumes_a_training_of_programs_after_they_have_moved(tmp_path, monkeypatch):
    (tmp_path / "first").mkdir()
    (tmp_path / "first/sums.py").write_text(PROGRAM)
    monkeypatch.chdir(tmp_path / "first")
    sources = [f"sums.py:reach:{target}" for target in (7, 19, 45)]
    straight = mgp_here("train", *sources, *FLAGS, "--generations=2", "--out=straight.toml", "--json")
    mgp_here("train", *sources, *FLAGS, "--generations=1", "--out=a.toml")
    for again in ("resume", "a.toml.training"), ("train", *sources, "--out=a.toml"):
        assert "`mgp resume a.toml.training --problem sums.py`" in mgp_here(*again).stderr
    monkeypatch.chdir(tmp_path)
    (tmp_path / "first").rename("second")
    arguments = "second/a.toml.training", "--problem=second/sums.py", "--generations=2", "--jobs=2", "--json"
    resumed = mgp_here("resume", *arguments)
    assert untimed(json.loads(resumed.stdout)) == untimed(json.loads(straight.stdout))
    assert (tmp_path / "second/a.toml").read_text().replace("a.lark", "straight.lark").replace(
        "a.rules", "straight.rules"
    ) == (tmp_path / "second/straight.toml").read_text()


@pytest.mark.parametrize(
    ("copied", "folder", "written"),
    [
        (("project", "copy"), "copy/a.toml.training", "copy/a.toml"),
        (("project/a.toml.training", "project/spare"), "project/spare", "project/spare.toml"),
        (("project/a.toml.training", "elsewhere/kept"), "elsewhere/kept", "elsewhere/a.toml"),
    ],
)
def test_a_copy_never_writes_the_files_of_the_original(tmp_path, copied, folder, written):
    (tmp_path / "project").mkdir()
    out = tmp_path / "project/a.toml"
    mgp.train("parity:2", generations=0, out=out, folder=f"{out}.training", **QUICK)
    before = out.stat().st_ino, out.stat().st_mtime_ns
    shutil.copytree(*(tmp_path / each for each in copied))
    assert mgp.resume_training(tmp_path / folder).files == [tmp_path / written]
    assert (out.stat().st_ino, out.stat().st_mtime_ns) == before


def test_a_copy_that_is_named_like_the_original_s_set_up_is_refused(tmp_path):
    out = tmp_path / "a.toml"
    mgp.train("parity:2", generations=0, out=out, folder=f"{out}.training", **QUICK)
    with pytest.raises(mgp.InputError, match="give another name"):
        mgp.resume_training(shutil.copytree(f"{out}.training", tmp_path / "a.training"))


def test_an_edited_set_up_is_kept_and_the_new_one_goes_elsewhere(tmp_path):
    out = tmp_path / "a.toml"
    mgp.train("parity:2", generations=0, out=out, folder=tmp_path / "saved", **QUICK)
    out.write_text("# mine")
    assert "--out" in mgp_here("resume", tmp_path / "saved").stderr
    assert mgp_here("resume", tmp_path / "saved", "--out", tmp_path / "b.toml").returncode == 0
    assert (out.read_text(), mgp.evolve("parity:2", tmp_path / "b.toml", seed=1).solved) == ("# mine", True)


def test_a_full_disk_does_not_cost_the_result(tmp_path, monkeypatch):
    write_whole, written = archives.write_whole, []

    def once(path, content):
        if written:
            raise mgp.InputError("cannot write it (No space left on device)", path)
        written.append(write_whole(path, content))

    arguments = "majority:3", "majority:4", *FLAGS, "--generations=1", "--json"
    with monkeypatch.context() as full:
        full.setattr(archives, "write_whole", once)
        full.setattr(training_module, "write_whole", once)
        done = mgp_here("train", *arguments, "--out", tmp_path / "a.toml")
    assert (done.returncode, "it was not written" in done.stderr) == (2, True)
    resumed = mgp_here("resume", tmp_path / "a.toml.training", "--json")
    assert untimed(json.loads(done.stdout)) == untimed(json.loads(resumed.stdout))
    assert (tmp_path / "a.toml").exists()


def test_the_command_resumes_a_run_on_some_of_a_program_s_functions(tmp_path):
    (tmp_path / "sums.py").write_text(PROGRAM)
    source, flags = f"{tmp_path / 'sums.py'}:reach:99999", ("--functions", "plus", "--json")
    mgp_here("run", source, *flags, "--generations", 1, "--out", tmp_path / "saved")
    resumed = mgp_here("resume", tmp_path / "saved", "--problem", source, *flags, "--generations", 2)
    assert json.loads(resumed.stdout)["generations"] == 2


@pytest.mark.parametrize("sample", ["training-3-own", "training-4", "training-5", "training-6"])
def test_stored_trainings_of_own_problems_go_on(tmp_path, sample):
    folder = shutil.copytree(REPOSITORY / "tests/samples" / sample, tmp_path / "saved")
    problems = reach(7, 19, 45, 130, 333, 777)
    training = mgp.resume_training(folder, problems, generations=2)
    assert training.generations == 2
    state = training_module.TrainingState.load(folder, problems)
    assert state.problems[state.trained_count :] == [problems[2], problems[5]]
