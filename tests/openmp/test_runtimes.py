"""Runtimes that come late, privately or in several copies, and tools of the user's own."""

import shutil
from pathlib import Path

import pytest
from support import SOURCE, run

RESULT = str(1000 + 3 * 3 + 0 + 1 + 2)


def shared_library(name, output, *flags, compiler="gcc"):
    source = SOURCE / "tests" / "openmp" / f"{name}.c"
    run([compiler, "-g", "-O2", "-shared", "-fPIC", source, "-o", output, *flags])
    return output


@pytest.fixture(scope="module")
def plugins(tmp_path_factory):
    """Plugins that each bring a renamed copy of libgomp, as Python's wheels do."""
    folder = tmp_path_factory.mktemp("plugins")
    original = Path(run(["gcc", "-print-file-name=libgomp.so.1"]).stdout.strip()).read_bytes()
    first = shared_library("plugin", folder / "plugin.so", "-fopenmp", f"-Wl,-rpath,{folder}")
    made = []
    for number in range(5):
        name = f"libgom{number}.so.1"
        for path, content in ((name, original), (f"plugin{number}.so", first.read_bytes())):
            (folder / path).write_bytes(content.replace(b"libgomp.so.1", name.encode()))
        made.append(folder / f"plugin{number}.so")
    return made


@pytest.fixture
def host(product, hybrid, tmp_path):
    def trace(*steps):
        program = product.build("tests/openmp/plugin_host.c", "-ldl")
        # Each copy of libgomp takes static thread-local storage.
        room = {"GLIBC_TUNABLES": "glibc.rtld.optional_static_tls=8192"}
        results = hybrid.trace(tmp_path / "run", 1, [program, *steps], room).stdout.split()
        assert set(results) == {RESULT}
        return hybrid.count_events(tmp_path / "run")["ThreadFork"], product.report(tmp_path / "run")

    return trace


@pytest.mark.parametrize("binding", ["now", "lazy"])
@pytest.mark.parametrize("order", ["mpi load run", "load mpi run", "load run mpi run"])
def test_a_private_libgomp_is_recorded(host, plugins, binding, order):
    forks, report = host(*(f"{binding}:{plugins[0]}" if s == "load" else s for s in order.split()))
    assert (forks, report["ranks"][0]["threads"], report["warnings"]) == (1, 3, [])


def test_each_plugin_keeps_its_own_copy(host, plugins):
    forks, report = host(f"now:{plugins[0]}", "mpi", f"now:{plugins[1]}", "run")
    assert (forks, report["ranks"][0]["threads"], report["warnings"]) == (2, 5, [])


def test_a_plugin_whose_copy_is_unclear_is_left_alone(host, plugins):
    forks, report = host("mpi", f"now:{plugins[0]}", f"lazy:{plugins[1]}", "run")
    assert forks == 1
    assert "LD_BIND_NOW" in report["warnings"][0]
    assert report["ranks"][0]["hidden_by_threads_s"] is None


def test_a_fifth_copy_is_left_alone(host, plugins):
    forks, report = host("mpi", *(f"now:{plugin}" for plugin in plugins), "run")
    assert forks == 4
    assert "threads may be missing" in report["warnings"][0]


@pytest.mark.skipif(not shutil.which("clang"), reason="needs clang and libomp")
@pytest.mark.parametrize("order", ["mpi load run", "load run mpi run"])
def test_a_private_libomp_is_recorded(host, tmp_path, order):
    plugin = shared_library("plugin", tmp_path / "plugin.so", "-fopenmp", compiler="clang")
    forks, report = host(*(f"now:{plugin}" if step == "load" else step for step in order.split()))
    assert (forks, report["ranks"][0]["threads"], report["warnings"]) == (1, 3, [])


def test_a_process_without_mpi_is_untouched(product, plugins, tmp_path):
    program = product.build("tests/openmp/plugin_host.c", "-ldl")
    command = [product.tlog, "run", program, f"lazy:{plugins[0]}", "run"]
    done = run(command, cwd=tmp_path, env={"LD_DEBUG": "bindings"})
    assert done.stdout.split() == [RESULT]
    (binding,) = (
        line
        for line in done.stderr.splitlines()
        if "`GOMP_parallel_" not in line and "`GOMP_parallel'" in line and "plugin0" in line
    )
    assert "libgom0.so.1" in binding
    assert "tlog-tracer" not in done.stderr
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("flag", ["-fno-plt", "-Wl,-z,now,-z,relro", "-no-pie"])
def test_other_ways_to_link_are_recorded(hybrid, tmp_path, flag):
    hybrid.trace(tmp_path / "run", 1, [hybrid.build("hybrid", "libgomp", flag), "pause"])
    assert hybrid.count_events(tmp_path / "run")["ThreadFork"] == 4


@pytest.mark.parametrize("runtime", ["libgomp", "libomp"])
def test_the_flag_turns_it_off(product, hybrid, tmp_path, runtime):
    program = hybrid.build("hybrid", runtime)
    run([product.tlog, "run", "--openmp", "off", "-o", tmp_path / "run", program, "pause"])
    report = product.report(tmp_path / "run")
    assert (report["ranks"][0]["threads"], report["warnings"]) == (1, [])
    assert report["ranks"][0]["hidden_by_threads_s"] is None


@pytest.mark.parametrize("variable", ["OMP_TOOL_LIBRARIES", "LD_PRELOAD"])
def test_a_users_tool_comes_first(product, hybrid, tmp_path, variable):
    tool = shared_library("tool", tmp_path / "tool.so")
    program = hybrid.build("hybrid", "libomp")
    done = run(
        [product.tlog, "run", "-o", tmp_path / "run", program, "pause"], env={variable: tool}
    )
    assert done.stdout.count("the user's tool runs") == 1
    report = product.report(tmp_path / "run")
    assert "takes one tool" in report["warnings"][0]
    assert report["ranks"][0]["hidden_by_threads_s"] is None


def test_a_disabled_tool_interface_is_told(product, hybrid, tmp_path):
    hybrid.plant(tmp_path / "run", "libomp", "pause", settings={"OMP_TOOL": "disabled"})
    assert "threads may be missing" in product.report(tmp_path / "run")["warnings"][0]
