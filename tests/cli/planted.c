/* Programs with one known fault each, or none: planted MODE. The tests find a line by its comment.
 *
 * A sleep stands in for computing, so that ranks need no core of their own. Rank 0 prints the
 * waiting that the ranks' own clock readings imply, which stays true on a busy machine. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define WORLD MPI_COMM_WORLD

enum { ROUNDS = 8, MOST_RANKS = 64, LARGE = 2 << 20 };

static int rank, ranks, last;
static double arrivals[ROUNDS];
static char *out, *in;
static MPI_Status statuses[2];

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static void compute(long milliseconds)
{
    const struct timespec time = {milliseconds / 1000, milliseconds % 1000 * 1000000};
    nanosleep(&time, NULL);
}

static void work_until_arrival(int round, int slow_rank)
{
    compute(rank == slow_rank ? 60 : 10);
    arrivals[round] = now();
}

static void collective(int round)
{
    work_until_arrival(round, last);
    MPI_Allreduce(out, in, 1, MPI_INT, MPI_SUM, WORLD); /* collective */
}

static void blocking(int round)
{
    work_until_arrival(round, 1);
    if (rank == 1)
        MPI_Send(out, 8, MPI_BYTE, 0, 0, WORLD); /* blocking */
    else
        MPI_Recv(in, 8, MPI_BYTE, 1, 0, WORLD, statuses);
}

static void nonblocking(int round)
{
    MPI_Request request;
    if (rank == 0)
        MPI_Irecv(in, 8, MPI_BYTE, 1, 0, WORLD, &request);
    work_until_arrival(round, 1);
    if (rank == 1)
        MPI_Isend(out, 8, MPI_BYTE, 0, 0, WORLD, &request); /* nonblocking */
    MPI_Wait(&request, statuses);
}

static void persistent(int round)
{
    static MPI_Request request;
    if (round == 0 && rank == 1)
        MPI_Send_init(out, 8, MPI_BYTE, 0, 0, WORLD, &request);
    else if (round == 0)
        MPI_Recv_init(in, 8, MPI_BYTE, 1, 0, WORLD, &request);
    work_until_arrival(round, 1);
    MPI_Start(&request); /* persistent */
    MPI_Wait(&request, statuses);
    if (round == ROUNDS - 1)
        MPI_Request_free(&request);
}

static void neighbors(int round)
{
    static MPI_Comm line;
    if (round == 0)
        MPI_Cart_create(WORLD, 1, &ranks, (int[]){0}, 0, &line);
    work_until_arrival(round, 1);
    MPI_Neighbor_allgather(out, 8, MPI_BYTE, in, 8, MPI_BYTE, line); /* neighbors */
}

static void stalled(int round)
{
    MPI_Request request;
    MPI_Barrier(WORLD);
    MPI_Ialltoall(out, LARGE, MPI_BYTE, in, LARGE, MPI_BYTE, WORLD, &request);
    work_until_arrival(round, 1);
    MPI_Wait(&request, statuses); /* stalled */
}

static void balanced(int round)
{
    (void)round;
    compute(100);
    MPI_Allreduce(out, in, 1, MPI_INT, MPI_SUM, WORLD);
}

static void rotating(int round)
{
    work_until_arrival(round, round % ranks);
    MPI_Barrier(WORLD); /* rotating */
}

static void two_phases(int round)
{
    work_until_arrival(round, 0);
    MPI_Barrier(WORLD); /* first phase */
    work_until_arrival(round, 1);
    MPI_Barrier(WORLD); /* second phase */
}

static int copy_slowly(MPI_Comm comm, int key, void *state, void *from, void *to, int *copied)
{
    (void)comm, (void)key, (void)state, (void)from, (void)to;
    compute(rank == 1 ? 60 : 10);
    *copied = 0;
    return MPI_SUCCESS;
}

