"""Jobs whose ranks are recorded differently: by their settings, or as logs stop or are lost."""

import pytest
from summary.test_summary_runs import SUMMARY, calls_of
from support import mpi_tool, run

STEPS = 200_000
RAW = {"TLOG_SYNC": "off"}
STOPS = {"TLOG_MAX_SIZE": "2M"}


@pytest.fixture
def trace(product, tmp_path):
    def launch(kind, steps, *settings_by_rank):
        program = [product.build("tests/summary/phases.c", "-fopenmp"), kind, steps]
        words = []
        for settings in settings_by_rank:
            own = {"TLOG_DIR": tmp_path / "run", **settings}
            words += [":", "-n", 1, *product.rank_command(program, settings=own)]
        run([mpi_tool("mpiexec"), *words[1:]])
        return tmp_path / "run"

    return launch


@pytest.mark.parametrize("common", [{}, RAW], ids=["archive", "raw"])
@pytest.mark.parametrize("steps", [2000, STEPS])
@pytest.mark.parametrize(("odd_rank", "odd"), [(0, SUMMARY), (1, {"TLOG_MAX_SIZE": "6M"})])
def test_one_summarised_rank_leaves_a_whole_run(product, trace, odd_rank, odd, steps, common):
    settings = [{**common, **(odd if rank == odd_rank else {})} for rank in range(3)]
    report = product.report(trace("alone", steps, *settings))
    assert (report["complete"], "summary" in report) == (True, steps == STEPS)
    assert calls_of(report)["MPI_Barrier"] == 3 * steps


@pytest.mark.parametrize("steps", [2000, STEPS])
def test_a_summary_is_known_without_its_first_and_last_rank(product, trace, steps):
    folder = trace("alone", steps, *3 * [{**RAW, **SUMMARY}])
    for file in folder.glob("raw/[02][-.]*"):
        file.unlink()
    report = product.report(folder)
    assert ("summary" in report, calls_of(report)["MPI_Barrier"]) == (steps == STEPS, steps)
    assert (report["complete"], report["efficiency"]["load_balance"]) == (False, None)
    assert not [warning for warning in report["warnings"] if ".totals" in warning]


@pytest.mark.parametrize("other", [{}, SUMMARY], ids=["trace", "summary"])
def test_a_rank_that_stops_recording_is_compared_with_none(product, trace, other):
    folder = trace("uneven", STEPS, other, STOPS)
    report = product.report(folder)
    assert "Rank 1 is recorded only up to" in " ".join(report["warnings"])
    assert report["efficiency"]["load_balance"] is None
    assert report["over_time"][-1]["load_balance"] is None
    said = run([product.tlog, "report", "--all", folder]).stdout
    for claim in ("In all,", "times the other", "Over the whole run, rank 0 computes", "in full"):
        assert claim not in " ".join(said.split())

    until_s = report["summary"]["gap_from_s"] if other else report["over_time"][0]["to_s"]
    start = product.report(folder, "--to", until_s - 1e-6)
    assert start["efficiency"]["load_balance"] is not None
    assert not [row for row in start["findings"] if "this phase" in row["remedy"]]
