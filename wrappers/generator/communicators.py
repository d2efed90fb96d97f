"""The start and end of MPI, and the calls that make and free communicators."""

from __future__ import annotations

from .recipe import Recipe

ROLE = "OTHER_COLLECTIVE"
ON_PARENT = "describe_creation(comm)"

# The position of the new communicator. The first parameter is the parent.
DERIVED = {
    "Comm_create": 2,
    "Comm_split": 3,
    "Comm_split_type": 4,
    "Cart_create": 5,
    "Cart_sub": 2,
    "Graph_create": 5,
    "Dist_graph_create": 8,
    "Dist_graph_create_adjacent": 9,
    "Intercomm_merge": 2,
}

# Their members share no parent, so the call counts as a collective of the new communicator.
PARENTLESS = {
    "Comm_create_group": ("_ _ tag created", "tag, NULL"),
    "Comm_create_from_group": ("_ label _ _ created", "0, label"),
    "Intercomm_create": ("_ _ _ _ _ created", "0, NULL"),
    "Intercomm_create_from_groups": ("_ _ _ _ label _ _ created", "0, label"),
    "Comm_accept": ("_ _ _ _ created", "0, NULL"),
    "Comm_connect": ("_ _ _ _ created", "0, NULL"),
    "Comm_join": ("_ created", "0, NULL"),
}

BY_HAND = {
    "Type_commit": ("type", "type_commit(type)"),
    "Init": ("argc argv", "init(argc, argv)"),
    "Init_thread": ("argc argv required provided", "init_thread(argc, argv, required, provided)"),
    "Finalize": ("", "finalize_world()"),
    "Abort": ("comm code", "abort(comm, code)"),
    "Session_init": ("info handler session", "session_init(info, handler, session)"),
    "Session_finalize": ("session", "session_finalize(session)"),
    "Pcontrol": ("level", "pcontrol(level)"),
    "Comm_set_name": ("comm name", "comm_set_name(comm, name)"),
}

TIMED_ONLY = "Comm_set_info Open_port Close_port Publish_name Unpublish_name Lookup_name"


def recipes() -> dict[str, Recipe]:
    result = {name: Recipe("OTHER") for name in TIMED_ONLY.split()}
    for name, (parameters, function) in BY_HAND.items():
        result[name] = Recipe("OTHER", parameters, by_hand=function)
    for name, position in DERIVED.items():
        parameters = f"comm {'_ ' * (position - 1)}created"
        result[name] = Recipe(ROLE, parameters, ON_PARENT, leave="leave_derived(created)")
    for name, (parameters, label) in PARENTLESS.items():
        result[name] = Recipe(
            ROLE,
            parameters,
            "describe_creation(MPI_COMM_NULL)",
            leave=f"leave_parentless(created, {label})",
        )
    for suffix, info in (("", ""), ("_with_info", "_")):
        result[f"Comm_dup{suffix}"] = Recipe(
            ROLE, f"comm {info} created", ON_PARENT, leave="leave_dup(created, NULL)"
        )
        result[f"Comm_idup{suffix}"] = Recipe(
            ROLE, f"comm {info} created request", ON_PARENT, leave="leave_dup(created, request)"
        )
    for name, before in (("Comm_spawn", 5), ("Comm_spawn_multiple", 6)):
        parameters = f"{'_ ' * before}comm created"
        result[name] = Recipe(ROLE, parameters, ON_PARENT, leave="leave_derived(created)")
    for name in ("Comm_free", "Comm_disconnect"):
        result[name] = Recipe(ROLE, "comm", "describe_comm_free(comm)", leave="leave_freed()")
    return result
