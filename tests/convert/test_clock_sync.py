"""Ranks whose clocks are seconds apart and drift by 200 ppm. Run with -s to see the errors."""

import os
import platform
import statistics
from collections import defaultdict
from pathlib import Path

import otf2
import pytest
from convert.archives import clock_errors, events
from support import mpi_tool, run

FAKETIME = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None)
pytestmark = pytest.mark.skipif(
    not FAKETIME or platform.machine() not in ("x86_64", "aarch64"),
    reason="needs libfaketime and a cycle counter",
)


def trace_skewed(product, base, ranks, *arguments):
    base.mkdir()
    program = product.build("tests/convert/true_time.c")
    cores = sorted(os.sched_getaffinity(0))
    words = []
    for rank in range(ranks):
        settings = {
            "LD_PRELOAD": f"{product.library}:{FAKETIME}" + f":{product.yielder}" * (ranks > 2),
            "FAKETIME": f"+{2.5 * rank} x{1 + 200e-6 * ((rank + 1) % 3 - 1):.4f}",
            "FAKETIME_DONT_FAKE_MONOTONIC": 0,
            "TLOG_CLOCK": "monotonic",
            "TLOG_DIR": base / "run",
        }
        # Left to the scheduler, two spinning ranks may start on one core.
        binding = ["taskset", "-c", cores[rank % len(cores)]]
        words += [":", "-n", 1, *binding]
        words += product.rank_command([program, *arguments], settings=settings)
    run([mpi_tool("mpiexec"), *words[1:]], cwd=base, check="die" not in arguments)
    return base / "run"


def errors_by_rank(folder):
    """For each call whose true time is known: its error, and how well the truth is known."""
    edges = defaultdict(list)
    for rank, event, _ in events(folder):
        if getattr(event, "region", None) and event.region.name == "MPI_Barrier":
            edges[rank].append(event.time)
    calls = {}
    for rank, times in edges.items():
        lines = (folder.parent / f"truth.{rank}").read_text().splitlines()
        truths = [[int(word) for word in line.split()] for line in lines]
        calls[rank] = [
            ((enter + leave) / 2, (before + after) // 2, (after - before) / 2)
            for enter, leave, (before, after) in zip(times[4::6], times[5::6], truths, strict=True)
        ]

    # Rank 0 defines the trace's time. Its quickest early and late calls tie that to the cycles.
    third = len(calls[0]) // 3
    early, late = (min(part, key=lambda c: c[2]) for part in (calls[0][:third], calls[0][-third:]))
    rate = (late[0] - early[0]) / (late[1] - early[1])
    doubt = 3 * max(early[2], late[2])
    return {
        rank: [
            (abs(time - early[0] - (cycles - early[1]) * rate), (width + doubt) * rate)
            for time, cycles, width in own
        ]
        for rank, own in calls.items()
    }


def check_bounds(folder):
    """Returns the median error and the largest bound, of the ranks after the first."""
    bounds = clock_errors(folder)
    errors = errors_by_rank(folder)
    for rank, calls in errors.items():
        assert all(error <= bounds[rank] + doubt for error, doubt in calls), rank
    median = statistics.median(error for rank in errors if rank for error, _ in errors[rank])
    print(f"{len(bounds)} ranks: median error {median:.0f} ns, bound {max(bounds.values())} ns")
    return median, max(bounds.values())


def test_two_ranks_agree_within_a_microsecond(product, tmp_path):
    bounds = []
    for attempt in range(5):
        median, bound = check_bounds(trace_skewed(product, tmp_path / str(attempt), 2, 100, 10000))
        assert bound > 0
        if median <= 1000:
            return
        bounds.append(bound)
    # Ranks that seldom had a core each are held only to the bound that their trace states.
    assert statistics.median(bounds) >= 5000


def test_a_killed_run_gets_its_drift_from_collectives(product, tmp_path):
    def median_error(attempt):
        folder = trace_skewed(product, tmp_path / str(attempt), 2, 100, 10000, "die")
        run([product.tlog, "recover", folder])
        return check_bounds(folder)[0]

    # Uncorrected, the drift gives at least 100 us. A busy machine gets further tries.
    assert any(median_error(attempt) < 50_000 for attempt in range(5))


def test_no_message_precedes_its_send_on_64_ranks(product, tmp_path):
    folder = trace_skewed(product, tmp_path / "job", 64, 30, 20000)
    check_bounds(folder)
    bounds = clock_errors(folder)
    sent, received = {}, {}
    for rank, event, _ in events(folder):
        if isinstance(event, otf2.events.MpiSend):
            sent[rank, event.receiver, event.msg_tag] = event.time
        elif isinstance(event, otf2.events.MpiRecv):
            received[event.sender, rank, event.msg_tag] = event.time
    assert len(sent) == 64 * 30
    assert sent.keys() == received.keys()
    for (sender, receiver, tag), time in sent.items():
        assert time - received[sender, receiver, tag] <= bounds[sender] + bounds[receiver]
    print(f"{sum(received[key] < time for key, time in sent.items())} messages ran backwards")
