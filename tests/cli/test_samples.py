"""Traces that other tools wrote give the figures that come with them."""

import json
import shutil

import pytest
from support import mpi_tool


@pytest.mark.parametrize(
    ("name", "ranks", "events"),
    [("pipit-ping-pong", 2, 120), ("tracer-stencil4d-32", 32, 4324), ("sst-ember", 4, 80)],
)
def test_score_p_traces(product, tlog, samples, name, ranks, events):
    anchor = samples / name / "traces.otf2"
    report = product.report(anchor)
    assert (len(report["ranks"]), report["events"]) == (ranks, events)
    assert name != "pipit-ping-pong" or report["messages"]["unmatched"] == 0
    lines = tlog("report", anchor).stdout.splitlines()
    assert len(lines) < 120
    assert max(map(len, lines)) <= 100
    assert json.loads(tlog("export", anchor).stdout)["traceEvents"]


def test_a_classic_log_gives_its_intervals_and_no_invented_figure(product, tlog, samples):
    log = samples / "classic/trace.log"
    ranks = product.report(log, "--region", "event 1")["ranks"]
    expected = [0.021282, 0.041203, 0.061576, 0.081340]
    assert [rank["total_s"] for rank in ranks] == pytest.approx(expected, abs=1e-6)

    report = product.report(log)
    assert {rank["wait_s"] for rank in report["ranks"]} == {None}
    assert set(report["efficiency"].values()) == {None}
    assert [row["calls"] for row in report["functions"]] == [4 * 20, 4 * 20]
    assert "event 1" in tlog("report", log).stdout
    assert tlog("dump", log).stdout.count('mark "event 3"') == 4 * 20


def test_a_trace_of_eztrace_is_matched_and_names_the_slow_rank(product, tmp_path):
    if not shutil.which("eztrace") or "mpich" not in mpi_tool("mpiexec"):
        pytest.skip("this needs EZTrace and MPICH")
    command = ["eztrace", "-t", "mpich", product.build("tests/cli/planted.c"), "blocking"]
    product.mpiexec(2, command, traced=False, cwd=tmp_path)
    report = product.report(tmp_path / "planted_trace")
    assert (report["messages"]["matched"], report["messages"]["unmatched"]) == (8, 0)
    assert ("slow_rank", 1, "MPI_Send") in [
        (f["kind"], f["rank"], f["function"]) for f in report["findings"]
    ]
