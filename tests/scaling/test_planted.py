"""Real runs of programs that stop scaling for a known reason."""

import json
import math
import os

import pytest
from support import skip_if_kernel_forbids_samples

PROGRAM_CAUSES = ("serial", "imbalance", "computing", "communication", "other")
RANKS = [(1, 1), (2, 1), (4, 1), (8, 1)]
ATTEMPTS = 4
# The seconds that planted.c needs at least, on so many threads in all.
PLANS = {
    "serial": lambda size: 0.2 + 0.4 / size,
    "collective": lambda size: 0.1 * math.log2(size) + 0.48 / size,
    "threads": lambda size: 0.2 + 0.4 / size,
    "sampled": lambda size: 0.2 + 0.2 / size,
}


@pytest.fixture
def planted(product, study, tmp_path):
    """Studies runs of some sizes, checks their times, and passes the study to CHECK. A failure is
    tried again only if the program's own clock shows that the machine held it up."""
    program = product.build("tests/scaling/planted.c", "-fopenmp", link_tlog=True)

    def checked(words, sizes, check, pin=(), **settings):
        plans = [PLANS[words[0]](ranks * threads) for ranks, threads in sizes]
        for attempt in range(1, ATTEMPTS + 1):
            folders, times = [], []
            for ranks, threads in sizes:
                folders.append(tmp_path / f"{ranks}x{threads}-{attempt}")
                own = {"OMP_NUM_THREADS": threads, "OMP_WAIT_POLICY": "passive", **settings}
                done = product.trace(folders[-1], ranks, [*pin, program, *words], settings=own)
                moments = [float(word) for word in done.stdout.split()]
                times.append(max(moments) - min(moments))
            found = study(*folders)
            assert [(row["ranks"], row["threads"]) for row in found["runs"]] == sizes
            for row, plan in zip(found["runs"], plans, strict=True):
                assert row["runtime_s"] > 0.99 * plan
            is_on_time = times == pytest.approx(plans, rel=0.04)
            truth = plans if is_on_time else times
            try:
                speedups = [row["speedup"] for row in found["runs"]]
                assert speedups == pytest.approx([truth[0] / time for time in truth], rel=0.1)
                return check(found)
            except AssertionError:
                if is_on_time or attempt == ATTEMPTS:
                    raise

    return checked


def main_part(result, cause):
    """A busy machine adds time without a core to any run, so only that may outweigh CAUSE."""
    last = result["runs"][-1]
    assert result["cause"] in (cause, "preempted")
    assert max(PROGRAM_CAUSES, key=lambda kind: last[f"{kind}_s"]) == cause
    parts = [
        part
        for part in result["causes"]
        if (part["ranks"], part["threads"], part["cause"])
        == (last["ranks"], last["threads"], cause)
    ]
    part = max(parts, key=lambda part: part["loss_s"])
    assert result["cause"] != cause or f"in {part['function']}" in result["cause_text"]
    return part


def test_a_serial_part(planted):
    def check(result):
        assert main_part(result, "serial")["function"] == "setup"

    planted(["serial"], RANKS, check, TLOG_SAMPLE="off")


def test_a_growing_collective(planted):
    def check(result):
        part = main_part(result, "communication")
        assert part["function"] == "MPI_Allreduce"
        assert part["site"].startswith("planted.c:")

    planted(["collective"], RANKS, check, TLOG_SAMPLE="off")


def test_a_serial_part_between_parallel_regions(planted):
    def check(result):
        part = main_part(result, "serial")
        assert part["function"] == "setup"
        assert "one thread" in part["why"]

    planted(["threads"], [(1, 1), (1, 4)], check, TLOG_SAMPLE="off")


@pytest.mark.parametrize("mode", ["trace", "summary"])
def test_a_serial_function_is_named_from_samples(planted, mode, tmp_path):
    def check(result):
        skip_if_kernel_forbids_samples(tmp_path / "1x1-1")
        assert [row["summary"] for row in result["runs"]] == [mode == "summary"] * 2
        parts = [part for part in result["causes"] if part["function"] == "read_mesh"]
        assert [(part["cause"], part["why"]) for part in parts] == [
            ("serial", "only rank 0 runs it")
        ]
        assert parts[0]["path"].endswith("sampled › read_mesh")

    planted(["sampled", *(["long"] if mode == "summary" else [])], RANKS[:2], check, TLOG_MODE=mode)


def test_ranks_that_share_a_core(planted):
    def check(result):
        (warning,) = (text for text in result["warnings"] if text.startswith("On 4 ranks"))
        assert "time without a core, and waiting for it, take" in warning

    core = min(os.sched_getaffinity(0))
    planted(["sampled"], [(1, 1), (4, 1)], check, pin=["taskset", "-c", core])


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

    two = tmp_path / "two"
    product.trace(two, 2, [program, "serial"])
    warnings = json.loads(tlog("scaling", "--json", a, b, two).stdout)["warnings"]
    (warning,) = (text for text in warnings if "count as repeats" in text)
    assert warning.startswith("The runs on 1 rank count as repeats, but differ in: Label, Command")
