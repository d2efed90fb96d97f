/* mixture KIND SEED STEPS: all ranks take the same random steps.
 *
 *   calls     of every family, in regions, with requests that outlive the run's last seconds
 *   threads   parallel regions with tasks and barriers between calls, and a pause
 *   churn     a new communicator, tag, region and call path at each step
 *   slow      cheap calls around a function in which rank 1 takes three times as long
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <tlog.h>

enum { MOST = 64, LONG_TAG = 900 };

static int rank, size, left, right;
static int in[4][MOST], out[MOST];
static unsigned long state;
static volatile double sink;

static int random_below(int limit)
{
    state = state * 6364136223846793005UL + 1442695040888963407UL;
    return (int)((state >> 33) % (unsigned)limit);
}

#define WORK(rounds)                                                                               \
    for (int round = 0; round < (rounds); round++)                                                 \
    sink = sink * 0.5 + round

__attribute__((noinline)) static void relax(int rounds)
{
    WORK(rounds);
}

__attribute__((noinline)) static void smooth(int rounds)
{
    WORK(rounds + 1);
}

static void exchange(MPI_Comm comm, int count, int tag)
{
    MPI_Request requests[4];
    MPI_Irecv(in[0], MOST, MPI_INT, left, tag, comm, &requests[0]);
    MPI_Irecv(in[1], MOST, MPI_INT, right, tag + 1, comm, &requests[1]);
    MPI_Isend(out, count, MPI_INT, right, tag, comm, &requests[2]);
    MPI_Isend(out, 1 + rank, MPI_INT, left, tag + 1, comm, &requests[3]);
    MPI_Waitall(4, requests, (MPI_Status[4]){0});
}

static void poll_for_message(int count)
{
    MPI_Request receive, send;
    int done = 0, found = 0;
    MPI_Irecv(in[0], MOST, MPI_INT, MPI_ANY_SOURCE, 20, MPI_COMM_WORLD, &receive);
    for (int polls = random_below(4); polls > 0; polls--)
        MPI_Iprobe(left, 21, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    MPI_Isend(out, count, MPI_INT, right, 20, MPI_COMM_WORLD, &send);
    while (!done) {
        MPI_Iprobe(left, 21, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
        MPI_Test(&receive, &done, MPI_STATUS_IGNORE);
    }
    MPI_Wait(&send, MPI_STATUS_IGNORE);
}

static void take_step(MPI_Request *persistent, MPI_Win window, MPI_File file)
{
    int count = random_below(MOST), tag = random_below(8);
    MPI_Request request;
    MPI_Message message;
    switch (random_below(200) ? random_below(10) : 10 + random_below(2)) {
    case 0:
        MPI_Sendrecv(out, count, MPI_INT, right, tag, in[0], MOST, MPI_INT, left, tag,
                     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        break;
    case 1:
        tlog_begin("halo");
        exchange(MPI_COMM_WORLD, count, tag);
        tlog_end("halo");
        break;
    case 2:
        MPI_Startall(2, persistent);
        MPI_Waitall(2, persistent, (MPI_Status[2]){0});
        break;
    case 3:
        tlog_log(TLOG_EVENT_1_IN);
        MPI_Iallreduce(out, in[0], count, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
        MPI_Bcast(in[1], count, MPI_INT, tag % size, MPI_COMM_WORLD);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        tlog_log(TLOG_EVENT_1_OUT);
        break;
    case 4:
        poll_for_message(count);
        break;
    case 5:
        MPI_Irecv(in[0], MOST, MPI_INT, left, 30, MPI_COMM_WORLD, &request);
        MPI_Cancel(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        break;
    case 6:
        MPI_Isend(out, count, MPI_INT, right, 40, MPI_COMM_WORLD, &request);
        MPI_Mprobe(left, 40, MPI_COMM_WORLD, &message, MPI_STATUS_IGNORE);
        MPI_Mrecv(in[0], MOST, MPI_INT, &message, MPI_STATUS_IGNORE);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        break;
    case 7:
        MPI_Send(out, count, MPI_INT, MPI_PROC_NULL, tag, MPI_COMM_WORLD);
        break;
    case 10:
        MPI_Win_fence(0, window);
        MPI_Put(out, count, MPI_INT, right, 0, count, MPI_INT, window);
        MPI_Win_fence(0, window);
        MPI_Get(in[0], count, MPI_INT, left, 0, count, MPI_INT, window);
        MPI_Win_fence(0, window);
        break;
    case 11:
        MPI_File_write_at(file, (MPI_Offset)rank * 4096, out, count, MPI_INT, MPI_STATUS_IGNORE);
        MPI_File_iread_at(file, (MPI_Offset)rank * 4096, in[0], count, MPI_INT, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        break;
    default:
        tlog_begin("work");
        relax(2000 * (1 + rank));
        tlog_end("work");
    }
}

static void calls(int steps)
{
    MPI_Request persistent[2], lasting;
    MPI_Win window;
    MPI_File file;
    int *memory = NULL;
    MPI_Recv_init(in[2], MOST, MPI_INT, left, 50, MPI_COMM_WORLD, &persistent[0]);
    MPI_Send_init(out, MOST, MPI_INT, right, 50, MPI_COMM_WORLD, &persistent[1]);
    MPI_Win_allocate(sizeof out, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &memory, &window);
    MPI_File_open(MPI_COMM_WORLD, "data", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file);
    tlog_begin("all steps");
    for (int step = 0; step < steps; step++) {
        if (step == steps / 20)
            MPI_Irecv(in[3], MOST, MPI_INT, left, LONG_TAG, MPI_COMM_WORLD, &lasting);
        take_step(persistent, window, file);
    }
    tlog_end("all steps");
    MPI_Send(out, 7, MPI_INT, right, LONG_TAG, MPI_COMM_WORLD);
    MPI_Wait(&lasting, MPI_STATUS_IGNORE);
    MPI_Request_free(&persistent[0]);
    MPI_Request_free(&persistent[1]);
    MPI_File_close(&file);
    MPI_Win_free(&window);
}

static void threads(int steps)
{
    for (int step = 0; step < steps; step++) {
        if (step == steps / 3 || step == steps / 2)
            MPI_Pcontrol(step == steps / 2);
        tlog_begin("step");
        int has_task = random_below(4) == 0;
#pragma omp parallel num_threads(2)
        {
            relax(500);
#pragma omp barrier
            if (has_task) {
#pragma omp task
                smooth(500);
            }
        }
        MPI_Allreduce(out, in[0], 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
        tlog_end("step");
    }
}

/* Each number takes a path of its own. */
__attribute__((noinline)) static void descend(int number, MPI_Comm comm, int tag)
{
    if (number <= 1) {
        exchange(comm, 3, tag);
    } else if (number % 2) {
        descend(number / 2, comm, tag);
        sink = 1;
    } else {
        descend(number / 2, comm, tag);
        sink = 0;
    }
}

