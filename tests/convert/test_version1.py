"""Files that the first release wrote must always open. Never make them again."""

import pytest
from convert.archives import events, printed
from support import TESTS, run

FILES = TESTS / "convert" / "version1"
CALLS = dict.fromkeys(["MPI_Irecv", "MPI_Send", "MPI_Wait", "MPI_Allreduce", "sum", "event 1"], 10)


def calls(report):
    return {function["name"]: function["calls"] for function in report["functions"]}


@pytest.mark.parametrize("name", ["finished", "killed"])
def test_a_run_opens(product, name):
    report = product.report(FILES / name)
    assert CALLS.items() <= calls(report).items()
    assert report["messages"]["matched"] == 10
    assert report["complete"] is (name == "finished")
    waiting = [(call["rank"], call["function"], call["tag"]) for call in report["open_calls"]]
    assert waiting == ([(0, "MPI_Recv", 99)] if name == "killed" else [])


def test_raw_logs_convert(product, tmp_path):
    run([product.tlog, "recover", "--output", tmp_path, FILES / "killed"])
    assert printed(tmp_path).count("\nMPI_SEND ") == 10
    assert sum("tlog:unfinished" in attributes for _, _, attributes in events(tmp_path)) == 1


def test_the_classic_file_opens(product):
    assert calls(product.report(FILES / "trace.log")) == {"event 1": 10}


def test_the_threads_of_a_raw_log_open(product, tmp_path):
    run([product.tlog, "recover", "--output", tmp_path, FILES / "hybrid"])
    kinds = ["THREAD_FORK", "THREAD_TEAM_BEGIN", "THREAD_TEAM_END", "THREAD_JOIN"]
    assert [printed(tmp_path).count(f"\n{kind} ") for kind in kinds] == [6, 10, 10, 6]
    first, second = product.report(FILES / "hybrid")["threads"]
    assert first["compute_s"] > 0.006
    assert second["compute_s"] > 0.004
