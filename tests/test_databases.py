"""Metamath databases: checking them, and shortening their proofs. Metamath itself judges what is written."""

import json
import re
from pathlib import Path

import pytest

import mgp_logic as mgp
from tests.command import mgp_here
from tests.test_proofs import metamath_accepts

LOGIC = """$c ( ) -> wff |- $.
$v p q $.
wp $f wff p $.
wq $f wff q $.
wi $a wff ( p -> q ) $.
ax-k $a |- ( p -> ( q -> p ) ) $.
${
  minor $e |- p $.
  major $e |- ( p -> q ) $.
  ax-mp $a |- q $.
$}
"""
WEAKEN = """${
  weaken.1 $e |- p $.
  $( Add a hypothesis. $)
  weaken $p |- ( q -> p ) $= wp wq wp wi weaken.1 wp wq ax-k ax-mp $.
$}
"""
TWICE = """${
  twice.1 $e |- p $.
  $( Add it twice. $)
  twice $p |- ( q -> ( q -> p ) ) $=
    wq wp wi wq wq wp wi wi wp wq wp wi twice.1 wp wq ax-k ax-mp wq wp wi wq ax-k ax-mp $.
$}
"""
DATABASE = LOGIC + WEAKEN + TWICE
DISCOURAGED = DATABASE.replace("a hypothesis.", "a hypothesis. (New usage is\n discouraged.)")
FIXED = DATABASE.replace("it twice.", "it twice. (Proof modification is discouraged.)")
PUBLIC = Path("/usr/share/metamath/databases")


def saved(text, folder, name="logic.mm"):
    (folder / name).write_bytes(text.encode())
    return folder / name


def without_proofs(text):
    return re.sub(r"\$=.*?\$\.", "", text, flags=re.DOTALL)


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_shorter_proof_takes_the_place_of_the_old_and_nothing_else_changes(line_end, tmp_path):
    text = DATABASE.replace("\n", line_end)
    result = mgp.shorten(saved(text, tmp_path))
    assert [(each.name, each.given_steps, each.steps) for each in result] == [
        ("weaken", 3, 3),
        ("twice", 5, 3),
    ]
    result.export(tmp_path / "new.mm")
    written = (tmp_path / "new.mm").read_bytes().decode()
    assert written.startswith((LOGIC + WEAKEN).replace("\n", line_end))
    assert without_proofs(written) == without_proofs(text)
    assert re.search(r"\$=\s+\( (wi weaken|weaken wi) \) [A-Z]+ \$\.", written)
    assert written.count("\n") == written.count(line_end)
    assert metamath_accepts(written.replace(line_end, "\n"), tmp_path)


@pytest.mark.parametrize(
    "text",
    [
        LOGIC + TWICE + WEAKEN,
        LOGIC + "${ short.1 $e |- p $. ax-short $a |- ( q -> p ) $. $}\n" + TWICE,
        LOGIC + "ax-other $a |- ( p -> ( q -> p ) ) $.\n" + WEAKEN.replace("ax-k", "ax-other") + TWICE,
        DISCOURAGED,
        FIXED,
    ],
    ids=["later", "new axiom", "rests on a new axiom", "discouraged", "fixed"],
)
def test_what_may_not_be_used_or_changed_is_left_alone(text, tmp_path):
    assert mgp.shorten(saved(text, tmp_path)).to_listing() == text


def test_theorems_can_be_named_and_assertions_avoided(tmp_path):
    path = saved(DATABASE, tmp_path)
    assert [each.name for each in mgp.shorten(path, theorems="tw*")] == ["twice"]
    assert not mgp.shorten(path, avoid="weaken").shorter
    assert not mgp.shorten(path, avoid="ax-k").shorter
    with pytest.raises(mgp.InputError, match="twice"):
        mgp.shorten(path, theorems="twise")
    with pytest.raises(mgp.InputError, match="modification is discouraged"):
        mgp.shorten(saved(FIXED, tmp_path), theorems="twice")
    with pytest.raises(mgp.InputError, match="not for a Metamath database"):
        mgp.shorten(path, minimise="lines")


def test_a_line_that_stays_may_not_rest_on_what_is_avoided(tmp_path):
    other = "ax-other $a |- ( p -> p ) $.\n"
    theorem = (
        "long $p |- ( q -> ( p -> p ) ) $= wp wp wi wq wp wp wi wi wp ax-other wp wp wi wq ax-k ax-mp $."
    )
    path = saved(LOGIC + other + WEAKEN + theorem, tmp_path)
    assert mgp.shorten(path)["long"].is_shorter
    assert not mgp.shorten(path, avoid="ax-other").shorter


def test_an_included_file_lends_its_theorems(tmp_path):
    saved(LOGIC + WEAKEN, tmp_path, "base.mm")
    result = mgp.shorten(saved("$[ base.mm $]\n" + TWICE, tmp_path))
    assert [each.name for each in result.shorter] == ["twice"]
    assert result.to_listing().startswith("$[ base.mm $]\n")
    assert metamath_accepts(result.to_listing(), tmp_path)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("weaken.1 wp wq ax-k", "weaken.1 wq wp ax-k", "line 15: weaken"),
        ("weaken.1 wp wq ax-k", "twice.1 wp wq ax-k", "line 15: weaken"),
        ("|- ( q -> ( q -> p ) )", "|- ( q -> ( p -> p ) )", "twice"),
        ("wq $f wff q $.", "wq $f wff r $.", "line 4: the symbol r is not declared"),
        ("it twice. $)", "it twice.", "line 19: this comment is never closed"),
        (
            "  twice.1 $e",
            "  $d p q $. d $a |- ( p -> q ) $. bad $p |- ( p -> p ) $= wp wp d $. twice.1 $e",
            "bad",
        ),
    ],
)
def test_a_database_that_metamath_refuses_is_refused(old, new, message, tmp_path):
    text = DATABASE.replace(old, new)
    assert not metamath_accepts(text, tmp_path)
    done = mgp_here("check", saved(text, tmp_path))
    assert done.returncode == 2
    assert message in done.stderr


def test_the_command_checks_and_shortens(tmp_path):
    path = saved(DATABASE + "open $p |- ( p -> p ) $= ? $.\n", tmp_path)
    assert "not checked: open\nThe other 2 are right." in mgp_here("check", path).stdout
    said = mgp_here("shorten", path, "--export", tmp_path / "new.mm").stdout
    assert re.match(r"twice: 5 -> 3 steps, .*: \|- \( q -> \( q -> p \) \)\n\n1 of 2 shorter", said)
    again = json.loads(mgp_here("shorten", tmp_path / "new.mm", "--json").stdout)
    assert [goal["given_steps"] for goal in again["goals"]] == [3, 3]
    assert mgp_here("shorten", path, "--export", path).returncode == 2
    assert path.read_text().startswith(DATABASE)


@pytest.mark.skipif(not PUBLIC.is_dir(), reason="metamath-databases is not installed")
def test_a_public_database_gets_shorter_and_still_verifies(tmp_path):
    result = mgp.shorten(PUBLIC / "hol.mm", theorems="*", stop="stall", cpu_limit=2)
    assert result.shorter
    assert all(each.size <= each.given_size for each in result)
    assert without_proofs(result.to_listing()) == without_proofs((PUBLIC / "hol.mm").read_text())
    assert metamath_accepts(result.to_listing(), tmp_path)
