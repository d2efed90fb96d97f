#include "scenarios.h"

#include <tlog_mpi.h>
#include <unistd.h>

static void classic(void)
{
    tlog_initialize();
    tlog_name_event(TLOG_EVENT_2_IN, "solve");
    for (int step = 0; step < 100; step++) {
        tlog_log(TLOG_EVENT_1_IN + 2 * (step % 2));
        MPI_Barrier(WORLD);
        tlog_log2(TLOG_EVENT_1_OUT + 2 * (step % 2), -step);
    }
    tlog_flush();
    tlog_log(TLOG_EVENT_3);
    tlog_log(200);
    tlog_log_flush();
    tlog_finalize();
    CHECK(rank != 0 || access("trace.log", R_OK) == 0);
}

static void regions(void)
{
    char name[32];
    tlog_begin("step");
    /* More names than the recorder has slots, all from one buffer. */
    for (int index = 0; index < 1500; index++) {
        snprintf(name, sizeof name, "part %d", index);
        tlog_begin(name);
        tlog_end(index % 2 ? name : NULL);
    }
    tlog_mark("half");
    MPI_Barrier(WORLD);
    MPI_Pcontrol(0);
    tlog_begin("unseen");
    MPI_Pcontrol(1);
    tlog_end("unseen");
    tlog_end("step");
}

static void unbalanced(void)
{
    for (int repeat = 0; repeat < 3; repeat++) {
        tlog_end("never begun");
        tlog_begin("outer");
        tlog_begin("inner");
        tlog_end("outer");
        tlog_log(TLOG_EVENT_4_OUT);
    }
    tlog_begin("never ended");
}

static void one_rank_finalizes(void)
{
    tlog_log_filename("other.log");
    tlog_initialize();
    if (rank == 1)
        tlog_finalize();
}

static void too_early(void)
{
    MPI_Barrier(WORLD);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {SCENARIO(classic), SCENARIO(regions),
                                                SCENARIO(unbalanced), SCENARIO(one_rank_finalizes),
                                                SCENARIO(too_early)};
    if (argc != 2)
        return 2;
    tlog_name_event(TLOG_EVENT_3, "converged");
    if (strcmp(argv[1], "too_early") == 0) {
        tlog_log(TLOG_EVENT_1_IN);
        tlog_initialize();
        tlog_begin("early");
        tlog_finalize();
    }
    int status = RUN(scenarios, MPI_THREAD_SINGLE);
    tlog_mark("after the end");
    return status;
}
