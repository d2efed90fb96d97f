"""The programs that come ready built."""

import functools
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from suites import fetch
from suites.case import Case

HERE = Path(__file__).parent
MPI4PY_VERSION = "4.1.2"
LINEAR_ALGEBRA = ("libscalapack-mpich2.2", "libblas3", "liblapack3")


def words(*command: str | Path) -> list[str | Path]:
    return list(command)


def library_path(root: Path) -> dict[str, str]:
    folders = (root / fetch.LIBRARIES / name for name in ("", "blas", "lapack"))
    return {"LD_LIBRARY_PATH": ":".join(map(str, folders))}


def xdlu_results(output: str) -> list[str]:
    """The table without its three columns of speed."""
    rows = [line.split() for line in output.splitlines() if line.startswith("WALL")]
    return [" ".join(row[:8] + row[11:]) for row in rows]


def scalapack() -> Iterator[Case]:
    root = fetch.debian_packages("scalapack", "scalapack-mpi-test", *LINEAR_ALGEBRA)
    yield Case(
        "scalapack/xdlu",
        4,
        functools.partial(words, root / fetch.LIBRARIES / "scalapack/mpich-tests/xdlu"),
        # It exits with 0 even if it skips every test.
        passes=r"\b18 tests completed and passed",
        results=xdlu_results,
        settings=library_path(root),
        inputs=(HERE / "LU.dat",),
        is_application=True,
    )


def netpipe_results(output: str) -> list[str]:
    return re.findall(r"\d+ bytes +\d+ times|Integrity check \w+", output)


def netpipe() -> Iterator[Case]:
    # Its mode with MPI_ANY_SOURCE, -z, hangs even untraced.
    modes = {
        "integrity": "-i",
        "preposted": "-i -a",
        "synchronous": "-i -S",
        "streaming": "-s",
        "timed": "",
    }
    for name, flags in modes.items():
        yield Case(
            f"netpipe/{name}",
            2,
            functools.partial(words, "NPmpich2", "-n", "20", "-u", "262144", *flags.split()),
            passes="Integrity check passed" if "-i" in flags else r"262144 bytes +20 times",
            results=netpipe_results,
            is_application=True,
        )


def nwchem_results(output: str) -> list[str]:
    """Work is shared out dynamically, so the order of sums and the last digits vary."""
    energies = re.findall(r"Total (SCF|MP2|DFT) energy[ =]+(-\d+\.\d+)", output)
    return [f"{method} {float(energy):.8f}" for method, energy in energies]


def nwchem() -> Iterator[Case]:
    packages = ("nwchem-mpich", "nwchem-data", "libpython3.11", *LINEAR_ALGEBRA)
    root = fetch.debian_packages("nwchem", *packages)
    settings = {
        "NWCHEM_BASIS_LIBRARY": f"{root}/usr/share/nwchem/libraries/",
        # Otherwise Debian's build never converges on two ranks, traced or not.
        "ARMCI_USE_WIN_ALLOCATE": "0",
    }
    yield Case(
        "nwchem/water",
        2,
        functools.partial(words, root / "usr/bin/nwchem.mpich", "water.nw"),
        passes="Total DFT energy",
        results=nwchem_results,
        settings=library_path(root) | settings,
        inputs=(HERE / "water.nw",),
        is_application=True,
    )


def coarray_results(output: str) -> list[str]:
    return sorted(set(re.findall(r"(?i)test (?:passed|failed)", output)))


def opencoarrays() -> Iterator[Case]:
    root = fetch.debian_packages("opencoarrays", "libcoarrays-mpich-dev", "libcaf-mpich-3")
    programs = root / fetch.LIBRARIES / "open-coarrays/mpich/bin"
    for program in sorted(programs.glob("*-tests/*")):
        # These kill an image on purpose, which needs an MPI with fault tolerance.
        if program.name.startswith("image_fail"):
            continue
        yield Case(
            f"opencoarrays/{program.name}",
            next((ranks for pattern, ranks in IMAGES if re.match(pattern, program.name)), 2),
            functools.partial(words, program),
            passes="(?i)test passed",
            results=coarray_results,
            settings=library_path(root),
        )


# The tests that ask for other than two images.
IMAGES = (
    ("team_number|issue-493", 8),
    ("issue-422-send-get", 3),
    ("syncimages|duplicate_sync|sync_|team|strided_sendget|image_status|issue-488", 4),
    ("static_event|allocatable_p2p|co_|get_communicator|issue-515|issue-503", 4),
)


def unittest_results(output: str) -> list[str]:
    return sorted(re.findall(r"Ran \d+ test|(?:skipped|failures|errors)=\d+", output))


def link_mpich(folder: Path) -> None:
    """The wheel asks for MPICH by the name that it has outside Debian."""
    (folder / "libmpi.so.12").symlink_to("/" / fetch.LIBRARIES / "libmpich.so.12")


def mpi4py() -> Iterator[Case]:
    settings = {
        "PYTHONPATH": str(fetch.python_package("mpi4py", MPI4PY_VERSION)),
        "LD_LIBRARY_PATH": str(fetch.once("mpi4py-library", link_mpich)),
        "MPI4PY_MPIABI": "mpich",
    }
    tests = fetch.python_source("mpi4py", MPI4PY_VERSION, "test")
    driver = (sys.executable, tests / "main.py", "--no-builddir", "--no-numpy", "--quiet")
    for module in sorted(tests.glob("test_*.py")):
        yield Case(
            f"mpi4py/{module.stem}",
            2,
            functools.partial(words, *driver, module.stem),
            passes=r"Ran \d+ test",
            results=unittest_results,
            settings=settings,
        )
