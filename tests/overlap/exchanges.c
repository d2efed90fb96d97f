/* Runs the exchange that its argument names a few times, with a sleep between start and wait. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <mpi.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { COUNT = 4096, ROUNDS = 4, MOST_RANKS = 64, MOST_REQUESTS = 3000 };

static int rank, size, left, right, step;
static double out[COUNT * MOST_RANKS], in[COUNT * MOST_RANKS];
static MPI_Request requests[MOST_REQUESTS];
static MPI_Status statuses[MOST_REQUESTS];
static int has_finished;

static void work(void)
{
    nanosleep(&(struct timespec){.tv_nsec = 1000000}, NULL);
}

/* A macro, so that each use is a site of its own. */
#define FINISH(count) (work(), MPI_Waitall(count, requests, statuses))

static void shift(int count, MPI_Datatype type, int source, MPI_Comm comm)
{
    MPI_Irecv(in, count, type, source, 0, comm, &requests[0]);
    MPI_Isend(out, count, type, right, 0, comm, &requests[1]);
}

static void halo(void)
{
    MPI_Irecv(in, COUNT, MPI_DOUBLE, rank > 0 ? left : MPI_PROC_NULL, 0, MPI_COMM_WORLD, requests);
    MPI_Irecv(in + COUNT, COUNT, MPI_DOUBLE, right > 0 ? right : MPI_PROC_NULL, 1, MPI_COMM_WORLD,
              &requests[1]);
    MPI_Isend(out, COUNT, MPI_DOUBLE, right > 0 ? right : MPI_PROC_NULL, 0, MPI_COMM_WORLD,
              &requests[2]);
    MPI_Issend(out, COUNT, MPI_DOUBLE, rank > 0 ? left : MPI_PROC_NULL, 1, MPI_COMM_WORLD,
               &requests[3]);
    FINISH(4);
}

static void blocking_send(void)
{
    MPI_Irecv(in, COUNT, MPI_DOUBLE, left, 0, MPI_COMM_WORLD, requests);
    MPI_Send(out, COUNT, MPI_DOUBLE, right, 0, MPI_COMM_WORLD);
    FINISH(1);
}

static void persistent(void)
{
    MPI_Recv_init(in, COUNT, MPI_DOUBLE, left, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Send_init(out, COUNT, MPI_DOUBLE, right, 0, MPI_COMM_WORLD, &requests[1]);
    MPI_Startall(2, requests);
    FINISH(2);
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
}

/* Rank 0 takes a message of another size from each rank, which sends it with a blocking call. */
static void wildcards(void)
{
    if (rank > 0) {
        MPI_Send(out, 10 * rank, MPI_DOUBLE, 0, rank, MPI_COMM_WORLD);
    } else {
        for (int i = 0; i < size - 1; i++)
            MPI_Irecv(in + i * COUNT, COUNT, MPI_DOUBLE, MPI_ANY_SOURCE, MPI_ANY_TAG,
                      MPI_COMM_WORLD, &requests[i]);
        FINISH(size - 1);
    }
    MPI_Barrier(MPI_COMM_WORLD);
}

/* Odd ranks wait for their two requests apart. */
static void asymmetric(void)
{
    shift(COUNT, MPI_DOUBLE, left, MPI_COMM_WORLD);
    if (rank % 2)
        FINISH(1);
    FINISH(2);
}

static void start_pipeline(void)
{
    MPI_Iallreduce(out, in + COUNT, 3, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD, &requests[2]);
    MPI_Ibcast(in + 2 * COUNT, 5, MPI_DOUBLE, 0, MPI_COMM_WORLD, &requests[3]);
    shift(COUNT, MPI_DOUBLE, left, MPI_COMM_WORLD);
    work();
}

/* As in a pipelined Krylov solver, a reduction ends straight after a halo exchange. */
static void pipelined(void)
{
    start_pipeline();
    MPI_Waitall(2, requests, statuses);
    MPI_Wait(&requests[2], statuses);
    MPI_Wait(&requests[3], statuses);
}

static void pipelined_in_a_loop(void)
{
    start_pipeline();
    for (int first = 0; first < 4; first += first ? 1 : 2)
        MPI_Waitall(first ? 1 : 2, &requests[first], statuses);
}

static void freed_communicator(void)
{
    MPI_Comm half;
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, -rank, &half);
    MPI_Iallreduce(out, in, COUNT, MPI_DOUBLE, MPI_MAX, half, &requests[0]);
    MPI_Ibcast(in + COUNT, 100, MPI_INT, 1, half, &requests[1]);
    MPI_Ibarrier(MPI_COMM_WORLD, &requests[2]);
    FINISH(3);
    MPI_Comm_free(&half);
}

