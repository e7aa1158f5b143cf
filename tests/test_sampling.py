import random
from collections import Counter

import numpy as np
import pytest

from mgp_logic.compiled.random import Stream
from mgp_logic.errors import InputError
from mgp_logic.languages.compiled import Grammar, accepts, draw_wanted_sort, enter_child, enter_root, fits
from mgp_logic.languages.language import Language
from mgp_logic.languages.sampling import draw_tree, populate
from mgp_logic.terms.store import NONE, Store
from mgp_logic.terms.term import Symbol, Term

EDMONDS = Language.load("edmonds")
SYMBOLS = [Symbol("f", 2), Symbol("g", 1), Symbol("a", 0), Symbol("b", 0)]


def language_of(rules):
    return Language.from_text(f'?start: op\n{rules}\n%ignore " "')


def random_language(generator, sorts):
    def any_sort():
        return f"s{generator.randrange(sorts)}"

    rules = []
    for sort in range(sorts):
        pairs = {f'"f" "(" {any_sort()} "," {any_sort()} ")" -> f' for _ in range(2)}
        leaf = generator.choice("ab")
        rules.append(f'?s{sort}: {" | ".join(sorted(pairs))} | "g" {any_sort()} -> g | "{leaf}" -> {leaf}')
    return language_of("\n".join(["?op: s0", *rules]))


def random_term(generator, depth):
    name, arity, _ = generator.choice(SYMBOLS if depth else SYMBOLS[2:])
    return Term(name, [random_term(generator, depth - 1) for _ in range(arity)])


def derives(language, sort, term):
    options = (each for each in language.productions if (each.sort, each.symbol) == (sort, term.symbol))
    return any(all(map(derives, [language] * 2, each.children, term.children)) for each in options)


def replaced(term, path, graft):
    if not path:
        return graft
    children = list(term.children)
    children[path[0]] = replaced(children[path[0]], path[1:], graft)
    return Term(term.name, children)


@pytest.mark.parametrize("sorts", [1, 2, 5, 90])
def test_membership_and_grafts_agree_with_the_obvious_check(sorts):
    generator = random.Random(sorts)
    language, store = random_language(generator, sorts), Store(SYMBOLS)
    grammar, verdicts = Grammar(language, store, 4), Counter()
    for number, term in enumerate(language.sample(150, seed=1, depth=4)):
        root = node = store.add(term)
        assert accepts(grammar, root)
        if number % 20 == 0:
            root = node = store.reclaim(np.array([root], np.int32))[0]
        enter_root(grammar)
        path, part = [], term
        while part.children and generator.random() < 0.8:
            path.append(generator.randrange(len(part.children)))
            enter_child(grammar, node, path[-1])
            node, part = store.children[node, path[-1]], part.children[path[-1]]
        graft = random_term(generator, generator.randrange(3))
        child = replaced(term, path, graft)
        expected = derives(language, language.start, child)
        assert fits(grammar, store.add(graft)) == accepts(grammar, store.add(child)) == expected
        assert (child in language) == expected
        verdicts[expected] += 1
        store.reserve(100)
        stream = Stream(number)
        fresh = draw_tree(grammar, stream, draw_wanted_sort(grammar, stream), 2, False, 100)
        assert derives(language, language.start, replaced(term, path, store.term(fresh)))
    assert min(verdicts[True], verdicts[False]) > 10


def test_closed_means_that_every_tree_is_a_member():
    assert Grammar(EDMONDS, Store(EDMONDS.symbols), 1).closed
    assert not Grammar(EDMONDS.without("up1"), Store(EDMONDS.symbols), 1).closed
    sorted_language = language_of('?op: "g" leaf -> g | leaf\n?leaf: "a" -> a')
    assert not Grammar(sorted_language, Store(sorted_language.symbols), 1).closed


def test_membership_of_a_very_deep_tree():
    store, term = Store(Language.load("edmonds_full").symbols), Term("bott1")
    for _ in range(32_000):
        term = Term("up1", [term])
    grammar = Grammar(EDMONDS, store, 1)
    assert accepts(grammar, store.add(term))
    assert not accepts(grammar, store.add(Term("top", [term])))


