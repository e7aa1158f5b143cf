"""Recovering the Feynman equations and classic regression problems. Run from the repository's root.

    python -m tests.benchmarks.equations DATA/equations.jsonl [--half tuned] [--units] [--decades]

The file has a JSON object on each line, with a `formula`, the `ranges` of its inputs and a number of `rows`.
Every other equation was tuned on.
"""

import json
import statistics
import time
import warnings
from typing import NamedTuple

import click
import joblib
import numpy as np

import mgp_logic as mgp
from mgp_logic.domains.regression.formulas import evaluate, inputs_of
from mgp_logic.domains.regression.functions import BY_NAME, Function
from mgp_logic.domains.regression.text import parse_arithmetic
from tests.benchmarks.equation_units import units_of

FUNCTIONS = BY_NAME | {"sqrt": Function("sqrt", 1, np.sqrt), "log": Function("log", 1, np.log)}
TEST_ROWS = 1000
NOISE = 0.05
# The final fit and choice take the rest of the time.
SEARCH_SHARE = 0.95
# A formula without junk has at most so many nodes more than the equation, for a factor and for its way of writing.
SPARE_NODES = 4
_CURVES = ("sin", "cos", "exp", "tanh", "asin")


class Equation(NamedTuple):
    name: str
    term: object
    ranges: dict
    rows: int

    def values(self, columns, part=None):
        count = len(next(iter(columns.values())))
        return evaluate(part or self.term, FUNCTIONS, columns | {"pi": np.full(count, np.pi)}, count)

    def draw(self, generator, count, ranges):
        """A range of two decades or more is drawn from evenly on a scale of logarithms."""
        columns = {}
        for name, (low, high) in ranges.items():
            if 0 < 99 * low <= high and ranges[name] != self.ranges[name]:
                columns[name] = np.exp(generator.uniform(np.log(low), np.log(high), 5 * count))
            else:
                columns[name] = generator.uniform(low, high, 5 * count)
        kept = np.flatnonzero(np.isfinite(self.values(columns)))[:count]
        return {name: cells[kept] for name, cells in columns.items()}

    def is_regular(self, ranges):
        """Whether it is defined everywhere, and no denominator changes its sign."""
        generator = np.random.default_rng(0)
        columns = {name: generator.choice(ends, 4096) for name, ends in ranges.items()}
        below = [part.children[1] for part in self.term.subterms() if part.name == "div"]
        below += [each for part in below for each in part.subterms() if each.name == "sub"]
        keeps_signs = all(np.ptp(np.sign(self.values(columns, part))) == 0 for part in below)
        return keeps_signs and np.isfinite(self.values(columns)).all()

    def decades(self):
        """Each positive input gets two decades, unless it is under a curve such as a sine, or that makes a pole."""
        curved = {name for part in self.term.subterms() if part.name in _CURVES for name in inputs_of(part)}
        ranges = dict(self.ranges)
        for name, (low, high) in self.ranges.items():
            options = [(high / 100, high), (low, 100 * low)] * (low > 0 and name not in curved)
            ranges[name] = next(
                (each for each in options if self.is_regular(ranges | {name: each})), ranges[name]
            )
        return ranges


def read_equations(path):
    lines = [json.loads(line) for line in path.read().splitlines()]
    return [
        Equation(
            each["name"],
            parse_arithmetic(each["formula"]),
            {name: tuple(ends) for name, ends in each["ranges"].items()},
            each["rows"],
        )
        for each in lines
    ]


def twice_as_wide(ranges):
    """A range that has no negative numbers gets none."""
    wide = {}
    for name, (low, high) in ranges.items():
        start = low - (high - low) / 2
        if low >= 0:
            start = max(start, low / 2)
        wide[name] = start, start + 2 * (high - low)
    return wide


def spans_decades(equation):
    values = equation.values(equation.draw(np.random.default_rng(0), TEST_ROWS, equation.decades()))
    low, high = np.quantile(np.abs(values), [0.02, 0.98])
    return high > 100 * low and equation.decades() != equation.ranges


def share_right(equation, result, ranges, tolerance, floor):
    columns = equation.draw(np.random.default_rng(0), TEST_ROWS, twice_as_wide(ranges))
    truth = equation.values(columns)
    try:
        misses = np.abs(result.predict(columns) - truth)
    except mgp.InputError:
        return 0.0
    return np.mean(misses <= tolerance * (np.abs(truth) + floor))


def attempt(equation, seed, seconds, has_units, noisy_rows, setup):
    """Whether the equation was recovered, in how many CPU seconds, and as what."""
    warnings.simplefilter("ignore")
    mgp.evolve(mgp.Regression(np.arange(9.0), np.sin(np.arange(9.0) ** 2)), generations=1)
    generator = np.random.default_rng(seed)
    is_noisy = bool(noisy_rows)
    ranges = equation.decades() if is_noisy else equation.ranges
    columns = equation.draw(generator, noisy_rows or equation.rows, ranges)
    values = equation.values(columns)
    values *= 1 + is_noisy * NOISE * generator.normal(size=len(values))
    units = has_units and units_of(equation)
    problem = mgp.Regression(columns, values, output="target", units=units)
    begun = time.process_time()
    result = mgp.evolve(problem, setup, seed=seed, cpu_limit=SEARCH_SHARE * seconds)
    spent = time.process_time() - begun
    if is_noisy:
        is_plain = result.best.size <= equation.term.size + SPARE_NODES
        is_recovered = is_plain and share_right(equation, result, ranges, NOISE, 0) >= 0.95
    else:
        is_recovered = share_right(equation, result, ranges, 1e-6, values.std()) >= 0.99
    return is_recovered, spent, result.formulas["target"]


@click.command(help=__doc__)
@click.argument("path", type=click.File())
@click.argument("names", nargs=-1)
@click.option("--half", type=click.Choice(["tuned", "untouched"]), default="untouched")
@click.option("--units", "has_units", is_flag=True, help="Give the units of the equations of physics.")
@click.option("--physics", is_flag=True, help="Leave out the classic problems, which have no units.")
@click.option("--decades", "is_noisy", is_flag=True, help="Ranges of two decades, and 5% relative noise.")
@click.option("--rows", default=500, help="With --decades.")
@click.option("--seconds", default=2.0)
@click.option("--seeds", default=1)
@click.option("--setup")
@click.option("--jobs", default=1)
def main(path, names, half, has_units, physics, is_noisy, rows, seconds, seeds, setup, jobs):
    equations = read_equations(path)
    if names:
        equations = [each for each in equations if each.name in names]
    else:
        equations = equations[half == "untouched" :: 2]
    if has_units or physics:
        equations = [each for each in equations if each.name.startswith(("I", "test_"))]
    if is_noisy:
        equations = list(filter(spans_decades, equations))
    trials = [(each, seed) for each in equations for seed in range(100, 100 + seeds)]
    outcomes = joblib.Parallel(jobs)(
        joblib.delayed(attempt)(*trial, seconds, has_units, is_noisy * rows, setup) for trial in trials
    )
    for (equation, _), (is_recovered, spent, formula) in zip(trials, outcomes, strict=True):
        print(f"{'ok  ' if is_recovered else 'MISS'} {equation.name} {spent:.2f} {formula[:150]}")
    recovered, times, _ = zip(*outcomes, strict=True)
    print(
        f"recovered {sum(recovered)} of {len(trials)}, {np.mean(recovered):.0%}; "
        f"geometric mean {statistics.geometric_mean(times):.2f} s, longest {max(times):.2f} s"
    )


if __name__ == "__main__":
    main()
