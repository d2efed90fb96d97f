"""Planted hybrid programs give the figures that they measured themselves."""

import csv
import json
import os

import pytest
from support import run

BOTH = pytest.mark.parametrize("runtime", ["libgomp", "libomp"])
STEPS = 4


def kinds(report):
    return [finding["kind"] for finding in report["findings"]]


@pytest.mark.parametrize("runtime", ["libgomp", "libomp", "gcc_on_libomp"])
def test_the_time_hidden_by_threads_is_the_planted_one(product, hybrid, tmp_path, runtime):
    truths = hybrid.plant(tmp_path / "run", runtime, "overlap", ranks=2)
    report = product.report(tmp_path / "run")
    assert report["warnings"] == []
    for rank, truth in zip(report["ranks"], truths, strict=True):
        assert truth["hidden_s"] > 0.03
        assert rank["hidden_by_threads_s"] == pytest.approx(truth["hidden_s"], rel=0.1)
        assert rank["hidden_s"] == 0
        assert rank["threads"] == 3

    (region,) = report["parallel_regions"]
    assert (region["count"], region["ranks"], region["threads"]) == (2 * STEPS, 2, 3)
    if runtime != "gcc_on_libomp":
        assert region["name"] == "!$omp parallel @" + hybrid.site("overlap")
    estimate_s = sum(max(t["work_s"] + t["transfer_s"] / 3, t["transfer_s"]) for t in truths) / 2
    assert region["pipeline_estimate_s"] == pytest.approx(estimate_s, rel=0.1)
    assert [thread["messages"] for thread in report["threads"]] == [STEPS, 0, 0] * 2

    counts = hybrid.count_events(tmp_path / "run")
    assert (counts["ThreadFork"], counts["ThreadTeamBegin"]) == (2 * STEPS, 6 * STEPS)


@BOTH
def test_a_transfer_between_regions_hides_nothing(product, hybrid, tmp_path, runtime):
    hybrid.plant(tmp_path / "run", runtime, "plain", ranks=2)
    report = product.report(tmp_path / "run")
    assert [rank["hidden_by_threads_s"] for rank in report["ranks"]] == [0, 0]
    assert "Threads idle while one communicates" in [f["title"] for f in report["findings"]]


@BOTH
def test_uneven_threads_are_found(product, hybrid, tmp_path, runtime):
    (truth,) = hybrid.plant(tmp_path / "run", runtime, "uneven")
    report = product.report(tmp_path / "run", "--predict")
    assert report["ranks"][0]["thread_imbalance_s"] == pytest.approx(truth["imbalance_s"], rel=0.15)
    finding = report["findings"][0]
    assert (finding["kind"], finding["site"]) == ("thread_imbalance", hybrid.site("work"))
    busiest = max(report["threads"], key=lambda thread: thread["compute_s"])
    assert busiest["thread"] == 1


def test_the_text_tells_means_from_sums_over_threads(product, hybrid, tmp_path):
    hybrid.plant(tmp_path / "run", "libgomp", "slow_rank", ranks=2)
    text = run([product.tlog, "report", tmp_path / "run"]).stdout
    assert "Ranks (times are means over threads;" in text
    assert "over all ranks, each a mean over its threads)" in text
    for table in "MPI functions", "Call sites", "Regions of the program":
        assert f"{table} (summed over all threads of all ranks" in text
    assert max(map(len, text.splitlines())) <= 100

    region = "!$omp parallel @" + hybrid.site("work")
    text = run([product.tlog, "report", "--region", region, tmp_path / "run"]).stdout
    (line,) = (line for line in text.splitlines() if 'Idle threads lower "communication"' in line)
    assert line.endswith("and MPI 0 %.")


def test_even_threads_give_no_finding(product, hybrid, tmp_path):
    hybrid.plant(tmp_path / "run", "libgomp", "even")
    assert kinds(product.report(tmp_path / "run")) == []


def test_serial_code_is_found(product, hybrid, tmp_path):
    (truth,) = hybrid.plant(tmp_path / "run", "libgomp", "serial")
    report = product.report(tmp_path / "run")
    assert report["ranks"][0]["idle_outside_teams_s"] == pytest.approx(truth["serial_s"], rel=0.15)
    assert report["findings"][0]["title"] == "Threads idle outside parallel regions"


def test_a_rank_that_waits_for_its_own_thread_is_slow_not_late(product, hybrid, tmp_path):
    hybrid.plant(tmp_path / "run", "libgomp", "slow_rank", ranks=2)
    report = product.report(tmp_path / "run")
    assert [f["rank"] for f in report["findings"] if f["kind"] == "slow_rank"] == [1]
    assert "late_rank" not in kinds(report)


