/* What the tracer knows of one communicator, or of the group behind a window or file. */
#ifndef TLOG_WRAPPERS_COMM_H
#define TLOG_WRAPPERS_COMM_H

#include "wrappers/mpi_state/mpi_thread.h"

struct tlog_comm {
    struct tlog_comm_definition definition;
    int size;
    int peers; /* the size of the remote group, or of its own */
    bool is_inter;
    uint64_t members; /* a hash that all of them agree on */
    struct tlog_rank_range *ranges;
    /* The topology's neighbours, with MPI_PROC_NULL: the sources, then the destinations. */
    int *neighbors;
    int in_degree;
    int out_degree;
    char *name;

    uint32_t creations;        /* the calls that made something from it */
    uint32_t persistent_inits; /* of collectives */
    uint32_t references;
    uint64_t defined_in; /* a bit for each of the first 64 threads' logs */
    uint64_t key;
    struct tlog_comm *next;
};

/* Both return NULL on failure. The new object has one reference, and no id yet. */
struct tlog_comm *tlog_comm_query(MPI_Comm handle);
struct tlog_comm *tlog_comm_copy(const struct tlog_comm *original);
void tlog_comm_destroy(struct tlog_comm *comm);
/* Makes `holder` hold a reference to `comm` in place of its own. Either may be NULL. */
void tlog_comm_replace(struct tlog_comm **holder, struct tlog_comm *comm);
void tlog_comm_write_definition(struct tlog_thread *recorder, struct tlog_comm *comm);

/* The group of all ranks of the job. It stays the caller's, and may be MPI_GROUP_NULL. */
void tlog_comm_set_world_group(MPI_Group group);

TLOG_INLINE void tlog_comm_retain(struct tlog_comm *comm)
{
    if (TLOG_UNLIKELY(tlog_is_thread_multiple))
        __atomic_add_fetch(&comm->references, 1, __ATOMIC_RELAXED);
    else
        comm->references++;
}

TLOG_INLINE void tlog_comm_release(struct tlog_comm *comm)
{
    uint32_t left = TLOG_UNLIKELY(tlog_is_thread_multiple)
                        ? __atomic_sub_fetch(&comm->references, 1, __ATOMIC_ACQ_REL)
                        : --comm->references;
    if (TLOG_UNLIKELY(left == 0))
        tlog_comm_destroy(comm);
}

TLOG_INLINE void tlog_comm_define(struct tlog_thread *recorder, struct tlog_comm *comm)
{
    uint64_t defined_in = __atomic_load_n(&comm->defined_in, __ATOMIC_RELAXED);
    if (TLOG_UNLIKELY(recorder->number >= 64 || !(defined_in >> recorder->number & 1)))
        tlog_comm_write_definition(recorder, comm);
}

#endif
