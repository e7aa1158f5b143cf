"""Files of proofs: checking them, shortening them, and writing them back."""

import json
import re

import pytest

import mgp_logic as mgp
from mgp_logic.domains.proofs import jobs
from tests.command import REPOSITORY, mgp_here, untimed
from tests.test_proofs import metamath_accepts

LONG_IDENTITY = "DD2D1DD211DD211"
PRINCIPIA = f"""\
A list of proofs (the header may say anything)
------------------------------

((P -> P) v Q); ! *9.1 Padded (XY 25->23)
(~ (P -> P) -> Q); ! Result of proof
DD2DD2D13
1D1{LONG_IDENTITY}; ! 27 steps

(P -> (Q -> P))
; ! Frege's first
(P -> (Q -> P)); ! Result of proof
1; ! 1 step
"""
SUMMARY = f"""\
% A modal logic
    CpCqp = 1
    CCpCqrCCpqCpr = 2
    CLCpqCLpLq = 3
% Identity ; 15 steps
[0] Cpp = {LONG_IDENTITY}
[1] CLpLCqq = D3ND1[0]
"""


@pytest.mark.parametrize(
    ("text", "names", "kept"),
    [
        (PRINCIPIA, ["*9.1", "frege"], "(XY 25->23)"),
        (SUMMARY, ["[0]", "[1]"], "% Identity ; 5 steps\n[0] Cpp = DD21"),
        (f"id: {LONG_IDENTITY}  # padded\n\nD11\n", ["id", "proof3"], "  # padded\n\nD11\n"),
    ],
    ids=["pmproofs", "summary", "plain"],
)
def test_a_file_is_shortened_and_written_back_in_its_format(text, names, kept, tmp_path):
    (tmp_path / "old.txt").write_text(text)
    arguments = "shorten", tmp_path / "old.txt", "--seed", 1, "--generations", 6, "--json"
    goals = json.loads(mgp_here(*arguments, "--export", tmp_path / "new.txt").stdout)["goals"]
    assert [goal["name"] for goal in goals] == names
    assert goals[0]["steps"] < goals[0]["given_steps"]
    assert all(goal["steps"] <= goal["given_steps"] for goal in goals)
    assert kept in (tmp_path / "new.txt").read_text()
    checked = json.loads(
        mgp_here("check", tmp_path / "new.txt", "--json", "--export", tmp_path / "new.mm").stdout
    )
    assert [goal["proof"] for goal in checked["goals"]] == [goal["proof"] for goal in goals]
    assert metamath_accepts((tmp_path / "new.mm").read_text(), tmp_path)
    assert mgp_here(*arguments, "--export", tmp_path / "old.txt").returncode == 2


def test_published_files_also_give_their_goals_and_axioms(tmp_path):
    (tmp_path / "list.txt").write_text(PRINCIPIA)
    (tmp_path / "summary.txt").write_text(SUMMARY)
    assert [goal.name for goal in mgp.proof_problem(tmp_path / "list.txt").goals] == ["*9.1", "frege"]
    assert mgp.check_proof("N1", axioms=tmp_path / "summary.txt").theorem == "box(A -> (B -> A))"


def test_a_proof_too_long_to_search_comes_back_as_it_was():
    doubled = [f"[{at + 1}] Cpp = D[{at}][{at}]" for at in range(30)]
    proofs = mgp.check_proofs("\n".join(["Cpp = 1", "[0] Cpp = D11", *doubled]))
    assert (proofs[-1].steps, proofs[-1].lines) == (2**32 - 1, 32)
    text = "\n".join(
        ["CCppCpp = 1", "[0] CCppCpp = D11", *(line.replace("Cpp", "CCppCpp") for line in doubled)]
    )
    assert all(outcome.steps <= outcome.given.steps for outcome in mgp.shorten(text, seed=1, generations=0))


def test_distinct_lines_are_minimised_on_request(tmp_path):
    given = "DD2D1DD22D1DD2D131DD2D11DD2D131"
    options = {"minimise": "lines", "seed": 1}
    straight = mgp.shorten(given, generations=12, **options)
    assert straight[0].lines < straight[0].given.lines
    assert straight[0].lines == len(straight.proof.to_networkx())
    mgp.shorten(given, generations=5, out=tmp_path, **options)
    assert untimed(mgp.Proofs(mgp.resume(tmp_path, generations=12)).to_data()) == untimed(straight.to_data())


def test_check_says_what_a_proof_proves_or_where_it_fails(tmp_path):
    assert "proves A -> A; steps: 5, lines: 4" in mgp_here("check", "DD211").stdout
    assert "which is A -> A" in mgp_here("check", "DD211", "--goal", "p -> q").stderr
    for old, new, message in [
        (
            "DD2DD2D13\n",
            "DD2DD2D33\n",
            "line 4: *9.1: it fails at symbol 7, in D33, the rule mp does not apply",
        ),
        ("(~ (P -> P) -> Q);", "(P -> Q);", "line 4: *9.1: its stated result is wrong"),
        ("v Q)", "v Q", "line 4: cannot read the entry"),
    ]:
        (tmp_path / "list.txt").write_text(PRINCIPIA.replace(old, new))
        done = mgp_here("check", tmp_path / "list.txt")
        assert done.returncode == 2
        assert message in done.stderr


