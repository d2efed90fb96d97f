"""The parameter types of each function that is wrapped, as MPI 5.0 gives them.

They are not read from a header, so that a module that was built for an older MPI also traces what
a newer one of the same ABI has added.
"""

from __future__ import annotations

from dataclasses import dataclass

from .recipe import nonblocking_name

# A word with a capital is MPI's type of that name.
TYPES = {
    "in": "const void *",
    "out": "void *",
    "text": "const char *",
    "ints": "const int *",
    "Aints": "const MPI_Aint *",
    "Datatypes": "const MPI_Datatype *",
    "Infos": "const MPI_Info *",
    "Requests": "const MPI_Request *",
}

# A function with any of these has a large-count form, which takes the second type.
SIZED_TYPES = {
    "count": ("int ", "MPI_Count "),
    "count*": ("int *", "MPI_Count *"),
    "counts": ("const int *", "const MPI_Count *"),
    "unit": ("int ", "MPI_Aint "),
    "offsets": ("const int *", "const MPI_Aint *"),
}

SENT = "in count Datatype"
RECEIVED = "out count Datatype"
BLOCKS = "counts offsets Datatype"
TARGET = "int Aint count Datatype"

# Each also has a non-blocking and a persistent form.
COLLECTIVES = {
    "Barrier": "Comm",
    "Bcast": f"{RECEIVED} int Comm",
    "Gather Scatter": f"{SENT} {RECEIVED} int Comm",
    "Gatherv": f"{SENT} out {BLOCKS} int Comm",
    "Scatterv": f"in {BLOCKS} {RECEIVED} int Comm",
    "Allgather Alltoall Neighbor_allgather Neighbor_alltoall": f"{SENT} {RECEIVED} Comm",
    "Allgatherv Neighbor_allgatherv": f"{SENT} out {BLOCKS} Comm",
    "Alltoallv Neighbor_alltoallv": f"in {BLOCKS} out {BLOCKS} Comm",
    "Alltoallw": "in counts offsets Datatypes out counts offsets Datatypes Comm",
    "Neighbor_alltoallw": "in counts Aints Datatypes out counts Aints Datatypes Comm",
    "Allreduce Reduce_scatter_block Scan Exscan": "in out count Datatype Op Comm",
    "Reduce": "in out count Datatype Op int Comm",
    "Reduce_scatter": "in out counts Datatype Op Comm",
}

POINT_TO_POINT = {
    "Send Bsend Ssend Rsend": f"{SENT} int int Comm",
    "Isend Ibsend Issend Irsend": f"{SENT} int int Comm Request*",
    "Send_init Bsend_init Ssend_init Rsend_init": f"{SENT} int int Comm Request*",
    "Recv": f"{RECEIVED} int int Comm Status*",
    "Irecv Recv_init": f"{RECEIVED} int int Comm Request*",
    "Sendrecv": f"{SENT} int int {RECEIVED} int int Comm Status*",
    "Isendrecv": f"{SENT} int int {RECEIVED} int int Comm Request*",
    "Sendrecv_replace": f"{RECEIVED} int int int int Comm Status*",
    "Isendrecv_replace": f"{RECEIVED} int int int int Comm Request*",
    "Psend_init": "in int Count Datatype int int Comm Info Request*",
    "Precv_init": "out int Count Datatype int int Comm Info Request*",
    "Pready": "int Request",
    "Pready_list": "int ints Request",
    "Pready_range": "int int Request",
    "Parrived": "Request int int*",
    "Probe": "int int Comm Status*",
    "Iprobe": "int int Comm int* Status*",
    "Mprobe": "int int Comm Message* Status*",
    "Improbe": "int int Comm int* Message* Status*",
    "Mrecv": f"{RECEIVED} Message* Status*",
    "Imrecv": f"{RECEIVED} Message* Request*",
    "Start Cancel Request_free Buffer_iflush": "Request*",
    "Startall": "int Request*",
    "Wait": "Request* Status*",
    "Waitall": "int Request* Status*",
    "Test": "Request* int* Status*",
    "Waitany Testall": "int Request* int* Status*",
    "Waitsome Testany Testsome": "int Request* int* int* Status*",
    "Request_get_status": "Request int* Status*",
    "Request_get_status_all": "int Requests int* Status*",
    "Request_get_status_any Request_get_status_some": "int Requests int* int* Status*",
    "Buffer_detach": "out count*",
    "Buffer_flush": "",
    "Comm_detach_buffer": "Comm out count*",
    "Comm_flush_buffer": "Comm",
    "Comm_iflush_buffer": "Comm Request*",
    "Session_detach_buffer": "Session out count*",
    "Session_flush_buffer": "Session",
    "Session_iflush_buffer": "Session Request*",
}

ENVIRONMENT = {
    "Init": "int* char***",
    "Init_thread": "int* char*** int int*",
    "Finalize": "",
    "Abort": "Comm int",
    "Session_init": "Info Errhandler Session*",
    "Session_finalize": "Session*",
    "Pcontrol": "int",
    "Type_commit": "Datatype*",
    "Open_port": "Info char*",
    "Close_port": "text",
    "Publish_name Unpublish_name": "text Info text",
    "Lookup_name": "text Info char*",
}

