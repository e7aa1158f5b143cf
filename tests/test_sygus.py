"""SyGuS tasks, from their files to answers that cvc5 accepts."""

import json
import random
import sys
from pathlib import Path

import pytest

import mgp_logic as mgp
from tests import smt
from tests.command import mgp_here

STRINGS_1 = """
; Version 1, with its own spellings, and a known solution at the end.
(set-logic SLIA)
(synth-fun f ((name String)) String
    ((Start String (text))
     (text String (name " " "." (str.++ text text) (str.substr text number number) (str.at text number)
        (int.to.str number)))
     (number Int (0 1 -1 (+ number number) (str.len text) (str.indexof text text number)))))
(declare-var name String)
(constraint (= (f "Ada Lovelace") "A.Lovelace"))
(constraint (= "G.Hopper" (f "Grace Hopper")))
(constraint (= (f "Émilie du Châtelet") "É.du Châtelet"))
(check-synth)
(define-fun f_1 ((name String)) String name)
"""
MAXIMUM = """
(set-logic LIA)
(synth-fun |max of| ((x Int) (y Int) (z Int)) Int)
(declare-var a Int) (declare-var b Int) (declare-var c Int)
(constraint (let ((m (|max of| a b c))) (and (>= m a) (>= m b) (>= m c) (or (= m a) (= m b) (= m c)))))
(check-synth)
"""
RARE_CASE = """
(set-logic LIA)
(synth-fun f ((x Int)) Int ((I Int) (B Bool)) ((I Int (x (Constant Int) (+ I I) (ite B I I))) (B Bool ((= I I)))))
(declare-var x Int)
(constraint (= (f x) (ite (= (+ x x) (+ 54000 642)) 0 x)))
(check-synth)
"""
LOWEST_BIT = """
(set-logic BV)
(define-sort Word () (_ BitVec 16))
(define-fun half ((x Word)) Word (bvlshr x #x0001))
(synth-fun f ((x Word)) Word ((W Word)) ((W Word ((Variable Word) (half W) (bvand W W) (bvadd (bvnot W) #x0001)))))
(declare-var x Word)
(constraint (= (f x) (half (bvxor x (bvand x (bvsub x (_ bv1 16)))))))
(check-synth)
"""
TWO_CALLS = """
(set-logic LIA)
(synth-fun f ((x Int) (y Int)) Int ((I Int)) ((I Int (x y 1 (+ I I) (- I I)))))
(declare-var a Int) (declare-var b Int)
(assume (> a 0))
(constraint (= (f a b) (f b a)))
(constraint (= (f (f a 0) 0) (+ a 2)))
(check-synth)
"""
SAFE_DIVISION = """
(set-logic NIA)
(synth-fun f ((x Int) (y Int)) Int ((I Int) (B Bool)) ((I Int (x y 0 (div I I) (ite B I I))) (B Bool ((= I I)))))
(declare-var x Int) (declare-var y Int)
(constraint (=> (distinct y 0) (= (f x y) (div x y))))
(constraint (=> (= y 0) (= (f x y) x)))
(check-synth)
"""
TEXT_LAW = """
(set-logic SLIA)
(synth-fun f ((s String)) String)
(declare-var s String)
(constraint (= (str.++ (f s) "!") (str.++ "<" s "!")))
(check-synth)
"""
LAYERS = """
(set-logic BV)
(synth-fun f ((a Bool) (b Bool) (c Bool)) Bool ((Top Bool) (Middle Bool) (Low Bool))
    ((Top Bool ((and Middle Middle) (xor Middle Middle)))
     (Middle Bool ((not Low) (or Low Low) c))
     (Low Bool (a b))))
(declare-var a Bool) (declare-var b Bool) (declare-var c Bool)
(constraint (= (f a b c) (= c (and (not a) (not b)))))
(check-synth)
"""
OFFSET = """
(set-logic LIA)
(synth-fun f ((x Int)) Int ((I Int)) ((I Int (x (Constant Int) (+ I I)))))
(constraint (= (f 1) (- 98764)))
(constraint (= (f (- 5)) (- 98770)))
(check-synth)
"""
TASKS = {
    name: text
    for name, text in globals().items()
    if name.isupper() and isinstance(text, str) and "synth-fun" in text
}


