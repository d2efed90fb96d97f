"""tlog run, and how the command as a whole answers a wrong call."""

import shutil

import pytest
from support import mpi_tool, run


def environment(done):
    return dict(line.split("=", 1) for line in done.stdout.splitlines() if "=" in line)


def test_each_flag_sets_its_variable(tlog, tmp_path):
    values = {"clock": "tsc", "reference": "off", "call-path": "4", "sync": "off"}
    values |= {"max-size": "500M", "keep-raw": "on", "local-dir": "/scratch"}
    flags = [word for name, value in values.items() for word in (f"--{name}", value)]
    seen = environment(tlog("run", *flags, "-o", "here", "env", cwd=tmp_path))
    assert seen["TLOG_DIR"] == str(tmp_path / "here")
    assert {name: seen["TLOG_" + name.upper().replace("-", "_")] for name in values} == values
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("before", [[], ["--"], ["--clock=auto"], ["-ox", "--sync", "on", "--"]])
def test_the_program_gets_its_arguments_as_they_are(tlog, before):
    arguments = ["--help", "-o", "", "--", "[a,b]", "two words", "report"]
    assert tlog("run", *before, "printf", "<%s>", *arguments).stdout == "".join(
        f"<{argument}>" for argument in arguments
    )


@pytest.mark.parametrize(
    ("words", "value"),
    [
        (["--keep-raw", "/usr/bin/env"], "on"),
        (["--keep-raw", "env", "A=b"], "on"),
        (["--keep-raw", "--sync", "off", "env"], "on"),
        (["--keep-raw", "--", "env"], "on"),
        (["--keep-raw", "false", "env"], "false"),
        (["--keep-raw", "perhaps", "env"], "perhaps"),
    ],
)
def test_a_switch_needs_no_value(tlog, words, value):
    assert environment(tlog("run", *words))["TLOG_KEEP_RAW"] == value


def test_a_tilde_is_the_home_folder(tlog, product, tmp_path):
    home = {"HOME": str(tmp_path)}
    assert environment(tlog("run", "--dir=~/t", "env", env=home))["TLOG_DIR"] == f"{tmp_path}/t"
    program = [product.build("examples/reductions.c"), 5]
    product.trace("~/run\r", 2, program, cwd=tmp_path, settings=home)
    tlog("report", "--output=~/report", tmp_path / "run", env=home, cwd=tmp_path)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["report", "run"]


def test_the_program_takes_the_place_of_tlog(tlog, product):
    script = f"echo $$; exec \"{product.tlog}\" run sh -c 'echo $$; exit 42'"
    done = run(["sh", "-c", script], check=False)
    assert done.returncode == 42
    first, second = done.stdout.split()
    assert first == second


def test_an_existing_preload_is_kept_and_the_tracer_added_once(tlog, product):
    done = tlog("run", product.tlog, "run", "env", env={"LD_PRELOAD": product.yielder})
    tracer, other = environment(done)["LD_PRELOAD"].split(":")
    assert product.library.samefile(tracer)
    assert other == str(product.yielder)


def test_a_moved_prefix_with_spaces_traces(product, tmp_path):
    prefix = tmp_path / "moved é prefix"
    shutil.copytree(product.prefix, prefix, symlinks=True)
    moved = prefix / "bin/tlog"
    assert f"{prefix}/lib/libtlog.so" in run([moved, "run", "cat", "/proc/self/maps"]).stdout

    program = [product.build("examples/reductions.c"), 5]
    run([mpi_tool("mpiexec"), "-n", 2, moved, "run", "-o", tmp_path / "a trace", *program])
    assert product.report(tmp_path / "a trace")["complete"]


def test_a_wrong_setting_gives_one_message_and_the_program_runs(product, tmp_path):
    command = [product.tlog, "run", "--clock", "sundial", product.build("examples/reductions.c"), 5]
    done = product.mpiexec(2, command, traced=False, cwd=tmp_path)
    assert "checksum" in done.stdout
    assert done.stderr.count("sundial") == 1


@pytest.mark.parametrize(
    ("arguments", "status", "words"),
    [
        ([], 2, "tlog report"),
        (["reprot", "x"], 2, "no command 'reprot'"),
        (["run"], 2, "PROGRAM"),
        (["run", "--dir"], 2, "--dir"),
        (["run", "--colour", "on", "true"], 2, "--colour"),
        (["run", "no-such-program"], 127, "no-such-program"),
        (["run", "/"], 126, "cannot run /"),
        (["report"], 2, "TRACE"),
        (["report", "--csv", "cats", "x"], 2, "ranks, functions"),
        (["report", "--csv", "ranks", "--json", "x"], 2, "either"),
        (["report", "--from", "soon", "x"], 2, "'soon'"),
        (["report", "--from", "nan", "x"], 2, "'nan'"),
        (["report", "--from", "2", "--to", "1", "x"], 2, "later than"),
        (["dump", "--ranks", "3-1", "x"], 2, "'3-1'"),
        (["dump", "--ranks", "1;2", "x"], 2, "'1;2'"),
        (["dump", "--ranks", " ", "x"], 2, "at least one"),
        (["report", "--from", "1,5", "x"], 2, "'1,5'"),
        (["report", "--notown", "lib", "x"], 2, "no option --notown"),
        (["run", "--dir", "/bin/sh", "input"], 2, "--dir needs a value before the program /bin/sh"),
        (["export", "--format", "pdf", "x"], 2, "'pdf'"),
        (["report", "absent"], 1, "absent"),
        (["dump", "absent"], 1, "absent"),
        (["export", "-o", "out.json", "absent"], 1, "absent"),
        (["recover", "absent"], 1, "absent"),
    ],
)
def test_a_wrong_call_says_why_and_leaves_nothing(tlog, tmp_path, arguments, status, words):
    done = tlog(*arguments, check=False, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (status, "")
    assert words in done.stderr
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    "command", ["run", "report", "recover", "dump", "export", "replay", "compare", "scaling"]
)
def test_the_man_page_has_every_option(tlog, product, command):
    page = (product.prefix / f"share/man/man1/tlog-{command}.1").read_text().replace("\\-", "-")
    words = tlog(command, "--help").stdout.split("Examples:")[0].replace(",", " ").split()
    options = {word for word in words if word.startswith("--")} - {"--help"}
    assert options
    assert [option for option in options if option not in page] == []
