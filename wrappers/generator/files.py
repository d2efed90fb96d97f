"""MPI-IO."""

from __future__ import annotations

from .recipe import ALL_PARTS, Recipe

TIMED_ONLY = """
    delete set_size preallocate get_size set_info set_view set_atomicity sync seek_shared
    get_position_shared
"""


def accesses(verb: str, suffix: str) -> dict[str, Recipe]:
    """The blocking, non-blocking and split forms; those that no MPI has are dropped later."""
    parameters = f"file {'_ ' if '_at' in suffix else ''}_ count type"
    collective = "true" if suffix.endswith(("_all", "_ordered")) else "false"
    describe = f"describe_file_access(TLOG_OP_FILE_{verb.upper()}, count, type, {collective}, file)"
    return {
        f"File_{verb}{suffix}": Recipe(
            "FILE_DATA",
            f"{parameters} status",
            describe,
            "enter_with_status(&status, &spare)",
            "leave_file_access(status)",
            "MPI_Status spare",
            fast=ALL_PARTS,
        ),
        f"File_i{verb}{suffix}": Recipe(
            "FILE_DATA", f"{parameters} request", describe, leave="leave_started(request)"
        ),
        f"File_{verb}{suffix}_begin": Recipe(
            "FILE_DATA", parameters, describe, leave="leave_blocking()"
        ),
        f"File_{verb}{suffix}_end": Recipe("FILE_DATA"),
    }


def recipes() -> dict[str, Recipe]:
    role = "FILE_METADATA"
    result = {f"File_{name}": Recipe(role) for name in TIMED_ONLY.split()}
    result["File_open"] = Recipe(
        role, "comm name _ _ file", "describe_creation(comm)", leave="leave_file_opened(name, file)"
    )
    result["File_close"] = Recipe(role, "file", "describe_file_close(file)", leave="leave_freed()")
    for verb in ("read", "write"):
        for suffix in ("", "_all", "_at", "_at_all", "_shared", "_ordered"):
            result.update(accesses(verb, suffix))
    return result
