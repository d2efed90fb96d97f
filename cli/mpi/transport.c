#include "cli/mpi/transport.h"

#include <mpi.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

struct send {
    struct send *next;
    MPI_Request request;
    char data[];
};

static struct send *oldest, **after_newest = &oldest;

/* MPI's own waits spin, and would take cores from the processes that still work. */
static void pause_after(int *tries)
{
    enum { QUICK_TRIES = 2000 };
    if (*tries < QUICK_TRIES) {
        ++*tries;
        sched_yield();
    } else {
        nanosleep(&(struct timespec){.tv_nsec = 200000}, NULL);
    }
}

static void free_finished_sends(void)
{
    while (oldest) {
        int done = 0;
        MPI_Test(&oldest->request, &done, MPI_STATUS_IGNORE);
        if (!done)
            return;
        struct send *next = oldest->next;
        free(oldest);
        oldest = next;
    }
    after_newest = &oldest;
}

static void start(int *rank, int *size, int *on_host)
{
    int provided = 0;
    MPI_Comm host;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, rank);
    MPI_Comm_size(MPI_COMM_WORLD, size);
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    MPI_Comm_size(host, on_host);
    MPI_Comm_free(&host);
}

/* NOLINTBEGIN(clang-analyzer-optin.mpi.MPI-Checker): it does not know MPI_Test */
static int send_copy(int to, int tag, const void *data, int size)
{
    struct send *send = malloc(sizeof *send + size);
    if (!send)
        return 0;
    send->next = NULL;
    memcpy(send->data, data, size);
    MPI_Isend(send->data, size, MPI_BYTE, to, tag, MPI_COMM_WORLD, &send->request);
    *after_newest = send;
    after_newest = &send->next;
    free_finished_sends();
    return 1;
}

static void receive(int from, int tag, void *data, int size)
{
    MPI_Request request;
    MPI_Irecv(data, size, MPI_BYTE, from, tag, MPI_COMM_WORLD, &request);
    for (int tries = 0, done = 0; MPI_Test(&request, &done, MPI_STATUS_IGNORE), !done;)
        pause_after(&tries);
}
/* NOLINTEND(clang-analyzer-optin.mpi.MPI-Checker) */

static void wait_for_sends(void)
{
    for (int tries = 0; free_finished_sends(), oldest;)
        pause_after(&tries);
}

static int probe(int *from, int tag)
{
    MPI_Status status;
    for (int tries = 0, found = 0;; pause_after(&tries)) {
        MPI_Iprobe(*from < 0 ? MPI_ANY_SOURCE : *from, tag, MPI_COMM_WORLD, &found, &status);
        if (found)
            break;
    }
    int size = 0;
    MPI_Get_count(&status, MPI_BYTE, &size);
    *from = status.MPI_SOURCE;
    return size;
}

static void finish(void)
{
    /* Over TCP, MPICH's MPI_Finalize can hang unless the processes enter it together. */
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
}

static void abort_job(int status)
{
    MPI_Abort(MPI_COMM_WORLD, status);
}

__attribute__((visibility("default"))) const struct tlog_transport tlog_transport = {
    start, send_copy, wait_for_sends, probe, receive, finish, abort_job};
