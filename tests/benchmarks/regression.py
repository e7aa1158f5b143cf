"""Symbolic regression and Python fitness functions, beside other libraries. Run from the repository's root.

python -m tests.benchmarks.regression accuracy [--data FOLDER] [--seconds 1] [--seeds 3]
python -m tests.benchmarks.regression throughput
python -m tests.benchmarks.regression memory
python -m tests.benchmarks.regression fitness
"""

import functools
import itertools
import operator
import random
import resource
import statistics
import time
import warnings
from pathlib import Path

import click
import numpy as np
from numpy import cos, exp, log, pi, sin, sqrt

import mgp_logic as mgp

# name: inputs, their range, rows, noise as a share of the standard deviation, and the formula.
FORMULAS = {
    "Nguyen-4": (1, (-1, 1), 100, 0, lambda x: x**6 + x**5 + x**4 + x**3 + x**2 + x),
    "Nguyen-5": (1, (-1, 1), 100, 0, lambda x: sin(x**2) * cos(x) - 1),
    "Nguyen-7": (1, (0, 2), 100, 0, lambda x: log(x + 1) + log(x**2 + 1)),
    "Nguyen-10": (2, (-1, 1), 200, 0, lambda x, y: 2 * sin(x) * cos(y)),
    "Keijzer-11": (2, (-3, 3), 300, 0, lambda x, y: x * y + sin((x - 1) * (y - 1))),
    "Keijzer-14": (2, (-3, 3), 300, 0, lambda x, y: 8 / (2 + x**2 + y**2)),
    "Pagie-1": (2, (-5, 5), 676, 0, lambda x, y: 1 / (1 + x**-4) + 1 / (1 + y**-4)),
    "Kotanchek": (2, (0.3, 4), 200, 0, lambda x, y: exp(-((x - 1) ** 2)) / (1.2 + (y - 2.5) ** 2)),
    "gravitation": (3, (1, 5), 300, 0, lambda m, n, r: 6.674 * m * n / r**2),
    "added speeds": (3, (1, 5), 300, 0, lambda u, v, c: (u + v) / (1 + u * v / c**2)),
    "pendulum, 5% noise": (2, (1, 10), 200, 0.05, lambda length, g: 2 * pi * sqrt(length / g)),
    "Friedman-1, 10% noise": (
        *(5, (0, 1), 1000, 0.1),
        lambda a, b, c, d, e: 10 * sin(pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e,
    ),
}
TARGETS = {"engel": "foodexp", "longley": "TOTEMP", "stackloss": "STACKLOSS"}
FOUR = ("add", "sub", "mul", "div")


def formula_case(name, seed):
    """Training rows and values, and 1,000 test rows without noise."""
    inputs, bounds, count, noise, formula = FORMULAS[name]
    generator = np.random.default_rng(seed)
    rows = generator.uniform(*bounds, (count + 1000, inputs))
    values = formula(*rows.T)
    noisy = values[:count] + generator.normal(0, noise * values.std(), count)
    return rows[:count], noisy, rows[count:], values[count:], values.std()


def table_case(path, seed):
    """Three quarters of a table's rows for training, and the rest for the test."""
    problem = mgp.load_problem(path, target=TARGETS.get(path.stem))
    order = np.random.default_rng(seed).permutation(len(problem.values))
    test, train = np.split(order, [len(order) // 4])
    return (
        problem.rows[train],
        problem.values[train],
        problem.rows[test],
        problem.values[test],
        problem.spread,
    )


def timed(action):
    begun = time.process_time()
    result = action()
    return result, time.process_time() - begun


def fit_ours(rows, values, seconds, seed, functions):
    problem = mgp.Regression(rows, values, functions=functions)
    # The rest of the time is for the final fit and choice.
    result = mgp.evolve(problem, seed=seed, cpu_limit=0.8 * seconds, progress=False)
    return result.predict, result.best.size


def fit_gplearn(rows, values, seconds, seed, functions):
    from gplearn.genetic import SymbolicRegressor

    known = [name for name in functions if name not in ("square", "exp")]
    model = SymbolicRegressor(population_size=500, function_set=known, warm_start=True, random_state=seed)
    begun = time.process_time()
    for generations in itertools.count(1):
        model.set_params(generations=generations).fit(rows, values)
        if time.process_time() - begun >= seconds:
            return model.predict, model._program.length_


def fit_operon(rows, values, seconds, seed, functions):
    from pyoperon.sklearn import SymbolicRegressor

    def fit(generations):
        symbols = ",".join([*functions, "constant", "variable"])
        model = SymbolicRegressor(
            allowed_symbols=symbols,
            population_size=300,
            pool_size=300,
            generations=generations,
            max_evaluations=10**9,
            optimizer_iterations=5,
            objectives=["r2", "length"],
            n_threads=1,
            random_state=seed,
        )
        return model.fit(np.asfortranarray(rows[spared:]), values[spared:])

    def predict(entry, new):
        return np.ravel(model.evaluate_model(entry["tree"], np.asfortranarray(new, np.float32)))

    # Its own time limit is on the clock, so a short run, which is not counted, sets the generations.
    spared = len(rows) // 5
    pace = timed(lambda: fit(12))[1] / 12
    model, spent = timed(lambda: fit(max(1, round(seconds / pace))))
    # Its own choice needs the noise level, and is far too small without it, so held-out rows choose.
    errors = [np.mean((predict(each, rows[:spared]) - values[:spared]) ** 2) for each in model.pareto_front_]
    best = model.pareto_front_[np.argmin(np.fmin(errors, np.inf))]
    return functools.partial(predict, best), best["complexity"], spent


@click.group()
def main():
    warnings.simplefilter("ignore")


@main.command()
@click.option("--data", type=Path, help="A folder of CSV tables.")
@click.option("--seconds", default=1.0)
@click.option("--seeds", default=3)
@click.option("--functions", default=",".join(mgp.Regression([0, 1], [0, 1]).functions))
def accuracy(data, seconds, seeds, functions):
    """Median test error over the standard deviation, with formula size and CPU seconds in brackets."""
    cases = {name: (formula_case, name) for name in FORMULAS}
    cases |= {path.stem: (table_case, path) for path in sorted(data.glob("*.csv") if data else ())}
    tools, wins = (fit_ours, fit_gplearn, fit_operon), np.zeros(3, int)
    for fit in tools:
        fit(*formula_case("Nguyen-5", 0)[:2], 0.1, 0, functions.split(","))
    print("| problem | mgp-logic | gplearn | pyoperon |\n|---|---|---|---|")
    for name, (make, source) in cases.items():
        figures = np.empty((seeds, len(tools), 3))
        for seed, (place, fit) in itertools.product(range(seeds), enumerate(tools)):
            rows, values, test_rows, truth, spread = make(source, 100 + seed)
            begun = time.process_time()
            predict, size, *spent = fit(rows, values, seconds, seed, functions.split(","))
            spent = spent[0] if spent else time.process_time() - begun
            error = np.sqrt(np.mean((predict(test_rows) - truth) ** 2)) / spread
            figures[seed, place] = np.fmin(error, np.inf), size, spent
        medians = np.median(figures, axis=0)
        wins += medians[0, 0] < medians[:, 0]
        cells = [f"{error:.2g} ({size:.0f}; {spent:.1f} s)" for error, size, spent in medians]
        print(f"| {name} | {' | '.join(cells)} |", flush=True)
    print(f"lower than gplearn on {wins[1]} of {len(cases)}, and than pyoperon on {wins[2]}")


@main.command()
@click.option("--seeds", default=7)
def throughput(seeds):
    """Friedman-1 on 1,000 rows, with 1,000 trees of at most 50 nodes. Unchanged copies are not counted."""
    import genoxide as gx

    rows = np.random.default_rng(0).random((1000, 5))
    values = FORMULAS["Friedman-1, 10% noise"][-1](*rows.T)

    def ours(seed):
        problem = mgp.Regression(rows, values, functions=FOUR, held_out=0)
        settings = {"base.max_size": 50, "base.init_depth": (1, 4)}
        result = mgp.evolve(problem, "gp", seed=seed, population=1000, generations=50, settings=settings)
        return result.edge_history[
            "changed"
        ].sum() / result.cpu_seconds, result.offspring / result.cpu_seconds

    def theirs(seed):
        tools = gx.gp.regression
        primitives = tools.primitives(
            ["add", "sub", "mul", "pdiv"], list("abcde"), gx.gp.Constants.uniform(-1, 1)
        )
        problem = tools.Regression(primitives, tools.Dataset(tools.Sample(rows, values)))
        search = gx.Ga(
            gx.gp.Gp(primitives, max_depth=16, max_size=50, init=gx.gp.RampedHalfAndHalf((1, 4))),
            population_size=1000,
            select=gx.Tournament(7),
            crossover=gx.gp.SubtreeCrossover(),
            mutation=gx.gp.SubtreeMutation(),
            mutation_rate=0,
            objective="minimize",
            seed=seed,
        )
        result, spent = timed(lambda: search.run(problem, generations=50))
        return result.evaluations / spent, 50_000 / spent

    rates = np.median([(ours(seed), theirs(seed)) for seed in range(seeds + 1)][1:], axis=0)
    for name, (mine, other) in zip(("changed", "all"), rates.T, strict=True):
        print(f"{name} offspring a second: {mine:,.0f}, genoxide {other:,.0f}, ratio {mine / other:.2f}")


@main.command()
@click.option("--rows", "count", default=100_000)
@click.option("--every-row", is_flag=True, help="Search on all rows, and not on a sample.")
def memory(count, every_row):
    rows = np.random.default_rng(0).random((count, 10))
    values = FORMULAS["Friedman-1, 10% noise"][-1](*rows.T[:5])
    problem = mgp.Regression(rows, values, **({"max_rows": None} if every_row else {}))
    result, spent = timed(lambda: mgp.evolve(problem, seed=1, cpu_limit=5))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
    print(f"{peak:.0f} MB at the peak, {spent:.1f} s; {result}")


@main.command()
@click.option("--seeds", default=5)
def fitness(seeds):
    """A trivial Python fitness, the distance of a tree's size from 40, on 500 trees for 30 generations."""
    from deap import algorithms, base, creator, gp, tools

    primitives = gp.PrimitiveSet("main", 4)
    for function, arity in ((operator.and_, 2), (operator.or_, 2), (operator.not_, 1)):
        primitives.addPrimitive(function, arity)
    creator.create("Least", base.Fitness, weights=(-1.0,))
    creator.create("Tree", gp.PrimitiveTree, fitness=creator.Least)
    toolbox = base.Toolbox()
    toolbox.register("select", tools.selTournament, tournsize=7)
    toolbox.register("mate", gp.cxOnePoint)
    toolbox.register(
        "mutate", gp.mutUniform, expr=lambda pset, type_: gp.genFull(pset, 0, 2), pset=primitives
    )
    toolbox.decorate("mate", gp.staticLimit(operator.attrgetter("height"), 17))

    def theirs(seed, compiling):
        random.seed(seed)
        compiled = functools.partial(gp.compile, pset=primitives) if compiling else id
        toolbox.register("evaluate", lambda tree: (compiled(tree), abs(len(tree) - 40))[1:])

        def run():
            trees = [creator.Tree(gp.genHalfAndHalf(primitives, 1, 5)) for _ in range(500)]
            return algorithms.eaSimple(trees, toolbox, 0.9, 0.0, 30, verbose=False)[1]

        book, spent = timed(run)
        return sum(book.select("nevals")) / spent

    def ours(seed, setup):
        calls = itertools.count()
        language = mgp.Language.load("boolean").only("and", "or", "not")
        problem = mgp.CustomProblem(
            language, lambda tree: (next(calls), abs(tree.size - 40))[1], inputs="abcd"
        )
        spent = mgp.evolve(problem, setup, seed=seed, population=500, generations=30).cpu_seconds
        return next(calls) / spent

    for compiling in (True, False):
        rate = statistics.median(theirs(seed, compiling) for seed in range(seeds))
        print(f"DEAP {'with' if compiling else 'without'} gp.compile: {rate:,.0f} calls a second")
    for setup in ("gp", "default"):
        rate = statistics.median(ours(seed, setup) for seed in range(seeds))
        print(f"{setup}: {rate:,.0f} calls a second")


if __name__ == "__main__":
    main()
