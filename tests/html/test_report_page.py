"""The page of `tlog report`, in a browser. Opening one checks its console, requests and width."""

import json
import os
import re
import shutil
import struct
import tarfile

import pytest
from browser import PHONE, Keys, shows
from replay import paper
from support import SOURCE, run

MOST_BYTES = 3_000_000
MS = 1000


@pytest.fixture
def page(product, tmp_path):
    def write(trace, *options):
        path = tmp_path / "page.html"
        assert run([product.tlog, "report", *options, "-o", path, trace]).stdout == ""
        assert path.stat().st_size <= MOST_BYTES
        return path

    return write


@pytest.fixture(scope="module")
def source_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("source") / "app.c"
    path.write_text("".join(f"\tsecret_{n}(a < b);\r\n" for n in range(1, 21)))
    os.utime(path, (0, 0))
    return path


@pytest.fixture(scope="module")
def slow_rank(tmp_path_factory, source_file):
    """Four steps of 400 ms. In each, all solve for 100, rank 2 reacts for 200 more, and they meet.
    Then rank N sends 1,000 (N + 1) bytes to the next."""

    def script(*ranks):
        timer = ranks[0].run.definitions.interrupt_generator("timer", exponent=-3, period=2)
        for number, rank in enumerate(ranks):
            before, work = (number - 1) % 4, 300 if number == 2 else 100
            for begin in range(0, 1600 * MS, 400 * MS):
                for time in range(1, work, 2):
                    stack = rank.run.context(("main", "solve" if time < 100 else "react"))
                    moment = paper.nanoseconds(begin + time * MS)
                    rank.events.calling_context_sample(moment, stack, 0, timer)
                met = begin + 300 * MS
                rank.barrier(begin + work * MS, met, line=(str(source_file), 10))
                rank.irecv(met, met + 10, before, 1000 * (before + 1))
                rank.isend(met + 10, met + 20, (number + 1) % 4, 1000 * (number + 1))
                rank.wait(met + 20, met + 100 * MS, line=12)
            rank.finalize(1600 * MS)

    return paper.write(tmp_path_factory.mktemp("slow") / "run", 4, script)


def readout(browser, section, index=0):
    return browser.run(
        "const line = document.querySelectorAll(`#${arguments[0]} .readout`)[arguments[1]];"
        "return [...line.children].map(part => part.textContent)",
        section,
        index,
    )


def overview(browser):
    """Whose time and which the legend describes, and its shares."""
    what, *keys = readout(browser, "ranks-over-time")
    return what, dict(re.fullmatch(r"(.*) (\S+ %)", key).groups() for key in keys)


def press(browser, *keys):
    browser.actions().send_keys(*keys).perform()
    browser.settle()


def focus(browser, selector, index=0):
    browser.run("document.querySelectorAll(arguments[0])[arguments[1]].focus()", selector, index)


def check_figures(browser, report):
    tiles = browser.tiles()
    assert shows(tiles["Run time"], report["runtime_s"])
    assert shows(tiles["Parallel efficiency"], report["efficiency"]["parallel"])
    assert shows(tiles["Load balance"], report["efficiency"]["load_balance"])
    assert shows(tiles["Communication"], report["efficiency"]["communication"])
    for card, finding in zip(browser.texts("article"), report["findings"], strict=True):
        assert finding["text"].replace("`", "") in card

    ranks = {str(rank["rank"]): rank for rank in report["ranks"]}
    columns = {"computing": "compute_s", "in MPI": "mpi_s", "calls": "calls", "sent": "bytes_sent"}
    if "summary" not in report:
        columns |= {"waiting": "wait_s", "caused wait": "caused_wait_s"}
    rows = browser.table("ranks" if len(ranks) <= 17 else "ranks-that-stand-out")
    assert rows
    for row in rows:
        for title, field in columns.items():
            assert row["rank"] == "mean" or shows(row[title], ranks[row["rank"]][field]), title
    functions = {function["name"]: function for function in report["functions"]}
    for row in browser.table("mpi-functions"):
        assert shows(row["time"], functions[row["function"]]["time_s"])

    # The picture is made by a pass of its own.
    shares = overview(browser)[1]
    span_s = report["selection"]["to_s"] - report["selection"]["from_s"]
    for name, field in {"computing": "compute_s", "waiting": "wait_s"}.items():
        mean_s = sum(rank[field] or 0 for rank in ranks.values()) / len(ranks)
        assert shows(shares.get(name, "0 %"), mean_s / span_s), (name, shares, mean_s / span_s)


