"""The installed tlogview, on real runs and on other tools' traces."""

import os
import re
import shutil
import struct
import subprocess
import tarfile
import time
from concurrent.futures import ThreadPoolExecutor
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
        ["--iteration", "0"],
        ["--iteration", "longest,999999"],
        ["--messages", "size=large"],
        ["--messages", "colour=red"],
        ["--arrow-density", "0"],
        ["--nope"],
        ["--dpi", "300"],
        ["--figure", "a.pdf"],
    ],
)
def test_a_wrong_call_names_its_option(tlogview, jacobi, tmp_path, words):
    done = tlogview("--screenshot", tmp_path / "a.png", *words, jacobi, check=False)
    assert done.returncode == 2
    assert words[0] in done.stderr
    assert not (tmp_path / "a.png").exists()


def test_released_spellings_of_options_work(tlogview, jacobi, tmp_path):
    tlogview(jacobi, f"--scr={tmp_path}/a.png", "--si", "900x600", "--co=state", "--ranks=", "--cr")
    assert struct.unpack(">II", (tmp_path / "a.png").read_bytes()[16:24]) == (900, 600)
    assert tlogview("--vers").stdout.startswith("tlogview ")
    assert "--screenshot" in tlogview("-h").stdout
    assert "cannot open --odd" in tlogview("--scr", "a.png", "--", "--odd", check=False).stderr


@pytest.mark.skipif(not shutil.which("pdfinfo"), reason="needs poppler-utils")
def test_a_pdf_figure_is_all_vectors_at_its_size_and_font(tlogview, jacobi, tmp_path):
    pdf = tmp_path / "a.pdf"
    style = ["--size", "7x2in", "--font", "DejaVu Serif", "--font-size", "10"]
    assert tlogview("--figure", pdf, *style, jacobi).stderr.count("font") == 0
    assert re.search(r"Pages: +1\n.*Page size: +504 x 144 pts", run(["pdfinfo", pdf]).stdout, re.S)
    fonts = run(["pdffonts", pdf]).stdout.splitlines()[2:]
    assert fonts
    assert all("DejaVuSerif" in font and " yes " in font for font in fonts)
    assert run(["pdfimages", "-list", pdf]).stdout.splitlines()[2:] == []
    page = ElementTree.fromstring(run(["pdftotext", "-bbox", pdf, "-"]).stdout)
    words = {word.text: word.attrib for word in page.findall(".//{*}word")}
    assert {"Rank", "Waiting"} <= set(words)
    assert not {"efficiency", "Search", "Findings"} & set(words)
    # In DejaVu Serif these four letters are 2.599 em wide.
    width = float(words["Rank"]["xMax"]) - float(words["Rank"]["xMin"])
    assert width == pytest.approx(25.99, rel=0.03)


def test_svg_and_png_figures_have_their_size(tlogview, jacobi, tmp_path):
    tlogview("--figure", tmp_path / "a.svg", "--size", "127x76.2mm", jacobi, jacobi)
    svg = ElementTree.parse(tmp_path / "a.svg").getroot()
    assert (svg.get("width"), svg.get("height")) == ("127mm", "76.2mm")
    assert svg.findall(".//{*}image") == []
    assert [text.text for text in svg.findall(".//{*}text")].count("Rank 1") == 2
    tlogview("--figure", tmp_path / "found.svg", "--find", "MPI_Sendrecv", jacobi)
    assert ElementTree.parse(tmp_path / "found.svg").findall(".//{*}image") == []
    for size, pixels in [(["900x300"], (900, 300)), (["4x1.5in", "--dpi", "200"], (800, 300))]:
        tlogview("--figure", tmp_path / "a.png", "--size", *size, jacobi)
        assert struct.unpack(">II", (tmp_path / "a.png").read_bytes()[16:24]) == pixels


@pytest.mark.parametrize(
    ("name", "size", "cause"),
    [
        ("a.eps", "85mm", ".pdf, .svg or .png"),
        ("a.pdf", "85mmx2in", "a size such as"),
        ("a.pdf", "20mm", "must be wider"),
        ("a.pdf", "85x5mm", "must be higher"),
    ],
)
def test_a_figure_that_cannot_be_leaves_the_file_alone(
    tlogview, jacobi, tmp_path, name, size, cause
):
    (tmp_path / name).write_text("mine")
    done = tlogview("--figure", tmp_path / name, "--size", size, jacobi, check=False)
    assert (done.returncode, cause in done.stderr) == (2, True), done.stderr
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]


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


def wait_for(find):
    deadline = time.monotonic() + 120
    while not (found := find()):
        assert time.monotonic() < deadline
        time.sleep(0.2)
    return found


