"""Each command and its Python form, on a small and a large input: python -m tests.benchmarks.commands DATA [NAME...]

DATA is a folder that holds pmproofs.txt. The other inputs are generated. The command's figure is the CPU time of its
whole process, and Python's is that of a call in a process that has made one before. Each is the least of three.
"""

import argparse
import contextlib
import shutil
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

import mgp_logic as mgp
from tests.benchmarks.processes import measure

GOAL = "((p->q)->p)->p"


def write_inputs(data):
    shutil.copy(data / "pmproofs.txt", ".")
    Path("one.txt").write_text("DD211\n")
    generator = np.random.default_rng(0)
    for size, rows in ("small", 100), ("large", 200_000):
        table = pd.DataFrame(generator.uniform(1, 5, (rows, 5)), columns=list("abcde"))
        table["y"] = table.a * table.b / table.c + generator.normal(0, 0.01, rows)
        table.to_csv(f"{size}.csv", index=False)
        mgp.evolve(f"{size}.csv", seed=1, generations=20, out=f"{size}-model")
        first, last = generator.choice(["Ada", "Grace", "Emmy", "Sofia", "Noether", "Hopper"], (2, rows))
        names = pd.DataFrame({"name": np.char.add(np.char.add(first, " "), last), "last": last})
        names.loc[6:, "last"] = None
        names.to_csv(f"{size}-names.csv", index=False)
    Path("goals.txt").write_text("\n".join(f"{GOAL.replace('q', '~' * count + 'q')}" for count in range(30)))


def run(problem, **options):
    return lambda: mgp.evolve(problem, seed=1, **options)


def study(seeds):
    return lambda: mgp.Study("parity:4", setups=["gp", "edmonds"], seeds=seeds, generations=20).run(
        "out", jobs=1
    )


STUDY = "study --problem parity:4 --setup gp --setup edmonds --generations 20 --jobs 1 --out out --seeds"
CASES = {
    "run majority:5 --seed 1": run("majority:5"),
    "run multiplexer:11 --seed 1": run("multiplexer:11"),
    "run small.csv --seed 1": run("small.csv"),
    "run large.csv --seed 1": run("large.csv"),
    "resume small-model": lambda: mgp.resume("small-model"),
    "resume large-model": lambda: mgp.resume("large-model"),
    "predict small-model small.csv": lambda: mgp.resume("small-model").predict(pd.read_csv("small.csv")),
    "predict large-model large.csv": lambda: mgp.resume("large-model").predict(pd.read_csv("large.csv")),
    "fill small-names.csv": lambda: mgp.fill(pd.read_csv("small-names.csv")),
    "fill large-names.csv": lambda: mgp.fill(pd.read_csv("large-names.csv")),
    "grammar edmonds": lambda: str(mgp.profile_grammar("edmonds")),
    "grammar goal_directed": lambda: str(mgp.profile_grammar("goal_directed")),
    "census edmonds --seed 1": lambda: str(mgp.census("edmonds", seed=1)),
    "census goal_directed --seed 1": lambda: str(mgp.census("goal_directed", seed=1)),
    f"{STUDY} 3": study(3),
    f"{STUDY} 100": study(100),
    "train parity:3 parity:4 --generations 1 --seed 1 --out out/t.toml": lambda: mgp.train(
        ["parity:3", "parity:4"], generations=1, seed=1
    ),
    f"prove {GOAL} --seed 1": lambda: mgp.prove(GOAL, seed=1),
    "prove goals.txt --seed 1 --generations 50": lambda: mgp.prove("goals.txt", seed=1, generations=50),
    "shorten one.txt --seed 1 --generations 5": lambda: mgp.shorten("one.txt", seed=1, generations=5),
    "shorten pmproofs.txt --seed 1 --generations 20": lambda: mgp.shorten(
        "pmproofs.txt", seed=1, generations=20
    ),
    "check DD211": lambda: mgp.check_proof("DD211"),
    "check pmproofs.txt": lambda: mgp.check_proofs("pmproofs.txt"),
}


def least_seconds(work):
    times = []
    for _ in range(3):
        shutil.rmtree("out", ignore_errors=True)
        Path("out").mkdir()
        times.append(work())
    return min(times)


def timed(call):
    begun = time.process_time()
    call()
    return time.process_time() - begun


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("names", nargs="*")
    given = parser.parse_args()
    data = given.data.resolve()
    with TemporaryDirectory() as folder, contextlib.chdir(folder):
        write_inputs(data)
        for arguments, call in CASES.items():
            if given.names and arguments.split()[0] not in given.names:
                continue
            command = least_seconds(lambda arguments=arguments: measure(arguments)[0])
            python = least_seconds(lambda call=call: timed(call))
            print(f"{command:6.2f} s, in Python {python:6.3f} s  {arguments}", flush=True)


if __name__ == "__main__":
    main()
