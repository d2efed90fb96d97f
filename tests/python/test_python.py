"""Python's lines in stacks. The truth is what the interpreter itself says of its frames."""

import ast
import json
import os
import re
import sys
from pathlib import Path

import pytest
from otf2_calls import Archive
from support import SOURCE, run, skip_if_kernel_forbids_samples

HERE = Path(__file__).parent
DEFAULT_FRAMES = 64


def interpreters():
    """The one that runs the tests, pyenv's from 3.8 on, and those in TLOG_TEST_PYTHONS."""
    pyenv = Path(os.environ.get("PYENV_ROOT", "~/.pyenv")).expanduser()
    found = [path for minor in range(8, 16) for path in pyenv.glob(f"versions/3.{minor}.*/bin")]
    named = filter(None, os.environ.get("TLOG_TEST_PYTHONS", "").split(":"))
    return [sys.executable, *(str(path / "python3") for path in found), *named]


def site_of(label):
    lines = (HERE / "train.py").read_text().splitlines()
    [number] = [index + 1 for index, line in enumerate(lines) if line.endswith(f"@{label}")]
    return f"train.py:{number}"


def frames_of(call):
    return call.attributes["tlog:call_path"].splitlines()


@pytest.mark.parametrize("python", interpreters())
def test_paths_hold_the_stack_that_python_sees(product, tmp_path, python):
    bridge = product.build("tests/python/bridge.c", "-shared", "-fPIC", "-O0")
    done = product.trace(tmp_path / "run", 1, [python, HERE / "stacks.py", bridge])
    stacks = json.loads(done.stdout)
    calls = sorted(Archive(tmp_path / "run").named("MPI_Barrier"), key=lambda call: call.enter)
    assert len(calls) == len(stacks) > 900
    for call, stack in zip(calls, stacks, strict=True):
        frames = frames_of(call)
        found = [frame for frame in frames if re.search(r"\.py:\d+$", frame)]
        expected = [f"{function} {file}:{line}" for function, file, line in stack]
        assert frames[0].startswith("barrier ")
        assert not any("_PyEval_EvalFrame" in frame for frame in frames)
        if len(stack) < DEFAULT_FRAMES:
            assert found == expected
        else:
            assert len(found) > DEFAULT_FRAMES - 10
            assert found == expected[: len(found)]

    [through_c] = [frames_of(call) for call in calls if "call_back" in str(frames_of(call))]
    functions = [frame.split()[0] for frame in through_c]
    assert functions.index("helper") < functions.index("call_back") < functions.index("main")


def python_frames(context):
    while context:
        place = context.source_code_location
        if place and re.search(r"(busy|sleeper|made\d+)\.py$", place.file):
            yield context.region.name, Path(place.file).stem, place.line_number
        context = context.parent


@pytest.mark.parametrize("python", interpreters())
def test_samples_find_only_lines_that_can_be(product, tmp_path, python):
    bridge = product.build("tests/python/bridge.c", "-shared", "-fPIC", "-O0")
    product.trace(tmp_path / "run", 1, [python, HERE / "busy.py", bridge, 0.2])
    skip_if_kernel_forbids_samples(tmp_path / "run")
    samples = Archive(tmp_path / "run").samples
    stacks = [list(python_frames(sample.calling_context)) for *_, sample in samples]
    functions = {
        node.name: range(node.lineno, node.end_lineno + 1)
        for node in ast.parse((HERE / "busy.py").read_text()).body
        if isinstance(node, ast.FunctionDef)
    }
    order = ["leaf", "numbers", "made", "churn", "busy"]
    for stack in stacks:
        names = [name if name in functions else file[:4] for name, file, _ in stack]
        assert names == sorted(set(names), key=order.index)
        for name, file, line in stack:
            if name in functions:
                assert line in functions[name]
            elif file != "busy":
                assert line in (1, int(file[4:]))  # Code begins at its first line.
    assert sum("churn" in str(stack) for stack in stacks) > 0.8 * len(stacks)
    assert any(stack[0][0] in ("leaf", "numbers") for stack in stacks if stack)


