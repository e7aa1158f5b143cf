import pickle
import random
from pathlib import Path

import pytest
from lark import Lark, Tree

from mgp_logic.errors import InputError
from mgp_logic.languages.language import Language
from mgp_logic.languages.loading import shipped_grammars
from mgp_logic.terms.term import Term

WEIGHTED = """
?start: op
?op: graft | move | bott2
   | "bott1" -> bott1
graft.3: op "into" "(" op ")" -> subs
?move.4: "up1" "(" op ")" -> up1
       | "up2" "(" op ")" -> up2
bott2.2: "bott2"
%ignore " "
"""
PRECEDENCE = """
?start: sum
?sum: product | sum "+" product -> add | sum "-" product -> sub
?product: atom | product "*" atom -> mul
?atom: "x" -> x | "-" atom -> neg | "(" sum ")"
%ignore " "
"""
BRACKETED = '?start: e\n?e: e "+" e -> add | "!" e -> neg | e "?" -> ask | "x" -> x | "(" e ")"\n%ignore " "'
SORTED = """
start: "operator" tree ";"
?tree: "subs" "(" part "," site ")" -> subs | "bott1" -> bott1
?part: "top" "(" site ")" -> top
?site: "rand1" -> rand1 | "up1" "(" site ")" -> up1 | "[" tree "]"
%ignore /\\s+/
"""
UNSPACED = '?start: op\n?op: "f(" op "," op ")" -> f | "a" -> a | "ab" -> ab'
POSTFIX = '?start: op\n?op: op op "subs" -> subs | op "up1"i -> up1 | "bott1" -> bott1\n%ignore " "'
TEMPLATE = """
?start: op
?op: call{op} | pair | "x" -> x
call{x}: "f" "(" x ("," x)? ")" -> f
pair: "<" op _COMMA op ">"
_COMMA: ","
%import common.WS
%ignore WS
"""
GRAMMARS = [WEIGHTED, PRECEDENCE, BRACKETED, SORTED, UNSPACED, POSTFIX, TEMPLATE]
FILES = Path(__file__).parent / "grammars"
HEAD = '?start: op\n%ignore " "\n'


def weights(language):
    return {each.symbol.name: each.weight for each in language.productions if each.sort == language.start}


def as_term(tree):
    children = [as_term(child) for child in tree.children if isinstance(child, Tree)]
    return children[0] if tree.data == "start" else Term(tree.data.split("__")[-1], children)


def assert_same(language, other):
    assert [each[:3] for each in language.productions] == [each[:3] for each in other.productions]
    assert language.sample(40, seed=3, depth=4) == other.sample(40, seed=3, depth=4)


def test_a_named_rule_shares_out_its_priority():
    assert weights(Language.from_text(WEIGHTED)) == {"subs": 3, "up1": 2, "up2": 2, "bott2": 2, "bott1": 1}


@pytest.mark.parametrize(
    "extra",
    ['op: "(" op ")"', 'move: "(" op ")"', 'op: "[" move "]"', 'move: "u" "(" op ")" -> up1', "move: op",
     'op: "subs" "(" op "," op ")" -> subs'],
)  # fmt: skip
def test_spellings_leave_the_weights_alone(extra):
    assert weights(Language.from_text(f"{WEIGHTED}\n%extend {extra}")) == weights(
        Language.from_text(WEIGHTED)
    )


def test_weight_zero_is_accepted_but_never_drawn():
    language = Language.from_text(WEIGHTED.replace("move.4", "move.0"))
    assert language.parse("up1(bott1)") in language
    names = {part.name for term in language.sample(300, seed=1) for part in term.subterms()}
    assert names == {"subs", "bott1", "bott2"}


@pytest.mark.parametrize("text", GRAMMARS)
def test_what_is_printed_parses_back_here_and_in_stock_lark(text):
    language = Language.from_text(text)
    changed = language.reweighted({language.symbols[0].name: 1 / 3})
    saved = Language.from_text(changed.to_lark())
    assert_same(changed, saved)
    stock = [Lark(text), Lark(changed.to_lark())]
    for term in language.sample(25, seed=1, method="ramped", depth=(1, 3)):
        written = language.format(term)
        assert language.parse(written) == saved.parse(written) == saved.parse(saved.format(term)) == term
        assert [as_term(parser.parse(written)) for parser in stock] == [term, term]


