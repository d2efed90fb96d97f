"""Real jobs that hang, looked at while they run and after they are killed."""

import contextlib
import json
import shutil
import subprocess
import time

import pytest
from support import mpi_tool, run


class Job:
    def __init__(self, product, folder, ranks, *arguments, **settings):
        self.product, self.folder = product, folder
        command = [product.build("tests/cli/hangs.c"), *arguments]
        rank = product.rank_command(command, settings={"TLOG_DIR": folder, **settings})
        words = ["timeout", "--kill-after=5", 90, mpi_tool("mpiexec"), "-n", ranks, *rank]
        quiet = subprocess.DEVNULL
        self.process = subprocess.Popen(map(str, words), stdin=quiet, stdout=quiet, stderr=quiet)

    def report_when(self, condition):
        deadline = time.monotonic() + 40
        while True:
            done = run([self.product.tlog, "report", "--json", self.folder], check=False)
            assert done.returncode in (0, 1), done.stderr
            if done.returncode == 0 and condition(report := json.loads(done.stdout)):
                return report
            assert time.monotonic() < deadline, done.stdout[-1000:] + done.stderr
            time.sleep(0.1)

    def kill(self):
        self.process.terminate()
        self.process.wait()


def has_hung(report):
    """Every rank is past the start, and has not moved for a while."""
    passed = [row["calls"] for row in report["functions"] if row["name"] == "MPI_Barrier"]
    positions = report["positions"]
    return (
        sum(passed) >= len(positions) > 0
        and all(
            row["needs"]
            or row["activity"] != "in_call"
            or row["function"] in ("MPI_Bcast", "MPI_Reduce")
            for row in positions
        )
        and all(row["duration_s"] > 0.5 for row in positions)
    )


@pytest.fixture
def start(product, tmp_path):
    with contextlib.ExitStack() as stack:

        def begin(ranks, *arguments, **settings):
            job = Job(product, tmp_path / "trace", ranks, *arguments, **settings)
            stack.callback(job.kill)
            return job

        yield begin


@pytest.fixture
def diagnose(start):
    """The reports of a hung job, alive and dead, which must agree on the first finding."""

    def both(mode, ranks):
        job = start(ranks, mode)
        alive = job.report_when(has_hung)
        job.kill()
        dead = job.report_when(lambda report: report["state"] != "running")
        assert (alive["state"], alive["complete"]) == ("running", False)
        assert (dead["state"], dead["complete"]) == ("killed", False)
        assert alive["findings"][0]["text"] == dead["findings"][0]["text"]
        # The endless wait is no fault of performance.
        assert [
            f["kind"] for f in dead["findings"][1:] if f["cost_s"] > 0.4 or f["kind"] == "polling"
        ] == []
        return dead

    return both


@pytest.mark.parametrize(
    ("mode", "function", "tag"),
    [("receives", "MPI_Recv", 5), ("sends", "MPI_Send", 5), ("requests", "MPI_Waitall", 6)],
)
def test_a_cycle_of_waits_is_named(diagnose, site, mode, function, tag):
    report = diagnose(mode, 3)
    line = site("hangs.c", mode)
    first = report["findings"][0]
    assert (first["kind"], first["site"]) == ("deadlock", line)
    assert "0 -> 1 -> 2 -> 0" in first["text"]
    assert [
        (call["rank"], call["function"], call["site"], call["peer"], call["tag"])
        for call in report["open_calls"]
    ] == [(rank, function, line, (rank + 1) % 3, tag) for rank in range(3)]
    assert [row["waits_for"] for row in report["positions"]] == [[1], [2], [0]]


@pytest.mark.parametrize(
    ("mode", "ranks", "kind", "words"),
    [
        ("crossed", 2, "deadlock", "0 -> 1 -> 0"),
        ("wildcards", 3, "deadlock", "Every rank waits"),
        ("probes", 2, "deadlock", "0 -> 1 -> 0"),
        ("operations", 2, "collective_mismatch", "rank 1 calls MPI_Reduce"),
        ("roots", 2, "collective_mismatch", "with root 1"),
        ("communicators", 2, "envelope_mismatch", "a message on MPI_COMM_WORLD"),
        ("polls", 2, "missing_partner", "rank 1 to send tag 9"),
        ("polled tags", 2, "envelope_mismatch", "tag 3, but rank 1 sent one with tag 4"),
        ("polled probes", 2, "envelope_mismatch", "tag 7, but rank 1 sent one with tag 8"),
        ("resumed", 2, "missing_partner", "rank 1 is outside MPI"),
    ],
)
def test_other_hangs_are_told_apart(diagnose, mode, ranks, kind, words):
    first = diagnose(mode, ranks)["findings"][0]
    assert first["kind"] == kind
    assert words in first["text"]