static void churn(int steps)
{
    for (int step = 0; step < steps; step++) {
        char name[32];
        snprintf(name, sizeof name, "step %d", step);
        MPI_Comm comm;
        tlog_begin(name);
        MPI_Comm_dup(MPI_COMM_WORLD, &comm);
        descend(step, comm, 0);
        exchange(MPI_COMM_WORLD, 2, 2 * step);
        MPI_Comm_free(&comm);
        tlog_end(name);
    }
}

static void slow(int steps)
{
    for (int step = 0; step < steps; step++) {
        smooth(100000);
        relax(rank == 1 ? 900000 : 300000);
        MPI_Barrier(MPI_COMM_WORLD);
        for (int call = 0; call < 500; call++)
            MPI_Allreduce(out, in[0], 1, MPI_INT, MPI_SUM, MPI_COMM_SELF);
    }
}

int main(int argc, char **argv)
{
    int provided = 0;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    left = (rank + size - 1) % size;
    right = (rank + 1) % size;
    state = strtoul(argv[2], NULL, 10);
    int steps = (int)strtol(argv[3], NULL, 10);
    if (strcmp(argv[1], "calls") == 0)
        calls(steps);
    else if (strcmp(argv[1], "threads") == 0)
        threads(steps);
    else if (strcmp(argv[1], "churn") == 0)
        churn(steps);
    else
        slow(steps);
    MPI_Finalize();
    return 0;
}
