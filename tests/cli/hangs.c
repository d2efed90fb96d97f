/* Programs that never end: hangs MODE. The tests find a line by its comment. */
#include <mpi.h>
#include <string.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD

static char data[1 << 20];

__attribute__((noinline)) static void converge(void)
{
    for (volatile int done = 0; !done;) { /* converge */
    }
}

int main(int argc, char **argv)
{
    int rank, ranks, done = 0;
    MPI_Status status[2];
    MPI_Request requests[2];
    MPI_Comm twin;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &ranks);
    MPI_Comm_dup(WORLD, &twin);
    const int next = (rank + 1) % ranks;
    const char *mode = argv[1];
    MPI_Barrier(WORLD); /* start */

    if (!strcmp(mode, "receives")) {
        MPI_Recv(data, 1, MPI_BYTE, next, 5, WORLD, status); /* receives */
    } else if (!strcmp(mode, "sends")) {
        MPI_Send(data, sizeof data, MPI_BYTE, next, 5, WORLD); /* sends */
    } else if (!strcmp(mode, "requests")) {
        MPI_Irecv(data, 1, MPI_BYTE, next, 6, WORLD, requests);
        MPI_Waitall(1, requests, status); /* requests */
    } else if (!strcmp(mode, "wildcards")) {
        MPI_Recv(data, 1, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, status);
    } else if (!strcmp(mode, "crossed")) {
        if (rank == 0)
            MPI_Barrier(WORLD);
        else
            MPI_Recv(data, 1, MPI_BYTE, 0, 5, WORLD, status);
    } else if (!strcmp(mode, "asleep") || !strcmp(mode, "skipped") || !strcmp(mode, "busy")) {
        if (rank != 1)
            MPI_Allreduce(MPI_IN_PLACE, &done, 1, MPI_INT, MPI_SUM, twin); /* allreduce */
        else if (!strcmp(mode, "asleep"))
            sleep(100); /* asleep */
        else if (!strcmp(mode, "busy"))
            converge();
    } else if (!strcmp(mode, "late sleep") || !strcmp(mode, "naps")) {
        /* Enough for a summary to have a gap. */
        for (int call = 0; call < 600000 && !strcmp(mode, "late sleep"); call++)
            MPI_Barrier(MPI_COMM_SELF);
        if (rank == 1 && !strcmp(mode, "late sleep"))
            sleep(100);
        while (rank == 1)
            usleep(200);
        MPI_Barrier(twin);
    } else if (!strcmp(mode, "tags") || !strcmp(mode, "communicators")) {
        const int tags = !strcmp(mode, "tags");
        if (rank == 1)
            MPI_Send(data, 1, MPI_BYTE, 0, tags ? 8 : 7, tags ? WORLD : twin); /* stray send */
        else
            MPI_Recv(data, 1, MPI_BYTE, 1, 7, WORLD, status); /* vain receive */
    } else if (!strcmp(mode, "roots")) {
        MPI_Bcast(data, 1, MPI_BYTE, next, WORLD);
    } else if (!strcmp(mode, "operations")) {
        if (rank == 0)
            MPI_Bcast(data, 1, MPI_BYTE, 1, WORLD);
        else
            MPI_Reduce(data, data + 1, 1, MPI_BYTE, MPI_BOR, 1, WORLD);
    } else if (!strcmp(mode, "probes")) {
        MPI_Probe(next, 4, WORLD, status);
    } else if (!strcmp(mode, "polls")) {
        if (rank == 1)
            sleep(100);
        MPI_Irecv(data, 1, MPI_BYTE, 1, 9, WORLD, requests);
        while (!done)
            MPI_Test(requests, &done, status); /* polls */
    } else if (!strcmp(mode, "all poll") || !strcmp(mode, "all poll and work")) {
        MPI_Irecv(data, 1, MPI_BYTE, next, 9, WORLD, requests);
        while (!done) {
            MPI_Test(requests, &done, status);
            MPI_Iprobe(MPI_ANY_SOURCE, 8, WORLD, &done, status);
            for (double end = MPI_Wtime() + 1e-4; strstr(mode, "work") && MPI_Wtime() < end;) {
            }
        }
    } else if (!strcmp(mode, "polled tags")) {
        MPI_Irecv(data, 1, MPI_BYTE, next, 3, WORLD, requests);
        MPI_Isend(data + 1, 1, MPI_BYTE, next, 4, WORLD, requests + 1);
        while (!done)
            MPI_Testall(2, requests, &done, status);
    } else if (!strcmp(mode, "polled probes")) {
        if (rank == 1)
            MPI_Send(data, 1, MPI_BYTE, 0, 8, WORLD);
        while (rank == 0 && !done)
            MPI_Iprobe(1, 7, WORLD, &done, status);
    } else if (!strcmp(mode, "paused") || !strcmp(mode, "resumed")) {
        if (rank == 1)
            MPI_Pcontrol(0);
        if (rank == 1 && !strcmp(mode, "resumed")) {
            MPI_Pcontrol(1);
            sleep(100);
        }
        MPI_Recv(data, 1, MPI_BYTE, next, 5, WORLD, status);
    } else if (!strcmp(mode, "long log")) {
        for (int round = 0; rank == 1 && round < 200000; round++)
            MPI_Barrier(MPI_COMM_SELF);
        MPI_Barrier(WORLD);
        MPI_Recv(data, 1, MPI_BYTE, next, 5, WORLD, status);
    } else if (!strcmp(mode, "healthy")) {
        /* It runs until the file exists. */
        while (!done) {
            usleep(1000);
            MPI_Sendrecv_replace(data, 8, MPI_BYTE, next, 1, MPI_ANY_SOURCE, 1, WORLD, status);
            done = access(argv[2], F_OK) == 0;
            MPI_Allreduce(MPI_IN_PLACE, &done, 1, MPI_INT, MPI_MAX, WORLD);
        }
    }
    MPI_Finalize();
    return 0;
}
