"""Settings, folders, and trouble with the disk: one message, and the program runs to its end."""

import os
import re
import shlex
import subprocess

import pytest
from otf2_calls import Archive
from support import mpi_tool, run


def said(done):
    return [line for line in done.stderr.splitlines() if line.startswith("tlog:")]


@pytest.fixture
def probes(product):
    return [product.build("tests/wrappers/messages.c"), "probes"]


@pytest.fixture
def harmless(product):
    return product.build("tests/wrappers/harmless.c")


def test_one_line_names_the_default_folder(product, probes, tmp_path):
    done = product.mpiexec(2, probes, cwd=tmp_path)
    [folder] = tmp_path.iterdir()
    assert re.fullmatch(r"tlog-messages-\d{8}-\d{6}", folder.name)
    [line] = said(done)
    assert f"tlog report {folder}" in line
    assert done.stdout == "done\n"
    assert not (folder / "raw").exists()


def test_an_earlier_run_is_kept_and_an_odd_name_can_be_pasted(product, probes, tmp_path):
    folder = tmp_path / "new" / "l'été $HOME"
    product.trace(folder, 2, probes, cwd=tmp_path)
    before = (folder / "traces.otf2").stat().st_mtime_ns
    [line] = said(product.trace(f"{folder}/", 2, probes, cwd=tmp_path))
    assert shlex.split(line.split("open it with: ")[1])[2] == f"{folder}-2"
    assert (folder / "traces.otf2").stat().st_mtime_ns == before
    Archive(f"{folder}-2").assert_whole()


@pytest.mark.parametrize(
    "setting",
    [
        "TLOG_CLOCK=sundial",
        "TLOG_REFERENCE=maybe",
        "TLOG_MAX_SIZE=-1",
        "TLOG_LOCAL_DIR=/dev/null/x",
    ],
)
def test_a_wrong_setting_is_named_once(scenario, setting):
    archive = scenario("messages.c", "probes", settings=dict([setting.split("=")]))
    assert len(archive.said) == 2
    assert setting in archive.said[0]
    archive.assert_whole()


@pytest.mark.parametrize("sync", ["on", "off"])
def test_a_folder_that_cannot_be_written(product, probes, tmp_path, sync):
    done = product.trace("/dev/null/run", 2, probes, cwd=tmp_path, settings={"TLOG_SYNC": sync})
    [line] = said(done)
    assert "/dev/null/run: Not a directory" in line
    assert done.stdout == "done\n"


def test_a_size_limit_stops_one_rank_and_the_trace_says_so(scenario, product, folder):
    archive = scenario("harmless.c", "busy", settings={"TLOG_MAX_SIZE": "2.5M"})
    assert ["TLOG_MAX_SIZE" in line for line in archive.said] == [True, False]
    assert 20001 < archive.counts(0)["MPI_Barrier"] < 100000
    assert archive.counts(1)["MPI_Barrier"] == 20001
    report = product.report(folder)
    assert not report["complete"]
    assert any("TLOG_MAX_SIZE" in warning for warning in report["warnings"])
    assert report["open_calls"] == []


def test_a_file_size_limit_raises_no_signal_and_leaves_errno(product, harmless, folder):
    done = product.trace(folder, 2, [harmless, "file_size_limit"])
    assert done.stdout == "done\n"
    assert "rank 0 stops recording" in said(done)[0]
    assert "File too large" in said(done)[0]
    calls = {row["name"]: row["calls"] for row in product.report(folder)["functions"]}
    assert calls["MPI_Barrier"] > 20001 + 8000


def test_a_folder_that_disappears(product, harmless, folder):
    done = product.trace(folder, 1, [harmless, "folder_removed"])
    assert done.stdout == "done\n"
    assert "stops recording" in said(done)[0]
    assert not any("open it with" in line for line in said(done))