def by_cases(count):
    """Examples of a function of 64 bits that has three cases, under a test that is a defined function."""
    draw = random.Random(count)
    word = "(_ BitVec 64)"
    lines = [
        f"(define-fun right ((x {word})) {word} (bvlshr x (_ bv3 64)))",
        f"(define-fun pick ((a {word}) (test {word}) (b {word})) {word} (ite (= test (_ bv1 64)) a b))",
        f"(synth-fun f ((x {word})) {word} ((W {word}))",
        f"((W {word} (x (_ bv1 64) (right W) (bvnot W) (bvand W W) (bvadd W W) (pick W W W)))))",
    ]
    for number in (draw.getrandbits(64) for _ in range(count)):
        result = number >> 3 if number & 1 else (2 * number if number & 8 else ~number) % 2**64
        lines.append(f"(constraint (= (f #x{number:016x}) #x{result:016x}))")
    return "\n".join([*lines, "(check-synth)"])


def answer_to(text, setup=None, **options):
    problem = mgp.Synthesis(text)
    result = mgp.evolve(problem, setup, **{"seed": 1, "generations": 3000} | options)
    assert result.solved
    (answer,) = result.formulas.values()
    return answer


@pytest.mark.parametrize("name", TASKS)
def test_an_answer_is_in_the_grammar_and_meets_the_task(name):
    answer = answer_to(TASKS[name])
    assert smt.is_in_grammar(TASKS[name], answer), answer
    assert smt.meets(TASKS[name], answer), answer


def test_the_judge_refuses_wrong_answers():
    assert smt.meets(RARE_CASE, "(define-fun f ((x Int)) Int x)") is False
    assert not smt.is_in_grammar(RARE_CASE, "(define-fun f ((x Int)) Int (- x x))")


def test_a_program_that_passes_every_sample_is_not_yet_a_solution():
    problem = mgp.Synthesis(RARE_CASE)
    assert problem.error_of("x") > 0
    assert problem.error_of("(ite (= x 27321) 0 x)") == 0


def test_a_division_by_zero_proves_nothing():
    assert mgp.Synthesis(SAFE_DIVISION.replace("(f x y) x)", "(f x y) 0)")).error_of("(div x y)") > 0


def test_a_task_without_a_solution_is_not_solved():
    result = mgp.evolve(mgp.Synthesis(RARE_CASE.replace(" (ite B I I)", "")), seed=1, generations=30)
    assert not result.solved
    assert result.errors["f"] >= 1


def test_an_example_outside_the_first_cases_counts():
    lines = [f"(constraint (= (f {number}) {number * (number != 701)}))" for number in range(1000)]
    text = RARE_CASE[: RARE_CASE.index("(declare-var")].replace("(Constant Int)", "0 701")
    text += "\n".join([*lines, "(check-synth)"])
    assert mgp.Synthesis(text).error_of("x") == 1
    assert mgp.Synthesis(text).error_of("0") == 998
    assert smt.meets(text, answer_to(text))


def test_cases_are_split_and_the_answer_holds_on_new_examples():
    assert smt.meets(by_cases(300), answer_to(by_cases(60)))


@pytest.mark.parametrize("text", [STRINGS_1, RARE_CASE, TWO_CALLS, by_cases(200)], ids=range(4))
def test_the_domain_keeps_the_contract(text):
    assert "resuming" in mgp.check_domain(mgp.Synthesis(text))


def test_a_run_resumes_across_counterexamples(tmp_path):
    problem = mgp.Synthesis(RARE_CASE)
    whole = mgp.evolve(problem, seed=2, generations=40, stop="budget")
    mgp.evolve(problem, seed=2, generations=1, stop="budget", out=tmp_path)
    for generations in range(2, 41, 3):
        resumed = mgp.resume(tmp_path, generations=generations)
    assert mgp.resume(tmp_path, generations=40).history.best.tolist() == whole.history.best.tolist()
    assert resumed.formulas == whole.formulas


