"""Each change, on runs that are small enough to work out on paper. Times are microseconds."""

import json

import pytest
from support import SOURCE

LINE = ("--latency", "2us", "--bandwidth", "1GB/s")


def ping_pong(a, b):
    a.send(100, 110, 1, 1000, line=10).recv(120, 200, 1, 1000, line=11).finalize(230)
    b.recv(40, 125, 0, 1000, line=20).send(175, 180, 0, 1000, line=21).finalize(190)


def two_steps(a, b):
    """Rank 0 computes 100 and 40, rank 1 computes 20 and 80, and a barrier takes 10."""
    a.work("solve", 0, 60).barrier(100, 110, 1).barrier(150, 200, 2).finalize(200)
    b.work("solve", 0, 10).barrier(20, 110, 1).barrier(190, 200, 2).finalize(200)


def test_unchanged(written, replay):
    result = replay(written(ping_pong))
    assert (result["predicted_s"], result["baseline_error"], result["gain_s"]) == (230e-6, 0, 0)
    assert result["complete"]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (("--network", "ideal"), 100 + 50 + 30),
        (LINE, 100 + 3 + 50 + 3 + 30),
        (("--latency", "0.5ms"), 100 + 500 + 50 + 500 + 30),
        (("--bandwidth", "80Mbit/s"), 100 + 100 + 50 + 100 + 30),
        (("--network", SOURCE / "tests/probes/network-v1.json"), 100 + 4 + 50 + 4 + 30),
        # Each message keeps its 25 from the send's entry to the receive's exit.
        (("--faster-rank", "0=2"), 50 + 25 + 50 + 25 + 15),
        (("--faster-rank", "1=5"), 100 + 25 + 10 + 25 + 30),
        (("--faster-rank", "1=0.25"), 160 + 25 + 200 + 25 + 30),
        (("--faster-rank", "0-1=2", "--network", "ideal"), 50 + 25 + 15),
        # 1000 bytes are 16 packets of 16 clocks, over one link.
        (("--network", "mesh"), 100 + 0.256 + 50 + 0.256 + 30),
        (("--network", "mesh", "--clock", "1us"), 100 + 256 + 50 + 256 + 30),
    ],
)
def test_ping_pong(written, predicted, options, expected):
    assert predicted(written(ping_pong), *options) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (("--balance",), 60 + 10 + 60 + 10),
        (("--balance-region", "solve"), (35 + 40) + 10 + 80 + 10),
        (("--faster-region", "solve=3"), (20 + 40) + 10 + 80 + 10),
        (("--faster-rank", "0=5", "--balance"), 20 + 10 + 44 + 10),
        (("--balance", "--network", "ideal"), 60 + 60),
        (LINE, 100 + 2 + 80 + 2),
    ],
)
def test_work(written, predicted, options, expected):
    assert predicted(written(two_steps), *options) == expected


def test_a_rank_without_work_gets_its_share(written, predicted):
    def script(a, b):
        a.barrier(100, 100).finalize(100)
        b.barrier(0, 100).finalize(140)

    assert predicted(written(script), "--balance") == 50 + 20


def test_only_balance_in_each_step_cures_moving_imbalance(written, predicted):
    def script(a, b):
        a.isend(90, 90, 1).irecv(90, 90, 1).wait(90, 90)
        a.isend(100, 100, 1).irecv(100, 100, 1).wait(100, 180).finalize(180)
        b.isend(10, 10, 0).irecv(10, 10, 0).wait(10, 90)
        b.isend(180, 180, 0).irecv(180, 180, 0).wait(180, 180).finalize(180)

    trace = written(script)
    assert predicted(trace, "--balance") == 180
    assert predicted(trace, "--balance", "--each-step") == 100


def test_balanced_work_stays_in_its_part_of_the_step(written, predicted):
    """Both ranks compute 50 before the exchange. After it, only rank 0 computes, for 100."""

    def script(a, b):
        a.send(50, 50, 1).recv(50, 50, 1).barrier(150, 150).finalize(150)
        b.send(50, 50, 0).recv(50, 50, 0).barrier(50, 150).finalize(150)

    assert predicted(written(script), "--balance") == 50 + 50


