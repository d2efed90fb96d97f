"""The change to one function, predicted and compared. Times on paper are microseconds."""

import json

import pytest
from support import TESTS, mpi_tool, run

FLUX = ("main", "app::Fluid::compute(int)")
REACT = ("main", "app::Chemistry::compute(int)")
RATES = (*REACT, "kinetics::rates")


def reactor(cells=(20, 100), steps=4):
    """Each rank spends 60 in the fluid, and its CELLS in the chemistry, half of them in rates."""

    def script(*ranks):
        step = 60 + max(cells) + 10
        for rank, own in zip(ranks, cells, strict=True):
            for begin in range(0, steps * step, step):
                rank.sampled(begin, (FLUX, 60), (REACT, own // 2), (RATES, own // 2))
                rank.barrier(begin + 60 + own, begin + step, 5)
            rank.finalize(steps * step)

    return script


@pytest.mark.parametrize(
    ("options", "step"),
    [
        (("--faster-function", "Fluid::compute=2"), 30 + 100),
        (("--faster-function", "Chemistry::compute=4"), 60 + 25),
        (("--faster-function", "rates=2"), 60 + 50 + 25),
        (("--faster-function", "main=2"), 80),
        (("--balance-function", "Fluid::compute"), 60 + 100),
        (("--balance-function", "app::Chemistry::compute(int)"), 60 + 60),
        (("--balance-function", "RATES_"), 60 + 50 + 30),
        (("--balance-function", "rates", "--each-step"), 60 + 50 + 30),
        # The two functions are apart, one calls the other, or they are the same.
        (("--faster-function", "Fluid::compute=2", "--balance-function", "rates"), 30 + 50 + 30),
        (("--faster-function", "Chemistry::compute=2", "--balance-function", "rates"), 60 + 40),
        (("--faster-function", "rates=2", "--balance-function", "rates"), 60 + 50 + 15),
    ],
)
def test_a_change_to_a_sampled_function(written, predicted, options, step):
    assert predicted(written(reactor()), *options) == pytest.approx(4 * (step + 10), abs=0.01)


def test_a_function_of_one_rank_is_shared_by_all(written, predicted):
    trace = written(reactor((0, 0, 0, 80)), 4)
    assert predicted(trace, "--balance-function", "Chemistry::compute") == 4 * (60 + 20 + 10)


def test_stretches_without_a_sample_get_the_share_of_like_ones(written, predicted):
    def script(rank):
        for step in range(40):
            if step % 10 == 0:
                rank.sampled(30 * step, (REACT if step == 0 else FLUX, 1))
            rank.barrier(30 * step + 20, 30 * step + 20, 1).barrier(*[30 * step + 30] * 2, 2)
        rank.finalize(1200)

    # The first stretch follows MPI_Init, so it is like no other.
    gain = 1200 - predicted(written(script, 1), "--faster-function", "Fluid::compute=2")
    assert gain == 39 * 10


def test_regions_serve_as_functions(written, predicted, replay):
    def script(a, b):
        a.work("io", 0, 20).work("solve", 20, 100).barrier(100, 100).finalize(100)
        b.work("io", 0, 20).barrier(20, 100).finalize(100)

    trace = written(script)
    assert predicted(trace, "--balance-function", "solve") == 20 + 40
    assert predicted(trace, "--faster-function", "SOLVE=4") == 20 + 20
    (function,) = replay("--balance-function", "solve", trace)["functions"]
    assert (function["max_s"], function["samples"]) == (pytest.approx(80e-6), None)


def test_the_recorded_time_is_shown(written, replay, tlog):
    trace = written(reactor())
    (function,) = replay("--balance-function", "rates", trace)["functions"]
    assert (function["name"], function["busiest_rank"]) == ("kinetics::rates", 1)
    assert (function["mean_s"], function["max_s"]) == pytest.approx((120e-6, 200e-6))
    assert "240 samples" in tlog("replay", "--balance-function", "rates", trace).stdout


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (("--balance-function", "compute"), ["several", "Fluid::compute", "Chemistry::compute"]),
        (("--balance-function", "rotes"), ["'rotes'", "similar are", "rates"]),
        (("--faster-function", "absent=2"), ["'absent'", "costliest are", "Fluid::compute"]),
        (("--faster-function", "rates"), ["NAME=FACTOR"]),
        (("--balance-function", ""), ["empty"]),
        (("--balance", "--balance-function", "rates"), ["cannot be combined"]),
    ],
)
def test_wrong_names(written, tlog, options, words):
    done = tlog("replay", *options, written(reactor()), check=False)
    assert (done.returncode, done.stdout) == (2, "")
    assert [word for word in words if word not in done.stderr] == []


