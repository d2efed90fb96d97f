#include "wrappers/mpi_state/job_comm.h"

#include "libtrace/record/say.h"

#include <sched.h>
#include <stdlib.h>
#include <time.h>

enum { SPINS = 64, YIELD_NS = 2000000, LONGEST_NAP_NS = 10000000, PATIENCE_S = 10 };

static MPI_Comm comm;
static struct tlog_ranks ranks;

struct waiting {
    unsigned polls;
    uint64_t since;
};

/* Naps grow with the wait. Where ranks outnumber cores, those that wait would otherwise take the
 * core from the few that have work. */
static void back_off(struct waiting *waiting)
{
    uint64_t now = tlog_clock_monotonic();
    if (waiting->polls++ == 0)
        waiting->since = now;
    uint64_t waited = now - waiting->since;
    uint64_t nap = waited / 16 < LONGEST_NAP_NS ? waited / 16 : LONGEST_NAP_NS;
    if (waited > YIELD_NS)
        nanosleep(&(struct timespec){.tv_nsec = (long)nap}, NULL);
    else if (waiting->polls > SPINS)
        sched_yield();
}

void tlog_job_wait(MPI_Request *request)
{
    int done = 0;
    struct waiting waiting = {0};
    while (PMPI_Test(request, &done, MPI_STATUS_IGNORE) == MPI_SUCCESS && !done)
        back_off(&waiting);
}

static void wait_if_started(int error, MPI_Request *request)
{
    if (error == MPI_SUCCESS)
        tlog_job_wait(request);
}

static void send_data(int to, const void *data, size_t size)
{
    MPI_Request request;
    /* The receiver takes an empty message for a failure. */
    int count = size <= INT_MAX ? (int)size : 0;
    wait_if_started(PMPI_Isend(data, count, MPI_BYTE, to, TLOG_TAG_DATA, comm, &request), &request);
}

static void *receive_data(int from, size_t *size)
{
    MPI_Status status;
    int found = 0, count = 0;
    *size = 0;
    for (struct waiting waiting = {0};; back_off(&waiting)) {
        if (PMPI_Iprobe(from, TLOG_TAG_DATA, comm, &found, &status) != MPI_SUCCESS)
            return NULL;
        if (found)
            break;
    }
    PMPI_Get_count(&status, MPI_BYTE, &count);
    void *data = malloc((size_t)count + 1);
    MPI_Request request;
    wait_if_started(
        PMPI_Irecv(data, data ? count : 0, MPI_BYTE, from, TLOG_TAG_DATA, comm, &request),
        &request);
    *size = (size_t)count;
    return data;
}

void *tlog_job_exchange(int partner, const void *data, size_t size, size_t *received)
{
    MPI_Request request;
    int error = PMPI_Isend(data, (int)size, MPI_BYTE, partner, TLOG_TAG_DATA, comm, &request);
    void *answer = receive_data(partner, received);
    wait_if_started(error, &request);
    return answer;
}

/* A rank may never come. Only the first and the last rank say so, to keep the output short. */
static void wait_for_all_ranks(MPI_Request *request, const char *function, const char *advice)
{
    int rank = 0, size = 1, done = 0;
    PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
    PMPI_Comm_size(MPI_COMM_WORLD, &size);
    time_t deadline = time(NULL) + PATIENCE_S;
    for (struct waiting waiting = {0}; time(NULL) <= deadline; back_off(&waiting))
        if (PMPI_Test(request, &done, MPI_STATUS_IGNORE) != MPI_SUCCESS || done)
            return;
    if (rank == 0 || rank == size - 1)
        tlog_say("rank %d has waited %d s in %s for the other ranks, and goes on waiting. %s", rank,
                 PATIENCE_S, function, advice);
    tlog_job_wait(request);
}

bool tlog_job_comm_open(void)
{
    MPI_Request request;
    if (ranks.size > 0)
        return true;
    if (PMPI_Comm_idup(MPI_COMM_WORLD, &comm, &request) != MPI_SUCCESS)
        return false;
    wait_for_all_ranks(
        &request, "MPI_Init",
        "If some ranks are not traced, or have TLOG_SYNC=off, all need TLOG_SYNC=off.");
    PMPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    ranks = (struct tlog_ranks){.send = send_data, .receive = receive_data};
    PMPI_Comm_rank(comm, &ranks.rank);
    PMPI_Comm_size(comm, &ranks.size);
    return true;
}

void tlog_job_comm_close(void)
{
    if (ranks.size > 0)
        PMPI_Comm_free(&comm);
    ranks.size = 0;
}

const struct tlog_ranks *tlog_job_ranks(void)
{
    return ranks.size > 0 ? &ranks : NULL;
}

MPI_Comm tlog_job_comm(void)
{
    return comm;
}

void tlog_job_barrier(void)
{
    MPI_Request request;
    wait_if_started(PMPI_Ibarrier(comm, &request), &request);
}

int tlog_job_max(int value)
{
    MPI_Request request;
    int result = value;
    wait_if_started(PMPI_Iallreduce(&value, &result, 1, MPI_INT, MPI_MAX, comm, &request),
                    &request);
    return result;
}

int tlog_job_max_or_advise(int value, const char *function, const char *advice)
{
    MPI_Request request;
    int result = value;
    if (PMPI_Iallreduce(&value, &result, 1, MPI_INT, MPI_MAX, comm, &request) == MPI_SUCCESS)
        wait_for_all_ranks(&request, function, advice);
    return result;
}

void tlog_job_broadcast(void *data, int size)
{
    MPI_Request request;
    wait_if_started(PMPI_Ibcast(data, size, MPI_BYTE, 0, comm, &request), &request);
}

void tlog_job_say(const char *text)
{
    int precedence = *text ? ranks.size - ranks.rank : 0;
    bool prints =
        ranks.size > 0 ? tlog_job_max(precedence) == precedence : tlog_run.facts.rank == 0;
    if (*text && prints)
        tlog_say("%s", text);
}
