#!/usr/bin/env python3
"""Checks that reports name the right function, on two ranks of an otherwise idle machine.

PREFIX holds a tlog that is built for the MPI of MPICC, MPIFORT and MPIEXEC. The checks `lammps`,
`perf-lammps`, `petsc`, `pipecg` and `python` use Debian's packages, and so need its Open MPI.
"""

import argparse
import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

PROGRAMS = Path(__file__).resolve().parent / "programs"
LAMMPS_EXAMPLES = Path("/usr/share/lammps/examples")
TIME_LIMIT_S = 120
MOST_POINTS = 3

Report = dict[str, Any]
Command = Sequence[str | Path]
Verdict = tuple[bool, str]


def tool(name: str) -> str:
    return os.environ.get(name.upper(), name)


@dataclass(frozen=True)
class Bench:
    tlog: Path
    scratch: Path
    runs: int

    def output(self, command: Command) -> str:
        done = subprocess.run(
            ["timeout", str(TIME_LIMIT_S), *command],
            cwd=self.scratch,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
        )
        if done.returncode != 0:
            sys.exit(f"{shlex.join(map(str, command))} gave {done.returncode}\n{done.stderr}")
        return done.stdout

    def build(self, source: str, *flags: str) -> Path:
        program = self.scratch / Path(source).stem
        compiler = tool("mpicc" if source.endswith(".c") else "mpifort")
        self.output([compiler, "-g", "-O2", PROGRAMS / source, "-o", program, *flags])
        return program

    def launch(self, command: Command, *, before: Command = ()) -> str:
        return self.output([*before, tool("mpiexec"), "-n", "2", "-bind-to", "core", *command])

    def trace(self, name: str, command: Command, *, before: Command = ()) -> tuple[Report, str]:
        folder = Path(tempfile.mkdtemp(prefix=f"{name}-", dir=self.scratch)) / "trace"
        printed = self.launch([self.tlog, "run", "--dir", folder, *command], before=before)
        return json.loads(self.output([self.tlog, "report", "--json", folder])), printed


def first_code(report: Report) -> str:
    """Other processes may disturb a run, which the report rightly puts first."""
    findings = [row for row in report["findings"] if row["kind"] != "preempted"]
    return str(findings[0]["code"]) if findings else "no finding"


def names(bench: Bench, name: str, command: Command, function: str, runs: int) -> Verdict:
    named = Counter(first_code(bench.trace(name, command)[0]) for _ in range(runs))
    return named[function] >= 0.95 * runs, f"the first findings name {dict(named)}"


def planted(bench: Bench) -> Verdict:
    return names(bench, "planted", [bench.build("react.c"), "1000", "3"], "chemistry", bench.runs)


def count_kinds(bench: Bench, name: str) -> Counter[str]:
    command: Command = [bench.build("react.c"), "1000"]
    reports = [bench.trace(name, command)[0] for _ in range(bench.runs)]
    return Counter(kind for one in reports for kind in {row["kind"] for row in one["findings"]})


def balanced(bench: Bench) -> Verdict:
    kinds = count_kinds(bench, "balanced")
    return kinds["slow_rank"] == 0, f"findings in {bench.runs} runs: {dict(kinds)}"


def crowded(bench: Bench) -> Verdict:
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as rival:
        try:
            os.sched_setaffinity(rival.pid, {min(os.sched_getaffinity(0))})
            kinds = count_kinds(bench, "crowded")
        finally:
            rival.kill()
    holds = kinds["slow_rank"] == 0 and kinds["preempted"] == bench.runs
    return holds, f"findings in {bench.runs} runs: {dict(kinds)}"


def build_heat(bench: Bench) -> Path:
    flags = shlex.split(bench.output(["pkg-config", "--cflags", "--libs", "PETSc"]))
    return bench.build("heat.c", *flags, "-lm")


def petsc(bench: Bench) -> Verdict:
    return names(bench, "petsc", [build_heat(bench), "-uneven", "4"], "react", 3)


def pipecg(bench: Bench) -> Verdict:
    """The solver's reduction follows a halo exchange, and must have a row of its own."""
    report, _ = bench.trace("pipecg", [build_heat(bench), "-ksp_type", "pipecg"])
    rows = [row for row in report["overlap"] if row["start_function"] == "MPI_Iallreduce"]
    calls = sum(row["calls"] for row in report["functions"] if row["name"] == "MPI_Iallreduce")
    count = sum(row["count"] for row in rows)
    return count == calls > 0, f"{count} exchanges start in the {calls} calls of MPI_Iallreduce"


