#!/usr/bin/env python3
"""Times `tlog report` beside `otf2-print --silent`, which only parses, on generated traces.

With --release, also beside another build of tlog, whose figures must be the same.
Each ratio is the median of interleaved runs,
in wall time and in CPU time. Each report is a first one: it starts with an empty cache.
"""

import argparse
import json
import os
import re
import resource
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass
from math import isclose
from operator import itemgetter
from pathlib import Path

OPEN_FILES = 256
DEFAULT_CASES = [
    "halo:64:10000000",
    "allreduce:64:10000000",
    "iallreduce:64:10000000",
    "pingpong:2:10000000",
    "marks:64:10000000",
    "threads:64:10000000",
    "samples:64:10000000",
    "halo:16384:10000000",
]
# The tables of the JSON report, with the fields that tell their rows apart.
SAME_TABLES = {
    "ranks": ["rank"],
    "functions": ["name"],
    "matrix": ["from", "to"],
    "overlap": ["function", "site"],
}
NO_CACHE = {**os.environ, "TLOG_CACHE": "off"}
# otf2-print holds a file and a buffer open for every rank.
MOST_RANKS_FOR_BASELINE = 1000


def limit_open_files() -> None:
    resource.setrlimit(resource.RLIMIT_NOFILE, (OPEN_FILES, OPEN_FILES))


@dataclass(frozen=True)
class Usage:
    seconds: float
    cpu_seconds: float


def measure(command: list[str], *, few_files: bool) -> Usage:
    with tempfile.TemporaryDirectory() as cache:
        start = time.perf_counter()
        process = subprocess.Popen(
            command,
            stdout=subprocess.DEVNULL,
            env={**os.environ, "XDG_CACHE_HOME": cache},
            preexec_fn=limit_open_files if few_files else None,  # noqa: PLW1509
        )
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode != 0:
        raise SystemExit(f"{' '.join(command)} gave {process.returncode}")
    return Usage(seconds, usage.ru_utime + usage.ru_stime)


def measure_warm(command: list[str], *, few_files: bool) -> Usage:
    """A virtual machine hands out pages that were just freed several times as fast as others. So
    each command follows a run of its own, and not one that needs more memory or less."""
    measure(command, few_files=few_files)
    return measure(command, few_files=few_files)


def ratios(ours: list[Usage], theirs: list[Usage]) -> list[str]:
    if not theirs:
        return ["", ""]
    pairs = list(zip(ours, theirs, strict=True))
    wall = statistics.median(one.seconds / other.seconds for one, other in pairs)
    cpu = statistics.median(one.cpu_seconds / other.cpu_seconds for one, other in pairs)
    return [f"{wall:.2f}", f"{cpu:.2f}"]


def check_figures(tlog: Path, release: Path, anchor: str) -> None:
    """Findings and their causes have been corrected since the release; the sums must not differ."""
    ours, theirs = (
        json.loads(
            subprocess.check_output([str(program), "report", "--json", anchor], env=NO_CACHE)
        )
        for program in (tlog, release)
    )
    for table, keys in SAME_TABLES.items():
        rows = [sorted(one[table], key=itemgetter(*keys)) for one in (ours, theirs)]
        for row, released in zip(*rows, strict=True):
            for field, value in released.items():
                are_numbers = isinstance(value, float) and isinstance(row[field], float)
                if row[field] != value and not (are_numbers and isclose(row[field], value)):
                    raise SystemExit(f"{anchor}: {table}.{field} was {value}, and is {row[field]}")


def run_case(build: Path, release: Path | None, case: str, rounds: int, traces: Path) -> str:
    pattern, ranks, wanted = case.split(":")
    folder = traces / f"{pattern}-{ranks}-{int(wanted) / 1e6:g}M"
    if not folder.exists():
        generate = [str(build / "bench/generate_trace"), pattern, ranks, wanted, str(folder)]
        subprocess.run(generate, stdout=subprocess.DEVNULL, check=True)
    anchor = str(folder / "traces.otf2")
    for file in folder.rglob("*.evt"):
        file.read_bytes()  # into the page cache
    definitions = subprocess.check_output(["otf2-print", "-G", anchor], text=True)
    events = sum(map(int, re.findall(r"# Events: (\d+)", definitions)))
    if release:
        check_figures(build / "cli/tlog", release, anchor)
    ours, parser, released = [], [], []
    for _ in range(rounds):
        ours.append(measure_warm([str(build / "cli/tlog"), "report", anchor], few_files=True))
        if release:
            released.append(measure_warm([str(release), "report", anchor], few_files=True))
        if int(ranks) <= MOST_RANKS_FOR_BASELINE:
            parser.append(measure(["otf2-print", "--silent", anchor], few_files=False))
    seconds = statistics.median(one.seconds for one in ours)
    cells = [pattern, f"{int(ranks):,}", f"{events / 1e6:.0f} M", f"{seconds:.2f} s"]
    return f"| {' | '.join(cells + ratios(ours, parser) + ratios(ours, released))} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="where `make all bench/generate_trace` ran")
    parser.add_argument("cases", nargs="*", default=DEFAULT_CASES, metavar="PATTERN:RANKS:EVENTS")
    parser.add_argument("--release", type=Path, help="the program `tlog` of another build")
    parser.add_argument("--rounds", type=int, default=5, help="interleaved runs of each")
    parser.add_argument("--traces", type=Path, help="keep the traces here, for the next time")
    arguments = parser.parse_intermixed_args()
    ratio_titles = "× `otf2-print` | in CPU time | × release | in CPU time"
    print(f"| Pattern | Ranks | Events | Report | {ratio_titles} |")
    print("|---|--:|--:|--:|--:|--:|--:|--:|")
    for case in arguments.cases:
        with tempfile.TemporaryDirectory() as scratch:
            traces = arguments.traces or Path(scratch)
            traces.mkdir(parents=True, exist_ok=True)
            print(
                run_case(arguments.build, arguments.release, case, arguments.rounds, traces),
                flush=True,
            )


if __name__ == "__main__":
    main()
