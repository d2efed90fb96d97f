#!/usr/bin/env python3
"""Measures summary mode: what it adds to a call beside a trace, and the size of its folder."""

from __future__ import annotations

import argparse
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from overhead import LOOPS, TIME_LIMIT_S, compile_source, mpi_tool, told_by

CHOSEN = ["allreduce", "iallreduce", "sendrecv", "halo", "sizes", "scattered", "startall12", "test"]
# A running job has one for its calls and one for its samples, and a finished one has none.
RING_BYTES = 2 * 256 * 1024


@dataclass(frozen=True)
class Sample:
    added_ns: float
    raw_bytes: int
    archive_bytes: int


def size_of(folder: Path) -> int:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())


def measure(tlog: Path, scratch: Path, mode: str, loop: str, calls: int) -> Sample:
    with tempfile.TemporaryDirectory(dir=scratch) as name:
        folder = Path(name) / "run"
        # Without a sync, a trace is not converted, which would take longer than the loop.
        options = ["--keep-raw", "on"] if mode == "summary" else ["--sync", "off"]
        tracer = [str(tlog), "run", "--dir", str(folder), "--mode", mode, *options]
        program = [str(scratch / "calls"), loop, str(calls), str(scratch / "floor.so")]
        done = subprocess.run(
            [mpi_tool("mpiexec"), "-n", "1", *tracer, *program],
            capture_output=True,
            text=True,
            timeout=TIME_LIMIT_S,
            check=True,
        )
        told, raw_bytes = told_by(done.stdout), size_of(folder / "raw")
        added_ns = told["traced_ns"] - told["plain_ns"]
        return Sample(added_ns, raw_bytes + RING_BYTES, size_of(folder) - raw_bytes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", type=Path, help="an installed tlog")
    parser.add_argument("--loops", nargs="+", default=CHOSEN, choices=CHOSEN)
    parser.add_argument("--calls", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    tlog = arguments.prefix.resolve() / "bin/tlog"
    print("| Loop | Trace | Summary | Ratio | 10 × as long | Running | Finished |")
    print("|---|--:|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        compile_source("calls.c", scratch / "calls", "-ldl", "-Wno-stringop-overflow")
        compile_source("floor.c", scratch / "floor.so", "-shared", "-fPIC")
        for loop in arguments.loops:
            rounds = [
                [
                    measure(tlog, scratch, mode, loop, arguments.calls)
                    for mode in ("trace", "summary")
                ]
                for _ in range(arguments.rounds)
            ]
            long = measure(tlog, scratch, "summary", loop, 10 * arguments.calls)
            cells = [
                LOOPS[loop],
                f"{median(trace.added_ns for trace, _ in rounds):.0f} ns",
                f"{median(summary.added_ns for _, summary in rounds):.0f} ns",
                f"{median(summary.added_ns / trace.added_ns for trace, summary in rounds):.2f}",
                f"{long.added_ns:.0f} ns",
                f"{long.raw_bytes / 1e6:.1f} MB",
                f"{long.archive_bytes / 1e6:.1f} MB",
            ]
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
