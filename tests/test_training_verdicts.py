"""Training's losses, comparisons and compression, on numbers that can be checked by hand."""

import math

import numpy as np
import pytest
from scipy import stats

from mgp_logic.operators.text import parse_operator
from mgp_logic.studies.training.assessment import PairedRuns, compare_all, objection, pooled
from mgp_logic.studies.training.compression import Corpus, most_compressing
from mgp_logic.studies.training.losses import beats, losses_of
from mgp_logic.studies.training.plan import TrainingPlan
from mgp_logic.studies.training.trials import SOLVED, TrialOutcome

CAP = 1000


def run(cost, error=SOLVED):
    return TrialOutcome([(cost, error)], cost)


def compared(*problems):
    paired = [PairedRuns(number, CAP, *sides) for number, sides in enumerate(problems)]
    return compare_all(paired, TrainingPlan(goal="speed"), [f"p{number}" for number in range(len(paired))], 0)


def test_a_problem_that_neither_side_solves_is_a_draw():
    won = [run(400)] * 4, [run(100)] * 4
    hopeless = [run(3, error=5)] * 4, [run(9, error=5)] * 4
    assert pooled(compared(won, hopeless)).gain == pytest.approx(2)
    assert objection(compared(won, hopeless), []) is None


def test_each_problem_weighs_the_same_however_many_runs_it_had():
    assert pooled(compared(([run(10)] * 20, [run(40)] * 20), ([run(640)], [run(10)]))).gain == pytest.approx(
        4
    )


def test_a_run_that_was_cut_off_never_flatters_training():
    (early_failure,) = compared(([run(50, error=1)], [run(200)]))
    (own_failure,) = compared(([run(200)], [run(50, error=1)]))
    assert (early_failure.gain.gain, own_failure.gain.gain) == pytest.approx((1, 200 / CAP))


def test_the_interval_of_a_collection_is_students_over_its_problems():
    ratios = [2, 3, 1, 8, 0.5, 4]
    gain = pooled(compared(*[([run(100 * ratio)], [run(100)]) for ratio in ratios]))
    low, high = stats.ttest_1samp(np.log(ratios), 0).confidence_interval()
    assert (gain.low, gain.high) == pytest.approx((math.exp(low), math.exp(high)))


@pytest.mark.parametrize(
    ("after", "reason"),
    [
        ([run(cost) for cost in (10, 11, 12, 13)], None),
        ([run(cost) for cost in (10, 300, 20, 200)], "may be chance"),
        ([run(cost) for cost in (500, 510, 520, 530)], "is worse"),
        ([run(1), run(1), run(1), run(1, error=2)], "solved fewer runs (3 against 4)"),
    ],
)
def test_why_a_challenger_is_not_kept(after, reason):
    given = objection(compared(([run(100)] * 4, after)), [])
    assert given is None if reason is None else reason in given


def test_solving_more_runs_than_chance_explains_is_enough():
    failures = [run(100, error=1)] * 6
    assert objection(compared((failures, [run(500)] * 6)), []) is None
    assert "chance" in objection(compared((failures[:5], [run(500)] * 5)), [])


def test_a_lone_draw_adds_nothing_to_the_interval():
    costs = [100, 200, 50, 80]
    won = [run(400)] * 4, [run(cost) for cost in costs]
    hopeless = [run(CAP, error=5)], [run(CAP, error=5)]
    gain = pooled(compared(won, hopeless))
    low, high = stats.ttest_1samp(np.log(400 / np.array(costs)), 0).confidence_interval()
    assert (gain.low, gain.high) == pytest.approx((math.exp(low / 2), math.exp(high / 2)))


def test_any_solution_loses_less_than_any_failure_and_a_lower_error_less_than_a_higher():
    outcomes = [run(100), run(1200), run(CAP, error=0), run(10, error=1e9), run(CAP, error=1e9)]
    losses = losses_of(outcomes, "speed", CAP, negligible=25)
    assert np.exp(losses) == pytest.approx([125, 1225, 1225 * 4, 1225 * 6, 1225 * 6])


def test_for_a_small_formula_a_failure_loses_more_than_the_largest_solution():
    outcomes = [run(900)._replace(size=7), run(5)._replace(size=40), run(5, error=1)._replace(size=1)]
    assert np.exp(losses_of(outcomes, "size", CAP)) == pytest.approx([7, 40, 160])


def test_a_leader_is_only_unseated_by_more_than_a_standard_error():
    leader = np.zeros(10)
    # Its standard error is 1.
    noise = np.array([3, -3] * 5)
    assert beats(leader - 1.1 + noise, leader)
    assert not beats(leader - 0.9 + noise, leader)
    assert not beats(leader, leader)


