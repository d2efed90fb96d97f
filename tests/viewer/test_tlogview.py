"""The installed tlogview, on real runs and on other tools' traces."""

import os
import re
import shutil
import struct
import subprocess
import tarfile
import time
from xml.etree import ElementTree

import pytest
from support import TESTS, run

PANELS = ["balance", "findings", "details", "overlap", "profile", "durations", "matrix", "latency"]
PANELS += ["io", "code"]
NO_DISPLAY = {"DISPLAY": "", "WAYLAND_DISPLAY": "", "QT_QPA_PLATFORM": ""}


@pytest.fixture(scope="module")
def program(product):
    path = product.prefix / "bin/tlogview"
    if not path.exists():
        pytest.skip("tlogview was not built")
    return path


@pytest.fixture(scope="module")
def tlogview(program):
    return lambda *words, **options: run([program, *words], env=NO_DISPLAY, **options)


@pytest.fixture(scope="module")
def jacobi(product, tmp_path_factory):
    folder = tmp_path_factory.mktemp("jacobi") / "a run é"
    command = [product.build("examples/jacobi.c"), "--variant", "unbalanced", "--steps", "20"]
    product.trace(folder, 2, command)
    return folder


@pytest.fixture
def texts(tlogview, tmp_path):
    """All that the window says, read from a picture of it."""

    def read(*words):
        tlogview("--screenshot", tmp_path / "window.svg", *words)
        picture = ElementTree.parse(tmp_path / "window.svg")
        return [text.text for text in picture.iter("{http://www.w3.org/2000/svg}text")]

    return read


def test_a_screenshot_needs_no_display_and_has_its_size(tlogview, jacobi, tmp_path):
    done = tlogview("--screenshot", tmp_path / "a.png", "--size", "1280x720", jacobi)
    assert struct.unpack(">II", (tmp_path / "a.png").read_bytes()[16:24]) == (1280, 720)
    assert done.stdout == ""


@pytest.mark.parametrize("limits", [[], ["--ranks", "0"]])
def test_the_figures_are_the_report_s(product, texts, jacobi, limits):
    whole = product.report(jacobi)
    shown = texts(*limits, jacobi)
    assert f"{100 * whole['efficiency']['load_balance']:.0f} %" in shown
    part = product.report(jacobi, *limits)["efficiency"]
    assert f"Parallel efficiency {100 * part['parallel']:.0f} %" in shown


def test_the_first_screen_tells_the_variants_apart(product, texts, tmp_path):
    marks = {"all blocking", "Unused window", "progress thread"}
    seen = {}
    for variant in ["blocking", "overlapped"]:
        for thread in "01":
            command = [product.build("examples/jacobi.c"), "--variant", variant, "--steps", "10"]
            folder = tmp_path / (variant + thread)
            product.trace(folder, 2, command, env={"MPIR_CVAR_ASYNC_PROGRESS": thread})
            seen[folder.name] = marks.intersection(texts(folder))
    assert seen == {
        "blocking0": {"all blocking"},
        "blocking1": {"all blocking", "progress thread"},
        "overlapped0": {"Unused window"},
        "overlapped1": {"Unused window", "progress thread"},
    }


def test_details_show_the_source_line(texts, jacobi):
    shown = " ".join(filter(None, texts("--find", "MPI_Sendrecv", jacobi)))
    assert "MPI_Sendrecv(row(s, s->now, 0)" in shown


def test_the_code_panel_has_the_report_s_figures_and_finds_moved_sources(product, texts, tmp_path):
    source = tmp_path / "old/src/jacobi.c"
    source.parent.mkdir(parents=True)
    shutil.copy(TESTS.parent / "examples/jacobi.c", source)
    command = [product.build(source), "--variant", "unbalanced", "--steps", "200"]
    product.trace(tmp_path / "run", 2, command)
    (tmp_path / "old").rename(tmp_path / "new")
    code = product.report(tmp_path / "run")["code"]
    row = max(code, key=lambda row: (row["caused_wait_s"], row["own"], row["self_s"]))

    def words(*options):
        shown = texts("--panel", "code", *options, tmp_path / "run")
        return " ".join(" ".join(filter(None, shown)).split())

    assert "Say where the sources are" in words()
    shown = words("--source-dir", tmp_path / "new")
    heading = re.search(rf"{row['function']} {row['site']} · total (.+?) · self (\S+ \S+)", shown)
    for text, field in zip(heading.groups(), ["total_s", "self_s"], strict=True):
        number, unit = text.split()
        assert float(number) * {"s": 1, "ms": 1e-3}[unit] == pytest.approx(row[field], rel=0.006)
    line = (tmp_path / "new/src/jacobi.c").read_text().splitlines()[int(row["site"][9:]) - 1]
    assert " ".join(line.split()) in shown


