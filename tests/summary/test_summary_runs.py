"""Real runs in summary mode: their size, their kills, and what the commands make of them."""

import csv
import json
import random
import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from convert.test_kills import ROUND, die
from support import run

SUMMARY = {"TLOG_MODE": "summary"}


def size_of(folder):
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())


def calls_of(report):
    return {row["name"]: row["calls"] for row in report["functions"]}


@pytest.mark.parametrize(("how", "kills"), [("timer", 5), ("flush", 8)])
def test_a_kill_at_any_moment_loses_no_call(product, tmp_path, how, kills):
    generator = random.Random(how)
    # The first writes begin the summary, and the later ones include checkpoints.
    numbers = [0, 1, 2, 3, *generator.sample(range(4, 40), kills - 5), 80]
    if how == "timer":
        numbers = [generator.randrange(200_000_000) for _ in range(kills)]
    product.build("tests/convert/dying.c", "-rdynamic")

    def kill(number):
        base = tmp_path / str(number)
        _, [(begun, returned)] = die(product, base, 1, how, number, settings=SUMMARY)
        assert size_of(base / "run") < 4_000_000
        report = product.report(base / "run")
        assert report["state"] == "killed"
        assert not [warning for warning in report["warnings"] if "raw/" in warning]
        calls = [calls_of(report).get(name, 0) for name in ROUND]
        assert returned <= sum(calls) <= begun
        assert calls == [(sum(calls) + 3 - index) // 4 for index in range(4)]
        sends = {row["name"]: row["bytes"] for row in report["functions"]}.get("MPI_Isend", 0)
        assert sends in [
            sum(4 * (1 + index % 300) for index in range(count))
            for count in (calls[2] - 1, calls[2])
        ]
        return "summary" in report

    with ThreadPoolExecutor(2) as pool:
        has_gaps = list(pool.map(kill, numbers))
    assert how == "timer" or any(has_gaps)


@pytest.mark.parametrize(
    ("how", "mode"), [("finalize", "summary"), ("classic", "summary"), ("finalize", "trace")]
)
def test_an_end_at_an_awkward_moment_counts_each_call_once(product, tmp_path, how, mode):
    command = [product.build("tests/summary/interrupted.c", "-rdynamic", link_tlog=True), how]
    settings = {"TLOG_DIR": tmp_path / "run", "TLOG_MODE": mode}
    done = run(product.rank_command(command, settings=settings), check=False, cwd=tmp_path)
    if how == "classic":
        # As if the rings were on another host.
        assert b"TLOGFOLD" in b"".join(log.read_bytes() for log in tmp_path.glob("run/raw/*.log"))
        rings = list((tmp_path / "run").rglob("*.ring"))
        assert rings
        for ring in rings:
            ring.unlink()
    report = product.report(tmp_path / "run")
    assert calls_of(report)["MPI_Barrier"] - int(done.stdout) in (0, 1)
    assert how == "classic" or not [warning for warning in report["warnings"] if "raw/" in warning]


def test_the_report_names_the_slow_rank_and_its_function(product, slow_run):
    report = product.report(slow_run, preempted=True)
    assert calls_of(report)["MPI_Allreduce"] == 2 * 300 * 500
    assert report["complete"]
    assert size_of(slow_run) < 2 * 4_000_000
    finding = next(row for row in report["findings"] if row["kind"] == "slow_rank")
    assert (finding["rank"], finding["code"], finding["function"]) == (1, "relax", "MPI_Barrier")
    if finding["scope"] == "whole_run":
        fast, slow = (row["compute_s"] - row["preempted_s"] for row in report["ranks"])
        assert 0 < finding["cost_s"] <= slow - fast + 1e-6
        # The clocks give the whole time, and two standard errors of a share are below 1 / sqrt(n).
        error = re.search(r"off by ([\d.]+) (m?s) \(([\d,]+) sa", " ".join(finding["evidence"]))
        error_s = float(error[1]) * {"ms": 1e-3, "s": 1}[error[2]]
        assert error_s < 1.2 * (slow + fast) / int(error[3].replace(",", "")) ** 0.5
    else:
        # Other programs took so much of rank 0's core that rank 1 waited as long.
        assert report["ranks"][0]["preempted_s"] > 0.2 * report["ranks"][0]["compute_s"]


def test_what_needs_events_is_unknown_or_marked(product, slow_run):
    report = product.report(slow_run)
    assert set(report["wait_by_kind_s"].values()) == set(report["critical_path"].values()) == {None}
    assert report["messages"]["matched"] is report["loop"]["iterations"] is None
    assert all(report[table] == [] for table in report["summary"]["unknown_tables"])

    text = run([product.tlog, "report", slow_run]).stdout
    assert "a summary of 300,604 calls" in text
    assert "caused wait" not in text
    assert max(map(len, text.splitlines())) <= 100
    start = " ".join(text.split()).split("--from ")[1].split()[0]
    last = product.report(slow_run, "--from", start)
    assert last["ranks"][0]["wait_s"] > 0
    assert 0 < calls_of(last)["MPI_Allreduce"] < 100_000

    ranks = run([product.tlog, "report", "--csv", "ranks", slow_run]).stdout.splitlines()
    assert [row["wait_s"] for row in csv.DictReader(ranks)] == ["", ""]
    causes = run([product.tlog, "report", "--csv", "causes", slow_run])
    assert len(causes.stdout.splitlines()) == 1
    assert "a summary has no table 'causes'" in causes.stderr

    middle = (report["summary"]["gap_from_s"] + report["summary"]["gap_to_s"]) / 2
    refused = run([product.tlog, "report", "--from", middle, slow_run], check=False)
    assert refused.returncode == 2
    assert "--from" in refused.stderr
    refused = run([product.tlog, "replay", slow_run], check=False)
    assert (refused.returncode, "is a summary" in refused.stderr) == (1, True)


def test_compare_takes_a_summary_and_a_trace(product, mixture, slow_run, tmp_path):
    product.trace(tmp_path / "short", 2, [mixture, "slow", 1, 30])
    change = json.loads(
        run([product.tlog, "compare", "--json", tmp_path / "short", slow_run]).stdout
    )
    ranks = product.report(slow_run)["ranks"]
    assert (change["a"]["summary"], change["b"]["summary"]) == (False, True)
    assert change["mean"]["a_wait_s"] > 0
    assert change["mean"]["b_wait_s"] is change["mean"]["wait_change_s"] is None
    assert change["ranks"][1]["b_compute_s"] == pytest.approx(ranks[1]["compute_s"])
    assert change["ranks"][0]["b_mpi_s"] == pytest.approx(ranks[0]["mpi_s"])
    [site] = [row for row in change["sites"] if row["function"] == "MPI_Allreduce"]
    assert (site["a_calls"], site["b_calls"]) == (30_000, 300_000)
    assert "in MPI" in run([product.tlog, "compare", tmp_path / "short", slow_run]).stdout


def test_a_trace_goes_on_as_a_summary_within_its_size(product, mixture, tmp_path):
    settings = {"TLOG_MAX_SIZE": "8M", "TLOG_SAMPLE": "off"}
    done = product.trace(tmp_path / "run", 1, [mixture, "calls", 5, 150_000], settings=settings)
    assert "stops recording" not in done.stderr
    assert done.stderr.count("rank 0 reached TLOG_MAX_SIZE") == 1
    assert size_of(tmp_path / "run") <= 8 << 20
    report = product.report(tmp_path / "run")
    calls = calls_of(report)
    assert report["complete"]
    assert (calls["all steps"], calls["MPI_Finalize"]) == (1, 1)
    assert calls["halo"] == pytest.approx(14_925, rel=0.04)
    first = product.report(tmp_path / "run", "--to", report["summary"]["gap_from_s"] - 1e-6)
    assert first["ranks"][0]["wait_s"] is not None
    assert 300 < calls_of(first)["halo"] < calls["halo"]

    middle = (report["summary"]["gap_from_s"] + report["summary"]["gap_to_s"]) / 2
    refusal = run([product.tlog, "report", "--to", middle, tmp_path / "run"], check=False).stderr
    offered = refusal.partition("--to ")[2].split()[0]
    assert calls_of(product.report(tmp_path / "run", "--to", offered))["halo"] > 300


def test_a_short_run_is_a_whole_trace(product, mixture, tmp_path):
    product.trace(tmp_path / "run", 2, [mixture, "slow", 1, 30], settings=SUMMARY)
    report = product.report(tmp_path / "run")
    assert "summary" not in report
    assert calls_of(report)["MPI_Allreduce"] == 30_000
    assert report["ranks"][0]["wait_s"] > 0


def test_a_wrong_mode_is_a_trace(product, mixture, tmp_path):
    done = product.trace(tmp_path / "run", 1, [mixture, "slow", 1, 1], settings={"TLOG_MODE": "x"})
    assert "TLOG_MODE=x is neither trace nor summary" in done.stderr
    assert not list((tmp_path / "run").rglob("*.totals"))


def test_flushes_are_not_sampled_as_the_programs_code(product, tmp_path):
    program = [product.build("tests/wrappers/repeats.c"), "only_barriers"]
    product.trace(tmp_path / "run", 1, program, settings={"TLOG_MODE": "summary"})
    sampled = {row["function"] for row in product.report(tmp_path / "run", "--all")["code"]}
    assert not [name for name in sampled if re.search("pwrite|statx|sigmask|sigtimedwait", name)]
