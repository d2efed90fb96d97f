"""The reference runs of real jobs: what they repeat, what they skip, and that they do no harm."""

import shutil
import struct

import pytest
from support import run

HEADER = struct.Struct("<8sIIQQQQ")
ENTRY = struct.Struct("<QQIIIHH")
NO_TIME = 2


def ran_out_of_time(folder):
    file = folder / "references.bin"
    entries = ENTRY.iter_unpack(file.read_bytes()[HEADER.size :]) if file.exists() else []
    return any(entry[-1] == NO_TIME for entry in entries)


@pytest.fixture
def job(product, tmp_path):
    def slow_clock(slowness):
        return product.build(
            "tests/overlap/slow_clock.c", "-shared", "-fPIC", f"-DSLOWNESS={slowness}"
        )

    def trace(case, ranks=2, name="trace", slownesses=(1, 10, 50), **settings):
        program = product.build("tests/overlap/exchanges.c")
        folder = tmp_path / name
        # The runs may take one second. On a machine that is too busy for that, a slower clock
        # gives them 10, and then 50.
        for slowness in slownesses:
            clock = (
                {
                    "LD_PRELOAD": f"{product.library}:{product.yielder}:{slow_clock(slowness)}",
                    "TLOG_CLOCK": "monotonic",
                }
                if slowness > 1
                else {}
            )
            done = product.trace(folder, ranks, [program, case], settings=settings | clock)
            assert done.stdout == ""
            if case == "many_sizes" or not ran_out_of_time(folder):
                return folder
            shutil.rmtree(folder)
        pytest.fail("the reference runs ran out of time, even with 50 s")

    return trace


def by_line(report):
    return sorted(report["overlap"], key=lambda row: int(row["site"].rpartition(":")[2]))


def sources(report):
    return [row["reference_source"] for row in by_line(report)]


def notes(report):
    return " ".join(report["overlap_notes"])


@pytest.mark.parametrize(
    ("case", "ranks", "sites"),
    [
        ("halo", 1, 0),
        ("halo", 2, 1),
        ("halo", 4, 1),
        ("blocking_send", 3, 1),
        ("persistent", 1, 1),
        ("persistent", 2, 1),
        ("wildcards", 3, 1),
        ("asymmetric", 2, 2),
        ("freed_communicator", 4, 1),
        ("every_collective", 2, 17),
        ("neighbors", 3, 5),
        ("every_constructor", 2, 1),
    ],
)
def test_is_measured(product, job, case, ranks, sites):
    report = product.report(job(case, ranks))
    assert sources(report) == ["measured"] * sites
    assert "skipped" not in notes(report)
    assert report["warnings"] == []
    for row in report["overlap"]:
        assert 0 <= row["hidden_s"] <= row["hidden_max_s"] <= row["window_s"]
        assert row["exposed_s"] <= row["inside_s"]
        assert row["reference_s"] > 0


@pytest.mark.parametrize("case", ["pipelined", "pipelined_in_a_loop"])
def test_a_collective_is_kept_apart_from_the_waits_next_to_it(product, job, case):
    folder = job(case)
    rows = product.report(folder)["overlap"]
    starts = ["MPI_Iallreduce", "MPI_Ibcast", "MPI_Irecv"]
    assert sorted(row["start_function"] for row in rows) == starts
    for row in rows:
        assert (row["count"], row["reference_source"]) == (8, "measured")
        assert row["start_site"].startswith("exchanges.c:")
    assert "MPI_Iallreduce" in run([product.tlog, "report", folder]).stdout.split("Hidden")[1]


def test_the_slow_clock_of_busy_machines_serves_as_well(product, job):
    report = product.report(job("halo", slownesses=(10, 50)))
    assert (sources(report), report["warnings"]) == (["measured"], [])


def test_runs_stay_out_of_the_other_figures(product, job):
    def calls(folder):
        return {row["name"]: row["calls"] for row in product.report(folder)["functions"]}

    with_runs, without = job("halo"), job("halo", name="off", TLOG_REFERENCE="off")
    assert calls(with_runs) == calls(without)
    assert (with_runs / "references.bin").exists()
    assert not (without / "references.bin").exists()


def test_without_runs_only_the_upper_bound_is_known(product, job):
    report = product.report(job("halo", TLOG_REFERENCE="off"))
    (row,) = report["overlap"]
    assert (row["reference_source"], row["hidden_s"], row["hidden_fraction"]) == (
        "none",
        None,
        None,
    )
    assert row["hidden_max_s"] == row["window_s"]


def test_a_program_that_only_blocks_has_no_runs(job):
    assert not (job("only_blocking") / "references.bin").exists()


def test_datatypes_are_kept_apart_and_their_callbacks_never_run(product, job):
    contiguous, strided = by_line(product.report(job("strided")))
    assert contiguous["reference_source"] == strided["reference_source"] == "measured"
    assert contiguous["reference_s"] != strided["reference_s"]


def test_a_reduction_of_the_program_is_never_run(product, job):
    report = product.report(job("user_reduction"))
    assert sources(report) == ["none", "measured"]
    assert "never run a reduction function" in notes(report)


def test_between_groups_only_messages_are_repeated(product, job):
    report = product.report(job("intercommunicator", 4))
    assert sources(report) == ["measured", "none"]


@pytest.mark.parametrize(
    ("case", "reason"),
    [("vast_extent", "free memory"), ("paused_peer", "peer"), ("many_requests", "thousands")],
)
def test_skips_and_says_why(product, job, case, reason):
    report = product.report(job(case))
    assert sources(report) == ["none"]
    assert report["overlap"][0]["hidden_s"] is None
    assert reason in notes(report)


def test_only_the_costliest_are_repeated(product, job):
    report = product.report(job("many_sizes"))
    assert "only the costliest" in notes(report)


def test_a_crowded_host_is_not_timed(product, tmp_path):
    program = product.build("tests/overlap/exchanges.c")
    product.trace(tmp_path / "trace", 6, ["taskset", "-c", "0", program, "halo"])
    report = product.report(tmp_path / "trace")
    assert "measured" not in sources(report)
    assert "too many ranks" in notes(report)


def test_a_damaged_or_foreign_file_gives_a_warning_and_no_figure(product, job):
    folder, other = job("halo"), job("halo", name="other")
    file = folder / "references.bin"
    sound = file.read_bytes()
    flipped = bytearray(sound)
    flipped[HEADER.size + 9] ^= 1
    for content, cause in [
        (b"", "damaged"),
        (sound[:-8], "damaged"),
        (flipped, "damaged"),
        (b"x" * 100, "not a file of reference runs"),
        (sound[:8] + b"\3" + sound[9:], "another version"),
        ((other / "references.bin").read_bytes(), "another trace"),
    ]:
        file.write_bytes(content)
        report = product.report(folder)
        assert sources(report) == ["none"]
        assert [cause in warning for warning in report["warnings"]] == [True]


def test_the_file_moves_with_its_trace(product, job, tmp_path):
    shutil.move(job("halo"), tmp_path / "moved")
    assert sources(product.report(tmp_path / "moved" / "traces.otf2")) == ["measured"]
    assert "measured" in run([product.tlog, "report", "moved"], cwd=tmp_path).stdout
