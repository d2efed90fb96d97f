/* Calls and rounds that a summary may count all at once, and those that only look like them. */
#include <mpi.h>

enum { ROUNDS = 3000, MOST = 64, LONG_TAG = 900 };
#define WORLD MPI_COMM_WORLD
#define NO_STATUSES ((MPI_Status[4]){0})

static int rank, size, left, right, in[4][MOST], out[MOST];

static void exchange(int count, int tag)
{
    MPI_Request requests[4];
    for (int side = 0; side < 2; side++)
        MPI_Irecv(in[side], side ? MOST : count, MPI_INT, side ? right : left, tag + side, WORLD,
                  &requests[side]);
    for (int side = 0; side < 2; side++)
        MPI_Isend(out, count + side, MPI_INT, side ? left : right, tag + side, WORLD,
                  &requests[2 + side]);
    MPI_Waitall(4, requests, NO_STATUSES);
}

static void steady(int round)
{
    exchange(3, 0);
    for (int inner = 0; inner < 3; inner++)
        MPI_Allreduce(out, in[0], 1 + inner, MPI_INT, MPI_SUM, WORLD);
    /* Once in a while a round differs. */
    MPI_Sendrecv(out, round % 700 == 699 ? 40 : 5, MPI_INT, right, 4, in[0], MOST, MPI_INT,
                 MPI_ANY_SOURCE, 4, WORLD, MPI_STATUS_IGNORE);
}

static void rising_sizes(int round)
{
    exchange(1 + round % 50, 0);
}

static void rising_tags(int round)
{
    exchange(2, 100 + round % 300);
}

static void one_by_one(int round)
{
    (void)round;
    MPI_Request request;
    MPI_Iallreduce(out, in[0], 2, MPI_INT, MPI_SUM, WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static MPI_Request pairs[2][2];

static void restarted(int round)
{
    (void)round;
    MPI_Startall(2, pairs[0]);
    MPI_Waitall(2, pairs[0], NO_STATUSES);
}

/* The same records in each round, but for other requests. */
static void restarted_in_turn(int round)
{
    MPI_Startall(2, pairs[round % 2]);
    MPI_Waitall(2, pairs[round % 2], NO_STATUSES);
}

/* A receive is active at all times. */
static void pipelined(int round)
{
    static MPI_Request requests[2];
    if (round + 1 < ROUNDS)
        MPI_Irecv(in[round % 2], 6, MPI_INT, left, 8, WORLD, &requests[round % 2]);
    if (round == 0)
        return;
    MPI_Send(out, 6, MPI_INT, right, 8, WORLD);
    MPI_Wait(&requests[(round + 1) % 2], MPI_STATUS_IGNORE);
}

/* The two tags of a send-receive change apart from each other. */
static void two_tags(int round)
{
    MPI_Request requests[2];
    const int sent_tag = 2000 + round % 40, received_tag = 2100 + round / 3 * 8 % 56;
    MPI_Irecv(in[0], 2, MPI_INT, left, sent_tag, WORLD, &requests[0]);
    MPI_Isend(out, 3, MPI_INT, left, received_tag, WORLD, &requests[1]);
    MPI_Sendrecv(out, 2, MPI_INT, right, sent_tag, in[1], 3, MPI_INT, right, received_tag, WORLD,
                 MPI_STATUS_IGNORE);
    MPI_Waitall(2, requests, NO_STATUSES);
}

static MPI_Comm comms[3];

/* One site takes turns with communicators, peers and sizes, and has more kinds of call than a
 * summary has tallies. */
static void scattered(int round)
{
    MPI_Request request;
    MPI_Iallreduce(out, in[0], 2, MPI_INT, round % 3 ? MPI_SUM : MPI_MAX, WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    const int tag = 1000 + round * 7 % 200, peer = round % 5 ? right : MPI_PROC_NULL;
    MPI_Sendrecv(out, 1 + round * round % 13, MPI_INT, peer, tag, in[0], 1 + round * round % 13,
                 MPI_INT, round % 5 ? left : MPI_PROC_NULL, tag, comms[round % 3],
                 MPI_STATUS_IGNORE);
}

enum { MANY = 600 };
static MPI_Request many[MANY];

static void restarted_many(int round)
{
    static MPI_Status statuses[MANY];
    if (round % 300 != 0)
        return;
    for (int again = 0; again < 3; again++) {
        MPI_Startall(MANY, many);
        MPI_Waitall(MANY, many, statuses);
    }
}

int main(int argc, char **argv)
{
    MPI_Init_thread(&argc, &argv, MPI_THREAD_SINGLE, &(int){0});
    MPI_Comm_rank(WORLD, &rank);
    MPI_Comm_size(WORLD, &size);
    left = (rank + size - 1) % size;
    right = (rank + 1) % size;
    for (int set = 0; set < 2; set++) {
        MPI_Recv_init(in[set], 7 + 9 * set, MPI_INT, left, 10 + set, WORLD, &pairs[set][0]);
        MPI_Send_init(out, 7 + 9 * set, MPI_INT, right, 10 + set, WORLD, &pairs[set][1]);
    }
    for (int index = 0; index < 3; index++)
        MPI_Comm_dup(WORLD, &comms[index]);
    static int boxes[MANY];
    for (int index = 0; index < MANY; index += 2) {
        MPI_Recv_init(&boxes[index], 1, MPI_INT, left, 20 + index % 6, WORLD, &many[index]);
        MPI_Send_init(out, 1, MPI_INT, right, 20 + index % 6, WORLD, &many[index + 1]);
    }
    MPI_Request lasting;
    MPI_Irecv(in[3], 1, MPI_INT, left, LONG_TAG, WORLD, &lasting);

    void (*const loops[])(int) = {steady,         rising_sizes,      rising_tags, one_by_one,
                                  restarted,      restarted_in_turn, pipelined,   scattered,
                                  restarted_many, two_tags};
    const int count = sizeof loops / sizeof *loops;
    for (int loop = 0; loop < count; loop++)
        for (int round = 0; round < ROUNDS; round++)
            loops[loop](round);
    /* These are the last seconds. They match only if each channel was counted right. */
    for (int round = 0; round < ROUNDS; round++)
        for (int loop = 0; loop < count; loop++)
            loops[loop](round);

    MPI_Send(out, 1, MPI_INT, right, LONG_TAG, WORLD);
    MPI_Wait(&lasting, MPI_STATUS_IGNORE);
    for (int index = 0; index < 4; index++)
        MPI_Request_free(&pairs[index / 2][index % 2]);
    for (int index = 0; index < MANY; index++)
        MPI_Request_free(&many[index]);
    MPI_Finalize();
    return 0;
}
