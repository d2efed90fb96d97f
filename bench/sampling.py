#!/usr/bin/env python3
"""Measures what samples and core readings take from a computing thread, and their size.

The exit status is 1 if a row is above 0.5 %, or above 10 kB a second.
"""

from __future__ import annotations

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from overhead import TIME_LIMIT_S, compile_source, print_heading, print_row

MOST_PERCENT = 0.5
MOST_KB = 10
BLOCK_S = 0.02
# The frames on the stack, and the microseconds between calls.
ROWS = {
    "20 frames deep": (20, 0),
    "100 frames deep": (100, 0),
    "20 frames deep, with a call and a core reading every 0.9 ms": (20, 910),
}


def trace(tlog: Path, folder: Path, sample: str, program: list[str]) -> tuple[list[float], int]:
    """The percentages that the program prints, and the bytes of its archive."""
    command: list[str | Path] = [tlog, "run", "-o", folder, "--sample", sample, *program]
    printed = subprocess.check_output(command, stderr=subprocess.DEVNULL, timeout=TIME_LIMIT_S)
    size = sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())
    return [100 * float(word) for word in printed.split()], size


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", type=Path, help="where tlog is installed")
    parser.add_argument("--pairs", type=int, default=100, help="of blocks, in each run")
    options = parser.parse_args()
    tlog = options.prefix.resolve() / "bin" / "tlog"
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})

    within = True
    with tempfile.TemporaryDirectory(prefix="bench-", dir=".") as folder:
        scratch = Path(folder).resolve()
        compile_source("interruptions.c", scratch / "interruptions")
        print_heading("Thread", "In the thread", "The watcher", "Together", "Archive")
        for index, (name, row) in enumerate(ROWS.items()):
            program = [str(word) for word in (scratch / "interruptions", options.pairs, *row)]
            (*pairs, watcher), size = trace(tlog, scratch / f"on{index}", "on", program)
            _, plain_size = trace(tlog, scratch / f"off{index}", "off", program)
            shares = [median(pairs), watcher, median(pairs) + watcher]
            kilobytes = (size - plain_size) / (options.pairs * BLOCK_S) / 1000
            print_row(name, *(f"{share:.2f} %" for share in shares), f"{kilobytes:.1f} kB/s")
            within &= shares[-1] <= MOST_PERCENT and kilobytes <= MOST_KB
    return 0 if within else 1


if __name__ == "__main__":
    sys.exit(main())
