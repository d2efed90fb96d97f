"""Calls are shown at the user's own line, whatever lies between it and MPI."""

import csv
import json
from types import SimpleNamespace

import pytest
from convert.archives import printed
from support import TESTS, mpi_tool, run

HERE = TESTS / "names"


def site(name, file="app.c"):
    lines = (HERE / file).read_text().splitlines()
    (number,) = (n for n, line in enumerate(lines, 1) if f"/* site: {name} */" in line)
    return f"{file}:{number}"


def build(folder, library_flag="-s", source=HERE / "app.c"):
    folder.mkdir(exist_ok=True)
    mpicc = mpi_tool("mpicc")
    library = folder / "libsolver.so"
    run([mpicc, "-O0", library_flag, "-shared", "-fPIC", HERE / "solver.c", "-o", library])
    run([mpicc, "-O0", "-g", source, library, "-o", folder / "app"])
    return folder / "app"


def rows_of(report, table, function):
    return [row for row in report[table] if row["function"] == function]


def section(text, heading):
    return text.split(f"\n{heading}")[1].split("\n\n")[0]


@pytest.fixture(scope="module")
def app(product, tmp_path_factory):
    folder = tmp_path_factory.mktemp("own")
    program = build(folder)
    trace = folder / "run"
    product.trace(trace, 2, [program])
    return SimpleNamespace(
        program=program,
        trace=trace,
        report=product.report(trace),
        text=lambda *options: run([product.tlog, "report", *options, trace]).stdout,
    )


def test_a_call_through_a_library_leads_with_the_own_line(app):
    rows = rows_of(app.report, "call_paths", "MPI_Allreduce")
    assert sorted(row["calls"] for row in rows) == [20, 60]
    way = f"{site('solve')} › solver_solve › … › solver_norm"
    assert sorted(row["label"] for row in rows) == [f"{way} #1", f"{way} #2"]
    for row in rows:
        assert row["own_site"] == site("solve")
        assert row["site"].startswith("solver_norm+0x")
        assert f"main {site('solve')} › solver_solve+0x" in row["path"]
    assert way in section(app.text(), "Call sites")


def test_the_finding_has_both_sites(app):
    (finding,) = (row for row in app.report["findings"] if row["kind"] == "slow_rank")
    assert finding["own_site"] == site("solve")
    assert finding["site"].startswith("solver_norm+0x")
    assert f"{site('solve')} › solver_solve" in " ".join([finding["text"], *finding["evidence"]])


def test_a_helper_is_told_apart_by_its_callers(app):
    rows = rows_of(app.report, "call_paths", "MPI_Barrier")
    assert {row["label"]: row["calls"] for row in rows} == {
        f"{site('helper')} (from {site('often')})": 20,
        f"{site('helper')} (from {site('once')})": 2,
    }


def test_no_two_rows_look_alike(app):
    labels = [(row["function"], row["label"]) for row in app.report["call_paths"]]
    assert len(rows_of(app.report, "call_paths", "MPI_Bcast")) == 8
    assert len(set(labels)) == len(labels)


def test_a_branching_recursion_is_one_row(product, app, tmp_path):
    product.trace(tmp_path / "run", 1, [app.program, "branch"])
    report = product.report(tmp_path / "run")
    (row,) = rows_of(report, "call_paths", "MPI_Scan")
    assert (row["label"], row["calls"]) == (f"{site('leaf')} (recursive)", 2**8)
    assert [row["calls"] for row in rows_of(report, "call_paths", "MPI_Bcast")] == [1] * 8
    assert len(rows_of(report, "call_paths", "MPI_Finalize")) == 1


def test_sites_add_up_the_paths_of_one_caller(product, app, tmp_path):
    product.trace(tmp_path / "run", 2, [app.program], settings={"TLOG_CALL_PATH": 0})
    plain = product.report(tmp_path / "run")

    def rows(report):
        return sorted(
            (r["function"], r["site"], r["calls"], r["call_path"]) for r in report["sites"]
        )

    assert rows(app.report) == rows(plain)
    (row,) = rows_of(app.report, "sites", "MPI_Allreduce")
    paths = rows_of(app.report, "call_paths", "MPI_Allreduce")
    assert row["wait_s"] == pytest.approx(sum(path["wait_s"] for path in paths))
    assert row["own_site"] == site("solve")
    causes = [
        (c["rank"], c["kind"], c["after_function"], c["after_site"], c["function"], c["site"])
        for c in app.report["causes"]
    ]
    assert len(set(causes)) == len(causes)
    assert rows_of(plain, "call_paths", "MPI_Allreduce")[0]["no_line"] == "stripped"


