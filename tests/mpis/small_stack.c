/* A worker with a stack of 16 KiB makes enough calls to fill its ring. With an argument, the stack
 * is the program's own, and the memory below it is checked. */
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

enum { STACK = 16 * 1024, BELOW = 256 * 1024, CALLS = 30000, PATTERN = 0x5a };

static _Alignas(4096) unsigned char memory[BELOW + STACK];

static void exchange(int tag)
{
    int sent = tag, received;
    MPI_Request requests[2];
    MPI_Irecv(&received, 1, MPI_INT, 0, tag, MPI_COMM_SELF, &requests[0]);
    MPI_Isend(&sent, 1, MPI_INT, 0, tag, MPI_COMM_SELF, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

static void *work(void *unused)
{
    for (int call = 0; call < CALLS; call++)
        exchange(call % 100);
    return unused;
}

int main(int argc, char **argv)
{
    int provided;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &provided);
    /* MPI's own first calls need more stack. */
    exchange(0);
    memset(memory, PATTERN, BELOW);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    int error = argc > 1 ? pthread_attr_setstack(&attributes, memory + BELOW, STACK)
                         : pthread_attr_setstacksize(&attributes, STACK);
    pthread_t worker;
    if (error || pthread_create(&worker, &attributes, work, NULL) || pthread_join(worker, NULL))
        puts("no such thread");
    for (int index = 0; index < BELOW; index++)
        if (memory[index] != PATTERN) {
            printf("the stack overflowed by %d bytes\n", BELOW - index);
            break;
        }
    return MPI_Finalize();
}