@BOTH
def test_a_team_that_outlasts_a_pause_is_recorded(product, hybrid, tmp_path, runtime):
    (truth,) = hybrid.plant(tmp_path / "run", runtime, "pause")
    report = product.report(tmp_path / "run")
    assert report["ranks"][0]["compute_s"] == pytest.approx(truth["work_s"], rel=0.15)
    counts = hybrid.count_events(tmp_path / "run")
    assert (counts["ThreadFork"], counts["ThreadTeamBegin"]) == (STEPS, 3 * STEPS)


@BOTH
def test_workers_that_finish_in_a_pause_idle_after_it(product, hybrid, tmp_path, runtime):
    hybrid.plant(tmp_path / "run", runtime, "pause_inside")
    threads = product.report(tmp_path / "run")["threads"]
    assert [thread["compute_s"] > 0.05 for thread in threads] == [True, False, False]


@BOTH
def test_teams_nest_across_flushes(product, hybrid, tmp_path, runtime):
    hybrid.plant(tmp_path / "run", runtime, "many")
    counts = hybrid.count_events(tmp_path / "run")
    assert counts["tlog flush"] >= 3
    assert counts["ThreadTeamBegin"] == counts["!$omp task"] == 3 * 1500 * STEPS
    assert product.report(tmp_path / "run")["warnings"] == []


@BOTH
def test_a_killed_run_keeps_its_threads(product, hybrid, tmp_path, runtime):
    folder = tmp_path / "run"
    done = hybrid.trace(folder, 1, [hybrid.build("hybrid", runtime), "killed"], check=False)
    assert done.returncode != 0
    run([product.tlog, "recover", folder])
    assert hybrid.count_events(folder)["ThreadTeamBegin"] == 6
    report = product.report(folder)
    assert not report["complete"]
    assert [thread["compute_s"] > 0.2 for thread in report["threads"]] == [True, True, False]


def test_cores_are_those_of_all_threads(product, hybrid, tmp_path):
    cores = len(os.sched_getaffinity(0))
    bound = {"OMP_PROC_BIND": "spread", "OMP_PLACES": "threads"}
    program = hybrid.build("hybrid", "libgomp")
    # Without a launcher, which may bind the rank by itself.
    run([product.tlog, "run", "-o", tmp_path / "bound", program, "uneven"], env=bound)
    rank = product.report(tmp_path / "bound")["ranks"][0]
    assert min(cores, 3) <= rank["cores"] <= cores
    assert rank["progress_thread"] is False

    one_core = ["taskset", "-c", min(os.sched_getaffinity(0))]
    run([*one_core, product.tlog, "run", "-o", tmp_path / "crowded", program, "uneven"])
    finding = product.report(tmp_path / "crowded")["findings"][0]
    assert any("3 threads share 1 core" in line for line in finding["evidence"])


def test_the_other_commands_take_hybrid_traces(product, hybrid, tmp_path):
    plain, overlap = tmp_path / "plain", tmp_path / "overlap"
    hybrid.plant(plain, "libgomp", "plain", ranks=2)
    hybrid.plant(overlap, "libgomp", "overlap", ranks=2)
    report = product.report(overlap)

    def tlog(*arguments):
        return run([product.tlog, *arguments]).stdout

    assert "by threads, during" in tlog("report", overlap)
    rows = list(csv.DictReader(tlog("report", "--csv", "threads", overlap).splitlines()))
    assert [(row["rank"], row["thread"]) for row in rows] == [(r, t) for r in "01" for t in "012"]

    replayed = json.loads(tlog("replay", "--json", overlap))
    assert replayed["predicted_s"] == pytest.approx(report["runtime_s"], rel=0.05)
    assert "MPI_Allreduce" in tlog("compare", plain, overlap)
    assert tlog("dump", overlap).count("team_begin") == 6 * STEPS
    events = json.loads(tlog("export", overlap))["traceEvents"]
    slices = [event for event in events if event.get("name", "").startswith("!$omp parallel")]
    assert len(slices) == 6 * STEPS


def test_offload_shows_each_threads_messages(product, hybrid, tmp_path):
    program = product.build("examples/offload.c", "-fopenmp")
    for variant, messages in (("direct", [80, 80]), ("offload", [160, 0, 0])):
        arguments = ["--local", "--oversubscribe", "--reads", 40, "--threads", 2]
        hybrid.trace(tmp_path / variant, 1, [program, "--variant", variant, *arguments])
        threads = product.report(tmp_path / variant)["threads"]
        # The first thread also has the collectives around the reads.
        assert 0 < threads[0]["messages"] - messages[0] < 10
        assert [thread["messages"] for thread in threads[1:]] == messages[1:]
        busy_s = threads[0]["compute_s"] + threads[0]["mpi_s"]
        assert threads[0]["messages_per_s"] == pytest.approx(threads[0]["messages"] / busy_s, 1e-3)
