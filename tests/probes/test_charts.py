"""The chart writer puts planted values where its axes say."""

from xml.etree import ElementTree

import pytest


def shapes(svg, kind):
    """Each shape with its words, or those under the pointer."""
    found = ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}" + kind)
    return [("".join(shape.itertext()), shape) for shape in found]


def place(svg, kind, words, attribute):
    return next(float(shape.get(attribute)) for text, shape in shapes(svg, kind) if words in text)


def test_dots_on_logarithmic_axes(played_back):
    lines = [
        line
        for pattern in ("ping_pong", "exchange", "allreduce")
        for power in range(21)
        for line in (f"size {pattern} {2**power}", *[f"time {1e-6 * 10 ** (power / 10)}"] * 5)
    ]
    svg = played_back(lines, "network").svg
    labels = dict(reversed(shapes(svg, "text")))
    for time, tick in (("1.00 us", "1 us"), ("10.0 us", "10 us"), ("100 us", "100 us")):
        # A label's baseline is 4 below its tick.
        expected = float(labels[tick].get("y")) - 4
        assert place(svg, "circle", f": {time} (", "cy") == pytest.approx(expected, abs=0.11)
    small, middle, large = (
        place(svg, "circle", f"size {size}", "cx") for size in ("1 B", "1.00 KiB", "1.00 MiB")
    )
    assert middle - small == pytest.approx(large - middle, abs=0.21)
    assert float(labels["1 KiB"].get("x")) == middle


def test_bars_end_at_their_ticks(played_back):
    times = {"blocking": 4, "nonblocking": 4, "work": 6, "pure": 4, "exposed": 2}
    times |= {"sequential": 10, "overlapped": 8}
    case = ["case 3", *(f"{name} {time / 1000}" for name, time in times.items() for _ in range(5))]
    options = ["--collective", "alltoall", "--progress", "polling", "--schedule", "static"]
    svg = played_back(2 * case, "overlap", *options, "--repetitions", 5).svg
    labels = dict(shapes(svg, "text"))
    begin = place(svg, "rect", "wait: 8.00 ms", "x")
    assert begin == float(labels["0"].get("x"))
    assert begin + place(svg, "rect", "wait: 8.00 ms", "width") == pytest.approx(
        float(labels["8 ms"].get("x")), abs=0.11
    )
    assert place(svg, "rect", "work: 10.0 ms", "width") == pytest.approx(
        1.25 * place(svg, "rect", "wait: 8.00 ms", "width"), abs=0.2
    )
