import itertools
import pickle
import random
from pathlib import Path

import networkx as nx
import pytest

import mgp_logic as mgp
from mgp_logic.logic.formulas import atoms_of, parse_formula
from mgp_logic.logic.rules import check
from tests.command import mgp_json, mgp_refusal

SHIPPED = sorted(path.stem for path in Path(mgp.Language.import_path).glob("*.rules"))
FILE = """\
# A comment
graft(site, donor) = subs(top(donor), site)
cross = graft(rand2, rand1)  // another
factor: (A & B) | (A & C) => A & (B | C)
flip: ~(A & B) <=> ~A | ~B
absorb: A & (A | B) <=> A
weaken: A & B ~> A
tollens: A -> B, ~B
    |- ~A
"""
GATES = {
    "and": lambda a, b: a and b, "or": lambda a, b: a or b, "not": lambda a: not a, "xor": lambda a, b: a != b,
    "nand": lambda a, b: not (a and b), "nor": lambda a, b: not (a or b), "if": lambda a, b, c: b if a else c,
    "implies": lambda a, b: b or not a, "iff": lambda a, b: a == b, "true": lambda: True, "false": lambda: False,
}  # fmt: skip


def value(term, case):
    if term.name in case:
        return case[term.name]
    return GATES[term.name](*(value(child, case) for child in term.children))


def table(term, names):
    rows = itertools.product([False, True], repeat=len(names))
    return [value(term, dict(zip(names, row, strict=True))) for row in rows]


def random_formula(generator, depth):
    name = generator.choice([*GATES, "A", "B"] if depth else ["A", "B", "C"])
    arity = GATES[name].__code__.co_argcount if name in GATES else 0
    return mgp.Term(name, [random_formula(generator, depth - 1) for _ in range(arity)])


def child(operator, first, second="z", rules=FILE, **options):
    applied = mgp.apply_operator(operator, first, second, rules=rules, **options)
    return applied.outcome, str(applied.child)


def test_one_file_holds_every_kind_of_rule():
    rules = mgp.Rules.from_text(FILE)
    assert [macro.name for macro in rules.macros] == ["graft", "cross"]
    assert [rule.name for rule in rules.rewrites] == ["factor", "flip", "flip_back", "absorb", "weaken"]
    assert rules.inferences == (
        ("tollens", (parse_formula("A -> B"), parse_formula("~B")), parse_formula("~A")),
    )
    assert pickle.loads(pickle.dumps(rules)) == mgp.Rules.load(rules.texts) == mgp.Rules.load(rules, [FILE])


def test_rules_keep_their_syntax():
    (rule,) = mgp.Rules.from_text("twice: ~~A => A").rewrites
    assert str(rule.left) == "not(not(A))"


def test_a_file_as_windows_saves_it(tmp_path):
    indented = "".join(f"\t{line} \r\n\r\n" for line in FILE.splitlines())
    (tmp_path / "my.rules").write_bytes(b"\xef\xbb\xbf" + indented.encode())
    assert list(mgp.Rules.load(tmp_path / "my.rules")) == list(mgp.Rules.from_text(FILE))


@pytest.mark.parametrize("name", SHIPPED)
def test_shipped_rules_are_sound(name):
    rules = mgp.Rules.load(name)
    assert list(rules)
    for rule in rules:
        check(rule)
    for rule in rules.rewrites:
        assert table(rule.left, atoms_of(rule.left)) == table(rule.right, atoms_of(rule.left))


def test_verdicts_and_counterexamples_agree_with_truth_tables():
    generator, refused = random.Random(1), 0
    for _ in range(150):
        premise, conclusion = random_formula(generator, 2), random_formula(generator, 2)
        sound = all(map(GATES["implies"], table(premise, "ABC"), table(conclusion, "ABC")))
        try:
            mgp.Rules.from_text(f"rule: {premise} |- {conclusion}")
            assert sound
        except mgp.InputError as error:
            case = {name: f"{name} = true" in str(error) for name in "ABC"}
            assert (value(premise, case), value(conclusion, case)) == (True, False)
            refused += 1
    assert 30 < refused < 120


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\nconverse: A -> B, B |- A", "line 2: converse is unsound: with A = false, B = true"),
        ("lossy: A & B => A", "with A = true, B = false, its two sides differ"),
        ("wrong: ~(A & B) <=> ~A & ~B", "wrong is unsound"),
        ("grow: A => A & (B | ~B)", "B only on its right"),
        ("a: ~~A => A\na: A & A => A", "line 2: 'a' is defined on line 1 too"),
        ("f(x, x) = top(x)", "two parameters"),
        ("f(x) = x(rand1)", "gives arguments to its parameter"),
        ("a: A & => A", "'=> A' is unexpected"),
        ("a: nad(A, A) => ~A", "line 1: unknown connective 'nad'; did you mean"),
        ("a: " + "~" * 3000 + "A => A", "over 200 symbols"),
        ("a: __import__('os') => A", "cannot read"),
        ("".join(f"m{n} = rand1\n" for n in range(1001)), "limit of 1,000"),
    ],
)
def test_faulty_rules_are_refused(text, message):
    with pytest.raises(mgp.InputError) as caught:
        mgp.Rules.from_text(text)
    assert message in str(caught.value)


