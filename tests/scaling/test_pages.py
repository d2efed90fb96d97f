"""The pages of tlog scaling and tlog compare, in a browser."""

import json

from browser import PHONE, shows

NAME = "</script><img src=x>"


def test_the_page_of_a_study(amdahl, tlog, study, browser, tmp_path):
    runs = [amdahl(size, name=NAME) for size in (1, 2, 4, 8, 8)]
    tlog("scaling", "-o", tmp_path / "study.html", *runs)
    result = study(*runs)
    page = browser.open(tmp_path / "study.html")
    for section, fields, sizes in [
        ("speed-up", {"run time": "runtime_s", "speed-up": "speedup"}, result["runs"]),
        (
            "efficiency",
            {"global": "global_efficiency", "load balance": "load_balance"},
            result["runs"],
        ),
        ("time-lost", {"lost": "loss_s", "serial work": "serial_s"}, result["runs"][1:]),
    ]:
        for row, size in zip(page.table(section), sizes, strict=True):
            assert all(shows(row[title], size[field]) for title, field in fields.items()), row
        assert page.tips(section)
    assert shows(page.tiles()["Time lost"], result["runs"][-1]["loss_s"])
    assert "most of all to serial work" in page.text()
    assert page.table("what-stops-scaling-on-8-ranks")[0]["in"] == NAME
    browser.open(tmp_path / "study.html", width=PHONE)


def test_the_page_of_a_comparison(amdahl, tlog, browser, tmp_path):
    a = [amdahl(2, pace, name=NAME) for pace in (100, 101)]
    b = [amdahl(2, pace, name=NAME) for pace in (50, 51)]
    (tmp_path / "change").write_text(tlog("compare", "--html", *a, "--vs", *b).stdout)
    tlog("compare", "-o", tmp_path / "change.html", *a, "--vs", *b)
    assert (tmp_path / "change").read_text() == (tmp_path / "change.html").read_text()
    result = json.loads(tlog("compare", "--json", *a, "--vs", *b).stdout)
    page = browser.open(tmp_path / "change.html")
    assert page.text("h1") == result["headline"]
    runtime, computing, *_ = page.table("time")
    assert shows(runtime["change"], result["runtime_change_s"])
    assert shows(computing["B"], result["mean"]["b_compute_s"])
    assert NAME in [row["region"] for row in page.table("changes-by-region")]
    browser.open(tmp_path / "change.html", width=PHONE)
