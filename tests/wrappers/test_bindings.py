"""Every way to call MPI."""

import re

import pytest
from otf2_calls import Archive
from support import TESTS, run

EXCHANGE = "Comm_dup Irecv Isend Wait Waitall Barrier Allreduce Comm_free"
FORTRAN_CALLS = [f"MPI_{name}" for name in f"Init {EXCHANGE} Finalize".split()]


def assert_each_call_once(archive, site_of, names, has_generics):
    archive.assert_whole()
    assert archive.outermost(0) == FORTRAN_CALLS
    for name in names:
        site = archive.named(f"MPI_{name}")[0].site
        # gfortran 12 keeps no line for some generic calls; they must not get a wrong one.
        lost = has_generics and name != "Isend" and re.fullmatch(r"(exchange|MAIN__)\+0x\w+", site)
        assert lost or site == site_of("bindings.F90", name.lower())
    assert archive.named("MPI_Allreduce")[0].only("MpiCollectiveEnd").size_sent == 12


@pytest.mark.parametrize("binding", ["INCLUDE", "MODULE", "F08"])
def test_fortran_calls_appear_once_with_their_line(scenario, site_of, is_mpich, binding):
    archive = scenario("bindings.F90", "", flags=[f"-D{binding}", "-O0"])
    names = ("Init", "Isend", "Wait", "Barrier", "Finalize")
    assert_each_call_once(archive, site_of, names, binding == "F08" or not is_mpich)


def test_mpi_and_then_its_fortran_binding_are_loaded_late(product, folder, site_of, tmp_path):
    host = tmp_path / "host"
    run(["cc", TESTS / "wrappers/plugin_host.c", "-o", host, "-ldl"])
    plugin = product.build("tests/wrappers/plugin.c", "-shared", "-fPIC")
    fortran = product.build(
        "tests/wrappers/bindings.F90", "-DF08", "-DLIBRARY", "-O0", "-shared", "-fPIC"
    )
    product.trace(folder, 2, [host, plugin, "start", fortran, "exchange", plugin, "finish"])
    assert_each_call_once(Archive(folder), site_of, ("Isend", "Barrier"), has_generics=True)


def test_a_program_from_which_the_linker_dropped_mpi(product, folder):
    program = product.build(
        "tests/wrappers/plugin.c", "-DPROGRAM", "-Wl,--as-needed", link_tlog=True
    )
    product.trace(folder, 2, [program], traced=False)
    assert Archive(folder).counts(1) == {"MPI_Init": 1, "MPI_Finalize": 1}


def test_cpp_keeps_its_exceptions_and_destructors(scenario, site_of):
    archive = scenario("objects.cpp", "", 1, settings={"TLOG_CALL_PATH": 4})
    assert archive.stdout == "caught\nunwound\n"
    assert archive.named("MPI_Barrier")[0].site == site_of("objects.cpp", "barrier")
    assert archive.counts(0)["MPI_Finalize"] == 1


def test_a_program_that_uses_only_sessions(scenario, wrapped, product, folder):
    if "MPI_Session_init" not in wrapped:
        pytest.skip("this MPI has no sessions")
    archive = scenario("sessions.c", "")
    archive.assert_whole()
    assert archive.messages()[0].total() == 2
    assert archive.counts(1)["MPI_Session_finalize"] == 1
    assert product.report(folder)["complete"]


def test_any_rank_of_a_session_tells_of_the_size_limit(wrapped, product, folder):
    if "MPI_Session_init" not in wrapped:
        pytest.skip("this MPI has no sessions")
    program = product.build("tests/wrappers/sessions.c")
    done = product.trace(folder, 2, [program, "long"], settings={"TLOG_MAX_SIZE": "8M"})
    assert re.findall(r"rank (\d) reached TLOG_MAX_SIZE", done.stderr) == ["1"]


def test_another_mpi_gets_its_arguments_whole_and_the_user_a_reason(product, tmp_path):
    source, library = TESTS / "wrappers/foreign_mpi.c", tmp_path / "libforeign.so"
    run(["cc", "-shared", "-fPIC", source, "-o", library])
    run(["cc", "-DPROGRAM", source, library, "-o", tmp_path / "program"])
    done = run([tmp_path / "program"], env={"LD_PRELOAD": product.library}, cwd=tmp_path)
    [line] = done.stderr.splitlines()
    assert "not tracing" in line
    assert "no profiling interface" in line
