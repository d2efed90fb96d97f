#include "scenarios.h"

enum { LARGE = 1 << 16, MANY = 300 };
static int data[LARGE], more[LARGE];

#define PEER (1 - rank)

static void send_modes(void)
{
    static char buffer[4096];
    MPI_Request requests[4];
    MPI_Buffer_attach(buffer, sizeof buffer);
    if (rank == 1) {
        MPI_Irecv(more, 100, MPI_INT, 0, 4, WORLD, &requests[0]);
        MPI_Irecv(more + 100, 100, MPI_INT, 0, 8, WORLD, &requests[1]);
    }
    MPI_Barrier(WORLD);
    if (rank == 0) {
        MPI_Send(data, 1, MPI_INT, 1, 1, WORLD); /* @send */
        MPI_Bsend(data, 2, MPI_INT, 1, 2, WORLD);
        MPI_Ssend(data, 3, MPI_INT, 1, 3, WORLD);
        MPI_Rsend(data, 4, MPI_INT, 1, 4, WORLD);
        MPI_Isend(data, 5, MPI_INT, 1, 5, WORLD, &requests[0]);
        MPI_Ibsend(data, 6, MPI_INT, 1, 6, WORLD, &requests[1]);
        MPI_Issend(data, 7, MPI_INT, 1, 7, WORLD, &requests[2]);
        MPI_Irsend(data, 8, MPI_INT, 1, 8, WORLD, &requests[3]);
        MPI_Waitall(4, requests, MPI_STATUSES_IGNORE);
    } else {
        for (int count = 0; count < 6; count++)
            MPI_Recv(data, 100, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, MPI_STATUS_IGNORE);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    }
    void *detached;
    MPI_Buffer_detach(&detached, &(int){0});
}

/* Eager sends, and calls to MPI_PROC_NULL, get one and the same handle. */
static void shared_handles(void)
{
    MPI_Request requests[MANY], nothing;
    for (int tag = 0; tag < MANY; tag++)
        if (rank == 0)
            MPI_Isend(data, 1, MPI_INT, 1, tag, WORLD, &requests[tag]);
        else
            MPI_Recv(data, 1, MPI_INT, 0, tag, WORLD, MPI_STATUS_IGNORE);
    MPI_Isend(data, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, &nothing);
    MPI_Wait(&nothing, MPI_STATUS_IGNORE);
    for (int tag = MANY - 1; rank == 0 && tag >= 0; tag--)
        MPI_Wait(&requests[tag], MPI_STATUS_IGNORE);
}

static void complete_by(int way, MPI_Request *requests)
{
    int flag = 0, index, indices[MANY], count, left = MANY;
    MPI_Status statuses[MANY];
    while (left > 0) {
        count = 0;
        if (way == 0 && MPI_Waitall(MANY, requests, statuses) == MPI_SUCCESS)
            count = MANY;
        if (way == 1 && MPI_Testall(MANY, requests, &flag, MPI_STATUSES_IGNORE) == MPI_SUCCESS)
            count = flag * MANY;
        if (way == 2 && MPI_Waitany(MANY, requests, &index, MPI_STATUS_IGNORE) == MPI_SUCCESS)
            count = 1;
        if (way == 3 && MPI_Testany(MANY, requests, &index, &flag, statuses) == MPI_SUCCESS)
            count = flag;
        if (way == 4)
            MPI_Waitsome(MANY, requests, &count, indices, MPI_STATUSES_IGNORE);
        if (way == 5)
            MPI_Testsome(MANY, requests, &count, indices, statuses);
        if (way == 6)
            MPI_Test(&requests[left - 1], &count, MPI_STATUS_IGNORE);
        if (way == 7 &&
            MPI_Request_get_status(requests[left - 1], &count, statuses) == MPI_SUCCESS && count)
            MPI_Wait(&requests[left - 1], MPI_STATUS_IGNORE);
        left -= count;
    }
}

static void completions(void)
{
    MPI_Request requests[MANY];
    for (int way = 0; way < 8; way++) {
        for (int index = 0; index < MANY; index++)
            if (rank == 0)
                MPI_Isend(data, index % 7, MPI_INT, 1, way, WORLD, &requests[index]);
            else
                MPI_Irecv(&data[8L * index], 8, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD,
                          &requests[index]);
        complete_by(way, requests);
    }
}

static void persistent(void)
{
    MPI_Request requests[2];
    int flag;
    MPI_Send_init(data, LARGE, MPI_INT, PEER, 3, WORLD, &requests[0]);
    MPI_Recv_init(more, LARGE, MPI_INT, MPI_ANY_SOURCE, 3, WORLD, &requests[1]);
    for (int round = 0; round < 3; round++) {
        MPI_Startall(2, requests);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        MPI_Test(&requests[1], &flag, MPI_STATUS_IGNORE);
    }
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
}

