"""Jobs on other hosts and in containers keep their traces, whatever is done meanwhile."""

import os
import subprocess
from contextlib import contextmanager

import pytest
from support import mpi_tool, run

STEPS = 20


def barriers(product, folder):
    report = product.report(folder)
    calls = {row["name"]: row["calls"] for row in report["functions"]}
    return report["complete"], calls["MPI_Barrier"]


@contextmanager
def paused_half_way(words, go_on):
    with subprocess.Popen(["timeout", "60", *map(str, words)], stdout=subprocess.PIPE) as job:
        try:
            assert job.stdout.readline() == b"half-way\n"
            yield
        finally:
            go_on.touch()
            job.communicate()
    assert job.returncode == 0


def on_server(file_server, command, locks):
    """Without locks, only a rank's own host can tell whether it runs."""
    return command if locks else ["env", "SERVER_OLD=1", *file_server, *command]


@pytest.mark.parametrize("locks", [True, False])
def test_a_job_in_a_container_is_not_taken_for_dead(product, late, file_server, tmp_path, locks):
    container = ["unshare", "--map-root-user", "--pid", "--fork", "--mount-proc"]
    if run([*container, "true"], check=False).returncode != 0:
        pytest.skip("cannot make a PID namespace here")
    folder, go_on = tmp_path / "run", tmp_path / "go-on"
    command = on_server(file_server, [late, "barrier", STEPS, 0, go_on], locks)
    rank = product.rank_command(command, settings={"TLOG_DIR": folder})
    root = ["env", "OMPI_ALLOW_RUN_AS_ROOT=1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1"]
    with paused_half_way([*container, *root, mpi_tool("mpiexec"), "-n", 2, *rank], go_on):
        done = run([product.tlog, "recover", "--remove-raw", folder], check=False)
        assert ("is still running" if locks else "may still be running") in done.stderr
        assert (folder / "raw" / "1-0.log").exists()
    assert barriers(product, folder) == (True, 2 * STEPS)
    assert not (folder / "raw").exists()


@pytest.mark.parametrize("sync", ["on", "off"])
def test_a_snapshot_gives_way_to_the_whole_trace(
    cluster, product, late, file_server, tmp_path, sync
):
    folder, go_on = tmp_path / "run", tmp_path / "go-on"
    command = on_server(file_server, [late, "barrier", STEPS, 0, go_on], locks=False)
    with paused_half_way(
        cluster.job(command, settings={"TLOG_DIR": folder, "TLOG_SYNC": sync}), go_on
    ):
        cluster.run("head", [product.tlog, "recover", folder])
        assert barriers(product, folder / "traces.otf2")[1] < 2 * STEPS
    assert barriers(product, folder) == (True, 2 * STEPS)
    cluster.run("head", [product.tlog, "recover", "--remove-raw", folder])
    assert barriers(product, folder / "traces.otf2") == (True, 2 * STEPS)
    assert not (folder / "raw").exists()


def test_the_head_sees_that_a_job_runs(cluster, product, late, tmp_path):
    folder, go_on = tmp_path / "run", tmp_path / "go-on"
    job = cluster.job([late, "barrier", STEPS, 0, go_on], settings={"TLOG_DIR": folder})
    with paused_half_way(job, go_on):
        done = cluster.run("head", [product.tlog, "recover", folder], check=False)
        assert "is still running" in done.stderr
        assert not (folder / "traces.otf2").exists()


def wait_until_ranks_are_gone(cluster):
    for node in cluster.nodes:
        cluster.run(node, ["sh", "-c", "while grep -qsx late /proc/*/comm; do sleep 0.05; done"])


