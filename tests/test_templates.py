"""Templates: operators and rules that build with the target's own symbols, and operators that make them."""

import random
from collections import Counter

import networkx as nx
import pytest

import mgp_logic as mgp

TYPED = mgp.Language.from_text(
    r"""
    ?start: number
    ?number: "(" number "+" number ")" -> add | "(" test "?" number ":" number ")" -> choose
        | "x" -> x | "y" -> y | "z" -> z
    ?test: "(" number "<" number ")" -> less | "!" test -> negate | "yes" -> yes
    %ignore " "
    """
)
OPERATORS = mgp.Language.from_text(
    r"""
    ?start: op
    ?op: "rewrite(" op "," op "," op ")" -> rewrite | "bott1" -> bott1
        | "f(" op "," op ")" -> f | "g(" op "," op ")" -> g | "h(" op ")" -> h | "k(" op ")" -> k
        | "any_function(" op ")" -> any_function | "a" -> a | "b" -> b | "c" -> c
        | "tree1" -> tree1 | "part1" -> part1 | "leaf1" -> leaf1 | "leaf2" -> leaf2 | "leaf3" -> leaf3
    %ignore " "
    """
)


def children(operator, first, second="x", count=60, **options):
    options = options or {"language": TYPED}
    return [mgp.apply_operator(operator, first, second, seed=seed, **options) for seed in range(count)]


def texts(applications):
    return Counter(TYPED.format(each.child) for each in applications if each.outcome == "changed")


def test_a_hole_is_filled_once_and_with_the_sort_that_its_place_calls_for():
    made = texts(children("rewrite(bott1, tree1, choose(leaf2, add(leaf1, leaf1), tree1))", "(x + y)"))
    assert set(made) == {f"(yes ? ({leaf} + {leaf}) : (x + y))" for leaf in "xyz"}
    assert sum(made.values()) == 60


def test_an_unused_leaf_is_in_neither_the_parent_nor_another_hole():
    made = texts(children("rewrite(bott1, tree1, add(unused1, add(tree1, unused2)))", "x", count=20))
    assert set(made) == {"(y + (x + z))", "(z + (x + y))"}
    assert len(texts(children("rewrite(bott1, tree1, add(tree1, unused1))", "(x + (y + z))"))) == 3


def test_parts_come_from_the_second_parent():
    made = texts(children("rewrite(bott1, tree1, choose(part1, tree1, mate))", "z", "(!(x < y) ? x : x)"))
    assert set(made) == {f"({test} ? z : (!(x < y) ? x : x))" for test in ("!(x < y)", "(x < y)")}


def test_a_random_function_takes_its_argument_in_every_place():
    made = {
        str(each.child)
        for each in children("rewrite(bott1, tree1, any_function(tree1))", "a", "a", language=None)
    }
    assert {"and(a, a)", "not(a)", "if(a, a, a)"} <= made


@pytest.mark.parametrize(
    ("pattern", "parent", "matches"),
    [
        ("leaf1", "x", True),
        ("leaf1", "(x + y)", False),
        ("add(tree1, tree1)", "((x + y) + (x + y))", True),
        ("add(tree1, tree1)", "((x + y) + (y + x))", False),
        ("add(x, tree1)", "(x + y)", True),
        ("add(x, tree1)", "(y + x)", False),
    ],
)
def test_a_pattern_tests_the_subtree_at_the_cursor(pattern, parent, matches):
    (applied,) = children(f"rewrite(bott1, {pattern}, add(z, z))", parent, count=1)
    assert applied.outcome == ("changed" if matches else "failed")


def test_a_rule_file_and_an_operator_give_the_same_children():
    rules = 'grow: add(X, leaf1) ~> "choose"(less(leaf1, unused1), X, add(z(), fresh1))\n'
    operator = "rewrite(rand1, add(tree1, leaf1), choose(less(leaf1, unused1), tree1, add(z, fresh1)))"
    by_rule = children("grow(rand1)", "((x + x) + x)", language=TYPED, rules=rules)
    assert [each.child for each in by_rule] == [each.child for each in children(operator, "((x + x) + x)")]
    assert len(texts(by_rule)) > 5


