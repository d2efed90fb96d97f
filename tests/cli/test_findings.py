"""Each finding appears where its fault is planted, and not elsewhere."""

import os
import re

import pytest

PATTERNS = {"no_overlap", "empty_window", "mergeable_collectives", "small_messages", "polling"}


def only(run, kind):
    (finding,) = (finding for finding in run.report["findings"] if finding["kind"] == kind)
    return finding


@pytest.mark.parametrize(
    ("mode", "ranks", "kind"),
    [
        ("collective", 2, "slow_rank"),
        ("collective", 4, "slow_rank"),
        ("blocking", 2, "slow_rank"),
        ("nonblocking", 2, "slow_rank"),
        ("persistent", 2, "slow_rank"),
        ("neighbors", 2, "slow_rank"),
        ("stalled", 2, "no_progress"),
        ("slow_call", 2, "slow_call"),
        ("paused", 2, "late_rank"),
    ],
)
def test_a_planted_delay_comes_first_with_its_rank_line_and_cost(planted, site, mode, ranks, kind):
    run = planted(mode, ranks)
    first = run.report["findings"][0]
    assert run.truth > 0.2
    assert (first["kind"], first["rank"]) == (kind, ranks - 1)
    assert first["site"] == site("planted.c", mode)
    assert first["site"] in first["text"]
    assert 0.95 * run.truth - run.without_core_s < first["cost_s"] < 1.05 * run.truth
    assert first["evidence"] and first["remedy"]
    assert first["worst_rank"] == ranks - 1
    assert 0.04 < first["worst_to_s"] - first["worst_from_s"] < run.report["runtime_s"]

    rows = run.report["ranks"]
    assert sum(r["caused_wait_s"] for r in rows) == pytest.approx(sum(r["wait_s"] for r in rows))


def test_a_balanced_program_has_no_finding(planted, tlog):
    run = planted("balanced")
    assert run.kinds == []
    assert re.search(r"No findings|1\. Rank.* cores? ", tlog("report", run.folder).stdout)


def test_a_slow_rank_that_keeps_changing_blames_no_rank(planted, site):
    run = planted("rotating")
    assert run.kinds[0] in ("moving_imbalance", "shared_cores")
    assert run.report["findings"][0]["rank"] is None
    assert run.report["findings"][0]["site"] == site("planted.c", "rotating")
    assert run.report["efficiency"]["load_balance"] > 0.85


def test_two_phases_with_a_slow_rank_each_are_two_findings(planted, site):
    findings = planted("two_phases").report["findings"]
    assert {(f["kind"], f["rank"], f["site"]) for f in findings} == {
        ("slow_rank", 0, site("planted.c", "first phase")),
        ("slow_rank", 1, site("planted.c", "second phase")),
    }


@pytest.mark.parametrize(
    ("mode", "ranks", "kind", "comment"),
    [
        # A rank's halo with itself needs no peer to get a core, so its reference is always known.
        ("unhidden", 1, "no_overlap", "halo"),
        ("unhidden", 2, "no_overlap", "halo"),
        ("empty_window", 2, "empty_window", "halo"),
        ("small_messages", 2, "small_messages", "small messages"),
        ("polling", 2, "polling", "polling"),
    ],
)
def test_a_pattern_is_found_at_its_line(planted, site, mode, ranks, kind, comment):
    run = planted(mode, ranks)
    if (kind, ranks) == ("no_overlap", 2) and kind not in run.kinds:
        # A virtual machine's host can disturb the short reference runs unseen.
        run = planted(mode, ranks, 2)
    if (kind, ranks) == ("no_overlap", 2) and kind not in run.kinds:
        # Ranks without a core prove nothing. The report must show that, and claim nothing else.
        (exchange,) = run.report["overlap"]
        assert exchange["site"] == site("planted.c", comment)
        lost = max(row["preempted_in_mpi_s"] / row["mpi_s"] for row in run.report["ranks"])
        is_disturbed = run.lacked_cores or lost > 0.05
        assert lost > 0.25 or (exchange["verdict"] == "no_evidence" and is_disturbed)
        assert not PATTERNS & set(run.kinds)
        return
    assert only(run, kind)["site"] == site("planted.c", comment)
    assert PATTERNS & set(run.kinds) == {kind}
    costs = [finding["cost_s"] for finding in run.report["findings"]]
    assert costs == sorted(costs, reverse=True)


@pytest.mark.parametrize("mode", ["collective", "blocking", "rotating", "ping_pong"])
def test_no_pattern_is_found_where_there_is_none(planted, mode):
    assert not PATTERNS & set(planted(mode).kinds)


def test_polling_for_a_late_rank_blames_that_rank_first(planted):
    run = planted("polling")
    assert (run.kinds[0], run.report["findings"][0]["rank"]) == ("slow_rank", 1)
    assert only(run, "polling")["rank"] == 0


def test_small_messages_are_counted(planted):
    finding = only(planted("small_messages"), "small_messages")
    assert finding["rank"] == 1
    assert "160,000 small messages" in finding["text"]


@pytest.mark.parametrize("count", [1, 2])
def test_more_ranks_than_cores_are_named_as_the_likely_cause(product, tmp_path, count):
    cores = sorted(os.sched_getaffinity(0))[:count]
    command = ["taskset", "-c", ",".join(map(str, cores)), product.build("tests/cli/planted.c")]
    product.trace(tmp_path / "trace", 4, [*command, "rotating"])
    first = product.report(tmp_path / "trace")["findings"][0]
    assert first["text"].startswith(f"4 threads share {len(cores)} core")
    assert (first["kind"], first["rank"]) == ("shared_cores", None)


@pytest.mark.parametrize(("mode", "figure"), [("work", "compute_s"), ("sleep", "wait_s")])
def test_work_between_tests_is_computing_and_sleep_is_waiting(product, tmp_path, mode, figure):
    command = [product.build("tests/cli/gaps.c"), mode]
    gaps_s = float(product.trace(tmp_path / "trace", 2, command, spin=True).stdout)
    poller = product.report(tmp_path / "trace")["ranks"][0]
    assert gaps_s > 0.1
    assert poller[figure] > 0.8 * gaps_s
