"""Detours among small trees, and the shrinking of solutions."""

import itertools

import pytest

import mgp_logic as mgp
from docs.examples.families import FAMILIES

SUMS = FAMILIES["dot_product"].problem(2).language
EARLY = {"base.detours.after": 200, "base.detours.patience": 100}
NEEDLE = SUMS.parse("((a0 * b1) - a1)")


def growing(tree):
    """Each node is a gain, so the population runs from the one small solution."""
    return 0 if tree == NEEDLE else 1 + 1 / tree.size


def largest_members(problem, generations, settings):
    sizes = []

    def note(run):
        sizes.append(int(run.population("base").members["size"].max()))

    result = mgp.evolve(problem, seed=1, generations=generations, settings=settings, callback=note)
    return result, sizes


def test_detours_take_their_share_and_the_members_come_back():
    problem = mgp.CustomProblem(SUMS, lambda tree: -tree.size)
    result, sizes = largest_members(problem, 200, EARLY | {"base.restart_after": None})
    large = [size for size in sizes[5:] if size > 16]
    assert 1 - len(large) / len(sizes[5:]) == pytest.approx(0.3, abs=0.04)
    assert large == sorted(large)
    assert result.best.size > 900


def test_a_detour_that_never_stops_gaining_ends_too():
    calls = itertools.count()
    problem = mgp.CustomProblem(SUMS, lambda tree: -next(calls) - 1e6 * (tree.size > 16), noisy=False)
    _, sizes = largest_members(problem, 100, EARLY)
    assert sum(size > 16 for size in sizes) > 50


def test_detours_find_a_small_solution_that_the_population_runs_from():
    problem = mgp.CustomProblem(SUMS, growing, goal=0)

    def solved(settings):
        options = {"generations": 1000, "stop": "first", "settings": settings | {"base.max_size": 200}}
        return sum(mgp.evolve(problem, seed=seed, **options).solved for seed in range(8))

    assert (
        solved({"base.detours.sizes": (5, 5), "base.detours.after": 0}) >= solved({"base.detours": None}) + 3
    )


def test_a_language_whose_smallest_tree_is_large_has_detours_too():
    grammar = "start: " + " ".join(["bit"] * 30) + '\n?bit: "0" -> zero | "1" -> one\n'
    problem = mgp.CustomProblem(grammar, lambda tree: str(tree).count("zero"), goal=0)
    assert mgp.evolve(problem, seed=1, settings={"base.detours.after": 0}).solved


@pytest.mark.parametrize("generations", [3, 5, 6, 7, 9, 14])
def test_a_run_resumes_exactly_from_within_a_detour_or_between_two(generations, tmp_path):
    problem = FAMILIES["dot_product"].problem(6)
    whole = mgp.evolve(problem, seed=1, generations=30, settings=EARLY)
    mgp.evolve(problem, seed=1, generations=generations, settings=EARLY, out=tmp_path)
    resumed = mgp.resume(tmp_path, problem, generations=30)
    assert resumed.history["mean"].equals(whole.history["mean"])
    assert resumed.fitness_calls == whole.fitness_calls
    assert resumed.templates == whole.templates


def test_forgotten_scores_change_no_generation():
    problem = FAMILIES["equality"].problem(4)
    runs = [mgp.evolve(problem, seed=1, generations=60, settings=EARLY, memory=each) for each in (400, 0.02)]
    assert runs[0].history["mean"].equals(runs[1].history["mean"])
    assert runs[0].fitness_calls < runs[1].fitness_calls


def test_several_objectives_have_no_detours():
    problem = mgp.CustomProblem(SUMS, lambda tree: (-tree.size, tree.depth), maximise=[False, False])
    _, sizes = largest_members(problem, 40, EARLY)
    assert min(sizes) > 16


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"base.detours.share": 1}, "share"),
        ({"base.detours.sizes": (9, 3)}, "swap them"),
        ({"base.detours": 3}, "table"),
    ],
)
def test_refusals(settings, message):
    with pytest.raises(mgp.InputError, match=message):
        mgp.evolve(FAMILIES["largest"].problem(2), settings=settings)


def test_a_solution_is_shrunk_and_no_larger_tree_is_scored_meanwhile():
    inner = FAMILIES["largest"].problem(4)
    sizes = []
    problem = mgp.CustomProblem(
        inner.language, lambda tree: sizes.append(tree.size) or inner.fitness(tree), goal=0
    )
    first = mgp.evolve(problem, seed=2, stop="first")
    sizes.clear()
    shrunk = mgp.evolve(problem, seed=2)
    assert (shrunk.solved, shrunk.stop_reason) == (True, "solved")
    assert shrunk.fitness_calls_to_solution == first.fitness_calls_to_solution
    assert shrunk.best.size < first.best.size
    assert max(sizes[first.fitness_calls :]) <= first.best.size


def test_shrinking_keeps_to_the_budget():
    problem = FAMILIES["largest"].problem(4)
    budget = mgp.evolve(problem, seed=2, stop="first").fitness_calls + 40
    result = mgp.evolve(problem, seed=2, fitness_calls=budget)
    assert result.solved
    assert result.fitness_calls == budget
