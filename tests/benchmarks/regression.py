"""Symbolic regression, beside other libraries. Run from the repository's root.

python -m tests.benchmarks.regression laws [--half tuned] [--noise 0.01] [--rescaled] [--seeds 1] [--alone]
python -m tests.benchmarks.regression tables [--half tuned] [--seeds 5] [NAME...]
python -m tests.benchmarks.regression operators [--kind written] SETUP...
python -m tests.benchmarks.regression throughput
python -m tests.benchmarks.regression memory [--estimator]
"""

import functools
import itertools
import resource
import statistics
import time
import warnings

import click
import numpy as np

import mgp_logic as mgp
from mgp_logic.studies.analysis.estimates import mean_of
from tests.benchmarks import laws as written_laws
from tests.benchmarks.random_laws import random_law

FOUR = ("add", "sub", "mul", "div")
MAX_NODES = 30
FIRST_SEED = 5000  # past those of the laws that training uses
# The final fit and choice take the rest of the time.
SEARCH_SHARE = 0.95
# The time is only a cap: a run gives up when one without a limit would.
GIVE_UP = 200
half_option = click.option("--half", type=click.Choice(["tuned", "untouched"]), default="untouched")


def friedman(a, b, c, d, e):
    return 10 * np.sin(np.pi * a * b) + 20 * (c - 0.5) ** 2 + 10 * d + 5 * e


# Each with the range of its inputs.
SUMS = (
    (friedman, 0, 1),
    (lambda a, b, *_: a**4 - a**3 + b**2 / 2 - b, -1, 1),
    (lambda a, b, *_: np.sin(a) + np.sin(b**2), 0, 2),
    (lambda a, b, c, d, _: 2 * a + 3 * b * c - d**2 + 1, -2, 2),
    (lambda a, b, *_: 2.5 * np.cos(b) + a**2 - 0.5, -3, 3),
    (lambda a, b, c, d, e: a * b + c * d + e * a, -1, 1),
)


def timed(action):
    begun = time.process_time()
    result = action()
    return result, time.process_time() - begun


def fit_ours(rows, values, seconds, seed):
    """Each tool's fit gives its models, each as a size and a function that predicts, with the chosen one first."""
    problem = mgp.Regression(rows, values)
    result = mgp.evolve(problem, seed=seed, cpu_limit=SEARCH_SHARE * seconds, give_up=GIVE_UP)
    return [(result.best.size, result.predict)]


def seconds_to_recover(case, recovers, seconds, seed):
    """As for pyoperon, the time of the first of longer and longer runs that succeeds."""
    for limit in seconds / np.array([81, 27, 9, 3, 1]):
        (model,), spent = timed(functools.partial(fit_ours, case.rows, case.values, limit, seed))
        if recovers(model):
            return spent
    return np.nan


class Operon:
    """It works in single precision, which cannot hold everyday units, so it gets columns divided by their size."""

    def __init__(self, rows, values, seed):
        self.units, self.unit = np.abs(rows).mean(axis=0), np.abs(values).mean()
        self.rows, self.values, self.seed = rows, values, seed

    def fit(self, generations):
        from pyoperon.sklearn import SymbolicRegressor

        spared = len(self.rows) // 5
        model = SymbolicRegressor(
            allowed_symbols="add,sub,mul,div,pow,square,sqrt,exp,log,sin,cos,constant,variable",
            population_size=300,
            pool_size=300,
            generations=generations,
            max_length=MAX_NODES,
            max_evaluations=10**9,
            optimizer_iterations=5,
            objectives=["r2", "length"],
            n_threads=1,
            random_state=self.seed,
        )
        # Like ours, it searches on a sample of a long table.
        fitted = slice(spared, spared + 1600)
        model.fit(np.asfortranarray(self.rows[fitted] / self.units), self.values[fitted] / self.unit)

        def predict(entry, rows):
            scaled = np.asfortranarray(rows / self.units, np.float32)
            return self.unit * np.ravel(model.evaluate_model(entry["tree"], scaled)).astype(float)

        # Its own choice needs the noise level, so held-out rows choose: the smallest within 5% of their least error.
        models = sorted(
            ((each["length"], functools.partial(predict, each)) for each in model.pareto_front_),
            key=lambda each: each[0],
        )
        misses = [each(self.rows[:spared]) - self.values[:spared] for _, each in models]
        errors = np.fmin(np.sqrt(np.mean(np.square(misses), axis=1)), np.inf)
        return [models[np.argmax(errors <= max(1.05 * errors.min(), 1e-6 * self.values.std()))], *models]

    def fits_within(self, seconds, first=3):
        """Its own time limit is on the clock. So it makes longer and longer runs, and only each one's time counts."""
        generations = first
        while True:
            models, spent = timed(functools.partial(self.fit, generations))
            yield models, spent
            if spent > 0.7 * seconds:
                return
            longest = int(generations * seconds / spent)
            generations = longest if longest < 6 * generations else 3 * generations


