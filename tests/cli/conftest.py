"""Runs of the test programs, each made once."""

import functools
from types import SimpleNamespace

import pytest
from support import SOURCE, run


@pytest.fixture(scope="session")
def site():
    """The site of the line in a test program that ends with a comment."""

    def find(program, comment):
        lines = (SOURCE / "tests/cli" / program).read_text().splitlines()
        (number,) = (n for n, line in enumerate(lines, 1) if line.endswith(f"/* {comment} */"))
        return f"{program}:{number}"

    return find


@pytest.fixture(scope="session")
def tlog(product):
    return lambda *arguments, **options: run([product.tlog, *arguments], **options)


@pytest.fixture(scope="session")
def planted(product, tmp_path_factory):
    @functools.cache
    def trace(mode, ranks=2, _attempt=1):
        folder = tmp_path_factory.mktemp(mode) / "trace"
        done = product.trace(folder, ranks, [product.build("tests/cli/planted.c"), mode])
        report = product.report(folder, preempted=True)
        lacked_cores = any(
            row["kind"] in ("preempted", "shared_cores") for row in report["findings"]
        )
        report["findings"] = [row for row in report["findings"] if row["kind"] != "preempted"]
        kinds = [finding["kind"] for finding in report["findings"]]
        return SimpleNamespace(
            folder=folder,
            truth=float(done.stdout),
            # The program's clock also counts the time in which a rank had no core.
            without_core_s=report["wait_by_cause_s"]["preempted"]
            + (ranks - 1) * report["ranks"][-1]["preempted_in_mpi_s"],
            report=report,
            kinds=kinds,
            lacked_cores=lacked_cores,
        )

    return trace