@pytest.mark.parametrize(("mode", "is_stuck"), [("all poll", True), ("all poll and work", False)])
def test_ranks_that_all_poll_are_stuck_unless_they_work(start, mode, is_stuck):
    def has_polled(report):
        return has_hung(report) and all(row["duration_s"] > 1.5 for row in report["positions"])

    def has_deadlock(report):
        return any(finding["kind"] == "deadlock" for finding in report["findings"])

    # A rank that has just lost its core may look as if it worked.
    report = start(2, mode).report_when(lambda r: has_polled(r) and has_deadlock(r) >= is_stuck)
    assert has_deadlock(report) == is_stuck
    assert all("tag 9" in row["needs"] and "tag 8" in row["needs"] for row in report["positions"])
    assert not is_stuck or "slow_call" not in {finding["kind"] for finding in report["findings"]}


@pytest.mark.parametrize(
    ("mode", "activity"), [("asleep", "outside_mpi"), ("skipped", "finalizing")]
)
def test_a_rank_missing_from_a_collective_is_named(diagnose, site, mode, activity):
    report = diagnose(mode, 3)
    first = report["findings"][0]
    assert (first["kind"], first["rank"]) == ("missing_rank", 1)
    assert site("hangs.c", "allreduce") in first["text"]
    assert [row["activity"] for row in report["positions"]] == ["in_call", activity, "in_call"]


@pytest.mark.parametrize(
    ("mode", "settings"), [("paused", {}), ("long log", {"TLOG_MAX_SIZE": "100K"})]
)
def test_a_rank_that_is_no_longer_recorded_is_neither_placed_nor_blamed(start, mode, settings):
    job = start(2, mode, **settings)
    alive = job.report_when(lambda report: has_hung(report) and report["positions"][0]["needs"])
    job.kill()
    for report in (alive, job.report_when(lambda report: report["state"] != "running")):
        assert [row["activity"] for row in report["positions"]] == ["in_call", "unrecorded"]
        assert [call["rank"] for call in report["open_calls"]] == [0]
        assert not any(finding["kind"].startswith("missing") for finding in report["findings"])


def test_tags_that_do_not_meet_are_named_and_the_run_can_be_recovered(
    diagnose, site, tlog, product, tmp_path
):
    first = diagnose("tags", 2)["findings"][0]
    assert (first["kind"], first["rank"]) == ("envelope_mismatch", 0)
    for words in ("tag 7", "tag 8", site("hangs.c", "stray send"), site("hangs.c", "vain receive")):
        assert words in first["text"]

    folder = tmp_path / "trace"
    text = tlog("report", folder).stdout
    assert f"rank 0: in MPI_Recv at {site('hangs.c', 'vain receive')}" in text
    tlog("recover", "--output", tmp_path / "copy", folder)
    assert not (folder / "traces.otf2").exists()
    tlog("recover", folder)
    assert (folder / "raw").exists()
    assert "there already" in tlog("recover", "--remove-raw", folder).stdout
    assert not (folder / "raw").exists()
    for anchor in (folder / "traces.otf2", tmp_path / "copy/traces.otf2"):
        run(["otf2-print", "--silent", anchor])
        assert product.report(anchor)["findings"][0]["text"] == first["text"]


def test_looking_at_a_healthy_job_finds_no_deadlock_and_does_not_disturb_it(
    start, product, tmp_path
):
    job = start(3, "healthy", tmp_path / "stop")
    for _ in range(5):
        report = job.report_when(lambda report: report["messages"]["matched"] > 30)
        kinds = {finding["kind"] for finding in report["findings"]}
        assert not kinds & {"deadlock", "envelope_mismatch", "collective_mismatch"}
    (tmp_path / "stop").touch()
    assert job.process.wait() == 0
    report = product.report(job.folder)
    assert (report["complete"], report["open_calls"], report["positions"]) == (True, [], [])


def test_logs_on_local_storage_are_collected(start, tlog, product, tmp_path):
    local = tmp_path / "local"
    local.mkdir()
    job = start(2, "receives", TLOG_LOCAL_DIR=local)
    job.report_when(has_hung)
    assert "still running" in tlog("recover", job.folder, check=False).stderr
    job.kill()
    job.report_when(lambda report: report["state"] == "killed")
    assert "all logs are in the folder" in tlog("recover", "--collect", job.folder).stdout
    shutil.rmtree(local)
    assert product.report(job.folder)["findings"][0]["kind"] == "deadlock"


