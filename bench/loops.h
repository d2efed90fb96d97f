/* The patterns of calls that calls.c times. Each makes about `calls` of them, and returns how many.
 */
#pragma once

#include "wrapped.h"

#include <stdbool.h>
#include <stddef.h>

#define WORLD MPI_COMM_WORLD

/* One way to reach MPI: traced, untraced, or through the floor's wrappers. */
struct mpi {
#define FIELD(name, parameters, arguments) __typeof__(MPI_##name) *(name);
    FOR_EACH_WRAPPED(FIELD)
    bool is_traced;
};

enum { NEIGHBORS = 6, REQUESTS_IN_HALO = 2 * NEIGHBORS, LARGE = 65536, MANY = 10000 };

static char outbox[LARGE], inbox[NEIGHBORS][LARGE];

static long allreduce(const struct mpi *mpi, long calls)
{
    for (long call = 0; call < calls; call++)
        mpi->Allreduce(outbox, inbox, 1, MPI_DOUBLE, MPI_SUM, WORLD);
    return calls;
}

static long iallreduce(const struct mpi *mpi, long calls)
{
    MPI_Request request;
    for (long call = 0; call < calls; call += 2) {
        mpi->Iallreduce(outbox, inbox, 1, MPI_DOUBLE, MPI_SUM, WORLD, &request);
        mpi->Wait(&request, MPI_STATUS_IGNORE);
    }
    return calls;
}

static long alltoallv(const struct mpi *mpi, long calls)
{
    const int count = 1, offset = 0;
    for (long call = 0; call < calls; call++)
        mpi->Alltoallv(outbox, &count, &offset, MPI_DOUBLE, inbox, &count, &offset, MPI_DOUBLE,
                       WORLD);
    return calls;
}

/* Takes `values` values in turn, or in no order, whose steps are harder to pack. */
static int next_of(unsigned values, bool is_scattered)
{
    static unsigned state;
    if (!is_scattered)
        return (int)(state = state + 1 < values ? state + 1 : 0);
    state = state * 1664525 + 1013904223;
    return (int)((unsigned long)state * values >> 32);
}

static inline long exchange(const struct mpi *mpi, long calls, unsigned tags, unsigned sizes,
                            bool is_scattered, MPI_Datatype type)
{
    MPI_Request requests[REQUESTS_IN_HALO];
    long made = 0;
    for (; made < calls; made += REQUESTS_IN_HALO + 1) {
        int tag[NEIGHBORS], count[NEIGHBORS];
        for (int side = 0; side < NEIGHBORS; side++) {
            tag[side] = tags > 1 ? next_of(tags, is_scattered) : side;
            count[side] = sizes > 1 ? 1 + next_of(sizes, is_scattered) : 1;
            mpi->Irecv(inbox[side], count[side], type, 0, tag[side], WORLD, &requests[side]);
        }
        for (int side = 0; side < NEIGHBORS; side++)
            mpi->Isend(outbox, count[side], type, 0, tag[side], WORLD, &requests[NEIGHBORS + side]);
        mpi->Waitall(REQUESTS_IN_HALO, requests, MPI_STATUSES_IGNORE);
    }
    return made;
}

static long halo(const struct mpi *mpi, long calls)
{
    return exchange(mpi, calls, 1, 1, false, MPI_DOUBLE);
}

static long tags(const struct mpi *mpi, long calls)
{
    return exchange(mpi, calls, 30000, 1, false, MPI_DOUBLE);
}

static long sizes(const struct mpi *mpi, long calls)
{
    return exchange(mpi, calls, 1, 2000, false, MPI_BYTE);
}

static long scattered(const struct mpi *mpi, long calls)
{
    return exchange(mpi, calls, 30000, 2000, true, MPI_BYTE);
}

static long vector(const struct mpi *mpi, long calls)
{
    MPI_Datatype column;
    MPI_Type_vector(4, 1, 2, MPI_DOUBLE, &column);
    MPI_Type_commit(&column);
    long made = exchange(mpi, calls, 1, 1, false, column);
    MPI_Type_free(&column);
    return made;
}

__attribute__((noinline)) static long descend(const struct mpi *mpi, long calls, int frames)
{
    long made = frames > 1 ? descend(mpi, calls, frames - 1) : halo(mpi, calls);
    __asm__ volatile("" : "+r"(made)); /* or this would become a loop */
    return made;
}

static long deep(const struct mpi *mpi, long calls)
{
    return descend(mpi, calls, 20);
}

static long sendrecv(const struct mpi *mpi, long calls)
{
    for (long call = 0; call < calls; call++)
        mpi->Sendrecv(outbox, 1, MPI_DOUBLE, 0, 0, inbox, 1, MPI_DOUBLE, 0, 0, WORLD,
                      MPI_STATUS_IGNORE);
    return calls;
}

