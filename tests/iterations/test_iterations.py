"""The main loop of real programs, and its figures on runs from paper, in microseconds."""

import csv
import io
import itertools

import pytest
from replay.paper import write
from support import run

STEPS = 40


@pytest.mark.parametrize(
    ("shape", "count"),
    [
        ("no_loop", 0),
        ("one_call", STEPS),
        ("faces_only", STEPS),
        ("residual_now_and_then", STEPS),
        ("dynamics", STEPS),
        ("dynamics_one_exchange", STEPS),
        ("wavefront", STEPS),
        ("two_runs", STEPS),
        ("solver", STEPS),
        ("solver_only", STEPS),
        ("solver_in_place", STEPS),
        ("polls", STEPS),
        ("own_code", STEPS),
    ],
)
def test_the_count_is_that_of_the_steps(product, tmp_path, shape, count):
    program = product.build("tests/iterations/loops.c")
    ranks = 3 if shape == "own_code" else 2
    product.trace(tmp_path / "run", ranks, [program, shape], settings={"TLOG_CALL_PATH": 64})
    report = product.report(tmp_path / "run")
    rows, loop = report["iterations"], report["loop"]
    assert (len(rows), loop["iterations"], loop["rank"]) == (count, count, None)
    assert all(a["to_s"] <= b["from_s"] for a, b in itertools.pairwise(rows))
    if count > 0:
        inside_s = sum(row["to_s"] - row["from_s"] for row in rows)
        outside_s = loop["before_s"] + loop["between_s"] + loop["after_s"]
        assert inside_s + outside_s == pytest.approx(report["runtime_s"])
        assert (loop["between_s"] > 0) == (shape == "two_runs")


def test_a_library_s_restarts_are_no_steps(product, tmp_path):
    program = product.build("tests/iterations/loops.c")
    product.trace(tmp_path / "run", 1, [program, "restarts"], settings={"TLOG_CALL_PATH": 64})
    report = product.report(tmp_path / "run", "--not-own", "solve,halo,shift,reduce")
    assert report["loop"]["iterations"] == STEPS


def barriers(lengths, start_up=0):
    """Rank 1 computes each length and rank 0 computes 50, and the barrier after that takes 10."""

    def script(*ranks):
        for number, rank in enumerate(ranks):
            now = start_up
            for length in lengths:
                rank.barrier(now + (length if number else 50), now + length + 10, line=7)
                now += length + 10
            rank.finalize(now + 30)

    return script


def microseconds(record, *fields):
    return [round(1e6 * record[field], 3) for field in fields]


def test_the_figures_and_the_worst(product, tmp_path):
    trace = write(tmp_path / "run", 2, barriers([100] * 6 + [900] + [100] * 13))
    report = product.report(trace)
    worst = report["iterations"][6]
    assert microseconds(worst, "compute_s", "wait_s", "max_compute_s") == [475, 425, 900]
    assert (worst["number"], worst["busiest_rank"]) == (7, 1)
    assert 1e6 * (worst["to_s"] - worst["from_s"]) == pytest.approx(910)
    loop = report["loop"]
    assert microseconds(loop, "before_s", "median_s", "max_s", "after_s") == [0, 110, 910, 30]
    assert (loop["drift"], loop["site"]) == (0, "app.c:7")
    text = run([product.tlog, "report", trace]).stdout
    assert text.count("  no. ") == 1
    assert "no. 7 " in text
    assert "Drift" not in text


def test_drift_is_no_outlier(product, tmp_path):
    trace = write(tmp_path / "run", 2, barriers([90 + 10 * step for step in range(25)]))
    assert product.report(trace)["loop"]["drift"] == pytest.approx((320 - 120) / 120)
    text = run([product.tlog, "report", trace]).stdout
    assert "167 % longer" in text
    assert "  no. " not in text


def test_start_up_without_a_call_is_set_apart(product, tmp_path):
    loop = product.report(write(tmp_path / "run", 2, barriers([100] * 10, 5000)))["loop"]
    assert loop["iterations"] == 10
    assert microseconds(loop, "before_s", "max_s") == [pytest.approx(5000, abs=50), 110]


def test_computing_after_the_calls_belongs_to_their_iteration(product, tmp_path):
    def script(rank):
        for begin in (0, 100, 200, 700, 800):
            rank.barrier(begin, begin + 10)
        rank.finalize(900)

    rows = product.report(write(tmp_path / "run", 1, script))["iterations"]
    assert [round(1e6 * row["compute_s"]) for row in rows] == [90, 90, 490, 90, 90]


def test_a_selection_keeps_the_numbers(product, tmp_path):
    trace = write(tmp_path / "run", 2, barriers([100] * 10))
    # Times count from the entry of MPI_Init, at -1.
    rows = product.report(trace, "--from", "200us", "--to", "600us", "--ranks", "1")["iterations"]
    assert [(row["number"], *microseconds(row, "compute_s", "wait_s")) for row in rows] == [
        (number, 100, 0) for number in (3, 4, 5)
    ]


def test_one_iteration_has_no_spread(product, tmp_path):
    trace = write(tmp_path / "run", 2, barriers([100] * 10))
    text = run([product.tlog, "report", "--from", "200us", "--to", "350us", trace]).stdout
    assert "Count       1," in text
    assert "median" not in text.split("  Length ")[1].splitlines()[0]


def test_ranks_with_other_loops_are_named(product, tmp_path):
    def script(master, *workers):
        for task in range(21):
            worker = 1 + (task in (1, 2, 6, 9, 10, 11, 17))
            master.send(100 * task, 100 * task + 1, worker, line=1)
            workers[worker - 1].recv(100 * task, 100 * task + 2, 0, line=2)
        master.finalize(2100)
        for worker in workers:
            worker.finalize(2010)

    loop = product.report(write(tmp_path / "run", 3, script))["loop"]
    assert (loop["iterations"], loop["rank"]) == (21, 0)


def test_the_stages_of_a_pipeline_are_one_sweep(product, tmp_path):
    def script(*ranks):
        for number, rank in enumerate(ranks):
            for begin in range(0, 10_000, 1000):
                for plane in range(6):
                    now = begin + 100 * (plane + number)
                    if number > 0:
                        rank.recv(now, now + 2, number - 1, line=1)
                    if number < 4:
                        rank.send(now + 90, now + 91, number + 1, line=2)
                rank.barrier(now + 92, begin + 999, line=3)
            rank.finalize(10_000)

    assert product.report(write(tmp_path / "run", 5, script))["loop"]["iterations"] == 10


def test_json_joins_very_many_and_csv_does_not(product, tmp_path):
    count = 20_005

    def script(rank):
        for step in range(count):
            rank.call("MPI_Comm_rank", 10 * step + 9, 10 * step + 10)
        rank.finalize(10 * count)

    trace = write(tmp_path / "run", 1, script)
    rows = product.report(trace)["iterations"]
    assert [row["count"] for row in rows] == [10] * 2000 + [5]
    assert sum(row["compute_s"] for row in rows) == pytest.approx(9e-6 * count)
    table = run([product.tlog, "report", "--csv", "iterations", trace]).stdout
    assert len(list(csv.DictReader(io.StringIO(table)))) == count