def test_a_balanced_region_grows_on_the_idle_rank(written, replay, product, tmp_path):
    def script(a, b):
        a.work("solve", 0, 90).irecv(90, 90, 1).isend(90, 90, 1).wait(90, 90).finalize(90)
        b.work("solve", 0, 10).irecv(10, 10, 0).isend(10, 10, 0).wait(10, 90).finalize(90)

    replay("--balance-region", "solve", "--otf2", tmp_path / "even", written(script))
    (region,) = product.report(tmp_path / "even")["regions"]
    assert (region["mean_compute_s"], region["max_compute_s"]) == pytest.approx((50e-6, 50e-6))


def test_the_tracers_time_is_no_work(written, predicted):
    trace = written(lambda a: a.call("tlog flush", 40, 60).finalize(100), 1)
    assert predicted(trace, "--faster-rank", "0=2") == 40 + 20


@pytest.mark.parametrize(
    ("name", "size", "options", "expected"),
    [
        ("MPI_Send", 100, (), 20 + 5 + 100),
        ("MPI_Ssend", 100, (), 40 + 5 + 100),
        ("MPI_Send", 100_000, (), 40 + 5 + 100),
        ("MPI_Send", 100_000, ("--eager-limit", "1MiB"), 20 + 5 + 100),
        ("MPI_Bsend", 100_000, (), 20 + 5 + 100),
    ],
)
def test_which_sends_wait_for_their_receive(written, predicted, name, size, options, expected):
    def script(a, b):
        a.send(20, 25, 1, size, name=name).finalize(125)
        b.recv(10, 25, 0, size).finalize(25)

    assert predicted(written(script), "--faster-rank", "1=0.25", *options) == expected


def test_eager_limit_comes_from_the_trace(written, replay):
    def script(a, b):
        a.send(0, 5, 1, 50_000).finalize(5)
        b.recv(10, 15, 0, 50_000).finalize(15)

    assert replay(written(script))["eager_limit"] == 50_000


@pytest.mark.parametrize(
    ("kind", "sent", "received", "ideal", "on_line"),
    [
        # The ranks arrive at 10, 20, 30 and 40, and rank 1 computes 100 afterwards. Rank 2 is
        # the root. 1000 bytes take 3, of which 2 are latency.
        ("Barrier", 0, 0, 140, 140 + 2 * 2),
        ("Allreduce", 1000, 1000, 140, 140 + 2 * 3),
        ("Bcast", 1000, 1000, 130, 130 + 2 * 3),
        ("Reduce", 1000, 1000, 120, 120 + 1),
        ("Scan", 1000, 1000, 120, 120 + 2 * 3),
        ("Alltoall", 4000, 4000, 140, 140 + 3 * 3),
        ("Allgather", 1000, 4000, 140, 140 + 2 * 2 + 3 * 1),
        ("Scatter", 4000, 1000, 130, 130 + 2 * 2 + 3 * 1),
    ],
)
def test_collectives(written, predicted, kind, sent, received, ideal, on_line):
    def script(*ranks):
        for n, rank in enumerate(ranks):
            rank.collective(kind, 10 * (n + 1), 60, 2, sent, received)
            rank.finalize(160 if n == 1 else 60)

    trace = written(script, 4)
    assert predicted(trace, "--network", "ideal") == ideal
    assert predicted(trace, *LINE) == on_line


def test_a_collective_as_packets(written, predicted):
    def script(*ranks):
        for rank in ranks:
            rank.collective("Allreduce", 10, 60, sent=64, received=64).finalize(60)

    # Two rounds of one packet over one link.
    options = ("--network", "mesh", "--size", "2x2", "--clock", "1us")
    assert predicted(written(script, 4), *options) == 10 + 16 + 16


