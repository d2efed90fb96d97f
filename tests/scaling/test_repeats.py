"""tlog compare with repeats, on runs from paper. Times are microseconds."""

import json
import statistics

import pytest
from otf2.enums import Type
from replay.paper import nanoseconds, write


@pytest.fixture
def runs(paper):
    return lambda *times, size=2: [
        paper(size, lambda *_, time=time: {"solve": time, "pack": 100}) for time in times
    ]


@pytest.fixture
def compare(tlog):
    return lambda a, b: json.loads(tlog("compare", "--json", *a, "--vs", *b).stdout)


def test_one_run_a_side_states_no_small_change(runs, tlog, compare):
    a, b, slow = runs(900, 884, 1100)
    text = tlog("compare", a, b).stdout
    assert text.startswith("B takes 1.97 ms, and A 2.00 ms: one run a side cannot tell")
    assert "%" not in text
    assert (compare([a], [b])["clear"], compare([a], [b])["runtime_margin_s"]) == (False, None)
    assert {row["clear"] for row in compare([a], [b])["sites"]} == {None}
    assert tlog("compare", a, slow).stdout.startswith("B takes 20 % more time than A")
    done = tlog("compare", "--fail-above", "1", b, a, check=False)
    assert done.returncode == 3
    assert "may be noise" in done.stderr


def test_nothing_within_the_spread_is_a_change(runs, tlog, compare):
    a, b = runs(800, 900, 1000), runs(880, 1000, 1120)
    result = compare(a, b)
    assert (result["clear"], result["runtime_change"]) == (False, pytest.approx(0.1))
    assert result["a"]["runtimes_s"] == pytest.approx([1800e-6, 2000e-6, 2200e-6])
    assert result["b"]["runtime_spread_s"] == pytest.approx(240e-6)
    # Student's t for 4 degrees of freedom is 2.776.
    pooled = statistics.mean([200e-6**2, 240e-6**2]) ** 0.5
    assert result["runtime_margin_s"] == pytest.approx(2.776 * pooled * (2 / 3) ** 0.5, rel=1e-3)
    assert not any(row["clear"] for row in result["sites"] + result["code"])
    done = tlog("compare", "--fail-above", "5", *a, "--vs", *b)
    assert "no change beyond the spread" in done.stdout
    assert done.stdout.count("None stands clear of the spread") == 2
    assert "counts as no change" in done.stderr
    # Nor does a gain within the spread meet a demand for one.
    assert tlog("compare", "--fail-above=-5", *b, "--vs", *a, check=False).returncode == 3


def test_repeats_show_a_small_change(runs, tlog, compare):
    a, b = runs(898, 900, 902), runs(928, 930, 932)
    result = compare(a, b)
    assert result["headline"].startswith("B takes 3.0 % more time than A")
    assert [row["function"] for row in result["code"] if row["clear"]] == ["solve"]
    assert result["sites"][0]["compute_change_s"] == pytest.approx(60e-6)
    assert (result["sites"][0]["clear"], result["sites"][0]["b_calls"]) == (True, 4)
    assert result["ranks"][1]["b_compute_s"] == pytest.approx(2060e-6)
    for limit, status in (("2", 3), ("4", 0)):
        done = tlog("compare", "--fail-above", limit, *a, "--vs", b[1], check=False)
        assert done.returncode == status


def test_runs_that_are_no_repeats(runs, tlog):
    a, b, c, cut = runs(900, 900, 900, 900)
    (cut.parent / "traces" / "1.evt").unlink()
    for arguments, status, words in [
        ([a], 2, "takes two runs"),
        ([a, b, c], 2, "--vs"),
        ([a, "--vs", "--json", b], 2, "not the option --json"),
        ([a, "--vs", "-a", b], 2, "not the option -a"),
        (["-o", "--json", a, b], 2, "not the option --json"),
        ([a, a.parent, "--vs", b], 2, "the same trace"),
        ([a, *runs(900, size=1), "--vs", b], 1, "no repeats; 'tlog scaling'"),
        (["--fail-above", "50", a, "--vs", b, cut], 1, "complete runs"),
        (["-o", c, a, "--vs", b, c], 2, "will not overwrite"),
    ]:
        done = tlog("compare", *arguments, check=False)
        assert done.returncode == status and words in done.stderr, done.stderr


def test_repeats_that_differ_get_a_warning(amdahl, tlog):
    a, b = amdahl(2, mpi="MPICH 4"), amdahl(2, mpi="MPICH 5")
    assert "of A differ in: MPI" in tlog("compare", a, b, "--vs", amdahl(2)).stdout
    text = tlog("scaling", amdahl(1, mpi="MPICH 3"), a, b).stdout
    assert "count as repeats, but differ in: MPI" in text
    assert "2 ranks: MPICH 4" in text


@pytest.mark.parametrize(
    ("a", "b", "status"),
    [
        ((900, 900, 900), (1400, 1400, 2900), 3),
        ((1220, 900), (4000,), 3),
        ((900, 900, 900), (950, 950, 2900), 0),
        ((1400, 1400, 2900), (900, 900, 900), 0),
    ],
    ids=["one stalled", "few", "only one slow", "faster"],
)
def test_a_wide_margin_hides_no_gross_change(runs, tlog, a, b, status):
    is_clear = min(b) != 950
    done = tlog("compare", "--json", "--fail-above=5", *runs(*a), "--vs", *runs(*b), check=False)
    result = json.loads(done.stdout)
    assert result["runtime_margin_s"] > abs(result["runtime_change_s"])
    assert (done.returncode, result["clear"]) == (status, is_clear)
    assert result["sites"][0]["clear"] == is_clear
    assert [row["function"] for row in result["code"] if row["clear"]] == ["solve"] * is_clear


def test_a_path_stays_one_row_when_a_repeat_takes_another(tmp_path, compare):
    def run(name, *stays):
        """Each stay is the line of main that leads to a barrier, and the time in that."""

        def script(rank):
            key = rank.run.definitions.attribute("tlog:call_path", type=Type.STRING)
            barrier, now = rank.run.region("MPI_Barrier"), 0
            for line, time in stays:
                attributes = {**rank.run.site(7), key: f"meet app.c:7\nmain app.c:{line}"}
                rank.events.enter(nanoseconds(now), barrier, attributes=attributes)
                now += time
                rank.events.leave(nanoseconds(now), barrier)
            rank.finalize(now)

        return write(tmp_path / name, 1, script)

    a = [run("a1", (20, 100)), run("a2", (20, 100), (30, 10)), run("a3", (20, 100))]
    b = [run(f"b{number}", (20, 105)) for number in range(3)]
    common, extra = (row for row in compare(a, b)["call_paths"] if "Barrier" in row["function"])
    assert (common["a_mpi_s"], common["b_mpi_s"]) == pytest.approx((100e-6, 105e-6))
    assert (common["clear"], extra["clear"], extra["b_label"]) == (True, False, None)
    assert extra["a_mpi_s"] == pytest.approx(10e-6 / 3)
    assert common["a_label"] != extra["a_label"]