static void intercommunicator(void)
{
    MPI_Comm half, both;
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &half);
    MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, 1 - rank % 2, 0, &both);
    MPI_Irecv(in, COUNT, MPI_DOUBLE, rank / 2, 0, both, &requests[0]);
    MPI_Isend(out, COUNT, MPI_DOUBLE, rank / 2, 0, both, &requests[1]);
    FINISH(2);
    MPI_Iallreduce(out, in, COUNT, MPI_DOUBLE, MPI_SUM, both, requests);
    FINISH(1);
    MPI_Comm_free(&both);
    MPI_Comm_free(&half);
}

static void note_call(void)
{
    if (has_finished)
        puts("the program's code ran after its end");
}

static void add(void *from, void *to, int *count, MPI_Datatype *type)
{
    (void)type;
    note_call();
    for (int i = 0; i < *count; i++)
        ((double *)to)[i] += ((double *)from)[i];
}

static void user_reduction(void)
{
    MPI_Op op;
    MPI_Op_create(add, 1, &op);
    MPI_Iallreduce(out, in, COUNT, MPI_DOUBLE, op, MPI_COMM_WORLD, requests);
    FINISH(1);
    MPI_Iallreduce(out, in, COUNT, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD, requests);
    FINISH(1);
    MPI_Op_free(&op);
}

static int deletions;

static int copy_attribute(MPI_Datatype type, int key, void *state, void *from, void *to, int *flag)
{
    (void)type, (void)key, (void)state, (void)from, (void)to;
    puts("an attribute was copied");
    return *flag = MPI_SUCCESS;
}

static int delete_attribute(MPI_Datatype type, int key, void *value, void *state)
{
    (void)type, (void)key, (void)value, (void)state;
    deletions++;
    return MPI_SUCCESS;
}

/* The same bytes twice: in one piece, and each a cache line from the next. */
static void strided(void)
{
    MPI_Datatype spaced, column;
    int key;
    MPI_Type_create_resized(MPI_BYTE, 0, 64, &spaced);
    MPI_Type_contiguous(4 * COUNT, spaced, &column);
    MPI_Type_commit(&column);
    MPI_Type_create_keyval(copy_attribute, delete_attribute, &key, NULL);
    MPI_Type_set_attr(spaced, key, NULL);
    MPI_Type_set_attr(column, key, NULL);
    shift(4 * COUNT, MPI_BYTE, left, MPI_COMM_WORLD);
    FINISH(2);
    shift(1, column, left, MPI_COMM_WORLD);
    FINISH(2);
    int before = deletions;
    MPI_Type_free(&column);
    MPI_Type_free(&spaced);
    if (before != 2 * step || deletions != before + 2)
        puts("an attribute was deleted at another time");
    MPI_Type_free_keyval(&key);
}

static void shift_type(MPI_Datatype *type)
{
    MPI_Type_commit(type);
    shift(2, *type, left, MPI_COMM_WORLD);
    FINISH(2);
    MPI_Type_free(type);
}

