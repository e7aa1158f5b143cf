"""Programs have the values that cvc5 gives them, when compiled, when exported as Python, and when given to Z3."""

import json
import random
import re

import pytest

import mgp_logic as mgp
from tests import smt

TEXTS = ["", "a", "ab", "abab", "ba b", "7", "007", "-3", "12a", 'q"t', "\\u", "é\U0001f600b", " "]
NUMBERS = [0, 1, -1, 2, 3, -2, 5, 7, -7, 97, 2**31, -(2**40), 2**62]
ON_TEXTS = """
    (S String (s t "" "a" "\\u{e9}" (str.++ S S) (str.++ S S S) (str.at S I) (str.substr S I I) (str.replace S S S)
        (str.replace_all S S S) (str.from_int I) (str.from_code I) (ite B S S)))
    (I Int (n m (Constant Int) (str.len S) (str.indexof S S I) (str.to_int S) (str.to_code S) (+ I I) (- I I) (- I)
        (- I I I) (* I I) (div I I) (mod I I) (abs I) (ite B I I) (twice I)))
    (B Bool (true false (= S S) (= I I I) (= B B) (distinct I I I) (< I I) (<= I I I) (> I I) (>= I I) (str.< S S)
        (str.<= S S) (str.prefixof S S) (str.suffixof S S) (str.contains S S) (str.is_digit S)
        ((_ divisible 3) I) (not B) (and B B) (or B B B) (xor B B) (=> B B B)))
"""
BINARY = "bvand bvor bvxor bvnand bvnor bvxnor bvadd bvsub bvmul bvudiv bvurem bvsdiv bvsrem bvsmod bvshl bvlshr bvashr"
COMPARISONS = "= bvult bvule bvugt bvuge bvslt bvsle bvsgt bvsge"
TWICE = "(define-fun twice ((x Int)) Int (let ((y x) (x 1)) (let ((y (+ y y))) (* x y))))"


def task(parameters, sort, start, rules, constraint):
    return (
        f"{TWICE} (synth-fun f ({parameters}) {sort} ((Start {sort} ({start})) {rules})) "
        f"(constraint {constraint}) (check-synth)"
    )


def text_task(start):
    sort = {"S": "String", "I": "Int", "B": "Bool"}[start]
    call = '(f "" "" 0 0)'
    return task("(s String) (t String) (n Int) (m Int)", sort, start, ON_TEXTS, f"(= {call} {call})")


def bits_task(width):
    sort = f"(_ BitVec {width})"
    half = width // 2
    rules = f"""
        (V {sort} (x y (Constant {sort}) (bvnot V) (bvneg V) {" ".join(f"({each} V V)" for each in BINARY.split())}
            (ite B V V) ((_ rotate_left 3) V) ((_ rotate_right 70) V) ((_ sign_extend {width - half}) H)
            ((_ zero_extend {width - half}) H) (concat ((_ extract {width - half - 1} 0) V) H)
            ((_ repeat {width}) (bvcomp V V))))
        (H (_ BitVec {half}) (((_ extract {width - 1} {width - half}) V) (bvadd H H)))
        (B Bool ({" ".join(f"({each} V V)" for each in COMPARISONS.split())}))
    """
    call = f"(f (_ bv0 {width}) (_ bv1 {width}))"
    return task(f"(x {sort}) (y {sort})", sort, "V", rules, f"(= {call} {call})")


def as_smt(value, width=0):
    if isinstance(value, str):
        return '"' + "".join(f"\\u{{{ord(each):x}}}" for each in value) + '"'
    if isinstance(value, bool):
        return json.dumps(value)
    return f"(_ bv{value} {width})" if width else smt.written(str(value))


