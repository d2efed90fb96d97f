#!/usr/bin/env python3
"""What tracing adds to the start and the end of an MPICH job, as the ranks grow.

`counts` gives messages, bytes and file operations, which hold for any machine; it needs strace.
`times` gives seconds. It exits with 1 if twice the ranks add more than 3 times as much, or if the
reference runs take more than their second.
"""

from __future__ import annotations

import argparse
import os
import re
import shutil
import statistics
import struct
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[1]
MOST_GROWTH = 3
REFERENCE_BUDGET_S = 1
REFERENCES_HEADER = struct.Struct("<8sIIQQQQ")


def launcher(name: str) -> str:
    return os.environ.get(name.upper()) or shutil.which(f"{name}.mpich") or name


@dataclass(frozen=True)
class Run:
    launched: float
    lines: list[list[str]]
    folder: Path

    def columns(self, label: str) -> list[tuple[float, ...]]:
        return list(zip(*(map(float, line[1:]) for line in self.lines if line[:1] == [label])))

    def start_s(self) -> float:
        return max(self.columns("times")[0]) - self.launched

    def end_s(self) -> float:
        _, entered, left = self.columns("times")
        return max(left) - max(entered)

    def references_s(self) -> float:
        header = REFERENCES_HEADER.unpack_from((self.folder / "trace/references.bin").read_bytes())
        return float(header[5]) / 1e9

    def file_operations(self, log: str) -> int:
        """The system calls that name the run's folder or a file in it."""
        lines = (self.folder / log).read_text().splitlines()
        return sum(bool(re.search(r'["/]trace["/]', line)) for line in lines)


class Bench:
    def __init__(self, prefix: Path, scratch: Path, pretend_hosts: bool) -> None:
        self.scratch = scratch
        self.program = scratch / "halo"
        source = SOURCE / "tests/scale/halo.c"
        subprocess.run([launcher("mpicc"), "-g", "-O1", source, "-o", self.program], check=True)
        self.tracer = [prefix / "lib/libtlog.so"]
        if pretend_hosts:
            self.tracer.append(self.preload("tests/scale/pretend_hosts.c"))
        self.yielder = self.preload("tests/yield_when_idle.c")
        self.counter = self.preload("bench/count_messages.c")

    def preload(self, source: str) -> Path:
        library = self.scratch / f"{Path(source).stem}.so"
        flags = ["-O2", "-D_GNU_SOURCE", "-shared", "-fPIC"]
        subprocess.run(["cc", *flags, SOURCE / source, "-o", library], check=True)
        return library

    def run(self, ranks: int, *, traced: bool, counted: bool) -> Run:
        folder = Path(tempfile.mkdtemp(dir=self.scratch))
        preloads = [*self.tracer * traced, self.yielder, *[self.counter] * counted]
        rank = ["env", f"LD_PRELOAD={':'.join(map(str, preloads))}", "TLOG_DIR=trace"]
        rank.append(str(self.program))
        parts = ["-n", str(ranks), *rank]
        if counted and traced:
            strace = ["strace", "-f", "--seccomp-bpf", "-qq", "--trace=%file", "--signal=none"]
            parts = ["-n", "1", *strace, "-o", "first", *rank, ":", "-n", str(ranks - 2), *rank]
            parts += [":", "-n", "1", *strace, "-o", "last", *rank]
        launched = time.monotonic()
        command = ["timeout", "600", launcher("mpiexec"), *parts]
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)
        return Run(launched, [line.split() for line in done.stdout.splitlines()], folder)


def print_counts(bench: Bench, sizes: list[int]) -> None:
    print("| Ranks | Messages, mean | busiest | kB, mean | busiest | File operations | rank 0 |")
    print("|--:|--:|--:|--:|--:|--:|--:|")
    for ranks in sizes:
        plain, traced = (bench.run(ranks, traced=on, counted=True) for on in (False, True))
        cells = []
        for column, unit in ((0, 1), (1, 1000)):
            before, after = (
                [sent + received for sent, received in zip(*run.columns("traffic")[column::2])]
                for run in (plain, traced)
            )
            usual = statistics.mean(before)
            cells += [(statistics.mean(after) - usual) / unit, (max(after) - usual) / unit]
        cells += [traced.file_operations(log) for log in ("last", "first")]
        print(f"| {ranks} | " + " | ".join(f"{cell:,.0f}" for cell in cells) + " |", flush=True)


def print_times(bench: Bench, sizes: list[int], repeats: int) -> bool:
    """Returns whether the limits hold."""
    print("| Ranks | Start, untraced | traced | End, untraced | traced | Reference runs |")
    print("|--:|--:|--:|--:|--:|--:|")
    added = {}
    holds = True
    for ranks in sizes:
        rows = []
        for _ in range(repeats):
            plain, traced = (bench.run(ranks, traced=on, counted=False) for on in (False, True))
            times = plain.start_s(), traced.start_s(), plain.end_s(), traced.end_s()
            rows.append((*times, traced.references_s()))
        cells = [statistics.median(column) for column in zip(*rows)]
        print(f"| {ranks} | " + " | ".join(f"{cell:.2f} s" for cell in cells) + " |", flush=True)
        added[ranks] = cells[1] - cells[0] + cells[3] - cells[2]
        holds &= cells[4] <= REFERENCE_BUDGET_S
    for ranks in sizes:
        if 2 * ranks in added:
            growth = added[2 * ranks] / added[ranks]
            print(f"{2 * ranks} ranks add {growth:.1f} times what {ranks} add")
            holds &= growth <= MOST_GROWTH
    return holds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["counts", "times"])
    parser.add_argument("prefix", type=Path, help="an installed tlog")
    parser.add_argument("--ranks", type=int, nargs="+", help="the sizes of the jobs, from 3")
    parser.add_argument("--repeats", type=int, default=3, help="for the median of the times")
    parser.add_argument(
        "--pretend-hosts",
        action="store_true",
        help="tell tlog of a host for every four ranks, so that it plans and makes reference runs",
    )
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(options.prefix.resolve(), Path(scratch), options.pretend_hosts)
        if options.what == "times":
            return int(not print_times(bench, options.ranks or [128, 256], options.repeats))
        print_counts(bench, options.ranks or [16, 32, 64, 128, 256])
    return 0


if __name__ == "__main__":
    sys.exit(main())
