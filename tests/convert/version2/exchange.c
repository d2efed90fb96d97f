/* The program behind the raw logs in this folder. It ran on 2 ranks, and was killed while rank 0
 * waited for a message that never came. */
#include <mpi.h>
#include <pthread.h>
#include <signal.h>
#include <time.h>
#include <unistd.h>

/* For 0.1 s of CPU time. */
static void *compute(void *unused)
{
    struct timespec start, now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &start);
    do {
        for (volatile int step = 0; step < 100000; step++) {
        }
        clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    } while ((now.tv_sec - start.tv_sec) * 1000000000 + now.tv_nsec - start.tv_nsec < 100000000);
    return unused;
}

int main(int argc, char **argv)
{
    static char in[64], out[64];
    int rank = 0, found = 0;
    MPI_Request requests[2];
    MPI_Status statuses[2];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    /* These fill the ring, so that the log has a block. */
    for (int round = 0; round < 2000; round++) {
        MPI_Irecv(in, 64, MPI_BYTE, 1 - rank, round, MPI_COMM_WORLD, &requests[0]);
        MPI_Isend(out, 1 + round % 50, MPI_BYTE, 1 - rank, round, MPI_COMM_WORLD, &requests[1]);
        MPI_Waitall(2, requests, statuses);
    }
    MPI_Recv_init(in, 64, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Send_init(out, 64, MPI_BYTE, 1 - rank, 0, MPI_COMM_WORLD, &requests[1]);
    for (int round = 0; round < 2; round++) {
        MPI_Startall(2, requests);
        MPI_Waitall(2, requests, statuses);
    }
    for (int round = 0; round < 100; round++)
        MPI_Iprobe(1 - rank, 99, MPI_COMM_WORLD, &found, statuses);

    pthread_t helper;
    if (rank == 1 && pthread_create(&helper, NULL, compute, NULL) == 0)
        pthread_join(helper, NULL);
    compute(NULL);
    usleep(50000);
    MPI_Barrier(MPI_COMM_WORLD);
    if (rank == 0)
        MPI_Recv(in, 1, MPI_BYTE, 1, 99, MPI_COMM_WORLD, statuses);
    sleep(1);
    raise(SIGKILL);
    return 0;
}
