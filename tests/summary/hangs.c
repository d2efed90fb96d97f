/* hangs HOW ROUNDS: two ranks exchange messages, with ten times as many calls on rank 1, so that
 * their last seconds differ. Then they hang, and each creates the file ready-RANK just before.
 *
 *   deadlock   both receive first
 *   tags       rank 0 sends another tag than rank 1 expects
 *   stray      rank 1 sent a wrong tag long ago, and ends
 *   old        rank 0 waits for a receive that it started long ago, and rank 1 for a barrier
 *   flood      rank 1 uses more tags than a summary keeps; after one more collective, as deadlock
 *   never      they go on for ever, and create their files after ROUNDS
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void say_ready(int rank)
{
    FILE *file = fopen(rank ? "ready-1" : "ready-0", "w");
    if (file)
        fclose(file);
}

static void use_many_tags(void)
{
    int in = 0, out = 0;
    for (int call = 0; call < 1000000; call++)
        MPI_Sendrecv(&out, 1, MPI_INT, 0, call % 30000, &in, 1, MPI_INT, 0, call % 30000,
                     MPI_COMM_SELF, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv)
{
    int rank = 0, in = 0, out = 0, old = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    const char *how = argv[1];
    long rounds = strtol(argv[2], NULL, 10);
    MPI_Request lasting = MPI_REQUEST_NULL;
    for (long round = 0; round < rounds || strcmp(how, "never") == 0; round++) {
        if (round == rounds)
            say_ready(rank);
        if (round == rounds / 10 && rank == 0)
            MPI_Irecv(&old, 1, MPI_INT, 1, 77, MPI_COMM_WORLD, &lasting);
        if (round == rounds / 10 && rank == 1 && strcmp(how, "stray") == 0)
            MPI_Send(&out, 1, MPI_INT, 0, 33, MPI_COMM_WORLD);
        MPI_Request requests[2];
        MPI_Irecv(&in, 1, MPI_INT, 1 - rank, (int)(round % 5), MPI_COMM_WORLD, &requests[0]);
        MPI_Isend(&out, 1, MPI_INT, 1 - rank, (int)(round % 5), MPI_COMM_WORLD, &requests[1]);
        MPI_Waitall(2, requests, (MPI_Status[2]){0});
        MPI_Allreduce(&out, &in, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
        for (int call = 0; call < (rank ? 200 : 16); call++)
            MPI_Barrier(MPI_COMM_SELF);
    }
    if (strcmp(how, "flood") == 0) {
        if (rank == 1)
            use_many_tags();
        MPI_Barrier(MPI_COMM_WORLD);
    }
    if (strcmp(how, "tags") == 0 && rank == 0)
        MPI_Send(&out, 1, MPI_INT, 1, 3, MPI_COMM_WORLD);
    say_ready(rank);
    if (strcmp(how, "old") == 0 && rank == 0)
        MPI_Wait(&lasting, MPI_STATUS_IGNORE);
    else if (strcmp(how, "old") == 0 || (strcmp(how, "tags") == 0 && rank == 0))
        MPI_Barrier(MPI_COMM_WORLD);
    else if (strcmp(how, "flood") == 0)
        MPI_Recv(&in, 1, MPI_INT, 1 - rank, 9, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    else if (strcmp(how, "stray") != 0 || rank == 0)
        MPI_Recv(&in, 1, MPI_INT, 1 - rank, 2, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Finalize();
    return 0;
}