def test_figures_equal_the_json_and_the_plan(product, browser, page, slow_rank):
    browser.open(page(slow_rank))
    report = product.report(slow_rank, preempted=True)
    check_figures(browser, report)
    assert report["findings"][0]["code"] == "react"
    assert browser.tiles()["Load balance"] == "50 %"
    shares, planned = (
        overview(browser)[1],
        {"computing": 3 / 8, "waiting": 3 / 8, "transfer": 1 / 4},
    )
    assert shares.keys() == planned.keys()
    assert all(shows(shares[state], planned[state]) for state in planned)
    assert "computing: 1.20 s" in browser.tips("efficiency")
    (exchange,) = browser.table("hidden-communication")
    assert shows(exchange["in MPI"], report["overlap"][0]["inside_s"])
    assert exchange["count"] == "16"

    focus(browser, "#message-matrix .area")
    assert readout(browser, "message-matrix") == ["rank 3 to rank 0", "4 messages", "15.6 KiB"]
    press(browser, Keys.UP, Keys.UP, Keys.RIGHT, Keys.RIGHT)
    assert readout(browser, "message-matrix") == ["rank 1 to rank 2", "4 messages", "7.81 KiB"]
    press(browser, Keys.RIGHT)
    assert readout(browser, "message-matrix") == ["rank 1 to rank 3", "0 messages", "0 B"]
    browser.check()


def test_flame_graphs_by_time_and_by_caused_waiting(product, browser, page, slow_rank):
    browser.open(page(slow_rank))
    widths = browser.run(
        "return [...document.querySelectorAll('.boxes')].map(graph => Object.fromEntries("
        "[...graph.children].map(box => [box.textContent, box.offsetWidth / graph.offsetWidth])))"
    )
    assert widths == [
        pytest.approx({"All": 1, "main": 1, "solve": 2 / 3, "react": 1 / 3}, abs=0.01),
        pytest.approx({"All": 1, "main": 1, "react": 1}, abs=0.01),
    ]
    (react,) = (row for row in product.report(slow_rank)["code"] if row["function"] == "react")
    focus(browser, ".boxes")
    press(browser, Keys.DOWN, Keys.DOWN, Keys.RIGHT, Keys.ENTER)
    name, total, _, caused = readout(browser, "flame-graph")
    assert name == "react"
    assert shows(total.removesuffix(" in total (33 %)"), react["total_s"])
    assert shows(caused.removeprefix("causes ").removesuffix(" of waiting"), react["caused_wait_s"])
    assert "solve" not in browser.text(".boxes")
    press(browser, Keys.ESCAPE)
    browser.find("input").send_keys("SOL")
    browser.settle()
    assert browser.texts(".box.found") == ["solve"]
    assert "Found 1.60 s (67 %)" in browser.text("#flame-graph")
    browser.check()


