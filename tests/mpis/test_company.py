"""tlog beside other tools, on small stacks, and where there is nothing to trace."""

import pytest
from mpis.steps import HERE, QUICK, assert_steps
from otf2_calls import Archive
from support import run

TOOLS = {
    "plain": [],
    "bound-at-once": ["-Wl,-z,now", "-fno-plt"],
    "next-mpi": ['-DNEXT="MPI_Barrier"'],
    "next-pmpi": ['-DNEXT="PMPI_Barrier"', "-DTAKES_PMPI_TOO"],
}


@pytest.mark.parametrize("place", ["before", "after"])
@pytest.mark.parametrize("kind", TOOLS)
def test_another_pmpi_tool_and_tlog_both_see_each_call_once(product, tmp_path, kind, place):
    tool = product.build("tests/mpis/other_tool.c", "-shared", "-fPIC", *TOOLS[kind])
    order = [tool, product.library] if place == "before" else [product.library, tool]
    settings = {**QUICK, "LD_PRELOAD": ":".join(map(str, [*order, product.yielder]))}
    program = product.build("tests/mpis/steps.c")
    done = product.trace(tmp_path / "run", 2, [program], settings=settings)
    assert done.stdout == "20 barriers\n" * 2
    assert_steps(tmp_path / "run")


def test_wrappers_that_the_program_does_not_export(product, tmp_path):
    (tmp_path / "exports").write_text("{ local: *; };")
    flags = [HERE / "other_tool.c", f"-Wl,--version-script={tmp_path}/exports"]
    product.trace(
        tmp_path / "run", 2, [product.build("tests/mpis/steps.c", *flags)], settings=QUICK
    )
    assert_steps(tmp_path / "run")


@pytest.mark.parametrize("tool", ["own", "preloaded"])
def test_a_tool_in_a_program_built_for_gprof(product, tmp_path, tool):
    flags, preloads = [HERE / "other_tool.c"], [product.library, product.yielder]
    if tool == "preloaded":
        flags = []
        preloads.append(product.build("tests/mpis/other_tool.c", "-shared", "-fPIC"))
    program = product.build("tests/mpis/steps.c", "-pg", "-rdynamic", *flags)
    settings = {**QUICK, "LD_PRELOAD": ":".join(map(str, preloads))}
    done = product.trace(tmp_path / "run", 2, [program], settings=settings, timeout=30)
    assert done.stdout == "20 barriers\n" * 2
    assert_steps(tmp_path / "run")


@pytest.mark.parametrize(("first", "stub_calls"), [("idle", 1), ("solve", 2)])
def test_a_private_stub_of_mpi_gets_only_its_own_calls(product, tmp_path, first, stub_calls):
    host, stub = tmp_path / "host", tmp_path / "stub.so"
    run(["cc", HERE.parent / "wrappers/plugin_host.c", "-o", host, "-ldl"])
    run(["cc", "-shared", "-fPIC", HERE / "serial_stub.c", "-o", stub])
    plugin = product.build("tests/wrappers/plugin.c", "-shared", "-fPIC")
    command = [host, stub, first, plugin, "start", stub, "solve", plugin, "finish"]
    done = product.trace(tmp_path / "run", 1, command, settings=QUICK)
    assert done.stdout == "stub\n" * stub_calls
    assert Archive(tmp_path / "run").counts(0) == {"MPI_Init": 1, "MPI_Finalize": 1}


def test_mpi_that_stands_before_tlog(product, tmp_path):
    preloads = f"{product.mpi_library()}:{product.library}:{product.yielder}"
    settings = {**QUICK, "LD_PRELOAD": preloads, "LD_BIND_NOW": 1}
    product.trace(tmp_path / "run", 2, [product.build("tests/mpis/steps.c")], settings=settings)
    assert_steps(tmp_path / "run")


@pytest.mark.parametrize("by", ["preload", "run"])
def test_a_program_with_address_sanitizer(product, tmp_path, by):
    program = product.build("tests/mpis/steps.c", "-fsanitize=address")
    command = [product.tlog, "run", program] if by == "run" else [program]
    # MPI itself leaks.
    settings = {"ASAN_OPTIONS": "detect_leaks=0"}
    done = product.trace(tmp_path / "run", 2, command, traced=by == "preload", settings=settings)
    assert "ASan" not in done.stderr
    assert_steps(tmp_path / "run")


@pytest.mark.parametrize("arguments", [[], ["own"]], ids=["sized", "own"])
def test_a_worker_with_a_small_stack(product, tmp_path, arguments):
    program = product.build("tests/mpis/small_stack.c")
    assert product.mpiexec(1, [program, *arguments], traced=False).stdout == ""
    assert product.trace(tmp_path / "run", 1, [program, *arguments], settings=QUICK).stdout == ""
    functions = {row["name"]: row for row in product.report(tmp_path / "run")["functions"]}
    assert functions["MPI_Waitall"]["calls"] == 30001


def test_a_worker_with_a_small_stack_can_stop_the_recording(product, tmp_path):
    program = product.build("tests/mpis/small_stack.c")
    done = product.trace(tmp_path / "run", 1, [program, "own"], settings={"TLOG_MAX_SIZE": "10K"})
    assert "stops recording" in done.stderr
    assert done.stdout == ""


def test_no_function_of_mpi_is_imported_weakly_where_there_is_no_mpi(product, tmp_path):
    run(["cc", "-fPIE", "-pie", HERE / "optional.c", "-o", tmp_path / "program", "-ldl"])
    lines = run([tmp_path / "program"], env={"LD_PRELOAD": product.library}).stdout.splitlines()
    assert {line.split()[1] for line in lines} == {"0"}


@pytest.mark.parametrize(
    ("compiler", "flags", "words"),
    [
        ("cc", ["-static"], "statically linked"),
        ("cc", [], "loaded no MPI"),
        ("mpicc", ["-Wl,--no-as-needed"], "never called MPI_Init"),
    ],
)
def test_tlog_run_says_once_why_it_recorded_nothing(product, tmp_path, compiler, flags, words):
    source = tmp_path / "idle.c"
    source.write_text("int main(void) { return 0; }")
    program = product.build(source, *flags) if compiler == "mpicc" else tmp_path / "idle"
    if compiler == "cc":
        run(["cc", source, *flags, "-o", program])
    done = product.mpiexec(2, [product.tlog, "run", program], traced=False, cwd=tmp_path)
    [line] = done.stderr.splitlines()
    assert words in line


def test_a_script_is_told_only_if_its_programs_left_no_trace(product, tmp_path):
    steps = product.build("tests/mpis/steps.c")
    for line, told in [("/bin/true; true", True), (f"{steps}; true", False)]:
        command = [product.tlog, "run", "bash", "-c", line]
        done = product.mpiexec(2, command, traced=False, cwd=tmp_path)
        assert ("left no trace" in done.stderr) == told
    [folder] = tmp_path.glob("tlog-steps-*")
    assert Archive(folder).counts(0)["MPI_Barrier"] == 20
