/* The waits and tests on an array of requests. */
#ifndef TLOG_CALLS_BATCHES_H
#define TLOG_CALLS_BATCHES_H

#include "wrappers/calls/call.h"

enum {
    TLOG_BATCH_ALL = 1,
    TLOG_BATCH_ANY = 2,
    TLOG_BATCH_SOME = 4,
    TLOG_BATCH_WAITS = 8,
    TLOG_BATCH_ON_STACK = 64,
};

struct tlog_batch {
    int kind;
    int count; /* 0 if the requests could not be claimed */
    const MPI_Request *handles;
    struct tlog_request **claimed;
    MPI_Status *statuses;
    void *allocated;
    struct tlog_request *few_claimed[TLOG_BATCH_ON_STACK];
    MPI_Status few_statuses[TLOG_BATCH_ON_STACK];
};

/* Replaces statuses that the program ignores. */
void tlog_enter_batch(struct tlog_call *call, struct tlog_batch *batch, int kind, int count,
                      const MPI_Request *handles, MPI_Status **statuses);
/* Those of the results that the function does not have are NULL. */
void tlog_leave_batch(struct tlog_call *call, int error, struct tlog_batch *batch, const int *flag,
                      const int *done, const int *indices);

#endif
