"""Remakes the tables and figures of docs/benchmarks/paper.md: python -m tests.benchmarks.paper [--out DIR] [--jobs N]

With `--out`, the runs and their reports are kept there, and a second call makes only what is missing.
"""

import argparse
import tempfile
from pathlib import Path

from matplotlib.figure import Figure
from PIL import Image

import mgp_logic as mgp
from mgp_logic.presentation.canvas import PALETTE, tidy
from mgp_logic.studies.analysis.estimates import difference_of

FIGURES = Path(__file__).parents[2] / "docs/figures"
PROBLEMS = ["parity:4", "parity:5"]
ARMS = [
    mgp.Arm("paper's GP", setup="edmonds-gp"),
    mgp.Arm("paper's MGP", setup="edmonds"),
    mgp.Arm("tournament GP", setup="gp"),
]
GROUPS = {
    "subs": ["subs"],
    "rand1 or rand2": ["rand1", "rand2"],
    "any move": ["up1", "up2", "down", "down1"],
    "top": ["top"],
}


def save(figure, name):
    figure.savefig(path := FIGURES / f"paper-{name}.png", dpi=90)
    Image.open(path).convert("RGB").quantize(128, Image.Quantize.FASTOCTREE).save(path, optimize=True)


def show(table, *columns):
    print(table[list(columns)].to_string(index=False, float_format="{:.4g}".format), end="\n\n")


def census():
    large = mgp.census(operators=10_000, generations=0, seed=1)
    print("1. propagation, per 200:", [round(200 * each, 1) for each in large.share("propagation")])
    print("2. unary", large.mean("fitness_change", "unary"), "binary", large.mean("fitness_change", "binary"))
    print(
        "   binary less unary", large.binary_less_unary(), "best child", large.binary_less_unary("best_child")
    )
    table, shown = large.operators.replace({"kind": {"cut_and_graft": "binary"}}), 0
    for _, sample in table.groupby(table.index // 200):
        kinds = (sample["fitness_change"][sample["kind"] == kind].to_numpy() for kind in ("binary", "unary"))
        shown += difference_of(*kinds).high < 0
    print(f"   shown by {shown} of {len(table) // 200} samples of 200")
    print("3. operators without a move:", (~table["operator"].str.contains("up|down")).sum())
    effects = {name: large.effect("fitness_change", *group) for name, group in GROUPS.items()}
    for name, effect in effects.items():
        print(f"3. {name}:", [round(each, 4) for each in effect])
    print("4. cut-and-graft", large.cut_and_graft(), "variety", large.cut_and_graft("variety"))
    print("   variety of all operators", large.mean("variety"))

    figure = Figure((10, 3.3), layout="constrained")
    left, right = figure.subplots(1, 2, width_ratios=(2, 3))
    for place, (value, low, high) in enumerate(effects.values()):
        left.errorbar(value, place, xerr=[[value - low], [high - value]], fmt="o", color=PALETTE[0])
    left.axvline(0, color="black", lw=0.7)
    left.set_yticks(range(len(effects)), effects)
    tidy(left).set(xlabel="fitness change with it, less without", ylim=(len(effects) - 0.5, -0.5))

    full = mgp.Language.load("edmonds_full")
    languages = {
        "all ten": full,
        "without top": full.without("top"),
        "without rand1, rand2": full.without("rand1", "rand2"),
        "without all three": full.without("top", "rand1", "rand2"),
    }
    small = {name: mgp.census(language, replicates=20, seed=1) for name, language in languages.items()}
    lines = [(name, each, "language") for name, each in small.items()]
    lines += [(arm.replace("_", "-"), small["all ten"], arm) for arm in ("cut_and_graft", "propagation")]
    for (name, found, arm), colour in zip(lines, PALETTE, strict=False):
        print(f"5. {name}:", found.final_variety(arm), "behaviours", found.final_variety(arm, "behavioural"))
        rows = found.variety.query("arm == @arm and variety == 'structural'")
        right.plot(
            rows["generation"], rows["value"], "-" if arm == "language" else "--", color=colour, label=name
        )
        right.fill_between(rows["generation"], rows["low"], rows["high"], color=colour, alpha=0.15, lw=0)
    right.legend(frameon=False, loc="center left", bbox_to_anchor=(1, 0.5))
    tidy(right).set(
        xlabel="generation", ylabel="share of distinct formulas", ylim=(0, 1.02), xticks=range(0, 21, 5)
    )
    save(figure, "census")


def parity(out, jobs):
    counted = mgp.Study(PROBLEMS, name="equal offspring", arms=ARMS, seeds=50, offspring=120_000)
    counted = counted.replace(baseline="paper's MGP", controls="shuffled")
    timed = counted.replace(name="equal time", offspring=None, cpu_limit=0.1, controls=())
    results = [study.run(out / study.name.replace(" ", "-"), jobs=jobs) for study in (counted, timed)]
    for result in results:
        print(f"\n{result.plan.name}")
        estimates = "success_low", "success_high", "error", "error_low", "error_high", "median_cost"
        show(result.summary, "problem", "arm", "solved", *estimates, "mean_size", "unchanged", "rejected")
        show(result.comparisons, "problem", "arm", "a12", "a12_low", "a12_high", "p_holm", "verdict")
        spent = result.runs.groupby(["problem", "arm"])[["cpu_seconds", "offspring"]].sum()
        print((1e6 * spent["cpu_seconds"] / spent["offspring"]).rename("microseconds per offspring").round(2))

    figure = Figure((10, 6.2), layout="constrained")
    for column, problem in zip(figure.subplots(2, 2).T, PROBLEMS, strict=True):
        for ax, which in zip(column, ("best", "mean"), strict=True):
            legend = mgp.plot_fitness(results[1], problem, of=which, ax=ax).get_legend()
            legend.remove()
        column[0].set_title(problem)
    figure.legend(
        legend.legend_handles, [arm.name for arm in ARMS], loc="outside upper center", ncols=3, frameon=False
    )
    save(figure, "fitness")
    figure = Figure((10, 3.6), layout="constrained")
    save(mgp.plot_frequencies(results[0], "parity:5", "paper's MGP", figure=figure), "frequencies")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path)
    parser.add_argument("--jobs", type=int)
    options = parser.parse_args()
    FIGURES.mkdir(exist_ok=True)
    census()
    with tempfile.TemporaryDirectory() as scratch:
        parity(options.out or Path(scratch), options.jobs)
