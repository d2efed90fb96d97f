#!/usr/bin/env python3
"""Measures what samples and core readings take from a computing thread, in interleaved runs.

The exit status is 1 if a median is above 0.5 %, or above 10 kB a second.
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
# The frames on the stack, and the microseconds between calls.
ROWS = {
    "20 frames deep": (20, 0),
    "100 frames deep": (100, 0),
    "20 frames deep, a call every 500 µs": (20, 500),
}


def lost_percent(command: list[str | Path], folder: str) -> float:
    printed = subprocess.check_output(
        command, cwd=folder, stderr=subprocess.DEVNULL, timeout=TIME_LIMIT_S
    )
    return 100 * float(printed)


def one_round(tlog: Path, program: list[str | Path], scratch: Path) -> tuple[float, float, int]:
    """The share lost untraced, what tlog adds to it, and the bytes that samples add."""
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        plain = lost_percent(program, folder)
        traced = lost_percent([tlog, "run", "-o", "on", *program], folder)
        lost_percent([tlog, "run", "-o", "off", "--sample", "off", *program], folder)
        on, off = (
            sum(file.stat().st_size for file in Path(folder, name).rglob("*") if file.is_file())
            for name in ("on", "off")
        )
    return plain, traced - plain, on - off


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", type=Path, help="where tlog is installed")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--seconds", type=float, default=1, help="of each run")
    options = parser.parse_args()
    tlog = options.prefix.resolve() / "bin" / "tlog"
    # The sampler's own thread then takes its time from the program too.
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})

    within = True
    with tempfile.TemporaryDirectory(prefix="bench-", dir=".") as folder:
        scratch = Path(folder).resolve()
        compile_source("interruptions.c", scratch / "interruptions")
        print_heading("Thread", "Lost untraced", "tlog adds", "Archive")
        for name, row in ROWS.items():
            program: list[str | Path] = [scratch / "interruptions", str(options.seconds)]
            program += map(str, row)
            plain, added, sizes = zip(
                *(one_round(tlog, program, scratch) for _ in range(options.rounds))
            )
            kilobytes = median(sizes) / options.seconds / 1000
            print_row(
                name,
                f"{median(plain):.2f} %",
                f"{median(added):.2f} % ({min(added):.2f} to {max(added):.2f})",
                f"{kilobytes:.1f} kB/s",
            )
            within &= median(added) <= MOST_PERCENT and kilobytes <= MOST_KB
    return 0 if within else 1


if __name__ == "__main__":
    sys.exit(main())
