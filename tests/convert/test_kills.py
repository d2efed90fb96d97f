"""However a job ends, its trace holds every call that it made."""

import math
import random
import re
import shutil
import signal
import struct
from concurrent.futures import ThreadPoolExecutor

import pytest
from convert.archives import printed
from support import run

ROUND = ("MPI_Allreduce", "MPI_Irecv", "MPI_Isend", "MPI_Waitall")


def die(product, base, ranks, how, number, *, traced=True, settings=None):
    """Returns the exit status, and each rank's count of calls begun and calls returned."""
    base.mkdir()
    counts = base / "counts"
    counts.write_bytes(bytes(16 * ranks))
    command = [product.build("tests/convert/dying.c", "-rdynamic"), counts, how, number]
    settings = {"TLOG_DIR": base / "run", **(settings or {})}
    if ranks == 1:
        done = run(
            product.rank_command(command, traced=traced, settings=settings), check=False, timeout=30
        )
    else:
        done = product.mpiexec(ranks, command, traced=traced, settings=settings, check=False)
    assert done.returncode not in (0, 124), done.stderr
    return done.returncode, list(struct.iter_unpack("=QQ", counts.read_bytes()))


def check_recovery(product, folder, counts):
    run([product.tlog, "recover", "--remove-raw", folder])
    assert not (folder / "raw").exists() or not any((folder / "raw").iterdir())
    text = printed(folder, "-A")
    assert "raw/" not in text
    regions = re.findall(r'^ENTER +(\d+) +\d+ +Region: "(\w+)"', text, re.MULTILINE)
    ended = re.findall(r"^MPI_COLLECTIVE_END +(\d+) +\d+ +Operation: ALLR", text, re.MULTILINE)
    for rank, (begun, returned) in enumerate(counts):
        calls = [name for owner, name in regions if owner == str(rank) and name in ROUND]
        assert returned <= len(calls) <= begun
        assert calls == [ROUND[index % len(ROUND)] for index in range(len(calls))]
        assert math.ceil(returned / len(ROUND)) <= ended.count(str(rank)) <= calls.count(ROUND[0])


@pytest.mark.parametrize(
    ("how", "kills", "largest"),
    [("timer", 160, 1_500_000), ("flush", 20, 2), ("finalize", 40, 6_000_000), ("convert", 20, 9)],
)
def test_a_kill_at_any_moment_loses_no_call(product, tmp_path, how, kills, largest):
    generator = random.Random(how)
    numbers = [index % largest for index in range(kills)]
    if largest > kills:
        numbers = [generator.randrange(largest) for _ in range(kills)]
    product.build("tests/convert/dying.c", "-rdynamic")

    def kill(index):
        base = tmp_path / str(index)
        _, counts = die(product, base, 2 if index % 10 == 9 else 1, how, numbers[index])
        was_converting = (base / "run" / ".converting").exists()
        check_recovery(product, base / "run", counts)
        shutil.rmtree(base)
        return was_converting, counts[0][1]

    with ThreadPoolExecutor(2) as pool:
        outcomes = list(pool.map(kill, range(kills)))
    if how == "convert":
        assert sum(was_converting for was_converting, _ in outcomes) >= kills / 4
    if how == "timer":
        assert len({calls for _, calls in outcomes}) > kills / 4


@pytest.mark.parametrize("how", ["segfault", "abort", "exit", "term"])
def test_the_exit_status_is_that_of_the_untraced_program(product, tmp_path, how):
    untraced, _ = die(product, tmp_path / "untraced", 1, how, 2500, traced=False)
    traced, counts = die(product, tmp_path / "traced", 1, how, 2500)
    assert traced == untraced
    assert counts == [(2500, 2500)]
    check_recovery(product, tmp_path / "traced" / "run", counts)


@pytest.mark.parametrize("how", ["segfault", "abort", "exit", "term"])
def test_the_other_ranks_keep_their_calls(product, tmp_path, how):
    _, counts = die(product, tmp_path / "job", 3, how, 52)
    folder = tmp_path / "job" / "run"
    assert product.report(folder)["complete"] is False
    check_recovery(product, folder, counts)
    assert "killed" in printed(folder, "-I")


@pytest.mark.parametrize("calls", range(0, 64, 8))
def test_a_signal_handler_may_abort_while_the_log_is_written(product, tmp_path, calls):
    status, counts = die(product, tmp_path / "job", 1, "handler", calls)
    assert status == signal.SIGTERM
    check_recovery(product, tmp_path / "job" / "run", counts)


def test_logs_on_local_storage_are_recovered_and_removed(product, tmp_path):
    local = tmp_path / "local"
    _, counts = die(product, tmp_path / "job", 2, "term", 52, settings={"TLOG_LOCAL_DIR": local})
    assert any(local.iterdir())
    check_recovery(product, tmp_path / "job" / "run", counts)
    assert not any(local.iterdir())
