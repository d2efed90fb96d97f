"""`tlog bench network` recovers planted networks, and measures a real one."""

import json
import random
import shutil
from xml.etree import ElementTree

import pytest
from support import run

QUICK = ["network", "--max-size", "64K", "--repetitions", 5, "--oversubscribe"]


def planted(time_s, eager=None, noise=0):
    draw = random.Random(1)
    lines = [f"eager {eager}"] if eager else []
    sizes = sorted({int(factor * 2**power) for power in range(23) for factor in (1, 1.5)})
    for pattern in ("ping_pong", "exchange", "allreduce"):
        for size in sizes:
            typical = time_s(size) * (1 + draw.uniform(-noise, noise))
            lines += [f"size {pattern} {size}", *(f"time {typical * f}" for f in (1, 1, 50, 1, 1))]
    return lines


def ranges(result):
    return [tuple(one.values()) for one in result.json["ping_pong"]["ranges"]]


def test_one_line_stays_one_range_under_noise(played_back):
    result = played_back(planted(lambda n: 2e-6 + n / 1e10, noise=0.05), "network")
    assert ranges(result) == [pytest.approx((0, 2e-6, 1e10), rel=0.04)]
    assert result.json["half_peak_bytes"] == pytest.approx(20_000, rel=0.06)
    assert result.json["eager_limit_bytes"] is None


def test_each_protocol_gets_its_own_line(played_back):
    def time_s(size):
        if size < 256:
            return 1e-6 + size / 1e9
        return 3e-6 + size / 2e9 if size <= 10_000 else 10e-6 + size / 8e9

    result = played_back(planted(time_s, eager=10_000), "network")
    expected = [(0, 1e-6, 1e9), (256, 3e-6, 2e9), (10_001, 10e-6, 8e9)]
    assert ranges(result) == [pytest.approx(one, rel=1e-5) for one in expected]
    assert result.json["half_peak_bytes"] == 80_000
    assert "Eager limit 10,000 bytes" in result.text
    assert "Planted <MPI> & co" in "".join(ElementTree.fromstring(result.svg).itertext())


def test_a_message_that_is_slower_than_an_allreduce_is_doubted(played_back):
    steady, disturbed = (planted(lambda n, s=s: s + n / 1e10) for s in (1e-6, 60e-6))
    assert played_back(steady, "network").json["warnings"] == []
    third = len(steady) // 3
    [warning] = played_back(disturbed[:third] + steady[third:], "network").json["warnings"]
    assert "A message took 60.0 us, and a whole all-reduce only 1.00 us" in warning


def test_a_dip_below_half_the_bandwidth_is_named(played_back):
    def time_s(size):
        return (1024 + size if size <= 8191 else 32768 + size) / 1e10

    result = played_back(planted(time_s, eager=8191), "network")
    assert result.json["half_peak_bytes"] == 1024
    assert "from 1.00 KiB, but not from 8.00 KiB to 32.0 KiB" in result.text


def test_two_nodes_give_a_model_for_between_hosts(bench, has_progress_thread):
    if not has_progress_thread:
        pytest.skip("only MPICH can take one node for two")
    done = bench(*QUICK, "--nodes", 2, "--json", env={"MPIR_CVAR_NUM_CLIQUES": 2})
    result = json.loads(done.stdout)
    assert (result["ranks"], result["nodes"], result["same_host"]) == (2, 2, False)
    assert "gave 1 of the 2 nodes" in bench(*QUICK, "--nodes", 2, check=False).stderr


@pytest.mark.parametrize("time_s", [lambda n: 1e-6, lambda n: 1 / n, lambda n: 1e-9 * n**1.5])
def test_odd_curves_give_no_negative_figure(played_back, time_s):
    found = ranges(played_back(planted(time_s), "network"))
    assert all(latency >= 0 and bandwidth > 0 for _, latency, bandwidth in found)


def test_a_moved_tlog_writes_a_file_that_the_report_takes(product, traffic, tmp_path):
    moved = tmp_path / "a new place"
    for folder in ("bin", "libexec"):
        shutil.copytree(product.prefix / folder, moved / folder)
    (tmp_path / "tlog-network.json").write_text("an earlier result")
    tlog = moved / "bin" / "tlog"
    run([tlog, "bench", *QUICK], cwd=tmp_path, env={"LD_PRELOAD": product.yielder})
    assert (tmp_path / "tlog-network.json").read_text() == "an earlier result"
    assert ElementTree.parse(tmp_path / "tlog-network-2.svg").getroot().tag.endswith("svg")
    report = product.report(traffic("halo", 9999, 1), "--network", tmp_path / "tlog-network-2.json")
    assert report["overlap"][0]["reference_source"] == "model"
    assert not [warning for warning in report["warnings"] if "network file" in warning]
    echoed = run([tlog, "bench", "network", "--launcher", "echo"], cwd=tmp_path, check=False)
    assert f"{moved}/libexec/" in echoed.stderr


def test_the_eager_limit_is_the_one_that_ucx_was_given(bench, product):
    if "libucp" not in run(["ldd", product.mpi_library()]).stdout:
        pytest.skip("this MPI does not link UCX")
    result = json.loads(bench(*QUICK, "--json", env={"UCX_RNDV_THRESH": 3000}).stdout)
    assert result["eager_limit_bytes"] == 2999
    assert 3000 in [one["from_bytes"] for one in result["ping_pong"]["ranges"]]


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["--ranks-per-node", 1], 2, "at least two ranks"),
        (["--max-size", "4 miles"], 2, "--max-size takes a whole number"),
        (["-o", "no/such/folder.json"], 1, "cannot write no/such/folder.json"),
        (["--launcher", "no-such-launcher"], 1, "cannot run no-such-launcher"),
        (["--launcher", "false"], 1, "failed with exit status 1"),
        (["--launcher", "a | b"], 2, "--launcher takes one command"),
    ],
)
def test_what_cannot_be_measured_says_why(bench, tmp_path, arguments, status, message):
    done = bench("network", *arguments, check=False)
    assert (done.returncode, done.stdout) == (status, "")
    assert message in done.stderr
    assert list(tmp_path.iterdir()) == []
