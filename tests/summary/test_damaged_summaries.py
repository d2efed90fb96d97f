"""Version 1 of both formats opens for ever, and damage to either is named."""

import random
import shutil
import struct
import tarfile

import pytest
from support import TESTS, run

ROUNDS, PAIRS = 3000, 20


@pytest.fixture
def sample(tmp_path):
    """It has both raw logs and an archive."""
    with tarfile.open(TESTS / "summary/version1/run.tar.xz") as archive:
        archive.extractall(tmp_path)
    return tmp_path / "run"


@pytest.fixture
def raw(sample):
    (sample / "traces.otf2").unlink()
    return sample


def change(file, offset, data):
    with open(file, "r+b") as opened:
        opened.seek(offset)
        opened.write(data)


def check_whole(report):
    assert (report["complete"], report["summary"]["scope"]) == (True, "whole_run")
    rows = {row["name"]: (row["calls"], row["bytes"]) for row in report["functions"]}
    assert rows["MPI_Startall"] == (2 * ROUNDS, 2 * ROUNDS * 2 * PAIRS * 4)
    assert [row["messages"] for row in report["matrix"]] == [ROUNDS * PAIRS] * 2
    assert report["counters"]["unmatched_sends"] == report["counters"]["unmatched_receives"] == 0


def test_the_archive_of_version_1(product, sample):
    shutil.rmtree(sample / "raw")
    report = product.report(sample)
    check_whole(report)
    assert {"restarts.c:19", "restarts.c:20"} < {row["site"] for row in report["sites"]}


def test_a_newline_after_each_file_changes_nothing(product, sample):
    shutil.rmtree(sample / "raw")
    for file in filter(lambda path: path.is_file(), sample.rglob("*")):
        file.write_bytes(file.read_bytes() + b"\n")
    check_whole(product.report(sample))


def test_the_raw_logs_of_version_1(product, raw):
    check_whole(product.report(raw))


@pytest.mark.parametrize(
    ("harm", "words"),
    [
        (lambda file: file.unlink(), "cannot be opened"),
        (lambda file: file.write_bytes(file.read_bytes()[:-9]), "is truncated"),
        (lambda file: file.write_bytes(b""), "is truncated"),
        (lambda file: change(file, 0, b"X"), "does not start with TLOGSUMS"),
        (lambda file: change(file, 8, b"\7"), "has version 7, but this tlog reads 1"),
        (lambda file: change(file, 100, b"\7\7"), "its checksum is wrong"),
        (lambda file: shutil.copy(file.with_name("0.totals"), file), "its checksum is wrong"),
    ],
)
def test_damaged_totals_leave_their_rank_out(product, sample, harm, words):
    shutil.rmtree(sample / "raw")
    harm(sample / "traces/1.totals")
    report = product.report(sample)
    [warning] = [warning for warning in report["warnings"] if "traces/1.totals" in warning]
    assert words in warning
    assert [row["rank"] for row in report["ranks"]] == [0]
    assert (report["complete"], report["efficiency"]["load_balance"]) == (False, None)


@pytest.mark.parametrize(
    ("offset", "data", "words"),
    [
        (8, struct.pack("<I", 9), "holds a summary in a version that this tlog does not read"),
        (60, b"\xff\x7f\xff", "is damaged where its summary begins"),
        (None, b"\xff\x7f\xff", "has a summary that is truncated or damaged"),
    ],
)
def test_a_damaged_log_is_named(product, raw, offset, data, words):
    log = raw / "raw/1-0.log"
    content = log.read_bytes()
    change(log, len(content) - 200 if offset is None else content.index(b"TLOGFOLD") + offset, data)
    report = product.report(raw)
    assert not report["complete"]
    assert any(f"raw/1-0.log {words}" in warning for warning in report["warnings"])


def test_any_damage_to_a_log_gives_a_report(product, raw):
    log, generator = raw / "raw/0-0.log", random.Random(1)
    content = log.read_bytes()
    for attempt in range(6):
        offset = generator.randrange(content.index(b"TLOGFOLD"), len(content))
        rest = b"" if attempt % 2 else generator.randbytes(8) + content[offset + 8 :]
        log.write_bytes(content[:offset] + rest)
        assert "raw/0-0.log" in run([product.tlog, "report", "--all", raw]).stdout
