"""The 22 collective operations."""

from __future__ import annotations

from dataclasses import replace

from .recipe import SENDING_AND_RECEIVING, Recipe, nonblocking_name, three_forms

ONE = "sendbuf sendcount sendtype"
ONE_IN = "recvbuf recvcount recvtype"
MANY = "sendbuf sendcounts _ sendtype"
MANY_IN = "recvbuf recvcounts _ recvtype"
TYPED = "sendbuf sendcounts _ sendtypes"
TYPED_IN = "recvbuf recvcounts _ recvtypes"
REDUCING = "sendbuf recvbuf count type op"

OPERATIONS = {
    "Barrier": ("BARRIER", "comm"),
    "Bcast": ("ONE_TO_ALL", "buffer count type root comm"),
    "Gather": ("ALL_TO_ONE", f"{ONE} {ONE_IN} root comm"),
    "Gatherv": ("ALL_TO_ONE", f"{ONE} {MANY_IN} root comm"),
    "Scatter": ("ONE_TO_ALL", f"{ONE} {ONE_IN} root comm"),
    "Scatterv": ("ONE_TO_ALL", f"{MANY} {ONE_IN} root comm"),
    "Allgather": ("ALL_TO_ALL", f"{ONE} {ONE_IN} comm"),
    "Allgatherv": ("ALL_TO_ALL", f"{ONE} {MANY_IN} comm"),
    "Alltoall": ("ALL_TO_ALL", f"{ONE} {ONE_IN} comm"),
    "Alltoallv": ("ALL_TO_ALL", f"{MANY} {MANY_IN} comm"),
    "Alltoallw": ("ALL_TO_ALL", f"{TYPED} {TYPED_IN} comm"),
    "Allreduce": ("ALL_TO_ALL", f"{REDUCING} comm"),
    "Reduce": ("ALL_TO_ONE", f"{REDUCING} root comm"),
    "Reduce_scatter": ("ALL_TO_ALL", "sendbuf recvbuf counts type op comm"),
    "Reduce_scatter_block": ("ALL_TO_ALL", f"{REDUCING} comm"),
    "Scan": ("OTHER_COLLECTIVE", f"{REDUCING} comm"),
    "Exscan": ("OTHER_COLLECTIVE", f"{REDUCING} comm"),
    "Neighbor_allgather": ("OTHER_COLLECTIVE", f"{ONE} {ONE_IN} comm"),
    "Neighbor_allgatherv": ("OTHER_COLLECTIVE", f"{ONE} {MANY_IN} comm"),
    "Neighbor_alltoall": ("OTHER_COLLECTIVE", f"{ONE} {ONE_IN} comm"),
    "Neighbor_alltoallv": ("OTHER_COLLECTIVE", f"{MANY} {MANY_IN} comm"),
    "Neighbor_alltoallw": ("OTHER_COLLECTIVE", f"{TYPED} {TYPED_IN} comm"),
}


def buffer(side: str, names: list[str]) -> str:
    """The C expression for one side's buffer, from the parameters that the operation has."""

    def pick(*candidates: str) -> str:
        return next((name for name in candidates if name in names), "")

    address = pick(f"{side}buf", "buffer")
    if not address:
        return "TLOG_NO_BUFFER"
    count = pick(f"{side}count", f"{side}counts", "count", "counts")
    datatype = pick(f"{side}type", f"{side}types", "type")
    if datatype.endswith("s"):
        return f"TLOG_TYPED_BLOCKS({address}, {count}, {datatype})"
    macro = "TLOG_BLOCKS" if count.endswith("s") else "TLOG_BUFFER"
    return f"{macro}({address}, {count}, {datatype})"


def recipes() -> dict[str, Recipe]:
    result = {}
    for name, (role, parameters) in OPERATIONS.items():
        names = parameters.split()
        data = f"TLOG_OP_{name.upper()}, {buffer('send', names)}, {buffer('recv', names)}"
        reduction = "op" if "op" in names else "MPI_OP_NULL"
        root = "root" if "root" in names else "MPI_PROC_NULL"
        describe = f"describe_collective_request({data}, {reduction}, {root}, comm)"
        result.update(three_forms(name, role, parameters, describe))
        result[name] = replace(result[name], describe=f"describe_collective({data}, {root}, comm)")
        for form in (name, nonblocking_name(name)):
            result[form] = replace(result[form], fast=SENDING_AND_RECEIVING)
    return result