def test_a_second_job_passes_its_proofs_to_the_first():
    def hold_back(run):
        """The first job makes no children, so whatever it learns comes from the second."""
        for edge in run.edges:
            edge.share = 0

    proofs = mgp.Proofs(
        mgp.evolve(mgp.proof_problem("~~p -> p"), jobs=2, stop="first", time_limit=100, callback=hold_back)
    )
    assert proofs.proved
    assert proofs.detachments > 100


def test_news_carries_every_proof_though_equal_steps_are_different_nodes():
    goals = ["~~p -> p", "p -> ~~p", "(p -> q) -> (~q -> ~p)", "(~p -> p) -> p", "~p -> (p -> q)"]
    problem, runs = mgp.proof_problem(goals), []
    sent = mgp.evolve(problem, seed=1, generations=25, stop="budget", callback=runs.append)
    news = jobs.Job(1, 2).news(runs[-1])
    received = mgp.evolve(problem, seed=2, generations=0, callback=lambda run: jobs.Job(0, 2).take(news, run))
    assert sent.solved
    notations = [[each.proof.notation for each in mgp.Proofs(result)] for result in (sent, received)]
    assert notations[0] == notations[1]


def test_the_last_line_counts_what_the_command_was_asked_for(tmp_path):
    (tmp_path / "goals.txt").write_text("p -> p\np -> q\n")
    (tmp_path / "list.txt").write_text(PRINCIPIA)
    assert "\n1 of 2 proved;" in mgp_here("prove", tmp_path / "goals.txt", "--generations", 5).stdout
    assert " shorter;" in mgp_here("shorten", tmp_path / "list.txt", "--generations", 1).stdout


@pytest.mark.parametrize(
    "path", sorted((REPOSITORY / "docs/benchmarks/records").glob("*.txt")), ids=lambda path: path.stem
)
def test_the_published_records_replay_at_the_lengths_that_they_claim(path, tmp_path):
    claims = [(int(old), int(new)) for old, new in re.findall(r"\((\d+)->(\d+)\)", path.read_text())]
    assert mgp_here("check", path, "--export", tmp_path / "records.mm").returncode == 0
    assert [proof.steps for proof in mgp.check_proofs(path)] == [new for _, new in claims]
    assert all(new < old for old, new in claims)
    assert metamath_accepts((tmp_path / "records.mm").read_text(), tmp_path)


@pytest.mark.parametrize(
    "asked",
    [
        ["p -> p", "--hints", "p -> q -> p"],
        ["A -> B, C, ~B |- ~A"],
        ["A -> B |- A -> C", "--premises", "premises.txt"],
        ["[]p -> <>p", "--axioms", REPOSITORY / "docs/benchmarks/records/s5.txt"],
    ],
    ids=["hint", "rule", "rule with more premises", "diamond"],
)
def test_what_prove_exports_is_read_back(asked, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "premises.txt").write_text("B -> C")
    found = tmp_path / "found.txt"
    shorter = tmp_path / "shorter.txt"
    logic = [] if "--hints" in asked else asked[1:]
    assert mgp_here("prove", *asked, "--stop", "first", "--seed", 1, "--export", found).returncode == 0
    assert mgp_here("shorten", found, *logic, "--generations", 2, "--export", shorter).returncode == 0
    assert mgp_here("check", shorter, *logic).returncode == 0


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("goal1: false when p = true, q = false\n", "there is no proof in it"),
        ("goal1: no proof found\n", "there is no proof in it"),
        ("name\tformula\nid\tp -> p\nem\tp | ~p\n", "it holds formulas"),
        ("cnf(a, axiom,\n  is_a_theorem(implies(X, X))).\n", "it holds formulas"),
    ],
)
def test_a_file_without_proofs_is_called_that(text, message, tmp_path):
    (tmp_path / "file.txt").write_text(text)
    with pytest.raises(mgp.InputError, match=message):
        mgp.check_proofs(tmp_path / "file.txt")


@pytest.mark.parametrize(
    "text",
    [
        "(P -> P); ! id\n(P -> P); ! Result of proof\nDD211; ! 3 steps\n",
        "CpCqp = 1\nCCpCqrCCpqCpr = 2\n% Identity ; 3 steps\n[0] Cpp = DD211\n",
        "id: proved in 3 steps: DD211\n",
    ],
)
def test_a_wrong_count_of_steps_is_pointed_out(text, tmp_path):
    (tmp_path / "list.txt").write_text(text)
    with pytest.warns(UserWarning, match=r"list.txt, line \d: .* has 5 steps, not the 3"):
        mgp.check_proofs(tmp_path / "list.txt")