def test_a_full_disk(product, harmless, tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    rank = product.rank_command([harmless, "busy"], settings={"TLOG_DIR": disk / "run"})
    script = 'mount -t tmpfs -o size=900k none "$0" || exit 77; "$@" && cp -r "$0/run" "$0/.."'
    own_mounts = ["unshare", "--map-root-user", "--mount"]
    if run([*own_mounts, "sh", "-c", script.split(";")[0], disk], check=False).returncode != 0:
        pytest.skip("cannot mount a small file system here")
    done = run([*own_mounts, "sh", "-c", script, disk, mpi_tool("mpiexec"), "-n", 2, *rank])
    assert done.stdout == "done\n"
    assert "No space left" in said(done)[0]
    report = product.report(tmp_path / "run")
    assert not report["complete"]
    assert any("No space left" in warning for warning in report["warnings"])


def test_logs_on_local_storage_are_gone_at_the_end(scenario, tmp_path):
    local = tmp_path / "local"
    scenario("messages.c", "probes", settings={"TLOG_LOCAL_DIR": local}).assert_whole()
    assert os.listdir(local) == []


def test_a_repeated_call_packs_into_a_few_bytes(product, harmless, folder, tmp_path):
    settings = {"TLOG_KEEP_RAW": "on", "TLOG_LOCAL_DIR": tmp_path / "local"}
    product.trace(folder, 1, [harmless, "busy"], settings=settings)
    log = folder / "raw" / "0-0.log"
    assert log.resolve().parent == tmp_path / "local"
    assert 4 <= log.stat().st_size / 200000 < 10


def test_without_sync_ranks_still_find_one_folder(product, probes, tmp_path):
    for _ in range(2):
        done = product.mpiexec(2, probes, cwd=tmp_path, settings={"TLOG_SYNC": "off"})
        assert len(said(done)) == 1
    reports = [product.report(folder) for folder in tmp_path.iterdir()]
    assert [(r["complete"], r["messages"]["matched"]) for r in reports] == [(True, 4)] * 2


def test_without_sync_one_rank_alone_can_be_traced(product, probes, folder):
    settings = {"TLOG_DIR": folder, "TLOG_SYNC": "off"}
    plain = product.rank_command(probes, traced=False)
    traced = product.rank_command(probes, settings=settings)
    run([mpi_tool("mpiexec"), "-n", 1, *plain, ":", "-n", 1, *traced])
    report = product.report(folder)
    assert not report["complete"]
    assert {row["name"]: row["calls"] for row in report["functions"]}["MPI_Recv"] == 2


@pytest.mark.parametrize("odd_rank", [0, 1])
def test_ranks_whose_settings_differ_end_together(product, probes, folder, tmp_path, odd_rank):
    odd = {
        "TLOG_KEEP_RAW": "on",
        "TLOG_REFERENCE": "off",
        "TLOG_MODE": "summary",
        "TLOG_LOCAL_DIR": tmp_path / "local",
        "TLOG_MAX_SIZE": "50M",
        "TLOG_SAMPLE": "off",
        "TLOG_CLOCK": "monotonic",
        "TLOG_OPENMP": "off",
        "TLOG_CALL_PATH": 3,
    }
    first, second = (
        product.rank_command(probes, settings={"TLOG_DIR": folder, **(odd if is_odd else {})})
        for is_odd in (odd_rank == 0, odd_rank == 1)
    )
    done = run([mpi_tool("mpiexec"), "-n", 1, *first, ":", "-n", 1, *second], timeout=30)
    [line] = said(done)
    assert "the trace is in" in line
    assert {path.name for path in folder.glob("raw/*.rank")} == {"0.rank", "1.rank"}


def test_with_sync_a_rank_that_is_traced_alone_says_why_it_hangs(product, probes, folder):
    plain = product.rank_command(probes, traced=False)
    traced = product.rank_command(probes, settings={"TLOG_DIR": folder})
    words = ["timeout", 60, mpi_tool("mpiexec"), "-n", 1, *plain, ":", "-n", 1, *traced]
    with subprocess.Popen(map(str, words), stderr=subprocess.PIPE, text=True) as job:
        line = next((line for line in job.stderr if line.startswith("tlog:")), "")
        job.terminate()
    assert "TLOG_SYNC=off" in line


def test_call_paths(scenario, site_of):
    archive = scenario("messages.c", "send_modes", flags=["-O0"], settings={"TLOG_CALL_PATH": 3})
    [send] = archive.named("MPI_Send")
    assert send.site == site_of("messages.c", "send")
    frames = send.attributes["tlog:call_path"].splitlines()
    assert len(frames) == 3
    assert site_of("messages.c", "send") in frames[0]
    assert "scenarios.h:" in frames[1]
