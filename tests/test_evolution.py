import itertools
import pickle
import time

import networkx as nx
import numpy as np
import pytest
from scipy import stats

import mgp_logic as mgp
from mgp_logic.evolution.loop.finish import finish
from mgp_logic.evolution.setups.preparation import prepare
from tests import reference
from tests.command import mgp_json, untimed

SETUPS = ["gp", "edmonds", "edmonds-gp", "stacked", "reflexive", "default"]
STANDARD = {"subs(top(rand1), rand2)": 9, "rand1": 1}


def fixed(name="fixed", operators=STANDARD):
    return mgp.FixedOperators(name, operators)


def base(name="base", problem=None, **settings):
    return mgp.Population(name, problem or mgp.parity(5), **{"size": 100} | settings)


def operators(name, **settings):
    return mgp.Operators(name, "edmonds_full", **{"size": 24} | settings)


def timeless(result):
    return untimed(result.to_data()), result.history.drop(columns="cpu_seconds").to_csv()


@pytest.mark.parametrize("setup", SETUPS)
def test_reclamation_and_the_memory_budget_never_change_a_run(setup):
    options = {"population": 60, "generations": 12, "stop": "budget"}
    plain = mgp.evolve(mgp.parity(7), setup, seed=3, **options)
    run = mgp.Run(prepare(mgp.parity(7), setup, memory=0.003, **options), 3)
    assert timeless(finish(run, [mgp.Run.reclaim])) == timeless(plain)
    assert timeless(mgp.evolve(mgp.parity(7), setup, seed=4, **options)) != timeless(plain)


def test_one_seed_gives_one_run_in_any_process():
    arguments = "run", "majority:5", "--setup", "stacked", "--seed", 7, "--generations", 8
    here = untimed(mgp.evolve("majority:5", "stacked", seed=7, generations=8).to_data())
    for hash_seed in "12":
        assert untimed(mgp_json(*arguments, PYTHONHASHSEED=hash_seed)) == here


def test_interleaved_runs_do_not_disturb_each_other():
    graph = prepare(mgp.parity(5), "edmonds", population=50, generations=6)
    runs = [mgp.Run(graph, 1), mgp.Run(graph, 1)]
    for run in runs:
        run.initialise()
    for run in runs * 6:
        run.step()
    assert timeless(runs[0].result()) == timeless(runs[1].result()) == timeless(mgp.evolve(graph, seed=1))


def test_set_ups_with_one_seed_start_from_the_same_formulas():
    runs = [mgp.Run(prepare(mgp.parity(4), setup, population=30), 5) for setup in ("edmonds", "edmonds-gp")]
    for run in runs:
        run.initialise()
    assert runs[0].population("base").terms() == runs[1].population("base").terms()


def test_the_history_describes_the_members():
    seen = []

    def note(run):
        population = run.population("base")
        terms, members = population.terms(), population.members
        rows = [
            dict(zip(population.problem.inputs, row, strict=True)) for row in population.problem.rows.tolist()
        ]
        tables = {tuple(reference.truth_value(term, row) for row in rows) for term in terms}
        fitness = members["fitness"]
        sizes = np.mean([term.size for term in terms])
        seen.append(
            [fitness.max(), fitness.mean(), fitness.std(), sizes, len(set(terms)) / 40, len(tables) / 40]
        )

    result = mgp.evolve(mgp.parity(4), "gp", seed=1, population=40, generations=5, callback=note)
    columns = ["best", "mean", "deviation", "size", "structural_variety", "behavioural_variety"]
    np.testing.assert_allclose(result.history[columns], seen)
    assert result.history["offspring"].tolist() == [0, 40, 80, 120, 160, 200]
    assert (result.history[["changed", "unchanged", "rejected"]].sum(axis=1)[1:] == 40).all()
    assert result.history["cpu_seconds"].is_monotonic_increasing


def test_the_result_is_the_best_of_the_whole_run_and_its_front_is_exact():
    seen = set()

    def note(run):
        seen.update(run.population("base").members[["size", "error"]].tolist())

    graph = nx.DiGraph([(fixed(operators="top(rand1)"), base(problem=mgp.majority(5), selection="uniform"))])
    result = mgp.evolve(graph, seed=1, generations=30, callback=note)
    assert result.history["error"].iloc[-1] > result.errors["y0"] == result.history["error"].min()
    assert reference.wrong_rows(result.best, mgp.majority(5)) == result.errors["y0"]
    front = sorted(
        one for one in seen if not any(o != one and o[0] <= one[0] and o[1] <= one[1] for o in seen)
    )
    assert list(zip(result.front["size"], result.front["error"], strict=True)) == front
    assert pickle.loads(pickle.dumps(result)).formulas == result.formulas


