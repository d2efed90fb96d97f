"""The FFT and the offloading examples get the right data, and refuse misleading figures."""

import os

import pytest
from support import run

PASSIVE = {"OMP_WAIT_POLICY": "passive"}
TOO_MANY = len(os.sched_getaffinity(0)) + 1


@pytest.fixture
def fft(product):
    if run(["pkg-config", "fftw3"], check=False).returncode != 0:
        pytest.skip("needs FFTW")
    program = product.build("examples/fft.c", "-fopenmp", "-lfftw3")
    return lambda ranks, *arguments, **options: product.mpiexec(
        ranks, [program, "--repeats", 1, *arguments], traced=False, settings=PASSIVE, **options
    )


@pytest.fixture
def offload(product):
    program = product.build("examples/offload.c", "-fopenmp")
    return lambda ranks, *arguments, **options: product.mpiexec(
        ranks, [program, "--reads", 40, *arguments], traced=False, settings=PASSIVE, **options
    )


@pytest.mark.parametrize(("ranks", "batch"), [(1, 1), (2, 2), (3, 5)])
def test_both_ffts_give_the_analytic_transform(fft, ranks, batch):
    done = fft(ranks, "--size", 30, "--batch", batch, "--threads", 3)
    assert done.stdout.count("result correct") == 2


def test_the_fft_gives_times_only_with_enough_cores(fft):
    assert "C + T/N" in fft(1, "--size", 16, "--threads", 1).stdout
    crowded = fft(1, "--size", 16, "--threads", TOO_MANY).stdout
    assert "more threads than cores" in crowded
    assert "MPI_Alltoall" not in crowded


def test_the_fft_refuses_rows_that_the_ranks_cannot_share(fft):
    done = fft(2, "--size", 15, check=False)
    assert done.returncode != 0
    assert "--size 15 is not a multiple of the 2 ranks" in done.stderr


def test_the_ring_is_bounded_and_loses_nothing(product):
    assert run([product.build("tests/probes/ring.c")], check=False).returncode == 0


def test_direct_and_offloaded_reads_get_the_targets_words(offload):
    done = offload(2, "--threads", "1,3", "--ring", 2, "--oversubscribe")
    rows = [line.split() for line in done.stdout.splitlines()[2:]]
    assert [row[:2] for row in rows] == [[v, n] for v in ("direct", "offload") for n in "13"]
    assert all(row[7].startswith("correct") for row in rows)


def test_offload_skips_more_threads_than_cores(offload):
    done = offload(1, "--local", "--variant", "direct", "--threads", TOO_MANY)
    assert f"skipped: needs {TOO_MANY} cores" in done.stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [([], "needs two ranks"), (["--threads", "1,x"], "not 'x'"), (["--ring", 1], "at least 2")],
)
def test_offload_names_what_is_wrong(offload, arguments, message):
    done = offload(1, *arguments, check=False)
    assert done.returncode != 0
    assert message in done.stderr