@pytest.mark.parametrize(("window", "expected"), [(100, 110), (20, 10 + 30)])
def test_progress_hides_transfer_behind_the_window(written, predicted, window, expected):
    def script(a, b):
        for rank, peer in ((a, 1), (b, 0)):
            rank.irecv(10, 10, peer, 10**6).isend(10, 10, peer, 10**6)
            rank.wait(10 + window, 40 + window).finalize(40 + window)

    assert predicted(written(script), "--progress") == expected


def test_a_stall_for_want_of_progress(written, predicted):
    def script(a, b):
        a.isend(0, 0, 1, 10_000).wait(5000, 5010).finalize(5010)
        b.irecv(0, 0, 0, 10_000).wait(100, 5020).finalize(7020)

    trace = written(script)
    assert predicted(trace, "--faster-rank", "0=2") == 2500 + 20 + 2000
    assert predicted(trace, "--progress") == 5000
    assert predicted(trace, *LINE) == 5000 + 12 + 2000


def test_work_between_polls_is_computing(written, predicted, replay):
    """A hundred polls spend 0.2 in MPI."""

    def script(rank):
        rank.call("MPI_Iprobe", 0, 100.2, failed=1, polls=100, inside=200).finalize(100.2)

    trace = written(script, 1)
    assert predicted(trace, "--network", "ideal") == 100
    assert predicted(trace, "--faster-rank", "0=2") == 50.2
    assert "not balanced" in str(replay("--balance", trace)["warnings"])


def test_a_spin_of_tests_shrinks_with_the_wait(written, predicted):
    def script(a, b):
        a.send(100, 101, 1).finalize(101)
        b.irecv(0, 0, 0).call("MPI_Test", 10, 50, failed=1).call("MPI_Test", 50, 104, failed=1)
        b.wait(104, 105, name="MPI_Test").finalize(125)

    assert predicted(written(script), "--faster-rank", "0=4") == 25 + 5 + 20


@pytest.mark.parametrize(("after", "expected"), [(200, 10 + 200 + 5), (30, 100 + 20 + 5)])
def test_overlap(written, predicted, replay, tlog, after, expected):
    def script(a, b):
        a.send(100, 101, 1).barrier(101, 125 + after).finalize(125 + after)
        b.recv(10, 120, 0, line=7).barrier(120 + after, 125 + after).finalize(125 + after)

    trace = written(script)
    assert predicted(trace, "--overlap", "app.c:7") == expected
    assert replay(trace, "--overlap", "MPI_Recv")["upper_bound"]
    assert "upper bound" in tlog("replay", "--overlap", "app.c:7", trace).stdout


def test_overlap_lasts_one_round(written, predicted):
    def script(a):
        a.barrier(0, 50, 1).barrier(60, 110, 1).barrier(120, 170, 1).finalize(180)

    assert predicted(written(script, 1), "--overlap", "app.c:1") == 3 * 50


def test_model_error(written, replay):
    # Both messages take 25, so the line fits.
    assert replay(written(ping_pong), *LINE)["model_error"] == 0

    def uneven(a, b):
        a.send(10, 10, 1).send(100, 100, 1).finalize(100)
        b.recv(0, 20, 0).recv(20, 130, 0).finalize(200)

    assert replay(written(uneven), *LINE)["model_error"] == pytest.approx(10 / 200)


def test_the_model_is_fitted_to_collectives_too(written, tlog, replay):
    def script(*ranks):
        # Two rounds each, with a latency of 3 and 1000 bytes in 2.
        for n, rank in enumerate(ranks):
            rank.barrier(10 * n, 30 + 2 * 3)
            rank.collective("Allreduce", 40 + 10 * n, 70 + 2 * 5, sent=1000, received=1000)
            rank.finalize(80)

    trace = written(script, 4)
    assert replay(trace, *LINE)["model_error"] == 0
    assert "(3.00 us, 0.5 GB/s)" in " ".join(tlog("replay", *LINE, trace).stdout.split())


def test_one_wait_among_many_messages_fits_no_model(written, replay):
    def script(a, b):
        a.barrier(0, 500)
        b.barrier(10, 500)
        for time in range(500, 600, 10):
            a.send(time, time + 1, 1)
            b.recv(time + 5, time + 6, 0)
        a.finalize(600)
        b.finalize(600)

    assert replay(written(script), *LINE)["model_error"] is None


