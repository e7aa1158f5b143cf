import contextlib
import itertools
import random
import re
import shutil
import subprocess

import numpy as np
import pytest
import sympy

import mgp_logic as mgp
from tests import reference

CLEAN = ".i 3\n.o 2\n.ilb a b c\n.ob f g\n.p 3\n1-0 10\n011 11\n00- 0-\n.e\n"
# Row r has a = bit 0 of r.
TABLES = ["01010010", "-000-010"]

needs_abc = pytest.mark.skipif(not shutil.which("berkeley-abc"), reason="needs Debian's berkeley-abc")


def load(tmp_path, text, suffix=".pla"):
    path = tmp_path / f"problem{suffix}"
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return mgp.load_problem(path)


def tables(problem):
    return ["".join(column) for column in np.where(problem.cares, np.where(problem.values, "1", "0"), "-").T]


def abc_says_equivalent(folder, one, other):
    printed = subprocess.run(
        ["berkeley-abc", "-q", f"cec {one} {other}"], cwd=folder, capture_output=True, text=True
    )
    return "Networks are equivalent" in printed.stdout


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", " \n\n"),
        CLEAN.replace(" ", "\t"),
        CLEAN.replace(" ", ","),
        CLEAN.replace("-", "2"),
        "Decoder, draft 2\n" + CLEAN,
        re.sub(r"\.\w+", lambda keyword: keyword[0].upper(), CLEAN),
        CLEAN.replace("011 11", "0 1 1|11# why").replace("0 10", "0 1~"),
        CLEAN.replace("011 11", "011\n11").replace("1-0 10", "1\n-0 1\n0"),
        CLEAN.replace("a b c", "a\n  b c"),
        CLEAN.replace(".p 3\n", "").replace(".e\n", "").replace(".i 3\n.o 2\n", "") + "110 10",
    ],
)
def test_a_pla_file_as_people_save_it(tmp_path, text):
    problem = load(tmp_path, text)
    assert (problem.inputs, problem.outputs, tables(problem)) == (("a", "b", "c"), ("f", "g"), TABLES)


@pytest.mark.parametrize(
    ("kind", "table"),
    [("f", "1000"), ("fd", "10-0"), ("fr", "10--"), ("fdr", "10--"), ("r", "1011"), ("dr", "10-1")],
)
def test_pla_types(tmp_path, kind, table):
    assert tables(load(tmp_path, f".i 2\n.o 1\n.type {kind}\n00 1\n10 0\n01 -\n")) == [table]


@pytest.mark.parametrize(("kind", "table"), [("fd", "-001"), ("fdr", "-0-1"), ("f", "1001")])
def test_a_dont_care_outweighs_a_listed_one(tmp_path, kind, table):
    assert tables(load(tmp_path, f".i 2\n.o 1\n.type {kind}\n11 1\n10 0\n00 1\n00 -\n.e\n")) == [table]


def test_an_unknown_keyword_is_passed_over_and_missing_names_are_supplied(tmp_path):
    with pytest.warns(UserWarning, match="line 4: the unknown keyword '.author'"):
        problem = load(tmp_path, CLEAN.replace(".ob f g", ".author N. N.\n.ob f"))
    assert (problem.outputs, tables(problem)) == (("f", "y1"), TABLES)


@pytest.mark.parametrize(
    ("text", "binary"),
    [
        ("0xE8\n0X96", "11101000\n10010110"),
        ("6996\n0110", "0110100110010110\n0000000100010000"),
        ("0x10", "00010000"),
        ("8", "1000"),
        ("80000000", "1" + "0" * 31),
    ],
)
def test_hexadecimal_truth_files(tmp_path, text, binary):
    assert tables(load(tmp_path, text, ".truth")) == [line[::-1] for line in binary.split()]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CLEAN.replace("011 11", "01 11"), "line 7: a cube has 3 input"),
        (CLEAN.replace("011 11", "0111 1"), "line 7: a cube has 3 input"),
        (CLEAN.replace("011", "0z1"), "line 7: .* is not a cube"),
        (CLEAN.replace("011", "0~1"), "line 7: an input is"),
        (CLEAN.replace(".i 3", ".i 17"), "line 1: .* 1 to 16 inputs"),
        (CLEAN.replace(".i 3", ".i three"), "line 1: expected one whole number"),
        (CLEAN.replace("a b c", "a b a"), "line 3: .ilb needs 3 different names"),
        (CLEAN.replace(".p 3", ".tpye fr"), "line 5: unknown keyword"),
        (CLEAN.replace("011 11", ".011 11"), "line 7: unknown keyword"),
        (CLEAN.replace("011 11", "011 1"), "line 7: a cube has 3 input"),
        (CLEAN.replace("f g", "f g h"), "line 4: .ob needs 2 different names"),
        (CLEAN.replace("00- 0-\n.e\n", ""), "line 5: .p promises 3 cubes"),
        (CLEAN + "111 11\n", "line 10: this cube comes after .e"),
        (".i 1\n.o 1\n.type fr\n1 1\n- 0\n", "line 5: .*both 0 and 1"),
        (".mv 3 2 4\n", "multiple-valued"),
        ("", "number of inputs is missing"),
        (CLEAN.encode("utf-16"), "not UTF-8"),
        pytest.param("\n" * 400_000, "more lines than the limit", id="many lines"),
        pytest.param("0" * 2_000_000, "line 1: it is longer than the limit", id="a long line"),
    ],
)
def test_a_bad_pla_file_names_the_line(tmp_path, text, message):
    with pytest.raises(mgp.InputError, match=rf"problem\.pla.*{message}"):
        load(tmp_path, text)


