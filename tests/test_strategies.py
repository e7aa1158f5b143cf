import collections
import importlib
import itertools
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

import mgp_logic as mgp
from mgp_logic.compiled.random import Stream
from mgp_logic.evolution.brood import TRIAL, Brood
from mgp_logic.operators.outcomes import CHANGED, TOO_DEEP, UNCHANGED
from mgp_logic.problems.problem import MEMBER

DRAWS = 40_000
BY_FITNESS = [
    mgp.Tournament(),
    mgp.Rank(),
    mgp.Rank("power", 1),
    mgp.Proportionate(),
    mgp.Tournament(2, True),
]


def counts(selection, fitness, cases=None, sizes=1):
    members = np.zeros(len(fitness), MEMBER)
    members["fitness"], members["size"], members["root"] = fitness, sizes, range(len(fitness))
    if cases is not None:
        members["behaviour"] = np.unique(cases, axis=0, return_inverse=True)[1]
    population = SimpleNamespace(members=members, stream=Stream(1), cases=lambda some: cases[some["root"]])
    return np.bincount(selection.select(population, DRAWS), minlength=len(fitness))


def assert_chances(observed, weights):
    weights = np.array(weights, float)
    assert not observed[weights == 0].any()
    assert stats.chisquare(observed[weights > 0], DRAWS * weights[weights > 0] / weights.sum()).pvalue > 0.001


@pytest.mark.parametrize(
    ("selection", "fitness", "weights"),
    [
        (mgp.Tournament(3), [1, 2, 3, 4], [1, 7, 19, 37]),
        (mgp.Rank(), [5, -1, 7, 0], [2, 0, 3, 1]),
        (mgp.Rank(pressure=1.5), [1, 2, 3], [1, 2, 3]),
        (mgp.Rank(), [1, 1, 2, 0], [1.5, 1.5, 3, 0]),
        (mgp.Rank("power", 1), [3, 2, 1], [6, 3, 2]),
        (mgp.Proportionate(0), [-5, -4, -2], [0, 1, 3]),
        (mgp.Proportionate(0.5), [10, 12], [1, 3]),
    ],
)
def test_chances(selection, fitness, weights):
    assert_chances(counts(selection, fitness), weights)


@pytest.mark.parametrize("selection", BY_FITNESS, ids=repr)
def test_awkward_fitness(selection):
    for level in (0, -3, 1e308, np.inf, -np.inf):
        assert_chances(counts(selection, [level] * 4), [1] * 4)
    for fitness in ([-np.inf, -1e308, 1e308], [-np.inf, 0, np.inf], [-9, -8, -7]):
        chosen = counts(selection, fitness)
        assert chosen[0] <= chosen[1] < chosen[2]


def lexicase_chances(errors):
    chances = collections.Counter()
    for order in itertools.permutations(range(errors.shape[1])):
        pool = list(range(len(errors)))
        for case in order:
            least = min(errors[pool, case])
            pool = [member for member in pool if errors[member, case] == least]
        kinds = {tuple(errors[member]) for member in pool}
        chances.update(dict.fromkeys(pool, 1 / len(pool)))
        assert len(kinds) == 1
    return [chances[member] for member in range(len(errors))]


@pytest.mark.parametrize("members", [5, 12, 150])
def test_lexicase_matches_its_definition(members):
    rng = np.random.default_rng(members)
    failures = (rng.random((members, 6)) < 0.6).astype(np.uint64)
    failures[~failures.any(axis=1), 0] = 1
    packed = (failures << np.arange(0, 60, 10, dtype=np.uint64)).sum(axis=1, keepdims=True)
    assert_chances(counts(mgp.Lexicase(), np.zeros(members), packed), lexicase_chances(failures))
    errors = rng.integers(1, 4, (members, 5)).astype(float)
    assert_chances(counts(mgp.Lexicase(epsilon=False), np.zeros(members), errors), lexicase_chances(errors))


