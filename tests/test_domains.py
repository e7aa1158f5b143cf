"""The contract of a domain: the shipped ones keep it, and so can a package from outside."""

import json
import os
import subprocess
import sys
import tomllib

import numpy as np
import pytest

import mgp_logic as mgp
from tests.command import REPOSITORY, environment, mgp_here, mgp_json

EXAMPLE = REPOSITORY / "docs/examples/countdown"
sys.path.insert(0, str(EXAMPLE))
from mgp_countdown.game import Countdown, Scorer  # noqa: E402

GAME = "countdown:952:3,6,25,50"
X = np.linspace(1, 2, 30)
PROBLEMS = {
    "boolean": lambda: mgp.majority(5),
    "regression": lambda: mgp.table({"x": X, "y": np.exp(X) / (1 + X)}),
    "proof": lambda: mgp.proof_problem("~~p -> p"),
    "custom": lambda: mgp.CustomProblem("boolean", lambda tree: [tree.size % 7, tree.depth], inputs=["a"]),
    "programs": lambda: mgp.Synthesis(
        '(synth-fun f ((x String)) String) (constraint (= (f "ab cd") "cd")) (constraint (= (f "e f") "f"))'
        "(check-synth)"
    ),
    "countdown": lambda: mgp.load_problem(GAME),
}


@pytest.mark.parametrize("kind", PROBLEMS)
def test_each_domain_conforms(kind):
    problem = PROBLEMS[kind]()
    assert problem.kind == kind
    assert "resuming" in mgp.check_domain(problem)


def broken(score=Scorer.score, more=(), **members):
    scorer = type("Broken", (Scorer,), {"score": score, "known": None, **dict(more)})
    members |= {
        "domain": mgp.Domain(kind="broken"),
        "evaluator": lambda self, store, limits: scorer(self.target, store),
    }
    return type("Broken", (Countdown,), members)(952, [3, 6, 25])


def noisy(self, members, output):
    Scorer.score(self, members, output)
    members["fitness"] += np.random.default_rng().random(len(members))


def by_node_number(self, members, output):
    Scorer.score(self, members, output)
    members["fitness"] += members["root"] % 5


@pytest.mark.parametrize(
    ("make", "check"),
    [
        (lambda: broken(noisy), "repeats"),
        (lambda: broken(more={"counts_calls": True}), "calls"),
        (lambda: broken(by_node_number), "node numbers"),
        (lambda: broken(to_data=lambda self: ({"target": 1, "numbers": self.numbers}, {})), "resuming"),
        (lambda: broken(parse=lambda self, text: mgp.Term("n3")), "text"),
        (lambda: type("Sub", (Countdown,), {})(9, [2]), "record"),
    ],
)
def test_the_check_names_what_is_broken(make, check):
    with pytest.raises(mgp.ConformanceError, match=f"- {check}:"):
        mgp.check_domain(make())


def test_half_a_protocol_is_refused():
    with pytest.raises(mgp.InputError, match="add status"):
        mgp.evolve(broken(more={"progress": lambda self, output: (False, 0.0)}))


def test_a_noisy_evaluator_has_its_members_scored_again_and_its_calls_counted():
    options = {"seed": 1, "generations": 3, "stop": "budget", "population": 20}
    plain = mgp.evolve(broken(), **options)
    assert (
        mgp.evolve(broken(more={"is_noisy": True}), **options).fitness_calls == plain.fitness_calls + 3 * 20
    )


def test_a_missing_folder_of_setups_is_refused(tmp_path):
    with pytest.raises(mgp.InputError, match="no such folder"):
        mgp.Domain(kind="lost", setups=tmp_path / "setpus")


def test_a_misspelt_key_in_the_defaults_for_studies_is_refused(tmp_path):
    (tmp_path / "studies.toml").write_text("trainig_offspring = 5")
    domain = mgp.Domain(kind="misspelt", setups=tmp_path)
    problem = type("Misspelt", (Countdown,), {"domain": domain})(9, [2, 3])
    with pytest.raises(mgp.InputError, match=r"studies\.toml: .*trainig_offspring.*training_offspring"):
        mgp.census("mutation", problem=problem)


def test_the_example_uses_public_names_only():
    source = "".join(file.read_text() for file in EXAMPLE.rglob("*.py"))
    assert "from mgp_logic" not in source
    assert "mgp_logic." not in source


def test_an_outside_domain_works_with_every_command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        done = mgp_here(*arguments, "--json")
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    result = run("run", GAME, "--seed", 1, "--export", "game.sums")
    assert eval(result["formulas"]["sum"].replace("n", "")) == 952
    assert (tmp_path / "game.sums").read_text().endswith("= 952\n")
    assert "swap(rand1)" in [each["operator"] for each in result["operators"]]
    study = ["--setup", "default", "--setup", "gp", "--seeds", 2, "--generations", 2, "--jobs", 1]
    run("study", "--problem", GAME, *study, "--out", "study")
    assert len((tmp_path / "study/runs.csv").read_text().splitlines()) == 5
    (tmp_path / "swaps.lark").write_text('?start: op\n?op: "swap(" op ")" -> swap | "rand1" -> rand1\n')
    census = run("census", "swaps.lark", "--operators", 10, "--depth", 2, "--seed", 1)
    assert census["operators"] == census["propagation"] == 10  # two swaps undo each other
    effort = ["--generations", 1, "--portfolios", 2, "--runs", 1, "--test-runs", 2, "--offspring", 200]
    run("train", "countdown:52:3,6,25", GAME, "--out", "game.toml", *effort)
    assert run("run", GAME, "--setup", "game.toml", "--seed", 1)["solved"]


def test_an_installed_package_is_found_through_its_entry_point(tmp_path):
    points = tomllib.loads((EXAMPLE / "pyproject.toml").read_text())["project"]["entry-points"]
    ((group, named),) = points.items()
    (info := tmp_path / "mgp_countdown-1.0.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: mgp-countdown\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(f"[{group}]\ncountdown = {named['countdown']}\n")
    path = os.pathsep.join(map(str, (REPOSITORY, EXAMPLE, tmp_path)))
    mgp_json("run", GAME, "--seed", 1, "--generations", 1, "--out", "saved", cwd=tmp_path, PYTHONPATH=path)
    resumed = mgp_json("resume", "saved", "--generations", 3, cwd=tmp_path, PYTHONPATH=path)
    assert resumed["formulas"] == mgp.evolve(GAME, seed=1, generations=3).formulas


def test_a_run_loads_the_code_of_its_own_domain_only():
    program = "import sys, mgp_logic as mgp; mgp.evolve('parity:3', 'gp', generations=1); print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", program], env=environment(), capture_output=True, text=True)
    loaded = {
        name.split(".")[2] for name in done.stdout.split() if name.count(".") > 2 and ".domains." in name
    }
    assert loaded == {"boolean"}


def test_only_the_engine_reaches_into_the_parts_of_a_run():
    files = (REPOSITORY / "mgp_logic").rglob("*.py")
    outside = [file for file in files if "evolution" not in file.parts]
    assert len(outside) > 100
    assert [file.name for file in outside if "run.parts" in file.read_text()] == []
