"""The Boolean default beside other set-ups and tools: python tests/benchmarks/default.py PART DATA

PART is solving, sizes, peers or files. DATA holds the folders espresso, iwls2022 and pyeda.
"""

import argparse
import ast
import json
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd

import mgp_logic as mgp
from mgp_logic.domains.boolean.problem import all_rows

KOZA_GATES = ("and", "or", "nand", "nor")
TUNED_FILES = "iwls2022/ex00.truth iwls2022/ex11.truth espresso/9sym.pla espresso/max46.pla"
UNTOUCHED_FILES = (
    "iwls2022/ex16.truth iwls2022/ex35.truth iwls2022/ex41.truth iwls2022/ex46.truth "
    "espresso/con1.pla espresso/newcwp.pla espresso/newtag.pla"
)


def of_two_numbers(name, bits, function):
    rows, weights = all_rows(2 * bits), 1 << np.arange(bits)
    return mgp.TruthTable(rows, function(rows[:, :bits] @ weights, rows[:, bits:] @ weights), name=name)


def random_function(inputs):
    values = np.random.default_rng(inputs).random(2**inputs) < 0.5
    return mgp.TruthTable(all_rows(inputs), values, name=f"random:{inputs}")


def twin():
    """The default with its seeds as fixed operators of equal weight, and none that evolve."""
    default = mgp.load_setup("default")
    nodes = {node.name: node for node in default}
    fixed = mgp.FixedOperators("operators", list(nodes["operators"].seeds))
    return nx.DiGraph([(fixed, nodes["base"])], budget=default.graph["budget"])


def geometric_means(table):
    return np.exp(np.log(table).mean())


def solving(_, seeds):
    """Functions large enough that the first operator to act does not solve them."""
    unseeded = mgp.configure(mgp.load_setup("default"), {"operators.seeds": []})
    arms = {
        "default": "default",
        "twin": twin(),
        "no seeds": unseeded,
        "no seeds or selection": mgp.configure(unseeded, {"operators.shuffle_credit": True}),
    }
    problems = [
        random_function(9),
        mgp.majority(11),
        of_two_numbers("product-bit:10", 5, lambda a, b: a * b >> 4 & 1),
        of_two_numbers("sum-bit:12", 6, lambda a, b: (a + b) >> 5 & 1),
    ]
    rows = []
    for problem in problems:
        for seed in range(1, (seeds or 10) + 1):
            for arm, setup in arms.items():
                result = mgp.evolve(problem, setup, seed=seed, offspring=5000, stop="first")
                spent = result.offspring_to_solution if result.solved else result.offspring
                rows.append((problem.name, arm, max(spent, 1), 1000 * result.cpu_seconds, result.solved))
    runs = pd.DataFrame(rows, columns=["problem", "arm", "offspring", "ms", "solved"])
    medians = runs.groupby(["problem", "arm"], sort=False)[["offspring", "ms"]].median().unstack()
    print(medians.round().to_string(), geometric_means(medians).round(1), sep="\n")
    print(runs.groupby("arm")["solved"].mean())


def genoxide_runs(problem, seeds):
    """Offspring a second, and CPU seconds per solution."""
    import genoxide as gx

    results, begun = [], time.process_time()
    for seed in range(1, seeds + 1):
        genome = gx.gp.Gp(
            problem.primitives(), max_depth=16, max_size=10_000, init=gx.gp.RampedHalfAndHalf((1, 5))
        )
        operators = {
            "crossover": gx.gp.SubtreeCrossover(),
            "mutation": gx.gp.SubtreeMutation(),
            "mutation_rate": 0,
        }
        algorithm = gx.Ga(
            genome,
            population_size=4000,
            select=gx.Tournament(7),
            objective="minimize",
            seed=seed,
            **operators,
        )
        results.append(algorithm.run(problem, generations=50, target=0))
    seconds, solved = time.process_time() - begun, sum(each.best_fitness == 0 for each in results)
    return sum(each.evaluations for each in results) / seconds, seconds / solved if solved else np.inf


def seconds_to_solution(problem, setup, seeds):
    results = [mgp.evolve(problem, setup, seed=seed, stop="first") for seed in range(1, seeds + 1)]
    assert all(result.solved for result in results)
    return statistics.median(result.cpu_to_solution for result in results)


