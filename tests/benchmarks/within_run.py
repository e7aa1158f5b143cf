"""What the default for own problems gains by its library and its detours.

python -m tests.benchmarks.within_run families programs
"""

import argparse
import functools
import statistics

from joblib import Parallel, delayed

import mgp_logic as mgp
from docs.examples.families import FAMILIES
from tests.benchmarks import psb

CAP = 20_000
TEST_CASES = 1000
ARMS = {
    "default": {},
    "twin": {"templates.frozen": True},
    "random templates": {"templates.immigrants": 1.0},
    "neither": {"templates.frozen": True, "base.detours": None},
}
# Each has the smallest program that we could write. The split was made before any tuning.
TUNED_PROGRAMS = {
    "smallest": "min(min(a, b), min(c, d))",
    "sum_of_squares": "sum(map(range(a), (x * x)))",
    "count_odds": "sum(map(u, (x % 2)))",
    "last_index_of_zero": "((length(u) - 1) - find(reverse(u), 0))",
    "grade": "if(less(e, d), F, if(less(e, c), D, if(less(e, b), C, if(less(e, a), B, A))))",
    "small_or_large": "if(less(a, 1000), SMALL, if(less(a, 2000), NONE, LARGE))",
}
UNTOUCHED_PROGRAMS = {
    "median": "max(min(a, b), min(max(a, b), c))",
    "negative_to_zero": "map(u, max(x, 0))",
    "mirror_image": "if(equal(sum(map(zip_sub(u, reverse(v)), (x * x))), 0), 1, 0)",
    "basement": "find(map(scan_add(u), if(less(x, 0), 1, 0)), 1)",
    "fuel_cost": "sum(map(u, ((x / 3) - 2)))",
    "even_squares": "filter(map(range(a), ((x * x) * (2 + 2))), less(x, a))",
}


def size_of(family, largest):
    return family.sizes[-1] if largest else family.sizes[(len(family.sizes) - 1) // 2]


@functools.cache
def instance(name, size):
    return FAMILIES[name].problem(size)


def calls_to_solve(name, size, settings, seed):
    result = mgp.evolve(instance(name, size), seed=seed, settings=settings, fitness_calls=CAP, stop="first")
    return result.fitness_calls_to_solution or CAP, result.errors["best"]


def compare_arms(parallel, seeds, largest):
    gains = {}
    for name, family in FAMILIES.items():
        size = size_of(family, largest)
        medians = {}
        cells = []
        for arm, settings in ARMS.items():
            runs = parallel(delayed(calls_to_solve)(name, size, settings, seed) for seed in seeds)
            calls, errors = zip(*runs, strict=True)
            medians[arm] = statistics.median(calls)
            solved = sum(each < CAP for each in calls)
            cells.append(f"{arm} {medians[arm]:,.0f} ({solved}; error {statistics.median(errors):.3g})")
        for arm in list(ARMS)[1:]:
            gains.setdefault((family.tuned, arm), []).append(medians[arm] / medians["default"])
        print(f"{name}-{size}", *cells, sep="; ", flush=True)
    for (tuned, arm), ratios in gains.items():
        half = "tuned" if tuned else "untouched"
        print(f"{half}: {arm} takes {statistics.geometric_mean(ratios):.2f} times the default's calls")


@functools.cache
def program_task(name):
    return psb.task(name, 200 if name == "grade" else 100, TEST_CASES)


def program_found(name, options, seed):
    """Whether the answer fits its cases, whether it holds on the test too, and its size."""
    result = mgp.evolve(program_task(name), seed=seed, fitness_calls=CAP, **options)
    return result.solved, result.solved and result.details["best"]["holds"], result.best.size


def compare_programs(parallel, seeds):
    arms = {"default": {}, "plain": {"settings": ARMS["neither"], "stop": "first"}}
    for name, text in (TUNED_PROGRAMS | UNTOUCHED_PROGRAMS).items():
        problem = program_task(name)
        known = problem.parse(text)
        assert not problem.fitness(known).any(), f"the known program for {name} is wrong"
        cells = []
        for arm, options in arms.items():
            runs = parallel(delayed(program_found)(name, options, seed) for seed in seeds)
            sizes = sorted(size for _, holds, size in runs if holds)
            cells.append(f"{arm}: {sum(each[0] for each in runs)} fit, {len(sizes)} hold, sizes {sizes}")
        print(f"{name} (written size {known.size})", *cells, sep="; ", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=["families", "middle", "programs"])
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--jobs", type=int, default=2)
    given = parser.parse_args()
    # Tuning used the seeds below 100.
    seeds = range(100, 100 + given.seeds)
    with Parallel(given.jobs, backend="multiprocessing") as parallel:
        for part in given.parts:
            if part == "programs":
                compare_programs(parallel, seeds)
            else:
                compare_arms(parallel, seeds, part == "families")


if __name__ == "__main__":
    main()