@click.group()
def main():
    warnings.simplefilter("ignore")
    fit_ours(np.arange(9.0), np.sin(np.arange(9.0) ** 2), 0.05, 0)


@main.command()
@half_option
@click.option("--noise", default=0.0, help="As a share of the values' spread.")
@click.option("--rescaled", is_flag=True, help="Put each column into a random unit.")
@click.option("--seconds", default=3.0)
@click.option("--seeds", default=1)
@click.option("--alone", is_flag=True, help="Leave pyoperon out.")
def laws(half, noise, rescaled, seconds, seeds, alone):
    """The CPU seconds in which each tool recovers each law, with its final fit and choice."""
    rows = []
    for name, seed in itertools.product(written_laws.HALVES[half], range(100, 100 + seeds)):
        case = written_laws.case(written_laws.LAWS[name], seed, noise, rescaled)

        def recovers(model, case=case):
            return model[0] <= MAX_NODES and case.far_error(model[1]) <= (1e-2 if noise else 1e-3)

        (model,), spent = timed(functools.partial(fit_ours, case.rows, case.values, seconds, seed))
        ours, theirs, on_front = spent if recovers(model) else np.nan, np.nan, False
        for models, spent in () if alone else Operon(case.rows, case.values, seed).fits_within(seconds):
            on_front |= any(map(recovers, models))
            if recovers(models[0]):
                theirs = spent
                break
        shortest = seconds_to_recover(case, recovers, seconds, seed) if np.isfinite(ours + theirs) else np.nan
        rows.append((ours, theirs, on_front, shortest))
        print(f"{name}: {ours:.2f}, pyoperon {theirs:.2f}", flush=True)
    ours, theirs, on_front, shortest = np.array(rows).T
    print(f"recovered {np.isfinite(ours).sum()} of {len(rows)}, in a median of {np.nanmedian(ours):.2f} s")
    print(f"and a geometric mean of {np.exp(np.nanmean(np.log(ours))):.2f} s")
    if not alone:
        both = np.isfinite(ours + theirs)
        print(f"pyoperon {np.isfinite(theirs).sum()}, or {on_front.sum():.0f} anywhere on its front")
        print(f"on the {both.sum()} that both find, its shortest runs take {theirs[both].sum():.1f} s")
        for name, times in ("whole", ours), ("shortest", np.fmin(shortest, ours)):
            ratio = statistics.geometric_mean((times / theirs)[both])
            print(f"our {name} runs take {times[both].sum():.1f} s; geometric mean of the ratios {ratio:.2f}")