def test_a_template_that_another_has_made_needless_is_left_out():
    trees = map(parse_operator, ["f(g(a, a), b)", "f(g(c, c), b)", "h(f(g(b, b), b))", "k(k(k(a)))"])
    names = ["g(leaf1, leaf1)", "f(g(leaf1, leaf1), b)", "f(leaf1, leaf2)", "k(k(k(leaf1)))", "h(h(leaf1))"]
    corpus = Corpus(list(trees))
    # Each of the three matches has five nodes, and becomes a name with one argument.
    assert corpus.saving(corpus.matches(parse_operator(names[1]))) == 9
    chosen = most_compressing(corpus, map(parse_operator, names), 10, node_price=0.25)
    assert list(map(str, chosen)) == [names[1], names[3]]


@pytest.mark.parametrize(
    ("margins", "reason"),
    [
        (1.01, None),
        (0.99, "That may be chance"),
        (-0.99, "That may be chance"),
        (-1.01, "The challenger is worse"),
    ],
)
def test_the_whole_interval_must_be_on_one_side_of_no_gain(margins, reason):
    noise = np.array([0.2, -0.2, 0.1, -0.1])
    margin = stats.t.ppf(0.975, 3) * stats.sem(noise)
    after = [run(100 / math.exp(each)) for each in margins * margin + noise]
    assert objection(compared(([run(100)] * 4, after)), []) == reason


def test_one_run_shows_no_gain():
    assert "One run cannot" in objection(compared(([run(900)], [run(1)])), [])


@pytest.mark.parametrize(("wins", "is_kept"), [(8, True), (7, False)])
def test_solving_more_is_judged_by_a_sign_test(wins, is_kept):
    assert (stats.binomtest(wins, wins + 1).pvalue < 0.05) == is_kept
    before = [run(100, error=1)] * wins + [run(CAP), run(101)]
    after = [run(500)] * wins + [run(CAP, error=1), run(100)]
    assert (objection(compared((before, after)), []) is None) == is_kept


@pytest.mark.parametrize(("cost", "is_kept"), [(99, True), (101, False)])
def test_solving_more_is_not_enough_for_a_challenger_that_is_slower(cost, is_kept):
    before = [run(100, error=1)] * 6 + [run(100)]
    after = [run(500)] * 6 + [run(cost)]
    assert (objection(compared((before, after)), []) is None) == is_kept


@pytest.mark.parametrize(("still_solved", "is_kept"), [(2, True), (1, False)])
def test_reaching_an_error_sooner_must_keep_half_of_the_solutions(still_solved, is_kept):
    slow = TrialOutcome([(10, 9), (400, 5)], CAP)
    quick = TrialOutcome([(10, 9), (100, 5)], CAP)
    held_out = compared(([slow] * 4, [quick] * 4))
    assert (pooled(held_out).target, pooled(held_out).gain) == pytest.approx((5, 4))
    after = [run(100)] * still_solved + [run(CAP, error=1)] * (4 - still_solved)
    assert (objection(held_out, compared(([run(100)] * 4, after))) is None) == is_kept


def test_runs_without_a_finite_error_show_nothing():
    rejected = [run(CAP, error=math.inf)] * 4
    assert "finite error" in objection(compared((rejected, rejected)), [])


@pytest.mark.parametrize(("error", "measure", "gain"), [(SOLVED, "size", 3), (1, "evaluations", 0.1)])
def test_sizes_are_only_compared_if_every_run_is_solved(error, measure, gain):
    before = [run(100)._replace(size=12)] * 2
    after = [run(CAP)._replace(size=4), run(CAP, error)._replace(size=4)]
    (comparison,) = compare_all([PairedRuns(0, CAP, before, after)], TrainingPlan(goal="size"), ["p"], 0)
    assert comparison.gain.measure == measure
    assert comparison.gain.gain == pytest.approx(gain)


def test_the_standard_error_over_problems_comes_from_the_runs_of_each():
    first = [run(100 * math.exp(each)) for each in (0, 2)], [run(100)] * 2
    second = [run(math.exp(each)) for each in (0, 3, 6)], [run(1)] * 3
    # The means 1 and 3 have the variances 2 / 2 and 9 / 3, so their mean has a standard error of 1.
    margin = stats.t.ppf(0.975, 3)
    gain = pooled(compared(first, second))
    assert np.log([gain.gain, gain.low, gain.high]) == pytest.approx([2, 2 - margin, 2 + margin])


def test_a_failure_loses_more_than_the_cap_even_if_it_stopped_early():
    losses = losses_of([run(100), run(10, error=1)], "speed", CAP)
    assert np.exp(losses) == pytest.approx([100, 3 * CAP])
