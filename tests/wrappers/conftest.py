import re

import pytest
from otf2_calls import Archive
from support import SOURCE, run


@pytest.fixture(scope="session")
def mpi_symbols(product):
    return set(run(["nm", "-Dj", "--defined-only", product.mpi_library()]).stdout.split())


@pytest.fixture(scope="session")
def wrapped(product, mpi_symbols):
    """The functions of the MPI under test that are traced."""
    return set(re.findall(r" T (MPI_\w+)", run(["nm", "-D", product.library]).stdout)) & mpi_symbols


@pytest.fixture(scope="session")
def is_mpich(mpi_symbols):
    return "ompi_mpi_comm_world" not in mpi_symbols


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "run"


@pytest.fixture
def scenario(product, folder):
    """Traces one scenario of a program in this folder, and returns its archive."""

    def trace(source, name, ranks=2, *, flags=(), link_tlog=False, **options):
        program = product.build(f"tests/wrappers/{source}", *flags, link_tlog=link_tlog)
        done = product.trace(folder, ranks, [program, name], **options)
        if not (folder / "traces.otf2").exists():
            run([product.tlog, "recover", folder])
        archive = Archive(folder)
        archive.said = [line for line in done.stderr.splitlines() if line.startswith("tlog:")]
        archive.stdout = done.stdout
        return archive

    return trace


@pytest.fixture(scope="session")
def site_of():
    """The site of the line that ends in a comment with a label."""

    def find(source, label):
        lines = (SOURCE / "tests/wrappers" / source).read_text().splitlines()
        [number] = [index + 1 for index, line in enumerate(lines) if f"@{label} " in f"{line} "]
        return f"{source}:{number}"

    return find
