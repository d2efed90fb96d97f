#!/usr/bin/env python3
"""Times `tlog report` beside `otf2-print --silent`, which only parses, on generated traces."""

import argparse
import os
import resource
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

OPEN_FILES = 256
DEFAULT_CASES = [
    "halo:64:10000000",
    "allreduce:64:10000000",
    "iallreduce:64:10000000",
    "pingpong:2:10000000",
    "halo:64:100000000",
    "halo:16384:10000000",
]
# otf2-print holds a file and a buffer open for every rank.
MOST_RANKS_FOR_BASELINE = 1000


def limit_open_files() -> None:
    resource.setrlimit(resource.RLIMIT_NOFILE, (OPEN_FILES, OPEN_FILES))


def measure(command: list[str], *, few_files: bool) -> tuple[float, int]:
    """The seconds that a command takes, and its peak memory in bytes."""
    start = time.perf_counter()
    process = subprocess.Popen(
        command,
        stdout=subprocess.DEVNULL,
        preexec_fn=limit_open_files if few_files else None,  # noqa: PLW1509
    )
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0:
        raise SystemExit(f"{' '.join(command)} gave {process.returncode}")
    return time.perf_counter() - start, usage.ru_maxrss * 1024


def run_case(build: Path, case: str, rounds: int) -> str:
    pattern, ranks, wanted = case.split(":")
    with tempfile.TemporaryDirectory() as folder:
        generate = [str(build / "bench/generate_trace"), pattern, ranks, wanted, folder]
        events = int(subprocess.check_output(generate))
        anchor = f"{folder}/traces.otf2"
        times, peaks, ratios = [], [], []
        for _ in range(rounds):
            seconds, peak = measure([str(build / "cli/tlog"), "report", anchor], few_files=True)
            times.append(seconds)
            peaks.append(peak)
            if int(ranks) <= MOST_RANKS_FOR_BASELINE:
                baseline, _ = measure(["otf2-print", "--silent", anchor], few_files=False)
                ratios.append(seconds / baseline)
    median = statistics.median(times)
    ratio = f"{statistics.median(ratios):.2f}" if ratios else "-"
    return (
        f"| {pattern} | {int(ranks):,} | {events / 1e6:.0f} M | {median:.2f} s | {ratio} "
        f"| {median / events * 1e9:.0f} | {max(peaks) / events:.1f} |"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="where `make all bench/generate_trace` ran")
    parser.add_argument("cases", nargs="*", default=DEFAULT_CASES, metavar="PATTERN:RANKS:EVENTS")
    parser.add_argument("--rounds", type=int, default=5, help="interleaved runs of each")
    arguments = parser.parse_intermixed_args()
    print("| Pattern | Ranks | Events | Report | x otf2-print | ns an event | Bytes an event |")
    print("|---|---|---|---|---|---|---|")
    for case in arguments.cases:
        print(run_case(arguments.build, case, arguments.rounds), flush=True)


if __name__ == "__main__":
    main()
