"""What being ready to explain a run costs `gp` on the throughput workloads: python -m tests.benchmarks.ancestry [SEEDS]

Each seed runs with and without it in turn, and the figure is the median ratio of their CPU times.
"""

import statistics
import sys
import time
from unittest import mock

import mgp_logic as mgp
from mgp_logic.evolution.explanation.ancestry import Ancestry
from tests.benchmarks.throughput import GENERATIONS, WORKLOADS


class Unrecorded:
    def __init__(self, parts):
        pass

    def roots(self, store):
        return []

    def defer(self, replay):
        pass

    def provenance(self):
        return None


def seconds(workload, seed):
    settings = {"base.init": workload.init, "base.init_depth": workload.depths, "base.max_depth": 16}
    budget = {"generations": GENERATIONS, "stop": workload.stop}
    begun = time.process_time()
    result = mgp.evolve(
        workload.problem, "gp", seed=seed, population=workload.population, settings=settings, **budget
    )
    return time.process_time() - begun, result.formulas


def ratio(workload, seed):
    found = {}
    for recorded in (True, False) if seed % 2 else (False, True):
        with mock.patch("mgp_logic.evolution.loop.run.Ancestry", Ancestry if recorded else Unrecorded):
            found[recorded] = seconds(workload, seed)
    assert found[True][1] == found[False][1]
    return found[True][0] / found[False][0]


if __name__ == "__main__":
    seeds = int(sys.argv[1]) if sys.argv[1:] else 20
    for name, workload in WORKLOADS.items():
        count = seeds * 4000 // workload.population
        ratios = [ratio(workload, seed) for seed in range(count + 1)][1:]
        low, _, high = statistics.quantiles(ratios)
        print(
            f"{name}: {statistics.median(ratios) - 1:+.1%} (quartiles {low - 1:+.1%} to {high - 1:+.1%}; {count} seeds)"
        )
