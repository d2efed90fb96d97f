import pytest
from support import SOURCE, run


@pytest.fixture(scope="session")
def mixture(product):
    return product.build("tests/summary/mixture.c", "-fopenmp", link_tlog=True)


@pytest.fixture(scope="session")
def summarize_logs(product):
    program = product.scratch / "summarize_logs"
    sources = [SOURCE / "tests/summary/summarize_logs.c", *SOURCE.glob("libtrace/format/**/*.c")]
    run(["cc", "-D_GNU_SOURCE", f"-I{SOURCE}", *sources, "-o", program])
    return program


@pytest.fixture(scope="session")
def slow_run(product, mixture, tmp_path_factory):
    """A finished summary of 150,000 calls a rank, in which rank 1 is slow in `relax`."""
    folder = tmp_path_factory.mktemp("summary") / "slow"
    product.trace(folder, 2, [mixture, "slow", 1, 300], settings={"TLOG_MODE": "summary"})
    return folder
