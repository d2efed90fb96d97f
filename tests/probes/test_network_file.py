"""`tlog report --network`, with a file of format version 1, which must always stay readable."""

import json

import pytest
from support import TESTS, run

FILE = TESTS / "probes" / "network-v1.json"
TEXT = FILE.read_text()
MILLION_BYTES_S = 20e-6 + 1e6 / 1e9


@pytest.fixture(scope="module")
def halo(traffic):
    return traffic("halo", 1_000_000, 2)


@pytest.fixture
def saved(tmp_path):
    def save(content):
        path = tmp_path / "network.json"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


def modelled_s(report):
    (row,) = report["overlap"]
    assert row["reference_source"] == "model"
    return row["reference_s"] / row["count"]


def test_without_the_file_there_is_no_reference(product, halo):
    (row,) = product.report(halo)["overlap"]
    assert (row["reference_source"], row["hidden_s"]) == ("none", None)


@pytest.mark.parametrize(
    ("mode", "size", "expected_s"),
    [
        ("halo", 8191, 2e-6 + 8191 / 5e8),
        ("halo", 8192, 20e-6 + 8192 / 1e9),
        ("ialltoall", 1_000_000, MILLION_BYTES_S),
    ],
)
def test_the_reference_is_latency_plus_transfer(product, traffic, mode, size, expected_s):
    report = product.report(traffic(mode, size, 2), "--network", FILE)
    assert modelled_s(report) == pytest.approx(expected_s, abs=1e-9)


@pytest.mark.parametrize(
    "content",
    [
        TEXT,
        "\ufeff" + TEXT.replace("\n", "\r\n"),
        "// our cluster\n" + TEXT.replace("8192", "8192.0"),
        json.dumps({**json.loads(TEXT), "same_host": None, "note": ["a later field"]}),
    ],
)
def test_edited_files_mean_the_same(product, halo, saved, content):
    report = product.report(halo, "--network", saved(content))
    assert modelled_s(report) == pytest.approx(MILLION_BYTES_S, abs=1e-9)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        (TEXT[:150], "line 8"),
        (TEXT.encode("utf-16"), "save it as UTF-8"),
        ("[" * 10_000, "nested too deeply"),
        (TEXT.replace("tlog-network", "tlog-overlap"), "tlog bench network"),
        (TEXT.replace('"version": 1', '"version": 2'), "version is 2"),
        (TEXT.replace("1e9", "12.5"), "ranges[1].bandwidth_bytes_per_s is 12.5"),
        (TEXT.replace("2e-06", '"2 us"'), 'ranges[0].latency_s is "2 us"'),
        (TEXT.replace("2e-06", "-1"), "ranges[0].latency_s is -1"),
        (TEXT.replace("8192", "0"), "ranges[1].from_bytes is 0"),
        (TEXT.replace("latency_s", "latency"), 'has no "latency_s"'),
        (TEXT.replace('"version"', '"same_host": false, "version"'), '"same_host" stands twice'),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "bytes",
)
def test_a_bad_file_is_refused_with_the_place(product, halo, saved, content, message):
    done = run([product.tlog, "report", "--network", saved(content), halo], check=False)
    assert (done.returncode, done.stdout) == (1, "")
    assert "network.json" in done.stderr
    assert message in done.stderr


def test_a_model_from_between_hosts_is_not_used_within_one(product, halo, saved):
    report = product.report(halo, "--network", saved(TEXT.replace("true", "false")))
    assert report["overlap"][0]["reference_source"] == "none"
    assert any("measured between hosts" in warning for warning in report["warnings"])


def test_only_messages_below_half_the_peak_are_too_small(product, traffic, saved):
    trace = traffic("sendrecv", 4000, 3000)

    def too_small(latency_s):
        network = json.loads(TEXT)
        network["ping_pong"]["ranges"] = [
            {"from_bytes": 0, "latency_s": latency_s, "bandwidth_bytes_per_s": 1e6}
        ]
        report = product.report(trace, "--network", saved(json.dumps(network)))
        found = [finding for finding in report["findings"] if finding["kind"] == "latency_bound"]
        assert sum(f["cost_s"] for f in found) <= sum(rank["mpi_s"] for rank in report["ranks"])
        return found

    assert too_small(3.999e-3) == []
    (finding,) = too_small(4.096e-3)
    assert finding["site"].startswith("traffic.c:")
    assert "6,000 messages" in finding["text"]
    assert "4.00 KiB to reach half" in finding["text"]
