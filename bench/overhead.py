#!/usr/bin/env python3
"""Measures what tracing adds to an MPI call: the floor, EZTrace and tlog, in interleaved runs."""

from __future__ import annotations

import argparse
import json
import os
import re
import shutil
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

LOOPS = {
    "allreduce": "`MPI_Allreduce`",
    "mpif": "the same from Fortran, `mpif.h`",
    "module": "the same, `use mpi`",
    "f08": "the same, `use mpi_f08`",
    "iallreduce": "`Iallreduce`, `Wait`",
    "alltoallv": "`Alltoallv`",
    "sendrecv": "`Sendrecv`",
    "halo": "6 `Irecv`, 6 `Isend`, `Waitall`",
    "tags": "the same with 30,000 tags",
    "vector": "the same with a vector type",
    "sizes": "the same with 2,000 sizes",
    "scattered": "the same with those tags and sizes, in random order",
    "deep": "the same, 20 frames deeper",
    "large": "`Irecv`, `Send`, `Wait` of 64 KiB",
    "startall": "`Startall`, `Waitall` of 2 requests",
    "startall12": "the same of 12 requests",
    "put": "`Put`, `Win_flush`",
    "test": "failed `Test`",
    "testany": "failed `Testany` of 6",
    "testall": "failed `Testall` of 6",
    "iprobe": "failed `Iprobe`",
    "pingpong": "ping-pong on 2 ranks, one way",
}
FORTRAN = ("mpif", "module", "f08")
JOBS = ("allreduce", "iallreduce", "halo", "test", "pingpong")
TABLES = ["calls", "waitany", "instructions", "estimates", "jobs", "sizes"]
NOT_RUN = ["not run", ""]
# Under any other name it is a profiling library, whose PMPI calls tlog traces.
FLOOR_LIBRARY = "tlog-floor.so"
TIME_LIMIT_S = 300


@dataclass(frozen=True)
class Sample:
    traced_ns: float
    plain_ns: float
    floor_ns: float
    peak_kb: int
    calls: int
    timed_calls: int
    wall_s: float
    raw_bytes: int
    estimated_ns: float | None


@dataclass(frozen=True)
class Bench:
    tlog: Path
    scratch: Path
    tracers: list[str]
    rounds: int

    def command(
        self, tool: str, loop: str, calls: int, *inside: str, raw: bool = False
    ) -> list[str]:
        launcher = {
            "plain": [],
            "eztrace": ["eztrace", "-t", "mpich"],
            "tlog": [str(self.tlog), "run", *(["--keep-raw", "on"] if raw else [])],
        }[tool]
        ranks = "2" if loop == "pingpong" else "1"
        name = str(self.scratch / f"{loop}.so") if loop in FORTRAN else loop
        program = [str(self.scratch / "calls"), name, str(calls)]
        return [mpi_tool("mpiexec"), "-n", ranks, *launcher, *inside, *program]

    def run(
        self,
        tool: str,
        loop: str,
        calls: int,
        *,
        turns: bool = False,
        raw: bool = False,
        estimate: bool = False,
    ) -> Sample:
        command = self.command(tool, loop, calls, raw=raw)
        command += [str(self.scratch / FLOOR_LIBRARY)] if turns else []
        with tempfile.TemporaryDirectory(dir=self.scratch) as folder:
            start = time.perf_counter()
            done = subprocess.run(
                command,
                cwd=folder,
                capture_output=True,
                text=True,
                timeout=TIME_LIMIT_S,
                check=True,
            )
            wall_s = time.perf_counter() - start
            if tool != "plain" and not list(Path(folder).glob("*/*.otf2")):
                raise RuntimeError(f"{tool} wrote no archive: {done.stderr}")
            raw_bytes = sum(file.stat().st_size for file in Path(folder).glob("*/raw/*"))
            estimated_ns = self.estimate_for_a_call(Path(folder)) if estimate else None
        told = told_by(done.stdout)
        return Sample(**told, wall_s=wall_s, raw_bytes=raw_bytes, estimated_ns=estimated_ns)

    def estimate_for_a_call(self, folder: Path) -> float:
        anchor = next(folder.glob("*/*.otf2"))
        report = subprocess.check_output([self.tlog, "report", "--json", "--no-cache", anchor])
        tracer = json.loads(report)["tracer"]
        return float(1e9 * tracer["overhead_s"] / tracer["calls"])

    def instructions(self, tool: str, loop: str) -> float:
        """For each call, with those of MPI and without the kernel's."""
        counter = ["valgrind", "--tool=callgrind", "--toggle-collect=timed_block"]
        with tempfile.TemporaryDirectory(dir=self.scratch) as folder:
            done = subprocess.run(
                self.command(tool, loop, 40000, *counter),
                cwd=folder,
                env={**os.environ, "TLOG_SAMPLE": "off"},
                capture_output=True,
                text=True,
                timeout=TIME_LIMIT_S,
                check=True,
            )
        total = int(re.findall(r"Collected : (\d+)", done.stderr)[0])
        return total / int(told_by(done.stdout)["timed_calls"])

    def interleave(
        self, tools: list[str], loop: str, calls: int, *, turns: bool = False
    ) -> list[dict[str, Sample]]:
        calls //= 10 if loop == "pingpong" else 1
        return [
            {tool: self.run(tool, loop, calls, turns=turns) for tool in tools}
            for _ in range(self.rounds)
        ]


