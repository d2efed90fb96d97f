"""A run knows what it was: its command, label, date, hosts and settings, and no secret."""

import shlex
import shutil
import socket
import struct
import time
from datetime import datetime

import otf2
import pytest
from otf2_calls import Archive
from support import TESTS, mpi_tool, run

OLD = TESTS / "convert"
COMMAND_HASH_OFFSET = 592


@pytest.fixture(scope="module")
def hello(product):
    return str(product.build("tests/cli/hello.c"))


def all_bytes(folder):
    return b"".join(file.read_bytes() for file in folder.rglob("*") if file.is_file())


@pytest.mark.parametrize(("mode", "end"), [("trace", "ends"), ("summary", "die"), ("trace", "die")])
def test_a_run_tells_what_it_was(product, tlog, hello, tmp_path, mode, end):
    words = [hello, end, "-in", "../cases/in.melt", "two words", "it's", "", "</script>", "é"]
    settings = {"TLOG_MODE": mode, "OMP_NUM_THREADS": 1, "UCX_RNDV_THRESH": 8192, "EDITOR": "edlin"}
    before = int(time.time())
    product.trace(tmp_path / "run", 2, words, settings=settings, check=end == "ends")
    info = product.report(tmp_path / "run")["run"]
    assert shlex.split(info["command"]) == words
    assert before <= datetime.strptime(info["started"], "%Y-%m-%dT%H:%M:%S%z").timestamp()
    assert datetime.strptime(info["started"], "%Y-%m-%dT%H:%M:%S%z").timestamp() <= time.time()
    assert (info["label"], info["hosts"]) == (None, [socket.gethostname()])
    assert (info["directory"], info["ranks"], info["threads"]) == (str(tmp_path), 2, 1)
    assert "MPI" in info["mpi_library"]
    wanted = {"TLOG_MODE": mode, "OMP_NUM_THREADS": "1", "UCX_RNDV_THRESH": "8192"}
    assert wanted.items() <= info["settings"].items()
    assert b"edlin" not in all_bytes(tmp_path / "run")
    text = tlog("report", tmp_path / "run").stdout
    assert text.startswith(f"hello {end} -in in.melt 'two")
    assert "OMP_NUM_THREADS=1" in text

    if end == "die":
        tlog("recover", "--collect", "--output", tmp_path / "copy", tmp_path / "run")
        assert product.report(tmp_path / "copy")["run"] == info
    else:
        Archive(tmp_path / "run").assert_whole()


def test_a_label_names_the_run_and_settings_do_not_vary_by_themselves(
    product, tlog, hello, tmp_path
):
    def trace(name, ranks, label):
        command = [product.tlog, "run", "-o", tmp_path / name, "--label", label, hello]
        product.mpiexec(ranks, command, traced=False)
        return product.report(tmp_path / name)["run"]

    first, second = trace("a", 1, "new solver, Größe 2"), trace("b", 2, "other")
    assert (first["label"], first["command"]) == ("new solver, Größe 2", hello)
    assert first["settings"] == second["settings"]
    title, command = tlog("report", tmp_path / "a").stdout.splitlines()[:2]
    assert title.startswith("new solver, Größe 2: 1 rank")
    assert command.split()[0] == "Command"


def test_secrets_reach_no_file(product, hello, tmp_path):
    # Each is made of parts, so that no scanner takes this file for a leak.
    random = "Zq8" + "xT4mW9" * 6
    masked = {
        "--password hunter2": "--password ***",
        "--db-passwd=hunter2": "--db-passwd=***",
        "-apiKey hunter2": "-apiKey ***",
        "-var secret hunter2": "-var secret ***",
        "HF_TOKEN=hunter2": "HF_TOKEN=***",
        "postgres://ann:hunter2@db/x": "postgres://***@db/x",
        "'get?n=1&sig=hunter2&m=2'": "'get?n=1&sig=***'",
        """'{"auth": "hunter2"}'""": """'{"auth": "***'""",
        "'tool --token hunter2'": "'tool --token ***'",
        "ghp" + "_Hunter2" * 3: "***",
        f"x/{random}/y": "x/***/y",
    }
    kept = "--max-tokens 512 --passes 3 --keyframes 2 secret.txt out --no-auth --n 1 http://h/a@b"
    words = shlex.split(" ".join([*masked, kept]))
    settings = {"UCX_AUTH_TOKEN": "hunter2", "OMP_X": "s3://k:hunter2@b", "MY_PIN": "hunter2"}
    product.trace(tmp_path / "run", 1, [hello, *words], settings={**settings, "TLOG_KEEP_RAW": 1})
    info = product.report(tmp_path / "run")["run"]
    assert shlex.split(info["command"])[1:] == shlex.split(" ".join([*masked.values(), kept]))
    assert info["settings"]["OMP_X"] == "s3://***@b"
    stored = all_bytes(tmp_path / "run")
    assert b"unter2" not in stored and random.encode() not in stored


