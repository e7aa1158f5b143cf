"""Whether a learned library beats the written operators, for tables and for Boolean functions.

python -m tests.benchmarks.libraries tables DATA/equations.jsonl
python -m tests.benchmarks.libraries boolean DATA/espresso

Training gets one half of the problems. Its best challenger, kept or not, then meets the default on the other half.
"""

import contextlib
import json
from pathlib import Path

import click
import numpy as np
import sympy

import mgp_logic as mgp
from mgp_logic.domains.boolean.formats.pla import read_pla
from mgp_logic.studies.analysis.estimates import mean_of
from tests.benchmarks.suites import by_name, halves

ROWS = 200


@click.group()
def main():
    pass


def table_of(entry):
    symbols = [sympy.Symbol(name) for name in entry["ranges"]]
    inputs = sympy.symbols(f"x:{len(symbols)}")
    law = sympy.sympify(entry["formula"], dict(zip(entry["ranges"], symbols, strict=True)))
    law = law.subs(dict(zip(symbols, inputs, strict=True)), simultaneous=True)
    generator = np.random.default_rng(0)
    rows = np.column_stack([generator.uniform(low, high, ROWS) for low, high in entry["ranges"].values()])
    problem = mgp.Regression(rows, sympy.lambdify(inputs, law)(*rows.T))
    problem.name = entry["name"]
    return problem, law


def compare(name, before, after):
    gain, low, high = np.exp(mean_of(np.log(before) - np.log(after)))
    print(f"gain in {name}: {gain:.2f} ({low:.2f} to {high:.2f})")


@main.command()
@click.argument("path", type=Path)
@click.option("--cpu-limit", default=120.0)
@click.option("--seconds", default=1.0)
def tables(path, cpu_limit, seconds):
    """The equations themselves are given as solutions, where the table's language has them."""
    known, new = halves([table_of(json.loads(line)) for line in path.read_text().splitlines()])
    solutions = {}
    for problem, law in known:
        with contextlib.suppress(mgp.InputError):
            if problem.error_of(law) < 1e-9:
                solutions[problem] = law
    problems = [problem for problem, _ in known]
    training = mgp.train(
        problems, solutions=solutions, goal="speed", cost="cpu_seconds", cpu_limit=cpu_limit, seed=1
    )
    print(training)
    times = []
    for setup in None, training.challenger.setup:
        runs = [mgp.evolve(problem, setup, seed=1, cpu_limit=seconds, stop="first") for problem, _ in new]
        print(
            f"{'challenger' if setup else 'default'}: {sum(run.solved for run in runs)} of {len(runs)} solved"
        )
        # A run that fails counts as twice the limit.
        times.append([run.cpu_seconds if run.solved else 2 * seconds for run in runs])
    compare("time", *times)


def outputs_of(path):
    table = read_pla(path)
    for output, values, cares in zip(table.outputs, table.values.T, table.cares.T, strict=True):
        if len(table.inputs) >= 4:
            yield mgp.TruthTable(table.rows[cares], values[cares], name=f"{path.stem}:{output}")


@main.command()
@click.argument("folder", type=Path)
@click.option("--cpu-limit", default=120.0)
@click.option("--seconds", default=0.5)
def boolean(folder, cpu_limit, seconds):
    """Each output of a PLA file is a problem, and the outputs of one file stay on one side."""
    problems = [problem for path in sorted(folder.glob("*.pla")) for problem in outputs_of(path)]
    known, new = by_name(problems, lambda name: name.split(":")[0])
    training = mgp.train(known, cpu_limit=cpu_limit, seed=1)
    print(training)
    sizes = [
        [mgp.evolve(problem, setup, seed=1, cpu_limit=seconds).best.size for problem in new]
        for setup in (None, training.challenger.setup)
    ]
    print(f"{len(known)} and {len(new)} problems; {sum(sizes[0])} and {sum(sizes[1])} nodes")
    compare("size", *sizes)


if __name__ == "__main__":
    main()
