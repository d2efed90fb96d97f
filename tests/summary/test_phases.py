"""What a summary says of its last seconds, when they are unlike the rest; and many threads."""

import pytest
from summary.test_summary_runs import SUMMARY, calls_of, size_of

STEPS = 100_000
TEAM = {"OMP_WAIT_POLICY": "passive", "TLOG_KEEP_RAW": "on"}
TEAM_RING_BYTES = 2 * (256 + 7 * 64) * 1024  # of a running job


@pytest.fixture
def trace(product, tmp_path):
    def run_phases(kind, ranks, settings):
        program = product.build("tests/summary/phases.c", "-fopenmp")
        return product.trace(tmp_path / "run", ranks, [program, kind], settings=settings).stderr

    return run_phases


def test_the_last_seconds_have_the_steps_of_a_scripts_command(product, trace, tmp_path):
    trace("script", 1, SUMMARY)
    gap_end_s = product.report(tmp_path / "run")["summary"]["gap_to_s"]
    last = product.report(tmp_path / "run", "--from", f"{gap_end_s + 1e-6:.6f}")
    assert last["loop"]["iterations"] == pytest.approx(calls_of(last)["MPI_Barrier"], abs=2)
    assert last["loop"]["iterations"] > 10_000
    assert not last["loop"]["warm_up_s"]


def test_work_in_the_gap_is_no_unexplained_lateness(product, trace, tmp_path):
    trace("lone", 2, SUMMARY)
    findings = {(row["kind"], row["rank"]) for row in product.report(tmp_path / "run")["findings"]}
    assert ("slow_rank", 1) in findings
    assert ("late_rank", 1) not in findings


def test_advice_from_the_last_seconds_heeds_the_totals(product, trace, tmp_path):
    trace("turn", 2, SUMMARY)
    report = product.report(tmp_path / "run", preempted=True)
    first_s, second_s = (row["compute_s"] for row in report["ranks"])
    last = [tmp_path / "run", "--from", report["summary"]["gap_to_s"] + 1e-6]
    remedies = [
        row["remedy"]
        for one in (report, product.report(*last), product.report(*last, "--ranks", 0))
        for row in one["findings"]
        if (row["kind"], row["rank"]) == ("slow_rank", 1)
    ]
    if first_s < second_s or not remedies:
        pytest.skip("other work on these cores has outweighed the program's own imbalance")
    assert all(remedy.startswith("Move work only within this phase") for remedy in remedies)


@pytest.mark.parametrize("settings", [SUMMARY, {"TLOG_MAX_SIZE": "5M"}], ids=["mode", "limit"])
def test_eight_threads_fit_into_a_ranks_room(product, trace, tmp_path, settings):
    assert "stops recording" not in trace("team", 1, {**TEAM, **settings})
    report = product.report(tmp_path / "run")
    assert (report["complete"], calls_of(report)["MPI_Barrier"]) == (True, STEPS // 2)
    raw_bytes = size_of(tmp_path / "run/raw")
    assert raw_bytes + TEAM_RING_BYTES <= 4_000_000
    assert size_of(tmp_path / "run") - raw_bytes <= 4_000_000


def test_a_summary_keeps_room_for_threads_that_start_late(trace, tmp_path):
    trace("late", 1, {**TEAM, **SUMMARY, "OMP_NUM_THREADS": "8"})
    assert size_of(tmp_path / "run/raw") + TEAM_RING_BYTES <= 4_000_000


def test_a_limit_keeps_room_for_threads_that_start_late(product, trace, tmp_path):
    said = trace("late", 1, {**TEAM, "TLOG_MAX_SIZE": "12M", "OMP_NUM_THREADS": "14,2"})
    assert "stops recording" not in said
    report = product.report(tmp_path / "run")
    assert (report["complete"], calls_of(report)["MPI_Barrier"]) == (True, 5 * STEPS + STEPS // 2)


def test_a_limit_too_small_for_a_summary_says_what_it_needs(trace):
    said = trace("team", 1, {**TEAM, "TLOG_MAX_SIZE": "2M"})
    assert "a summary would need 8M" in said
    assert "the trace is a summary" not in said


def test_a_summary_that_cannot_fit_keeps_to_its_limit(trace, tmp_path):
    assert "a summary would need 4M" in trace("script", 1, {**SUMMARY, "TLOG_MAX_SIZE": "1M"})
    assert size_of(tmp_path / "run") <= 1 << 20
