#!/usr/bin/env python3
"""Measures what tracing adds to an empty parallel region, against the floor, in interleaved runs.

It needs an idle core for each thread. The exit status is 1 if a median is above 4 x the floor for
each thread.
"""

from __future__ import annotations

import argparse
import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
from pathlib import Path
from statistics import median
from subprocess import PIPE

from overhead import (
    FLOOR_LIBRARY,
    TIME_LIMIT_S,
    Bench,
    compile_source,
    print_heading,
    print_row,
    ratio,
)

COMPILERS = {"libgomp": "gcc", "libomp": "clang"}
BOUND = 4
FLOOR_CALLS = 200_000


def await_stop(process: subprocess.Popen[str]) -> None:
    """waitpid has no time limit, and polling would take a core from the regions."""
    watchdog = threading.Timer(TIME_LIMIT_S, process.kill)
    watchdog.start()
    try:
        _, status = os.waitpid(process.pid, os.WUNTRACED)
    finally:
        watchdog.cancel()
    if not os.WIFSTOPPED(status):
        raise RuntimeError(f"{process.args!r} ended early, or took too long")


def take_turns(commands: list[list[str | Path]], blocks: int, folder: str) -> list[list[float]]:
    """The machine's speed changes from second to second, so each runs one block at a time."""
    environment = {**os.environ, "OMP_PROC_BIND": "true", "OMP_WAIT_POLICY": "active"}
    processes = []
    try:
        for command in commands:
            processes.append(
                subprocess.Popen(
                    command, cwd=folder, env=environment, stdout=PIPE, stderr=PIPE, text=True
                )
            )
            await_stop(processes[-1])
        for process in processes * blocks:
            process.send_signal(signal.SIGCONT)
            await_stop(process)
        times = []
        for process in processes:
            process.send_signal(signal.SIGCONT)
            printed, said = process.communicate(timeout=TIME_LIMIT_S)
            if process.returncode != 0:
                raise RuntimeError(f"{process.args!r} failed: {said}")
            times.append([float(word) for word in printed.split()])
        return times
    finally:
        for process in processes:
            process.kill()


def one_round(bench: Bench, runtime: str, threads: int, blocks: int) -> list[float]:
    """A region's untraced time, and what tlog and then libomp's floor tool add to it."""
    launchers: list[list[str | Path]] = [[], [bench.tlog, "run", "-o", "run"]]
    if runtime == "libomp":
        launchers.append(["env", f"LD_PRELOAD={bench.scratch / 'floor_tool.so'}"])
    program: list[str | Path] = [bench.scratch / runtime, str(threads), str(blocks)]
    with tempfile.TemporaryDirectory(dir=bench.scratch) as folder:
        plain, *others = take_turns([one + program for one in launchers], blocks, folder)
        told = subprocess.check_output(
            [bench.tlog, "report", "--json", Path(folder, "run")], timeout=TIME_LIMIT_S
        )
    if not any(row["name"].startswith("!$omp parallel") for row in json.loads(told)["functions"]):
        raise RuntimeError(f"the regions under {runtime} were not recorded")
    added = [median(one - base for one, base in zip(times, plain)) for times in others]
    return [median(plain), *added]


def measure(bench: Bench, runtime: str, threads: int, blocks: int) -> bool:
    """Prints a row, and returns whether it is within the bound."""
    rounds, floor = [], []
    for _ in range(bench.rounds):
        sample = bench.run("plain", "allreduce", FLOOR_CALLS, turns=True)
        floor.append(sample.floor_ns - sample.plain_ns)
        rounds.append(one_round(bench, runtime, threads, blocks))
    plain, added, *tool = zip(*rounds)
    each: list[float] = [time_ns / threads for time_ns in added]
    times = [f"{median(plain):.0f} ns", f"{median(tool[0]):+.0f} ns" if tool else ""]
    times += [f"{median(added):+.0f} ns", f"+{median(floor):.1f} ns"]
    print_row(runtime, str(threads), *times, ratio(each, floor))
    return median(one / other for one, other in zip(each, floor)) <= BOUND


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", type=Path, help="where tlog is installed")
    parser.add_argument("--rounds", type=int, default=41)
    parser.add_argument("--blocks", type=int, default=7, help="of 8,192 regions, in each run")
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--runtimes", nargs="+", choices=list(COMPILERS), default=list(COMPILERS))
    options = parser.parse_args()
    if max(options.threads) > len(os.sched_getaffinity(0)):
        parser.error("there are more threads than cores, which would time the scheduler")

    with tempfile.TemporaryDirectory(prefix="bench-", dir=".") as folder:
        scratch = Path(folder).resolve()
        bench = Bench(options.prefix.resolve() / "bin" / "tlog", scratch, [], options.rounds)
        compile_source("calls.c", scratch / "calls", "-ldl", "-Wno-stringop-overflow")
        compile_source("floor.c", scratch / FLOOR_LIBRARY, "-shared", "-fPIC")
        compile_source("floor_tool.c", scratch / "floor_tool.so", "-shared", "-fPIC")
        for runtime in options.runtimes:
            os.environ.update(MPICH_CC=COMPILERS[runtime], OMPI_CC=COMPILERS[runtime])
            compile_source("regions.c", scratch / runtime, "-fopenmp")
        print_heading(
            "Runtime", "Threads", "Untraced", "Floor tool", "tlog", "Floor", "× floor, each thread"
        )
        within = [
            measure(bench, runtime, threads, options.blocks)
            for runtime in options.runtimes
            for threads in options.threads
        ]
    return 0 if all(within) else 1


if __name__ == "__main__":
    sys.exit(main())
