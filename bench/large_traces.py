#!/usr/bin/env python3
"""Times the first and the second opening of generated traces, under a limit on private memory.

Each round goes through all traces, with an empty cache for each. The first trace is the one that
the others' time for each event is compared with.
"""

import argparse
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass, field
from pathlib import Path

DEFAULT_CASES = ["halo:64:10000000", "halo:64:100000000"]


@dataclass
class Case:
    name: str
    trace: Path
    events: int
    first: list[float] = field(default_factory=list)
    second: list[float] = field(default_factory=list)
    private_bytes: int = 0
    cache_bytes: int = 0


def generate(build: Path, folder: Path, name: str) -> Case:
    pattern, ranks, events = name.split(":")
    trace = folder / f"{pattern}-{ranks}-{int(events) / 1e6:g}M"
    count = trace.with_name(trace.name + ".events")
    if not count.exists():
        shutil.rmtree(trace, ignore_errors=True)
        command = [str(build / "bench/generate_trace"), pattern, ranks, events, str(trace)]
        count.write_bytes(subprocess.check_output(command))
    return Case(f"{pattern} | {int(ranks):,}", trace, int(count.read_text()))


def private_bytes(pid: int) -> int:
    """What `prlimit --data` limits; 0 once the process has ended."""
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return sum(int(line.split()[1]) * 1024 for line in lines if line.startswith("VmData:"))


def time_opening(command: list[str], cache: Path, case: Case) -> float:
    # Writing back what an earlier run has left would slow this one.
    os.sync()
    environment = {**os.environ, "TLOG_CACHE": "on", "TLOG_CACHE_DIR": str(cache)}
    start = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, env=environment) as process:
        while process.poll() is None:
            case.private_bytes = max(case.private_bytes, private_bytes(process.pid))
            time.sleep(0.004)
    if process.returncode != 0:
        raise SystemExit(f"{' '.join(command)} gave {process.returncode}")
    return time.perf_counter() - start


def row_of(case: Case, smallest: Case) -> str:
    first = statistics.median(case.first)
    growth = statistics.median(
        own / case.events / (other / smallest.events)
        for own, other in zip(case.first, smallest.first, strict=True)
    )
    again = statistics.median(b / a for a, b in zip(case.first, case.second, strict=True))
    cells = [case.name, f"{case.events / 1e6:,.0f} M", f"{first:.2f} s", f"{growth:.2f}"]
    cells += [f"{statistics.median(case.second):.2f} s", f"{again:.3f}"]
    cells += [f"{case.private_bytes / 2**20:.0f} MiB", f"{case.cache_bytes / case.events:.0f}"]
    return f"| {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a build folder, after `make programs`")
    parser.add_argument("cases", nargs="*", default=DEFAULT_CASES, metavar="PATTERN:RANKS:EVENTS")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--memory", type=int, default=256, help="the limit, in MiB")
    parser.add_argument("--viewer", action="store_true", help="time tlogview's first frame")
    parser.add_argument("--traces", type=Path, help="keep the traces here, for the next time")
    options = parser.parse_intermixed_args()
    tool = ["bench/viewer_frames", "first"] if options.viewer else ["cli/tlog", "report"]
    command = ["prlimit", f"--data={options.memory << 20}", str(options.build / tool[0]), tool[1]]

    with tempfile.TemporaryDirectory() as scratch:
        folder, cache = options.traces or Path(scratch), Path(scratch, "cache")
        folder.mkdir(parents=True, exist_ok=True)
        cases = [generate(options.build, folder, name) for name in options.cases]
        for _ in range(options.rounds):
            for case in cases:
                for times in (case.first, case.second):
                    times.append(time_opening([*command, str(case.trace)], cache, case))
                case.cache_bytes = sum(512 * file.stat().st_blocks for file in cache.glob("*/*"))
                shutil.rmtree(cache)
    titles = ["Pattern", "Ranks", "Events", "First opening", "Time an event, relative"]
    titles += ["Second opening", "Its share", "Private memory", "Cached bytes an event"]
    print(f"| {' | '.join(titles)} |\n|---{'|--:' * (len(titles) - 1)}|")
    for case in cases:
        print(row_of(case, cases[0]))


if __name__ == "__main__":
    main()