@pytest.mark.parametrize("locks", [True, False])
def test_a_killed_job_counts_as_ended(cluster, product, late, file_server, tmp_path, locks):
    folder = tmp_path / "run"
    command = on_server(file_server, [late, "barrier", STEPS, 0, "die"], locks)
    cluster.trace(folder, command, check=False)
    wait_until_ranks_are_gone(cluster)
    remove = [product.tlog, "recover", "--remove-raw", folder]
    if not locks:
        assert "tlog recover --collect" in cluster.run("head", remove).stderr
        assert (folder / "raw").exists()
        for node in cluster.nodes:
            cluster.run(node, [product.tlog, "recover", "--collect", folder])
    cluster.run("head", remove)
    assert not (folder / "raw").exists()
    assert product.report(folder)["state"] == "killed"
    assert barriers(product, folder) == (False, 2 * STEPS)


@pytest.mark.parametrize("keep_raw", ["off", "on"])
def test_a_folder_that_the_hosts_do_not_share(cluster, product, late, tmp_path, keep_raw):
    folder = cluster.local / f"keep-{keep_raw}" / "run"
    # An earlier run of that name on the second host is no part of this one.
    cluster.run("node2", ["mkdir", "-p", folder / "raw"])
    settings = {"TLOG_KEEP_RAW": keep_raw}
    done = cluster.trace(folder, [late, "barrier", STEPS, 0], ranks_per_node=2, settings=settings)
    assert "node2 does not share" in done.stderr
    left = cluster.run("node2", ["find", folder.parent, "-mindepth", 1, "-printf", "%P "])
    assert left.stdout == "run run/raw "
    cluster.run("node1", ["cp", "-a", folder, tmp_path])
    assert barriers(product, tmp_path / "run") == (True, 4 * STEPS)
    if keep_raw == "on":
        run([product.tlog, "recover", "--output", tmp_path / "again", tmp_path / "run"])
        assert barriers(product, tmp_path / "again") == (True, 4 * STEPS)


def test_a_killed_job_is_collected_from_unshared_folders(cluster, product, late, tmp_path):
    folder = cluster.local / "killed"
    cluster.trace(folder, [late, "barrier", STEPS, 0, "die"], check=False)
    wait_until_ranks_are_gone(cluster)
    collect = [product.tlog, "recover", "--collect", "--output", tmp_path / "all", folder]
    cluster.run("node1", collect)
    assert product.report(tmp_path / "all")["efficiency"]["load_balance"] is None
    cluster.run("node2", collect)
    assert product.report(tmp_path / "all")["state"] == "killed"
    assert barriers(product, tmp_path / "all") == (False, 2 * STEPS)


def test_without_sync_a_hidden_launcher_does_not_split_a_job(cluster, product, late, tmp_path):
    """Each rank has a parent of its own, and is too far below its launcher to find it."""
    nested = ["sh", "-c", '"$@"; exit $?', "sh"] * 17
    for steps in (2, 3):
        command = [*nested, late, "barrier", steps, 0]
        cluster.trace(tmp_path / "run", command, settings={"TLOG_SYNC": "off"})
    assert sorted(os.listdir(tmp_path)) == ["run", "run-2"]
    assert barriers(product, tmp_path / "run") == (True, 4)
    assert barriers(product, tmp_path / "run-2") == (True, 6)


def test_without_sync_jobs_on_one_port_do_not_mix(product, late, tmp_path):
    def trace(ranks):
        command = [late, "barrier", 1, 0]
        port = {"MPIEXEC_PORT_RANGE": "29170:29179", "OMPI_MCA_rmaps_base_oversubscribe": 1}
        product.trace(tmp_path / "run", ranks, command, settings={"TLOG_SYNC": "off"}, env=port)

    trace(2)
    # As if that job had been killed before this rank began to record.
    for file in (tmp_path / "run" / "raw").glob("[01][.-]*"):
        if not file.name.startswith(os.readlink(tmp_path / "run" / "job")[-1]):
            file.unlink()
    trace(2)
    trace(3)
    found = [barriers(product, folder) for folder in sorted(tmp_path.iterdir())]
    assert found == [(False, 1), (True, 2), (True, 3)]
