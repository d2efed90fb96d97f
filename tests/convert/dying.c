/* dying COUNTS HOW NUMBER: counts its calls in the file COUNTS, and has one rank die.
 *
 *   timer      by SIGKILL, NUMBER nanoseconds into an endless loop; NUMBER also picks the rank
 *   handler    in its handler of a SIGTERM that comes during a write to the log, by MPI_Abort
 *   flush      half-way through the tracer's NUMBER-th write to its log
 *   finalize   NUMBER nanoseconds into MPI_Finalize
 *   convert    at the NUMBER-th change to the files of the archive or to the raw logs
 *   segfault, abort, exit, term   after NUMBER calls, a multiple of 4
 */
#define _GNU_SOURCE
#include <fcntl.h>
#include <mpi.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { CALLS_BEFORE_FINALIZE = 3200, SIZES = 300 };

struct counts {
    volatile uint64_t begun;
    volatile uint64_t returned;
};

#define COUNTED(call) (counts->begun++, call, counts->returned++)

static long flushes_left = -1;
static long changes_left = -1;
static volatile sig_atomic_t terminates_in_flush;

static void count_down(long *left)
{
    if (*left >= 0 && (*left)-- == 0)
        raise(SIGKILL);
}

/* These stand in for libc's, which takes -rdynamic. */
ssize_t pwrite(int file, const void *data, size_t size, off_t offset)
{
    if (terminates_in_flush) {
        terminates_in_flush = 0;
        raise(SIGTERM);
    }
    if (flushes_left == 0 && size > 4096)
        syscall(SYS_pwrite64, file, data, size / 2 + 3, offset);
    if (size > 4096)
        count_down(&flushes_left);
    return syscall(SYS_pwrite64, file, data, size, offset);
}

ssize_t write(int file, const void *data, size_t size)
{
    if (size > 2 && memcmp(data, "\3B", 2) == 0) {
        if (changes_left == 0)
            syscall(SYS_write, file, data, size / 2);
        count_down(&changes_left);
    }
    return syscall(SYS_write, file, data, size);
}

int renameat(int from_folder, const char *from, int to_folder, const char *to)
{
    count_down(&changes_left);
    return renameat2(from_folder, from, to_folder, to, 0);
}

int unlink(const char *path)
{
    if (strstr(path, "/raw/"))
        count_down(&changes_left);
    return unlinkat(AT_FDCWD, path, 0);
}

static void kill_after(long nanoseconds)
{
    timer_t timer;
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
    struct itimerspec when = {.it_value = {0, nanoseconds + 1}};
    if (timer_create(CLOCK_MONOTONIC, &event, &timer) != 0 ||
        timer_settime(timer, 0, &when, NULL) != 0)
        abort();
}

static void call(struct counts *counts, long times)
{
    static int in[SIZES], out[SIZES];
    MPI_Request requests[2];
    MPI_Status statuses[2];
    /* Each new size is a definition in the log. */
    for (long round = 0; 4 * round != times; round++) {
        int count = 1 + (int)(round % SIZES);
        COUNTED(MPI_Allreduce(in, out, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD));
        COUNTED(MPI_Irecv(in, count, MPI_INT, 0, 0, MPI_COMM_SELF, &requests[0]));
        COUNTED(MPI_Isend(out, count, MPI_INT, 0, 0, MPI_COMM_SELF, &requests[1]));
        COUNTED(MPI_Waitall(2, requests, statuses));
    }
}

static void abort_job(int number)
{
    MPI_Abort(MPI_COMM_WORLD, number); // NOLINT(bugprone-signal-handler,cert-sig30-c)
}

static void die(const char *how)
{
    if (strcmp(how, "segfault") == 0)
        *(volatile char *)mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) = 1;
    else if (strcmp(how, "abort") == 0)
        MPI_Abort(MPI_COMM_WORLD, 42);
    else if (strcmp(how, "term") == 0)
        raise(SIGTERM);
    exit(3);
}

int main(int argc, char **argv)
{
    int rank = 0;
    int size = 0;
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    struct counts *counts = mmap(NULL, (size_t)size * sizeof *counts, PROT_READ | PROT_WRITE,
                                 MAP_SHARED, open(argv[1], O_RDWR), 0);
    if (counts == MAP_FAILED)
        return 1;
    counts += rank;
    const char *how = argv[2];
    long number = strtol(argv[3], NULL, 10);
    int is_victim = rank == (strcmp(how, "timer") == 0 ? number % size : size - 1);
    MPI_Barrier(MPI_COMM_WORLD);

    if (strcmp(how, "finalize") == 0 || strcmp(how, "convert") == 0) {
        call(counts, CALLS_BEFORE_FINALIZE / size / size);
        if (is_victim && strcmp(how, "finalize") == 0)
            kill_after(number);
        else if (is_victim)
            changes_left = number;
        MPI_Finalize();
        return is_victim ? raise(SIGKILL) : 0;
    }
    if (is_victim && strcmp(how, "timer") == 0) {
        kill_after(number);
    } else if (is_victim && strcmp(how, "flush") == 0) {
        flushes_left = number;
    } else if (is_victim && strcmp(how, "handler") == 0) {
        signal(SIGTERM, abort_job);
        call(counts, number);
        terminates_in_flush = 1;
    } else if (is_victim) {
        call(counts, number);
        die(how);
    }
    call(counts, -1);
    return 0;
}
