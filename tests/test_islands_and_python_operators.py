import networkx as nx
import pytest

import mgp_logic as mgp
from tests.command import untimed

SUMS = '?start: e\n?e: "(" e "+" e ")" -> plus | "1" -> one | "5" -> five'
value = mgp.Interpreter({"plus": int.__add__, "one": 1, "five": 5})
LARGE = mgp.CustomProblem(SUMS, value, maximise=True)
TYPED = """
?start: number
?number: "(" number "if" test "else" number ")" -> choose | "x" -> x | "y" -> y
?test: "(" number "<" number ")" -> less | "not" test -> opposite
%ignore " "
"""


def islands(**migration):
    """Nothing varies, so the island `poor` can only get a 5 from the island `rich`."""
    copy = mgp.FixedOperators("copy", "bott1")
    rich, poor = (
        mgp.Population(name, LARGE, size=20, seeds=[leaf] * 20)
        for name, leaf in [("rich", "5"), ("poor", "1")]
    )
    graph = nx.DiGraph([(copy, rich), (copy, poor)])
    graph.add_edge(rich, poor, **migration)
    return graph


def test_migration_has_its_rate_and_each_island_its_result(tmp_path):
    apart = mgp.evolve(islands(rate=0), seed=1, generations=3)
    assert {name: value(answer.best) for name, answer in apart.islands.items()} == {"rich": 5, "poor": 1}
    assert value(apart.best) == 5
    joined = mgp.evolve(islands(rate=0.25), seed=1, generations=3)
    assert value(joined.islands["poor"].best) == 5
    arrivals = joined.edge_history.query("source == 'migration from rich to poor'")
    assert (arrivals["changed"] + arrivals["unchanged"]).tolist() == [5, 5, 5]
    mgp.save_setup(islands(rate=0.25), tmp_path / "islands.toml")
    mgp.evolve(LARGE, tmp_path / "islands.toml", seed=1, generations=1, out=tmp_path / "run")
    resumed = mgp.resume(tmp_path / "run", LARGE, generations=3)
    assert (untimed(resumed.to_data()), resumed.islands) == (untimed(joined.to_data()), joined.islands)


@pytest.mark.parametrize("migration", [{"rate": 1}, {"rate": "fast"}, {"share": 0.1}])
def test_bad_migration_is_refused(migration):
    with pytest.raises(mgp.InputError, match="rate"):
        mgp.evolve(islands(**migration))


def double(subtree, generator):
    """Add it to itself."""
    return mgp.Term("plus", [subtree, subtree])


def either(first, second, generator):
    return generator.choice([first, second, None, mgp.Term("stranger")])


def test_a_python_primitive_acts_at_the_cursor_and_composes():
    def child(operator, seed=0):
        return mgp.apply_operator(operator, "(1+5)", "5", problem=LARGE, rules=[double, either], seed=seed)

    assert LARGE.format(child("double(double(up2(bott1)))").child).replace(" ", "") == "(1+((5+5)+(5+5)))"
    outcomes = {child("either(bott2, up1(bott1))", seed).outcome for seed in range(30)}
    assert outcomes == {"changed", "unchanged", "failed", "outside_grammar"}


def test_evolution_composes_python_primitives(tmp_path):
    grammar = '?start: op\n?op: "double" "(" op ")" -> double | "either" "(" op "," op ")" -> either | "rand1" -> rand1'
    operators = mgp.Operators("operators", grammar, rules=[double, either], size=10, init_depth=(0, 2))
    base = mgp.Population("base", LARGE, size=20, max_size=100)
    graph = nx.DiGraph([(mgp.FixedOperators("fixed", "subs(rand2, rand1)"), operators), (operators, base)])
    result = mgp.evolve(graph, seed=1, generations=8)
    assert result.operators["operator"].str.contains(r"\(.*\(").any()
    assert result.operators["words"].str.contains("add it to itself", case=False).any()
    mgp.evolve(graph, seed=1, generations=3, out=tmp_path)
    assert untimed(mgp.resume(tmp_path, graph, generations=8).to_data()) == untimed(result.to_data())


