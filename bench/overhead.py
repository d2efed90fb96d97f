#!/usr/bin/env python3
"""Measures what tracing adds to an MPI call: the floor, EZTrace and tlog, in interleaved runs."""

from __future__ import annotations

import argparse
import json
import os
import shutil
import statistics
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

LOOPS = {
    "allreduce": "`MPI_Allreduce`",
    "iallreduce": "`MPI_Iallreduce` + `MPI_Wait`, each",
    "test": "failed `MPI_Test`",
    "pingpong": "ping-pong on 2 ranks, one way",
}
TIME_LIMIT_S = 300


@dataclass(frozen=True)
class Sample:
    call_ns: float
    wall_s: float
    peak_mb: float
    calls: int
    raw_bytes: int


@dataclass(frozen=True)
class Bench:
    program: Path
    tlog: Path
    scratch: Path

    def run(self, tool: str, loop: str, calls: int, *tlog_flags: str) -> Sample:
        launcher = {
            "eztrace": ["eztrace", "-t", "mpich"],
            "floor": ["env", f"LD_PRELOAD={self.scratch / 'floor.so'}"],
            "tlog": [str(self.tlog), "run", *tlog_flags],
        }.get(tool, [])
        command = [mpi_tool("mpiexec"), "-n", "2" if loop == "pingpong" else "1", *launcher]
        command += [str(self.program), loop, str(calls)]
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
            if tool in ("eztrace", "tlog") and not list(Path(folder).glob("*/*.otf2")):
                raise RuntimeError(f"{tool} wrote no archive: {done.stderr}")
            raw_bytes = sum(file.stat().st_size for file in Path(folder).glob("*/raw/*"))
        told = json.loads(next(line for line in done.stdout.splitlines() if line.startswith("{")))
        return Sample(told["call_ns"], wall_s, told["peak_kb"] / 1024, told["calls"], raw_bytes)


def mpi_tool(name: str) -> str:
    return os.environ.get(name.upper()) or shutil.which(f"{name}.mpich") or name


def compile_c(name: str, output: Path, *flags: str) -> None:
    source = Path(__file__).with_name(name)
    subprocess.run([mpi_tool("mpicc"), "-O2", "-g", *flags, source, "-o", output], check=True)


def added(rounds: list[dict[str, Sample]], tool: str, figure: str) -> float:
    """The median of each round's difference, as the machine's speed changes between rounds."""
    differences = [getattr(r[tool], figure) - getattr(r["plain"], figure) for r in rounds]
    return float(statistics.median(differences))


def print_time_row(loop: str, rounds: list[dict[str, Sample]]) -> None:
    plain = statistics.median(r["plain"].call_ns for r in rounds)
    floor, tlog = added(rounds, "floor", "call_ns"), added(rounds, "tlog", "call_ns")
    wall = added(rounds, "tlog", "wall_s")
    cells = [f"{plain:.0f} ns", f"+{floor:.1f} ns", f"+{tlog:.1f} ns", f"{tlog / floor:.2f}"]
    if "eztrace" in rounds[0]:
        other, other_wall = added(rounds, "eztrace", "call_ns"), added(rounds, "eztrace", "wall_s")
        cells += [f"+{other:.0f} ns", f"{tlog / other:.2f}"]
        cells += [f"+{wall:.2f} s", f"+{other_wall:.2f} s", f"{wall / other_wall:.2f}"]
    else:
        cells += ["not run", "", f"+{wall:.2f} s", "not run", ""]
    print(f"| {LOOPS[loop]} | {' | '.join(cells)} |", flush=True)


def print_sizes(bench: Bench, tools: list[str]) -> None:
    print("\n| Size | tlog | EZTrace |\n|---|---|---|")
    for millions in (1, 10):
        runs = [{tool: bench.run(tool, "allreduce", millions * 10**6) for tool in tools}]
        cells = [
            f"{added(runs, tool, 'peak_mb'):.1f} MB" if tool in tools else "not run"
            for tool in ("tlog", "eztrace")
        ]
        print(f"| added memory after {millions} million calls | {' | '.join(cells)} |")
    repeated = bench.run("tlog", "allreduce", 10**7, "--keep-raw", "on")
    print(f"| raw log for a repeated call | {repeated.raw_bytes / repeated.calls:.2f} bytes | |")
    polls = bench.run("tlog", "test", 10**7, "--keep-raw", "on")
    print(f"| raw log for 10 million failed polls | {polls.raw_bytes / 1000:.0f} kB | |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", type=Path, help="where tlog is installed")
    parser.add_argument("--calls", type=int, default=10**7, help="a tenth of it for ping-pong")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--only", nargs="+", choices=[*LOOPS, "sizes"], default=[*LOOPS, "sizes"])
    parser.add_argument("--no-eztrace", action="store_true")
    options = parser.parse_args()
    tools = ["plain", "floor", "tlog"]
    if not options.no_eztrace:
        if not shutil.which("eztrace"):
            parser.error("EZTrace is missing: apt install eztrace, or pass --no-eztrace")
        tools.append("eztrace")

    with tempfile.TemporaryDirectory(prefix="bench-", dir=".") as folder:
        scratch = Path(folder).resolve()
        bench = Bench(scratch / "calls", options.prefix.resolve() / "bin" / "tlog", scratch)
        compile_c("calls.c", bench.program)
        compile_c("floor.c", scratch / "floor.so", "-shared", "-fPIC")
        print(
            "| Call | Untraced | Floor | tlog | × floor | EZTrace | × EZTrace "
            "| Job, tlog | Job, EZTrace | × EZTrace |\n" + "|---" * 10 + "|"
        )
        for loop in (loop for loop in LOOPS if loop in options.only):
            calls = options.calls // 10 if loop == "pingpong" else options.calls
            rounds = range(options.rounds)
            print_time_row(loop, [{t: bench.run(t, loop, calls) for t in tools} for _ in rounds])
        if "sizes" in options.only:
            print_sizes(bench, tools)


if __name__ == "__main__":
    main()
