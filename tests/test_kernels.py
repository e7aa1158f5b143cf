"""The kernel cache never serves stale code, and kernels are safe in threads."""

import importlib
import json
import os
import subprocess
import sys

import pytest

import mgp_logic as mgp
from mgp_logic.compiled.kernel import address_of, call, callback, kernel
from mgp_logic.operators import vocabulary
from mgp_logic.terms.store import Store
from mgp_logic.terms.term import Symbol
from tests.command import environment

CALLEE = """
from mgp_logic.compiled.kernel import inlined
from mgp_logic.compiled.struct import Struct

STEP = 1

class Inner(Struct):
    first: int
    second: int

class Outer(Struct):
    inner: Inner

@inlined
def advanced(outer: Outer) -> int:
    return outer.inner.second + STEP
"""
CALLER = """
from mgp_logic.compiled.kernel import kernel
from edited_callee import Inner, Outer, advanced

@kernel
def doubled(outer: Outer) -> int:
    return 2 * advanced(outer)

def answer():
    outer = Outer()
    outer.inner = Inner()
    outer.inner.first, outer.inner.second = 1000, 10
    return doubled(outer)
"""


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Write the two modules and import them afresh, over one cache."""
    monkeypatch.setenv("MGP_CACHE_DIR", str(tmp_path / "kernels"))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.syspath_prepend(tmp_path)

    def load(callee):
        for name, text in ("edited_callee", callee), ("edited_caller", CALLER):
            (tmp_path / f"{name}.py").write_text(text)
            sys.modules.pop(name, None)
        importlib.invalidate_caches()
        return importlib.import_module("edited_caller")

    return load


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("STEP = 1", "STEP = 2", 24),
        ("+ STEP", "- STEP", 18),
        ("first: int\n    second: int", "second: int\n    first: int", 22),
    ],
)
def test_an_edit_between_import_and_first_call_leaves_nothing_stale(load, tmp_path, old, new, expected):
    before = load(CALLEE)
    (tmp_path / "edited_callee.py").write_text(CALLEE.replace(old, new))
    assert before.answer() == 22
    assert load(CALLEE.replace(old, new)).answer() == expected
    assert load(CALLEE).answer() == 22


def test_only_changed_code_and_damaged_files_are_compiled_again(load, tmp_path):
    load(CALLEE).answer()
    commented = load("# A comment.\nUNUSED = 5\n" + CALLEE)
    assert (commented.answer(), bool(commented.doubled.stats.cache_misses)) == (22, False)
    for file in (tmp_path / "kernels").glob("edited*"):
        file.write_bytes(file.read_bytes()[:-9])
    again = load(CALLEE)
    assert (again.answer(), bool(again.doubled.stats.cache_misses)) == (22, True)


@callback
def _read_at(store: Store, index: int) -> int:
    return store.arities[index]


@kernel
def _read_by_address(address: int, store: Store, index: int) -> int:
    return call(address, (store, index))


@pytest.mark.skipif(not os.environ.get("NUMBA_BOUNDSCHECK"), reason="needs NUMBA_BOUNDSCHECK=1")
def test_bounds_checks_reach_a_structs_arrays_in_a_primitive(monkeypatch):
    faults = []
    monkeypatch.setattr(sys, "unraisablehook", lambda fault: faults.append(fault.exc_type))
    _read_by_address(address_of(_read_at), Store([Symbol("a", 0)]), 1)
    assert faults == [IndexError]


def test_a_family_that_is_defined_again_replaces_the_first(monkeypatch):
    # The shipped families register themselves on first use, and must outlast this test.
    mgp.apply_operator("bott1", "a", "b")
    monkeypatch.setattr(vocabulary, "_FAMILIES", dict(vocabulary._FAMILIES))
    for body, child in ("bott1", "a"), ("bott2", "b"):

        @vocabulary.family
        def primitives(rules, body=body):
            yield vocabulary.Primitive("chosen", 0, lambda _: vocabulary.Expansion((), mgp.Term(body)))

        assert str(mgp.apply_operator("chosen", "a", "b").child) == child


KEYS = """
import importlib, pathlib, mgp_logic
root = pathlib.Path(mgp_logic.__file__).parent
for file in sorted(file for file in root.rglob("*.py") if b"compiled.kernel import" in file.read_bytes()):
    module = importlib.import_module(".".join(file.relative_to(root.parent).with_suffix("").parts))
    for name, value in vars(module).items():
        if hasattr(type(value), "cache_key"):
            print(name, value.cache_key)
"""


def test_every_kernel_has_the_same_key_in_another_process(capsys):
    exec(KEYS, {})
    done = subprocess.run([sys.executable, "-c", KEYS], env=environment(), capture_output=True, text=True)
    assert done.stdout == capsys.readouterr().out != ""


THREADS = """
import json, sys
from concurrent.futures import ThreadPoolExecutor
import mgp_logic as mgp

sys.setswitchinterval(1e-5)
with ThreadPoolExecutor(4) as pool:
    runs = pool.map(lambda seed: mgp.evolve(mgp.parity(5), seed=seed, generations=12).formulas, range(4))
print(json.dumps(list(runs)))
"""


def test_four_threads_in_a_fresh_process_get_what_each_would_alone():
    alone = [mgp.evolve(mgp.parity(5), seed=seed, generations=12).formulas for seed in range(4)]
    done = subprocess.run([sys.executable, "-c", THREADS], env=environment(), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == alone
