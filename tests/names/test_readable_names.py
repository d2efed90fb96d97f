"""C++ and Fortran names, in our traces and in other tools'."""

import otf2
from otf2.enums import Paradigm
from support import TESTS, mpi_tool, run

HERE = TESTS / "names"


def traced(product, tmp_path, compiler, source, *flags):
    program = tmp_path / "program"
    run([mpi_tool(compiler), "-O0", *flags, HERE / source, "-o", program], cwd=tmp_path)
    product.trace(tmp_path / "run", 1, [program])
    rows = product.report(tmp_path / "run")["call_paths"]
    return next(row for row in rows if row["function"] == "MPI_Barrier")


def test_a_long_name_keeps_every_letter_of_its_function(product, tmp_path):
    row = traced(product, tmp_path, "mpicxx", "templates.cpp", "-DOMPI_SKIP_MPICXX")
    symbols = run(["nm", "--demangle", tmp_path / "program"]).stdout.splitlines()
    (whole,) = (line.split(" ", 2)[2] for line in symbols if "exchange_ghost_layers" in line)
    assert row["site"].startswith(whole + "+0x")
    assert (row["label"], row["no_line"]) == ("Stepper::exchange_ghost_layers", "no_debug_info")
    text = run([product.tlog, "report", tmp_path / "run"]).stdout
    assert "Stepper::exchange_ghost_layers" in text and "std::" not in text
    assert "Compile it with -g" in " ".join(text.split())
    assert whole in run([product.tlog, "report", "--all", tmp_path / "run"]).stdout


def test_a_program_without_the_shared_cpp_library_has_readable_names(product, tmp_path):
    flags = "-O0", "-DOMPI_SKIP_MPICXX", "-static-libstdc++"
    program = product.build("tests/convert/inlined.cpp", *flags)
    # One of hwloc's plugins would load that library.
    product.trace(tmp_path / "run", 1, [program], settings={"HWLOC_PLUGINS_PATH": tmp_path})
    rows = product.report(tmp_path / "run")["call_paths"]
    path = next(row["path"] for row in rows if row["function"] == "MPI_Barrier")
    assert "solver::step(int) inlined.cpp:15 › int solver::meet<int>(int) inlined.cpp:10" in path


def test_inlined_lambdas_and_local_classes_are_told_apart(product, tmp_path):
    program = product.build("tests/names/lambdas.cpp", "-DOMPI_SKIP_MPICXX")
    product.trace(tmp_path / "run", 1, [program])
    rows = product.report(tmp_path / "run")["call_paths"]
    assert {row["path"].split(" › ")[-1] for row in rows if row["function"] == "MPI_Barrier"} == {
        "Fluid::update lambdas.cpp:10",
        "Solid::update lambdas.cpp:14",
        "main::{lambda:24}::operator() lambdas.cpp:24",
        "main::{lambda:25}::operator() lambdas.cpp:25",
    }


def test_fortran_has_its_modules_and_its_program(product, tmp_path):
    row = traced(product, tmp_path, "mpifort", "modules.f90", "-g")
    assert row["path"].endswith("ocean modules.f90:15 › halo::swap_edges modules.f90:7")


def test_other_tools_regions_and_contexts(product, tmp_path):
    with otf2.writer.open(str(tmp_path / "other"), timer_resolution=1000) as trace:
        define = trace.definitions
        process = define.location_group("rank", system_tree_parent=define.system_tree_node("node"))
        events = trace.event_writer("thread", group=process)

        def context(name, file, line, parent, paradigm=Paradigm.SAMPLING):
            region = define.region(name, source_file=file, paradigm=paradigm)
            return define.calling_context(region, define.source_code_location(file, line), parent)

        main = context("main", "/home/u/main.cpp", 5, None)
        library = context("_ZN3lib4Mesh4syncEv", "/opt/lib/mesh.cpp", 80, main)
        call = context("MPI_Barrier", "MPI", 0, library, Paradigm.MPI)
        events.calling_context_enter(0, call, 3)
        events.calling_context_leave(10, call)
        for start, name in [(20, "_ZN3app6Solver4stepEi"), (40, "__ocean_MOD_mix")]:
            events.enter(start, define.region(name))
            events.leave(start + 10, define.region(name))

    report = product.report(tmp_path / "other")
    assert {row["name"] for row in report["regions"]} == {"app::Solver::step(int)", "ocean::mix"}
    (row,) = report["call_paths"]
    assert (row["site"], row["label"]) == ("mesh.cpp:80", "main.cpp:5 › Mesh::sync")
    for name in "__ocean_MOD_mix", "ocean::mix":
        assert product.report(tmp_path / "other", "--region", name)["runtime_s"] == 0.01