def test_size_breaks_ties_only():
    packed = np.array([[1], [1], [2]], np.uint64)
    assert_chances(counts(mgp.Lexicase(prefer_small=True), [0, 0, 0], packed, sizes=[9, 3, 20]), [0, 1, 1])
    assert_chances(counts(mgp.Tournament(2, True), [1, 1, 2], sizes=[9, 3, 20]), [1, 3, 5])


def scores(credit, *generations):
    """One operator's score after each generation of (parent, child, outcome) trials."""
    accounts, results = credit.open_accounts(1), []
    for listed in generations:
        trials = np.zeros(len(listed), TRIAL)
        for trial, (parent, child, outcome) in zip(trials, listed, strict=True):
            trial["parent_fitness"], trial["child_fitness"], trial["outcome"] = parent, child, outcome
            trial["kept_fitness"] = parent == child
        credit.pay(accounts, Brood(trials, np.zeros(len(trials), MEMBER), 0))
        results.append(credit.fitness(accounts)[0])
        credit.age(accounts)
    return results


def test_the_papers_credit():
    def ratio(value):
        return [(10, 10 * value, CHANGED)]

    credit = mgp.FitnessChange()
    assert scores(credit, [], ratio(2), ratio(0.5), ratio(1.1), ratio(0.2)) == pytest.approx(
        [1, 2, 1.25, 1.2, 0.6]
    )
    assert scores(credit, [(8, 8, UNCHANGED), (8, 8, CHANGED)]) == pytest.approx([0.1])
    mixed = [(8, 8, UNCHANGED), (8, 12, CHANGED), (8, 8, TOO_DEEP)]
    assert scores(credit, mixed) == pytest.approx([2.5 / 3])
    assert scores(mgp.FitnessChange(discount_per="child", discount=0.3), mixed) == pytest.approx([1.8 / 3])
    assert scores(mgp.FitnessChange(window=1, initial=5), [], ratio(2), ratio(3)) == pytest.approx([5, 2, 3])


@pytest.mark.parametrize(
    ("worse", "better"), [(-4, -2), (0, 1), (-1, 0), (-np.inf, 3), (3, np.inf), (-1e308, 1e308)]
)
def test_credit_favours_improvement_whatever_the_fitness(worse, better):
    (gain,), (loss,) = (
        scores(mgp.FitnessChange(), [(*pair, CHANGED)]) for pair in ((worse, better), (better, worse))
    )
    assert 0 <= loss < 1 < gain <= 10


@pytest.mark.parametrize(("node_cost", "staying"), [(0.0, [1, 2]), (0.01, [0, 2])])
def test_node_cost_makes_a_large_member_leave_before_a_slightly_worse_one(node_cost, staying):
    members = np.zeros(3, MEMBER)
    members["fitness"] = 0.4, 0.5, 0.9
    members["size"] = 3, 30, 30
    members["behaviour"] = 1, 2, 3
    child = np.zeros(1, MEMBER)
    stay, enter = mgp.Steady(node_cost=node_cost).admit(SimpleNamespace(members=members), child)
    assert (stay.tolist(), enter.tolist()) == (staying, [0])


HALF_MADE = """
import dataclasses, threading
import mgp_logic as mgp

class HalfMade(mgp.Selection):
    name = "half-made"
    size: int = 1

read = []
reader = threading.Thread(target=lambda: read.append(mgp.Selection.read({"name": "half-made", "size": 5})))
reader.start()
reader.join(0.2)
dataclasses.dataclass(frozen=True)(HalfMade)
"""


def test_a_strategy_that_another_thread_is_importing_gets_its_settings(tmp_path, monkeypatch):
    (tmp_path / "half_made.py").write_text(HALF_MADE)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(mgp.Selection, "_named", dict(mgp.Selection._named))
    module = importlib.import_module("half_made")
    module.reader.join()
    assert module.read[0].size == 5