@pytest.mark.parametrize("name", shipped_grammars())
def test_shipped_grammars_load_in_stock_lark(name):
    language = Language.load(name)
    with open(f"{Language.import_path}/{name}.lark", encoding="utf-8") as file:
        stock = Lark(file, import_paths=[Language.import_path])
    for term in language.sample(5, seed=1, depth=3):
        stock.parse(language.format(term))
        assert language.parse(language.format(term)) == term
    assert_same(language, Language.from_text(language.to_lark()))


def test_brackets_are_printed_only_where_needed():
    language = Language.from_text(PRECEDENCE)
    assert language.format(language.parse("((x+x))*(x)-(x*x)-(x-x)")) == "(x + x) * x - x * x - (x - x)"


def test_ambiguous_text_is_refused():
    with pytest.raises(InputError, match="ambiguous"):
        Language.from_text(BRACKETED).parse("x + x + x")


def test_imports_extend_and_override(tmp_path):
    (tmp_path / "mine.lark").write_text(
        '%import edmonds (op, subs)\n%override subs.4: "graft" "(" op "," op ")"\n?start: op'
    )
    (tmp_path / "more.lark").write_text(
        '%import .mine.op\n?start: op\n%extend op: top\ntop.2: "top" "(" op ")"\n%ignore " "'
    )
    language = Language.load(tmp_path / "more.lark")
    assert weights(language) == weights(Language.load("edmonds")) | {"subs": 4, "top": 2}
    assert str(language.parse("graft(top(bott1), bott2)")) == "subs(top(bott1), bott2)"


def test_an_import_cycle_is_named(tmp_path):
    (tmp_path / "a.lark").write_text("%import .b.y\nstart: y\nx: y")
    (tmp_path / "b.lark").write_text("%import .a.x\ny: x")
    with pytest.raises(InputError, match="circle"):
        Language.load(tmp_path / "a.lark")


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        ('?op: "f" "(" op+ ")" -> f | "x" -> x', "line 3: rule 'op' repeats with +"),
        ('?op: "f" "(" op ("," op)* ")" -> f | "x" -> x', "rule 'op' repeats with"),
        ('?op: "f" op~900 -> f | "x" -> x', "rule 'op' repeats with ~"),
        ('?op: UP "(" op ")" -> up | "x" -> x\nUP: "up1" | "up2"', "rule 'op' uses UP"),
        ('?op: "a".."c" "(" op ")" -> f | "x" -> x', "uses a pattern, which stands for several texts"),
        ('?op: "(" op /[ +*]/ op ")" -> f | "x" -> x', "stands for several texts"),
        ('?op: "|" op "|" | "x" -> x', "would drop '||'"),
        ('?op: "(" op "]" | "x" -> x', "would drop '(]'"),
        ('?op: floor | "x" -> x\nfloor: "[" op "]"', "line 4: rule 'floor' would drop its brackets"),
        ('?op: cut | "x" -> x\ncut: "<" [op] ":" [op] ">"', "one primitive, 'cut'"),
        ('?op: a | b\n!a: "+" op -> f | "x" -> x\n!b: "-" op -> f', "makes '+' and '-' one primitive"),
        ('?op: X -> x | "y" -> y\nX.0: "x"', "line 4: terminal 'X' has a weight"),
        ('?op: "f" leaf -> f\nleaf.3: "x"', "line 4: rule 'leaf' has the weight 3, which would have no effect"),
        ('?op: "x" -> x | group\n?group.3: "(" op ")"', "rule 'group' has the weight 3"),
        ('?op: a | b\na.2: /a.+/ -> input\nb: /b.+/ -> input', "two terminals for input"),
        ('?op: /[0-9]+/ -> constant | "1" -> one', "writes constant and one alike, as 1"),
        ('?op: /[0-9]+/ -> n | /[0-9.]+/ -> r', "writes n and r alike"),
        ('?op: /[0-9]+/ | /[a-c]/', "a second terminal"),
        ("?op: X -> x\n%declare X", "only declared"),
        ('?op: X -> x\nX: "a" Y\nY: X', "erminal"),
        ('?op: "up1" "(" op ")" | "x" -> x', "would drop 'up1()'"),
        ('op: "up1" "(" op ")" | "up2" "(" op ")" | "x" -> x', "makes 'up1' and 'up2' one primitive"),
        ('!op: ("up1" | "up2") op -> up | "x" -> x', "one primitive"),
        ('?op: "f" _args -> f | "x" -> x\n_args: op "," op', "line 4: rule '_args' is inlined"),
        ('?op: "f" loop -> f | "x" -> x\nloop: "g" loop', "line 4: rule 'loop' has no finite tree"),
        ('?op: leaf\nleaf.-1: "x"', "rule 'leaf' has a negative"),
        ('?op: "x" -> x\n%extend op.9: "y" -> y', "line 4: rule 'op' is extended with a weight"),
        ('?op: "x" -> x | missing', "line 3: Rule 'missing' used but not defined"),
        ('?op: "x" -> x |', "can be empty"),
        ('?op: "x" -> x | "x" -> y', "twice"),
        ('?op: op "+" op -> add | "x" -> x', "rule 'op' is ambiguous"),
        ("?op: " + " ".join(f'"{n}"?' for n in range(30)) + ' "x" -> x', "optional parts"),
        ('?op: t{"x"}\nt{x}: x | t{u{x}}\nu{x}: x x', "recursively"),
        ("?op: T0 -> x\nT40: \"x\"\n" + "".join(f"T{n}: T{n + 1} T{n + 1}\n" for n in range(40)), "parts"),
        ("?op: " + "(" * 3000 + '"x"' + ")" * 3000, "nest too deeply"),
        ("%import edmond.op", "did you mean 'edmonds'"),
        ("?op: CNAME -> constant\n%import common.CNAME", "SIGNED_NUMBER"),
        ('?op: "x" -> x\n%ignore /a*/', "matches empty"),
        ('?op: ("x"', "line 3"),
    ],
)  # fmt: skip
def test_faulty_grammars_are_refused_with_the_rule_and_the_fix(rules, message):
    with pytest.raises(InputError) as caught:
        Language.from_text(HEAD + rules)
    assert message in str(caught.value)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("neg_dropped", "line 3: rule 'neg' would drop"),
        ("start_fn", "line 1: rule 'start' would drop 'exp"),
        ("template", "line 3: rule 'call' makes 'sin' and 'cos' one primitive"),
        ("rule_first", "line 3: rule 'up1' makes 'up1' and 'up2' one primitive"),
        ("group_alias", "line 2: rule 'e' makes '[+]' and '-' one primitive"),
    ],
)
def test_files_that_would_lose_a_primitive_are_refused(name, message):
    with pytest.raises(InputError, match=message):
        Language.load(FILES / f"{name}.lark")


