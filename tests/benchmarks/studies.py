"""The figures of docs/benchmarks/studies.md: python -m tests.benchmarks.studies [thousand] [speedup] [large]

Each is a whole `mgp study` process, report included. Wall times need two idle cores.
"""

import contextlib
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

from tests.command import MGP, environment

# Even 4-parity over and, or, not: 600 full trees of 7 levels, tournaments of 7, all 50 generations.
W1 = "--problem parity:4 --setup gp --set base.init=full --set base.init_depth=6 --generations 50 --stop budget"
# Small populations, but as much to store per run as any run of these grammars has.
LARGE = (
    "--problem parity:4 --grammar edmonds --grammar edmonds_full --control shuffled --population 20 "
    "--set operators.size=10 --generations 64 --stop budget --seeds 2500"
)


def measure(label, flags, jobs):
    """Print the wall time, and the CPU time and peak memory of all the study's processes together."""
    with tempfile.TemporaryDirectory() as out:
        command = [*MGP, "study", *flags.split(), "--jobs", str(jobs), "--out", out]
        begun, cpu, memory = time.perf_counter(), {}, 0
        process = psutil.Popen(command, env=environment(), stdout=subprocess.DEVNULL)
        while process.poll() is None:
            with contextlib.suppress(psutil.NoSuchProcess):
                family = [process, *process.children(recursive=True)]
                cpu |= {each.pid: sum(each.cpu_times()[:2]) for each in family}
                memory = max(memory, sum(each.memory_info().rss for each in family))
            time.sleep(0.1)
        wall = time.perf_counter() - begun
        assert process.returncode == 0
        report, store = (Path(out, name).stat().st_size / 1e6 for name in ("report.html", "runs.jsonl"))
    if label:
        print(
            f"{label}, {jobs} jobs: {wall:.1f} s, {sum(cpu.values()):.1f} CPU s ({cpu[process.pid]:.1f} in the "
            f"parent), {memory / 1e6:.0f} MB; report {report:.2f} MB, store {store:.1f} MB"
        )
    return wall


def thousand():
    measure("1,000 runs of W1", f"{W1} --seeds 1000", 2)


def speedup():
    one, two = (measure("600 runs of W1", f"{W1} --seeds 600", jobs) for jobs in (1, 2))
    print(f"two jobs are {one / two:.2f} times as fast as one")


def large():
    measure("10,000 runs", LARGE, 2)


if __name__ == "__main__":
    measure("", f"{W1} --seeds 2", 1)  # fills the kernel cache
    for name in sys.argv[1:] or ["thousand", "speedup", "large"]:
        {"thousand": thousand, "speedup": speedup, "large": large}[name]()
