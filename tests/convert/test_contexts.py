"""Call paths as OTF2's calling contexts, read with OTF2's own reader."""

import re
import shutil
from pathlib import Path

import otf2
import pytest
from convert.archives import printed
from convert.test_sites import HOST, build_host, line_of
from support import TESTS, run

INLINED = TESTS / "convert" / "inlined.cpp"


def barrier_stacks(folder):
    """For each barrier of each rank, its frames, innermost first."""
    with otf2.reader.open(str(folder / "traces.otf2")) as trace:
        properties = list(trace.definitions.calling_context_properties)
        by_text = {p.value: p.calling_context for p in properties if p.name == "tlog:call_path"}
        inlined = {p.calling_context for p in properties if p.name == "tlog:inlined"}
        reasons = {p.calling_context.region: p.value for p in properties if "no_line" in p.name}
        stacks = {}
        for location, event in trace.events:
            if not isinstance(event, otf2.events.Enter) or event.region.name != "MPI_Barrier":
                continue
            context = by_text[{k.name: v for k, v in event.attributes.items()}["tlog:call_path"]]
            frames = []
            while context:
                at = context.source_code_location
                frames.append(
                    {
                        "function": context.region.name,
                        "module": Path(context.region.description).name,
                        "site": f"{at.file}:{at.line_number}" if at.line_number else at.file,
                        "inlined": context in inlined,
                        "no_line": reasons.get(context.region),
                    }
                )
                context = context.parent
            stacks.setdefault(location.group.name, []).append(frames)
        return [stacks[name] for name in sorted(stacks)]


def innermost(product, tmp_path, host, **settings):
    product.trace(tmp_path / "run", 1, [host], settings=settings)
    return barrier_stacks(tmp_path / "run")[0][0][0]


@pytest.mark.parametrize("flags", [[], ["-gdwarf-4"], ["-gsplit-dwarf"], ["-flto"]])
def test_inlined_frames_are_expanded_and_merged_across_ranks(product, tmp_path, flags):
    # The archive's names are demangled by the C++ library, which so small a program would drop.
    with_library = "-Wl,--no-as-needed"
    program = product.build(INLINED, "-O0", "-DOMPI_SKIP_MPICXX", with_library, *flags)
    product.trace(tmp_path / "run", 2, [program])
    printed(tmp_path / "run", "-G")
    zero, one = barrier_stacks(tmp_path / "run")
    assert zero == one[::-1]
    for frames, name in zip(zero, ["first", "second"], strict=True):
        assert [(f["function"], f["site"], f["inlined"]) for f in frames[:3]] == [
            ("int solver::meet<int>(int)", line_of(INLINED, "meet"), True),
            ("solver::step(int)", line_of(INLINED, "step"), True),
            ("main", line_of(INLINED, name), False),
        ]
        assert {f["module"] for f in frames[:3]} == {"inlined"}
        assert frames[-1]["function"] == "_start"


def test_a_stripped_function_is_named_by_its_start(product, tmp_path):
    host = build_host(tmp_path, "-g")
    start = re.search(r"^0*(\w+) t own_call$", run(["nm", host]).stdout, re.MULTILINE)[1]
    run(["strip", host])
    frame = innermost(product, tmp_path, host)
    assert (frame["function"], frame["no_line"]) == (f"host+0x{start}", "stripped")


def test_code_without_g_says_so(product, tmp_path):
    frame = innermost(product, tmp_path, build_host(tmp_path))
    assert (frame["function"], frame["no_line"]) == ("own_call", "no_debug_info")


@pytest.mark.parametrize("reason", ["file_changed", "file_gone"])
def test_a_lost_program_says_so(product, tmp_path, reason):
    host = build_host(tmp_path, "-g")
    assert innermost(product, tmp_path, host, TLOG_KEEP_RAW="on")["no_line"] is None
    host.unlink()
    if reason == "file_changed":
        build_host(tmp_path, "-g", "-O0")
    run([product.tlog, "recover", "--output", tmp_path / "later", tmp_path / "run"])
    assert barrier_stacks(tmp_path / "later")[0][0][0]["no_line"] == reason


def test_a_debug_file_is_found_by_build_id(product, tmp_path):
    host = build_host(tmp_path, "-g", "-Wl,--build-id=0x12345678")
    folder = tmp_path / "debug" / ".build-id" / "12"
    folder.mkdir(parents=True)
    run(["objcopy", "--only-keep-debug", host, folder / "345678.debug"])
    run(["strip", host])
    frame = innermost(product, tmp_path, host, TLOG_DEBUG_PATH=f"/nowhere:{tmp_path}/debug")
    assert (frame["function"], frame["site"]) == ("own_call", line_of(HOST, "host"))


@pytest.mark.parametrize("stale", [False, True])
def test_without_a_build_id_the_debug_link_has_a_checksum(product, tmp_path, stale):
    debug = tmp_path / "host.debug"
    host = build_host(tmp_path, "-g", "-Wl,--build-id=none")
    run(["objcopy", "--only-keep-debug", host, debug])
    run(["objcopy", "--strip-all", f"--add-gnu-debuglink={debug}", host])
    if stale:
        (tmp_path / "other").mkdir()
        shutil.copy(build_host(tmp_path / "other", "-g", "-Wl,--build-id=none", "-O0"), debug)
    site = innermost(product, tmp_path, host)["site"]
    assert site.startswith("host+0x") if stale else site == line_of(HOST, "host")
