"""Fixtures for the tests that drive the installed product."""

import os
import shutil
from pathlib import Path

import pytest
from cluster import Cluster, Unavailable
from suites import fetch, programs
from support import Product


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """Keeps the tests out of the user's cache."""
    for name in ("TLOG_CACHE", "TLOG_CACHE_DIR", "TLOG_CACHE_SIZE"):
        os.environ.pop(name, None)
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def product(tmp_path_factory):
    prefix = os.environ.get("TLOG_TEST_PREFIX")
    if not prefix:
        pytest.exit("set TLOG_TEST_PREFIX to an installed tlog, or run scripts/check", 2)
    return Product(Path(prefix), tmp_path_factory.mktemp("programs"))


@pytest.fixture(scope="session")
def cluster(product, tmp_path_factory):
    if os.geteuid() != 0:
        pytest.skip("test hosts need root")
    hosts = Cluster(product, tmp_path_factory.mktemp("cluster"))
    try:
        hosts.start()
        yield hosts
    except Unavailable as error:
        pytest.skip(f"test hosts need namespaces: {error}")
    finally:
        hosts.stop()


@pytest.fixture(scope="session")
def browser(tmp_path_factory):
    if not (shutil.which("chromium") and shutil.which("chromedriver")):
        pytest.skip("pages need chromium and chromedriver")
    from browser import Browser

    chromium = Browser(tmp_path_factory.mktemp("browser"))
    yield chromium
    chromium.quit()


@pytest.fixture(scope="session")
def mpi4py(product):
    """Settings for the wheel, which serves MPICH and Open MPI. Debian's is for Open MPI alone."""
    library = product.mpi_library()
    if library.name.startswith("libmpi_abi"):
        pytest.skip("mpi4py has no wheel for the standard ABI")
    is_renamed = library.name == "libmpich.so.12"
    folder = fetch.once("mpi4py-library", programs.link_mpich) if is_renamed else library.parent
    return {
        "PYTHONPATH": fetch.python_package("mpi4py", programs.MPI4PY_VERSION),
        "MPI4PY_MPIABI": "openmpi" if library.name == "libmpi.so.40" else "mpich",
        "LD_LIBRARY_PATH": folder,
    }


@pytest.fixture(scope="session")
def samples():
    """Traces that other tools wrote. They are not part of the project."""
    default = Path(__file__).resolve().parents[2] / "shared" / "samples"
    folder = Path(os.environ.get("TLOG_TEST_SAMPLES", default))
    if not folder.is_dir():
        pytest.skip(f"no sample traces in {folder}")
    return folder
