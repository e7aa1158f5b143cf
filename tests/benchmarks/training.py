"""What training gains on instances larger than any that it saw: python tests/benchmarks/training.py OUT.jsonl

Each family trains on all of its sizes but the last, holding out the last of those, and is then tested on the last
size. Results are appended to OUT.jsonl, so a stopped run goes on where it was, and several can share one file.
"""

import argparse
import json
import statistics
import sys
from pathlib import Path

import mgp_logic as mgp

sys.path.insert(0, str(Path(__file__).parents[2] / "docs/examples"))
from families import FAMILIES

SEEDS = range(1, 21)


def stored(out):
    return [json.loads(line) for line in out.read_text().splitlines()] if out.exists() else []


def runs(problem, setup, cap):
    """An unsolved run counts as the cap."""
    results = [mgp.evolve(problem, setup, seed=seed, fitness_calls=cap, stop="first") for seed in SEEDS]
    return {
        "calls": [result.fitness_calls if result.solved else cap for result in results],
        "errors": [sum(result.errors.values()) for result in results],
    }


def trained(family, seed, arguments):
    training = mgp.train(
        [family.problem(size) for size in family.sizes[:-1]],
        seed=seed,
        cpu_limit=arguments.cpu_limit,
    )
    facts = {"cost": training.cost, "seconds": training.cpu_seconds, "improved": training.improved}
    facts |= {
        "rules": [f"{each.rule} ({each.place})" for each in training.learned],
        "settings": training.settings,
        "report": str(training),
    }
    # A set-up that training returned unchanged makes the default's runs.
    return facts | (
        runs(family.problem(family.sizes[-1]), training.setup, arguments.cap) if training.improved else {}
    )


def arms_of(family, arguments):
    arms = {
        f"training {seed}": (lambda seed=seed: trained(family, seed, arguments))
        for seed in range(1, arguments.trainings + 1)
    }
    return arms | {"default": lambda: runs(family.problem(family.sizes[-1]), "default", arguments.cap)}


def report(rows, cap):
    ratios = {}
    for name, family in FAMILIES.items():
        arms = {row["arm"]: row for row in rows if row["family"] == name}
        if default := arms.pop("default", None):
            before = statistics.median(default["calls"])
            print(f"{name}: default {before:,.0f} ({sum(each < cap for each in default['calls'])} solved)")
            for arm, row in sorted(arms.items()):
                calls, errors = (row.get(key, default[key]) for key in ("calls", "errors"))
                after, solved = statistics.median(calls), sum(each < cap for each in calls)
                ratios.setdefault((family.tuned, arm.split()[0]), []).append(before / after)
                spent = f", {row['cost']:,.0f} calls in {row['seconds']:.0f} s" if "cost" in row else ""
                error = f"error {statistics.median(errors):.4g} against {statistics.median(default['errors']):.4g}"
                print(
                    f"  {arm}: {after:,.0f} ({solved} solved, {error}){spent}",
                    *row.get("rules", ()),
                    row.get("settings", ""),
                )
    for (tuned, arm), values in ratios.items():
        print(
            f"{arm}, {'tuned' if tuned else 'untouched'}: {statistics.geometric_mean(values):.2f} times fewer calls"
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("--families", nargs="*", default=list(FAMILIES))
    parser.add_argument("--cpu-limit", type=float, default=120)
    parser.add_argument("--trainings", type=int, default=3)
    parser.add_argument("--cap", type=int, default=50_000)
    arguments = parser.parse_args()
    for name in arguments.families:
        for arm, measure in arms_of(FAMILIES[name], arguments).items():
            if not any((row["family"], row["arm"]) == (name, arm) for row in stored(arguments.out)):
                row = {"family": name, "arm": arm, **measure()}
                with arguments.out.open("a") as file:
                    file.write(json.dumps(row) + "\n")
    report(stored(arguments.out), arguments.cap)
