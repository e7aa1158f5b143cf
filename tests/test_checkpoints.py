import errno
import itertools
import json
import os
import random
import shutil
import signal
import subprocess
import time

import networkx as nx
import numpy as np
import pytest

import mgp_logic as mgp
from mgp_logic.evolution.storage import checkpoints
from mgp_logic.evolution.storage.loading import load_run
from tests.command import MGP, REPOSITORY, environment, mgp_json, mgp_process, mgp_refusal, untimed

SETUPS = ["gp", "edmonds", "edmonds-gp", "stacked", "reflexive", "default"]


def assert_same(one, other):
    assert untimed(one.to_data()) == untimed(other.to_data())
    assert one.history.drop(columns="cpu_seconds").equals(other.history.drop(columns="cpu_seconds"))
    assert one.edge_history.equals(other.edge_history)


@pytest.mark.parametrize("setup", SETUPS)
@pytest.mark.parametrize("pause", [0, 7, 10])
def test_a_resumed_run_equals_a_straight_one(tmp_path, setup, pause):
    rows = mgp.parity(5).rows
    problem = mgp.TruthTable(rows, np.c_[rows.sum(axis=1) % 2, rows.sum(axis=1) > 2])
    options = {"seed": 4, "population": 120, "stop": "budget"}
    mgp.evolve(problem, setup, generations=pause, out=tmp_path, **options)
    assert_same(mgp.resume(tmp_path, generations=20), mgp.evolve(problem, setup, generations=20, **options))


def test_the_folder_opens_after_its_sources_are_gone(tmp_path):
    sources = tmp_path / "sources"
    sources.mkdir()
    (sources / "f.truth").write_text("0110100110010110\n")
    mgp.Language.load("edmonds_full").without("down1").save(sources / "g.lark")
    run = ["run", sources / "f.truth", "--setup", "edmonds", "--grammar", sources / "g.lark", "--seed", 2]
    straight = mgp_json(*run, "--generations", 12)
    mgp_json(*run, "--generations", 5, "--out", tmp_path / "out")
    shutil.rmtree(sources)
    (tmp_path / "out").rename(tmp_path / "moved")
    assert untimed(mgp_json("resume", tmp_path / "moved", "--generations", 12)) == untimed(straight)


def test_a_saved_run_is_never_overwritten(tmp_path):
    mgp.evolve(mgp.parity(3), "gp", generations=1, out=tmp_path)
    saved = (tmp_path / checkpoints.FILE).read_bytes()
    assert "mgp resume" in mgp_refusal("run", "parity:4", "--setup", "gp", "--out", tmp_path)
    assert (tmp_path / checkpoints.FILE).read_bytes() == saved


def test_a_folder_in_use_is_refused(tmp_path):
    messages = []
    mgp.evolve(
        mgp.parity(4), "gp", generations=0, out=tmp_path,
        callback=lambda _: messages.append(mgp_refusal("resume", tmp_path)),
    )  # fmt: skip
    assert "another process" in messages[0]


def test_python_code_is_passed_again(tmp_path):
    def graph():
        base = mgp.Population(
            "base", mgp.parity(4), size=50, selection=lambda f, n, rng: rng.integers(len(f), size=n)
        )
        return nx.DiGraph([(mgp.FixedOperators("fixed", "subs(rand1, rand2)"), base)])

    mgp.evolve(graph(), seed=1, generations=3, out=tmp_path)
    with pytest.raises(mgp.InputError, match="pass the graph again"):
        mgp.resume(tmp_path, generations=6)
    assert_same(mgp.resume(tmp_path, graph(), generations=6), mgp.evolve(graph(), seed=1, generations=6))


def test_another_problem_cannot_take_over_a_run(tmp_path):
    mgp.evolve(mgp.parity(4), "gp", generations=1, out=tmp_path)
    with pytest.raises(mgp.InputError, match="another problem"):
        mgp.resume(tmp_path, mgp.majority(4))


