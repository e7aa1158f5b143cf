"""A study's report in a real browser, its plots, and what notebooks show."""

import itertools
import shutil
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.figure import Figure

import mgp_logic as mgp

HOSTILE = "_$<script>alert(1)</script>$"
SVG = "{http://www.w3.org/2000/svg}"


@pytest.fixture(scope="module")
def result():
    return mgp.Study(
        {"source": "majority:3", "name": HOSTILE},
        setups=["gp"],
        arms=[mgp.Arm(HOSTILE, setup="edmonds")],
        sweep={"subs": [1, 4]},
        controls="shuffled",
        settings={"population": 30, "operators.size": 20},
        seeds=8,
        generations=8,
    ).run()


def axes():
    return Figure().add_subplot()


def test_the_report_in_chromium(result, tmp_path):
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not on PATH")
    result.save_report(path := tmp_path / "report.html")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium)
        page, trouble = browser.new_context(offline=True).new_page(), []
        page.on("request", lambda request: request.url.startswith("data:") or trouble.append(request.url))
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda what: trouble.append(what))
        page.goto(path.as_uri())
        assert trouble == [path.as_uri()]
        assert page.inner_text("body").startswith(result.finding.splitlines()[0])
        assert (page.inner_text("#problem-1 h2"), page.locator("script").count()) == (HOSTILE, 0)
        kinds = page.eval_on_selector_all("figure:has(img)", "all => all.map(each => each.className)")
        assert list(dict.fromkeys(kinds)) == [
            "effects",
            "fitness",
            "success",
            "variety",
            "frequencies",
            "sweep",
            "graph",
        ]
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        assert page.locator(".trees svg text").first.is_visible()
        solved = page.locator("table.results tbody tr td:first-of-type").all_inner_texts()
        assert solved == [f"{count}/8" for count in result.runs.groupby("arm", sort=False)["solved"].sum()]
        for width in (1280, 390):
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate("document.documentElement.scrollWidth") <= width
        browser.close()


def test_plots_show_the_runs(result):
    runs, history = result.runs.query("arm == 'gp'"), result.history.query("arm == 'gp'")
    best, mean = mgp.plot_fitness(result, arms=["gp"], x="generation", ax=axes()).lines
    carried = history.pivot_table("best", "generation", "seed").ffill().mean(axis=1)
    assert best.get_ydata() == pytest.approx(carried.to_numpy())
    assert (mean.get_ydata() <= best.get_ydata()).all()
    (steps,) = mgp.plot_success(result, arms=["gp"], ax=axes()).lines
    assert steps.get_ydata()[-1] == pytest.approx(runs["solved"].mean())
    assert set(steps.get_xdata()[1:-1]) == set(runs["offspring_to_solution"].dropna())
    (variety,) = mgp.plot_variety(result, arms=["gp"], ax=axes()).lines
    assert variety.get_ydata()[0] == pytest.approx(
        history.query("generation == 0")["structural_variety"].mean()
    )
    sweep = mgp.plot_sweep(result, of="first_operator_size", ax=axes()).lines[0]
    sizes = result.runs.query("control == 'evolved'").groupby("weight")["first_operator_size"].mean()
    assert sweep.get_xydata() == pytest.approx(np.column_stack((sizes.index, sizes)))
    panels = mgp.plot_frequencies(result, figure=Figure()).axes
    assert [(len(ax.lines), ax.get_title()) for ax in panels][4] == (3, "subs")
    trees = mgp.plot_operators(result, figure=Figure()).axes
    assert {text.get_text() for ax in trees for text in ax.texts} <= {ax.get_title() for ax in panels}
    with pytest.raises(mgp.InputError, match="no evolving operators"):
        mgp.plot_frequencies(result, arm="gp")


def test_curves_have_the_studys_cost_and_the_users_sign(tmp_path):
    problem = mgp.CustomProblem("boolean", lambda tree: 1000 - tree.size, inputs=["a"])
    result = mgp.Study(problem, setups="gp", settings={"population": 20}, seeds=1, fitness_calls=100).run(
        tmp_path
    )
    ax = mgp.plot_fitness(result, of="best", ax=axes())
    assert ax.get_xlabel() == "fitness calls"
    assert ax.lines[0].get_xydata() == pytest.approx(result.history[["fitness_calls", "error"]].to_numpy())
    page = (tmp_path / "report.html").read_text()
    assert ("Fitness against fitness calls" in page, 'class="success"' in page) == (True, False)


def test_notebooks_show_studies_runs_and_terms(result):
    shown = result._repr_html_()
    assert "<script" not in shown
    assert "&lt;script&gt;" in shown
    problem = mgp.TruthTable([[0], [1]], [1, 0], inputs=["<b>"], outputs=["<i>"])
    page = ElementTree.fromstring((run := mgp.evolve(problem, "gp", seed=1))._repr_html_())
    assert "<b>" not in run.explain()._repr_html_()
    assert [cell.text for cell in page.iter("td")][:2] == ["<i>", "yes"]
    assert [text.text for text in page.iter(f"{SVG}text")] == ["not", "<b>"]


def test_drawn_nodes_never_overlap_and_huge_terms_stay_small():
    for term in mgp.Language.load("mutation").sample(20, depth=6, method="full"):
        boxes = [
            [float(box.get(key)) for key in ("y", "x", "width")]
            for box in ElementTree.fromstring(term._repr_svg_()).iter(f"{SVG}rect")
        ]
        assert len(boxes) == term.size
        assert all(a[0] < b[0] or a[1] + a[2] <= b[1] for a, b in itertools.pairwise(boxes))
    deep = wide = mgp.Term("x")
    for _ in range(2000):
        deep, wide = mgp.Term("not", [deep]), mgp.Term("and", [wide, wide])
    assert max(len(deep._repr_svg_()), len(wide._repr_svg_())) < 40_000
