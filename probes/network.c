/* Times messages over their sizes, for `tlog bench network`.
 *
 * Arguments: REPETITIONS LARGEST_BYTES OVERSUBSCRIBE. */
#include "probes/probe.h"

#include <string.h>

enum pattern { PING_PONG, EXCHANGE, ALLREDUCE, PATTERNS };
enum { DATA_TAG, RIGHT_TAG, LEFT_TAG, SIGNAL_TAG };
enum { MOST_SIZES = 80, MOST_ITERATIONS = 2000, EAGER_ROUND_TRIPS = 20 };
static const double batch_s = 500e-6, eager_patience_s = 2e-3;

static char *outgoing, *incoming;

static bool is_in_pair(void)
{
    return job.rank == 0 || job.rank == job.partner;
}

/* The answer is the message itself. An unchanged buffer would stay in the peer's cache. */
static void ping_pong(int bytes)
{
    const int peer = job.partner - job.rank;
    if (job.rank == 0)
        MPI_Send(outgoing, bytes, MPI_BYTE, peer, DATA_TAG, MPI_COMM_WORLD);
    MPI_Recv(outgoing, bytes, MPI_BYTE, peer, DATA_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (job.rank != 0)
        MPI_Send(outgoing, bytes, MPI_BYTE, peer, DATA_TAG, MPI_COMM_WORLD);
}

static void exchange(int bytes)
{
    const int left = (job.rank + job.ranks - 1) % job.ranks, right = (job.rank + 1) % job.ranks;
    MPI_Request requests[4];
    MPI_Status statuses[4];
    MPI_Irecv(incoming, bytes, MPI_BYTE, left, RIGHT_TAG, MPI_COMM_WORLD, &requests[0]);
    MPI_Irecv(incoming + bytes, bytes, MPI_BYTE, right, LEFT_TAG, MPI_COMM_WORLD, &requests[1]);
    MPI_Isend(outgoing, bytes, MPI_BYTE, right, RIGHT_TAG, MPI_COMM_WORLD, &requests[2]);
    MPI_Isend(outgoing + bytes, bytes, MPI_BYTE, left, LEFT_TAG, MPI_COMM_WORLD, &requests[3]);
    MPI_Waitall(4, requests, statuses);
}

static void iterate(enum pattern pattern, int bytes)
{
    if (pattern == ALLREDUCE)
        MPI_Allreduce(outgoing, incoming, bytes / (int)sizeof(double), MPI_DOUBLE, MPI_SUM,
                      MPI_COMM_WORLD);
    else if (pattern == EXCHANGE)
        exchange(bytes);
    else if (is_in_pair())
        ping_pong(bytes);
}

/* The slowest rank's time for one iteration. */
static double time_batch(enum pattern pattern, int bytes, int iterations)
{
    iterate(pattern, bytes);
    MPI_Barrier(MPI_COMM_WORLD);
    const double begin = now();
    for (int i = 0; i < iterations; i++)
        iterate(pattern, bytes);
    double each_s = (now() - begin) / iterations;
    MPI_Allreduce(MPI_IN_PLACE, &each_s, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    return each_s;
}

static int iterations_for(enum pattern pattern, int bytes)
{
    time_batch(pattern, bytes, 2);
    const double fitting = batch_s / time_batch(pattern, bytes, 4);
    return fitting < 2 ? 2 : fitting < MOST_ITERATIONS ? (int)fitting : MOST_ITERATIONS;
}

/* Whether a send completes before its receive is posted. Round trips keep both libraries making
 * progress meanwhile, so the answer does not hang on the machine's speed. */
static bool is_eager(int bytes)
{
    int done = false, more = true;
    if (job.rank == 0) {
        MPI_Request request;
        MPI_Isend(outgoing, bytes, MPI_BYTE, job.partner, DATA_TAG, MPI_COMM_WORLD, &request);
        const double end = now() + eager_patience_s;
        for (int trips = 0; more; trips++) {
            MPI_Test(&request, &done, MPI_STATUS_IGNORE);
            more = !done && (trips < EAGER_ROUND_TRIPS || now() < end);
            MPI_Ssend(&more, 1, MPI_INT, job.partner, SIGNAL_TAG, MPI_COMM_WORLD);
        }
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    } else if (job.rank == job.partner) {
        while (more)
            MPI_Recv(&more, 1, MPI_INT, 0, SIGNAL_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        MPI_Recv(incoming, bytes, MPI_BYTE, 0, DATA_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Bcast(&done, 1, MPI_INT, 0, MPI_COMM_WORLD);
    return done;
}

/* The largest eager size, which is `largest` if all are. */
static int find_eager_limit(int largest)
{
    int eager = 0, beyond = largest + 1;
    while (beyond - eager > 1) {
        const int middle = eager + (beyond - eager) / 2;
        *(is_eager(middle) ? &eager : &beyond) = middle;
    }
    return eager;
}

static int ascending(const void *one, const void *other)
{
    return *(const int *)one - *(const int *)other;
}

/* Powers of two, the sizes halfway between, and both sides of the eager limit. */
static int choose_sizes(enum pattern pattern, int largest, int eager_limit, int *sizes)
{
    int all[MOST_SIZES] = {largest, eager_limit, eager_limit + 1}, count = 3, chosen = 0;
    for (long size = 1; size < largest; size *= 2) {
        all[count++] = (int)size;
        all[count++] = (int)(size + size / 2);
    }
    qsort(all, count, sizeof *all, ascending);
    const int unit = pattern == ALLREDUCE ? (int)sizeof(double) : 1;
    for (int i = 0; i < count && all[i] <= largest; i++)
        if (all[i] % unit == 0 && all[i] > (chosen > 0 ? sizes[chosen - 1] : 0))
            sizes[chosen++] = all[i];
    return chosen;
}

/* Each repetition passes over all sizes, so that a disturbance does not bend the curve. */
static void measure(enum pattern pattern, int repetitions, int largest, int eager_limit)
{
    static const char *const names[PATTERNS] = {"ping_pong", "exchange", "allreduce"};
    int sizes[MOST_SIZES], iterations[MOST_SIZES];
    const int count = choose_sizes(pattern, largest, eager_limit, sizes);
    double *samples = allocate((size_t)count * repetitions, sizeof *samples);
    for (int i = 0; i < count; i++)
        iterations[i] = iterations_for(pattern, sizes[i]);
    for (int repetition = 0; repetition < repetitions; repetition++)
        for (int i = 0; i < count; i++)
            samples[i * repetitions + repetition] =
                time_batch(pattern, sizes[i], iterations[i]) / (pattern == PING_PONG ? 2 : 1);
    for (int i = 0; i < count; i++) {
        say("size %s %d", names[pattern], sizes[i]);
        say_samples("time", samples + (size_t)i * repetitions, repetitions);
    }
    free(samples);
}

static void measure_all(int repetitions, int largest)
{
    outgoing = allocate(2, largest);
    incoming = allocate(2, largest);
    /* A connection that is still being set up holds back even small sends. */
    time_batch(PING_PONG, 1, 100);
    const int eager_limit = find_eager_limit(largest);
    if (eager_limit < largest)
        say("eager %d", eager_limit);
    for (enum pattern pattern = PING_PONG; pattern < PATTERNS; pattern++)
        measure(pattern, repetitions, largest, eager_limit);
    free(outgoing);
    free(incoming);
}

int probe_network(int argc, char **argv)
{
    start_probe(&argc, &argv, MPI_THREAD_SINGLE, 3);
    const int largest = (int)strtol(argv[2], NULL, 10);
    if (job.ranks < 2) {
        say("refuse it takes at least two ranks, and the job had one");
    } else if (job.cores.each_rank == 0 && strcmp(argv[3], "1") != 0) {
        say("refuse there are more ranks than cores; see --oversubscribe");
    } else if (!fits_memory(5.0 * largest)) {
        say("refuse the buffers would take over half of a node's memory");
    } else {
        measure_all((int)strtol(argv[1], NULL, 10), largest);
    }
    return finish_probe();
}
