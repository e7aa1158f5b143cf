"""The default set-up beside other set-ups and tools: python tests/benchmarks/default.py PART DATA

PART is search, selection, peers, literals or files. DATA holds the folders espresso, iwls2022 and pyeda.
"""

import argparse
import ast
import json
import re
import statistics
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd

import mgp_logic as mgp
from mgp_logic.domains.boolean.problem import all_rows
from mgp_logic.operators.text import parse_operator
from mgp_logic.studies.training.portfolios import with_portfolio

KOZA_GATES = ("and", "or", "nand", "nor")
# The best, on the first half of the suite, of the operators that we tried within the default's size limit.
BEST_FIXED = "cover(" * 22 + "fit_xor(bott1)" + ")" * 22
# Published CPU seconds on this kind of machine, and genoxide's rate on 5-parity in the same sitting.
CGP_SECONDS, GENOXIDE_RATE = {5: 0.071, 6: 0.20, 7: 0.95, 8: 2.5}, 153_000
# Literals: the better of sympy's two normal forms, and ABC's factored form.
OTHERS = {
    "parity:5": (80, 28),
    "parity:6": (192, 40),
    "iwls2022/ex00.truth": (52, 38),
    "iwls2022/ex10.truth": (30, 19),
    "iwls2022/ex11.truth": (140, 69),
    "iwls2022/ex16.truth": (80, 57),
    "iwls2022/ex35.truth": (23, 19),
    "iwls2022/ex41.truth": (140, 70),
    "iwls2022/ex46.truth": (86, 72),
    "espresso/con1.pla": (None, 19),
    "espresso/newcwp.pla": (None, 33),
    "espresso/9sym.pla": (None, 238),
    "espresso/max46.pla": (None, 211),
}


def of_two_numbers(name, bits, function):
    rows, weights = all_rows(2 * bits), 1 << np.arange(bits)
    return mgp.TruthTable(rows, function(rows[:, :bits] @ weights, rows[:, bits:] @ weights), name=name)


def random_function(inputs):
    values = np.random.default_rng(inputs).random(2**inputs) < 0.5
    return mgp.TruthTable(all_rows(inputs), values, name=f"random:{inputs}")


def suite(data):
    """The functions that the set-up was tuned on, and those that it was not."""
    tuned = [
        mgp.parity(7),
        mgp.multiplexer(11),
        mgp.majority(7),
        of_two_numbers("less:8", 4, np.less),
        of_two_numbers("sum-bit:8", 4, lambda a, b: (a + b) >> 3 & 1),
        random_function(7),
        mgp.load_problem(data / "espresso/9sym.pla"),
    ]
    unseen = [
        mgp.parity(8),
        mgp.majority(9),
        of_two_numbers("equal:10", 5, np.equal),
        of_two_numbers("carry:10", 5, lambda a, b: a + b > 31),
        of_two_numbers("product-bit:8", 4, lambda a, b: a * b >> 3 & 1),
        random_function(6),
        mgp.load_problem(data / "espresso/newtag.pla"),
    ]
    return tuned, unseen


def without(*primitives):
    """The default set-up, with these unary primitives taken out of its language and of its seeds."""
    graph = mgp.load_setup("default")
    node = next(node for node in graph if node.name == "operators")

    def strip(term, below):
        return below[0] if term.name in primitives else mgp.Term(term.name, below)

    seeds = [str(parse_operator(seed).fold(strip)) for seed in node.seeds]
    return mgp.configure(graph, {"operators.seeds": seeds, "grammar": node.grammar.without(*primitives)})


def operator_arms():
    """The default, and the arms that show what its seeds and its operator selection are each worth."""
    default = mgp.load_setup("default")
    unseeded, unselected = {"operators.seeds": []}, {"operators.shuffle_credit": True}
    return [
        mgp.Arm("default", setup=default),
        mgp.Arm("unselected", setup=default, settings=unselected),
        mgp.Arm("no seeds", setup=default, settings=unseeded),
        mgp.Arm("no seeds, unselected", setup=default, settings=unseeded | unselected),
    ]


