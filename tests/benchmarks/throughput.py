"""Offspring per CPU second beside genoxide and DEAP, on one core: python tests/benchmarks/throughput.py

Unchanged copies are not counted. Each figure is the median over seeds, and the tools take turns.
"""

import argparse
import functools
import operator
import random
import statistics
import time
from typing import NamedTuple

import mgp_logic as mgp

GENERATIONS = 50


class Workload(NamedTuple):
    problem: mgp.TruthTable
    population: int
    init: str
    depths: tuple[int, int]
    stop: str = "first"


WORKLOADS = {
    "W1": Workload(mgp.parity(4), 600, "full", (6, 6), "budget"),
    "W2": Workload(mgp.parity(5, functions=["and", "or", "nand", "nor"]), 4000, "ramped", (1, 5)),
    "W3": Workload(mgp.multiplexer(11, functions=["and", "or", "not", "if"]), 4000, "ramped", (1, 5)),
}


def ours(setup, workload, seed):
    settings = {"base.init": workload.init, "base.init_depth": workload.depths}
    begun = time.process_time()
    result = mgp.evolve(
        workload.problem,
        setup,
        seed=seed,
        population=workload.population,
        generations=GENERATIONS,
        stop=workload.stop,
        settings=settings | ({"base.max_depth": 16} if setup == "gp" else {}),
    )
    seconds = time.process_time() - begun
    # A rejected child is replaced by a copy of its parent, so it does not count either.
    return (workload.population + result.history.query("population == 'base'")["changed"].sum()) / seconds


def genoxide(workload, seed):
    import genoxide as gx

    inputs = len(workload.problem.inputs)
    # Its parity has a fixed set of gates: and, or, nand, nor.
    problem = gx.gp.boolean.Multiplexer(3) if inputs == 11 else gx.gp.boolean.EvenParity(inputs)
    init = (gx.gp.Full if workload.init == "full" else gx.gp.RampedHalfAndHalf)(workload.depths)
    begun = time.process_time()
    search = gx.Ga(
        gx.gp.Gp(problem.primitives(), max_depth=16, max_size=10_000, init=init),
        population_size=workload.population,
        select=gx.Tournament(7),
        crossover=gx.gp.SubtreeCrossover(),
        mutation=gx.gp.SubtreeMutation(),
        mutation_rate=0,
        objective="minimize",
        seed=seed,
    )
    result = search.run(problem, generations=GENERATIONS, target=0 if workload.stop == "first" else None)
    return result.evaluations / (time.process_time() - begun)


def deap(workload, seed):
    """DEAP's own crossover and tournaments, helped by bit-packed rows and a shallow clone."""
    from deap import base, gp, tools

    problem = workload.problem
    pack = functools.partial(functools.reduce, lambda word, bit: 2 * word + bit)
    columns, target = (
        [pack(column) for column in problem.rows.T.tolist()],
        pack(problem.values[:, 0].tolist()),
    )
    ones = 2 ** len(problem.rows) - 1
    gates = {
        "and": (2, operator.and_),
        "or": (2, operator.or_),
        "not": (1, lambda a: a ^ ones),
        "nand": (2, lambda a, b: a & b ^ ones),
        "nor": (2, lambda a, b: (a | b) ^ ones),
        "if": (3, lambda a, b, c: a & b | ~a & c),
    }
    primitives = gp.PrimitiveSet("main", len(columns))
    for name in problem.functions:
        primitives.addPrimitive(gates[name][1], gates[name][0], name)
    inputs = dict(zip(primitives.arguments, columns, strict=True))
    fitness = type("Fitness", (base.Fitness,), {"weights": (-1,)})

    def scored(tree):
        stack = []
        for node in reversed(tree):
            arguments = [stack.pop() for _ in range(node.arity)]
            stack.append(gates[node.name][1](*arguments) if arguments else inputs[node.name])
        tree.fitness = fitness(((stack[0] ^ target).bit_count(),))
        return tree

    random.seed(seed)
    draw, begun = gp.genFull if workload.init == "full" else gp.genHalfAndHalf, time.process_time()
    trees = [scored(gp.PrimitiveTree(draw(primitives, *workload.depths))) for _ in range(workload.population)]
    count = len(trees)
    for _ in range(GENERATIONS):
        trees = tools.selTournament(trees, len(trees), 7)
        for first in range(0, len(trees), 2):
            if random.random() < 0.9:
                children = gp.cxOnePointLeafBiased(
                    *map(gp.PrimitiveTree, trees[first : first + 2]), termpb=0.1
                )
                for place, child in enumerate(children, first):
                    trees[place] = scored(child) if child.height <= 16 else trees[place]
                count += 2
    return count / (time.process_time() - begun)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--only", nargs="+", default=["genoxide", "DEAP", "gp", "edmonds"])
    arguments = parser.parse_args()
    tools = {"genoxide": genoxide, "DEAP": deap} | {
        name: functools.partial(ours, name) for name in ("gp", "edmonds")
    }
    for name, workload in WORKLOADS.items():
        rates = {tool: [] for tool in arguments.only}
        for seed in range(arguments.seeds + 1):
            # Seed 0 warms each tool up. DEAP needs none of that, and is too slow for many seeds.
            for tool in [tool for tool in rates if tool != "DEAP" or seed == 1]:
                rate = tools[tool](workload, seed)
                rates[tool] += [rate] if seed else []
        medians = {tool: statistics.median(measured) for tool, measured in rates.items()}
        for tool, rate in medians.items():
            ratio = f"{rate / medians['genoxide']:6.2f} times genoxide" if "genoxide" in medians else ""
            print(f"{name} {tool:<9} {rate:>12,.0f} a second {ratio}", flush=True)


if __name__ == "__main__":
    main()