def test_damaged_files_load_or_are_refused_cleanly():
    generator, loaded = random.Random(1), 0
    for _ in range(200):
        at, patch = generator.randrange(len(FILE)), generator.choice(["", *'~&|(),:="\n #\\', "|-", "=>"])
        try:
            rules = mgp.Rules.from_text(FILE[:at] + patch + FILE[at + generator.randrange(3) :])
        except mgp.InputError:
            continue
        loaded += 1
        for rule in rules.rewrites:
            names = atoms_of(rule.left)
            assert not rule.sound or table(rule.left, names) == table(rule.right, names)
    assert loaded > 20


def test_files_that_disagree_cannot_be_merged():
    with pytest.raises(mgp.InputError, match="'cross' differently"):
        mgp.Rules.load(FILE, "cross = rand1\n")
    with pytest.raises(mgp.InputError, match="did you mean 'boolean_laws'"):
        mgp.Rules.load("boolean_law")


def test_a_macro_means_its_body():
    assert child("graft(up1(bott2), up2(bott1))", "a & ~b", "c | d") == ("changed", "or(not(b), d)")
    with pytest.raises(mgp.InputError, match="in terms of itself"):
        child("f(bott1)", "a", rules="f(x) = g(x)\ng(x) = f(x)\n")
    with pytest.raises(mgp.InputError, match="already a primitive"):
        child("bott1", "a", rules="top(x) = x\n")
    with pytest.raises(mgp.InputError, match="nests over 32"):
        child("bott1", "a", rules="".join(f"m{n}(x) = m{n + 1}(x)\n" for n in range(900)))


def test_a_rewrite_acts_at_the_cursor_or_fails():
    assert child("factor(up1(bott1))", "~(~a & b | ~a & c)") == ("changed", "not(and(not(a), or(b, c)))")
    assert child("factor(bott1)", "a & b | c & a")[0] == "failed"
    assert child("top(up1(flip(up1(bott1))))", "~(a & b) | c") == ("changed", "not(a)")
    assert child("flip_back(bott1)", "~a | ~b") == ("changed", "not(and(a, b))")
    with pytest.raises(mgp.InputError, match="'flip' needs not"):
        child("flip(bott1)", "x0", "x1", problem=mgp.parity(2, functions=["and", "or"]))


def test_the_laws_match_in_any_order_and_keep_to_the_targets_gates():
    assert child("shrinking_law(bott1)", "b & a | a & c") == ("changed", "and(a, or(b, c))")
    assert child("shrinking_law(bott1)", "~a & a") == ("changed", "false")
    assert child("shrinking_law(bott1)", "a & b") == ("unchanged", "and(a, b)")
    without_constants = mgp.parity(2, functions=["and", "or", "not"])
    assert (
        child("shrinking_law(bott1)", "and(not(x0), x0)", "x1", problem=without_constants)[0] == "unchanged"
    )
    assert child("any_law(bott1)", "a")[0] == "failed"
    own = "ring: (A ^ B) ^ (A & B) => A | B\n"
    assert child("shrinking_law(bott1)", "(a & b) ^ (b ^ a)", rules=own) == ("changed", "or(a, b)")


@pytest.mark.parametrize("gates", ["and or not", "and or nand nor", "nand", "and or not nand nor xor if"])
def test_laws_never_change_what_a_formula_means(gates):
    problem = mgp.parity(3, functions=gates.split())
    for seed in problem.language.sample(4, seed=1, method="full", depth=4):
        base = mgp.Population("base", problem, size=20, seeds=[seed] * 20, selection="uniform")
        laws = mgp.FixedOperators("laws", ["any_law(rand1)", "shrinking_law(rand1)"])
        run = mgp.Run(nx.DiGraph([(laws, base)], budget={"stop": "budget"}), seed=1)
        run.initialise()
        for _ in range(25):
            run.step()
        terms = run.population("base").terms()
        assert set(terms) != {seed}
        assert all(table(term, problem.inputs) == table(seed, problem.inputs) for term in terms)


def test_rules_reach_a_grammar_named_on_the_command_line(tmp_path):
    (tmp_path / "my.rules").write_text(FILE)
    (tmp_path / "my.lark").write_text(
        '%import edmonds.op\n?start: op\n%extend op: "cross" -> cross | "factor" "(" op ")" -> factor'
    )
    command = "run", "parity:3", "--setup", "edmonds", "--grammar", "my.lark", "--generations", 2, "--seed", 1
    assert "unknown primitive" in mgp_refusal(*command, cwd=tmp_path)
    assert "cross" in str(mgp_json(*command, "--rules", "my.rules", cwd=tmp_path)["operators"])