def told_by(output: str) -> Any:
    return json.loads(next(line for line in output.splitlines() if line.startswith("{")))


def mpi_tool(name: str) -> str:
    return os.environ.get(name.upper()) or shutil.which(f"{name}.mpich") or name


def compile_source(name: str, output: Path, *flags: str) -> None:
    source = Path(__file__).with_name(name)
    compiler = mpi_tool("mpicc" if source.suffix == ".c" else "mpifort")
    subprocess.run([compiler, "-O2", "-g", source, "-o", output, *flags], check=True)


def print_row(*cells: str) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


def print_heading(*cells: str) -> None:
    print()
    print_row(*cells)
    print("|---" * len(cells) + "|")


def ratio(ones: list[float], others: list[float]) -> str:
    ratios = [one / other for one, other in zip(ones, others)]
    return f"{median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"


def print_calls(bench: Bench, loops: list[str], calls: int) -> None:
    print_heading("Call", "Untraced", "Floor", "tlog", "× floor", "EZTrace", "× EZTrace")
    for loop in loops:
        tools = bench.tracers + ["plain"] * (loop in FORTRAN)
        rounds = bench.interleave(tools, loop, calls, turns=True)
        # In the untraced run, what a Fortran call takes more than one from C is its binding.
        own = [r["plain"].traced_ns - r["plain"].plain_ns if "plain" in r else 0 for r in rounds]
        added = {
            t: [r[t].traced_ns - r[t].plain_ns - binding for r, binding in zip(rounds, own)]
            for t in bench.tracers
        }
        floor = [r["tlog"].floor_ns - r["tlog"].plain_ns for r in rounds]
        cells = [f"{median(r['tlog'].plain_ns for r in rounds):.0f} ns", f"+{median(floor):.1f} ns"]
        cells += [f"+{median(added['tlog']):.1f} ns", ratio(added["tlog"], floor)]
        other = added.get("eztrace")
        cells += [f"+{median(other):.0f} ns", ratio(added["tlog"], other)] if other else NOT_RUN
        print_row(LOOPS[loop], *cells)


def print_waitany(bench: Bench) -> None:
    print_heading("Times as long", "tlog", "EZTrace")
    rounds = bench.interleave(bench.tracers, "waitany", 60000, turns=True)
    cells = [
        ratio([r[t].traced_ns for r in rounds], [r[t].plain_ns for r in rounds])
        for t in bench.tracers
    ]
    print_row("10,000 each of `Irecv`, `Send`, and `Waitany` on them all", *[*cells, *NOT_RUN][:2])


