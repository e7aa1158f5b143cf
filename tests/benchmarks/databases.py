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


def minimized(path, labels, seconds):
    """The theorems that Metamath finishes within the time, and those of them that it shortens."""
    commands = ["set scroll continuous", "set width 9999", f'read "{path}"']
    for label in labels:
        commands += [f"prove {label} /override", "minimize_with *", "_exit_pa /force"]
    with tempfile.NamedTemporaryFile("w", suffix=".cmd") as script:
        script.write("\n".join([*commands, "exit /force", ""]))
        script.flush()
        command = ["timeout", str(seconds), "stdbuf", "-oL", "metamath", f'submit "{script.name}"']
        said = subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL).stdout
    finished = [part for part in re.split(r"MM> prove ", said)[1:] if "_exit_pa" in part]
    return [part.split()[0] for part in finished], [
        part.split()[0] for part in finished if "decreased" in part
    ]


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
