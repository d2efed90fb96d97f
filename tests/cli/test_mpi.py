"""tlog report --mpi gives what one process gives. The unit tests check that of many more traces."""

import functools
import json
import shutil

import pytest


@pytest.fixture(scope="module")
def random_run(product, tmp_path_factory):
    @functools.cache
    def trace(seed, ranks):
        folder = tmp_path_factory.mktemp("random") / "trace"
        product.trace(folder, ranks, [product.build("tests/cli/many_calls.c"), seed, 300])
        return folder

    return trace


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
    # The events, the figures, and the viewer's index.
    assert len({file.parent for file in kept}) == 3
    assert tlog("report", *arguments).stdout == expected
    assert on_mpi(2, *arguments).stdout == expected
    assert sorted(tmp_path.glob("*/*.columns")) == kept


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


def test_hosts_that_share_no_folder_are_told_so(product, cluster, random_run):
    command = [product.tlog, "report", "--mpi", "--cache-dir", cluster.local, random_run(2, 9)]
    done = cluster.mpiexec(command, traced=False, check=False)
    assert done.returncode not in (0, 124)
    assert "name a folder that all hosts share" in done.stderr
