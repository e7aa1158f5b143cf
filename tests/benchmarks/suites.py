"""What training gains on collections of unlike tasks, as black boxes.

    python -m tests.benchmarks.suites OUT.jsonl DATA [--suites strings bits ...]

DATA holds the folders `sygus` and `espresso`, and `equations.jsonl`. Each suite is split into tasks to train on and
tasks to test on, which training never sees. Results are appended to OUT.jsonl, so a stopped run goes on where it was,
and several can share one file.
"""

import argparse
import json
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np

import mgp_logic as mgp
from tests.benchmarks import black_boxes, psb, sygus

sys.path.insert(0, str(Path(__file__).parents[2] / "docs/examples"))
import cells

CAP = 20_000
# The control has the one setting of training's first portfolio that we chose, and that is not learned.
UNTRAINED = {"default": {}, "control": {"selection": {"name": "auto", "evenly": 0.2}}}


def halves(tasks):
    return tasks[::2], tasks[1::2]


def by_name(tasks, stem):
    """Tasks that share a stem are alike, and so stay on one side."""
    stems = sorted({stem(task.name) for task in tasks})[::2]
    return [task for task in tasks if stem(task.name) in stems], [
        task for task in tasks if stem(task.name) not in stems
    ]


SUITES = {
    "strings": lambda data: (sygus.tasks(data / "sygus/strings-train"), sygus.tasks(data / "sygus/strings")),
    "bits": lambda data: halves(sygus.tasks(data / "sygus/bits")),
    "hackers": lambda data: by_name(sygus.tasks(data / "sygus/hackers"), lambda name: name[:5]),
    "circuits": lambda data: by_name(
        black_boxes.circuits(data / "espresso"), lambda name: name.split(":")[0]
    ),
    "equations": lambda data: halves(black_boxes.equations(data / "equations.jsonl")),
    "classic": lambda data: halves(black_boxes.equations(data / "equations.jsonl", "classic")),
    "psb": lambda _: halves(psb.tasks()),
    "cells": lambda _: halves(cells.tasks()),
}


def stored(out):
    return [json.loads(line) for line in out.read_text().splitlines()] if out.exists() else []


def calls(tasks, setup, seeds):
    """For each task and seed, the calls to a solution, or None."""
    results = {task.name: [] for task in tasks}
    for task in tasks:
        for seed in seeds:
            result = mgp.evolve(task, setup, seed=seed, fitness_calls=CAP, stop="first")
            results[task.name].append(result.fitness_calls if result.solved else None)
    return results


def without(setup, part):
    """The trained set-up less its bias, or less its rules."""
    if part == "bias":
        return mgp.configure(setup, {"bias": None})
    plain = setup.copy()
    for source, target in setup.edges:
        if source.name == "learned":
            plain.edges[source, target]["share"] = 0
    return plain


def measure(suite, arm, arguments):
    trained_on, tested_on = SUITES[suite](arguments.data)
    if arm in UNTRAINED:
        setup = mgp.configure(mgp.load_setup("default", tested_on[0]), UNTRAINED[arm])
        return {"calls": calls(tested_on, setup, range(1, arguments.seeds * arguments.trainings + 1))}
    seed = int(arm.split()[1])
    training = mgp.train(trained_on, seed=seed, cpu_limit=arguments.cpu_limit)
    row = {"kept": training.improved, "report": str(training), "cost": training.cost}
    if training.improved:
        seeds = range((seed - 1) * arguments.seeds + 1, seed * arguments.seeds + 1)
        row["calls"] = calls(tested_on, training.setup, seeds)
        for part in arguments.without:
            row[f"calls without {part}"] = calls(tested_on, without(training.setup, part), seeds)
    return row


def summary(default, trained, names):
    """A failure counts as the cap, and the gain is a geometric mean over the tasks that either side ever solves."""
    solved = [
        sum(np.mean([each is not None for each in side[name]]) for name in names)
        for side in (default, trained)
    ]
    within_reach = [name for name in names if any(default[name] + trained[name])]
    logs = [
        [np.mean(np.log([each or CAP for each in side[name]])) for name in within_reach]
        for side in (default, trained)
    ]
    gain = np.exp(np.mean(logs[0]) - np.mean(logs[1]))
    return (
        f"{solved[0]:.1f} and {solved[1]:.1f} of {len(names)} solved; gain {gain:.2f} on {len(within_reach)}"
    )


def report(rows):
    for suite in SUITES:
        arms = {row["arm"]: row for row in rows if row["suite"] == suite}
        if "default" not in arms:
            continue
        default = arms.pop("default")["calls"]
        names = list(default)
        if "control" in arms:
            print(f"{suite}, control: {summary(default, arms.pop('control')['calls'], names)}")
        together = defaultdict(lambda: defaultdict(list))
        for arm, row in sorted(arms.items()):
            # A set-up that training returned unchanged makes the default's runs.
            measured = {key: value for key, value in row.items() if key.startswith("calls")} or {
                "calls": default
            }
            note = "" if row["kept"] else " (nothing kept)"
            print(f"{suite}, {arm}{note}: {summary(default, measured['calls'], names)}")
            for key, by_task in measured.items():
                for name in names:
                    # Each training weighs the same, however many runs stand for it.
                    together[key][name] += by_task[name] * (len(default[name]) // len(by_task[name]))
        for key, trained in together.items():
            print(f"{suite}, all trainings{key.removeprefix('calls')}: {summary(default, trained, names)}")
        if suite == "strings" and together:
            print("  tuned half:", summary(default, together["calls"], names[::2]))
            print("  untouched half:", summary(default, together["calls"], names[1::2]))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("--suites", nargs="*", default=list(SUITES))
    parser.add_argument("--cpu-limit", type=float, default=120)
    parser.add_argument("--trainings", type=int, default=3)
    parser.add_argument(
        "--seeds", type=int, default=2, help="for each training; the default gets all of them"
    )
    parser.add_argument("--without", nargs="*", default=[], choices=["bias", "rules"])
    parser.add_argument("--control", action="store_true")
    arguments = parser.parse_args()
    for suite in arguments.suites:
        untrained = list(UNTRAINED) if arguments.control else ["default"]
        for arm in [*untrained, *(f"training {seed}" for seed in range(1, arguments.trainings + 1))]:
            if not any((row["suite"], row["arm"]) == (suite, arm) for row in stored(arguments.out)):
                row = {"suite": suite, "arm": arm, **measure(suite, arm, arguments)}
                with arguments.out.open("a") as file:
                    file.write(json.dumps(row) + "\n")
    report(stored(arguments.out))
