"""The default for own problems: python -m tests.benchmarks.own_problems calls overhead memory jobs"""

import argparse
import functools
import operator
import random
import resource
import statistics
import time

import numpy as np

import mgp_logic as mgp
from docs.examples.families import FAMILIES
from tests.benchmarks.within_run import CAP, size_of

DEAP_POPULATION = 300


def deap_primitives(language):
    from deap import gp

    sorts = {name: type(name, (), {}) for name in language.sorts}
    nodes = {sort: [] for sort in sorts.values()}
    for each in language.productions:
        name, sort, operands = each.symbol.name, sorts[each.sort], [sorts[child] for child in each.children]
        node = gp.Primitive(name, operands, sort) if operands else gp.Terminal(name, False, sort)
        nodes[sort].append((node, each.weight))

    def draw(sort, depth, full):
        """DEAP's own generator has no weights, and fails on a sort that has no leaf."""
        is_free = depth > 0 and not full
        fitting = [each for each in nodes[sort] if is_free or bool(each[0].arity) == (depth > 0)]
        fitting = fitting or [each for each in nodes[sort] if sort not in getattr(each[0], "args", ())]
        choices, weights = zip(*fitting, strict=True)
        (node,) = random.choices(choices, weights)
        return [node, *(part for child in getattr(node, "args", ()) for part in draw(child, depth - 1, full))]

    return sorts[language.start], draw


def as_term(tree):
    stack = []
    for node in reversed(tree):
        stack.append(mgp.Term(node.name, [stack.pop() for _ in range(node.arity)]))
    return stack[0]


def lexicase(trees, count):
    """The choices of DEAP's selLexicase, with numpy, which is many times faster."""
    generator, chosen = np.random.default_rng(random.getrandbits(64)), []
    kinds = {}
    for tree in trees:
        kinds.setdefault(tree.cases.tobytes(), []).append(tree)
    groups = list(kinds.values())
    errors = np.array([group[0].cases for group in groups]).T
    for _ in range(count):
        pool = np.arange(len(groups))
        for case in generator.permutation(len(errors)):
            column = errors[case, pool]
            if len(pool := pool[column == column.min()]) == 1:
                break
        chosen.append(random.choice(groups[pool[0]]))
    return chosen


def deap_calls(problem, selection, seed):
    """The calls that DEAP's usual loop needs: crossover 0.8, subtree mutation 0.2, height 17."""
    from deap import base, gp, tools

    random.seed(seed)
    start, draw = deap_primitives(problem.language)
    fitness, sign = type("Fitness", (base.Fitness,), {"weights": (-1,)}), -1 if problem.maximise else 1
    trees = [
        gp.PrimitiveTree(draw(start, random.randint(1, 4), random.random() < 0.5))
        for _ in range(DEAP_POPULATION)
    ]
    calls = 0
    while True:
        for tree in trees:
            if not hasattr(tree, "fitness"):
                tree.cases = sign * np.array(problem.fitness(as_term(tree)), float)
                tree.fitness, calls = fitness((float(tree.cases.sum()),)), calls + 1
                if tree.fitness.values[0] <= sign * problem.goal or calls == CAP:
                    return calls
        parents = (
            lexicase(trees, len(trees))
            if selection == "lexicase"
            else tools.selTournament(trees, len(trees), 7)
        )
        trees = list(parents)
        for first in range(0, len(trees), 2):
            if random.random() < 0.8:
                trees[first : first + 2] = gp.cxOnePoint(*map(gp.PrimitiveTree, trees[first : first + 2]))
        for place, tree in enumerate(trees):
            if random.random() < 0.2:
                (tree,) = gp.mutUniform(
                    gp.PrimitiveTree(tree), lambda pset, type_: draw(type_, random.randint(0, 2), True), None
                )
            trees[place] = tree if tree is parents[place] or tree.height <= 17 else parents[place]


def deap_sample(problem, selection, seeds):
    """It stops once more than half of the seeds have failed, which settles the median."""
    calls = []
    while len(calls) < seeds and calls.count(CAP) <= seeds // 2:
        calls.append(deap_calls(problem, selection, len(calls)))
    return calls


def compare_calls(seeds, deap_seeds, only, largest):
    from scipy.stats import mannwhitneyu

    ratios = {True: [], False: []}
    for name, family in FAMILIES.items():
        if only and name not in only:
            continue
        problem = family.problem(size_of(family, largest))
        has_cases = np.ndim(problem.fitness(problem.language.sample(1)[0]))
        selections = ["tournament", "lexicase"][: 1 + has_cases]
        arms = [mgp.Arm("default", setup="default")]
        arms += [mgp.Arm(f"gp {each}", setup="gp", settings={"selection": each}) for each in selections]
        study = mgp.Study(problems=[problem], arms=arms, seeds=seeds, fitness_calls=CAP, stop="first")
        runs = study.run(progress=False).runs
        calls = {
            arm: list(rows.astype(float).fillna(CAP))
            for arm, rows in runs.groupby("arm")["fitness_calls_to_solution"]
        }
        calls |= {f"DEAP {each}": deap_sample(problem, each, deap_seeds) for each in selections}
        medians = {arm: statistics.median(each) for arm, each in calls.items()}
        rivals = [arm for arm in calls if arm.startswith(("gp", "DEAP"))]
        worse = min(
            mannwhitneyu(calls["default"], calls[arm], alternative="greater").pvalue for arm in rivals
        )
        best = min(medians[arm] for arm in rivals)
        ratios[family.tuned].append(best / medians["default"])
        shown = [
            f"{arm} {medians[arm]:.0f} ({sum(n < CAP for n in each)}/{len(each)})"
            for arm, each in calls.items()
        ]
        print(problem.name, *shown, f"least p that the default is worse {worse:.2f}", sep="; ", flush=True)
    for tuned, rows in ratios.items():
        if rows:
            rival = statistics.geometric_mean(rows)
            half = "tuned" if tuned else "untouched"
            print(f"{half}: the best rival takes {rival:.2f} times the calls")


