"""What a trace of steps.c must hold."""

from otf2_calls import Archive
from support import TESTS

HERE = TESTS / "mpis"
STEPS = {"MPI_Init": 1, "MPI_Barrier": 20, "MPI_Sendrecv_replace": 1, "MPI_Finalize": 1}
QUICK = {"TLOG_REFERENCE": "off"}


def assert_steps(folder):
    archive = Archive(folder)
    archive.assert_whole()
    assert archive.counts(0) == archive.counts(1) == STEPS
    assert {message[-1] for message in archive.messages()[1]} == {4}