/* A callback makes a call slow without any peer. */
static void slow_call(int round)
{
    int key;
    MPI_Comm copy;
    MPI_Comm_create_keyval(copy_slowly, MPI_COMM_NULL_DELETE_FN, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    MPI_Comm_dup(MPI_COMM_SELF, &copy); /* slow_call */
    MPI_Comm_free(&copy);
    MPI_Comm_delete_attr(MPI_COMM_SELF, key);
    MPI_Comm_free_keyval(&key);
    arrivals[round] = now();
    MPI_Barrier(WORLD);
}

/* What makes the rank late is not in the trace. */
static void paused(int round)
{
    MPI_Pcontrol(0);
    work_until_arrival(round, 1);
    MPI_Pcontrol(1);
    MPI_Barrier(WORLD); /* paused */
}

static void halo(long window_ms)
{
    MPI_Request requests[2];
    for (int i = 0; i < 8; i++) {
        MPI_Barrier(WORLD);
        MPI_Irecv(in, 2 * LARGE, MPI_BYTE, last - rank, 0, WORLD, &requests[0]);
        MPI_Isend(out, 2 * LARGE, MPI_BYTE, last - rank, 0, WORLD, &requests[1]);
        if (window_ms)
            compute(window_ms);
        MPI_Waitall(2, requests, statuses); /* halo */
        if (!window_ms)
            compute(2);
    }
}

static void unhidden(int round)
{
    (void)round;
    halo(4);
}

static void empty_window(int round)
{
    (void)round;
    halo(0);
}

static void small_messages(int round)
{
    (void)round;
    for (int i = 0; i < 20000; i++)
        if (rank == 1)
            MPI_Send(out, 8, MPI_BYTE, 0, 0, WORLD); /* small messages */
        else
            MPI_Recv(in, 8, MPI_BYTE, 1, 0, WORLD, statuses);
    MPI_Barrier(WORLD);
}

/* As many small messages, but each is the answer to the last. */
static void ping_pong(int round)
{
    (void)round;
    for (int i = 0; i < 40; i++)
        if (i % 2 == rank)
            MPI_Send(out, 8, MPI_BYTE, 1 - rank, 0, WORLD);
        else
            MPI_Recv(in, 8, MPI_BYTE, 1 - rank, 0, WORLD, statuses);
}

static void polling(int round)
{
    MPI_Request request;
    work_until_arrival(round, 1);
    if (rank == 1) {
        MPI_Send(out, 8, MPI_BYTE, 0, 0, WORLD);
        return;
    }
    MPI_Irecv(in, 8, MPI_BYTE, 1, 0, WORLD, &request);
    for (int done = 0; !done;)
        MPI_Test(&request, &done, statuses); /* polling */
}

static void one_sided_and_io(int round)
{
    if (round > 0)
        return;
    MPI_Win window;
    MPI_Win_create(in, LARGE, 1, MPI_INFO_NULL, WORLD, &window);
    MPI_Win_fence(0, window);
    if (rank == 1)
        MPI_Put(out, 3000, MPI_BYTE, 0, 0, 3000, MPI_BYTE, window);
    MPI_Win_fence(0, window);
    MPI_Win_free(&window);

    MPI_File file;
    MPI_File_open(WORLD, "data", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    MPI_File_write_at(file, 4096 * rank, out, 4096, MPI_BYTE, statuses);
    MPI_File_read_at(file, 4096 * rank, in, 1024, MPI_BYTE, statuses);
    MPI_File_close(&file);
}

static void print_true_waiting(void)
{
    static double all[MOST_RANKS][ROUNDS];
    /* With both names of one function in use, tlog leaves the PMPI calls out. */
    PMPI_Barrier(WORLD);
    PMPI_Gather(arrivals, ROUNDS, MPI_DOUBLE, all, ROUNDS, MPI_DOUBLE, 0, WORLD);
    double waiting = 0;
    for (int round = 0; round < ROUNDS; round++)
        for (int other = 0; other < last; other++)
            if (all[last][round] > all[other][round])
                waiting += all[last][round] - all[other][round];
    if (rank == 0)
        printf("%.9f\n", waiting);
}

int main(int argc, char **argv)
{
#define MODE(name)                                                                                 \
    {                                                                                              \
#name, name                                                                                \
    }
    const struct {
        const char *name;
        void (*round)(int);
    } modes[] = {MODE(collective),       MODE(blocking),       MODE(nonblocking), MODE(stalled),
                 MODE(balanced),         MODE(rotating),       MODE(two_phases),  MODE(unhidden),
                 MODE(empty_window),     MODE(small_messages), MODE(ping_pong),   MODE(polling),
                 MODE(one_sided_and_io), MODE(slow_call),      MODE(paused),      MODE(persistent),
                 MODE(neighbors)};
    out = memset(malloc(2 * LARGE), 1, 2 * LARGE);
    in = memset(malloc(2 * LARGE), 1, 2 * LARGE);
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &ranks);
    last = ranks - 1;
    MPI_Barrier(WORLD);
    for (size_t mode = 0; mode < sizeof modes / sizeof *modes; mode++)
        for (int round = 0; round < ROUNDS && !strcmp(argv[1], modes[mode].name); round++)
            modes[mode].round(round);
    print_true_waiting();
    MPI_Finalize();
    return 0;
}
