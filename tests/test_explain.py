"""A run explains itself: its best tree's ancestors, its operators in words, its plots and its report."""

import itertools
import pickle
import shutil
from xml.etree import ElementTree

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import mgp_logic as mgp
from mgp_logic import Term
from mgp_logic.evolution.explanation import lineage
from mgp_logic.evolution.loop import replay
from tests.command import REPOSITORY, mgp_here

SVG = "{http://www.w3.org/2000/svg}"


def run_of(operators, problem, size=30, seed=1, **budget):
    graph = nx.DiGraph([(mgp.FixedOperators("fixed", operators), mgp.Population("base", problem, size=size))])
    return mgp.evolve(graph, seed=seed, **budget)


def sized(aim, **options):
    return mgp.CustomProblem("boolean", lambda tree: abs(tree.size - aim), inputs=["a", "b"], **options)


def assert_adds_up(result):
    explanation = result.explain()
    for output, line in explanation.ancestry.groupby("output"):
        problem = result.problems[output]
        assert line["term"].iloc[-1] == result.terms[output]
        assert line["error"].tolist() == [problem.error_of(term, output) for term in line["term"]]
        assert line["generation"].dropna().is_monotonic_increasing
        totals = explanation.contributions.query("output == @output")
        assert totals["gain"].sum() == pytest.approx(line["error"].iloc[0] - result.errors[output])
        assert totals["growth"].sum() == result.sizes[output] - line["size"].iloc[0]
    return explanation


@pytest.mark.parametrize("budget", [{"generations": 8}, {"fitness_calls": 215}])
def test_each_step_is_one_that_its_operator_really_made(budget):
    made = set()

    def negate(first, second, rng):
        """Put a not on top."""
        made.add(("negate", first, child := Term("not", [first])))
        return child

    def extend(first, second, rng):
        made.add(("extend", second, child := Term("and", [second, Term(rng.choice(["a", "b"]).item())])))
        return child

    # The largest tree is the best, so it is born in the last generation, even if that is cut short.
    explanation = assert_adds_up(result := run_of([negate, extend], sized(10_000), **budget))
    line = explanation.ancestry
    assert len(line) > 6
    for parent, child in itertools.pairwise(line.itertuples()):
        assert (child.operator, parent.term, child.term) in made
    assert result.operators["words"].tolist() == ["Put a not on top.", "Call the Python function extend."]


@pytest.mark.parametrize("operator", ["subs(rand1, up1(bott2))", "subs(rand2, up1(bott1))"])
def test_the_line_follows_the_tree_that_was_changed_and_not_the_graft(operator):
    trees = run_of([operator], sized(200), generations=6).explain().ancestry["term"].tolist()
    assert len(trees) > 3
    assert all(a.children[1:] == b.children[1:] and a.name == b.name for a, b in itertools.pairwise(trees))


def test_operators_that_only_copy_contribute_nothing():
    result = run_of({"bott1": 5, "fresh_tree(rand1)": 5}, mgp.majority(5), generations=15)
    assert assert_adds_up(result).contributions["operator"].tolist() == ["fresh_tree(rand1)"]


def test_every_output_has_its_own_line():
    rows = list(itertools.product((0, 1), repeat=4))
    problem = mgp.TruthTable(rows, [(sum(row) % 2, sum(row) > 2) for row in rows], outputs=["odd", "most"])
    result = pickle.loads(pickle.dumps(mgp.evolve(problem, seed=1, generations=20)))
    assert set(assert_adds_up(result).ancestry["output"]) == {"odd", "most"}
    assert str(result.explain("odd")).startswith("The best tree for odd has error 0")
    with pytest.raises(mgp.InputError, match="did you mean 'most'"):
        result.explain("mots")