def print_instructions(bench: Bench, loops: list[str]) -> None:
    print_heading("Call", "Instructions of MPI", "of tlog")
    # A rank that spins for another has no fixed count.
    for loop in (one for one in loops if one != "pingpong"):
        plain = bench.instructions("plain", loop)
        print_row(LOOPS[loop], f"{plain:.0f}", f"{bench.instructions('tlog', loop) - plain:.0f}")


def print_estimates(bench: Bench, loops: list[str], calls: int) -> None:
    print_heading("Call", "tlog's estimate of its cost, over the measured one")
    for loop in (one for one in loops if one not in (*FORTRAN, "pingpong")):
        runs = [
            bench.run("tlog", loop, calls, turns=True, estimate=True) for _ in range(bench.rounds)
        ]
        added = [run.traced_ns - run.plain_ns for run in runs]
        print_row(LOOPS[loop], ratio([run.estimated_ns or 0 for run in runs], added))


def print_jobs(bench: Bench, loops: list[str], calls: int) -> None:
    print_heading("Whole job", "Untraced", "tlog", "EZTrace", "× EZTrace")
    for loop in loops:
        rounds = bench.interleave(["plain", *bench.tracers], loop, calls)
        added = {t: [r[t].wall_s - r["plain"].wall_s for r in rounds] for t in bench.tracers}
        cells = [
            f"{median(r['plain'].wall_s for r in rounds):.2f} s",
            f"+{median(added['tlog']):.2f} s",
        ]
        other = added.get("eztrace")
        cells += [f"+{median(other):.2f} s", ratio(added["tlog"], other)] if other else NOT_RUN
        print_row(LOOPS[loop], *cells)


def print_sizes(bench: Bench) -> None:
    print_heading("Size", "tlog", "EZTrace")
    for millions in (1, 10):
        peaks = [
            bench.run(t, "allreduce", millions * 10**6).peak_kb for t in ["plain", *bench.tracers]
        ]
        cells = [f"{(peak - peaks[0]) / 1000:.1f} MB" for peak in peaks[1:]]
        print_row(f"added memory after {millions} million calls", *[*cells, *NOT_RUN][:2])
    repeated = bench.run("tlog", "allreduce", 10**7, raw=True)
    print_row("raw log for a repeated call", f"{repeated.raw_bytes / repeated.calls:.2f} bytes", "")
    polls = bench.run("tlog", "test", 10**7, raw=True)
    print_row("raw log for 10 million failed polls", f"{polls.raw_bytes / 1000:.0f} kB", "")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", type=Path, help="where tlog is installed")
    parser.add_argument("--calls", type=int, default=10**7, help="a tenth of it for ping-pong")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--loops", nargs="+", choices=list(LOOPS), default=list(LOOPS))
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=TABLES)
    parser.add_argument("--no-eztrace", action="store_true")
    options = parser.parse_args()
    if not options.no_eztrace and not shutil.which("eztrace"):
        parser.error("EZTrace is missing: apt install eztrace, or pass --no-eztrace")
    tracers = ["tlog"] if options.no_eztrace else ["tlog", "eztrace"]

    with tempfile.TemporaryDirectory(prefix="bench-", dir=".") as folder:
        scratch = Path(folder).resolve()
        bench = Bench(options.prefix.resolve() / "bin" / "tlog", scratch, tracers, options.rounds)
        compile_source("calls.c", scratch / "calls", "-ldl", "-Wno-stringop-overflow")
        compile_source("floor.c", scratch / FLOOR_LIBRARY, "-shared", "-fPIC")
        for binding in set(FORTRAN) & set(options.loops):
            library = scratch / f"{binding}.so"
            compile_source("allreduce.F90", library, "-shared", "-fPIC", f"-D{binding.upper()}")
        if "calls" in options.tables:
            print_calls(bench, options.loops, options.calls)
        if "waitany" in options.tables:
            print_waitany(bench)
        if "instructions" in options.tables:
            print_instructions(bench, options.loops)
        if "estimates" in options.tables:
            print_estimates(bench, options.loops, options.calls)
        if "jobs" in options.tables:
            print_jobs(bench, [loop for loop in options.loops if loop in JOBS], options.calls)
        if "sizes" in options.tables:
            print_sizes(bench)


if __name__ == "__main__":
    main()
