"""Reading the raw logs of a running or killed job: only what is new, and nothing left behind."""

import json
import os
import re
import shutil
import signal
import struct
import subprocess
import time

import pytest
from support import TESTS, mpi_tool, run

KILLED = TESTS / "convert/version2/killed"
LENGTH = re.compile(r"(?<=_ns=)\d+")


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def events(dump):
    """Each event's time in nanoseconds, its lengths, and all else."""
    for line in dump.splitlines():
        when, rest = line.split(maxsplit=1)
        if when[-1].isdigit():
            yield int(when.replace(".", "")), LENGTH.findall(rest), LENGTH.sub("", rest)


def spoil_first_block(log):
    """A short log is also in its tail, which follows the records in the ring's file."""
    ring = log.with_suffix(".ring")
    capacity, log_size = struct.unpack_from("<12xI40xQ", ring.read_bytes())
    for path, start in [(log, 0)] + [(ring, 64 + capacity)] * (log_size < 256 << 10):
        with path.open("r+b") as file:
            file.seek(start + 100)
            file.write(b"spoilt")


def test_only_what_is_new_is_converted(product, tmp_path):
    folder, cache = tmp_path / "run", {"XDG_CACHE_HOME": tmp_path / "cache"}
    rank = product.rank_command(
        [product.build("tests/convert/growing.c", "-fopenmp")],
        settings={"TLOG_DIR": folder, "OMP_WAIT_POLICY": "passive"},
    )
    words = ["timeout", "--kill-after=5", 120, mpi_tool("mpiexec"), "-n", 2, *rank]
    quiet = subprocess.DEVNULL
    job = subprocess.Popen(map(str, words), stdin=quiet, stdout=quiet, stderr=quiet)
    checkpoints = set()

    def has_gone_on_twice():
        run([product.tlog, "dump", "--to", "1ns", folder], env=cache, check=False)
        checkpoints.update(path.read_bytes() for path in tmp_path.glob("**/0.checkpoint"))
        return len(checkpoints) >= 3

    def has_ended():
        report = run([product.tlog, "report", "--json", folder], env={"TLOG_CACHE": "off"})
        return json.loads(report.stdout)["state"] == "killed"

    try:
        wait_until(has_gone_on_twice)
    finally:
        job.terminate()
        job.wait()
    wait_until(has_ended)
    fresh = list(events(run([product.tlog, "dump", folder], env={"TLOG_CACHE": "off"}).stdout))
    assert {"team_begin", "send_start", "collective_end"} <= {row[2].split()[2] for row in fresh}

    # Whoever reads the first block again finds that its checksum is wrong.
    spoil_first_block(folder / "raw/0-0.log")
    assert "checksum" in run([product.tlog, "dump", folder], env={"TLOG_CACHE": "off"}).stderr
    continued = run([product.tlog, "dump", folder], env=cache)
    assert "checksum" not in continued.stderr
    for ours, theirs in zip(events(continued.stdout), fresh, strict=True):
        assert ours[2] == theirs[2]
        assert abs(ours[0] - theirs[0]) <= 3, (ours, theirs)
        assert list(map(int, ours[1])) == pytest.approx(list(map(int, theirs[1])), rel=1e-4, abs=4)