def test_the_overview_zooms_by_key_pointer_and_finding(browser, page, slow_rank):
    browser.open(page(slow_rank))
    whole = "all these ranks, 0.00 s to 1.60 s"
    assert overview(browser)[0] == whole
    focus(browser, "#ranks-over-time .area")
    press(browser, "+", "+", "+", "+", Keys.LEFT * 6, Keys.DOWN)
    assert overview(browser) == (
        "rank 0, 600 ms to 700 ms",
        {"computing": "0 %", "waiting": "100 %", "transfer": "0 %"},
    )
    pixels = (
        "const canvas = document.querySelector('canvas'), {width, height} = canvas;"
        "const copy = new OffscreenCanvas(width, height);"
        "const context = copy.getContext('2d', {willReadFrequently: true});"
        "context.drawImage(canvas, 0, 0);"
        "return [1, 3, 5, 7].map(y => context.getImageData(width / 2, y * height / 8, 1, 1))"
        ".map(pixel => pixel.data.join())"
    )
    orange, grey = "232,113,31,255", "201,213,224,255"
    assert browser.run(pixels) == [orange, orange, grey, orange]
    browser.run("document.querySelector('.theme').click()")
    browser.settle()
    assert browser.run(pixels)[0] == "245,130,42,255"
    press(browser, "0")
    assert overview(browser)[0] == whole

    area = browser.find("#ranks-over-time .area")
    drag = browser.actions().move_to_element(area).click_and_hold()
    drag.move_by_offset(area.size["width"] // 4, 0).release().move_by_offset(0, -150).perform()
    browser.settle()
    assert re.fullmatch(r"all these ranks, 0\.(79|80)\d s to 1\.(19|20)\d s", overview(browser)[0])

    browser.run("document.querySelector('article button').click()")
    browser.settle()
    assert overview(browser)[0].startswith("rank 2, ")
    assert browser.find("#ranks-over-time .marker").is_displayed()
    browser.check()


@pytest.mark.parametrize("options", [["--from", "450ms", "--to", "1"], ["--ranks", "1-2"]])
def test_a_selection_limits_every_part(product, browser, page, slow_rank, options):
    browser.open(page(slow_rank, *options), PHONE)
    check_figures(browser, product.report(slow_rank, *options, preempted=True))
    assert "Only" in browser.texts("dt")


def test_a_dark_phone_prints_on_light_paper(browser, page, slow_rank, tmp_path):
    browser.open(page(slow_rank, "--predict", "--all"), PHONE, dark=True)
    background = "return getComputedStyle(document.body).backgroundColor"
    assert browser.run(background) == "rgb(24, 27, 33)"
    assert "Gain" in browser.texts("article dt")
    browser.print_to(tmp_path / "page.pdf")
    browser.check()
    assert browser.run(background) == "rgb(24, 27, 33)"
    text = run(["pdftotext", "-layout", tmp_path / "page.pdf", "-"]).stdout
    for words in ("Rank 2 makes the others wait", "By caused waiting", "15.6 KiB", "The run"):
        assert words in text
    assert "Drag to zoom" not in text
    run(["pdftoppm", "-gray", "-r", "10", "-singlefile", tmp_path / "page.pdf", tmp_path / "first"])
    shades = (tmp_path / "first.pgm").read_bytes()
    assert sum(shades) / len(shades) > 200


def test_source_code_goes_in_only_when_asked(browser, page, slow_rank):
    assert "secret_" not in page(slow_rank, "--all").read_text()
    path = page(slow_rank, "--source")
    assert set(re.findall(r"secret_(\d+)", path.read_text())) == {str(n) for n in range(7, 14)}
    assert browser.open(path).texts("article mark")[0] == "        secret_10(a < b);\n"


def test_names_stay_text(product, browser, page, tmp_path):
    names = [
        "</script>",
        "<!--<script>",
        "<img src=x onerror=console.error(1)>",
        "'\"&amp;{}\\",
        "größe 大",
    ]

    def script(*ranks):
        for number, rank in enumerate(ranks):
            for index, name in enumerate(names):
                begin = 100 * MS * index
                end = begin + (90 if number else 30) * MS
                with rank.inside(name, begin, begin + 100 * MS):
                    rank.barrier(end, begin + 100 * MS, line=(name + ".c", 1))
            rank.finalize(100 * MS * len(names))

    trace = paper.write(tmp_path / "<b>'run", 2, script)
    browser.open(page(trace, "--all", "--source"))
    assert {row["region"] for row in browser.table("regions-of-the-program")} == set(names)
    assert set(browser.texts(".box")) == {"All", *names}
    assert "<b>'run" in browser.text("#the-run")
    assert not browser.texts("img")
    assert any(name in browser.text("article") for name in names)
    browser.open(page(trace, "--region", "</script>"))
    assert "region </script>" in browser.text("#top")
    check_figures(browser, product.report(trace, "--region", "</script>", preempted=True))


def test_a_large_trace_with_huge_names_fits_and_says_what_is_merged(browser, page, tmp_path):
    size, peers, functions = 260, 20, 6

    def script(*ranks):
        for number, rank in enumerate(ranks):
            for index in range(functions):
                rank.work(f"{number}.{index}" + "<" * 1000, 10 * index, 10 * index + 1 + index)
            for step in range(peers):
                distance, begin = 1 + 13 * step, 100 + 10 * step
                line = ("&" * 500 + ".c", 1 + (number + step) % 250)
                rank.send(begin, begin + 1, (number + distance) % size, line=line)
                rank.recv(begin + 1 + number % 3, begin + 5, (number - distance) % size, line=line)
            rank.finalize(400 + number)

    trace = paper.write(tmp_path / "run", size, script)
    page(trace)
    text = browser.open(page(trace, "--all")).text()
    assert "a row is the mean of up to 3 ranks" in text
    assert re.search(r"[\d,]+ call paths of .* or less are left out", text)
    assert "each of the 5,200 pairs" in text
    assert "more left out" in text
    assert len(browser.texts(".area")) == 2
    assert browser.texts("h2")[-1] == "The run"
    cells = json.loads(browser.texts("#message-matrix script")[0])["cells"]
    assert sum(count for _, count, _ in cells) == size * peers


def test_a_classic_trace_of_very_many_ranks(browser, page, tmp_path):
    """Each rank spends the second quarter of a second in the interval of event 1."""
    events = ((1, 0), (10, 0.25), (11, 0.5), (2, 1))
    records = (struct.pack(">HBBid", r, n, 0, 0, t) for r in range(20_000) for n, t in events)
    (tmp_path / "trace.log").write_bytes(b"".join(records))
    browser.open(page(tmp_path / "trace.log", "--all"))
    assert "a row is the mean of up to 157 ranks" in browser.text()
    assert overview(browser)[1] == {"event 1": "25 %", "blank": "75 %"}
    assert not browser.tiles()


def test_a_summary_leaves_waiting_unknown(product, browser, page, tmp_path):
    with tarfile.open(SOURCE / "tests/summary/version1/run.tar.xz") as archive:
        archive.extractall(tmp_path)
    trace = next(tmp_path.rglob("raw")).parent
    browser.open(page(trace))
    check_figures(browser, product.report(trace, preempted=True))
    assert "in MPI" in overview(browser)[1]
    assert "waiting" not in overview(browser)[1]
    assert "By caused waiting" not in browser.text()


def test_a_killed_job_says_where_its_ranks_were(browser, page, tmp_path):
    killed = shutil.copytree(SOURCE / "tests/convert/version3/killed", tmp_path / "killed")
    browser.open(page(killed), PHONE)
    assert "did not finish" in browser.text("h1")
    assert "rank 1" in browser.text("#where-the-ranks-were-at-the-end")
    assert "in a call that never returned" in browser.texts("#ranks-over-time script")[0]


@pytest.mark.parametrize("name", ["tracer-stencil4d-32", "pipit-ping-pong", "sst-ember"])
def test_other_tools_traces(product, browser, page, samples, name):
    trace = samples / name / "traces.otf2"
    browser.open(page(trace))
    check_figures(browser, product.report(trace, preempted=True))


def test_mpi_writes_the_same_page(product, page, slow_rank, tmp_path):
    command = [product.tlog, "report", "--mpi", "--no-cache", "-o", tmp_path / "3.html", slow_rank]
    product.mpiexec(3, command, traced=False)
    assert (tmp_path / "3.html").read_text() == page(slow_rank, "--no-cache").read_text()


def test_the_options_choose_the_form(product, slow_rank, tmp_path):
    def report(*options):
        return run([product.tlog, "report", *options, slow_rank], check=False, cwd=tmp_path)

    html = report("--html").stdout
    assert html.startswith("<!DOCTYPE html>")
    for options in (["-o", "a.HTM"], ["--html", "-o", "b.txt"]):
        report(*options)
        assert (tmp_path / options[-1]).read_text() == html
    report("--json", "-o", "c.html")
    assert json.loads((tmp_path / "c.html").read_text())["schema"] == 1
    report("-o", "html")
    assert (tmp_path / "html").read_text() == report().stdout
    for options, complaint in (
        (["--html", "--json"], "either --json or --html"),
        (["--html", "--csv", "ranks"], "either --csv or --html"),
        (["--source"], "--source needs --html"),
    ):
        done = report(*options)
        assert (done.returncode, complaint in done.stderr) == (2, True)


def test_the_browser_would_notice_an_error_or_a_request(browser, tmp_path):
    for markup, problem in (
        ("<script>missing()</script>", "missing is not defined"),
        ("<link rel=icon href=data:,><img src=other.svg>", "request for .*other.svg"),
        ("<div style='width: 2000px'>wide</div>", "wider than the window"),
    ):
        (tmp_path / "faulty.html").write_text(markup)
        with pytest.raises(AssertionError, match=problem):
            browser.open(tmp_path / "faulty.html")
