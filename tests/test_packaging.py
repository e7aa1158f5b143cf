import json
import subprocess
import sys
import zipfile

import mgp_logic as mgp
from tests.command import REPOSITORY, environment


def test_a_wheel_built_from_the_sdist_runs_outside_the_checkout(tmp_path):
    build = [sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, REPOSITORY]
    subprocess.run(build, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    shipped = {file.name for file in (tmp_path / "site/mgp_logic/grammars").iterdir()}
    assert shipped == {file.name for file in (REPOSITORY / "grammars").iterdir()}
    command = [
        sys.executable,
        "-m",
        "mgp_logic",
        "run",
        "majority:3",
        "--setup",
        "edmonds",
        "--seed",
        "1",
        "--json",
    ]
    site = environment(PYTHONPATH=str(tmp_path / "site"))
    assert json.loads(subprocess.run(command, cwd=tmp_path, env=site, capture_output=True).stdout)["solved"]


def test_a_clone_needs_no_symlinks():
    folders = (REPOSITORY / name for name in ("mgp_logic", "grammars", "docs", "tests"))
    assert [path for folder in folders for path in folder.rglob("*") if path.is_symlink()] == []


def test_every_public_name_loads_and_is_documented():
    reference = (REPOSITORY / "docs/reference/api.md").read_text()
    for name in mgp.__all__:
        assert getattr(mgp, name) is not None
        assert f"`{name}" in reference, name
