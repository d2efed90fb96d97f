#!/usr/bin/env python3
"""Traces Debian's LAMMPS, hpcc and Quantum ESPRESSO, and a PETSc program, on two ranks.

Gives what tracing adds to each one's own timer, in interleaved runs, and checks that the results
stay the same, that calls take the fast path, and that their paths are those that libunwind finds.
Needs a tlog that is built for Open MPI, and the packages lammps, lammps-examples, hpcc,
quantum-espresso, quantum-espresso-data and libpetsc-real-dev.
"""

from __future__ import annotations

import argparse
import json
import os
import re
import shutil
import subprocess
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import median

from overhead import TIME_LIMIT_S, print_heading, print_row, ratio

LEAST_FAST_SHARE = 0.99
SILICON = """&control calculation='scf', pseudo_dir='/usr/share/espresso/pseudo', disk_io='none' /
&system ibrav=2, celldm(1)=10.2, nat=2, ntyp=1, ecutwfc=30 /
&electrons conv_thr=1e-10 /
ATOMIC_SPECIES
Si 28.086 Si.pz-vbc.UPF
ATOMIC_POSITIONS alat
Si 0 0 0
Si 0.25 0.25 0.25
K_POINTS automatic
4 4 4 1 1 1
"""


@dataclass(frozen=True)
class Program:
    """The patterns are for its output: the lines that must stay the same, and its own timers."""

    command: str
    results: str
    timers: dict[str, str]
    site: str = ""  # a pattern for the text report


PROGRAMS = {
    "lammps": Program(
        "lmp -in /usr/share/lammps/examples/balance/in.balance -log none",
        r"^ +\d+ +[-\d. e]+$",
        {"LAMMPS, `in.balance`": r"Loop time of (\S+)"},
    ),
    "hpcc": Program(
        "hpcc",
        r"^(?:Success|HPL_[RXAB]norm\w+|PTRANS_residual|MPIRandomAccess_Errors|MPIFFT_maxErr)=.*",
        {"hpcc, HPL": r"HPL_time=(\S+)", "hpcc, RandomAccess": r"MPIRandomAccess_time=(\S+)"},
    ),
    "espresso": Program(
        "pw.x -in silicon.in",
        r"total energy += .*",
        {"Quantum ESPRESSO, silicon": r"electrons +:.* ([\d.]+)s WALL"},
    ),
    "petsc": Program(
        "./heat -steps 100 -log_view",
        r"\A.*",
        {"PETSc, `heat.c`": r"Time \(sec\): +(\S+)"},
        r"heat\.c:\d+ › KSPSolve",
    ),
}
# A summary fills its tables once, which would outweigh the calls of a short run.
LONGER = {"lammps": "lmp -in in.longer -log none", "petsc": "./heat -steps 5000", "hpcc": "hpcc"}


def prepare(folder: Path) -> None:
    (folder / "silicon.in").write_text(SILICON)
    script = "include /usr/share/lammps/examples/balance/in.balance\nrun 90000\n"
    (folder / "in.longer").write_text(script)
    example = Path("/usr/share/doc/hpcc/examples/_hpccinf.txt").read_text()
    (folder / "hpccinf.txt").write_text(re.sub(r"2( +Ps)", r"1\1", example))
    petsc = subprocess.check_output(["pkg-config", "--cflags", "--libs", "PETSc"], text=True)
    source = Path(__file__).resolve().parent / "programs/heat.c"
    command = ["mpicc.openmpi", "-g", "-O2", str(source), "-o", "heat", *petsc.split(), "-lm"]
    subprocess.run(command, cwd=folder, check=True)


def run(folder: Path, program: Program, tlog: Path | None = None, **settings: str) -> str:
    """Returns all that it has written. The trace, if any, is in `folder`/trace."""
    written = folder / "hpccoutf.txt"
    written.write_text("")
    launcher = [str(tlog), "run", "--dir", "trace"] if tlog else []
    if tlog:
        shutil.rmtree(folder / "trace", ignore_errors=True)
    done = subprocess.run(
        ["mpiexec.openmpi", "-n", "2", *launcher, *program.command.split()],
        cwd=folder,
        env={**os.environ, "OMP_NUM_THREADS": "1", **settings},
        capture_output=True,
        text=True,
        timeout=TIME_LIMIT_S,
        check=True,
    )
    return done.stdout + written.read_text() + done.stderr


