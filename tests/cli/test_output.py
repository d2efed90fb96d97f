"""The report's forms and limits, dump and export."""

import csv
import io
import json
import os
import re
import shutil
import unicodedata

import pytest
from support import SOURCE

FIELDS = {
    "ranks": "rank compute_s mpi_s wait_s caused_wait_s hidden_s hidden_by_threads_s",
    "functions": "name calls time_s wait_s",
    "overlap": "function site count window_s inside_s exposed_s reference_s reference_source "
    "hidden_s hidden_max_s hidden_fraction",
    "findings": "kind rank site cost_s text",
    "open_calls": "rank function site peer tag",
}
ODD_NAMES = [
    'say "hi", \\ {0} %s',
    "=1+1",
    " @SUM(A1)",
    "two\nlines\ttab",
    "\x1b]0;title\x07\x1b[31mred\u009b\u202e",
    os.fsdecode(b"bad \xff\xc0\x80 bytes"),
    "計算" * 40,
]


def by_name(report):
    return {row["name"]: row for row in report["functions"]}


def csv_rows(done):
    return list(csv.reader(io.StringIO(done.stdout)))


def assert_harmless(text):
    assert not [c for c in text if c != "\n" and unicodedata.category(c) in ("Cc", "Cf")]


def widest_line(text):
    def width(line):
        return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in line)

    return max(map(width, text.splitlines()))


@pytest.fixture(scope="module")
def odd_names(product, tmp_path_factory):
    folder = tmp_path_factory.mktemp("names") / "trace"
    program = product.build("tests/cli/names.c", link_tlog=True)
    product.trace(folder, 1, [program, *ODD_NAMES], traced=False)
    return folder


def test_the_json_has_the_promised_fields_and_true_counts(planted, site):
    report = planted("blocking").report
    assert (report["schema"], report["complete"], report["warnings"]) == (1, True, [])
    assert (report["messages"]["matched"], report["messages"]["unmatched"]) == (8, 0)
    efficiency = report["efficiency"]
    product = efficiency["load_balance"] * efficiency["communication"]
    assert efficiency["parallel"] == pytest.approx(product)
    assert [(r["rank"], r["bytes_sent"], r["bytes_received"]) for r in report["ranks"]] == [
        (0, 0, 64),
        (1, 64, 0),
    ]
    (send,) = (row for row in report["sites"] if row["function"] == "MPI_Send")
    assert (send["site"], send["calls"], send["bytes"]) == (site("planted.c", "blocking"), 8, 64)
    assert [(r["from"], r["to"], r["messages"]) for r in report["matrix"]] == [(1, 0, 8)]


def test_csv_and_json_agree_and_the_manual_has_every_field(planted, product, tlog):
    run = planted("unhidden")
    report = product.report(run.folder, preempted=True)
    manual = (SOURCE / "docs/json.md").read_text()
    tables = {name for name, rows in report.items() if isinstance(rows, list)}
    assert tables > set(FIELDS)
    for table in tables - {"warnings", "overlap_notes"}:
        header, *rows = csv_rows(tlog("report", "--csv", table, run.folder))
        promised = FIELDS.get(table, "").split()
        assert header[: len(promised)] == promised
        assert [field for field in [table, *header] if f"`{field}`" not in manual] == []
        for row, record in zip(rows, report[table], strict=True):
            assert header == list(record)
            for cell, value in zip(row, record.values(), strict=True):
                if isinstance(value, bool):
                    assert cell == str(value).lower()
                elif isinstance(value, int | float):
                    assert float(cell) == pytest.approx(value)
                elif not isinstance(value, list):
                    assert cell == (value or "")


def test_the_first_screen_names_the_rank_the_line_and_the_seconds(planted, tlog, site):
    run = planted("collective", 4)
    screen = " ".join(tlog("report", run.folder).stdout.splitlines()[:12])
    assert "Rank 3 makes the others wait" in screen
    assert site("planted.c", "collective") in screen
    number, unit = re.search(r"([\d.]+) (m?s) of\s+waiting", screen).groups()
    shown_s = float(number) * {"s": 1, "ms": 1e-3}[unit]
    assert 0.94 * run.truth - run.without_core_s < shown_s < 1.06 * run.truth


@pytest.mark.parametrize("mode", ["stalled", "unhidden", "polling", "one_sided_and_io"])
def test_the_text_fits_100_columns(planted, tlog, mode):
    assert widest_line(tlog("report", planted(mode).folder).stdout) <= 100
    # With --all a row is never broken, and a sample may fall into a function of any name.
    sections = tlog("report", "--all", planted(mode).folder).stdout.split("\n\n")
    assert max(widest_line(text) for text in sections if not text.startswith("Code")) <= 100