def python(bench: Bench) -> Verdict:
    """An interpreter runs up to twice as slowly on a core with a busy neighbour. Then `diffuse`
    really is the more uneven function, or evens the ranks out, and the script's own timers say so.
    """
    outcomes: Counter[tuple[str, str]] = Counter()
    for _ in range(bench.runs // 2):
        report, printed = bench.trace("python", ["/usr/bin/python3", PROGRAMS / "react.py"])
        pattern = r"rank (\d): (\S+) s in diffuse, (\S+) s in chemistry"
        (_, *first), (_, *last) = sorted(re.findall(pattern, printed))
        diffuse, chemistry = (float(late) - float(other) for other, late in zip(first, last))
        # Within a factor of two, the sampling error may put either first.
        truth = "chemistry" if chemistry > 2 * diffuse else "either"
        if chemistry < -2 * diffuse:
            truth = "offset"
        outcomes[truth, first_code(report)] += 1
    allowed = {("chemistry", "chemistry"), ("either", "chemistry"), ("either", "diffuse")}
    allowed |= {("offset", code) for code in ("chemistry", "diffuse", "no finding")}
    holds = set(outcomes) <= allowed and ("chemistry", "chemistry") in outcomes
    return holds, f"by its timers and by the first findings, the uneven one is {dict(outcomes)}"


def unbalanced_lammps(bench: Bench, steps: int) -> Command:
    script = (LAMMPS_EXAMPLES / "balance/in.balance").read_text()
    script = re.sub(r"(?m)^(fix .* balance|thermo_style).*$", "", script)
    (bench.scratch / "in.unbalanced").write_text(re.sub(r"(?m)^run.*$", f"run {steps}", script))
    return ["lmp", "-in", "in.unbalanced", "-log", "none"]


def lammps(bench: Bench) -> Verdict:
    report, printed = bench.trace("lammps", unbalanced_lammps(bench, 10_000))
    # Its table has the least, the mean and the most time of a rank in each section.
    rows = re.findall(r"(?m)^(Pair|Neigh|Modify) *\| (\S+) *\| \S+ *\| (\S+)", printed)
    spreads = {section: round(float(most) - float(least), 3) for section, least, most in rows}
    code = first_code(report)
    holds = "Pair" in code and max(spreads, key=lambda section: spreads[section]) != "Modify"
    return holds, f"the first finding names {code}; its timers differ by {spreads} s"


def plain_name(symbol: str) -> str:
    """perf and tlog spell arguments and Fortran's modules differently."""
    return re.sub(r"^__(\w+)_MOD_", r"\1::", re.sub(r"[(.].*", "", symbol))


def against_perf(bench: Bench, name: str, command: Command, module: str) -> Verdict:
    """Compares the shares of one module's functions, by both profilers in the same run.

    That must last some 15 s, or chance alone would often exceed MOST_POINTS.
    """
    record = ["perf", "record", "-q", "-e", "cpu-clock", "-F", "1999", "-o", "perf.data", "--"]
    report, _ = bench.trace(name, command, before=record)
    ours: dict[str, float] = {}
    for row in report["code"]:
        if (row["module"] or "").startswith(module):
            function = plain_name(row["function"])
            ours[function] = ours.get(function, 0) + row["self_s"]
    lines = bench.output(["perf", "script", "-i", "perf.data", "-F", "ip,sym,dso"]).splitlines()
    fields = (re.fullmatch(r" *\w+ (.*) \(.*/([^/]*)\)", line) for line in lines)
    theirs = Counter(plain_name(one[1]) for one in fields if one and one[2].startswith(module))
    points = {
        function: 100 * abs(ours.get(function, 0) / sum(ours.values()) - count / theirs.total())
        for function, count in theirs.most_common(10)
        if function != "[unknown]"
    }
    worst = max(points, key=lambda function: points[function])
    samples = max(row["samples"] for row in report["code"])
    text = f"at most {points[worst]:.1f} points apart, in {worst}; {samples} samples"
    return points[worst] <= MOST_POINTS, text


def perf_lammps(bench: Bench) -> Verdict:
    return against_perf(bench, "perf-lammps", unbalanced_lammps(bench, 600_000), "liblammps")


def perf_fortran(bench: Bench) -> Verdict:
    # Unlike tlog, perf counts an inlined procedure to its caller.
    return against_perf(bench, "perf-fortran", [bench.build("waves.f90", "-fno-inline")], "waves")


CHECKS: dict[str, Callable[[Bench], Verdict]] = {
    check.__name__.replace("_", "-"): check
    for check in (
        planted,
        balanced,
        crowded,
        perf_fortran,
        perf_lammps,
        lammps,
        petsc,
        pipecg,
        python,
    )
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("prefix", type=Path)
    parser.add_argument("checks", nargs="*", metavar="CHECK", help=", ".join(CHECKS))
    parser.add_argument("--runs", type=int, default=20, help="of the planted program")
    parser.add_argument("--traces", type=Path, help="keep the programs and traces here")
    arguments = parser.parse_intermixed_args()
    if unknown := set(arguments.checks) - set(CHECKS):
        parser.error(f"there is no check {', '.join(sorted(unknown))}")
    failures = 0
    with tempfile.TemporaryDirectory() as scratch:
        folder = (arguments.traces or Path(scratch)).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        bench = Bench(arguments.prefix.resolve() / "bin/tlog", folder, arguments.runs)
        for name in arguments.checks or CHECKS:
            holds, text = CHECKS[name](bench)
            failures += not holds
            print(f"{name}: {'holds' if holds else 'FAILS'}: {text}", flush=True)
    sys.exit(1 if failures else 0)


if __name__ == "__main__":
    main()
