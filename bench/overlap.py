#!/usr/bin/env python3
"""Compares the hidden fraction that tlog reports with what a program measures for itself.

Exits with 1 if tlog is more than 15 points above the program, or more than 25 below.
"""

from __future__ import annotations

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

PATTERNS = {"halo": "halo exchange", "alltoall": "`MPI_Ialltoall`", "allreduce": "`MPI_Iallreduce`"}
# A row's name, the program's mode, and MPICH's MPIR_CVAR_ASYNC_PROGRESS.
ROWS = [("plain", "plain", "0"), ("`MPI_Testall`", "test", "0"), ("progress thread", "plain", "1")]
MOST_ABOVE = 0.15
MOST_BELOW = 0.25


@dataclass(frozen=True)
class Sample:
    alone_s: float
    inside_s: float
    own: float
    reference_s: float
    hidden: float
    hidden_max: float


def output_of(command: list[str | Path], progress: str = "0") -> str:
    environment = {**os.environ, "MPIR_CVAR_ASYNC_PROGRESS": progress}
    words: list[str | Path] = ["timeout", "60", *command]
    return subprocess.run(words, env=environment, capture_output=True, text=True, check=True).stdout


def launcher(name: str) -> str:
    return os.environ.get(name.upper()) or shutil.which(f"{name}.mpich") or name


def sample(tlog: Path, program: Path, arguments: list[str], progress: str) -> Sample:
    with tempfile.TemporaryDirectory(dir=program.parent) as folder:
        ranks: list[str | Path] = [launcher("mpiexec"), "-n", "2", "-bind-to", "core"]
        ranks += ["env", f"TLOG_DIR={folder}"]
        lines = output_of([*ranks, tlog, "run", program, *arguments], progress).splitlines()
        rows = json.loads(output_of([tlog, "report", "--json", folder]))["overlap"]
    alone, inside, hidden = zip(*(map(float, line.split()) for line in lines))
    # The first site has no window. With tests, an exchange ends in one of them or in the wait.
    rated = sorted(rows, key=lambda row: int(row["site"].rpartition(":")[2]))[1:]
    if any(row["reference_source"] != "measured" for row in rated):
        sys.exit(f"{arguments} has no measured reference")
    reference_s = sum(row["reference_s"] for row in rated)
    return Sample(
        alone_s=statistics.mean(alone),
        inside_s=statistics.mean(inside),
        own=sum(hidden) / sum(alone),
        reference_s=reference_s / sum(row["count"] for row in rated),
        hidden=sum(row["hidden_s"] for row in rated) / reference_s,
        hidden_max=sum(row["hidden_max_s"] for row in rated) / reference_s,
    )


def print_row(pattern: str, row: str, samples: list[Sample]) -> bool:
    def median(field: str) -> float:
        return statistics.median(float(getattr(one, field)) for one in samples)

    errors = [one.hidden - one.own for one in samples]
    cells = [PATTERNS[pattern], row]
    cells += [f"{median(field) * 1e6:.0f} µs" for field in ("alone_s", "inside_s", "reference_s")]
    cells += [f"{median(field) * 100:.0f} %" for field in ("own", "hidden", "hidden_max")]
    cells.append(f"{min(errors) * 100:+.0f} to {max(errors) * 100:+.0f}")
    print(f"| {' | '.join(cells)} |", flush=True)
    return -MOST_BELOW <= statistics.median(errors) <= MOST_ABOVE


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", type=Path, help="where tlog is installed")
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("--patterns", nargs="+", choices=PATTERNS, default=list(PATTERNS))
    parser.add_argument("--pages", choices=["small", "huge", "unwritten"], default="small")
    options = parser.parse_args()
    tlog = options.prefix.resolve() / "bin" / "tlog"
    print("| Exchange | Way | Alone | Inside | Reference | Program | tlog | At most | Error |")
    print("|---|---|--:|--:|--:|--:|--:|--:|--:|")
    passed = True
    with tempfile.TemporaryDirectory() as scratch:
        program = Path(scratch) / "overlap"
        output_of([launcher("mpicc"), "-g", "-O1", Path(__file__).with_suffix(".c"), "-o", program])
        for pattern in options.patterns:
            for row, mode, progress in ROWS:
                arguments = [pattern, mode, options.pages]
                samples = [sample(tlog, program, arguments, progress) for _ in range(options.runs)]
                passed &= print_row(pattern, row, samples)
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
