#!/usr/bin/env python3
"""Measures summary mode: what it adds to a call beside a trace, and the size of its folder."""

from __future__ import annotations

import argparse
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import median

from overhead import LOOPS, TIME_LIMIT_S, compile_source, mpi_tool, told_by

CHOSEN = ["allreduce", "iallreduce", "sendrecv", "halo", "sizes", "scattered", "startall12", "test"]
# A long trace also pays for new pages of the file system's cache.
LONGER = 30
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


def measure_both(
    tlog: Path, scratch: Path, loop: str, calls: int, rounds: int
) -> list[list[Sample]]:
    """A trace and a summary for each round."""
    modes = ("trace", "summary")
    return [[measure(tlog, scratch, mode, loop, calls) for mode in modes] for _ in range(rounds)]


def ratio_of(rounds: list[list[Sample]]) -> str:
    return f"{median(summary.added_ns / trace.added_ns for trace, summary in rounds):.2f}"


def job_seconds(tlog: Path, scratch: Path, mode: str, loop: str, calls: int) -> float:
    """With the end of the job, where a trace is converted. The mode "" is untraced."""
    with tempfile.TemporaryDirectory(dir=scratch) as name:
        tracer = [str(tlog), "run", "--dir", f"{name}/run", "--mode", mode] if mode else []
        command = [
            mpi_tool("mpiexec"),
            "-n",
            "1",
            *tracer,
            str(scratch / "calls"),
            loop,
            str(calls),
        ]
        start = time.perf_counter()
        subprocess.run(command, capture_output=True, timeout=TIME_LIMIT_S, check=True)
        return time.perf_counter() - start


def job_ratio(tlog: Path, scratch: Path, loop: str, calls: int) -> float:
    plain, trace, summary = (
        job_seconds(tlog, scratch, mode, loop, calls) for mode in ("", "trace", "summary")
    )
    return (summary - plain) / (trace - plain)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", type=Path, help="an installed tlog")
    parser.add_argument("--loops", nargs="+", default=CHOSEN, choices=CHOSEN)
    parser.add_argument("--calls", type=int, default=1_000_000)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    tlog = arguments.prefix.resolve() / "bin/tlog"
    print("| Loop | Trace | Summary | Ratio | in long runs | of whole jobs | Running | Finished |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        compile_source("calls.c", scratch / "calls", "-ldl", "-Wno-stringop-overflow")
        compile_source("floor.c", scratch / "floor.so", "-shared", "-fPIC")
        for loop in arguments.loops:
            rounds, long_rounds = (
                measure_both(tlog, scratch, loop, calls, arguments.rounds)
                for calls in (arguments.calls, LONGER * arguments.calls)
            )
            _, long = long_rounds[0]
            jobs = [job_ratio(tlog, scratch, loop, 10 * arguments.calls) for _ in rounds]
            cells = [
                LOOPS[loop],
                f"{median(trace.added_ns for trace, _ in rounds):.0f} ns",
                f"{median(summary.added_ns for _, summary in rounds):.0f} ns",
                ratio_of(rounds),
                ratio_of(long_rounds),
                f"{median(jobs):.2f}",
                f"{long.raw_bytes / 1e6:.1f} MB",
                f"{long.archive_bytes / 1e6:.1f} MB",
            ]
            print(f"| {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
