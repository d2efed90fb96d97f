#!/usr/bin/env python3
"""Measures what tracing adds to an empty parallel region, against the floor, in interleaved runs.

It needs an idle core for each thread. The exit status is 1 if a median is above 4 x the floor for
each thread.
"""

from __future__ import annotations

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

from overhead import TIME_LIMIT_S, Bench, compile_c, print_heading, print_row, ratio

COMPILERS = {"libgomp": "gcc", "libomp": "clang"}
BOUND = 4
FLOOR_CALLS = 200_000


def output_of(command: list[str | Path], folder: Path | str) -> str:
    environment = {**os.environ, "OMP_PROC_BIND": "true", "OMP_WAIT_POLICY": "active"}
    return subprocess.run(
        command,
        cwd=folder,
        env=environment,
        capture_output=True,
        text=True,
        timeout=TIME_LIMIT_S,
        check=True,
    ).stdout


def times_of(bench: Bench, command: list[str | Path], tool: str) -> list[float]:
    """The two times that regions.c prints, under "tlog", the "empty" tool or "none"."""
    launchers: dict[str, list[str | Path]] = {
        "none": [],
        "empty": ["env", f"OMP_TOOL_LIBRARIES={bench.scratch / 'empty_tool.so'}"],
        "tlog": [bench.tlog, "run", "-o", "run"],
    }
    with tempfile.TemporaryDirectory(dir=bench.scratch) as folder:
        printed = output_of([*launchers[tool], *command], folder)
        if tool == "tlog":
            report = json.loads(output_of([bench.tlog, "report", "--json", "run"], folder))
            if not any(row["name"].startswith("!$omp parallel") for row in report["functions"]):
                raise RuntimeError(f"the regions of {command[0]} were not recorded")
    return [float(word) for word in printed.split()]


def measure(bench: Bench, runtime: str, threads: int, blocks: int) -> bool:
    """Prints a row, and returns whether it is within the bound."""
    plain, added, empty, floor = [], [], [], []
    command: list[str | Path] = [bench.scratch / runtime, str(threads), str(blocks)]
    for _ in range(bench.rounds):
        sample = bench.run("plain", "allreduce", FLOOR_CALLS, turns=True)
        floor.append(sample.floor_ns - sample.plain_ns)
        time_ns, added_ns = times_of(bench, command, "tlog")
        if runtime == "libomp":
            untraced_ns = times_of(bench, command, "none")[0]
            time_ns, added_ns = untraced_ns, time_ns - untraced_ns
            empty.append(times_of(bench, command, "empty")[0] - untraced_ns)
        plain.append(time_ns)
        added.append(added_ns)
    each = [time_ns / threads for time_ns in added]
    times = [f"{median(plain):.0f} ns", f"{median(empty):+.0f} ns" if empty else ""]
    times += [f"{median(added):+.0f} ns", f"+{median(floor):.1f} ns"]
    print_row(runtime, str(threads), *times, ratio(each, floor))
    return median(one / other for one, other in zip(each, floor)) <= BOUND


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", type=Path, help="where tlog is installed")
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--blocks", type=int, default=15, help="of 8,192 regions, in each run")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--runtimes", nargs="+", choices=list(COMPILERS), default=list(COMPILERS))
    options = parser.parse_args()
    if max(options.threads) > len(os.sched_getaffinity(0)):
        parser.error("there are more threads than cores, which would time the scheduler")

    with tempfile.TemporaryDirectory(prefix="bench-", dir=".") as folder:
        scratch = Path(folder).resolve()
        bench = Bench(options.prefix.resolve() / "bin" / "tlog", scratch, [], options.rounds)
        compile_c("calls.c", scratch / "calls", "-ldl")
        compile_c("floor.c", scratch / "floor.so", "-shared", "-fPIC")
        compile_c("empty_tool.c", scratch / "empty_tool.so", "-shared", "-fPIC")
        for runtime in options.runtimes:
            os.environ.update(MPICH_CC=COMPILERS[runtime], OMPI_CC=COMPILERS[runtime])
            compile_c("regions.c", scratch / runtime, "-fopenmp", "-ldl")
        print_heading(
            "Runtime", "Threads", "Untraced", "Empty tool", "tlog", "Floor", "× floor, each thread"
        )
        within = [
            measure(bench, runtime, threads, options.blocks)
            for runtime in options.runtimes
            for threads in options.threads
        ]
    return 0 if all(within) else 1


if __name__ == "__main__":
    sys.exit(main())
