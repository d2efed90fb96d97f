"""Every collective in every form, against bytes that were worked out from the MPI standard."""

from types import SimpleNamespace

import pytest
from otf2.enums import CollectiveOp
from otf2_calls import Archive, attributes

PROGRAM = """
#include <mpi.h>
#ifdef OPEN_MPI
#include <mpi-ext.h>
#endif
#define NONE MPI_DATATYPE_NULL
#define ARRAYS(Count, Offset) \\
    Count up[] = {1, 2, 3}, mine[] = {rank + 1, rank + 1, rank + 1}, two[] = {2, 2, 2}; \\
    Offset at[] = {0, 16, 32};
int main(void)
{
    static int in[256], out[256];
    int rank;
    MPI_Init(0, 0);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm world = MPI_COMM_WORLD, line, half, inter;
    MPI_Cart_create(world, 1, (int[]){3}, (int[]){0}, 0, &line);
    MPI_Comm_split(world, rank > 0, 0, &half);
    MPI_Intercomm_create(half, 0, world, rank == 0, 0, &inter);
    MPI_Datatype kinds[] = {MPI_CHAR, MPI_SHORT, MPI_INT}, ints[] = {MPI_INT, MPI_INT, MPI_INT};
    MPI_Datatype own[] = {kinds[rank], kinds[rank], kinds[rank]};
    MPI_Datatype at_root = rank == 1 ? MPI_INT : NONE, off_root = rank == 1 ? NONE : MPI_INT;
    MPI_Datatype at_zero = rank == 0 ? MPI_INT : NONE, off_zero = rank == 0 ? NONE : MPI_INT;
    void *root_in = rank == 1 ? MPI_IN_PLACE : in, *root_out = rank == 1 ? MPI_IN_PLACE : out;
    int inter_root = rank == 0 ? 0 : rank == 1 ? MPI_ROOT : MPI_PROC_NULL;
    int zero_root = rank == 0 ? MPI_ROOT : 0;
    MPI_Aint far[] = {0, 16};
    MPI_Request request;
    MPI_Barrier(world);
%s
    MPI_Finalize();
    return 0;
}
"""

INT, SUM = "MPI_INT", "MPI_INT, MPI_SUM"
# Name, arguments, and the bytes that ranks 0, 1 and 2 send and receive. The root is rank 1.
WHOLE = [
    ("Barrier", "world", [0, 0, 0], [0, 0, 0]),
    ("Bcast", f"in, 5, {INT}, 1, world", [0, 20, 0], [20, 0, 20]),
    ("Gather", f"in, 2, {INT}, out, 2, at_root, 1, world", [8, 8, 8], [0, 24, 0]),
    ("Gatherv", f"in, rank + 1, {INT}, out, up, at, at_root, 1, world", [4, 8, 12], [0, 24, 0]),
    ("Scatter", f"in, 2, at_root, out, 2, {INT}, 1, world", [0, 24, 0], [8, 8, 8]),
    ("Scatterv", f"in, up, at, at_root, out, rank + 1, {INT}, 1, world", [0, 24, 0], [4, 8, 12]),
    ("Allgather", f"in, 2, {INT}, out, 2, {INT}, world", [8, 8, 8], [24, 24, 24]),
    ("Allgatherv", f"in, rank + 1, {INT}, out, up, at, {INT}, world", [4, 8, 12], [24, 24, 24]),
    ("Alltoall", f"in, 3, {INT}, out, 3, {INT}, world", [36, 36, 36], [36, 36, 36]),
    ("Alltoallv", f"in, up, at, {INT}, out, mine, at, {INT}, world", [24, 24, 24], [12, 24, 36]),
    ("Alltoallw", "in, two, at, kinds, out, two, at, own, world", [14, 14, 14], [6, 12, 24]),
    ("Allreduce", f"in, out, 7, {SUM}, world", [28, 28, 28], [28, 28, 28]),
    ("Reduce", f"in, out, 7, {SUM}, 1, world", [28, 28, 28], [0, 28, 0]),
    ("Reduce_scatter", f"in, out, up, {SUM}, world", [24, 24, 24], [4, 8, 12]),
    ("Reduce_scatter_block", f"in, out, 3, {SUM}, world", [36, 36, 36], [12, 12, 12]),
    ("Scan", f"in, out, 2, {SUM}, world", [8, 8, 8], [8, 8, 8]),
    ("Exscan", f"in, out, 2, {SUM}, world", [8, 8, 8], [0, 8, 8]),
    ("Neighbor_allgather", f"in, 2, {INT}, out, 2, {INT}, line", [8, 8, 8], [8, 16, 8]),
    ("Neighbor_allgatherv", f"in, 2, {INT}, out, two, at, {INT}, line", [8, 8, 8], [8, 16, 8]),
    ("Neighbor_alltoall", f"in, 3, {INT}, out, 3, {INT}, line", [12, 24, 12], [12, 24, 12]),
    (
        "Neighbor_alltoallv",
        f"in, two, at, {INT}, out, two, at, {INT}, line",
        [8, 16, 8],
        [8, 16, 8],
    ),
    ("Neighbor_alltoallw", "in, two, far, ints, out, two, far, ints, line", [8, 16, 8], [8, 16, 8]),
]
# Arguments that do not count are null, which MPI_Type_size would abort the job over.
IN_PLACE = [
    ("Gather", "root_in, 2, off_root, out, 2, at_root, 1, world", [8, 8, 8], [0, 24, 0]),
    (
        "Scatterv",
        "in, up, at, at_root, root_out, rank + 1, off_root, 1, world",
        [0, 24, 0],
        [4, 8, 12],
    ),
    ("Allgatherv", f"MPI_IN_PLACE, 9, NONE, out, up, at, {INT}, world", [4, 8, 12], [24, 24, 24]),
    ("Alltoall", f"MPI_IN_PLACE, 9, NONE, out, 3, {INT}, world", [36, 36, 36], [36, 36, 36]),
    ("Alltoallw", "MPI_IN_PLACE, up, at, 0, out, two, at, ints, world", [24, 24, 24], [24, 24, 24]),
    ("Allreduce", f"MPI_IN_PLACE, out, 7, {SUM}, world", [28, 28, 28], [28, 28, 28]),
]
# Between rank 0 and ranks 1 and 2.
BETWEEN_GROUPS = [
    ("Bcast", f"in, 5, {INT}, inter_root, inter", [0, 20, 0], [20, 0, 0]),
    ("Reduce", f"in, out, 7, {SUM}, inter_root, inter", [28, 0, 0], [0, 28, 0]),
    ("Gather", "in, 2, off_zero, out, 2, at_zero, zero_root, inter", [0, 8, 8], [16, 0, 0]),
    ("Allgather", f"in, 2, {INT}, out, 2, {INT}, inter", [8, 8, 8], [16, 8, 8]),
    ("Alltoall", f"in, 3, {INT}, out, 3, {INT}, inter", [24, 12, 12], [24, 12, 12]),
]
NO_ROOT = 0xFFFFFFFF
# A call that repeats takes a shorter way.
ROUNDS = 3


