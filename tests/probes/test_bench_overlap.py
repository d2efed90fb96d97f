"""`tlog bench overlap` runs what it says, and judges planted timings rightly."""

import json
import os
from xml.etree import ElementTree

import pytest
from support import mpi_tool, run

QUICK = ["overlap", "--repetitions", 5, "--ranks-per-node", 2, "--oversubscribe", "--work", 16]
PLAIN = ["--progress", "none", "--cores", "busy", "--schedule", "static"]
PASSIVE = {"OMP_WAIT_POLICY": "passive"}
BLOCKS = {  # in the send and receive buffers of two ranks together
    "barrier": 0,
    "bcast": 2,
    **dict.fromkeys(["reduce", "exscan"], 3),
    **dict.fromkeys(["gather", "gatherv", "scatter", "scatterv", "allreduce", "scan"], 4),
    **dict.fromkeys(["reduce_scatter", "reduce_scatter_block"], 6),
    **dict.fromkeys(["allgather", "allgatherv", "neighbor_allgather", "neighbor_allgatherv"], 6),
    **{f"{prefix}alltoall{form}": 8 for prefix in ("", "neighbor_") for form in ("", "v", "w")},
}


def case(sequential, overlapped, exposed=4, spread=0.001):
    medians = {"blocking": 4, "nonblocking": 4, "work": sequential - 4, "pure": 4}
    medians |= {"sequential": sequential, "overlapped": overlapped, "exposed": exposed}
    return ["case 3"] + [
        f"{name} {1e-3 * median * (1 + step * spread)}"
        for name, median in medians.items()
        for step in (0, 2, -1, -2, 1)
    ]


def judged(played_back, *cases):
    options = ["--collective", "alltoall", "--progress", "polling", "--schedule", "static"]
    result = played_back(sum(cases, []), "overlap", *options, "--repetitions", 5)
    (comparison,) = result.json["comparisons"]
    assert comparison["text"] in result.text
    assert "Planted <MPI> & co" in "".join(ElementTree.fromstring(result.svg).itertext())
    return comparison


@pytest.mark.parametrize(
    ("overlapped", "spread", "verdict", "words"),
    [
        (8, 0.001, "pays", "8.00 ms against 10.0 ms when blocking (-20 %)"),
        (12, 0.001, "hurts", "(+20 %)"),
        (9.9, 0.001, "no_clear_difference", "no clear difference"),
        (8, 0.2, "no_clear_difference", "no clear difference"),
    ],
)
def test_a_verdict_needs_a_clear_difference(played_back, overlapped, spread, verdict, words):
    comparison = judged(played_back, case(10, overlapped, spread=spread))
    assert comparison["verdict"] == verdict
    assert words in comparison["text"]


def test_a_gain_that_the_collective_cannot_explain_is_not_believed(played_back):
    result = played_back(case(200, 100), "overlap", "--collective", "alltoall", *PLAIN)
    assert result.json["comparisons"][0]["verdict"] == "no_clear_difference"
    assert "0 % unclear" in result.text
    assert "too short to explain that" in result.text


def test_a_spare_core_must_beat_the_program_that_uses_it(played_back):
    comparison = judged(played_back, case(10, 13), case(16, 12, exposed=1))
    assert (comparison["verdict"], comparison["baseline"], comparison["best"]) == ("hurts", 0, 1)
    assert [one["osu_overlap"] for one in comparison["cases"]] == [0, 0.75]
    assert "the OSU figure is 75 % and the step is still slower" in comparison["text"]
    work = comparison["cases"][0]["work"]
    assert (work["lower_quartile_s"], work["max_s"]) == pytest.approx((0.005994, 0.006012))


def test_the_verdict_names_a_way_that_hurts_beside_one_that_pays(played_back):
    comparison = judged(played_back, case(10, 8), case(10, 30))
    assert comparison["verdict"] == "pays"
    assert "worst way is MPI_Test polling and a spare core (+200 %)" in comparison["text"]


def test_a_huge_spread_does_not_run_into_its_time(played_back):
    lines = case(10, 8) + ["blocking 1"] * 3
    result = played_back(lines, "overlap", "--collective", "alltoall", *PLAIN)
    assert "static 4.01 !!! 4.00 0%" in result.text
    assert "median of 5 to 20 repetitions" in result.text


def test_cases_change_places_from_turn_to_turn(bench, tmp_path):
    (tmp_path / "launch").write_text(
        'echo "job 2 2 1 8 8" > said\n'
        "for w; do case $w in busy|spare) cat $w >> said; echo $w >> order; esac; done\n"
        'echo end >> said; sed "s/^/tlog-probe: /" said\n'
    )
    for cores, lines in (("busy", case(10, 8)), ("spare", case(20, 30))):
        (tmp_path / cores).write_text("\n".join(lines) + "\n")
    options = ["--collective", "alltoall", "--progress", "none", "--schedule", "static", "--json"]
    done = bench("overlap", *options, "--launcher", "sh launch")
    assert (tmp_path / "order").read_text().split() == ["busy", "spare", "spare", "busy"] * 2
    busy, spare = json.loads(done.stdout)["comparisons"][0]["cases"]
    assert (busy["repetitions"], spare["repetitions"]) == (20, 20)
    assert busy["overlapped"]["max_s"] < 0.009 < 0.029 < spare["overlapped"]["min_s"]