@pytest.mark.parametrize(("mode", "kind"), [("receives", "deadlock"), ("polls", "missing_partner")])
def test_the_logs_of_a_running_job_are_copied(start, tlog, product, tmp_path, mode, kind):
    local, snapshot = tmp_path / "local", tmp_path / "new" / "snapshot"
    job = start(2, mode, TLOG_LOCAL_DIR=local)
    alive = job.report_when(has_hung)
    command = ("recover", "--collect", "--output", snapshot, job.folder)
    assert "2 ranks" in tlog(*command).stdout
    assert "File exists" in tlog(*command, check=False).stderr
    assert product.report(snapshot)["state"] == "partial"
    assert product.report(job.folder)["state"] == "running"
    job.kill()
    shutil.rmtree(local)
    first = product.report(snapshot)["findings"][0]
    assert (first["kind"], first["text"]) == (kind, alive["findings"][0]["text"])
    assert "tlog recover --collect" in tlog("report", job.folder, check=False).stderr


@pytest.mark.parametrize(
    ("mode", "function", "line", "word"),
    [("busy", "converge", "converge", "running"), ("asleep", "main", "asleep", "blocked")],
)
def test_a_rank_outside_mpi_shows_its_stack(start, tlog, site, mode, function, line, word):
    job = start(2, mode)
    alive = job.report_when(lambda report: has_hung(report) and report["positions"][1]["stack"])
    job.kill()
    frame = f"{function} ({site('hangs.c', line)})"
    for report in (alive, job.product.report(job.folder)):
        waiting, outside = report["positions"]
        assert waiting["stack"] is None
        assert frame in outside["stack"] and outside["stack"][-1].startswith("main ")
        assert report["findings"][0]["code"] == function
    text = tlog("report", job.folder).stdout
    assert f"rank 1 was {word} in" in text and frame in text


def test_a_killed_rank_computes_until_its_last_sample(start, tlog):
    job = start(2, "busy")
    job.report_when(
        lambda report: (
            has_hung(report)
            and any(row["function"] == "converge" and row["samples"] > 40 for row in report["code"])
        )
    )
    job.kill()
    report = job.report_when(lambda report: report["state"] == "killed")
    events = map(json.loads, tlog("dump", "--json", "--ranks", 1, job.folder).stdout.splitlines())
    times = [e["time_s"] for e in events if e["event"] == "sample" and e["name"] == "converge"]
    first, last = times[0], times[-1]
    assert report["ranks"][1]["compute_s"] >= last - first - 1e-6
    (row,) = (row for row in report["code"] if row["function"] == "converge")
    assert row["samples"] >= len(times) - 1

    done = tlog("report", "--json", "--from", f"{first:.9f}", "--to", f"{last:.9f}", job.folder)
    assert json.loads(done.stdout)["ranks"][1]["compute_s"] == pytest.approx(last - first, abs=1e-6)
    assert "computing until the end" in tlog("report", "--all", job.folder).stdout


def test_naps_after_the_last_call_do_not_silently_pass_for_running(start):
    def warns(report):
        return any("rank 1 had no core" in warning for warning in report["warnings"])

    assert start(2, "naps").report_when(warns)["state"] == "running"


@pytest.mark.parametrize("mode", ["trace", "summary"])
def test_a_rank_that_sleeps_is_blocked_until_the_kill(start, product, tlog, mode):
    job = start(2, "late sleep", TLOG_MODE=mode)
    alive = job.report_when(lambda report: (report["ranks"][1]["blocked_s"] or 0) > 1.5)
    # The tracer notes ten times a second that the rank is alive.
    time.sleep(0.5)
    job.kill()
    job.report_when(lambda report: report["state"] == "killed")
    killed = product.report(job.folder)
    assert ("summary" in killed) == (mode == "summary")
    sleeper = killed["ranks"][1]
    assert alive["ranks"][1]["blocked_s"] <= sleeper["blocked_s"] <= sleeper["compute_s"]
    assert sleeper["compute_s"] <= killed["runtime_s"]
    hang, *others = killed["findings"]
    assert hang["kind"] == "missing_rank"
    assert all(finding["cost_s"] < 1.5 for finding in others)
    assert all((row["caused_wait_s"] or 0) < 1.5 for row in killed["code"])

    end = killed["runtime_s"]
    done = tlog("report", "--from", f"{end - 1:.3f}", "--to", f"{end - 0.5:.3f}", job.folder)
    text = " ".join(done.stdout.split())
    assert "Rank 1 " in text and "many and small" not in text


@pytest.mark.parametrize(
    ("mode", "kind"), [("receives", "deadlock"), ("tags", "envelope_mismatch")]
)
def test_several_processes_give_a_killed_job_the_same_diagnosis(product, tlog, start, mode, kind):
    job = start(2, mode)
    job.report_when(has_hung)
    job.kill()
    job.report_when(lambda report: report["state"] == "killed")
    arguments = ["report", "--json", "--no-cache", job.folder]
    expected = tlog(*arguments).stdout
    assert json.loads(expected)["findings"][0]["kind"] == kind
    for processes in (2, 3):
        done = product.mpiexec(processes, [product.tlog, *arguments, "--mpi"], traced=False)
        assert done.stdout == expected
