"""The rules of races and of the held-out test, on runs whose outcomes are given."""

import math
from types import SimpleNamespace

import pytest

from mgp_logic.compiled.random import Stream
from mgp_logic.studies.training import racing
from mgp_logic.studies.training.conclusion import Conclusion
from mgp_logic.studies.training.held_out import HeldOutTest
from mgp_logic.studies.training.lessons import Lessons
from mgp_logic.studies.training.losses import Instance
from mgp_logic.studies.training.plan import TrainingPlan
from mgp_logic.studies.training.portfolios import Portfolio
from mgp_logic.studies.training.search_state import TEST_SEEDS, SearchState
from mgp_logic.studies.training.trials import SOLVED, TrialOutcome
from mgp_logic.terms.term import Term

CAP = 1000
LESSONS = Lessons(bias="any")
PLAIN = Portfolio(bias=True)
SMALL = Portfolio().adding(Term("a"), 1)
LARGE = Portfolio().adding(Term("f", [Term("a"), Term("b")]), 1)


def solved(cost=1, size=1):
    return TrialOutcome([(cost, SOLVED)], cost, size=size)


def failed(cost=CAP):
    return TrialOutcome([(cost, 1)], cost)


class ScriptedPool:
    """A function gives the outcome of each trial, which takes one CPU second."""

    def __init__(self, script, plan):
        learner = SimpleNamespace(lessons=LESSONS)
        self.runner = SimpleNamespace(plan=plan, start=None, learner=lambda _: learner)
        self.script = script
        self.cpu_seconds = 0
        self.trials = []

    def run(self, trials):
        self.trials += trials
        self.cpu_seconds += len(trials)
        return [self.script(trial) for trial in trials]


@pytest.fixture
def race(monkeypatch):
    monkeypatch.setattr(racing, "Breeder", lambda *_: None)

    def make(script, **settings):
        plan = TrainingPlan(**{"parsimony": 0} | settings)
        search = SearchState(leaders=[None], instances=[Instance(0, CAP, effort=400)])
        return racing.Race(ScriptedPool(script, plan), search, Stream(0))

    return make


@pytest.mark.parametrize(
    ("rival", "leader", "lead", "wins", "is_progress"),
    [
        (LARGE, SMALL, 0.101, True, True),
        (LARGE, SMALL, 0.099, False, False),
        (PLAIN, None, 0.099, False, False),
        (SMALL, LARGE, 0.001, True, False),
        (SMALL, LARGE, -0.001, False, False),
    ],
)
def test_a_rival_must_lead_by_a_standard_error_unless_it_is_smaller(
    race, rival, leader, lead, wins, is_progress
):
    # Over the eight runs of a duel, this noise has a standard error of 0.1.
    noise = iter([0.1 * math.sqrt(7), -0.1 * math.sqrt(7)] * 4)

    def script(trial):
        if trial.portfolio == leader:
            return solved(size=100)
        return solved(size=100 * math.exp(next(noise) - lead))

    duel = race(script)
    assert duel._wins_duel(rival, leader) == wins
    assert duel.search.improved_at == is_progress


def test_a_smaller_rival_wins_an_exact_draw(race):
    assert race(lambda _: solved(size=9))._wins_duel(SMALL, LARGE)


def test_a_node_costs_its_price_times_the_spread_of_the_losses(race):
    # The losses 1 and 5 have a standard deviation of 2.
    sizes = {SMALL: math.exp(1), LARGE: math.exp(5)}
    priced = race(lambda trial: solved(size=sizes[trial.portfolio]), parsimony=0.1)
    losses = priced._losses([SMALL, LARGE], priced.instances)
    assert losses.ravel() == pytest.approx([1 + 0.2 * 1, 5 + 0.2 * 3])


def test_each_stage_of_a_heat_keeps_the_best_for_longer_runs(race):
    heat = race(lambda trial: solved(size=trial.portfolio.population))
    winners = heat._heat([Portfolio(population=size) for size in range(32, 0, -1)])
    assert [each.population for each in winners] == [1, 2]
    assert [each.cap for each in heat.pool.trials] == [CAP / 4] * 32 + [CAP] * 8 * 2


def test_a_final_ranks_by_all_of_its_runs(race):
    # Each stage has two runs. The second portfolio wins the last stage, but by less than it lost the first.
    sizes = {1: iter([10, 10, 12, 12]), 2: iter([20, 20, 11, 11]), 3: iter([30, 30]), 4: iter([40, 40])}
    final = race(lambda trial: solved(size=next(sizes[trial.portfolio.population])))
    ranking = final._final([Portfolio(population=number) for number in (4, 2, 3, 1)])
    assert [each.population for each in ranking] == [1, 2, 3, 4]


