/* Programs whose samples and core readings are known. */
#define _GNU_SOURCE
#include "../wrappers/scenarios.h"
#include "work.h"

#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

WORKER(major)
WORKER(minor)

static void shares(void)
{
    major(0.3);
    MPI_Barrier(WORLD);
    if (rank == 1)
        minor(0.15);
    MPI_Barrier(WORLD);
}

static void *run_minor(void *seconds)
{
    minor(*(const double *)seconds);
    return NULL;
}

static pthread_t early_thread;
static pthread_barrier_t mpi_is_up;

static void *run_early(void *unused)
{
    pthread_barrier_wait(&mpi_is_up);
    major(0.3);
    return unused;
}

/* One thread is older than MPI, and many are short. None of them calls MPI. */
static void threads(void)
{
    pthread_barrier_wait(&mpi_is_up);
    pthread_join(early_thread, NULL);
    for (int index = 0; index < 30; index++) {
        pthread_t thread;
        double seconds = 0.01;
        CHECK(pthread_create(&thread, NULL, run_minor, &seconds) == 0);
        pthread_join(thread, NULL);
    }
}

static void team(void)
{
#pragma omp parallel num_threads(2)
    major(0.2);
}

/* Prints how long the longer of the two sleeps took. */
static void sleepy_team(void)
{
    double start = seconds_of(CLOCK_MONOTONIC);
#pragma omp parallel num_threads(2)
    usleep(100000);
    printf("%f\n", seconds_of(CLOCK_MONOTONIC) - start);
}

static void paused(void)
{
    major(0.1);
    MPI_Pcontrol(0);
    minor(0.1);
    usleep(100000);
    MPI_Pcontrol(1);
    major(0.1);
}

/* Each bit of `path` chooses a call, so nearly every stack is new. */
__attribute__((noinline)) static int descend(int depth, unsigned long long path)
{
    volatile int result = 0;
    if (depth == 0)
        minor(0.002);
    else if (path >> depth % 64 & 1)
        result = descend(depth - 1, path) + 1;
    else
        result = descend(depth - 1, ~path) * 2;
    return result;
}

static void recursion(void)
{
    for (unsigned long long round = 1; round <= 400; round++)
        descend(round % 10 ? 200 : 1000, round * 0x9e3779b97f4a7c15);
}

/* It has no unwind table. */
void bare_loop(long count, void (*first)(double), double seconds);
#ifdef __x86_64__
__asm__(".pushsection .text; .type bare_loop, @function; bare_loop:"
        "push %rdi; call *%rsi; pop %rdi; 1: dec %rdi; jg 1b; ret;"
        ".size bare_loop, . - bare_loop; .popsection");
#else
__asm__(".pushsection .text; .type bare_loop, %function; bare_loop:"
        "stp x0, x30, [sp, -16]!; blr x1; ldp x0, x30, [sp], 16; 1: subs x0, x0, 1; b.gt 1b; ret;"
        ".size bare_loop, . - bare_loop; .popsection");
#endif

static void without_tables(void)
{
    bare_loop(500000000, minor, 0.1);
}

static void sleep_in_call(void *in, void *out, int *count, MPI_Datatype *type)
{
    (void)in, (void)out, (void)count, (void)type;
    usleep(50000);
}

/* Prints the true time without a core, outside MPI and inside. */
static void sleeps(void)
{
    double lost[2] = {0, 0};
    MPI_Op slow;
    MPI_Op_create(sleep_in_call, 1, &slow);
    for (int round = 0; round < 6; round++) {
        int in = 0, out = 0;
        double *sum = &lost[round % 2];
        *sum -= seconds_of(CLOCK_MONOTONIC) - seconds_of(CLOCK_THREAD_CPUTIME_ID);
        if (round % 2)
            MPI_Allreduce(&in, &out, 1, MPI_INT, slow, WORLD);
        else
            usleep(100000);
        *sum += seconds_of(CLOCK_MONOTONIC) - seconds_of(CLOCK_THREAD_CPUTIME_ID);
        MPI_Barrier(MPI_COMM_SELF);
    }
    if (rank == 0)
        printf("%f %f\n", lost[0], lost[1]);
}

static void naps(void)
{
    double lost = seconds_of(CLOCK_THREAD_CPUTIME_ID) - seconds_of(CLOCK_MONOTONIC);
    for (int round = 0; round < 1500; round++) {
        usleep(500);
        MPI_Barrier(MPI_COMM_SELF);
    }
    printf("%f\n", lost + seconds_of(CLOCK_MONOTONIC) - seconds_of(CLOCK_THREAD_CPUTIME_ID));
}

/* Shares one core with a child, and prints the true time without it. */
static void crowded(void)
{
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    sched_setaffinity(0, sizeof one, &one);
    pid_t child = fork();
    if (child == 0) {
        minor(10);
        _exit(0);
    }
    double lost = seconds_of(CLOCK_THREAD_CPUTIME_ID) - seconds_of(CLOCK_MONOTONIC);
    for (int round = 0; round < 200; round++) {
        major(0.001);
        MPI_Barrier(MPI_COMM_SELF);
    }
    printf("%f\n", lost + seconds_of(CLOCK_MONOTONIC) - seconds_of(CLOCK_THREAD_CPUTIME_ID));
    kill(child, SIGKILL);
}

static void large(void)
{
    const size_t bytes = 100 << 20;
    void *memory = mmap(NULL, bytes, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
    munmap(memory, bytes);
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    printf("%ld\n", usage.ru_maxrss * 1024);
}

static void killed(void)
{
    MPI_Barrier(WORLD);
    major(0.2);
    minor(0.05);
    raise(SIGKILL);
}

__attribute__((noinline)) static void await_input(void)
{
    int never[2];
    char byte;
    CHECK(pipe(never) == 0);
    CHECK(read(never[0], &byte, 1) == 1);
}

static void blocked(void)
{
    major(0.1);
    MPI_Barrier(WORLD);
    printf("%d\n", getpid());
    fflush(stdout);
    await_input();
    MPI_Barrier(WORLD);
}

int main(int argc, char **argv)
{
    static const struct scenario scenarios[] = {
        SCENARIO(shares), SCENARIO(threads),   SCENARIO(team),           SCENARIO(sleepy_team),
        SCENARIO(paused), SCENARIO(recursion), SCENARIO(without_tables), SCENARIO(sleeps),
        SCENARIO(naps),   SCENARIO(crowded),   SCENARIO(large),          SCENARIO(killed),
        SCENARIO(blocked)};
    if (argc > 1 && strcmp(argv[1], "threads") == 0) {
        pthread_barrier_init(&mpi_is_up, NULL, 2);
        pthread_create(&early_thread, NULL, run_early, NULL);
    }
    return RUN(scenarios, MPI_THREAD_FUNNELED);
}
