/* One communication among all ranks, in its blocking and its non-blocking form. */
#pragma once

#include "probes/probe.h"
#include "probes/protocol.h"

#define PROBE_KIND(operation) OPERATION_##operation,
enum operation_kind { PROBE_OPERATIONS(PROBE_KIND) OPERATION_KINDS };

enum { MOST_REQUESTS = 4 };

struct operation {
    enum operation_kind kind;
    int count; /* doubles in one rank's block */
    MPI_Comm comm;
    int left, right;
    double *send, *receive;
    int *counts, *offsets, *byte_offsets; /* for each block */
    MPI_Aint wide_byte_offsets[2];
    MPI_Datatype *types;
    int pending;
    MPI_Request requests[MOST_REQUESTS];
};

/* Collective. Returns NULL, or why it cannot run; then there is nothing to close. */
const char *open_operation(struct operation *operation, const char *name, int count);
void close_operation(struct operation *operation);

void run_blocking(struct operation *operation);
void start_operation(struct operation *operation);