@main.command()
@half_option
@click.option("--seconds", default=1.0)
@click.option("--seeds", default=5)
@click.argument("names", nargs=-1)
def tables(half, seconds, seeds, names):
    """The median R² on the quarter of the rows that was kept for the test."""
    from sklearn.linear_model import LinearRegression

    from tests.benchmarks import real_tables

    print("| table | rows | mgp-logic | linear | pyoperon |\n|---|---|---|---|---|")
    for name in names or real_tables.HALVES[half]:
        scores, generations = [], None
        for seed in range(100, 100 + seeds):
            rows, values, test_rows, truth = real_tables.split_table(name, seed)
            operon = Operon(rows, values, seed)
            generations = generations or max(
                1, round(6 * seconds / timed(functools.partial(operon.fit, 6))[1])
            )
            ours, theirs = fit_ours(rows, values, seconds, seed), operon.fit(generations)
            tools = ours[0][1], LinearRegression().fit(rows, values).predict, theirs[0][1]
            scores.append([1 - np.mean((each(test_rows) - truth) ** 2) / truth.var() for each in tools])
        medians = " | ".join(f"{each:.3f}" for each in np.median(np.fmax(scores, -np.inf), axis=0))
        print(f"| {name} | {len(rows) + len(truth):,} | {medians} |", flush=True)


def written_law(seed):
    names = written_laws.HALVES["untouched"]
    case = written_laws.case(written_laws.LAWS[names[(seed - FIRST_SEED) % len(names)]], seed, 0.0, False)
    return case.rows, case.values


def sum_of_terms(seed):
    function, low, high = SUMS[seed % len(SUMS)]
    rows = np.random.default_rng(seed).uniform(low, high, (200, 5))
    return rows, function(*rows.T)


KINDS = {"random": lambda seed: random_law(seed)[1:], "written": written_law, "sums": sum_of_terms}


@main.command()
@click.option("--count", default=300)
@click.option("--seconds", default=1.0)
@click.option("--kind", type=click.Choice(list(KINDS)), default="random")
@click.argument("setups", nargs=-1, required=True)
def operators(count, seconds, kind, setups):
    """Set-ups by name or file, on laws that training did not see. Gains are over the first."""
    results = []
    for seed in range(FIRST_SEED, FIRST_SEED + count):
        problem = mgp.Regression(*KINDS[kind](seed))
        runs = [mgp.evolve(problem, setup, seed=seed, cpu_limit=seconds, stop="first") for setup in setups]
        results.append([each.cpu_seconds if each.solved else np.nan for each in runs])
    # A run that fails counts as twice the limit.
    logs = np.log(np.nan_to_num(results, nan=2 * seconds))
    for setup, solved, own in zip(setups, np.isfinite(results).sum(axis=0), logs.T, strict=True):
        gain, low, high = np.exp(mean_of(logs[:, 0] - own))
        print(
            f"{setup}: {solved} of {count} solved; geometric mean {np.exp(own.mean()):.3f} s; "
            f"gain {gain:.2f} ({low:.2f} to {high:.2f})"
        )


@main.command()
@click.option("--seeds", default=7)
def throughput(seeds):
    """Friedman-1 on 1,000 rows, with 1,000 trees of at most 50 nodes. Unchanged copies are not counted."""
    import genoxide as gx

    rows = np.random.default_rng(0).random((1000, 5))
    values = friedman(*rows.T)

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
@click.option("--rows", "count", default=1_000_000)
@click.option("--estimator", is_flag=True, help="Go through SymbolicRegressor.")
@click.option("--seed", default=1)
def memory(count, estimator, seed):
    """Friedman-1 on 10 inputs, of which 5 matter. The peak includes the table itself."""
    rows = np.random.default_rng(0).random((count, 10))
    values = friedman(*rows.T[:5])
    if estimator:
        result, spent = timed(lambda: mgp.SymbolicRegressor(random_state=seed).fit(rows, values).results_[0])
    else:
        result, spent = timed(lambda: mgp.evolve(mgp.Regression(rows, values), seed=seed))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024 / 1e6
    print(f"{peak:.0f} MB at the peak, {spent:.1f} s; {result}")


if __name__ == "__main__":
    main()