def peers(_, seeds):
    import genoxide as gx

    for problem, theirs in (
        (mgp.multiplexer(11, functions="and,or,not,if"), gx.gp.boolean.Multiplexer(3)),
        (mgp.parity(4, functions=KOZA_GATES), gx.gp.boolean.EvenParity(4)),
    ):
        ours = seconds_to_solution(problem, "default", seeds or 20)
        print(f"{problem.name} {ours:.4f} s, genoxide {genoxide_runs(theirs, 8)[1]:.3f} s")


def abc_literals(path):
    """The literals of ABC's factored form."""
    with tempfile.TemporaryDirectory() as folder:
        read = f"read_pla {path}" if path.suffix == ".pla" else f"read_truth -x -f {path}"
        command = ["berkeley-abc", "-q", f"{read}; strash; collapse; sop; print_stats -f"]
        printed = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True).stdout
    return int(re.search(r"lit\(fac\) *= *(\d+)", printed)[1])


def sizes(data, seeds):
    for half, names in ("tuned", TUNED_FILES), ("untouched", UNTOUCHED_FILES):
        rows = []
        for path in (data.resolve() / name for name in names.split()):
            abc = abc_literals(path)
            for seed in range(1, (seeds or 5) + 1):
                for arm, setup in ("default", "default"), ("twin", twin()):
                    result = mgp.evolve(path, setup, seed=seed)
                    assert result.solved
                    count = sum(term.fold(lambda _, below: sum(below) or 1) for term in result.terms.values())
                    rows.append((path.stem, arm, count, abc, sum(result.sizes.values()), result.cpu_seconds))
        runs = pd.DataFrame(rows, columns=["file", "arm", "literals", "ABC", "nodes", "seconds"])
        medians = runs.groupby(["file", "arm"], sort=False).median().unstack()
        print(half, medians.round(2).to_string(), geometric_means(medians).round(2), sep="\n")


def read_plainly(path):
    """Input columns by name, and each output's rows that must be true and false, without the package's reader."""
    lines = [line.partition("#")[0].replace("|", " ").split() for line in path.read_text().splitlines()]
    if path.suffix == ".truth":
        ons = [np.array(list(line[0][::-1])) == "1" for line in lines if line]
        rows = all_rows(len(ons[0]).bit_length() - 1)
        return {f"x{n}": column for n, column in enumerate(rows.T)}, ons, [~on for on in ons]
    keys = {line[0]: line[1:] for line in lines if line and line[0][0] == "."}
    rows, count = all_rows(int(keys[".i"][0])), int(keys[".i"][0])
    marked = {mark: np.zeros((int(keys[".o"][0]), len(rows)), bool) for mark in "01-~"}
    for cube in ("".join(line).replace("2", "-") for line in lines if line and line[0][0] != "."):
        inside = np.all(
            [(rows[:, n] == (bit == "1")) | (bit == "-") for n, bit in enumerate(cube[:count])], axis=0
        )
        for output, mark in enumerate(cube[count:]):
            marked[mark][output] |= inside
    offs = marked["0"] if "r" in keys.get(".type", ["fd"])[0] else ~marked["1"]
    names = keys.get(".ilb", [f"x{n}" for n in range(count)])
    return dict(zip(names, rows.T, strict=True)), marked["1"] & ~marked["-"], offs & ~marked["-"]


def evaluate(node, columns):
    match node:
        case ast.BinOp(left, ast.BitAnd() | ast.BitOr() as gate, right):
            join = np.logical_and if isinstance(gate, ast.BitAnd) else np.logical_or
            return join(evaluate(left, columns), evaluate(right, columns))
        case ast.UnaryOp(ast.Invert(), operand):
            return ~evaluate(operand, columns)
        case ast.Name(name) | ast.Constant(name):
            return columns[name]
    raise ValueError(ast.dump(node))


def files(data, _):
    for path in sorted(path for path in data.glob("*/*") if re.fullmatch(r"\.pla|\.truth", path.suffix)):
        command = [sys.executable, "-m", "mgp_logic", "run", path, "--json"]
        result = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
        columns, ons, offs = read_plainly(path)
        columns = {"true": np.ones_like(ons[0]), "false": np.zeros_like(ons[0])} | columns
        values = [
            evaluate(ast.parse(text, mode="eval").body, columns) for text in result["formulas"].values()
        ]
        right = all(
            value[on].all() and not value[off].any() for value, on, off in zip(values, ons, offs, strict=True)
        )
        spent = f"{result['cpu_seconds']:.1f} s, {result['stop_reason']}"
        print(f"{path.name:12} right: {right}, {len(values)} outputs, {spent}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (solving, sizes, peers, files)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seeds", type=int)
    arguments = parser.parse_args()
    parts[arguments.part](arguments.data, arguments.seeds)
