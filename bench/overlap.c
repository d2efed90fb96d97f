/* A program that measures for itself how much of an exchange it hides:
 *
 *     overlap halo|alltoall|allreduce plain|test [small|huge|unwritten]
 *
 * It times its calls around 10 ms of sleep, which stands in for computing on a spare core. With
 * `test`, it calls MPI_Testall every 200 microseconds. At its end it times the exchange alone, with
 * nothing between start and wait. Each rank prints the median alone, the median in the calls
 * around the sleep, and the mean time that a round hid, in seconds. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

enum { BYTES = 1 << 20, ROUNDS = 30, SLICES = 50, SLICE_NS = 200000, HUGE_PAGE = 2 << 20 };

static const char *pattern;
static int rank, size;
static char *outgoing, *incoming;
static MPI_Request requests[4];
static MPI_Status statuses[4];

static char *allocate(const char *pages, int is_sent)
{
    size_t bytes = (size_t)size * HUGE_PAGE;
    char *mapping =
        mmap(NULL, bytes + HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapping == MAP_FAILED)
        MPI_Abort(MPI_COMM_WORLD, 1);
    char *buffer = mapping + -(size_t)mapping % HUGE_PAGE;
    madvise(buffer, bytes, strcmp(pages, "huge") == 0 ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
    if (!is_sent || strcmp(pages, "unwritten") != 0)
        memset(buffer, 0, bytes);
    return buffer;
}

static int start(void)
{
    MPI_Comm world = MPI_COMM_WORLD;
    if (strcmp(pattern, "alltoall") == 0) {
        MPI_Ialltoall(outgoing, BYTES, MPI_BYTE, incoming, BYTES, MPI_BYTE, world, requests);
        return 1;
    }
    if (strcmp(pattern, "allreduce") == 0) {
        MPI_Iallreduce(outgoing, incoming, BYTES / 8, MPI_DOUBLE, MPI_SUM, world, requests);
        return 1;
    }
    int left = (rank + size - 1) % size, right = (rank + 1) % size;
    MPI_Irecv(incoming, BYTES, MPI_BYTE, left, 0, world, &requests[0]);
    MPI_Irecv(incoming + BYTES, BYTES, MPI_BYTE, right, 1, world, &requests[1]);
    MPI_Isend(outgoing, BYTES, MPI_BYTE, right, 0, world, &requests[2]);
    MPI_Isend(outgoing + BYTES, BYTES, MPI_BYTE, left, 1, world, &requests[3]);
    return 4;
}

static void sleep_for(long nanoseconds)
{
    nanosleep(&(struct timespec){.tv_nsec = nanoseconds}, NULL);
}

static double alone(void)
{
    MPI_Barrier(MPI_COMM_WORLD);
    double began = MPI_Wtime();
    MPI_Waitall(start(), requests, statuses);
    return MPI_Wtime() - began;
}

static double inside_mpi(int tests)
{
    MPI_Barrier(MPI_COMM_WORLD);
    double began = MPI_Wtime();
    int count = start();
    double inside = MPI_Wtime() - began;
    for (int slice = 0, done = 0; tests && slice < SLICES; slice++) {
        sleep_for(SLICE_NS);
        began = MPI_Wtime();
        if (!done)
            MPI_Testall(count, requests, &done, statuses);
        inside += MPI_Wtime() - began;
    }
    if (!tests)
        sleep_for((long)SLICES * SLICE_NS);
    /* At the first call after a sleep, tlog reads the scheduler's counters. That is no cost of the
     * exchange, so it gets a call that moves nothing and is not timed. */
    MPI_Wait(&(MPI_Request){MPI_REQUEST_NULL}, MPI_STATUS_IGNORE);
    began = MPI_Wtime();
    MPI_Waitall(count, requests, statuses);
    return inside + MPI_Wtime() - began;
}

static int ascending(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static double median(double *times)
{
    qsort(times, ROUNDS, sizeof *times, ascending);
    return times[ROUNDS / 2];
}

/* MPI_Finalize calls this once MPICH has stopped its progress thread. On a rank's own core, that
 * thread takes a scheduler's slice from many rounds, which is no cost of the exchange. */
static int compare_with_alone(MPI_Comm comm, int key, void *inside_times, void *state)
{
    (void)comm, (void)key, (void)state;
    double times[ROUNDS], *inside = inside_times, hidden = 0;
    /* The first rounds, which follow the sleeps, only warm up. */
    for (int round = 0; round < 4 * ROUNDS; round++)
        times[round % ROUNDS] = alone();
    double reference = median(times);
    for (int round = 0; round < ROUNDS; round++)
        hidden += inside[round] < reference ? reference - inside[round] : 0;
    printf("%.9f %.9f %.9f\n", reference, median(inside), hidden / ROUNDS);
    return MPI_SUCCESS;
}

int main(int argc, char **argv)
{
    if (argc < 3) {
        fputs("usage: overlap halo|alltoall|allreduce plain|test [small|huge|unwritten]\n", stderr);
        return 2;
    }
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    pattern = argv[1];
    outgoing = allocate(argc > 3 ? argv[3] : "small", 1);
    incoming = allocate(argc > 3 ? argv[3] : "small", 0);
    double inside[ROUNDS];
    for (int round = 0; round < ROUNDS; round++)
        inside[round] = inside_mpi(strcmp(argv[2], "test") == 0);
    int key = MPI_KEYVAL_INVALID;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, compare_with_alone, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, inside);
    MPI_Finalize();
    return 0;
}
