"""Raw formats 2 to 4, and archives of format 2, must always open. Never make them again."""

import os
import shutil

import pytest
from sampling.archive import Sampled
from support import TESTS, run


@pytest.fixture(params=["version2", "version3", "version4"])
def killed(request):
    """A run of version2/exchange.c."""
    return TESTS / "convert" / request.param / "killed"


@pytest.mark.parametrize(
    "name", ["version2/killed", "version3/killed", "version3/archive", "version4/killed"]
)
def test_the_calls_open(product, name):
    report = product.report(TESTS / "convert" / name)
    calls = {function["name"]: function["calls"] for function in report["functions"]}
    expected = {"MPI_Isend": 4000, "MPI_Waitall": 4004, "MPI_Startall": 4, "MPI_Iprobe": 200}
    assert expected.items() <= calls.items()
    assert report["messages"]["matched"] == 4004
    sent = sum(1 + number % 50 for number in range(2000)) + 2 * 64
    assert [rank["bytes_sent"] for rank in report["ranks"]] == [sent, sent]
    waiting = [(call["rank"], call["function"], call["tag"]) for call in report["open_calls"]]
    assert waiting == [(0, "MPI_Recv", 99)]


def test_blocks_that_the_log_lacks_come_from_the_tail_in_its_ring(product, tmp_path, monkeypatch):
    monkeypatch.setenv("TLOG_CACHE", "off")
    whole = TESTS / "convert/version4/killed"
    folder = shutil.copytree(whole, tmp_path / "killed")
    os.truncate(folder / "raw/0-0.log", 32)
    report, expected = product.report(folder), product.report(whole)
    assert report["functions"] == expected["functions"]
    assert report["warnings"] == expected["warnings"]

    os.truncate(folder / "raw/0-0.ring", (folder / "raw/0-0.ring").stat().st_size - 1000)
    assert "raw/0-0.log is truncated" in " ".join(product.report(folder)["warnings"])


def test_a_damaged_tail_does_not_hide_the_log(product, tmp_path, monkeypatch):
    monkeypatch.setenv("TLOG_CACHE", "off")
    whole = TESTS / "convert/version4/killed"
    folder = shutil.copytree(whole, tmp_path / "killed")
    with (folder / "raw/0-0.ring").open("r+b") as ring:
        ring.seek(-1000, os.SEEK_END)
        ring.write(b"spoilt")
    assert product.report(folder)["functions"] == product.report(whole)["functions"]


def test_a_rank_that_has_lost_calls_is_not_taken_to_compute_until_the_kill(product, tmp_path):
    folder = shutil.copytree(TESTS / "convert/version4/killed", tmp_path / "killed")

    def ranks_last_seen(output):
        run([product.tlog, "recover", "--output", output, folder], check=False)
        return run(["otf2-print", "-G", output / "traces.otf2"]).stdout.count('e: "tlog:last_seen"')

    assert ranks_last_seen(tmp_path / "whole") == 2
    (folder / "raw/0-0.ring").unlink()
    assert ranks_last_seen(tmp_path / "part") == 1


def test_the_samples_and_core_readings_open(product, killed, tmp_path):
    run([product.tlog, "recover", "--output", tmp_path, killed])
    result = Sampled(product, tmp_path)
    for thread in [(0, 0), (1, 0), (1, 1)]:
        weights = [item.weight_s for item in result.samples if (item.rank, item.thread) == thread]
        assert sum(weights) == pytest.approx(0.1, abs=0.03)
    assert result.samples[-1].weight_s == 0
    assert result.lost_s[0, "blocked"] == pytest.approx(0.05, abs=0.01)