static void every_constructor(void)
{
    MPI_Datatype type, inner;
    int lengths[] = {1, 2}, places[] = {7, 2}, sizes[] = {8, 8}, part[] = {2, 7};
    MPI_Aint bytes[] = {80, 8};
    MPI_Type_vector(2, 1, 3, MPI_DOUBLE, &inner);
    MPI_Type_dup(inner, &type), shift_type(&type);
    MPI_Type_create_hvector(5, 1, 64, inner, &type), shift_type(&type);
    MPI_Type_indexed(2, lengths, places, MPI_INT, &type), shift_type(&type);
    MPI_Type_create_hindexed(2, lengths, bytes, MPI_SHORT, &type), shift_type(&type);
    MPI_Type_create_indexed_block(2, 1, places, MPI_CHAR, &type), shift_type(&type);
    MPI_Type_create_hindexed_block(2, 5, bytes, MPI_CHAR, &type), shift_type(&type);
    MPI_Type_create_struct(2, lengths, bytes, (MPI_Datatype[]){inner, MPI_CHAR}, &type);
    shift_type(&type);
    MPI_Type_create_subarray(2, sizes, part, (int[]){3, 1}, MPI_ORDER_C, MPI_INT, &type);
    shift_type(&type);
    MPI_Type_create_darray(2, 1, 1, sizes, (int[]){MPI_DISTRIBUTE_CYCLIC}, lengths, part,
                           MPI_ORDER_C, inner, &type);
    shift_type(&type);
#if MPI_VERSION >= 4
    MPI_Type_vector_c(25, 1, 2, MPI_INT, &type);
    shift_type(&type);
    MPI_Type_create_subarray_c(1, (MPI_Count[]){99}, (MPI_Count[]){50}, (MPI_Count[]){3},
                               MPI_ORDER_C, MPI_INT, &type);
    shift_type(&type);
#endif
    MPI_Type_free(&inner);
}

static void every_collective(void)
{
    int counts[MOST_RANKS], mine[MOST_RANKS], places[MOST_RANKS], bytes[MOST_RANKS];
    MPI_Datatype d = MPI_DOUBLE, types[MOST_RANKS];
    MPI_Comm world = MPI_COMM_WORLD;
    MPI_Request *r = requests;
    for (int i = 0; i < size; i++) {
        counts[i] = 10 * i;
        mine[i] = 10 * rank;
        places[i] = COUNT * i;
        bytes[i] = 8 * COUNT * i;
        types[i] = d;
    }
    const void *in_place_at_1 = rank == 1 ? MPI_IN_PLACE : out;
    MPI_Ibarrier(world, r), FINISH(1);
    MPI_Ibcast(in, 2 * COUNT, d, 1, world, r), FINISH(1);
    MPI_Igather(in_place_at_1, 5, d, in, 5, d, 1, world, r), FINISH(1);
    MPI_Igatherv(out, *mine, d, in, counts, places, d, 0, world, r), FINISH(1);
    MPI_Iscatter(out, 5, d, rank == 1 ? MPI_IN_PLACE : in, 5, d, 1, world, r), FINISH(1);
    MPI_Iscatterv(out, counts, places, d, in, *mine, d, 1, world, r), FINISH(1);
    MPI_Iallgather(out, 5, d, in, 5, d, world, r), FINISH(1);
    MPI_Iallgatherv(MPI_IN_PLACE, 0, d, in, counts, places, d, world, r), FINISH(1);
    MPI_Ialltoall(out, COUNT, d, in, COUNT, d, world, r), FINISH(1);
    MPI_Ialltoallv(out, counts, places, d, in, mine, places, d, world, r), FINISH(1);
    MPI_Ialltoallw(out, counts, bytes, types, in, mine, bytes, types, world, r), FINISH(1);
    MPI_Iallreduce(MPI_IN_PLACE, in, 5, MPI_DOUBLE_INT, MPI_MAXLOC, world, r), FINISH(1);
    MPI_Ireduce(in_place_at_1, in, 5, d, MPI_SUM, 1, world, r), FINISH(1);
    MPI_Ireduce_scatter(out, in, counts, d, MPI_SUM, world, r), FINISH(1);
    MPI_Ireduce_scatter_block(MPI_IN_PLACE, in, 900, d, MPI_SUM, world, r), FINISH(1);
    MPI_Iscan(out, in, 5, MPI_INT, MPI_BOR, world, r), FINISH(1);
    MPI_Iexscan(out, in, 5, d, MPI_MIN, world, r), FINISH(1);
}

