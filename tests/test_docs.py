"""Runs the manual: `python` blocks, the `$ mgp` lines of `console` blocks, and docs/examples/.

A block whose first line is a comment `file: NAME` is saved under that name instead. A training's report
must be what was printed.
"""

import re
import shlex
import subprocess
import sys

import pytest

import mgp_logic as mgp
from tests.command import REPOSITORY, environment, mgp_process

PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").rglob("*.md"))]
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)


def name_of(path):
    return str(path.relative_to(REPOSITORY))


@pytest.mark.parametrize(
    "page", [page for page in PAGES if re.search("```(python|console)", page.read_text())], ids=name_of
)
def test_examples_run(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "Agg")
    monkeypatch.syspath_prepend(REPOSITORY / "docs/examples")
    monkeypatch.syspath_prepend(tmp_path)
    namespace = {"__name__": "manual"}
    for language, text in BLOCK.findall(page.read_text()):
        if saved := re.match(r"(?:#|;|//) file: (\S+)\n", text):
            (tmp_path / saved[1]).write_text(text[saved.end() :])
        elif language == "python":
            exec(compile(text, name_of(page), "exec"), namespace)
        elif "Learned:" in text.splitlines():
            printed = capsys.readouterr().out.splitlines()
            assert [line for line in text.splitlines() if line not in printed and "CPU" not in line] == []
        elif language == "console":
            for line in re.findall(r"^\$ mgp (.*)", text.replace("\\\n", " "), re.MULTILINE):
                done = mgp_process(*shlex.split(line, comments=True), cwd=tmp_path)
                assert done.returncode == 0, f"{line}\n{done.stderr}"


def test_the_manual_builds_as_a_site_with_every_public_name(tmp_path):
    build = [sys.executable, "-m", "sphinx", "-W", "--keep-going", "-q", REPOSITORY / "docs", tmp_path]
    done = subprocess.run(build, env=environment(), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    page = (tmp_path / "reference/names.html").read_text()
    assert [name for name in mgp.__all__ if f'id="mgp_logic.{name}"' not in page] == []


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!https?:)([^)#\s]+)", BLOCK.sub("", page.read_text()))
    assert [link for link in links if not (page.parent / link).exists()] == []


@pytest.mark.parametrize("script", sorted((REPOSITORY / "docs/examples").glob("*.py")), ids=name_of)
def test_example_scripts_run(script, tmp_path):
    done = subprocess.run(
        [sys.executable, script], cwd=tmp_path, env=environment(), capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout
