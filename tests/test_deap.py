import functools
import itertools
import operator
import pickle
import random
from collections import Counter
from types import SimpleNamespace

import networkx as nx
import pytest
from deap import algorithms, base, gp, tools

import mgp_logic as mgp

CROSSOVER = "subs(top(rand1), rand2)"


class Least(base.Fitness):
    weights = (-1.0,)


class Tree(gp.PrimitiveTree):
    def __init__(self, content):
        super().__init__(content)
        self.fitness = Least()


def choose(test, yes, no):
    return yes if test else no


@pytest.fixture(scope="module")
def gates():
    pset = gp.PrimitiveSet("gates", 3)
    for function, arity in ((operator.and_, 2), (operator.or_, 2), (operator.not_, 1)):
        pset.addPrimitive(function, arity)
    pset.renameArguments(ARG0="a", ARG1="b", ARG2="c")
    return pset


@pytest.fixture(scope="module")
def typed():
    pset = gp.PrimitiveSetTyped("typed", [float], float)
    pset.addPrimitive(operator.add, [float, float], float)
    pset.addPrimitive(operator.lt, [float, float], bool)
    pset.addPrimitive(choose, [bool, float, float], float)
    pset.addTerminal(True, bool)
    pset.addEphemeralConstant("uniform", functools.partial(random.uniform, 0, 1), float)
    return pset


def test_an_operator_means_the_same_in_deap(gates):
    first, second = (Tree.from_string(text, gates) for text in ("and_(a, not_(b))", "or_(c, 1)"))
    bridge = pickle.loads(pickle.dumps(mgp.DeapOperators("subs(up2(bott1), up1(bott2))", gates)))
    assert list(map(str, bridge.mate(first, second))) == ["or_(not_(b), 1)", "and_(1, not_(b))"]


def test_ea_simple_solves_majority_and_repeats(gates, tmp_path):
    def wrong(tree):
        function = gp.compile(tree, gates)
        return (sum(bool(function(*row)) != (sum(row) > 1) for row in itertools.product((0, 1), repeat=3)),)

    mgp.save_setup(mgp.load_setup("gp"), tmp_path / "portfolio.toml")
    toolbox = base.Toolbox()
    toolbox.register("evaluate", wrong)
    toolbox.register("select", tools.selTournament, tournsize=3)
    toolbox.register("mate", mgp.DeapOperators(tmp_path / "portfolio.toml", gates, max_depth=6).mate)
    toolbox.register("mutate", mgp.DeapOperators(["fresh_tree(rand1)"], gates, max_depth=6).mutate)

    def run():
        random.seed(1)
        trees = [Tree(gp.genFull(gates, 1, 2)) for _ in range(150)]
        assert min(map(wrong, trees)) > (0,)
        return algorithms.eaSimple(trees, toolbox, 0.8, 0.2, 20, verbose=False)[0]

    trees = run()
    assert min(map(wrong, trees)) == (0,)
    assert max(tree.height for tree in trees) <= 6
    assert list(map(str, run())) == list(map(str, trees))


def test_types_and_constants_survive(typed):
    def constants(*trees):
        return {node.value for tree in trees for node in tree if node.name == "uniform"}

    random.seed(0)
    mate = mgp.DeapOperators({CROSSOVER: 1, "subs_sorted(rand2, rand1)": 1}, typed).mate
    mutate = mgp.DeapOperators("fresh_tree(rand1)", typed).mutate
    changed = fresh = 0
    for _ in range(200):
        first, second = (Tree(gp.genFull(typed, 2, 3)) for _ in range(2))
        before, texts = constants(first, second), {str(first), str(second)}
        assert constants(*mate(first, second)) <= before
        changed += str(first) not in texts
        fresh += bool(constants(*mutate(second)) - before)
        wanted = [float, float]
        for node in (*first, *second):
            assert node.ret is wanted.pop()
            wanted += reversed(getattr(node, "args", ()))
        assert not wanted
    assert changed > 100
    assert fresh > 30


def test_operators_that_need_a_problem_are_refused(gates):
    with pytest.raises(mgp.InputError, match="'fit' needs"):
        mgp.DeapOperators("fit(rand1)", gates)
    with pytest.raises(mgp.InputError, match="must list its operators"):
        mgp.DeapOperators(mgp.load_setup("edmonds"), gates)