def test_stop_reasons():
    def reason(problem="parity:6", **options):
        result = mgp.evolve(problem, "gp", seed=1, population=100, **options)
        return result.stop_reason, result.generations

    assert reason(generations=3) == ("generations", 3)
    assert reason(offspring=450) == ("offspring", 5)
    assert reason(callback=lambda run: run.generation == 2) == ("callback", 2)
    assert reason(time_limit=0.05)[0] == "time_limit"
    assert reason(cpu_limit=0.05)[0] == "cpu_limit"
    first, stall, budget = (reason("majority:3", stop=stop) for stop in ("first", "stall", "budget"))
    assert (first[0], stall[0], budget) == ("solved", "stalled", ("generations", 200))
    assert stall[1] >= first[1] + 50


def test_offspring_to_solution_points_at_the_first_solving_child():
    last = []
    result = mgp.evolve(
        "majority:5",
        "gp",
        seed=2,
        selection="lexicase",
        callback=lambda run: last.append(run.population("base").members),
    )
    assert result.offspring_to_solution == result.offspring - 600 + last[-1]["error"].tolist().index(0) + 1


def test_a_known_formula_can_be_scored_and_can_seed():
    problem, formula = mgp.majority(3), "x0 & x1 | x2 & (x0 | x1)"
    assert (problem.error_of(formula), problem.error_of("x0")) == (0, 2)
    result = mgp.evolve(problem, "gp", population=1, settings={"base.seeds": [formula]})
    assert (result.solved, result.generations, result.offspring_to_solution) == (True, 0, 0)
    seeded = {"operators.seeds": ["subs(up1(bott1), up2(bott2))"], "operators.size": 1}
    result = mgp.evolve("parity:4", "edmonds", generations=1, settings=seeded)
    assert result.operators["operator"][0] == "subs(up1(bott1), up2(bott2))"
    with pytest.raises(mgp.InputError, match="no 'xor'"):
        mgp.evolve(problem, "gp", settings={"base.seeds": ["x0 ^ x1"]})


def test_a_run_goes_on_when_every_child_is_rejected():
    graph = nx.DiGraph([(fixed(operators="not(bott1)"), base(init="full", init_depth=3, max_depth=3))])
    result = mgp.evolve(graph, seed=1, generations=4)
    assert result.edge_history["too_deep"].tolist() == [100] * 4
    assert result.operators["rejected"].tolist() == [400]


def test_edges_share_the_offspring_with_immigrants():
    graph, target = nx.DiGraph(), base(size=200, immigrants=0.2)
    graph.add_edge(fixed("a", "rand1"), target, share=3)
    graph.add_edge(fixed("b", "not(bott1)"), target, weight=1)
    edges = mgp.evolve(graph, seed=1, generations=5).edge_history.groupby("source")
    assert edges["unchanged"].sum()["a"] == 5 * 120
    assert edges["changed"].sum()["b"] == 5 * 40


def test_elitism_keeps_the_best():
    graph = nx.DiGraph(
        [(fixed(operators="fresh_tree(bott1)"), base(problem=mgp.majority(7), elitism=1, size=5))]
    )
    best = mgp.evolve(graph, seed=1, generations=25).history["best"]
    assert best.is_monotonic_increasing
    assert best.iloc[-1] > best.iloc[0]


def test_second_parents_can_come_from_another_population():
    donors = base("donors", mgp.majority(3), size=1, seeds=["~x0 & x2"])
    hosts = base("hosts", mgp.parity(3), size=5)
    graph = nx.DiGraph([(fixed(operators="bott2"), hosts, {"mates": donors})])
    graph.add_node(donors)
    run = mgp.Run(graph, 1)
    run.initialise()
    run.step()
    assert set(map(str, run.population("hosts").terms())) == {"and(not(x0), x2)"}
    assert set(run.population("hosts").members["error"]) == {mgp.parity(3).error_of("~x0 & x2")}


