"""The program behaves as it would without the tracer."""

import os
import re

import pytest
from otf2_calls import Archive
from support import mpi_tool, run


def test_the_preload_needs_only_libc(product):
    needed = re.findall(r"NEEDED\s+(\S+)", run(["objdump", "-p", product.library]).stdout)
    assert {name.split(".")[0] for name in needed} <= {"libc", "libdl", "libpthread"}
    assert "libtlog.so.1" in run(["objdump", "-p", product.library]).stdout


def test_a_process_without_mpi_is_untouched(product, tmp_path):
    command = ["grep", "-E", "^(Threads|SigCgt|SigIgn|SigBlk)", "/proc/self/status"]
    preload = {"LD_PRELOAD": product.library, "TLOG_CLOCK": "wrong"}
    for words in (command, ["ls", "/proc/self/fd"]):
        plain, traced = run(words, cwd=tmp_path), run(words, cwd=tmp_path, env=preload)
        assert (traced.stdout, traced.stderr) == (plain.stdout, "")
    assert not list(tmp_path.iterdir())


def test_the_launcher_may_have_the_preload_too(product, folder):
    program = product.build("tests/wrappers/messages.c")
    preload = {"LD_PRELOAD": f"{product.library}:{product.yielder}", "TLOG_DIR": folder}
    run([mpi_tool("mpiexec"), "-n", 2, "sh", "-c", '"$0" probes', program], env=preload)
    Archive(folder).assert_whole()


def test_signal_handlers_and_mask_are_the_programs(product, folder):
    command = [product.build("tests/wrappers/harmless.c"), "signal_handlers"]
    plain = product.mpiexec(1, command, traced=False)
    assert product.trace(folder, 1, command).stdout == plain.stdout


def test_children_leave_the_trace_alone(scenario, folder):
    assert scenario("harmless.c", "children", 1).counts(0)["MPI_Barrier"] == 20
    assert os.listdir(folder.parent) == [folder.name]


def test_a_child_of_an_error_handler_leaves_the_ring_alone(product, folder):
    program = product.build("tests/wrappers/forks.c", link_tlog=True)
    product.trace(folder, 1, [program, "in_handler_then_killed"], check=False)
    report = product.report(folder)
    assert {row["name"]: row["calls"] for row in report["functions"]}["MPI_Barrier"] == 50000
    assert not [warning for warning in report["warnings"] if "damaged" in warning]


def test_a_child_takes_no_part_in_tlog_finalize(scenario, folder):
    archive = scenario("forks.c", "classic_child", link_tlog=True)
    assert [archive.counts(rank)["MPI_Barrier"] for rank in (0, 1)] == [50000, 50000]
    assert (folder.parent / "trace.log").exists()


def test_a_child_that_finalizes_leaves_the_logs_to_its_parent(product, folder):
    if product.mpi_library().name == "libmpi.so.40":
        pytest.skip("Open MPI's own MPI_Finalize hangs in a forked child")
    program = product.build("tests/wrappers/forks.c", link_tlog=True)
    # A launcher would take the child's end for the rank's, and UCX's shared memory would abort.
    command = [product.tlog, "run", "--dir", folder, program, "finalizing_child"]
    run(["env", "UCX_TLS=self", *command])
    report = product.report(folder)
    assert {row["name"]: row["calls"] for row in report["functions"]}["MPI_Barrier"] == 50001
    assert report["warnings"] == []


def test_errors_return_and_leave_no_false_records(scenario):
    archive = scenario("harmless.c", "errors_return")
    assert len(archive.of_kind("MpiSend")) == len(archive.of_kind("MpiRecv")) == 1
    assert not archive.of_kind("MpiIsend")
    assert [call.events for call in archive.named("MPI_Bcast")] == [[], []]


def test_a_collective_that_fails_on_one_rank_still_counts(scenario, product, folder):
    archive = scenario("harmless.c", "short_broadcast")
    assert all(call.events for call in archive.named("MPI_Bcast"))
    assert product.report(folder)["warnings"] == []


def test_recording_goes_on_after_an_error_handler_jumps_out(scenario):
    counts = scenario("harmless.c", "jumping_handler", 1).counts(0)
    assert (counts["MPI_Send"], counts["MPI_Barrier"]) == (1, 3)


def test_a_descriptor_that_the_program_takes_over_is_not_written(scenario):
    assert scenario("harmless.c", "stolen_descriptor", 1).counts(0)["MPI_Barrier"] == 20000


def test_several_programs_in_one_job(product, folder):
    parts = []
    for flags in ((), ("-O0",)):
        command = [product.build("tests/wrappers/messages.c", *flags), "send_modes"]
        parts += ["-n", 1, *product.rank_command(command, settings={"TLOG_DIR": folder}), ":"]
    run([mpi_tool("mpiexec"), *parts[:-1]])
    archive = Archive(folder)
    archive.assert_whole()
    assert len({call.site for call in archive.named("MPI_Barrier")}) == 1


def test_a_spawned_job_gets_a_folder_of_its_own(product, folder):
    command = [mpi_tool("mpiexec"), "-n", 1, product.build("tests/wrappers/harmless.c"), "spawn"]
    if run(command, check=False, timeout=30).returncode != 0:
        pytest.skip("this MPI cannot spawn, even untraced")
    run(command, env={"LD_PRELOAD": product.library, "TLOG_DIR": folder})
    parent, child = Archive(folder), Archive(f"{folder}-2")
    assert parent.counts(0)["MPI_Comm_spawn"] == 1
    assert child.counts(0)["MPI_Barrier"] == 1
