"""Quotas, size limits, and the other habits of a cluster's file systems."""

import pytest
from support import mpi_tool, run

MIB = 2**20


@pytest.fixture
def busy(product):
    return product.build("tests/hosts/busy.c")


def size_of(folder):
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())


@pytest.mark.parametrize("sync", ["on", "off"])
def test_existing_folders_and_flushes_on_a_file_server(product, busy, file_server, tmp_path, sync):
    folder = tmp_path / "new" / "run"
    settings = {"SERVER_FOLDER": folder, "TLOG_SYNC": sync}
    command = [*file_server, busy, "collectives", 30000]
    done = product.trace(folder, 2, command, settings=settings, cwd=tmp_path)
    assert "fstat waits" not in done.stderr
    assert product.report(folder)["complete"]


@pytest.mark.parametrize("server", [{}, {"SERVER_OLD": 1}])
def test_a_quota_leaves_room_for_the_programs_output(product, busy, file_server, tmp_path, server):
    settings = {"SERVER_FOLDER": tmp_path, "SERVER_QUOTA": 4 * MIB, **server}
    command = [*file_server, busy, "collectives", 1_500_000, tmp_path / "output", MIB // 4]
    done = product.trace(tmp_path / "run", 2, command, settings=settings)
    assert (tmp_path / "output").stat().st_size == MIB // 2
    assert "stops recording" in done.stderr
    report = product.report(tmp_path / "run")
    assert any("quota" in warning for warning in report["warnings"])
    assert not any("truncated" in warning or "damaged" in warning for warning in report["warnings"])
    assert all(rank["calls"] > 30000 for rank in report["ranks"])


def test_an_archive_that_would_fill_the_quota_is_left_out(product, busy, file_server, tmp_path):
    command = [busy, "collectives", 100_000]
    product.trace(tmp_path / "measure", 1, command, settings={"TLOG_KEEP_RAW": "on"})
    server = tmp_path / "server"
    server.mkdir()
    # Runs differ by up to 0.9 MB, as events at one time share a timestamp. The archive must fit,
    # and leave less than the 3.2 MB that the tracer wants to stay free.
    settings = {"SERVER_FOLDER": server, "SERVER_QUOTA": size_of(tmp_path / "measure") + 2 * MIB}
    command = [*file_server, *command, server / "output", 2 * MIB // 5]
    done = product.trace(server / "run", 1, command, settings=settings)
    assert "too little room for the program" in done.stderr
    assert product.report(server / "run")["complete"]


def test_an_archive_stops_before_the_disk_is_full(product, busy, tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    mount = 'mount -t tmpfs -o size=24m none "$0"'
    shell = ["unshare", "--map-root-user", "--mount", "sh", "-c"]
    if run([*shell, mount, disk], check=False).returncode != 0:
        pytest.skip("cannot mount a small file system here")
    rank = product.rank_command([busy, "collectives", 800_000], settings={"TLOG_DIR": disk / "run"})
    script = f'{mount} && "$@" && cp -r "$0/run" "$0/.."'
    done = run([*shell, script, disk, mpi_tool("mpiexec"), "-n", 1, *rank])
    assert "too little room for the program" in done.stderr
    assert "No space left" not in done.stderr
    assert product.report(tmp_path / "run")["complete"]


@pytest.mark.parametrize(
    ("pattern", "steps", "limit"),
    [
        ("collectives", 100_000, 2),
        ("sendrecv", 300_000, 12),
        ("requests", 20_000, 12),
        ("persistent", 40_000, 12),
    ],
)
def test_the_size_limit_holds_for_what_is_left(product, busy, tmp_path, pattern, steps, limit):
    settings = {"TLOG_MAX_SIZE": f"{limit}M", "TLOG_KEEP_RAW": "on"}
    product.trace(tmp_path / "run", 1, [busy, pattern, steps], settings=settings)
    print(f"{pattern}: {size_of(tmp_path / 'run') / MIB:.1f} of {limit} MiB")
    assert limit * MIB / 4 < size_of(tmp_path / "run") <= limit * MIB


@pytest.mark.parametrize("cache", [0, 900 * MIB])
def test_page_cache_does_not_crowd_out_the_reference_runs(product, tmp_path, cache):
    group = tmp_path / "group"
    group.mkdir()
    (group / "memory.max").write_text(f"{1000 * MIB}\n")
    (group / "memory.current").write_text(f"{1000 * MIB}\n")
    (group / "memory.stat").write_text(f"anon 1\nactive_file 2\ninactive_file {cache}\n")
    script = 'mount --bind "$0" /sys/fs/cgroup && grep -q ^0:: /proc/self/cgroup && exec "$@"'
    full_group = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, group]
    if run([*full_group, "true"], check=False).returncode != 0:
        pytest.skip("cannot pretend a control group here")
    program = product.build("tests/overlap/exchanges.c")
    rank = product.rank_command([program, "halo"], settings={"TLOG_DIR": tmp_path / "run"})
    run([*full_group, mpi_tool("mpiexec"), "-n", 2, *rank])
    report = product.report(tmp_path / "run")
    assert ("memory" in " ".join(report["overlap_notes"])) == (cache == 0)