@pytest.mark.parametrize("panel", PANELS)
def test_each_panel_takes_each_sample(texts, samples, panel):
    traces = [*sorted(samples.glob("*/traces.otf2")), samples / "classic/trace.log"]
    for trace in traces:
        assert "Rank 0" in texts("--panel", panel, trace)


def test_a_classic_log_gets_no_invented_figure(texts, samples):
    shown = texts(samples / "classic/trace.log")
    assert {"event 1", "event 2", "Instant", "unknown"} <= set(shown)
    assert not any(text and text.endswith("%") for text in shown)


@pytest.mark.parametrize(
    "words",
    [
        ["--size", "big"],
        ["--panel", "nope"],
        ["--from", "soon"],
        ["--from", "1000"],
        ["--ranks", "2"],
        ["--finding", "99"],
        ["--source-dir", "/no/such/folder"],
        ["--find", "no such call"],
        ["--nope"],
    ],
)
def test_a_wrong_call_names_its_option(tlogview, jacobi, tmp_path, words):
    done = tlogview("--screenshot", tmp_path / "a.png", *words, jacobi, check=False)
    assert done.returncode == 2
    assert words[0] in done.stderr
    assert not (tmp_path / "a.png").exists()


def test_a_screenshot_does_not_overwrite_the_trace(tlogview, jacobi, samples, tmp_path):
    log = shutil.copy(samples / "classic/trace.log", tmp_path / "t.log")
    (tmp_path / "a.png").symlink_to(log)
    for traces in [log], [jacobi, log]:
        done = tlogview("--screenshot", tmp_path / "a.png", *traces, check=False)
        assert (done.returncode, "not overwrite" in done.stderr) == (2, True)
    assert log.read_bytes() == (samples / "classic/trace.log").read_bytes()


@pytest.mark.parametrize(("panel", "warns"), [("threads", True), ("io", True), ("matrix", False)])
def test_a_panel_with_nothing_to_show_gets_a_warning(tlogview, jacobi, tmp_path, panel, warns):
    done = tlogview("--screenshot", tmp_path / "a.png", "--panel", panel, jacobi)
    assert (f"nothing for --panel {panel}" in done.stderr) == warns


def test_the_threads_panel_has_the_report_s_figures(product, texts, tmp_path):
    command = [product.build("tests/openmp/hybrid.c", "-fopenmp"), "uneven"]
    product.trace(tmp_path / "run", 1, command, settings={"OMP_WAIT_POLICY": "passive"})
    (region,) = product.report(tmp_path / "run")["parallel_regions"]
    shown = [text.strip() for text in texts("--panel", "threads", tmp_path / "run") if text]
    assert {"C + T/N", "rank 0", region["name"]} <= set(shown)
    assert f"{1e3 * region['pipeline_estimate_s']:.0f} ms" in shown


def test_failures_name_their_cause(tlogview, jacobi, tmp_path):
    for words, cause in [
        (["--screenshot", tmp_path / "a.png", tmp_path / "absent"], "absent"),
        (["--screenshot", tmp_path / "no folder/a.png", jacobi], "Cannot write"),
        ([jacobi], "--screenshot"),
    ]:
        done = tlogview(*words, check=False)
        assert (done.returncode, cause in done.stderr) == (1, True), done.stderr


@pytest.mark.skipif(not all(map(shutil.which, ["Xvfb", "xdotool"])), reason="needs Xvfb, xdotool")
def test_the_real_window_opens_and_quits(program, jacobi, tmp_path):
    server = subprocess.Popen(["Xvfb", "-displayfd", "1"], stdout=subprocess.PIPE, text=True)
    display = {"DISPLAY": ":" + server.stdout.readline().strip()}
    settings = {**display, "QT_QPA_PLATFORM": "xcb", "XDG_CONFIG_HOME": str(tmp_path)}
    viewer = subprocess.Popen([program, jacobi], env={**os.environ, **settings})
    try:
        search = ["xdotool", "search", "--sync", "--onlyvisible", "--name", "a run"]
        window = run(search, env=display).stdout.split()[0]
        deadline = time.monotonic() + 60
        while viewer.poll() is None and time.monotonic() < deadline:
            run(["xdotool", "windowfocus", window, "key", "ctrl+q"], env=display, check=False)
            time.sleep(0.2)
        assert viewer.poll() == 0
        assert "recent=" in (tmp_path / "tlog/tlogview.conf").read_text()
    finally:
        for process in (viewer, server):
            process.terminate()
            process.wait()


def test_a_summary_shows_its_totals_and_marks_the_rest(texts, tmp_path):
    with tarfile.open(TESTS / "summary/version1/run.tar.xz") as archive:
        archive.extractall(tmp_path)
    shown = " ".join(filter(None, texts("--size", "1400x1400", tmp_path / "run")))
    for words in ("This is a summary", "Last seconds", "The whole run", "6,000"):
        assert words in shown
    assert shown.count("Preempted") >= 2 and "while computing" in shown and "in MPI" in shown
