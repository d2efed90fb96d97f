#!/usr/bin/env python3
"""Times `tlog report` beside `otf2-print --silent`, which only parses, on generated traces.

The columns Time and CPU time are multiples of those of otf2-print.
"""

import argparse
import json
import os
import resource
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass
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


@dataclass(frozen=True)
class Usage:
    seconds: float
    cpu_seconds: float
    peak_bytes: int


def measure(command: list[str], *, few_files: bool) -> Usage:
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
    cpu_seconds = usage.ru_utime + usage.ru_stime
    return Usage(time.perf_counter() - start, cpu_seconds, usage.ru_maxrss * 1024)


def run_case(build: Path, case: str, rounds: int, traces: Path) -> str:
    pattern, ranks, wanted = case.split(":")
    folder = traces / f"{pattern}-{ranks}-{int(wanted) / 1e6:g}M"
    if not folder.exists():
        generate = [str(build / "bench/generate_trace"), pattern, ranks, wanted, str(folder)]
        subprocess.run(generate, stdout=subprocess.DEVNULL, check=True)
    anchor = str(folder / "traces.otf2")
    report = [str(build / "cli/tlog"), "report", anchor]
    # This also brings the files into the cache.
    events = json.loads(subprocess.check_output([*report, "--json"]))["events"]
    ours, parsers = [], []
    for _ in range(rounds):
        ours.append(measure(report, few_files=True))
        if int(ranks) <= MOST_RANKS_FOR_BASELINE:
            parsers.append(measure(["otf2-print", "--silent", anchor], few_files=False))

    def ratio(field: str) -> str:
        ratios = [getattr(ours[i], field) / getattr(one, field) for i, one in enumerate(parsers)]
        return f"{statistics.median(ratios):.2f}" if ratios else "-"

    seconds = statistics.median(one.seconds for one in ours)
    cells = [pattern, f"{int(ranks):,}", f"{events / 1e6:.0f} M", f"{seconds:.2f} s"]
    cells += [ratio("seconds"), ratio("cpu_seconds"), f"{seconds / events * 1e9:.0f}"]
    cells.append(f"{max(one.peak_bytes for one in ours) / events:.1f}")
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="where `make all bench/generate_trace` ran")
    parser.add_argument("cases", nargs="*", default=DEFAULT_CASES, metavar="PATTERN:RANKS:EVENTS")
    parser.add_argument("--rounds", type=int, default=5, help="interleaved runs of each")
    parser.add_argument("--traces", type=Path, help="keep the traces here, for the next time")
    arguments = parser.parse_intermixed_args()
    print("| Pattern | Ranks | Events | Report | Time | CPU time | ns an event | Bytes an event |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    for case in arguments.cases:
        with tempfile.TemporaryDirectory() as scratch:
            traces = arguments.traces or Path(scratch)
            traces.mkdir(parents=True, exist_ok=True)
            print(run_case(arguments.build, case, arguments.rounds, traces), flush=True)


if __name__ == "__main__":
    main()