def test_more_threads_than_cores_get_no_verdict(played_back):
    assert judged(played_back, ["oversubscribed"], case(10, 5))["verdict"] == "unknown"


def test_every_collective_runs_in_both_forms_at_its_size(bench, product, tmp_path):
    names = ["--collective", ",".join(BLOCKS), "--size", 125, "--threads", 1]
    bench(*QUICK, *PLAIN, *names, "--trace", "traces", env={"TLOG_REFERENCE": "off"})
    report = product.report(tmp_path / "traces" / "2-per-node")
    functions = {row["name"]: row for row in report["functions"]}
    for name, blocks in BLOCKS.items():
        started = functions[f"MPI_I{name}"]
        assert started["bytes"] == started["calls"] // 2 * blocks * 1000, name
        assert functions[f"MPI_{name.capitalize()}"]["calls"] >= started["calls"]


@pytest.mark.parametrize(("progress", "polls"), [("none", False), ("polling", True)])
def test_only_polling_calls_mpi_test(bench, product, tmp_path, progress, polls):
    options = ["--progress", progress, "--collective", "alltoall", "--size", 8, "--threads", 1]
    bench(*QUICK, *options, "--trace", "traces", env={"TLOG_REFERENCE": "off"})
    report = product.report(tmp_path / "traces" / "2-per-node")
    assert ("MPI_Test" in [row["name"] for row in report["functions"]]) == polls


def test_the_sweep_has_every_variant(bench, has_progress_thread):
    options = ["--collective", "exchange", "--size", 8, "--threads", 3, "--json"]
    (comparison,) = json.loads(bench(*QUICK, *options, env=PASSIVE).stdout)["comparisons"]
    found = {(c["progress"], c["cores"], c["schedule"], c["threads"]) for c in comparison["cases"]}
    assert found == {
        (progress, cores, schedule, threads)
        for progress in ["none", "polling", "thread"] + ["library"] * has_progress_thread
        for cores, threads in (("busy", 3), ("spare", 2))
        for schedule in ("static", "dynamic")
    }
    assert {one["repetitions"] for one in comparison["cases"]} == {5}


def test_what_does_not_fit_is_skipped_with_the_reason(bench):
    options = ["--collective", "bcast", "--size", 8, "--threads", 1, "--progress", "none,thread"]
    text = bench(*QUICK, *options, "--ranks-per-node", "1,2").stdout
    assert "1 rank a node: it takes at least two ranks" in text
    assert "a spare core needs two cores for each rank" in text
    assert "a communicating thread needs two cores for each rank" in text


@pytest.mark.parametrize("benchmark", ["overlap", "network"])
def test_ranks_that_share_a_core_are_refused(bench, benchmark):
    launcher = f"{mpi_tool('mpiexec')} -n 2 taskset -c {min(os.sched_getaffinity(0))}"
    done = bench(benchmark, "--launcher", launcher, check=False)
    assert (done.returncode, done.stdout) == (1, "")
    assert "more ranks than cores" in done.stderr


def test_under_mpiexec_it_uses_that_job(product, tmp_path):
    options = ["--repetitions", 5, "--sleep", 1, "--size", 8, "--oversubscribe", "--json"]
    done = product.trace(tmp_path / "trace", 2, [product.tlog, "bench", "overlap", *options])
    result = json.loads(done.stdout)
    assert [one["collective"] for one in result["comparisons"]] == ["alltoall", "allreduce"]
    assert result["comparisons"][0]["cases"][0]["work"]["min_s"] >= 1e-3
    assert "The work was a sleep" in result["comparisons"][0]["text"]
    assert {skip["progress"] for skip in result["skipped"]} == {"library"}
    assert product.report(tmp_path / "trace")["complete"]


@pytest.mark.parametrize(("mode", "name"), [("ialltoall", "alltoall"), ("halo", "exchange")])
def test_operations_and_sizes_come_from_a_trace(bench, traffic, mode, name):
    done = bench(*QUICK, *PLAIN, "--threads", 1, "--from", traffic(mode, 24_000, 1), "--json")
    (comparison,) = json.loads(done.stdout)["comparisons"]
    assert (comparison["collective"], comparison["doubles"]) == (name, 3000)


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        (["--collective", "alltoal"], 2, "does not take 'alltoal'"),
        (["--size", "0"], 2, "--size takes a whole number"),
        (["--size", "9999999999999G"], 2, "--size takes a whole number"),
        (["--progress", "none,"], 2, "does not take ''"),
        (["--repetitions", 1], 2, "from 5"),
        (["--sleep", 5, "--work", 100], 2, "--work does not apply"),
        (["--from", "trace", "--size", 1], 2, "leave out"),
        (["--from", "no-such-trace"], 1, "no-such-trace"),
        (["--ranks-per-node", 1], 1, "at least two ranks"),
        (["--ranks-per-node", 2, "--threads", 1024], 1, "than cores"),
        ([*QUICK[1:], *PLAIN, "--work", 1], 1, "less than one row"),
        ([*QUICK[1:], *PLAIN, "--collective", "gather", "--size", "1G"], 1, "beyond MPI's counts"),
    ],
)
def test_a_wrong_call_says_why(bench, arguments, status, message):
    done = bench("overlap", *arguments, check=False)
    assert (done.returncode, done.stdout) == (status, "")
    assert message in done.stderr


def test_bench_alone_names_a_benchmark(product):
    done = run([product.tlog, "bench"], check=False)
    assert done.returncode == 2
    assert "overlap" in done.stderr
