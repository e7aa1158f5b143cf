"""Proof searches that earlier releases saved, and what a resumed search keeps."""

import json
import shutil

import pytest

import mgp_logic as mgp
from tests.command import REPOSITORY, mgp_here, untimed
from tests.test_proofs import metamath_accepts


def sample(name, tmp_path):
    return shutil.copytree(REPOSITORY / f"tests/samples/proof-checkpoint-{name}", tmp_path / "run")


def resumed(folder, **options):
    return mgp.Proofs(mgp.resume(folder, **options))


def test_a_search_saved_by_the_first_release_still_resumes(tmp_path):
    folder = sample("1", tmp_path)
    stored = resumed(folder)
    proofs = resumed(folder, generations=30)
    assert stored.run.generations < proofs.run.generations
    assert [outcome.proved for outcome in proofs] == [True, True]
    assert all(
        later.steps <= first.steps for first, later in zip(stored, proofs, strict=True) if first.proved
    )
    assert metamath_accepts(proofs.to_metamath(), tmp_path)


def test_a_search_from_before_restarts_keeps_its_proofs_and_countermodels(tmp_path):
    folder = sample("2-countermodel", tmp_path)
    for proofs in resumed(folder), resumed(folder, generations=21):
        assert [(outcome.status, outcome.steps) for outcome in proofs] == [
            ("proved", 5),
            ("unprovable", None),
        ]


def test_goals_keep_their_proofs_where_more_are_now_refuted(tmp_path):
    """The first release refuted only the first of the eight false goals, and searched for the others."""
    folder = sample("1-false-goals", tmp_path)
    proofs = resumed(folder)
    assert [outcome.status for outcome in proofs][1:9] == ["false"] * 8
    assert [proofs[name].proof.notation for name in ("first", "id", "lifted")] == ["1", "DD211", "D1DD211"]
    proofs = resumed(folder, generations=30)
    assert proofs.run.generations == 30
    assert proofs["id"].steps <= 5
    assert proofs["lifted"].steps <= 7
    assert metamath_accepts(proofs.to_metamath(), tmp_path)


def test_proofs_keep_their_assumptions_where_a_rule_is_now_derived(tmp_path):
    """It assumed `swap` and then `tollens`, without saying so. Its third rule has Lp and Np as variables."""
    folder = sample("2-assumed-rules", tmp_path)
    saved = ["D[swap][P4]", "DD[tollens][P2][P3]", "DD[tollens][P1]DD[tollens][P2][P3]"]
    assert [outcome.proof.notation for outcome in resumed(folder)] == saved
    proofs = resumed(folder, generations=9, stop="budget")
    assert [outcome.proof.notation for outcome in proofs] == saved
    assert "A -> B, ~B |- ~A" in set(proofs.operators["rule"])
    assert metamath_accepts(proofs.to_metamath(), tmp_path)


def test_a_search_in_a_logic_that_proves_everything_opens_and_proves_nothing(tmp_path):
    """Its rule `p |- NNp` was read with NNp as a variable."""
    folder = sample("2-trivial-logic", tmp_path)
    (goal,) = json.loads(mgp_here("resume", folder, "--json").stdout)["goals"]
    assert (goal["status"], goal["proved"], goal["proof"]) == ("trivial", False, "[R2]1")
    assert "rule2 is p |- NNp, read as A |- B" in mgp_here("resume", folder, "--generations", 3).stdout


def test_the_export_of_such_a_search_begins_by_saying_so(tmp_path):
    done = mgp_here("resume", sample("2-trivial-logic", tmp_path), "--export", tmp_path / "proofs.mm")
    assert done.returncode == 0
    text = (tmp_path / "proofs.mm").read_text()
    assert text.startswith("$( No proof counts: the logic proves every formula")
    assert metamath_accepts(text, tmp_path)


def test_a_resume_is_exact_with_a_connective_of_three_operands(tmp_path):
    options = {"axioms": ["CpCqp", "CCpCqrCCpqCpr", "p -> f(p, q, p)"], "seed": 1, "stop": "budget"}
    goals = ["q -> f(p -> p, q, p -> p)", "f(p, p, p)"]
    straight = mgp.prove(goals, generations=20, **options)
    assert [outcome.status for outcome in straight] == ["proved", "unprovable"]
    mgp.prove(goals, generations=18, out=tmp_path, **options)
    assert untimed(resumed(tmp_path, generations=20).to_data()) == untimed(straight.to_data())


def test_a_search_goes_on_only_with_its_own_problem(tmp_path):
    mgp.prove("p -> p", seed=1, generations=2, out=tmp_path)
    assert resumed(tmp_path, problem=mgp.proof_problem("Cpp")).proved
    with pytest.raises(mgp.InputError, match="saved with other goals or axioms"):
        mgp.resume(tmp_path, mgp.proof_problem("~~p -> p"))
