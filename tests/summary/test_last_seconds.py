"""A job that hangs long after its start gets its diagnosis, while it runs and once it is killed."""

import contextlib
import subprocess
import time

import pytest
from support import mpi_tool

ROUNDS = 3000


@contextlib.contextmanager
def running(product, folder, how, program="hangs.c"):
    settings = {"TLOG_DIR": folder / "run", "TLOG_MODE": "summary"}
    rank = product.rank_command(
        [product.build(f"tests/summary/{program}"), how, ROUNDS], settings=settings
    )
    command = ["timeout", "--kill-after=10", 200, mpi_tool("mpiexec"), "-n", 2, *rank]
    with subprocess.Popen(list(map(str, command)), cwd=folder, stdout=subprocess.DEVNULL) as job:
        try:
            while not all((folder / f"ready-{rank}").exists() for rank in (0, 1)):
                assert job.poll() is None
                time.sleep(0.05)
            yield folder / "run"
        finally:
            job.terminate()


def until(product, folder, condition):
    for _ in range(30):
        if condition(report := product.report(folder)):
            break
        time.sleep(0.3)
    return report


def calls_of(report):
    return {row["name"]: row["calls"] for row in report["functions"]}


@pytest.mark.parametrize(
    ("how", "kind", "words", "calls"),
    [
        ("deadlock", "deadlock", "0 -> 1 -> 0", ["MPI_Recv", "MPI_Recv"]),
        ("tags", "envelope_mismatch", "tag 2, but rank 0 sent one with tag 3", None),
        ("old", "deadlock", "stuck in MPI_Wait at hangs.c", ["MPI_Wait", "MPI_Barrier"]),
    ],
)
def test_a_late_hang_is_diagnosed(product, tmp_path, how, kind, words, calls):
    with running(product, tmp_path, how) as folder:
        time.sleep(0.5)
        reports = []
        if how == "deadlock":
            reports.append(until(product, folder, lambda report: len(report["open_calls"]) == 2))
            assert reports[0]["state"] == "running"
    killed = until(product, folder, lambda report: report["state"] == "killed")
    for report in (*reports, killed):
        finding = report["findings"][0]
        assert (finding["kind"], finding["scope"]) == (kind, "last_seconds"), report["findings"]
        assert words in finding["text"]
        assert not calls or [row["function"] for row in report["open_calls"]] == calls
        assert report["summary"]["gap_to_s"] > report["summary"]["gap_from_s"]
        assert calls_of(report)["MPI_Waitall"] == calls_of(report)["MPI_Allreduce"] == 2 * ROUNDS
        assert report["ranks"][1]["bytes_sent"] == 8 * ROUNDS
    assert how != "old" or killed["open_calls"][0]["tag"] == 77
    assert sum(file.stat().st_size for file in (folder / "raw").glob("1*")) < 4_000_000


def test_a_start_that_a_running_job_has_left_behind_moves_on(product, tmp_path):
    with running(product, tmp_path, "deadlock") as folder:
        gap = until(product, folder, lambda report: len(report["open_calls"]) == 2)["summary"]
        middle_s = (gap["gap_from_s"] + gap["gap_to_s"]) / 2
        late = product.report(folder, "--from", middle_s, "--ranks", 1)
    assert late["selection"]["from_s"] == pytest.approx(gap["gap_to_s"], abs=1e-3)
    assert "The job has moved on" in " ".join(late["warnings"])
    assert 0 < calls_of(late)["MPI_Allreduce"] < ROUNDS


def test_a_diagnosis_says_that_it_cannot_see_an_old_stray_message(product, tmp_path):
    with running(product, tmp_path, "stray") as folder:
        time.sleep(0.5)
    finding = until(product, folder, lambda report: report["state"] == "killed")["findings"][0]
    assert finding["kind"] == "missing_partner"
    assert "sent with another tag" in finding["evidence"][-1]


def test_collectives_stay_in_step_through_a_flood_of_tags(product, tmp_path):
    with running(product, tmp_path, "flood") as folder:
        time.sleep(0.5)
    report = until(product, folder, lambda report: report["state"] == "killed")
    assert any("tag" in warning for warning in report["warnings"])
    assert not any("clocks disagree" in warning for warning in report["warnings"])
    assert report["findings"][0]["kind"] == "deadlock"
    assert report["counters"]["mismatched_collectives"] == 0
    assert report["counters"]["incomplete_collectives"] == 0


@pytest.mark.parametrize("how", ["request", "comm"])
def test_what_is_live_outlasts_what_has_ended(product, tmp_path, how):
    with running(product, tmp_path, how, "crowded.c") as folder:
        time.sleep(0.5)
    report = until(product, folder, lambda report: report["state"] == "killed")
    assert report["summary"]["gap_to_s"] > report["summary"]["gap_from_s"]
    assert report["findings"][0]["kind"] == "deadlock"
    assert [row["tag"] for row in report["open_calls"]] == [7, 7]
    assert not [warning for warning in report["warnings"] if "lost count" in warning]
    # Nothing computes during the hang.
    assert report["over_time"][-1]["load_balance"] is None
    assert all(row["compute_s"] == 0 or row["compute_s"] > 5e-9 for row in report["over_time"])


@pytest.mark.parametrize("how", ["many-requests", "many-comms"])
def test_too_much_that_is_live_gets_a_warning(product, tmp_path, how):
    program = product.build("tests/summary/crowded.c")
    product.trace(tmp_path / "run", 1, [program, how], settings={"TLOG_MODE": "summary"})
    assert "a hang may be missed" in " ".join(product.report(tmp_path / "run")["warnings"])


def test_a_job_that_goes_on_has_whole_totals_at_any_moment(product, tmp_path):
    with running(product, tmp_path, "never") as folder:
        reports = [product.report(folder, "--ranks", 1) for _ in range(2)]
    rounds = [calls_of(report)["MPI_Irecv"] for report in reports]
    assert ROUNDS <= rounds[0] <= rounds[1]
    for report, begun in zip(reports, rounds, strict=True):
        calls = calls_of(report)
        assert report["state"] == "running"
        assert begun - 1 <= calls["MPI_Allreduce"] <= calls["MPI_Waitall"] <= begun
        assert 200 * (begun - 1) <= calls["MPI_Barrier"] <= 200 * begun
        assert not [warning for warning in report["warnings"] if "raw/" in warning]
