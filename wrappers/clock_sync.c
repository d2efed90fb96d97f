#include "wrappers/clock_sync.h"

#include "wrappers/mpi_state/job_comm.h"

/* Ranks that share a core get a short round trip only now and then, or never. */
enum { MIN_PINGS = 8, MAX_PINGS = 200, PATIENCE_NS = 20000000 };

static void answer_pings(int child)
{
    MPI_Comm comm = tlog_job_comm();
    for (;;) {
        uint64_t more = 0;
        MPI_Request request;
        if (PMPI_Irecv(&more, 1, MPI_UINT64_T, child, TLOG_TAG_PING, comm, &request) != MPI_SUCCESS)
            return;
        tlog_job_wait(&request);
        uint64_t now = tlog_now_exactly();
        if (!more || PMPI_Send(&now, 1, MPI_UINT64_T, child, TLOG_TAG_PING, comm) != MPI_SUCCESS)
            return;
    }
}

/* The parent read its clock within the round trip, so the middle is off by at most half of it. */
static void ping(int parent, struct tlog_clock_sync *best)
{
    MPI_Comm comm = tlog_job_comm();
    const uint64_t more = 1;
    uint64_t answer = 0;
    MPI_Request request;
    if (PMPI_Irecv(&answer, 1, MPI_UINT64_T, parent, TLOG_TAG_PING, comm, &request) != MPI_SUCCESS)
        return;
    uint64_t sent = tlog_now_exactly();
    PMPI_Send(&more, 1, MPI_UINT64_T, parent, TLOG_TAG_PING, comm);
    tlog_job_wait(&request);
    uint64_t received = tlog_now_exactly();
    uint64_t half = (received - sent + 1) / 2;
    if (received >= sent && answer != 0 && (!best->measured || half < best->error_ticks))
        *best = (struct tlog_clock_sync){sent + half, answer, half, parent, 1};
}

static struct tlog_clock_sync measure_against(int parent)
{
    struct tlog_clock_sync best = {.parent = parent};
    /* The first round trip includes the wait for the parent's earlier children. */
    ping(parent, &best);
    uint64_t deadline = tlog_clock_monotonic() + PATIENCE_NS;
    for (int count = 1; count < MAX_PINGS; count++) {
        if (count >= MIN_PINGS && tlog_clock_monotonic() > deadline)
            break;
        ping(parent, &best);
    }
    const uint64_t no_more = 0;
    PMPI_Send(&no_more, 1, MPI_UINT64_T, parent, TLOG_TAG_PING, tlog_job_comm());
    return best;
}

struct tlog_clock_sync tlog_clock_sync(void)
{
    const struct tlog_ranks *job = tlog_job_ranks();
    uint64_t start = tlog_now();
    struct tlog_clock_sync sync = {start, start, 0, 0, 1};
    for (int64_t step = 1; step < job->size; step *= 2) {
        if (job->rank < step && job->rank + step < job->size)
            answer_pings((int)(job->rank + step));
        else if (job->rank >= step && job->rank < 2 * step)
            sync = measure_against((int)(job->rank - step));
    }
    tlog_job_barrier();
    struct tlog_thread *recorder = tlog_thread_current();
    if (recorder) {
        uint64_t end = tlog_now();
        tlog_ring_own_work(&recorder->ring, TLOG_OWN_CLOCK_SYNC, end - start, end);
    }
    return sync;
}
