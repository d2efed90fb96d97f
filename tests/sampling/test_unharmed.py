"""Sampling never disturbs a program, and goes on whatever the program does with signals."""

import pytest
from support import SOURCE, run


@pytest.mark.parametrize(
    "scenario",
    [
        "sleeps",
        "own_profiler",
        "catches_all",
        "resets_all",
        "blocks_all",
        "sets_ids",
        "forks",
        "throws",
        "small_stack",
        "coroutine",
        "own_signal_stack",
        "tiny_signal_stack",
        "cancels",
    ],
)
def test_the_program_notices_nothing(sampled, scenario):
    result = sampled("unharmed.cpp", scenario)
    assert result.words == ["done"]
    assert any("work" in sample.stack for sample in result.samples)


def test_a_program_may_exec(sampled):
    # The launcher may mind that MPI was never finalised.
    result = sampled("unharmed.cpp", "execs", check=False)
    assert "done" in result.words
    assert result.seconds_in("work") == pytest.approx(0.15, abs=0.05)


def test_plugins_at_one_address_keep_their_names(sampled, tmp_path):
    plugins = [tmp_path / f"{name}.so" for name in ("first", "second")]
    for plugin in plugins:
        source = SOURCE / "tests/sampling/plugin.c"
        run(["cc", "-g", "-O1", "-shared", "-fPIC", f"-DNAME={plugin.stem}", source, "-o", plugin])
    result = sampled("unharmed.cpp", "loads", *plugins)
    assert result.words == ["done"]
    assert result.seconds_in("first") == pytest.approx(0.3, abs=0.08)
    assert result.seconds_in("second") == pytest.approx(0.1, abs=0.08)