static void probes(void)
{
    MPI_Message message;
    MPI_Request request;
    int found = 0;
    for (int tag = 1; rank == 0 && tag <= 4; tag++)
        MPI_Send(data, tag, MPI_INT, 1, tag, WORLD);
    if (rank == 0)
        return;
    MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, MPI_STATUS_IGNORE);
    MPI_Recv(data, 9, MPI_INT, 0, 1, WORLD, MPI_STATUS_IGNORE);
    while (!found)
        MPI_Iprobe(0, 2, WORLD, &found, MPI_STATUS_IGNORE);
    MPI_Recv(data, 9, MPI_INT, 0, 2, WORLD, MPI_STATUS_IGNORE);
    MPI_Mprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &message, MPI_STATUS_IGNORE);
    MPI_Mrecv(data, 9, MPI_INT, &message, MPI_STATUS_IGNORE);
    for (found = 0; !found;)
        MPI_Improbe(0, 4, WORLD, &found, &message, MPI_STATUS_IGNORE);
    MPI_Imrecv(data, 9, MPI_INT, &message, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Mprobe(MPI_PROC_NULL, 0, WORLD, &message, MPI_STATUS_IGNORE);
    MPI_Mrecv(data, 9, MPI_INT, &message, MPI_STATUS_IGNORE);
}

static void send_receive(void)
{
    MPI_Sendrecv(data, 1 + rank, MPI_INT, PEER, 1 + rank, more, 9, MPI_INT, MPI_ANY_SOURCE,
                 MPI_ANY_TAG, WORLD, MPI_STATUS_IGNORE);
    MPI_Sendrecv_replace(data, 3, MPI_INT, PEER, 3, PEER, 3, WORLD, MPI_STATUS_IGNORE);
    MPI_Sendrecv(data, 4, MPI_INT, rank == 0 ? 1 : MPI_PROC_NULL, 4, more, 9, MPI_INT,
                 rank == 1 ? 0 : MPI_PROC_NULL, 4, WORLD, MPI_STATUS_IGNORE);
}

static void newer_calls(void)
{
#if MPI_VERSION >= 4
    MPI_Request request;
    MPI_Isendrecv(data, 1, MPI_INT, PEER, 1, more, 1, MPI_INT, PEER, 1, WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Sendrecv_c(data, 2, MPI_INT, PEER, 2, more, 2, MPI_INT, PEER, 2, WORLD, MPI_STATUS_IGNORE);
    if (rank == 0)
        MPI_Psend_init(data, 3, 1, MPI_INT, 1, 3, WORLD, MPI_INFO_NULL, &request);
    else
        MPI_Precv_init(more, 3, 1, MPI_INT, 0, 3, WORLD, MPI_INFO_NULL, &request);
    MPI_Start(&request);
    if (rank == 0)
        MPI_Pready_range(0, 2, request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Request_free(&request);
#endif
}

static void odd_ends(void)
{
    MPI_Request request;
    MPI_Datatype type;
    MPI_Irecv(data, 1, MPI_INT, PEER, 99, WORLD, &request);
    MPI_Cancel(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    /* Each type gets the handle of the one before. */
    for (int count = 1; count <= 3; count++) {
        MPI_Type_vector(count, 1, 2, MPI_INT, &type);
        MPI_Type_commit(&type);
        if (rank == 0)
            MPI_Isend(data, 1, type, 1, count, WORLD, &request);
        else
            MPI_Irecv(data, 5, type, 0, count, WORLD, &request);
        MPI_Type_free(&type);
        if (rank == 0)
            MPI_Request_free(&request);
        else
            MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Barrier(WORLD);
}

/* More shapes than the recorder has slots, with requests open meanwhile. */
static void many_sizes(void)
{
    MPI_Request requests[2];
    MPI_Isend(data, 77777, MPI_BYTE, PEER, 1, WORLD, &requests[0]);
    MPI_Irecv(more, 77777, MPI_BYTE, PEER, 1, WORLD, &requests[1]);
    for (int bytes = 0; bytes < 6000; bytes++)
        MPI_Sendrecv(data, bytes, MPI_BYTE, rank, 0, &more[LARGE / 2], 6000, MPI_BYTE, rank, 0,
                     WORLD, MPI_STATUS_IGNORE);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
}

static void polls(void)
{
    MPI_Request request;
    int flag;
    MPI_Irecv(data, 1, MPI_INT, rank, 0, WORLD, &request);
    for (int count = 0; count < 200000; count++)
        MPI_Test(&request, &flag, MPI_STATUS_IGNORE);
    for (int count = 0; count < 100000; count++) {
        MPI_Iprobe(rank, 1 + count % 50, WORLD, &flag, MPI_STATUS_IGNORE);
        MPI_Testall(1, &request, &flag, MPI_STATUSES_IGNORE);
    }
    for (int count = 0; count < 20; count++) {
        int index;
        MPI_Testany(1, &request, &index, &flag, MPI_STATUS_IGNORE);
        for (double start = MPI_Wtime(); MPI_Wtime() < start + 1e-4;) {
        }
    }
    MPI_Send(more, 1, MPI_INT, rank, 0, WORLD);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        SCENARIO(send_modes), SCENARIO(shared_handles), SCENARIO(completions), SCENARIO(persistent),
        SCENARIO(probes),     SCENARIO(send_receive),   SCENARIO(newer_calls), SCENARIO(odd_ends),
        SCENARIO(many_sizes), SCENARIO(polls)};
    return argc == 2 ? RUN(scenarios, MPI_THREAD_SINGLE) : 2;
}
