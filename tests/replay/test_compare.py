"""tlog compare, on runs from paper. Times are microseconds."""

import json

import pytest


@pytest.fixture
def compare(tlog, written):
    return lambda a, b: json.loads(tlog("compare", "--json", written(a), written(b)).stdout)


def steps(lines, slow=100, file="app.c"):
    """A barrier at each line, after 20 of computing. Rank 1 computes SLOW before the last."""

    def script(a, b):
        now = 0
        for line in lines:
            last = now + (slow if line == lines[-1] else 20)
            a.barrier(now + 20, last + 5, (file, line))
            b.barrier(last, last + 5, (file, line))
            now = last + 5
        a.finalize(now)
        b.finalize(now)

    return script


def pairs_of(result):
    return {(row["a_site"], row["b_site"]) for row in result["sites"] if "Barr" in row["function"]}


def test_changes_by_rank_and_site(compare):
    result = compare(steps([10, 12]), steps([10, 12], slow=40))
    assert result["runtime_change_s"] == pytest.approx(-60e-6)
    assert result["runtime_change"] == pytest.approx(-60 / 130)
    changes = [row[key] for row in result["ranks"] for key in ("compute_change_s", "wait_change_s")]
    assert changes == pytest.approx([0, -60e-6, -60e-6, 0])
    top = result["sites"][0]
    assert top["a_site"] == "app.c:12"
    assert [top[f"{name}_change_s"] for name in ("compute", "wait", "transfer")] == pytest.approx(
        [-30e-6, -30e-6, 0]
    )
    assert result["verdicts"] == []


def test_a_line_that_moved_onto_another(compare):
    result = compare(steps([10, 12]), steps([12, 14]))
    assert pairs_of(result) == {("app.c:10", "app.c:12"), ("app.c:12", "app.c:14")}
    assert all(row["wait_change_s"] == 0 for row in result["sites"])


def test_a_renamed_file_and_an_added_call(compare):
    assert pairs_of(compare(steps([10]), steps([3], file="new.c"))) == {("app.c:10", "new.c:3")}
    added = compare(steps([10, 12]), steps([10, 11, 12]))
    assert pairs_of(added) == {("app.c:10",) * 2, (None, "app.c:11"), ("app.c:12",) * 2}


def blocking(a, b):
    a.send(1000, 1200, 1, 10**5).finalize(1200)
    b.recv(1000, 1200, 0, 10**5).finalize(1200)


def overlapped(computing):
    def script(a, b):
        a.isend(0, 1, 1, 10**5).wait(1 + computing, 10 + computing).finalize(10 + computing)
        b.irecv(0, 1, 0, 10**5).wait(1 + computing, 10 + computing).finalize(10 + computing)

    return script


@pytest.mark.parametrize(
    ("computing", "kind"),
    [(1300, "overlap_cost_more"), (1185, "overlap_gained_nothing"), (1000, "overlap_waits_less")],
)
def test_what_an_overlap_cost(compare, computing, kind):
    result = compare(blocking, overlapped(computing))
    assert [verdict["kind"] for verdict in result["verdicts"]] == [kind]
    assert result["mean"]["transfer_change_s"] == pytest.approx(-190e-6)
    assert result["mean"]["b_hidden_s"] is None


@pytest.mark.parametrize(("limit", "status"), [("19.9", 3), ("20", 0), ("50%", 0), ("some", 2)])
def test_fail_above(tlog, written, limit, status):
    a, b = written(steps([1], slow=95)), written(steps([1], slow=115))
    assert tlog("compare", "--fail-above", limit, a, b, check=False).returncode == status
    assert tlog("compare", "--fail-above", "0", b, a, check=False).returncode == 0


def test_a_damaged_run_does_not_pass(tlog, written):
    a, b = written(steps([1, 2])), written(steps([1, 2]))
    (b.parent / "traces" / "1.evt").unlink()
    done = tlog("compare", "--fail-above", "50", a, b, check=False)
    assert done.returncode == 1
    assert "B is incomplete" in done.stdout
    assert done.stdout.startswith("B takes at least")


def test_other_rank_counts(tlog, written):
    a, b = written(steps([1])), written(lambda rank: rank.finalize(10), 1)
    result = json.loads(tlog("compare", "--json", a, b).stdout)
    assert result["ranks"][1]["compute_change_s"] is None
    assert "A has 2 ranks and B has 1" in tlog("compare", a, b).stdout
