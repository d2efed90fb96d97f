"""What `tlog report --mpi` leaves in the cache is what tlogview would have worked out."""

import pytest
from support import run, skip_if_kernel_forbids_samples


@pytest.fixture
def check_cache(product, tmp_path):
    tlogview = product.prefix / "bin/tlogview"
    if not tlogview.exists():
        pytest.skip("tlogview was not built")

    def picture(*words):
        run([tlogview, "--screenshot", tmp_path / "window.png", "--expand", *words])
        return (tmp_path / "window.png").read_bytes()

    def check(trace):
        cache = tmp_path / "cache"
        report = [product.tlog, "report", "--mpi", "--cache-dir", cache, trace]
        product.mpiexec(2, report, traced=False)
        entries = sorted(cache.rglob("*"))
        afresh = picture("--no-cache", trace)
        assert picture("--cache-dir", cache, trace) == afresh
        assert sorted(cache.rglob("*")) == entries
        assert picture("--no-cache", "--color-by", "state", trace) != afresh

    return check


def test_sampled_code_comes_from_the_cache(product, check_cache, tmp_path):
    command = [product.build("examples/jacobi.c"), "--variant", "unbalanced", "--steps", "60"]
    product.trace(tmp_path / "run", 2, command)
    skip_if_kernel_forbids_samples(tmp_path / "run")
    check_cache(tmp_path / "run")


def test_and_so_do_instrumented_functions(check_cache, samples):
    check_cache(samples / "pipit-ping-pong")