@pytest.fixture
def start_viewer(program, tmp_path):
    """Gives a real window's process and id, and xdotool for its display."""
    if not all(map(shutil.which, ["Xvfb", "xdotool"])):
        pytest.skip("needs Xvfb, xdotool")
    command = ["Xvfb", "-displayfd", "1", "-screen", "0", "1280x720x24"]
    started = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True)]
    display = {"DISPLAY": ":" + started[0].stdout.readline().strip()}
    settings = {**display, "QT_QPA_PLATFORM": "xcb", "XDG_CONFIG_HOME": str(tmp_path)}

    def xdotool(*words):
        return run(["xdotool", *words], env=display, check=False).stdout

    def start(trace):
        started.append(subprocess.Popen([program, trace], env={**os.environ, **settings}))
        window = wait_for(lambda: xdotool("search", "--onlyvisible", "--name", "a run"))
        return started[-1], window.split()[0], xdotool

    yield start
    for process in reversed(started):
        process.terminate()
        process.wait()


def test_the_real_window_fits_the_screen_and_quits(start_viewer, jacobi, tmp_path):
    viewer, window, xdotool = start_viewer(jacobi)
    lines = xdotool("getwindowgeometry", "--shell", window).split()
    box = {name: int(value) for name, value in (line.split("=") for line in lines)}
    assert 0 <= box["X"] <= 1280 - box["WIDTH"]
    assert 24 <= box["Y"] <= 720 - box["HEIGHT"]
    wait_for(lambda: xdotool("windowfocus", window, "key", "ctrl+q") or viewer.poll() is not None)
    assert viewer.poll() == 0
    assert "recent=" in (tmp_path / "tlog/tlogview.conf").read_text()


def test_the_real_window_follows_a_job_to_its_end(start_viewer, product, tmp_path):
    folder, stop = tmp_path / "a run", tmp_path / "stop"
    command = [product.build("tests/viewer/until_file.c"), stop]
    with ThreadPoolExecutor() as pool:
        job = pool.submit(product.trace, folder, 2, command)
        try:
            report = [product.prefix / "bin/tlog", "report", "--json", folder]
            wait_for(lambda: '"running"' in run(report, check=False).stdout)
            viewer, window, xdotool = start_viewer(folder)
            first = xdotool("getwindowname", window)
            assert "(running, " in first
            wait_for(lambda: xdotool("getwindowname", window) != first)
            assert "(running, " in xdotool("getwindowname", window)
        finally:
            stop.touch()
        job.result()
    wait_for(lambda: "running" not in xdotool("getwindowname", window))
    assert viewer.poll() is None


def test_a_range_within_a_summarys_gap_is_refused(product, tlogview, tmp_path):
    with tarfile.open(TESTS / "summary/version1/run.tar.xz") as archive:
        archive.extractall(tmp_path)
    gap = product.report(tmp_path / "run")["summary"]
    limits = ["--from", f"{gap['gap_from_s'] + 1e-6:.6f}", "--to", f"{gap['gap_to_s'] - 1e-6:.6f}"]
    done = tlogview("--screenshot", tmp_path / "gap.png", *limits, tmp_path / "run", check=False)
    assert (done.returncode, "this summary has no events from" in done.stderr) == (2, True)


def test_a_summary_shows_its_totals_and_marks_the_rest(product, texts, tmp_path):
    with tarfile.open(TESTS / "summary/version1/run.tar.xz") as archive:
        archive.extractall(tmp_path)
    shown = " ".join(filter(None, texts("--size", "1400x1400", tmp_path / "run")))
    for words in ("This is a summary", "Last seconds", "The whole run", "6,000"):
        assert words in shown
    shown = " ".join(shown.split())
    assert "Preempted outside MPI Preempted in MPI" in shown
    rank = product.report(tmp_path / "run", preempted=True)["ranks"][0]
    assert rank["preempted_s"] == 0
    assert f"0 s {1e3 * rank['preempted_in_mpi_s']:.0f} ms" in shown
    # Only that panel has the whole run, so the toolbar must not promise it.
    assert "Whole run" not in texts("--panel", "none", tmp_path / "run")


def test_a_summary_says_why_it_has_no_prediction(texts, tmp_path):
    with tarfile.open(TESTS / "summary/version1/run.tar.xz") as archive:
        archive.extractall(tmp_path)
    shown = " ".join(filter(None, texts("--predict", "--panel", "findings", tmp_path / "run")))
    assert "A replay needs all events" in shown


def test_a_rank_that_is_cut_short_leaves_the_balance_unknown(texts, jacobi, tmp_path):
    events = shutil.copytree(jacobi, tmp_path / "run") / "traces/1.evt"
    os.truncate(events, events.stat().st_size // 2)
    assert "The balance is unknown." in texts("--panel", "balance", tmp_path / "run")


def test_options_show_a_chain_and_two_iterations(product, texts, jacobi):
    report = product.report(jacobi)
    assert " % of the " in " ".join(filter(None, texts("--chain", jacobi)))
    shown = " ".join(filter(None, texts("--iteration", "3,7", jacobi)))
    for words in ("Iteration 3: ", "Iteration 7: ", f"3 of {report['loop']['iterations']}"):
        assert words in shown