@pytest.mark.parametrize(
    ("returned", "cause"), [(lambda: 1 / 0, "ZeroDivisionError"), (lambda: "5", "a Term")]
)
def test_a_failing_primitive_keeps_the_best_so_far(returned, cause):
    def broken(subtree, generator):
        return returned()

    fixed = mgp.FixedOperators("mine", "broken(rand1)", rules=[broken])
    with pytest.raises(mgp.FitnessError, match=f"operator broken failed.*{cause}") as caught:
        mgp.evolve(nx.DiGraph([(fixed, mgp.Population("base", LARGE, size=5))]), seed=1)
    assert caught.value.result.best


@pytest.mark.parametrize("credit", ["fitness-change", "reproductive-success", "extreme-value"])
def test_fixed_operators_that_earn_more_are_used_more(credit, tmp_path):
    def grow(first, second, generator):
        return mgp.Term("plus", [first, mgp.Term("five")])

    fixed = mgp.FixedOperators("mine", [grow, "fresh_leaf(bott1)"], credit=credit, floor=0.3)
    graph = nx.DiGraph([(fixed, mgp.Population("base", LARGE, size=40, max_depth=99))])
    result = mgp.evolve(graph, seed=1, generations=12)
    shares = result.operators.set_index("operator")["share"]
    assert 0.15 - 1e-9 <= shares["fresh_leaf(bott1)"] < 0.3
    mgp.evolve(graph, seed=1, generations=5, out=tmp_path)
    assert untimed(mgp.resume(tmp_path, graph, generations=12).to_data()) == untimed(result.to_data())


@pytest.mark.parametrize("setup", ["default", "gp"])
def test_standard_operators_keep_to_sorts(setup):
    problem = mgp.CustomProblem(TYPED, lambda tree: abs(tree.size - 30))
    edges = mgp.evolve(problem, setup, seed=1, generations=5).edge_history
    counts = edges.query("source != 'templates'").sum(numeric_only=True)
    assert counts["outside_grammar"] == 0
    assert counts["changed"] > 4 * counts["failed"]


@pytest.mark.parametrize(
    ("operator", "children"),
    [
        ("hoist_sorted(bott1)", {"x", "y"}),
        ("fresh_node(up1(bott1))", {"choose(y, less(x, y), y)"}),
        (
            "join_sorted(bott2, up1(bott1))",
            {
                f"choose(choose({a}, less({b}, {c}), {d}), less(x, y), y)"
                for a, d in ["xy", "yx"]
                for b in "xy"
                for c in "xy"
            },
        ),
        ("fresh_parent(up2(bott1))", {"choose(x, opposite(less(x, y)), y)"}),
    ],
)
def test_sorted_edits_make_every_child_that_they_should_and_no_other(operator, children):
    problem = mgp.CustomProblem(TYPED, lambda tree: 0)
    fixed = mgp.FixedOperators("edit", operator)
    seeds = ["(x if (x < y) else y)"]
    mates = mgp.Population("mates", problem, size=1, seeds=["y"])
    graph = nx.DiGraph()
    graph.add_edge(
        fixed, mgp.Population("base", problem, size=200, seeds=[problem.parse(*seeds)] * 200), mates="mates"
    )
    graph.add_node(mates)
    run = mgp.Run(graph, 1)
    run.initialise()
    run.step()
    assert set(map(str, run.population("base").terms())) - {"choose(x, less(x, y), y)"} == children


def test_a_stuck_population_starts_afresh_and_the_result_keeps_its_best():
    problem = mgp.CustomProblem(SUMS, lambda tree: -min(value(tree), 400))
    history = (
        result := mgp.evolve(problem, seed=1, generations=80, settings={"base.restart_after": 200})
    ).history
    assert (history["error"].diff() > 0).any()
    assert result.errors["best"] == -400


def test_a_grammar_brings_evolving_operators_to_an_own_problem():
    result = mgp.evolve(LARGE, grammar="mutation", seed=1, generations=2)
    assert set(result.history["population"]) == {"base", "operators"}
    with pytest.raises(mgp.InputError, match="no evolving operators"):
        mgp.evolve(LARGE, "gp", grammar="mutation")


def test_the_default_moves_constants():
    grammar = "?start: constant\nconstant: /[-0-9.e]+/"
    problem = mgp.CustomProblem(
        grammar, lambda t: abs(t.value - 77.125), constants={"constant": (0.0, 1000.0)}
    )
    improved = mgp.evolve(problem, seed=1, fitness_calls=1000).operators.set_index("operator")["improved"]
    assert improved.idxmax() == "nudge(bott1)"