def test_a_trace_that_knows_no_code(written, tlog):
    trace = written(lambda rank: rank.barrier(5, 6).finalize(9), 1)
    assert "no samples" in tlog("replay", "--balance-function", "f", trace, check=False).stderr


def test_a_finding_gains_what_its_function_does(written, product):
    """Rank 1 also has 10 ms more outside the region, which the gain leaves alone."""

    def script(a, b):
        for begin in range(0, 500_000, 50_000):
            a.work("react", begin, begin + 10_000).barrier(begin + 10_000, begin + 50_000, 3)
            b.work("react", begin, begin + 40_000).barrier(begin + 50_000, begin + 50_000, 3)
        a.finalize(500_000)
        b.finalize(500_000)

    (finding,) = product.report(written(script), "--predict")["findings"]
    assert (finding["code"], finding["predicted_gain_s"]) == ("react", pytest.approx(10 * 15e-3))
    assert "react" in finding["predicted_change"]


def test_compare_by_function(written, tlog):
    before, after = written(reactor()), written(reactor((20, 20)))
    rows = json.loads(tlog("compare", "--json", before, after).stdout)["code"]
    changes = {
        row["function"]: (round(1e6 * row["self_change_s"]), round(1e6 * row["total_change_s"]))
        for row in rows
    }
    assert changes == {
        FLUX[1]: (0, 0),
        REACT[1]: (-80, -160),
        RATES[2]: (-80, -80),
        "main": (0, -160),
    }
    assert {row["function"] for row in rows if row["clear"]} == {REACT[1], RATES[2]}
    table = tlog("compare", before, after).stdout.split("by function")[1].split("by site")[0]
    assert "rates" in table
    assert "Fluid" not in table
    assert "total change" in table


def test_compare_shows_a_balanced_function(written, tlog):
    before, after = written(reactor(steps=20)), written(reactor((60, 60), steps=20))
    rows = json.loads(tlog("compare", "--json", before, after).stdout)["code"]
    clear = [row for row in rows if row["clear"]]
    assert [row["self_change_s"] for row in clear] == pytest.approx([0] * len(clear))
    assert sum(row["caused_wait_change_s"] for row in clear) == pytest.approx(-20 * 80e-6 / 2)


def test_compare_keeps_quiet_within_the_sampling_error(written, tlog):
    before, after = written(reactor((20, 20))), written(reactor((22, 22)))
    assert "None stands clear" in tlog("compare", before, after).stdout


def test_a_flat_profile_lists_its_largest_functions(written, tlog):
    def script(*ranks):
        stays = [((f"part{n}",), {7: 7, 8: 6, 9: 5}.get(n, 4)) for n in range(200)]
        for rank in ranks:
            rank.sampled(0, *stays).barrier(806, 810).finalize(810)

    table = tlog("report", written(script)).stdout.split("\nCode")[1]
    assert [word for word in table.split() if word.startswith("part")] == [
        "part7",
        "part8",
        "part9",
    ]


def test_compare_needs_samples_on_both_sides(written, tlog):
    plain = written(lambda a, b: (a.barrier(5, 6).finalize(9), b.barrier(5, 6).finalize(9)))
    result = json.loads(tlog("compare", "--json", written(reactor()), plain).stdout)
    assert result["code"] == []
    assert "Only A has samples" in str(result["warnings"])


def test_a_library_function_has_its_usual_name(product, tlog, tmp_path):
    """libm also has `exp` as `expf64` and `expf32x`."""
    program = tmp_path / "program"
    run([mpi_tool("mpicc"), "-O2", TESTS / "replay/exponentials.c", "-o", program, "-lm"])
    product.trace(tmp_path / "run", 1, [program])
    assert "exp" in {row["function"] for row in product.report(tmp_path / "run")["code"]}
    tlog("replay", "--faster-function", "exp=2", tmp_path / "run")
    hint = tlog("replay", "--faster-function", "absent=2", tmp_path / "run", check=False).stderr
    assert "'exp'" in hint and "_start" not in hint


def test_a_real_function(product, replay, tmp_path):
    """Only processor time is sampled, so the proportions hold on a busy machine too."""
    product.trace(tmp_path / "run", 1, [product.build("bench/programs/reactor.c"), 1000])
    gains = [
        replay("--faster-function", f"{name}=2", tmp_path / "run")["gain_s"]
        for name in ("chemistry", "diffuse")
    ]
    assert gains[0] / sum(gains) == pytest.approx(200 / (200 + 250 * 9 / 8), abs=0.2)
