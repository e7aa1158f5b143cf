import functools
import itertools
import operator
import pickle
import random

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