static void neighbors(void)
{
    MPI_Comm line;
    MPI_Cart_create(MPI_COMM_WORLD, 1, &size, (int[]){0}, 0, &line);
    int up[] = {7, 9}, down[] = {9, 7}, same[] = {3, 3}, places[] = {0, COUNT};
    MPI_Aint bytes[] = {0, COUNT};
    MPI_Datatype d = MPI_DOUBLE, types[] = {MPI_INT, MPI_INT};
    MPI_Request *r = requests;
    MPI_Ineighbor_allgather(out, 5, d, in, 5, d, line, r), FINISH(1);
    MPI_Ineighbor_allgatherv(out, 3, d, in, same, places, d, line, r), FINISH(1);
    MPI_Ineighbor_alltoall(out, COUNT, d, in, COUNT, d, line, r), FINISH(1);
    MPI_Ineighbor_alltoallv(out, up, places, d, in, down, places, d, line, r), FINISH(1);
    MPI_Ineighbor_alltoallw(out, up, bytes, types, in, down, bytes, types, line, r), FINISH(1);
    MPI_Comm_free(&line);
}

/* Its two numbers lie a terabyte apart, as a type made of absolute addresses can. */
static void vast_extent(void)
{
    double on_stack = 0;
    MPI_Aint addresses[2];
    MPI_Datatype type;
    MPI_Get_address(out, &addresses[0]);
    MPI_Get_address(&on_stack, &addresses[1]);
    MPI_Type_create_hindexed_block(2, 1, addresses, MPI_DOUBLE, &type);
    MPI_Type_commit(&type);
    MPI_Irecv(in, 2, MPI_DOUBLE, left, 0, MPI_COMM_WORLD, &requests[0]);
    MPI_Isend(MPI_BOTTOM, 1, type, right, 0, MPI_COMM_WORLD, &requests[1]);
    FINISH(2);
    MPI_Type_free(&type);
}

static void paused_peer(void)
{
    MPI_Pcontrol(rank != 1);
    shift(COUNT, MPI_DOUBLE, left, MPI_COMM_WORLD);
    FINISH(2);
}

static void many_requests(void)
{
    for (int i = 0; i < MOST_REQUESTS; i += 2) {
        MPI_Irecv(in + i, 1, MPI_DOUBLE, left, i, MPI_COMM_WORLD, &requests[i]);
        MPI_Isend(out + i, 1, MPI_DOUBLE, right, i, MPI_COMM_WORLD, &requests[i + 1]);
    }
    FINISH(MOST_REQUESTS);
}

static void many_sizes(void)
{
    for (int i = 0; i < 40; i++) {
        shift(40 * step + i, MPI_DOUBLE, left, MPI_COMM_WORLD);
        FINISH(2);
    }
}

static void only_blocking(void)
{
    MPI_Sendrecv(out, COUNT, MPI_DOUBLE, right, 0, in, COUNT, MPI_DOUBLE, left, 0, MPI_COMM_WORLD,
                 statuses);
}

#define CASE(name)                                                                                 \
    {                                                                                              \
#name, name                                                                                \
    }
static const struct {
    const char *name;
    void (*run)(void);
} cases[] = {
    CASE(halo),          CASE(blocking_send),      CASE(persistent),          CASE(wildcards),
    CASE(asymmetric),    CASE(freed_communicator), CASE(intercommunicator),   CASE(user_reduction),
    CASE(strided),       CASE(every_constructor),  CASE(every_collective),    CASE(neighbors),
    CASE(vast_extent),   CASE(paused_peer),        CASE(many_requests),       CASE(many_sizes),
    CASE(only_blocking), CASE(pipelined),          CASE(pipelined_in_a_loop),
};

int main(int argc, char **argv)
{
    static double in_at_the_end[sizeof in / sizeof *in];
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    left = (rank + size - 1) % size;
    right = (rank + 1) % size;
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        for (step = 0; step < ROUNDS && strcmp(argv[1], cases[i].name) == 0; step++)
            cases[i].run();
    has_finished = 1;
    memset(in, 1, sizeof in);
    memset(in_at_the_end, 1, sizeof in);
    cpu_set_t before, after;
    sched_getaffinity(0, sizeof before, &before);
    MPI_Finalize();
    sched_getaffinity(0, sizeof after, &after);
    if (!CPU_EQUAL(&before, &after))
        puts("the rank's cores have changed");
    if (memcmp((char *)in, (char *)in_at_the_end, sizeof in) != 0)
        puts("a buffer was written");
    return 0;
}
