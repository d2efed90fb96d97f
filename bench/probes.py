#!/usr/bin/env python3
"""Holds `tlog bench` against independent figures: the tracer's hidden fraction, and NetPIPE.

It needs two idle cores, MPICH and NPmpich2. The exit status is 1 if a median misses its bound.
"""

import argparse
import json
import shlex
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from overhead import mpi_tool

HIDDEN_BOUNDS = (-25, 15)  # points from the benchmark's own figure
MODEL_BOUNDS = (-25, 25)  # percent from NetPIPE
MEDIAN_BYTES = 3072  # of the sizes that `tlog bench network` measures


def output_of(*command: object) -> str:
    words = ["timeout", "60", *map(str, command)]
    done = subprocess.run(words, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        sys.exit(f"{' '.join(words)} failed:\n{done.stderr}")
    return done.stdout


def tlog_json(tlog: Path, *arguments: object) -> Any:
    return json.loads(output_of(tlog, *arguments, "--json"))


def hidden_gap(tlog: Path, collective: str, progress: str, scratch: Path) -> float:
    options = ["--collective", collective, "--progress", progress, "--ranks-per-node", 2]
    result = tlog_json(tlog, "bench", "overlap", *options, "--sleep", 5, "--trace", scratch)
    own = 100 * float(result["comparisons"][0]["cases"][0]["osu_overlap"])
    (trace,) = scratch.iterdir()
    row = max(tlog_json(tlog, "report", trace)["overlap"], key=lambda one: one["window_s"])
    traced = 100 * float(row["hidden_fraction"])
    print(f"  benchmark {own:3.0f} %, trace {traced:3.0f} % (reference: {row['reference_source']})")
    return traced - own


def build_probe_library(scratch: Path) -> Path:
    source = Path(__file__).resolve().parents[1]
    mpicc = [mpi_tool("mpicc"), "-O2", "-fPIC", "-fopenmp", f"-I{source}"]
    names = [
        "-Dprobe_network=probe_main",
        "-DMPI_Init_thread=probe_init",
        "-DMPI_Finalize=PMPI_Finalize",
    ]
    objects = [scratch / "network.o", scratch / "probe.o"]
    for one in objects:
        output_of(*mpicc, *names, "-c", source / "probes" / f"{one.stem}.c", "-o", one)
    library = scratch / "probe.so"
    hook = source / "bench" / "after_netpipe.c"
    output_of(*mpicc, "-shared", "-Wl,-Bsymbolic", hook, *objects, "-o", library)
    return library


def model_error(tlog: Path, probe_library: Path, scratch: Path) -> float:
    """Runs NetPIPE in place of the probe, and the probe at its end."""
    table, launcher = scratch / "netpipe.txt", scratch / "launcher"
    preload = f"LD_PRELOAD={probe_library}"
    netpipe = ["NPmpich2", "-l", MEDIAN_BYTES, "-u", MEDIAN_BYTES, "-p", 0, "-o", table]
    job = shlex.join(map(str, [mpi_tool("mpiexec"), "-n", 2, "env", preload, *netpipe]))
    launcher.write_text(f'shift $(($# - 3)); PROBE_1="$1" PROBE_2="$2" PROBE_3="$3" exec {job}\n')
    command = f"sh {shlex.quote(str(launcher))} {{ranks}}"
    network = tlog_json(tlog, "bench", "network", "--launcher", command)["ping_pong"]
    size = statistics.median_low(one["bytes"] for one in network["measurements"])
    netpipe_size, _, netpipe_s = map(float, table.read_text().split()[:3])
    if netpipe_size != size:
        sys.exit(f"NetPIPE measured {netpipe_size} bytes, and the median size is {size}")
    line = [one for one in network["ranges"] if one["from_bytes"] <= size][-1]
    model_s = float(line["latency_s"] + size / line["bandwidth_bytes_per_s"])
    print(f"  {size} bytes: model {1e6 * model_s:.3f} us, NetPIPE {1e6 * netpipe_s:.3f} us")
    return 100 * (model_s / netpipe_s - 1)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", type=Path, help="where tlog is installed")
    parser.add_argument("--runs", type=int, default=7, help="of each traced case; 0 skips them")
    parser.add_argument("--pairs", type=int, default=21, help="of the model and NetPIPE")
    arguments = parser.parse_args()
    tlog = arguments.prefix / "bin" / "tlog"

    def check(
        title: str, bounds: tuple[int, int], runs: int, gap_in: Callable[[Path], float]
    ) -> bool:
        print(title)
        gaps = []
        for _ in range(runs):
            with tempfile.TemporaryDirectory() as folder:
                gaps.append(gap_in(Path(folder)))
        median = statistics.median(gaps)
        holds = bounds[0] <= median <= bounds[1]
        print(f"  median {median:+.0f} ({min(gaps):+.0f} to {max(gaps):+.0f}):", end=" ")
        print("within" if holds else "OUTSIDE", f"{bounds[0]:+} to {bounds[1]:+};", end=" ")
        inside = sum(bounds[0] <= gap <= bounds[1] for gap in gaps)
        print(f"{inside} of {len(gaps)} runs are within", flush=True)
        return holds

    results = [
        check(
            f"{name}, progress {progress}, in points",
            HIDDEN_BOUNDS,
            arguments.runs,
            partial(hidden_gap, tlog, name, progress),
        )
        for name in ("alltoall", "allreduce", "exchange")
        for progress in ("none", "library")
        if arguments.runs > 0
    ]
    with tempfile.TemporaryDirectory() as folder:
        error_in = partial(model_error, tlog, build_probe_library(Path(folder)))
        title = "The model against NetPIPE, in percent"
        results.append(check(title, MODEL_BOUNDS, arguments.pairs, error_in))
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
