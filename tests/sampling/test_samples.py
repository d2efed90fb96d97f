"""Samples add up to the CPU time that the program spent in each function."""

import json
import os
import signal
import subprocess
import sys
import time

import pytest
from sampling.archive import Sampled
from support import TESTS, run, skip_if_kernel_forbids_samples


def about(seconds):
    """On a busy core a thread misses ticks, and its next sample makes up for them."""
    return pytest.approx(seconds, abs=0.06)


def dumped(product, folder, kind):
    lines = run([product.tlog, "dump", "--json", folder]).stdout.splitlines()
    return [event for event in map(json.loads, lines) if event["event"] == kind]


def test_functions_get_their_time(sampled, product, folder):
    result = sampled("measured.c", "shares", ranks=2, spin=True)
    assert [result.seconds_in("major", rank) for rank in (0, 1)] == [about(0.3)] * 2
    assert [result.seconds_in("minor", rank) for rank in (0, 1)] == [0, about(0.15)]
    # Rank 0 spins in its barrier, which needs no samples.
    assert sum(sample.weight_s for sample in result.samples if sample.rank == 0) == about(0.3)
    stacks = [sample.stack for sample in result.samples if sample.stack[:1] == ["minor"]]
    assert all(stack[1] == "shares" and "main" in stack for stack in stacks) and stacks

    ours = [
        (event["rank"], event.get("name", ""), event["weight_ns"] / 1e9)
        for event in dumped(product, folder, "sample")
    ]
    theirs = [(item.rank, "".join(item.stack[:1]), item.weight_s) for item in result.samples]
    assert sorted(ours) == sorted(theirs)


def test_threads_that_never_call_mpi_are_sampled(sampled, product, folder):
    result = sampled("measured.c", "threads")
    assert result.seconds_in("major") == about(0.3)
    # A thread's time after its last tick is lost.
    assert 0.1 < result.seconds_in("minor") < 0.36
    assert result.seconds_in("major", thread=0) == 0
    assert result.threads <= 4
    assert product.report(folder)["ranks"][0]["threads"] == 1


def test_openmp_workers_are_sampled_in_their_own_rows(sampled):
    result = sampled("measured.c", "team")
    assert [result.seconds_in("major", thread=thread) for thread in (0, 1)] == [about(0.2)] * 2


def test_a_pause_has_neither_samples_nor_readings(sampled):
    result = sampled("measured.c", "paused")
    assert result.seconds_in("major") == about(0.2)
    assert result.seconds_in("minor") == 0
    assert result.lost_s[0, "blocked"] < 0.05


def test_ever_new_stacks_take_bounded_room(sampled, folder):
    result = sampled("measured.c", "recursion", settings={"TLOG_KEEP_RAW": "on"})
    assert result.seconds_in("minor") == pytest.approx(0.8, abs=0.1)
    assert max(len(sample.stack) for sample in result.samples) > 200
    assert (folder / "raw/0-0.samples.log").stat().st_size < 160_000


def test_code_without_unwind_tables_keeps_a_partial_stack(sampled):
    result = sampled("measured.c", "without_tables")
    stacks = {tuple(sample.stack) for sample in result.samples}
    assert {("bare_loop",), ("minor", "bare_loop")} <= stacks


def test_python_functions_get_their_time(product, folder):
    bridge = product.build("tests/sampling/plugin.c", "-shared", "-fPIC", "-DNAME=native")
    product.trace(folder, 1, [sys.executable, TESTS / "sampling/script.py", bridge])
    result = Sampled(product, folder)
    skip_if_kernel_forbids_samples(folder)
    assert result.seconds_in("interpret") == about(0.2)
    assert result.seconds_in("delegate") == about(0.1)
    assert all("delegate" in item.stack for item in result.samples if "native" in item.stack)


def test_the_rate_can_be_chosen(sampled):
    result = sampled("measured.c", "shares", settings={"TLOG_SAMPLE": "20"})
    assert 4 <= len(result.samples) <= 7
    assert result.seconds_in("major") == about(0.3)


def test_a_wrong_rate_is_named(sampled):
    result = sampled("measured.c", "team", settings={"TLOG_SAMPLE": "fast"})
    assert "TLOG_SAMPLE=fast is not on, off or" in result.said
    assert result.samples


@pytest.mark.parametrize(
    ("before", "flags", "reason"),
    [
        ([], ["--sample", "off"], "TLOG_SAMPLE is off"),
        (["setarch", "--uname-2.6"], [], "CONFIG_POSIX_CPU_TIMERS_TASK_WORK"),
    ],
)
def test_missing_samples_are_explained(product, folder, before, flags, reason):
    program = product.build("tests/sampling/measured.c", "-fopenmp", "-ldl")
    command = [*before, product.tlog, "run", "--dir", folder, *flags, program, "paused"]
    product.mpiexec(1, command, traced=False)
    result = Sampled(product, folder)
    assert not result.samples and result.readings[0] > 0
    assert reason in result.properties["tlog:no_samples"]
    assert reason in product.report(folder)["ranks"][0]["why_no_samples"]


@pytest.mark.parametrize("local", [False, True])
def test_a_killed_rank_keeps_its_last_samples(sampled, product, folder, tmp_path, local):
    settings = {"TLOG_LOCAL_DIR": tmp_path / "local"} if local else {}
    result = sampled("measured.c", "killed", check=False, settings=settings)
    assert result.seconds_in("major") == about(0.2)
    assert "minor" in result.samples[-1].stack
    assert result.properties["tlog:peak_memory"] > 1e6
    run([product.tlog, "recover", "--remove-raw", folder])
    assert not (folder / "raw").exists() and not list(tmp_path.glob("local/*"))


def test_a_blocked_rank_shows_its_stack_while_it_runs(product, folder, tmp_path):
    program = product.build("tests/sampling/measured.c", "-fopenmp", "-ldl")
    command = product.rank_command([program, "blocked"], settings={"TLOG_DIR": folder})
    with subprocess.Popen(["timeout", "60", *map(str, command)], stdout=subprocess.PIPE) as job:
        rank = int(job.stdout.readline())
        try:
            for attempt in range(100):
                time.sleep(0.3)
                snapshot = tmp_path / str(attempt)
                run([product.tlog, "recover", "--output", snapshot, folder])
                result = Sampled(product, snapshot)
                skip_if_kernel_forbids_samples(snapshot)
                if "await_input" in result.samples[-1].stack:
                    break
        finally:
            os.kill(rank, signal.SIGKILL)
    last = result.samples[-1]
    assert last.weight_s == 0 and "read" in last.stack[0]
    assert last.stack[last.stack.index("await_input") + 1] == "blocked"
    assert result.seconds_in("major") == about(0.1)


def test_a_damaged_sample_log_spares_the_calls(sampled, product, folder, tmp_path):
    sampled("measured.c", "shares", settings={"TLOG_KEEP_RAW": "on"})
    log = folder / "raw/0-0.samples.log"
    data = bytearray(log.read_bytes())
    data[len(data) // 2] ^= 0xFF
    log.write_bytes(data)
    run([product.tlog, "recover", "--output", tmp_path / "again", folder])
    report = product.report(tmp_path / "again")
    assert any("0-0.samples.log is damaged" in warning for warning in report["warnings"])
    assert {"name": "MPI_Barrier", "calls": 2}.items() <= next(
        function for function in report["functions"] if function["name"] == "MPI_Barrier"
    ).items()