def test_the_call_tree_nests_callees_under_their_callers(app):
    rows = section(app.text("--all"), "Call tree").splitlines()[2:]
    assert rows[0].endswith(
        f"80  main {site('solve')} › solver_solve › solver_norm › MPI_Allreduce"
    )
    start = next(n for n, row in enumerate(rows) if " 16  main" in row)
    assert rows[start + 1].index("descend") == rows[start].index("main") + 2


def test_the_tracer_counts_its_calls_and_their_cost(app):
    tracer, ranks = app.report["tracer"], app.report["ranks"]
    assert all(0 < rank["overhead_s"] < rank["total_s"] for rank in ranks)
    assert tracer["overhead_s"] == pytest.approx(sum(rank["overhead_s"] for rank in ranks))
    # Each rank makes 40 reductions by 2 paths, 11 barriers by 2, and 8 broadcasts by 8.
    assert tracer["calls"] - tracer["first_calls"] == 2 * (38 + 9)
    assert tracer["fast_path_share"] == 1 - tracer["slow_calls"] / (2 * (38 + 9))


def test_the_user_chooses_their_code(product, app):
    report = product.report(app.trace, "--not-own", "meet", "--own", "libsolver")
    assert {row["own_site"] for row in rows_of(report, "call_paths", "MPI_Barrier")} == {
        site("often"),
        site("once"),
    }
    for row in rows_of(report, "call_paths", "MPI_Allreduce"):
        assert (row["own_site"], row["no_line"]) == (row["site"], "stripped")
    assert "Sites in libsolver.so have no line: it is stripped" in app.text("--own", "libsolver")
    assert any(
        "matches --own 'nil'" in w for w in product.report(app.trace, "--own", "nil")["warnings"]
    )
    assert run([product.tlog, "report", "--own", ",", app.trace], check=False).returncode == 2


def test_a_library_that_the_user_built_is_their_own(product, tmp_path):
    product.trace(tmp_path / "run", 1, [build(tmp_path, "-g")])
    rows = rows_of(product.report(tmp_path / "run"), "call_paths", "MPI_Allreduce")
    assert {row["own_site"] for row in rows} == {site("norm", "solver.c")}


def test_a_hang_report_leads_with_the_own_line(product, app, tmp_path):
    product.trace(tmp_path / "run", 2, [app.program, "abort"], check=False)
    report = product.report(tmp_path / "run")
    assert report["positions"][0]["own_site"] == site("stuck")
    text = " ".join(run([product.tlog, "report", tmp_path / "run"]).stdout.split())
    assert f"MPI_Allreduce at {site('stuck')} › solver_solve" in text


def test_a_comparison_pairs_paths_whose_lines_have_moved(product, app, tmp_path):
    (tmp_path / "app.c").write_text("\n" * 100 + (HERE / "app.c").read_text())
    moved = build(tmp_path, source=tmp_path / "app.c")
    product.trace(tmp_path / "run", 2, [moved])
    compare = [product.tlog, "compare", app.trace, tmp_path / "run"]
    paths = json.loads(run([*compare, "--json"]).stdout)["call_paths"]
    assert len(paths) == len(app.report["call_paths"])
    for row in paths:
        lines = [int(row[side].split(":")[1]) for side in ("a_own_site", "b_own_site")]
        assert (lines[1] - lines[0], row["a_calls"]) == (100, row["b_calls"])
    line = int(site("solve").split(":")[1])
    assert f"app.c:{line} > {line + 100} › solver_solve" in run([*compare, "--all"]).stdout


def test_exports_and_replays_keep_the_own_line(product, app, tmp_path):
    run([product.tlog, "export", "-o", tmp_path / "out.json", app.trace])
    events = json.loads((tmp_path / "out.json").read_text())["traceEvents"]
    assert {e["args"]["own_site"] for e in events if e.get("name") == "MPI_Allreduce"} == {
        site("solve")
    }
    table = run([product.tlog, "report", "--csv", "call_paths", app.trace]).stdout
    labels = sorted(row["label"] for row in csv.DictReader(table.splitlines()))
    assert labels == sorted(row["label"] for row in app.report["call_paths"])

    run([product.tlog, "replay", "--balance", "--otf2", tmp_path / "even", app.trace])
    printed(tmp_path / "even", "-G")
    assert sorted(row["label"] for row in product.report(tmp_path / "even")["call_paths"]) == labels
    replayed = run([product.tlog, "replay", "--overlap", site("solve"), app.trace])
    assert f"the call at {site('solve')}" in " ".join(replayed.stdout.split())
