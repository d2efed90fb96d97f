"""The installed tlogview, with predictions and with two runs. Times are microseconds."""

import json
from xml.etree import ElementTree

import pytest
from support import run


@pytest.fixture
def tlogview(product, tmp_path):
    program = product.prefix / "bin/tlogview"
    if not program.exists():
        pytest.skip("tlogview was not built")
    return lambda *words, **options: run(
        [program, "--screenshot", tmp_path / "window.svg", *words], **options
    )


@pytest.fixture
def texts(tlogview, tmp_path):
    """All that the window says, read from a picture of it."""

    def read(*words):
        tlogview(*words)
        picture = ElementTree.parse(tmp_path / "window.svg")
        return [text.text or "" for text in picture.iter("{http://www.w3.org/2000/svg}text")]

    return read


def steps(fast, slow):
    def script(a, b):
        step = slow + 1000
        for begin in range(0, 10 * step, step):
            a.barrier(begin + fast, begin + step, 3)
            b.barrier(begin + slow, begin + step, 3)
        a.finalize(10 * step)
        b.finalize(10 * step)

    return script


@pytest.mark.parametrize("limits", [(), ("--to", "200ms")])
def test_predictions_are_the_reports(written, product, texts, limits):
    trace = written(steps(10_000, 39_000))
    shown = texts("--predict", "--panel", "findings", *limits, trace)
    efficiency = product.report(trace, "--predict")["efficiency"]
    for title, field in (("Serialisation", "serialisation"), ("Transfer eff.", "transfer")):
        value = float(shown[shown.index(title) + 1].rstrip(" %"))
        assert value == pytest.approx(100 * efficiency[field], abs=0.51)
    (finding,) = product.report(trace, "--predict", *limits)["findings"]
    gain = f"the run would end {1e3 * finding['predicted_gain_s']:.0f} ms"
    assert f"With {finding['predicted_change']}, {gain}" in " ".join(shown)
    assert "Serialisation" not in texts(trace)


def test_two_runs(written, tlog, texts):
    a, b = written(steps(10_000, 39_000)), written(steps(24_500, 24_500))
    shown = texts("--predict", a, b)
    assert tlog("compare", a, b).stdout.splitlines()[0] in shown
    assert json.loads(tlog("compare", "--json", a, b).stdout)["b"]["runtime_s"] == 0.255
    assert {"A", "B", "400 ms", "255 ms"} <= set(shown)
    assert (shown.count("Rank 1"), shown.count("Serialisation")) == (2, 2)
    assert texts("--predict", "--size", "1280x720", a, b).count("Serialisation") == 2
    assert {"400 ms", "255 ms"} <= set(texts(a, b))


def test_a_wrong_pair(written, tlogview, tmp_path):
    trace = written(steps(1, 2))
    done = tlogview(trace, tmp_path / "absent", check=False)
    assert (done.returncode, "absent" in done.stderr) == (1, True)
    assert tlogview(trace, trace, trace, check=False).returncode == 2
    assert tlogview(trace, "", check=False).returncode == 2
    assert not (tmp_path / "window.svg").exists()
