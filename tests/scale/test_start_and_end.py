"""The end of a job: the work that its ranks share, and the stack that it needs."""

import struct

import pytest
from otf2_calls import Archive
from support import TESTS, mpi_tool, run

RANKS = 9


def preload(product, name):
    library = product.scratch / f"{name}.so"
    run(["cc", "-shared", "-fPIC", TESTS / "scale" / f"{name}.c", "-o", library])
    return {"LD_PRELOAD": f"{product.library}:{product.yielder}:{library}"}


def site_of(source, text):
    lines = (TESTS / "scale" / source).read_text().splitlines()
    [number] = [index + 1 for index, line in enumerate(lines) if text in line]
    return f"{source}:{number}"


def binaries_read(output):
    return [line.removeprefix("reads ") for line in output.splitlines() if line.startswith("reads")]


@pytest.mark.parametrize("mode", ["trace", "summary"])
def test_one_rank_reads_the_debug_information(product, tmp_path, mode):
    program = product.build("tests/scale/halo.c")
    settings = {**preload(product, "log_dwarf_readers"), "TLOG_MODE": mode}
    done = product.trace(tmp_path / "run", RANKS, [program], settings=settings)
    assert binaries_read(done.stdout).count(str(program)) == 1
    archive = Archive(tmp_path / "run")
    archive.assert_whole()
    sites = [call.site for call in archive.named("MPI_Barrier")]
    assert sites == [site_of("halo.c", "MPI_Barrier")] * RANKS


def test_a_program_that_rank_0_cannot_read_keeps_its_lines(product, tmp_path):
    program = product.build("tests/scale/halo.c")
    other = product.build("tests/scale/halo.c", "-O0")
    (tmp_path / "local").mkdir()
    private = ["unshare", "--mount", "sh", "-c"]
    script = f"mount -t tmpfs none local && cp {other} local/halo && exec $@"
    if run([*private, script, "sh", "true"], cwd=tmp_path, check=False).returncode != 0:
        pytest.skip("only root can give a rank a folder of its own")
    settings = {"TLOG_DIR": "run"}
    usual = product.rank_command([program], settings=settings)
    hidden = [*private, script, "sh", *product.rank_command(["local/halo"], settings=settings)]
    run([mpi_tool("mpiexec"), "-n", RANKS - 2, *usual, ":", "-n", 2, *hidden], cwd=tmp_path)
    sites = [call.site for call in Archive(tmp_path / "run").named("MPI_Barrier")]
    assert sites == [site_of("halo.c", "MPI_Barrier")] * RANKS


def test_ranks_of_several_hosts_plan_their_reference_runs_together(product, tmp_path):
    """On a busy machine the second may end first, but no exchange may lack its partners."""
    measured, no_time = 0, 2
    program = product.build("tests/scale/halo.c")
    product.trace(tmp_path / "run", RANKS, [program], settings=preload(product, "pretend_hosts"))
    entries = (tmp_path / "run/references.bin").read_bytes()[48:]
    rows = [(entry[2], entry[-1]) for entry in struct.iter_unpack("<QQIIIHH", entries)]
    assert [rank for rank, _ in rows] == sorted([*range(RANKS)] * 3)
    assert {outcome for _, outcome in rows} <= {measured, no_time}


def test_mpi_finalize_stays_within_a_small_stack(product, tmp_path):
    done = product.trace(tmp_path / "run", 1, [product.build("tests/scale/small_stack.c")])
    assert done.stdout == "0 bytes changed\n"
    [wait] = Archive(tmp_path / "run").named("MPI_Wait")
    assert wait.site == site_of("small_stack.c", "MPI_Wait")