def check_against_cvc5(problem, draw_row, width=0):
    """Return the share of the values that were defined."""
    definitions = [TWICE]
    asked = []
    trees = problem.language.sample(250, seed=1, method="ramped", depth=(1, 3))
    language = problem.language
    functions = {
        each.symbol for each in language.productions if each.children and each.sort == language.start
    }
    assert functions <= {tree.symbol for tree in trees}
    for number, tree in enumerate(trees):
        rows = [draw_row() for _ in range(6)]
        definition = problem.format(tree)
        assert problem.format(problem.parse(definition)) == definition
        exported = {}
        exec(problem.to_python(tree), exported)
        definitions.append(definition.replace("define-fun f", f"define-fun f{number}"))
        for row, value in zip(rows, problem.run(tree, rows), strict=True):
            if value is not None:
                assert exported["f"](*row) == value, definition
                arguments = " ".join(as_smt(each, width) for each in row)
                asked.append(f"(get-value ((= (f{number} {arguments}) {as_smt(value, width)})))")
    replies = smt.replies(
        "\n".join(["(set-option :produce-models true) (set-logic ALL)", *definitions, "(check-sat)", *asked])
    )
    assert [
        claim for claim, reply in zip(asked, replies[1:], strict=True) if not reply.endswith(" true))")
    ] == []
    return len(asked) / (6 * len(trees))


@pytest.mark.parametrize("start", "SIB")
def test_strings_integers_and_booleans(start):
    draw = random.Random(start)
    problem = mgp.Synthesis(text_task(start))
    assert check_against_cvc5(problem, lambda: [*draw.choices(TEXTS, k=2), *draw.choices(NUMBERS, k=2)]) > 0.7


@pytest.mark.parametrize("width", [2, 5, 32, 64])
def test_bit_vectors(width):
    draw = random.Random(width)

    def word():
        special = [0, 1, 2, width - 1, width, -1, -2, 2 ** (width - 1), 2 ** (width - 1) - 1]
        return draw.choice([draw.getrandbits(width), draw.choice(special) % 2**width])

    assert check_against_cvc5(mgp.Synthesis(bits_task(width)), lambda: [word(), word()], width) == 1


@pytest.mark.parametrize(
    ("start", "body", "value"),
    [
        ("I", "(+ n n)", None),
        ("I", "(- (- n) n)", None),
        ("I", "(* n 2)", None),
        ("I", "(+ n (- n 1))", 2**63 - 1),
        ("I", "(str.to_int t)", None),
        ("I", '(str.to_int (str.++ t "a"))', -1),
        ("I", "(div 1 m)", None),
        ("I", "(mod 1 m)", None),
        ("I", "(ite (> m 0) (div 1 m) 5)", 5),
        ("I", "(ite (> (div 1 m) 0) 5 5)", None),
        ("B", "(and (> m 0) (> (div 1 m) 0))", False),
        ("B", "(and (>= m 0) (> (div 1 m) 0))", None),
        ("I", "(str.len (str.++ s s (str.++ s s)))", 400),
        ("I", "(str.len (str.++ s s (str.++ s s s)))", None),
    ],
)
def test_a_value_past_the_bounds_is_undefined_and_never_wrong(start, body, value):
    assert mgp.Synthesis(text_task(start)).run(body, [["a" * 100, "9" * 19, 2**62, 0]]) == [value]


def test_a_tree_with_an_undefined_result_is_invalid():
    problem = mgp.Synthesis(task("(n Int)", "Int", "n 0 (div Start Start)", "", "(= (f 0) 0)"))
    assert problem.error_of("n") == 0
    assert problem.error_of("(div n n)") == float("inf")


@pytest.mark.parametrize("text", [bits_task(5), text_task("B")], ids=["bits", "texts"])
def test_the_prover_reads_each_function_as_the_kernels_do(text):
    """Each task says that f has the kernels' values on some rows. It has a variable, so Z3 must agree."""
    source = mgp.Synthesis(text)
    draw = random.Random(1)
    width = 5 * ("BitVec" in text)
    for tree in source.language.sample(40, seed=2, method="full", depth=2):
        row = [*draw.choices(TEXTS, k=2), *draw.choices(NUMBERS, k=2)]
        if width:
            row = draw.choices(range(32), k=2)
        (value,) = source.run(tree, [row])
        if value is None or "replace_all" in str(tree):
            continue
        claim = f"(= (f {' '.join(as_smt(each, width) for each in row)}) {as_smt(value, width)})"
        stated = f"(declare-var v Bool) (constraint (or v {claim})) (check-synth)"
        problem = mgp.Synthesis(re.sub(r"\(constraint .*", lambda _, stated=stated: stated, text))
        assert problem.error_of(source.format(tree)) == 0, tree
