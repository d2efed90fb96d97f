#!/usr/bin/env python3
"""Measures `tlog report --mpi` on generated traces, each time with an empty cache.

`speed` times two processes against one, a core each, in interleaved runs. `counts` traces the
analysis with tlog itself, and gives what the busiest process sends and holds.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from large_traces import Case, generate, private_bytes

SPEED_CASES = ["halo:64:30000000", "allreduce:64:30000000"]
COUNT_CASES = ["halo:64:250000", "halo:64:1000000", "halo:1024:1000000"]


def watch(command: list[str]) -> None:
    """Runs one process of the job, and prints the most private memory that it had."""
    most = 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, close_fds=False) as process:
        while process.poll() is None:
            most = max(most, private_bytes(process.pid))
            time.sleep(0.004)
    sys.stdout.write(f"{most}\n")
    sys.exit(process.returncode)


class Bench:
    def __init__(self, tlog: Path, mpiexec: str, scratch: Path) -> None:
        self.tlog, self.mpiexec, self.scratch = str(tlog), mpiexec, scratch

    def launch(self, case: Case, processes: int, *prefix: str) -> tuple[float, str]:
        cache = self.scratch / "cache"
        shutil.rmtree(cache, ignore_errors=True)
        os.sync()
        report = [self.tlog, "report", "--mpi", "--cache-dir", str(cache), str(case.trace)]
        start = time.perf_counter()
        command = [self.mpiexec, "-n", str(processes), *prefix, *report]
        output = subprocess.check_output(command, text=True, timeout=3600)
        return time.perf_counter() - start, output

    def warm_seconds(self, case: Case, processes: int) -> float:
        """After a run of its own, for the reason that report.py's measure_warm gives."""
        self.launch(case, processes, "--bind-to", "core")
        return self.launch(case, processes, "--bind-to", "core")[0]

    def speed(self, case: Case, rounds: int) -> list[str]:
        pairs = [
            [self.warm_seconds(case, processes) for processes in (1, 2)] for _ in range(rounds)
        ]
        times = [f"{statistics.median(column):.2f} s" for column in zip(*pairs, strict=True)]
        return [*times, f"{statistics.median(one / two for one, two in pairs):.2f}"]

    def counts(self, case: Case, processes: int) -> list[str]:
        memory = self.launch(case, processes, sys.executable, __file__, "watch")[1]
        own = self.scratch / "analysis"
        shutil.rmtree(own, ignore_errors=True)
        run = [self.tlog, "run", "--dir", str(own), "--reference", "off", "--sample", "off"]
        self.launch(case, processes, *run)
        command = [self.tlog, "report", "--json", "--no-cache", str(own)]
        matrix = json.loads(subprocess.check_output(command))["matrix"]

        def most(field: str) -> int:
            senders = range(processes)
            return max(sum(c[field] for c in matrix if c["from"] == one) for one in senders)

        private = max(map(int, memory.split()))
        cells = [str(processes), f"{most('messages'):,}", f"{most('bytes') / 1e6:.2f} MB"]
        return [*cells, f"{private / 2**20:.0f} MiB"]


def main() -> None:
    if sys.argv[1:2] == ["watch"]:
        watch(sys.argv[2:])
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["speed", "counts"])
    parser.add_argument("build", type=Path, help="a build folder, after `make programs`")
    parser.add_argument("prefix", type=Path, help="its installation")
    parser.add_argument("cases", nargs="*", metavar="PATTERN:RANKS:EVENTS")
    parser.add_argument("--mpiexec", default="mpiexec")
    parser.add_argument("--rounds", type=int, default=5, help="of `speed`")
    parser.add_argument("--processes", type=int, default=4, help="of `counts`")
    parser.add_argument("--traces", type=Path, help="keep the traces here, for the next time")
    options = parser.parse_intermixed_args()
    is_speed = options.what == "speed"
    titles = ["One process", "Two", "Speed-up"]
    if not is_speed:
        titles = ["Processes", "Messages", "Sent", "Private memory"]
    print(f"| Pattern | Ranks | Events | {' | '.join(titles)} |\n|---{'|--:' * (len(titles) + 2)}|")
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(options.prefix / "bin/tlog", options.mpiexec, Path(scratch))
        folder = options.traces or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        for name in options.cases or (SPEED_CASES if is_speed else COUNT_CASES):
            case = generate(options.build, folder, name)
            if is_speed:
                cells = bench.speed(case, options.rounds)
            else:
                cells = bench.counts(case, options.processes)
            print(f"| {case.name} | {case.events / 1e6:,.2f} M | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