@pytest.mark.parametrize(
    ("operator", "first", "second", "child"),
    [
        ("fit(up2(bott1))", '(str.++ s "-")', "s", "(str.++ s t)"),
        ("fit(up1(up2(bott1)))", '(str.++ s (str.++ "-" ""))', "s", '(str.++ s (str.++ t ""))'),
        ("spell(bott1)", '""', "s", "(str.++ s t)"),
        ("split(bott2, bott1)", "t", "(str.++ s t)", None),
    ],
)
def test_the_deductive_operators_work_out_the_missing_part(operator, first, second, child):
    wanted = "ab" if child else "b"
    problem = mgp.Synthesis(f"""
        (synth-fun f ((s String) (t String)) String
            ((S String (s t "" "-" (str.++ S S) (ite B S S))) (B Bool ((str.prefixof S S)))))
        (constraint (= (f "a" "b") "{wanted}")) (constraint (= (f "-x" "yz") "-xyz")) (check-synth)""")
    applied = mgp.apply_operator(operator, first, second, problem=problem)
    assert problem.error_of(first) > 0
    assert problem.error_of(applied.child) == 0
    assert child is None or applied.child == problem.parse(child)


def test_deduction_finds_what_plain_operators_miss():
    problem = mgp.Synthesis(by_cases(60))
    plain = mgp.load_setup("untrained", problem)
    plain.remove_nodes_from([node for node in plain if node.name == "deductive"])
    solved = [
        sum(mgp.evolve(problem, setup, seed=seed, generations=25).solved for seed in range(5))
        for setup in ("untrained", plain)
    ]
    assert solved[0] >= 4
    assert solved[1] <= 1


@pytest.mark.parametrize(
    "options", [{"setup": "gp"}, {"setup": "edmonds"}, {"grammar": "synthesis"}], ids=str
)
def test_other_operators_stay_within_the_grammar(options):
    result = mgp.evolve(mgp.Synthesis(STRINGS_1), seed=1, generations=10, **options)
    assert smt.is_in_grammar(STRINGS_1, result.formulas["f"])


def test_a_tree_with_misplaced_sorts_is_not_run():
    problem = mgp.Synthesis(STRINGS_1)
    applied = mgp.apply_operator(
        "fit(subs(bott2, up2(bott1)))", "(str.at name 1)", '(str.++ name ".")', problem=problem
    )
    assert applied.outcome == "failed"


def test_the_command_solves_exports_and_resumes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("Task.SL").write_bytes(b"\xef\xbb\xbf" + STRINGS_1.replace("\n", "\r\n").encode())
    done = mgp_here("run", "Task.SL", "--seed", 1, "--json", "--export", "f.py", "--out", "saved")
    printed = json.loads(done.stdout)
    assert printed["solved"]
    assert smt.meets(STRINGS_1, printed["formulas"]["f"])
    exported = {}
    exec(Path("f.py").read_text(encoding="utf-8"), exported)
    assert exported["f"]("Emmy Noether") == "E.Noether"
    Path("Task.SL").unlink()
    assert mgp_here("resume", "saved", "--export", "f.smt2").stdout.startswith(printed["formulas"]["f"])
    assert Path("f.smt2").read_text() == printed["formulas"]["f"] + "\n"