static long large(const struct mpi *mpi, long calls)
{
    MPI_Request request;
    long made = 0;
    for (; made < calls / 20; made += 3) {
        mpi->Irecv(inbox, LARGE, MPI_BYTE, 0, 0, WORLD, &request);
        mpi->Send(outbox, LARGE, MPI_BYTE, 0, 0, WORLD);
        mpi->Wait(&request, MPI_STATUS_IGNORE);
    }
    return made;
}

static inline long restart(const struct mpi *mpi, long calls, int pairs)
{
    MPI_Request requests[REQUESTS_IN_HALO];
    for (int side = 0; side < pairs; side++) {
        (mpi->is_traced ? MPI_Recv_init : PMPI_Recv_init)(inbox[side], 1, MPI_DOUBLE, 0, side,
                                                          WORLD, &requests[side]);
        (mpi->is_traced ? MPI_Send_init : PMPI_Send_init)(outbox, 1, MPI_DOUBLE, 0, side, WORLD,
                                                          &requests[pairs + side]);
    }
    for (long call = 0; call < calls; call += 2) {
        mpi->Startall(2 * pairs, requests);
        mpi->Waitall(2 * pairs, requests, MPI_STATUSES_IGNORE);
    }
    for (int index = 0; index < 2 * pairs; index++)
        (mpi->is_traced ? MPI_Request_free : PMPI_Request_free)(&requests[index]);
    return calls;
}

static long startall(const struct mpi *mpi, long calls)
{
    return restart(mpi, calls, 1);
}

static long startall12(const struct mpi *mpi, long calls)
{
    return restart(mpi, calls / 4, NEIGHBORS);
}

static long put(const struct mpi *mpi, long calls)
{
    MPI_Win window;
    (mpi->is_traced ? MPI_Win_create : PMPI_Win_create)(inbox, LARGE, 1, MPI_INFO_NULL, WORLD,
                                                        &window);
    PMPI_Win_lock_all(0, window);
    for (long call = 0; call < calls; call += 2) {
        mpi->Put(outbox, 1, MPI_DOUBLE, 0, 0, 1, MPI_DOUBLE, window);
        mpi->Win_flush(0, window);
    }
    PMPI_Win_unlock_all(window);
    (mpi->is_traced ? MPI_Win_free : PMPI_Win_free)(&window);
    return calls;
}

enum poll { TEST, TESTANY, TESTALL, IPROBE };

static inline long fail_polls(const struct mpi *mpi, long calls, enum poll poll)
{
    int done, index;
    MPI_Request requests[NEIGHBORS];
    for (int side = 0; side < NEIGHBORS; side++)
        mpi->Irecv(NULL, 0, MPI_BYTE, 0, 0, WORLD, &requests[side]);
    for (long call = 0; call < calls; call++) {
        if (poll == TEST)
            mpi->Test(requests, &done, MPI_STATUS_IGNORE);
        else if (poll == TESTANY)
            mpi->Testany(NEIGHBORS, requests, &index, &done, MPI_STATUS_IGNORE);
        else if (poll == TESTALL)
            mpi->Testall(NEIGHBORS, requests, &done, MPI_STATUSES_IGNORE);
        else
            mpi->Iprobe(MPI_ANY_SOURCE, 1, WORLD, &done, MPI_STATUS_IGNORE);
    }
    for (int side = 0; side < NEIGHBORS; side++)
        mpi->Send(NULL, 0, MPI_BYTE, 0, 0, WORLD);
    mpi->Waitall(NEIGHBORS, requests, MPI_STATUSES_IGNORE);
    return calls;
}

static long test(const struct mpi *mpi, long calls)
{
    return fail_polls(mpi, calls, TEST);
}

static long testany(const struct mpi *mpi, long calls)
{
    return fail_polls(mpi, calls, TESTANY);
}

static long testall(const struct mpi *mpi, long calls)
{
    return fail_polls(mpi, calls, TESTALL);
}

static long iprobe(const struct mpi *mpi, long calls)
{
    return fail_polls(mpi, calls, IPROBE);
}

static long waitany(const struct mpi *mpi, long calls)
{
    (void)calls;
    static MPI_Request requests[MANY];
    for (int index = 0; index < MANY; index++)
        mpi->Irecv(NULL, 0, MPI_BYTE, 0, 0, WORLD, &requests[index]);
    for (int index = 0; index < MANY; index++)
        mpi->Send(NULL, 0, MPI_BYTE, 0, 0, WORLD);
    for (int index = 0, ended; index < MANY; index++)
        mpi->Waitany(MANY, requests, &ended, MPI_STATUS_IGNORE);
    return 3L * MANY;
}

/* One "call" is one message's way from a rank to the other. */
static long pingpong(const struct mpi *mpi, long calls)
{
    int rank;
    MPI_Comm_rank(WORLD, &rank);
    for (long call = 0; call < calls; call++) {
        if (call % 2 == rank)
            mpi->Send(outbox, 1, MPI_DOUBLE, 1 - rank, 0, WORLD);
        else
            mpi->Recv(inbox, 1, MPI_DOUBLE, 1 - rank, 0, WORLD, MPI_STATUS_IGNORE);
    }
    return calls;
}
