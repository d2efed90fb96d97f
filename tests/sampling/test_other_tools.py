"""Samples and metrics in the form that Score-P gives them, from OTF2's own writer."""

import otf2
import pytest
from otf2.enums import Base, InterruptGeneratorMode, Paradigm

MS = 1_000_000


def write(folder, mode, period, exponent):
    """One rank, with 30 samples in `solve` and 10 in `setup`, 10 ms apart, and 3 metric records."""
    with otf2.writer.open(str(folder), timer_resolution=1_000_000_000) as trace:
        define = trace.definitions
        node = define.system_tree_node("node")
        rank = define.location_group("MPI Rank 0", system_tree_parent=node)
        write = trace.event_writer("Master thread", group=rank)
        timer = define.interrupt_generator("timer", mode, Base.DECIMAL, exponent, period)
        cycles = define.metric_class([define.metric_member("PAPI_TOT_CYC")])

        def context(name, parent, paradigm=Paradigm.SAMPLING):
            return define.calling_context(define.region(name, paradigm=paradigm), None, parent)

        main = context("main", None)
        calls = {name: context(name, main, Paradigm.MPI) for name in ("MPI_Init", "MPI_Finalize")}
        solve, setup = context("solve", main), context("setup", main)
        write.calling_context_enter(0, calls["MPI_Init"], 3)
        write.calling_context_leave(MS, calls["MPI_Init"])
        for index in range(1, 41):
            write.calling_context_sample(10 * MS * index, setup if index <= 10 else solve, 2, timer)
            if index <= 3:
                write.metric(10 * MS * index, cycles, [index])
        write.calling_context_enter(401 * MS, calls["MPI_Finalize"], 2)
        write.calling_context_leave(402 * MS, calls["MPI_Finalize"])


@pytest.mark.parametrize(
    "timer", [(InterruptGeneratorMode.TIME, 10_000, -6), (InterruptGeneratorMode.COUNT, 10**7, 0)]
)
def test_samples_make_a_profile_and_metrics_are_counted(product, tmp_path, timer):
    write(tmp_path / "run", *timer)
    report = product.report(tmp_path / "run")
    self_s = {row["function"]: row["self_s"] for row in report["code"] if row["self_s"]}
    assert self_s == pytest.approx({"solve": 0.3, "setup": 0.1}, abs=0.002)
    assert report["counters"]["ignored_metrics"] == 3
    assert any("3 metric records" in warning for warning in report["warnings"])