def forms(name, arguments):
    """Each function of an operation, with the statements that call it."""
    wait = "MPI_Wait(&request, MPI_STATUS_IGNORE);"
    for suffix, types in (("", "int, int"), ("_c", "MPI_Count, MPI_Aint")):
        for function, more, after in (
            (f"MPI_{name}{suffix}", "", ""),
            (f"MPI_I{name.lower()}{suffix}", ", &request", wait),
            (
                f"MPI_{name}_init{suffix}",
                ", MPI_INFO_NULL, &request",
                f"MPI_Start(&request); {wait} MPI_Request_free(&request);",
            ),
        ):
            body = f"ARRAYS({types}) {function}({arguments}{more}); {after}"
            yield function, f"for (int round = 0; round < {ROUNDS}; round++) {{ {body} }}"


def neighborhood_end(event):
    """With the fields of OTF2's own record."""
    told = attributes(event)
    return SimpleNamespace(
        collective_op=CollectiveOp(told["tlog:operation"]),
        size_sent=told.get("tlog:sent", 0),
        size_received=told.get("tlog:received", 0),
        root=told.get("tlog:peer", NO_ROOT),
        attributes=event.attributes,
    )


def ends_of_collectives(calls, function):
    """Takes one operation's calls off the list, and returns its record."""
    call = calls.pop(0)
    assert call.name == function
    if "_init" in function:
        assert not call.events
        start, wait, _ = calls.pop(0), calls.pop(0), calls.pop(0)
    elif function.startswith("MPI_I"):
        start, wait = call, calls.pop(0)
    elif "Neighbor" in function:
        assert call.parameter("tlog:collective_begin").time == call.enter
        return neighborhood_end(call.parameter("tlog:collective_end"))
    else:
        assert call.only("MpiCollectiveBegin").time == call.enter
        return call.only("MpiCollectiveEnd")
    if "neighbor" in function.lower():
        end = wait.parameter("tlog:collective_complete")
        assert start.parameter("tlog:collective_request").value == end.value
        return neighborhood_end(end)
    end = wait.only("NonBlockingCollectiveComplete")
    assert start.only("NonBlockingCollectiveRequest").request_id == end.request_id
    return end


@pytest.mark.parametrize(
    "cases", [WHOLE, IN_PLACE, BETWEEN_GROUPS], ids=["whole", "in-place", "inter"]
)
def test_operation_root_and_bytes(product, wrapped, is_mpich, tmp_path, folder, cases):
    plan = [
        (function, statements, case)
        for case in cases
        for function, statements in forms(*case[:2])
        if function in wrapped
    ]
    if cases is WHOLE:
        assert len(plan) == (129 if is_mpich else 66) or (not is_mpich and len(plan) == 44)
    source = tmp_path / "collectives.c"
    source.write_text(PROGRAM % "\n".join(statements for _, statements, _ in plan))
    product.trace(folder, 3, [product.build(source)], settings={"TLOG_REFERENCE": "off"})
    archive = Archive(folder)
    archive.assert_whole()

    for rank in range(3):
        calls = [c for c in archive.calls if c.rank == rank and c.name.startswith("MPI_")][5:]
        for function, _, (name, arguments, sent, received) in (
            step for step in plan for _ in range(ROUNDS)
        ):
            end = ends_of_collectives(calls, function)
            told = (str(end.collective_op), end.size_sent, end.size_received)
            operation = f"CollectiveOp.{name.removeprefix('Neighbor_').upper()}"
            assert told == (operation, sent[rank], received[rank]), (function, rank)
            if arguments.endswith((", 1, world", "zero_root, inter")) or (
                "inter_root" in arguments and rank < 2
            ):
                root = 0 if "zero_root" in arguments else 1
                assert archive.world_rank(end.communicator, end.root) == root, (function, rank)
            elif "root" not in arguments:
                assert end.root == NO_ROOT
            neighbors = ["1", "0,2", "1"][rank] if name.startswith("Neighbor") else None
            assert attributes(end).get("tlog:neighbors") == neighbors
        assert [call.name for call in calls] == ["MPI_Finalize"]