def test_single_threaded_ranks_get_no_word_on_threads(planted, tlog):
    text = tlog("report", planted("collective").folder).stdout
    assert "MPI functions (summed over the ranks)" in text
    assert "over threads" not in text
    assert "Idle threads" not in text


def test_many_ranks_stay_short_and_keep_the_culprit(planted, tlog):
    folder = planted("collective", 16).folder
    short, whole = tlog("report", folder).stdout, tlog("report", "--all", folder).stdout
    rank_row = re.compile(r"^ +(\d+) .*#", re.MULTILINE)
    assert "15" in rank_row.findall(short)
    assert len(rank_row.findall(short)) <= 9
    assert len(rank_row.findall(whole)) == 16


def test_two_halves_of_the_time_add_up(planted, product):
    run = planted("blocking")
    middle = (run.report["selection"]["from_s"] + run.report["selection"]["to_s"]) / 2
    first = product.report(run.folder, "--to", f"{middle:.9f}")
    second = product.report(run.folder, "--from", f"{middle * 1000:.6f}ms")
    assert first["runtime_s"] == pytest.approx(run.report["runtime_s"] / 2)
    halves = first["ranks"][0]["wait_s"] + second["ranks"][0]["wait_s"]
    assert halves == pytest.approx(run.report["ranks"][0]["wait_s"])
    assert by_name(first)["MPI_Send"]["calls"] + by_name(second)["MPI_Send"]["calls"] == 8


def test_the_longest_start_and_end_are_no_shorter_than_their_mean(planted, product):
    rows = by_name(product.report(planted("collective", 4).folder))
    for name in ("MPI_Init", "MPI_Finalize"):
        assert rows[name]["longest_s"] >= rows[name]["time_s"] / 4 > 0


def test_a_limit_to_ranks_still_names_a_culprit_outside_it(planted, product):
    report = product.report(
        planted("collective", 4).folder, "--ranks", "2, 0 - 0", "--from", "0 µs", "--to", "1 h"
    )
    assert [row["rank"] for row in report["ranks"]] == [0, 2]
    assert by_name(report)["MPI_Allreduce"]["calls"] == 16
    assert report["findings"][0]["rank"] == 3


@pytest.mark.parametrize(
    ("limit", "words"),
    [("--ranks=2", "no rank 2"), ("--region=x", "no region 'x'"), ("--from=999", "after the end")],
)
def test_a_limit_outside_the_trace_is_a_wrong_call(planted, tlog, limit, words):
    done = tlog("report", limit, planted("blocking").folder, check=False)
    assert done.returncode == 2
    assert words in done.stderr


def test_one_sided_and_io_bytes_are_reported(planted, tlog):
    run = planted("one_sided_and_io")
    assert run.report["one_sided"] == [{"from": 1, "to": 0, "transfers": 1, "bytes": 3000}]
    assert [(r["bytes_read"], r["bytes_written"]) for r in run.report["ranks"]] == [
        (1024, 4096)
    ] * 2
    text = tlog("report", run.folder).stdout
    assert "2.93 KiB moved" in text
    assert "2.00 KiB read, 8.00 KiB written" in text


@pytest.mark.parametrize("command", ["report", "dump", "export"])
def test_a_full_disk_is_an_error(planted, tlog, command):
    done = tlog(command, "-o", "/dev/full", planted("blocking").folder, check=False)
    assert done.returncode == 1
    assert "No space left" in done.stderr


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def own_run(planted, tmp_path):
    return shutil.copytree(planted("blocking").folder, tmp_path / "run")


@pytest.mark.parametrize(
    "words",
    [
        "report run -o",
        "dump run/traces.otf2 -o",
        "export run/ -o",
        "replay run -o",
        "replay run --network mesh --svg",
        "compare run other -o",
        "compare other run -o",
        "bench overlap --from run -o",
        "bench overlap --from run --svg",
    ],
)
def test_no_command_overwrites_its_trace(tlog, own_run, tmp_path, words):
    shutil.copytree(own_run, tmp_path / "other")
    (own_run / "raw").mkdir(exist_ok=True)
    (own_run / "raw/0-0.log").write_text("events")
    (own_run / "references.bin").touch()
    (tmp_path / "link").symlink_to("run/traces/1.evt")
    before = contents(tmp_path)
    names = ["traces.otf2", "traces.def", "traces/0.evt", "references.bin", "raw/0-0.log"]
    for target in ["link", *(own_run / name for name in names)]:
        done = tlog(*words.split(), target, cwd=tmp_path, check=False)
        assert (done.returncode, f"not overwrite {target}" in done.stderr) == (2, True), done.stderr
    assert contents(tmp_path) == before


