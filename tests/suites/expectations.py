"""What the quick part holds, and which oddities are the programs' own."""

from fnmatch import fnmatchcase

from suites import trial

QUICK = (
    "scalapack",
    "netpipe/integrity",
    *(f"mpi4py/test_{name}" for name in ("p2p_obj_matched", "cco_obj")),
    *(f"opencoarrays/{name}" for name in ("co_sum_test", "get_self")),
    *(
        f"mpich/coll/{name}"
        for name in ("nonblocking2", "icbcast", "p_order", "p_neighb_alltoallw")
    ),
    *(f"mpich/pt2pt/{name}" for name in ("mprobe", "rcancel", "isendrecv", "inactivereq")),
    *(f"mpich/comm/{name}" for name in ("comm_idup", "ic1", "comm_create_group")),
    *(f"mpich/threads/pt2pt/{name}" for name in ("threaded_sr", "greq_wait")),
    *(f"mpich/rma/{name}" for name in ("test2", "reqops")),
    *(f"mpich/io/{name}" for name in ("rdwrord", "async_any")),
    *(f"mpich/f08/{name}" for name in ("pt2pt/psendf08", "coll/nonblockingf08")),
    *(f"mpich/errors/pt2pt/{name}" for name in ("truncmsg1", "errinstatwa")),
)

LOST_SENDS = {"unmatched_sends", "unpaired_sends", "warnings"}

# Cases, the oddities in their traces, and what the programs do to cause them.
EXPLAINED = (
    (
        "opencoarrays/*",
        LOST_SENDS,
        "at its end, each image sends the others a notice that none receives",
    ),
    (
        "opencoarrays/sync*",
        LOST_SENDS | {"requests_never_completed", "unpaired_requests"},
        "it gives up its receives when it learns that an image has stopped",
    ),
    ("mpi4py/test_attributes", {"skipped_operations"}, "its callbacks call MPI"),
    (
        "mpi4py/test_ulfm",
        {"mismatched_collectives", "warnings"},
        "its ranks start an all-reduce and a barrier in different orders",
    ),
    ("mpich/pt2pt/rqfreeb", {"unpaired_sends"}, "it frees a receive before its end"),
    ("mpich/errors/pt2pt/*", {"unpaired_sends", "unpaired_receives"}, "it truncates a message"),
    ("mpich/comm/cmsplit_type", {"skipped_operations"}, "MPICH opens a file inside the split"),
)


def explanation(name: str, oddities: dict[str, int]) -> str:
    for pattern, kinds, reason in EXPLAINED:
        if oddities and oddities.keys() <= kinds and fnmatchcase(name, pattern):
            return reason
    return ""


def is_fault(name: str, result: trial.Result) -> bool:
    if result.verdict == trial.SAME:
        return bool(result.oddities) and not explanation(name, result.oddities)
    return result.verdict in (trial.DIFFERENT, trial.BAD_TRACE)
