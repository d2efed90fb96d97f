/* Calls that come from one site with changing arguments, and with handles that are used again. Rank
 * 0 prints what each of its calls should look like in the trace. */
#include "scenarios.h"

enum { STEPS = 4000, MOST_COUNT = 24 };

static char in[1024], out[2048];

static int choose(int choices)
{
    static unsigned state = 1;
    state = state * 1103515245 + 12345;
    return (int)(state >> 16) % choices;
}

struct step {
    MPI_Comm comm;
    int is_reversed;
    MPI_Datatype type;
    int count;
    int root;
    int tag;
    int is_in_place;
};

static __attribute__((noinline)) void communicate(const struct step *step)
{
    int own = rank ^ step->is_reversed, bytes;
    MPI_Request requests[2];
    MPI_Type_size(step->type, &bytes);
    bytes *= step->count;
    int to_self = step->root, peer = to_self ? own : 1 - own;
    int room = step->is_in_place ? step->count : MOST_COUNT;
    MPI_Irecv(out, room, step->type, peer, step->tag, step->comm, &requests[0]);
    MPI_Isend(in, step->count, step->type, peer, step->tag, step->comm, &requests[1]);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    MPI_Wait(&requests[1], MPI_STATUS_IGNORE);
    if (rank == 0)
        MPI_Recv(out, room, step->type, step->tag ? 1 - own : MPI_ANY_SOURCE, step->tag, step->comm,
                 MPI_STATUS_IGNORE);
    else
        MPI_Send(in, step->count, step->type, 1 - own, step->tag, step->comm);
    MPI_Ibcast(in, step->count, step->type, step->root, step->comm, &requests[0]);
    MPI_Wait(&requests[0], MPI_STATUS_IGNORE);
    int is_root = own == step->root, in_place = is_root && step->is_in_place;
    MPI_Gather(in_place ? MPI_IN_PLACE : in, step->count, step->type, out, step->count, step->type,
               step->root, step->comm);
    if (rank == 0)
        printf("%d %d %d %d\n", bytes, !to_self, step->tag, step->root ^ step->is_reversed);
}

static void changing(void)
{
    MPI_Datatype types[] = {MPI_CHAR, MPI_SHORT, MPI_INT, MPI_DATATYPE_NULL};
    struct step step = {.comm = MPI_COMM_NULL, .count = 1};
    int type = 0;
    for (int index = 0; index < STEPS; index++) {
        int change = choose(12);
        if (index % 500 == 0) {
            if (index > 0)
                MPI_Comm_free(&step.comm);
            step.is_reversed = !step.is_reversed;
            MPI_Comm_split(WORLD, 0, rank ^ step.is_reversed, &step.comm);
        }
        if (index == 0 || change == 0) {
            if (index > 0)
                MPI_Type_free(&types[3]);
            MPI_Type_contiguous(3 + choose(4), MPI_CHAR, &types[3]);
            MPI_Type_commit(&types[3]);
        }
        type = change == 1 ? choose(4) : type;
        step.type = types[type];
        step.count = change == 2 ? choose(MOST_COUNT + 1) : step.count;
        step.root ^= change == 3;
        step.tag = change == 4 ? choose(3) : step.tag;
        step.is_in_place ^= change == 5;
        communicate(&step);
    }
    MPI_Type_free(&types[3]);
    MPI_Comm_free(&step.comm);
}

/* Arrays of requests at any address, which are mostly filled in order, but not always. */
static void arrays(void)
{
    enum { ROUNDS = 700, PAIRS = 4, ROOM = 8 };
    static MPI_Request all[128];
    for (int round = 0; round < ROUNDS; round++) {
        MPI_Request *requests = &all[choose(128 - 2 * PAIRS)];
        int repeats = choose(4) == 0 ? 3 : 1, is_interleaved = choose(5) == 0;
        int tag = choose(1000), odd = choose(3 * PAIRS), oddity = choose(3);
        for (int index = 0; index < 2 * PAIRS; index++) {
            int place = is_interleaved ? index / 2 + index % 2 * PAIRS : index,
                pair = place % PAIRS;
            int bytes = pair == odd && oddity == 0 ? 3 : ROOM;
            int source = pair == odd && oddity == 1 ? MPI_ANY_SOURCE : 0;
            if (pair == odd && oddity == 2 && repeats == 1)
                requests[place] = MPI_REQUEST_NULL;
            else if (place < PAIRS)
                (repeats > 1 ? MPI_Recv_init : MPI_Irecv)(&out[pair * ROOM], ROOM, MPI_BYTE, source,
                                                          tag + pair, WORLD, &requests[place]);
            else
                (repeats > 1 ? MPI_Send_init : MPI_Isend)(in, bytes, MPI_BYTE, 0, tag + pair, WORLD,
                                                          &requests[place]);
        }
        for (int repeat = 0; repeat < repeats; repeat++) {
            if (repeats > 1)
                MPI_Startall(2 * PAIRS, requests);
            MPI_Status statuses[2 * PAIRS];
            MPI_Waitall(2 * PAIRS, requests, statuses);
            for (int pair = 0, bytes; pair < PAIRS; pair++) {
                MPI_Get_count(&statuses[pair], MPI_BYTE, &bytes);
                if (bytes > 0)
                    printf("%d:%d ", statuses[pair].MPI_TAG, bytes);
            }
            printf("\n");
        }
        for (int index = 0; repeats > 1 && index < 2 * PAIRS; index++)
            MPI_Request_free(&requests[index]);
    }
}

