"""Shortening a Metamath database, beside Metamath's own minimize_with at the same time limit.

    python -m tests.benchmarks.databases DATABASE.mm

Metamath tries the same theorems in a drawn order, and by default adds no axiom either.
"""

import random
import re
import resource
import subprocess
import tempfile
from pathlib import Path

import click

import mgp_logic as mgp
from tests.test_proofs import metamath_accepts

# Metamath would spend minutes on a few theorems.
MOST_SECONDS = 5


def minimized(path, labels, seconds):
    """The theorems that Metamath tries within the time, and those that it shortens. Reading takes none of the time."""
    tried = []
    shorter = []
    for label in labels:
        commands = [
            "set scroll continuous",
            f'read "{path}"',
            f"prove {label} /override",
            "minimize_with * /time",
        ]
        command = [
            "timeout",
            str(MOST_SECONDS),
            "stdbuf",
            "-oL",
            "metamath",
            *commands,
            "_exit_pa /force",
            "exit",
        ]
        said = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL).stdout
        spent = re.search(r"run time = +([\d.]+)", said)
        seconds -= float(spent[1]) if spent else MOST_SECONDS
        if seconds < 0:
            break
        tried.append(label)
        if "decreased" in said:
            shorter.append(label)
    return tried, shorter


@click.command(help=__doc__)
@click.argument("path", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--seconds", default=120)
def main(path, seconds):
    result = mgp.shorten(path, cpu_limit=seconds)
    with tempfile.TemporaryDirectory() as folder:
        assert metamath_accepts(result.to_listing(), Path(folder))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000
    print(f"mgp: {len(result.shorter):,} of {len(result):,} shorter, peak {peak:.0f} MB", flush=True)
    labels = [theorem.name for theorem in result]
    random.Random(1).shuffle(labels)
    tried, theirs = minimized(path, labels, seconds)
    ours = {theorem.name for theorem in result.shorter}.intersection(tried)
    print(f"minimize_with: {len(theirs):,} of {len(tried):,} shorter")
    print(
        f"of those that it tried, mgp shortens {len(ours):,}, and both shorten {len(ours.intersection(theirs)):,}"
    )


if __name__ == "__main__":
    main()