def test_an_unmatched_receive_stops_its_rank_and_those_that_need_it(written, replay):
    def script(a, b):
        a.recv(30, 40, 1, line=5).barrier(50, 60).finalize(60)
        b.barrier(20, 60).finalize(60)

    result = replay(written(script), "--faster-rank", "0=3")
    assert not result["complete"]
    assert (result["replayed_s"], result["predicted_s"]) == (30e-6, 20e-6)
    assert [stop["kind"] for stop in result["stops"]] == ["unmatched_receive", "stopped_peer"]
    assert "Rank 0" in result["stop_reason"]
    assert "app.c:5" in result["stop_reason"]


@pytest.mark.parametrize("network", ["recorded", "ideal", "mesh"])
def test_a_circle_of_waits_ends(written, replay, network):
    def script(a, b):
        a.recv(10, 10, 1).send(10, 10, 1).finalize(20)
        b.recv(10, 10, 0).send(10, 10, 0).finalize(20)

    stops = replay(written(script), "--network", network)["stops"]
    assert [stop["kind"] for stop in stops] == ["circle", "circle"]


@pytest.mark.parametrize(
    "options", [(), ("--balance",), LINE, ("--overlap", "app.c:1"), ("--network", "torus")]
)
def test_the_written_run_is_the_predicted_one(written, replay, product, tmp_path, options):
    result = replay(written(two_steps), "--otf2", tmp_path / "new", *options)
    report = product.report(tmp_path / "new")
    assert report["runtime_s"] == result["predicted_s"]
    assert report["warnings"] == []
    assert {"app.c:1", "app.c:2"} <= {row["site"] for row in report["sites"]}


def test_a_written_region_has_its_new_length(written, replay, product, tmp_path):
    replay(written(two_steps), "--otf2", tmp_path / "new", "--faster-region", "solve=2")
    times = {row["name"]: row["time_s"] for row in product.report(tmp_path / "new")["functions"]}
    assert times["solve"] == pytest.approx(35e-6)


def test_an_earlier_run_is_not_overwritten(written, tlog):
    trace = written(two_steps)
    before = trace.read_bytes()
    done = tlog("replay", "--otf2", trace.parent, trace, check=False)
    assert (done.returncode, trace.read_bytes()) == (1, before)
    assert "exists already" in done.stderr


def test_report_splits_the_communication_efficiency(written, product):
    report = product.report(written(two_steps), "--predict")
    assert report["efficiency"]["serialisation"] == pytest.approx(140 / 180)
    assert report["efficiency"]["transfer"] == pytest.approx(180 / 200)
    limited = product.report(written(two_steps), "--predict", "--ranks", "0")
    assert limited["efficiency"]["transfer"] is None


def test_report_gives_a_findings_gain(written, tlog):
    def script(a, b):
        for begin in range(0, 400_000, 40_000):
            a.barrier(begin + 10_000, begin + 40_000, 3)
            b.barrier(begin + 39_000, begin + 40_000, 3)
        a.finalize(400_000)
        b.finalize(400_000)

    trace = written(script)
    (finding,) = json.loads(tlog("report", "--predict", "--json", trace).stdout)["findings"]
    assert finding["predicted_gain_s"] == pytest.approx(10 * (39e-3 - 24.5e-3))
    assert "145 ms" in tlog("report", "--predict", trace).stdout
    assert "predicted_gain_s" in tlog("report", "--predict", "--csv", "findings", trace).stdout


def stalled_halos(after_wait, after_barrier):
    """Rank 1 stalls rank 0 for 20 ms a step. Rank 0 then has this much more to compute."""

    def script(a, b):
        meeting = 30_100 + after_wait
        step = meeting + 20 + after_barrier
        for begin in range(0, 10 * step, step):
            for rank, peer, window in (a, 1, 10_000), (b, 0, 30_000):
                rank.irecv(begin, begin, peer, 2**18).isend(begin, begin, peer, 2**18)
                rank.wait(begin + window, begin + 30_100, 11)
            a.barrier(begin + meeting, begin + meeting + 10, 12)
            b.barrier(begin + 30_100, begin + meeting + 10, 12)
            a.barrier(begin + step - 10, begin + step, 13)
            b.barrier(begin + meeting + 10, begin + step, 13)
        a.finalize(10 * step)
        b.finalize(10 * step)

    return script