def test_a_line_crosses_between_islands():
    """Each island adds its own leaf, and a tree needs both."""
    both = mgp.CustomProblem(
        "boolean", lambda tree: -min(map(str(tree).count, (", a)", ", b)"))), inputs=["a", "b"]
    )
    islands = [mgp.Population(name, both, size=10, init_depth=0) for name in "ab"]
    growing = [mgp.FixedOperators(f"on {each.name}", [f"and(bott1, {each.name})"]) for each in islands]
    graph = nx.DiGraph(zip(growing, islands, strict=True))
    graph.add_edges_from([islands, islands[::-1]], rate=0.4)
    explanation = assert_adds_up(mgp.evolve(graph, seed=1, generations=10))
    assert set(explanation.contributions["population"]) == {"on a", "on b"}


def test_a_finished_model_ends_the_line():
    rows = np.random.default_rng(0).uniform(1, 2, (60, 2))
    result = mgp.evolve(mgp.Regression(rows, 3 * rows[:, 0] ** 2 / rows[:, 1]), seed=1, generations=3)
    last = result.explain().ancestry.iloc[-1]
    assert (last.term, last.error) == (result.best, *result.errors.values())


@pytest.mark.parametrize("setup", ["gp", "edmonds"])
def test_neither_resuming_nor_reclaiming_changes_the_explanation(setup, tmp_path):
    options = {"seed": 1, "population": 80}
    whole = mgp.evolve("parity:5", setup, generations=40, **options)
    mgp.evolve("parity:5", setup, generations=17, out=tmp_path, **options)
    reclaiming = mgp.evolve(
        "parity:5",
        setup,
        generations=40,
        callback=mgp.Run.reclaim,
        **options,
    )
    assert len(assert_adds_up(whole).ancestry) >= 2
    shares = mgp.plot_operator_shares(whole, ax=Figure().add_subplot()).collections[0].get_paths()[0].vertices
    for other in mgp.resume(tmp_path, generations=40), reclaiming:
        pd.testing.assert_frame_equal(other.explain().ancestry, whole.explain().ancestry)
        ax = mgp.plot_operator_shares(other, ax=Figure().add_subplot())
        assert ax.collections[0].get_paths()[0].vertices == pytest.approx(shares)


@pytest.mark.parametrize("budget", [{"generations": 12}, {"fitness_calls": 777}, {"cpu_limit": 0.005}])
def test_a_fast_run_is_explained_by_making_it_again(budget, monkeypatch):
    monkeypatch.setattr(replay, "FAST_TREE", 1)
    options = {"seed": 1, "population": 80}
    fast = pickle.loads(pickle.dumps(mgp.evolve("parity:6", "gp", **options, **budget)))
    budget = {"generations": fast.generations} if "cpu_limit" in budget else budget
    recorded = mgp.evolve("parity:6", "gp", callback=lambda run: None, **options, **budget)
    assert callable(fast.provenance.source) or fast.generations < 2
    pd.testing.assert_frame_equal(assert_adds_up(fast).ancestry, recorded.explain().ancestry)


def test_explaining_never_calls_the_users_fitness(monkeypatch):
    monkeypatch.setattr(replay, "FAST_TREE", 1)
    calls = []
    problem = mgp.CustomProblem("boolean", lambda tree: calls.append(1) or -tree.size, inputs=["a"])
    result = mgp.evolve(problem, "gp", seed=1, population=30, generations=5)
    assert len(result.explain().ancestry) > 2
    assert len(calls) == result.fitness_calls


def test_an_edited_fitness_leaves_no_old_scores_in_the_line(tmp_path):
    mgp.evolve(sized(300), "gp", seed=1, population=30, generations=5, out=tmp_path)
    assert_adds_up(mgp.resume(tmp_path, sized(500), generations=9))


def test_a_checkpoint_without_ancestors_has_those_since(tmp_path):
    folder = shutil.copytree(REPOSITORY / "tests/samples/checkpoint-1-stacked", tmp_path / "run")
    assert_adds_up(mgp.resume(folder, generations=30))
    assert (folder / "report.html").exists()