@pytest.mark.parametrize("text", ["0010\n1-00", "Two outputs\r\n\r\n0 0 1 0\r\n1,-,0,0 # second\r\n"])
def test_truth_files_end_with_row_zero(tmp_path, text):
    problem = load(tmp_path, text, ".TRUTH")
    assert tables(problem) == ["0100", "00-1"]
    assert problem.error_of("x0 & ~x1", "y0") == 0


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("011", "line 1"),
        ("0110\n01", "line 2"),
        ("01z0\n0110", "line 1"),
        ("0120", "line 1"),
        ("01101001\n01101901", "line 2: .*start each line with 0x"),
        ("\n", "no truth"),
    ],
)
def test_a_bad_truth_file_names_the_line(tmp_path, text, message):
    with pytest.raises(mgp.InputError, match=message):
        load(tmp_path, text, ".truth")


@pytest.mark.filterwarnings("ignore:.*unknown keyword")
@pytest.mark.parametrize(("suffix", "clean"), [(".pla", CLEAN), (".truth", "01101001\n0001-111\n")])
def test_mangled_files_are_read_or_refused(tmp_path, suffix, clean):
    rng, read = random.Random(0), 0
    pieces = [*"01-~2 \n.#|,;x\x00\u00b2", ".i", ".o", ".type fr", ".p", ".ilb", "99999999999"]
    for _ in range(400):
        text = clean
        for _ in range(rng.randint(1, 3)):
            place = rng.randrange(len(text))
            text = text[:place] + rng.choice(pieces) + text[place + rng.randrange(3) :]
        with contextlib.suppress(mgp.InputError):
            read += bool(load(tmp_path, text, suffix).outputs)
    assert 10 < read < 390


@needs_abc
def test_random_pla_files_are_read_as_abc_reads_them(tmp_path):
    rng = random.Random(2)
    for flag in "-x", "-x", "", "", "":
        cubes = ["".join(rng.choices("01--", k=5)) + " " + "".join(rng.choices("011", k=2)) for _ in range(6)]
        problem = load(tmp_path, "\n".join([".i 5", ".o 2", *cubes, ".e\n"]))
        command = f"read_pla problem.pla; strash; &get; &write_truths {flag} abc.truth"
        subprocess.run(["berkeley-abc", "-q", command], cwd=tmp_path, check=True, capture_output=True)
        assert tables(mgp.load_problem(tmp_path / "abc.truth")) == tables(problem)


def test_the_named_problems():
    for row, even, most in zip(mgp.parity(4).rows, mgp.parity(4).values, mgp.majority(4).values, strict=True):
        assert (even[0], most[0]) == (sum(row) in (0, 2, 4), sum(row) >= 3)
    problem = mgp.multiplexer(6, functions=["if"])
    assert reference.wrong_rows(problem.parse("if(x1, if(x0, x5, x4), if(x0, x3, x2))"), problem) == 0


def test_formulas_and_predicates_give_the_same_table():
    a, b, c = sympy.symbols("a b c")
    targets = (
        (a >> b) ^ sympy.Equivalent(b, c),
        "(a -> b) ^ (b <-> c)",
        lambda a, b, c: (b or not a) != (b == c),
    )
    assert len({(each.inputs, *tables(each)) for each in map(mgp.truth_table, targets)}) == 1
    assert tables(mgp.truth_table(lambda *bits: None if all(bits) else any(bits), 2)) == ["011-"]


@needs_abc
@pytest.mark.parametrize("suffix", [".blif", ".v"])
def test_abc_accepts_the_exports_and_rejects_a_wrong_one(tmp_path, suffix):
    header = ".i 4\n.o 3\n.ilb N lambda CWP+1<2> n0\n.ob n1 E copy\n"
    rows = itertools.product((0, 1), repeat=4)
    cubes = [f"{a}{b}{c}{d} {a ^ b ^ c}{int(a + b + d > 1)}{c}\n" for a, b, c, d in rows]
    problem = load(tmp_path, header + "".join(cubes))
    (tmp_path / "wrong.pla").write_text(header + "".join(cubes[:-1]))
    for functions in (["and", "or", "not"], ["nand", "nor", "xor", "if"]):
        result = mgp.evolve(problem.with_functions(functions), "gp", selection="lexicase", seed=1)
        result.export(tmp_path / f"found{suffix}")
        assert abc_says_equivalent(tmp_path, "problem.pla", f"found{suffix}")
        assert not abc_says_equivalent(tmp_path, "wrong.pla", f"found{suffix}")


@pytest.mark.parametrize(
    "name", ["N", "E", "lambda", "a b", "CWP+1<2>", "<script>", "=1+1", "true", "and", '"', "input"]
)
def test_awkward_names_stay_names(name):
    symbol, other = sympy.Symbol(name), sympy.Symbol("z")
    problem = mgp.truth_table(symbol & ~other)
    result = mgp.evolve(problem, "gp", seed=1)
    assert problem.inputs == (name, "z")
    assert not sympy.satisfiable(result.best.to_sympy() ^ (symbol & ~other))
    assert problem.error_of(result.formulas["y0"]) == 0
    assert f".inputs {name.replace(' ', '_')} z" in result.to_blif()
