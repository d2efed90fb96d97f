"""The test hosts are what the other tests take them for."""

import json

from cluster import ADDRESSES


def test_the_hosts_reach_only_each_other(cluster):
    for host in ADDRESSES:
        routes = json.loads(cluster.run(host, ["ip", "--json", "-4", "route"]).stdout)
        assert [route["dst"] for route in routes] == ["10.77.0.0/24"]


def test_a_job_spans_two_hosts_with_clocks_of_their_own(cluster, product, late, tmp_path):
    cluster.trace(tmp_path / "run", [late, "barrier", 5, 0])
    report = product.report(tmp_path / "run")
    assert [rank["host"] for rank in report["ranks"]] == list(cluster.nodes)
    assert report["ranks"][1]["clock_error_s"] > 0