def test_damage_is_reported_or_harmless(tmp_path):
    whole = mgp.evolve(mgp.parity(4), "gp", seed=1, population=20, generations=2, out=tmp_path)
    saved, rng, refused = (tmp_path / checkpoints.FILE).read_bytes(), random.Random(1), 0
    for _ in range(60):
        place = rng.randrange(len(saved))
        rest = saved[place + 1 :] if rng.random() < 0.8 else b""
        (tmp_path / checkpoints.FILE).write_bytes(saved[:place] + bytes([saved[place] ^ 4]) + rest)
        try:
            assert_same(mgp.resume(tmp_path), whole)
        except mgp.InputError:
            refused += 1
    assert refused > 30
    assert "no checkpoint" in mgp_refusal("resume", tmp_path / "elsewhere")


def test_a_full_disk_costs_neither_the_run_nor_the_last_checkpoint(tmp_path, monkeypatch, caplog):
    def no_space(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    options = {"seed": 3, "stop": "budget", "population": 60}
    straight = mgp.evolve(mgp.parity(4), "edmonds", generations=9, **options)
    mgp.evolve(mgp.parity(4), "edmonds", generations=4, out=tmp_path, **options)
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", no_space)
        assert_same(mgp.resume(tmp_path, generations=9), straight)
    assert "No space left" in caplog.text
    assert mgp.resume(tmp_path).generations == 4
    assert_same(mgp.resume(tmp_path, generations=9), straight)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_fifty_kills_lose_nothing(tmp_path):
    # Forked children start at once, and they save after every generation, so most kills land in a save.
    script = """
import os, random, signal, sys, time
import mgp_logic as mgp
from mgp_logic.evolution.storage import checkpoints

checkpoints.Checkpoints.__call__ = lambda self, run: checkpoints.save_run(run, self.folder / checkpoints.FILE)
mgp.evolve(mgp.parity(5), "stacked", seed=5, population=80, stop="budget", generations=3, out=sys.argv[1])
rng = random.Random(0)
for _ in range(50):
    reader, writer = os.pipe()
    if not (child := os.fork()):
        mgp.resume(sys.argv[1], generations=10**6, callback=lambda _: os.write(writer, b".") < 0)
    os.close(writer)
    assert os.read(reader, 1)
    time.sleep(rng.uniform(0, 0.03))
    os.kill(child, signal.SIGKILL)
    assert os.waitpid(child, 0)[1] == signal.SIGKILL
"""
    subprocess.run([MGP[0], "-c", script, tmp_path], env=environment(), check=True, timeout=300)
    total = load_run(tmp_path / checkpoints.FILE).generation + 5
    assert total > 55
    straight = mgp.evolve(mgp.parity(5), "stacked", seed=5, population=80, stop="budget", generations=total)
    assert_same(mgp.resume(tmp_path, generations=total), straight)
    assert not list(tmp_path.glob("*.part"))


def test_ctrl_c_returns_the_best_so_far_and_saves_it(tmp_path):
    arguments = ["run", "parity:7", "--setup", "gp", "--seed", "1", "--generations", "100000000"]
    process = subprocess.Popen(
        [*MGP, *arguments, "--out", tmp_path], stdout=subprocess.PIPE, env=environment()
    )
    try:
        file = tmp_path / checkpoints.FILE
        while process.poll() is None and not (file.exists() and load_run(file).generation > 0):
            time.sleep(0.1)
        process.send_signal(signal.SIGINT)
        printed = process.communicate(timeout=60)[0].decode()
    finally:
        process.kill()
    assert process.returncode == 0
    assert "y0 = " in printed
    assert "stopped: interrupted" in printed
    assert f"\n{load_run(file).generation:,} generations" in printed


def test_a_damaged_compile_cache_is_rebuilt(tmp_path):
    script = "import mgp_logic as mgp; print(mgp.majority(7).error_of('x0 & x1'))"

    def run():
        command = [MGP[0], "-c", script]
        return subprocess.run(
            command, env=environment(MGP_CACHE_DIR=str(tmp_path)), capture_output=True, text=True
        )

    cold, warm = run(), run()
    # The caller of this kernel stays intact, and must not be linked to a symbol that has gone.
    for file in tmp_path.glob("*.value_of.*"):
        content = file.read_bytes()
        file.write_bytes(content[:200] + bytes(300) + content[500:])
    damaged, mended = run(), run()
    assert len({each.stdout for each in (cold, warm, damaged, mended)} - {""}) == 1
    assert ["compiling" in each.stderr for each in (cold, warm, damaged, mended)] == [
        True,
        False,
        True,
        False,
    ]


@pytest.mark.parametrize(
    "sample", sorted((REPOSITORY / "tests/samples").glob("checkpoint-*")), ids=lambda p: p.name
)
def test_stored_checkpoints_open_whole(tmp_path, sample):
    folder = shutil.copytree(sample, tmp_path / "run")
    stored = json.loads((folder / "result.json").read_text())
    opened = mgp.resume(folder).to_data()
    assert all(opened[key] == stored[key] for key in ("formulas", "generations", "offspring", "seed"))
    # Processors differ in the last digit of a sine or a power.
    assert opened["errors"] == pytest.approx(stored["errors"], rel=1e-12, abs=0)
    # Equivalent operators share a row now, which counts them all.
    assert {each["operator"] for each in opened["operators"]} <= {
        each["operator"] for each in stored["operators"]
    }
    assert sum(each["variants"] for each in opened["operators"]) == len(stored["operators"])
    assert sum(each["trials"] for each in opened["operators"]) == sum(
        each["trials"] for each in stored["operators"]
    )
    assert mgp_process("resume", folder, "--generations", stored["generations"] + 2).returncode == 0


class Inverted(mgp.TruthTable):
    """Its scores differ from those of the class that it comes from."""

    offset = 0.0

    def evaluator(self, store, limits):
        evaluator = super().evaluator(store, limits)
        score = evaluator.score

        def shifted(members, output):
            score(members, output)
            members["error"] += self.offset

        evaluator.score = shifted
        return evaluator


def test_a_subclass_never_resumes_as_its_base_or_with_old_scores(tmp_path):
    problem = mgp.parity(5)
    problem.__class__ = Inverted
    first = mgp.evolve(problem, "gp", seed=1, generations=2, out=tmp_path)
    with pytest.raises(mgp.InputError, match="pass it again"):
        mgp.resume(tmp_path)
    problem.offset = 100.0
    assert [*mgp.resume(tmp_path, problem).errors.values()] == [
        error + 100 for error in first.errors.values()
    ]


@pytest.mark.parametrize("limit", [3.3, 7.7])
def test_a_run_that_time_cuts_within_a_generation_replays_and_resumes(tmp_path, monkeypatch, limit):
    rows = np.random.default_rng(0).integers(0, 2, (8, 64))
    (tmp_path / "wide.truth").write_text("\n".join("".join(map(str, row)) for row in rows))
    # Each look at the clock takes a fifth of a second, so every generation is a slow one.
    ticks = itertools.count()
    monkeypatch.setattr("mgp_logic.evolution.loop.run.search_clocks", lambda: (next(ticks) / 5, 0.0))
    options = {"setup": "gp", "population": 30, "seed": 1}
    cut = mgp.evolve(tmp_path / "wide.truth", time_limit=limit, out=tmp_path / "run", **options)
    replayed = mgp.evolve(tmp_path / "wide.truth", generations=cut.generations, **options)
    assert (cut.stop_reason, cut.formulas, cut.offspring) == (
        "time_limit",
        replayed.formulas,
        replayed.offspring,
    )
    resumed = mgp.resume(tmp_path / "run", time_limit=0.1)
    assert (resumed.generations, resumed.formulas) == (cut.generations, cut.formulas)


def test_a_run_that_ends_in_its_first_generation_opens_with_its_seeds(tmp_path):
    settings = {"base.seeds": [mgp.parse_formula("x0 & x1")]}
    mgp.evolve("parity:4", "gp", seed=1, settings=settings, fitness_calls=5, out=tmp_path)
    expected = mgp.evolve("parity:4", "gp", seed=1, settings=settings, generations=2)
    assert untimed(mgp.resume(tmp_path, generations=2).to_data()) == untimed(expected.to_data())
