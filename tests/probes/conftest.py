"""Runs `tlog bench`, with real probes or with a launcher that only plays their output back."""

import json
from types import SimpleNamespace

import pytest
from support import mpi_tool, run


@pytest.fixture
def bench(product, tmp_path):
    def call(*arguments, env=None, **options):
        env = {"LD_PRELOAD": product.yielder, **(env or {})}
        return run([product.tlog, "bench", *arguments], cwd=tmp_path, env=env, **options)

    return call


@pytest.fixture
def played_back(bench, tmp_path):
    """Runs a benchmark on planted timings, and gives its text, JSON and chart."""

    def call(lines, *arguments):
        lines = ["job 2 2 1 8 8", "library Planted <MPI> & co", *lines, "end"]
        (tmp_path / "lines").write_text("".join(f"tlog-probe: {line}\n" for line in lines))
        done = bench(*arguments, "--launcher", "sh -c 'cat lines'", "-o", "out.json")
        return SimpleNamespace(
            text=" ".join(done.stdout.split()),
            json=json.loads((tmp_path / "out.json").read_text()),
            svg=(tmp_path / "out.svg").read_text(),
        )

    return call


@pytest.fixture(scope="session")
def has_progress_thread():
    return "HYDRA" in run([mpi_tool("mpiexec"), "--version"]).stdout


@pytest.fixture(scope="session")
def traffic(product, tmp_path_factory):
    """A trace of tests/probes/traffic.c, with no reference runs."""

    def trace(*arguments):
        folder = tmp_path_factory.mktemp("traffic") / "trace"
        command = [product.build("tests/probes/traffic.c"), *arguments]
        product.trace(folder, 2, command, settings={"TLOG_REFERENCE": "off"})
        return folder

    return trace
