/* Uses MPI from a thread with a stack of 128 KiB, and checks the memory below that stack. */
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

enum { STACK = 128 << 10, BELOW = 1 << 20, PATTERN = 0x5a };

static _Alignas(4096) unsigned char memory[BELOW + STACK];

static void *use_mpi(void *unused)
{
    MPI_Request request;
    int provided;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &provided);
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Finalize();
    return unused;
}

int main(void)
{
    pthread_t thread;
    pthread_attr_t attributes;
    memset(memory, PATTERN, BELOW);
    pthread_attr_init(&attributes);
    if (pthread_attr_setstack(&attributes, memory + BELOW, STACK) != 0 ||
        pthread_create(&thread, &attributes, use_mpi, NULL) != 0 || pthread_join(thread, NULL) != 0)
        return 1;
    int changed = 0;
    for (int at = 0; at < BELOW; at++)
        changed += memory[at] != PATTERN;
    printf("%d bytes changed\n", changed);
    return 0;
}
