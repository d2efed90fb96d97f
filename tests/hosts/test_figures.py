"""Figures of jobs on two hosts, against what the programs measure. Run with -s to see both."""

import statistics

import pytest
from cluster import FAKETIME
from support import run

pytestmark = pytest.mark.skipif(not FAKETIME, reason="needs libfaketime")
BEHIND_AND_FAST = {"node2": "-0.02 x1.0003"}


def true_wait(done):
    return float(done.stdout.split("waited ")[1].split()[0])


def near_true_wait(done, ranks, share):
    """A rank may lose its core between the program's reading of the clock and the tracer's."""
    lost_s = sum(rank["preempted_s"] or 0 for rank in ranks)
    return pytest.approx(true_wait(done), abs=share * true_wait(done) + lost_s)


@pytest.mark.parametrize("pattern", ["one-way", "barrier"])
@pytest.mark.parametrize("ending", ["finished", "killed", "sync off"])
def test_a_planted_wait_is_found(cluster, product, late, tmp_path, pattern, ending):
    done = cluster.trace(
        tmp_path / "run",
        [late, pattern, 250, 4000, *["die"] * (ending == "killed")],
        clocks=BEHIND_AND_FAST,
        settings={"TLOG_SYNC": "off" if ending == "sync off" else "on"},
        check=ending != "killed",
    )
    report = product.report(tmp_path / "run")
    waited = report["ranks"][0]["wait_s"]
    print(f"{pattern}, {ending}: {waited:.4f} s of {true_wait(done):.4f} s")
    assert waited == near_true_wait(done, report["ranks"], 0.05)
    assert report["ranks"][1]["clock_error_s"] is not None
    assert any(finding["rank"] == 1 for finding in report["findings"]), report["warnings"]


def test_barriers_do_not_move_clocks_that_agree(cluster, product, late, tmp_path):
    folder = tmp_path / "run"
    done = cluster.trace(folder, [late, "barrier", 40, 10000], settings={"TLOG_SYNC": "off"})
    run([product.tlog, "recover", "--remove-raw", folder])
    ranks = product.report(folder)["ranks"]
    assert ranks[0]["wait_s"] == near_true_wait(done, ranks, 0.02)
    assert ranks[1]["clock_repair_s"] < 0.001


def test_clocks_that_nothing_ties_together_are_told(cluster, product, late, tmp_path):
    command = [late, "one-way", 1, 200000]
    cluster.trace(tmp_path / "run", command, clocks=BEHIND_AND_FAST, settings={"TLOG_SYNC": "off"})
    report = product.report(tmp_path / "run")
    # A host whose wall clock is synchronised gives a bound, which may be small enough.
    if report["ranks"][1]["clock_error_s"] is None:
        assert any("either waiting or transfer" in warning for warning in report["warnings"])
        assert report["findings"] == []
    else:
        assert report["ranks"][1]["clock_error_s"] > 100e-6


@pytest.mark.parametrize("protocol", ["eager", "rendezvous"])
def test_the_hidden_share_on_a_slow_link(cluster, product, tmp_path, protocol):
    """The kernel moves an eager message while the ranks sleep; a rendezvous waits for them."""
    command = [product.build("tests/hosts/hidden.c"), 0.5]
    settings = {"UCX_RNDV_THRESH": "inf" if protocol == "eager" else 1024}

    def error(folder):
        with cluster.slow_link("100mbit"):
            done = cluster.trace(folder, command, clocks=BEHIND_AND_FAST, settings=settings)
        truth = statistics.mean(map(float, done.stdout.split()))
        [row] = product.report(folder)["overlap"]
        print(f"{protocol}: {row['hidden_fraction']} hidden, of {truth:.3f}")
        return 1 if row["hidden_fraction"] is None else abs(row["hidden_fraction"] - truth)

    # A busy machine spoils the reference runs, so it gets further tries.
    assert any(error(tmp_path / str(attempt)) <= 0.15 for attempt in range(5))