def deap_overhead(compiles):
    """Seconds per call of DEAP's eaSimple, as its examples set it up, with or without `gp.compile`."""
    from deap import algorithms, base, creator, gp, tools

    gates = gp.PrimitiveSet("main", 5)
    for gate, arity in (operator.and_, 2), (operator.or_, 2), (operator.not_, 1):
        gates.addPrimitive(gate, arity)
    if not hasattr(creator, "Tree"):
        creator.create("Error", base.Fitness, weights=(-1,))
        creator.create("Tree", gp.PrimitiveTree, fitness=creator.Error)

    def evaluate(tree):
        if compiles:
            gp.compile(tree, gates)
        return (abs(len(tree) - 40) + 9 * random.random(),)

    box, limit = base.Toolbox(), gp.staticLimit(operator.attrgetter("height"), 17)
    box.register("evaluate", evaluate)
    box.register("select", tools.selTournament, tournsize=7)
    box.register("mate", limit(gp.cxOnePoint))
    box.register(
        "mutate", limit(gp.mutUniform), expr=functools.partial(gp.genFull, min_=0, max_=2), pset=gates
    )
    trees, begun = (
        [creator.Tree(gp.genFull(gates, 5, 5)) for _ in range(DEAP_POPULATION)],
        time.process_time(),
    )
    _, log = algorithms.eaSimple(trees, box, 0.8, 0.2, 10, verbose=False)
    return (time.process_time() - begun) / sum(log.select("nevals"))


def free_problem(wait=0.0, cases=0):
    """Trees of about 40 nodes, and a fitness that is otherwise as good as random."""

    def fitness(tree):
        end = time.process_time() + wait if wait else 0
        while wait and time.process_time() < end:
            pass
        error = abs(tree.size - 40) + hash(tree) % 9_000_000_000 / 1e9
        return np.full(cases, error) if cases else error

    return mgp.CustomProblem(FAMILIES["parity"].problem(5).language, fitness)


def compare_overhead():
    problem, rows = free_problem(), []
    setups = {"default": {}, "default with 500 trees": {"population": 500}, "gp": {"setup": "gp"}}
    for seed in range(6):
        ours = [mgp.evolve(problem, seed=seed, fitness_calls=10_000, **each) for each in setups.values()]
        rows.append(
            [each.cpu_seconds / each.fitness_calls for each in ours] + [*map(deap_overhead, (True, False))]
        )
    # The first seed warms up.
    for name, seconds in zip(
        [*setups, "DEAP", "DEAP without compile"], np.median(rows[1:], axis=0), strict=True
    ):
        print(f"{name}: {1e6 * seconds:.1f} microseconds per call")


def measure_memory():
    """With weak selection nearly every child is new, and has a behaviour of its own."""
    options = {
        "population": 1000,
        "selection": mgp.Tournament(2),
        "fitness_calls": 1_000_000,
        "cpu_limit": 45,
    }
    result = mgp.evolve(free_problem(cases=32), seed=1, **options)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
    print(
        f"{result.fitness_calls:,} calls with 32 cases: {peak:.0f} MB, {result.cpu_seconds:.0f} CPU seconds"
    )


def compare_jobs():
    """It needs two idle cores."""
    problem, seconds = free_problem(wait=0.004), []
    mgp.evolve(free_problem(), generations=2)
    for jobs in 1, 2:
        begun = time.perf_counter()
        mgp.evolve(problem, seed=1, fitness_calls=3000, jobs=jobs)
        seconds.append(time.perf_counter() - begun)
    print(
        f"3,000 calls of 4 ms: one job {seconds[0]:.1f} s, two {seconds[1]:.1f} s, {seconds[0] / seconds[1]:.2f} times"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=["calls", "overhead", "memory", "jobs"])
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--deap-seeds", type=int, default=9)
    parser.add_argument("--only", nargs="+", help="families")
    parser.add_argument("--largest", action="store_true", help="in place of each family's middle size")
    given = parser.parse_args()
    parts = {"overhead": compare_overhead, "memory": measure_memory, "jobs": compare_jobs}
    parts["calls"] = lambda: compare_calls(given.seeds, given.deap_seeds, given.only, given.largest)
    for part in given.parts:
        parts[part]()


if __name__ == "__main__":
    main()
