"""tlog report --mpi gives what one process gives. The unit tests check that of many more traces."""

import functools
import json
import os
import shutil

import pytest
from support import SOURCE, run


@pytest.fixture(scope="module")
def random_run(product, tmp_path_factory):
    @functools.cache
    def trace(seed, ranks):
        folder = tmp_path_factory.mktemp("random") / "trace"
        product.trace(folder, ranks, [product.build("tests/cli/many_calls.c"), seed, 300])
        return folder

    return trace


@pytest.fixture(scope="module")
def raw_run(product, tmp_path_factory):
    folder = tmp_path_factory.mktemp("raw") / "run"
    program = [product.build("tests/cli/many_calls.c"), 4, 300]
    product.trace(folder, 5, program, settings={"TLOG_SYNC": "off"})
    assert not (folder / "traces.otf2").exists()
    return folder


@pytest.fixture
def killed_run(tmp_path):
    return shutil.copytree(SOURCE / "tests/convert/version3/killed", tmp_path / "killed")


@pytest.fixture
def on_mpi(product):
    def report(processes, *arguments, **options):
        command = [product.tlog, "report", "--mpi", *arguments]
        return product.mpiexec(processes, command, traced=False, **options)

    return report


@pytest.fixture
def check_same(tlog, on_mpi):
    def check(counts, *arguments):
        expected = tlog("report", "--no-cache", *arguments).stdout
        for processes in counts:
            assert on_mpi(processes, "--no-cache", *arguments).stdout == expected, processes
        return expected

    return check


@pytest.mark.parametrize(("seed", "ranks"), [(1, 5), (2, 9)])
def test_any_number_of_processes_gives_the_same_json(check_same, random_run, seed, ranks):
    report = json.loads(check_same([1, 2, 3, 7], "--json", random_run(seed, ranks)))
    assert len(report["ranks"]) == ranks
    assert report["causes"]


def test_regions_are_blamed_alike_on_any_processes_and_threads(product, check_same, tmp_path):
    program = product.build("tests/cli/many_calls.c", "-DREGIONS", link_tlog=True)
    product.trace(tmp_path / "run", 5, [program, 6, 300], settings={"TLOG_SAMPLE": "off"})
    text = check_same([2, 3], "--json", tmp_path / "run")
    blamed = {row["function"] for row in json.loads(text)["code"] if row["caused_wait_s"]}
    assert blamed >= {"odd work", "even work"}
    one_core = ["taskset", "--cpu-list", min(os.sched_getaffinity(0)), product.tlog]
    assert run([*one_core, "report", "--no-cache", "--json", tmp_path / "run"]).stdout == text


@pytest.mark.parametrize(
    "options",
    [
        ["--all"],
        ["--json", "--predict"],
        ["--csv", "iterations"],
        ["--ranks", "3", "--from", "2ms"],
    ],
)
def test_and_the_same_of_every_other_form(check_same, random_run, options):
    check_same([3], *options, random_run(1, 5))


@pytest.mark.parametrize("name", ["tracer-stencil4d-32/traces.otf2", "classic/trace.log"])
def test_and_the_same_of_other_tools_traces(check_same, samples, name):
    check_same([3], "--json", samples / name)


def test_and_the_same_of_a_summary(product, check_same, tmp_path):
    program = [product.build("tests/cli/many_calls.c"), 3, 100_000]
    product.trace(tmp_path / "run", 3, program, settings={"TLOG_MODE": "summary"})
    assert "summary" in check_same([2], tmp_path / "run")


def test_one_process_opens_what_the_job_has_prepared(tlog, on_mpi, random_run, tmp_path):
    arguments = ["--json", "--cache-dir", tmp_path, random_run(1, 5)]
    expected = tlog("report", "--json", "--no-cache", random_run(1, 5)).stdout
    assert on_mpi(3, *arguments).stdout == expected
    kept = sorted(tmp_path.glob("*/*.columns"))
    # The events, the figures, the table of iterations, and the viewer's index.
    assert len({file.parent for file in kept}) == 4
    assert tlog("report", *arguments).stdout == expected
    assert on_mpi(2, *arguments).stdout == expected
    assert sorted(tmp_path.glob("*/*.columns")) == kept


@pytest.mark.parametrize(
    "options", [["--all"], ["--ranks", "3"], ["--network", SOURCE / "tests/probes/network-v1.json"]]
)
def test_every_form_prepares_the_whole_run(tlog, on_mpi, random_run, tmp_path, options):
    arguments = ["--cache-dir", tmp_path, random_run(1, 5)]
    done = on_mpi(2, *options, *arguments)
    assert done.stdout == tlog("report", "--no-cache", *options, *arguments).stdout
    assert "not kept" not in done.stderr
    kept = sorted(tmp_path.glob("*/*.columns"))
    assert on_mpi(2, *arguments).stdout == tlog("report", "--no-cache", *arguments).stdout
    assert sorted(tmp_path.glob("*/*.columns")) == kept