def test_rules_match_and_build_numbers():
    problem = mgp.table({"a": [1.0, 2, 3], "y": [2.0, 3, 5]})
    rules = "halve: mul(2, X) ~> div(X, 0.5)\nscale: mul(constant(), X) ~> add(constant(), X)\n"
    two, three, a = mgp.Term("constant", (), 2.0), mgp.Term("constant", (), 3.0), mgp.Term("a")

    def apply(rule, factor):
        return mgp.apply_operator(
            f"{rule}(bott1)", mgp.Term("mul", [factor, a]), a, problem=problem, rules=rules
        )

    assert str(apply("halve", two).child) == "div(a, 0.5)"
    assert apply("halve", three).outcome == "failed"
    assert apply("scale", three).child.children[0].value not in (None, 3.0)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("r: add(X, Y) => add(Y, X)", "write it with ~>"),
        ("r: X ~> add(X, move)", r"write a leaf of the target as move\(\)"),
        ("r: add(X, part1) ~> X", "the hole part1 on its left"),
        ("r: X ~> times(X, X)", "needs times"),
        ("r(p) = rewrite(p, tree1, tree1)", "write that as a rule"),
    ],
)
def test_faulty_templates_are_refused(text, message):
    with pytest.raises(mgp.InputError, match=message):
        mgp.apply_operator("r(bott1)", "x", "x", language=TYPED, rules=f"{text}\n")


def made_of(operator, one, other="a", count=1):
    parents = (f"rewrite(bott1, tree1, {each})" for each in (one, other))
    applied = children(f"top({operator})", *parents, count, language=OPERATORS)
    return [each.child for each in applied if each.outcome == "changed"]


def fillings(template, tree, found):
    """The reference: whether the tree is the template with each hole filled in one way."""
    if template.name[-1].isdigit():
        return found.setdefault(template.name, tree) == tree
    if template.name == "any_function":
        return bool(tree.children) and all(
            fillings(template.children[0], each, found) for each in tree.children
        )
    pairs = zip(template.children, tree.children, strict=True)
    return template.symbol == tree.symbol and all(fillings(*pair, found) for pair in pairs)


def test_anti_unification_makes_one_hole_of_each_repeated_difference():
    made = made_of("generalise(up3(bott1), up3(bott2))", "f(g(h(a), b), h(a))", "f(g(c, b), c)", 30)
    assert {str(each) for each in made} == {"f(g(tree1, b), tree1)", "f(g(tree1, leaf1), tree1)"}


def test_every_template_fits_the_trees_that_it_was_made_of():
    generator, trees = (
        random.Random(1),
        OPERATORS.only("f", "g", "h", "k", "a", "b", "c").sample(40, depth=3, method="full"),
    )
    made = 0
    for one in trees:
        other = generator.choice(trees)
        for operator, sources in (
            ("abstract(up3(bott1))", [one]),
            ("generalise(up3(bott1), up3(bott2))", [one, other]),
        ):
            for template in made_of(operator, one, other, 2):
                made += 1
                assert all(fillings(template, tree, {}) for tree in sources), (template, sources)
    assert made > 60


def royal(tree):
    """Rewards one pattern, which random templates seldom hold."""

    def is_wanted(part):
        return (
            part.name == "choose"
            and part.children[0].name == "less"
            and part.children[0].children == part.children[1:]
        )

    return -len({str(part) for part in tree.subterms() if is_wanted(part)})


def learning_graph(**settings):
    problem = mgp.CustomProblem(TYPED, royal)
    base = mgp.Population("base", problem, size=30, seeds=["((x < y) ? x : y)"], max_size=60, elitism=1)
    operators = mgp.Operators(
        "templates", "templates", size=8, init_depth=2, credit="reproductive-success", **settings
    )
    graph = nx.DiGraph([(operators, base)])
    graph.add_edge(
        mgp.FixedOperators("abstraction", "subs(abstract(bott2), up3(bott1))"), operators, mates="base"
    )
    return graph


def test_an_edge_into_operators_abstracts_templates_from_the_formulas(tmp_path):
    result = mgp.evolve(learning_graph(), seed=1, generations=20)
    learned = [
        each["term"].children[2] for each in result.operator_records if each["population"] == "templates"
    ]
    assert any(royal(template) for template in learned)
    mgp.evolve(learning_graph(), seed=1, generations=10, out=tmp_path)
    assert (
        mgp.resume(tmp_path, learning_graph(), generations=20).history["mean"].equals(result.history["mean"])
    )


def test_formulas_only_supply_operators_that_have_templates():
    graph = mgp.configure(learning_graph(), {"templates.grammar": "edmonds"})
    with pytest.raises(mgp.InputError, match="give it the grammar templates"):
        mgp.evolve(graph)