def test_a_long_line_is_thinned_and_still_adds_up(monkeypatch):
    monkeypatch.setattr(lineage, "MOST_STEPS", 20)
    monkeypatch.setattr(lineage, "MOST_STEPS_PER_TREE", 0)
    problem = mgp.CustomProblem("boolean", lambda tree: -(tree.depth // 100), inputs=["a"])
    base = mgp.Population("base", problem, size=4, init_depth=0, max_depth=1000)
    graph = nx.DiGraph([(mgp.FixedOperators("fixed", ["not(bott1)", "and(bott1, a)"]), base)])
    explanation = assert_adds_up(mgp.evolve(graph, seed=1, generations=200))
    assert len(explanation.ancestry) < 60
    assert explanation.contributions["steps"].sum() == 200
    assert "(forgotten steps)" in str(explanation)


def test_equivalent_operators_share_a_row_and_have_words():
    operators = {"subs(top(rand1), rand2)": 2, "up1(subs(rand1, rand2))": 1, "down(rand1)": 1, "bott1": 1}
    table = run_of(operators, mgp.parity(4), size=50, generations=2).operators
    assert table[["share", "trials", "variants"]].to_numpy() == pytest.approx(
        np.array([[0.6, 60, 2], [0.4, 40, 2]])
    )
    assert table["words"].tolist() == [
        "Take a random node of parent 2, then replace it with a random node of parent 1.",
        "Copy parent 1.",
    ]


@pytest.mark.parametrize(
    ("operator", "words"),
    [
        (
            "hoist(hoist(up2(bott1)))",
            "Take the second child of the root of parent 1, then 2 times (replace it with one",
        ),
        (
            "rewrite(rand1, not(tree2), or(tree2, leaf2))",
            "rewrite it from not(tree1) to or(tree1, leaf1). Here tree1",
        ),
        (
            "best_gate(bott1, top(rand2))",
            "then join it to a random node of parent 2 under the function that fits",
        ),
    ],
)
def test_words(operator, words):
    assert words in run_of([operator], mgp.parity(3), generations=0).operators["words"][0]


def test_one_run_is_plotted_in_the_users_own_sign():
    result = run_of({"subs(rand1, rand2)": 3, "bott1": 1}, sized(300), size=40, generations=6)
    best, _ = mgp.plot_fitness(result, ax=Figure().add_subplot()).lines
    history = result.history
    assert best.get_xydata().tolist() == history[["fitness_calls", "error"]].to_numpy().tolist()
    first, _ = mgp.plot_operator_shares(result, x="generation", ax=Figure().add_subplot()).collections
    assert (first.get_label(), first.get_paths()[0].vertices[:, 1].max()) == ("subs(rand1, rand2)", 0.75)


def test_the_command_writes_a_report_but_not_over_anothers(tmp_path):
    table = tmp_path / "t.csv"
    table.write_text("<script>,b,y\n0,0,0\n0,1,1\n1,0,1\n1,1,0\n")
    mgp_here("run", table, "--seed", 1, "--stop", "budget", "--generations", 3, "--out", tmp_path / "run")
    page = (report := tmp_path / "run/report.html").read_text()
    assert "<script" not in page
    assert all(
        part in page for part in ("&lt;script&gt;", "solved after 3 ", "<polyline", "<polygon", "came about")
    )
    mgp_here("resume", tmp_path / "run", "--generations", 4)
    assert "solved after 4 " in report.read_text()
    report.write_text("mine")
    mgp_here("resume", tmp_path / "run", "--generations", 5)
    assert report.read_text() == "mine"


def test_a_tree_of_100_nodes_fits_a_page_whole():
    language = mgp.Language.load("boolean").with_inputs(["a", "rather_a_long_input_name"])
    chain = Term("a")
    for _ in range(49):
        chain = Term("and", [chain, Term("b")])
    for term in [chain, *language.sample(30, method="size", size=100, seed=1)]:
        picture = ElementTree.fromstring(term._repr_svg_())
        boxes = [[float(box.get(key)) for key in ("y", "x", "width")] for box in picture.iter(f"{SVG}rect")]
        assert len(boxes) == term.size
        assert all(a[0] + 20 <= b[0] or a[1] + a[2] <= b[1] for a, b in itertools.pairwise(boxes))
        assert max(x + width for _, x, width in boxes) <= float(picture.get("width")) <= 1100
    assert min(text.get_size() for text in mgp.plot_tree(term).texts) >= 9