def test_a_long_or_binary_command_is_cut_and_stays_readable(product, hello, tmp_path):
    words = [hello, "\udcff\x1b[31m", *(f"{'in/' * 15}input-{index}.dat" for index in range(500))]
    product.trace(tmp_path / "run", 1, words)
    Archive(tmp_path / "run").assert_whole()
    command = product.report(tmp_path / "run")["run"]["command"]
    assert command.endswith(".dat ...") and 2000 < len(command) < 2600
    text = run([product.tlog, "report", tmp_path / "run"]).stdout
    assert "\x1b" not in text and text.count("input-") < 20


def test_each_program_of_an_mpmd_job_is_told(product, hello, tmp_path):
    def part(ranks, name):
        settings = {"TLOG_DIR": tmp_path / "run"}
        return ["-n", ranks, *product.rank_command([hello, name], settings=settings)]

    run([mpi_tool("mpiexec"), *part(1, "ocean"), ":", *part(2, "air")])
    command = product.report(tmp_path / "run")["run"]["command"]
    assert command == f"-n 1 {hello} ocean : -n 2 {hello} air"


def described_logs(folder, commands, damage=lambda description: description):
    """Raw logs with descriptions of version 1, which are written here as the format says."""
    shutil.copytree(OLD / "version3/killed", folder)
    model = (folder / "raw/0.rank").read_bytes()
    for rank, command in enumerate(commands):
        path = folder / f"raw/{rank}.rank"
        facts = bytearray(path.read_bytes() if path.exists() else model)
        struct.pack_into("<II", facts, 16, rank, len(commands))
        struct.pack_into("<Q", facts, COMMAND_HASH_OFFSET, 1 + commands.index(command))
        pairs = f"command\0{command}\0label\0\0".encode()
        pairs += b"directory\0/runs\0setting:OMP_PLACES\0cores\0" if rank == 0 else b""
        path.write_bytes(facts + damage(b"TLOG-RUN" + struct.pack("<II", 1, len(pairs)) + pairs))
    return folder


def test_the_archive_holds_few_commands_however_many_ranks(product, tlog, tmp_path):
    same = described_logs(tmp_path / "same", ["app in"] * 200)
    own = described_logs(tmp_path / "own", [f"app in{rank}" for rank in range(200)])
    for folder, count in ((same, 1), (own, 16)):
        tlog("recover", folder)
        printed = run(["otf2-print", "-G", folder / "traces.otf2"]).stdout
        assert printed.count('Name: "tlog:command"') == count
    info = product.report(same)["run"]
    assert (info["command"], info["settings"]) == ("app in", {"OMP_PLACES": "cores"})
    assert product.report(own)["run"]["command"].endswith("-n 1 app in15 : …")


@pytest.mark.parametrize(
    "damage",
    [
        lambda whole: whole[:-3],
        lambda whole: whole[:-1] + b"x",
        lambda whole: whole[:8] + b"\2" + whole[9:],
        lambda whole: whole[:12] + b"\xff" * 4 + whole[16:],
    ],
)
def test_a_damaged_description_costs_nothing_else(product, tmp_path, damage):
    report = product.report(described_logs(tmp_path / "run", ["app"] * 2, damage))
    assert report["run"]["command"] is report["run"]["settings"] is None
    assert report["events"] == product.report(OLD / "version3/killed")["events"]


@pytest.mark.parametrize("trace", ["version1/finished", "version3/archive", "version1/trace.log"])
def test_older_traces_leave_unknown_what_they_do_not_tell(product, trace):
    info = product.report(OLD / trace)["run"]
    assert [info[key] for key in ("command", "label", "directory", "settings")] == [None] * 4
    assert (info["started"] is None) == trace.endswith(".log")


def test_another_tool_tells_its_commands(product, tmp_path):
    air = f"/spack/air-{'a1' * 16}/air"
    commands = [("/bin/ocean", ["--token", "hunter2"])] * 2 + [(air, ["a b"])] * 3
    with otf2.writer.open(str(tmp_path / "run"), timer_resolution=10**9) as trace:
        node = trace.definitions.system_tree_node("n1")
        region = trace.definitions.region("work")
        for rank, (program, arguments) in enumerate(commands):
            group = trace.definitions.location_group(f"{rank}", system_tree_parent=node)
            writer = trace.event_writer("main", group=group)
            writer.program_begin(1, program, arguments)
            writer.enter(2, region)
            writer.leave(3, region)
    report = product.report(tmp_path / "run/traces.otf2")
    assert report["run"]["command"] == f"-n 2 /bin/ocean --token '***' : -n 3 {air} 'a b'"
    assert (report["program"], report["run"]["hosts"]) == ("ocean", ["n1"])
    assert report["run"]["settings"] is None
