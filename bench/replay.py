#!/usr/bin/env python3
"""Measures tlog replay: its speed, how near its predictions come, and the two routings."""

from __future__ import annotations

import argparse
import json
import os
import resource
import shutil
import subprocess
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Any

ROUTINGS = ["dimension-order", "cross-line"]
TIME_LIMIT_S = 600
Row = list[str]


def run(*command: object) -> str:
    words = [str(word) for word in command]
    return subprocess.run(
        words, check=True, capture_output=True, text=True, timeout=TIME_LIMIT_S
    ).stdout


def wall_s(*command: object) -> float:
    start = time.perf_counter()
    run(*command)
    return time.perf_counter() - start


def children_cpu_s() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


@dataclass(frozen=True)
class Bench:
    tlog: Path
    build: Path
    scratch: Path
    options: argparse.Namespace

    def replay(self, *arguments: object) -> Any:
        return json.loads(run(self.tlog, "replay", "--json", *arguments))

    def speed(self) -> list[Row]:
        changes = [[], ["--network", "ideal"], ["--balance"], ["--latency", "1us"]]
        rows = [["Trace", "`report`", *(f"`{' '.join(['replay', *c])}`" for c in changes)]]
        for pattern, ranks in (("halo", 64), ("allreduce", 1024), ("pingpong", 2)):
            trace = self.scratch / pattern
            run(self.build / "bench/generate_trace", pattern, ranks, self.options.events, trace)
            commands = [["report"], *(["replay", *change] for change in changes)]
            rounds = [
                [wall_s(self.tlog, *command, trace) for command in commands]
                for _ in range(self.options.rounds)
            ]
            ratios = (median(r[n] / r[0] for r in rounds) for n in range(1, len(commands)))
            report = f"{median(times[0] for times in rounds):.2f} s"
            rows.append([f"{pattern}, {ranks:,} ranks", report, *(f"{r:.2f} ×" for r in ratios)])
            shutil.rmtree(trace)
        return rows

    def mesh(self) -> list[Row]:
        rows = [["Routing", "Load", "Packet-hops", "CPU time", "Hops a second", "Against 0.04"]]
        loads = [0.004, 0.04, 0.4]
        for routing in ROUTINGS:
            times: dict[float, list[float]] = {load: [] for load in loads}
            commands = {
                load: ["--traffic", "random", "--routing", routing, "--clocks", 100_000]
                + ["--load", load, "--raised-load", load]
                for load in loads
            }
            for _ in range(self.options.rounds):
                for load in loads:
                    start = children_cpu_s()
                    run(self.tlog, "replay", *commands[load])
                    times[load].append(children_cpu_s() - start)
            for load in loads:
                hops, cpu_s = self.replay(*commands[load])["mesh"]["hops"], median(times[load])
                ratio = median(times[load][n] / base for n, base in enumerate(times[0.04]))
                cells = [f"{hops:,}", f"{1e3 * cpu_s:.0f} ms", f"{hops / cpu_s / 1e6:.1f} million"]
                rows.append([routing, str(load), *cells, f"{ratio:.2f} ×"])
        return rows

    def balance(self) -> list[Row]:
        mpiexec = os.environ.get("MPIEXEC") or shutil.which("mpiexec.mpich") or "mpiexec"
        rounds = []
        for number in range(self.options.rounds):
            traces = [self.scratch / f"{name}{number}" for name in ("unbalanced", "blocking")]
            for trace, variant in zip(traces, ("unbalanced", "blocking"), strict=True):
                jacobi = [self.build / "examples/jacobi", "--variant", variant]
                run(mpiexec, "-n", 2, self.tlog, "run", "--dir", trace, *jacobi)
            before, real = self.replay("--balance", traces[0]), self.replay(traces[1])
            rounds.append((before["runtime_s"], before["predicted_s"], real["runtime_s"]))
        rows = [["Round", "Unbalanced", "Predicted", "Real balanced run", "Error"]]
        for number, times in enumerate(rounds, 1):
            error = f"{100 * (times[1] / times[2] - 1):+.1f} %"
            rows.append([str(number), *(f"{value:.3f} s" for value in times), error])
        middle = median(predicted / real - 1 for _, predicted, real in rounds)
        return [*rows, ["median", "", "", "", f"{100 * middle:+.1f} %"]]

    def routings(self) -> list[Row]:
        cases: dict[str, list[object]] = {p: ["--traffic", p] for p in ("random", "cg", "mg")}
        if self.options.trace:
            cases["trace"] = ["--size", "8x8", self.options.trace]
        rows = [["Traffic", "Network", "Routing", "Last packet", "Mean latency", "Busiest link"]]
        for name, arguments in cases.items():
            for network in ("mesh", "torus"):
                for routing in ROUTINGS:
                    words = ["--network", network, "--routing", routing, *arguments]
                    if self.options.pictures and network == "mesh":
                        words += ["--svg", self.options.pictures / f"{name}-{routing}.svg"]
                    mesh = self.replay(*words)["mesh"]
                    cells = [f"{mesh['finish_clock']:,}", f"{mesh['mean_latency_clocks']:,.0f}"]
                    rows.append(
                        [name, network, routing, *cells, f"{100 * mesh['highest_load']:.0f} %"]
                    )
        return rows


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=["speed", "mesh", "balance", "routings"])
    parser.add_argument("--tlog", type=Path, default=shutil.which("tlog"), help="an installed tlog")
    parser.add_argument("--build", type=Path, default="build", help="after `make check`")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--events", type=int, default=10_000_000, help="of a trace, for speed")
    parser.add_argument("--trace", type=Path, help="one of 64 ranks, for routings")
    parser.add_argument("--pictures", type=Path, help="a folder for the pictures of routings")
    options = parser.parse_args()
    if not options.tlog:
        parser.error("tlog is not on the PATH; name it with --tlog")
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(options.tlog.resolve(), options.build.resolve(), Path(scratch), options)
        header, *rows = getattr(bench, options.table)()
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(row) + " |")


if __name__ == "__main__":
    main()
