"""Real runs in which the function to change, and the time without a core, are known."""

import csv
import functools
import io
import json
import re
from types import SimpleNamespace

import pytest


@pytest.fixture(scope="module")
def traced(product, tmp_path_factory):
    @functools.cache
    def trace(mode, **settings):
        folder = tmp_path_factory.mktemp(mode) / "trace"
        command = [product.build("tests/cli/code.c", link_tlog=True), mode]
        done = product.trace(folder, 2, command, settings=settings)
        report = product.report(folder, preempted=True)
        return SimpleNamespace(
            folder=folder,
            report=report,
            lost_s=[float(line.split()[1]) for line in sorted(done.stdout.splitlines())],
            code={row["function"]: row for row in report["code"]},
            findings={row["kind"]: row for row in reversed(report["findings"])},
        )

    return trace


def test_the_lesser_uneven_function_is_named_with_its_line(traced, site):
    finding = traced("uneven").findings["slow_rank"]
    assert (finding["rank"], finding["code"]) == (1, "chemistry")
    assert finding["code_site"] == site("code.c", "chemistry")
    assert f"more in `chemistry` ({finding['code_site']})" in finding["text"]
    assert site("code.c", "barrier") in finding["text"]


def test_the_profile_has_the_planted_times(traced):
    code = traced("uneven").code
    assert code["diffuse"]["total_s"] == pytest.approx(1.06, abs=0.15)
    assert code["chemistry"]["total_s"] == pytest.approx(0.44, abs=0.15)
    assert code["main"]["total_s"] == pytest.approx(1.5, abs=0.15)
    assert code["spin"]["self_s"] > 1
    assert (code["spin"]["module"], code["spin"]["own"]) == ("code", True)
    assert max(code, key=lambda name: code[name]["caused_wait_s"]) == "chemistry"


@pytest.mark.parametrize("mode", ["uneven", "rival", "asleep"])
def test_the_causes_add_up_to_all_waiting(traced, mode):
    report = traced(mode).report
    parts = report["wait_by_cause_s"]
    assert sum(parts.values()) == pytest.approx(sum(row["wait_s"] for row in report["ranks"]))
    for table in ("code", "code_lines"):
        assert sum(row["caused_wait_s"] for row in report[table]) == pytest.approx(parts["code"])


def test_text_and_csv_show_the_code(traced, tlog):
    run = traced("uneven")
    section = tlog("report", run.folder).stdout.split("\nCode (")[1].split("\n\n")[0]
    assert "spin" in section and "chemistry" in section
    samples = int(re.search(r"from (\d+) samples", section)[1])
    # The two ranks are sampled at the same moments. No share is less certain than one of a half.
    assert (
        1
        <= int(re.search(r"may be off by (\d+) point", section)[1])
        <= 100 / (samples / 2) ** 0.5 + 1
    )
    rows = csv.DictReader(io.StringIO(tlog("report", "--csv", "code", run.folder).stdout))
    assert [row["function"] for row in rows] == [row["function"] for row in run.report["code"]]


def test_a_range_without_samples_shows_no_shares(traced, tlog):
    run = traced("uneven")
    end = run.findings["slow_rank"]["worst_to_s"]
    limits = ["--from", f"{end - 2e-6:.9f}", "--to", f"{end - 1e-6:.9f}"]
    assert "nan %" not in tlog("report", "--all", *limits, run.folder).stdout


def test_a_line_with_two_functions_is_listed_once(product, tlog, tmp_path):
    source = tmp_path / "twins.c"
    source.write_text(
        "#include <mpi.h>\n#include <time.h>\n"
        "#define SPIN(name, ticks) __attribute__((noinline)) void name(void)"
        " { while (clock() < ticks) for (volatile int i = 0; i < 100000; i++); }\n"
        "SPIN(first, 300000) SPIN(second, 600000)\n"
        "int main(void) { MPI_Init(0, 0); first(); second(); return MPI_Finalize(); }\n"
    )
    product.trace(tmp_path / "trace", 1, [product.build(source)])
    text = tlog("report", tmp_path / "trace").stdout
    assert text.split("Hottest lines")[1].splitlines()[0].count("twins.c:4") == 1


def test_without_samples_the_report_says_why_and_names_a_region(traced, tlog):
    run = traced("uneven", TLOG_SAMPLE="off")
    assert run.findings["slow_rank"]["code"] == "reactions"
    assert run.code["reactions"]["samples"] is None
    reason = run.report["ranks"][0]["why_no_samples"]
    assert f"There are no samples: {reason}" in " ".join(tlog("report", run.folder).stdout.split())


def test_a_rank_that_loses_its_core_is_not_told_to_move_work(traced):
    run = traced("rival")
    assert "preempted" in run.findings and "slow_rank" not in run.findings
    assert run.lost_s[1] > 0.2
    assert run.report["ranks"][1]["preempted_s"] == pytest.approx(run.lost_s[1], rel=0.15)


def test_a_comparison_warns_of_a_run_that_lacked_cores(traced, tlog):
    done = tlog("compare", "--json", traced("uneven").folder, traced("rival").folder)
    assert "B: The mean rank had no core for " in str(json.loads(done.stdout)["warnings"])


def test_a_rank_that_sleeps_is_blocked_and_no_function_is_blamed(traced):
    run = traced("asleep")
    awake, asleep = run.report["ranks"]
    # A sleep may end late, so only the program knows how long it was off its core.
    assert asleep["blocked_s"] > 0.45
    off_core_s = asleep["blocked_s"] + asleep["preempted_s"]
    assert off_core_s == pytest.approx(run.lost_s[1], rel=0.15)
    assert awake["blocked_s"] < 0.1
    assert run.findings["slow_rank"]["code"] is None
    assert "asleep" in " ".join(run.findings["slow_rank"]["evidence"])


def test_each_rank_has_its_peak_memory_and_binding(traced):
    small, large = traced("asleep").report["ranks"]
    more = large["peak_memory_bytes"] - small["peak_memory_bytes"]
    assert more == pytest.approx(64 << 20, rel=0.2)
    assert small["binding"]
