"""Every call has its own call path, though the tracer unwinds only the first from each."""

import ctypes.util
import re
import sys
from itertools import pairwise
from statistics import median

import pytest
from support import run


def functions_of(call):
    """From the innermost."""
    return [line.split()[0] for line in call.attributes["tlog:call_path"].splitlines()]


def assert_true_paths(archive, count):
    calls = archive.named("MPI_Sendrecv")
    assert len(calls) == count
    for call in calls:
        way = f"{call.only('MpiSend').msg_tag:b}"[1:]
        expected = ["communicate", *("right" if bit == "1" else "left" for bit in reversed(way))]
        functions = functions_of(call)
        assert functions[: len(expected)] == expected
        assert functions[len(expected)] not in ("left", "right")
    return calls


def property_of(folder, name):
    printed = run(["otf2-print", "-G", folder / "traces.otf2"]).stdout
    return int(re.search(rf'"{name}".*Value: (\d+)', printed)[1])


@pytest.mark.parametrize(
    ("name", "count"), [("recursion", 3000), ("changing_frames", 3000), ("many_stacks", 16000)]
)
def test_stacks_that_look_alike(scenario, name, count):
    for call in assert_true_paths(scenario("paths.c", name, 1), count):
        assert "main" in functions_of(call)


def test_only_the_first_call_from_a_path_is_slow(scenario, folder):
    scenario("paths.c", "recursion", 1)
    # There are 2 + 4 + ... + 32 ways, and MPI_Init_thread and MPI_Finalize.
    assert property_of(folder, "tlog:calls") == 3002
    assert property_of(folder, "tlog:first_calls") == 64
    assert property_of(folder, "tlog:slow_calls") == 0


def test_an_interpreter_that_is_only_linked_costs_nothing(scenario, folder):
    library = ctypes.util.find_library(f"python3.{sys.version_info.minor}")
    if not library:
        pytest.skip("Python has no shared library here")
    scenario("paths.c", "recursion", 1, flags=["-Wl,--no-as-needed", f"-l:{library}"])
    assert property_of(folder, "tlog:slow_calls") == 0


def test_a_known_path_on_a_new_stack_counts_as_slow(scenario, folder):
    scenario("paths.c", "changing_frames", 1)
    assert property_of(folder, "tlog:first_calls") == 64
    assert property_of(folder, "tlog:slow_calls") > 100


def test_a_deep_path_keeps_its_inner_frames(scenario):
    for call in assert_true_paths(scenario("paths.c", "very_deep", 1, flags=["-O0"]), 20):
        assert len(functions_of(call)) == 64


def test_coroutines(scenario):
    for call in assert_true_paths(scenario("paths.c", "coroutines", 1), 640):
        assert "coroutine" in functions_of(call)
        assert "main" not in functions_of(call)


def build_plugin(folder, name, *flags):
    source = folder / f"{name}.c"
    source.write_text(
        f"void {name}(void (*back)(void)) {{ back(); }}\n"
        f"void call_back(void (*back)(void)) {{ {name}(back); }}\n"
    )
    run(["cc", "-O0", "-shared", "-fPIC", *flags, source, "-o", source.with_suffix(".so")])
    return str(source.with_suffix(".so"))


def test_plugins_that_take_each_others_place(scenario, tmp_path):
    names = ["one", "two", "one"]
    plugins = ":".join(build_plugin(tmp_path, name, "-g") for name in names)
    calls = assert_true_paths(scenario("paths.c", "plugins", 1, settings={"PLUGINS": plugins}), 90)
    for index, call in enumerate(calls):
        assert {"one", "two", "main"} & set(functions_of(call)) == {names[index // 30], "main"}


def test_a_path_ends_at_a_frame_without_an_unwind_table(scenario, tmp_path):
    plugin = build_plugin(tmp_path, "bare", "-g", "-fno-asynchronous-unwind-tables")
    archive = scenario("paths.c", "plugins", 1, settings={"PLUGINS": plugin})
    assert {functions_of(call)[-1] for call in assert_true_paths(archive, 30)} == {"bare"}


@pytest.mark.parametrize(("name", "count"), [("changing_frames", 3002), ("very_deep", 22)])
def test_the_check_against_libunwind(scenario, name, count):
    archive = scenario("paths.c", name, 1, settings={"TLOG_CHECK_PATHS": "on"})
    assert f"tlog: rank 0 has checked the paths of {count} calls: 0 differ" in archive.said


def test_paths_can_be_turned_off(scenario):
    archive = scenario("paths.c", "recursion", 1, settings={"TLOG_CALL_PATH": 0})
    calls = archive.named("MPI_Sendrecv")
    assert len({call.site for call in calls}) == 1
    assert not any("tlog:call_path" in call.attributes for call in calls)


def test_each_of_many_requests_completes_as_itself(scenario):
    archive = scenario("paths.c", "many_requests", 1)
    archive.assert_whole()
    posted = [event.request_id for event in archive.of_kind("MpiIrecvRequest")]
    ends = [call.only("MpiIrecv") for call in archive.named("MPI_Waitany")]
    assert [posted[end.msg_tag] for end in ends] == [end.request_id for end in ends]
    # Each wait's search through the array is the tracer's, and lies inside the call.
    assert all(work.depth == 1 for work in archive.named("tlog requests"))
    assert len(archive.named("tlog requests")) == 5000 - 256
    waits = archive.named("MPI_Waitany")
    between = median(later.enter - earlier.leave for earlier, later in pairwise(waits))
    assert 5 * between < median(call.leave - call.enter for call in waits)


def test_requests_that_are_started_again_and_again(scenario):
    archive = scenario("paths.c", "restarts", 1)
    archive.assert_whole()
    sent, _ = archive.messages()
    assert {key[3:]: count for key, count in sent.items()} == {(n, n + 1): 1500 for n in range(3)}


def test_a_copied_handle_is_not_taken_for_another_that_is_equal(scenario):
    scenario("paths.c", "copied_handle").assert_whole()


def test_a_wait_on_an_inactive_request_does_not_lose_it(scenario):
    archive = scenario("paths.c", "inactive_among_threads", 1)
    archive.assert_whole()
    assert len(archive.of_kind("MpiIrecv")) == 3


def test_edges_and_derived_types_take_the_fast_path(scenario, folder):
    archive = scenario("paths.c", "usual_calls", 1)
    assert [event.msg_length for event in archive.of_kind("MpiSend")] == [40000] * 250
    assert [event.size_sent for event in archive.of_kind("MpiCollectiveEnd")] == [*range(1, 501)]
    # The 4th, 16th and 64th large buffer have their pages looked at.
    assert property_of(folder, "tlog:slow_calls") == 3
