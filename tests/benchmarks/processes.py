"""Whole `mgp` processes: python -m tests.benchmarks.processes compile memory"""

import argparse
import os
import subprocess
import tempfile

from tests.command import MGP, environment

SMALL = ["run majority:5 --seed 1", "prove p->p --seed 1"]
LONG = [
    "parity:4 --setup gp --population 100000 --generations 300",
    "parity:4 --setup edmonds --population 100000 --generations 150",
    "multiplexer:11 --setup gp --population 4000 --generations 2000",
]


def measure(arguments, **changes):
    """CPU seconds, and peak megabytes."""
    process = subprocess.Popen(
        [*MGP, *arguments.split()],
        env=environment(**changes),
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    )
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, arguments
    return usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1000


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="+", choices=["compile", "memory"])
    parts = parser.parse_args().parts
    for arguments in SMALL if "compile" in parts else ():
        with tempfile.TemporaryDirectory() as empty:
            print(f"{measure(arguments, MGP_CACHE_DIR=empty)[0]:.1f} s, cold  {arguments}", flush=True)
    for arguments in LONG if "memory" in parts else ():
        print(f"{measure(f'run {arguments} --stop budget --seed 1')[1]:.0f} MB  {arguments}", flush=True)


if __name__ == "__main__":
    main()
