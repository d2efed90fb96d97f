"""Runs a case untraced and traced, and gives the verdict."""

import re
import shutil
import subprocess
import time
from dataclasses import dataclass, field
from pathlib import Path

from support import Product

from suites import fetch, traces
from suites.case import BuildError, Case

SAME, FAIL_ALIKE, TOO_SLOW, NOT_BUILT = "pass both", "fail both", "too slow", "not built"
DIFFERENT, BAD_TRACE = "differ", "bad trace"
VERDICTS = (SAME, FAIL_ALIKE, TOO_SLOW, NOT_BUILT, DIFFERENT, BAD_TRACE)
APPLICATION_FACTOR = 4
# The traced run also converts its logs, and a busy machine must not pass for a hang.
TRACED_FACTOR = 3


@dataclass
class Result:
    verdict: str
    detail: str = ""
    oddities: dict[str, int] = field(default_factory=dict)


@dataclass
class Outcome:
    passed: bool
    timed_out: bool
    status: int
    results: list[str]


def launch(product: Product, case: Case, folder: Path, limit_s: float, traced: bool) -> Outcome:
    command = case.prepare()
    folder.mkdir(parents=True)
    for path in case.inputs:
        shutil.copy(path, folder)
    started = time.monotonic()
    done = product.mpiexec(
        case.ranks,
        command,
        traced=traced,
        settings={**case.settings, "TLOG_DIR": folder / "trace"},
        cwd=folder,
        timeout=limit_s,
        check=False,
        stdin=subprocess.DEVNULL,
    )
    timed_out = done.returncode != 0 and time.monotonic() - started >= limit_s
    output = done.stdout + done.stderr
    (folder / "output").write_text(output)
    output = re.sub(r"tlog: .*\n", "", output)
    passed = done.returncode == 0 and re.search(case.passes, output) is not None
    return Outcome(passed, timed_out, done.returncode, case.results(output))


def judge(product: Product, case: Case, folder: Path, limit_s: float) -> Result:
    try:
        plain = launch(product, case, folder / "untraced", limit_s, traced=False)
    except BuildError as error:
        return Result(NOT_BUILT, str(error)[:400])
    if plain.timed_out:
        return Result(TOO_SLOW, f"over {limit_s:g} s untraced")
    traced = launch(product, case, folder / "traced", TRACED_FACTOR * limit_s, traced=True)
    # When a job aborts, its status and its last output depend on which rank dies first.
    same = traced == plain if plain.passed else not traced.passed and not traced.timed_out
    if not same:
        return Result(DIFFERENT, f"untraced {plain}, traced {traced}"[:600])
    try:
        oddities = traces.check(product, folder / "traced/trace", case.ranks, case.is_application)
    except traces.InvalidTrace as error:
        return Result(BAD_TRACE, str(error)[:400])
    return Result(SAME if plain.passed else FAIL_ALIKE, oddities=oddities)


def run_case(product: Product, case: Case, limit_s: float) -> Result:
    """Keeps the output and the trace only if there is something to look into."""
    folder = fetch.WORK / "runs" / case.name
    shutil.rmtree(folder, ignore_errors=True)
    factor = APPLICATION_FACTOR if case.is_application else 1
    result = judge(product, case, folder, factor * limit_s)
    if result.verdict == SAME and not result.oddities:
        shutil.rmtree(folder)
    return result
