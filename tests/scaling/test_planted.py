"""Real runs of programs that stop scaling for a known reason."""

import json
import os

import pytest

PROGRAM_CAUSES = ("serial", "imbalance", "computing", "communication", "other")


@pytest.fixture
def planted(product, study, tmp_path):
    """Studies runs of some sizes, and checks the speed-ups against the program's own clock."""

    def result(words, sizes, pin=(), **settings):
        program = product.build("tests/scaling/planted.c", "-fopenmp", link_tlog=True)
        folders, times = [], []
        for ranks, threads in sizes:
            folders.append(tmp_path / f"{ranks}x{threads}")
            own = {"OMP_NUM_THREADS": threads, "OMP_WAIT_POLICY": "passive", **settings}
            done = product.trace(folders[-1], ranks, [*pin, program, *words], settings=own)
            moments = [float(word) for word in done.stdout.split()]
            times.append(max(moments) - min(moments))
        found = study(*folders)
        assert [(row["ranks"], row["threads"]) for row in found["runs"]] == sizes
        speedups = [row["speedup"] for row in found["runs"]]
        assert speedups == pytest.approx([times[0] / time for time in times], rel=0.1)
        return found

    return result


def main_part(result):
    """A busy machine adds time without a core to any run, so that is passed over."""
    last = result["runs"][-1]
    cause = max(PROGRAM_CAUSES, key=lambda kind: last[f"{kind}_s"])
    parts = [
        part
        for part in result["causes"]
        if (part["ranks"], part["threads"], part["cause"])
        == (last["ranks"], last["threads"], cause)
    ]
    return max(parts, key=lambda part: part["loss_s"])


RANKS = [(1, 1), (2, 1), (4, 1), (8, 1)]


def test_a_serial_part(planted):
    part = main_part(planted(["serial"], RANKS, TLOG_SAMPLE="off"))
    assert (part["cause"], part["function"]) == ("serial", "setup")


def test_a_growing_collective(planted):
    part = main_part(planted(["collective"], RANKS, TLOG_SAMPLE="off"))
    assert (part["cause"], part["function"]) == ("communication", "MPI_Allreduce")
    assert part["site"].startswith("planted.c:")


def test_a_serial_part_between_parallel_regions(planted):
    part = main_part(planted(["threads"], [(1, 1), (1, 4)], TLOG_SAMPLE="off"))
    assert (part["cause"], part["function"]) == ("serial", "setup")
    assert "one thread" in part["why"]


@pytest.mark.parametrize("mode", ["trace", "summary"])
def test_a_serial_function_is_named_from_samples(planted, mode):
    words = ["sampled", *(["long"] if mode == "summary" else [])]
    result = planted(words, RANKS[:2], TLOG_MODE=mode)
    assert [row["summary"] for row in result["runs"]] == [mode == "summary"] * 2
    (part,) = (part for part in result["causes"] if part["function"] == "read_mesh")
    assert (part["cause"], part["why"]) == ("serial", "only rank 0 runs it")
    assert part["path"].endswith("sampled › read_mesh")


def test_ranks_that_share_a_core(planted):
    core = min(os.sched_getaffinity(0))
    result = planted(["sampled"], [(1, 1), (4, 1)], pin=["taskset", "-c", core])
    (warning,) = (text for text in result["warnings"] if text.startswith("On 4 ranks"))
    assert "time without a core, and waiting for it, take" in warning


def test_runs_are_named_and_their_differences_listed(product, tlog, tmp_path):
    program = product.build("tests/scaling/planted.c", "-fopenmp", link_tlog=True)
    a, b = tmp_path / "a", tmp_path / "b"
    product.trace(a, 1, [program, "serial"], settings={"OMP_SCHEDULE": "static"})
    product.trace(b, 1, [program, "collective"], settings={"TLOG_LABEL": "tuned"})
    result = json.loads(tlog("compare", "--json", a, b).stdout)
    differences = {row["key"]: row["values"] for row in result["differences"]}
    assert differences["command"] == [f"{program} serial", f"{program} collective"]
    assert differences["OMP_SCHEDULE"] == ["static", "not set"]
    text = " ".join(tlog("compare", a, b).stdout.split())
    assert "planted serial, 1 rank" in text
    assert "tuned, 1 rank" in text
    assert "OMP_SCHEDULE A: static B: not set" in text
