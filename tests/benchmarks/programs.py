"""SyGuS suites, beside cvc5: python -m tests.benchmarks.programs OUT.jsonl DATA [--suites ...] [--arms ...]

DATA holds a folder of .sl files for each suite, and `strings-long` and `bits-long`. cvc5 checks every answer against
its task. Results are appended to OUT.jsonl, so a stopped run goes on where it was, and several can share one file.
"""

import argparse
import json
import os
import resource
import statistics
import subprocess
import sys
import time
import warnings
from collections import defaultdict
from pathlib import Path

import cvc5

import mgp_logic as mgp
from mgp_logic.clocks import search_clocks
from tests import smt

SUITES = ("strings", "bits", "hackers", "other")
# The kinds of operator that each arm leaves out of the default.
LEFT_OUT = {"default": (), "no deductive": ("deductive",), "no plain": ("plain",), "no rules": ("learned",)}
ARMS = ("cvc5", *LEFT_OUT, "no bias", "untrained", "plain alone")


def is_tuned(path, paths):
    """Every other task. The tasks of one function of Hacker's Delight stay together."""
    stems = sorted({each.name[:5] if each.name.startswith("hd-") else each.name for each in paths})
    return any(path.name.startswith(stem) for stem in stems[::2])


def setup_for(problem, arm):
    graph = mgp.load_setup("untrained" if arm in ("untrained", "plain alone") else "default", problem)
    left_out = ("deductive",) if arm == "plain alone" else LEFT_OUT.get(arm, ())
    graph.remove_nodes_from([node for node in graph if node.name in left_out])
    if left_out == ("learned",):
        graph = mgp.configure(graph, {"base.fallback": None})
    return mgp.configure(graph, {"base.bias": "none"}) if arm == "no bias" else graph


def ours(path, arm, seed, seconds):
    start = search_clocks()[1]
    problem = mgp.load_problem(path)
    result = mgp.evolve(problem, setup_for(problem, arm), seed=seed, cpu_limit=seconds, progress=False)
    whole = search_clocks()[1] - start
    answer = result.formulas[problem.outputs[0]] if result.solved else None
    return {"answer": answer, "first": result.cpu_to_solution, "seconds": result.cpu_seconds, "whole": whole}


def theirs(path, seconds):
    command = [sys.executable, "-m", "tests.benchmarks.programs", "--cvc5", str(path), str(seconds)]
    done = subprocess.run(command, capture_output=True, text=True)
    return json.loads(done.stdout or '{"answer": null}')


def run_cvc5(path, seconds):
    """Its clock starts after its import. It reads only version 2, and solves far less when it is incremental."""
    commands = smt.forms(Path(path).read_text())
    for command in commands:
        if command[0] == "synth-fun" and len(command) == 5:
            command.insert(4, [rule[:2] for rule in command[4]])
    script = "\n".join(map(smt.written, commands[: commands.index(["check-synth"]) + 1]))
    resource.setrlimit(resource.RLIMIT_CPU, (seconds + 1, seconds + 1))
    start = time.process_time()
    reply = smt.replies(script, cvc5.InputLanguage.SYGUS_2_1, sygus="true", incremental="false")[-1]
    spent = time.process_time() - start
    if "define-fun" in reply and spent <= seconds:
        print(json.dumps({"answer": reply[1:-1].strip(), "first": spent, "seconds": spent, "whole": spent}))


def judged(row, path, data, arm):
    if not row["answer"]:
        return row
    text = path.read_text()
    if arm != "cvc5":
        assert smt.is_in_grammar(text, row["answer"]), path
        row["confirmed"] = smt.meets(text, row["answer"])
        assert row["confirmed"] is not False, path
    row["size"] = smt.size_of(smt.forms(row["answer"])[0][-1])
    for longer in data / "strings-long" / f"{path.stem}-long.sl", data / "bits-long" / f"{path.stem}0.sl":
        if longer.exists():
            row["holds"] = smt.meets(longer.read_text(), row["answer"])
    return row


def stored(out):
    return [json.loads(line) for line in out.read_text().splitlines()] if out.exists() else []


def ratio(rows, others, key):
    """Of the medians, as a geometric mean over the tasks that both mostly solve."""
    ratios = []
    for task in rows.keys() & others.keys():
        ours, theirs = ([row for row in each[task] if row["answer"]] for each in (rows, others))
        if 2 * len(ours) > len(rows[task]) and 2 * len(theirs) > len(others[task]):
            ratios.append(
                statistics.median(row[key] for row in ours) / statistics.median(row[key] for row in theirs)
            )
    return f"{statistics.geometric_mean(ratios):.3g}" if ratios else "-"


