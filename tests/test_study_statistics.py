"""A study's estimates against figures worked out the slow way, and its tests against chance."""

import itertools
import math

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import mgp_logic as mgp
from mgp_logic.studies.analysis import statistics
from mgp_logic.studies.experiment.records import Cell, Record, StudyPlan
from tests.benchmarks import intervals


def arm(costs, errors=None, budget=100):
    """A cost of None is a run that was not solved."""
    solved = [cost is not None for cost in costs]
    return pd.DataFrame(
        {
            "seed": range(len(costs)),
            "solved": solved,
            "error": np.where(solved, 0, 1 if errors is None else errors),
            "size": 1,
            "offspring": [budget if cost is None else cost for cost in costs],
            "offspring_to_solution": np.array(costs, float),
            "individuals_to_solution": np.array(costs, float),
        }
    )


def random_arm(rng, count, luck=0.0):
    costs = (rng.exponential(100, count) * np.exp(luck)).round()
    return arm([cost if cost < 100 else None for cost in costs], rng.integers(1, 4, count))


def result_of(*arms, problems=1):
    """The arms of the first problem come first, and so on."""
    each = len(arms) // problems
    cells = [
        Cell(
            problem="p" + "'" * (n // each),
            arm=f"a{n % each}",
            key=f"k{n}",
            family="",
            against="a0" if n % each else None,
            factors={"control": ""},
        )
        for n in range(len(arms))
    ]
    seeds = list(range(max(map(len, arms))))
    plan = StudyPlan(
        release="", name="", seeds=seeds, cells=cells, measure="outcome", cost="offspring", alpha=0.05
    )
    records = {
        (cell.key, seed): Record(key=cell.key, seed=seed, facts=row)
        for cell, runs in zip(cells, arms, strict=True)
        for seed, row in runs.set_index("seed").to_dict("index").items()
    }
    return mgp.StudyResult(plan, records)


def test_success_has_the_exact_interval():
    row = result_of(arm([1] * 8 + [None] * 2)).summary.iloc[0]
    assert (row.success, row.success_low, row.success_high) == pytest.approx((0.8, 0.4439, 0.9748), abs=1e-4)


@pytest.mark.parametrize(
    "case",
    [
        "`cost_ratio`, lognormal costs of spread 1",
        "`cost_ratio`, lognormal costs of spread 2",
        "`cost_ratio` pooled over 4 problems, spread 1",
        "`a12` of 0.86",
        "`a12` of 0.64, pooled over 4 problems",
        "`error_difference`, lognormal of spread 1",
    ],
)
def test_intervals_hold_the_truth(case):
    # A true 95% falls below 92% of 400 trials in one seed of two hundred.
    assert 0.92 <= intervals.coverage(case, 10, 400) < 0.995


def test_five_seeds_give_no_interval_for_the_cost_ratio():
    (row,) = result_of(arm([10, 20, 30, 45, 50]), arm([5, 6, 9, 30, 12])).comparisons.itertuples()
    assert (row.cost_ratio, math.isnan(row.cost_ratio_low)) == (pytest.approx(0.4), True)


def test_the_median_has_the_interval_of_order_statistics():
    # Of 10 values, the 2nd and the 9th hold the median with 97.9%, and the 3rd and 8th only with 89%.
    assert statistics.median_cost(arm(range(1, 11)), "offspring") == (5, 2, 9)


def test_unsolved_runs_are_censored_and_not_dropped():
    assert statistics.median_cost(arm([10, 20, 30, None, None]), "offspring").value == 30
    assert math.isnan(statistics.median_cost(arm([10, 20, None, None, None]), "offspring").value)
    # Two runs left at 5, so the three that were followed decide: 2/3 are unsolved after 10, 1/3 after 20.
    assert statistics.median_cost(arm([10, 20, 30, None, None], budget=5), "offspring").value == 20


def test_a_run_that_could_find_no_new_tree_is_not_taken_for_one_that_left_early():
    runs = arm([10, 20, 30, None, None], budget=5).assign(stop_reason="exhausted")
    assert statistics.median_cost(runs, "offspring").value == 30


def test_kozas_effort():
    # Koza's own example: 45% solved by generation 25 of 500 individuals takes 8 runs.
    runs = arm([500 * 26] * 45 + [None] * 55, budget=500 * 51)
    effort = statistics.koza_effort(runs)
    assert effort.value == 500 * 26 * 8
    assert effort.low < effort.value < effort.high
    assert statistics.koza_effort(arm([10, 50, 50, 50])).value == 50
    assert statistics.koza_effort(arm([1, 50, 50, 50])).value == 17


def test_effects_and_p_against_enumeration():
    first, second = (
        arm([10, 31, None, 55, 20, None, 5], [3] * 7),
        arm([40, 22, None, None, 90, 70, 61], [2] * 7),
    )
    row = statistics.compare([(first.sample(frac=1, random_state=0), second)], "outcome", "offspring")
    ours, theirs = ([(r.error, r.offspring) for r in runs.itertuples()] for runs in (first, second))
    assert row["a12"] == pytest.approx(np.mean([(a < b) + (a == b) / 2 for a in ours for b in theirs]))
    assert (row["wins"], row["losses"], row["success_difference"]) == (4, 3, 0)
    assert row["cost_ratio"] == pytest.approx(321 / 483)
    gaps = np.array([1, -2, 3, 4, 5, 6, -7, 8.0])
    sums = [abs(np.dot(signs, np.abs(gaps))) for signs in itertools.product((1, -1), repeat=8)]
    assert statistics.paired_p(gaps) == pytest.approx(np.mean(np.array(sums) >= abs(gaps.sum())))
    assert statistics.paired_p(np.array([1.0] * 6 + [0] * 9)) == 2 / 2**6


def test_cost_is_compared_within_the_budget_that_both_arms_had():
    longer, shorter = arm([500] * 8, budget=1000), arm([None] * 8, budget=100)
    row = statistics.compare([(longer, shorter)], "cost", "offspring")
    assert (row["p"], row["cost_ratio"]) == (1, 1)


@pytest.mark.parametrize(
    ("measure", "seeds"), [("outcome", 10), ("outcome", 80), ("solved", 30), ("cost", 30)]
)
def test_false_positives_stay_under_the_level(measure, seeds):
    rng, trials = np.random.default_rng(seeds), 300
    luck = rng.normal(size=seeds * trials)
    pools = [random_arm(rng, seeds * trials, luck) for _ in range(2)]
    found = 0
    for start in range(0, seeds * trials, seeds):
        ranks = statistics.rank_runs(*(pool[start : start + seeds] for pool in pools), measure, "offspring")
        found += statistics.paired_p(ranks[0] - ranks[1]) < 0.05
    # A true rate of 5% passes 24 of 300 once in a hundred seeds.
    assert 0 < found <= 24


def test_the_correction_hides_luck_but_not_a_real_difference():
    even, lucky = [50] * 12, [40] * 6 + [50] * 6
    result = result_of(arm(even), arm(lucky), *[arm(even)] * 3, arm([10] * 12))
    tests = result.comparisons
    assert tests["p"][0] < 0.05 < tests["p_holm"][0] == pytest.approx(4 * tests["p"][0])
    assert tests["verdict"].tolist() == ["no difference shown"] * 4 + ["better"]
    assert tests["p_holm"][4] == pytest.approx(5 * 2 / 2**12)
    assert result.finding.startswith("a5 did better than a0 on p; no other")


def test_equal_arms_with_their_own_random_streams_are_not_called_different():
    def setup(name):
        """An operator population's stream comes from its name."""
        operators = mgp.Operators(name, "edmonds_full", size=10, frozen=True)
        return nx.DiGraph([(operators, mgp.Population("base", size=20))])

    arms = [mgp.Arm(name, setup=setup(name)) for name in ("a", "b")]
    runs = mgp.Study("majority:3", arms=arms, seeds=240, generations=4).run().runs
    first, second = (runs[runs["arm"] == name] for name in "ab")
    assert first["mean_size"].tolist() != second["mean_size"].tolist()
    ranks = [
        statistics.rank_runs(first[at : at + 12], second[at : at + 12], "size", "offspring")
        for at in range(0, 240, 12)
    ]
    assert sum(statistics.paired_p(ours - theirs) < 0.05 for ours, theirs in ranks) <= 3


def test_the_finding_admits_what_it_cannot_show():
    few = result_of(arm([None] * 5), arm([1, 2, 3, 4, 5]))
    assert few.finding.startswith("No difference was shown")
    assert "It takes at least 6" in few.finding
    assert result_of(arm([None] * 6), arm([1, 2, 3, 4, 5, 6])).finding.startswith("a1 did better than a0")
    assert few.compare(baseline="a1")[["arm", "wins", "losses"]].to_numpy().tolist() == [["a0", 0, 5]]


def test_the_verdict_follows_the_paired_test_where_a_leans_the_other_way():
    usual = [100 + 2 * seed for seed in range(36)]
    result = result_of(arm([cost + 1 for cost in usual] + [1, 2, 3, 4]), arm([*usual, 901, 902, 903, 904]))
    (row,) = result.comparisons.to_dict("records")
    assert row["a12"] < 0.5
    assert (row["wins"], row["losses"], row["verdict"]) == (36, 4, "better")


def test_pooling_shows_what_no_single_problem_does():
    """On each problem the arm halves the cost on 7 of 10 seeds, and other seeds are the unlucky ones."""
    arms = []
    for problem in range(5):
        arms += arm([40] * 10), arm(np.roll([20] * 7 + [60] * 3, 2 * problem).tolist())
    result = result_of(*arms, problems=5)
    assert set(result.comparisons["verdict"]) == {"no difference shown"}
    (row,) = result.pooled.itertuples()
    assert (row.comparisons, row.problems, row.wins, row.verdict) == (5, 5, 10, "better")
    assert (row.a12, row.cost_ratio) == pytest.approx((0.7, 32 / 40))
    assert result.finding.startswith("Over 5 comparisons together, a1 did better than a0")


def test_pooling_the_same_runs_adds_no_evidence():
    rng = np.random.default_rng(0)
    pair = random_arm(rng, 12), random_arm(rng, 12, luck=-0.5)
    single, pooled = result_of(*pair).comparisons, result_of(*pair * 4, problems=4).pooled
    columns = ["p", "a12", "a12_low", "a12_high", "cost_ratio"]
    assert pooled[columns].to_numpy() == pytest.approx(single[columns].to_numpy())


def test_the_seeds_that_would_settle_a_comparison_have_the_promised_power():
    gaps = np.array([-9, -7, -6, -5, -3, -1, 2, 4, 8, -10])
    result = result_of(
        arm([10, 30, 50, 70, 90] * 2), arm((np.array([10, 30, 50, 70, 90] * 2) + gaps).tolist())
    )
    (row,) = result.comparisons.itertuples()
    assert f"About {row.seeds_needed:.0f} seeds would settle it" in result.finding
    ranks = statistics.rank_runs(
        *(result.runs_of(cell) for cell in result.plan.cells), "outcome", "offspring"
    )
    again = np.random.default_rng(0).choice(ranks[1] - ranks[0], (200, int(row.seeds_needed)))
    assert 0.65 < np.mean([statistics.paired_p(each) < 0.05 for each in again]) < 0.92


def test_holm_s_correction_keeps_the_order_and_stops_at_one():
    # In order they are multiplied by 6 down to 1, which gives 0.03, 0.05, 0.12, 0.105, 1.2 and 0.7.
    corrected = statistics.holm(np.array([0.035, 0.7, 0.005, 0.03, 0.6, 0.01]))
    assert corrected == pytest.approx([0.12, 1, 0.03, 0.12, 1, 0.05])
