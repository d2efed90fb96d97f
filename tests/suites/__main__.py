"""Runs other projects' MPI programs untraced and traced, compares them, and checks each trace.

A run goes on where the last one stopped. The exit status is 0 if tlog did no harm, 1 if it did,
and 3 if cases are left to run.
"""

import argparse
import dataclasses
import json
import os
import sys
import time
import zlib
from collections import Counter, defaultdict
from fnmatch import fnmatchcase
from pathlib import Path

from support import TESTS, Product, run

from suites import expectations, fetch, mpich, programs, trial
from suites.case import Case

SUITES = {
    "scalapack": programs.scalapack,
    "netpipe": programs.netpipe,
    "nwchem": programs.nwchem,
    "opencoarrays": programs.opencoarrays,
    "mpi4py": programs.mpi4py,
    "mpich": mpich.cases,
}
JOURNAL = fetch.WORK / "results.jsonl"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="tests/suites/run", description=__doc__)
    add = parser.add_argument
    add("names", nargs="*", metavar="NAME", help=f"{', '.join(SUITES)}, or such as mpich/coll/ic*")
    add("--quick", action="store_true", help="run the part that CI runs, anew; all must pass")
    add("--again", choices=("all", "faults", "slow"), help="repeat cases that have a result")
    add("--limit", type=float, default=10, metavar="S", help="for an untraced test (default 10)")
    add("--stop-after", type=float, default=float("inf"), metavar="S", help="start no case later")
    arguments = parser.parse_args()
    if arguments.quick:
        arguments.names, arguments.again = expectations.QUICK, "all"
        arguments.limit = max(arguments.limit, 30)
    return arguments


def select(patterns: list[str]) -> list[Case]:
    chosen = {}
    suites = {pattern.split("/")[0] for pattern in patterns}
    cases = [case for name, suite in SUITES.items() if name in suites for case in suite()]
    for pattern in patterns:
        found = [case for case in cases if fnmatchcase(f"{case.name}/", f"{pattern.rstrip('/')}/*")]
        if not found:
            print(f"No case is named {pattern}. The suites: {', '.join(SUITES)}", file=sys.stderr)
            sys.exit(2)
        chosen |= {case.name: case for case in found}
    return list(chosen.values())


def breadth_first(cases: list[Case]) -> list[Case]:
    """A fixed shuffle, with a program's variants last, so that a part speaks for the whole."""
    return sorted(cases, key=lambda case: ("." in case.name, zlib.crc32(case.name.encode())))


def build_napper(folder: Path) -> None:
    flags = ("-O2", "-shared", "-fPIC", "-DNAP_EVERY=16")
    run(["cc", *flags, TESTS / "yield_when_idle.c", "-o", folder / "nap.so"])


def installed_product() -> Product:
    os.environ["TLOG_CACHE"] = "off"  # The user's cache is no place for these traces.
    product = Product(Path(os.environ["TLOG_TEST_PREFIX"]).resolve(), fetch.WORK)
    product.yielder = fetch.once("napper", build_napper) / "nap.so"
    return product


def read_journal() -> dict[str, trial.Result]:
    """The last line about a case counts; one without a result withdraws those before it."""
    lines = JOURNAL.read_text().splitlines() if JOURNAL.exists() else []
    latest = dict(map(json.loads, lines))
    return {name: trial.Result(**fields) for name, fields in latest.items() if fields}


def note(name: str, result: trial.Result | None) -> None:
    with JOURNAL.open("a") as journal:
        print(json.dumps([name, result and dataclasses.asdict(result)]), file=journal)


def is_repeated(again: str | None, name: str, result: trial.Result) -> bool:
    if again == "faults":
        return expectations.is_fault(name, result)
    return again == "all" or (again == "slow" and result.verdict == trial.TOO_SLOW)


def describe(name: str, result: trial.Result) -> str:
    oddities = ", ".join(f"{kind} {count}" for kind, count in result.oddities.items())
    parts = (
        result.verdict,
        result.detail,
        oddities,
        expectations.explanation(name, result.oddities),
    )
    return f"{name}: {'; '.join(filter(None, parts))}"


def print_counts(cases: list[Case], results: dict[str, trial.Result]) -> None:
    counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for case in cases:
        verdict = results[case.name].verdict if case.name in results else "not run"
        counts[case.group].update(["cases", verdict])
    counts["all"] = sum(counts.values(), Counter())
    columns = ("cases", *trial.VERDICTS, "not run")
    print(f"\n{'':14}", *(f"{column:>10}" for column in columns))
    for group, count in counts.items():
        print(f"{group:14}", *(f"{count[column]:10}" for column in columns))


def main() -> int:
    arguments = parse_arguments()
    stop = time.monotonic() + arguments.stop_after
    fetch.WORK.mkdir(parents=True, exist_ok=True)
    cases = select(arguments.names or list(SUITES))
    product = installed_product()
    results = read_journal()
    for name in [case.name for case in cases if case.name in results]:
        if is_repeated(arguments.again, name, results[name]):
            note(name, None)
            del results[name]
    for case in breadth_first(cases):
        if case.name not in results and time.monotonic() < stop:
            results[case.name] = trial.run_case(product, case, arguments.limit)
            note(case.name, results[case.name])
            print(describe(case.name, results[case.name]), flush=True)

    print_counts(cases, results)
    done = {case.name: results[case.name] for case in cases if case.name in results}
    faults = [
        describe(name, result)
        for name, result in done.items()
        if expectations.is_fault(name, result) or (arguments.quick and result.verdict != trial.SAME)
    ]
    if faults:
        print(f"\nFaults, with their output in {fetch.WORK / 'runs'}:", *faults, sep="\n")
    return 3 if len(done) < len(cases) else 1 if faults else 0


sys.exit(main())