def test_one_operator_population_serves_two_problems():
    shared = operators("shared")
    graph = nx.DiGraph([(fixed(), shared), (shared, base("a")), (shared, base("b", mgp.majority(7)))])
    result = mgp.evolve(graph, seed=1, generations=1)
    assert set(result.formulas) == {"a", "b"}
    assert result.operators.query("population == 'shared'")["trials"].min() >= 2 * (100 // 24)


class Recording(mgp.Credit):
    """Pays for change, in amounts that tell operators apart, and remembers what it saw."""

    initial = 1000.0

    def __init__(self):
        self.children_earned, self.scores, self.rng = set(), set(), np.random.default_rng(0)

    def rewards(self, brood):
        changed = brood.trials["outcome"] == 0
        self.children_earned.update(brood.trials["child_fitness"][changed])
        return changed + self.rng.random(len(changed))

    def fitness(self, accounts):
        scores = super().fitness(accounts)
        self.scores.update(scores)
        return scores


@pytest.mark.parametrize("admission", ["generational", "replace-worst"])
def test_every_level_of_a_chain_is_paid_what_its_children_earned(admission):
    credits = [Recording() for _ in range(4)]
    levels = [operators(f"level {n}", credit=credit, admission=admission) for n, credit in enumerate(credits)]
    mgp.evolve(nx.path_graph([fixed(), *reversed(levels), base()], nx.DiGraph), seed=1, generations=120)
    for below, above in itertools.pairwise(credits):
        assert len(above.children_earned) > 5
        assert above.children_earned <= below.scores - {Recording.initial}


def test_cycles_run_and_both_sides_are_paid():
    one, other = operators("one"), operators("other")
    graph = nx.DiGraph([(one, other), (other, one), (other, other), (one, base())])
    scores = mgp.evolve(graph, seed=1, generations=20).operators.groupby("population")["score"].nunique()
    assert scores.min() > 1


def test_operator_selection_beats_the_same_operators_unselected():
    def errors(**changes):
        settings = {"operators.credit.discount_per": "operator"} | changes
        options = {"selection": "tournament", "generations": 40, "stop": "budget", "population": 400}
        runs = (
            mgp.evolve("majority:7", "edmonds", seed=seed, settings=settings, **options) for seed in range(16)
        )
        return [result.errors["y0"] for result in runs]

    selected, unselected = errors(), errors(**{"operators.selection": "uniform"})
    assert stats.mannwhitneyu(selected, unselected, alternative="less").pvalue < 0.01


def test_frozen_operators_stay_as_they_were():
    texts = [
        set(
            mgp.evolve(
                "parity:5", "edmonds", seed=1, generations=n, settings={"operators.frozen": True}
            ).operators["operator"]
        )
        for n in (1, 6)
    ]
    assert texts[0] == texts[1]


@pytest.mark.parametrize(
    ("edges", "message"),
    [
        (lambda: [(operators("lone"), base())], "nothing acts on 'lone'"),
        (lambda: [(base("b"), operators("o"))], "'b' holds no operators"),
        (lambda: [(fixed("a"), base()), (operators("o"), fixed("f"))], "'f' is fixed"),
        (lambda: [(fixed(), base()), (fixed("idle"), operators("o"))], "'idle' can earn no credit"),
        (lambda: [(fixed("x"), base("x"))], "two populations are named 'x'"),
        (lambda: [(fixed(), operators("o"))], "add a Population"),
        (lambda: [(fixed(), "base")], "the node 'base'"),
        (lambda: [(fixed(), base(), {"shar": 1})], "did you mean 'share'"),
        (lambda: [(fixed(), base(), {"share": -1})], "share must be"),
        (lambda: [(fixed(), base(), {"share": 0})], "nothing acts on 'base'"),
        (lambda: [(fixed(), base(), {"mates": "bas"})], "did you mean 'base'"),
        (lambda: [(fixed(), mgp.Population("empty"))], "'empty' has no problem"),
        (lambda: [(fixed("f", "xor(bott1, bott2)"), base())], "'f' cannot act on 'base'.*'xor'"),
        (lambda: [(fixed(), base(sise=3))], "did you mean 'size'"),
        (lambda: [(fixed(), base(size=0))], "base: size cannot be 0"),
        (lambda: [(fixed(), base(size=2_000_000, init="full", init_depth=14))], "base: the trees need more"),
        (lambda: [(fixed(), base(init="ful"))], "did you mean 'full'"),
        (lambda: [(fixed(), base(selection="turnament"))], "did you mean 'tournament'"),
        (lambda: [(fixed(), base(selection=lambda f, n, rng: [-1] * n))], "base: its selection"),
        (lambda: [(fixed(), operators("o", selection="lexicase"))], "o: operators have one score"),
    ],
)
def test_a_graph_that_cannot_run_names_the_population(edges, message):
    with pytest.raises(mgp.InputError, match=message):
        mgp.evolve(nx.DiGraph(edges()), generations=1)


def test_a_slow_generation_is_cut_short_and_keeps_its_best():
    def slow(first, second, generator):
        calls.append(first)
        time.sleep(0.1)
        return first

    calls, rows = [], mgp.parity(4).rows
    problem = mgp.TruthTable(rows, np.tile(mgp.parity(4).values, 40))
    result = mgp.evolve(nx.DiGraph([(fixed(operators=slow), base(problem=problem, size=1))]), time_limit=0.3)
    assert (result.stop_reason, result.generations, len(result.formulas)) == ("time_limit", 0, 40)
    assert len(calls) < 10


def test_an_operator_without_a_text_of_its_own_is_given_in_prefix_form():
    dangling = 'start: "if" start -> up1 | "if" start "else" start -> subs | "x" -> bott1\n%ignore " "\n'
    result = mgp.evolve("parity:4", "edmonds", grammar=dangling, seed=1, generations=1)
    assert result.operators["operator"].str.contains("up1(", regex=False).any()
