#!/usr/bin/env python3
"""Measures tlogview's first frame against tlog report, and its frames against a small trace's."""

from __future__ import annotations

import argparse
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

# Ranks, and millions of events. The first is the one that the others are compared with.
FRAME_TRACES = [(64, 1), (64, 100), (4096, 1), (4096, 10)]


def generate(build: Path, folder: Path, pattern: str, ranks: int, millions: int) -> Path:
    trace = folder / f"{pattern}-{ranks}-{millions}M"
    if not trace.exists():
        command = [str(build / "bench/generate_trace"), pattern, str(ranks), f"{millions}000000"]
        subprocess.run([*command, str(trace)], check=True, stdout=subprocess.DEVNULL)
    return trace


def seconds(command: list[str]) -> float:
    start = time.perf_counter()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start


def first_frame(build: Path, trace: Path, repeats: int) -> None:
    report = [str(build / "cli/tlog"), "report", str(trace)]
    viewer = [str(build / "bench/viewer_frames"), "first", str(trace)]
    pairs = [(seconds(report), seconds(viewer)) for _ in range(repeats)]
    cells = [f"{statistics.median(pair[tool] for pair in pairs):.2f} s" for tool in (0, 1)]
    cells.append(f"{statistics.median(b / a for a, b in pairs):.2f}")
    print(f"| {trace.name} | {' | '.join(cells)} |", flush=True)


def frames(build: Path, traces: list[Path], mode: str) -> None:
    command = [str(build / "bench/viewer_frames"), mode, *map(str, traces)]
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout
    rows = [[float(word) for word in line.split()] for line in output.splitlines()]
    print("| Trace | Median frame | Slowest zoom | Worst ratio at one zoom |\n|---|---|---|---|")
    for column, trace in enumerate(traces, 1):
        times = [row[column] for row in rows]
        ratio, zoom = max((row[column] / row[1], row[0]) for row in rows)
        figures = f"{statistics.median(times):.1f} ms | {max(times):.1f} ms"
        print(f"| {trace.name} | {figures} | {ratio:.2f} at {zoom:.0f} x |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a build folder, after `make programs`")
    parser.add_argument("--traces", type=Path, help="keep the generated traces (2 GB) here")
    parser.add_argument("--pattern", default="halo", help="of bench/generate_trace")
    parser.add_argument(
        "--layers",
        nargs="+",
        choices=["frames", "search", "flames", "alone"],
        default=["frames"],
        help="see viewer_frames.cpp; the pattern `stacks` has samples for the last two",
    )
    parser.add_argument("--repeats", type=int, default=7)
    parser.add_argument("--only", choices=["first", "frames"])
    options = parser.parse_args()
    os.environ["TLOG_CACHE"] = "off"
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.traces or Path(scratch)

        def trace(ranks: int, millions: int) -> Path:
            return generate(options.build, folder, options.pattern, ranks, millions)

        if options.only != "frames":
            print("| Trace | Report | First frame | Ratio |")
            print("|---" * 4 + "|")
            first_frame(options.build, trace(64, 10), options.repeats)
            first_frame(options.build, trace(4096, 10), options.repeats)
            first_frame(options.build, trace(64, 100), min(options.repeats, 3))
            print()
        if options.only != "first":
            for mode in options.layers:
                print(mode)
                frames(options.build, [trace(*size) for size in FRAME_TRACES], mode)


if __name__ == "__main__":
    main()