def test_a_damaged_trace_is_not_prepared_and_says_so_once(on_mpi, random_run, tmp_path):
    damaged = shutil.copytree(random_run(1, 5), tmp_path / "damaged")
    events = damaged / "traces/1.evt"
    events.write_bytes(events.read_bytes()[: events.stat().st_size // 2])
    told = on_mpi(2, "--cache-dir", tmp_path / "cache", damaged).stderr
    assert told.count("not kept for the viewer, since the trace could not be read whole") == 1


def test_the_processes_share_the_conversion_of_raw_logs(check_same, raw_run):
    assert len(json.loads(check_same([2, 3, 7], "--json", raw_run))["ranks"]) == 5


def test_a_killed_job_is_prepared_too(tlog, on_mpi, killed_run, tmp_path):
    arguments = ["--json", "--cache-dir", tmp_path / "cache", killed_run]
    expected = tlog("report", "--no-cache", *arguments).stdout
    done = on_mpi(2, *arguments)
    assert (done.stdout, done.stderr) == (expected, "")
    kept = sorted(tmp_path.glob("cache/*/*.columns"))
    assert kept
    assert tlog("report", *arguments).stdout == expected
    assert sorted(tmp_path.glob("cache/*/*.columns")) == kept


@pytest.mark.parametrize("owner", [0, 1])
def test_rings_that_only_one_process_sees(product, tlog, killed_run, tmp_path, owner):
    """Each process's own folder stands for its host's storage."""
    for process in (0, 1):
        (tmp_path / str(process)).mkdir()
    for ring in killed_run.glob("raw/1-*.ring"):
        ring.rename(tmp_path / str(owner) / ring.name)
        ring.symlink_to(f"/proc/self/cwd/{ring.name}")
    report = ["report", "--json", "--no-cache", killed_run]
    script = 'cd "${PMI_RANK-$OMPI_COMM_WORLD_RANK}" && exec "$@"'
    command = ["sh", "-c", script, "sh", product.tlog, *report, "--mpi"]
    done = product.mpiexec(2, command, traced=False, cwd=tmp_path)
    assert done.stdout == tlog(*report, cwd=tmp_path / "0").stdout
    assert ("--collect" in done.stdout) == (owner == 1)


def test_raw_logs_that_cannot_be_read_are_told_once(on_mpi, tmp_path):
    (tmp_path / "raw").mkdir()
    done = on_mpi(3, tmp_path, check=False)
    assert done.returncode not in (0, 124)
    (message,) = (line for line in done.stderr.splitlines() if line.startswith("tlog: "))
    assert "no rank left a file" in message


def test_a_failure_of_the_first_is_told_and_leaves_no_files(on_mpi, random_run, tmp_path):
    output = tmp_path / "no folder/report"
    arguments = ["--no-cache", "--cache-dir", tmp_path, "-o", output, random_run(1, 5)]
    done = on_mpi(3, *arguments, check=False)
    assert done.returncode not in (0, 124)
    assert "no folder" in done.stderr
    assert not list(tmp_path.iterdir())


def test_a_failure_of_all_is_told_once(on_mpi, tmp_path):
    done = on_mpi(3, tmp_path / "nothing", check=False)
    assert done.returncode not in (0, 124)
    (message,) = (line for line in done.stderr.splitlines() if line.startswith("tlog: "))
    assert "nothing" in message
    assert "No such file" in message


def test_a_failure_of_one_ends_all_with_its_message(product, random_run, tmp_path):
    script = 'test "${PMI_RANK-$OMPI_COMM_WORLD_RANK}" = 1 && set -- "$@" --network lost; exec "$@"'
    report = [product.tlog, "report", "--mpi", "--cache-dir", tmp_path, random_run(1, 5)]
    done = product.mpiexec(3, ["sh", "-c", script, "sh", *report], traced=False, check=False)
    assert done.returncode not in (0, 124)
    (message,) = (line for line in done.stderr.splitlines() if line.startswith("tlog: "))
    assert message.startswith("tlog: process 1: ")
    assert "lost" in message
    assert "Ranks (" not in done.stdout


def test_without_its_module_the_option_says_what_is_missing(product, random_run, tmp_path):
    (tmp_path / "lib/tlog-mpi").mkdir(parents=True)
    shutil.copytree(product.prefix / "bin", tmp_path / "bin")
    words = [tmp_path / "bin/tlog", "report", "--mpi", random_run(1, 5)]
    done = product.mpiexec(1, words, traced=False, check=False)
    assert "cannot use --mpi: this tlog has no module" in done.stderr


def test_two_hosts_give_the_same_json(product, tlog, cluster, random_run, tmp_path):
    trace = random_run(2, 9)
    command = [product.tlog, "report", "--mpi", "--json", "--cache-dir", tmp_path, trace]
    done = cluster.mpiexec(command, traced=False, ranks_per_node=2)
    assert done.stdout == tlog("report", "--json", "--no-cache", trace).stdout


def test_and_so_they_do_of_raw_logs(product, tlog, cluster, raw_run, tmp_path):
    command = [product.tlog, "report", "--mpi", "--json", "--cache-dir", tmp_path, raw_run]
    done = cluster.mpiexec(command, traced=False)
    assert done.stdout == tlog("report", "--json", "--no-cache", raw_run).stdout


def test_hosts_that_share_no_folder_are_told_so(product, cluster, random_run):
    command = [product.tlog, "report", "--mpi", "--cache-dir", cluster.local, random_run(2, 9)]
    done = cluster.mpiexec(command, traced=False, check=False)
    assert done.returncode not in (0, 124)
    assert "name a folder that all hosts share" in done.stderr


def test_and_so_are_those_that_lack_the_converted_raw_logs(product, cluster, killed_run):
    command = [product.tlog, "report", "--mpi", "--no-cache", "--cache-dir", cluster.local]
    done = cluster.mpiexec([*command, killed_run], traced=False, check=False)
    assert done.returncode not in (0, 124)
    assert "name a folder that all hosts share" in done.stderr
