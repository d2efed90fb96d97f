/* A send, receive or collective of the program, set up again on scratch buffers. */
#ifndef TLOG_REFERENCE_REPLICA_H
#define TLOG_REFERENCE_REPLICA_H

#include "reference_runs/blocks.h"
#include "reference_runs/scratch.h"

#include "wrappers/mpi_state/abi.h"

/* What it sends, or what it receives: MPI's arguments, with an entry for each block. */
struct tlog_replica_side {
    struct tlog_blocks blocks;
    struct tlog_block spare;
    int *counts;
    int *displacements;
    MPI_Aint *wide_displacements;
    int *peers;
    MPI_Datatype *types; /* unless each block has its own, all are the first */
    int64_t *type_names;
    int type_count;
    int64_t offset; /* of the first byte from the address that MPI gets */
    struct tlog_scratch scratch;
    void *address;
};

struct tlog_replica {
    const struct tlog_transfer *transfer;
    struct tlog_step step;
    struct tlog_replica_side send;
    struct tlog_replica_side receive;
    MPI_Comm comm;
    bool owns_comm;
};

/* Makes its datatypes, and finds the sizes of its scratch buffers. Returns MEASURED if all is well.
 * The replica starts as zeros, but for `transfer` and `step`, and must not move afterwards. */
enum tlog_reference_outcome tlog_replica_prepare(struct tlog_replica *replica);
void tlog_replica_free(struct tlog_replica *replica);

int tlog_replica_start(const struct tlog_replica *replica, MPI_Request *request);

/* Gives the replica at `index` its communicator; collective over its members. */
bool tlog_replica_connect(struct tlog_replica *replicas, uint32_t index);

#endif
