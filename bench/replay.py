#!/usr/bin/env python3
"""Measures tlog replay: its speed, how near its predictions come, and the two routings."""

from __future__ import annotations

import argparse
import json
import os
import re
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
EXAMPLES = [
    *(["jacobi", "--variant", v] for v in ("blocking", "overlapped", "temporal", "unbalanced")),
    ["reductions"],
    ["fft"],
    ["offload"],
]
GAINS = ["Program", "Change", "Predicted gain", "Real gain", "Computing, after / before"]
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

    def record(self, name: str, example: str, *words: object) -> Path:
        return self.trace(name, self.build / "examples" / example, *words)

    def trace(self, name: str, *command: object) -> Path:
        mpiexec = os.environ.get("MPIEXEC") or shutil.which("mpiexec.mpich") or "mpiexec"
        trace = self.scratch / name
        launch = [mpiexec, "--bind-to", "core", "-n", 2]
        run(*launch, self.tlog, "run", "--dir", trace, *command)
        return trace

    def speed(self) -> list[Row]:
        os.environ["TLOG_CACHE"] = "off"
        changes = [[], ["--network", "ideal"], ["--balance"], ["--latency", "1us"]]
        commands = [["report"], *(["replay", *c] for c in changes), ["report", "--predict"]]
        rows = [["Trace", *(f"`{' '.join(command)}`" for command in commands)]]
        for trace in self.options.traces:
            rounds = [
                [wall_s(self.tlog, *command, trace) for command in commands]
                for _ in range(self.options.rounds)
            ]
            ratios = (median(r[n] / r[0] for r in rounds) for n in range(1, len(commands)))
            report = f"{median(times[0] for times in rounds):.2f} s"
            rows.append([trace.name, report, *(f"{ratio:.2f} ×" for ratio in ratios)])
        return rows

    def mesh(self) -> list[Row]:
        rows = [["Routing", "Load", "Packet-hops", "CPU time", "Hops a second", "Time, of 0.04"]]
        loads = [0.004, 0.04, 0.4]
        for routing in ROUTINGS:
            times: dict[float, list[float]] = {load: [] for load in loads}
            hops = {}
            for _ in range(self.options.rounds):
                for load in loads:
                    start = children_cpu_s()
                    text = run(
                        *(self.tlog, "replay", "--traffic", "random", "--routing", routing),
                        *("--clocks", 400_000, "--load", load, "--raised-load", load),
                    )
                    times[load].append(children_cpu_s() - start)
                    hops[load] = int(re.findall(r"([\d,]+) hops", text)[0].replace(",", ""))
            for load in loads:
                cpu_s = median(times[load])
                ratio = median(times[load][n] / base for n, base in enumerate(times[0.04]))
                rate = f"{hops[load] / cpu_s / 1e6:.1f} million"
                cells = [f"{hops[load]:,}", f"{1e3 * cpu_s:.0f} ms", rate, f"{ratio:.2f} ×"]
                rows.append([routing, str(load), *cells])
        return rows

    def unchanged(self) -> list[Row]:
        traces = {
            " ".join(words): self.record(str(number), *words)
            for number, words in enumerate(EXAMPLES)
        }
        traces.update({trace.name: trace for trace in self.options.traces})
        rows = [["Program", "Run time", "`baseline_error`", "`model_error`"]]
        for name, trace in traces.items():
            result = self.replay("--latency", "1us", trace)
            if not result["complete"]:
                raise SystemExit(f"{name}: {result['stop_reason']}")
            errors = (result["baseline_error"], result["model_error"])
            cells = ("unknown" if e is None else f"{100 * e:.1f} %" for e in errors)
            rows.append([f"`{name}`", f"{result['runtime_s']:.3f} s", *cells])
        return rows

    def cures(self) -> list[Row]:
        """Predicts a cure from the faulty program's trace, and then runs the cured program."""

        def balanced(trace: Path) -> float:
            return float(self.replay("--balance", trace)["predicted_s"])

        def merged(trace: Path) -> float:
            report = json.loads(run(self.tlog, "report", "--predict", "--json", trace))
            finding = next(f for f in report["findings"] if f["kind"] == "mergeable_collectives")
            return float(report["runtime_s"] - finding["predicted_gain_s"])

        cases = [
            ("jacobi", ["--variant", "unbalanced"], ["--variant", "blocking"], balanced),
            ("reductions", ["100000"], ["--merged", "100000"], merged),
        ]
        rows = [["Program", "Before", "Predicted", "Real", "Median error", "Range", "Within 10 %"]]
        for example, faulty, cured, predict in cases:
            rounds = []
            for number in range(self.options.rounds):
                before = self.record(f"{example}-before{number}", example, *faulty)
                after = self.record(f"{example}-after{number}", example, *cured)
                before_s, after_s = (self.replay(t)["runtime_s"] for t in (before, after))
                rounds.append((before_s, predict(before), after_s))
            errors = [100 * (predicted / real - 1) for _, predicted, real in rounds]
            times = [f"{1e3 * median(r[n] for r in rounds):.0f} ms" for n in range(3)]
            spread = f"{min(errors):+.1f} to {max(errors):+.1f} %"
            near = f"{sum(abs(error) <= 10 for error in errors)} of {len(errors)}"
            rows.append([f"`{example}`", *times, f"{median(errors):+.1f} %", spread, near])
        return rows

    def gains(self, label: str, pairs: list[tuple[Path, Path]], *change: object) -> Row:
        """The gain that is predicted from each first trace, and that of the second."""

        def computing_s(trace: Path) -> float:
            report = json.loads(run(self.tlog, "report", "--json", trace))
            return float(sum(rank["compute_s"] for rank in report["ranks"]))

        def spread(shares: list[float]) -> str:
            percents = sorted(100 * share for share in shares)
            return f"{median(percents):.0f} % ({percents[0]:.0f} to {percents[-1]:.0f})"

        predicted, real, computing = [], [], []
        for before, after in pairs:
            result = self.replay(*change, before)
            predicted.append(result["gain_s"] / result["runtime_s"])
            real.append(1 - self.replay(after)["runtime_s"] / result["runtime_s"])
            computing.append(computing_s(after) / computing_s(before))
        option = " ".join(map(str, change))
        return [label, f"`{option}`", spread(predicted), spread(real), spread(computing)]

    def functions(self) -> list[Row]:
        """Predicts a change to one function, and then makes it."""
        program = self.scratch / "reactor"
        mpicc = os.environ.get("MPICC") or shutil.which("mpicc.mpich") or "mpicc"
        run(mpicc, "-g", "-O2", Path(__file__).parent / "programs/reactor.c", "-o", program)
        changes = {
            "even-chemistry": ["--balance-function", "chemistry"],
            "fast-chemistry": ["--faster-function", "chemistry=2"],
            "fast-diffuse": ["--faster-function", "diffuse=2"],
        }
        rounds = [
            {
                name: self.trace(f"{name}{number}", program, 1000, name)
                for name in ["as-is", *changes]
            }
            for number in range(self.options.rounds)
        ]
        return [GAINS] + [
            self.gains("`reactor`", [(traces["as-is"], traces[name]) for traces in rounds], *change)
            for name, change in changes.items()
        ]

    def lammps(self) -> list[Row]:
        """LAMMPS's example of load balancing, without its `fix balance` and with it."""
        balanced = self.options.lammps_input
        text = re.sub(r"(?m)^fix\s+10 .*$| f_10\S*", "", balanced.read_text())
        unbalanced = self.scratch / "in.unbalanced"
        unbalanced.write_text(text)

        def trace(script: Path, number: int) -> Path:
            return self.trace(f"{script.name}{number}", "lmp", "-log", "none", "-in", script)

        pairs = [(trace(unbalanced, n), trace(balanced, n)) for n in range(self.options.rounds)]
        # To balance a part must not gain more than to balance all.
        changes = [["--balance"], ["--balance-function", "PairLJCut::compute"]]
        return [GAINS, *(self.gains("LAMMPS", pairs, *change) for change in changes)]

    def routings(self) -> list[Row]:
        cases: dict[str, list[object]] = {p: ["--traffic", p] for p in ("random", "cg", "mg")}
        # With more ranks than cores the recorded computing is mostly time without a core.
        for trace in self.options.traces:
            cases[trace.name] = [
                "--size",
                "8x8",
                "--clock",
                "1us",
                "--faster-rank",
                "0-63=1e9",
                trace,
            ]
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
    tables = ["speed", "mesh", "unchanged", "cures", "functions", "lammps", "routings"]
    parser.add_argument("table", choices=tables)
    parser.add_argument("traces", type=Path, nargs="*", help="of 64 ranks, for routings")
    parser.add_argument("--tlog", type=Path, default=shutil.which("tlog"), help="an installed tlog")
    parser.add_argument("--build", type=Path, default="build/default", help="with the examples")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--pictures", type=Path, help="a folder for the pictures of routings")
    parser.add_argument(
        "--lammps-input", type=Path, default="/usr/share/lammps/examples/balance/in.balance"
    )
    options = parser.parse_intermixed_args()
    if not options.tlog:
        parser.error("tlog is not on the PATH; name it with --tlog")
    if options.table == "speed" and not options.traces:
        parser.error("speed needs traces; bench/generate_trace writes large ones")
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(options.tlog.resolve(), options.build.resolve(), Path(scratch), options)
        header, *rows = getattr(bench, options.table)()
    for row in (header, ["---"] * len(header), *rows):
        print("| " + " | ".join(row) + " |")


if __name__ == "__main__":
    main()
