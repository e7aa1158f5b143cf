"""A fallback takes turns with a population's own settings while those find nothing better."""

import networkx as nx
import pytest

import mgp_logic as mgp
from tests.command import untimed

SUMS = '?start: e\n?e: "(" e "+" e ")" -> plus | "2" e -> double | "1" -> one'
value = mgp.Interpreter({"plus": int.__add__, "double": lambda part: 2 * part, "one": 1})


def reach(target):
    return mgp.CustomProblem(SUMS, lambda tree: abs(value(tree) - target), goal=0, noisy=False)


def only_doubling(**fallback):
    """Its own side can only make powers of 2."""
    default = mgp.load_setup("default", reach(1))
    nodes = {node.name: node for node in default}
    base, standard = nodes["base"].replace(detours=None), nodes["standard"]
    fallback = {"size": 50, "init_depth": (1, 4), "shares": {"doubling": 0, "standard": 1}} | fallback
    own = base.replace(size=5, init_depth=0, fallback=fallback)
    doubling = mgp.FixedOperators("doubling", "double(bott1)")
    return nx.DiGraph([(doubling, own), (standard, own, {"share": 0})])


def trials_of(result):
    return result.operators.groupby("population")["trials"].sum().to_dict()


def test_it_costs_nothing_where_the_own_settings_pay():
    result = mgp.evolve(reach(2**20), only_doubling(), seed=1)
    assert (result.solved, result.fitness_calls, trials_of(result)["standard"]) == (True, 21, 0)


def test_it_solves_what_they_cannot():
    options = {"seed": 1, "generations": 3000}
    assert mgp.evolve(reach(1234), only_doubling(), **options).solved
    assert not mgp.evolve(reach(1234), only_doubling(), settings={"base.fallback": None}, **options).solved


@pytest.mark.parametrize("pause", [30, 1015, 1030])
def test_a_saved_run_goes_on_from_either_side(tmp_path, pause):
    problem = reach(123_456_789)
    options = {"seed": 1, "settings": {"base.restart_after": None}}
    straight = mgp.evolve(problem, only_doubling(), generations=1200, **options)
    assert min(trials_of(straight).values()) > 0
    mgp.evolve(problem, only_doubling(), generations=pause, out=tmp_path, **options)
    resumed = mgp.resume(tmp_path, problem, generations=1200)
    assert untimed(resumed.to_data()) == untimed(straight.to_data())
    assert resumed.explain().ancestry["formula"].equals(straight.explain().ancestry["formula"])


def test_a_setting_that_is_changed_holds_for_both_sides():
    (base,) = (node for node in mgp.configure(only_doubling(), {"population": 7}) if node.name == "base")
    assert (base.falling_back().size, base.falling_back().init_depth) == (7, (1, 4))


def test_it_draws_without_the_bias():
    no_sums = '?start: e\n?e: "2" e -> double | "1" -> one | never\nnever.0: "(" e "+" e ")" -> plus\n'
    settings = {"bias": no_sums, "base.fallback": {"patience": 10}}
    assert mgp.evolve(reach(77), seed=1, settings=settings).solved
    assert not mgp.evolve(reach(77), seed=1, settings={"bias": no_sums}, generations=200).solved


@pytest.mark.parametrize(
    ("fallback", "message"),
    [
        ({"shares": {"dubling": 0}}, "doubling"),
        ({"shares": {"doubling": 0}}, "nothing acts on the fallback"),
        ({"sise": 3}, "size"),
        ({"init_depth": (4, 1)}, "swap them"),
    ],
)
def test_refusals(fallback, message):
    with pytest.raises(mgp.InputError, match=message):
        mgp.evolve(reach(5), only_doubling(**fallback))
