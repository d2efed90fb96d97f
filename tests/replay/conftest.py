"""Traces from paper, and the commands that read them."""

import itertools
import json

import pytest
from replay.paper import write
from support import run


@pytest.fixture
def written(tmp_path):
    numbers = itertools.count()
    return lambda script, ranks=2: write(tmp_path / f"run{next(numbers)}", ranks, script)


@pytest.fixture(scope="session")
def tlog(product):
    return lambda *arguments, **options: run([product.tlog, *arguments], **options)


@pytest.fixture(scope="session")
def replay(tlog):
    return lambda *arguments: json.loads(tlog("replay", "--json", *arguments).stdout)


@pytest.fixture(scope="session")
def predicted(replay):
    """The predicted microseconds of a whole run, whose unchanged replay must be exact."""

    def predict(*arguments):
        result = replay(*arguments)
        assert (result["baseline_error"], result["stop_reason"]) == (0, None)
        return round(result["predicted_s"] * 1e6, 6)

    return predict
