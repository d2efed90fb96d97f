"""A summary's totals are those that the analysis finds in a trace of the very same records."""

import json
import shutil
from collections import Counter

import pytest
from support import run

COUNTS = ("calls", "bytes", "failed_polls")
RANK_COUNTS = ("calls", "bytes_sent", "bytes_received", "one_sided_bytes", "bytes_read")
RANK_TIMES = ("idle_s", "paused_s", "tracer_s", "one_sided_s", "total_s")


def both_reports(product, summarize_logs, folder, ranks, command, **options):
    settings = {"TLOG_KEEP_RAW": "on", "TLOG_REFERENCE": "off", "OMP_WAIT_POLICY": "passive"}
    product.trace(folder / "trace", ranks, command, settings=settings, **options)
    (folder / "summary/raw").mkdir(parents=True)
    run([summarize_logs, folder / "trace/raw", folder / "summary/raw"])
    trace, summary = (product.report(folder / name) for name in ("trace", "summary"))
    assert "summary" not in trace
    assert summary["summary"]["scope"] == "whole_run"
    assert summary["events"] < trace["events"]
    return trace, summary


def about(seconds, calls):
    """A trace rounds each time to a nanosecond."""
    return pytest.approx(seconds, abs=2e-6 + 2e-9 * calls)


def rows_of(report, table, *key):
    rows = {tuple(row[field] for field in key): row for row in report[table]}
    assert len(rows) == len(report[table])
    return rows


def check_counts(trace, summary):
    for table, key, fields in [
        ("ranks", ["rank"], (*RANK_COUNTS, "bytes_written", "threads")),
        ("matrix", ["from", "to"], ("messages", "bytes")),
        ("one_sided", ["from", "to"], ("transfers", "bytes")),
        ("message_sizes", ["min_bytes"], ("messages", "bytes", "max_bytes")),
        ("threads", ["rank", "thread"], ("calls", "bytes")),
    ]:
        expected, found = (
            {name: [row[field] for field in fields] for name, row in rows.items()}
            for rows in (rows_of(trace, table, *key), rows_of(summary, table, *key))
        )
        assert found == expected, table
    assert summary["tracer"]["calls"] == trace["tracer"]["calls"]


def check_profile(trace, summary, table, *key):
    expected, found = (rows_of(report, table, *key) for report in (trace, summary))
    assert found.keys() == expected.keys()
    for name, row in expected.items():
        assert [found[name][field] for field in COUNTS] == [row[field] for field in COUNTS], name
        assert found[name]["wait_s"] is None
        # A trace adds to a poll the gaps in which it finds that the thread waited.
        if not row["failed_polls"]:
            assert found[name]["time_s"] == about(row["time_s"], row["calls"]), name
        # A trace takes the clocks' synchronisation out of the longest of these, but not their sum.
        if not row["failed_polls"] and name[0] not in ("MPI_Init_thread", "MPI_Finalize"):
            assert found[name]["longest_s"] == about(row["longest_s"], 0), name


def check_times(trace, summary, slack_s):
    assert summary["runtime_s"] == about(trace["runtime_s"], 0)
    for expected, found in zip(trace["ranks"], summary["ranks"], strict=True):
        for field in (*RANK_TIMES, "finished_early_s"):
            assert found[field] == about(expected[field], expected["calls"]), field
        # Waiting for the others to open a file is I/O in a summary.
        waits_s = sum(row["wait_s"] for row in trace["functions"] if "_File_" in row["name"])
        assert -1e-4 <= found["io_s"] - expected["io_s"] <= waits_s + 1e-4
        for field in ("compute_s", "mpi_s"):
            assert found[field] == pytest.approx(
                expected[field], abs=slack_s + 2e-9 * expected["calls"]
            )
        assert [found[field] for field in ("wait_s", "caused_wait_s", "transfer_s")] == [None] * 3


def check_last_seconds(product, folder, summary):
    """They are the trace's, with every message and collective at its place."""
    limits = ["--from", f"{summary['summary']['gap_to_s'] + 1e-4:.6f}"]
    expected, found = (product.report(folder / name, *limits) for name in ("trace", "summary"))
    assert found["summary"]["scope"] == "events"
    for counter in ("unmatched_sends", "unmatched_receives", "mismatched_collectives"):
        assert found["counters"][counter] == 0
    assert found["messages"]["sent"] == expected["messages"]["sent"] > 1000
    # That kind is inferred from the quickest like calls, of which a summary has fewer.
    del found["wait_by_kind_s"]["no_progress"], expected["wait_by_kind_s"]["no_progress"]
    assert found["wait_by_kind_s"] == pytest.approx(expected["wait_by_kind_s"], abs=1e-6)


