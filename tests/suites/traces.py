"""Checks a trace with OTF2's own two readers, and with tlog."""

import json
from pathlib import Path

from otf2_calls import Archive
from support import Product, run

# OTF2's Python reader takes too long for more.
MAX_PYTHON_EVENTS = 10_000
# What correct programs do, and ranks that wake up late.
HARMLESS = ("cancelled_requests", "released_requests", "messages_before_send")


class InvalidTrace(Exception):
    pass


def must_run(*command: str | Path) -> str:
    done = run(command, check=False)
    if done.returncode != 0:
        raise InvalidTrace(f"{Path(command[0]).name} {command[1]}: {done.stderr.strip()}")
    return str(done.stdout)


def count_loose_ends(folder: Path) -> dict[str, int]:
    """Pairs up messages, by envelope and size, and requests, without tlog's analysis."""
    try:
        archive = Archive(folder)
        sent, received = archive.messages()
    except Exception as error:
        raise InvalidTrace(f"OTF2's readers: {error!r}") from error
    counts = {
        "unpaired_sends": (sent - received).total(),
        "unpaired_receives": (received - sent).total(),
    }
    try:
        archive.assert_requests_end()
    except AssertionError:
        counts["unpaired_requests"] = 1
    return counts


def check(product: Product, folder: Path, ranks: int, thorough: bool) -> dict[str, int]:
    """Raises InvalidTrace, or returns a count for each kind of oddity in the trace."""
    anchor = folder / "traces.otf2"
    if not anchor.exists():
        must_run(product.tlog, "recover", folder)
    report = json.loads(must_run(product.tlog, "report", "--json", folder))
    if len(report["ranks"]) != ranks or not report["functions"]:
        raise InvalidTrace(f"{len(report['ranks'])} ranks, {len(report['functions'])} functions")
    oddities = {name: count for name, count in report["counters"].items() if name not in HARMLESS}
    oddities["incomplete"] = int(not report["complete"])
    # A test is little but MPI calls, so the tracer's share of its time says nothing of the trace.
    oddities["warnings"] = sum("The tracer's overhead" not in text for text in report["warnings"])
    if thorough or report["events"] <= MAX_PYTHON_EVENTS:
        oddities |= count_loose_ends(folder)
    else:
        must_run("otf2-print", "-Werror", "--silent", anchor)
    return {name: count for name, count in oddities.items() if count}
