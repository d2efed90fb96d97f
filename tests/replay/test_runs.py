"""Replays of real runs, of other tools' traces, and of the built-in traffic."""

import json
from xml.etree import ElementTree

import pytest

SMALL = ("--steps", "20", "--columns", "2048")
NETWORKS = [("--network", "ideal"), ("--latency", "1us"), ("--network", "torus", "--size", "8x4")]


def check_replays(replay, product, trace, folder):
    report = product.report(trace)
    for number, options in enumerate([(), ("--balance", "--progress"), *NETWORKS]):
        result = replay(trace, "--otf2", folder / str(number), *options)
        assert result["baseline_error"] <= 0.05
        assert result["stops"] == []
        again = product.report(folder / str(number))
        assert again["runtime_s"] == pytest.approx(result["predicted_s"], rel=1e-3)
        assert again["messages"]["matched"] == report["messages"]["matched"]
        assert again["messages"]["unmatched"] == 0
    assert result["mesh"]["packets_arrived"] == result["mesh"]["packets_sent"] > 0
    most_computing = max(rank["compute_s"] for rank in report["ranks"])
    ideal = replay(trace, "--network", "ideal")["predicted_s"]
    assert most_computing * 0.999 <= ideal <= report["runtime_s"]


@pytest.mark.parametrize(
    ("source", "arguments"),
    [
        *(
            ("examples/jacobi.c", ("--variant", variant, *SMALL))
            for variant in ("blocking", "overlapped", "temporal", "unbalanced")
        ),
        ("examples/reductions.c", ("500",)),
        ("examples/cpi.c", ()),
        ("tests/replay/mixture.c", ()),
    ],
)
def test_programs(product, replay, tmp_path, source, arguments):
    program = product.build(source, link_tlog="cpi" in source)
    product.trace(tmp_path / "trace", 3, [program, *arguments])
    check_replays(replay, product, tmp_path / "trace", tmp_path)


@pytest.mark.parametrize("name", ["pipit-ping-pong", "sst-ember"])
def test_other_tools(product, replay, samples, tmp_path, name):
    check_replays(replay, product, next((samples / name).rglob("*.otf2")), tmp_path)


def test_a_trace_without_calls(tlog, samples):
    done = tlog("replay", samples / "classic" / "trace.log", check=False)
    assert done.returncode == 1
    assert "no MPI calls" in done.stderr


@pytest.mark.parametrize("options", [(), *NETWORKS])
def test_a_killed_run(product, replay, tmp_path, options):
    program = product.build("tests/replay/mixture.c")
    product.trace(tmp_path / "trace", 3, [program, "die"], check=False)
    result = replay(tmp_path / "trace", "--otf2", tmp_path / "new", *options)
    assert not result["complete"]
    assert result["stop_reason"]
    assert result["predicted_s"] > 0
    assert not product.report(tmp_path / "new")["complete"]


@pytest.mark.parametrize("routing", ["dimension-order", "cross-line"])
def test_congestion_rises_and_clears(replay, routing):
    result = replay("--traffic", "random", "--size", "8x8", "--routing", routing)

    def latency(begin, end):
        rows = [row for row in result["latency"] if begin <= row["clock"] < end]
        return sum(row["mean_latency_clocks"] for row in rows) / len(rows)

    assert latency(35_000, 40_000) > 3 * latency(5_000, 20_000)
    assert latency(70_000, 80_000) == pytest.approx(latency(5_000, 20_000), rel=0.1)
    mesh = result["mesh"]
    # At a load of 1, the 8 links across the middle carry a quarter of all packets.
    assert mesh["packets_sent"] == pytest.approx(4 * 8 / 32 * (0.25 * 60_000 + 20_000), rel=0.02)
    assert sum(row["packets"] for row in result["latency"]) == mesh["packets_sent"]
    assert sum(row["packets"] for row in result["links"]) == mesh["hops"]
    assert len(result["links"]) == 4 * 8 * 7


def test_too_much_traffic_is_refused(tlog):
    done = tlog("replay", "--traffic", "cg", "--size", "1024x1024", check=False)
    assert (done.returncode, "--messages" in done.stderr) == (2, True)


def test_picture(tlog, written, tmp_path):
    trace = written(lambda a, b: (a.barrier(1, 2).finalize(3), b.barrier(1, 2).finalize(3)))
    folder = trace.parent.rename(tmp_path / "<a & b>")
    options = ("--network", "mesh", "--json", "--svg", tmp_path / "map.svg")
    result = json.loads(tlog("replay", *options, folder.name, cwd=tmp_path).stdout)
    text = "".join(ElementTree.parse(tmp_path / "map.svg").getroot().itertext())
    assert "<a & b>" in text
    assert f"clock {result['mesh']['finish_clock']:,}" in text
