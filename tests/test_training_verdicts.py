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