def compare(title, problems, arms, seeds, columns, **budget):
    """Print medians over seeds, and their geometric means over problems. Unsolved runs count what they spent."""
    study = mgp.Study(problems, arms=arms, seeds=seeds, settings={"budget.give_up": 10**9}, **budget)
    runs = study.run(jobs=1).runs
    runs["spent"] = pd.to_numeric(runs["offspring_to_solution"]).fillna(runs["offspring"]).clip(lower=1)
    runs["ms"] = 1000 * runs["cpu_seconds"]
    medians = runs.groupby(["arm", "problem"], sort=False)[columns].median()
    summary = np.exp(np.log(medians).groupby("arm", sort=False).mean())
    print(title, medians[columns[0]].unstack().T.to_string(), sep="\n")
    print(summary.assign(solved=runs.groupby("arm")["solved"].mean()).round(2).to_string())


def search(data, seeds):
    (tuned, unseen), default = suite(data), mgp.load_setup("default")
    trained = mgp.train(tuned, test=[], goal="speed", generations=8, runs=1, test_runs=1)
    arms = [
        *operator_arms(),
        mgp.Arm("cut-and-graft", setup=with_portfolio(default, {"subs(top(rand1), rand2)": 1})),
        mgp.Arm("gp", setup="gp"),
        mgp.Arm("best fixed", setup=with_portfolio(default, {BEST_FIXED: 1})),
        mgp.Arm("trained", setup=trained.setup),
    ]
    for half, problems in ("tuned", tuned), ("unseen", unseen):
        compare(half, problems, arms, seeds or 20, ["spent", "ms"], offspring=30_000, stop="first")


def selection(data, seeds):
    """Searches that are long enough for operators to evolve."""
    default, seeds = mgp.load_setup("default"), seeds or 10
    portfolio = dict.fromkeys(next(node.seeds for node in default if node.name == "operators"), 1)
    arms = [*operator_arms(), mgp.Arm("seeds alone", setup=with_portfolio(default, portfolio))]
    compare(
        "solving",
        [random_function(11), mgp.majority(12)],
        arms,
        seeds,
        ["spent", "ms"],
        offspring=30_000,
        stop="first",
    )
    problems = [mgp.majority(9), random_function(8), suite(data)[1][4]]
    compare("shrinking", problems, arms, seeds, ["size", "ms"], offspring=10_000, stop="budget")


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

    seeds, scale = seeds or 20, GENOXIDE_RATE / genoxide_runs(gx.gp.boolean.EvenParity(5), 3)[0]
    for inputs, published in CGP_SECONDS.items():
        problem = mgp.parity(inputs, functions=KOZA_GATES)
        ours, plain = (
            seconds_to_solution(problem, setup, seeds) for setup in ("default", without("fit_xor"))
        )
        print(
            f"parity:{inputs} {ours:.4f} s, without fit_xor {plain:.4f} s, CGP-Library {published * scale:.3f} s"
        )
    ours = seconds_to_solution(mgp.multiplexer(11, functions="and,or,not,if"), "default", seeds)
    print(f"multiplexer:11 {ours:.4f} s, genoxide {genoxide_runs(gx.gp.boolean.Multiplexer(3), 8)[1]:.3f} s")


def literals(data, seeds):
    rows = []
    for name, (sympy, abc) in OTHERS.items():
        problem = mgp.load_problem(name if ":" in name else data / name)
        for arm, setup in ("default", "default"), ("no laws", without("any_law", "shrinking_law")):
            for seed in range(1, (seeds or 5) + 1):
                result = mgp.evolve(problem, setup, seed=seed, cpu_limit=10 * len(problem.outputs))
                assert result.solved
                count = sum(term.fold(lambda _, below: sum(below) or 1) for term in result.terms.values())
                assert sympy is None or count <= sympy
                rows.append((name, arm, count, count / abc, result.cpu_seconds / len(problem.outputs)))
    table = pd.DataFrame(rows, columns=["file", "arm", "literals", "of ABC", "seconds per output"])
    medians = table.groupby(["file", "arm"], sort=False).median().unstack()
    print(medians.round(2).to_string(), np.exp(np.log(medians["of ABC"]).mean()).round(3), sep="\n")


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
        values = [
            evaluate(ast.parse(text, mode="eval").body, columns) for text in result["formulas"].values()
        ]
        right = all(
            value[on].all() and not value[off].any() for value, on, off in zip(values, ons, offs, strict=True)
        )
        spent = f"{result['cpu_seconds']:.1f} s, {result['stop_reason']}"
        print(f"{path.name:12} right: {right}, {len(values)} outputs, {spent}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (search, selection, peers, literals, files)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", choices=parts)
    parser.add_argument("data", type=Path)
    parser.add_argument("--seeds", type=int)
    arguments = parser.parse_args()
    parts[arguments.part](arguments.data, arguments.seeds)
