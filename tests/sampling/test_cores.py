"""Time without a core equals what the program itself measured."""

import os

import pytest


def lost(result, suffix=""):
    return result.lost_s[0, f"preempted{suffix}"] + result.lost_s[0, f"blocked{suffix}"]


def test_sleeps_are_told_apart_inside_and_outside_calls(sampled):
    result = sampled("measured.c", "sleeps", ranks=2)
    outside, inside = map(float, result.words[:2])
    assert result.lost_s[0, "blocked"] >= 0.29
    assert result.lost_s[0, "blocked_in_mpi"] + result.lost_s[1, "blocked_in_mpi"] >= 0.14
    # The barriers around them may be preempted too.
    assert lost(result) >= outside - 0.01 and lost(result, "_in_mpi") >= inside - 0.01
    assert result.lost_s[0, "blocked"] <= outside + 0.01


def test_a_shared_core_shows_as_preemption(sampled):
    result = sampled("measured.c", "crowded")
    truth = float(result.words[0])
    assert truth > 0.1
    assert result.lost_s[0, "preempted"] + result.lost_s[0, "preempted_in_mpi"] >= 0.9 * truth
    assert result.lost_s[0, "blocked"] < 0.1 * truth


def test_frequent_losses_are_merged_and_none_is_dropped(sampled):
    result = sampled("measured.c", "naps")
    truth = float(result.words[0])
    assert lost(result) + lost(result, "_in_mpi") >= 0.98 * truth
    assert result.lost_s[0, "blocked"] >= 0.65
    assert result.readings[0] < 220 + 440 * truth


def test_openmp_workers_have_readings(sampled):
    result = sampled("measured.c", "sleepy_team")
    assert 0.07 < result.blocked_s[1] < float(result.words[0]) + 0.03


def test_peak_memory_is_the_programs(sampled):
    result = sampled("measured.c", "large")
    assert result.properties["tlog:peak_memory"] == pytest.approx(int(result.words[0]), rel=0.05)


def test_the_binding_is_recorded(product, folder):
    core = max(os.sched_getaffinity(0))
    program = product.build("tests/sampling/measured.c", "-fopenmp", "-ldl")
    product.trace(folder, 1, ["taskset", "-c", core, program, "large"])
    [rank] = product.report(folder)["ranks"]
    assert rank["binding"] == str(core)
    assert rank["peak_memory_bytes"] > 100 << 20
