#!/usr/bin/env python3
"""Times what tracing adds to mpi4py's cheapest call, with Python's lines and without.

Run it with a Python whose mpi4py uses the MPI that tlog was built for.
"""

from __future__ import annotations

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

DEPTHS = (3, 20)
# Prints the nanoseconds of a call in the fastest batch, for each depth of the Python stack.
SCRIPT = """
import sys, time
from mpi4py import MPI

def batch(depth, calls=10000):
    if depth > 3:
        return batch(depth - 1)
    barrier, began = MPI.COMM_SELF.Barrier, time.perf_counter()
    for _ in range(calls):
        barrier()
    return (time.perf_counter() - began) / calls * 1e9

for depth in map(int, sys.argv[1:]):
    print(min(batch(depth) for _ in range(10)))
"""


def time_calls(wrapper: list[str]) -> list[float]:
    with tempfile.TemporaryDirectory() as folder:
        command = [os.environ.get("MPIEXEC", "mpiexec"), "-n", "1", *wrapper]
        command += [sys.executable, "-c", SCRIPT, *map(str, DEPTHS)]
        done = subprocess.run(
            ["timeout", "60", *command], cwd=folder, stdout=subprocess.PIPE, text=True, check=True
        )
    return [float(word) for word in done.stdout.split()]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", type=Path, help="where tlog is installed")
    parser.add_argument("--runs", type=int, default=5)
    options = parser.parse_args()
    tlog = [str(options.prefix.resolve() / "bin" / "tlog"), "run"]
    ways = [[], [*tlog, "--call-path", "0"], tlog]
    runs = [[time_calls(way) for way in ways] for _ in range(options.runs)]
    print("| Python frames | Untraced | Added, without paths | Added, by default | Ratio |")
    print("|--:|--:|--:|--:|--:|")
    for index, depth in enumerate(DEPTHS):
        plain, pathless, traced = (
            statistics.median(run[way][index] for run in runs) for way in range(len(ways))
        )
        cells = [f"{time:.0f} ns" for time in (plain, pathless - plain, traced - plain)]
        print(f"| {depth} | {' | '.join(cells)} | {traced / plain:.1f} |")


if __name__ == "__main__":
    main()