def test_training_and_studies_take_tasks(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for number, mark in enumerate(".-,"):
        Path(f"{number}.sl").write_text(
            STRINGS_1.replace(".Lo", f"{mark}Lo")
            .replace('"."', f'"{mark}"')
            .replace(".Ho", f"{mark}Ho")
            .replace(".du", f"{mark}du"),
            encoding="utf-8",
        )
    budgets = "--generations 1 --portfolios 2 --runs 1 --test-runs 2 --offspring 2000 --cost evaluations"
    assert mgp_here("train", "0.sl", "1.sl", "2.sl", "--out", "mine.toml", *budgets.split()).returncode == 0
    arms = "--setup mine.toml --setup gp --seeds 2 --generations 3 --out study"
    assert mgp_here("study", "--problem", "2.sl", *arms.split()).returncode == 0
    assert len(Path("study/runs.csv").read_text().splitlines()) == 5


def test_names_stay_names_in_python():
    problem = mgp.Synthesis("""
        (define-fun lambda ((len String) (|a b| String)) String (str.at len (str.len |a b|)))
        (synth-fun import ((substr String) (|__import__("os")| String)) String
            ((S String ((Variable String) "{0}'""\\u{a}" (lambda S S) (str.++ S S)))))
        (constraint (= (import "a" "b") "a")) (check-synth)""")
    exported = {}
    exec(problem.to_python("""(str.++ (lambda substr |__import__("os")|) "{0}'""\\u{a}")"""), exported)
    assert exported["import_2"]("abc", "xy") == "c{0}'\"\n"


def test_deep_terms_are_read():
    term = "(+ 1 " * 3000 + "x" + ")" * 3000
    text = f"(define-fun far ((x Int)) Int {term}) {OFFSET.replace('(+ I I)', '(far I)')}"
    problem = mgp.Synthesis(text)
    exported = {}
    exec(problem.to_python("(far x)"), exported)
    assert problem.run("(far x)", [[1]]) == [exported["f"](1)] == [3001]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("(check-synth)", "(synth-fun g () Int)\n(check-synth)", "line 6: several functions"),
        ("(check-synth)", "(synth-inv i ((x Int)))\n(check-synth)", r"line 6: invariants .*\(synth-inv\)"),
        ("((x Int)) Int", "((x Real)) Int", "line 3: the sort Real is not supported"),
        ("((x Int)) Int", "((x (_ BitVec 128))) Int", "line 3: bit vectors of 128 bits"),
        ("(f 1)", '(f (ite (str.in_re "" re.all) 1 2))', "line 4: .*re.all"),
        ("(f 1)", "(f (forall ((y Int)) true))", "line 4: forall is not supported"),
        ("(f 1)", "(f 1 2)", r"line 4: f takes \(Int\), not \(Int Int\)"),
        ("(f 1)", "(f 1", "line 4: .* lacks a closing bracket"),
        ("(f 1)", "(f 1))", "line 4: a bracket is closed"),
        ("(f 1)", '(f "1)', 'line 4: a " is never closed'),
        ("(f 1)", "(f 99999999999999999999)", "line 4: .* past the limit"),
        ("(+ I I)", "(str.len I)", "line 3: str.len does not take"),
        ("(+ I I)", "(+ I J)", "line 3: unknown name 'J'"),
        ("(+ I I)", "(< I I)", "line 3: .* is of the sort Bool"),
        ("(+ I I)", "(let ((y Int I)) y)", "line 3: let is not supported within a grammar"),
        ("x (Constant Int) ", "", "line 3: no term of this grammar ever ends"),
        ("(constraint (= (f 1)", "(constrant (= (f 1)", "line 4: .*did you mean 'constraint'"),
        ("(check-synth)", "", "cut short"),
        ("(check-synth)", "(check-synth) (constraint false)", "line 6: constraint comes after"),
    ],
)
def test_bad_input_is_refused_with_its_line(old, new, message, tmp_path):
    path = tmp_path / "task.sl"
    path.write_text(OFFSET.replace(old, new))
    with pytest.raises(mgp.InputError, match=rf"task\.sl[,:] .*{message}"):
        mgp.load_problem(path)


def test_contradictory_examples_are_pointed_out(tmp_path):
    path = tmp_path / "task.sl"
    path.write_text(OFFSET.replace("(f (- 5))", "(f 1)"))
    with pytest.warns(UserWarning, match="lines 4 and 5 contradict"):
        assert not mgp.evolve(path, seed=1, generations=5).solved


def test_only_specifications_need_the_prover(monkeypatch):
    monkeypatch.setitem(sys.modules, "z3", None)
    assert smt.meets(OFFSET, answer_to(OFFSET))
    with pytest.raises(mgp.InputError, match="pip install z3-solver"):
        mgp.Synthesis(MAXIMUM)
