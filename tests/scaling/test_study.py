"""tlog scaling, on runs from paper. Times are microseconds."""

import csv
import json

import pytest
from replay.paper import write


def losses(result, ranks):
    """By cause and function."""
    return {
        (part["cause"], part["function"]): round(part["loss_s"] * 1e6, 3)
        for part in result["causes"]
        if part["ranks"] == ranks and abs(part["loss_s"]) > 1e-9
    }


def column(result, name):
    return [row[name] for row in result["runs"]]


def test_amdahls_law_in_any_order(amdahl, study, tlog):
    runs = [amdahl(size) for size in (4, 1, 8, 2)]
    result = study(*runs)
    assert result == study(*reversed(runs))
    assert column(result, "ranks") == [1, 2, 4, 8]
    assert column(result, "runtime_s") == pytest.approx([1000e-6, 600e-6, 400e-6, 300e-6])
    assert column(result, "speedup") == pytest.approx([1 / (0.2 + 0.8 / n) for n in (1, 2, 4, 8)])
    assert column(result, "load_balance") == pytest.approx([1, 500 / 600, 250 / 400, 125 / 300])
    assert column(result, "global_efficiency") == pytest.approx(column(result, "load_balance"))
    assert (result["cause"], result["efficient_ranks"]) == ("serial", 2)
    assert losses(result, 8) == {("serial", "setup"): 175}
    assert [row["ranks"] for row in result["forecasts"]][:1] == [16]
    for row in result["forecasts"]:
        assert row["speedup_low"] < 1 / (0.2 + 0.8 / row["ranks"]) < row["speedup_high"]
    text = " ".join(tlog("scaling", *runs).stdout.split())
    assert "Serial work costs 175 us, in setup: only rank 0 runs it." in text
    assert "up to 2 ranks (83 %), but not on 4 ranks" in text


def test_a_serial_function_is_named_from_samples(amdahl, study):
    result = study(amdahl(1, code="samples"), amdahl(4, code="samples"))
    assert losses(result, 4) == {("serial", "setup"): 150}
    assert result["causes"][0]["path"] == "main › step › setup"
    assert result["forecasts"] == []
    assert "four sizes" in result["forecast_text"]


def test_serial_work_with_no_name(amdahl, study):
    """Only its staying as the ranks grow tells it from imbalance."""
    result = study(*(amdahl(size, code=None) for size in (1, 2, 4)))
    assert losses(result, 4) == {("serial", "the code before MPI_Allreduce"): 150}


@pytest.mark.parametrize(
    ("work", "expected"),
    [
        (lambda n, r, _: {"mesh": 60, "solve": 600 / n}, {("serial", "mesh"): 90}),
        (lambda n, r, _: {"solve": 60 + 600 / n}, {("serial", "solve"): 90}),
        (lambda n, r, _: {"pack": 20 * n, "solve": 600 / n}, {("computing", "pack"): 150}),
        (lambda n, r, _: {"solve": 600 / n**0.5}, {("computing", "solve"): 300}),
        (lambda n, r, _: {"solve": 600 * (1 + (r == 0)) / (n + 1)}, {("imbalance", "solve"): 180}),
        (
            lambda n, r, step: {"solve": 600 * (1 + (r == step % n)) / (n + 1)},
            {("imbalance", "solve"): 180},
        ),
    ],
    ids=["repeated", "partly repeated", "growing", "surface", "uneven", "moving"],
)
def test_causes_in_the_computing(paper, study, work, expected):
    runs = [paper(n, lambda rank, step, n=n: work(n, rank, step)) for n in (1, 2, 4)]
    assert losses(study(*runs), 4) == expected


def test_a_growing_collective_beside_other_losses(paper, study):
    def run(size):
        def work(rank, _):
            return {"setup": 40 * (rank == 0), "pack": 5 * size, "solve": 800 / size}

        return paper(size, work, transfer=30 * size)

    result = study(run(2), run(4), run(8))
    assert losses(result, 8) == {
        ("communication", "MPI_Allreduce"): 2 * (240 - 60 / 4),
        ("computing", "pack"): 2 * (40 - 10 / 4),
        ("serial", "setup"): 2 * (40 - 40 / 4),
    }
    assert result["cause"] == "communication"
    last = result["runs"][-1]
    assert last["computation_scalability"] == pytest.approx((40 + 20 + 800) / (40 + 320 + 800))
    assert last["communication_efficiency"] == pytest.approx(180 / 420)
    assert last["global_efficiency"] == pytest.approx(860 / 8 / 420)
    (path,) = (row for row in result["call_paths"] if row["ranks"] == 8)
    assert (path["site"], path["loss_s"]) == ("app.c:7", pytest.approx(last["loss_s"]))
    assert "slower on 8 ranks than on 4" in result["limit_text"]


def test_weak_scaling(paper, study):
    def run(size):
        return paper(size, lambda r, _: {"gather": 25 * size * (r == 0), "solve": 475})

    runs = [run(1), run(4), run(8)]
    result = study("--weak", *runs)
    assert column(result, "efficiency") == pytest.approx([1, 500 / 575, 500 / 675])
    assert column(result, "speedup") == pytest.approx([1, 4 * 500 / 575, 8 * 500 / 675])
    assert losses(result, 8) == {("serial", "gather"): 350}
    assert (result["efficient_ranks"], result["warnings"]) == (4, [])
    assert "use --weak" in str(study(*runs)["warnings"])


def test_a_strong_study_that_is_called_weak(amdahl, study):
    assert "leave out --weak" in str(study("--weak", amdahl(1), amdahl(2))["warnings"])


