#include "scenarios.h"

#include <unistd.h>

static int token, copy;

/* Each rank sends to the next, with the tag as the communicator's number. */
static void use_and_free(MPI_Comm comm, int tag)
{
    int own, peers, is_inter;
    if (comm == MPI_COMM_NULL)
        return;
    MPI_Comm_rank(comm, &own);
    MPI_Comm_size(comm, &peers);
    MPI_Comm_test_inter(comm, &is_inter);
    int step = is_inter ? 0 : 1;
    MPI_Request requests[2];
    MPI_Isend(&token, 1, MPI_INT, (own + step) % peers, tag, comm, &requests[0]);
    MPI_Irecv(&copy, 1, MPI_INT, (own + peers - step) % peers, tag, comm, &requests[1]);
    MPI_Barrier(comm);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    MPI_Comm_free(&comm);
}

static void kinds(void)
{
    MPI_Comm comm, half, inter, grid;
    MPI_Group all, some;
    MPI_Request request;
    int next = (rank + 1) % size, before = (rank + size - 1) % size;
    MPI_Comm_dup(WORLD, &comm);
    MPI_Comm_set_name(comm, "solver");
    use_and_free(comm, 1);
    MPI_Comm_idup(WORLD, &comm, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    use_and_free(comm, 2);
    MPI_Comm_split(WORLD, 0, -rank, &comm);
    use_and_free(comm, 3);
    MPI_Comm_group(WORLD, &all);
    MPI_Group_incl(all, 3, (int[]){3, 0, 2}, &some);
    MPI_Comm_create(WORLD, some, &comm);
    use_and_free(comm, 4);
    for (int tag = 5; tag <= 6 && rank != 1; tag++) {
        MPI_Comm_create_group(WORLD, some, 0, &comm);
        use_and_free(comm, tag);
    }
    MPI_Cart_create(WORLD, 2, (int[]){2, 2}, (int[]){0, 0}, 0, &grid);
    MPI_Cart_sub(grid, (int[]){1, 0}, &comm);
    use_and_free(comm, 7);
    MPI_Dist_graph_create_adjacent(WORLD, 1, &before, &(int){1}, 1, &next, &(int){1}, MPI_INFO_NULL,
                                   0, &comm);
    MPI_Neighbor_allgather(&token, 1, MPI_INT, &copy, 1, MPI_INT, comm);
    use_and_free(comm, 8);
    MPI_Comm_split(WORLD, rank % 2, 0, &half);
    MPI_Intercomm_create(half, 0, WORLD, 1 - rank % 2, 0, &inter);
    MPI_Intercomm_merge(inter, 1 - rank % 2, &comm);
    use_and_free(comm, 9);
    MPI_Comm_dup(inter, &comm);
    use_and_free(comm, 10);
    use_and_free(inter, 11);
    MPI_Comm_dup(MPI_COMM_SELF, &comm);
    use_and_free(comm, 12);
}

static void windows(void)
{
    int *memory, values[8] = {0};
    MPI_Win window;
    MPI_Request request;
    MPI_Win_allocate(sizeof values, sizeof(int), MPI_INFO_NULL, WORLD, &memory, &window);
    MPI_Win_fence(0, window);
    MPI_Put(values, 2, MPI_INT, 1 - rank, 0, 2, MPI_INT, window);
    MPI_Put(values, 2, MPI_INT, MPI_PROC_NULL, 0, 2, MPI_INT, window);
    MPI_Get(values + 4, 3, MPI_INT, 1 - rank, 4, 3, MPI_INT, window);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, window);
    MPI_Accumulate(values, 4, MPI_INT, 0, 0, 4, MPI_INT, MPI_SUM, window);
    MPI_Fetch_and_op(NULL, values + 5, MPI_INT, 0, 5, MPI_NO_OP, window);
    MPI_Rget(values + 6, 1, MPI_INT, 0, 6, 1, MPI_INT, window, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Win_unlock(0, window);
    MPI_Win_free(&window);
}

static void files(void)
{
    int values[100] = {0};
    MPI_File file;
    MPI_Request request;
    MPI_File_open(WORLD, "numbers", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    MPI_File_write_at_all(file, 40L * rank, values, 10, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_iwrite_at(file, 80 + 8L * rank, values, 2, MPI_INT, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_File_sync(file);
    MPI_Barrier(WORLD);
    MPI_File_read_at(file, 0, values, 100, MPI_INT, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
}

static void exchange(int count)
{
    MPI_Request request;
    for (int index = 0; index < count; index++) {
        if (rank == 0)
            MPI_Isend(&token, 1, MPI_INT, 1, 0, WORLD, &request);
        else
            MPI_Irecv(&copy, 1, MPI_INT, index % 2 ? MPI_ANY_SOURCE : 0, 0, WORLD, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        MPI_Barrier(WORLD);
    }
}

/* The ranks pause for different stretches. Only the last message has a late sender. */
static void pauses(void)
{
    MPI_Comm comm;
    MPI_Request spanning;
    MPI_Ibarrier(WORLD, &spanning);
    MPI_Pcontrol(0);
    MPI_Wait(&spanning, MPI_STATUS_IGNORE);
    MPI_Comm_dup(WORLD, &comm);
    exchange(5);
    MPI_Pcontrol(rank);
    exchange(3);
    MPI_Pcontrol(1);
    MPI_Barrier(comm);
    if (rank == 0) {
        usleep(500000);
        MPI_Send(&token, 1, MPI_INT, 1, 0, WORLD);
    } else {
        MPI_Recv(&copy, 1, MPI_INT, 0, 0, WORLD, MPI_STATUS_IGNORE);
    }
    MPI_Barrier(WORLD);
}

static int talk_when_deleted(MPI_Comm comm, int key, void *value, void *state)
{
    (void)comm, (void)key, (void)value, (void)state;
    return MPI_Sendrecv_replace(&token, 1, MPI_INT, 1 - rank, 7, 1 - rank, 7, WORLD,
                                MPI_STATUS_IGNORE);
}

static void callbacks(void)
{
    MPI_Comm comm;
    int key;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, talk_when_deleted, &key, NULL);
    MPI_Comm_dup(WORLD, &comm);
    MPI_Comm_set_attr(comm, key, NULL);
    MPI_Comm_free(&comm);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
}

/* The tracer's messages at the end must not meet this receive. */
static void open_receive(void)
{
    MPI_Request request;
    int done;
    MPI_Irecv(&copy, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &request);
    MPI_Barrier(WORLD);
    MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    CHECK(!done);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {SCENARIO(kinds),     SCENARIO(windows),
                                                SCENARIO(files),     SCENARIO(pauses),
                                                SCENARIO(callbacks), SCENARIO(open_receive)};
    return argc == 2 ? RUN(scenarios, MPI_THREAD_SINGLE) : 2;
}