def test_a_node_added_many_times_is_drawn_more_often():
    pset = gp.PrimitiveSet("weighted", 1)
    for _ in range(20):
        pset.addTerminal(7)
    random.seed(1)
    mutate = mgp.DeapOperators("fresh_leaf(bott1)", pset).mutate
    drawn = Counter(str(mutate(Tree.from_string("ARG0", pset))[0]) for _ in range(1000))
    assert drawn["7"] / 1000 == pytest.approx(20 / 21, abs=0.025)


def test_numeric_ephemerals_are_nudged_and_others_kept():
    pset = gp.PrimitiveSetTyped("mixed", [], object)
    pset.addPrimitive(choose, [list, int, float], object)
    pset.addEphemeralConstant("pair", functools.partial(random.sample, range(99), 2), list)
    pset.addEphemeralConstant("even", functools.partial(random.randrange, 0, 1000, 2), int)
    pset.addEphemeralConstant("share", functools.partial(random.uniform, 0, 1), float)
    random.seed(1)
    mutate, moved = mgp.DeapOperators("nudge(bott1)", pset).mutate, Counter()
    for _ in range(50):
        tree = Tree(gp.genFull(pset, 1, 1))
        before = list(tree)
        ((old, new),) = (pair for pair in zip(before, mutate(tree)[0], strict=True) if pair[0] is not pair[1])
        assert (type(new), type(new.value)) == (type(old), type(old.value))
        assert 0 < abs(new.value - old.value) < {"even": 250, "share": 0.25}[new.name]
        assert tree[2].value % 2 == 0
        moved[new.name] += 1
    assert min(moved["even"], moved["share"]) > 10


def test_a_runs_operators_go_to_deap_with_their_rules(gates, tmp_path):
    (tmp_path / "my.rules").write_text(f"cross = {CROSSOVER}\nnegate: A ~> ~A\n")
    grammar = mgp.Language.from_text('?start: "cross" -> cross | "negate" "(" start ")" -> negate')
    evolving = mgp.Operators("evolving", grammar, rules=tmp_path / "my.rules", size=6, init_depth=(0, 2))
    standard, meta = mgp.FixedOperators("standard", "bott1"), mgp.FixedOperators("meta", "top(rand2)")
    formulas = mgp.Population("base", mgp.parity(3, functions=["and", "or", "not"]), size=30)
    graph = nx.DiGraph([(meta, evolving), (evolving, formulas, {"share": 3}), (standard, formulas)])
    result = pickle.loads(pickle.dumps(mgp.evolve(graph, seed=1, generations=2)))
    bridge = pickle.loads(pickle.dumps(mgp.DeapOperators(result, gates)))
    evolved = result.operators.query("population == 'evolving' and trials > 0")["operator"]
    assert set(bridge.weights) == {*evolved, "bott1"}
    assert (bridge.weights["bott1"], sum(bridge.weights.values())) == pytest.approx((0.25, 1))
    random.seed(1)
    assert len({str(bridge.mutate(Tree.from_string("and_(a, b)", gates))[0]) for _ in range(30)}) > 2

    fixed = mgp.FixedOperators("learned", "negate(bott1)", rules=tmp_path / "my.rules")
    mgp.save_setup(setup := nx.DiGraph([(fixed, formulas)]), tmp_path / "trained.toml")
    for bridge in (
        mgp.DeapOperators(SimpleNamespace(setup=setup), gates),
        mgp.DeapOperators(tmp_path / "trained.toml", gates),
        mgp.DeapOperators("negate(bott1)", gates, rules=tmp_path / "my.rules"),
    ):
        assert str(bridge.mutate(Tree.from_string("a", gates))[0]) == "not_(a)"


def test_templates_name_the_sets_own_nodes(gates):
    mutate = mgp.DeapOperators("rewrite(bott1, and(tree1, tree1), or(tree1, c))", gates).mutate
    assert str(mutate(Tree.from_string("and_(not_(a), not_(a))", gates))[0]) == "or_(not_(a), c)"


def test_a_python_primitive_acts_on_deaps_trees(typed):
    def double(tree, generator):
        return mgp.Term("add", [tree, tree])

    mutate = mgp.DeapOperators("double(bott1)", typed, rules=[double]).mutate
    assert str(mutate(Tree.from_string("ARG0", typed))[0]) == "add(ARG0, ARG0)"
    with pytest.raises(mgp.InputError, match="would lose the values"):
        mutate(Tree.from_string("add(ARG0, 1.5)", typed))