def test_calls_that_one_rank_skips_do_not_pass_for_more_computing(tmp_path, study):
    def script(*ranks):
        work = 800 // len(ranks)
        for rank in ranks:
            if len(ranks) > 1:
                rank.barrier(work, work + 100, 5)
            end = work + 100 * (len(ranks) > 1)
            rank.barrier(end, end, 9).finalize(end)

    result = study(*(write(tmp_path / str(size), size, script) for size in (1, 2)))
    assert losses(result, 2) == {("communication", "MPI_Barrier"): 100}
    top = result["call_paths"][0]
    assert (top["loss_s"], top["before_loss_s"]) == (pytest.approx(100e-6), None)


def test_a_loss_within_the_spread_has_no_cause(paper, study):
    def runs(size, times):
        return [paper(size, lambda *_, time=time: {"solve": time}) for time in times]

    base = runs(1, (900, 1000, 1100))
    noisy = study(*base, *runs(2, (500, 570, 640)))
    assert (noisy["cause"], column(noisy, "repeats")) == (None, [3, 3])
    assert column(noisy, "runtime_spread_s") == pytest.approx([200e-6, 140e-6])
    assert "no loss beyond the spread" in noisy["cause_text"]
    assert study(*base, *runs(2, (700, 750, 800)))["cause"] == "computing"
    single = study(base[1], *runs(2, [520]))
    assert single["cause"] is None
    assert "cannot tell that from noise" in single["cause_text"]


def test_another_repeat_takes_neither_the_loss_nor_its_cause_away(paper, study, tlog):
    def run(*times):
        return paper(len(times), lambda rank, _: {"solve": times[rank]})

    base, slow = run(1000), run(900, 100)
    assert {row["clear"] for row in study(base, slow)["call_paths"]} == {None}
    result = study(base, slow, run(700, 300))
    assert result["runs"][1]["loss_margin_s"] > result["runs"][1]["loss_s"]
    assert (result["cause"], losses(result, 2)) == ("imbalance", {("imbalance", "solve"): 600})

    runs = base, slow, run(520, 480)
    result = study(*runs)
    assert (result["cause"], result["likely_cause"]) == (None, "imbalance")
    assert "too few or too spread" in result["cause_text"]
    assert "likeliest cause: Imbalance costs 420 us, in solve" in result["cause_text"]
    assert "What stops scaling" in tlog("scaling", *runs).stdout


@pytest.fixture
def gathered(tmp_path):
    """Each rank computes for its time. Then rank 0 receives from all others, and all meet."""

    def written(*times, transfer=0):
        def script(root, *others):
            end = max(times) + transfer
            for number, rank in enumerate(others, 1):
                rank.send(times[number], times[number], 0, line=5)
                root.recv(times[0] if number == 1 else end, end, number, line=3)
                rank.barrier(times[number], end, 9).finalize(end)
            root.barrier(end, end, 9).finalize(end)

        return write(tmp_path / str(len(times)), len(times), script)

    return written


def test_a_branch_on_the_rank_is_neither_serial_nor_more_computing(gathered, study):
    result = study(gathered(800, 800), gathered(400, 400, 400, 400, transfer=60))
    last = result["runs"][1]
    assert (result["cause"], last["communication_s"]) == ("communication", pytest.approx(60e-6))
    assert {cause for cause, _ in losses(result, 4)} == {"communication"}


def test_imbalance_before_a_branch_on_the_rank(gathered, study):
    result = study(gathered(800), gathered(300, 500))
    assert losses(result, 2) == {("imbalance", "the code before MPI_Send"): 100}
    assert "rank 1 spends 500 us there, and the mean one 400 us" in result["cause_text"]


def test_serial_work_before_a_branch_on_the_rank(gathered, study):
    result = study(gathered(800), gathered(10, 790))
    assert losses(result, 2) == {("serial", "the code before MPI_Send"): 390}


def test_runs_that_make_no_study(amdahl, tlog):
    def refusal(*runs):
        done = tlog("scaling", *runs, check=False)
        assert done.stdout == ""
        return done.returncode, done.stderr

    one, cut = amdahl(1, program="heat"), amdahl(2)
    (cut.parent / "traces" / "1.evt").unlink()
    for runs, status, words in [
        ([one], 2, "at least two numbers of ranks"),
        ([one, amdahl(1)], 1, "has only 1 rank; 'tlog compare'"),
        ([one, one.parent, amdahl(2)], 2, "the same trace"),
        ([one, cut], 1, f"Left out as incomplete or empty: {cut}"),
        ([one, amdahl(2, program="waves", file="waves.c")], 1, "is one of waves"),
        ([one, amdahl(2, program="heat", file="waves.c")], 1, "from different code"),
        ([one, "absent"], 1, "absent"),
        (["--csv", "ranks", one, cut], 2, "no table 'ranks'"),
        (["-o", one, cut, one], 2, "will not overwrite"),
    ]:
        found = refusal(*runs)
        assert found[0] == status and words in found[1], found
    # Some programs are built once for each size.
    done = tlog("scaling", one, amdahl(4, program="heat.4"), cut)
    assert "Left out as incomplete" in done.stdout


def test_csv_has_the_figures_of_json(amdahl, tlog):
    runs = [amdahl(size) for size in (1, 2, 4, 8)]
    result = json.loads(tlog("scaling", "--json", *runs).stdout)
    for table, field in [
        ("runs", "speedup"),
        ("causes", "loss_s"),
        ("call_paths", "loss_s"),
        ("forecasts", "speedup_low"),
    ]:
        rows = list(csv.DictReader(tlog("scaling", "--csv", table, *runs).stdout.splitlines()))
        assert list(rows[0]) == list(result[table][0])
        assert [float(row[field]) for row in rows] == [row[field] for row in result[table]]