@pytest.mark.parametrize(("seed", "ranks"), [(1, 1), (2, 2)])
def test_every_family_of_call(product, mixture, summarize_logs, tmp_path, seed, ranks):
    command = [mixture, "calls", seed, 40000 // ranks]
    trace, summary = both_reports(product, summarize_logs, tmp_path, ranks, command)
    check_counts(trace, summary)
    check_profile(trace, summary, "functions", "name")
    check_profile(trace, summary, "call_paths", "function", "path")
    polls = [rows_of(report, "functions", "name") for report in (trace, summary)]
    gaps_s = sum(
        polls[0][name]["time_s"] - polls[1][name]["time_s"]
        for name in [("MPI_Test",), ("MPI_Iprobe",)]
    )
    check_times(trace, summary, abs(gaps_s) + 1e-4)
    assert rows_of(summary, "regions", "name").keys() == rows_of(trace, "regions", "name").keys()
    assert rows_of(summary, "regions", "name")["work",] == pytest.approx(
        rows_of(trace, "regions", "name")["work",], abs=1e-4
    )

    check_last_seconds(product, tmp_path, summary)


@pytest.mark.parametrize("ranks", [1, 2])
def test_loops_and_what_looks_like_them(product, summarize_logs, tmp_path, ranks):
    command = [product.build("tests/summary/loops.c")]
    trace, summary = both_reports(product, summarize_logs, tmp_path, ranks, command)
    check_counts(trace, summary)
    check_profile(trace, summary, "call_paths", "function", "path")
    check_times(trace, summary, 1e-4)
    check_last_seconds(product, tmp_path, summary)


def test_a_flood_of_tags_leaves_a_lasting_channel_in_step(product, summarize_logs, tmp_path):
    command = [product.build("tests/summary/flood.c")]
    trace, summary = both_reports(product, summarize_logs, tmp_path, 1, command)
    assert any("lost count" in warning for warning in summary["warnings"])
    check_counts(trace, summary)
    check_profile(trace, summary, "call_paths", "function", "path")
    check_last_seconds(product, tmp_path, summary)


def test_openmp_and_a_pause(product, mixture, summarize_logs, tmp_path):
    command = [mixture, "threads", 3, 8000]
    trace, summary = both_reports(product, summarize_logs, tmp_path, 1, command)
    check_counts(trace, summary)
    check_profile(trace, summary, "functions", "name")
    assert summary["ranks"][0]["paused_s"] > 0
    check_times(trace, summary, 1e-4)
    for expected, found in zip(trace["threads"], summary["threads"], strict=True):
        for field in ("compute_s", "idle_s", "mpi_s"):
            assert found[field] == pytest.approx(expected[field], abs=1e-4)
    assert summary["efficiency"] == pytest.approx(trace["efficiency"], abs=1e-3)
    # Workers have no record of the region around their team.
    assert {row["name"] for row in trace["regions"]} - {"step"} == {
        row["name"] for row in summary["regions"]
    }


def test_samples_cores_and_efficiency_over_time(product, mixture, summarize_logs, tmp_path):
    command = [mixture, "slow", 1, 200]
    trace, summary = both_reports(product, summarize_logs, tmp_path, 2, command)
    check_times(trace, summary, 1e-5)
    assert summary["efficiency"] == pytest.approx(trace["efficiency"], abs=1e-3)
    for expected, found in zip(trace["over_time"], summary["over_time"], strict=True):
        assert found["from_s"] == about(expected["from_s"], 0)
        # Each end of a bin lies between two marks, which are at most 1/256 of the time apart.
        step_s = (summary["selection"]["to_s"] + 0.1) / 256
        assert found["compute_s"] == pytest.approx(expected["compute_s"], abs=step_s / 2)
    for expected, found in zip(trace["ranks"], summary["ranks"], strict=True):
        lost = [
            row["preempted_s"] + row["blocked_s"] + row["preempted_in_mpi_s"]
            for row in (expected, found)
        ]
        assert lost[0] - 0.005 <= lost[1] <= lost[0] + expected["tracer_s"] + 0.05 * lost[0] + 0.02
    for name in ("relax", "smooth"):
        # Not by rows_of(): a stray sample may find functions of one name in two libraries.
        (expected,), (found,) = (
            [row for row in report["code"] if row["function"] == name]
            for report in (trace, summary)
        )
        assert found["samples"] == expected["samples"] > 0
        assert found["self_s"] == pytest.approx(expected["self_s"], rel=0.1)
        assert found["caused_wait_s"] is None
    # The waiting that a function causes is unknown in a summary, which is no change.
    compared = run([product.tlog, "compare", "--json", tmp_path / "trace", tmp_path / "summary"])
    [relax] = [row for row in json.loads(compared.stdout)["code"] if row["function"] == "relax"]
    assert relax["a_caused_wait_s"] > 0
    assert relax["clear"] is False


def test_samples_in_a_routine_of_openmp_are_work(product, summarize_logs, tmp_path):
    command = [product.build("tests/summary/phases.c", "-fopenmp"), "timers"]
    expected, found = (
        sum(row["total_s"] for row in report["code"] if row["function"] == "omp_get_wtime")
        for report in both_reports(product, summarize_logs, tmp_path, 1, command)
    )
    assert found > expected / 2 > 0


def test_full_tables_lose_detail_but_no_call(product, mixture, summarize_logs, tmp_path):
    command = [mixture, "churn", 1, 4000]
    trace, summary = both_reports(product, summarize_logs, tmp_path, 1, command)
    check_counts(trace, summary)
    totals = [Counter(), Counter()]
    for report, total in zip((trace, summary), totals, strict=True):
        for row in report["functions"]:
            name = row["name"] if row["kind"] == "mpi" else "any region"
            total.update({(name, "calls"): row["calls"], (name, "bytes"): row["bytes"]})
    assert totals[0] == totals[1]
    assert "(other regions)" in {row["name"] for row in summary["functions"]}
    for words in ("no room for all call paths", "no room for all names", "lost count"):
        assert any(words in warning for warning in summary["warnings"]), summary["warnings"]
    # With all of its tables full, the log's halves have doubled once.
    assert (tmp_path / "summary/raw/0-0.log").stat().st_size < 3_700_000
    shutil.rmtree(tmp_path / "trace")
