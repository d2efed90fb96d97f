/* Programs whose time lies in known functions: code MODE. The tests find a line by its comment.
 *
 * Work is measured by the thread's CPU clock, so it stays the same on a busy machine. Each rank
 * prints its number, and its time without a core outside MPI by its own clocks. */
#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <mpi.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <tlog.h>
#include <unistd.h>

enum { STEPS = 100, MEMORY = 64 << 20 };

static volatile double sink;

static double seconds_of(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

static double time_without_core(void)
{
    return seconds_of(CLOCK_MONOTONIC) - seconds_of(CLOCK_THREAD_CPUTIME_ID);
}

__attribute__((noinline)) static void spin(double milliseconds)
{
    const double end = seconds_of(CLOCK_THREAD_CPUTIME_ID) + 1e-3 * milliseconds;
    while (seconds_of(CLOCK_THREAD_CPUTIME_ID) < end)
        for (int round = 0; round < 10000; round++)
            sink += 1;
}

__attribute__((noinline)) static void diffuse(void)
{
    spin(5.3);
}

__attribute__((noinline)) static void chemistry(double milliseconds)
{
    spin(milliseconds); /* chemistry */
}

static pid_t share_core_with_rival(void)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    const pid_t rival = fork();
    if (rival == 0) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        spin(60000);
        _exit(0);
    }
    return rival;
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    const char *mode = rank == 1 ? argv[1] : "";
    const pid_t rival = !strcmp(mode, "rival") ? share_core_with_rival() : 0;
    char *volatile memory = malloc(MEMORY);
    if (!strcmp(mode, "asleep"))
        memset(memory, 1, MEMORY);

    double lost = 0;
    for (int step = 0; step < STEPS; step++) {
        lost -= time_without_core();
        diffuse();
        tlog_begin("reactions");
        chemistry(!strcmp(mode, "uneven") ? 4.2 : 0.2);
        tlog_end("reactions");
        if (!strcmp(mode, "asleep"))
            usleep(5000);
        lost += time_without_core();
        MPI_Barrier(MPI_COMM_WORLD); /* barrier */
    }
    if (rival > 0) {
        kill(rival, SIGKILL);
        waitpid(rival, NULL, 0);
    }
    printf("%d %f\n", rank, lost);
    free(memory);
    MPI_Finalize();
    return 0;
}