# In the second case the ranks' totals are equal, but a barrier lies between the two excesses.
@pytest.mark.parametrize("after_barrier", [0, 20_000])
def test_a_stall_behind_a_busier_rank_is_imbalance(written, product, after_barrier):
    report = product.report(written(stalled_halos(0, after_barrier)), "--predict")
    (finding,) = (row for row in report["findings"] if row["kind"] == "no_progress")
    assert (finding["rank"], finding["cost_s"]) == (1, pytest.approx(10 * 20e-3))
    assert "imbalance" in finding["text"]
    assert "100 % of that waiting would only move" in str(finding["evidence"])
    assert finding["remedy"].startswith("Even out the work: move some from rank 1 to rank 0.")
    assert finding["predicted_gain_s"] == pytest.approx(10 * 10e-3, rel=0.01)


def test_two_ranks_that_stall_each_other_in_turn_are_not_told_to_move_work(written, product):
    def script(*ranks):
        for step in range(10):
            begin = step * 30_200
            for number, rank in enumerate(ranks):
                window = 30_000 if number == step % 2 else 10_000
                rank.irecv(begin, begin, 1 - number, 2**18).isend(begin, begin, 1 - number, 2**18)
                rank.wait(begin + window, begin + 30_100, 11)
                rank.barrier(begin + 30_100, begin + 30_200, 12)
        for rank in ranks:
            rank.finalize(10 * 30_200)

    findings = product.report(written(script))["findings"]
    (finding,) = (row for row in findings if row["kind"] == "no_progress")
    assert finding["remedy"].startswith("Even out the work of each step.")


def test_a_stall_between_equally_busy_ranks_needs_progress(written, product):
    report = product.report(written(stalled_halos(20_000, 0)), "--predict")
    (finding,) = (row for row in report["findings"] if row["kind"] == "no_progress")
    assert finding["remedy"].startswith("Call MPI_Test")
    assert finding["predicted_gain_s"] == pytest.approx(10 * 20e-3, rel=0.01)


def test_the_gain_of_merging_is_an_upper_bound(written, product):
    def script(*ranks):
        for rank in ranks:
            for begin in range(0, 100_000, 500):
                for n in range(3):
                    enter = begin + 200 + 100 * n
                    rank.collective("Allreduce", enter, enter + 100, sent=8, received=8, line=5 + n)
            rank.finalize(100_000)

    findings = product.report(written(script), "--predict")["findings"]
    (finding,) = (row for row in findings if row["kind"] == "mergeable_collectives")
    assert finding["predicted_gain_s"] == pytest.approx(200 * 2 * 100e-6)
    assert finding["predicted_upper_bound"]


@pytest.mark.parametrize(
    ("options", "word"),
    [
        (("--latency", "soon"), "--latency"),
        (("--latency", "nan"), "--latency"),
        (("--bandwidth", "0"), "--bandwidth"),
        (("--latency", "1us", "--network", "ideal"), "--network"),
        (("--faster-rank", "2=2"), "no rank 2"),
        (("--faster-rank", "0=0"), "factor"),
        (("--faster-rank", "0"), "RANK=FACTOR"),
        (("--balance-region", "absent"), "'solve'"),
        (("--overlap", "app.c:99"), "app.c:99"),
        (("--routing", "cross-line"), "--network mesh"),
        (("--network", "mesh", "--size", "1x1"), "two nodes"),
        (("--network", "torus", "--channels", "1"), "deadlock"),
        (("--traffic", "cg"), "either"),
    ],
)
def test_wrong_calls(written, tlog, options, word):
    done = tlog("replay", *options, written(two_steps), check=False)
    assert (done.returncode, done.stdout) == (2, "")
    assert word in done.stderr
