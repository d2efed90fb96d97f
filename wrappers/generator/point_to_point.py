"""Sends, receives, probes, and the calls that start and complete requests."""

from __future__ import annotations

from dataclasses import replace

from .recipe import ALL_PARTS, NO_PARTS, RECEIVING, SENDING, Recipe, nonblocking_name

ROLE = "POINT_TO_POINT"
MESSAGE = "buffer count type peer tag comm"
PARTITIONED = "buffer partitions count type peer tag comm _ request"
SEND = "describe_send(buffer, count, type, peer, tag, comm)"
RECEIVE = "describe_receive(buffer, count, type, peer, tag, comm)"
PROBE = "describe_probe(TLOG_OP_PROBE, peer, tag, comm)"
MATCHED_PROBE = "describe_probe(TLOG_OP_MATCHED_PROBE, peer, tag, comm)"
SPARE = "MPI_Status spare"
WITH_STATUS = "enter_with_status(&status, &spare)"
BATCH = "struct tlog_batch batch; struct tlog_batch_room room"

EXCHANGES = {
    "Sendrecv": (
        "buffer count type peer tag recvbuf recvcount recvtype source recvtag comm",
        "describe_sendrecv(buffer, count, type, peer, tag, "
        "recvbuf, recvcount, recvtype, source, recvtag, comm)",
    ),
    "Sendrecv_replace": (
        "buffer count type peer tag source recvtag comm",
        "describe_sendrecv(buffer, count, type, peer, tag, "
        "buffer, count, type, source, recvtag, comm)",
    ),
}


def with_status(parameters: str, describe: str, leave: str) -> Recipe:
    return Recipe(ROLE, f"{parameters} status", describe, WITH_STATUS, leave, SPARE)


def started(parameters: str, describe: str) -> Recipe:
    return Recipe(ROLE, f"{parameters} request", describe, leave="leave_started(request)")


def persistent(parameters: str, describe: str) -> Recipe:
    return Recipe(ROLE, parameters, describe, "enter_plain()", "leave_persistent(request)")


def transfers() -> dict[str, Recipe]:
    result = {
        "Recv": with_status(MESSAGE, RECEIVE, "leave_received(status)"),
        "Irecv": started(MESSAGE, RECEIVE),
        "Recv_init": persistent(f"{MESSAGE} request", RECEIVE),
    }
    for name in ("Send", "Bsend", "Ssend", "Rsend"):
        result[name] = Recipe(ROLE, MESSAGE, SEND, leave="leave_blocking()")
        result[nonblocking_name(name)] = started(MESSAGE, SEND)
        result[f"{name}_init"] = persistent(f"{MESSAGE} request", SEND)
    for name, (parameters, describe) in EXCHANGES.items():
        result[name] = with_status(parameters, describe, "leave_received(status)")
        result[nonblocking_name(name)] = started(parameters, describe)
    for name, describe in (("Psend_init", SEND), ("Precv_init", RECEIVE)):
        whole = describe.replace("count", "partitions * count")
        result[name] = Recipe(
            ROLE, PARTITIONED, whole, "enter_plain()", "leave_partitioned(request)"
        )
    return result


def probes() -> dict[str, Recipe]:
    envelope = "peer tag comm"
    return {
        "Probe": with_status(envelope, PROBE, "leave_probe(NULL, NULL, status)"),
        "Iprobe": with_status(f"{envelope} flag", PROBE, "leave_probe(flag, NULL, status)"),
        "Mprobe": with_status(
            f"{envelope} message", MATCHED_PROBE, "leave_probe(NULL, message, status)"
        ),
        "Improbe": with_status(
            f"{envelope} flag message", MATCHED_PROBE, "leave_probe(flag, message, status)"
        ),
        "Mrecv": Recipe(
            ROLE,
            "_ _ _ message status",
            "claim_message(message)",
            WITH_STATUS,
            "leave_message(message, status)",
            SPARE,
        ),
        "Imrecv": Recipe(
            ROLE, "_ _ _ message request", "claim_message(message)", leave="leave_imrecv(request)"
        ),
    }


def single(parameters: str, request: str, flag: str) -> Recipe:
    return with_status(parameters, f"claim_one({request})", f"leave_one({request}, {flag}, status)")


def batch(kind: str, parameters: str, results: str) -> Recipe:
    enter = f"enter_batch(&batch, &room, TLOG_BATCH_{kind}, count, requests, &statuses)"
    leave = f"leave_batch(&batch, &room, {results})"
    return Recipe(ROLE, f"count requests {parameters} statuses", "", enter, leave, BATCH)


def completions() -> dict[str, Recipe]:
    result = {
        "Wait": single("request", "request", "NULL"),
        "Test": single("request flag", "request", "flag"),
        "Request_get_status": single("request flag", "&request", "flag"),
        "Waitall": batch("ALL | TLOG_BATCH_WAITS", "", "NULL, NULL, NULL"),
        "Waitany": batch("ANY | TLOG_BATCH_WAITS", "index", "NULL, NULL, index"),
        "Waitsome": batch("SOME | TLOG_BATCH_WAITS", "done indices", "NULL, done, indices"),
        "Start": Recipe(ROLE, "request", leave="leave_start(1, request)"),
        "Startall": Recipe(ROLE, "count requests", leave="leave_start(count, requests)"),
        "Request_free": Recipe(ROLE, "request", "claim_one(request)", leave="leave_free(request)"),
        "Cancel": Recipe(ROLE, enter="enter_cancel()"),
        "Parrived": Recipe(ROLE, "_ _ flag", leave="leave_poll(flag)"),
    }
    for prefix in ("Test", "Request_get_status_"):
        result[f"{prefix}all"] = batch("ALL", "flag", "flag, NULL, NULL")
        result[f"{prefix}any"] = batch("ANY", "index flag", "flag, NULL, index")
        result[f"{prefix}some"] = batch("SOME", "done indices", "NULL, done, indices")
    return result


TIMED_ONLY = """
    Pready Pready_list Pready_range Buffer_detach Buffer_flush Buffer_iflush Comm_detach_buffer
    Comm_flush_buffer Comm_iflush_buffer Session_detach_buffer Session_flush_buffer
    Session_iflush_buffer
"""

FREQUENT = {
    SENDING: "Send Bsend Ssend Rsend Isend Ibsend Issend Irsend",
    RECEIVING: "Recv Irecv Probe Iprobe Mprobe Improbe",
    ALL_PARTS: "Sendrecv Sendrecv_replace",
    NO_PARTS: """
        Wait Waitall Waitany Waitsome Test Testall Testany Testsome Request_get_status
        Start Startall Request_free Mrecv Imrecv Pready Pready_range Parrived
    """,
}


def recipes() -> dict[str, Recipe]:
    timed = {name: Recipe(ROLE) for name in TIMED_ONLY.split()}
    result = {**transfers(), **probes(), **completions(), **timed}
    for parts, names in FREQUENT.items():
        for name in names.split():
            describe = result[name].describe
            repeats = describe.replace("describe_", "repeats_") if "type" in describe else ""
            result[name] = replace(result[name], fast=parts, repeats=repeats)
    return result
