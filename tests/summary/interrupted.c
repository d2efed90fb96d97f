/* interrupted HOW: one rank calls MPI_Barrier until its log's first half is nearly full. Then it
 * prints how many calls have returned, and ends.
 *
 *   finalize   by MPI_Finalize, in the handler of a signal that comes during a write to the log
 *   classic    by SIGKILL after tlog_finalize, which writes out more than the half has room for
 */
#define _GNU_SOURCE
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <tlog.h>
#include <unistd.h>

enum { NEARLY_FULL = 820 << 10, MOST_OF_A_RING = 7000 };

static volatile long calls;
static volatile sig_atomic_t is_nearly_full, signals_in_write;

/* Stands in for libc's, which takes -rdynamic. */
ssize_t pwrite(int file, const void *data, size_t size, off_t offset)
{
    if (signals_in_write && size > 4096) {
        signals_in_write = 0;
        raise(SIGTERM);
    }
    is_nearly_full |= offset + (off_t)size > NEARLY_FULL;
    return syscall(SYS_pwrite64, file, data, size, offset);
}

// NOLINTBEGIN(bugprone-signal-handler,cert-sig30-c)
static void finalize(int number)
{
    dprintf(STDOUT_FILENO, "%ld\n", calls);
    MPI_Finalize();
    _exit(number);
}
// NOLINTEND(bugprone-signal-handler,cert-sig30-c)

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    if (strcmp(argv[1], "classic") == 0)
        tlog_initialize();
    signal(SIGTERM, finalize);
    for (; !is_nearly_full; calls++)
        MPI_Barrier(MPI_COMM_SELF);
    signals_in_write = strcmp(argv[1], "finalize") == 0;
    for (int call = 0; call < MOST_OF_A_RING || signals_in_write; call++, calls++)
        MPI_Barrier(MPI_COMM_SELF);
    dprintf(STDOUT_FILENO, "%ld\n", calls);
    tlog_finalize();
    return raise(SIGKILL);
}
