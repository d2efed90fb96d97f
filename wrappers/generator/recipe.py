"""How one MPI function is wrapped."""

from __future__ import annotations

from dataclasses import dataclass

# Values for Recipe.fast.
NO_PARTS = "0"
SENDING = "TLOG_SENDS | TLOG_CONTEXT"
RECEIVING = "TLOG_RECEIVES | TLOG_CONTEXT"
SENDING_AND_RECEIVING = "TLOG_SENDS | TLOG_RECEIVES | TLOG_CONTEXT"
ALL_PARTS = "TLOG_ALL_PARTS"


@dataclass(frozen=True)
class Recipe:
    """Hooks are C calls without their `tlog_` prefix and their leading arguments.

    Each gets the call first, and `leave` then gets MPI's error code. `parameters` names the
    function's parameters by position, as every MPI spells them differently; `_` is one that no
    hook needs, and so are those past the end.
    """

    role: str
    parameters: str = ""
    describe: str = ""
    enter: str = "enter()"
    leave: str = "leave_plain()"
    local: str = ""
    # Gives a frequent function a fast path: the parts of its shape that `describe` may set.
    fast: str = ""
    # On the fast path, stands in for `describe` if the handles are those of the path's last call.
    repeats: str = ""
    # A hand-written function that stands for the whole wrapper. It gets the function's number and
    # the return word first.
    by_hand: str = ""


def nonblocking_name(name: str) -> str:
    return f"I{name[0].lower()}{name[1:]}"


def three_forms(name: str, role: str, parameters: str, describe: str) -> dict[str, Recipe]:
    """The blocking, non-blocking and persistent form of a collective."""
    return {
        name: Recipe(role, parameters, describe, leave="leave_blocking()"),
        nonblocking_name(name): Recipe(
            role, f"{parameters} request", describe, leave="leave_started(request)"
        ),
        f"{name}_init": Recipe(
            role, f"{parameters} _ request", describe, "enter_plain()", "leave_persistent(request)"
        ),
    }