def print_overhead(folder: Path, program: Program, tlog: Path, rounds: int) -> None:
    pairs = [(run(folder, program), run(folder, program, tlog)) for _ in range(rounds)]
    results = {tuple(re.findall(program.results, text, re.M)) for pair in pairs for text in pair}
    if len(results) > 1 or results == {()}:
        raise RuntimeError(f"the results of {program.command} differ, or are missing: {results}")
    for name, pattern in program.timers.items():
        times = [[float(re.findall(pattern, text)[0]) for text in pair] for pair in pairs]
        added = [100 * (traced / plain - 1) for plain, traced in times]
        spread = f"{median(added):+.1f} % ({min(added):+.0f} to {max(added):+.0f})"
        print_row(name, f"{median(plain for plain, _ in times):.2f} s", spread)


def print_summary_cost(folder: Path, program: Program, tlog: Path, rounds: int) -> None:
    """By the tracer's own account, which times each flush: a program's timer is too noisy."""
    costs: dict[str, list[float]] = {"trace": [], "summary": []}
    for _ in range(rounds):
        for mode, added_ns in costs.items():
            run(folder, program, tlog, TLOG_MODE=mode)
            report = subprocess.check_output([tlog, "report", "--json", folder / "trace"])
            cost = json.loads(report)["tracer"]
            added_ns.append(1e9 * cost["overhead_s"] / cost["calls"])
    medians = (f"{median(added_ns):.0f} ns" for added_ns in costs.values())
    print_row(
        next(iter(program.timers)).split(",")[0], *medians, ratio(costs["summary"], costs["trace"])
    )


def check_calls(folder: Path, program: Program, tlog: Path) -> bool:
    run(folder, program, tlog)
    text = subprocess.check_output([tlog, "report", folder / "trace"], text=True)
    report = json.loads(subprocess.check_output([tlog, "report", "--json", folder / "trace"]))
    cost, runtime = report["tracer"], report["runtime_s"]
    estimate = max(rank["overhead_s"] for rank in report["ranks"]) / runtime
    checks = re.findall(
        r"paths of (\d+) calls: (\d+) differ", run(folder, program, tlog, TLOG_CHECK_PATHS="on")
    )
    checked, differing = (sum(int(check[index]) for check in checks) for index in (0, 1))
    print_row(
        next(iter(program.timers)).split(",")[0],
        f"{cost['calls']:,}",
        f"{100 * cost['fast_path_share']:.2f} %",
        f"{100 * estimate:.1f} %",
        f"{differing} of {checked:,}",
    )
    return (
        cost["fast_path_share"] >= LEAST_FAST_SHARE
        and differing == 0 < checked
        and re.search(program.site, text) is not None
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", type=Path, help="where tlog is installed")
    parser.add_argument("--rounds", type=int, default=9)
    parser.add_argument("--programs", nargs="+", choices=list(PROGRAMS), default=list(PROGRAMS))
    parser.add_argument("--summary", action="store_true", help="compare the two modes instead")
    options = parser.parse_args()
    tlog = options.prefix.resolve() / "bin" / "tlog"
    failed = []
    with tempfile.TemporaryDirectory(prefix="bench-", dir=".") as name:
        folder = Path(name).resolve()
        prepare(folder)
        if options.summary:
            print_heading("Program", "A call in a trace", "in a summary", "Ratio")
            for chosen in filter(LONGER.get, options.programs):
                longer = replace(PROGRAMS[chosen], command=LONGER[chosen])
                print_summary_cost(folder, longer, tlog, options.rounds)
            return
        if options.rounds > 0:
            print_heading("Program", "Untraced", "Added")
            for chosen in options.programs:
                print_overhead(folder, PROGRAMS[chosen], tlog, options.rounds)
        print_heading("Program", "Calls", "Fast path", "tlog's estimate", "Paths that differ")
        for chosen in options.programs:
            if not check_calls(folder, PROGRAMS[chosen], tlog):
                failed.append(chosen)
    if failed:
        raise SystemExit(f"the calls' paths or sites are not as they should be in {failed}")


if __name__ == "__main__":
    main()