static void two_types(void)
{
    MPI_Datatype types[3] = {MPI_INT};
    for (int index = 1; index < 3; index++) {
        MPI_Type_vector(4, 1, 1 + index, MPI_BYTE, &types[index]);
        MPI_Type_commit(&types[index]);
    }
    for (int index = 0; index < 360; index++) {
        int count = 1 + index % 5, offset = 0;
        MPI_Request request;
        MPI_Sendrecv(in, count, types[index / 2 % 3], 0, index, out, 5, types[index / 6 % 3], 0,
                     index, WORLD, MPI_STATUS_IGNORE);
        count = 1 + index / 100;
        MPI_Ialltoallv(in, &count, &offset, types[1], out, &count, &offset, MPI_INT, WORLD,
                       &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
}

static void asked_first(void)
{
    for (int index = 0; index < 5; index++) {
        MPI_Request request;
        MPI_Ibarrier(WORLD, &request);
        for (int done = 0; !done;)
            MPI_Request_get_status(request, &done, MPI_STATUS_IGNORE);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
}

static void paused(void)
{
    for (int index = 0; index < 12; index++) {
        if (index % 4 == 0)
            MPI_Pcontrol(index != 4);
        MPI_Allreduce(in, out, 1, MPI_INT, MPI_SUM, WORLD);
    }
}

static void every_kind(void)
{
    const int one = 1, zero = 0;
    int done, index;
    MPI_Message message;
    MPI_Request persistent[2], request;
    MPI_Recv_init(out, 1, MPI_INT, 0, 0, MPI_COMM_SELF, &persistent[0]);
    MPI_Send_init(in, 1, MPI_INT, 0, 0, MPI_COMM_SELF, &persistent[1]);
    for (int round = 0; round < 100; round++) {
        MPI_Startall(2, persistent);
        MPI_Waitall(2, persistent, MPI_STATUSES_IGNORE);
        MPI_Testany(2, persistent, &index, &done, MPI_STATUS_IGNORE);
        MPI_Alltoallv(in, &one, &zero, MPI_INT, out, &one, &zero, MPI_INT, MPI_COMM_SELF);
        MPI_Isend(in, 1 + round, MPI_INT, 0, round, MPI_COMM_SELF, &request);
        MPI_Mprobe(0, round, MPI_COMM_SELF, &message, MPI_STATUS_IGNORE);
        MPI_Mrecv(out, 1 + round, MPI_INT, &message, MPI_STATUS_IGNORE);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    MPI_Request_free(&persistent[0]);
    MPI_Request_free(&persistent[1]);
}

/* The second window and file may get the handles of the first. */
static void resources(void)
{
    for (int turn = 0; turn < 2; turn++) {
        MPI_Win window;
        MPI_File file;
        MPI_Win_create(out, sizeof out, 1, MPI_INFO_NULL, WORLD, &window);
        MPI_File_open(WORLD, "data", MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE,
                      MPI_INFO_NULL, &file);
        MPI_Win_lock_all(0, window);
        for (int round = 1; round <= 50; round++) {
            MPI_Put(in, round, MPI_INT, round % 5 ? 0 : MPI_PROC_NULL, 0, round, MPI_INT, window);
            MPI_Win_flush(0, window);
            MPI_File_write_at(file, 0, in, round, MPI_INT, MPI_STATUS_IGNORE);
            MPI_File_read_at(file, 0, out, 40, MPI_INT, MPI_STATUS_IGNORE);
        }
        MPI_Win_unlock_all(window);
        MPI_File_close(&file);
        MPI_Win_free(&window);
    }
}

static void duplicates(void)
{
    for (int round = 0; round < 10; round++) {
        MPI_Comm copy;
        MPI_Comm_dup(MPI_COMM_SELF, &copy);
        MPI_Comm_free(&copy);
        MPI_Barrier(WORLD);
    }
}

static void only_polls(void)
{
    for (int round = 0, found; round < 3000000; round++)
        MPI_Iprobe(0, 0, MPI_COMM_SELF, &found, MPI_STATUS_IGNORE);
}

static void only_barriers(void)
{
    for (int round = 0; round < 20000000; round++)
        MPI_Barrier(MPI_COMM_SELF);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        SCENARIO(changing),  SCENARIO(arrays),       SCENARIO(two_types),  SCENARIO(asked_first),
        SCENARIO(paused),    SCENARIO(every_kind),   SCENARIO(duplicates), SCENARIO(only_polls),
        SCENARIO(resources), SCENARIO(only_barriers)};
    return argc == 2 ? RUN(scenarios, MPI_THREAD_SINGLE) : 2;
}
