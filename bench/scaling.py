#!/usr/bin/env python3
"""Sets what `tlog scaling` says beside the truth: LAMMPS's own timers on 1 and 2 ranks, and the
laws of the planted programs of tests/scaling on 1 to 8.

Needs a tlog that is built for Open MPI and MPICH, and the packages lammps and lammps-examples.
"""

from __future__ import annotations

import argparse
import json
import math
import os
import re
import subprocess
import tempfile
from collections.abc import Callable
from pathlib import Path
from statistics import mean
from typing import Any

from overhead import TIME_LIMIT_S, print_heading, print_row

TESTS = Path(__file__).resolve().parents[1] / "tests"
EXAMPLE = Path("/usr/share/lammps/examples/balance/in.balance")
LAWS: dict[str, Callable[[int], float]] = {
    "serial": lambda ranks: 0.1 + 0.2 / ranks,
    "collective": lambda ranks: 0.24 / ranks + 0.05 * math.log2(ranks),
}


def output_of(folder: Path, *command: object) -> str:
    return subprocess.check_output(
        list(map(str, command)),
        cwd=folder,
        env={**os.environ, "OMP_NUM_THREADS": "1"},
        text=True,
        timeout=TIME_LIMIT_S,
    )


def study(folder: Path, tlog: Path, name: str) -> Any:
    return json.loads(output_of(folder, tlog, "scaling", "--json", *folder.glob(f"{name}-*")))


def print_lammps(folder: Path, tlog: Path, rounds: int) -> None:
    """Without its balancing, the example's atoms crowd on one rank."""
    script = re.sub(r"(?m)^(fix.* balance|thermo_style|#).*", "", EXAMPLE.read_text())
    (folder / "in.uneven").write_text(re.sub(r"(?m)^run.*", "run 30000", script))
    logs: dict[int, list[str]] = {1: [], 2: []}
    for number in range(rounds):
        for ranks, texts in logs.items():
            launch = ["mpiexec.openmpi", "-n", ranks, tlog, "run", "--dir", f"lmp-{ranks}-{number}"]
            texts.append(output_of(folder, *launch, "lmp", "-in", "in.uneven", "-log", "none"))

    def timer(ranks: int, pattern: str) -> float:
        return mean(float(re.findall(pattern, text)[0]) for text in logs[ranks])

    def section(ranks: int, name: str) -> float:
        return timer(ranks, name + r" +\|[^|]+\| (\S+)")

    result = study(folder, tlog, "lmp")
    one, two = result["runs"]
    loop = [timer(ranks, r"Loop time of (\S+)") for ranks in logs]
    print_heading("LAMMPS", "Its timers", "tlog")
    print_row("run time on 1 rank", f"{loop[0]:.3f} s", f"{one['runtime_s']:.3f} s")
    print_row("run time on 2 ranks", f"{loop[1]:.3f} s", f"{two['runtime_s']:.3f} s")
    print_row("speed-up", f"{loop[0] / loop[1]:.2f}", f"{two['speedup']:.2f}")
    # Its waiting counts as Comm, or as Other in the reduction that decides on new neighbour lists.
    computing = [
        sum(section(ranks, name) for name in ("Pair", "Neigh", "Modify")) for ranks in logs
    ]
    waiting = loop[1] - computing[1] - (loop[0] - computing[0]) / 2
    more = computing[1] - computing[0] / 2
    lost = two["loss_s"] - two["computing_s"]
    print_row("lost in Pair, Neigh and Modify", f"{more:+.3f} s", f"{two['computing_s']:+.3f} s")
    print_row("lost in all else", f"{waiting:+.3f} s", f"{lost:+.3f} s")
    print(f"\n{result['cause_text']}")


def print_planted(folder: Path, tlog: Path) -> None:
    prefix = tlog.parents[1]
    link = [f"-I{prefix}/include", f"-L{prefix}/lib", f"-Wl,-rpath,{prefix}/lib", "-ltlog"]
    output_of(folder, "mpicc.mpich", "-g", "-fopenmp", TESTS / "scaling/planted.c", *link)
    output_of(folder, "cc", "-shared", "-fPIC", TESTS / "yield_when_idle.c", "-o", "yield.so")
    print_heading("Planted", "Cause", "Speed-ups on 2, 4 and 8 ranks", "By its law")
    for mode, law in LAWS.items():
        for ranks in (1, 2, 4, 8):
            launch = ["mpiexec.mpich", "-n", ranks, "env", f"LD_PRELOAD={folder}/yield.so"]
            output_of(folder, *launch, tlog, "run", "--dir", f"{mode}-{ranks}", "./a.out", mode)
        result = study(folder, tlog, mode)
        runs = result["runs"][1:]
        print_row(
            mode,
            str(result["cause"]),
            ", ".join(f"{run['speedup']:.2f}" for run in runs),
            ", ".join(f"{law(1) / law(run['ranks']):.2f}" for run in runs),
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", type=Path, help="where tlog is installed")
    parser.add_argument("--rounds", type=int, default=5)
    options = parser.parse_args()
    tlog = options.prefix.resolve() / "bin" / "tlog"
    with tempfile.TemporaryDirectory(prefix="bench-", dir=".") as name:
        print_lammps(Path(name).resolve(), tlog, options.rounds)
        print_planted(Path(name).resolve(), tlog)


if __name__ == "__main__":
    main()