@pytest.mark.parametrize("python", interpreters())
def test_a_blocked_thread_has_its_python_lines(product, tmp_path, python):
    bridge = product.build("tests/python/bridge.c", "-shared", "-fPIC", "-O0")
    product.trace(tmp_path / "run", 1, [python, HERE / "sleeper.py", bridge])
    skip_if_kernel_forbids_samples(tmp_path / "run")
    samples = Archive(tmp_path / "run").samples
    stacks = [list(python_frames(sample.calling_context)) for *_, sample in samples]
    assert [("load", "sleeper", 11), ("<module>", "sleeper", 15)] in stacks


def test_the_report_names_the_uneven_function_and_not_the_hottest(product, tmp_path, mpi4py):
    product.trace(tmp_path / "run", 2, [sys.executable, HERE / "train.py", 1000], settings=mpi4py)
    skip_if_kernel_forbids_samples(tmp_path / "run")
    code = product.report(tmp_path / "run")["code"]
    assert max(code, key=lambda row: row["caused_wait_s"] or 0)["function"] == "augment"
    total_s = {row["function"]: row["total_s"] for row in code}
    assert total_s["gradient"] > total_s["augment"]


def test_the_report_names_the_lines_of_an_mpi4py_script(product, tmp_path, mpi4py):
    folder = tmp_path / "run"
    product.trace(folder, 2, [sys.executable, HERE / "train.py", 20], settings=mpi4py)
    archive = Archive(folder)
    reductions = archive.named("MPI_Allreduce") + archive.named("MPI_Allreduce_c")
    assert len(reductions) == 40
    paths = {tuple(frame.split("/")[-1] for frame in frames_of(call)) for call in reductions}
    assert paths == {(site_of("allreduce"), site_of("step"), site_of("train"))}

    own_sites = {row["own_site"] for row in product.report(folder)["call_paths"]}
    assert {site_of("allreduce"), site_of("bcast")} <= own_sites
    assert all(site.startswith("train.py:") for site in own_sites if site)
    text = run([product.tlog, "report", folder]).stdout
    assert site_of("allreduce") in text
    assert "with -g" not in text


@pytest.mark.parametrize(("frames", "has_line"), [(0, False), (1, True), (2, True)])
def test_one_frame_is_enough_for_the_line(product, tmp_path, mpi4py, frames, has_line):
    settings = {**mpi4py, "TLOG_CALL_PATH": frames}
    product.trace(tmp_path / "run", 1, [sys.executable, HERE / "train.py", 1], settings=settings)
    [call] = [call for call in Archive(tmp_path / "run").calls if "Allreduce" in call.name]
    assert (call.site == site_of("allreduce")) == has_line


def test_the_manuals_regions_work_with_and_without_tlog(product, tmp_path, mpi4py):
    [example] = re.findall(r"```python\n(.*?)```", (SOURCE / "docs/api.md").read_text(), re.S)
    script = tmp_path / "regions.py"
    script.write_text(example)
    product.mpiexec(1, [sys.executable, script], traced=False, settings=mpi4py)
    product.trace(tmp_path / "run", 1, [sys.executable, script], settings=mpi4py)
    archive = Archive(tmp_path / "run")
    [region], [barrier] = archive.named("halo"), archive.named("MPI_Barrier")
    assert region.enter <= barrier.enter <= barrier.leave <= region.leave


@pytest.mark.parametrize("version", ["3.7.16", "3.99.0", "3.14.0a1", "3.12.4"])
def test_an_unknown_interpreter_gets_native_frames_and_a_note(product, tmp_path, version):
    program = product.build("tests/python/unknown_python.c", "-rdynamic", "-O0")
    product.trace(tmp_path / "run", 1, [program, f"{version} (main) [GCC]"])
    [barrier] = Archive(tmp_path / "run").named("MPI_Barrier")
    assert frames_of(barrier)[0].startswith("_PyEval_EvalFrameDefault ")
    report = " ".join(run([product.tlog, "report", tmp_path / "run"]).stdout.split())
    assert f"no Python lines, since tlog cannot read Python {version} " in report
