"""Call sites: the right line, or else an offset, but never a wrong line."""

import re
import shutil

import pytest
from convert.archives import entries
from support import TESTS, mpi_tool, run

HOST = TESTS / "convert" / "plugin_host.c"
PLUGIN = TESTS / "convert" / "plugin.cpp"


def line_of(source, name):
    lines = source.read_text().splitlines()
    return f"{source}:{next(n for n, text in enumerate(lines, 1) if f'site: {name} ' in text)}"


def build_host(tmp_path, *flags):
    program = tmp_path / "host"
    run([mpi_tool("mpicc"), "-O1", HOST, "-o", program, *flags, "-ldl"])
    return program


def build_plugin(product, *flags):
    return product.build(PLUGIN, "-shared", "-fPIC", "-DOMPI_SKIP_MPICXX", *flags)


def sites(folder):
    places = [attributes["tlog:site"] for _, _, attributes in entries(folder, "MPI_Barrier")]
    return [f"{at.file}:{at.line_number}" if at.line_number else at.file for at in places]


def traced_sites(product, tmp_path, *command):
    product.trace(tmp_path / "run", 1, command)
    return sites(tmp_path / "run")


@pytest.mark.parametrize("flags", [[], ["-no-pie"], ["-gdwarf-4"], ["-gz"], ["-gsplit-dwarf"]])
def test_lines_in_the_program(product, tmp_path, flags):
    host = build_host(tmp_path, "-g", *flags)
    assert traced_sites(product, tmp_path, host) == [line_of(HOST, "host")]


def test_lines_without_an_index_of_addresses(product, tmp_path):
    host = build_host(tmp_path, "-g")
    run(["objcopy", "--remove-section=.debug_aranges", host])
    assert traced_sites(product, tmp_path, host) == [line_of(HOST, "host")]


def test_lines_in_plugins_that_replace_each_other(product, tmp_path):
    plugins = [build_plugin(product), build_plugin(product, "-DSECOND")]
    found = traced_sites(product, tmp_path, build_host(tmp_path, "-g"), *plugins, plugins[0])
    assert found[1:] == [line_of(PLUGIN, name) for name in ("first", "second", "first")]


def test_functions_without_lines(product, tmp_path):
    plugin = build_plugin(product, "-g0", "-Wl,--no-as-needed,-z,nodelete", "-lstdc++")
    host, in_plugin = traced_sites(product, tmp_path, build_host(tmp_path), plugin)
    assert re.fullmatch(r"own_call\+0x[0-9a-f]{1,2}", host)
    assert re.fullmatch(r"solver::exchange\(int\)\+0x[0-9a-f]{1,2}", in_plugin)


def test_a_stripped_program_gives_an_offset_for_addr2line(product, tmp_path):
    host = build_host(tmp_path, "-g")
    whole = shutil.copy(host, tmp_path / "whole")
    run(["strip", host])
    [site] = traced_sites(product, tmp_path, host)
    name, offset = site.split("+")
    assert name == "host"
    found = run(["addr2line", "-e", whole, hex(int(offset, 16) - 1)]).stdout
    assert found.split()[0] == line_of(HOST, "host")


@pytest.mark.parametrize("stale", [False, True])
def test_a_separate_debug_file_must_match(product, tmp_path, stale):
    debug = tmp_path / "host.debug"
    host = build_host(tmp_path, "-g", "-Wl,--build-id")
    run(["objcopy", "--only-keep-debug", host, debug])
    if stale:
        build_host(tmp_path, "-g", "-Wl,--build-id", "-O0")
    run(["objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", host])
    [site] = traced_sites(product, tmp_path, host)
    assert site.startswith("host+0x") if stale else site == line_of(HOST, "host")


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_a_rebuilt_program_gives_offsets(product, tmp_path, build_id):
    host = build_host(tmp_path, "-g", f"-Wl,--build-id={build_id}")
    product.trace(tmp_path / "run", 1, [host], settings={"TLOG_KEEP_RAW": "on"})
    assert sites(tmp_path / "run") == [line_of(HOST, "host")]
    build_host(tmp_path, "-g", f"-Wl,--build-id={build_id}", "-O0")
    run([product.tlog, "recover", "--output", tmp_path / "later", tmp_path / "run"])
    assert re.fullmatch(r"host\+0x[0-9a-f]+", *sites(tmp_path / "later"))


def test_call_paths(product, tmp_path):
    host = build_host(tmp_path, "-g")
    product.trace(tmp_path / "run", 1, [host], settings={"TLOG_CALL_PATH": 2})
    [(_, _, attributes)] = entries(tmp_path / "run", "MPI_Barrier")
    assert attributes["tlog:call_path"].splitlines() == [
        f"own_call {line_of(HOST, 'host')}",
        f"main {line_of(HOST, 'main')}",
    ]
