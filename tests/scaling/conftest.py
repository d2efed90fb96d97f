"""Runs from paper, in any size. Times are microseconds."""

import itertools
import json

import _otf2
import pytest
from replay.paper import write
from support import run


@pytest.fixture(scope="session")
def tlog(product):
    return lambda *arguments, **options: run([product.tlog, *arguments], **options)


@pytest.fixture(scope="session")
def study(tlog):
    def result(*arguments):
        found = json.loads(tlog("scaling", "--json", *arguments).stdout)
        for row in found["runs"]:
            size = (row["ranks"], row["threads"])
            parts = [part for part in found["causes"] if (part["ranks"], part["threads"]) == size]
            kinds = (
                "serial",
                "imbalance",
                "computing",
                "communication",
                "io",
                "preempted",
                "other",
            )
            whole = pytest.approx(row["runtime_s"] - row["ideal_s"], abs=1e-9)
            assert sum(part["loss_s"] for part in parts) == whole
            assert sum(row[f"{kind}_s"] for kind in kinds) == whole
        return found

    return result


@pytest.fixture
def paper(tmp_path):
    """In each of two steps, a rank does its WORK(rank, step), as {name: time}, and all then spend
    TRANSFER in an all-reduce. The names are those of regions, of sampled functions, or nothing."""
    numbers = itertools.count()

    def written(size, work, transfer=0, *, code="regions", file="app.c", **properties):
        def script(*ranks):
            for name, value in properties.items():
                _otf2.Archive_SetProperty(
                    ranks[0].run.archive.handle, f"TLOG::{name.upper()}", value, True
                )
            begin = 0
            for step in range(2):
                works = [work(number, step) for number in range(size)]
                end = begin + max(sum(own.values()) for own in works) + transfer
                for rank, own in zip(ranks, works, strict=True):
                    now = begin
                    for name, time in own.items():
                        if time and code == "regions":
                            rank.work(name, now, now + time)
                        elif time and code == "samples":
                            rank.sampled(now, (("main", "step", name), time))
                        now += time
                    rank.collective("Allreduce", now, end, sent=8 * size, line=(file, 7))
                begin = end
            for rank in ranks:
                rank.finalize(begin)

        return write(tmp_path / f"run{next(numbers)}", size, script)

    return written


@pytest.fixture
def amdahl(paper):
    """A fifth of the work is serial."""

    def written(size, pace=1, name="setup", **options):
        def work(rank, _):
            return {name: 100 * pace if rank == 0 else 0, "solve": 400 * pace // size}

        return paper(size, work, **options)

    return written