def test_roots_follow_the_weights_among_those_that_fit():
    language = EDMONDS.reweighted(subs=4, bott2=3)
    for method, depth, expected in [("grow", 2, 4 / 12), ("full", 2, 4 / 8), ("grow", 0, 0)]:
        names = Counter(term.name for term in language.sample(6000, seed=1, method=method, depth=depth))
        assert names["subs"] / 6000 == pytest.approx(expected, abs=0.025)
    assert names["bott2"] / 6000 == pytest.approx(0.75, abs=0.025)


def leaf_depths(term):
    return {depth + 1 for child in term.children for depth in leaf_depths(child)} or {0}


def test_full_trees_are_as_deep_as_the_grammar_allows():
    assert all(leaf_depths(term) == {5} for term in EDMONDS.sample(50, seed=1, method="full", depth=5))
    leaves_only = language_of('?op: "f" op leaf -> f | "g" leaf -> g | leaf\n?leaf: "a" -> a')
    assert {term.depth for term in leaves_only.sample(50, seed=1, method="full", depth=6)} == {6}
    no_leaves = language_of('?op: "f" mid -> f\n?mid: "g" leaf -> g | "h" op -> h\n?leaf: "a" -> a')
    for depth, expected in (0, 2), (2, 2), (5, 4):
        assert {term.depth for term in no_leaves.sample(20, seed=1, method="full", depth=depth)} == {expected}


def test_ramped_trees_cover_the_range():
    terms = EDMONDS.sample(400, seed=1, method="ramped", depth=(2, 5))
    assert {term.depth for term in terms} == set(range(1, 6))
    assert 0.5 < np.mean([len(leaf_depths(term)) == 1 for term in terms]) < 0.95


def test_sizes_are_exact_or_else_nearest():
    terms = EDMONDS.sample(100, seed=1, size=40, depth=6)
    assert {term.size for term in terms} == {40}
    assert max(term.depth for term in terms) == 6
    assert len(set(terms)) == 100
    binary = EDMONDS.only("subs", "bott1")
    assert {term.size for term in binary.sample(5, seed=1, size=10)} == {9}
    assert {term.size for term in binary.sample(5, seed=1, size=100, depth=2)} == {7}
    language = random_language(random.Random(1), 5)
    assert all(term in language and term.size == 12 for term in language.sample(50, seed=1, size=12))


def populated(language, store, **options):
    settings = {
        "method": "full",
        "depth": (7, 7),
        "size": None,
        "max_depth": 17,
        "max_size": 10_000,
    } | options
    return populate(Grammar(language, store, 17), Stream(1), 2000, **settings)


def test_populations_keep_within_the_limits_or_are_refused():
    store = Store(EDMONDS.symbols)
    roots = populated(EDMONDS, store, max_size=9, max_depth=6)
    assert (store.nodes["size"][roots].max(), store.nodes["depth"][roots].max()) == (9, 6)
    large = language_of('?op: "f" leaf leaf -> f\n?leaf: "a" -> a')
    for limit in {"max_size": 2}, {"max_depth": 0}, {"max_size": 2, "method": "size", "size": 2}:
        with pytest.raises(InputError):
            populated(large, Store(large.symbols), **limit)


def test_trees_share_small_parts_and_do_not_depend_on_the_store():
    language = Language.load("boolean").only("and", "or", "not").with_inputs("abcd")
    lean, other = Store(language.symbols), Store([*language.symbols, *EDMONDS.symbols])
    other.reserve(1_000_000)
    roots, other_roots = populated(language, lean), populated(language, other)
    assert (lean.nodes["digest"][roots] == other.nodes["digest"][other_roots]).all()
    assert lean.count < lean.nodes["size"][roots].sum() / 3


def test_a_draw_that_outgrows_its_room_leaves_nothing_behind():
    store = Store(EDMONDS.symbols)
    store.reserve(5)
    assert draw_tree(Grammar(EDMONDS, store, 9), Stream(1), 0, 9, True, 5) == NONE
    assert store.count == 1


@pytest.mark.parametrize(
    "options",
    [{"method": "ful"}, {"depth": -1}, {"depth": (4, 2)}, {"method": "size"},
     {"method": "full", "size": 3}, {"size": 0}, {"method": "full", "depth": 200}],
)  # fmt: skip
def test_bad_requests_are_refused(options):
    with pytest.raises(InputError):
        EDMONDS.sample(1, seed=1, **options)