def test_names_follow_the_binary_and_its_debug_file(product, tmp_path):
    program, folder, debug = tmp_path / "growing", tmp_path / "run", tmp_path / "debug"
    built = product.build("tests/convert/growing.c", "-fopenmp", "-Wl,--build-id=0xabcdef01")
    (debug / ".build-id/ab").mkdir(parents=True)
    run(["objcopy", "--only-keep-debug", built, debug / ".build-id/ab/cdef01.debug"])
    run(["strip", built, "-o", program])
    settings = {"TLOG_DIR": folder, "OMP_WAIT_POLICY": "passive"}
    rank = product.rank_command([program], settings=settings)
    words = ["timeout", "--kill-after=5", 120, mpi_tool("mpiexec"), "-n", 2, *rank]
    quiet = subprocess.DEVNULL
    job = subprocess.Popen(map(str, words), stdin=quiet, stdout=quiet, stderr=quiet)
    cache = {"XDG_CACHE_HOME": tmp_path / "cache"}

    def has_checkpoint():
        run([product.tlog, "dump", "--to", "1ns", folder], env=cache, check=False)
        return list(tmp_path.glob("**/0.checkpoint"))

    def sites(**settings):
        dump = run([product.tlog, "dump", folder], env={**cache, **settings}).stdout
        found = set(re.findall(r"growing(\.c:|\+0x)", dump))
        # The report's analysis is cached, and must follow too.
        report = run([product.tlog, "report", "--csv", "sites", folder], env={**cache, **settings})
        assert set(re.findall(r"growing(\.c:|\+0x)", report.stdout)) == found
        return found

    try:
        wait_until(has_checkpoint)
    finally:
        job.terminate()
        job.wait()
    assert sites() == {"+0x"}
    assert sites(TLOG_DEBUG_PATH=debug) == {".c:"}
    program.write_bytes(built.read_bytes())
    assert sites() == {".c:"}
    program.write_bytes(b"rebuilt")
    assert sites() == {"+0x"}

    told = run([product.tlog, "recover", "--remove-raw", folder]).stderr
    assert re.search("lacks the functions and lines of growing.*the raw logs stay", told)
    program.write_bytes(built.read_bytes())
    shutil.rmtree(folder / "traces")
    for name in ("traces.otf2", "traces.def"):
        (folder / name).unlink()
    assert "lacks" not in run([product.tlog, "recover", "--remove-raw", folder]).stderr
    assert not (folder / "raw").exists()
    assert sites() == {".c:"}


def blocked_reader(product, settings):
    """It has converted the logs, and waits for room in its pipe."""
    ours, theirs = os.pipe2(os.O_NONBLOCK)
    with pytest.raises(BlockingIOError):
        while True:
            os.write(theirs, bytes(4096))
    os.set_blocking(theirs, True)
    environment = {**os.environ, **{key: str(value) for key, value in settings.items()}}
    words = [product.tlog, "dump", KILLED]
    reader = subprocess.Popen(words, stdout=theirs, env=environment, start_new_session=True)
    os.close(theirs)
    return reader, ours


@pytest.mark.parametrize("ending", [signal.SIGTERM, signal.SIGKILL])
def test_nothing_is_left_after_a_signal(product, tmp_path, ending):
    reader, pipe = blocked_reader(product, {"TLOG_CACHE": "off", "TMPDIR": tmp_path})
    try:
        wait_until(lambda: list(tmp_path.glob("*/traces.otf2")))
    finally:
        os.killpg(reader.pid, ending)
        assert reader.wait() == -ending
        os.close(pipe)
    wait_until(lambda: not any(tmp_path.iterdir()))


def test_what_a_killed_batch_job_left_is_cleared_away(product, tmp_path):
    left = tmp_path / f"tlog-temporary-{os.uname().nodename}-abc123"
    others = [tmp_path / "tlog-temporary-elsewhere-abc123", tmp_path / "tlog-trace"]
    for folder in (left, *others):
        (folder / "traces").mkdir(parents=True)
        os.utime(folder, (0, 0))
    run([product.tlog, "dump", KILLED], env={"TLOG_CACHE": "off", "TMPDIR": tmp_path})
    assert sorted(tmp_path.iterdir()) == others


def test_a_second_reader_does_not_wait_for_the_first(product, tmp_path):
    settings = {"XDG_CACHE_HOME": tmp_path}
    alone = run([product.tlog, "dump", KILLED], env={"TLOG_CACHE": "off"}).stdout
    reader, pipe = blocked_reader(product, settings)
    try:
        wait_until(lambda: list(tmp_path.glob("**/traces.otf2")))
        assert run([product.tlog, "dump", KILLED], env=settings).stdout == alone
    finally:
        reader.kill()
        reader.wait()
        os.close(pipe)
    assert run([product.tlog, "dump", KILLED], env=settings).stdout == alone


@pytest.mark.parametrize("part", ["raw", "raw/0.rank", "raw/1-0.log"])
def test_any_raw_file_opens_its_run(product, part):
    assert product.report(KILLED / part)["events"] == product.report(KILLED)["events"]
