"""Each construct's wait counts as idling, and the tasks inside it as computing."""

import pytest

# Each scenario plants 0.1 s, which would show as that much computing too many or too few.
SLACK_S = 0.05


@pytest.mark.parametrize("runtime", ["libgomp", "libomp", "gcc_on_libomp"])
def test_threads_compute_as_long_as_the_program_says(product, hybrid, tmp_path, runtime):
    def trace(folder, setting):
        # Even untraced, libomp 14 can hang if a region is cancelled right after a barrier.
        cancels = str(runtime == "libgomp").lower()
        settings = {"TLOG_OPENMP": setting, "OMP_CANCELLATION": cancels}
        done = hybrid.trace(tmp_path / folder, 1, [hybrid.build("constructs", runtime)], settings)
        return [line.split() for line in done.stdout.splitlines()]

    def wrong_in(folder, rows):
        wrong = {}
        for name, worked_s, _ in rows:
            report = product.report(tmp_path / folder, "--region", name)
            assert report["warnings"] == []
            computed_s = sum(thread["compute_s"] for thread in report["threads"])
            if not -0.002 < computed_s - float(worked_s) < SLACK_S:
                wrong[name] = (computed_s, worked_s)
        return wrong

    rows = trace("on", "on")
    assert len(rows) == 21
    assert [row[2] for row in rows] == [row[2] for row in trace("off", "off")]
    if wrong := wrong_in("on", rows):
        # A core that stalls adds computing too, but hardly twice in one scenario.
        assert not wrong_in("again", [row for row in trace("again", "on") if row[0] in wrong])

    counts = hybrid.count_events(tmp_path / "on")
    # Of the 25 regions, two have one thread; two more nest in the last.
    assert counts["ThreadFork"] == 25
    assert counts["ThreadTeamBegin"] == counts["!$omp parallel"] == 2 * 25 - 2
    assert 1 <= counts["!$omp critical"] < 2000
    assert min(counts[name] for name in ("!$omp ordered", "!$omp taskwait", "omp_set_lock")) >= 1
    assert hybrid.count_events(tmp_path / "off")["ThreadFork"] == 0
