"""Running the `mgp` command from tests."""

import contextlib
import gc
import io
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from mgp_logic.cli.main import main

REPOSITORY = Path(__file__).parent.parent
MGP = [sys.executable, "-m", "mgp_logic"]


def environment(**changes):
    return os.environ | {"PYTHONPATH": str(REPOSITORY)} | changes


def mgp_process(*arguments, cwd=None, **changes):
    command = [*MGP, *map(str, arguments)]
    return subprocess.run(
        command, capture_output=True, text=True, cwd=cwd, env=environment(**changes), timeout=300
    )


def mgp_here(*arguments):
    """Like `mgp_process`, but in this process and its working folder, which saves a second."""
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err), pytest.raises(SystemExit) as ended:
        main(list(map(str, arguments)))
    gc.unfreeze()
    return subprocess.CompletedProcess(arguments, ended.value.code, out.getvalue(), err.getvalue())


def mgp_json(*arguments, **options):
    done = mgp_process(*arguments, "--json", **options)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def mgp_refusal(*arguments, **options):
    """The one message of a command that must refuse its input."""
    done = mgp_process(*arguments, **options)
    assert (done.returncode, done.stdout) == (2, ""), done.stderr
    assert "Traceback" not in done.stderr
    assert done.stderr.count("mgp: error:") == 1
    return done.stderr


def untimed(data):
    return {key: value for key, value in data.items() if not key.startswith("cpu_")}