def test_a_classic_log_and_a_network_file_are_not_overwritten(tlog, samples, own_run, tmp_path):
    log = shutil.copy(samples / "classic/trace.log", tmp_path / "t.log")
    network = shutil.copy(SOURCE / "tests/probes/network-v1.json", tmp_path)
    before = contents(tmp_path)
    for words in (
        ["export", "-o", log, log],
        ["report", "--network", network, "-o", network, own_run],
    ):
        assert "not overwrite" in tlog(*words, check=False).stderr
    assert contents(tmp_path) == before


def test_another_file_in_the_run_s_folder_is_overwritten(tlog, own_run):
    (own_run / "report.txt").write_text("old")
    tlog("report", "-o", own_run / "report.txt", own_run)
    assert (own_run / "report.txt").read_text() == tlog("report", own_run).stdout


@pytest.mark.parametrize("name", ["work", "event 9"])
def test_only_regions_that_occur_are_offered(tlog, samples, name):
    done = tlog("report", "--region", name, samples / "classic/trace.log", check=False)
    assert done.returncode == 2
    assert "it has 'event 1', 'event 2' (a trace.log keeps no names)" in done.stderr


def test_dump_lists_each_message(planted, tlog, site):
    folder = planted("blocking").folder
    lines = tlog("dump", "--json", "--ranks", 1, folder).stdout.splitlines()
    events = [json.loads(line) for line in lines]
    assert {event["rank"] for event in events} == {1}
    assert [(e["peer"], e["bytes"]) for e in events if e["event"] == "send"] == [(0, 8)] * 8
    assert tlog("dump", folder).stdout.count(f"MPI_Send site={site('planted.c', 'blocking')}") == 8


def test_export_has_calls_waits_and_flows_that_nest(planted, tlog):
    run = planted("nonblocking")
    events = json.loads(tlog("export", run.folder).stdout)["traceEvents"]
    slices = [event for event in events if event["ph"] == "X"]
    waiting_us = sum(event["dur"] for event in slices if event["cat"] == "wait")
    assert waiting_us / 1e6 == pytest.approx(sum(rank["wait_s"] for rank in run.report["ranks"]))

    def slice_around(flow):
        calls = (e for e in slices if e["cat"] == "mpi" and e["tid"] == flow["tid"])
        return next(e["name"] for e in calls if e["ts"] <= flow["ts"] < e["ts"] + e["dur"])

    sends = {event["bind_id"]: slice_around(event) for event in slices if "flow_out" in event}
    receives = {event["bind_id"]: slice_around(event) for event in slices if "flow_in" in event}
    assert [(name, receives[flow]) for flow, name in sends.items()] == [
        ("MPI_Isend", "MPI_Wait")
    ] * 8
    assert all("local" in event["id2"] for event in events if event["ph"] in "be")
    assert [sum(event["ph"] == phase for event in events) for phase in "be"] == [16, 16]


def test_odd_names_survive_in_json(odd_names, product, tlog):
    expected = {os.fsencode(name).decode(errors="replace") for name in ODD_NAMES}
    assert {row["name"] for row in product.report(odd_names)["regions"]} == expected
    exported = json.loads(tlog("export", odd_names).stdout)["traceEvents"]
    assert {event["name"] for event in exported if event["ph"] == "i"} >= expected
    dumped = map(json.loads, tlog("dump", "--json", odd_names).stdout.splitlines())
    assert {event["name"] for event in dumped if event["event"] == "mark"} >= expected


def test_odd_names_cannot_act_on_a_terminal(odd_names, tlog):
    text = (
        tlog("report", "--region", ODD_NAMES[4], odd_names).stdout
        + tlog("report", odd_names).stdout
    )
    assert "\\x1b[31mred" in text
    assert widest_line(text) <= 100
    error = tlog("report", "--region", "none", odd_names, check=False).stderr
    for output in (text, error, tlog("dump", odd_names).stdout):
        assert_harmless(output)


def test_odd_names_are_no_formulas_in_csv(odd_names, tlog):
    done = tlog("report", "--csv", "regions", odd_names)
    assert_harmless(done.stdout)
    names = [row[0] for row in csv_rows(done)[1:]]
    assert len(names) == len(ODD_NAMES)
    assert {ODD_NAMES[0], "'=1+1", "' @SUM(A1)"} < set(names)