def test_two_imported_rules_of_one_name_stay_apart(tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.lark").write_text(f'?{name}: leaf\nleaf: "{name}"')
    (tmp_path / "both.lark").write_text("%import .a.a\n%import .b.b\n?start: a | b")
    with pytest.raises(InputError, match="'leaf' is written differently in two imported files"):
        Language.load(tmp_path / "both.lark")


@pytest.mark.parametrize("terminal", ['"a" | "b"', '"a".."b"', "/[abz]/", "/[ab]+/", "/[^c]/"])
def test_inputs_are_those_that_the_terminal_allows(terminal):
    text = (FILES / "two_inputs.lark").read_text().replace('"a" | "b"', terminal)
    unbound, stock = Language.from_text(text), Lark(text)
    language = unbound.with_inputs("abc")
    assert weights(language) == {"add": 1, "mul": 1, "a": 1, "b": 1}
    assert Term("c") not in unbound
    for each in unbound, language:
        for term in each.sample(5, seed=1, depth=2):
            stock.parse(each.format(term))
    with pytest.raises(InputError, match="allows none of the inputs c"):
        unbound.with_inputs("c")


def test_terminals_give_inputs_their_sorts():
    rules = '?op: "if" test "," op -> when | /x[0-9]+/ -> input\n?test: /is_[a-z]+/ -> input'
    language = Language.from_text(HEAD + rules).with_inputs(["x1", "is_red", "other"])
    assert [(each.sort, str(each)) for each in language.productions[1:]] == [("op", "x1"), ("test", "is_red")]


def test_a_rule_inside_brackets_has_its_weight():
    language = Language.from_text(f'{HEAD}?op: "(" heavy ")" | "x" -> x\nheavy.5: "y"')
    assert weights(language) == {"heavy": 5, "x": 1}


@pytest.mark.parametrize("start", ["op", '"(" op ")"', 'op | "z" -> z', 'op | "[" op "]"'])
def test_the_written_weight_changes_nothing(start):
    rules = '?op: f | g | x\nf.2: "f" "(" op ")"\ng.7: "g" "(" op ")" | "g" "(" op "," op ")"\nx.0: "x"'
    language = Language.from_text(f'?start: {start}\n{rules} \n%extend op: "y" -> y')
    assert language.reweighted(f=2, g=7, x=0, y=1).productions == language.productions
    changed = weights(language.reweighted(f=6, x=3))
    assert (changed["f"], changed["x"]) == pytest.approx((6 * changed["y"], 3 * changed["y"]))


@pytest.mark.parametrize(
    "start", ['start: "y" "=" op ";"', '?start: brackets\n?brackets: "begin" op "end"', 'start: "[" op "]"']
)
def test_inputs_and_constants_inside_text_open_again(start):
    rules = '?op: "f" "(" op ")" -> f | CNAME -> input | SIGNED_NUMBER -> constant'
    text = f'{start}\n{rules}\n%import common (CNAME, SIGNED_NUMBER)\n%ignore " "'
    language = Language.from_text(text).with_inputs(NAMES)
    saved = Language.from_text(language.to_lark())
    assert_same(language, saved)
    for term in [Term(leaf.name) for leaf in language.inputs.values()] + [Term("constant", value=-0.5)]:
        assert saved.parse(saved.format(term)) == language.parse(language.format(term)) == term


def test_brackets_of_any_text_in_a_saved_grammar_open():
    saved = '?start: e\n?e: "x" -> x\n    | e_brackets\n?e_brackets.0: "|" e "|"'
    assert Language.from_text(saved).parse("|x|") == Term("x")


def test_too_many_productions_are_refused_before_lark_compiles_them(monkeypatch):
    monkeypatch.delattr("lark.load_grammar.Grammar.compile")
    rules = (f'?r{n}: "f{n}" r{(n + 1) % 460} -> f{n} | r{(n + 1) % 460}' for n in range(460))
    with pytest.raises(InputError, match="past 200,000 productions"):
        Language.from_text("\n".join(['start: r0 | "x" -> x', *rules]))


def test_a_pattern_is_written_with_its_holes():
    language = Language.from_text(PRECEDENCE)
    pattern = Term("mul", [Term("add", [Term("A"), Term("x")]), Term("B")])
    assert language.format_pattern(pattern, "AB") == "(A + x) * B"


def test_damaged_grammars_load_or_are_refused_cleanly():
    generator, loaded = random.Random(1), 0
    for _ in range(250):
        text = generator.choice(GRAMMARS)
        at = generator.randrange(len(text))
        patch = generator.choice(["", *'?*|"()[]{}_.:/\\\n!~', ".0", "-> f", " op ", "%ignore ", "%declare "])
        try:
            language = Language.from_text(text[:at] + patch + text[at + generator.randrange(4) :])
            for term in language.sample(3, seed=1, depth=2):
                assert language.parse(language.format(term)) == term
        except InputError:
            continue
        loaded += 1
        assert_same(language, Language.from_text(language.to_lark()))
    assert loaded > 20


def test_many_mutually_recursive_rules():
    count = 100
    rules = [
        f'?r{n}: r{(n + 1) % count} | "f{n}" "(" r{(n * 7 + 1) % count} ")" -> f{n} | "x" -> x'
        for n in range(count)
    ]
    language = Language.from_text("\n".join(["?start: r0", *rules, '%ignore " "']))
    assert len(language.sorts) == count
    assert_same(language, Language.from_text(language.to_lark()))
    for term in language.sample(20, seed=1, method="full", depth=9):
        assert language.parse(language.format(term)) == term


@pytest.mark.parametrize("passing", ["", "r{following} | "])
def test_hundreds_of_primitives_and_long_chains_of_rules(passing):
    rule = f'r{{n}}.2: {passing}"f{{n}}" "(" op ")" -> f{{n}}'
    rules = [rule.format(n=n, following=n + 1) for n in range(300)]
    choices = " | ".join(f"r{n}" for n in range(1 if passing else 300))
    language = Language.from_text("\n".join([f"{HEAD}?op: {choices} | r300", *rules, 'r300: "x" -> x']))
    term = Term("f7", [Term("f299", [Term("x")])])
    assert language.parse("f7(f299(x))") == term
    assert language.format(term) == "f7(f299(x))"


def test_a_first_word_may_serve_several_primitives():
    rules = (
        '?op: "f" "(" op ")" -> f | "F"i "[" op "]" -> g | "f" "(" op "," op ")" -> h | "k" "(" op ")" -> k'
    )
    language = Language.from_text(f'{HEAD}{rules} | "x" -> x')
    assert str(language.parse("f(F[k(x)], f(x))")) == "h(g(k(x)), f(x))"


@pytest.mark.parametrize(
    ("rules", "message"),
    [
        (
            '?op: LEAF | "u" op -> up1\nLEAF: "bott1"',
            "line 3: rule 'op' hides a primitive in the terminal LEAF",
        ),
        ('?op: a | b\na: "x" -> bott1\nb: "x" -> bott2', "line 3: rule 'op' writes bott1 and bott2 alike"),
        ('?op: a\na.0.5: "x"', "line 4: .*whole numbers"),
    ],
)
def test_grammars_that_would_be_misread_are_refused_on_load(rules, message):
    with pytest.raises(InputError, match=message):
        Language.from_text(HEAD + rules)


def test_without_drops_what_depends_on_the_primitive():
    language = Language.from_text(SORTED).without("top")
    assert [symbol.name for symbol in language.symbols] == ["bott1"]
    assert weights(Language.from_text(WEIGHTED).without("up2")) == {
        "subs": 3,
        "up1": 2,
        "bott2": 2,
        "bott1": 1,
    }
    with pytest.raises(InputError, match="has no tree"):
        language.without("bott1")
    with pytest.raises(InputError, match="did you mean 'subs'"):
        Language.load("edmonds").without("sub")
    with pytest.raises(InputError, match="unknown name 'up1'"):
        Language.load("edmonds").without("up1").parse("up1(bott1)")


@pytest.mark.parametrize("weight", [0, 0.1, 1 / 3, 2**0.5, 1e-9, 1e12])
def test_fractions_are_rescaled_on_saving(weight, tmp_path):
    Language.load("edmonds").reweighted(subs=weight).save(tmp_path / "saved.lark")
    saved = weights(Language.load(tmp_path / "saved.lark"))
    assert saved["subs"] / saved["up1"] == pytest.approx(weight, rel=1e-13)


@pytest.mark.parametrize("weight", [-1, float("nan"), float("inf"), "2"])
def test_bad_weights_are_refused(weight):
    with pytest.raises(InputError, match="weight of subs"):
        Language.load("edmonds").reweighted(subs=weight)


NAMES = ["a", "a b", "CWP+1<2>", "and", "true", '"true"', "input", "N", "=1+1", "x1", "x10", "é", "\\n", "1",
         'q"\\', "\\\\\"", "it's", "tab\t", "\u2028", "/", ""]  # fmt: skip


def test_any_name_can_be_an_input():
    language = Language.load("boolean").with_inputs(NAMES)
    saved = Language.from_text(language.to_lark())
    assert_same(language, saved)
    assert list(language.inputs) == list(saved.inputs) == NAMES
    assert len({*language.inputs.values(), Term("true").symbol}) == len(NAMES) + 1
    stock = Lark(language.to_lark())
    for leaf in language.inputs.values():
        term = Term("and", [Term(leaf.name), Term("true")])
        assert language.parse(language.format(term)) == saved.parse(language.format(term)) == term
        stock.parse(language.format(term))
    assert {each.weight for each in language.productions if each.symbol in language.inputs.values()} == {1}


def test_only_keeps_the_inputs():
    language = Language.load("boolean").with_inputs(["a", "or"]).only("and")
    assert [symbol[:2] for symbol in language.symbols] == [("and", 2), ("a", 0), ("or", 0)]


def test_constants_are_drawn_and_written_as_numbers():
    rules = '?op: "(" op "-" op ")" -> sub | SIGNED_NUMBER -> constant | CNAME -> input'
    language = Language.from_text(f"{HEAD}{rules}\n%import common (SIGNED_NUMBER, CNAME)").with_inputs(["e5"])
    terms = language.sample(60, seed=1, method="full", depth=2)
    values = [part.value for term in terms for part in term.subterms() if part.value is not None]
    assert -1 <= min(values) < -0.8 < 0.8 < max(values) <= 1
    assert [language.parse(language.format(term)) for term in terms] == terms
    assert_same(language, Language.from_text(language.to_lark()))


@pytest.mark.parametrize("text", [WEIGHTED, BRACKETED])
def test_deep_trees_need_no_recursion(text):
    language = Language.from_text(text)
    term, unary = Term(language.symbols[-1].name), language.symbols[1].name
    for _ in range(2000):
        term = Term(unary, [term])
    assert term in language
    assert language.parse(language.format(term)) == term


def test_a_language_is_a_value():
    language = Language.load("boolean").with_inputs("ab")
    language.format(language.parse("not(a)"))
    assert pickle.loads(pickle.dumps(language)) == language != language.reweighted(a=2)
    with pytest.raises(AttributeError):
        language.name = "other"
    with pytest.raises(InputError, match="does not fit"):
        language.format(Term("c"))
