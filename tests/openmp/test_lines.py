"""Optimised regions keep their own lines, and small faults add up."""

import pytest
from support import SOURCE

LINES = (SOURCE / "tests/openmp/lines.c").read_text().splitlines()
DIRECTIVES = [number for number, line in enumerate(LINES, 1) if line.startswith("#pragma")]


@pytest.fixture(params=["libgomp", "libomp"])
def report(request, product, hybrid, tmp_path):
    hybrid.trace(tmp_path / "run", 1, [hybrid.build("lines", request.param)])
    return product.report(tmp_path / "run")


def test_regions_and_their_last_calls_have_the_programs_lines(report):
    names = {region["name"] for region in report["parallel_regions"]}
    assert names == {f"!$omp parallel @lines.c:{line}" for line in DIRECTIVES}
    [site] = [row["site"] for row in report["sites"] if row["function"] == "MPI_Barrier"]
    assert site in (f"lines.c:{DIRECTIVES[-1]}", f"lines.c:{DIRECTIVES[-1] + 1}")


def test_many_small_uneven_regions_are_found(report):
    [rank] = report["ranks"]
    found = [one["cost_s"] for one in report["findings"] if one["kind"] == "thread_imbalance"]
    # One thread of two idles through regions of 508 ms in all.
    assert sum(found) == pytest.approx(rank["thread_imbalance_s"], rel=0.3)
    assert sum(found) > 0.15
    kinds = ["outside_teams", "during_mpi", "together", "not_running"]
    idle_s = rank["thread_imbalance_s"] + sum(rank[f"idle_{kind}_s"] for kind in kinds)
    assert idle_s == pytest.approx(rank["idle_s"], abs=1e-6)
