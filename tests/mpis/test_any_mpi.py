"""What one installation must do on each MPI. CI runs these on several."""

import shutil
import sys

import pytest
from mpis.steps import HERE, QUICK, STEPS, assert_steps
from otf2_calls import Archive
from support import TESTS, mpi_tool, run

from wrappers.generator.prototypes import prototypes


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "run"


@pytest.fixture(scope="session")
def steps(product):
    return product.build("tests/mpis/steps.c")


@pytest.mark.parametrize("settings", [{}, {"LD_BIND_NOW": 1}], ids=["lazy", "now"])
def test_c(product, steps, folder, settings):
    done = product.trace(folder, 2, [steps], settings=settings)
    assert_steps(folder)
    assert done.stderr.count("tlog:") == 1
    assert product.report(folder)["complete"]


@pytest.mark.parametrize("binding", ["INCLUDE", "F08"])
def test_fortran(product, folder, tmp_path, binding):
    command = [
        mpi_tool("mpifort"),
        f"-D{binding}",
        TESTS / "wrappers/bindings.F90",
        "-o",
        "program",
    ]
    if run(command, cwd=tmp_path, check=False).returncode != 0:
        pytest.skip("this MPI lacks that binding for this compiler")
    product.trace(folder, 2, [tmp_path / "program"])
    archive = Archive(folder)
    archive.assert_whole()
    calls = "Init Comm_dup Irecv Isend Wait Waitall Barrier Allreduce Comm_free Finalize"
    assert archive.outermost(1) == [f"MPI_{name}" for name in calls.split()]


def test_mpi4py_finds_what_it_does_untraced(product, mpi4py, folder):
    command = [sys.executable, HERE / "script.py"]
    untraced = product.mpiexec(2, command, traced=False, settings=mpi4py)
    assert untraced.stdout.startswith("[3, 3, 3]")
    assert product.trace(folder, 2, command, settings=mpi4py).stdout == untraced.stdout
    archive = Archive(folder)
    archive.assert_whole()
    names = {name.removesuffix("_c") for name in archive.counts(1)}
    assert {"MPI_Allreduce", "MPI_Sendrecv_replace"} <= names
    assert ("MPI_Barrier_init" in names) == ("persistent=True" in untraced.stdout)


def test_only_functions_that_mpi_has_can_be_found(product):
    program = product.build("tests/mpis/optional.c", "-Wl,--no-as-needed", "-fPIE", "-pie", "-ldl")
    untraced = run([program]).stdout
    assert "MPI_Init 1 1" in untraced
    assert run([program], env={"LD_PRELOAD": product.library}).stdout == untraced


def test_mpi_that_is_reached_through_its_handle(product, folder, tmp_path):
    run(["cc", HERE / "by_handle.c", "-o", tmp_path / "program", "-ldl"])
    product.trace(folder, 2, [tmp_path / "program", product.mpi_library()], settings=QUICK)
    assert Archive(folder).counts(1) == {"MPI_Init": 1, "MPI_Barrier": 10, "MPI_Finalize": 1}


def test_a_program_with_its_own_wrappers(product, folder):
    program = product.build("tests/mpis/steps.c", HERE / "other_tool.c")
    assert product.trace(folder, 2, [program], settings=QUICK).stdout == "20 barriers\n" * 2
    assert_steps(folder)


def test_a_session_that_is_open_at_finalize(product, steps, folder):
    if "MPI_Session_init" not in run(["nm", "-D", steps]).stdout:
        pytest.skip("this MPI has no sessions")
    if product.mpiexec(2, [steps, "open"], traced=False, check=False, timeout=30).returncode != 0:
        pytest.skip("this MPI cannot do that untraced")
    done = product.trace(folder, 2, [steps, "open"])
    assert done.stderr.count("tlog:") == 1
    report = product.report(folder)
    assert report["complete"]
    run([product.tlog, "recover", folder])
    counts = Archive(folder).counts(1)
    after = {"MPI_Bcast": 1, "MPI_Session_finalize": 1}
    assert {name: counts[name] for name in STEPS | after} == STEPS | after


def test_without_a_module_the_program_runs_and_is_told_the_remedy(product, mpi4py, tmp_path):
    library = shutil.copy(product.library, tmp_path)
    command = ["env", f"LD_PRELOAD={library}:{product.yielder}", sys.executable, HERE / "script.py"]
    done = product.mpiexec(2, command, traced=False, settings=mpi4py, cwd=tmp_path)
    assert done.stdout.startswith("[3, 3, 3]")
    assert done.stderr.count("make install-mpi") == 1


def test_the_prototypes_are_those_of_the_header(tmp_path):
    """A wrong type in the generator's table would pass half of a 64-bit count."""
    (tmp_path / "header.c").write_text("#include <mpi.h>\n")
    # MPIs differ in which buffers are const.
    compile_ = [mpi_tool("mpicc"), "-Dconst="]
    header = run([*compile_, "-E", tmp_path / "header.c"]).stdout
    declared = {name for name in prototypes() if f" P{name}(" in header} - {"MPI_Pcontrol"}
    lines = [
        f"int P{name}({', '.join(each.type for each in types) or 'void'});\n"
        for name, types in prototypes().items()
        if name in declared
    ]
    assert len(lines) > 190
    (tmp_path / "table.c").write_text("#include <mpi.h>\n" + "".join(lines))
    run([*compile_, "-fsyntax-only", tmp_path / "table.c"])