@pytest.mark.parametrize(("median", "cap"), [(200, 3 * (200 + 0.05 * 400)), (320, CAP)])
def test_a_run_of_a_race_ends_at_three_times_the_leader_s_usual_cost(race, median, cap):
    outcomes = iter([solved(10), failed(), solved(median), solved()])
    timed = race(lambda _: next(outcomes), goal="speed")
    timed._losses([SMALL], timed.instances)
    assert timed.pool.trials[-1].cap == pytest.approx(cap)


@pytest.mark.parametrize(
    ("settings", "last", "improved_at"),
    [({"generations": 40}, 40, 0), ({}, 8, 2), ({}, 15, 14), ({"cpu_limit": 9}, 20, 14)],
)
def test_the_generation_at_which_training_ends(settings, last, improved_at):
    plan = TrainingPlan(**settings)
    assert not plan.is_over(last - 1, improved_at)
    assert plan.is_over(last, improved_at)


def held_out_test(script, problems=1, **settings):
    """All of its problems are held out, and their caps are known."""
    plan = TrainingPlan(goal="speed", offspring=1, **settings)
    state = SimpleNamespace(
        plan=plan,
        problems=range(problems),
        trained_count=0,
        problem_set=SimpleNamespace(names="ab"),
        search=SearchState(leaders=[SMALL], instances=[Instance(each, CAP) for each in range(problems)]),
    )
    return HeldOutTest(ScriptedPool(script, plan), state, LESSONS, can_resume=True)


def verdict_of(test):
    return Conclusion(test.pool, test.state, PLAIN, can_resume=True)._verdict(test)


@pytest.mark.parametrize(("spent", "runs"), [(0, 13), (60, 10), (59, 11), (100, 1)])
def test_a_test_takes_half_of_the_time_left_and_at_most_a_quarter_of_the_limit(spent, runs):
    test = held_out_test(lambda _: solved(), cpu_limit=100)
    test.pool.cpu_seconds = spent
    (comparison,) = test.deciding(SMALL)
    assert comparison.gain.runs == runs


@pytest.mark.parametrize(("solved_seeds", "runs"), [({0, 2, 4, 6}, 2), ({2, 5}, 8)])
def test_an_unsolved_problem_sits_out_rounds_while_another_is_solved_half_of_the_time(solved_seeds, runs):
    def script(trial):
        if trial.problem == 0 and trial.seed - TEST_SEEDS in solved_seeds:
            return solved()
        return failed()

    comparisons = held_out_test(script, problems=2, test_runs=8).deciding(SMALL)
    assert [each.gain.runs for each in comparisons] == [8, runs]


@pytest.mark.parametrize(("cost", "caps"), [(CAP, [CAP]), (CAP + 1, [CAP, CAP + 1])])
def test_the_starting_set_up_may_run_as_far_as_a_solution_past_the_cap(cost, caps):
    def script(trial):
        if trial.portfolio:
            return solved(cost)
        return failed(trial.cap)

    test = held_out_test(script, test_runs=1)
    test.deciding(SMALL)
    assert [each.cap for each in test.pool.trials if each.portfolio is None] == caps


@pytest.mark.parametrize(("costs", "runs"), [((50, 50), 10), ((50, 190), 15), ((50, 210), 10)])
def test_only_a_gain_that_may_be_chance_gets_more_time(costs, runs):
    def script(trial):
        if trial.portfolio == SMALL:
            return solved(costs[trial.seed % 2])
        return solved(100)

    test = held_out_test(script, cpu_limit=100)
    test.pool.cpu_seconds = 60
    verdict_of(test)
    assert sum(each.portfolio == SMALL for each in test.pool.trials) == runs


@pytest.mark.parametrize(
    ("leader_cost", "plain_cost", "challenger", "is_kept"),
    [(99, 10, SMALL, True), (100, 99, PLAIN, True), (200, 100, PLAIN, False), (100, 200, SMALL, False)],
)
def test_the_lessons_are_tested_alone_if_the_leader_fails(leader_cost, plain_cost, challenger, is_kept):
    costs = {None: 100, SMALL: leader_cost, PLAIN: plain_cost}
    verdict = verdict_of(held_out_test(lambda trial: solved(costs[trial.portfolio]), test_runs=4))
    assert verdict.portfolio == challenger
    assert (verdict.objection is None) == is_kept
