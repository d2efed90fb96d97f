"""Windows and one-sided calls."""

from __future__ import annotations

from .recipe import ALL_PARTS, NO_PARTS, Recipe

ROLE = "ONE_SIDED"
TRANSFER = "_ count type target _ _ _"

# Parameters, operation, and the count and type of what is sent and of what is received.
ACCESSES = {
    "Put": (f"{TRANSFER} win", "PUT", "count, type, 0, type"),
    "Get": (f"{TRANSFER} win", "GET", "0, type, count, type"),
    "Accumulate": (f"{TRANSFER} _ win", "ACCUMULATE", "count, type, 0, type"),
    "Get_accumulate": (
        "_ count type _ resultcount resulttype target _ _ _ op win",
        "FETCH_AND_OP",
        "op == MPI_NO_OP ? 0 : count, type, resultcount, resulttype",
    ),
    "Fetch_and_op": ("_ _ type target _ op win", "FETCH_AND_OP", "op != MPI_NO_OP, type, 1, type"),
    "Compare_and_swap": ("_ _ _ type target _ win", "COMPARE_AND_SWAP", "2, type, 1, type"),
}

# Parameters, operation, target and whether it is exclusive.
SYNCHRONISATIONS = {
    "Win_fence": ("_ win", "FENCE, NULL, false"),
    "Win_lock": ("kind target _ win", "LOCK, &target, kind == MPI_LOCK_EXCLUSIVE"),
    "Win_lock_all": ("_ win", "LOCK, NULL, false"),
    "Win_unlock": ("target win", "UNLOCK, &target, false"),
    "Win_unlock_all": ("win", "UNLOCK, NULL, false"),
    "Win_flush": ("target win", "FLUSH, &target, false"),
    "Win_flush_local": ("target win", "FLUSH, &target, false"),
    "Win_flush_all": ("win", "FLUSH, NULL, false"),
    "Win_flush_local_all": ("win", "FLUSH, NULL, false"),
    "Win_complete": ("win", "EPOCH_END, NULL, false"),
}

CREATIONS = {
    "Win_create": "_ _ _ _ comm win",
    "Win_create_dynamic": "_ comm win",
    "Win_allocate": "_ _ _ comm _ win",
    "Win_allocate_shared": "_ _ _ comm _ win",
}


def recipes() -> dict[str, Recipe]:
    result = {name: Recipe(ROLE, fast=NO_PARTS) for name in ("Win_post", "Win_start", "Win_wait")}
    result["Win_set_info"] = Recipe(ROLE)
    # Programs spin on MPI_Win_sync to watch shared memory, so it folds as a poll does.
    result["Win_sync"] = Recipe(ROLE, leave="leave_poll(&(const int){0})", fast=NO_PARTS)
    result["Win_test"] = Recipe(ROLE, "_ flag", leave="leave_poll(flag)", fast=NO_PARTS)
    result["Win_free"] = Recipe(ROLE, "win", "describe_window_free(win)", leave="leave_freed()")
    for name, (parameters, operation, sizes) in ACCESSES.items():
        describe = f"describe_access(TLOG_OP_{operation}, {sizes}, target, win)"
        result[name] = Recipe(ROLE, parameters, describe, leave="leave_blocking()", fast=ALL_PARTS)
        result[f"R{name.lower()}"] = Recipe(
            ROLE, f"{parameters} request", describe, leave="leave_started(request)", fast=ALL_PARTS
        )
    for name, (parameters, arguments) in SYNCHRONISATIONS.items():
        describe = f"describe_epoch(TLOG_OP_{arguments}, win)"
        result[name] = Recipe(ROLE, parameters, describe, leave="leave_blocking()", fast=ALL_PARTS)
    for name, parameters in CREATIONS.items():
        result[name] = Recipe(
            ROLE, parameters, "describe_creation(comm)", leave="leave_window_created(win)"
        )
    return result
