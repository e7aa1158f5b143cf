import os
import pty
import subprocess
import sys

import pytest
import sympy

import mgp_logic as mgp
from mgp_logic.cli.main import main
from tests.command import MGP, environment, mgp_json, mgp_process, mgp_refusal

HALF_ADDER = ".i 2\n.o 2\n.ilb a b\n.ob sum carry\n10 10\n01 10\n11 01\n.e\n"


def test_run_prints_the_promised_json(tmp_path):
    (tmp_path / "adder.pla").write_text(HALF_ADDER)
    data = mgp_json(
        "run", "adder.pla", "--setup", "edmonds", "--seed", 1, "--export", "adder.blif", cwd=tmp_path
    )
    assert (data["solved"], data["stop_reason"], data["seed"]) == (True, "solved", 1)
    assert data["offspring_to_solution"] <= data["offspring"]
    assert data["cpu_seconds"] > 0
    assert {"generations", "operators"} <= data.keys()
    a, b = sympy.symbols("a b")
    for name, expected in {"sum": a ^ b, "carry": a & b}.items():
        assert not sympy.satisfiable(mgp.parse_formula(data["formulas"][name]).to_sympy() ^ expected)
    assert ".outputs sum carry" in (tmp_path / "adder.blif").read_text()


def test_flags_reach_the_run():
    flags = "--setup edmonds --grammar edmonds_full --functions nand --selection tournament --population 37"
    data = mgp_json("run", "parity:6", *flags.split(), "--generations", 3)
    assert (data["solved"], data["offspring"], data["offspring_to_solution"]) == (False, 111, None)
    assert "|" not in data["formulas"]["y0"]
    assert any("rand1" in each["operator"] for each in data["operators"] if each["population"] == "operators")


def test_progress_shows_on_a_terminal_and_not_in_a_pipe():
    arguments = ["run", "parity:6", "--setup", "gp", "--time-limit", "0.3"]
    mgp_process(*arguments)
    assert mgp_process(*arguments).stderr == ""
    screen, terminal = pty.openpty()
    size = environment(COLUMNS="100", LINES="24", TQDM_NCOLS="100", TQDM_NROWS="24")
    subprocess.run([*MGP, *arguments], stdout=subprocess.DEVNULL, stderr=terminal, env=size, check=True)
    os.close(terminal)
    assert b"generations" in os.read(screen, 10_000)
    os.close(screen)


def test_help_loads_no_heavy_library():
    done = subprocess.run(
        [MGP[0], "-X", "importtime", *MGP[1:], "--help"], capture_output=True, text=True, env=environment()
    )
    assert "resume" in done.stdout
    assert not any(library in done.stderr for library in ("numpy", "numba", "lark", "networkx"))


def test_a_run_loads_no_library_that_it_does_not_use():
    command = [MGP[0], "-X", "importtime", *MGP[1:], "run", "parity:3"]
    done = subprocess.run(command, capture_output=True, text=True, env=environment(), check=True)
    assert not any(library in done.stderr for library in ("sympy", "pandas", "matplotlib", "scipy.stats"))


def test_bad_input_gets_one_message_and_status_2():
    assert "did you mean 'parity'" in mgp_refusal("run", "parit:4")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("run", "Missing argument"),
        ("rum parity:4", "No such command"),
        ("run parity", "give the number of inputs"),
        ("run parity:0", "1 to 16 inputs"),
        ("run parity:99999", "1 to 16 inputs"),
        ("run multiplexer:7", "3, 6 or 11"),
        ("run missing.pla", "missing.pla: cannot read it"),
        ("run notes.docx", "cannot tell its format"),
        ("run parity:4 --setpu gp", "--setup"),
        ("run parity:4 --setup edmunds", "did you mean 'edmonds'"),
        ("run parity:4 --setup gp --grammar edmonds", "no evolving operators"),
        ("run parity:4 --setup edmonds --grammar edmunds", "did you mean 'edmonds'"),
        ("run parity:4 --setup edmonds --grammar boolean", "cannot act on"),
        ("run parity:4 --functions and,nod", "unknown gate 'nod'"),
        ("run parity:4 --selection lexcase", "did you mean 'lexicase'"),
        ("run parity:4 --population 0", "size cannot be 0"),
        ("run parity:4 --population 1000000000", "size cannot be"),
        ("run parity:4 --generations -1", "generations cannot be -1"),
        ("run parity:4 --time-limit nan", "time_limit cannot be"),
        ("run parity:4 --stop never", "first"),
        ("run parity:4 --target y", "is not one"),
        ("run parity:4 --export f.pdf", ".blif"),
        ("run parity:4 --export missing/f.blif", "folder that exists"),
        ("run parity:4 --rules missing.rules", "missing.rules"),
    ],
)
def test_bad_flags(arguments, message, capsys, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["mgp", *arguments.split()])
    with pytest.raises(SystemExit) as exit:
        main()
    printed = capsys.readouterr()
    assert (exit.value.code, printed.out, printed.err.count("mgp: error:")) == (2, "", 1)
    assert message in printed.err