def report(rows, seconds):
    groups = defaultdict(lambda: defaultdict(lambda: defaultdict(list)))
    for row in rows:
        for part in "all", "tuned" if row["tuned"] else "untouched":
            groups[row["suite"], part][row["arm"]][row["task"]].append(row)
    for (suite, part), arms in sorted(groups.items()):
        print(f"{suite}, {part}")
        for arm, tasks in arms.items():
            runs = [row for each in tasks.values() for row in each]
            solved = sum(statistics.fmean(bool(row["answer"]) for row in each) for each in tasks.values())
            first = statistics.geometric_mean(row["first"] if row["answer"] else seconds for row in runs)
            holds = [row["holds"] for row in runs if "holds" in row]
            against = ", ".join(
                f"{key} {ratio(tasks, arms.get('cvc5', {}), key)}"
                for key in ("first", "seconds", "whole", "size")
            )
            print(
                f"  {arm}: {solved:.1f} of {len(tasks)} solved, first in {1000 * first:.1f} ms, "
                f"{sum(holds)} of {len(holds)} hold; over cvc5's: {against}"
            )


def memory(data):
    """A child's peak counts this process too, so this must come while that is small."""
    for path in sorted((data / "bits-long").glob("*.sl")):
        command = [
            sys.executable,
            "-m",
            "mgp_logic",
            "run",
            path,
            "--seed",
            "1",
            "--cpu-limit",
            "10",
            "--json",
        ]
        start = time.perf_counter()
        process = subprocess.Popen(command, stdout=subprocess.PIPE)
        printed = json.load(process.stdout)
        megabytes = os.wait4(process.pid, 0)[2].ru_maxrss / 1000
        seconds = time.perf_counter() - start
        print(
            f"{path.name}: {printed['solved']}, {printed['cpu_seconds']:.2f} of {seconds:.2f} s, {megabytes:.0f} MB"
        )


def rates(data):
    """On a task that has no small solution: ten names, to be written backwards."""
    names = "Ada Lovelace,Alan Turing,Emmy Noether,Kurt Godel,Grace Hopper,Paul Erdos,John Nash,"
    names += "Carl Gauss,Mary Cartwright,Georg Cantor"
    text = (data / "strings/initials.sl").read_text().partition("(constraint")[0]
    text += "".join(f'(constraint (= (f "{name}") "{name[::-1]}"))' for name in names.split(","))
    problem = mgp.Synthesis(f"{text} (check-synth)")
    small = {"setup": "gp", "population": 1000, "settings": {"base.max_size": 40}}
    for name, options in {"default": {}, "gp": {"setup": "gp"}, "gp within 40 nodes": small}.items():
        results = [mgp.evolve(problem, seed=seed, cpu_limit=1, stop="budget", **options) for seed in range(5)]
        for count in "offspring", "fitness_calls", "probes":
            rate = statistics.median(getattr(each, count) / each.cpu_seconds for each in results)
            print(f"{name}: {rate:,.0f} {count} a second")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("--suites", nargs="*", default=SUITES)
    parser.add_argument("--arms", nargs="*", default=["cvc5", "default"], choices=ARMS)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--seconds", type=int, default=10)
    parser.add_argument("--rates", action="store_true", help="measure throughput and memory instead")
    arguments = parser.parse_args()
    if arguments.rates:
        memory(arguments.data)
        rates(arguments.data)
        return
    warnings.simplefilter("ignore")
    done = {(row["task"], row["arm"], row["seed"]) for row in stored(arguments.out)}
    for suite in arguments.suites:
        paths = sorted((arguments.data / suite).glob("*.sl"))
        for path in (each for each in paths if each.read_text().count("(synth-fun") == 1):
            for arm in arguments.arms:
                for seed in range(1, 2 if arm == "cvc5" else arguments.seeds + 1):
                    if (path.name, arm, seed) in done:
                        continue
                    row = (
                        theirs(path, arguments.seconds)
                        if arm == "cvc5"
                        else ours(path, arm, seed, arguments.seconds)
                    )
                    row |= {
                        "suite": suite,
                        "task": path.name,
                        "tuned": is_tuned(path, paths),
                        "arm": arm,
                        "seed": seed,
                    }
                    with arguments.out.open("a") as file:
                        file.write(json.dumps(judged(row, path, arguments.data, arm)) + "\n")
    report(stored(arguments.out), arguments.seconds)


if __name__ == "__main__":
    if sys.argv[1:2] == ["--cvc5"]:
        run_cvc5(sys.argv[2], int(sys.argv[3]))
    else:
        main()