COMMUNICATORS = {
    "Comm_dup": "Comm Comm*",
    "Comm_dup_with_info": "Comm Info Comm*",
    "Comm_idup": "Comm Comm* Request*",
    "Comm_idup_with_info": "Comm Info Comm* Request*",
    "Comm_create": "Comm Group Comm*",
    "Comm_create_group": "Comm Group int Comm*",
    "Comm_create_from_group": "Group text Info Errhandler Comm*",
    "Comm_split": "Comm int int Comm*",
    "Comm_split_type": "Comm int int Info Comm*",
    "Cart_create Graph_create": "Comm int ints ints int Comm*",
    "Cart_sub": "Comm ints Comm*",
    "Dist_graph_create": "Comm int ints ints ints ints Info int Comm*",
    "Dist_graph_create_adjacent": "Comm int ints ints int ints ints Info int Comm*",
    "Intercomm_create": "Comm int Comm int int Comm*",
    "Intercomm_create_from_groups": "Group int Group int text Info Errhandler Comm*",
    "Intercomm_merge": "Comm int Comm*",
    "Comm_accept Comm_connect": "text Info int Comm Comm*",
    "Comm_join": "int Comm*",
    "Comm_spawn": "text char** int Info int Comm Comm* int*",
    "Comm_spawn_multiple": "int char** char*** ints Infos int Comm Comm* int*",
    "Comm_set_info": "Comm Info",
    "Comm_set_name": "Comm text",
    "Comm_free Comm_disconnect": "Comm*",
}

ONE_SIDED = {
    "Put": f"{SENT} {TARGET} Win",
    "Rput": f"{SENT} {TARGET} Win Request*",
    "Get": f"{RECEIVED} {TARGET} Win",
    "Rget": f"{RECEIVED} {TARGET} Win Request*",
    "Accumulate": f"{SENT} {TARGET} Op Win",
    "Raccumulate": f"{SENT} {TARGET} Op Win Request*",
    "Get_accumulate": f"{SENT} {RECEIVED} {TARGET} Op Win",
    "Rget_accumulate": f"{SENT} {RECEIVED} {TARGET} Op Win Request*",
    "Fetch_and_op": "in out Datatype int Aint Op Win",
    "Compare_and_swap": "in in out Datatype int Aint Win",
    "Win_create": "out Aint unit Info Comm Win*",
    "Win_create_dynamic": "Info Comm Win*",
    "Win_allocate Win_allocate_shared": "Aint unit Info Comm out Win*",
    "Win_free": "Win*",
    "Win_complete Win_flush_all Win_flush_local_all Win_sync Win_unlock_all Win_wait": "Win",
    "Win_fence Win_flush Win_flush_local Win_lock_all Win_unlock": "int Win",
    "Win_lock": "int int int Win",
    "Win_post Win_start": "Group int Win",
    "Win_set_info": "Win Info",
    "Win_test": "Win int*",
}

FILES = {
    "open": "Comm text int Info File*",
    "close": "File*",
    "delete": "text Info",
    "sync": "File",
    "set_size preallocate": "File Offset",
    "get_size get_position_shared": "File Offset*",
    "seek_shared": "File Offset int",
    "set_atomicity": "File int",
    "set_info": "File Info",
    "set_view": "File Offset Datatype Datatype text Info",
}


@dataclass(frozen=True)
class Parameter:
    type: str

    def declare(self, name: str) -> str:
        return f"{self.type}{name}"


def parameter(word: str, is_large: bool) -> Parameter:
    if word in SIZED_TYPES:
        return Parameter(SIZED_TYPES[word][is_large])
    name = word.rstrip("*")
    spelled = f"{'MPI_' if name[0].isupper() else ''}{name} {word[len(name) :]}"
    return Parameter(TYPES.get(word, spelled))


def by_name(table: dict[str, str]) -> dict[str, str]:
    return {name: words for names, words in table.items() for name in names.split()}


def file_accesses(verb: str, buffer: str) -> dict[str, str]:
    data = f"{buffer} count Datatype"
    return {
        f"{verb} {verb}_all {verb}_ordered {verb}_shared": f"File {data} Status*",
        f"{verb}_at {verb}_at_all": f"File Offset {data} Status*",
        f"i{verb} i{verb}_all i{verb}_shared": f"File {data} Request*",
        f"i{verb}_at i{verb}_at_all": f"File Offset {data} Request*",
        f"{verb}_all_begin {verb}_ordered_begin": f"File {data}",
        f"{verb}_at_all_begin": f"File Offset {data}",
        f"{verb}_all_end {verb}_at_all_end {verb}_ordered_end": f"File {buffer} Status*",
    }


def prototypes() -> dict[str, list[Parameter]]:
    table = by_name({**POINT_TO_POINT, **ENVIRONMENT, **COMMUNICATORS, **ONE_SIDED})
    for name, words in by_name(COLLECTIVES).items():
        table[name] = words
        table[nonblocking_name(name)] = f"{words} Request*"
        table[f"{name}_init"] = f"{words} Info Request*"
    files = by_name({**FILES, **file_accesses("read", "out"), **file_accesses("write", "in")})
    table.update({f"File_{name}": words for name, words in files.items()})

    result = {}
    for name, words in table.items():
        result[f"MPI_{name}"] = [parameter(word, False) for word in words.split()]
        if any(word in SIZED_TYPES for word in words.split()):
            result[f"MPI_{name}_c"] = [parameter(word, True) for word in words.split()]
    return result
